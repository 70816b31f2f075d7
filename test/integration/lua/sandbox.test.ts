import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { Sandbox } from '../../../src/lua/sandbox.ts';

let sandbox;
beforeEach(() => {
  sandbox = new Sandbox();
});
afterEach(() => sandbox.close());

const run = (source, name = 'mine.lua', input = { n: 1 }) => sandbox.run({ script: { name, source }, input });
const SOUND = { ok: true, value: { n: 1 } };
const LOOP = 'while true do end';

test.each([
  ['a loop inside pcall', 'while true do pcall(function() while true do end end) end', 'ran for more than 1 s'],
  ['a loop in an error handler', 'xpcall(error, function() while true do end end)', 'ran for more than 1 s'],
  ['a slow pattern', 'string.find(("a"):rep(40), ("a*"):rep(20) .. "b")', 'ran for more than 1 s'],
  [
    'a doubling string',
    'local s = "x" while true do pcall(function() s = s .. s end) end',
    'used more than its memory',
  ],
  ['one huge string', 'pcall(string.rep, "x", 3e8) return obj', 'used more than its memory'],
  // Which limit comes first depends on the machine.
  ['a growing table', 'local t = {} while true do t = {t, {}, {}, {}, {}} end', '(used more than its memory|ran for)'],
  [
    'endless recursion',
    'local function f() return 1 + f() end f()',
    '(used more than its memory|ran for|stack overflow)',
  ],
])('%s is stopped, with its line, and the next call works', async (_, source, cause) => {
  expect((await run(`\n${source}`)).error).toMatch(new RegExp(`^mine.lua:2: ${cause}`));
  expect(await run('return obj')).toEqual(SOUND);
});

test('the memory limit is for each call', async () => {
  for (let call = 0; call < 5; call++) {
    expect(await run('local s = ("x"):rep(1e3):rep(1e4) return obj')).toEqual(SOUND);
  }
});

test('a script that loops is overtaken by others, and time in the queue does not count', async () => {
  const finished = [];
  const loops = Array.from({ length: 6 }, () => run(LOOP, 'loop').then(() => finished.push('loop')));
  const sameScript = run('return obj', 'loop');
  expect(await run('return obj', 'other')).toEqual(SOUND);
  // On one thread all six would have come first.
  expect(finished.length).toBeLessThanOrEqual(2);
  expect(await sameScript).toEqual(SOUND);
  await Promise.all(loops);
});

test('calls made at once each get their own result', async () => {
  const inputs = Array.from({ length: 50 }, (_, n) => ({ n }));
  const results = await Promise.all(inputs.map((input) => run('return obj', `script ${input.n % 3}`, input)));
  expect(results.map(({ value }) => value)).toEqual(inputs);
});

test('a busy main thread does not turn an answer into a timeout', async () => {
  await run('return obj');
  const result = run('return obj');
  await Promise.resolve();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
  expect(await result).toEqual(SOUND);
});

test('input that cannot be sent is an error and not a rejection', async () => {
  expect((await run('return obj', 'mine.lua', { f: () => 1 })).error).toMatch(/^mine.lua: .*could not be cloned/);
  expect(await run('return obj')).toEqual(SOUND);
});

test('closing answers running, waiting and later calls', async () => {
  const calls = [run(LOOP), run(LOOP)];
  await sandbox.close();
  for (const result of await Promise.all([...calls, run(LOOP)])) expect(result.error).toMatch(/the sandbox is closed$/);
});

test('an open sandbox lets the process end, and fengari stays out of the main thread', async () => {
  const program = `
    import { createRequire } from 'node:module';
    import { findScript } from './dist/lua/providers.js';
    import { Sandbox } from './dist/lua/sandbox.js';
    const { ok } = await new Sandbox().run({ script: findScript({ classType: 'nginx' }, {}), input: { weight: '5' } });
    console.log(ok, Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('fengari')));`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], {
    timeout: 20_000,
  });
  expect(stdout).toBe('true false\n');
});
