import { expect, test } from 'vitest';
import { isProven, verdictsOf, withFailed } from '../../../src/api/verdicts.ts';

const ended = (revision, from, outcome) => ({ revision, from, outcome });
const history = [ended('d', 'b', 'Aborted'), ended('c', 'b', 'RolledBack'), ended('b', 'a', 'Succeeded')];

test('a Rollout in format 1 has its verdicts read from its history', () => {
  const verdicts = verdictsOf({ metadata: {}, status: { history } });
  expect(verdicts).toEqual({ version: 2, proven: ['b', 'a'], failed: ['d'] });
});

test('in format 1, a release that is being retried has not failed', () => {
  expect(verdictsOf({ metadata: {}, status: { history, release: { revision: 'd' } } }).failed).toEqual([]);
});

test('format 2 is read from the annotation, with no status', () => {
  const annotations = { 'sluice.dev/revisions': '{"version":2,"proven":["a"],"failed":["b"]}' };
  expect(verdictsOf({ metadata: { annotations } })).toEqual({ version: 2, proven: ['a'], failed: ['b'] });
});

test('a revision that was once stable and has failed since does not skip the steps', () => {
  const verdicts = verdictsOf({ metadata: {}, status: { history } });
  expect([isProven(verdicts, 'a'), isProven(withFailed(verdicts, 'a'), 'a')]).toEqual([true, false]);
});
