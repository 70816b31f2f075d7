// What the user has agreed to: the versions that may run freely, and how far each of the others may go. It is worked out
// from what the user did and from the documented status. The checkers hold pods and requests against it.
import { revisionDigest } from '../../../src/workloads/canonical.ts';
import { isBound, isHeld, SLUICE } from '../cluster/admission.ts';
import { isAlive, isBroken, isReady, isServing, scaled, tagOf, versionOf } from '../cluster/objects.ts';
import { candidateOf, isAborted, isActive, positionOf, stagesOf } from '../status.ts';

const WAIVERS = ['promote-full', 'skip'];

export const contentOf = (step) => JSON.stringify([step?.replicas, step?.traffic, step?.matches]);

export class Consent {
  /** The last version that ran alone and in full. */
  stable;
  onceStable = new Set();
  /** Versions that may have any number of pods and requests: stable, and whatever was let through since. */
  free = new Set();
  /** Versions that were aborted, and have not been retried. */
  failed = new Set();
  /** What the user has granted to the running attempt, as `version: what`. */
  grants = new Set();
  /** The versions that the user has asked to go back to, with no steps. */
  undone = [];
  /** The version that differs from the one before only in that it is staged. */
  turnsOn;
  /** The approval that stands in Git. */
  standing;
  /** The steps as the status last described them, which is what the user approves. */
  shownSteps = [];
  abortWasAsked = false;
  #sim;
  /** By version, the most pods and the largest share of requests that a step has allowed since it last had no pod. */
  #allowed = new Map();
  #versions = new Map();
  #hasRun = false;
  /** Whether anything can tell that a pod has run. A backup of a workload at 0 cannot, unless its Rollout had seen one. */
  #hasLeftTraces = false;
  /** The grants that were made with the present settings in place, and so are meant for them too. */
  #sinceLastEdit = new Set();
  /** The versions before and after Sluice last gave the template its settings. */
  #lastStaged;
  /** Failures that no Rollout knows of. */
  #onWorkloadAlone = new Set();

