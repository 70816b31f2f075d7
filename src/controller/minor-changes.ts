/**
 * A Deployment's update makes some fifteen watch events for each pod, and few of them let a release go on. The others are minor:
 * they wait a moment for a pass, which they then share. A mistake here costs that moment and no more.
 */
import { DEPLOYMENT, POD, REPLICA_SET } from '../api/cluster.ts';
import { HOLD } from '../api/keys.ts';
import type { KubeObject } from '../kube/objects.ts';
import { isReady, type PodObject } from '../workloads/pods.ts';
import type { Workload } from '../workloads/workload.ts';

export const MINOR_CHANGE_WAIT_MS = 100;

/** `previous` is undefined for an object that is new, or gone. */
export function isMinorChange(object: KubeObject, previous: KubeObject | undefined): boolean {
  if (object.kind === POD.kind) return isMinorForPod(object, previous);
  const isOnlyStatus = previous !== undefined && previous.metadata.generation === object.metadata.generation;
  if (!isOnlyStatus) return false;
  const [{ metadata, spec, status = {} }, { status: before = {} }] = [object as Workload, previous as Workload];
  if (object.kind === REPLICA_SET.kind)
    return spec.replicas !== 0 && status.availableReplicas === before.availableReplicas;
  const isHeldDeployment = object.kind === DEPLOYMENT.kind && metadata.annotations?.[HOLD] !== undefined;
  return isHeldDeployment && status.observedGeneration === before.observedGeneration;
}

function isMinorForPod(pod: PodObject, previous: PodObject | undefined): boolean {
  if (!previous) return !serves(pod);
  // A ReplicaSet's pod counts only once the set's status has it too, and that change is not minor.
  const hasSecondWitness = pod.metadata.ownerReferences?.[0]?.kind === REPLICA_SET.kind;
  return serves(pod) === serves(previous) || (serves(pod) && hasSecondWitness);
}

function serves(pod: PodObject): boolean {
  return isReady(pod) && !pod.metadata.deletionTimestamp;
}
