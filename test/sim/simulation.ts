// One cluster with Sluice in it, on a virtual clock.
import { createHash } from 'node:crypto';
import { Consent } from './checkers/consent.ts';
import { CHECKERS, EXEMPTIONS } from './checkers/index.ts';
import { Reaction } from './checkers/reaction.ts';
import { Admission, SLUICE } from './cluster/admission.ts';
import { Clock, drained } from './cluster/clock.ts';
import { runDeployments } from './cluster/deployments.ts';
import { isAlive, isServing, versionOf } from './cluster/objects.ts';
import { DeadNodes, runEndpoints, runNodes } from './cluster/pods.ts';
import { runRevisioned } from './cluster/revisioned.ts';
import { Router } from './cluster/routers.ts';
import { Server } from './cluster/server.ts';
import { Faults } from './faults.ts';
import { Lane } from './lane.ts';
import { graceSecondsOf, referenceOf, ROUTINGS } from './manifests.ts';
import { Operator } from './operator.ts';
import { Platform } from './platform.ts';
import { Sluice } from './sluice.ts';
import { describeRouter, describeWrite, stamp, visibleEffect } from './trace.ts';
import { User } from './user.ts';

/** Longer than any pause, grace period or fault of a history, and shorter than a progress deadline. */
const QUIET_MS = 70_000;
const MOST_EVENTS = 30_000;

export class BrokenPromise extends Error {}

const DEFAULT_SETUP = {
  kind: 'Deployment',
  style: 'partition',
  routing: 'nginx',
  version: 'v1',
  replicas: 10,
  limits: { maxSurge: '25%', maxUnavailable: '25%' },
  steps: ['20%', '50%', '100%'].map((share) => ({ replicas: share, traffic: share })),
  jitter: 1,
};

export class Simulation {
  routers = [];
  /** The names of the exemptions that this history needed. */
  excused = new Set();
  /** Every pod that there has been, as last seen. */
  podByUid = new Map();
  /** By a ReplicaSet's UID: who last changed its size. */
  sizedBy = new Map();
  #changes: { atMs: number; change: Parameters<typeof visibleEffect> }[] = [];
  #routerJudges = [];
  #restJudges = [];
  #print;
  #failure;
  #events = 0;

  /** A workload at rest, bound by its Rollout unless it `lacksRollout`. `print` gets the trace. */
  static async start(setup, print) {
    const sim = new Simulation({ ...DEFAULT_SETUP, ...setup });
    sim.platform.install();
    sim.lane.install();
    await sim.user.install();
    await sim.rest();
    sim.#print = print;
    if (!sim.setup.lacksRollout) await sim.user.bind();
    sim.sluice.start();
    await sim.rest();
    sim.excused.clear();
    return sim;
  }

