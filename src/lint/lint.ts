/** The API server's and the webhook's verdict on each Rollout in some files, and then its references. */
import { z } from 'zod';
import type { AbilitiesOf } from '../api/abilities.ts';
import type { Catalog } from '../api/catalog.ts';
import { viewOfPolicy, withPolicy, type PolicyView } from '../api/inheritance.ts';
import { CATALOG, CATALOG_KEY, GROUP, PROVIDERS, ROLLOUT, V1ALPHA1 } from '../api/keys.ts';
import type { Path } from '../api/problems.ts';
import { groupKind, keyOfRollout, keysOfRollout, type Rollout } from '../api/rollout.ts';
import { specSchema } from '../api/spec.ts';
import { convertRollout } from '../kruise/conversion.ts';
import { alphaSpecSchema } from '../kruise/v1alpha1.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import { findAbilities } from '../lua/providers.ts';
import { findingAt, malformations, shapeFindings, type Finding } from '../manifests/findings.ts';
import { find, neighboursOf, type Manifest } from '../manifests/manifests.ts';
import { metadataSchema } from '../manifests/schema.ts';
import { parseCatalog } from '../validation/catalog.ts';
import { overruledProblems } from '../validation/policy.ts';
import { contestedServices } from '../validation/rivals.ts';
import { rolloutProblems, rolloutWarnings } from '../validation/rollout.ts';
import { admitVerbs } from '../webhook/verbs.ts';
import { impliedManifests, isPolicyOrFreeze, policyInFiles, readPolicies } from './policies.ts';
import { referenceFindings, type Subject } from './references.ts';
import { isSharedRoute, sharedRouteFindings } from './shared-routes.ts';

const rolloutSchema = (spec: z.ZodObject) =>
  z.object({ apiVersion: z.string(), kind: z.string(), metadata: metadataSchema, spec });
const SCHEMAS = new Map([
  [ROLLOUT.apiVersion, rolloutSchema(specSchema)],
  [V1ALPHA1, rolloutSchema(alphaSpecSchema)],
]);

/** `subjects` are the Rollouts that the webhook would take. With `complete`, every object that one names must be given. */
export async function lint(
  manifests: Manifest[],
  complete = false,
): Promise<{ findings: Finding[]; subjects: Subject[] }> {
  const rollouts = manifests.filter(({ object }) => object.kind === 'Rollout');
  const findings = manifests.filter(({ object }) => object.kind !== 'Rollout').flatMap(shapeFindings);
  const wellFormed = findings.length === 0;
  const dataOf = (name: string): StringMap | undefined =>
    wellFormed
      ? find<{ data?: StringMap }>(manifests, { apiVersion: 'v1', kind: 'ConfigMap', name })?.object.data
      : undefined;
  const catalogText = dataOf(CATALOG)?.[CATALOG_KEY];
  const catalog = catalogText === undefined ? undefined : parseCatalog(catalogText).catalog;
  const providers = dataOf(PROVIDERS) ?? {};

  const implied = wellFormed ? impliedManifests(manifests) : [];
  const sharedRoutes = manifests.filter(isSharedRoute);
  const hasOtherWork = sharedRoutes.length > 0 || manifests.some(isPolicyOrFreeze);
  const hasWork = rollouts.length + implied.length > 0 || (!complete && hasOtherWork);
  if (!hasWork && wellFormed) throw new Error('there is no Rollout in these files; name its file with -f');
  const { policies, findings: ofPolicies } = readPolicies(manifests, catalog);
  findings.push(...ofPolicies, ...sharedRoutes.flatMap((manifest) => sharedRouteFindings(manifest, providers)));
  const surroundings = {
    catalog,
    providers,
    complete,
    policyOf: (rollout: Rollout) => policyInFiles(rollout, policies, manifests),
  };
  const others = manifests.filter((manifest) => !isPolicyOrFreeze(manifest));

  const subjects: Subject[] = [];
  for (const manifest of [...rollouts, ...implied]) {
    // A Rollout of the user's own takes the place of the one for the label.
    const isReplaced =
      implied.includes(manifest) &&
      subjects.some(({ rollout }) => keyOfRollout(rollout.object) === keyOfRollout(manifest.object as Rollout));
    if (isReplaced) continue;
    const { admitted, policy, findings: own } = admit(manifest, surroundings);
    findings.push(...own);
    if (!admitted) continue;
    const rival = subjects.find(({ rollout }) => isRival(rollout.object, admitted.object));
    const message = `Rollout ${rival?.rollout.object.metadata.name} already names this workload; keep one of the two`;
    const earlier = subjects.map(({ rollout }) => rollout.object);
    const problems = rival ? [{ path: ['spec', 'workloadRef'], message }] : contestedServices(admitted.object, earlier);
    if (problems.length > 0) findings.push(...problems.map((problem) => findingAt(admitted, problem)));
    else subjects.push({ rollout: admitted, neighbours: neighboursOf(admitted.object, others), providers, policy });
  }
  for (const subject of wellFormed ? subjects : []) findings.push(...(await referenceFindings(subject, complete)));
  const files = [...new Set(manifests.map(({ file }) => file))];
  return {
    subjects,
    findings: findings.sort((a, b) => files.indexOf(a.file) - files.indexOf(b.file) || a.line - b.line),
  };
}

