/** One move from the observed exposure towards a target. A step, a jump, an abort and a promotion are all this. */
import { attempt, type Write } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import { graceSecondsOf } from '../api/rollout.ts';
import type { RoutingState, Wiring } from '../api/status.ts';
import { linksOf, type Scene } from '../traffic/router.ts';
import { readyEndpoints } from '../traffic/services.ts';
import { drainsFirst, obstacleTo, wire, type Wired } from '../traffic/wiring.ts';
import { podProblem } from '../workloads/pods.ts';
import type { Change, Order } from '../workloads/workload.ts';
import { emptiesStable, hasSurplus, podsNeeded, type Exposure } from './exposure.ts';
import { newToKeep, nextWiring, stableToKeep, type Traffic } from './order.ts';
import { isEmpty, isFrozen, PAUSED, timeOf, type Situation, type Wait } from './situation.ts';

export interface Move {
  routing: RoutingState | undefined;
  trafficWrites: Write[];
  change: Change;
  /** Absent once the target is reached. */
  wait?: Wait;
  /** The wiring has settled, and is not about to change. */
  quiet: boolean;
  /** An object that someone else has changed, and that is being put right. */
  drifted?: Write;
}

interface Rewiring extends Omit<Move, 'change'> {
  order: Order;
}

export function move(situation: Situation, target: Exposure): Move {
  const { fleet, routing, kind } = situation;
  const unrouted: Order = {
    candidates: target.candidates,
    keepStable: 'none',
    keepNew: newToKeep(situation, target, undefined, true),
  };
  const { order, ...rewiring }: Rewiring = routing
    ? rewire(situation, target, routing)
    : { routing, trafficWrites: [], quiet: true, order: unrouted };
  const { value: change = { fields: situation.hold?.set ?? kind.heldFields, writes: [] }, obstacle } = attempt(() =>
    fleet.resize(target.sparesStable && order.keepStable === 'none' ? { ...order, keepStable: 'last' } : order),
  );
  const pods = podsWait(situation, target, change);
  const blocked: Wait | undefined = obstacle ? { on: 'obstacle', message: obstacle } : undefined;
  // Pods that are kept for a route's sake are not what the release is waiting for.
  const starting = situation.candidate.available < podsNeeded(situation, target) && order.keepStable === 'none';
  const trafficFirst = rewiring.wait?.on === 'obstacle' || (!rewiring.quiet && !starting);
  return { ...rewiring, change, wait: blocked ?? (trafficFirst ? (rewiring.wait ?? pods) : (pods ?? rewiring.wait)) };
}

/** The stored state, with its clock started once it is seen in force, and stopped if it is not. */
function observeWiring(state: RoutingState, wired: Wired, nowMs: number): { now: RoutingState; settled: boolean } {
  if (wired.writes.length > 0 || wired.pending || wired.obstacle) {
    return { now: { ...state, changing: true, settlesAt: undefined }, settled: false };
  }
  const settlesAt = state.changing ? timeOf(nowMs + graceMs(state)) : state.settlesAt;
  const settled = settlesAt === undefined || Date.parse(settlesAt) <= nowMs;
  const warm = (state.route && (state.warm || settled)) || undefined;
  return { now: { ...state, changing: undefined, settlesAt, warm }, settled };
}

export function graceMs({ targets }: RoutingState): number {
  return Math.max(...targets.map(graceSecondsOf)) * 1000;
}

/** The clock restarts with any change that routers must catch up with, and when stable pods are reprieved. */
function withWiring({ stable }: Situation, now: RoutingState, next: Wiring): RoutingState {
  const { pin, canary, route, pongIsLive, losingStable } = next;
  const reprieved = now.losingStable && !losingStable && !isEmpty(stable);
  const restarts = pin !== now.pin || !same(route, now.route) || reprieved;
  const clock = restarts ? { changing: true, settlesAt: undefined } : {};
  return { ...now, pin, canary, route, pongIsLive, losingStable, warm: route && now.warm, ...clock };
}

