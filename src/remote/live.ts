/** One namespace as the caller may see it. A kind is listed at its first use, and then watched. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Objects } from '../api/cluster.ts';
import { parentsOf } from '../api/parents.ts';
import { trim } from '../controller/trim.ts';
import { Cache, type Source } from '../kube/cache.ts';
import { Client } from '../kube/client.ts';
import { isStatus } from '../kube/errors.ts';
import type { KindRef, KubeObject } from '../kube/objects.ts';

/** Changes come in bursts, and one reading covers a burst. */
const SETTLE_MS = 150;
/** Time alone makes a pod available, and lets a refused eviction be tried again. */
const TICK_MS = 1000;

export interface Reader extends Objects {
  all<T extends KubeObject>(kind: KindRef): T[];
  /** For what is only good to know: undefined where the kind cannot be listed, for whatever cause. */
  ifListable<T extends KubeObject>(kind: KindRef, namespace?: string): Pick<Cache<T>, 'get' | 'byIndex'> | undefined;
}

export interface Scope {
  client: Client;
  /** Undefined for all of them, where `get` finds nothing. */
  namespace: string | undefined;
  signal?: AbortSignal;
  /** Hears of a watch that broke and is being retried. Without it, that is an error. */
  onInterrupted?: (error: unknown) => void;
  /** What to keep of each object, if less will do than the planner needs. */
  trim?: (object: KubeObject) => KubeObject | undefined;
}

/** What the planner needs, and the object's age, which is all that a pod without a node has to say for itself. */
export function trimForView(object: KubeObject): KubeObject | undefined {
  const kept = trim(object);
  return kept && { ...kept, metadata: { ...kept.metadata, creationTimestamp: object.metadata.creationTimestamp } };
}

class NotListed extends Error {}

interface Watched {
  cache: Cache<KubeObject>;
  /** The answer that the kind is forbidden or not served. */
  refusal?: unknown;
  /** The last request for it failed. */
  isFailing?: boolean;
  /** A reading cannot do without it. */
  isNeeded?: boolean;
}

export class Watches {
  /** Rises with every change. */
  version = 0;
  readonly #scope: Scope;
  readonly #watched = new Map<string, Watched>();
  #changed = new AbortController();
  #hasRead = false;
  #failure: unknown;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Undefined while a kind that `read` needs is still being listed. */
  tryReading<T>(read: (reader: Reader) => T): { value: T } | undefined {
    if (this.#failure) throw this.#failure;
    if (this.#changed.signal.aborted) this.#changed = new AbortController();
    try {
      const value = read(this.#reader);
      this.#hasRead = true;
      return { value };
    } catch (error) {
      if (error instanceof NotListed) return undefined;
      throw error;
    }
  }

  /** Resolves once something has changed since the last reading, or after a second. */
  async changed(): Promise<void> {
    await sleep(TICK_MS, undefined, { signal: this.#changed.signal }).catch(() => {});
  }

  /** Whether they have broken, so that no reading will succeed again. */
  get isBroken(): boolean {
    return this.#failure !== undefined;
  }

  stop(): void {
    for (const { cache } of this.#watched.values()) cache.stop();
    this.#failure ??= new Error('the watches have been stopped; try again');
  }

  readonly #reader: Reader = {
    all: <T extends KubeObject>(kind: KindRef) => [...this.#needed<T>(kind).all()],
    get: <T extends KubeObject>(kind: KindRef, name: string) => this.#needed<T>(kind).get(this.#scope.namespace, name),
    childrenOf: <T extends KubeObject>(kind: KindRef, parent = '') => this.#needed<T>(kind).byIndex(parent),
    ifListable: <T extends KubeObject>(kind: KindRef, namespace = this.#scope.namespace) => {
      const { cache, isFailing } = this.#watch(kind, namespace);
      if (isFailing) return undefined;
      if (cache.state === 'syncing') throw new NotListed();
      return cache.state === 'synced' ? (cache as unknown as Cache<T>) : undefined;
    },
  };

  #needed<T extends KubeObject>(kind: KindRef): Cache<T> {
    const watched = this.#watch(kind, this.#scope.namespace);
    const { cache, refusal } = watched;
    watched.isNeeded = true;
    if (refusal) throw (this.#failure = refusal);
    if (cache.state !== 'synced') throw new NotListed();
    return cache as unknown as Cache<T>;
  }

  #interrupt(error: unknown): void {
    const { onInterrupted } = this.#scope;
    if (this.#hasRead && onInterrupted && !isStatus(error, 401)) onInterrupted(error);
    else this.#failure ??= error;
  }

  #watch({ apiVersion, kind }: KindRef, namespace: string | undefined): Watched {
    const key = `${apiVersion}/${kind}/${namespace ?? ''}`;
    const known = this.#watched.get(key);
    if (known) return known;
    const wake = (): void => {
      this.version++;
      this.#changed.abort();
    };
    const source = reporting(this.#scope.client, (error) => {
      if (error === undefined && !watched.isFailing) return;
      watched.isFailing = error !== undefined;
      if (isStatus(error, 403, 404)) watched.refusal = error;
      else if (isStatus(error, 401) || (watched.isFailing && watched.isNeeded)) this.#interrupt(error);
      wake();
    });
    const options = { index: parentsOf, onChange: wake, onState: wake, log: { warn() {}, error() {} } };
    const kept = { trim: this.#scope.trim ?? trimForView, namespaces: namespace ? [namespace] : [] };
    const watched: Watched = { cache: new Cache(source, { apiVersion, kind }, { ...options, ...kept }) };
    this.#watched.set(key, watched);
    watched.cache.start();
    return watched;
  }
}

/** A cache only logs what goes wrong, and tries again. `onEnd` hears of each request, with its error if it had one. */
function reporting(client: Client, onEnd: (error?: unknown) => void): Source {
  const pass = <T>(result: T): T => {
    onEnd();
    return result;
  };
  const report = (error: unknown): never => {
    onEnd(error);
    throw error;
  };
  return {
    currentVersion: (kind, options) => client.currentVersion(kind, options).then(pass, report),
    listPages: (kind, options, onPage) => client.listPages(kind, options, onPage).then(pass, report),
    // An expired watch is routine: the cache lists again.
    watch: (kind, options, onEvent) =>
      client
        .watch(kind, options, onEvent)
        .then(pass, (e) => (isStatus(e, 410) || options.signal.aborted ? Promise.reject(e) : report(e))),
  };
}

/** Yields a reading at the start, after every change and once a second, until the signal. */
export async function* follow<T>(scope: Scope, read: (reader: Reader) => T): AsyncGenerator<T> {
  const watches = new Watches(scope);
  try {
    while (!scope.signal?.aborted) {
      const reading = watches.tryReading(read);
      if (reading) {
        yield reading.value;
        await sleep(SETTLE_MS);
      }
      await watches.changed();
    }
  } finally {
    watches.stop();
  }
}

export async function readOnce<T>({ client, namespace, trim }: Scope, read: (reader: Reader) => T): Promise<T> {
  const readings = follow({ client, namespace, trim }, read);
  const { value } = await readings.next();
  await readings.return(undefined);
  return value;
}