interface Surroundings {
  catalog: Catalog | undefined;
  providers: StringMap;
  complete: boolean;
  policyOf: (rollout: Rollout) => ReturnType<typeof policyInFiles>;
}

/** `admitted` has the spec that is in force under its policy. */
function admit(
  manifest: Manifest,
  { catalog, providers, complete, policyOf }: Surroundings,
): { admitted?: Manifest<Rollout>; policy?: PolicyView; findings: Finding[] } {
  const { object } = manifest;
  const schema = SCHEMAS.get(object.apiVersion);
  if (!schema) {
    const fromArgo = groupKind(object) === 'Rollout.argoproj.io';
    const message = fromArgo ? "this is Argo's Rollout; convert it with sluice import" : `write ${GROUP}/v1beta1`;
    return { findings: [findingAt(manifest, { path: ['apiVersion'], message })] };
  }
  const malformed = malformations(manifest, schema);
  if (malformed.length > 0) return { findings: malformed };

  const written = convertRollout(schema.parse(object) as unknown as KubeObject, ROLLOUT.apiVersion) as Rollout;
  const { policy, problem: unknownPolicy, doubt } = policyOf(written);
  if (unknownPolicy)
    return {
      findings: [findingAt(manifest, { path: [], message: unknownPolicy }, complete || policy ? 'error' : 'warning')],
    };
  const rollout = withPolicy(written, policy);
  const lineOf = (path: Path): number => manifest.lineOf(object.apiVersion === V1ALPHA1 ? inAlpha(path) : path);
  const admitted = { ...manifest, object: rollout, lineOf };
  const abilitiesOf: AbilitiesOf = (provider) => findAbilities(provider, providers);
  const verbs = admitVerbs({ before: undefined, after: rollout, by: '', at: '' });
  const refusal = verbs.allowed ? [] : [{ path: ['metadata', 'annotations'], message: verbs.message }];
  const problems = [
    ...refusal,
    ...overruledProblems(written, policy),
    ...rolloutProblems(rollout, abilitiesOf, catalog),
  ];
  const doubts = [...(doubt ? [{ path: [], message: doubt }] : []), ...rolloutWarnings(rollout, abilitiesOf)];
  return {
    admitted: problems.length === 0 ? admitted : undefined,
    policy: policy && viewOfPolicy(written, policy),
    findings: [
      ...problems.map((problem) => findingAt(admitted, problem)),
      ...doubts.map((problem) => findingAt(admitted, problem, 'warning')),
    ],
  };
}

function inAlpha(path: Path): Path {
  return path.flatMap((key) => (key === 'workloadRef' ? ['objectRef', key] : key === 'traffic' ? 'weight' : key));
}

function isRival(a: Rollout, b: Rollout): boolean {
  return keysOfRollout(a).some((key) => keysOfRollout(b).includes(key)) && a.metadata.name !== b.metadata.name;
}
