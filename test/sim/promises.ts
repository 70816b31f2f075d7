// The promises, checked within every write. Pods and requests are judged by the step in the status, and the step by
// what the user really approved.
import { BOUND, SLUICE } from './cluster/admission.ts';
import { controllerOf, equal, isAlive, isAvailable, isBroken, isReady, isServing } from './cluster/objects.ts';
import { limitsOf, scaled, total, versionOf } from './cluster/objects.ts';
import { graceSecondsOf } from './manifests.ts';

export const stagesOf = ({ spec }) => spec.strategy.canary ?? spec.strategy.blueGreen;
export const isHeld = (workload) => workload.metadata.annotations?.['sluice.dev/hold'] !== undefined;
export const isBound = (workload) => workload.metadata.labels?.[BOUND] !== undefined;
const isActive = (rollout) => rollout && !rollout.spec.disabled && !rollout.metadata.deletionTimestamp;
const attemptOf = (release) => release && `${release.images[0]} at ${release.startedAt}`;
export const candidateOf = (release) => release.images[0].slice('app:'.length);
const contentOf = (step) => JSON.stringify([step?.replicas, step?.traffic, step?.matches]);

export class Promises {
  /** The last version that ran alone and in full. */
  stable;
  /** Versions that may have any number of pods and requests: stable, and whatever was let through since. */
  free = new Set();
  /** Versions that got a pod by one of the limits that Kubernetes leaves open. */
  excused = new Set();
  /** On ReplicaSets: their watch has been late or broken, or the user took away the last sign of a Rollout. */
  mayLeaveMarks = false;
  #sim;
  /** By version, the most pods and the largest share of requests that a step has allowed since it last had no pod. */
  #allowed = new Map();
  /** What the user has granted, by attempt. */
  #grants = new Set();
  /** The steps as the status last described them, which is what the user approves. */
  #shownSteps = [];
  #stepSinceMs = 0;
  #sizes = [];
  #wasAtZero = false;
  #upsetUntilMs = 0;
  #blindUntilMs = 0;
  #podsUnseenSinceMs = 0;
  #podsUnseenUntilMs = 0;
  #changedInGeneration = 0;
  #pods = new Map();
  #stopped = new Set();
  #sizedBy = new Map();
  #vacated = new Map();
  #failing = new Map();

