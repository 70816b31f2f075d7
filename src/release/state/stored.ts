/** Between a release and `status.release`. A change to the stored form is migrated here. */
import { isSameRelease } from '../../api/rollout.ts';
import { HISTORY_LENGTH, type StoredRelease, type Summary } from '../../api/status.ts';
import { timeOf } from '../../api/time.ts';
import {
  checksLate,
  endingOf,
  isCommitted,
  reachedOf,
  type DeadlineClock,
  type Release,
  type State,
} from './release.ts';

/** A field that does not belong to the stored stage is left out, which never grants anything. */
export function readRelease(stored: StoredRelease): Release {
  const { id, workloadUID, startedAt, images, style, podMetadata, replicasAtStart, attemptTurn, checksTurn, step } =
    stored;
  const { goesBack, skipsSteps, podsAllowed, measurableAt, wroteBack, reason, waived, approvedBy, trouble } = stored;
  return {
    state: readState(stored),
    turn: {
      number: stored.turn,
      waived,
      waivedStart: stored.waivedStart,
      approvedBy,
      clock: trouble && readClock(trouble),
    },
    attemptTurn,
    checksTurn,
    step,
    id,
    workloadUID,
    startedAt,
    images,
    configChanges: stored.configChanges,
    authors: stored.authors,
    policy: stored.policy,
    clearedAt: stored.clearedAt,
    onlyWatched: stored.onlyWatched,
    promotedAt: stored.promotedAt,
    waivedFreezes: stored.waivedFreezes,
    candidateDigest: stored.revision,
    stableDigest: stored.from,
    stableLabel: stored.stableRevision,
    style,
    podMetadata,
    twin: stored.twin,
    keepsPods: stored.keepsPods,
    sharedRoute: stored.sharedRoute,
    replicasAtStart,
    podsAlreadyOut: stored.podsAlreadyOut,
    sameTemplate: stored.sameTemplate,
    goesBack,
    skipsSteps,
    podsAllowed,
    measurableAt,
    wroteBack,
    reason,
    acts: stored.decisions,
  };
}

function readState(stored: StoredRelease): State {
  const { stage, stepDigest, pausedAt, approvedAt, switchedAt, outcome } = stored;
  const committed = stored.committed === true;
  const at = stored.endedAt ?? stored.startedAt;
  const ending = outcome && { outcome, at };
  const reached = pausedAt ? { at: pausedAt, approvedAt } : undefined;
  switch (stage) {
    case 'Starting':
      return { stage };
    case 'Stepping':
      return { stage, stepDigest, reached };
    case 'SteppingBack':
      return { stage, pods: stored.podsToRevert ?? 0, since: stored.revertedAt ?? at, reached };
    case 'Promoting':
      return { stage, switchedAt };
    case 'Rolling':
      return { stage, checksLate: stored.checksLate === true };
    case 'Reverting':
    case 'Leaving':
      return { stage, committed, ending };
    case 'Aborting':
      return { stage, ending };
    case 'Aborted':
      return { stage, committed, ending: ending ?? { outcome: 'Aborted', at } };
    case 'Ended':
      return { stage, ending: ending ?? { outcome: 'Abandoned', at } };
  }
}

function readClock({ since, best, relapses = 0, clearedAt }: NonNullable<StoredRelease['trouble']>): DeadlineClock {
  const clock = { sinceMs: Date.parse(since), best, relapses };
  return clearedAt ? { is: 'Recovering', ...clock, clearedMs: Date.parse(clearedAt) } : { is: 'Stuck', ...clock };
}

export function storedRelease(release: Release): StoredRelease {
  const { state, turn, candidateDigest, stableDigest, stableLabel, acts, ...sameNames } = release;
  const back = state.stage === 'SteppingBack' ? state : undefined;
  const ending = endingOf(release);
  return {
    ...sameNames,
    revision: candidateDigest,
    from: stableDigest,
    stableRevision: stableLabel,
    decisions: acts,
    stage: state.stage,
    stepDigest: state.stage === 'Stepping' ? state.stepDigest : undefined,
    podsToRevert: back?.pods,
    revertedAt: back?.since,
    pausedAt: reachedOf(release)?.at,
    approvedAt: reachedOf(release)?.approvedAt,
    switchedAt: state.stage === 'Promoting' ? state.switchedAt : undefined,
    checksLate: checksLate(release) || undefined,
    committed: isCommitted(release) || undefined,
    outcome: ending?.outcome,
    endedAt: ending?.at,
    turn: turn.number,
    waived: turn.waived,
    waivedStart: turn.waivedStart,
    approvedBy: turn.approvedBy,
    trouble: turn.clock && storedClock(turn.clock),
  };
}

function storedClock(clock: DeadlineClock): StoredRelease['trouble'] {
  const clearedAt = clock.is === 'Recovering' ? timeOf(clock.clearedMs) : undefined;
  return { since: timeOf(clock.sinceMs), best: clock.best, relapses: clock.relapses || undefined, clearedAt };
}

/** The history with a release that has an ending. */
export function withSummary(history: Summary[], release: Release): Summary[] {
  if (!endingOf(release)) return history;
  const { id, revision, from, images, startedAt, endedAt, outcome, reason, goesBack, decisions } =
    storedRelease(release);
  const summary = {
    id,
    revision,
    from,
    images,
    configChanges: release.configChanges,
    authors: release.authors,
    policy: release.policy,
    startedAt,
    endedAt,
    outcome,
    reason,
    goesBack,
    decisions,
  };
  return [summary, ...history.filter((entry) => !isSameRelease(entry, summary))].slice(0, HISTORY_LENGTH);
}
