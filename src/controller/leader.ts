/** One term as leader. Its caches are its own and start with a fresh list, so it sees all that the last leader wrote. */
import type { Logger } from 'pino';
import { POD, REPLICA_SET } from '../api/cluster.ts';
import { REQUESTS, ROLLOUT } from '../api/keys.ts';
import { keyOfRollout, workloadKey, type Rollout } from '../api/rollout.ts';
import { measure } from '../checks/measure.ts';
import { Cache } from '../kube/cache.ts';
import type { Client } from '../kube/client.ts';
import { SYSTEM_CLOCK, type Clock } from '../kube/clock.ts';
import { messageOf, WriteRefusedError } from '../kube/errors.ts';
import type { KubeObject } from '../kube/objects.ts';
import { WorkQueue } from '../kube/queue.ts';
import { keyOf } from '../kube/store.ts';
import { Sandbox } from '../lua/sandbox.ts';
import type { News } from '../release/news.ts';
import { earliest } from '../release/situation.ts';
import { isMarked } from '../workloads/hold.ts';
import { kindOf, KINDS } from '../workloads/kinds.ts';
import type { Workload } from '../workloads/workload.ts';
import type { Configuration } from './configuration.ts';
import { disown } from './disown.ts';
import { tell } from './herald.ts';
import { standingOf, type Metrics, type Standing } from './metrics.ts';
import { Mirror, NotSynced } from './mirror.ts';
import { Notifier } from './notifier.ts';
import { Reconciler, type World } from './reconcile.ts';
import { listRolloutsOf } from './rollouts.ts';
import { Sampler } from './sampler.ts';
import { FAILURE_KEPT_MS, Scripts } from './scripts.ts';
import { trim } from './trim.ts';

const WORKERS = 16;
const SCRIPTS = 'scripts';

export interface Installation {
  client: Client;
  namespaces: string[];
  configuration: Configuration;
  metrics: Metrics;
  log: Logger;
  // The simulator replaces these three, and runs all the rest.
  clock?: Clock;
  sandbox?: Pick<Sandbox, 'run' | 'close'>;
  measure?: typeof measure;
}

export function rolloutCache(
  { client, namespaces, log, clock }: Installation,
  onChange: (rollout: Rollout, previous: Rollout | undefined) => void = () => {},
): Cache<Rollout> {
  const index = (rollout: Rollout): string[] => [keyOfRollout(rollout)];
  return new Cache<Rollout>(client, ROLLOUT, {
    namespaces,
    trim: (rollout) => trim(rollout) as Rollout,
    index,
    onChange,
    log,
    clock,
  });
}

