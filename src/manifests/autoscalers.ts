/** How many pods the files give a workload, once an autoscaler among them has had its say. */
import { valueAt } from '../api/json.ts';
import { groupKind } from '../api/rollout.ts';
import type { Reference } from '../api/spec.ts';
import type { Manifest } from './manifests.ts';

export interface Size {
  replicas: number;
  /** The files give it no pod. */
  isWoken?: boolean;
  /** `name` is such as `HorizontalPodAutoscaler web`. */
  autoscaler?: { name: string; min: number; max: number };
}

const LIMITS = new Map([
  ['HorizontalPodAutoscaler.autoscaling', { min: 'spec.minReplicas', max: 'spec.maxReplicas' }],
  ['ScaledObject.keda.sh', { min: 'spec.minReplicaCount', max: 'spec.maxReplicaCount' }],
]);
/** KEDA's default. A HorizontalPodAutoscaler must give its own. */
const USUAL_MAX = 100;

export function sizeOf(workload: Reference, written: number, neighbours: Manifest[]): Size {
  const autoscaler = neighbours.findLast(
    ({ object }) =>
      LIMITS.has(groupKind(object)) &&
      valueAt(object, 'spec.scaleTargetRef.name') === workload.name &&
      (valueAt(object, 'spec.scaleTargetRef.kind') ?? 'Deployment') === workload.kind,
  )?.object;
  const fields = autoscaler && LIMITS.get(groupKind(autoscaler));
  if (!autoscaler || !fields) return written === 0 ? { replicas: 1, isWoken: true } : { replicas: written };
  const limit = (path: string): number => Math.max(Math.trunc(Number(valueAt(autoscaler, path))) || 0, 0);
  // A release takes no step at 0 replicas, so the least size that matters is 1.
  const min = limit(fields.min) || 1;
  const max = Math.max(limit(fields.max) || USUAL_MAX, min);
  const name = `${autoscaler.kind} ${autoscaler.metadata.name}`;
  return { replicas: Math.min(Math.max(written, min), max), autoscaler: { name, min, max } };
}
