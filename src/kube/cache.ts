import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { Client, WatchEvent } from './client.ts';
import { SYSTEM_CLOCK, type Clock } from './clock.ts';
import { ApiError, isStatus, messageOf, waitAfter } from './errors.ts';
import type { KindRef, KubeObject, Metadata } from './objects.ts';
import { keyOf, Store, versionOf } from './store.ts';

/** A quiet watch has no heartbeat, so a dead connection shows only when the watch fails to end on time. */
const WATCH_SECONDS = 20;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 3000;
const TOMBSTONE_MS = 5 * 60_000;
/** Above every resourceVersion, which has at most 19 digits. */
const FOR_GOOD = 10n ** 20n;

export type Source = Pick<Client, 'listPages' | 'currentVersion' | 'watch'>;

export type CacheState = 'syncing' | 'synced' | 'absent' | 'forbidden';

export interface CacheOptions<T> {
  /** Every namespace when empty or left out. */
  namespaces?: string[];
  labelSelector?: string;
  fieldSelector?: string;
  /** What to keep of an object; undefined leaves it out. It sees managedFields, which are dropped afterwards. */
  trim?: (object: T) => T | undefined;
  index?: (object: T) => string[];
  /** How many objects stay parsed. */
  recent?: number;
  /**
   * Called once for each change, `remember` and `forget` included, with the cache already updated.
   * A deletion gives the last known object and no `previous`.
   */
  onChange: (object: T, previous: T | undefined) => void;
  onState?: () => void;
  log: Pick<Logger, 'warn' | 'error'>;
  clock?: Clock;
}

/** One list-and-watch loop. */
interface Feed {
  namespace: string | undefined;
  state: CacheState;
  /** Every change up to this resourceVersion has been seen. */
  resourceVersion: string;
  /** While a list is on its way: the keys that this process has written since it asked, which may be newer. */
  writtenSince?: Set<string>;
}

/** A live copy of the objects of one kind. Only a list takes an object back to an older resourceVersion. */
export class Cache<T extends KubeObject> {
  readonly #client: Source;
  readonly #clock: Clock;
  readonly #kind: KindRef;
  readonly #options: CacheOptions<T>;
  readonly #feeds: Feed[];
  readonly #store: Store<T>;
  /** By uid: objects dropped ahead of the watch, whose late events must not bring them back. */
  readonly #tombstones = new Map<string | undefined, { version: bigint; expiresAtMs: number }>();
  readonly #stopping = new AbortController();
  readonly #firstSync: Promise<void>;
  #onFirstSync = (): void => {};

