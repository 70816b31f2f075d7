/** Every `State` is made here, and every change of stage goes by the table. docs/architecture.md draws it. */
import { isAborted } from '../../api/rollout.ts';
import type { Act, Outcome, Stage } from '../../api/status.ts';
import { endingOf, type Ending, type Release, type State } from './release.ts';

const MOST_ACTS = 60;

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
  /** The same, where a revert takes the steps. Then each of those steps. */
  | 'stepBack'
  /** The template goes to Kubernetes with no more steps, as when the Rollout is disabled. */
  | 'leave'
  | 'end';

/** The user can cause these at any moment, by a write to the workload or the Rollout. */
const BY_WRITES = { revert: 'Reverting', leave: 'Leaving', end: 'Ended' } as const;
/** And these until it has been aborted. */
const BEFORE_ABORT = { abort: 'Aborting', stepBack: 'SteppingBack', ...BY_WRITES } as const;

/** The stage that each event leads to. A cell that is missing is a fault in Sluice. */
export const TRANSITIONS: Record<Stage, Partial<Record<Event, Stage>>> = {
  Starting: { step: 'Stepping', promote: 'Promoting', retry: 'Starting', ...BEFORE_ABORT },
  Stepping: { step: 'Stepping', promote: 'Promoting', retry: 'Stepping', ...BEFORE_ABORT },
  Promoting: { handOver: 'Rolling', retry: 'Promoting', ...BEFORE_ABORT },
  Rolling: { retry: 'Rolling', ...BEFORE_ABORT },
  SteppingBack: { retry: 'SteppingBack', ...BEFORE_ABORT },
  Aborting: { reachStable: 'Aborted', abort: 'Aborting', retry: 'Starting', ...BY_WRITES },
  Aborted: { abort: 'Aborting', retry: 'Starting', ...BY_WRITES },
  Reverting: { retry: 'Reverting', leave: 'Leaving', end: 'Ended' },
  Leaving: { abort: 'Aborting', retry: 'Leaving', revert: 'Reverting', end: 'Ended' },
  Ended: {},
};

/** Each transition begins a turn, with nothing granted and no clock running. */
function after(release: Release, event: Event, state: State): Release {
  const { stage } = release.state;
  if (TRANSITIONS[stage][event] !== state.stage) {
    throw new Error(`a release in stage ${stage} cannot take the event ${event}`);
  }
  const number = release.turn.number + 1;
  // A failure that was waived must not count against the next step.
  const checksTurn = release.turn.waived ? number : release.checksTurn;
  return { ...release, state, turn: { number }, checksTurn };
}

/** `lastTurn` is that of the release before, so that no request for it can count for this one. */
export function begin(
  facts: Omit<Release, 'state' | 'turn' | 'attemptTurn' | 'checksTurn' | 'step'>,
  lastTurn: number,
): Release {
  const number = lastTurn + 1;
  return { ...facts, state: { stage: 'Starting' }, turn: { number }, attemptTurn: number, checksTurn: number, step: 1 };
}

export function goToStep(release: Release, step: number): Release {
  return { ...after(release, 'step', { stage: 'Stepping' }), step };
}

export function promote(release: Release): Release {
  return after(release, 'promote', { stage: 'Promoting' });
}

export function handOver(release: Release, checksLate: boolean): Release {
  return after(release, 'handOver', { stage: 'Rolling', checksLate });
}

export function abort(release: Release, reason: string | undefined): Release {
  return {
    ...after(release, 'abort', { stage: 'Aborting', ending: endingOf(release) }),
    reason,
    skipsSteps: undefined,
  };
}

export function reachStable(release: Release, now: string): Release {
  const ending = firstEnding(release, 'Aborted', now);
  return after(release, 'reachStable', { stage: 'Aborted', committed: false, ending });
}

export function retry(release: Release, now: string): Release {
  const { state } = release;
  const number = release.turn.number + 1;
  if (!isAborted(state)) {
    const afresh = state.stage === 'Stepping' || state.stage === 'Promoting' ? { stage: state.stage } : state;
    return { ...after(release, 'retry', afresh), checksTurn: number, clearedAt: undefined, promotedAt: undefined };
  }
  return {
    ...after(release, 'retry', { stage: 'Starting' }),
    attemptTurn: number,
    checksTurn: number,
    step: 1,
    startedAt: now,
    skipsSteps: release.goesBack,
    reason: undefined,
    measurableAt: undefined,
    clearedAt: undefined,
    promotedAt: undefined,
    waivedFreezes: undefined,
    acts: undefined,
  };
}

export function stepBack(release: Release, step: number, from: { pods: number; since: string }): Release {
  return { ...after(release, 'stepBack', { stage: 'SteppingBack', pods: from.pods, since: from.since }), step };
}

export function revert(release: Release): Release {
  const next = after(release, 'revert', { stage: 'Reverting', committed: false, ending: endingOf(release) });
  return { ...next, reason: release.reason ?? 'the stable template was put back' };
}

/** With `ending`, the candidate is known to have failed although the release is not over. */
export function leave(release: Release, reason: string, ending?: Ending): Release {
  if (release.state.stage === 'Leaving') return release;
  const next = after(release, 'leave', { stage: 'Leaving', committed: false, ending: endingOf(release) ?? ending });
  return { ...next, reason: release.reason ?? reason };
}

export function end(release: Release, outcome: Outcome, now: string): Release {
  return after(release, 'end', { stage: 'Ended', ending: firstEnding(release, outcome, now) });
}

/** The end of a release whose workload was deleted. */
export function abandon(release: Release, now: string): Release {
  const outcome = isAborted(release.state) ? 'Aborted' : 'Abandoned';
  return end({ ...release, reason: release.reason ?? 'the workload was deleted' }, outcome, now);
}

function firstEnding(release: Release, outcome: Outcome, now: string): Ending {
  return endingOf(release) ?? { outcome, at: now };
}

// These happen within a stage, and within a turn. Their types say in which.

type AtStep = 'Stepping' | 'SteppingBack';

/** Notes what the step asks for as it begins. */
export function identifyStep(release: Release<'Stepping'>, stepDigest: string): Release<'Stepping'> {
  return { ...release, state: { ...release.state, stepDigest } };
}

export function reachStep<In extends AtStep>(release: Release<In>, now: string): Release<In> {
  return { ...release, state: { ...release.state, reached: { at: now } } };
}

/** Its pause and its approval go with it. */
export function loseStep(release: Release<'Stepping'>): Release<'Stepping'> {
  return { ...release, state: { ...release.state, reached: undefined } };
}

/** Undefined unless a step is reached and not yet approved. */
export function approve(release: Release, now: string): Release<AtStep> | undefined {
  const { state } = release;
  if (!('reached' in state) || !state.reached || state.reached.approvedAt) return undefined;
  return { ...release, state: { ...state, reached: { ...state.reached, approvedAt: now } } };
}

/** With no time, the switch has been undone. */
export function switchAt(release: Release<'Promoting'>, switchedAt: string | undefined): Release<'Promoting'> {
  return { ...release, state: { stage: 'Promoting', switchedAt } };
}

export function commit(release: Release<'Reverting' | 'Leaving' | 'Aborted'>): Release {
  return { ...release, state: { ...release.state, committed: true } };
}

export function uncommit(release: Release<'Reverting' | 'Leaving' | 'Aborted'>): Release {
  return { ...release, state: { ...release.state, committed: false } };
}

export function noted(release: Release, act: Act): Release {
  return { ...release, acts: [...(release.acts ?? []), act].slice(-MOST_ACTS) };
}
