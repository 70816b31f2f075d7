// The production Leader, with its caches, queue and sampler, on a virtual clock and a link to the cluster that can fail.
import { Leader } from '../../src/controller/leader.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { catalog, SLUICE, WORKLOADS } from './cluster/admission.ts';
import { drained } from './cluster/clock.ts';
import { versionOf } from './cluster/objects.ts';
import { runScript } from './cluster/view.ts';

/** One life of the process. A crash ends it, and the next starts with fresh caches and no memory. */
export class Process {
  alive = true;
  /** By kind: the open watch, and until when its events are late or lost. */
  #feeds = new Map();
  #sluice;

  constructor(sluice) {
    const { clock, server, admission } = sluice;
    this.#sluice = sluice;
    const client = {
      listPages: async ({ apiVersion, kind }, _options, onPage) => {
        // The model knows objects by their kind alone, so it serves the one kind of workload that it has.
        const isOther = kind === 'Deployment' ? false : WORKLOADS.includes(kind);
        if (isOther && (kind !== sluice.kind || apiVersion !== sluice.apiVersion)) {
          throw new ApiError(404, 'NotFound', 'not served');
        }
        return this.#read(
          kind,
          () => (onPage([...server.list(kind), ...(kind === 'Rollout' ? sluice.peers : [])]), String(server.version)),
        );
      },
      currentVersion: ({ kind }) => this.#read(kind, () => String(server.version)),
      get: ({ kind, name }) => this.#read(kind, () => server.get(kind, name)),
      list: ({ kind }) => this.#read(kind, () => server.list(kind)),
      watch: ({ kind }, { resourceVersion }, onEvent) => this.#watch(kind, Number(resourceVersion), onEvent),
      create: async (object) =>
        object.kind === 'Event'
          ? sluice.events.push(object)
          : sluice.send(this, () => admission.create(object, SLUICE)),
      patch: ({ kind, name }, patch, { subresource } = {}) =>
        sluice.send(this, () => admission.update({ kind, name, patch, subresource }, SLUICE), patch),
      remove: ({ kind, name }, { uid, resourceVersion }) =>
        sluice.send(
          this,
          async () =>
            server.get(kind, name) && server.remove({ kind, metadata: { name, uid } }, SLUICE, resourceVersion),
        ),
    };
    const ignore = () => {};
    this.leader = new Leader({
      client,
      namespaces: [],
      configuration: { catalog, scripts: {}, synced: async () => {} },
      metrics: {
        releases: { inc: ignore },
        failedPasses: { inc: ignore },
        passSeconds: { startTimer: () => (sluice.onPass(), ignore) },
      },
      log: {
        debug: ignore,
        info: (...line) => sluice.onInfo?.(...line),
        warn: sluice.onWarning,
        error: sluice.onWarning,
      },
      clock: {
        nowMs: () => clock.nowMs,
        after: (delayMs, run) => {
          const event = this.after(delayMs, run);
          return () => clock.cancel(event);
        },
        soon: (run) => this.after(clock.between(0, 20), run),
      },
      // A script takes time, so a pass that asks for another result at every moment never ends.
      sandbox: { run: (call) => new Promise((resolve) => this.after(1, () => resolve(runScript(call)))) },
      measure: (task) =>
        new Promise((resolve) =>
          this.after(clock.between(10, 8000), () => resolve(this.#sluice.sampleOf?.(task) ?? this.#sample(task))),
        ),
    });
    const { lane } = this.leader.releases;
    const { wake } = lane;
    lane.wake = (key, options) => key.endsWith('/peer') || wake(key, options);
  }

  after(delayMs, run) {
    return this.#sluice.clock.after(delayMs, () => this.alive && (run(), Promise.resolve().then(drained)));
  }

  feed(kind) {
    if (!this.#feeds.has(kind)) this.#feeds.set(kind, { pending: [], lateUntilMs: 0 });
    return this.#feeds.get(kind);
  }

  /** Ends a kind's watch with an error. */
  interrupt(kind, code) {
    const feed = this.feed(kind);
    const { reject } = feed.watch ?? {};
    Object.assign(feed, { watch: undefined, pending: [], lost: false });
    if (reject) this.after(1, () => reject(new ApiError(code, '', `the watch ended with ${code}`)));
  }

  notice(event) {
    const { clock, watchDelayMs } = this.#sluice;
    const feed = this.#feeds.get(event.object.kind);
    if (!feed?.watch || feed.pending.push(event) > 1) return;
    const deliver = () => {
      const dueMs = Math.max(feed.lateUntilMs, this.#sluice.outageUntilMs);
      if (dueMs > clock.nowMs) return void this.after(dueMs - clock.nowMs + clock.between(0, 50), deliver);
      for (const pending of feed.lost ? [] : feed.pending.splice(0)) feed.watch.onEvent(pending);
    };
    this.after(clock.between(1, 20) + watchDelayMs, deliver);
  }

  #watch(kind, version, onEvent) {
    return new Promise((_, reject) => {
      const refusal = this.#sluice.refusalToRead(kind);
      if (refusal) return reject(refusal);
      this.feed(kind).watch = { onEvent, reject };
      for (const event of this.#sluice.eventsAfter(kind, version)) this.notice(event);
    });
  }

  #read(kind, read) {
    return new Promise((resolve, reject) =>
      this.after(this.#sluice.clock.between(1, 8), () => {
        const refusal = this.#sluice.refusalToRead(kind);
        if (refusal) reject(refusal);
        else resolve(read());
      }),
    );
  }

  /** One verdict for each scope, as a Job gives. It is about the pods that the task names, so with none there is none. */
  #sample({ check, scope, podAddresses, variables, release }) {
    const { server, clock } = this.#sluice;
    const pod = server
      .list('Pod')
      .find(({ metadata }) => Object.values(metadata.labels).includes(variables.canaryRevision));
    const flaw = { smoke: '-bad', ticket: '-denied', soak: '-sour', trial: '' }[check.name];
    const tag = check.when === 'BeforeStart' ? release.images[0] : pod && podAddresses.length > 0 && versionOf(pod);
    const state = !tag ? 'Error' : tag.endsWith(flaw) ? 'Failed' : 'Passed';
    return { name: check.name, scope, state, finished: true, measuredAt: new Date(clock.nowMs).toISOString() };
  }
}

