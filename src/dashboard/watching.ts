/**
 * The watches behind the pages. A page asks again and again, and holds no connection, of which a browser allows only six.
 * Watches are made with one client and found only by that client, so nobody is shown what another may see.
 */
import { LRUCache } from 'lru-cache';
import type { Client } from '../kube/client.ts';
import { Watches, type Reader, type Scope } from '../remote/live.ts';

const IDLE_MS = 20_000;
const MOST_WATCHES = 500;
/** After this long the page is told to ask again. */
const LONGEST_WAIT_MS = 2000;

interface Entry {
  watches: Watches;
  /** The last reading, for those that depend on nothing but the objects. */
  kept?: { version: number; value: unknown };
}

export class Watching {
  readonly #numbers = new WeakMap<Client, number>();
  #lastNumber = 0;
  readonly #entries = new LRUCache<string, Entry>({
    max: MOST_WATCHES,
    ttl: IDLE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: ({ watches }) => watches.stop(),
  });

  /** Undefined while the first lists are on their way. */
  read<T>(scope: Scope, read: (reader: Reader) => T): Promise<T | undefined> {
    return this.#read(scope, 'whole', (reader) => read(reader));
  }

  /** The same for the list, which is long, and is worked out again only after a change. */
  readList<T>(scope: Scope, read: (reader: Reader) => T[]): Promise<T[] | undefined> {
    return this.#read(scope, 'list', (reader, entry) => {
      const { version } = entry.watches;
      if (entry.kept?.version !== version) entry.kept = { version, value: read(reader) };
      return entry.kept.value as T[];
    });
  }

  close(): void {
    this.#entries.clear();
  }

  async #read<T>(scope: Scope, purpose: string, read: (reader: Reader, entry: Entry) => T): Promise<T | undefined> {
    if (!this.#numbers.has(scope.client)) this.#numbers.set(scope.client, ++this.#lastNumber);
    const key = `${this.#numbers.get(scope.client)}/${purpose}/${scope.namespace ?? ''}`;
    const entry = this.#entries.get(key) ?? { watches: new Watches(scope) };
    this.#entries.set(key, entry);
    const deadline = AbortSignal.timeout(LONGEST_WAIT_MS);
    try {
      for (;;) {
        const reading = entry.watches.tryReading((reader) => read(reader, entry));
        if (reading || deadline.aborted) return reading?.value;
        await entry.watches.changed();
      }
    } finally {
      if (entry.watches.isBroken && this.#entries.peek(key) === entry) this.#entries.delete(key);
    }
  }
}
