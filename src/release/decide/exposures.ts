/** The pods and traffic that a step asks for, and those of a release that stands still or goes back. */
import { percentOf, shareOf } from '../../api/rollout.ts';
import { restOf } from '../../api/share.ts';
import { ZERO_WEIGHT } from '../../traffic/router.ts';
import { isGone } from '../../workloads/counts.ts';
import { emptiesStable, placesOf, stableCanServe, type Exposure, type Split } from '../goals.ts';
import type { Situation } from '../observe/situation.ts';
import type { StepTerms } from '../resolve/terms.ts';

export function stepExposure(situation: Situation, step: StepTerms): Split {
  const { release, routing, fleet, stable, candidate, others } = situation;
  const candidates = podsAt(situation, step);
  // In blue-green style the candidate gets no request that a step has not given it.
  const route = step.route ?? (release.style === 'BlueGreen' ? ZERO_WEIGHT : undefined);
  const extraStable = stablePodsOwed(situation, step) || undefined;
  // A DaemonSet cannot make stable pods, so there are none to wait for.
  const makesDo = situation.kind.placesPodsOnNodes && stable.available >= stable.requested;
  const asked: Split = {
    is: 'Split',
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
export function standStill(situation: Situation): Split {
  const { release, fleet, routing, stable, candidate, inPlace } = situation;
  // A scale-up can give the candidate a pod too many for a moment, which must not become its new size.
  const allowed = fleet.restorable ? release.podsAllowed : undefined;
  const present = Math.min(candidate.requested, fleet.capacity, allowed ?? Infinity);
  const crowdsStable = inPlace && stable.requested > 0 && present >= placesOf(fleet);
  const candidates = crowdsStable && !fleet.canSurge ? Math.max(placesOf(fleet) - 1, 0) : present;
  const route = candidates > 0 ? (routing?.route ?? (routing?.pin ? ZERO_WEIGHT : undefined)) : undefined;
  const extraStable = crowdsStable && fleet.canSurge ? Math.min(stable.requested, fleet.replicas) : undefined;
  return { is: 'Split', candidates, route, leavesOthers: true, extraStable };
}

/** Why a step cannot be taken: it leaves stable requests, and no pod to serve them. */
export function lacksRoom(situation: Situation, step: StepTerms): string | undefined {
  const { kind, workload, fleet } = situation;
  if (isOutnumbered(situation, step)) {
    return (
      `stable has too few pods left for its ${stableShare(situation, step)}% of requests, and a ${workload.kind} can have ` +
      'no extra pod; abort and then retry, or use promote-full'
    );
  }
  if (fleet.canSurge || stablePodsOwed(situation, step) === 0) return undefined;
  const cause = kind.hasReplicaSets ? 'with maxSurge 0 there can be' : `a ${workload.kind} can have`;
  return (
    `the step leaves ${stableShare(situation, step)}% of requests to stable but would replace its last pod, and ${cause} ` +
    `no extra pod; ${kind.hasReplicaSets ? 'raise maxSurge' : 'add replicas'}, change the step, or use promote-full`
  );
}

/** Earlier candidates have most of the pods, so the stable Service cannot be pinned, and no stable pod can be made. */
function isOutnumbered(situation: Situation, step: StepTerms): boolean {
  const { kind, routing, stable, others } = situation;
  const needsPin = routing && routing.pin === undefined && step.route && stableShare(situation, step) > 0;
  return Boolean(kind.placesPodsOnNodes && needsPin) && stable.ready > 0 && stable.ready < others.ready;
}

/** How many pods stable needs for the requests that a step leaves it, where the step's own pods would take every place. */
function stablePodsOwed(situation: Situation, step: StepTerms): number {
  const { fleet } = situation;
  const takesAll = emptiesStable(situation, { candidates: podsAt(situation, step) });
  return takesAll ? Math.ceil((fleet.replicas * stableShare(situation, step)) / 100) : 0;
}

/** The percentage of ordinary requests that a step means for stable: by its route, or else by its percentage of pods. */
function stableShare({ routing }: Situation, step: StepTerms): number {
  const route = routing && step.route;
  if (route) return route.matches ? 100 : restOf(route.weight ?? 0);
  return 100 - (percentOf(step.replicas) || 100);
}

export function podsAt({ fleet, release, inPlace, candidate }: Situation, step: StepTerms): number {
  const { replicas, capacity, restorable } = fleet;
  const asked = step.replicas;
  const share = Math.min(shareOf(asked, replicas), capacity);
  if (inPlace) {
    const sparesOne = percentOf(asked) < 100 && placesOf(fleet) > 1;
    const count = sparesOne ? Math.min(share, placesOf(fleet) - 1) : share;
    return restorable ? count : Math.max(count, Math.min(candidate.requested, capacity));
  }
  // An autoscaler counts the extra pods too. If they followed its result, each would enlarge the other.
  const carried = Math.ceil(((step.route?.weight ?? 0) * replicas) / 100);
  return Math.min(share, Math.max(shareOf(asked, release.replicasAtStart), carried));
}

/** After a failed check the candidate keeps what it has, and gets no more. */
export function noFurther({ candidate, routing }: Situation, target: Split): Split {
  const route = routing?.route ?? (target.route && ZERO_WEIGHT);
  return { ...target, candidates: Math.min(candidate.requested, target.candidates), route };
}

/** The candidate keeps its pods, and the routes and the pin go. */
export function unrouted({ candidate, fleet }: Situation): Exposure {
  return { is: 'Unwired', candidates: Math.min(candidate.requested, fleet.capacity) };
}

/**
 * Stable has every request, and no other pod is left. Its last pods may still be starting.
 * With `settlesForLess`, pods that stable cannot replace may stay.
 */
export function stableAlone(situation: Situation, { settlesForLess }: { settlesForLess: boolean }): Exposure {
  // Where two revisions may never run side by side, only Kubernetes can exchange them, after the hold.
  const leavesOthers = settlesForLess || (situation.fleet.capacity === 0 && situation.fleet.replicas > 0);
  const target: Split = { is: 'Split', candidates: 0, leavesOthers };
  const weight = situation.routing?.route?.weight ?? 0;
  const isShort = leavesOthers && weight > 0 && !stableCanServe(situation, target);
  if (!isShort) return target;
  return spreadsRequests(situation, weight)
    ? { is: 'Unwired', candidates: 0, leavesOthers }
    : { ...target, makesDo: true };
}

/**
 * Stable is short of pods and will get no more. It takes the requests back all the same, unless it is down or its load
 * would more than double. Then they are spread over all the pods, if that gives the others no more than their weight.
 */
function spreadsRequests({ stable, candidate, others }: Situation, weight: number): boolean {
  const leaving = candidate.ready + others.ready;
  const isDown = stable.ready === 0 || stable.pods.some((pod) => pod.broken);
  return isDown || (weight > 50 && (100 * leaving) / (leaving + stable.ready) <= weight);
}

/** A DaemonSet keeps the pods of an earlier candidate through the steps, and lifting the pin would give them requests. */
export function shutsOutLeftovers({ kind, release, routing, fleet, stable, others }: Situation): boolean {
  const isPinned = routing?.pin === release.stableLabel && stable.ready > 0;
  return Boolean(kind.placesPodsOnNodes) && fleet.capacity > 0 && isPinned && !isGone(others);
}

/** The candidate has every place that stable does not, behind the route that is in force. */
export function inPlaceOfLeftovers({ routing, fleet, stable }: Situation): Split {
  const candidates = Math.max(fleet.capacity - stable.requested, 1);
  return { is: 'Split', candidates, route: routing?.route ?? ZERO_WEIGHT, leavesOthers: true };
}
