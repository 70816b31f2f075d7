/**
 * One move from the observed exposure towards a target. A step, a jump, an abort and a promotion are all this.
 *
 * Towards the candidate: the pin, then its pods and Service, then the route. Away from it: the route goes once stable can
 * serve, after the grace period the candidate's pods and Service, and last the pin. Stable grows all the while, as far as there
 * is room. Each pass makes what is safe by then.
 */
import { attempt, SERVICE, type Write } from '../../api/cluster.ts';
import { digest, same } from '../../api/json.ts';
import { isAdvancing } from '../../api/rollout.ts';
import type { RoutingState, Wiring } from '../../api/status.ts';
import { readyEndpoints } from '../../traffic/endpoints.ts';
import { linksOf, ZERO_WEIGHT, type TrafficContext } from '../../traffic/router.ts';
import { emptyService, livePreview, previewWrites } from '../../traffic/services.ts';
import { observeWiring } from '../../traffic/settling.ts';
import { nextDraw } from '../../traffic/sticky.ts';
import { drainsFirst, obstacleTo, wire, wireRouters, type WiringWork } from '../../traffic/wiring.ts';
import { isEmpty, isGone, type PodGroup } from '../../workloads/counts.ts';
import { podProblem } from '../../workloads/pods.ts';
import type { PodChange, WantedPods } from '../../workloads/workload.ts';
import { emptiesStable, hasSurplus, podsNeeded, type Exposure } from '../goals.ts';
import { isMisconfigured } from '../observe/config.ts';
import { pauseOf } from '../observe/freeze.ts';
import { trafficContext } from '../observe/routing.ts';
import type { Situation } from '../observe/situation.ts';
import { isCommitted } from '../state/release.ts';
import { GRACE, RESIZING, type Wait } from '../waits.ts';
import { awaitsPin, newToKeep, nextWiring, stableToKeep, type WiringInForce } from './sequence.ts';
import { membership } from './shared-route.ts';

export interface Move {
  routing: RoutingState | undefined;
  trafficWrites: Write[];
  change: PodChange;
  /** Absent once the target is reached. */
  wait?: Wait;
  /** The wiring has settled, and is not about to change. */
  steady: boolean;
  /** An object that someone else has changed, and that is being put right. */
  drifted?: Write;
}

interface Rewiring extends Omit<Move, 'change'> {
  order: WantedPods;
}

export function move(situation: Situation, target: Exposure): Move {
  const { fleet, routing, kind } = situation;
  const unrouted: WantedPods = {
    candidates: target.candidates,
    extraStable: target.extraStable,
    keepStable: 'none',
    keepNew: newToKeep(situation, target, undefined, true),
  };
  const own: Rewiring = routing
    ? rewire(situation, target, routing)
    : { routing, trafficWrites: [], steady: true, order: unrouted };
  const { order, ...rewiring } = withSharedRoute(situation, target, own);
  const { value: change = { fields: situation.hold?.set ?? kind.heldFields, writes: [] }, obstacle } = attempt(() =>
    fleet.resize(target.sparesStable && order.keepStable === 'none' ? { ...order, keepStable: 'last' } : order),
  );
  const pods = podsWait(situation, target, change);
  const blocked: Wait | undefined = obstacle ? { for: 'Obstacle', message: obstacle } : undefined;
  // Pods that are kept for a route's sake are not what the release is waiting for.
  const starting = situation.candidate.available < podsNeeded(situation, target) && order.keepStable === 'none';
  const isStopped = rewiring.wait?.for === 'Obstacle' || (rewiring.wait?.for === 'Resume' && !starting);
  const trafficFirst = isStopped || (!rewiring.steady && !starting);
  return { ...rewiring, change, wait: blocked ?? (trafficFirst ? (rewiring.wait ?? pods) : (pods ?? rewiring.wait)) };
}

function withSharedRoute(situation: Situation, target: Exposure, own: Rewiring): Rewiring {
  const { writes, wait, keepsPods } = membership(situation, target);
  return {
    ...own,
    trafficWrites: [...own.trafficWrites, ...writes],
    wait: own.wait ?? wait,
    steady: own.steady && !keepsPods,
    order: keepsPods ? { ...own.order, keepNew: 'all' } : own.order,
  };
}

/** The clock restarts with any change that routers must catch up with, and when stable pods are reprieved. */
function withWiring({ stable, release, rollout }: Situation, current: RoutingState, next: Wiring): RoutingState {
  const { pin, canary, route, pongIsLive, losingStable } = next;
  const reprieved = current.losingStable && !losingStable && !isEmpty(stable);
  const restarts = pin !== current.pin || !same(route, current.route) || reprieved;
  const clock = restarts ? { changing: true, settlesAt: undefined } : {};
  // Only from what is stored, since a pass that waits for a script is made again later, and must then ask it the same.
  const drawId = (): string =>
    digest([rollout.status?.release?.startedAt, release.candidateDigest, release.turn.number, current.draw], 6);
  const draw = nextDraw(current, route, drawId);
  return { ...current, pin, canary, route, pongIsLive, losingStable, draw, warm: route && current.warm, ...clock };
}

