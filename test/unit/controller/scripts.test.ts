import { afterEach, expect, test, vi } from 'vitest';
import { FAILURE_KEPT_MS, Scripts } from '../../../src/controller/scripts.ts';

const own = { classType: 'own' };
const sources = (source) => () => ({ 'lua.traffic.routing.ingress.own': source });

afterEach(() => vi.useRealTimers());

test('a call may depend on another’s result, and runs again only when its script changes', async () => {
  const run = vi.fn(async ({ input }) => ({ ok: true, value: input.n + 1 }));
  const scripts = new Scripts(run);
  const twice = (runScript) => {
    const first = runScript(own, { n: 1 });
    return first.ok ? runScript(own, { n: first.value }) : first;
  };
  expect(await scripts.resolve(sources('a'), twice)).toEqual({ ok: true, value: 3 });
  await scripts.resolve(sources('a'), twice);
  expect(run).toHaveBeenCalledTimes(2);
  await scripts.resolve(sources('b'), twice);
  expect(run).toHaveBeenCalledTimes(4);
});

test('a failure of the sandbox is kept for a while, and then tried again', async () => {
  vi.useFakeTimers();
  const run = vi
    .fn()
    .mockResolvedValueOnce({ ok: false, error: 'no thread', transient: true })
    .mockResolvedValue({ ok: true });
  const scripts = new Scripts(run);
  const succeeds = () => scripts.resolve(sources('a'), (runScript) => runScript(own, {}).ok);
  expect([await succeeds(), await succeeds()]).toEqual([false, false]);
  vi.advanceTimersByTime(FAILURE_KEPT_MS);
  expect(await succeeds()).toBe(true);
});

test('a script’s own failure is final', async () => {
  vi.useFakeTimers();
  const run = vi.fn().mockResolvedValue({ ok: false, error: 'a loop' });
  const scripts = new Scripts(run);
  await scripts.resolve(sources('a'), (runScript) => runScript(own, {}));
  vi.advanceTimersByTime(100 * FAILURE_KEPT_MS);
  await scripts.resolve(sources('a'), (runScript) => runScript(own, {}));
  expect(run).toHaveBeenCalledTimes(1);
});