  constructor(sim) {
    const { server, setup } = sim;
    this.#sim = sim;
    this.stable = setup.version;
    this.free.add(setup.version);
    this.graceMs = graceSecondsOf(setup) * 1000;
    server.watch('Pod', (...change) => this.#onPod(...change));
    server.watch('Rollout', (...change) => this.#onRollout(...change));
    server.watch(setup.kind, (...change) => this.#onWorkload(...change));
    server.watch('Node', () => this.#onResize());
    server.watch('ReplicaSet', (after, before, actor) => {
      if (after && after.spec.replicas !== before?.spec.replicas) this.#sizedBy.set(after.metadata.uid, actor);
    });
    server.watch('*', (after, before, actor) => {
      const isUsers = actor === SLUICE && !after && before.kind !== 'Rollout' && sim.user.owns(before);
      if (isUsers) sim.fail('Restored', `Sluice deleted the user's ${before.kind} ${before.metadata.name}`);
    });
  }

  /** Called with the Rollout that the user saw, once the webhook has taken the verb. */
  granted(verb, { status: { release } }) {
    const what = verb === 'approve' ? `${release.step} ${contentOf(this.#shownSteps[release.step - 1])}` : verb;
    this.#grants.add(`${attemptOf(release)}: ${what}`);
  }

  /** Sluice cannot see the cluster, or act on it, for this long. */
  blinded(forMs, kind) {
    const untilMs = this.#nowMs + forMs;
    if (kind === 'ReplicaSet') this.mayLeaveMarks = true;
    if (kind === 'Pod') [this.#podsUnseenSinceMs, this.#podsUnseenUntilMs] = [this.#nowMs, untilMs];
    this.#blindUntilMs = Math.max(this.#blindUntilMs, untilMs);
    if (this.#isUpset()) this.upset();
  }

  /**
   * Something other than Sluice has taken a pod away, or changed how many there should be. Until Sluice has seen that,
   * and the routers have followed its answer, requests may fail and a pod too many may go.
   */
  upset() {
    const gateway = this.#sim.routers.some(({ type }) => type === 'gateway') ? 12_000 : 0;
    const reactionMs = this.graceMs + gateway + this.#preStopMs + this.#sim.sluice.watchDelayMs + 3000;
    this.#upsetUntilMs = Math.max(this.#nowMs, this.#blindUntilMs) + reactionMs;
  }

  get #nowMs() {
    return this.#sim.clock.nowMs;
  }

  get #preStopMs() {
    return (this.#sim.setup.preStopSeconds ?? 0) * 1000;
  }

  #isUpset() {
    return this.#nowMs < this.#upsetUntilMs;
  }

  #podsOf(version) {
    return this.#sim.server.list('Pod').filter((pod) => isAlive(pod) && versionOf(pod) === version);
  }

  #allow(version, pods, share) {
    const known = this.#allowed.get(version) ?? { pods: 0, share: 0 };
    this.#allowed.set(version, { pods: Math.max(known.pods, pods), share: Math.max(known.share, share) });
  }

  #onResize() {
    // A pass may still be working from any size that the workload has had since Sluice last caught up.
    this.#sizes = [...(this.#isUpset() ? this.#sizes : this.#sizes.slice(-1)), this.#sim.replicas];
    this.#wasAtZero ||= this.#sim.replicas === 0;
    this.upset();
    this.#allowStep();
  }

  #onWorkload(after, before, actor) {
    if (after?.metadata.name !== 'web') return;
    const { rollout, setup } = this.#sim;
    if (after.spec.replicas !== before?.spec.replicas) this.#onResize();
    if (!rollout && actor === 'user' && before && isBound(before) && !isBound(after)) this.mayLeaveMarks = true;
    const changed = before && versionOf(after) !== versionOf(before);
    if (changed) [this.changedAtMs, this.#changedInGeneration] = [this.#nowMs, after.metadata.generation];
    // With no pods there is nothing to stage. A held StatefulSet or CloneSet at 0 forgets its old revision: a limit.
    const atZero = after.spec.replicas === 0 && (setup.kind === 'Deployment' ? changed && !isHeld(before) : true);
    const unbound = !isActive(rollout) && (changed || actor === 'user');
    if (atZero || unbound) this.free.add(versionOf(after));
    // Kubernetes rolls such a change at once, even if a router still has the pin of a release that has just ended.
    if (unbound && changed && !isHeld(after)) this.upset();
    if (after.spec.strategy?.type === 'Recreate' && !after.spec.paused && setup.limits !== 'Recreate') {
      this.#sim.fail('Available', 'the Deployment runs unpaused under the Recreate stand-in');
    }
    this.#noteStable();
  }

  #noteStable() {
    const { workload, rollout, replicas, server } = this.#sim;
    const version = versionOf(workload);
    if (isHeld(workload) || !this.free.has(version) || (this.free.size === 1 && this.stable === version)) return;
    const { release, canaryStatus } = rollout?.status ?? {};
    const pods = server.list('Pod').filter(isAlive);
    const alone = pods.length === replicas && pods.every((pod) => versionOf(pod) === version && isServing(pod));
    const seen = canaryStatus?.observedWorkloadGeneration === workload.metadata.generation;
    const recorded = canaryStatus?.stableRevision === canaryStatus?.podTemplateHash;
    if (!alone || replicas === 0 || !seen || !recorded || (release && release.stage !== 'Ended')) return;
    this.#allowed.clear();
    // Pods that are still stopping may answer until they have gone.
    for (const pod of server.list('Pod')) this.#allow(versionOf(pod), 0, 100);
    this.stable = version;
    this.free = new Set([version]);
  }

