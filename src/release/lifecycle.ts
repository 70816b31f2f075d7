/** How a release begins and ends, and the stage that a change of template or Rollout puts it in. */
import { digest } from '../api/json.ts';
import { BYPASS, ROLLOUT_ID } from '../api/keys.ts';
import { requestsOf, type Request } from '../api/requests.ts';
import { isAbortable, isAborted, isDeleted, styleOf } from '../api/rollout.ts';
import { HISTORY_LENGTH, type Outcome, type Release, type Stage, type Summary } from '../api/status.ts';
import { isProven } from '../api/verdicts.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { countAvailable } from '../workloads/pods.ts';
import { hasOnlyRemnantsBeside, likeliestStable } from '../workloads/stable.ts';
import { imagesOf, type Fleet, type Revision } from '../workloads/workload.ts';
import { awaitsRollout, isGhost, observeFleet, type Bound, type Situation } from './situation.ts';
import { abort, end, leave, revert, withOutcome } from './transitions.ts';

const ABORTED_BEFORE = 'this template was aborted before';

type Stable = Pick<Release, 'stableRevision' | 'from'>;

/**
 * The revision that the marks on the workload name, even if Kubernetes shows nothing of it: what runs may be the candidate.
 * Only where no release has named one is it told from the pods.
 */
export function findStable(bound: Bound): Stable {
  const { workload, hold } = bound;
  const record = isOutdated(bound) ? undefined : bound.record;
  const fleet = observeFleet(bound);
  const digestOf = ({ template }: Pick<Revision, 'template'>): string | undefined =>
    template && revisionDigest(workload, template);
  const claimed = hold?.claim?.stable ?? record?.stable.label;
  const recorded = record && (record.stable.label ?? claimed) === claimed ? digestOf(record.stable) : undefined;
  const twin = recorded === undefined ? undefined : fleet.revisions.find((each) => digestOf(each) === recorded);
  const fallback = record ? twin : fleet.revisions.findLast(({ label }) => label !== fleet.latest);
  const stable =
    claimed === undefined
      ? (stableByPods(bound, fleet, twin) ?? fallback)
      : (fleet.revisions.find(({ label }) => label === claimed) ?? twin);
  if (stable) return { stableRevision: stable.label, from: digestOf(stable) ?? recorded };
  return { stableRevision: claimed ?? digest(recorded), from: recorded };
}

/** `previous` has the template that was there before the change. */
function stableByPods({ rollout }: Bound, { revisions, replicas }: Fleet, previous?: Revision): Revision | undefined {
  // With no pod to tell, the record knows better than the status, which may have missed the last unstaged change.
  if (previous && revisions.every(({ requested }) => requested === 0)) return previous;
  const lastSeen = revisions.find(({ label }) => label === rollout.status?.canaryStatus?.stableRevision);
  const outweighs = previous && hasOnlyRemnantsBeside(previous, revisions, replicas);
  return likeliestStable(revisions, lastSeen ?? (outweighs ? previous : undefined));
}

/** A record outlasts its release by a moment. If that release succeeded, the record's stable revision is no longer stable. */
function isOutdated({ rollout, workload, hold, record }: Bound): boolean {
  const last = rollout.status?.release;
  const succeeded = last?.outcome === 'Succeeded' && last.workloadUID === workload.metadata.uid;
  return succeeded && !hold?.claim && record?.stable.label === last.stableRevision;
}

export function begin(bound: Bound, { stableRevision, from }: Stable, history: Summary[]): Release {
  const { rollout, workload, revision, verdicts, kind, now } = bound;
  const turn = (rollout.status?.release?.turn ?? 0) + 1;
  const undo = standingUndo(bound);
  const isRecent = isRecentStable(history, revision, rollout.spec.rollbackWindow?.revisions ?? 0);
  const goesBack = (undo !== undefined || isRecent) && isProven(verdicts, revision);
  return {
    id: releaseId(bound),
    revision,
    from,
    images: imagesOf(workload.spec.template),
    startedAt: now,
    goesBack: goesBack || undefined,
    skipsSteps: goesBack || undefined,
    decisions: undo && [{ verb: undo.verb, step: 1, by: undo.by, at: undo.at }],
    stage: 'Starting',
    style: styleOf(rollout),
    workloadUID: workload.metadata.uid ?? '',
    stableRevision,
    replicasAtStart: Math.max(kind.replicas(workload), 1),
    turn,
    attemptTurn: turn,
    checksTurn: turn,
    step: 1,
  };
}

