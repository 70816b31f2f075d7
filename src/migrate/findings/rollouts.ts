/** Whether Sluice would take each Rollout and TrafficRouting, and could route them. These are the rules of `sluice lint`. */
import { z } from 'zod';
import type { AbilitiesOf } from '../../api/abilities.ts';
import { TRAFFIC_ROUTING } from '../../api/keys.ts';
import { describeProblem } from '../../api/problems.ts';
import { isActive, keyOfRollout, stepsOf, strategyOf, type Rollout } from '../../api/rollout.ts';
import { specSchema } from '../../api/spec.ts';
import { wasGeneratedByKruise } from '../../kruise/adoption.ts';
import { withoutKruiseEdits } from '../../kruise/http-route.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { referenceFindings } from '../../lint/references.ts';
import { sharedRouteFindings } from '../../lint/shared-routes.ts';
import { findAbilities } from '../../lua/providers.ts';
import { malformations } from '../../manifests/findings.ts';
import { neighboursOf, type Manifest } from '../../manifests/manifests.ts';
import { contestedServices } from '../../validation/rivals.ts';
import { rolloutProblems, rolloutWarnings } from '../../validation/rollout.ts';
import type { Chart } from '../chart.ts';
import { inTheWay, routingsOf, worthKnowing, type Finding, type Survey } from '../surroundings.ts';
import { reachFindings, scriptsAfterwards } from './routes.ts';

const ROLLOUT_SCHEMA = z.object({ apiVersion: z.string(), kind: z.string(), metadata: z.unknown(), spec: specSchema });

const WAKING_REF =
  `Kruise ignores its trafficRoutingRef, and Sluice would use it; remove it, or give the annotation ${TRAFFIC_ROUTING} ` +
  'the same value';

export async function rolloutFindings(survey: Survey, chart: Chart): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const rollout of survey.rollouts) {
    const own = await ofRollout(rollout, survey, chart);
    // One that is disabled stages nothing, before the move or after it.
    findings.push(...(isActive(rollout) ? own : own.map((finding) => ({ ...finding, isInTheWay: false }))));
  }
  return findings;
}

export function trafficRoutingFindings(survey: Survey, chart: Chart): Finding[] {
  return survey.trafficRoutings.flatMap((routing) => {
    const { apiVersion, kind, metadata, spec } = routing;
    const written = asManifest({ apiVersion, kind, metadata: { name: metadata.name }, spec });
    const refusals = sharedRouteFindings(written, scriptsAfterwards(survey, chart));
    return refusals.length > 0
      ? refusals.map(({ message }) => inTheWay(routing, message))
      : reachFindings(routing, survey, chart);
  });
}

async function ofRollout(rollout: Rollout, survey: Survey, chart: Chart): Promise<Finding[]> {
  const providers = scriptsAfterwards(survey, chart);
  const abilitiesOf: AbilitiesOf = (provider) => findAbilities(provider, providers);
  const refusals = refusalsOf(rollout, survey, abilitiesOf);
  if (refusals.length > 0) return refusals.map((message) => inTheWay(rollout, message));
  const warnings = [...rolloutWarnings(rollout, abilitiesOf).map(describeProblem), ...patternWarnings(rollout)];
  const doubts = warnings.map((message) => worthKnowing(rollout, message));
  const unreached = reachFindings(rollout, survey, chart);
  if (unreached.length > 0) return [...unreached, ...doubts];
  const neighbours = neighboursOf(rollout, survey.objects.map(asManifest));
  const subject = { rollout: asManifest(rollout), neighbours: betweenReleases(rollout, neighbours), providers };
  const rehearsed = (await referenceFindings(subject, false)).map(({ severity, message }) =>
    severity === 'error' ? inTheWay(rollout, message) : worthKnowing(rollout, message),
  );
  return [...rehearsed, ...doubts];
}

function refusalsOf(rollout: Rollout, { rollouts }: Survey, abilitiesOf: AbilitiesOf): string[] {
  const { status: _, ...written } = rollout;
  const malformed = malformations(asManifest(written), ROLLOUT_SCHEMA);
  if (malformed.length > 0) return malformed.map(({ message }) => message);
  const earlier = rollouts.slice(0, rollouts.indexOf(rollout));
  const rival = earlier.find((other) => keyOfRollout(other) === keyOfRollout(rollout));
  const isRefIgnored = strategyOf(rollout).trafficRoutingRef && !rollout.metadata.annotations?.[TRAFFIC_ROUTING];
  return [
    ...(isRefIgnored ? [WAKING_REF] : []),
    ...(rival ? [`Rollout ${rival.metadata.name} already names this workload; keep one of the two`] : []),
    ...[...rolloutProblems(rollout, abilitiesOf), ...contestedServices(rollout, earlier)].map(describeProblem),
  ];
}

/** Kruise leaves a pattern to the router, which may search for it. One with an anchor has a warning of its own. */
function patternWarnings(rollout: Rollout): string[] {
  if (routingsOf(rollout).length === 0) return [];
  const patterns = stepsOf(rollout)
    .flatMap(({ matches = [] }) => matches)
    .flatMap(({ headers = [], queryParams = [], path }) => [...headers, ...queryParams, ...(path ? [path] : [])])
    .flatMap(({ type, value }) => (type === 'RegularExpression' ? value : []));
  const mayBeSearch = (pattern: string): boolean => !/^\^|\$$|^\.\*.*\.\*$/.test(pattern);
  return [...new Set(patterns.filter(mayBeSearch))].map(
    (pattern) => `the pattern ${pattern} must now match the whole value; add .* where a part is enough`,
  );
}

/** The Rollout's surroundings without what Kruise has made and edited for a running release. */
function betweenReleases(rollout: Rollout, neighbours: Manifest[]): Manifest[] {
  const { trafficRoutings = [] } = strategyOf(rollout);
  const generated = neighbours.filter(({ object }) => wasGeneratedByKruise(rollout, object));
  const pairs = trafficRoutings
    .map(({ service }) => ({ stableService: service, canaryService: `${service}-canary` }))
    .filter(({ canaryService }) => generated.some(({ object }) => object.metadata.name === canaryService));
  return neighbours
    .filter((neighbour) => !generated.includes(neighbour))
    .map(({ object }) => asManifest(pairs.reduce(withoutKruiseEdits, object)));
}

function asManifest<T extends KubeObject>(object: T): Manifest<T> {
  return { object, file: '', lineOf: () => 0 };
}
