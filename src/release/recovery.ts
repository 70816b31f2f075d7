/** Releases that Sluice finds rather than starts: Kruise's, a restored one, one without its Rollout or its workload. */
import { DEPLOYMENT, remove, REPLICA_SET, type Cluster, type Write } from '../api/cluster.ts';
import { isGeneratedFor } from '../api/generated.ts';
import { isActive, routeOf, stepsOf, type Rollout } from '../api/rollout.ts';
import type { Release, RoutingState } from '../api/status.ts';
import type { KubeObject } from '../kube/objects.ts';
import { readyEndpoints } from '../traffic/endpoints.ts';
import { linksOf, NAMED, type Scene } from '../traffic/router.ts';
import { emptyService, hasWidenedService, livePins, pinWrites, previewWrites } from '../traffic/services.ts';
import { wire, wireRouters } from '../traffic/wiring.ts';
import { besideNames } from '../workloads/beside.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { replicaSetName } from '../workloads/replicasets.ts';
import { imagesOf } from '../workloads/workload.ts';
import { releaseId, stopIfDue } from './lifecycle.ts';
import { graceMs } from './move.ts';
import { isGhost, observeFleet, timeOf, type Bound, type Memory } from './situation.ts';
import { freshRouting, markedRouting } from './terms.ts';
import { goToStep } from './transitions.ts';

/**
 * The memory of a release that has no status yet. It may already have pods and routes, but never has an approval.
 * `inherited` is the routing of a release whose workload was deleted and has been created again.
 */
export function firstMemory(bound: Bound, begun: Release, inherited?: RoutingState): Memory {
  const { rollout, hold, record } = bound;
  const release = withWithdrawn(bound, { ...begun, style: record?.style ?? begun.style });
  if (inherited) return { release, routing: { ...inherited, changing: true }, checks: [] };
  if (hold?.claim || record?.stable.label || isGhost(rollout)) {
    const marked = markedRouting(bound) ?? freshRouting(bound);
    return { release, routing: marked && foundWiring(bound, marked, release), checks: [] };
  }
  const fresh = freshRouting(bound);
  return fromKruise(bound, release, fresh) ?? { release, routing: fresh && settling(bound, fresh), checks: [] };
}

/** A partition release that Kruise Rollout began goes on at its step, with the route that Kruise has set. */
function fromKruise(bound: Bound, release: Release, fresh: RoutingState | undefined): Memory | undefined {
  const { status = {} } = bound.rollout;
  const { currentStepIndex: step = 0, currentStepState: state } = status.canaryStatus ?? {};
  const isKruises = status.phase === 'Progressing' && !status.release && release.style === 'Partition';
  if (!isKruises || step < 1) return undefined;
  const { revisions } = observeFleet(bound, release);
  const canary = revisions.find(({ label, requested }) => label !== release.stableRevision && requested > 0)?.label;
  const applied = stepsOf(bound.rollout)[step - (state === 'StepPaused' ? 1 : 2)];
  const route = applied && routeOf(applied);
  const routing = fresh && route ? { ...fresh, pin: release.stableRevision, canary, route, warm: true } : fresh;
  return { release: goToStep(release, step), routing, checks: [] };
}

/** What Services and routes show of a wiring that no status remembers. */
function foundWiring(bound: Bound, state: RoutingState, { stableRevision }: Release): RoutingState {
  const scene = { ...bound, state };
  // A pin that is in force stays, or the candidate's pods would get ordinary requests until it was made again.
  const live = livePins(scene);
  // A backup may have the route without the canary Service. Until the route has gone, its requests are stable's.
  // One that Sluice may not read counts as routed.
  const { writes, unreadable } = wireRouters(scene, undefined);
  const isRouted = writes.length > 0 || unreadable !== undefined;
  // A router that has not spoken yet may still have a route that the backup no longer had.
  const mayBeRouted = isRouted || wireRouters(scene, NAMED).pending !== undefined;
  const canary = live.canary ?? (mayBeRouted ? stableRevision : undefined);
  // The pin moves to the candidate only under a route that gives it everything, and that route must outlast the move back.
  const isSwitching = isRouted && live.pin === canary && canary !== stableRevision;
  return { ...state, ...live, canary, ...(isSwitching && { route: { weight: 100 }, warm: true }), changing: true };
}

/** The stable template may be there only because Sluice put it there. The release is then of the one that it took away. */
function withWithdrawn(bound: Bound, release: Release): Release {
  const { workload, record } = bound;
  if (!record?.withdrawn || release.revision !== release.from) return release;
  const revision = revisionDigest(workload, record.withdrawn);
  const candidate = { revision, id: releaseId({ ...bound, revision }), images: imagesOf(record.withdrawn) };
  return stopIfDue(bound, { ...release, ...candidate, goesBack: undefined, skipsSteps: undefined, wroteBack: true });
}

