/** What `decide` can ask of `converge`, and the arithmetic that both need. */
import { same } from '../api/json.ts';
import { shareOf } from '../api/rollout.ts';
import type { Route } from '../api/status.ts';
import type { Entries, StagedMark } from '../workloads/config/entries.ts';
import { closed } from '../workloads/hold.ts';
import { isObserved, type Fleet, type PodTemplate } from '../workloads/workload.ts';
import type { Situation } from './observe/situation.ts';
import { isCommitted } from './state/release.ts';

/** An exposure is how many pods the candidate has, and how requests are routed. */
export type Exposure = Split | Unsplit;

/** The candidate gets the requests that its route gives it. With no pods and no route, that is stable alone. */
export interface Split {
  is: 'Split';
  candidates: number;
  /** Without one, requests follow pod counts. */
  route?: Route;
  /** Pods of other revisions may stay, since stable ones cannot replace them. */
  leavesOthers?: boolean;
  /** Stable takes the requests back with the pods that it has, since it will get no more. */
  makesDo?: boolean;
  /** Stable keeps a pod, or nothing would show that it is still broken. */
  sparesStable?: boolean;
  /** The pods that stable keeps for its share of requests, although the candidate has the workload's full size. */
  extraStable?: number;
}

/** For a candidate that is let through. No route is left, and the stable Service selects every pod, or the candidate's alone. */
interface Unsplit extends Partial<Record<'route' | 'makesDo' | 'sparesStable' | 'extraStable', never>> {
  is: 'Unwired' | 'CandidateOnly';
  candidates: number;
  leavesOthers?: boolean;
}

export type Goal =
  | Exposure
  /** The stable template is on the workload again, since no stable pod can be made without it. */
  | { is: 'StableTemplate'; template: PodTemplate }
  /** The candidate's template is on the workload again, after a retry or a restore. */
  | { is: 'CandidateTemplate'; template: PodTemplate }
  /** Once the routes are as in `exposure`, the pods of earlier candidates have given their places to this one. */
  | { is: 'OthersReplaced'; exposure: Exposure }
  /** The template is the stable one, and only so many pods still have another. */
  | { is: 'PartlyReverted'; remaining: number }
  /** Of two StatefulSets this one alone has the requests. With `previews`, a canary Service leads to the other. */
  | { is: 'Live'; set: string; previews: boolean }
  /** The idle one of them has its template on every pod. */
  | { is: 'IdleUpdated' }
  /** The hold and the wiring are gone. So may the old pods have to be, and what the release has left behind. */
  | { is: 'HandedBack'; followsUpdate: boolean; cleansUp: boolean }
  /** The hold and the wiring of an aborted release are gone, and its template still reaches no pod. */
  | { is: 'Stopped' };

/** How many candidates leave no stable pod. */
export function placesOf({ displacing, replicas }: Fleet): number {
  return displacing ?? replicas;
}

/** How many of an exposure's pods must be available. */
export function podsNeeded({ terms }: Situation, { candidates }: Exposure): number {
  const tolerated = shareOf(terms.tolerated, candidates);
  return Math.min(Math.max(candidates - tolerated, 1), candidates);
}

/** Whether stable can take back the requests that the candidate has. Half of the replicas are enough, while the rest start. */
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
  if (!hold || reverted || isCommitted(release)) return false;
  return !same(closed(hold, kind), hold.set) || !isObserved(workload);
}

export function emptiesStable({ inPlace, fleet, stable }: Situation, target: Omit<Exposure, 'is'>): boolean {
  const { candidates, extraStable, sparesStable } = target;
  const keepsStable = extraStable || (sparesStable && stable.requested > 0);
  return inPlace && !keepsStable && candidates > 0 && candidates >= placesOf(fleet);
}

/** The configuration that the workload's template should have. */
export interface ConfigGoal extends Pick<StagedMark, 'offered' | 'adopts'> {
  entries: Entries;
  /** What it will have once the last change has settled. Those copies are not removed. */
  awaited: Entries;
}
