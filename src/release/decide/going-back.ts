/**
 * The stages that lead back to stable, with no gate on the way. In Aborting and Aborted the workload keeps the candidate's
 * template and stays held. In Reverting the user has put the stable template back, so the hold ends.
 */
import { isEmpty } from '../../workloads/counts.ts';
import { awaitsRollout } from '../observe/observation.ts';
import type { Situation } from '../observe/situation.ts';
import { abort, commit, end, reachStable, uncommit } from '../state/transitions.ts';
import { nextAfterAbort, RECORDING } from '../waits.ts';
import { stableIsStuck } from './deadline.ts';
import type { Decision } from './decision.ts';
import { stableAlone } from './exposures.ts';
import { handingBack } from './leaving.ts';

/**
 * Usually stable pods can come back under the hold, which is what `restorable` says, and the template stays the user's.
 * Where they cannot, as in a DaemonSet, under InPlaceOnly or after the hand-over, the stable template is written back first.
 */
export function aborting(situation: Situation<'Aborting'>): Decision {
  const { terms, release, record, hold, fleet, reverted, stableTemplate, now } = situation;
  if (reverted || (hold && fleet.restorable && !goesBackInPlace(situation))) {
    const goals = [stableAlone(situation, { settlesForLess: givesUpOnStable(situation) })];
    return awaitsRecord(situation) ? { goals, restsOn: RECORDING } : { goals, next: reachStable(release, now) };
  }
  // The record rides on the write that puts the stable template back, and the webhook clears it on a user's write.
  const wasOverruled = release.wroteBack && record?.withdrawn !== undefined;
  if (stableTemplate && !wasOverruled) {
    return {
      release: { ...release, wroteBack: true },
      goals: [{ is: 'StableTemplate', template: stableTemplate }],
      blockedBy: { for: 'Pods', message: 'writing the stable template back' },
    };
  }
  const goals = [stableAlone(situation, { settlesForLess: true })];
  // With no Rollout to wait in, the way back ends as far as it gets.
  if (!terms.active) return { goals, next: reachStable(release, now) };
  const message = wasOverruled
    ? 'another admission webhook changes the stable template as it is written back; retry, or write another'
    : 'the stable revision is no longer kept; apply its template again';
  return { goals, blockedBy: { for: 'Obstacle', message } };
}

function goesBackInPlace({ fleet, candidate, others, stableTemplate }: Situation): boolean {
  return fleet.inPlaceOnly === true && stableTemplate !== undefined && !isEmpty(candidate, others);
}

/** A promotion may have lifted the hold unseen. The write of the record fails if so, and until it is taken nothing is sure. */
function awaitsRecord({ release, record, verdicts, reverted }: Situation): boolean {
  const isOwed = verdicts.failed.includes(release.candidateDigest) && record?.aborted !== release.candidateDigest;
  return isOwed && !reverted;
}

/** The workload stays held on stable pods, and can be scaled, until its template changes or someone says retry. */
export function aborted(situation: Situation<'Aborted'>): Decision {
  const { terms, release, hold, fleet, stable, candidate, reverted, now } = situation;
  const { committed } = release.state;
  // The Rollout was enabled again while it was letting go. The hold stays, or is made anew once this release is closed.
  if (committed && terms.active && !reverted) return { next: hold ? uncommit(release) : end(release, 'Aborted', now) };
  if (committed || !hold) return { goals: [{ is: 'Stopped' }], next: end(release, 'Aborted', now) };
  // The candidate may turn out to have replaced every pod after all. Then only the stable template brings them back.
  const isReplaced = terms.active && !fleet.restorable && stable.requested === 0 && candidate.requested > 0;
  if (isReplaced && situation.stableTemplate) return { next: abort(release, release.reason) };
  const goals = [stableAlone(situation, { settlesForLess: !fleet.restorable || givesUpOnStable(situation) })];
  // With no Rollout the hold stays too. Only disabling leaves the workload to fields that anyone may lift by mistake.
  const endsHold = reverted || terms.disabled;
  return endsHold ? { goals, next: commit(release) } : { goals, restsOn: nextAfterAbort(release.reason, reverted) };
}

export function reverting(situation: Situation<'Reverting'>): Decision {
  const { release, hold } = situation;
  if (release.state.committed || !hold) return handingBack(situation, 'RolledBack');
  return { goals: [stableAlone(situation, { settlesForLess: givesUpOnStable(situation) })], next: commit(release) };
}

/** With a Rollout, or one that is about to be restored, the wait goes on and the status says why. */
function givesUpOnStable(situation: Situation): boolean {
  return (
    !situation.terms.active && !awaitsRollout(situation) && stableIsStuck(situation) && !pinGuardsStable(situation)
  );
}

/** The end of the hold would lift the pin and give the candidate's pods requests. A deleted Rollout is no reason for that. */
function pinGuardsStable({ terms, release, routing, stable, others }: Situation): boolean {
  const isShutOut = routing?.pin === release.stableLabel && !routing.route?.weight && others.ready > 0;
  return isShutOut && stable.ready > 0 && !terms.disabled;
}
