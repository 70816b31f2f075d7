// The order in which the sandbox runs calls. The threads are stand-ins, which answer when they are told to.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Sandbox } from '../../../src/lua/sandbox.ts';

let threads;
let sandbox;
let broken;

vi.mock('../../../src/lua/thread.ts', () => ({
  Thread: class {
    alive = true;
    input;
    answer;
    constructor() {
      if (broken) throw new Error('no more threads');
      threads.push(this);
    }
    run({ input }) {
      this.input = input;
      return new Promise((resolve) => (this.answer = resolve));
    }
    async stop() {
      this.alive = false;
    }
  },
}));

beforeEach(() => {
  vi.useFakeTimers();
  [threads, sandbox, broken] = [[], new Sandbox(), false];
});
afterEach(() => vi.useRealTimers());

/** `call` is the script's name, and a number. */
const run = (call, options = {}) =>
  sandbox.run({ script: { name: call.split(' ')[0], source: '' }, input: call }, options);
const running = () => threads.flatMap(({ input }) => input ?? []).sort((a, b) => a.localeCompare(b));

async function finish(call) {
  const thread = threads.find(({ input }) => input === call);
  thread.input = undefined;
  thread.answer({ ok: true, value: call });
  await vi.advanceTimersByTimeAsync(0);
}

test('a call never waits for a less urgent one, even of the same script', async () => {
  for (const n of [1, 2, 3]) void run(`a ${n}`, { urgency: 'idle' });
  for (const n of [4, 5]) void run(`a ${n}`, { urgency: 'releasing' });
  const back = run('a 6', { urgency: 'goingBack' });
  expect(running()).toEqual(['a 1', 'a 4', 'a 6']);
  await finish('a 6');
  expect(await back).toEqual({ ok: true, value: 'a 6' });
  await finish('a 1');
  expect(running()).toEqual(['a 2', 'a 4']);
  expect(threads).toHaveLength(3);
});

test('scripts of one urgency take turns', async () => {
  for (const call of ['a 1', 'a 2', 'a 3', 'a 4', 'b 1', 'b 2']) void run(call);
  for (const call of ['a 1', 'a 2', 'b 1', 'a 3', 'b 2', 'a 4']) {
    expect(running()).toEqual([call]);
    await finish(call);
  }
  expect(threads).toHaveLength(1);
});

test('a call that is withdrawn while it waits is never run', async () => {
  const request = new AbortController();
  const [first, second] = ['a 1', 'a 2'].map((call) => run(call, { signal: request.signal }));
  void run('a 3');
  request.abort();
  await finish('a 1');
  expect(running()).toEqual(['a 3']);
  expect([await first, await second]).toMatchObject([{ ok: true }, { ok: false, transient: true }]);
});

test('a thread that cannot start is a failure of the sandbox, and the next call tries again', async () => {
  broken = true;
  expect(await run('a 1')).toEqual({
    ok: false,
    error: 'a: the sandbox could not start: no more threads',
    transient: true,
  });
  broken = false;
  void run('a 2');
  await vi.advanceTimersByTimeAsync(0);
  expect(running()).toEqual(['a 2']);
});

test('spare threads end after a while, but not one that has a call', async () => {
  for (const urgency of ['idle', 'releasing', 'goingBack']) void run(urgency, { urgency });
  await finish('goingBack');
  await vi.advanceTimersByTimeAsync(60_000);
  await finish('idle');
  await vi.advanceTimersByTimeAsync(60_000);
  expect(threads.filter(({ alive }) => alive).map(({ input }) => input)).toEqual(['releasing']);
});
