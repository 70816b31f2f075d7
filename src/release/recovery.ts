/** Releases that Sluice finds rather than starts: Kruise's, one without its Rollout, one without its workload. */
import { DEPLOYMENT, remove, type Cluster, type Write } from '../api/cluster.ts';
import { ROLLOUT } from '../api/keys.ts';
import { routeOf, stepsOf, type Rollout } from '../api/rollout.ts';
import type { Release, RoutingState } from '../api/status.ts';
import { isPinnedTo } from '../traffic/services.ts';
import { wire, wireRouters } from '../traffic/wiring.ts';
import { readHold } from '../workloads/hold.ts';
import type { Workload, WorkloadKind } from '../workloads/workload.ts';
import { enter } from './lifecycle.ts';
import { graceMs } from './move.ts';
import { observeFleet, timeOf, type Bound, type Memory } from './situation.ts';
import { freshRouting } from './terms.ts';
import { abort } from './verbs.ts';

/**
 * Stands in for a Rollout that is gone, so that the ordinary planner cleans up after it. Its status is kept in memory:
 * losing it only restarts a grace period.
 */
export function ghostOf(workload: Workload, kind: WorkloadKind): Rollout {
  const { apiVersion, metadata } = workload;
  const hold = readHold(workload, kind);
  return {
    ...ROLLOUT,
    metadata: {
      name: hold?.rollout ?? '',
      namespace: metadata.namespace,
      deletionTimestamp: metadata.creationTimestamp ?? 'gone',
    },
    spec: {
      workloadRef: { apiVersion, kind: workload.kind, name: metadata.name },
      strategy: { canary: { steps: [], trafficRoutings: hold?.claim?.routings } },
    },
  };
}

/** The memory of a release that has no status yet. It may already have pods and routes. */
export function firstMemory(bound: Bound, release: Release): Memory {
  const { rollout, hold } = bound;
  const fresh = freshRouting(bound);
  const { revisions, latest } = observeFleet(bound, release);
  const canary = revisions.find(({ label, requested }) => label !== release.stableRevision && requested > 0)?.label;
  if (hold?.claim) {
    // A pin that is in force stays, or the candidate's pods would get ordinary requests until it was made again.
    const pinned = fresh && isPinnedTo({ ...bound, state: fresh }, release.stableRevision);
    const pin = pinned ? release.stableRevision : undefined;
    const routing = fresh && { ...fresh, pin, canary: canary ?? latest, changing: true };
    // Nobody approved anything, so losing the Rollout must not ship the candidate.
    const lost = rollout.metadata.uid === undefined;
    return { release: lost ? abort(release, 'its Rollout was removed by force') : release, routing, checks: [] };
  }
  const { currentStepIndex: step = 0, currentStepState: state } = rollout.status?.canaryStatus ?? {};
  const fromKruise =
    rollout.status?.phase === 'Progressing' && !rollout.status.release && release.style === 'Partition';
  if (!fromKruise || step < 1) return { release, routing: fresh && settling(bound, fresh), checks: [] };
  const applied = stepsOf(rollout)[step - (state === 'StepPaused' ? 1 : 2)];
  const route = applied && routeOf(applied);
  const routing = fresh && route ? { ...fresh, pin: release.stableRevision, canary, route, warm: true } : fresh;
  return { release: enter(release, 'Stepping', step), routing, checks: [] };
}

/** The last release ended as it lifted its pin, and the routers may not have caught up with that yet. */
function settling({ rollout, nowMs }: Bound, routing: RoutingState): RoutingState {
  const settlesAtMs = Date.parse(rollout.status?.release?.endedAt ?? '') + graceMs(routing);
  return settlesAtMs > nowMs ? { ...routing, settlesAt: timeOf(settlesAtMs) } : routing;
}

/** Pods that an orphaning delete left behind still serve, so the route goes first here too. */
export function unwire(
  rollout: Rollout,
  cluster: Cluster,
  nowMs: number,
): { routing?: RoutingState; writes: Write[]; wakeAtMs?: number } {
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
  const withdrawals = wireRouters(scene, undefined).writes;
  if (stored.route || withdrawals.length > 0) {
    return { routing: { ...stored, route: undefined, changing: true }, writes: withdrawals };
  }
  const settlesAt = stored.changing ? timeOf(nowMs + graceMs(stored)) : stored.settlesAt;
  const routing = { ...stored, changing: undefined, settlesAt };
  if (Date.parse(settlesAt ?? '') > nowMs) return { routing, writes: [], wakeAtMs: Date.parse(settlesAt ?? '') };
  const writes = [...extras, ...wire({ ...scene, state: { ...routing, pin: undefined, canary: undefined } }).writes];
  return { routing: writes.length > 0 ? routing : undefined, writes };
}
