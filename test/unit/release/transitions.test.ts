import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { assertLegal } from '../../../src/release/state/invariants.ts';
import { readRelease, storedRelease } from '../../../src/release/state/stored.ts';
import * as transitions from '../../../src/release/state/transitions.ts';

const { abort, approve, end, goToStep, handOver, leave, promote, reachStable, retry, revert } = transitions;
const NOW = '2030-01-01T00:00:00Z';
const stored = (stage, fields = {}) => ({ stage, step: 2, turn: 5, attemptTurn: 1, checksTurn: 1, ...fields });
const at = (stage, fields = {}) => readRelease(stored(stage, fields));

const EVENTS = [
  (release) => goToStep(release, 3),
  promote,
  (release) => handOver(release, false),
  (release) => abort(release, 'why'),
  (release) => reachStable(release, NOW),
  (release) => retry(release, NOW),
  revert,
  (release) => leave(release, 'why'),
  (release) => end(release, 'Succeeded', NOW),
  (release) => transitions.stepBack(release, 1, { pods: 2, since: NOW }),
];

// The columns are step, promote, handOver, abort, reachStable, retry, revert, leave, end and stepBack.
const CELLS = `
  Starting     Stepping Promoting -       Aborting -       Starting     Reverting Leaving Ended SteppingBack
  Stepping     Stepping Promoting -       Aborting -       Stepping     Reverting Leaving Ended SteppingBack
  Promoting    -        -         Rolling Aborting -       Promoting    Reverting Leaving Ended SteppingBack
  Rolling      -        -         -       Aborting -       Rolling      Reverting Leaving Ended SteppingBack
  SteppingBack -        -         -       Aborting -       SteppingBack Reverting Leaving Ended SteppingBack
  Aborting     -        -         -       Aborting Aborted Starting     Reverting Leaving Ended -
  Aborted      -        -         -       Aborting -       Starting     Reverting Leaving Ended -
  Reverting    -        -         -       -        -       Reverting    -         Leaving Ended -
  Leaving      -        -         -       Aborting -       Leaving      Reverting Leaving Ended -
  Ended        -        -         -       -        -       -            -         -       -     -`;

const rows = CELLS.trim()
  .split('\n')
  .map((row) => row.trim().split(/ +/));

test.for(rows)('each event in stage %s', ([stage, ...expected]) => {
  for (const [column, event] of EVENTS.entries()) {
    if (expected[column] === '-') expect(() => event(at(stage))).toThrow(`in stage ${stage} cannot take the event`);
    else expect(event(at(stage)).state.stage).toBe(expected[column]);
  }
});

test('an approval does not outlive its step', () => {
  const next = goToStep(at('Stepping', { pausedAt: NOW, approvedAt: NOW, stepDigest: 'abc' }), 3);
  expect(storedRelease(next)).toEqual(stored('Stepping', { step: 3, turn: 6 }));
});

test.for([
  [true, at('Stepping', { pausedAt: NOW })],
  [false, at('Stepping')],
  [false, at('Stepping', { pausedAt: NOW, approvedAt: NOW })],
  [false, at('Promoting', { pausedAt: NOW })],
])('only a step that is reached takes an approval, and only once: %s', ([takes, release]) => {
  expect(approve(release, NOW) !== undefined).toBe(takes);
});

const LATER = '2030-01-01T00:01:00.000Z';
const ended = { outcome: 'Aborted', endedAt: LATER };

test.for([
  stored('Starting', {
    revision: 'a',
    from: 'b',
    stableRevision: 'c',
    wroteBack: true,
    decisions: [{ verb: 'retry' }],
  }),
  stored('Stepping', { stepDigest: 'abc', pausedAt: NOW, approvedAt: LATER, approvedBy: 'someone', waived: true }),
  stored('Promoting', { switchedAt: NOW, trouble: { since: LATER, best: 2 } }),
  stored('Rolling', { committed: true, checksLate: true, measurableAt: NOW }),
  stored('Aborting', { reason: 'why', trouble: { since: LATER, best: 0, clearedAt: LATER, relapses: 2 } }),
  stored('Aborted', { committed: true, ...ended }),
  stored('Reverting', { committed: true, ...ended }),
  stored('Leaving', ended),
  stored('Ended', ended),
])('a release in stage $stage is stored as it was read', (release) => {
  expect(storedRelease(readRelease(release))).toEqual(release);
});

test('a retry after an abort is a new attempt from step 1, and any other keeps its step and its decision', () => {
  const aborted = at('Aborted', { outcome: 'Aborted', endedAt: NOW, reason: 'why', committed: true });
  expect(storedRelease(retry(aborted, NOW))).toEqual({
    stage: 'Starting',
    step: 1,
    turn: 6,
    attemptTurn: 6,
    checksTurn: 6,
    startedAt: NOW,
  });
  expect(storedRelease(retry(at('Rolling', { committed: true }), NOW))).toEqual(
    stored('Rolling', { turn: 6, checksTurn: 6, committed: true }),
  );
});

test('a release that was aborted stays so, however it is closed', () => {
  expect(storedRelease(end(revert(reachStable(at('Aborting'), NOW)), 'RolledBack', 'later'))).toMatchObject({
    outcome: 'Aborted',
    endedAt: NOW,
  });
});

test.for([
  [stored('Promoting', { pausedAt: NOW }), 'only a step can be paused'],
  [stored('Stepping', { approvedAt: NOW }), 'only a step that is paused can be approved'],
  [stored('Stepping', { switchedAt: NOW }), 'switched only in a promotion'],
  [stored('Stepping', { committed: true }), 'the hold ends only after the steps'],
  [stored('Ended'), 'is over has an outcome'],
  [stored('Rolling', { outcome: 'Aborted' }), 'goes forward has no outcome'],
  [stored('Stepping', { step: 0 }), 'steps count from 1'],
  [stored('Starting', { attemptTurn: 6 }), 'a turn that is yet to come'],
])('%j breaks the rule: %s', ([release, rule]) => {
  expect(() => assertLegal(release)).toThrow(rule);
});

test('every arrow of the diagram in the manual is a cell of the table', () => {
  const arrows = [...readFileSync('docs/architecture.md', 'utf8').matchAll(/^ +(\w+) --> (\w+): (\w+)$/gm)];
  expect(arrows.length).toBeGreaterThan(10);
  for (const [, from, to, event] of arrows) expect(transitions.TRANSITIONS[from][event]).toBe(to);
});
