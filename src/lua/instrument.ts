// Rewrites fengari's source so that it reports to the meter. Lua's own hook sees only instructions, and a single one
// can be a pattern match that never ends. Every loop is counted instead, so no library function can be overlooked.
import { STACK_LIMIT } from './limits.ts';

// About what V8 needs for each. An entry's figure allows for the object around a string that it holds.
const TABLE_BYTES = 500;
const ENTRY_BYTES = 300;
const FUNCTION_BYTES = 150;
const UPVALUE_BYTES = 50;
const COMPILED_FUNCTION_BYTES = 1000;
/** Making even an empty string takes as long as this many steps. */
const STRING_STEPS = 10;

type Edit = [text: string, replacement: string];

const before = (text: string, code: string): Edit => [text, `${code} ${text}`];
const after = (text: string, code: string): Edit => [text, `${text} ${code}`];

/** For the work that is done without a loop, for memory, and for whatever would differ between two runs. */
const EDITS: Record<string, Edit[]> = {
  'defs.js': [
    [
      'Uint8Array.from.bind(Uint8Array)',
      `(bytes) => (meter.step(${STRING_STEPS}), meter.allocate(bytes.length), new Uint8Array(bytes))`,
    ],
    before('return s.indexOf(v, i);', 'meter.scan(s.length);'),
    ['to_luastring_cache[', 'meter.literals['],
  ],
  'lauxlib.js': [before('let newbuff = new Uint8Array(newsize);', 'meter.allocate(newsize);')],
  // This expression tries every way to split a run of zeros, unless it is told to take them all.
  'lbaselib.js': [['([+-]?)0*([0-9A-Za-z]+)', '([+-]?)0*([1-9A-Za-z][0-9A-Za-z]*|0)']],
  'lfunc.js': [before('this.k = [];', `meter.allocate(${COMPILED_FUNCTION_BYTES});`)],
  'lobject.js': [before('this.upvals = new Array(n);', `meter.allocate(${FUNCTION_BYTES} + n * ${UPVALUE_BYTES});`)],
  'lstring.js': [
    // The original builds the key of a string byte by byte, which takes 32 bytes of heap for each.
    after(
      'const luaS_hash = function(str) {',
      'meter.allocate(str.length); return "|" + Buffer.from(str.buffer, str.byteOffset, str.length).toString("latin1");',
    ),
    // Whoever asks for the key goes on to compare it.
    before('return ts.hash;', 'meter.scan(ts.hash.length);'),
  ],
  'lstrlib.js': [
    before('let r = new Uint8Array(l);', 'meter.allocate(l);'),
    // A plain search pays for the bytes that it has passed, since a script may go through a long text piece by piece.
    after('let f = find_subarray(s.subarray(init - 1), p, 0);', 'meter.scan(f < 0 ? ls - init + 1 : f);'),
  ],
  'ltable.js': [
    before('this.strong = new Map();', `meter.allocate(${TABLE_BYTES});`),
    before('t.strong.set(hash, entry);', `meter.allocate(${ENTRY_BYTES});`),
  ],
  // The pivot of a sort decides the order of equal items.
  'ltablib.js': [['Math.random()', '0.618']],
  'luaconf.js': [
    ['(process.env.FENGARICONF ? JSON.parse(process.env.FENGARICONF) : {})', `{ LUAI_MAXSTACK: ${STACK_LIMIT} }`],
  ],
  'lvm.js': [before('let buff = new Uint8Array(tl);', 'meter.allocate(tl);')],
};

/** The result expects `meter` in its scope. */
export function instrument(file: string, source: string): string {
  const edited = (EDITS[file] ?? []).reduce((code, [text, replacement]) => {
    if (!code.includes(text)) throw new Error(`fengari's ${file} has no "${text}"; install the pinned version`);
    return code.replaceAll(text, () => replacement);
  }, source);
  return edited
    .replace(/\bwhile ?\(/g, '$&meter.step(), ')
    .replace(
      /\b(for ?\([^;\n]*;)([^;\n]*);/g,
      (_, start: string, test: string) => `${start} meter.step(), ${test.trim() || 'true'};`,
    );
}