function rewire(situation: Situation, target: Exposure, stored: RoutingState): Rewiring {
  const { release, nowMs, candidate } = situation;
  const contextOf = (state: RoutingState): TrafficContext => trafficContext(situation, state);
  const wiredFor = (state: RoutingState): WiringWork => {
    const wired = wire(contextOf(state));
    // A route that cannot be read may still lead to the candidate, whose pods and Service must then stay.
    if (!state.route && state.canary && wired.unreadable) return { ...wired, obstacle: wired.unreadable };
    // A router that has not spoken yet, as after a restore, may still have weight on the Service that is to be used again.
    const reuses = release.state.stage === 'Starting' && !release.skipsSteps && !state.route && state.canary;
    if (reuses) return { ...wired, obstacle: undefined, pending: wireRouters(contextOf(state), ZERO_WEIGHT).pending };
    // A route that is broken or refused must not stand in the way of its own withdrawal.
    return target.route ? wired : { ...wired, obstacle: undefined, pending: state.route ? undefined : wired.pending };
  };
  const wired = wiredFor(stored);
  // Requests must not go to a Service that the router is only beginning to learn again.
  const relearns = wired.forgotten && stored.warm;
  const { current, settled } = observeWiring(
    relearns ? { ...stored, route: ZERO_WEIGHT, warm: undefined } : stored,
    wired,
    nowMs,
  );
  const endpoints = countEndpoints(situation, contextOf(current));
  const traffic: WiringInForce = { current, settled, endpoints, drainsFirst: () => drainsFirst(contextOf(current)) };
  const obstacle = target.route && obstacleTo(contextOf(current), target.route);
  const stay: Wiring = { ...current, route: endpoints > 0 ? current.route : undefined };
  const routing = withWiring(situation, current, obstacle ? stay : nextWiring(situation, target, traffic));
  const unchanged = same(routing, current);
  const previews = previewWrites(contextOf(routing), previewOf(situation, contextOf(routing)));
  const rewired = unchanged && !relearns ? wired : wiredFor(routing);
  const next = { ...rewired, writes: [...rewired.writes, ...previews] };
  const steady = settled && unchanged && previews.length === 0;
  const mayGrow = !obstacle && (routing.pin === undefined ? !awaitsPin(situation, target, routing) : next.pinned);
  const order: WantedPods = {
    candidates: mayGrow ? target.candidates : Math.min(target.candidates, candidate.requested),
    extraStable: target.extraStable,
    keepStable: stableToKeep(situation, target, traffic),
    keepNew: newToKeep(situation, target, routing.route, steady),
  };
  const drifted = !stored.changing && stored.settlesAt ? wired.writes.find(changesRouting) : undefined;
  const wait = trafficWait(situation, target, routing, { ...next, obstacle: obstacle ?? next.obstacle }, steady);
  return { routing, trafficWrites: next.writes, order, steady, drifted, wait };
}

/** A Service that only lacks a mark has sent no request astray. */
function changesRouting(write: Write): boolean {
  return write.verb !== 'patch' || write.object.kind !== SERVICE.kind || write.patch.spec !== undefined;
}

/** A canary Service of the user's own shows the candidate from its first ready pod until no old one is left to show. */
function previewOf(situation: Situation, context: TrafficContext): string | undefined {
  const { terms, release, fleet, stable, candidate, others } = situation;
  const { route, canary } = context.state;
  const serves = fleet.revisions.some(({ label, pods }) => label === canary && pods.some((pod) => pod.ready));
  if (route && serves) return canary;
  if (!terms.active || !isAdvancing(release.state) || (isGone(stable) && isGone(others))) return undefined;
  if (candidate.ready > 0) return fleet.latest;
  // Patched pods are not handed over, and go on serving while Kubernetes starts its own.
  return isCommitted(release) && release.podMetadata ? livePreview(context) : undefined;
}

function countEndpoints({ fleet, cluster, config }: Situation, context: TrafficContext): number {
  const { pods = [], requested } = fleet.revisions.find(({ label }) => label === context.state.canary) ?? {};
  // A StatefulSet that is scaled down below all of them takes them away one at a time.
  if (requested === 0) return 0;
  // One that is about to be replaced must not be all that a route leads to.
  const ready = pods.filter((pod) => pod.ready && !isMisconfigured(config, pod.object));
  // A shared Service may select the candidate by no label at all; its subset does.
  if (ready.length === 0 || context.state.sharedService) return ready.length;
  const services = linksOf(context).map(({ canaryService }) => readyEndpoints(cluster, canaryService));
  return ready.filter(({ name }) => services.every((endpoints) => endpoints.has(name))).length;
}

