/** Every change of a release's stage is made here, by the table. docs/architecture.md draws it. */
import { isAborted } from '../api/rollout.ts';
import type { Outcome, Release, Stage } from '../api/status.ts';

export type Event =
  /** A step begins: the first, the next, one that was jumped to, or the same one with other content. */
  | 'step'
  /** The last step has passed, or the steps are skipped. */
  | 'promote'
  /** The routes are undone, and Kubernetes may update every pod. */
  | 'handOver'
  /** By a verb, a check or the deadline. Sluice also aborts anew when it finds that an abort is not complete. */
  | 'abort'
  /** After an abort, only stable pods serve. */
  | 'reachStable'
  /** After an abort the release starts again. In any other stage that stage does. */
  | 'retry'
  /** The user has put the stable template back. */
  | 'revert'
  /** The template goes to Kubernetes with no more steps, as when the Rollout is disabled. */
  | 'leave'
  | 'end';

/** The user can cause these at any moment, by a write to the workload or the Rollout. */
const BY_WRITES = { revert: 'Reverting', leave: 'Leaving', end: 'Ended' } as const;

/** The stage that each event leads to. A cell that is missing is a fault in Sluice. */
export const TRANSITIONS: Record<Stage, Partial<Record<Event, Stage>>> = {
  Starting: { step: 'Stepping', promote: 'Promoting', abort: 'Aborting', retry: 'Starting', ...BY_WRITES },
  Stepping: { step: 'Stepping', promote: 'Promoting', abort: 'Aborting', retry: 'Stepping', ...BY_WRITES },
  Promoting: { handOver: 'Rolling', abort: 'Aborting', retry: 'Promoting', ...BY_WRITES },
  Rolling: { abort: 'Aborting', retry: 'Rolling', ...BY_WRITES },
  Aborting: { reachStable: 'Aborted', abort: 'Aborting', retry: 'Starting', ...BY_WRITES },
  Aborted: { abort: 'Aborting', retry: 'Starting', ...BY_WRITES },
  Reverting: { retry: 'Reverting', leave: 'Leaving', end: 'Ended' },
  Leaving: { abort: 'Aborting', retry: 'Leaving', revert: 'Reverting', end: 'Ended' },
  Ended: {},
};

/** Whatever was granted or measured belongs to one turn, and each transition begins a turn with none of it. */
function after(release: Release, event: Event): Release {
  const stage = TRANSITIONS[release.stage][event];
  if (!stage) throw new Error(`a release in stage ${release.stage} cannot take the event ${event}`);
  const turn = release.turn + 1;
  return {
    ...release,
    stage,
    turn,
    // A failure that was waived must not count against the next step.
    checksTurn: release.waived ? turn : release.checksTurn,
    stepDigest: undefined,
    pausedAt: undefined,
    approvedAt: undefined,
    approvedBy: undefined,
    waived: undefined,
    switchedAt: undefined,
    committed: undefined,
    trouble: undefined,
  };
}

export function goToStep(release: Release, step: number): Release {
  return { ...after(release, 'step'), step };
}

export function promote(release: Release): Release {
  return after(release, 'promote');
}

/** `checksLate` says that the steps were gates, so that the checks have yet to see a pod. */
export function handOver(release: Release, checksLate: boolean): Release {
  return { ...after(release, 'handOver'), committed: true, checksLate: checksLate || undefined };
}

export function abort(release: Release, reason: string | undefined): Release {
  return { ...after(release, 'abort'), reason, skipsSteps: undefined };
}

export function reachStable(release: Release, now: string): Release {
  return withOutcome(after(release, 'reachStable'), 'Aborted', now);
}

export function retry(release: Release, now: string): Release {
  const next = after(release, 'retry');
  const again = { ...next, checksTurn: next.turn };
  if (!isAborted(release.stage)) return { ...again, committed: release.committed };
  return {
    ...again,
    step: 1,
    startedAt: now,
    attemptTurn: next.turn,
    skipsSteps: release.goesBack,
    outcome: undefined,
    endedAt: undefined,
    reason: undefined,
    measurableAt: undefined,
    checksLate: undefined,
    decisions: undefined,
  };
}

export function revert(release: Release): Release {
  return { ...after(release, 'revert'), reason: release.reason ?? 'the stable template was put back' };
}

export function leave(release: Release, reason: string): Release {
  return release.stage === 'Leaving' ? release : { ...after(release, 'leave'), reason: release.reason ?? reason };
}

export function end(release: Release, outcome: Outcome, now: string): Release {
  return withOutcome(after(release, 'end'), outcome, now);
}

/** The first outcome stands: a release that was aborted stays so, however it is closed. */
export function withOutcome(release: Release, outcome: Outcome, now: string): Release {
  return { ...release, outcome: release.outcome ?? outcome, endedAt: release.endedAt ?? now };
}

/** The decision to end the hold. It is stored before the hold goes, so that a hold which is missing without it is news. */
export function commit(release: Release): Release {
  return { ...release, committed: true };
}

/** What must be true of every release, where its type cannot say so. */
const INVARIANTS: Record<string, (release: Release) => boolean> = {
  'only a step can be paused': ({ pausedAt, stage }) => !pausedAt || stage === 'Stepping',
  'only a step that is paused can be approved': ({ approvedAt, pausedAt }) => !approvedAt || pausedAt !== undefined,
  'traffic is switched only in a promotion': ({ switchedAt, stage }) => !switchedAt || stage === 'Promoting',
  'the hold ends only after the steps': ({ committed, stage }) =>
    !committed || ['Rolling', 'Reverting', 'Aborted', 'Leaving'].includes(stage),
  'a release that is over has an outcome': ({ outcome, stage }) =>
    outcome !== undefined || (stage !== 'Aborted' && stage !== 'Ended'),
  'a release that goes forward has no outcome': ({ outcome, stage }) =>
    outcome === undefined || !['Starting', 'Stepping', 'Promoting', 'Rolling'].includes(stage),
};

/** The controller answers the error by holding this one release, with the message in its status. */
export function assertLegal(release: Release): void {
  const broken = Object.entries(INVARIANTS).find(([, holds]) => !holds(release));
  if (broken) throw new Error(`in stage ${release.stage} the rule is broken that ${broken[0]}`);
}
