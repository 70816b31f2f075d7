/** The stage that a change of the template, the hold or the Rollout puts a release in. */
import { hasStepsAhead, isAbortable, isAborted } from '../../api/rollout.ts';
import type { Outcome, RoutingState } from '../../api/status.ts';
import { isProven } from '../../api/verdicts.ts';
import { revisionDigest } from '../../workloads/canonical.ts';
import { differsOnlyInConfig } from '../../workloads/config/entries.ts';
import { isEmpty } from '../../workloads/counts.ts';
import { isBypassed } from '../../workloads/hold.ts';
import { countAvailable } from '../../workloads/pods.ts';
import type { Revision } from '../../workloads/workload.ts';
import { releaseId, wasUnpaused, type Observation } from '../observe/observation.ts';
import { freshRouting } from '../observe/routing.ts';
import { resituate, type Situation } from '../observe/situation.ts';
import { findStable } from '../observe/stable.ts';
import { checksLate, isCommitted, isIn, type Ending, type Release } from '../state/release.ts';
import { abort, end, leave, revert, stepBack, uncommit } from '../state/transitions.ts';
import { ABORTED_BEFORE, afterEnding, newRelease, stopIfDue } from './beginning.ts';
import { amended, isAmended } from './config-release.ts';
import { isRevertedByEdits } from './config.ts';
import { awaitsTemplate } from './starting.ts';
import { goesBackInBatches } from './stepping-back.ts';
import { close } from './verbs.ts';

interface Followed {
  release: Release;
  /** The release that a new template has replaced. */
  ended?: Release;
}

export function followWrites(situation: Situation): Followed {
  const { release, reverted, latestDigest } = situation;
  if (reverted) return { release: onStableTemplate(situation) };
  // A revert that is cut short by the candidate's return starts afresh, like any other template.
  const isAnother = latestDigest !== release.candidateDigest || isIn(release, 'Reverting', 'SteppingBack');
  return isAnother ? onAnotherTemplate(situation) : { release: onCandidateTemplate(situation) };
}

function isHeld(seen: Observation): boolean {
  return seen.hold !== undefined && !isBypassed(seen.workload) && !wasUnpaused(seen);
}

function onStableTemplate(situation: Situation): Release {
  const { release, others, now } = situation;
  if (isIn(release, 'Aborted') && isRevertedByEdits(situation)) return close(release, situation);
  const isExpected = release.state.stage === 'Reverting' || (isAborted(release.state) && release.wroteBack);
  if (isExpected) return release;
  if (goesOnWithSameTemplate(situation)) return { ...release, id: releaseId(situation) };
  if (!isHeld(situation)) return leave(release, 'the stable template was put back past the webhook');
  // A pipeline may give its rollback an id of its own, and wait for that.
  const named = { ...release, id: releaseId({ ...situation, latestDigest: release.candidateDigest }) };
  if (isIn(release, 'SteppingBack')) return named;
  const takesSteps = isAbortable(release.state) && goesBackInBatches(situation);
  return takesSteps ? stepBack(named, 1, { pods: others.pods.length, since: now }) : revert(release);
}

function goesOnWithSameTemplate(situation: Situation): boolean {
  const { terms, release, others } = situation;
  const isUnderWay = release.sameTemplate === true && isAbortable(release.state) && terms.active && isEmpty(others);
  return isUnderWay && (isHeld(situation) || isCommitted(release));
}

function onAnotherTemplate(situation: Situation): Followed {
  const { release, now } = situation;
  if (isHeld(situation) && !isGivenBack(situation)) {
    if (isWrittenBackInVain(situation)) return { release };
    return isAmended(situation) ? amend(situation) : supersede(situation);
  }
  // A Rollout that is gone stores no verdicts, so only the outcome tells that the last template was aborted.
  const ending: Ending | undefined = isAborted(release.state) ? { outcome: 'Aborted', at: now } : undefined;
  return { release: leave(release, 'the template changed outside the release', ending) };
}

/** Another webhook has made the stable template the aborted one again, but for its configuration, which staging would add. */
function isWrittenBackInVain({ release, record, workload }: Situation): boolean {
  const withdrawn = isIn(release, 'Aborting') && release.wroteBack ? record?.withdrawn : undefined;
  return differsOnlyInConfig(workload, withdrawn);
}

function onCandidateTemplate(situation: Situation): Release {
  const { terms, release, latestDigest, verdicts } = situation;
  const { state } = release;
  if (hasLostHold(situation)) return leave(release, 'the hold was bypassed');
  if (isGivenBack(situation) && !isAborted(state) && state.stage !== 'Rolling') {
    return leave(release, `the Rollout was ${terms.deleted ? 'deleted' : 'disabled'}`);
  }
  // What was being left to Kubernetes was another template, which the aborted one has replaced again.
  if (state.stage === 'Leaving' && isHeld(situation) && verdicts.failed.includes(latestDigest)) {
    return abort(release, ABORTED_BEFORE);
  }
  const hasReturned = state.stage !== 'Aborting' && release.wroteBack;
  return stopIfDue(situation, { ...(hasReturned ? heldAnew(release) : release), id: releaseId(situation) });
}

