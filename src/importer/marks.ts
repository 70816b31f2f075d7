/** Frees an object from what Argo has written on it, and from its references to Argo's Rollout. */
import { DEPLOYMENT } from '../api/cluster.ts';
import { isObject, valueAt, withEntries, type JsonObject } from '../api/json.ts';
import { groupKind } from '../api/rollout.ts';
import type { KubeObject } from '../kube/objects.ts';
import { find, neighboursOf, type Manifest } from '../manifests/manifests.ts';
import { ARGO } from './argo.ts';

const ARGO_HASH = 'rollouts-pod-template-hash';
/** In a field's path, a command, a query or a scrape's rules. Metrics have it with underscores. A Deployment's label lacks the first word. */
const MENTION_OF_HASH = /rollouts[-_](pod[-_]template[-_]hash)/g;
const ARGO_MARK = /^(argo-)?rollouts?\.argoproj\.io\//;

/** A copy without Argo's marks and pins, whose autoscaling targets are the Deployment. */
export function withoutArgo(object: KubeObject, manifests: Manifest[]): KubeObject {
  const copy = JSON.parse(JSON.stringify(object), (key, value: unknown) => {
    if (key === ARGO_HASH || ARGO_MARK.test(key)) return undefined;
    if (typeof value === 'string') return value.replace(MENTION_OF_HASH, '$1');
    const targetsRollout = /^(scaleT|t)argetRef$/.test(key) && isObject(value) && value.kind === 'Rollout';
    if (!targetsRollout) return value;
    const reference = { apiVersion: ARGO, kind: 'Rollout', name: String(value.name) };
    const target = find(neighboursOf(object, manifests), reference)?.object;
    return target ? { ...value, ...DEPLOYMENT, name: valueAt(target, 'spec.workloadRef.name') ?? value.name } : value;
  }) as KubeObject & { spec?: JsonObject };
  copy.metadata.annotations = withEntries(copy.metadata.annotations, {});
  if (groupKind(copy) === 'Service' && copy.spec?.clusterIP !== 'None') {
    copy.spec = { ...copy.spec, clusterIP: undefined, clusterIPs: undefined };
  }
  return copy;
}
