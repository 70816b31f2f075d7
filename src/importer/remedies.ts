/** What to say about each of Argo's fields that the importer does not carry over. */
import type { Path } from '../api/problems.ts';

export interface Remedy {
  message: string;
  /** Leaving it out takes no safeguard from a release, and changes no step. */
  isHarmless?: boolean;
}

const OWN_SOURCE = 'write a script for it (docs/sources.md), or query it from a job check';
const OTHER_ROUTER =
  'write a Lua provider for it (docs/lua.md), or change routers; with no router, requests follow pod counts';
const ANTI_AFFINITY =
  'is not imported; give the pod template a podAntiAffinity with mismatchLabelKeys: [pod-template-hash]';

/** By the end of the field's path, without indexes. The first that fits counts. */
const REMEDIES: [field: RegExp, message: string, isHarmless?: boolean][] = [
  [
    /\.abortScaleDownDelaySeconds$/,
    'is not used: the pods of an aborted release go once their requests are withdrawn',
    true,
  ],
  [/\.scaleDownDelayRevisionLimit$/, 'is not used: Sluice keeps the pods of no revision but stable', true],
  [
    /\.replicaProgressThreshold$/,
    'is not used, so a step waits for all its pods; failureThreshold lets it do without some',
    true,
  ],
  [/\.consecutiveErrorLimit$/, 'is not used: a query that fails holds the release, and never aborts it', true],
  [/\.insecure$/, 'is not used, since Sluice verifies every certificate; give the source a ca', true],
  [/\.antiAffinity\.preferred\w+$/, ANTI_AFFINITY, true],
  [/\.antiAffinity\.\w+$/, ANTI_AFFINITY],
  [
    /\.(preview|active)Metadata$/,
    'is not imported, since Sluice relabels no pod; tell the sides apart by their Services, or by pod-template-hash',
  ],
  [
    /\.steps\.experiment$/,
    'Sluice runs no third revision; use a step with a compare check, which measures the candidate against stable',
  ],
  [/\.steps\.plugin$/, 'Sluice runs no plugin; give the step a webhook or job check that does its work'],
  [
    /\.(tcp|tls)Route(s|Selector)?$/,
    'Sluice steers only HTTPRoutes and GRPCRoutes; this route would stay on stable, so remove the field',
  ],
  [
    /\.trafficRouting\.(smi|ambassador|appMesh|plugins\.[^/]*\/?[^.]*)$/,
    `Sluice does not steer this router; ${OTHER_ROUTER}`,
  ],
  [
    /\.provider\.kayenta$/,
    'Sluice has no such source; a compare or compareLatency check measures the candidate against stable',
  ],
  [/\.provider\.(wavefront|cloudWatch|skywalking)$/, `Sluice has no such source; ${OWN_SOURCE}`],
  [/\.provider\.plugin$/, `Sluice runs no plugin; use a metric check if Sluice has this source, or ${OWN_SOURCE}`],
  [
    /\.authentication\.(oauth2|sigv4|google)$/,
    'a source cannot log in this way; put a proxy that does in front, and give its address',
  ],
  [/\.rangeQuery$/, 'Sluice runs instant queries; wrap this one, as in max_over_time((…)[5m:1m])'],
];

export function remedyFor(path: Path, known: string[], likely: string | undefined): Remedy {
  const field = `.${path.filter((key) => typeof key === 'string').join('.')}`;
  const [, message, isHarmless] = REMEDIES.find(([pattern]) => pattern.test(field)) ?? [];
  const guess = likely ? `did you mean ${likely}?` : `remove it, or use one of ${known.join(', ')}`;
  return { message: message ?? `is no field that the import knows; ${guess}`, isHarmless };
}