function trafficWait(
  situation: Situation,
  target: Exposure,
  routing: RoutingState,
  wired: WiringWork,
  steady: boolean,
): Wait | undefined {
  const [write] = wired.writes;
  if (wired.obstacle) return { for: 'Obstacle', message: wired.obstacle };
  if (write) return { for: 'Router', message: `updating ${write.object.kind} ${write.object.metadata.name}` };
  if (wired.pending) return { for: wired.pending.isRefusal ? 'Obstacle' : 'Router', message: wired.pending.message };
  const unserved = target.route && steady ? whyStableIsUnserved(situation, target, routing) : undefined;
  if (unserved) return { for: 'Router', message: unserved };
  if (hasArrived(situation, target, routing, steady)) return undefined;
  if (steady) return whyWiringStands(situation, target, routing);
  const untilMs = routing.settlesAt === undefined ? situation.nowMs : Date.parse(routing.settlesAt);
  return { ...GRACE, untilMs };
}

function hasArrived(situation: Situation, target: Exposure, routing: RoutingState, steady: boolean): boolean {
  const swapped = target.is === 'CandidateOnly' && routing.targets[0]?.pingPong !== undefined;
  const routed = same(routing.route, target.route) && (target.route !== undefined || routing.canary === undefined);
  const pinned =
    target.is === 'CandidateOnly' ? routing.pin === situation.fleet.latest : !awaitsPin(situation, target, routing);
  // Kubernetes may roll, or the last stable pod go, only when the routers no longer rely on the pin.
  const mustSettle = target.is !== 'Split' || (emptiesStable(situation, target) && situation.stable.requested > 0);
  return routed && pinned && (steady || !mustSettle || swapped);
}

/** The wiring has settled short of its target. */
function whyWiringStands(situation: Situation, target: Exposure, routing: RoutingState): Wait {
  const pause = isAdvancing(situation.release.state) && pauseOf(situation);
  if (pause) return pause;
  const returning = (routing.route?.weight ?? 0) > (target.route?.weight ?? 0) && target.is === 'Split';
  if (returning || awaitsPin(situation, target, routing)) return stableWait(situation);
  const services = linksOf(trafficContext(situation, routing)).map(({ canaryService }) => canaryService);
  return {
    for: 'Router',
    message: `waiting for the candidate's pods to be ready endpoints of Service ${[...new Set(services)].join(', ')}`,
  };
}

function whyStableIsUnserved(situation: Situation, target: Exposure, routing: RoutingState): string | undefined {
  const isOwed = routing.pin === situation.release.stableLabel && (target.route?.weight ?? 0) < 100;
  const empty = isOwed && situation.stable.ready > 0 ? emptyService(trafficContext(situation, routing)) : undefined;
  return (
    empty && `Service ${empty} has no ready endpoint, although stable has ready pods; check its selector and ports`
  );
}

function podsWait(situation: Situation, target: Exposure, change: PodChange): Wait | undefined {
  const { fleet, kind, candidate, stable, others, hold, inPlace } = situation;
  const shrinks = ({ pods, requested }: PodGroup): boolean => inPlace && pods.length > requested;
  // Once the hold has ended, a Deployment would count a pod that is about to go as available, and take another.
  const losesOthers = Boolean(kind.hasReplicaSets) && hold !== undefined && shrinks(others);
  if (target.is === 'Unwired') return losesOthers ? RESIZING : undefined;
  if (candidate.available < podsNeeded(situation, target)) {
    const cause = podProblem(candidate.pods) ?? fleet.problem ?? podProblem(stable.pods);
    const progress = `${candidate.available} of ${target.candidates} new pods are ready`;
    return { for: 'Pods', message: cause ? `${progress}; ${cause}` : progress };
  }
  const leftovers = target.leavesOthers && target.candidates === 0;
  if (hasSurplus(situation, target) && !leftovers) return stableWait(situation);
  const resizing = change.writes.length > 0 || !same(change.fields, hold?.set);
  return resizing || shrinks(stable) || losesOthers ? RESIZING : undefined;
}

export function stableWait({ stable, candidate, others, fleet }: Situation): Wait {
  const cause = podProblem(stable.pods) ?? fleet.problem;
  const progress = `${stable.available} stable pods are ready and ${candidate.pods.length + others.pods.length} others remain`;
  return { for: 'Pods', message: cause ? `${progress}; ${cause}` : progress };
}