  constructor(client: Source, kind: KindRef, options: CacheOptions<T>) {
    this.#client = client;
    this.#clock = options.clock ?? SYSTEM_CLOCK;
    this.#kind = kind;
    this.#options = options;
    this.#store = new Store(options.index, options.recent);
    const namespaces = options.namespaces?.length ? [...new Set(options.namespaces)] : [undefined];
    this.#feeds = namespaces.map((namespace) => ({ namespace, state: 'syncing', resourceVersion: '0' }));
    this.#firstSync = new Promise((resolve) => (this.#onFirstSync = resolve));
    setMaxListeners(this.#feeds.length + 1, this.#stopping.signal);
  }

  start(): void {
    for (const feed of this.#feeds) void this.#follow(feed);
  }

  stop(): void {
    this.#stopping.abort();
  }

  /** Resolves on the first sync, so it stays pending while the kind is absent or forbidden. */
  synced(): Promise<void> {
    return this.#firstSync;
  }

  get state(): CacheState {
    const worstFirst = ['absent', 'forbidden', 'syncing'] as const;
    return worstFirst.find((state) => this.#feeds.some((feed) => feed.state === state)) ?? 'synced';
  }

  get(namespace: string | undefined, name: string): T | undefined {
    return this.#store.get(keyOf({ namespace, name }));
  }

  has(metadata: Metadata): boolean {
    return this.#store.versionAt(keyOf(metadata)) !== undefined;
  }

  byIndex(key: string): T[] {
    return this.#store.byIndex(key);
  }

  countByIndex(key: string): number {
    return this.#store.countByIndex(key);
  }

  *all(): Iterable<T> {
    for (const key of this.#store.keys()) {
      const object = this.#store.get(key);
      if (object) yield object;
    }
  }

  /** Takes the response to a write, so that the next read sees it without waiting for the watch. */
  remember(object: T): void {
    // Only the server can tell what a selector takes in.
    if (this.#options.labelSelector ?? this.#options.fieldSelector) return;
    const feed = this.#feedOf(object);
    const version = versionOf(object);
    // A watch that is past this version has delivered it, and perhaps the object's deletion as well.
    if (!feed || version <= BigInt(feed.resourceVersion)) return;
    feed.writtenSince?.add(keyOf(object.metadata));
    this.#put(object);
    if (!this.has(object.metadata)) this.#bury(object.metadata.uid, version);
  }

  /** Drops an object that was deleted, or found to be gone. */
  forget(object: KubeObject): void {
    const key = keyOf(object.metadata);
    const stored = this.#store.get(key)?.metadata;
    const uid = object.metadata.uid ?? stored?.uid;
    this.#feedOf(object)?.writtenSince?.add(key);
    this.#bury(uid, FOR_GOOD);
    if (stored?.uid === uid) this.#drop(key, FOR_GOOD);
  }

  #feedOf({ metadata }: KubeObject): Feed | undefined {
    return this.#feeds.find(({ namespace }) => !namespace || namespace === metadata.namespace);
  }

  async #follow(feed: Feed): Promise<void> {
    const { signal } = this.#stopping;
    const { labelSelector, fieldSelector, log } = this.#options;
    const scope = { namespace: feed.namespace, labelSelector, fieldSelector, signal };
    let mustList = true;
    let wasCutOff = false;
    let retryMs = 0;
    let lastProblem = '';
    while (!signal.aborted) {
      let watchedFromMs = Infinity;
      let failure: unknown;
      try {
        // A server whose storage was restored meanwhile would take the old version for a future one, and stay silent.
        if (wasCutOff && !mustList)
          mustList = BigInt(await this.#client.currentVersion(this.#kind, scope)) < BigInt(feed.resourceVersion);
        if (mustList) await this.#list(feed, scope);
        [mustList, wasCutOff] = [false, false];
        watchedFromMs = this.#clock.nowMs();
        const options = { ...scope, resourceVersion: feed.resourceVersion, timeoutSeconds: WATCH_SECONDS };
        await this.#client.watch<T>(this.#kind, options, (event) => this.#receive(feed, event));
        lastProblem = '';
      } catch (error) {
        if (signal.aborted) return;
        failure = error;
        wasCutOff ||= !(error instanceof ApiError) || error.code >= 500;
        // 504 is how a server says that the version is ahead of its own.
        mustList ||= isStatus(error, 403, 404, 410, 504);
        if (isStatus(error, 403)) this.#setState(feed, 'forbidden');
        if (isStatus(error, 404)) {
          this.#dropUnlisted(feed, new Set());
          this.#setState(feed, 'absent');
        } else if (!isStatus(error, 410) && messageOf(error) !== lastProblem) {
          lastProblem = messageOf(error);
          log.warn({ kind: this.#kind.kind, namespace: feed.namespace }, `watch interrupted: ${lastProblem}`);
        }
      }
      const lasted = this.#clock.nowMs() - watchedFromMs > LAST_RETRY_MS;
      retryMs = lasted ? 0 : Math.min(Math.max(retryMs * 2, FIRST_RETRY_MS), LAST_RETRY_MS);
      await this.#sleep(waitAfter(failure, retryMs));
    }
  }

  #sleep(delayMs: number): Promise<void> {
    const { signal } = this.#stopping;
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel();
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const cancel = this.#clock.after(signal.aborted ? 0 : delayMs, wake);
      signal.addEventListener('abort', wake);
    });
  }

  /** A list is the truth, even where it goes back, as after a restore of etcd. Only later writes are newer. */
  async #list(feed: Feed, scope: Parameters<Client['listPages']>[1]): Promise<void> {
    const listed = new Set<string>();
    const writtenSince = (feed.writtenSince = new Set<string>());
    try {
      feed.resourceVersion = await this.#client.listPages<T>(this.#kind, scope, (page) => {
        for (const object of page) {
          const key = keyOf(object.metadata);
          if (writtenSince.has(key)) this.#put(object);
          else this.#replace(object);
          if (this.has(object.metadata)) listed.add(key);
        }
      });
    } finally {
      feed.writtenSince = undefined;
    }
    for (const key of writtenSince) if (!listed.has(key)) this.#drop(key, BigInt(feed.resourceVersion));
    this.#dropUnlisted(feed, new Set([...listed, ...writtenSince]));
    this.#setState(feed, 'synced');
  }

  #dropUnlisted({ namespace }: Feed, listed: Set<string>): void {
    const prefix = namespace ? keyOf({ namespace, name: '' }) : '';
    for (const key of this.#store.keys()) {
      if (key.startsWith(prefix) && !listed.has(key)) this.#drop(key, FOR_GOOD);
    }
  }

  #receive(feed: Feed, { type, object }: WatchEvent<T>): void {
    const { resourceVersion = feed.resourceVersion } = object.metadata;
    if (type === 'DELETED') this.#drop(keyOf(object.metadata), versionOf(object));
    else if (type !== 'BOOKMARK') this.#put(object);
    feed.resourceVersion = resourceVersion;
  }

  /** Takes a version, unless the cache knows of a later one. */
  #put(object: T): void {
    const version = versionOf(object);
    const known = [this.#store.versionAt(keyOf(object.metadata)), this.#tombstones.get(object.metadata.uid)?.version];
    if (known.every((other = 0n) => other < version)) this.#replace(object);
  }

  #replace(object: T): void {
    const { trim, onChange } = this.#options;
    const key = keyOf(object.metadata);
    this.#tombstones.delete(object.metadata.uid);
    if (this.#store.versionAt(key) === versionOf(object)) return;
    this.#isolate(key, () => {
      const trimmed = trim ? trim(object) : object;
      if (!trimmed) return this.#drop(key, FOR_GOOD);
      const { managedFields, ...metadata } = trimmed.metadata;
      const kept = managedFields ? { ...trimmed, metadata } : trimmed;
      onChange(kept, this.#store.set(key, kept));
    });
  }

  /** Removes an object that was gone at `version`, unless the cache knows of a later one. */
  #drop(key: string, version: bigint): void {
    const last = (this.#store.versionAt(key) ?? 0n) <= version && this.#store.delete(key);
    if (last) this.#isolate(key, () => this.#options.onChange(last, undefined));
  }

  /** One object that a callback cannot handle must not stop the watch for all the others. */
  #isolate(key: string, callbacks: () => void): void {
    try {
      callbacks();
    } catch (error) {
      this.#options.log.error({ err: error, kind: this.#kind.kind, key }, 'cannot handle a change');
    }
  }

  #bury(uid: string | undefined, version: bigint): void {
    const nowMs = this.#clock.nowMs();
    for (const [oldest, { expiresAtMs }] of this.#tombstones) {
      if (expiresAtMs > nowMs) break;
      this.#tombstones.delete(oldest);
    }
    if (!uid) return;
    const buried = this.#tombstones.get(uid)?.version ?? 0n;
    const latest = version > buried ? version : buried;
    this.#tombstones.delete(uid);
    this.#tombstones.set(uid, { version: latest, expiresAtMs: nowMs + TOMBSTONE_MS });
  }

  #setState(feed: Feed, state: CacheState): void {
    const before = this.state;
    feed.state = state;
    if (this.state === 'synced') this.#onFirstSync();
    if (this.state !== before) this.#options.onState?.();
  }
}
