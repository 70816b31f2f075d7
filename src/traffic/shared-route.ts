/** One pass for a TrafficRouting: from its members to its finalizers, its status and the next writes to its routers. */
import { update, type Cluster, type Write } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import { MEMBER_PREFIX, ROLLOUT, SHARED_ROUTE_FINALIZER } from '../api/keys.ts';
import { routeOf, type Rollout } from '../api/rollout.ts';
import { membersOf, stepOfSharedRoute, withFinalizers } from '../api/shared-route.ts';
import type { SharedRoute, SharedRouteStatus } from '../api/shared-route.ts';
import type { Route, RoutingState } from '../api/status.ts';
import { overlay, type Edit, type Overlay } from './overlay.ts';
import { ZERO_WEIGHT, type TrafficContext } from './router.ts';
import { observeWiring } from './settling.ts';
import { drainsFirst, obstacleTo, wireRouters } from './wiring.ts';

export interface SharedRouteSnapshot {
  shared: SharedRoute;
  cluster: Cluster;
  /** Why its spec cannot be used. */
  problem: string | undefined;
  /** Sluice is going, and leaves no finalizer of its own. */
  givesBack?: boolean;
}

export interface SharedRoutePlan {
  /** Written first, on the version that was read. So no route comes or goes unless its members are as they were seen. */
  status?: SharedRouteStatus;
  /** Independent of each other. */
  writes: Write[];
  wakeAtMs?: number;
}

interface Move {
  routing: RoutingState | undefined;
  writes: Write[];
  wait?: { for: SharedRouteStatus['waitingFor']; message: string };
}

export function planSharedRoute(snapshot: SharedRouteSnapshot, nowMs: number): SharedRoutePlan {
  const { shared, cluster, problem, givesBack } = snapshot;
  const { deletionTimestamp, generation } = shared.metadata;
  const members = membersOf(shared);
  const wanted = routeOf(stepOfSharedRoute(shared));
  const obstacle = problem ?? obstacleTo(contextOf(shared, cluster, unrouted(shared)), wanted);
  // A step in force stays as it is under an edit that cannot be carried out.
  const goal = members.length === 0 ? undefined : obstacle ? shared.status?.routing?.route : wanted;
  const moved = move(snapshot, goal, obstacle !== undefined, nowMs);

  const former = members.filter((name) => deletionTimestamp || !isStepping(cluster, name, shared));
  const finalizers = update(
    shared,
    withFinalizers(shared, {
      ...Object.fromEntries(former.map((name) => [MEMBER_PREFIX + name, false])),
      ...ownFinalizer(shared, Boolean(deletionTimestamp ?? givesBack), moved),
    }),
  );
  if (finalizers.length > 0) return { writes: finalizers };

  const wait = waitOf(shared, moved, obstacle);
  const phase = phaseOf(shared, moved, obstacle);
  const standing = members.length > 0 ? `in force for Rollout ${members.join(', ')}` : 'no Rollout is using it';
  const message = wait?.message ?? standing;
  return {
    status: { observedGeneration: generation, phase, message, waitingFor: wait?.for, routing: moved.routing },
    writes: moved.writes,
    wakeAtMs: wait?.for === 'Grace' ? Date.parse(moved.routing?.settlesAt ?? '') || nowMs : undefined,
  };
}

/** What admission makes of a user's edit to one of its routers. */
export function withSharedRouteInForce(shared: SharedRoute, cluster: Cluster, edit: Edit): Overlay {
  return overlay(contextOf(shared, cluster, shared.status?.routing ?? unrouted(shared)), edit, () => undefined);
}

/** A Rollout leaves by itself. This is for one that was removed by force, or has forgotten its release. */
function isStepping(cluster: Cluster, name: string, { metadata }: SharedRoute): boolean {
  const release = cluster.get<Rollout>(ROLLOUT, name)?.status?.release;
  return release?.stage === 'Stepping' && release.sharedRoute === metadata.name;
}

function ownFinalizer({ metadata }: SharedRoute, isGoing: boolean, { routing }: Move): Record<string, boolean> {
  if (!isGoing) return { [SHARED_ROUTE_FINALIZER]: true };
  const stays = routing !== undefined && metadata.finalizers?.includes(SHARED_ROUTE_FINALIZER) === true;
  return { [SHARED_ROUTE_FINALIZER]: stays };
}

