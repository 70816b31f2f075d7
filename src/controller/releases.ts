/** The reconciled kind that runs releases. Its keys are workloads, since one may be held with no Rollout. */
import { POD, REPLICA_SET } from '../api/cluster.ts';
import { POLICY, RELEASE_FREEZE, RELEASE_POLICY, REQUESTS, ROLLOUT } from '../api/keys.ts';
import { keysOfRollout, workloadKey, type Rollout } from '../api/rollout.ts';
import type { Urgency } from '../api/script.ts';
import { measure, type CheckWorld } from '../checks/measure.ts';
import { Pace } from '../checks/sources/pace.ts';
import { Cache } from '../kube/cache.ts';
import { messageOf } from '../kube/errors.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { AddOptions } from '../kube/queue.ts';
import { keyOf } from '../kube/store.ts';
import { scriptOfType } from '../lua/providers.ts';
import type { News } from '../release/report/news.ts';
import { isMarked } from '../workloads/hold.ts';
import { kindOf, KINDS } from '../workloads/kinds.ts';
import type { Workload } from '../workloads/workload.ts';
import { tell } from './events.ts';
import { rolloutCache, type Installation } from './installation.ts';
import { Loop, type Lane, type ReconciledKind } from './loop.ts';
import { phaseRowOf, type PhaseRow } from './metrics.ts';
import { Notifier } from './notifier.ts';
import { Outbox } from './outbox.ts';
import { Reconciler, type World } from './reconcile.ts';
import { listRolloutsOf } from './rollouts.ts';
import { Sampler } from './sampler.ts';
import { Trials } from './trials.ts';
import { Watches } from './watches.ts';

export class Releases implements ReconciledKind {
  readonly name = 'workload';
  readonly rollouts: Cache<Rollout>;
  readonly phaseRows = new Map<string, PhaseRow>();
  readonly lane: Lane;
  readonly ready: Promise<unknown>;
  readonly #installation: Installation;
  readonly #sampler: Sampler;
  readonly #trials: Trials;
  readonly #notifier: Notifier;
  readonly #outbox: Outbox;
  readonly #reconciler: Reconciler;
  /** The news of each running pass. It is told afterwards, so that an abort's write does not queue behind Events. */
  readonly #untold = new Map<string, { rollout: Rollout; news: News[] }>();