export function releaseId({ workload, revision }: Bound): string {
  return workload.metadata.labels?.[ROLLOUT_ID] || revision;
}

/** `sluice undo` announces the revision, and then writes its template. That stands until a release has used or overtaken it. */
function standingUndo({ rollout, revision }: Bound): Request | undefined {
  const undo = requestsOf(rollout).findLast(({ verb, subject }) => verb === 'undo' && subject === revision);
  const spends = ({ startedAt, endedAt = '', from, outcome }: Summary, at: string): boolean =>
    startedAt >= at || (endedAt >= at && from === revision && outcome !== 'Succeeded');
  return undo && !rollout.status?.history?.some((entry) => spends(entry, undo.at)) ? undo : undefined;
}

function isRecentStable(history: Summary[], revision: string, count: number): boolean {
  const replaced = history.filter(({ outcome }) => outcome === 'Succeeded').slice(0, count);
  const last = replaced.find(({ from }) => from === revision);
  if (!last || last.goesBack) return false;
  return !history.slice(0, history.indexOf(last)).some((entry) => entry.revision === revision);
}

/** The end of a release whose workload was deleted. */
export function abandon(release: Release, now: string): Release {
  const outcome = isAborted(release.stage) ? 'Aborted' : 'Abandoned';
  return end({ ...release, reason: release.reason ?? 'the workload was deleted' }, outcome, now);
}

export function withSummary(history: Summary[], release: Release): Summary[] {
  const { id, revision, from, images, startedAt, endedAt, outcome, reason, goesBack, decisions } = release;
  if (!outcome) return history;
  const summary = { id, revision, from, images, startedAt, endedAt, outcome, reason, goesBack, decisions };
  const others = history.filter((entry) => entry.startedAt !== startedAt || entry.revision !== revision);
  return [summary, ...others].slice(0, HISTORY_LENGTH);
}

/** Whether someone has taken the workload out of the hold without the webhook. */
export function wasUnpaused({ workload, hold }: Bound): boolean {
  return hold?.set.paused === true && !workload.spec.paused;
}

interface Followed {
  release: Release;
  /** The release that a new template has replaced. */
  ended?: Release;
}

/** The release that follows from the template and the Rollout as they are now. */
export function follow(situation: Situation, history: Summary[]): Followed {
  const { release, reverted, revision } = situation;
  if (reverted) return { release: onStableTemplate(situation) };
  // A revert that is cut short by the candidate's return starts afresh, like any other template.
  const isAnother = revision !== release.revision || release.stage === 'Reverting';
  return isAnother ? onAnotherTemplate(situation, history) : { release: onCandidateTemplate(situation) };
}

function isBypassed({ workload }: Bound): boolean {
  return workload.metadata.annotations?.[BYPASS] !== undefined;
}

function isHeld(bound: Bound): boolean {
  return bound.hold !== undefined && !isBypassed(bound) && !wasUnpaused(bound);
}

function onStableTemplate(situation: Situation): Release {
  const { release } = situation;
  const isExpected = release.stage === 'Reverting' || (isAborted(release.stage) && release.wroteBack);
  if (isExpected) return release;
  return isHeld(situation) ? revert(release) : leave(release, 'the stable template was put back past the webhook');
}

function onAnotherTemplate(situation: Situation, history: Summary[]): Followed {
  const { release, now } = situation;
  if (isHeld(situation) && !isGivenBack(situation)) {
    const { ended, next } = supersede(situation, history);
    return { ended, release: stopIfDue(situation, next) };
  }
  // A Rollout that is being deleted stores no verdicts, so only the outcome tells that the last template was aborted.
  const last = isAborted(release.stage) ? withOutcome(release, 'Aborted', now) : release;
  return { release: leave(last, 'the template changed outside the release') };
}

