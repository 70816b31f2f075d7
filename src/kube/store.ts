import { LRUCache } from 'lru-cache';
import type { KubeObject } from './objects.ts';

export function keyOf({ namespace, name }: { namespace?: string; name: string }): string {
  return `${namespace ?? ''}/${name}`;
}

/** A resourceVersion can have more digits than a number holds exactly. */
export function versionOf(object: KubeObject): bigint {
  return BigInt(object.metadata.resourceVersion ?? 0);
}

/** Enough for one object of each of a few dozen running releases, which is read in every pass. */
const RECENT_OBJECTS = 64;

/**
 * Objects by key and by index. All but the most recently used are kept as JSON text, which is several times smaller.
 * Readers share the recent ones, which are frozen so that none can change what another reads.
 */
export class Store<T extends KubeObject> {
  readonly #index: (object: T) => string[];
  readonly #entries = new Map<string, { json?: string; version: bigint }>();
  readonly #keysByIndex = new Map<string, Set<string>>();
  readonly #recent: LRUCache<string, T>;

  constructor(index: (object: T) => string[] = () => [], recent = RECENT_OBJECTS) {
    this.#index = index;
    this.#recent = new LRUCache<string, T>({
      max: recent,
      dispose: (object, key, reason) => reason === 'evict' && this.#keepAsText(key, object),
    });
  }

  get(key: string): T | undefined {
    const recent = this.#recent.get(key);
    const json = recent ? undefined : this.#entries.get(key)?.json;
    if (json === undefined) return recent;
    const object = frozen<T>(JSON.parse(json));
    this.#recent.set(key, object);
    return object;
  }

  versionAt(key: string): bigint | undefined {
    return this.#entries.get(key)?.version;
  }

  keys(): Iterable<string> {
    return this.#entries.keys();
  }

  byIndex(indexKey: string): T[] {
    return [...(this.#keysByIndex.get(indexKey) ?? [])].flatMap((key) => this.get(key) ?? []);
  }

  countByIndex(indexKey: string): number {
    return this.#keysByIndex.get(indexKey)?.size ?? 0;
  }

  /** Returns what was there. */
  set(key: string, object: T): T | undefined {
    const indexKeys = this.#index(object);
    const previous = this.#unindex(key);
    this.#entries.set(key, { version: versionOf(object) });
    this.#recent.set(key, frozen(object));
    for (const indexKey of indexKeys) {
      this.#keysByIndex.set(indexKey, (this.#keysByIndex.get(indexKey) ?? new Set<string>()).add(key));
    }
    return previous;
  }

  /** Returns what was there. */
  delete(key: string): T | undefined {
    const last = this.#unindex(key);
    this.#entries.delete(key);
    this.#recent.delete(key);
    return last;
  }

  #keepAsText(key: string, object: T): void {
    const entry = this.#entries.get(key);
    // V8 keeps the result of stringify as a chain of pieces. A copy is in one piece, and a third smaller.
    if (entry) entry.json ??= Buffer.from(JSON.stringify(object)).toString();
  }

  #unindex(key: string): T | undefined {
    const object = this.get(key);
    for (const indexKey of object ? this.#index(object) : []) {
      const keys = this.#keysByIndex.get(indexKey);
      keys?.delete(key);
      if (keys?.size === 0) this.#keysByIndex.delete(indexKey);
    }
    return object;
  }
}

function frozen<T>(value: T): T {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value;
  for (const key in value) frozen(value[key]);
  return Object.freeze(value);
}
