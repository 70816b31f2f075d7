/**
 * One move from the observed exposure towards a target. A step, a jump, an abort and a promotion are all this.
 *
 * Towards the candidate: the pin, then its pods and Service, then the route. Away from it: stable's pods, then the route,
 * after the grace period the candidate's pods and Service, and last the pin. Each pass makes what is safe by then.
 */
import { attempt, type Write } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import { graceSecondsOf, isActive, isAdvancing } from '../api/rollout.ts';
import type { RoutingState, Wiring } from '../api/status.ts';
import { readyEndpoints } from '../traffic/endpoints.ts';
import { linksOf, NAMED, type Scene } from '../traffic/router.ts';
import { emptyService, livePreview, previewWrites } from '../traffic/services.ts';
import { drainsFirst, obstacleTo, wire, wireRouters, type Wired } from '../traffic/wiring.ts';
import { podProblem } from '../workloads/pods.ts';
import type { Change, Order } from '../workloads/workload.ts';
import { emptiesStable, hasSurplus, podsNeeded, type Exposure } from './exposure.ts';
import { awaitsPin, newToKeep, nextWiring, stableToKeep, type Traffic } from './order.ts';
import { isEmpty, isFrozen, isGone, timeOf, type Situation } from './situation.ts';
import { PAUSED, type Wait } from './waits.ts';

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
    extraStable: target.extraStable,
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
  const blocked: Wait | undefined = obstacle ? { for: 'Obstacle', message: obstacle } : undefined;
  // Pods that are kept for a route's sake are not what the release is waiting for.
  const starting = situation.candidate.available < podsNeeded(situation, target) && order.keepStable === 'none';
  const isStopped = rewiring.wait?.for === 'Obstacle' || (rewiring.wait?.for === 'Resume' && !starting);
  const trafficFirst = isStopped || (!rewiring.quiet && !starting);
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
  const { cluster, rollout, release, workload, pods, nowMs, candidate } = situation;
  const sceneOf = (state: RoutingState): Scene => ({ cluster, rollout, workload, pods, state });
  const wiredFor = (state: RoutingState): Wired => {
    const wired = wire(sceneOf(state));
    // A route that cannot be read may still lead to the candidate, whose pods and Service must then stay.
    if (!state.route && state.canary && wired.unreadable) return { ...wired, obstacle: wired.unreadable };
    // A router that has not spoken yet, as after a restore, may still have weight on the Service that is to be used again.
    const reuses = release.stage === 'Starting' && !release.skipsSteps && !state.route && state.canary;
    if (reuses) return { ...wired, obstacle: undefined, pending: wireRouters(sceneOf(state), NAMED).pending };
    // A route that is broken or refused must not stand in the way of its own withdrawal.
    return target.route ? wired : { ...wired, obstacle: undefined, pending: state.route ? undefined : wired.pending };
  };
  const wired = wiredFor(stored);
  // Requests must not go to a Service that the router is only beginning to learn again.
  const relearns = wired.forgotten && stored.warm;
  const { now, settled } = observeWiring(
    relearns ? { ...stored, route: NAMED, warm: undefined } : stored,
    wired,
    nowMs,
  );
  const endpoints = countEndpoints(situation, sceneOf(now));
  const traffic: Traffic = { now, settled, endpoints, drainsFirst: () => drainsFirst(sceneOf(now)) };
  const obstacle = target.route && obstacleTo(sceneOf(now), target.route);
  const stay: Wiring = { ...now, route: endpoints > 0 ? now.route : undefined };
  const routing = withWiring(situation, now, obstacle ? stay : nextWiring(situation, target, traffic));
  const unchanged = same(routing, now);
  const previews = previewWrites(sceneOf(routing), previewOf(situation, sceneOf(routing)));
  const rewired = unchanged && !relearns ? wired : wiredFor(routing);
  const next = { ...rewired, writes: [...rewired.writes, ...previews] };
  const quiet = settled && unchanged && previews.length === 0;
  const mayGrow = !obstacle && (routing.pin === undefined ? !awaitsPin(situation, target, routing) : next.pinned);
  const order: Order = {
    candidates: mayGrow ? target.candidates : Math.min(target.candidates, candidate.requested),
    extraStable: target.extraStable,
    keepStable: stableToKeep(situation, target, traffic),
    keepNew: newToKeep(situation, target, routing.route, quiet),
  };
  const drifted = !stored.changing && stored.settlesAt ? wired.writes[0] : undefined;
  const wait = trafficWait(situation, target, routing, { ...next, obstacle: obstacle ?? next.obstacle }, quiet);
  return { routing, trafficWrites: next.writes, order, quiet, drifted, wait };
}