export class Sluice {
  process;
  /** A test sets this to give checks other results than their usual verdicts. */
  sampleOf;
  passes = 0;
  /** Every request to write, whether or not it changed anything. */
  writes = 0;
  events = [];
  /** The Rollout of another member of its group, which another Sluice runs. */
  peers = [];
  outageUntilMs = 0;
  watchDelayMs = 0;
  /** How many of the next conditional writes meet a conflict that no event explains. */
  conflicts = 0;
  #forbiddenUntilMs = new Map();
  #history = new Map();

  constructor(sim, { apiVersion, kind, name }, onError) {
    const { server, clock, admission } = sim;
    Object.assign(this, { server, clock, admission, apiVersion, kind, log: (describe) => sim.log(describe) });
    this.key = `shop/${kind}.${apiVersion.split('/')[0]}/${name}`;
    this.onPass = () => this.passes++;
    this.onWarning = ({ err, workload }, message) => {
      const isExpected = /outage|failed calling webhook|policy denied|hold\.sluice\.dev/.test(message);
      if (err || (workload && !isExpected)) onError(err ?? new Error(message));
    };
    server.watch('*', (after, before) => this.#announce(after, before));
  }

  showPeer(rollout) {
    const [before] = this.peers;
    const resourceVersion = String(++this.server.version);
    this.peers = rollout ? [{ ...rollout, metadata: { ...rollout.metadata, resourceVersion } }] : [];
    this.#announce(this.peers[0], before);
  }

  #announce(after, before) {
    const resourceVersion = String(this.server.version);
    const event = after
      ? { type: 'MODIFIED', object: after }
      : { type: 'DELETED', object: { ...before, metadata: { ...before.metadata, resourceVersion } } };
    if (!this.#history.has(event.object.kind)) this.#history.set(event.object.kind, []);
    this.#history.get(event.object.kind).push(event);
    this.process?.notice(event);
  }

  start() {
    this.process ??= new Process(this);
  }

  /** A pass with no cause. */
  wake() {
    this.process.leader.releases.lane.wake(this.key);
  }

  /** What a replica's webhook finds in its cache. */
  cachedRollouts() {
    const cache = this.process?.leader.releases.rollouts;
    return cache?.state === 'synced' ? cache.byIndex(this.key) : this.server.list('Rollout');
  }

  /** Requests that were already sent still arrive, but nobody hears the answers. */
  crash(downMs) {
    if (!this.process) return;
    this.process.alive = false;
    this.process = undefined;
    this.clock.after(downMs, () => (this.start(), Promise.resolve().then(drained)));
  }

  delayWatch(kind, forMs) {
    if (this.process) this.process.feed(kind).lateUntilMs = this.clock.nowMs + forMs;
  }

  /** The watch goes silent, and then turns out to have expired. */
  loseEvents(kind, forMs) {
    const { process } = this;
    if (!process) return;
    process.feed(kind).lost = true;
    process.after(forMs, () => process.interrupt(kind, 410));
  }

  forbid(kind, forMs) {
    this.#forbiddenUntilMs.set(kind, Math.max(this.#forbiddenUntilMs.get(kind) ?? 0, this.clock.nowMs + forMs));
    this.process?.interrupt(kind, 403);
  }

  refusalToRead(kind) {
    if (this.clock.nowMs < this.#forbiddenUntilMs.get(kind)) return new ApiError(403, 'Forbidden', 'no such right');
    return this.#refusal();
  }

  eventsAfter(kind, version) {
    return (this.#history.get(kind) ?? []).filter(({ object }) => Number(object.metadata.resourceVersion) > version);
  }

  /** A write takes a moment to arrive and another to be answered, and the rest of the cluster goes on meanwhile. */
  send(process, write, patch) {
    const { clock } = this;
    return new Promise((resolve, reject) => {
      const arrive = async () => {
        this.writes++;
        const refusal = this.#refusal(patch);
        const { version } = this.server;
        const answer = await (refusal ? Promise.reject(refusal) : write()).then(
          (result) => () => (clock.nowMs < this.outageUntilMs ? reject(this.#refusal()) : resolve(result)),
          (error) => () => reject(error),
        );
        if (version === this.server.version) this.log(() => 'sluice: a write is refused, or has no effect');
        process.after(clock.between(1, 4), answer);
      };
      clock.after(clock.random() < 0.03 ? clock.between(50, 200) : clock.between(1, 8), arrive);
    });
  }

  #refusal(patch) {
    if (this.clock.nowMs < this.outageUntilMs) return new ApiError(503, 'ServiceUnavailable', 'outage');
    if (this.conflicts === 0 || !patch?.metadata?.resourceVersion) return undefined;
    this.conflicts--;
    return new ApiError(409, 'Conflict', 'the object has been modified');
  }
}
