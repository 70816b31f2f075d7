/** Comparing and patching plain JSON. Nothing here changes its arguments. */
import { hash } from 'node:crypto';

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Users' maps may have keys such as `constructor`, which must not be found on the prototype. */
export function own(object: JsonObject, key: string): unknown {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

export function keysOf(...objects: JsonObject[]): string[] {
  const keys = new Set<string>();
  for (const object of objects) for (const key in object) keys.add(key);
  return [...keys];
}

/** Equality as the API server sees it: key order is nothing, and a null is an absent field. */
export function same(a: unknown, b: unknown): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return (a ?? null) === (b ?? null);
  if (a === b) return true;
  if (Array.isArray(a) || Array.isArray(b)) {
    return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((item, i) => same(item, b[i]));
  }
  return sameFields(a as JsonObject, b as JsonObject);
}

function sameFields(left: JsonObject, right: JsonObject): boolean {
  // Most values are shared between the two, and a pass spends much of its time here.
  let fields = 0;
  for (const key in left) {
    const value = left[key] ?? null;
    if (value === null) continue;
    if (value !== right[key] && !same(value, own(right, key))) return false;
    fields++;
  }
  // The other has each of those, so it is enough that it has no more.
  for (const key in right) if ((right[key] ?? null) !== null) fields--;
  return fields === 0;
}

/** Whether `stored` says all that `written` does. It may say more, since the API server fills in defaults. */
export function covers(stored: unknown, written: unknown): boolean {
  if (Array.isArray(written) && Array.isArray(stored)) {
    return stored.length === written.length && written.every((item) => stored.some((other) => covers(other, item)));
  }
  if (isObject(written) && isObject(stored)) return keysOf(written).every((k) => covers(own(stored, k), written[k]));
  return written === undefined || written === null || stored === written;
}

/** A short name for a value, the same for any two that are `same`. */
export function digest(value: unknown, length = 10): string {
  const sorted = (_key: string, item: unknown): unknown => {
    if (!isObject(item)) return item;
    const keys = Object.keys(item).filter((key) => item[key] !== null);
    return Object.fromEntries(keys.sort().map((key) => [key, item[key]]));
  };
  const text = JSON.stringify(value ?? null, sorted);
  return hash('sha256', text).slice(0, length);
}

/** The JSON merge patch that turns one object into another. */
export function mergePatch(from: object, to: object): JsonObject {
  const [before, after] = [from as JsonObject, to as JsonObject];
  const changed = keysOf(before, after).filter((key) => !same(own(before, key), own(after, key)));
  return Object.fromEntries(
    changed.flatMap((key) => {
      const old = own(before, key);
      // Removing a whole map would also remove keys that a trimmed copy does not show.
      const next = own(after, key) ?? (key === 'annotations' || key === 'labels' ? {} : null);
      if (!isObject(old) || !isObject(next)) return [[key, next]];
      const patch = mergePatch(old, next);
      return Object.keys(patch).length > 0 ? [[key, patch]] : [];
    }),
  );
}

/** Applies a JSON merge patch. */
export function withPatch(value: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch === undefined ? value : patch;
  const base = isObject(value) ? value : {};
  const entries = keysOf(base, patch).map((key) => [key, withPatch(own(base, key), own(patch, key))]);
  return Object.fromEntries(entries.filter(([, item]) => item !== null && item !== undefined));
}

/** Reads a dotted path. */
export function valueAt(object: object, path: string): unknown {
  return path.split('.').reduce<unknown>((value, key) => (isObject(value) ? value[key] : undefined), object);
}

/** Sets a dotted path, or removes it for null or undefined. */
export function withValue<T extends object>(object: T, path: string, value: unknown): T {
  const [key = '', ...rest] = path.split('.');
  const { [key]: child, ...others } = object as JsonObject;
  if (value === null || value === undefined) {
    if (rest.length === 0 || !isObject(child)) return others as T;
  }
  const next = rest.length === 0 ? value : withValue(isObject(child) ? child : {}, rest.join('.'), value);
  return { ...object, [key]: next };
}

/** Labels or annotations with some keys set, or removed where the value is undefined. Empty becomes absent. */
export function withEntries(
  map: Record<string, string> | undefined,
  changes: Record<string, string | undefined>,
): Record<string, string> | undefined {
  const isUnchanged = Object.entries(changes).every(([key, value]) => own(map ?? {}, key) === value);
  if (isUnchanged) return map && Object.keys(map).length > 0 ? map : undefined;
  const entries = Object.entries({ ...map, ...changes }).filter((e): e is [string, string] => e[1] !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The changes that remove these keys. */
export function absent(keys: string[]): Record<string, undefined> {
  return Object.fromEntries(keys.map((key) => [key, undefined]));
}

/** For annotations, which anyone may have overwritten with anything. */
export function parseOrUndefined(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Computes once for each object. That is sound because no object is changed after it has been read. */
export function remembered<From extends object, To>(compute: (from: From) => To): (from: From) => To {
  const results = new WeakMap<From, To>();
  return (from) => {
    if (!results.has(from)) results.set(from, compute(from));
    return results.get(from) as To;
  };
}
