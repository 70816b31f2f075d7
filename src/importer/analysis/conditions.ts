/** Argo's conditions are programs, and Sluice's are bounds. This reads those that say no more than bounds can. */

/** Names and indexes, from `result` on. `*` is every item. */
export type Place = (string | number)[];

export interface Limit {
  place: Place;
  min: number;
  max: number;
}

export interface Reading {
  limits: Limit[];
  /** It also says what an empty result means. */
  judgesNoData: boolean;
}

const NUMBER = /^-?\d*\.?\d+(e[-+]?\d+)?$/i;
const OPPOSITE: Record<string, string> = { '<': '>=', '<=': '>', '>': '<=', '>=': '<', '!=': '==', '==': '!=' };
const MIRRORED: Record<string, string> = { '<': '>', '<=': '>=', '>': '<', '>=': '<=' };
const NO_DATA = /^((isNaN|isNil)\(result(\[0\])?\)|len\(result\)(==0|<1)|result==nil)$/;
const SOME_DATA = /^(len\(result\)(>0|>=1|!=0)|result!=nil)$/;
const MOST_CHARACTERS = 2000;

/** The limits within which a condition is `wanted`. Undefined if bounds cannot say that. */
export function readCondition(condition: string, wanted: boolean): Reading | undefined {
  if (condition.length > MOST_CHARACTERS) return undefined;
  const reading = read(compacted(condition), wanted, ['result']);
  return reading?.limits.length ? { ...reading, limits: merged(reading.limits) } : undefined;
}

/** With symbols for the operators that are words, and no spaces outside quotes. */
function compacted(condition: string): string {
  const symbols: Record<string, string> = { and: '&&', or: '||', not: '!' };
  return condition.replace(
    /("[^"]*"|'[^']*')|(?<![\w.])(and|or|not)\b|\s+/g,
    (_, quoted?: string, word?: string) => quoted ?? symbols[word ?? ''] ?? '',
  );
}

/** `item` is the place that `#` stands for. */
function read(text: string, wanted: boolean, item: Place): Reading | undefined {
  for (const operator of ['||', '&&']) {
    const parts = split(text, operator);
    if (parts.length > 1)
      return (operator === '&&') === wanted ? readAll(parts, wanted, item) : readAny(parts, wanted, item);
  }
  const [inner] = argumentsOf(text, '') ?? [];
  if (inner !== undefined) return read(inner, wanted, item);
  if (text.startsWith('!')) return read(text.slice(1), !wanted, item);
  const [list, test] =
    (wanted ? (argumentsOf(text, 'all') ?? argumentsOf(text, 'none')) : argumentsOf(text, 'any')) ?? [];
  if (list === undefined || test === undefined) return readComparison(text, wanted, item);
  const place = placeOf(list, item);
  return place && read(test.replace(/^\{(.*)\}$/, '$1'), text.startsWith('all'), [...place, '*']);
}

function readAll(parts: string[], wanted: boolean, item: Place): Reading | undefined {
  const measuring = parts.filter((part) => needsData(part, wanted) !== true);
  const readings = measuring.flatMap((part) => read(part, wanted, item) ?? []);
  if (readings.length < measuring.length) return undefined;
  return {
    limits: readings.flatMap(({ limits }) => limits),
    judgesNoData: measuring.length < parts.length || readings.some(({ judgesNoData }) => judgesNoData),
  };
}

/** Bounds have no alternatives, so all but one must be about an empty result. */
function readAny(parts: string[], wanted: boolean, item: Place): Reading | undefined {
  const [only, ...others] = parts.filter((part) => needsData(part, wanted) !== false);
  const reading = only === undefined || others.length > 0 ? undefined : read(only, wanted, item);
  return reading && { ...reading, judgesNoData: true };
}

/** Undefined for a part that is about more than whether there is data. */
function needsData(text: string, wanted: boolean): boolean | undefined {
  if (text.startsWith('!')) return needsData(text.slice(1), !wanted);
  const [inner] = argumentsOf(text, '') ?? [];
  if (inner !== undefined) return needsData(inner, wanted);
  if (SOME_DATA.test(text)) return wanted;
  return NO_DATA.test(text) ? !wanted : undefined;
}

