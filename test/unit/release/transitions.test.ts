import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as transitions from '../../../src/release/transitions.ts';

const { abort, assertLegal, end, goToStep, handOver, leave, promote, reachStable, retry, revert } = transitions;
const NOW = '2030-01-01T00:00:00Z';
const at = (stage, fields = {}) => ({ stage, step: 2, turn: 5, attemptTurn: 1, checksTurn: 1, ...fields });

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
];

// The columns are step, promote, handOver, abort, reachStable, retry, revert, leave and end.
const CELLS = `
  Starting   Stepping Promoting -       Aborting -       Starting  Reverting Leaving Ended
  Stepping   Stepping Promoting -       Aborting -       Stepping  Reverting Leaving Ended
  Promoting  -        -         Rolling Aborting -       Promoting Reverting Leaving Ended
  Rolling    -        -         -       Aborting -       Rolling   Reverting Leaving Ended
  Aborting   -        -         -       Aborting Aborted Starting  Reverting Leaving Ended
  Aborted    -        -         -       Aborting -       Starting  Reverting Leaving Ended
  Reverting  -        -         -       -        -       Reverting -         Leaving Ended
  Leaving    -        -         -       Aborting -       Leaving   Reverting Leaving Ended
  Ended      -        -         -       -        -       -         -         -       -`;

const rows = CELLS.trim()
  .split('\n')
  .map((row) => row.trim().split(/ +/));

test.for(rows)('each event in stage %s', ([stage, ...expected]) => {
  for (const [column, event] of EVENTS.entries()) {
    if (expected[column] === '-') expect(() => event(at(stage))).toThrow(`in stage ${stage} cannot take the event`);
    else expect(event(at(stage)).stage).toBe(expected[column]);
  }
});

test('an approval does not outlive its step', () => {
  const next = goToStep(at('Stepping', { pausedAt: NOW, approvedAt: NOW, stepDigest: 'abc' }), 3);
  expect(next).toEqual(at('Stepping', { step: 3, turn: 6 }));
});

test('a retry after an abort is a new attempt from step 1, and any other keeps its step and its decision', () => {
  const aborted = at('Aborted', { outcome: 'Aborted', endedAt: NOW, reason: 'why', committed: true });
  expect(retry(aborted, NOW)).toEqual({
    stage: 'Starting',
    step: 1,
    turn: 6,
    attemptTurn: 6,
    checksTurn: 6,
    startedAt: NOW,
  });
  expect(retry(at('Rolling', { committed: true }), NOW)).toEqual(
    at('Rolling', { turn: 6, checksTurn: 6, committed: true }),
  );
});

test('a release that was aborted stays so, however it is closed', () => {
  expect(end(revert(reachStable(at('Aborting'), NOW)), 'RolledBack', 'later')).toMatchObject({
    outcome: 'Aborted',
    endedAt: NOW,
  });
});

test.for([
  [at('Promoting', { pausedAt: NOW }), 'only a step can be paused'],
  [at('Stepping', { approvedAt: NOW }), 'only a step that is paused can be approved'],
  [at('Stepping', { switchedAt: NOW }), 'switched only in a promotion'],
  [at('Stepping', { committed: true }), 'the hold ends only after the steps'],
  [at('Ended'), 'is over has an outcome'],
  [at('Rolling', { outcome: 'Aborted' }), 'goes forward has no outcome'],
])('%j breaks the rule: %s', ([release, rule]) => {
  expect(() => assertLegal(release)).toThrow(rule);
});

test('every arrow of the diagram in the manual is a cell of the table', () => {
  const arrows = [...readFileSync('docs/architecture.md', 'utf8').matchAll(/^ +(\w+) --> (\w+): (\w+)$/gm)];
  expect(arrows.length).toBeGreaterThan(10);
  for (const [, from, to, event] of arrows) expect(transitions.TRANSITIONS[from][event]).toBe(to);
});