export class Leader {
  readonly rollouts: Cache<Rollout>;
  readonly standings = new Map<string, Standing>();
  readonly queue: WorkQueue;
  readonly #installation: Installation;
  readonly #mirror: Mirror;
  readonly #sampler: Sampler;
  readonly #notifier: Notifier;
  readonly #clock: Clock;
  readonly #sandbox: Pick<Sandbox, 'run' | 'close'>;
  readonly #scripts = new Scripts(
    (call, options) => this.#sandbox.run(call, options),
    (key, urgency) => this.queue.add(key, { urgent: urgency === 'goingBack' }),
  );
  readonly #reconciler: Reconciler;
  readonly #ready: Promise<unknown>;
  /** The keys whose last plan met a failure of the sandbox. */
  readonly #failing = new Set<string>();
  /** The news of each running pass. It is told afterwards, so that an abort's write does not queue behind Events. */
  readonly #untold = new Map<string, { rollout: Rollout; news: News[] }>();

  /** `installation.client` must refuse to write once the term has ended. */
  constructor(installation: Installation) {
    const { client, namespaces, configuration, metrics, log, clock = SYSTEM_CLOCK } = installation;
    const sample = installation.measure ?? measure;
    const { readSecret } = configuration;
    const wake = (key: string): void => this.queue.add(key);
    this.#installation = installation;
    this.#clock = clock;
    this.#sandbox = installation.sandbox ?? new Sandbox();
    this.queue = new WorkQueue({
      clock,
      workers: WORKERS,
      handle: (key) => this.#pass(key),
      onError: (error, key) => {
        if (error instanceof WriteRefusedError) return;
        metrics.failedPasses.inc();
        log.warn(
          { workload: key, err: error instanceof TypeError ? error : undefined },
          `will retry: ${messageOf(error)}`,
        );
      },
    });
    this.rollouts = rolloutCache(installation, (rollout, previous) => this.#noticeRollout(rollout, previous));
    this.#mirror = new Mirror({
      client,
      clock,
      namespaces,
      wake,
      onChange: (object) => this.#noticeMarks(object),
      inspect: (object) => disown(client, object, log),
      log,
    });
    this.#sampler = new Sampler(
      (task, signal) =>
        sample(task, { catalog: configuration.catalog, api: client, readSecret, nowMs: () => clock.nowMs() }, signal),
      wake,
    );
    this.#notifier = new Notifier({ catalog: () => configuration.catalog, readSecret, log });
    this.#reconciler = new Reconciler(this.#world());
    configuration.onScripts = () => this.#mirror.changed(SCRIPTS);
    this.rollouts.start();
    // A workload of any kind may be held with no Rollout to ask for it.
    for (const kind of [...KINDS, REPLICA_SET, POD]) this.#mirror.watch(kind);
    this.#ready = Promise.all([this.rollouts.synced(), configuration.synced()]);
  }

  async stop(): Promise<void> {
    this.#sampler.stop();
    this.#notifier.stop();
    this.#mirror.stop();
    // A pass that waits for the first list would never end, and could write nothing anyway.
    const stopped = this.queue.stop();
    if (this.rollouts.state === 'synced') await stopped;
    this.rollouts.stop();
    await this.#sandbox.close();
  }

  async #pass(key: string): Promise<number | undefined> {
    await this.#ready;
    const { client: api, metrics, log } = this.#installation;
    const stopTimer = metrics.passSeconds.startTimer();
    try {
      const wakeAtMs = await this.#reconciler.pass(key);
      return earliest(wakeAtMs, this.#failing.delete(key) ? this.#clock.nowMs() + FAILURE_KEPT_MS : undefined);
    } catch (error) {
      if (error instanceof NotSynced) return undefined;
      throw error;
    } finally {
      stopTimer();
      const untold = this.#untold.get(key);
      this.#untold.delete(key);
      untold?.news.forEach((news) => tell({ api, notifier: this.#notifier, metrics, log }, untold.rollout, news));
    }
  }

  #noticeRollout(rollout: Rollout, previous: Rollout | undefined): void {
    const { metadata } = rollout;
    const asked = previous && previous.metadata.annotations?.[REQUESTS] !== metadata.annotations?.[REQUESTS];
    this.queue.add(keyOfRollout(rollout), { urgent: asked });
    if (previous) this.queue.add(keyOfRollout(previous));
    if (this.rollouts.has(metadata)) this.standings.set(keyOf(metadata), standingOf(rollout));
    else this.standings.delete(keyOf(metadata));
  }

  /** A marked workload needs a pass even if no Rollout has read it: the Rollout may be gone. */
  #noticeMarks(object: KubeObject): void {
    const { apiVersion, kind, metadata } = object;
    const isCopy = kind === REPLICA_SET.kind;
    const workload = isCopy
      ? metadata.ownerReferences?.find(({ controller }) => controller)
      : { apiVersion, kind, name: metadata.name };
    if (!workload || !kindOf(workload)) return;
    const key = workloadKey(metadata.namespace, workload);
    if (!isCopy) this.#reconciler.standIns.notice(key, object as Workload);
    if (isMarked(metadata)) this.queue.add(key);
  }

  #world(): World {
    const { client, configuration, log } = this.#installation;
    const cacheOf = (object: KubeObject): Cache<KubeObject> | undefined =>
      object.kind === ROLLOUT.kind ? (this.rollouts as unknown as Cache<KubeObject>) : this.#mirror.cacheOf(object);
    return {
      api: client,
      log,
      rolloutsOf: (key) => this.rollouts.byIndex(key),
      liveRollouts: (namespace, workload) => listRolloutsOf(client, namespace, workload),
      read: async (key, namespace, work, urgencyOf) =>
        this.#scripts.read(
          key,
          () => configuration.scripts,
          (runScript) => {
            this.#failing.delete(key);
            return work({
              ...this.#mirror.view(key, namespace),
              runScript: (provider, input) => {
                this.#mirror.depend(key, SCRIPTS);
                const result = runScript(provider, input);
                if (!result.ok && result.transient) this.#failing.add(key);
                return result;
              },
            });
          },
          urgencyOf,
        ),
      remember: (object) => cacheOf(object)?.remember(object),
      forget: (object) => cacheOf(object)?.forget(object),
      catalog: () => configuration.catalog,
      measurements: (key) => this.#sampler.results(key),
      announce: (key, rollout, plan) => {
        this.#scripts.release(key);
        this.#sampler.follow(key, plan);
        if (!rollout || !plan) this.#mirror.release(key);
        this.#mirror.dropUnserved();
      },
      tell: (key, rollout, news) =>
        this.#untold.set(key, { rollout, news: [...(this.#untold.get(key)?.news ?? []), ...news] }),
      nowMs: () => this.#clock.nowMs(),
    };
  }
}
