import { expect, test } from 'vitest';
import { digest, mergePatch, same } from '../../../src/api/json.ts';

test('a map that only trimming has emptied is no difference', () => {
  expect(mergePatch({ metadata: { annotations: {} } }, { metadata: {} })).toEqual({});
});

test('the last annotation is removed by its key, which spares those that the cache does not show', () => {
  expect(mergePatch({ annotations: { a: '1' }, spec: { b: 1 } }, {})).toEqual({ annotations: { a: null }, spec: null });
});

test('keys that every object inherits are ordinary keys', () => {
  expect(same({ constructor: 'a' }, {})).toBe(false);
  expect(mergePatch({}, JSON.parse('{"__proto__": "a"}'))).toEqual(JSON.parse('{"__proto__": "a"}'));
});

test('a digest ignores the order of keys and nulls, and stays the same from release to release', () => {
  expect(digest({ b: [1, 2], a: { time: null } })).toBe(digest({ a: {}, b: [1, 2] }));
  expect(digest({ a: 1 })).toBe('015abd7f5c');
});

test.each([
  [{ a: 1, b: null }, { a: 1, c: undefined }, true],
  [{ a: 1 }, { a: 1, b: 0 }, false],
  [{ a: null }, { a: false }, false],
  [{ a: 1, b: null }, { b: 1 }, false],
  [JSON.parse('{"__proto__":{}}'), { a: {} }, false],
  [{ constructor: null }, {}, true],
])('%j and %j are the same: %s', (a, b, isSame) => {
  expect([same(a, b), same(b, a)]).toEqual([isSame, isSame]);
});
