import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Client, WatchEvent } from './client.ts';
import { isStatus, messageOf, waitAfter } from './errors.ts';
import type { KindRef, KubeObject, Metadata } from './objects.ts';
import { keyOf, Store, versionOf } from './store.ts';

/** A quiet watch has no heartbeat, so a dead connection shows only when the watch fails to end on time. */
const WATCH_SECONDS = 20;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 3000;
const TOMBSTONE_MS = 5 * 60_000;

export type CacheState = 'syncing' | 'synced' | 'absent' | 'forbidden';

export interface CacheOptions<T> {
  /** Every namespace when empty or left out. */
  namespaces?: string[];
  labelSelector?: string;
  fieldSelector?: string;
  /** What to keep of an object; undefined leaves it out. It sees managedFields, which are dropped afterwards. */
  trim?: (object: T) => T | undefined;
  index?: (object: T) => string[];
  /**
   * Called once for each change, `remember` and `forget` included, with the cache already updated.
   * A deletion gives the last known object and no `previous`.
   */
  onChange: (object: T, previous: T | undefined) => void;
  onState?: () => void;
  log: Pick<Logger, 'warn' | 'error'>;
}

/** One list-and-watch loop. */
interface Feed {
  namespace: string | undefined;
  state: CacheState;
  /** Every change up to this resourceVersion has been seen. */
  resourceVersion: string;
}

/** A live copy of the objects of one kind. No object in it ever goes back to an older resourceVersion. */
export class Cache<T extends KubeObject> {
  readonly #client: Pick<Client, 'listPages' | 'watch'>;
  readonly #kind: KindRef;
  readonly #options: CacheOptions<T>;
  readonly #feeds: Feed[];
  readonly #store: Store<T>;
  /** By uid: objects dropped ahead of the watch, whose late events must not bring them back. */
  readonly #tombstones = new Map<string | undefined, { version: number; expiresAtMs: number }>();
  readonly #stopping = new AbortController();
  readonly #firstSync: Promise<void>;
  #onFirstSync = (): void => {};

  constructor(client: Pick<Client, 'listPages' | 'watch'>, kind: KindRef, options: CacheOptions<T>) {
    this.#client = client;
    this.#kind = kind;
    this.#options = options;
    this.#store = new Store(options.index);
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
    const feed = this.#feeds.find(({ namespace }) => !namespace || namespace === object.metadata.namespace);
    const version = versionOf(object);
    // A watch that is past this version has delivered it, and perhaps the object's deletion as well.
    if (!feed || version <= Number(feed.resourceVersion)) return;
    this.#put(structuredClone(object));
    if (!this.has(object.metadata)) this.#bury(object.metadata.uid, version);
  }

  /** Drops an object that was deleted, or found to be gone. */
  forget(object: KubeObject): void {
    const key = keyOf(object.metadata);
    const stored = this.#store.get(key)?.metadata;
    const uid = object.metadata.uid ?? stored?.uid;
    this.#bury(uid, Infinity);
    if (stored?.uid === uid) this.#drop(key, Infinity);
  }

  async #follow(feed: Feed): Promise<void> {
    const { signal } = this.#stopping;
    const { labelSelector, fieldSelector, log } = this.#options;
    const scope = { namespace: feed.namespace, labelSelector, fieldSelector, signal };
    let mustList = true;
    let retryMs = 0;
    let lastProblem = '';
    while (!signal.aborted) {
      let watchedFromMs = Infinity;
      let failure: unknown;
      try {
        if (mustList) await this.#list(feed, scope);
        mustList = false;
        watchedFromMs = performance.now();
        const options = { ...scope, resourceVersion: feed.resourceVersion, timeoutSeconds: WATCH_SECONDS };
        await this.#client.watch<T>(this.#kind, options, (event) => this.#receive(feed, event));
        lastProblem = '';
      } catch (error) {
        if (signal.aborted) return;
        failure = error;
        // 504 is how a server says that the version is ahead of its own.
        mustList ||= isStatus(error, 403, 404, 410, 504);
        if (isStatus(error, 403)) this.#setState(feed, 'forbidden');
        if (isStatus(error, 404)) {
          this.#dropUnlisted(feed, new Set(), Infinity);
          this.#setState(feed, 'absent');
        } else if (!isStatus(error, 410) && messageOf(error) !== lastProblem) {
          lastProblem = messageOf(error);
          log.warn({ kind: this.#kind.kind, namespace: feed.namespace }, `watch interrupted: ${lastProblem}`);
        }
      }
      const lasted = performance.now() - watchedFromMs > LAST_RETRY_MS;
      retryMs = lasted ? 0 : Math.min(Math.max(retryMs * 2, FIRST_RETRY_MS), LAST_RETRY_MS);
      await sleep(waitAfter(failure, retryMs), undefined, { signal }).catch(() => {});
    }
  }

  async #list(feed: Feed, scope: Parameters<Client['listPages']>[1]): Promise<void> {
    const listed = new Set<string>();
    feed.resourceVersion = await this.#client.listPages<T>(this.#kind, scope, (page) => {
      for (const object of page) {
        this.#put(object);
        if (this.has(object.metadata)) listed.add(keyOf(object.metadata));
      }
    });
    this.#dropUnlisted(feed, listed, Number(feed.resourceVersion));
    this.#setState(feed, 'synced');
  }

  #dropUnlisted({ namespace }: Feed, listed: Set<string>, version: number): void {
    const prefix = namespace ? keyOf({ namespace, name: '' }) : '';
    for (const key of this.#store.keys()) {
      if (key.startsWith(prefix) && !listed.has(key)) this.#drop(key, version);
    }
  }

  #receive(feed: Feed, { type, object }: WatchEvent<T>): void {
    const { resourceVersion = feed.resourceVersion } = object.metadata;
    if (type === 'DELETED') this.#drop(keyOf(object.metadata), versionOf(object));
    else if (type !== 'BOOKMARK') this.#put(object);
    feed.resourceVersion = resourceVersion;
  }

  #put(object: T): void {
    const { trim, onChange } = this.#options;
    const { uid } = object.metadata;
    const key = keyOf(object.metadata);
    const version = versionOf(object);
    const known = Math.max(this.#store.versionAt(key) ?? 0, this.#tombstones.get(uid)?.version ?? 0);
    if (version <= known) return;
    this.#isolate(key, () => {
      const kept = trim ? trim(object) : object;
      if (!kept) return this.#drop(key, version);
      delete kept.metadata.managedFields;
      onChange(kept, this.#store.set(key, kept));
    });
  }

  /** Removes an object that was gone at `version`, unless the cache knows of a later one. */
  #drop(key: string, version: number): void {
    const last = (this.#store.versionAt(key) ?? 0) <= version && this.#store.delete(key);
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

  #bury(uid: string | undefined, version: number): void {
    const nowMs = performance.now();
    for (const [oldest, { expiresAtMs }] of this.#tombstones) {
      if (expiresAtMs > nowMs) break;
      this.#tombstones.delete(oldest);
    }
    if (!uid) return;
    const latest = Math.max(version, this.#tombstones.get(uid)?.version ?? 0);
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