/** A canary Service of the user's own shows the candidate from its first ready pod until no old one is left to show. */
function previewOf(situation: Situation, scene: Scene): string | undefined {
  const { rollout, release, fleet, stable, candidate, others } = situation;
  const { route, canary } = scene.state;
  const serves = fleet.revisions.some(({ label, pods }) => label === canary && pods.some((pod) => pod.ready));
  if (route && serves) return canary;
  if (!isActive(rollout) || !isAdvancing(release.stage) || (isGone(stable) && isGone(others))) return undefined;
  // Patched pods are not handed over, and go on serving while Kubernetes starts its own.
  return candidate.ready > 0 ? fleet.latest : release.committed && release.podMetadata ? livePreview(scene) : undefined;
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
  if (wired.obstacle) return { for: 'Obstacle', message: wired.obstacle };
  if (write) return { for: 'Router', message: `updating ${write.object.kind} ${write.object.metadata.name}` };
  if (wired.pending) return { for: 'Router', message: wired.pending };
  const unserved = target.route && quiet ? whyStableIsUnserved(situation, target, routing) : undefined;
  if (unserved) return { for: 'Router', message: unserved };
  if (hasArrived(situation, target, routing, quiet)) return undefined;
  if (quiet) return whyWiringStands(situation, target, routing);
  const untilMs = routing.settlesAt === undefined ? situation.nowMs : Date.parse(routing.settlesAt);
  return { for: 'Grace', message: 'giving the routers gracePeriodSeconds to apply the last change', untilMs };
}

function hasArrived(situation: Situation, target: Exposure, routing: RoutingState, quiet: boolean): boolean {
  const swapped = Boolean(target.pinsCandidate && routing.targets[0]?.pingPong);
  const routed = same(routing.route, target.route) && (target.route !== undefined || routing.canary === undefined);
  const pinned = target.pinsCandidate ? routing.pin === situation.fleet.latest : !awaitsPin(situation, target, routing);
  // Kubernetes may roll, or the last stable pod go, only when the routers no longer rely on the pin.
  const mustSettle = target.final || (emptiesStable(situation, target) && situation.stable.requested > 0);
  return routed && pinned && (quiet || !mustSettle || swapped);
}

/** The wiring has settled short of its target. */
function whyWiringStands(situation: Situation, target: Exposure, routing: RoutingState): Wait {
  if (isFrozen(situation) && isAdvancing(situation.release.stage)) return PAUSED;
  const returning = (routing.route?.weight ?? 0) > (target.route?.weight ?? 0) && !target.final;
  if (returning || awaitsPin(situation, target, routing)) return stableWait(situation);
  const services = linksOf({ ...situation, state: routing }).map(({ canaryService }) => canaryService);
  return {
    for: 'Router',
    message: `waiting for the candidate's pods to be ready endpoints of Service ${[...new Set(services)].join(', ')}`,
  };
}

function whyStableIsUnserved(situation: Situation, target: Exposure, routing: RoutingState): string | undefined {
  const isOwed = routing.pin === situation.release.stableRevision && (target.route?.weight ?? 0) < 100;
  const empty = isOwed && situation.stable.ready > 0 ? emptyService({ ...situation, state: routing }) : undefined;
  return (
    empty && `Service ${empty} has no ready endpoint, although stable has ready pods; check its selector and ports`
  );
}

function podsWait(situation: Situation, target: Exposure, change: Change): Wait | undefined {
  const { fleet, candidate, stable, hold, inPlace } = situation;
  if (target.final && !target.pinsCandidate) return undefined;
  if (candidate.available < podsNeeded(situation, target)) {
    const cause = podProblem(candidate.pods) ?? fleet.problem ?? podProblem(stable.pods);
    const progress = `${candidate.available} of ${target.candidates} new pods are ready`;
    return { for: 'Pods', message: cause ? `${progress}; ${cause}` : progress };
  }
  const leftovers = target.leavesOthers && target.candidates === 0;
  if (hasSurplus(situation, target) && !leftovers) return stableWait(situation);
  const resizing = change.writes.length > 0 || !same(change.fields, hold?.set);
  const shrinking = inPlace && stable.pods.length > stable.requested;
  return resizing || shrinking ? { for: 'Pods', message: 'resizing' } : undefined;
}

function stableWait({ stable, candidate, others, fleet }: Situation): Wait {
  const cause = podProblem(stable.pods) ?? fleet.problem;
  const progress = `${stable.available} stable pods are ready and ${candidate.pods.length + others.pods.length} others remain`;
  return { for: 'Pods', message: cause ? `${progress}; ${cause}` : progress };
}
