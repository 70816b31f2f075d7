// The part of fengari that Sluice uses, with Lua 5.1's numbers patched in. fengari ships no types, and the patches
// reach into its internals, which is why its version is pinned.
import { loadMetered } from './loader.ts';

export type State = { readonly brand: 'lua_State' };
export type NativeFunction = (L: State) => number;

/** What a hook is told. `i_ci` is internal, and the only way to the running chunk that allocates nothing. */
export interface Activation {
  currentline: number;
  i_ci: { func: { value: { p: { source: unknown } } } };
}

type Constant = 'OK' | 'MULTRET' | 'MASKLINE' | 'TNIL' | 'TBOOLEAN' | 'TNUMBER' | 'TSTRING' | 'TTABLE';

interface Core extends Record<`LUA_${Constant}`, number> {
  lua_absindex(L: State, index: number): number;
  lua_call(L: State, args: number, results: number): void;
  lua_checkstack(L: State, slots: number): boolean;
  lua_gettop(L: State): number;
  lua_newtable(L: State): void;
  lua_next(L: State, index: number): number;
  lua_pcall(L: State, args: number, results: number, handler: number): number;
  lua_pop(L: State, count: number): void;
  lua_pushboolean(L: State, value: boolean): void;
  lua_pushcfunction(L: State, value: NativeFunction): void;
  lua_pushnil(L: State): void;
  lua_pushnumber(L: State, value: number): void;
  lua_pushstring(L: State, value: Uint8Array): void;
  lua_rawset(L: State, index: number): void;
  lua_setglobal(L: State, name: string): void;
  lua_sethook(L: State, hook: (L: State, at: Activation) => void, mask: number, count: number): void;
  lua_toboolean(L: State, index: number): boolean;
  lua_tolstring(L: State, index: number): Uint8Array | null;
  lua_tonumber(L: State, index: number): number;
  lua_topointer(L: State, index: number): object;
  lua_type(L: State, index: number): number;
}

interface Auxiliary {
  luaL_checkstring(L: State, index: number): Uint8Array;
  luaL_loadbufferx(L: State, source: Uint8Array, size: number, name: Uint8Array, mode: Uint8Array): number;
  luaL_newstate(): State;
  luaL_requiref(L: State, name: Uint8Array, open: NativeFunction, global: number): void;
  luaL_typename(L: State, index: number): Uint8Array;
}

interface Value {
  value: number;
  ttisinteger(): boolean;
  setfltvalue(value: number): void;
  setsvalue(value: unknown): void;
}

interface Modules {
  'fengari.js': { lua: Core; lauxlib: Auxiliary; lualib: Record<`luaopen_${Library}`, NativeFunction> };
  'lstring.js': { luaS_new(L: State, text: Uint8Array): unknown };
  'lvm.js': { tonumber(value: Value): number | false; tointeger(value: Value): number | false };
  'lobject.js': {
    luaO_str2num: (text: Uint8Array, into: Value) => number;
    luaO_tostring: (L: State, value: Value) => void;
  };
}

export type Library = 'base' | 'table' | 'string' | 'math' | 'debug';

const load = <Name extends keyof Modules>(name: Name): Modules[Name] => loadMetered(name) as Modules[Name];
export const { lua, lauxlib, lualib } = load('fengari.js');
const objects = load('lobject.js');
const strings = load('lstring.js');
const machine = load('lvm.js');

const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
export const toBytes = (text: string): Uint8Array => encoder.encode(text);
export const toText = (bytes: Uint8Array): string => decoder.decode(bytes);

/** As gopher-lua prints it: no ".0" on whole numbers, and otherwise Go's shortest form. */
function formatNumber(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : `${value > 0 ? '+' : '-'}Inf`;
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 2 ** 63) return BigInt(value).toString();
  return size >= 1e-4 && size < 1e6 ? String(value) : value.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
}

// fengari's integers wrap at 32 bits, so every numeral is read as a double.
const parseNumeral = objects.luaO_str2num;
objects.luaO_str2num = (text, into) => {
  const length = parseNumeral(text, into);
  if (length && into.ttisinteger()) {
    const exact = Number(toText(text.subarray(0, length - 1)));
    into.setfltvalue(Number.isNaN(exact) ? into.value : exact);
  }
  return length;
};

objects.luaO_tostring = (L, number) => number.setsvalue(strings.luaS_new(L, toBytes(formatNumber(number.value))));

// A library function that wants an integer truncates its argument, where Lua 5.3 refuses a fraction.
machine.tointeger = (value) => {
  const number = machine.tonumber(value);
  return number === false ? false : Math.max(-(2 ** 31), Math.min(2 ** 31 - 1, number)) | 0;
};