function rewire(situation: Situation, target: Exposure, stored: RoutingState): Rewiring {
  const { cluster, rollout, workload, nowMs, candidate } = situation;
  const sceneOf = (state: RoutingState): Scene => ({ cluster, rollout, workload, state });
  // A route that is broken or refused must not stand in the way of its own withdrawal.
  const wiredFor = (state: RoutingState): Wired => ({
    ...wire(sceneOf(state)),
    ...(!target.route && (state.route ? { obstacle: undefined, pending: undefined } : { obstacle: undefined })),
  });
  const wired = wiredFor(stored);
  const { now, settled } = observeWiring(stored, wired, nowMs);
  const endpoints = countEndpoints(situation, sceneOf(now));
  const traffic: Traffic = { now, settled, endpoints, drainsFirst: () => drainsFirst(sceneOf(now)) };
  const obstacle = target.route && obstacleTo(sceneOf(now), target.route);
  const stay: Wiring = { ...now, route: endpoints > 0 ? now.route : undefined };
  const routing = withWiring(situation, now, obstacle ? stay : nextWiring(situation, target, traffic));
  const unchanged = same(routing, now);
  const next = unchanged ? wired : wiredFor(routing);
  const quiet = settled && unchanged;
  const mayGrow = !obstacle && (routing.pin === undefined || next.pinned);
  const order: Order = {
    candidates: mayGrow ? target.candidates : Math.min(target.candidates, candidate.requested),
    keepStable: stableToKeep(situation, target, traffic),
    keepNew: newToKeep(situation, target, routing.route, quiet),
  };
  const drifted = !stored.changing && stored.settlesAt ? wired.writes[0] : undefined;
  const wait = trafficWait(situation, target, routing, { ...next, obstacle: obstacle ?? next.obstacle }, quiet);
  return { routing, trafficWrites: next.writes, order, quiet, drifted, wait };
}

function countEndpoints({ fleet, cluster }: Situation, scene: Scene): number {
  const ready =
    fleet.revisions.find(({ label }) => label === scene.state.canary)?.pods.filter((pod) => pod.ready) ?? [];
  // A shared Service may select the candidate by no label at all; its subset does.
  if (ready.length === 0 || scene.state.sharedService) return ready.length;
  const services = linksOf(scene).map(({ canaryService }) => readyEndpoints(cluster, canaryService));
  return ready.filter(({ name }) => services.every((endpoints) => endpoints.has(name))).length;
}

function trafficWait(
  situation: Situation,
  target: Exposure,
  routing: RoutingState,
  wired: Wired,
  quiet: boolean,
): Wait | undefined {
  const [write] = wired.writes;
  if (wired.obstacle) return { on: 'obstacle', message: wired.obstacle };
  if (write) return { on: 'router', message: `updating ${write.object.kind} ${write.object.metadata.name}` };
  if (wired.pending) return { on: 'router', message: wired.pending };
  const swapped = target.pinsCandidate && routing.targets[0]?.pingPong;
  const reached = same(routing.route, target.route) && (target.route !== undefined || routing.canary === undefined);
  const pinned = !target.pinsCandidate || routing.pin === situation.fleet.latest;
  // Kubernetes may roll, or the last stable pod go, only when the routers no longer rely on the pin.
  const settles = target.final || (emptiesStable(situation, target) && situation.stable.requested > 0);
  if (reached && pinned && (quiet || !settles || swapped)) return undefined;
  if (!quiet) {
    const untilMs = routing.settlesAt === undefined ? situation.nowMs : Date.parse(routing.settlesAt);
    return { on: 'timer', message: 'giving the routers gracePeriodSeconds to apply the last change', untilMs };
  }
  if (isFrozen(situation) && target.route) return PAUSED;
  const returning = (routing.route?.weight ?? 0) > (target.route?.weight ?? 0) && !target.final;
  if (returning) return stableWait(situation);
  const services = linksOf({ ...situation, state: routing }).map(({ canaryService }) => canaryService);
  return {
    on: 'router',
    message: `waiting for the candidate's pods to be ready endpoints of Service ${[...new Set(services)].join(', ')}`,
  };
}

function podsWait(situation: Situation, target: Exposure, change: Change): Wait | undefined {
  const { fleet, candidate, stable, hold, inPlace } = situation;
  if (target.final && !target.pinsCandidate) return undefined;
  if (candidate.available < podsNeeded(situation, target)) {
    const cause = podProblem(candidate.pods) ?? fleet.problem ?? podProblem(stable.pods);
    const progress = `${candidate.available} of ${target.candidates} new pods are ready`;
    return { on: 'pods', message: cause ? `${progress}; ${cause}` : progress };
  }
  const leftovers = target.leavesOthers && target.candidates === 0;
  if (hasSurplus(situation, target) && !leftovers) return stableWait(situation);
  const resizing = change.writes.length > 0 || !same(change.fields, hold?.set);
  const shrinking = inPlace && stable.pods.length > stable.requested;
  return resizing || shrinking ? { on: 'pods', message: 'resizing' } : undefined;
}

function stableWait({ stable, candidate, others, fleet }: Situation): Wait {
  const cause = podProblem(stable.pods) ?? fleet.problem;
  const progress = `${stable.available} stable pods are ready and ${candidate.pods.length + others.pods.length} others remain`;
  return { on: 'pods', message: cause ? `${progress}; ${cause}` : progress };
}