  constructor(loop: Loop, installation: Installation & Required<Pick<Installation, 'clock' | 'sandbox'>>) {
    const { client, configuration, log, clock, sandbox, measure: sample = measure } = installation;
    const { readSecret } = configuration;
    const nowMs = (): number => clock.nowMs();
    this.#installation = installation;
    this.lane = loop.serve(this);
    this.rollouts = rolloutCache(installation, (rollout, previous) => {
      this.#noticeRollout(rollout, previous);
      loop.watches.notice(rollout, previous);
    });
    loop.watches.share(ROLLOUT, this.rollouts);
    const scriptsOf = (
      directory: 'metrics' | 'notifiers',
      urgency: Urgency,
    ): Pick<CheckWorld, 'scriptOf' | 'runScript'> => ({
      scriptOf: (type) => scriptOfType(directory, type, configuration.scripts),
      runScript: (call, signal) => sandbox.run(call, { urgency, signal }),
    });
    const measuring = { api: client, readSecret, nowMs, pace: new Pace(), ...scriptsOf('metrics', 'measuring') };
    const checkWorld = (): CheckWorld => ({ ...measuring, catalog: configuration.catalog });
    this.#sampler = new Sampler(
      (task, signal) => sample(task, checkWorld(), signal),
      (key) => this.lane.wake(key),
    );
    this.#trials = new Trials(checkWorld, (error) =>
      log.warn(`cannot store what sluice check has found: ${messageOf(error)}`),
    );
    this.#notifier = new Notifier({
      catalog: () => configuration.catalog,
      readSecret,
      log,
      ...scriptsOf('notifiers', 'telling'),
    });
    this.#outbox = new Outbox(this.#notifier, (key) => this.lane.wake(key));
    this.#reconciler = new Reconciler(this.#world(loop.watches, nowMs));
    this.rollouts.start();
    for (const kind of [...KINDS, REPLICA_SET, POD, RELEASE_POLICY, RELEASE_FREEZE]) loop.watches.watch(kind);
    this.ready = Promise.all([this.rollouts.synced(), configuration.synced()]);
  }

  stop(): void {
    this.#sampler.stop();
    this.#trials.stop();
    this.#notifier.stop();
  }

  /** Any Rollout may name a template or a source that has come or gone, or stage Secrets. */
  catalogChanged(): void {
    for (const key of [...this.rollouts.all()].flatMap(keysOfRollout)) this.lane.wake(key);
  }

  async pass(key: string): Promise<number | undefined> {
    try {
      return await this.#reconciler.pass(key);
    } finally {
      const { client: api, metrics, log } = this.#installation;
      const untold = this.#untold.get(key);
      this.#untold.delete(key);
      untold?.news.forEach((news) => tell({ api, metrics, log }, untold.rollout, news));
    }
  }

  /** A marked or labelled workload needs a pass even if no Rollout has read it: the Rollout may be gone, or yet to be made. */
  notice(object: KubeObject, when: AddOptions): void {
    const { apiVersion, kind, metadata } = object;
    const isCopy = kind === REPLICA_SET.kind;
    const workload = isCopy
      ? metadata.ownerReferences?.find(({ controller }) => controller)
      : { apiVersion, kind, name: metadata.name };
    if (!workload || !kindOf(workload)) return;
    const key = workloadKey(metadata.namespace, workload);
    if (!isCopy) this.#reconciler.substitutes.notice(key, object as Workload);
    if (isMarked(metadata) || (!isCopy && metadata.labels?.[POLICY])) this.lane.wake(key, when);
  }

  #noticeRollout(rollout: Rollout, previous: Rollout | undefined): void {
    const { metadata } = rollout;
    const asked = previous && previous.metadata.annotations?.[REQUESTS] !== metadata.annotations?.[REQUESTS];
    for (const key of keysOfRollout(rollout)) this.lane.wake(key, { urgent: asked });
    for (const key of previous ? keysOfRollout(previous) : []) this.lane.wake(key);
    if (this.rollouts.has(metadata)) this.phaseRows.set(keyOf(metadata), phaseRowOf(rollout));
    else this.phaseRows.delete(keyOf(metadata));
  }

  #world(watches: Watches, nowMs: () => number): World {
    const { client, configuration, log } = this.#installation;
    return {
      api: client,
      log,
      nowMs,
      rolloutsOf: (key) => this.rollouts.byIndex(key),
      liveRollouts: (namespace, workload) => listRolloutsOf(client, namespace, workload),
      read: async (key, namespace, work, urgencyOf) => this.lane.read(key, namespace, work, urgencyOf),
      remember: (object) => watches.cacheOf(object)?.remember(object),
      forget: (object) => watches.cacheOf(object)?.forget(object),
      latest: (object) => watches.cacheOf(object)?.get(object.metadata.namespace, object.metadata.name),
      catalog: () => configuration.catalog,
      measurements: (key) => this.#sampler.results(key),
      isDelivered: (key, notice) => this.#outbox.isDelivered(key, notice),
      announce: (key, rollout, plan) => {
        this.#outbox.follow(key, rollout);
        this.#sampler.follow(key, plan);
        this.#trials.follow(key, rollout, plan?.trial);
        this.lane.finish(key, rollout !== undefined && plan !== undefined);
      },
      tell: (key, rollout, news) =>
        this.#untold.set(key, { rollout, news: [...(this.#untold.get(key)?.news ?? []), ...news] }),
    };
  }
}
