/** A StatefulSet, native or Kruise's, is held by its partition: ordinals at or above it get the template. */
import type { Write } from '../api/cluster.ts';
import { valueAt } from '../api/json.ts';
import { shareOf } from '../api/rollout.ts';
import { deletePods, podProblem, type Keep, type Pod } from './pods.ts';
import {
  unbatchedFleet,
  hasUnseenPods,
  whyPodsAreMissing,
  podsWhere,
  readHistory,
  spareOf,
  type History,
} from './revisions.ts';
import { ALL_PODS, isObserved, REVISION_HASH, specReplicas } from './workload.ts';
import type { PodChange, Fields, Fleet, WantedPods, FleetContext, Workload, WorkloadKind } from './workload.ts';

const PARTITION = 'updateStrategy.rollingUpdate.partition';
const HELD: Fields = { [PARTITION]: ALL_PODS };

export const statefulSet: WorkloadKind = {
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  resource: 'statefulsets',
  revisionLabel: REVISION_HASH,
  hasCurrentRevision: true,
  replicas: specReplicas,
  unsupported({ spec }) {
    const { type = 'RollingUpdate' } = spec.updateStrategy ?? {};
    return type === 'RollingUpdate' ? undefined : `under ${type} it has no partition; use RollingUpdate`;
  },
  unbatchable,
  heldFields: HELD,
  observe,
};

export const advancedStatefulSet: WorkloadKind = { ...statefulSet, apiVersion: 'apps.kruise.io/v1beta1' };

function unbatchable({ spec }: Workload): string | undefined {
  return spec.reserveOrdinals?.length || spec.updateStrategy?.rollingUpdate?.unorderedUpdate
    ? 'with reserveOrdinals or unorderedUpdate its partition does not say which pods change'
    : undefined;
}

function observe(context: FleetContext): Fleet {
  const workload = withMinReadySeconds(context.workload);
  const floor = floorOf(workload);
  const cause = unbatchable(workload);
  const naming = { podLabel: REVISION_HASH, fromName: (name: string) => name };
  const history = readHistory(
    { ...context, workload },
    naming,
    (pod) => Boolean(cause) || indexOf(pod, workload) >= floor,
  );
  const fleet = fleetOf({ ...context, workload }, history);
  return cause ? unbatchedFleet({ ...fleet, revisions: history.revisions }, history, HELD, cause) : fleet;
}

function fleetOf(context: FleetContext, history: History): Fleet {
  const { workload } = context;
  const replicas = specReplicas(workload);
  const floor = floorOf(workload);
  const awaited = awaitedPod(workload, history);
  const remedy = awaited?.broken && history.labelOf(awaited) !== history.latest ? '; promote-full replaces it' : '';
  return {
    replicas,
    // After a scale-down, the pods above the new size go one at a time.
    revisions: history.revisions.map((revision) => ({
      ...revision,
      requested: revision.pods.filter((pod) => indexOf(pod, workload) < replicas).length,
    })),
    latest: history.latest,
    fallback: floor === 0 ? workload.status?.currentRevision : undefined,
    capacity: Math.max(replicas - floor, 0),
    updatable: Math.max(replicas - floor, 0),
    hasUnseenPods: hasUnseenPods(context),
    displacing: displacing(workload, history),
    restorable: history.reverted || returnsToStable(workload, history),
    inPlaceOnly: isInPlaceOnly(workload),
    problem: awaited
      ? `${podProblem([awaited])}, and OrderedReady waits for it${remedy}`
      : whyPodsAreMissing(context, replicas),
    resize: (order) => resize(workload, history, order),
    handOver: () => ({ fields: { [PARTITION]: floor }, writes: [] }),
    tidy: (done) => (done || !isObserved(workload) ? [] : deleteStuck(duePods(workload, history, floor))),
  };
}

/** A rollback that is cut short leaves its stable pods at the top, where the next step begins. */
function displacing(workload: Workload, history: History): number | undefined {
  const stable = podsWhere(history, (label) => label === history.stable).map((pod) => indexOf(pod, workload));
  if (stable.length === 0 || returnsToStable(workload, history)) return undefined;
  return specReplicas(workload) - Math.min(...stable);
}

/** Kruise's kind keeps that field in its strategy. */
function withMinReadySeconds(workload: Workload): Workload {
  const minReadySeconds = valueAt(workload.spec, 'updateStrategy.rollingUpdate.minReadySeconds');
  return typeof minReadySeconds === 'number' ? { ...workload, spec: { ...workload.spec, minReadySeconds } } : workload;
}

