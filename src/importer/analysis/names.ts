/** What a query or a Job finds by a name that the switch changes. It would find nothing, or only stable, and could then pass. */
import { valueAt } from '../../api/json.ts';
import { escapeRegExp } from '../../api/text.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { TEMPLATE_HASH } from '../../workloads/workload.ts';
import { CANARY, TRAFFIC_ROUTING } from '../argo.ts';
import type { ProviderContext } from './query.ts';

const REVISION = /\$\((?:(?:canary|stable)Revision|SLUICE_(?:CANARY|STABLE)_REVISION)\)/;
const ISTIO_SERVICE = /\bdestination_service(_name)?\s*(=|:)/;
const SERVICE_VARIABLE = /\$\((canary|stable)Service\)/;

/** Argo names ReplicaSets and pods NAME-REVISION after its Rollout, and Kubernetes after the Deployment. */
export function withWorkloadName<T>(value: T, rollout: KubeObject): T {
  const workload = valueAt(rollout, 'spec.workloadRef.name');
  if (typeof workload !== 'string') return value;
  const prefix = new RegExp(`(?<![\\w.-])${escapeRegExp(rollout.metadata.name)}(?=-${REVISION.source})`, 'g');
  return JSON.parse(JSON.stringify(value), (_key, item: unknown) =>
    typeof item === 'string' ? item.replace(prefix, () => workload) : item,
  ) as T;
}

/** What collects the metrics is seldom among the files. */
export function warnOfRevisionLabel(query: string, { report, at }: ProviderContext): void {
  if (!/pod[-_]template[-_]hash/.test(query)) return;
  report.differs(
    at,
    `finds nothing unless your metrics carry the pods' label ${TEMPLATE_HASH}; have them collected with it, as with Argo's`,
  );
}

/** Under Argo's subsets one Service has both sides, and in Sluice the candidate has its own. */
export function whyCandidateIsMissed(query: string, rollout: KubeObject): string | undefined {
  const hasSubsets = valueAt(rollout, [...TRAFFIC_ROUTING, 'istio', 'destinationRule'].join('.')) !== undefined;
  const hasOwnService = valueAt(rollout, [...CANARY, 'canaryService'].join('.')) !== undefined;
  if (!hasSubsets || hasOwnService || !ISTIO_SERVICE.test(query) || SERVICE_VARIABLE.test(query)) return undefined;
  return (
    'selects by Service, and the candidate gets a Service in place of its subset, so this would measure stable alone; ' +
    "write $(canaryService) for the Service's name, or $(stableService) if you mean stable"
  );
}
