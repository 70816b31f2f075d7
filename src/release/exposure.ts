/** An exposure is how many pods the candidate has, and how requests are routed. */
import { same } from '../api/json.ts';
import { percentOf, routeOf, shareOf, strategyOf } from '../api/rollout.ts';
import type { Step } from '../api/spec.ts';
import type { Route } from '../api/status.ts';
import { NAMED } from '../traffic/router.ts';
import { closed } from '../workloads/hold.ts';
import { isObserved, type Fleet } from '../workloads/workload.ts';
import type { Situation } from './situation.ts';

export interface Exposure {
  candidates: number;
  /** Without one, requests follow pod counts. */
  route?: Route;
  /** Routing is being taken away because the candidate has won, so its pods need no isolating. */
  final?: boolean;
  /** The stable Service selects the candidate alone. */
  pinsCandidate?: boolean;
  /** Pods of other revisions may stay, since stable ones cannot replace them. */
  leavesOthers?: boolean;
  /** Stable takes the requests back with the pods that it has, since it will get no more. */
  makesDo?: boolean;
  /** Stable keeps a pod, or nothing would show that it is still broken. */
  sparesStable?: boolean;
  /** The pods that stable keeps for its share of requests, although the candidate has the workload's full size. */
  extraStable?: number;
}

export function stepExposure(situation: Situation, step: Step): Exposure {
  const { release, routing, fleet, stable, candidate, others } = situation;
  const candidates = podsAt(situation, step);
  // In blue-green style the candidate gets no request that a step has not given it.
  const route = routeOf(step) ?? (release.style === 'BlueGreen' ? NAMED : undefined);
  const extraStable = stablePodsOwed(situation, step) || undefined;
  // A DaemonSet cannot make stable pods, so there are none to wait for.
  const makesDo = situation.kind.placesPodsOnNodes && stable.available >= stable.requested;
  const asked = {
    candidates,
    route: routing && candidates > 0 ? route : undefined,
    leavesOthers: true,
    extraStable,
    makesDo,
  };
  const lost = stable.requested === 0 && (!fleet.restorable || others.requested > 0);
  if (!(lost || stable.pods.some((pod) => pod.broken)) || stableCanServe(situation, asked)) return asked;
  // A step may ask for less than the last, but a broken stable revision cannot take the rest back.
  const lowers = candidates > 0 && (asked.route?.weight ?? 0) < (routing?.route?.weight ?? 0);
  const kept = Math.max(candidates, Math.min(candidate.requested, fleet.capacity));
  return { ...asked, candidates: kept, sparesStable: kept > candidates, route: lowers ? routing?.route : asked.route };
}

/** The exposure that is in force, for a release that may go no further. */
export function standStill(situation: Situation): Exposure {
  const { release, fleet, routing, stable, candidate, inPlace } = situation;
  // A scale-up can give the candidate a pod too many for a moment, which must not become its new size.
  const allowed = fleet.restorable ? release.podsAllowed : undefined;
  const present = Math.min(candidate.requested, fleet.capacity, allowed ?? Infinity);
  const crowdsStable = inPlace && stable.requested > 0 && present >= placesOf(fleet);
  const candidates = crowdsStable && !fleet.canSurge ? Math.max(placesOf(fleet) - 1, 0) : present;
  const route = candidates > 0 ? (routing?.route ?? (routing?.pin ? NAMED : undefined)) : undefined;
  const extraStable = crowdsStable && fleet.canSurge ? Math.min(stable.requested, fleet.replicas) : undefined;
  return { candidates, route, leavesOthers: true, extraStable };
}

/** Why a step cannot be taken: it leaves stable requests, and no pod to serve them. */
export function lacksRoom(situation: Situation, step: Step): string | undefined {
  const { workload, fleet } = situation;
  if (isOutnumbered(situation, step)) {
    return (
      `stable has too few pods left for its ${stableShare(situation, step)}% of requests, and a ${workload.kind} can have ` +
      'no extra pod; abort and then retry, or use promote-full'
    );
  }
  if (fleet.canSurge || stablePodsOwed(situation, step) === 0) return undefined;
  const isDeployment = workload.kind === 'Deployment';
  const cause = isDeployment ? 'with maxSurge 0 there can be' : `a ${workload.kind} can have`;
  return (
    `the step leaves ${stableShare(situation, step)}% of requests to stable but would replace its last pod, and ${cause} ` +
    `no extra pod; ${isDeployment ? 'raise maxSurge' : 'add replicas'}, change the step, or use promote-full`
  );
}

