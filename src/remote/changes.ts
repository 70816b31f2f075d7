/** What differs between two pod templates, or between the contents of two ConfigMaps, field by field. */
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { isObject, keysOf, own, same } from '../api/json.ts';
import { shortened, unicodeEscape } from '../api/text.ts';

const MOST_LINES = 400;
const LONGEST_LINE = 2000;
const BEFORE_DIFFERENCE = 200;
const MOST_EDITS = 1000;

export interface Change {
  /** Such as `containers[app].env[LEVEL].value`, or the key of a ConfigMap or Secret. */
  path: string;
  /** Each begins with `-` for what goes, `+` for what comes, a space for context, or `…` for what is left out. */
  lines: string[];
}

export interface Section {
  /** `Pod template`, or an object such as `ConfigMap app`. */
  title: string;
  changes: Change[];
  /** Why it shows less than all. */
  note?: string;
}

/** The items of a list are paired by their names, where they have any. */
export function changesIn(before: unknown, after: unknown, path = ''): Change[] {
  if (same(before, after)) return [];
  const [from, to] = [before ?? emptyLike(after), after ?? emptyLike(before)];
  if (isNamedList(from) && isNamedList(to) && from.length + to.length > 0) return changesInList(from, to, path);
  const isMap = /(^|\.)(labels|annotations)$/.test(path);
  const isComparedWithin = isMap || path === '' || path === 'metadata' || (isObject(before) && isObject(after));
  if (!isComparedWithin || !isObject(from) || !isObject(to)) return [changeOf(path, before, after)];
  const pathOf = (key: string): string => (isMap ? `${path}[${key}]` : path ? `${path}.${key}` : key);
  return keysOf(from, to).flatMap((key) => changesIn(own(from, key), own(to, key), pathOf(key)));
}

function emptyLike(value: unknown): unknown {
  return Array.isArray(value) ? [] : isObject(value) ? {} : undefined;
}

function isNamedList(value: unknown): value is { name: string }[] {
  if (!Array.isArray(value)) return false;
  const names = value.map((item) => (isObject(item) ? item.name : undefined));
  return names.every((name) => typeof name === 'string') && new Set(names).size === names.length;
}

function changesInList(before: { name: string }[], after: { name: string }[], path: string): Change[] {
  const byName = (list: { name: string }[]): Map<string, object> =>
    new Map(list.map(({ name, ...fields }) => [name, fields]));
  const [from, to] = [byName(before), byName(after)];
  const names = [...new Set([...to.keys(), ...from.keys()])];
  // Init containers run in their order, and a variable sees only those before it.
  const [was, is] = [from, to].map((items) => [...items.keys()].filter((name) => from.has(name) && to.has(name)));
  return [
    ...names.flatMap((name) => changesIn(from.get(name), to.get(name), `${path}[${name}]`)),
    ...(same(was, is) ? [] : [changeOf(`${path} (order)`, was, is)]),
  ];
}

export function changeOf(path: string, before: unknown, after: unknown): Change {
  const all = linesOf(textOf(before), textOf(after));
  const rest = all.length > MOST_LINES ? [`…${all.length - MOST_LINES} more lines`] : [];
  return { path: visible(path), lines: [...withLongOnesCut(all.slice(0, MOST_LINES).map(visible)), ...rest] };
}

/** A long line is shown from where it parts from its counterpart, or the two could look the same. */
function withLongOnesCut(lines: string[]): string[] {
  const longOnes = (sign: string): number[] =>
    lines.flatMap((line, i) => (line.startsWith(sign) && line.length > LONGEST_LINE ? [i] : []));
  const [gone, come] = [longOnes('-'), longOnes('+')];
  return lines.map((line, i) => {
    const counterpart = lines[come[gone.indexOf(i)] ?? gone[come.indexOf(i)] ?? -1] ?? '';
    let alike = 1;
    while (alike < line.length && line[alike] === counterpart[alike]) alike++;
    const isInSight = alike < LONGEST_LINE - BEFORE_DIFFERENCE;
    const shown = isInSight ? line : `${line[0]}…${line.slice(alike - BEFORE_DIFFERENCE).replace(/^\p{Cs}/u, '')}`;
    return shortened(shown, LONGEST_LINE);
  });
}

function textOf(value: unknown): string {
  if (value === undefined || value === null) return '';
  return typeof value === 'string' ? `${value || '""'}\n` : stringify(value, { lineWidth: 0 });
}

function linesOf(before: string, after: string): string[] {
  // Most files end in a line break, which shows only if that is what differs.
  const isFile = (text: string): boolean => text === '' || text.endsWith('\n\n');
  const [from = '', to = ''] = [before, after].map((text) =>
    isFile(before) && isFile(after) ? text.slice(0, -1) : text,
  );
  const hunks = structuredPatch('', '', from, to, '', '', { context: 3, maxEditLength: MOST_EDITS })?.hunks;
  if (hunks?.length) return hunks.flatMap(({ lines }, i) => (i > 0 ? ['…', ...lines] : lines));
  const signed = (sign: string, text: string): string[] =>
    text
      .split('\n')
      .slice(0, -1)
      .map((line) => sign + line);
  return [...signed('-', from), ...signed('+', to)];
}

/** A character that a terminal would act on, or that hides or turns text round, is shown as its escape. */
function visible(text: string): string {
  return text.replace(/(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character.split('').map(unicodeEscape).join(''),
  );
}