function onCandidateTemplate(situation: Situation): Release {
  const { release, revision, rollout, verdicts } = situation;
  const { stage } = release;
  if (hasLostHold(situation)) return leave(release, 'the hold was bypassed');
  if (isGivenBack(situation) && !isAborted(stage) && stage !== 'Rolling') {
    return leave(release, `the Rollout was ${isDeleted(rollout) ? 'deleted' : 'disabled'}`);
  }
  // What was being left to Kubernetes was another template, which the aborted one has replaced again.
  if (stage === 'Leaving' && isHeld(situation) && verdicts.failed.includes(revision)) {
    return abort(release, ABORTED_BEFORE);
  }
  // The aborted template has returned and is held anew, so from now on the stable one means a revert.
  const returned = stage !== 'Aborting' && release.wroteBack ? { wroteBack: undefined, committed: undefined } : {};
  return stopIfDue(situation, { ...release, id: releaseId(situation), ...returned });
}

function hasLostHold(situation: Situation): boolean {
  const { release, hold, rollout } = situation;
  // A bypass is set in order to ship a fix, and must not ship an aborted template first. With no Rollout, it is the way.
  const shipsBypassed = isBypassed(situation) && (!isAborted(release.stage) || isDeleted(rollout));
  // An abort after the hand-over has no hold until it has written the stable template back.
  const isMissing = !hold && !release.committed && release.stage !== 'Aborting';
  return wasUnpaused(situation) || shipsBypassed || isMissing;
}

/**
 * Whether someone has decided that Kubernetes may roll the template out. Disabling the Rollout is such a decision.
 * Deleting it is not, since a prune does that unasked, unless the template was once stable or came afterwards.
 */
function isGivenBack({ rollout, record, verdicts, revision }: Bound): boolean {
  if (verdicts.failed.includes(revision)) return false;
  if (!isDeleted(rollout)) return rollout.spec.disabled === true;
  return record?.needsNoRollout === true || record?.onceStable === revision || isProven(verdicts, revision);
}

/** Aborts a release that must not go on: its template has failed before, or nobody is left to approve it. */
export function stopIfDue(bound: Bound, release: Release): Release {
  const { rollout, verdicts } = bound;
  if (!isAbortable(release.stage) || awaitsRollout(bound)) return release;
  if (verdicts.failed.includes(release.revision)) return abort(release, ABORTED_BEFORE);
  if (!isDeleted(rollout) || release.stage === 'Rolling') return release;
  return abort(release, isGhost(rollout) ? 'its Rollout is gone' : 'its Rollout was deleted');
}

function supersede(situation: Situation, history: Summary[]): { ended: Release; next: Release } {
  const { release, rollout, fleet, stableTemplate, now } = situation;
  const { stage } = release;
  const done = stage === 'Rolling' && !release.checksLate ? completedRevision(situation) : undefined;
  const ended = end(release, done ? 'Succeeded' : outcomeWhenReplaced(stage), now);
  // A stable revision of which nothing is left is nothing to return to.
  const kept = stableTemplate !== undefined || fleet.revisions.some(({ label }) => label === release.stableRevision);
  const remaining = kept ? release : findStable({ ...situation, hold: undefined, record: undefined });
  const stable = done ? { stableRevision: done.label, from: release.revision } : remaining;
  const status = { ...rollout.status, release: ended };
  const next = begin({ ...situation, rollout: { ...rollout, status } }, stable, withSummary(history, ended));
  // The old candidate is taken down in the style that put it up.
  return { ended, next: { ...next, style: release.style } };
}

function outcomeWhenReplaced(stage: Stage): Outcome {
  if (stage === 'Reverting') return 'RolledBack';
  return isAborted(stage) ? 'Aborted' : 'Superseded';
}

function completedRevision({ workload, release, fleet }: Situation): Revision | undefined {
  const { revisions, replicas, fallback } = fleet;
  const done = revisions.find(
    ({ template, pods }) =>
      template && revisionDigest(workload, template) === release.revision && countAvailable(pods) >= replicas,
  );
  if (fallback !== undefined && fallback !== done?.label) return undefined;
  // Beside a stable set that still runs, it may not even have been handed over.
  return revisions.every((other) => other === done || other.requested === 0) ? done : undefined;
}
