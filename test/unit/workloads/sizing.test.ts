import fc from 'fast-check';
import { expect, test } from 'vitest';
import { boundsOf, nextSizes, sum } from '../../../src/workloads/sizing.ts';

const rolling = (maxSurge, maxUnavailable) => ({ type: 'RollingUpdate', rollingUpdate: { maxSurge, maxUnavailable } });
const sized = ([requested, available, wanted]) => ({ requested, available, wanted });

test.for([
  ['the defaults, surge rounded up and unavailability down', undefined, 10, [13, 8]],
  ['numbers', rolling(2, 1), 10, [12, 9]],
  ['one replica', undefined, 1, [2, 1]],
  ['limits that both round to 0', rolling(0, '10%'), 5, [5, 4]],
  ['Recreate', { type: 'Recreate' }, 10, [10, 0]],
])('bounds from %s', ([, strategy, replicas, [mostPods, leastAvailable]]) => {
  expect(boundsOf(strategy, replicas)).toEqual({ mostPods, leastAvailable });
});

// A set is [requested, available, wanted]: the candidate, then stable. 10 replicas, a surge of 1, none unavailable.
test.for([
  ['surge comes first', [0, 0, 2], [10, 10, 8], [1, 10]],
  ['a pod that never starts costs stable nothing', [1, 0, 2], [10, 10, 8], [1, 10]],
  ["a spare pod's place is used at once", [1, 1, 2], [10, 10, 8], [2, 9]],
  ['the step is reached', [2, 2, 2], [9, 9, 8], [2, 8]],
  ['broken pods go at once', [0, 0, 2], [10, 7, 8], [2, 8]],
  ['a broken candidate makes room for stable', [2, 0, 0], [8, 8, 10], [0, 10]],
  ['pods above the size of their set do not count', [2, 2, 5], [8, 10, 5], [3, 8]],
  ['an empty set gets its first pod without room', [0, 0, 2], [11, 11, 11], [1, 11]],
])('%s', ([, candidate, stable, sizes]) => {
  expect(nextSizes([candidate, stable].map(sized), { mostPods: 11, leastAvailable: 10 })).toEqual(sizes);
});

test('a pod that one of two watches shows as available is not removed as idle', () => {
  const sets = [{ ...sized([1, 0, 0]), disputed: 1 }, sized([2, 0, 2])];
  expect(nextSizes(sets, { mostPods: 3, leastAvailable: 2 })).toEqual([1, 2]);
});

const upTo = (max) => fc.integer({ min: 0, max });
const limit = fc.oneof(
  upTo(5),
  upTo(100).map((percent) => `${percent}%`),
);
const strategies = fc.tuple(limit, limit).map(([surge, unavailable]) => rolling(surge, unavailable));
const seeded = { seed: 1, numRuns: 1000 };

test('from any state, a move goes towards the wanted sizes and within the bounds', () => {
  const anySets = fc.array(fc.tuple(upTo(20), upTo(20), upTo(20)).map(sized), { maxLength: 4 });
  const property = fc.property(anySets, strategies, upTo(30), (sets, strategy, replicas) => {
    const bounds = boundsOf(strategy, replicas);
    const [before, after] = [sets.map((set) => set.requested), nextSizes(sets, bounds)];
    const serving = (sizes) => sum(sets.map((set, i) => Math.min(set.available, set.requested, sizes[i])));
    const started = after.filter((size, i) => size === 1 && before[i] === 0).length;
    for (const [i, { requested, wanted }] of sets.entries()) {
      expect(after[i]).toBeGreaterThanOrEqual(Math.min(requested, wanted));
      expect(after[i]).toBeLessThanOrEqual(Math.max(requested, wanted));
    }
    expect(serving(after)).toBeGreaterThanOrEqual(Math.min(serving(before), bounds.leastAvailable));
    expect(sum(after) - started).toBeLessThanOrEqual(Math.max(sum(before), bounds.mostPods));
  });
  fc.assert(property, seeded);
});

test('with pods that start, every step is reached', () => {
  const property = fc.property(strategies, upTo(30), upTo(30), upTo(30), (strategy, replicas, first, second) => {
    const split = (count) => [Math.min(count, replicas), replicas - Math.min(count, replicas)];
    const wanted = split(second);
    let sizes = split(first);
    for (let moves = 0; moves <= replicas; moves++) {
      const sets = sizes.map((size, i) => sized([size, size, wanted[i]]));
      sizes = nextSizes(sets, boundsOf(strategy, replicas));
    }
    expect(sizes).toEqual(wanted);
  });
  fc.assert(property, seeded);
});
