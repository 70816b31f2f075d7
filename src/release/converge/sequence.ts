/** The order of a move: the next safe wiring, and the pods that must stay for now. */
import { same } from '../../api/json.ts';
import { isAdvancing } from '../../api/rollout.ts';
import type { Route, RoutingState, Wiring } from '../../api/status.ts';
import { ZERO_WEIGHT } from '../../traffic/router.ts';
import { hasRouter, registersPodsSlowly } from '../../traffic/routers.ts';
import { isEmpty } from '../../workloads/counts.ts';
import type { Keep } from '../../workloads/pods.ts';
import { isObserved } from '../../workloads/workload.ts';
import { emptiesStable, hasSurplus, podsNeeded, stableCanServe, type Exposure } from '../goals.ts';
import { isPaused } from '../observe/freeze.ts';
import type { Situation } from '../observe/situation.ts';
import { isCommitted } from '../state/release.ts';

export interface WiringInForce {
  /** As it is now, before the move. */
  current: RoutingState;
  /** The routers have had their grace period since the last change. */
  settled: boolean;
  /** How many pods are ready endpoints of every canary Service. */
  endpoints: number;
  drainsFirst: () => boolean;
}

export function nextWiring(situation: Situation, target: Exposure, traffic: WiringInForce): Wiring {
  const { current, settled } = traffic;
  const { latest } = situation.fleet;
  // The Service that has the traffic keeps its selector, and becomes the stable one.
  if (target.is === 'CandidateOnly' && current.targets[0]?.pingPong && current.route?.weight === 100 && settled) {
    const swapped = { pin: latest, pongIsLive: !current.pongIsLive || undefined };
    if (isReady(situation, target, traffic)) return swapped;
  }
  const pin = nextPin(situation, target, traffic);
  const route = nextRoute(situation, target, traffic, pin);
  const canary = nextCanary(situation, target, traffic, { pin, route });
  const losingStable = isCommitted(situation.release) || emptiesStable(situation, target) || undefined;
  return { pin, route, canary, pongIsLive: current.pongIsLive, losingStable };
}

/** The revision that the canary Service should select. With none, the Service goes. */
function nextCanary(
  situation: Situation,
  target: Exposure,
  { current, settled }: WiringInForce,
  { pin, route }: Wiring,
): string | undefined {
  const mayBeInUse = current.route !== undefined || route !== undefined || !settled || pin !== current.pin;
  if (current.canary !== undefined && mayBeInUse) return current.canary;
  // A new canary Service would restart the grace period that a late pin is waiting out.
  if (awaitsPin(situation, target, { pin })) return current.canary;
  return target.route && situation.fleet.latest;
}

/** Under an unpinned Service the candidate gets more than its weight. That is put up with only while stable is down. */
export function awaitsPin(situation: Situation, target: Exposure, { pin }: Pick<Wiring, 'pin'>): boolean {
  const { stable, others } = situation;
  const needsPin = target.route !== undefined && !emptiesStable(situation, target);
  return needsPin && pin === undefined && stable.ready > 0 && stable.ready >= others.ready;
}

/**
 * The revision that the stable Service should select next, or none for all of them.
 *
 * Take 10 replicas and a step of 2 pods at 5%. Unpinned, the Service would give those two a fifth of the requests, so it is
 * pinned to stable before the first of them starts. The pin stays through the steps and on the way back. It goes when the
 * candidate has won, when the candidate's last pod has gone, or when stable has no pod left to serve.
 */
function nextPin(situation: Situation, target: Exposure, traffic: WiringInForce): string | undefined {
  const { release, stable } = situation;
  const isOnStable = traffic.current.pin === release.stableLabel;
  // Moving the pin gives the candidate requests as surely as a weight does.
  const mayNotAdvance = isPaused(situation) && isAdvancing(release.state) && !isCommitted(release);
  if (isOnStable && mayNotAdvance && stable.ready > 0) return release.stableLabel;
  if (target.is === 'CandidateOnly')
    return candidateCanServe(situation, target, traffic) ? situation.fleet.latest : release.stableLabel;
  if (!needsIsolation(situation, target, isOnStable)) return undefined;
  const pins = isOnStable ? !othersMustServe(situation, target, traffic) : mayPin(situation, target, traffic);
  return pins ? release.stableLabel : undefined;
}

