/** Converge: the routes and Services of a release whose workload has gone. */
import { DEPLOYMENT, remove, REPLICA_SET, type Cluster, type Write } from '../../api/cluster.ts';
import { isGeneratedFor } from '../../api/generated.ts';
import { openRelease } from '../../api/rollout.ts';
import type { RoutingState } from '../../api/status.ts';
import { timeOf } from '../../api/time.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { readyEndpoints } from '../../traffic/endpoints.ts';
import { linksOf, type TrafficContext } from '../../traffic/router.ts';
import { graceMs } from '../../traffic/routers.ts';
import { emptyService, hasWidenedService, previewWrites } from '../../traffic/services.ts';
import { pinWrites, wire, wireRouters } from '../../traffic/wiring.ts';
import { besideNames } from '../../workloads/beside.ts';
import { replicaSetName } from '../../workloads/replicasets.ts';
import { workloadIdentity } from '../observe/observation.ts';
import type { Inputs } from '../resolve/terms.ts';

export interface Unwiring {
  routing?: RoutingState;
  writes: Write[];
  wakeAtMs?: number;
}

/** `mayReturn` says that the workload is still missing, and that its Rollout waits for it. */
export function unwire(inputs: Inputs, mayReturn: boolean): Unwiring {
  const { rollout, cluster } = inputs;
  const release = openRelease(rollout);
  const stored = rollout.status?.routing;
  if (!release) return { writes: [] };
  const workload = workloadIdentity(inputs, release);
  // After the hand-over, one that is orphaned adopts the only pods that are left. The next release takes it over.
  const stays = ({ metadata }: KubeObject): boolean =>
    mayReturn && release.committed === true && !metadata.ownerReferences?.length;
  const extras = cluster
    .childrenOf(DEPLOYMENT, release.workloadUID)
    .filter((object) => !object.metadata.deletionTimestamp && !stays(object))
    .map((object): Write => ({ verb: 'delete', object, onlyIfUnchanged: true }));
  if (!stored) return { writes: extras };
  const context = { cluster, rollout, workload, state: stored };
  // Pods that an orphaning delete has left still serve, and lifting the pin would give the candidate's their share.
  const isPinDead = stored.pin !== undefined && emptyService(context) !== undefined && !(mayReturn && mayFill(context));
  // The user's own selector would shut those pods out, if it names the version that Sluice has kept from them.
  const isReachingOrphans = hasWidenedService(context) && emptyService(context) === undefined;
  if (mayReturn && (stored.pin ? !isPinDead : isReachingOrphans)) return keepWired(context);
  return takeWiringDown(context, inputs, extras, isPinDead);
}

/** The pins and routes go first, and after the grace period what they led to. `extras` are the second Deployments. */
function takeWiringDown(
  context: TrafficContext,
  { terms, nowMs }: Inputs,
  extras: Write[],
  isPinDead: boolean,
): Unwiring {
  const { cluster, workload, state: stored } = context;
  const unpinned = { ...context, state: { ...stored, pin: undefined, route: undefined } };
  const pins = [
    ...(isPinDead ? orphanedBesides(cluster, workload) : []),
    ...linksOf(unpinned).flatMap(pinWrites),
    ...previewWrites(unpinned, undefined),
  ];
  const withdrawals = wireRouters(context, undefined).writes;
  if (stored.route || withdrawals.length > 0) {
    return { routing: { ...stored, route: undefined, changing: true }, writes: [...pins, ...withdrawals] };
  }
  const settlesAt = stored.changing ? timeOf(nowMs + graceMs(stored)) : stored.settlesAt;
  const routing = { ...stored, changing: undefined, settlesAt };
  if (Date.parse(settlesAt ?? '') > nowMs) return { routing, writes: pins, wakeAtMs: Date.parse(settlesAt ?? '') };
  const rest = wire({ ...context, state: { ...routing, pin: undefined, canary: undefined } }).writes;
  // With no Rollout, no later release takes these over.
  const unowned = terms.active || extras.length > 0 ? [] : orphanedBesides(cluster, workload);
  const writes = [...extras, ...unowned, ...rest, ...previewWrites(unpinned, undefined)];
  return { routing: writes.length > 0 ? routing : undefined, writes };
}

/**
 * An orphaned ReplicaSet replaces its pods, and one that still shows its owner is about to be orphaned or to go.
 * And while the candidate's pods run on, stable's may only be unready.
 */
function mayFill(context: TrafficContext): boolean {
  const { cluster, workload, state } = context;
  const isDeployment = workload.kind === 'Deployment';
  const set = isDeployment && cluster.get(REPLICA_SET, replicaSetName(workload.metadata.name, state.pin ?? ''));
  if (set && !set.metadata.deletionTimestamp) return true;
  return !isDeployment && !state.route?.weight && state.canary !== undefined && candidateAnswers(context);
}

function candidateAnswers(context: TrafficContext): boolean {
  return linksOf(context).every(({ canaryService }) => readyEndpoints(context.cluster, canaryService).size > 0);
}

/** No garbage collector takes these, and once the pin has gone their pods would get every request. */
function orphanedBesides(cluster: Cluster, workload: KubeObject): Write[] {
  return besideNames(workload).flatMap((name) => {
    const beside = workload.kind === 'Deployment' ? cluster.get(DEPLOYMENT, name) : undefined;
    const isOrphan = beside && isGeneratedFor(workload, beside) && !beside.metadata.ownerReferences?.length;
    return isOrphan && !beside.metadata.deletionTimestamp ? remove(beside) : [];
  });
}

/** Everything stays, but for a route to a candidate that no longer answers. */
function keepWired(context: TrafficContext): Unwiring {
  const { state } = context;
  if (state.route && candidateAnswers(context)) return { routing: state, writes: [] };
  return { routing: { ...state, route: undefined, changing: true }, writes: wireRouters(context, undefined).writes };
}