function readComparison(text: string, wanted: boolean, item: Place): Reading | undefined {
  // A subject by itself is a boolean.
  const [, left = text, written = '==', right = 'true'] = /^(.+?)(<=|>=|==|!=|<|>)(.+)$/.exec(text) ?? [];
  const isReversed = NUMBER.test(left);
  const [subject, literal] = isReversed ? [right, left] : [left, right];
  const forwards = (isReversed && MIRRORED[written]) || written;
  const operator = (wanted ? forwards : OPPOSITE[forwards]) ?? '';
  const range = rangeOf(operator, literal);
  const measured = range && subjectOf(subject, range, item);
  return measured && { limits: [{ place: measured.slice(1), ...range }], judgesNoData: subject.includes('default(') };
}

function rangeOf(operator: string, literal: string): Omit<Limit, 'place'> | undefined {
  if (literal === 'true' || literal === 'false') {
    // A source reads true as 1, and false as 0.
    const value = Number((literal === 'true') === (operator === '=='));
    return ['==', '!='].includes(operator) ? { min: value, max: value } : undefined;
  }
  const digits = operator === '==' ? literal.replace(/^(["'])(.*)\1$/, '$2') : literal;
  if (!NUMBER.test(digits) || operator === '!=') return undefined;
  const bound = Number(digits);
  // Sluice's bounds are inclusive, and `result > 0` must not pass at 0.
  const margin = operator.endsWith('=') ? 0 : 1e-9 * Math.max(Math.abs(bound), 1);
  return {
    min: operator.startsWith('<') ? -Infinity : bound + margin,
    max: operator.startsWith('>') ? Infinity : bound - margin,
  };
}

function subjectOf(text: string, range: Omit<Limit, 'place'>, item: Place): Place | undefined {
  const [converted] = ['asFloat', 'float', 'asInt', 'default'].flatMap((name) => argumentsOf(text, name) ?? []);
  if (converted !== undefined) return subjectOf(converted, range, item);
  // The greatest is within a maximum if all are, but says nothing of the others beside a minimum.
  const extreme = range.min === -Infinity ? 'max' : range.max === Infinity && 'min';
  const [list, ...others] = (extreme && argumentsOf(text, extreme)) || [];
  if (list === undefined || others.length > 0) return placeOf(text, item);
  const place = placeOf(list, item);
  return place && [...place, '*'];
}

function placeOf(text: string, item: Place): Place | undefined {
  const [, start, rest = ''] = /^(result|#|(?=\.))(.*)$/.exec(text) ?? [];
  const steps = start === undefined ? undefined : stepsIn(rest);
  return steps && [...(start === 'result' ? ['result'] : item), ...steps];
}

/** Reads such as `.pods[0]['error rate']`. */
export function stepsIn(path: string): Place | undefined {
  const matches = [...path.matchAll(/\.(\w+)|\[(\d+)\]|\[(\*)\]|\["([^"']*)"\]|\['([^']*)'\]/gy)];
  if (matches.map(([whole]) => whole).join('') !== path) return undefined;
  return matches.map(([, name, index, ...others]) => (index ? Number(index) : (name ?? others.join(''))));
}

/** Undefined unless the whole text is one call of that function. */
function argumentsOf(text: string, name: string): string[] | undefined {
  if (!text.startsWith(`${name}(`) || !text.endsWith(')')) return undefined;
  const inside = text.slice(name.length + 1, -1);
  return depthsIn(inside).some((depth) => depth < 0) ? undefined : split(inside, ',');
}

/** At each separator that is not in brackets. */
function split(text: string, separator: string): string[] {
  const at = depthsIn(text).findIndex((depth, index) => depth === 0 && text.startsWith(separator, index));
  return at < 0 ? [text] : [text.slice(0, at), ...split(text.slice(at + separator.length), separator)];
}

function depthsIn(text: string): number[] {
  let depth = 0;
  return text
    .split('')
    .map((character) => (depth += Number('([{'.includes(character)) - Number(')]}'.includes(character))));
}

function merged(limits: Limit[]): Limit[] {
  const byPlace = new Map<string, Limit>();
  for (const limit of limits) {
    const key = JSON.stringify(limit.place);
    const { min, max } = byPlace.get(key) ?? limit;
    byPlace.set(key, { ...limit, min: Math.max(min, limit.min), max: Math.min(max, limit.max) });
  }
  return [...byPlace.values()];
}
