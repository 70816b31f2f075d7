import { expect, test } from 'vitest';
import { CONFIG } from '../../../src/api/keys.ts';
import { renderDiff } from '../../../src/cli/online/render-diff.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { changesIn } from '../../../src/remote/changes.ts';
import { configSections } from '../../../src/remote/diff-config.ts';
import { diffOf } from '../../../src/remote/diff.ts';
import { inspect } from '../../../src/remote/inspect.ts';
import { readOnce } from '../../../src/remote/live.ts';
import { atRest, clientOf, digestOf, midRelease } from '../dashboard/canned.ts';

async function diff(world, sides = {}) {
  const client = clientOf(world);
  return diffOf(client, await readOnce({ client, namespace: 'shop' }, (reader) => inspect(reader, 'checkout')), sides);
}

test('it compares the candidate with stable, a template at rest with the one that it replaced, or any two', async () => {
  const numbers = async (world, sides?) => diff(world, sides).then(({ from, to }) => [from.number, to.number]);
  expect(await numbers(midRelease())).toEqual([2, 4]);
  expect(await numbers(atRest())).toEqual([1, 5]);
  expect(await numbers(midRelease(), { from: '3' })).toEqual([3, 4]);
  expect(await numbers(midRelease(), { from: '4', to: digestOf('2.2.0') })).toEqual([4, 1]);
  await expect(numbers(midRelease(), { to: '9' })).rejects.toThrow('does not keep revision 9; it has 4, 3, 2, 1');
  expect(renderDiff(await diff(midRelease(), { from: '4' }), false)).toMatch(/Nothing differs/);
});

test('a revision can be named by the label of its pods, which is what get shows', async () => {
  const world = midRelease();
  const set = world.objects.find(({ metadata }) => metadata.name === `checkout-${digestOf('2.2.0')}`);
  set.spec.template.metadata.labels['pod-template-hash'] = '84f88d68d8';
  expect((await diff(world, { from: '84f88d68d8' })).from.digest).toBe(digestOf('2.2.0'));
});

const named = (...names) => ({ env: names.map((name) => ({ name, value: '1' })) });

test.each([
  ['an item', named('A'), named('B', 'A'), { 'env[B]': ['+value: "1"'] }],
  ['the last item', named('A'), {}, { 'env[A]': ['-value: "1"'] }],
  ['the order', named('A', 'B'), named('B', 'A'), { 'env (order)': ['-- A', ' - B', '+- A'] }],
  ['items of one name', named('A', 'A'), named('A'), { env: expect.arrayContaining(['-- name: A']) }],
  ['an empty object', {}, { emptyDir: {} }, { emptyDir: ['+{}'] }],
  ['an empty string', { value: 'a' }, { value: '' }, { value: ['-a', '+""'] }],
  ['a last line break', { value: 'a' }, { value: 'a\n' }, { value: [' a', '+'] }],
  ['only the type', { port: 80 }, { port: '80' }, { port: ['-80', '+80'] }],
  ['a label', {}, { metadata: { labels: { 'a.b/c': 'd' } } }, { 'metadata.labels[a.b/c]': ['+d'] }],
  ['hidden text', { value: 'a' }, { value: 'a\x1b[2J\u202e' }, { value: ['-a', '+a\\u001b[2J\\u202e'] }],
])('a change of %s shows', (_, before, after, shown) => {
  expect(Object.fromEntries(changesIn(before, after).map(({ path, lines }) => [path, lines]))).toEqual(shown);
});

test('a file that is changed throughout is cut, and says so', () => {
  const file = (word) => Array.from({ length: 20_000 }, (_, i) => `${word} ${i}\n`).join('');
  const [{ lines }] = changesIn({ file: file('old') }, { file: file('new') });
  expect([lines.length, lines.at(-1)]).toEqual([401, '…39600 more lines']);
});

test('a change far along a long line shows, as in minified JSON', () => {
  const file = (limit) => `first\n{"a":"${'x'.repeat(5000)}","limit":${limit},"b":"${'y'.repeat(5000)}"}\n`;
  const [{ lines }] = changesIn({ file: file(50) }, { file: file(80) });
  expect(lines).toEqual([
    ' first',
    expect.stringMatching(/^-…x+","limit":50,"b":"y+…$/),
    expect.stringMatching(/^\+…x+","limit":80,"b":"y+…$/),
  ]);
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(2000);
});

const copies = {
  old: { data: { same: '1', edited: 'plain-old', gone: 'x' } },
  new: { data: { same: '1', edited: 'plain-new' }, binaryData: { logo: 'AAAA' } },
};
const api = { get: async ({ name }) => (name === 'denied' ? Promise.reject(new ApiError(403, '', '')) : copies[name]) };
const staging = (entries) => ({ metadata: { annotations: { [CONFIG]: JSON.stringify(entries) } } });
const compare = (before, after, recorded = []) => configSections({ api, namespace: 'shop', recorded }, before, after);

test('a ConfigMap shows its lines, also under a new hash in its name, and a Secret only its keys', async () => {
  const sections = await compare(
    staging({ 'ConfigMap/app-0123456789': 'old', 'Secret/keys': 'old' }),
    staging({ 'ConfigMap/app-abcdefghij': 'new', 'Secret/keys': 'new' }),
  );
  expect(sections.map(({ changes }) => changes)).toEqual([
    [
      { path: 'edited', lines: ['-plain-old', '+plain-new'] },
      { path: 'gone', lines: ['-x'] },
      { path: 'logo', lines: ['+(3 bytes of binary data)'] },
    ],
    ['edited', 'gone', 'logo'].map((path) => ({ path, lines: [] })),
  ]);
  expect(JSON.stringify(sections[1])).not.toContain('plain');
});

test('configuration that cannot be read is never shown as unchanged', async () => {
  const against = async (before, recorded?) =>
    (await compare(before, staging({ 'ConfigMap/app': 'new' }), recorded))[0];
  expect((await against(staging({ 'ConfigMap/app': 'lost' }))).note).toBe(
    'It differs, but its copy lost is not there.',
  );
  expect(
    await against(staging({ 'ConfigMap/app': 'denied' }), [{ kind: 'ConfigMap', name: 'app', keys: ['edited'] }]),
  ).toMatchObject({ changes: [{ path: 'edited' }], note: expect.stringContaining('the right to get ConfigMaps') });
  const unstaged = { spec: { volumes: [{ configMap: { name: 'app' } }] } };
  expect((await against(unstaged)).note).toContain('Only one of the two stages it');
});
