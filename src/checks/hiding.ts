/** Takes secrets out of a text, whether it has them as they are or escaped for JSON, a URL or HTML. */
import { unescape } from 'node:querystring';

const HIDDEN = '[hidden]';
/** A shorter secret would be found in any reply by chance. */
const SHORTEST_HIDDEN = 8;
/** Enough for a URL in a JSON error that a gateway has wrapped in its own. */
const MOST_LAYERS = 3;

const ESCAPE =
  /\\u[\da-f]{4}|\\["\\/nrt]|%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}|&#x?[\da-f]{1,4};|&(?:amp|lt|gt|quot|apos);/gi;
const NAMED: Record<string, string> = {
  '\\n': '\n',
  '\\r': '\r',
  '\\t': '\t',
  '&amp;': '&',
  '&lt;': '<',
  '&gt;': '>',
  '&quot;': '"',
  '&apos;': "'",
};

/** A text with some layers of escapes undone. */
interface Reading {
  text: string;
  /** Where a position of this text is in the original. */
  originOf: (position: number) => number;
}

export function withoutSecrets(text: string, secrets: string[]): string {
  // What looks like an escape in a secret is undone along with the real ones, so each of its own readings is sought.
  const sought = secrets
    .flatMap((secret) => readingsOf(secret).map((reading) => reading.text))
    .filter(({ length }) => length >= SHORTEST_HIDDEN);
  if (sought.length === 0) return text;
  const spans = readingsOf(text).flatMap((reading) => sought.flatMap((secret) => spansOf(secret, reading)));
  let [result, position] = ['', 0];
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start >= position) result += text.slice(position, start) + HIDDEN;
    position = Math.max(position, end);
  }
  return result + text.slice(position);
}

function spansOf(secret: string, { text, originOf }: Reading): [start: number, end: number][] {
  const spans: [number, number][] = [];
  for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length)) {
    spans.push([originOf(at), originOf(at + secret.length)]);
  }
  return spans;
}

function readingsOf(text: string): Reading[] {
  let reading: Reading = { text, originOf: (position) => position };
  const readings = [reading];
  while (readings.length <= MOST_LAYERS && reading.text.search(ESCAPE) >= 0) {
    reading = unescaped(reading);
    readings.push(reading);
  }
  // A form writes a space as +, and reads + as a space.
  return readings.map((each) => ({ ...each, text: each.text.replaceAll('+', ' ') }));
}

function unescaped(outer: Reading): Reading {
  const origins: number[] = [];
  let copied = 0;
  const copyUpTo = (end: number): void => {
    while (copied < end) origins.push(copied++);
  };
  const text = outer.text.replace(ESCAPE, (escape, at: number) => {
    const meaning = meaningOf(escape.toLowerCase());
    copyUpTo(at);
    origins.push(...Array<number>(meaning.length).fill(at));
    copied += escape.length;
    return meaning;
  });
  copyUpTo(outer.text.length);
  return { text, originOf: (position) => outer.originOf(origins[position] ?? outer.text.length) };
}

function meaningOf(escape: string): string {
  if (escape.startsWith('%')) return unescape(escape);
  if (escape.startsWith('\\u')) return String.fromCharCode(parseInt(escape.slice(2), 16));
  if (escape.startsWith('&#')) return String.fromCharCode(Number(`0${escape.slice(2, -1)}`));
  return NAMED[escape] ?? escape.slice(1);
}
