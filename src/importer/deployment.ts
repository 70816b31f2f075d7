/** The Deployment that takes over the pods of an Argo Rollout. */
import { DEPLOYMENT } from '../api/cluster.ts';
import { withPatch, type JsonObject } from '../api/json.ts';
import type { Spec } from '../api/spec.ts';
import type { KubeObject } from '../kube/objects.ts';
import { find } from '../manifests/manifests.ts';
import { CANARY, type ArgoSpec, type Canary } from './argo.ts';
import type { Importing, Report } from './report.ts';
import { canSurge } from './strategy.ts';

type Deployment = KubeObject & { spec?: JsonObject };

/** Makes a new one, or edits the one that `workloadRef` names. */
export function importDeployment(argo: ArgoSpec, strategy: Spec['strategy'], importing: Importing): void {
  const { report } = importing;
  const deployment = argo.workloadRef ? referenced(argo.workloadRef, importing) : created(argo, importing);
  if (!deployment) return;
  const { replicas, minReadySeconds, revisionHistoryLimit, progressDeadlineSeconds } = argo;
  const keepsStable = Boolean(strategy.blueGreen ?? strategy.canary?.trafficRoutings);
  const limits: Canary = argo.strategy.canary ?? argo.strategy.blueGreen ?? {};
  const { maxSurge, maxUnavailable = keepsStable && canSurge(limits) ? 0 : undefined } = limits;
  const rollingUpdate = (maxSurge ?? maxUnavailable) === undefined ? undefined : { maxSurge, maxUnavailable };
  const stableMarks = strategy.canary?.enableExtraWorkloadForCanary ? stableMarksOf(limits, report) : undefined;
  deployment.spec = {
    ...deployment.spec,
    template: withPatch(deployment.spec?.template, stableMarks && { metadata: stableMarks }),
    strategy: { type: 'RollingUpdate', rollingUpdate },
    paused: undefined,
    replicas,
    minReadySeconds,
    revisionHistoryLimit,
    progressDeadlineSeconds,
  };
}

function created({ selector, template }: ArgoSpec, { rollout, report, made }: Importing): Deployment {
  if (!selector || !template) report.lacks(['spec'], 'give selector and template, or workloadRef');
  const deployment = { ...DEPLOYMENT, metadata: rollout.metadata, spec: { selector, template } };
  made.push(deployment);
  return deployment;
}

function referenced(
  workloadRef: NonNullable<ArgoSpec['workloadRef']>,
  { report, neighbours }: Importing,
): Deployment | undefined {
  const at = ['spec', 'workloadRef'];
  const { kind, name } = workloadRef;
  if (kind !== 'Deployment')
    return report.lacks(at, `a ${kind} cannot be staged; put its template into the Rollout, or into a Deployment`);
  const message = `Deployment ${name}, which must run the pods again, is not in these files; add its file with -f`;
  return find<Deployment>(neighbours, workloadRef)?.object ?? report.lacks(at, message);
}

/** They can go into the template if the candidate's marks overwrite every one. */
function stableMarksOf({ stableMetadata, canaryMetadata }: Canary, report: Report): Canary['stableMetadata'] {
  const [shared] = (['labels', 'annotations'] as const).flatMap((field) =>
    Object.keys(stableMetadata?.[field] ?? {}).filter((key) => !Object.hasOwn(canaryMetadata?.[field] ?? {}, key)),
  );
  if (shared === undefined) return stableMetadata;
  return report.lacks(
    [...CANARY, 'stableMetadata'],
    `the candidate's pods would have ${shared} too; give it another value in canaryMetadata`,
  );
}