function candidateCanServe(situation: Situation, target: Exposure, { current }: WiringInForce): boolean {
  const { fleet, candidate } = situation;
  const switched = current.pin === fleet.latest && candidate.ready > 0;
  return switched || (!current.targets[0]?.pingPong && candidate.available >= podsNeeded(situation, target));
}

/** Whether there are pods, or may soon be, that must be kept out of the stable Service. */
function needsIsolation(situation: Situation, target: Exposure, isOnStable: boolean): boolean {
  const { release, kind } = situation;
  if (target.is !== 'Split' || emptiesStable(situation, target)) return false;
  // A node that joins gets a pod of the new template at any time.
  const awaitsFirstPod = release.state.stage === 'Starting' || (isAdvancing(release.state) && target.candidates === 0);
  const guardsNewNodes = Boolean(kind.placesPodsOnNodes) && awaitsFirstPod && isOnStable;
  return target.route !== undefined || hasSurplus(situation, target) || guardsNewNodes;
}

/** With stable gone, better pods that already serve ordinary requests than none. Never those of a preview. */
function othersMustServe(
  { stable, candidate, others }: Situation,
  target: Exposure,
  { current }: WiringInForce,
): boolean {
  // What leftovers once served is not known, so they stand in only for stable pods that will not be back.
  const leftovers = target.leavesOthers && stable.pods.every((pod) => pod.broken) ? others.ready : 0;
  const serving = (current.route?.weight ?? 0) > 0 ? candidate.ready + others.ready : leftovers;
  return stable.ready === 0 && serving > 0;
}

function mayPin(situation: Situation, target: Exposure, traffic: WiringInForce): boolean {
  const { stable, candidate, others } = situation;
  const shutsOutNobody = candidate.ready + others.ready === 0;
  // These pods are owed every request, so the pin could only leave the Service empty until stable has pods again.
  const hasOnlyCandidates = target.route?.weight === 100 && stable.pods.length === 0 && candidate.pods.length > 0;
  if (target.route && shutsOutNobody && !hasOnlyCandidates) return true;
  if (!mayPinLate(situation, traffic) || stable.ready === 0) return false;
  const wanted = target.route ? stable.ready >= others.ready : target.candidates === 0;
  return wanted && (!hasSurplus(situation, target) || stableCanServe(situation, target));
}

/** A pin that takes serving pods out of the Service bets everything on the stable ones that Sluice sees. */
function mayPinLate({ hold, workload }: Situation, { current, settled }: WiringInForce): boolean {
  // Pods that were given up a moment ago, or that Kubernetes is rolling, may be gone before the watch tells.
  if (current.losingStable || !hold || !isObserved(workload)) return false;
  if (current.pin === undefined) return settled;
  // Where targets are slow to register, a Service may gain endpoints or lose them, but never exchange them.
  return !current.targets.some((routing) => routing.pingPong ?? registersPodsSlowly(routing));
}

/** A route comes at weight 0, and gets its weight once the routers have learnt the canary Service. */
function nextRoute(
  situation: Situation,
  target: Exposure,
  traffic: WiringInForce,
  pin: string | undefined,
): Route | undefined {
  const { current, endpoints } = traffic;
  if (endpoints === 0) return undefined;
  if (target.route && current.canary === situation.fleet.latest) {
    if (!current.route) return ZERO_WEIGHT;
    // `warm` says that a route to it has been in force for a grace period.
    const learnt = current.warm || !current.targets.some(hasRouter);
    return learnt ? nextWeight(situation, target, traffic, current.route) : current.route;
  }
  return current.route && withdrawnRoute(situation, target, traffic, current.route, pin);
}

