import { expect, test } from 'vitest';
import { evaluate } from '../../../src/lua/evaluate.ts';
import { bundledScript } from '../../../src/lua/providers.ts';

const run = (source) => evaluate({ script: { name: 'mine.lua', source }, input: {} });
const STEPS = 'took more than 20 million steps';
const MEMORY = 'used more than its memory limit';
const LONG = '("a"):rep(1e3):rep(1e4)';

test.each([
  ['a loop inside pcall', 'while true do pcall(function() while true do end end) end', STEPS],
  ['a loop in an error handler', 'xpcall(error, function() while true do end end) return obj', STEPS],
  ['a slow pattern', 'pcall(string.find, ("a"):rep(40), ("a*"):rep(20) .. "b") return obj', STEPS],
  ['a slow plain search', '("a"):rep(1e6):find(("a"):rep(5e5) .. "b", 1, true)', STEPS],
  ['searching a long string', `local s = ${LONG} for i = 1, 1e3 do s:find("b", 1, true) end`, STEPS],
  ['comparing long strings', `local a = ${LONG} local b = a .. "b" for i = 1, 1e3 do x = a < b end`, STEPS],
  ['repeating nothing', 'string.rep("", 2e9)', STEPS],
  ['sorting without end', 'table.sort(setmetatable({}, {__len = function() return 2e9 end}), rawequal)', STEPS],
  ['slow compiling', 'loadstring("return " .. ("a or "):rep(1e5) .. "a")', STEPS],
  ['encoding', 'local t = {("x"):rep(1e6)} for i = 1, 50 do json.encode(t) end', STEPS],
  ['decoding', 'local s = (" "):rep(1e6) for i = 1, 50 do json.decode(s) end', STEPS],
  ['a doubling string', 'local s = "x" while true do pcall(function() s = s .. s end) end', MEMORY],
  ['one huge string', 'pcall(string.rep, "x", 3e8) return obj', MEMORY],
  ['copying a string', `local s = ${LONG} for i = 1, 50 do s:sub(2) end`, MEMORY],
  ['nesting tables', 'local t = {} while true do t = {t, {}, {}, {}, {}} end', MEMORY],
  ['a growing table', 'local t = {} for i = 1, 1e6 do t[i] = i end', MEMORY],
  ['nesting functions', 'local f for i = 1, 1e6 do local g = f f = function() return g end end', MEMORY],
  ['endless recursion', 'local function f() return 1 + f() end f()', 'stack overflow'],
])('%s is stopped, with its line, and the next call works', (_, source, cause) => {
  expect(run(`\n${source}`)).toStrictEqual({ ok: false, error: expect.stringContaining(`mine.lua:2: ${cause}`) });
  expect(run('return {1}')).toEqual({ ok: true, value: [1] });
});

test('a long run of zeros is read as a number, or refused, in one go', () => {
  const source =
    'local s = ("0"):rep(5e5) return {tonumber(s, 10), tonumber(s .. "f", 16), not tonumber(s .. "!", 10)}';
  expect(run(source).value).toEqual([0, 15, true]);
});

test('the limits are for each call', () => {
  const overHalfOfBoth = `string.rep("", 12e6) for i = 1, 3 do x = ${LONG} end return {}`;
  expect([run(overHalfOfBoth).ok, run(overHalfOfBoth).ok]).toEqual([true, true]);
});

test('a route of a thousand rules is within the limits', () => {
  const rule = (_, n) => ({ match: [{ uri: { prefix: `/${n}` } }], route: [{ destination: { host: 'web' } }] });
  const step = { stableService: 'web', canaryService: 'web-canary', canaryWeight: 20, stableWeight: 80 };
  const input = { ...step, data: { spec: { http: Array.from({ length: 1000 }, rule) } } };
  const { value } = evaluate({ script: bundledScript('VirtualService.networking.istio.io'), input });
  expect(value.spec.http[999].route).toHaveLength(2);
});

test('random numbers are the same in every call, whatever an earlier one did', () => {
  const draw = () => run('return {math.random(1e6), math.random(1e6)}').value;
  const first = draw();
  run('math.randomseed(7) return {}');
  expect(draw()).toEqual(first);
  expect(first[0]).not.toBe(first[1]);
});

test('strings compare by their bytes', () => {
  expect(run('return {"\\n" < "a", ({["\\1\\17"] = 1})["\\17\\1"] == nil, "z" < "é"}').value).toEqual([
    true,
    true,
    true,
  ]);
});