function waitOf(shared: SharedRoute, { routing, writes, wait }: Move, obstacle: string | undefined): Move['wait'] {
  const isNeeded = membersOf(shared).length > 0 || !routing;
  if (obstacle && isNeeded) return { for: 'Obstacle', message: obstacle };
  // The refusal of a write stays in the status until a write gets through.
  const { waitingFor, message = '' } = shared.status ?? {};
  return writes.length > 0 && waitingFor === 'Obstacle' ? { for: waitingFor, message } : wait;
}

function phaseOf(shared: SharedRoute, { routing }: Move, obstacle: string | undefined): string {
  if (shared.metadata.deletionTimestamp) return 'Terminating';
  if (membersOf(shared).length > 0) return 'Progressing';
  if (routing) return 'Finalizing';
  return obstacle ? 'Initial' : 'Healthy';
}

function unrouted({ spec }: SharedRoute): RoutingState {
  return { targets: spec.objectRef, sharedService: true, revisionLabel: '' };
}

/** The TrafficRouting stands where a release has its Rollout and its workload: it names the marks, and owns what is made. */
function contextOf(shared: SharedRoute, cluster: Cluster, state: RoutingState): TrafficContext {
  const { apiVersion, kind, metadata } = shared;
  const owner = { apiVersion, kind, metadata };
  const steeredAs = `${kind}/${metadata.name}`;
  return { cluster, rollout: owner, workload: owner, mayOnlyMark: true, state: { ...state, steeredAs } };
}

function move(
  { shared, cluster }: SharedRouteSnapshot,
  wanted: Route | undefined,
  isStuck: boolean,
  nowMs: number,
): Move {
  const stored = shared.status?.routing ?? unrouted(shared);
  // The routers that it named before are put right first.
  const isRetargeted = !isStuck && !same(stored.targets, shared.spec.objectRef);
  const goal = isRetargeted ? undefined : wanted;
  const wiredFor = (state: RoutingState): ReturnType<typeof wireRouters> => {
    const wired = wireRouters(contextOf(shared, cluster, state), state.route);
    if (!state.route && state.canary) return { ...wired, obstacle: wired.unreadable };
    // A route that is broken or refused must not stand in the way of its own withdrawal.
    return goal ? wired : { ...wired, obstacle: undefined, pending: undefined };
  };
  const { current, settled } = observeWiring(stored, wiredFor(stored), nowMs);
  const isGradual = drainsFirst(contextOf(shared, cluster, current));
  const route = isGradual ? nextRoute(current, goal, settled) : goal;
  const isChanged = !same(route, current.route);
  // While `canary` is set, a router's word is awaited for the withdrawal too.
  const changed = { route, canary: 'shared', changing: true, settlesAt: undefined, warm: route && current.warm };
  const routing = isChanged ? { ...current, ...changed } : current;
  const { writes, obstacle, pending } = wiredFor(routing);
  const [write] = writes;
  const waiting = (kind: SharedRouteStatus['waitingFor'], message: string): Move => {
    return { routing, writes, wait: { for: kind, message } };
  };
  if (obstacle) return waiting('Obstacle', obstacle);
  if (write) return waiting('Router', `updating ${write.object.kind} ${write.object.metadata.name}`);
  if (pending) return waiting(pending.isRefusal ? 'Obstacle' : 'Router', pending.message);
  if (isChanged || !settled) return waiting('Grace', 'giving the routers gracePeriodSeconds to apply the last change');
  if (isRetargeted && wanted) return { ...waiting('Router', 'moving to other routers'), routing: undefined };
  return { routing: route && routing, writes };
}

/** Such a router learns a subset at weight 0 before it gets requests, and keeps it at 0 for a while afterwards. */
function nextRoute({ route, warm }: RoutingState, goal: Route | undefined, settled: boolean): Route | undefined {
  if (!route) return goal && ZERO_WEIGHT;
  if (goal) return warm ? goal : route;
  return same(route, ZERO_WEIGHT) && settled ? undefined : ZERO_WEIGHT;
}
