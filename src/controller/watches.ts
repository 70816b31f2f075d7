/** The leader's view of the cluster. A kind is watched from its first use, and a change wakes whoever last read it. */
import type { Logger } from 'pino';
import {
  EVENT,
  GATEWAY_CLASS,
  INGRESS,
  INGRESS_CLASS,
  JOB,
  NAMESPACE,
  SECRET,
  Unreadable,
  Unserved,
  type Objects,
} from '../api/cluster.ts';
import { OWNER, RELEASE_FREEZE, RELEASE_POLICY } from '../api/keys.ts';
import { parentsOf } from '../api/parents.ts';
import { groupKind } from '../api/rollout.ts';
import { Cache, type Source } from '../kube/cache.ts';
import type { Clock } from '../kube/clock.ts';
import type { KindRef, KubeObject } from '../kube/objects.ts';
import type { AddOptions } from '../kube/queue.ts';
import { CONFIG_KINDS } from '../workloads/config/copies.ts';
import { fingerprinted, throwawayKey } from './fingerprints.ts';
import { isMinorChange, MINOR_CHANGE_WAIT_MS } from './minor-changes.ts';
import { trim } from './trim.ts';

const CONFIG_PAGE_SIZE = 50;
/** Each pass of a release reads many of these. */
const RECENT_BY_KIND: Partial<Record<string, number>> = { Pod: 768, ReplicaSet: 384 };
const CLUSTER_WIDE = [GATEWAY_CLASS, INGRESS_CLASS, NAMESPACE, RELEASE_POLICY, RELEASE_FREEZE].map(({ kind }) => kind);

/** Ends a pass that needs a kind whose first list is still on its way. The pass is run again when it has come. */
export class NotSynced extends Error {}

interface Options {
  client: Source;
  clock?: Clock;
  namespaces: string[];
  wake: (key: string, when?: AddOptions) => void;
  onChange: (object: KubeObject, when: AddOptions) => void;
  /** Sees each version whole, before it is trimmed. */
  inspect?: (object: KubeObject) => void;
  /** For the fingerprints of Secrets. Without it they mean nothing outside this process. */
  stagingKey?: () => Promise<Buffer>;
  log: Logger;
}

export class Watches {
  readonly #options: Options;
  readonly #caches = new Map<string, Cache<KubeObject>>();
  readonly #shared = new Map<string, Cache<KubeObject>>();
  readonly #readers = new Map<string, Set<string>>();
  readonly #reads = new Map<string, string[]>();
  #stagingKey = throwawayKey();

  constructor(options: Options) {
    this.#options = options;
  }