function resize(workload: Workload, history: History, order: WantedPods): PodChange {
  const { latest, stable, reverted } = history;
  const replicas = specReplicas(workload);
  // Once the template is the stable one, Kruise can take the pods back without deleting any.
  const comesBack = returnsToStable(workload, history) && !(reverted && isInPlaceOnly(workload));
  const rollsBack = reverted && !comesBack;
  const stepping = order.candidates > 0 ? replicas - order.candidates : ALL_PODS;
  const target = Math.max(rollsBack ? 0 : stepping, floorOf(workload));
  const remaining = remainingPods(workload, history, order.remaining);
  const partition = Math.max(
    target,
    partitionKeeping(workload, history, rollsBack ? order.keepNew : order.keepStable),
    ...remaining.map((pod) => indexOf(pod, workload) + 1),
  );
  const due = duePods(workload, history, partition);
  const misplaced = podsWhere(history, (label) => comesBack && label !== stable)
    .filter((pod) => indexOf(pod, workload) < Math.min(target, replicas) && !remaining.includes(pod))
    .sort((a, b) => indexOf(b, workload) - indexOf(a, workload));
  const maxUnavailable = shareOf(
    workload.spec.updateStrategy?.rollingUpdate?.maxUnavailable ?? 1,
    replicas,
    Math.floor,
  );
  // While Kubernetes replaces pods above the partition, it is the one that uses up maxUnavailable.
  const spare = due.length > 0 ? 0 : spareOf(history, replicas, maxUnavailable);
  // A pod that is deleted behind one that OrderedReady waits for would not come back.
  const awaited = awaitedPod(workload, history);
  const stuck = awaited && !due.includes(awaited) && history.labelOf(awaited) !== latest ? [] : deleteStuck(due);
  return {
    fields: { [PARTITION]: partition },
    writes: [...stuck, ...deletePods(misplaced, { keep: order.keepNew, spare })],
  };
}

/** The lowest of the pods that are to go back, up to the first that is not ready, behind which OrderedReady would stop. */
function remainingPods(workload: Workload, { outdated }: History, count = 0): Pod[] {
  const lowest = outdated.toSorted((a, b) => indexOf(a, workload) - indexOf(b, workload)).slice(0, count);
  const unready = lowest.findIndex((pod) => !pod.ready);
  return unready < 0 ? lowest : lowest.slice(0, unready);
}

/** The lowest partition that keeps what must be kept, of the pods that the template would replace. */
function partitionKeeping(workload: Workload, history: History, keep: Keep): number {
  const above = duePods(workload, history, 0).map((pod) => indexOf(pod, workload) + 1);
  if (keep === 'none' || above.length === 0) return 0;
  return keep === 'last' ? Math.min(...above) : Math.max(...above);
}

/** The pods that Kubernetes has yet to replace at this partition. */
function duePods(workload: Workload, { latest, outdated }: History, partition: number): Pod[] {
  return latest === undefined ? [] : outdated.filter((pod) => indexOf(pod, workload) >= partition);
}

/** Kubernetes waits for ever on a pod that is not ready, even one that it is about to replace. */
function deleteStuck(due: Pod[]): Write[] {
  const stuck = due.filter((pod) => !pod.ready);
  return deletePods(stuck, { keep: 'none', spare: 0 });
}

/** Under OrderedReady, nothing happens above the first pod that is not available. */
function awaitedPod(workload: Workload, { pods }: History): Pod | undefined {
  if (workload.spec.podManagementPolicy === 'Parallel') return undefined;
  return pods.filter((pod) => !pod.available).sort((a, b) => indexOf(a, workload) - indexOf(b, workload))[0];
}

/** Below the partition a pod is made from the current revision, which moves on once every pod has been updated. */
function returnsToStable(workload: Workload, { stable }: History): boolean {
  return workload.status?.currentRevision === stable;
}

function isInPlaceOnly({ spec }: Workload): boolean {
  return spec.updateStrategy?.rollingUpdate?.podUpdatePolicy === 'InPlaceOnly';
}

/** The user's own partition. */
function floorOf(workload: Workload): number {
  return shareOf(workload.spec.updateStrategy?.rollingUpdate?.partition ?? 0, specReplicas(workload));
}

function indexOf({ name }: Pod, workload: Workload): number {
  return Number(name.slice(name.lastIndexOf('-') + 1)) - (workload.spec.ordinals?.start ?? 0);
}
