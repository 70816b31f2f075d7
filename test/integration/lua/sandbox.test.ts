import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Sandbox } from '../../../src/lua/sandbox.ts';

let sandbox;
beforeEach(() => {
  sandbox = new Sandbox();
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  return sandbox.close();
});

const run = (source, name = 'mine.lua', input = { n: 1 }) => sandbox.run({ script: { name, source }, input });
const SOUND = { ok: true, value: { n: 1 } };
const LOOP = 'while true do end';

/** Runs a program with the built sandbox in a process of its own, and gives what it prints. */
async function inProcess(program) {
  const imports = `
    import { findScript } from './dist/lua/providers.js';
    import { Sandbox } from './dist/lua/sandbox.js';`;
  const args = ['--input-type=module', '-e', imports + program];
  return (await promisify(execFile)(process.execPath, args, { timeout: 25_000 })).stdout;
}

test('a correct script does not fail while its process gets no CPU', async () => {
  const printed = await inProcess(`
    import { execSync } from 'node:child_process';
    const sandbox = new Sandbox();
    const run = (source) => sandbox.run({ script: { name: 'mine.lua', source }, input: {} });
    await run('return obj');
    const result = run('for i = 1, 3e6 do end return obj');
    await new Promise(setImmediate);
    execSync(\`kill -STOP \${process.pid}; sleep 2; kill -CONT \${process.pid}\`);
    console.log(JSON.stringify(await result));`);
  expect(JSON.parse(printed)).toEqual({ ok: true, value: {} });
});

test('a thread is given up for the CPU time that has passed, never for the time on the clock', async () => {
  vi.useFakeTimers();
  const patient = run('return obj');
  vi.advanceTimersByTime(3_600_000);
  expect(await patient).toEqual(SOUND);

  const stuck = run(LOOP);
  const { user, system } = process.cpuUsage();
  vi.spyOn(process, 'cpuUsage').mockReturnValue({ user: user + 61e6, system });
  vi.advanceTimersByTime(1000);
  const error = 'mine.lua: the sandbox gave no answer in 60 s of CPU time';
  expect(await stuck).toEqual({ ok: false, error, transient: true });
  expect(await run('return obj')).toEqual(SOUND);
});

test('a script is stopped at the same point in a new thread and in a used one, and for good', async () => {
  const source = `string.rep("", 19.5e6) while true do\n${'x = 1\n'.repeat(500)}end`;
  const first = await run(source);
  expect(first).toStrictEqual({ ok: false, error: expect.stringMatching(/^mine.lua:\d+: took more than 20 million/) });
  expect(await run(source)).toEqual(first);
});

test('the limit on memory comes before the end of the heap', async () => {
  const { error } = await run('local t = {} for i = 1, 1e9 do t["k" .. i] = type(i) end');
  expect(error).toMatch(/^mine.lua:1: used more than its memory limit/);
});

test('calls made at once each get their own result', async () => {
  const inputs = Array.from({ length: 50 }, (_, n) => ({ n }));
  const results = await Promise.all(inputs.map((input) => run('return obj', `script ${input.n % 3}`, input)));
  expect(results.map(({ value }) => value)).toEqual(inputs);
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
  const printed = await inProcess(`
    import { Session } from 'node:inspector';
    const { ok } = await new Sandbox().run({ script: findScript({ classType: 'nginx' }, {}), input: { weight: '5' } });
    const session = new Session();
    const files = [];
    session.connect();
    session.on('Debugger.scriptParsed', ({ params }) => files.push(params.url)).post('Debugger.enable');
    console.log(ok, ['sandbox', 'fengari'].map((name) => files.some((file) => file.includes(name))).join(' '));`);
  expect(printed).toBe('true true false\n');
});
