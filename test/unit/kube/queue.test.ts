import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ApiError } from '../../../src/kube/errors.ts';
import { WorkQueue } from '../../../src/kube/queue.ts';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const advance = (ms) => vi.advanceTimersByTimeAsync(ms);
const work = () => new Promise((resolve) => setTimeout(resolve, 1000));

function setUp(workers, handle) {
  const passes = [];
  const onError = vi.fn();
  const record = (key) => {
    passes.push({ key, atMs: Date.now() });
    return handle(key);
  };
  return {
    queue: new WorkQueue({ workers, handle: record, onError }),
    passes,
    onError,
    keys: () => passes.map(({ key }) => key),
  };
}

test('a key added during its pass runs once more, afterwards', async () => {
  const { queue, keys } = setUp(4, work);
  queue.add('a');
  queue.add('a');
  await advance(10);
  for (const key of ['a', 'a', 'b']) queue.add(key);
  await advance(10);
  expect(keys()).toEqual(['a', 'b']);
  await advance(10_000);
  expect(keys()).toEqual(['a', 'b', 'a']);
  expect([queue.depth, vi.getTimerCount()]).toEqual([0, 0]);
});

test('urgent keys go first, and no more run than there are workers', async () => {
  const { queue, keys } = setUp(2, work);
  for (const key of ['a', 'b', 'c', 'd']) queue.add(key);
  queue.add('d', { urgent: true });
  queue.add('d');
  await advance(10);
  expect([keys(), queue.depth]).toEqual([['d', 'a'], 2]);
  await advance(10_000);
  expect(keys()).toEqual(['d', 'a', 'b', 'c']);
});

test("each pass replaces its key's timer", async () => {
  const times = [1000, 5000, 9000, undefined];
  const { queue, passes } = setUp(1, async () => times.shift());
  queue.add('a');
  await advance(500);
  queue.add('a');
  await advance(5500);
  queue.add('a');
  await advance(60_000);
  expect(passes.map(({ atMs }) => Math.round(atMs / 100) * 100)).toEqual([0, 500, 5000, 6000]);
});

test("a time beyond the range of Node's timers does not spin", async () => {
  const { queue, passes } = setUp(1, async () => 2 ** 32);
  queue.add('a');
  await advance(1000);
  expect(passes).toHaveLength(1);
});

test('failures back off to 10 s, and a success starts that over', async () => {
  let failing = true;
  const failure = new Error('no');
  const { queue, passes, onError } = setUp(1, async () => (failing ? Promise.reject(failure) : undefined));
  const gaps = () => passes.slice(1).map(({ atMs }, index) => Math.round((atMs - passes[index].atMs) / 50) * 50);
  queue.add('a');
  await advance(35_000);
  expect(gaps()).toEqual([50, 100, 200, 400, 800, 1600, 3200, 6400, 10_000, 10_000]);
  expect(onError).toHaveBeenCalledWith(failure, 'a');
  failing = false;
  await advance(10_000);
  failing = true;
  queue.add('a');
  await advance(100);
  expect(gaps().at(-1)).toBe(50);
});

test('a retry waits for as long as the server asked', async () => {
  const busy = Object.assign(new ApiError(429, 'TooManyRequests', 'busy'), { retryAfterMs: 40_000 });
  const { queue, passes } = setUp(1, () => Promise.reject(busy));
  queue.add('a');
  await advance(39_000);
  expect(passes).toHaveLength(1);
  await advance(2000);
  expect(passes).toHaveLength(2);
});

test('other work runs between the passes of a burst', async () => {
  const order = [];
  const { queue } = setUp(16, async (key) => {
    order.push(key);
    setImmediate(() => order.push('other'));
  });
  for (const key of ['a', 'b', 'c']) queue.add(key);
  await advance(100);
  expect(order).toEqual(['a', 'other', 'b', 'other', 'c', 'other']);
});

test('stop waits for running passes, and leaves no timer', async () => {
  const { queue, keys } = setUp(1, () => work().then(() => Date.now() + 60_000));
  queue.add('a');
  queue.add('b');
  await advance(10);
  const stopped = vi.fn();
  void queue.stop().then(stopped);
  queue.add('c');
  await advance(10);
  expect(stopped).not.toHaveBeenCalled();
  await advance(2000);
  expect([stopped.mock.calls.length, keys(), vi.getTimerCount()]).toEqual([1, ['a'], 0]);
});

test('a key that can wait shares one pass, and none at all if another comes first', async () => {
  const { queue, passes } = setUp(4, async () => undefined);
  for (const key of ['a', 'b']) queue.add(key, { withinMs: 100 });
  await advance(60);
  queue.add('a', { withinMs: 100 });
  queue.add('b');
  await advance(1000);
  expect(passes.map(({ key, atMs }) => [key, Math.floor(atMs / 10) * 10])).toEqual([
    ['b', 60],
    ['a', 100],
  ]);
});

test('a key that can wait is not lost to a pass that began before it was added', async () => {
  const { queue, keys } = setUp(4, work);
  queue.add('a');
  await advance(10);
  queue.add('a', { withinMs: 100 });
  await advance(5000);
  expect(keys()).toEqual(['a', 'a']);
});