  watch(kind: KindRef): Cache<KubeObject> {
    const name = nameOf(kind);
    const known = this.#caches.get(name) ?? this.#shared.get(name);
    if (known) return known;
    const { clock, namespaces, onChange, inspect, log } = this.#options;
    const isConfig = Object.hasOwn(CONFIG_KINDS, groupKind(kind));
    const cache = new Cache<KubeObject>(
      isConfig ? this.#configSource(kind) : this.#options.client,
      { apiVersion: kind.apiVersion, kind: kind.kind },
      {
        namespaces: CLUSTER_WIDE.includes(kind.kind) ? [] : namespaces,
        labelSelector: kind.kind === JOB.kind ? OWNER : undefined,
        fieldSelector: kind.kind === EVENT.kind ? `involvedObject.kind=${INGRESS.kind}` : undefined,
        trim: (object) => {
          if (isConfig) return fingerprinted(object, this.#stagingKey);
          inspect?.(object);
          return trim(object);
        },
        index: parentKeys,
        recent: RECENT_BY_KIND[kind.kind],
        onChange: (object, previous) => {
          const when = isMinorChange(object, previous) ? { withinMs: MINOR_CHANGE_WAIT_MS } : {};
          this.notice(object, previous, when);
          onChange(object, when);
        },
        onState: () => {
          this.changed(name);
          this.dropUnserved();
        },
        log,
        clock,
      },
    );
    this.#caches.set(name, cache);
    cache.start();
    return cache;
  }

  /** Lets passes read a cache that is kept elsewhere. It is indexed by `parentKeys`, and its changes are given to `notice`. */
  share<T extends KubeObject>(kind: KindRef, cache: Cache<T>): void {
    this.#shared.set(nameOf(kind), cache as unknown as Cache<KubeObject>);
  }

  notice(object: KubeObject, previous: KubeObject | undefined, when?: AddOptions): void {
    const name = nameOf(object);
    this.changed(`${name} ${object.metadata.namespace ?? ''}/${object.metadata.name}`, when);
    for (const parent of [...parentKeys(object), ...(previous ? parentKeys(previous) : [])])
      this.changed(`${name} of ${parent}`, when);
  }

  /** The reads of one pass, which replace those of the key's last. A plan repeats its reads, and each is parsed once. */
  view(key: string, home: string): Objects {
    this.release(key);
    const results = new Map<string, unknown>();
    const read = (kind: KindRef, what: string, find: (cache: Cache<KubeObject>) => unknown): unknown => {
      const subject = `${nameOf(kind)} ${what}`;
      if (results.has(subject)) return results.get(subject);
      this.depend(key, subject);
      const result = find(this.#synced(key, kind));
      results.set(subject, result);
      return result;
    };
    return {
      get: <T>(kind: KindRef, name: string, namespace = home): T | undefined =>
        read(kind, `${namespace}/${name}`, (cache) => cache.get(namespace || undefined, name)) as T | undefined,
      childrenOf: <T>(kind: KindRef, parent: string | undefined): T[] => {
        const index = `${CLUSTER_WIDE.includes(kind.kind) ? '' : home}/${parent}`;
        return [...(read(kind, `of ${index}`, (cache) => cache.byIndex(index)) as T[])];
      },
    };
  }

  depend(key: string, subject: string): void {
    const readers = this.#readers.get(subject) ?? new Set();
    if (readers.has(key)) return;
    this.#readers.set(subject, readers.add(key));
    this.#reads.set(key, (this.#reads.get(key) ?? []).concat(subject));
  }

  changed(subject: string, when?: AddOptions): void {
    for (const key of this.#readers.get(subject) ?? []) this.#options.wake(key, when);
  }

  release(key: string): void {
    for (const subject of this.#reads.get(key) ?? []) {
      const readers = this.#readers.get(subject);
      readers?.delete(key);
      if (readers?.size === 0) this.#readers.delete(subject);
    }
    this.#reads.delete(key);
  }

  /** A kind that the cluster does not serve is asked for again and again, so it goes with its last reader. */
  dropUnserved(): void {
    for (const [name, cache] of this.#caches) {
      if (cache.state !== 'absent' || this.#readers.has(name)) continue;
      cache.stop();
      this.#caches.delete(name);
    }
  }

  cacheOf(object: KubeObject): Cache<KubeObject> | undefined {
    return this.#caches.get(nameOf(object)) ?? this.#shared.get(nameOf(object));
  }

  stop(): void {
    for (const cache of this.#caches.values()) cache.stop();
  }

  /** These may have 1 MiB each, so they are listed in small pages. */
  #configSource({ kind }: KindRef): Source {
    const { client, stagingKey } = this.#options;
    return {
      currentVersion: (...call) => client.currentVersion(...call),
      watch: (...call) => client.watch(...call),
      listPages: async (listed, options, onPage) => {
        if (kind === SECRET.kind && stagingKey) this.#stagingKey = await stagingKey();
        return client.listPages(listed, { ...options, pageSize: CONFIG_PAGE_SIZE }, onPage);
      },
    };
  }

  #synced(key: string, kind: KindRef): Cache<KubeObject> {
    const cache = this.watch(kind);
    if (cache.state === 'synced') return cache;
    this.depend(key, nameOf(kind));
    if (cache.state === 'syncing') throw new NotSynced();
    const what = `${kind.kind} (${kind.apiVersion})`;
    throw cache.state === 'absent'
      ? new Unserved(`the cluster does not serve ${what}; install its CRD, or correct the reference`)
      : new Unreadable(`Sluice may not list ${what}; add it to rbac.extraRules in the chart's values`);
  }
}

function nameOf({ apiVersion, kind }: KindRef): string {
  return `${apiVersion}/${kind}`;
}

export function parentKeys(object: KubeObject): string[] {
  return parentsOf(object).map((parent) => `${object.metadata.namespace ?? ''}/${parent}`);
}
