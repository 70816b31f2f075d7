import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, onTestFinished, test, vi } from 'vitest';
import { addLuaCommands } from '../../../src/cli/lua.ts';

async function lua(...args) {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  const program = new Command();
  addLuaCommands(program);
  try {
    await program.parseAsync(['lua', ...args], { from: 'user' });
    return { output: log.mock.calls.join('\n'), exitCode: process.exitCode ?? 0 };
  } finally {
    log.mockRestore();
    process.exitCode = undefined;
  }
}

function directoryWith(files) {
  const directory = mkdtempSync(join(tmpdir(), 'sluice-lua-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  return directory;
}

test.each(['lua', 'examples/lua-provider'])('the cases in %s pass', async (directory) => {
  expect(await lua('test', directory)).toEqual({
    output: expect.stringMatching(/^[1-9]\d* passed, 0 failed$/),
    exitCode: 0,
  });
});

test('the docs show the example as it is, and what it prints', async () => {
  const [script, input] = ['examples/lua-provider/openshift-route.lua', 'examples/lua-provider/input.yaml'];
  const docs = readFileSync('docs/lua.md', 'utf8');
  for (const file of [script, input]) expect(docs).toContain(readFileSync(file, 'utf8'));
  const { output } = await lua('run', script, '--input', input);
  expect(JSON.parse(output)).toEqual(JSON.parse(/```json\n([^`]*)```/.exec(docs)[1]));
});

test('run takes a bundled name, and prints the second table too', async () => {
  const input = '{weight: "0", mirror: {percent: 5, methods: ["*"]}, canaryService: c, namespace: ns, canaryPort: 80}';
  const { output } = await lua('run', 'higress', '--input', join(directoryWith({ input }), 'input'));
  const [annotations, extra] = output.split(/(?<=^})\n/m).map((text) => JSON.parse(text));
  expect(annotations['nginx.ingress.kubernetes.io/canary-weight']).toBe('0');
  expect(extra['higress.io/mirror-target-service']).toBe('ns/c:80');
});

test.each([
  ['return {a = 1}', 'weight: "5"', /an annotation "a" that is not a string/],
  ['return {"a"}', 'weight: "5"', /returned a list/],
  ['return obj', 'data: {spec: {a: 1}}', /returned no spec; return obj.data/],
  ['\nerror("no")', 'weight: "5"', /a\.lua:2: no$/],
  ['return {}', 'a: 1\n---\nb: 2', /has 2 documents/],
  ['return {}', 'a: 1\nweight: 5', /input:2: weight: expected a string in quotes/],
  ['return {}', 'canaryWeight: "5"', /input:1: canaryWeight: expected a number/],
  ['return {}', '{query: a, reply: {code: "200"}}', /input:1: reply.code: expected an HTTP code without quotes/],
  ['return {}', '{query: a, reply: {code: 200, body: {a: 1}}}', /input:1: reply.body: expected a string/],
  ['return {}', 'reply: {code: 200}', /give it the query or the notice too/],
  ['return {}', 'notice: {message: a}', /input:1: notice.event: expected a string/],
  ['return {}', '- 1', /input:1: the document: expected a map/],
])('run refuses %j on %j', async (script, input, error) => {
  const directory = directoryWith({ 'a.lua': script, input });
  await expect(lua('run', join(directory, 'a.lua'), '--input', join(directory, 'input'))).rejects.toThrow(error);
});

test("run gives a source's script the time, and options as the chart's values would", async () => {
  const input = join(directoryWith({ input: '{query: a, options: {accountId: 42}}' }), 'input');
  const { output } = await lua('run', 'lua.metrics.newrelic', '--input', input);
  expect(output).toMatch(/account\(id: 42\).*SINCE \d{13} UNTIL/);
});

test("the docs' script for a source passes the docs' cases", async () => {
  const [, script, cases] = /```lua\n([^`]*)```\s*```yaml\n([^`]*)```/.exec(readFileSync('docs/sources.md', 'utf8'));
  const directory = directoryWith({ 'queue.lua': script, 'queue.cases.yaml': cases });
  expect(await lua('test', directory)).toEqual({ output: '2 passed, 0 failed', exitCode: 0 });
});

test('run lists the bundled names when it finds no script', async () => {
  await expect(lua('run', 'ngnix', '--input', 'x')).rejects.toThrow(
    /ngnix: no such file; .* nginx, .* lua.metrics.datadog,/,
  );
});

test('test shows each kind of failure, and exits with 1', async () => {
  const directory = directoryWith({
    'a.lua':
      'if obj.fail then error("no") end\nreturn {count = (obj.annotations and obj.annotations.count or "") .. "i"}',
    'a.cases.yaml': `cases:
      - {name: right, input: {fail: true}, error: "no"}
      - {name: wrong output, input: {}, output: {count: x, a/b: c}}
      - {name: wrong error, input: {fail: true}, error: other}
      - {name: no error, input: {}, error: "no"}
      - {name: an error, input: {fail: true}, output: {}}
      - {name: never settles, input: {}, output: {count: i}}`,
  });
  const { output, exitCode } = await lua('test', directory);
  expect(exitCode).toBe(1);
  expect(output.replaceAll(`${directory}/`, '').split('\n\n')).toEqual([
    'FAIL a.cases.yaml:3: wrong output\n  - output.count: "x"\n  + output.count: "i"\n  - output[a/b]: "c"',
    'FAIL a.cases.yaml:4: wrong error\n  - error containing: other\n  + error: a.lua:1: no',
    'FAIL a.cases.yaml:5: no error\n  - error containing: no\n  + output: {"count":"i"}',
    'FAIL a.cases.yaml:6: an error\n  - no error\n  + error: a.lua:1: no',
    expect.stringMatching(/^FAIL a.cases.yaml:7: never settles\n.*must not change its own result.*\n.*"i"\n.*"ii"$/),
    '1 passed, 5 failed (- expected, + actual)',
  ]);
});

test.each([
  [{}, /has no cases/],
  [{ 'a.cases.yaml': 'cases: []' }, /a\.lua: no such file/],
  [
    { 'a.lua': '', 'a.cases.yaml': 'cases:\n- {name: a, input: {}}' },
    /yaml:2: cases.0: expected either output or error/,
  ],
  [{ 'a.lua': '', 'a.cases.yaml': 'cases:\n- {name: a, input: {}, error: a, ouput: {}}' }, /yaml:2: .*"ouput"/],
])('test refuses the directory %j', async (files, error) => {
  await expect(lua('test', directoryWith(files))).rejects.toThrow(error);
});