/** The template that Sluice took away has returned, so from now on the stable one means a revert. */
function heldAnew(release: Release): Release {
  return { ...(isIn(release, 'Aborted', 'Leaving') ? uncommit(release) : release), wroteBack: undefined };
}

function hasLostHold(situation: Situation): boolean {
  const { terms, release, hold, workload } = situation;
  // A bypass is set in order to ship a fix, and must not ship an aborted template first. With no Rollout, it is the way.
  const shipsBypassed = isBypassed(workload) && (!isAborted(release.state) || terms.deleted);
  // An abort after the hand-over has no hold until it has written the stable template back.
  const isMissing = !hold && !isCommitted(release) && release.state.stage !== 'Aborting';
  return wasUnpaused(situation) || shipsBypassed || isMissing;
}

/**
 * Whether someone has decided that Kubernetes may roll the template out. Disabling the Rollout is such a decision.
 * Deleting it is not, since a prune does that unasked, unless the template was once stable or came afterwards.
 */
function isGivenBack({ terms, record, verdicts, latestDigest }: Observation): boolean {
  if (verdicts.failed.includes(latestDigest)) return false;
  if (!terms.deleted) return terms.disabled;
  return record?.needsNoRollout === true || record?.onceStable === latestDigest || isProven(verdicts, latestDigest);
}

function supersede(situation: Situation): Followed {
  const { release, fleet, stableTemplate, now } = situation;
  const done = release.state.stage === 'Rolling' && !checksLate(release) ? completedRevision(situation) : undefined;
  const ended = end(release, done ? 'Succeeded' : outcomeWhenReplaced(release), now);
  // A stable revision of which nothing is left is nothing to return to.
  const isKept = stableTemplate !== undefined || fleet.revisions.some(({ label }) => label === release.stableLabel);
  const remaining = isKept ? release : findStable({ ...situation, hold: undefined, record: undefined });
  const stable = done ? { stableLabel: done.label, stableDigest: release.candidateDigest } : remaining;
  // The old candidate is taken down in the style that put it up.
  const next = { ...newRelease(afterEnding(situation, ended), stable), style: release.style };
  return { ended, release: stopIfDue(situation, next) };
}

/** One upgrade that changes the image and the configuration is one release. */
function amend(situation: Situation): Followed {
  const { release } = situation;
  const next = { ...newRelease(situation, release), style: release.style };
  return { release: stopIfDue(situation, amended(situation, next)) };
}

export function outcomeWhenReplaced({ state }: Release): Outcome {
  if (state.stage === 'Reverting' || state.stage === 'SteppingBack') return 'RolledBack';
  return isAborted(state) ? 'Aborted' : 'Superseded';
}

function completedRevision({ workload, release, fleet }: Situation): Revision | undefined {
  const { revisions, replicas, fallback } = fleet;
  const done = revisions.find(
    ({ template, pods }) =>
      template && revisionDigest(workload, template) === release.candidateDigest && countAvailable(pods) >= replicas,
  );
  if (fallback !== undefined && fallback !== done?.label) return undefined;
  // Beside a stable set that still runs, it may not even have been handed over.
  return revisions.every((other) => other === done || other.requested === 0) ? done : undefined;
}

/** Style and routing are fixed for a release from its first pod or route on. Until then a correction still counts. */
export function withCurrentTerms(situation: Situation): Situation {
  const { terms, release, routing, candidate, others, kind, workload } = situation;
  if (terms.gone || terms.twin || !hasStepsAhead(release.state) || awaitsTemplate(situation)) return situation;
  const isStarting = release.state.stage === 'Starting';
  const isOpen = isUntouched(routing) && (isEmpty(candidate, others) || (!routing && isStarting));
  const style = isOpen ? terms.style : release.style;
  const podMetadata = style === 'Canary' ? terms.podMetadata : undefined;
  // Pods that stand in for a broken stable revision fix the style, but the candidate's own are still to be made.
  if (!isOpen) return isStarting ? resituate(situation, { release: { ...release, podMetadata } }) : situation;
  const replicasAtStart = isStarting ? Math.max(kind.replicas(workload), 1) : release.replicasAtStart;
  const fresh = freshRouting(situation);
  return resituate(situation, {
    release: { ...release, style, podMetadata, replicasAtStart, sharedRoute: terms.sharedRoute },
    routing: fresh && { ...routing, ...fresh },
  });
}

function isUntouched(routing: RoutingState | undefined): boolean {
  return !routing?.pin && !routing?.canary && !routing?.route && !routing?.changing;
}