  #onRollout(after, before, actor) {
    const { workload } = this.#sim;
    const [release, previous] = [after?.status?.release, before?.status?.release];
    // Deleting or disabling a Rollout gives the template to Kubernetes. `staysAborted` checks the exception.
    if (!isActive(after)) this.free.add(versionOf(workload));
    if (!after || actor !== SLUICE || after.status === before.status) return;
    if (!after.status.message) this.#sim.fail('Explained', 'the status has no message');
    if (release) {
      const same = attemptOf(release) === attemptOf(previous);
      this.#judgeProgress(after, same ? previous : { stage: 'Starting', step: 1 });
      if (release.pausedAt && release.pausedAt !== previous?.pausedAt) this.#judgeArrival(after);
      if (!same || release.stage !== previous.stage) this.#forgetGone(release);
      if (!same || release.turn !== previous.turn) this.#stepSinceMs = this.#nowMs;
      if (release.stage === 'Leaving' && !isActive(after)) this.#allowSuperseded(after.status);
    }
    this.#shownSteps = stagesOf(after).steps;
    this.#allowStep();
    this.#noteStable();
  }

  #allowSuperseded({ release, canaryStatus }) {
    // Two watches have no order, so Sluice may see the Rollout go before it sees the template that came first.
    if (canaryStatus?.observedWorkloadGeneration < this.#changedInGeneration) this.#allow(candidateOf(release), 0, 100);
    // A DaemonSet's pods cannot be made stable again, so they stay until Kubernetes has replaced them.
    if (this.#sim.setup.kind !== 'DaemonSet') return;
    for (const version of Object.keys(this.#sim.pods())) this.#allow(version, 0, 100);
  }

  /** Every step that a status write leaves behind was approved by the user, or has had its pause. */
  #judgeProgress(rollout, previous) {
    const { release } = rollout.status;
    const { steps } = stagesOf(rollout);
    const promoted = ['Promoting', 'Rolling'].includes(release.stage) || release.outcome === 'Succeeded';
    const stepping = previous.stage === 'Starting' || previous.stage === 'Stepping';
    if (!stepping || !(promoted || release.stage === 'Stepping')) return;
    const has = (what) => this.#grants.has(`${attemptOf(release)}: ${what}`);
    const reached = promoted ? steps.length + 1 : release.step;
    for (let number = Math.min(previous.step, steps.length); number < reached && !has('promote-full'); number++) {
      const step = steps[number - 1];
      const nothingLeft = number === steps.length && step.replicas === '100%' && release.style !== 'BlueGreen';
      const pauseMs = (step.pause?.duration ?? (nothingLeft ? 0 : Infinity)) * 1000;
      const lastedMs = number === previous.step && previous.stage === 'Stepping' ? this.#nowMs - this.#stepSinceMs : 0;
      const approved = this.#grants.delete(`${attemptOf(release)}: ${number} ${contentOf(step)}`);
      // The status that began the step may itself have been late by up to 200 ms.
      if (!approved && lastedMs + 250 < pauseMs) this.#sim.fail('Held', `step ${number} ended with no approval`);
    }
    if (promoted) this.free.add(candidateOf(release));
  }

  /** A step that replaces every pod has not arrived while a stable one is still kept. */
  #judgeArrival(rollout) {
    const { setup, server, replicas } = this.#sim;
    const asked = stagesOf(rollout).steps[rollout.status.release.step - 1].replicas;
    const replacesAll =
      setup.style === 'partition' && setup.limits !== 'Recreate' && (asked === '100%' || asked >= replicas);
    const sets = server.list('ReplicaSet').filter((set) => set.spec.replicas > 0);
    if (!replacesAll || sets.length < 2 || this.#isUpset() || this.#nowMs < this.#blindUntilMs || this.free.size > 1)
      return;
    if (!isBroken(this.stable)) this.#sim.fail('Explained', 'a step of every pod pauses while old ones are kept');
  }

  #forgetGone({ stage, step }) {
    if (stage !== 'Stepping' && stage !== 'Aborted' && stage !== 'Ended') return;
    const { server, workload, rollout } = this.#sim;
    const isFresh = stage === 'Stepping' && step === 1;
    for (const version of new Set([...this.#allowed.keys(), ...this.free])) {
      const requested = server.list('ReplicaSet').some((set) => versionOf(set) === version && set.spec.replicas > 0);
      const ordered = workload.kind !== 'Deployment' && version === versionOf(workload) && stage === 'Stepping';
      const present = server
        .list('Pod')
        .some((pod) => versionOf(pod) === version && !this.#stopped.has(pod.metadata.uid));
      if (!requested && !ordered && !present) this.#allowed.delete(version);
      // An abort takes a promotion back, so a retry is bound by the steps again.
      const restarted = isFresh && this.#sim.setup.style !== 'partition' && isBroken(this.stable);
      const withdrawn = (stage === 'Aborted' && !requested && !present) || restarted;
      const bound = workload.kind === 'Deployment' && isHeld(workload) && isActive(rollout);
      if (withdrawn && bound && version !== this.stable) this.free.delete(version);
      // Pods that outlast their release because stable is broken are not shut out by the next.
      if (present && isBroken(this.stable) && isFresh && this.#allowed.has(version)) this.#allow(version, 0, 100);
    }
  }

  #allowStep() {
    const { rollout, setup, replicas } = this.#sim;
    const release = rollout?.status?.release;
    if (release?.stage !== 'Stepping') return;
    const step = this.#shownSteps[release.step - 1];
    const routed = step.traffic !== undefined || step.matches || setup.style === 'blueGreen';
    for (const size of this.#isUpset() ? this.#sizes : [replicas]) {
      const pods = setup.limits === 'Recreate' ? 0 : Math.min(scaled(step.replicas, size), size);
      // Without a route requests follow pod counts, and a step that replaces every pod takes every request.
      const takesAll = !routed || (setup.style === 'partition' && pods === size && pods > 0);
      this.#allow(candidateOf(release), pods, takesAll ? 100 : Number.parseInt(step.traffic ?? '0'));
    }
  }

  #onPod(pod, before, actor) {
    if (!pod) return void this.#stopped.add(before.metadata.uid);
    if (!isAlive(pod) && !this.#sim.setup.preStopSeconds) this.#stopped.add(pod.metadata.uid);
    this.#pods.set(pod.metadata.uid, pod);
    if (!before) return this.#judgeBirth(pod);
    const deleted = isAlive(before) && !isAlive(pod);
    if (deleted) this.#vacated.set(pod.spec.nodeName, { actor, atMs: this.#nowMs });
    // The garbage collector may take a candidate's last pod after its release has ended.
    if (deleted && actor === 'garbage collector') this.#noteStable();
    if (!isServing(before) || isServing(pod)) return;
    if (actor === 'fault') this.upset();
    else if (!this.#isUpset()) {
      this.#judgeAvailability(before, actor);
      this.#judgeLastPod(before);
    }
    for (const router of this.#sim.routers) this.judgeRequests(router);
  }

  #judgeBirth(pod) {
    const { setup, server } = this.#sim;
    const version = versionOf(pod);
    if (setup.limits === 'Recreate' && server.list('Pod').some((other) => versionOf(other) !== version)) {
      this.#sim.fail('Held', 'a Deployment whose own strategy is Recreate runs two versions');
    }
    // After a scale-up, a StatefulSet's candidates can be below its new partition until Sluice has replaced them.
    const partition =
      (setup.kind === 'StatefulSet' && this.#sim.workload.spec.updateStrategy.rollingUpdate.partition) || 0;
    const isMisplaced = ({ metadata }) => partition < this.#sim.replicas && Number(metadata.name.slice(4)) < partition;
    const count = this.#podsOf(version).filter((other) => other === pod || !isMisplaced(other)).length;
    const { pods: allowed = 0 } = this.#allowed.get(version) ?? {};
    if (this.free.has(version) || count <= allowed) return;
    if (this.#isKubernetesLimit(pod)) {
      this.excused.add(version);
      return this.#allow(version, count, 100);
    }
    this.#sim.fail(allowed === 0 ? 'Held' : 'Bounded', `${version} has ${count} pods, and its step allows ${allowed}`);
  }

  #isKubernetesLimit(pod) {
    const { kind } = this.#sim.setup;
    // A partition, or a count of pods to delete, that was right for the old size is wrong until the next pass.
    if (kind !== 'Deployment' && this.#isUpset() && this.#sizes.length > 1) return true;
    // Every new pod of a DaemonSet has the current template: on a new node, after an eviction, or if the template
    // changed before the pod that Sluice deleted was replaced.
    if (kind === 'DaemonSet') {
      const { actor, atMs } = this.#vacated.get(pod.spec.nodeName) ?? {};
      return actor !== SLUICE || this.changedAtMs > atMs - 500 || this.changedAtMs < this.#blindUntilMs;
    }
    // Once a step has updated every pod, its template is the current revision, of which pods below a partition are made.
    if (kind !== 'Deployment') {
      return pod.metadata.labels['controller-revision-hash'] === this.#sim.workload.status.currentRevision;
    }
    // Where a step has replaced every pod, the candidate's is the only active set, and Kubernetes scales that.
    const sizer = this.#sizedBy.get(controllerOf(pod).uid);
    const allowed = this.#allowed.get(versionOf(pod))?.pods;
    if (sizer !== SLUICE && this.#isUpset() && this.#sizes.some((size) => size <= allowed)) return true;
    // Scaled to 0 and back before Sluice can delete it, a paused Deployment wakes an empty set instead of stable.
    return this.#isUpset() && this.#sizes.includes(0);
  }

  #judgeAvailability(pod, actor) {
    const { workload, server, replicas, user, setup } = this.#sim;
    if (!isAvailable(pod, user.workload, this.#nowMs)) return;
    // For all that Sluice can see, this pod serves nothing.
    if (this.#nowMs < this.#podsUnseenUntilMs && pod.status.readySinceMs > this.#podsUnseenSinceMs) return;
    const set = setup.kind === 'Deployment' && server.get('ReplicaSet', controllerOf(pod).name);
    // Kubernetes' own rolling update makes its own promise.
    if (set ? this.#sizedBy.get(set.metadata.uid) === 'deployment controller' : actor !== SLUICE) return;
    // A candidate that is withdrawn from beside a stable set of full size was never part of the count.
    const withdrawn = workload.spec.paused || versionOf(pod) !== versionOf(workload);
    if (set && controllerOf(set).name === 'web-canary' && withdrawn) return;
    const { spec } = user.workload;
    const unavailable =
      setup.kind === 'Deployment'
        ? limitsOf({ spec: { ...spec, replicas } }).unavailable
        : scaled((spec.updateStrategy.rollingUpdate ?? spec.updateStrategy).maxUnavailable ?? 1, replicas);
    const available = total(server.list('Pod'), (other) => isAvailable(other, user.workload, this.#nowMs));
    if (available >= replicas - unavailable) return;
    this.#sim.fail('Available', `${pod.metadata.name} went, leaving ${available} of ${replicas} available`);
  }

  /** Even without a preStop hook no request may fail, so a revision's last pod must be out of every router's reach before it goes. */
  #judgeLastPod(pod) {
    const { routers, setup, workload, rollout } = this.#sim;
    const version = versionOf(pod);
    if (this.#sim.replicas === 0 || this.#podsOf(version).some(isServing)) return;
    // In a rolling update, or in partition style, pods go one by one behind a Service that has others.
    const whole =
      setup.style !== 'partition' &&
      this.free.size <= (setup.style === 'blueGreen' ? 2 : 1) &&
      isActive(rollout) &&
      rollout.status.release?.stage !== 'Leaving' &&
      (isHeld(workload) || rollout.status.release?.stage === 'Rolling') &&
      setup.limits !== 'Recreate' &&
      // After the hand-over, a way back has no full set beside it, and is a rolling update.
      total(this.#sim.server.list('Pod'), isServing) >= this.#sim.replicas &&
      !isBroken(this.stable) &&
      // A workload that was promoted at 0 replicas has no candidate to switch to, and is rolled.
      (isHeld(workload) || !this.#wasAtZero);
    for (const router of routers) {
      for (const { service, reached } of router.backends) {
        if (!reached || !router.targetsOf(service).includes(pod.metadata.uid)) continue;
        if (!whole && !router.services.get(service).pinned) continue;
        if (!whole && !this.#sim.server.list('Pod').some(isServing)) continue;
        this.#sim.fail('No lost request', `the last pod of ${version} went while ${router.type} sent it requests`);
      }
    }
  }

  judgeRequests(router) {
    const shares = new Map();
    // Sluice keeps a pin for a terminating pod only if it has seen that pod, and the workload still has replicas.
    const unseen = this.#isUpset() || this.#nowMs < this.#blindUntilMs + this.graceMs + this.#preStopMs;
    for (const { service, share, needed } of router.backends) {
      const targets = router.targetsOf(service);
      const running = targets.filter((uid) => !this.#stopped.has(uid)).map((uid) => this.#pods.get(uid));
      for (const pod of share > 0 ? running.filter((one) => isAlive(one) || !unseen) : []) {
        shares.set(versionOf(pod), (shares.get(versionOf(pod)) ?? 0) + share / targets.length);
      }
      if (needed) this.#judgeBackend(router, service, running.some(isReady));
    }
    for (const [version, share] of shares) {
      const { share: allowed = 0 } = this.#allowed.get(version) ?? {};
      if (this.free.has(version) || share <= allowed + 0.01) continue;
      // With stable gone, pods that already serve ordinary requests get them all rather than none.
      const stableIsGone = this.#isUpset() || !this.#podsOf(this.stable).some(isServing);
      // Where an earlier candidate stands in for a stable revision that cannot come back, nothing is pinned: a limit.
      const standsIn = (other) => other !== this.stable && other !== versionOf(this.#sim.workload);
      const isUnpinned = stableIsGone && this.#stableCannotReturn() && Object.keys(this.#sim.pods()).some(standsIn);
      // A superseded candidate's requests are then spread over whatever pods there are.
      const isSpread = standsIn(version) && this.#stableCannotReturn();
      // A pod that is made just after an abort has lifted the pin cannot be shut out again by one on broken pods.
      const isLate = isBroken(this.stable) && this.#sim.status?.release?.stage !== 'Stepping';
      if ((allowed > 0 && (stableIsGone || isSpread)) || isUnpinned || isLate) this.#allow(version, 0, 100);
      else this.#sim.fail('Bounded', `${version} gets ${Math.round(share)}% of requests, and may get ${allowed}%`);
    }
  }

  #stableCannotReturn() {
    return isBroken(this.stable) || this.#sim.setup.kind !== 'Deployment';
  }

  /** A backend is judged when it starts to fail; `failures` has those that last. */
  #judgeBackend(router, service, works) {
    const { server } = this.#sim;
    const key = `${router.type} sends requests to Service ${service}`;
    if (works) return void this.#failing.delete(key);
    if (this.#failing.has(key)) return;
    this.#failing.set(key, true);
    // The workload's own limits allowed every pod to go, or its pods never started.
    if (this.#isUpset() || !server.list('Pod').some((pod) => isServing(pod) && !this.#makesWay(pod))) return;
    // As in any rolling update, a router can be slower than the replacement of the pods behind a plain Service.
    const view = router.services.get(service);
    if (view && !view.pinned && (view.pods.length > 0 || this.#wasEmptyMs > this.#nowMs - this.graceMs)) return;
    // So it can where one pod of a revision takes another's place.
    const replaced = (uid) => this.#stopped.has(uid) && this.#podsOf(versionOf(this.#pods.get(uid))).some(isServing);
    if (view?.pods.some(replaced)) return;
    // While it cannot see pods, Sluice may pin the stable Service to ones that have just gone.
    const isStable = service === router.backends[0].service;
    if (isStable && view?.pinned && this.#nowMs < this.#podsUnseenUntilMs + this.graceMs) return;
    this.#sim.fail('No lost request', `${key}, which has no ready endpoint`);
  }

  /** One candidate runs beside stable at a time, so the last one goes even if stable is broken: a limit. */
  #makesWay(pod) {
    const set = this.#sim.server.get('ReplicaSet', controllerOf(pod).name);
    return isBroken(this.stable) && set?.spec.replicas === 0 && controllerOf(set).name === 'web-canary';
  }

  get #wasEmptyMs() {
    const serving = this.#sim.server.list('Pod').filter(isServing);
    return Math.min(...serving.map((pod) => pod.status.readySinceMs));
  }

  /** The backends that fail now, although a ready pod could take their requests. */
  failures() {
    const usable = (pod) => isServing(pod) && this.free.has(versionOf(pod));
    if (!this.#sim.server.list('Pod').some(usable)) return [];
    return this.#sim.routers.flatMap((router) =>
      router.backends.filter(({ service, needed }) => needed && router.targetsOf(service).length === 0),
    );
  }
}

export function isRestored(written, live) {
  const bare = ({ spec, metadata }) => ({ spec, annotations: metadata.annotations });
  return equal(bare(written), bare(live));
}
