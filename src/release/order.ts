/** The order of a move: the next safe wiring, and the pods that must stay for now. */
import { same } from '../api/json.ts';
import { AWS_ALB, hasRouter, isAdvancing } from '../api/rollout.ts';
import type { Route, RoutingState, Wiring } from '../api/status.ts';
import { NAMED } from '../traffic/router.ts';
import type { Keep } from '../workloads/pods.ts';
import { isObserved } from '../workloads/workload.ts';
import { emptiesStable, hasSurplus, podsNeeded, stableCanServe, type Exposure } from './exposure.ts';
import { isEmpty, isFrozen, type Situation } from './situation.ts';

export interface Traffic {
  now: RoutingState;
  /** The routers have had their grace period since the last change. */
  settled: boolean;
  /** How many pods are ready endpoints of every canary Service. */
  endpoints: number;
  drainsFirst: () => boolean;
}

export function nextWiring(situation: Situation, target: Exposure, traffic: Traffic): Wiring {
  const { now, settled } = traffic;
  const { latest } = situation.fleet;
  // The Service that has the traffic keeps its selector, and becomes the stable one.
  if (target.pinsCandidate && now.targets[0]?.pingPong && now.route?.weight === 100 && settled) {
    const swapped = { pin: latest, pongIsLive: !now.pongIsLive || undefined };
    if (isReady(situation, target, traffic)) return swapped;
  }
  const pin = nextPin(situation, target, traffic);
  const route = nextRoute(situation, target, traffic, pin);
  const unused = now.canary === undefined || (!now.route && !route && settled && pin === now.pin);
  // A new canary Service would restart the grace period that a late pin is waiting out.
  const wanted = awaitsPin(situation, target, { pin }) ? now.canary : target.route && latest;
  const canary = unused ? wanted : now.canary;
  const losingStable = situation.release.committed || emptiesStable(situation, target) || undefined;
  return { pin, route, canary, pongIsLive: now.pongIsLive, losingStable };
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
function nextPin(situation: Situation, target: Exposure, traffic: Traffic): string | undefined {
  const { release, stable } = situation;
  const isOnStable = traffic.now.pin === release.stableRevision;
  // Moving the pin gives the candidate requests as surely as a weight does.
  const mayNotAdvance = isFrozen(situation) && isAdvancing(release.stage) && !release.committed;
  if (isOnStable && mayNotAdvance && stable.ready > 0) return release.stableRevision;
  if (target.pinsCandidate)
    return candidateCanServe(situation, target, traffic) ? situation.fleet.latest : release.stableRevision;
  if (!needsIsolation(situation, target, isOnStable)) return undefined;
  const pins = isOnStable ? !othersMustServe(situation, target, traffic) : mayPin(situation, target, traffic);
  return pins ? release.stableRevision : undefined;
}

function candidateCanServe(situation: Situation, target: Exposure, { now }: Traffic): boolean {
  const { fleet, candidate } = situation;
  const switched = now.pin === fleet.latest && candidate.ready > 0;
  return switched || (!now.targets[0]?.pingPong && candidate.available >= podsNeeded(situation, target));
}

/** Whether there are pods, or may soon be, that must be kept out of the stable Service. */
function needsIsolation(situation: Situation, target: Exposure, isOnStable: boolean): boolean {
  const { release, kind } = situation;
  if (target.final || emptiesStable(situation, target)) return false;
  // A node that joins gets a pod of the new template at any time.
  const awaitsFirstPod = release.stage === 'Starting' || (isAdvancing(release.stage) && target.candidates === 0);
  const guardsNewNodes = Boolean(kind.placesPodsOnNodes) && awaitsFirstPod && isOnStable;
  return target.route !== undefined || hasSurplus(situation, target) || guardsNewNodes;
}

/** With stable gone, better pods that already serve ordinary requests than none. Never those of a preview. */
function othersMustServe({ stable, candidate, others }: Situation, target: Exposure, { now }: Traffic): boolean {
  // What leftovers once served is not known, so they stand in only for stable pods that will not be back.
  const leftovers = target.leavesOthers && stable.pods.every((pod) => pod.broken) ? others.ready : 0;
  const serving = (now.route?.weight ?? 0) > 0 ? candidate.ready + others.ready : leftovers;
  return stable.ready === 0 && serving > 0;
}

function mayPin(situation: Situation, target: Exposure, traffic: Traffic): boolean {
  const { stable, candidate, others } = situation;
  const shutsOutNobody = candidate.ready + others.ready === 0;
  if (target.route && shutsOutNobody) return true;
  if (!mayPinLate(situation, traffic) || stable.ready === 0) return false;
  const wanted = target.route ? stable.ready >= others.ready : target.candidates === 0;
  return wanted && (!hasSurplus(situation, target) || stableCanServe(situation, target));
}

/** A pin that takes serving pods out of the Service bets everything on the stable ones that Sluice sees. */
function mayPinLate({ hold, workload }: Situation, { now, settled }: Traffic): boolean {
  // Pods that were given up a moment ago, or that Kubernetes is rolling, may be gone before the watch tells.
  if (now.losingStable || !hold || !isObserved(workload)) return false;
  if (now.pin === undefined) return settled;
  // Where targets are slow to register, a Service may gain endpoints or lose them, but never exchange them.
  return !now.targets.some(({ pingPong, ingress }) => pingPong ?? ingress?.classType === AWS_ALB);
}

/** A route comes at weight 0, and gets its weight once the routers have learnt the canary Service. */
function nextRoute(
  situation: Situation,
  target: Exposure,
  traffic: Traffic,
  pin: string | undefined,
): Route | undefined {
  const { now, endpoints } = traffic;
  if (endpoints === 0) return undefined;
  if (target.route && now.canary === situation.fleet.latest) {
    if (!now.route) return NAMED;
    const learnt = now.warm || !now.targets.some(hasRouter);
    return learnt ? nextWeight(situation, target, traffic, now.route) : now.route;
  }
  return now.route && withdrawnRoute(situation, target, traffic, now.route, pin);
}

/** A route goes once the stable Service can take its requests. Some routers need a grace period at weight 0 first. */
function withdrawnRoute(
  situation: Situation,
  target: Exposure,
  traffic: Traffic,
  route: Route,
  pin: string | undefined,
): Route | undefined {
  const { now, settled } = traffic;
  const onStable = pin === situation.release.stableRevision;
  const carries = (route.weight ?? 0) > 0;
  const mayLeave = onStable
    ? !target.final && (!carries || stableCanServe(situation, target))
    : pin === now.pin && settled;
  if (!mayLeave) return route;
  if (same(route, NAMED)) return settled || !traffic.drainsFirst() ? undefined : NAMED;
  return traffic.drainsFirst() ? NAMED : undefined;
}

function nextWeight(situation: Situation, target: Exposure, traffic: Traffic, current: Route): Route | undefined {
  const { inPlace, stable, candidate, others } = situation;
  const [wanted, inForce] = [target.route?.weight ?? 0, current.weight ?? 0];
  if (wanted < inForce) return stableCanServe(situation, target) ? target.route : current;
  if (isFrozen(situation)) return current;
  if (isReady(situation, target, traffic)) return target.route;
  // Stable is shrinking, and must not be left with all the requests until the last pod of the step is up.
  const share = Math.floor((100 * traffic.endpoints) / (stable.ready + candidate.ready + others.ready));
  const weight = inPlace ? Math.min(share, wanted) : 0;
  return weight > inForce ? { ...target.route, weight } : current;
}

function isReady(situation: Situation, target: Exposure, { endpoints }: Traffic): boolean {
  return Math.min(situation.candidate.available, endpoints) >= podsNeeded(situation, target);
}

export function stableToKeep(situation: Situation, target: Exposure, { now, settled }: Traffic): Keep {
  const { inPlace, candidate, others, fleet, workload } = situation;
  if (inPlace && (target.route?.weight ?? 0) > 0 && candidate.ready > 0 && !now.warm) return 'all';
  if (!emptiesStable(situation, target)) return 'none';
  // Among leftovers of other revisions, the last old pod need not be a stable one.
  if (now.pin !== undefined || !settled) return isEmpty(others) ? 'last' : 'all';
  const canOverlap = fleet.replicas > 1 || workload.kind === 'Deployment';
  return candidate.ready === 0 && canOverlap ? 'last' : 'none';
}

/** `quiet` means that the wiring has settled and is not about to change. */
export function newToKeep(situation: Situation, target: Exposure, route: Route | undefined, quiet: boolean): Keep {
  const { inPlace, fleet, stable, candidate, release, routing } = situation;
  if (!quiet) return 'all';
  if (route && !same(route, target.route) && hasSurplus(situation, target)) {
    // In place, the surplus must go first, to make room for the stable pods that the route waits for.
    const someStay = target.candidates > 0 && candidate.ready > candidate.requested - target.candidates;
    return inPlace ? (someStay ? 'none' : 'last') : 'all';
  }
  const shutOut = routing?.pin === release.stableRevision;
  return fleet.replicas === 0 || shutOut || stable.ready > 0 ? 'none' : keptWhileStableIsDown(situation, target);
}

function keptWhileStableIsDown({ inPlace, fleet, candidate, others }: Situation, target: Exposure): Keep {
  // A generous maxUnavailable must not cost the last serving pod, where its successor can start beside it.
  const onlyLeaversServe =
    target.candidates > 0 ? others.ready > 0 && candidate.ready === 0 : candidate.ready + others.ready > 0;
  if (inPlace) return fleet.canSurge && onlyLeaversServe ? 'last' : 'none';
  // Stable is down, so the pods beside it are all that serves. An earlier candidate's stay until the next is promoted.
  if (target.candidates > 0) return others.ready > 0 ? 'last' : 'none';
  if (candidate.ready + others.ready === 0) return 'none';
  return target.leavesOthers || target.final ? 'last' : 'all';
}
