import type { KubeObject } from './objects.ts';

export function keyOf({ namespace, name }: { namespace?: string; name: string }): string {
  return [namespace, name].join('/');
}

/** A resourceVersion can have more digits than a number holds exactly. */
export function versionOf(object: KubeObject): bigint {
  return BigInt(object.metadata.resourceVersion ?? 0);
}

/** Objects by key and by index, kept as JSON text: it is several times smaller, and no reader can change it. */
export class Store<T extends KubeObject> {
  readonly #index: (object: T) => string[];
  readonly #entries = new Map<string, { json: string; version: bigint }>();
  readonly #keysByIndex = new Map<string, Set<string>>();

  constructor(index: (object: T) => string[] = () => []) {
    this.#index = index;
  }

  get(key: string): T | undefined {
    const entry = this.#entries.get(key);
    return entry && JSON.parse(entry.json);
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

  /** Returns what was there. */
  set(key: string, object: T): T | undefined {
    const indexKeys = this.#index(object);
    const previous = this.#unindex(key);
    // V8 keeps the result of stringify as a chain of pieces. A copy is in one piece, and a third smaller.
    this.#entries.set(key, { json: Buffer.from(JSON.stringify(object)).toString(), version: versionOf(object) });
    for (const indexKey of indexKeys) {
      this.#keysByIndex.set(indexKey, (this.#keysByIndex.get(indexKey) ?? new Set<string>()).add(key));
    }
    return previous;
  }

  /** Returns what was there. */
  delete(key: string): T | undefined {
    const last = this.#unindex(key);
    this.#entries.delete(key);
    return last;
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