/** Earlier candidates have most of the pods, so the stable Service cannot be pinned, and no stable pod can be made. */
function isOutnumbered(situation: Situation, step: Step): boolean {
  const { kind, routing, stable, others } = situation;
  const needsPin = routing && routing.pin === undefined && routeOf(step) && stableShare(situation, step) > 0;
  return Boolean(kind.placesPodsOnNodes && needsPin) && stable.ready > 0 && stable.ready < others.ready;
}

/** How many pods stable needs for the requests that a step leaves it, where the step's own pods would take every place. */
function stablePodsOwed(situation: Situation, step: Step): number {
  const { fleet } = situation;
  const takesAll = emptiesStable(situation, { candidates: podsAt(situation, step) });
  return takesAll ? Math.ceil((fleet.replicas * stableShare(situation, step)) / 100) : 0;
}

/** The percentage of ordinary requests that a step means for stable: by its route, or else by its percentage of pods. */
function stableShare({ routing }: Situation, step: Step): number {
  const route = routing && routeOf(step);
  if (route) return route.matches ? 100 : 100 - (route.weight ?? 0);
  return 100 - (percentOf(step.replicas) || 100);
}

/** How many candidates leave no stable pod. */
function placesOf({ displacing, replicas }: Fleet): number {
  return displacing ?? replicas;
}

function podsAt({ fleet, release, inPlace, candidate }: Situation, step: Step): number {
  const { replicas, capacity, restorable } = fleet;
  const asked = step.replicas ?? 0;
  const share = Math.min(shareOf(asked, replicas), capacity);
  if (inPlace) {
    const sparesOne = percentOf(asked) < 100 && placesOf(fleet) > 1;
    const count = sparesOne ? Math.min(share, placesOf(fleet) - 1) : share;
    return restorable ? count : Math.max(count, Math.min(candidate.requested, capacity));
  }
  // An autoscaler counts the extra pods too. If they followed its result, each would enlarge the other.
  const carried = shareOf(`${routeOf(step)?.weight ?? 0}%`, replicas);
  return Math.min(share, Math.max(shareOf(asked, release.replicasAtStart), carried));
}

/** How many of an exposure's pods must be available. */
export function podsNeeded({ rollout }: Situation, { candidates }: Exposure): number {
  const tolerated = shareOf(strategyOf(rollout).failureThreshold ?? 0, candidates);
  return Math.min(Math.max(candidates - tolerated, 1), candidates);
}

/** Whether stable can take back the requests that the candidate has. */
export function stableCanServe({ fleet, stable, candidate, others, inPlace }: Situation, target: Exposure): boolean {
  const wanted = target.extraStable ?? fleet.replicas - (inPlace ? target.candidates : 0);
  const half = Math.min(Math.ceil(fleet.replicas / 2), wanted);
  if (target.makesDo) return stable.ready > 0;
  return stable.available >= half || (!inPlace && stable.ready > 0 && stable.ready >= candidate.ready + others.ready);
}

/** Whether there are pods that the exposure has no room for. */
export function hasSurplus(situation: Situation, { candidates }: Exposure): boolean {
  const { candidate, others, routing, fleet } = situation;
  // Lifting the pin would let a pod that is on its way out, on its way in or out of sight answer ordinary requests.
  const mayHavePods = candidate.draining + others.draining > 0 || isOpen(situation) || fleet.hasUnseenPods;
  if (candidates === 0 && routing?.pin && mayHavePods) return true;
  const sides = candidates === 0 ? [candidate, others] : [candidate];
  return sides.some(({ pods, requested }) => Math.max(pods.length, requested) > candidates);
}

/** Whether the workload's controller may still be acting on a partition that lets candidates through. */
function isOpen({ hold, kind, workload, reverted, release }: Situation): boolean {
  if (!hold || reverted || release.committed) return false;
  return !same(closed(hold, kind), hold.set) || !isObserved(workload);
}

export function emptiesStable({ inPlace, fleet, stable }: Situation, target: Exposure): boolean {
  const { candidates, extraStable, sparesStable } = target;
  const keepsStable = extraStable || (sparesStable && stable.requested > 0);
  return inPlace && !keepsStable && candidates > 0 && candidates >= placesOf(fleet);
}