  constructor(sim) {
    const { server, setup } = sim;
    this.#sim = sim;
    this.#becomesStable(setup.version);
    server.watch(setup.kind, (...change) => this.#onWorkload(...change));
    server.watch('ConfigMap', (_after, _before, actor) => actor === 'user' && this.#sinceLastEdit.clear());
    // The status names the revision of a StatefulSet or a CloneSet as Kubernetes does.
    server.watch('ControllerRevision', (revision) => {
      const names = revision ? [revision.metadata.name, revision.metadata.name.slice('web-'.length)] : [];
      for (const name of names) this.#versions.set(name, versionOf(revision.data));
    });
    server.watch('Node', () => this.#allowStep());
    server.watch('Pod', (pod, before, actor) => {
      if (actor === 'garbage collector') this.#noteStable();
      if (pod) this.#hasLeftTraces = true;
      if (!pod || before || this.#hasRun) return;
      this.#hasRun = true;
      if (this.free.has(versionOf(pod))) this.stable = versionOf(pod);
      // A template that was free while nothing ran, and is now held against the one that does, is a candidate like any other.
      const { workload, rollout } = this.#sim;
      const held = isHeld(workload) && isActive(rollout) && versionOf(workload);
      const isLetThrough = this.grants.has(`${held}: promote-full`) || this.undone.includes(held);
      if (held !== this.stable && !isLetThrough) this.free.delete(held);
    });
  }

  /** The version that a status is about. */
  versionIn(status) {
    // A release may be of a template that Sluice has taken off the workload for a moment.
    const isStarting = positionOf(status) === 'starting';
    return this.#versions.get(isStarting ? status.release.id : status?.canaryStatus?.canaryRevision);
  }

  versionOfRelease(release) {
    return this.#sim.setup.staged ? this.#versions.get(release.revision) : candidateOf(release);
  }

  allowed(version) {
    if (this.free.has(version)) return { pods: Infinity, share: 100 };
    return this.#allowed.get(version) ?? { pods: 0, share: 0 };
  }

  allow(version, pods, share) {
    const known = this.#allowed.get(version) ?? { pods: 0, share: 0 };
    this.#allowed.set(version, { pods: Math.max(known.pods, pods), share: Math.max(known.share, share) });
  }

  /** Called with the Rollout that the user saw, once the webhook has taken the verb. */
  grant(verb, { status }) {
    const step = status.currentStepIndex;
    const what = verb === 'approve' ? `${step} ${contentOf(this.shownSteps[step - 1])}` : verb;
    this.grants.add(`${this.versionIn(status)}: ${what}`);
    this.#sinceLastEdit.add(`${this.versionIn(status)}: ${what}`);
    // The status may have yet to show that the template has been given its settings.
    const staged = this.#sim.workload && versionOf(this.#sim.workload);
    const isJustStaged =
      positionOf(status) === 'starting' &&
      staged === this.#lastStaged?.to &&
      this.versionIn(status) === this.#lastStaged?.from;
    if (isJustStaged && WAIVERS.includes(verb)) this.grants.add(`${staged}: ${verb}`);
    if (verb === 'abort') this.abortWasAsked = true;
    if (verb === 'retry') this.retried = this.#versions.get(status.release?.id);
    if (verb === 'retry' && !isActive(this.#sim.rollout) && this.retried) this.#onLeaving(this.retried);
  }

  grantAhead(id, step) {
    // The approval that this replaces stays given if its step is the current one, which may still wait for a check.
    const { standing: last } = this;
    const { status } = this.#sim;
    if (last?.step === positionOf(status) && last.version === this.versionIn(status)) {
      this.grants.add(`${last.version}: ${last.step} ${last.content}`);
    }
    this.standing = {
      version: this.#versions.get(id),
      step,
      content: contentOf(stagesOf(this.#sim.rollout).steps[step - 1]),
    };
  }

  forgive(digest) {
    this.failed.delete(this.#versions.get(digest));
  }

  undoes(version) {
    // The status may have yet to show the last undo.
    const last = this.undone.filter((each) => each === versionOf(this.#sim.workload));
    if (this.onceStable.has(version)) this.undone = [...last, version];
  }

  /** The checker of approvals sees each change of a Rollout first, and then calls this. */
  follow(after, before, actor) {
    const { workload, rollout } = this.#sim;
    const isOfRival = after !== rollout && (after ?? before).metadata.name === 'web-2';
    if (actor === 'user' && workload && !isActive(rollout) && !isOfRival) {
      this.#onLeaving(versionOf(workload));
    }
    if (!after && actor !== 'disaster') this.#forgetFailures();
    const isUnwitnessed = actor === 'restore' && !after.metadata.annotations?.['sluice.dev/revisions'];
    if (isUnwitnessed && this.#sim.replicas === 0) this.#hasLeftTraces = false;
    if (actor === 'user') this.#onAbandoned();
    if (after !== rollout || actor !== SLUICE || after?.status === before.status || !after) return;
    const [status, version] = [after.status, this.versionIn(after.status)];
    const position = positionOf(status);
    if (position === 'back' || position === 'rest' || version !== this.versionIn(before.status))
      this.#endAttempt(status);
    if (isAborted(status)) this.#fail(this.versionOfRelease(status.release));
    else if (this.retried) this.failed.delete(this.retried);
    if (!isAborted(status)) this.retried = undefined;
    if (position === 'promoted') for (const set of [this.free, this.onceStable]) set.add(version);
    // A restore in the middle of Kubernetes' update can leave only pods of the version that was let through.
    const from = typeof position === 'number' && this.#versions.get(status.release.from);
    const isReplaced = this.free.has(from) && this.#sim.podsOf(this.stable).length === 0;
    if (isReplaced && this.#sim.podsOf(from).length > 0) this.stable = from;
    this.shownSteps = stagesOf(after).steps;
    if (position !== positionOf(before.status)) this.#forgetGone(position, version);
    this.#allowStep();
    this.#noteStable();
  }

  #onWorkload(after, before, actor) {
    if (!after && before.metadata.name === 'web' && actor === 'user') {
      this.#forgetUnwitnessed();
      this.#onAbandoned();
    }
    if (after?.metadata.name !== 'web') return;
    const { rollout, server, reaction } = this.#sim;
    const version = versionOf(after);
    // What another webhook adds to a backup from between releases, or under a disabled Rollout, is nobody's release.
    const isNew = ![...this.#versions.values()].includes(version);
    const wasDisabled = actor === 'restore' && this.#sim.user.setup.disabled;
    if (actor === 'restore' && isNew && (!isHeld(after) || wasDisabled)) this.free.add(version);
    this.#versions.set(revisionDigest(after), version);
    const changed = !before || version !== versionOf(before);
    if (changed) this.changedAtMs = this.#sim.clock.nowMs;
    if (before && isHeld(before) && !isHeld(after) && !rollout && !this.failed.has(version)) this.#forgetUnwitnessed();
    if (changed && before && actor === SLUICE && tagOf(versionOf(before)) === tagOf(version))
      this.#onStaging(before, version);
    // A first deployment has nothing to be staged against, and neither has a workload that never had a pod.
    // A revision with no pod need count only where none is meant to run.
    const countsRevisions = after.spec.replicas === 0 || isHeld(after);
    const adopts = ['Pod', 'ReplicaSet', ...(countsRevisions ? ['ControllerRevision'] : [])].some((kind) =>
      server.list(kind).some((object) => isAlive(object) && !object.metadata.ownerReferences),
    );
    const hasNeverRun = !this.#hasLeftTraces && !isHeld(after);
    const isFirst = before ? hasNeverRun : actor === 'user' && (hasNeverRun || !adopts);
    const unbound = actor === 'user' && !isActive(rollout) && !(this.failed.has(version) && isHeld(after));
    if (changed && ((isFirst && !this.failed.has(version)) || unbound)) this.free.add(version);
    if (changed && isFirst && !isHeld(after) && this.free.has(version)) {
      // Until there is a pod, any of these may turn out to be the first to run.
      const earlier = before ? this.free : [];
      this.#becomesStable(version);
      for (const each of earlier) this.free.add(each);
    }
    // Nor has a first deployment that is changed before Kubernetes has kept any revision of it.
    const isUnseen = before && !before.status && !isHeld(before) && after.kind !== 'Deployment';
    if (changed && isUnseen && actor === 'user') this.free.add(version);
    // Another webhook's change to a workload that Sluice has let go is nobody's release.
    if (changed && actor === SLUICE && !isActive(rollout) && this.free.has(versionOf(before))) this.free.add(version);
    // So is one that it makes before Sluice has bound the workload, in a write that Sluice is not asked about.
    const isByRival = changed && before && version.replace(/^m\d+\./, '') === versionOf(before).replace(/^m\d+\./, '');
    if (isByRival && !isBound(before) && !isBound(after) && this.free.has(versionOf(before))) this.free.add(version);
    // Kubernetes rolls such a change at once, even if a router still has the pin of a release that has just ended.
    if (changed && unbound && !isHeld(after)) reaction.upset();
    // The pause that keeps an aborted template off the pods of a disabled Rollout is the user's own to lift.
    // A partition gives way by itself at 0 replicas, and in a workload that is made again.
    const isLifted = actor === 'user' || (after.kind !== 'Deployment' && (after.spec.replicas === 0 || wasDisabled));
    if (isLifted && !isActive(rollout) && !isHeld(after)) this.free.add(version);
    if (actor === SLUICE && !changed && isHeld(after) && !isHeld(before) && !this.#sim.status?.release)
      this.#onTakenHold(version);
    this.#allowStep();
    this.#noteStable();
  }

  #onStaging(before, version) {
    const last = versionOf(before);
    // Its pods get what a restart would give them, so turning staging on needs no approval.
    if (last === tagOf(last) && !isHeld(before) && !this.failed.has(version)) this.turnsOn = version;
    this.#lastStaged = { from: last, to: version };
    for (const verb of WAIVERS) {
      const isMeant = [this.grants, this.#sinceLastEdit].every((set) => set.has(`${last}: ${verb}`));
      if (isMeant) this.grants.add(`${version}: ${verb}`);
    }
  }

  /** A new Rollout has stopped Kubernetes' own update. What that has started may run on until it has been taken back. */
  #onTakenHold(version) {
    if (version !== this.stable && this.free.delete(version)) this.allow(version, Infinity, 100);
  }

  /** Disabling gives the template to Kubernetes. Deleting is an abort, unless the template was once stable. */
  #onLeaving(version) {
    const { rollout } = this.#sim;
    const isDisabled = rollout?.spec.disabled && !rollout.metadata.deletionTimestamp;
    if (!isDisabled) this.abortWasAsked = true;
    const isBarred = this.failed.has(version) && this.retried !== version;
    if (!isBarred && (isDisabled || this.onceStable.has(version))) this.free.add(version);
  }

  /** Whoever takes away both the workload and its Rollout leaves the Service to all the pods that they have orphaned. */
  #onAbandoned() {
    const { workload, rollout, server } = this.#sim;
    if (!workload && !isActive(rollout)) for (const pod of server.list('Pod')) this.allow(versionOf(pod), 0, 100);
  }

  #fail(version) {
    this.#onWorkloadAlone.delete(version);
    if (version !== this.stable && version !== this.retried) this.failed.add(version);
    if (this.failed.has(version)) this.onceStable.delete(version);
    if (this.standing?.version === version && version !== this.retried) this.standing = undefined;
  }

  /** Sluice's memory of failures goes with the Rollout, but for the template that the workload is still held on. */
  #forgetFailures() {
    const { workload } = this.#sim;
    for (const version of this.failed)
      if (!isHeld(workload) || versionOf(workload) !== version) this.failed.delete(version);
    this.#onWorkloadAlone = new Set(this.failed);
  }

  /** And that goes with the workload or its hold, unless another Rollout has shown the abort meanwhile. */
  #forgetUnwitnessed() {
    for (const version of this.#onWorkloadAlone) this.failed.delete(version);
  }

  #endAttempt(status) {
    const version = positionOf(status) === 'back' || positionOf(status) === 'rest' ? undefined : this.versionIn(status);
    for (const grant of this.grants) if (!grant.startsWith(`${version}: `)) this.grants.delete(grant);
    const [last] = status.history ?? [];
    if (last?.outcome === 'Succeeded') this.onceStable.add(this.versionOfRelease(last));
  }

  #becomesStable(version) {
    this.stable = version;
    this.onceStable.add(version);
    this.failed.delete(version);
    this.free = new Set([version]);
  }

  #noteStable() {
    const { workload, status, replicas, server } = this.#sim;
    const version = workload && versionOf(workload);
    if (isHeld(workload) || !this.free.has(version) || (this.free.size === 1 && this.stable === version)) return;
    const { canaryStatus, phase } = status ?? {};
    const pods = server.list('Pod').filter(isAlive);
    const alone = pods.length === replicas && pods.every((pod) => versionOf(pod) === version && isServing(pod));
    const seen = canaryStatus?.observedWorkloadGeneration === workload.metadata.generation;
    const recorded = canaryStatus?.stableRevision === canaryStatus?.podTemplateHash;
    // Kubernetes may be about to start a pod of a template that was there a moment ago.
    const isStill =
      workload.status?.observedGeneration === workload.metadata.generation &&
      server.list('ReplicaSet').every((set) => versionOf(set) === version || set.spec.replicas === 0);
    if (!alone || !isStill || replicas === 0 || !seen || !recorded || !['Healthy', 'Disabled'].includes(phase)) return;
    this.#allowed.clear();
    // Pods that are still stopping may answer until they have gone.
    for (const pod of server.list('Pod')) this.allow(versionOf(pod), 0, 100);
    this.#becomesStable(version);
  }

  #forgetGone(position, current) {
    const { server, workload, rollout, status, setup } = this.#sim;
    const isStepping = typeof position === 'number';
    if (!workload || (!isStepping && !['Aborted', 'Healthy'].includes(status.phase))) return;
    for (const version of new Set([...this.#allowed.keys(), ...this.free])) {
      const requested = server.list('ReplicaSet').some((set) => versionOf(set) === version && set.spec.replicas > 0);
      const ordered = workload.kind !== 'Deployment' && version === current && isStepping;
      const stopping = (pod) => setup.preStopSeconds && isReady(pod);
      const present = server.list('Pod').some((pod) => versionOf(pod) === version && (isAlive(pod) || stopping(pod)));
      if (!requested && !ordered && !present) this.#allowed.delete(version);
      // An abort takes a promotion back, so a retry is bound by the steps again.
      const withdrawn = this.failed.has(version) && !requested && !present;
      if (withdrawn && isActive(rollout)) this.free.delete(version);
      // Pods that outlast their release because stable is broken are not shut out by the next.
      if (present && isBroken(this.stable) && position === 1 && this.#allowed.has(version)) this.allow(version, 0, 100);
    }
  }

  #allowStep() {
    const { status, setup, reaction, replicas } = this.#sim;
    const step = this.shownSteps[positionOf(status) - 1];
    if (!step) return;
    for (const size of reaction.isUpset ? reaction.sizes : [replicas]) {
      this.allow(this.versionIn(status), podsAt(setup, step, size), shareAt(setup, step));
    }
  }
}

/** The most pods that a step allows. */
export function podsAt({ limits, unbatchable }, step, size) {
  return limits === 'Recreate' || unbatchable ? 0 : Math.min(scaled(step.replicas, size), size) || 0;
}

/** The largest share of ordinary requests that a step allows. Without a route they follow pod counts. */
export function shareAt({ style, routing }, { traffic, matches }) {
  const routed = routing !== 'none' && (traffic !== undefined || matches || style === 'blueGreen');
  return routed ? Number.parseFloat(traffic ?? '0') : 100;
}
