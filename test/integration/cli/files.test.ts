import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { readDocuments } from '../../../src/manifests/documents.ts';
import { readText } from '../../../src/manifests/text.ts';

let directory;
beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), 'sluice-files-'));
});
afterEach(() => {
  rmSync(directory, { recursive: true });
  vi.restoreAllMocks();
});

function save(content, name = 'a.yaml') {
  writeFileSync(join(directory, name), content);
  return join(directory, name);
}
const valuesOf = async (...paths) => (await readDocuments(paths)).map(({ value }) => value);

const CLEAN = 'kind: A\nnote: |\n  é\n  b\n---\nkind: B\nnote: |\n  é\n  b\n';
const VALUES = ['A', 'B'].map((kind) => ({ kind, note: 'é\nb\n' }));
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');

test.each([
  ['clean', CLEAN],
  ['a byte order mark', `\uFEFF${CLEAN}`],
  ['files with byte order marks, joined', CLEAN.replaceAll('kind', '\uFEFFkind')],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['UTF-16 from PowerShell', utf16(CLEAN.replaceAll('\n', '\r\n'))],
  ['big-endian UTF-16', utf16(CLEAN).swap16()],
  ['empty documents', `---\n# nothing\n---\n${CLEAN}---\n---\nnull\n`],
  ['a JSON List with tabs', JSON.stringify({ kind: 'List', items: VALUES }, null, '\t')],
  [
    'Lists in a List',
    JSON.stringify({
      kind: 'List',
      items: [
        { kind: 'AList', items: VALUES },
        { kind: 'List', items: null },
      ],
    }),
  ],
  ['anchors and merge keys', 'kind: List\nitems:\n- &a {kind: A, note: "é\\nb\\n"}\n- {kind: B, <<: *a}\n'],
])('%s gives the same documents', async (_, content) => {
  expect(await valuesOf(save(content))).toEqual(VALUES);
});

test('scalars mean what they mean to kubectl', async () => {
  const [value] = await valuesOf(save('[yes, Off, "no", 0644, 0x1F, 09:00, 2026-01-02, 1e3, e5]'));
  expect(value).toEqual([true, false, 'no', 420, 31, '09:00', '2026-01-02', 1000, 'e5']);
});

test('an anchor may be used often, and each use is a copy', async () => {
  const [list] = await valuesOf(save(`- &a {b: [1]}\n${'- *a\n'.repeat(500)}`));
  list[1].b.push(2);
  expect([list.length, list[0], list[500]]).toEqual([501, { b: [1] }, { b: [1] }]);
});

test('a directory gives the manifests directly in it, by name', async () => {
  mkdirSync(join(directory, 'deeper.yaml'));
  for (const name of ['c.YML', 'b.json', 'a.yaml', 'notes.txt', '.hidden.yaml', 'deeper.yaml/d.yaml'])
    save(`"${name}"`, name);
  expect(await valuesOf(directory)).toEqual(['a.yaml', 'b.json', 'c.YML']);
});

test('- is standard input', async () => {
  vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([utf16(CLEAN)]));
  expect(await readDocuments(['-'])).toMatchObject(VALUES.map((value) => ({ file: 'standard input', value })));
});

test('documents and fields know their lines', async () => {
  const file = save(
    '# one\nkind: A\n---\nkind: List\nitems:\n- kind: B\n  spec:\n    steps:\n    - a: 1\n    - a: 2\n      b: 3\n',
  );
  const [first, second] = await readDocuments([file]);
  expect([first.file, first.line, second.line]).toEqual([file, 2, 6]);
  const paths = [['spec'], ['spec', 'steps', 1], ['spec', 'steps', 1, 'b'], ['spec', 'steps', 7, 'b'], ['none']];
  expect(paths.map((path) => second.lineOf(path))).toEqual([7, 10, 11, 8, 6]);
});

const bomb = (use) =>
  [
    'a0: &a0 {x: 1}',
    ...Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} ${use(`*a${n}, `.repeat(9))}`),
  ].join('\n');

test.each([
  ['bad syntax', 'a: 1\nb: c: d\n', /a\.yaml:2: .*; correct the YAML/],
  ['a repeated key', 'a: 1\na: 2\n', /a\.yaml:2: Map keys must be unique/],
  ['an alias without an anchor', 'a: *b', /a\.yaml:1: the alias \*b has no anchor/],
  ['an alias in its own anchor', '&a [*a]', /inside its own anchor/],
  ['an alias bomb', bomb((aliases) => `[${aliases}]`), /aliases expand to more than/],
  ['a bomb of merge keys', bomb((aliases) => `{<<: [${aliases}]}`), /aliases expand to more than/],
  ['a bomb of long strings', `- &a ${'x'.repeat(100_000)}\n${'- *a\n'.repeat(1000)}`, /aliases expand to more than/],
  ['endless nesting', '['.repeat(50_000), /a\.yaml:1: /],
  ['Latin-1', Buffer.from('a: é', 'latin1'), /save it as UTF-8/],
  ['binary data', Buffer.from([1, 0, 2]), /save it as UTF-8/],
  ['a large file', '#'.repeat(4 * 2 ** 20 + 1), /larger than 4 MiB/],
])('%s is refused in one line', async (_, content, error) => {
  const reading = readDocuments([save(content)]);
  await expect(reading).rejects.toThrow(error);
  await expect(reading).rejects.toThrow(/^.*$/);
});

test('a wrong path is refused with a remedy', async () => {
  await expect(readDocuments([join(directory, 'none')])).rejects.toThrow(
    /none: no such file or directory; check the path$/,
  );
  await expect(readDocuments([directory])).rejects.toThrow(/has no \.yaml, \.yml or \.json file/);
  await expect(readText(directory)).rejects.toThrow(/is a directory; name a file in it$/);
});
