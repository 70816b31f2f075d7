/** A CloneSet is held by its partition: the number of pods that stay on the old revision. */
import { Obstacle, type Write } from '../api/cluster.ts';
import { valueAt } from '../api/json.ts';
import { SPECIFIED_DELETE } from '../api/keys.ts';
import { shareOf } from '../api/rollout.ts';
import { CLONE_SET_V1BETA1 } from '../kruise/cloneset-versions.ts';
import { countReady, deletePods, podsToKeep, type Pod } from './pods.ts';
import { hasUnseenPods, readHistory, shortHash, spareOf, whyPodsAreMissing, type History } from './revisions.ts';
import {
  specReplicas,
  TEMPLATE_HASH,
  type Fields,
  type Fleet,
  type FleetContext,
  type PodChange,
  type WantedPods,
  type Workload,
  type WorkloadKind,
} from './workload.ts';

/** The value of SPECIFIED_DELETE where Sluice has set it. Kruise takes any. */
const BY_SLUICE = 'sluice';
const PARTITION = 'updateStrategy.partition';
const HELD: Fields = { [PARTITION]: '100%' };
const POD_UPDATE_POLICIES = ['ReCreate', 'InPlaceIfPossible', 'InPlaceOnly'];
const LARGEST_INT32 = 2_147_483_647;

export const cloneSet: WorkloadKind = {
  apiVersion: 'apps.kruise.io/v1alpha1',
  newerVersion: CLONE_SET_V1BETA1,
  kind: 'CloneSet',
  resource: 'clonesets',
  revisionLabel: TEMPLATE_HASH,
  hasCurrentRevision: true,
  hasBlueGreen: true,
  replicas: specReplicas,
  unsupported({ spec }) {
    const { type = 'ReCreate' } = spec.updateStrategy ?? {};
    return POD_UPDATE_POLICIES.includes(type)
      ? undefined
      : `under ${type} it ignores its partition; use another strategy`;
  },
  heldFields: HELD,
  observe,
};

function observe(context: FleetContext): Fleet {
  const { workload, release } = context;
  const replicas = specReplicas(workload);
  const history = readHistory(context, { podLabel: TEMPLATE_HASH, fromName: shortHash });
  // Below the partition a pod is made from the current revision, which moves on once every pod has been updated.
  const comesBack = shortHash(workload.status?.currentRevision ?? '') === history.stable;
  const surges = release?.style === 'BlueGreen' && (comesBack || !history.reverted);
  // Without maxUnavailable, only Kruise can replace a pod, and it does so only towards the template.
  const replaceable = comesBack && (surges || maxUnavailableOf(workload) > 0);
  const updatable = Math.max(replicas - floorOf(workload), 0);
  return {
    replicas,
    revisions: history.revisions,
    latest: history.latest,
    fallback:
      floorOf(workload) === 0 && workload.status?.currentRevision
        ? shortHash(workload.status.currentRevision)
        : undefined,
    capacity: updatable,
    replacesBrokenFirst: updatable > 1,
    updatable,
    hasUnseenPods: hasUnseenPods(context),
    restorable: history.reverted || replaceable,
    inPlaceOnly: workload.spec.updateStrategy?.type === 'InPlaceOnly',
    problem: whyPodsAreMissing(context, replicas),
    resize: (order) => (surges ? bySurge : byPartition)(workload, history, order, replaceable),
    handOver: () => ({ fields: HELD, writes: [] }),
    tidy: () => [],
  };
}

function byPartition(workload: Workload, history: History, order: WantedPods, replaceable: boolean): PodChange {
  const { latest, reverted, updated, outdated, leftovers } = history;
  const replicas = specReplicas(workload);
  // On the way back the user's own partition would keep the candidate's pods.
  if (reverted) {
    const remaining = Math.min(order.remaining ?? 0, countReady(outdated));
    return { fields: { [PARTITION]: Math.max(podsToKeep(order.keepNew, outdated.length), remaining) }, writes: [] };
  }
  const partition = Math.max(replicas - order.candidates, podsToKeep(order.keepStable, outdated.length));
  // Kruise would take a stable pod as soon as a leftover, so while stable works the leftovers are replaced first.
  const leftoversFirst =
    replaceable && leftovers.length > 0 && outdated.some((pod) => pod.ready && !leftovers.includes(pod));
  const fields = order.candidates > 0 && !leftoversFirst ? { [PARTITION]: partition } : HELD;
  if (!replaceable || latest === undefined) return { fields, writes: [] };
  // Raising the partition takes no pod back, but one that is deleted returns on the old revision.
  // While Kruise is replacing pods, it uses up maxUnavailable by itself.
  const kruiseIsAtWork = fields !== HELD && outdated.length > partition;
  const spare = kruiseIsAtWork ? 0 : spareOf(history, replicas, maxUnavailableOf(workload));
  const limits = { keep: order.keepNew, spare };
  const surplus = deletePods(updated, { ...limits, most: updated.length - order.candidates });
  const earlier = deletePods(leftovers, limits);
  return { fields, writes: earlier.length > 0 ? earlier : surplus };
}