/** The last release ended as it lifted its pin, and the routers may not have caught up with that yet. */
function settling({ rollout, nowMs }: Bound, routing: RoutingState): RoutingState {
  const settlesAtMs = Date.parse(rollout.status?.release?.endedAt ?? '') + graceMs(routing);
  return settlesAtMs > nowMs ? { ...routing, settlesAt: timeOf(settlesAtMs) } : routing;
}

interface Unwiring {
  routing?: RoutingState;
  writes: Write[];
  wakeAtMs?: number;
}

/** What becomes of a release's routes and Services once its workload has gone. `mayReturn` says that it is still missing. */
export function unwire(rollout: Rollout, cluster: Cluster, nowMs: number, mayReturn: boolean): Unwiring {
  const { release, routing: stored } = rollout.status ?? {};
  if (!release) return { writes: [] };
  const { apiVersion, kind, name } = rollout.spec.workloadRef;
  const workload = {
    apiVersion,
    kind,
    metadata: { name, namespace: rollout.metadata.namespace, uid: release.workloadUID },
  };
  const extras = cluster
    .childrenOf(DEPLOYMENT, release.workloadUID)
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(remove);
  if (!stored) return { writes: extras };
  const scene = { cluster, rollout, workload, state: stored };
  // Pods that an orphaning delete has left still serve, and lifting the pin would give the candidate's their share.
  const isPinDead = stored.pin !== undefined && emptyService(scene) !== undefined && !(mayReturn && mayFill(scene));
  // The user's own selector would shut those pods out, if it names the version that Sluice has kept from them.
  const isReachingOrphans = hasWidenedService(scene) && emptyService(scene) === undefined;
  if (mayReturn && (stored.pin ? !isPinDead : isReachingOrphans)) return keepWired(scene);
  return takeWiringDown(scene, nowMs, extras, isPinDead);
}

/** The pins and routes go first, and after the grace period what they led to. `extras` are the second Deployments. */
function takeWiringDown(scene: Scene, nowMs: number, extras: Write[], isPinDead: boolean): Unwiring {
  const { cluster, rollout, workload, state: stored } = scene;
  const unpinned = { ...scene, state: { ...stored, pin: undefined, route: undefined } };
  const pins = [
    ...(isPinDead ? orphanedBesides(cluster, workload) : []),
    ...linksOf(unpinned).flatMap(pinWrites),
    ...previewWrites(unpinned, undefined),
  ];
  const withdrawals = wireRouters(scene, undefined).writes;
  if (stored.route || withdrawals.length > 0) {
    return { routing: { ...stored, route: undefined, changing: true }, writes: [...pins, ...withdrawals] };
  }
  const settlesAt = stored.changing ? timeOf(nowMs + graceMs(stored)) : stored.settlesAt;
  const routing = { ...stored, changing: undefined, settlesAt };
  if (Date.parse(settlesAt ?? '') > nowMs) return { routing, writes: pins, wakeAtMs: Date.parse(settlesAt ?? '') };
  const rest = wire({ ...scene, state: { ...routing, pin: undefined, canary: undefined } }).writes;
  // With no Rollout, no later release takes these over.
  const unowned = isActive(rollout) || extras.length > 0 ? [] : orphanedBesides(cluster, workload);
  const writes = [...extras, ...unowned, ...rest, ...previewWrites(unpinned, undefined)];
  return { routing: writes.length > 0 ? routing : undefined, writes };
}

/** An orphaned ReplicaSet replaces its pods. And while the candidate's pods run on, stable's may only be unready. */
function mayFill(scene: Scene): boolean {
  const { cluster, workload, state } = scene;
  const isDeployment = workload.kind === 'Deployment';
  const set = isDeployment && cluster.get(REPLICA_SET, replicaSetName(workload.metadata.name, state.pin ?? ''));
  if (set && !set.metadata.ownerReferences?.length) return true;
  return !isDeployment && !state.route?.weight && state.canary !== undefined && candidateAnswers(scene);
}

function candidateAnswers(scene: Scene): boolean {
  return linksOf(scene).every(({ canaryService }) => readyEndpoints(scene.cluster, canaryService).size > 0);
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
function keepWired(scene: Scene): Unwiring {
  const { state } = scene;
  if (state.route && candidateAnswers(scene)) return { routing: state, writes: [] };
  return { routing: { ...state, route: undefined, changing: true }, writes: wireRouters(scene, undefined).writes };
}