  constructor(setup) {
    this.setup = setup;
    this.clock = setup.clock ?? new Clock(setup.jitter);
    this.server = new Server(this.clock);
    this.server.watch('*', (...change) => this.log(() => describeWrite(...change)));
    this.deadNodes = new DeadNodes();
    this.admission = new Admission(
      this,
      () => this.sluice.cachedRollouts(),
      () => this.sluice.peers,
    );
    this.sluice = new Sluice(this, referenceOf(setup), (error) => (this.#failure ??= error));
    this.user = new (setup.User ?? User)(this);
    this.platform = new Platform(this);
    this.lane = new Lane(this);
    this.operator = new Operator(this);
    this.faults = new Faults(this);
    this.#keepRecords();
    this.reaction = new Reaction(this);
    // Twins have a user and a checker of their own.
    if (!setup.checkers) this.consent = new Consent(this);
    for (const check of setup.checkers ?? CHECKERS) check(this);
    runNodes(this);
    runEndpoints(this);
    if (setup.kind === 'Deployment') runDeployments(this);
    else runRevisioned(this, setup.kind);
    const timing = { graceMs: graceSecondsOf(setup) * 1000, slowest: setup.slowestRouter };
    const onChange = (router) => {
      this.log(() => describeRouter(router, this.server));
      for (const judge of this.#routerJudges) judge(router);
    };
    this.routers = ROUTINGS[setup.routing].routers.map(
      ([type, name]) => new Router(this, { type, name, ...timing }, onChange),
    );
    // A router that sends requests to a pod that has stopped is no better off than one with no pod.
    this.server.watch('Pod', (pod, before) => {
      if (pod && before && isServing(before) && !isServing(pod)) this.routers.forEach(onChange);
    });
  }

  #keepRecords() {
    this.server.watch('*', (...change) => this.#changes.push({ atMs: this.clock.nowMs, change }));
    this.server.watch('Pod', (pod) => {
      if (pod) this.podByUid.set(pod.metadata.uid, pod);
    });
    this.server.watch('ReplicaSet', (after, before, actor) => {
      if (after && after.spec.replicas !== before?.spec.replicas) this.sizedBy.set(after.metadata.uid, actor);
    });
  }

  /** Of every write so far, with its time and author. Two planners that behave alike give the same one. */
  get fingerprint() {
    const hash = createHash('sha256');
    for (const { atMs, change } of this.#changes) hash.update(`${atMs} ${visibleEffect(...change)}\n`);
    return hash;
  }

  get workload() {
    return this.server.get(this.setup.kind, referenceOf(this.setup).name);
  }

  /** Of two, the one that is not turned away. */
  get rollout() {
    const rollouts = this.server.list('Rollout');
    return rollouts.find(({ status }) => status && !status.message.includes('already names')) ?? rollouts[0];
  }

  get status() {
    return this.rollout?.status;
  }

  get replicas() {
    return this.setup.kind === 'DaemonSet' ? this.server.list('Node').length : this.user.setup.replicas;
  }

  podsOf(version) {
    return this.server.list('Pod').filter((pod) => isAlive(pod) && versionOf(pod) === version);
  }

  /** Without a preStop hook a pod stops as soon as it is deleted. */
  hasStopped(uid) {
    const pod = this.podByUid.get(uid);
    const isGone = this.server.get('Pod', pod.metadata.name)?.metadata.uid !== uid;
    return isGone || (!isAlive(pod) && !this.setup.preStopSeconds);
  }

  runningTargets(router, service) {
    return router.targetsOf(service).flatMap((uid) => (this.hasStopped(uid) ? [] : this.podByUid.get(uid)));
  }

  /** The percentage of ordinary requests that a router gives to each version. */
  shares(router, counts = (_pod) => true) {
    const shares = new Map();
    for (const { service, share } of router.backends.filter((backend) => backend.share > 0)) {
      for (const pod of this.runningTargets(router, service).filter(counts)) {
        shares.set(versionOf(pod), (shares.get(versionOf(pod)) ?? 0) + share / router.targetsOf(service).length);
      }
    }
    return shares;
  }

  /** Calls `judge(router)` whenever what a router does has changed. */
  onRouter(judge) {
    this.#routerJudges.push(judge);
  }

  onRest(judge) {
    this.#restJudges.push(judge);
  }

  judgeRest() {
    for (const judge of this.#restJudges) judge();
    if (this.#failure) throw this.#failure;
  }

  /** Takes exemptions by name, each with whether it applies. Says whether one does, and counts the first. */
  excuse(exemptions) {
    const name = Object.keys(exemptions).find((each) => exemptions[each]);
    if (name === undefined) return false;
    if (!EXEMPTIONS.includes(name)) throw new Error(`there is no exemption "${name}"`);
    this.excused.add(name);
    this.log(() => `exempt: ${name}`);
    return true;
  }

  /** How many pods each version has. */
  pods(test = isAlive) {
    const counts = {};
    for (const pod of this.server.list('Pod').filter(test)) counts[versionOf(pod)] = (counts[versionOf(pod)] ?? 0) + 1;
    return counts;
  }

  log(describe) {
    const text = this.#print && describe();
    if (text) this.#print(`${stamp(this.clock.nowMs)} ${text}`);
  }

  /** Checkers run inside writes, where an exception would look like the API server's. So it is thrown afterwards. */
  fail(promise, message) {
    this.#failure ??= new BrokenPromise(`${promise}: ${message}`);
    this.log(() => `BROKEN ${promise}: ${message}`);
  }

  require(holds, promise, message) {
    if (!holds) this.fail(promise, message());
    if (this.#failure) throw this.#failure;
  }

  /** Runs until `done`, or until nothing happens for `quietMs`. Says whether it is done. */
  async until(done, quietMs = QUIET_MS) {
    const { clock } = this;
    // What the caller has just set going, such as a new process, must get as far as its first timer.
    await drained();
    while (!done()) {
      if (clock.nextMs === Infinity || clock.nextMs - clock.nowMs > quietMs) return false;
      const work = clock.tick();
      if (work instanceof Promise) await work;
      if (++this.#events > MOST_EVENTS) this.fail('Rest', `it never comes to rest: ${this.status?.message}`);
      if (this.#failure) throw this.#failure;
    }
    return true;
  }

  async rest(quietMs) {
    await this.until(() => false, quietMs);
  }

  async wait(ms) {
    let over = false;
    this.clock.after(ms, () => (over = true));
    await this.until(() => over, Infinity);
  }

  /** Stops just after Sluice's write, before Sluice has its answer. */
  afterWrites(count) {
    const last = this.sluice.writes + count;
    return this.until(() => this.sluice.writes >= last);
  }

  /** The writes that Sluice makes from now on. */
  record() {
    const writes = [];
    this.server.watch('*', (after, before, actor) => {
      if (actor === SLUICE) writes.push({ atMs: this.clock.nowMs, after, before });
    });
    return writes;
  }
}