/** Blue-green: the candidate is surge. No pod ever counts as available, so the CloneSet removes none of the old ones. */
function bySurge(
  workload: Workload,
  history: History,
  { candidates, keepNew }: WantedPods,
  replaceable: boolean,
): PodChange {
  const { latest, reverted, pods } = history;
  if (candidates > 0 && workload.spec.updateStrategy?.type === 'InPlaceOnly') {
    const remedy = 'use InPlaceIfPossible, or the canary strategy';
    throw new Obstacle(`CloneSet ${workload.metadata.name} can have no extra pods under InPlaceOnly; ${remedy}`);
  }
  const replicas = specReplicas(workload);
  const current = reverted ? [] : history.updated;
  const leftovers = latest === undefined ? [] : history.leftovers;
  const keep = keepNew === 'none' ? keepNew : 'all';
  // Leftovers that are not surge hold a stable pod's place.
  const extra = pods.length - current.length - replicas;
  const spare = Math.max(extra, spareOf(history, replicas, maxUnavailableOf(workload)));
  const deletions = [
    ...deletePods(leftovers, { keep, spare, most: replaceable ? undefined : extra }),
    ...deletePods(current, { keep, spare: Infinity, most: current.length - candidates }),
  ];
  const short = current.length > 0 && (current.length < candidates || pods.length < replicas + candidates);
  const stays = history.outdated.filter((pod) => pod.ready);
  const marks = markWrites(pods, stays.slice(0, short ? candidates : 0));
  const writes = [...marks, ...deletions];
  if (candidates === 0 && current.length === 0 && extra <= 0 && marks.length === 0) return { fields: HELD, writes };
  const partition = candidates > 0 ? replicas - candidates : reverted ? 0 : '100%';
  return { fields: { ...surgeFields(workload, candidates), [PARTITION]: partition }, writes };
}

function surgeFields({ spec }: Workload, candidates: number): Fields {
  return {
    // Kruise refuses a strategy in which both are 0.
    'updateStrategy.maxSurge': Math.max(candidates, 1),
    'updateStrategy.maxUnavailable': 0,
    minReadySeconds: LARGEST_INT32 - 1,
    ...(spec.progressDeadlineSeconds !== undefined && { progressDeadlineSeconds: LARGEST_INT32 }),
    // With this limit, Kruise makes no pod while the others are unavailable.
    ...(valueAt(spec, 'scaleStrategy.maxUnavailable') !== undefined && { 'scaleStrategy.maxUnavailable': null }),
  };
}

/**
 * Kruise surges by no more than the new pods that are missing, and the ones that exist use that up. So a candidate could
 * not grow, or get an evicted pod back. But Kruise also surges for each marked pod, which it cannot delete while it is ready.
 */
function markWrites(pods: Pod[], marked: Pod[]): Write[] {
  return pods.flatMap((pod): Write[] => {
    const { uid, labels } = pod.object.metadata;
    const [mark, wanted] = [labels?.[SPECIFIED_DELETE], marked.includes(pod)];
    if (wanted ? mark !== undefined : mark !== BY_SLUICE) return [];
    const patch = { metadata: { uid, labels: { [SPECIFIED_DELETE]: wanted ? BY_SLUICE : null } } };
    return [{ verb: 'patch', object: pod.object, patch }];
  });
}

function maxUnavailableOf(workload: Workload): number {
  const { maxSurge = 0, maxUnavailable = '20%' } = workload.spec.updateStrategy ?? {};
  const replicas = specReplicas(workload);
  return shareOf(maxUnavailable, replicas, shareOf(maxSurge, replicas) > 0 ? Math.floor : Math.ceil);
}

/** The user's own partition. Kruise lets one pod through at any percentage below 100. */
function floorOf(workload: Workload): number {
  const { partition = 0 } = workload.spec.updateStrategy ?? {};
  const replicas = specReplicas(workload);
  const most = typeof partition === 'string' && partition !== '100%' && replicas > 1 ? replicas - 1 : replicas;
  return Math.min(shareOf(partition, replicas), most);
}
