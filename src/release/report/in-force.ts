/** What the candidate really has, as opposed to what its step asks for, and why the two differ. */
import { attempt } from '../../api/cluster.ts';
import { isAdvancing, shareOf } from '../../api/rollout.ts';
import { isProven } from '../../api/verdicts.ts';
import { linksOf, type Steering } from '../../traffic/router.ts';
import { steeringsOfLink } from '../../traffic/routers.ts';
import { trafficContext } from '../observe/routing.ts';
import type { Situation } from '../observe/situation.ts';
import type { StepTerms } from '../resolve/terms.ts';
import { isIn, reachedAt, type Release } from '../state/release.ts';
import type { Wait } from '../waits.ts';

const OUTAGE = 'stable has no ready pod, so its requests fail';

/** The percentage of ordinary requests that the candidate gets: the route's weight, and its part of the rest. */
export function shareInForce(situation: Situation): number | undefined {
  const { release, routing, stable, candidate, others } = situation;
  if (!routing?.route) return undefined;
  // On the way back, every pod that is not a stable one is of a candidate.
  const serving = candidate.ready + (isAdvancing(release.state) ? 0 : others.ready);
  const byPods = serving / Math.max(stable.ready + candidate.ready + others.ready, 1);
  const isUnpinned = routing.pin === undefined && !routing.sharedService;
  const ofStableService = isUnpinned ? byPods : Number((routing.pin ?? release.stableLabel) !== release.stableLabel);
  const weight = isWeightIgnored(situation) ? 0 : (routing.route.weight ?? 0);
  // Counting pods gives only an estimate.
  const share = ofStableService === 0 ? weight : Math.round(weight + (100 - weight) * ofStableService);
  return share === 0 && routing.route.weight === undefined ? undefined : share;
}

/** Whatever a person who reads the step would not expect, in brackets. */
export function stepNotes(situation: Situation): string {
  const { terms, release, fleet, candidate } = situation;
  const step = terms.steps[release.step - 1];
  if (!step || terms.problem) return outageNote(situation);
  if (release.sameTemplate) return ' (only the rollout-id has changed, so no pod is replaced)';
  const asked = fleet.unbatchable ? 0 : shareOf(step.replicas, fleet.replicas);
  const excess = !fleet.restorable && candidate.requested > asked;
  const notes = [
    excess && `${candidate.requested} pods have the new template, more than the step asks for`,
    fleet.leftOut && `going on without it: ${fleet.leftOut}`,
    fleet.unbatchable && `no pod changes before the last step has passed, because ${fleet.unbatchable}`,
    isPinnedToNothing(situation) && OUTAGE,
    reachedAt(release) && shareNote(situation, step),
  ];
  return notes.map((note) => (note ? ` (${note})` : '')).join('');
}

/** For an update that Kubernetes had begun before its Rollout arrived. */
export function alreadyOutNote({
  podsAlreadyOut,
  replicasAtStart,
  step,
}: Pick<Release, 'podsAlreadyOut' | 'replicasAtStart' | 'step'>): string {
  if (!podsAlreadyOut || step > 1) return '';
  return ` (${podsAlreadyOut} of ${replicasAtStart} pods had gone out unstaged before this Rollout arrived)`;
}

/** For a release that waits after its last step. */
export function outageNote(situation: Situation): string {
  return isPinnedToNothing(situation) ? ` (${OUTAGE})` : '';
}

function isPinnedToNothing({ release, routing, fleet, stable }: Situation): boolean {
  return routing?.pin === release.stableLabel && fleet.replicas > 0 && stable.ready === 0;
}

function shareNote(situation: Situation, step: StepTerms): string | undefined {
  const { routing } = situation;
  const share = shareInForce(situation);
  const asked = step.route?.weight ?? 0;
  if (!routing || share === undefined || share === asked) return undefined;
  const cause = isWeightIgnored(situation)
    ? 'the router ignores traffic beside matches'
    : situation.stable.ready === 0
      ? 'stable has no ready pod'
      : 'too few stable pods are ready';
  return `the candidate gets ${share}% of requests, not ${asked}%, because ${cause}`;
}

/** `helm rollback` and a revert in Git report success, while the template that they went back to waits at step 1. */
export function provenNote({ release, verdicts }: Situation, wait: Wait): string {
  const isFrozen = wait.for === 'Freeze';
  const isAtStep = isIn(release, 'Stepping') && reachedAt(release) !== undefined && wait.for !== 'Resume';
  const isKeptWaiting = (isFrozen || isAtStep) && !release.sameTemplate;
  if (!isKeptWaiting || !isProven(verdicts, release.candidateDigest)) return '';
  const last = verdicts.proven.find((digest) => digest !== release.stableDigest);
  const what =
    last === release.candidateDigest ? 'this is the previous stable revision' : 'this revision was once stable';
  return ` (${what}; ${isFrozen ? 'skip and then promote-full ship' : 'promote-full ships'} it at once)`;
}

function isWeightIgnored(situation: Situation): boolean {
  const { routing } = situation;
  if (!routing?.route?.matches) return false;
  const ignoresWeight = (steering: Steering): boolean =>
    attempt(() => steering.abilities()).value?.ignores.includes('trafficBesideMatches') ?? false;
  return linksOf(trafficContext(situation, routing)).every((link) => steeringsOfLink(link).some(ignoresWeight));
}