/** A route goes once the stable Service can take its requests. Some routers need a grace period at weight 0 first. */
function withdrawnRoute(
  situation: Situation,
  target: Exposure,
  traffic: WiringInForce,
  route: Route,
  pin: string | undefined,
): Route | undefined {
  const { current, settled } = traffic;
  const onStable = pin === situation.release.stableLabel;
  const carries = (route.weight ?? 0) > 0;
  const mayLeave = onStable
    ? target.is === 'Split' && (!carries || stableCanServe(situation, target))
    : pin === current.pin && settled;
  if (!mayLeave) return route;
  if (same(route, ZERO_WEIGHT)) return settled || !traffic.drainsFirst() ? undefined : ZERO_WEIGHT;
  return traffic.drainsFirst() ? ZERO_WEIGHT : undefined;
}

function nextWeight(situation: Situation, target: Exposure, traffic: WiringInForce, current: Route): Route | undefined {
  const { inPlace, stable, candidate, others } = situation;
  const [wanted, inForce] = [target.route?.weight ?? 0, current.weight ?? 0];
  if (wanted < inForce) return stableCanServe(situation, target) ? target.route : current;
  if (isPaused(situation)) return current;
  if (isReady(situation, target, traffic)) return target.route;
  // Stable is shrinking, and must not be left with all the requests until the last pod of the step is up.
  const share = Math.floor((100 * traffic.endpoints) / (stable.ready + candidate.ready + others.ready));
  const weight = inPlace ? Math.min(share, wanted) : 0;
  return weight > inForce ? { ...target.route, weight } : current;
}

function isReady(situation: Situation, target: Exposure, { endpoints }: WiringInForce): boolean {
  return Math.min(situation.candidate.available, endpoints) >= podsNeeded(situation, target);
}

/** How many of stable's pods must stay for now although the goal has no room for them: all, the last one, or none. */
export function stableToKeep(situation: Situation, target: Exposure, { current, settled }: WiringInForce): Keep {
  const { inPlace, candidate, others, fleet, kind } = situation;
  if (inPlace && (target.route?.weight ?? 0) > 0 && candidate.ready > 0 && !current.warm) return 'all';
  if (!emptiesStable(situation, target)) return 'none';
  // Among leftovers of other revisions, the last old pod need not be a stable one.
  if (current.pin !== undefined || !settled) return isEmpty(others) ? 'last' : 'all';
  const canOverlap = fleet.replicas > 1 || kind.hasReplicaSets;
  return candidate.ready === 0 && canOverlap ? 'last' : 'none';
}

/** The same for the pods of every other revision. `steady` means that the wiring has settled and is not about to change. */
export function newToKeep(situation: Situation, target: Exposure, route: Route | undefined, steady: boolean): Keep {
  const { inPlace, fleet, stable, candidate, release, routing } = situation;
  if (!steady) return 'all';
  if (route && !same(route, target.route) && hasSurplus(situation, target)) {
    // In place, the surplus must go first, to make room for the stable pods that the route waits for.
    const someStay = target.candidates > 0 && candidate.ready > candidate.requested - target.candidates;
    return inPlace ? (someStay ? 'none' : 'last') : 'all';
  }
  const shutOut = routing?.pin === release.stableLabel;
  return fleet.replicas === 0 || shutOut || stable.ready > 0 ? 'none' : keptWhileStableIsDown(situation, target);
}

function keptWhileStableIsDown({ inPlace, fleet, candidate, others }: Situation, target: Exposure): Keep {
  // A generous maxUnavailable must not cost the last serving pod, where its successor can start beside it.
  const onlyLeaversServe =
    target.candidates > 0 ? others.ready > 0 && candidate.ready === 0 : candidate.ready + others.ready > 0;
  const hasRoom = fleet.canSurge || fleet.replacesBrokenFirst;
  if (inPlace) return hasRoom && onlyLeaversServe ? 'last' : 'none';
  // Stable is down, so the pods beside it are all that serves. An earlier candidate's stay until the next is promoted.
  if (target.candidates > 0) return others.ready > 0 ? 'last' : 'none';
  if (candidate.ready + others.ready === 0) return 'none';
  return target.leavesOthers || target.is !== 'Split' ? 'last' : 'all';
}
