// The user, who keeps manifests of their own and knows of the release only what the Rollout's status shows.
import { ApiError } from '../../src/kube/errors.ts';
import { revisionToRestore } from '../../src/remote/actions.ts';
import { inspect } from '../../src/remote/inspect.ts';
import { nextEviction } from '../../src/remote/restart.ts';
import { CONFIG, copyNameOf, stored, tagOf, versionOf } from './cluster/objects.ts';
import { withDefaults } from './cluster/server.ts';
import { viewOf } from './cluster/view.ts';
import { edited, objectsOf, rolloutOf, settingsOf, versionLabel, workloadOf } from './manifests.ts';
import { waitsForApproval } from './status.ts';

/** Why a write to the workload may be refused: the webhook is down, another changed the template, or it is kept out. */
const FAIR_REFUSAL =
  /failed calling webhook|hold\.sluice\.dev|was aborted|has taken this pod template off|has yet to see|between two revisions/;

export class User {
  /** Approves each step as soon as it waits. */
  eager = false;
  /** Takes the way out that a step offers when it has no room for stable. */
  promotesWhenStuck = false;
  /** Has disabled or deleted the Rollout at some time. */
  left = false;
  setup;
  #sim;
  #versions = 1;
  #lastVersion;
  #lastLevel;
  /** By version, the setting that it was released with. */
  #levels = new Map();

  constructor(sim) {
    this.#sim = sim;
    this.setup = { ...sim.setup };
    sim.server.watch('Rollout', (after, before) => {
      const isStuck = after && after.status !== before?.status && /^step.*no extra pod/.test(after.status.message);
      if (this.promotesWhenStuck && isStuck) sim.clock.after(1000, () => this.ask('promote-full'));
      const [, stuckPod] = /delete pod (\S+) when it may be missed/.exec(after?.status?.message) ?? [];
      if (stuckPod && after.status !== before?.status) sim.clock.after(30_000, () => this.#deletePod(stuckPod));
      if (this.eager && waitsForApproval(after) && after.status !== before?.status) this.#approveSoon();
    });
    sim.server.watch(sim.setup.kind, (after) => {
      const copy = after && sim.server.get('ConfigMap', copyNameOf(after));
      if (copy) this.#levels.set(versionOf(after), copy.data.level);
    });
    this.#rewrite({});
  }

  owns({ kind, metadata }) {
    return [this.workload, ...this.objects].some((own) => own.kind === kind && own.metadata.name === metadata.name);
  }

  async install() {
    const { server } = this.#sim;
    if (this.setup.staged) server.create(settingsOf(this.setup), 'user');
    for (const object of [...this.objects, this.workload]) server.create(object, 'user');
    if (this.setup.kind === 'DaemonSet') await this.scale(this.setup.replicas);
  }

  /** Creates the Rollout, at the start or after its deletion. */
  async bind() {
    if (!this.#sim.rollout) await this.#attempt(() => this.#sim.admission.create(this.rollout, 'user'));
  }

  nextVersion(behaviour = '') {
    return `v${++this.#versions}${behaviour}`;
  }

  /** A version that has not been used before, ending in how its pods behave. */
  newImage(behaviour = '', how = 'patch') {
    return this.setImage(this.nextVersion(behaviour), how);
  }

  /** `how` is patch, apply or replace. Says whether the write was taken. */
  async setImage(version, how = 'patch') {
    const last = this.setup.version;
    this.#rewrite({ version });
    const taken = await (how === 'patch'
      ? this.#patchWorkload({ template: this.workload.spec.template })
      : this[how]());
    if (taken) this.#lastVersion = last;
    else this.#rewrite({ version: last });
    return taken;
  }

  /** Where nothing is staged, a new image takes its place. */
  newSettings() {
    return this.setup.staged ? this.#setLevel(`level-${++this.#versions}`) : this.newImage();
  }

  settingsBack() {
    if (this.setup.staged) this.#setLevel(this.#lastLevel);
  }

  /** One sync that changes both. */
  async upgrade(order, gapMs, how) {
    if (!this.setup.staged) return this.newImage('', how);
    const changes = [() => this.newSettings(), () => this.newImage('', how)];
    const [first, second] = order === 'settings first' ? changes : changes.toReversed();
    await first();
    await this.#sim.wait(gapMs);
    await second();
  }

  #setLevel(level) {
    this.#lastLevel = this.setup.level;
    this.setup.level = level;
    const settings = settingsOf(this.setup);
    this.#sim.server.patch(settings, { data: settings.data }, 'user');
  }

  /** One Helm upgrade that changes the image and adds the Rollout, which it sends last. */
  async newImageWithRollout(behaviour, lateMs) {
    await this.newImage(behaviour);
    await this.#sim.wait(lateMs);
    await this.bind();
  }

  /** Takes a version into the manifests without sending them. */
  adopt(version) {
    this.#rewrite({ version: tagOf(version) });
    this.#followTemplate(tagOf(version));
  }

  revert(how) {
    const { stable } = this.#sim.consent;
    if (this.#levels.has(stable)) this.#setLevel(this.#levels.get(stable));
    return this.setImage(tagOf(stable), how);
  }

  /** The image before this one, whatever became of it. */
  goBack(how) {
    return this.setImage(this.#lastVersion ?? this.setup.version, how);
  }

  /** `sluice undo`, to the revision of that number if one is given. Git still has the other, so `apply` brings it back. */
  async undo(number) {
    const revision = this.#withCommand((inspection) => revisionToRestore(inspection, number));
    if (!revision || !(await this.#annotate('undo', revision.digest))) return;
    this.#sim.consent.undoes(versionOf(revision.template));
    const { metadata, spec } = revision.template;
    const annotations = { [CONFIG]: metadata.annotations?.[CONFIG] ?? null };
    await this.#patchWorkload({ template: { metadata: { ...metadata, annotations }, spec } });
  }

  /** `sluice restart`, which goes on beside whatever happens next, until it is done or gives up. */
  restart() {
    const { server, clock } = this.#sim;
    const progress = { original: new Set(server.list('Pod').map(({ metadata }) => metadata.uid)), evicted: new Set() };
    const look = (looksLeft) => {
      const next = this.#withCommand((inspection) => nextEviction(inspection, progress, 1));
      if (next?.object) {
        progress.evicted.add(next.object.metadata.uid);
        server.remove(next.object, 'fault');
      }
      if (next && next !== 'done' && looksLeft > 0) clock.after(1000, () => look(looksLeft - 1));
    };
    look(30);
  }

  /** An apply sends each field of the manifest that the live object has otherwise. */
  apply() {
    const { template, strategy, updateStrategy } = this.workload.spec;
    const limits = strategy && { rollingUpdate: null, ...strategy };
    return this.#patchWorkload({ template, strategy: limits, updateStrategy });
  }

  replace() {
    return this.#send({ kind: this.workload.kind, name: 'web', replacement: this.workload });
  }

  /** A pipeline gives the workload a new id. It takes that off again, since under an unchanged one no change is staged. */
  async newId() {
    const withId = (id) => ({ metadata: { annotations: { 'rollouts.kruise.io/rollout-id': id } } });
    const { kind } = this.workload;
    if (!(await this.#send({ kind, name: 'web', patch: withId(`id-${this.#sim.server.version}`) }))) return;
    await this.#send({ kind, name: 'web', patch: withId(null) });
  }

  /** A write that changes nothing of note. */
  touch() {
    const labels = { touched: String(this.#sim.server.version) };
    return this.#send({ kind: this.workload.kind, name: 'web', patch: { metadata: { labels } } });
  }

  /** Changes a setting of each route, in the live object or by applying the manifest over it. */
  async editRoutes(how) {
    const { server, admission } = this.#sim;
    // A write to a steered route is refused then, and a half-applied edit is the user's to finish.
    if (admission.isDown) return;
    const applies = how === 'apply' && this.#mayApplyRoutes();
    // With no Rollout, nothing defends the route.
    if (applies && this.setup.routing === 'alb' && !this.#sim.status?.routing) this.#sim.reaction.upset();
    this.#rewrite({ routeEdits: (this.setup.routeEdits ?? 0) + 1 });
    for (const manifest of this.objects.filter(({ kind }) => kind !== 'Service')) {
      const {
        kind,
        metadata: { name },
      } = manifest;
      const { spec, metadata } = applies ? manifest : edited(server.get(kind, name), this.setup.routeEdits);
      await this.#send({ kind, name, patch: { spec, metadata: { annotations: metadata.annotations } } });
    }
  }

  /** A GitOps tool replaces each Service and route with its manifest. With no Rollout, nothing defends them. */
  async sync() {
    const { rollout, status } = this.#sim;
    if (!rollout || !status?.routing || !this.#mayApplyRoutes()) return;
    for (const replacement of this.objects) {
      await this.#send({ kind: replacement.kind, name: replacement.metadata.name, replacement });
    }
  }

  /** Between releases the route is the only record of whose turn it is, so the manual says not to apply one over a live pong. */
  #mayApplyRoutes() {
    return !(this.setup.routing === 'pingPong' && this.#sim.consent.onceStable.size > 1);
  }

  async setLimits(limits) {
    if (this.setup.kind !== 'Deployment' || this.setup.limits === 'Recreate') return;
    this.#sim.reaction.upset();
    await this.#change({ limits }, () => this.#patchWorkload({ strategy: this.workload.spec.strategy }));
  }

  async scale(replicas) {
    const { server, workload } = this.#sim;
    if (workload.kind !== 'DaemonSet') {
      this.#rewrite({ replicas });
      return void server.patch(workload, { spec: { replicas } }, 'autoscaler');
    }
    while (server.list('Node').length > Math.max(replicas, 1)) server.erase(server.list('Node').at(-1), 'user');
    while (server.list('Node').length < Math.max(replicas, 1)) {
      server.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: `node-${server.version}` } }, 'user');
    }
  }

  /** Says whether the webhook took the verb. */
  async ask(verb) {
    const { rollout, consent } = this.#sim;
    const taken = await this.#annotate(verb, 'true');
    if (taken) consent.grant(verb, rollout);
    return taken;
  }

  /** Retries a template that no open release is about. */
  async retryTemplate(digest) {
    const taken = await this.#annotate('retry', digest);
    if (taken) this.#sim.consent.forgive(digest);
    return taken;
  }

  /** An approval as Git keeps it, for the running release and a step of it. */
  async approveAhead(step) {
    const { rollout, consent } = this.#sim;
    const id = rollout?.status?.release?.id;
    const isNew = id && rollout.metadata.annotations?.['sluice.dev/approve'] !== `${id}/${step}`;
    if (isNew && (await this.#annotate('approve', `${id}/${step}`))) consent.grantAhead(id, step);
  }

  async approveAll() {
    this.eager = true;
    if (!waitsForApproval(this.#sim.rollout)) return;
    if (this.#sim.admission.isDown) this.#approveSoon();
    else await this.ask('approve');
  }

  editSteps(steps) {
    return this.#change({ steps, ownSteps: true }, () =>
      this.#patchRollout({ spec: { strategy: this.rollout.spec.strategy } }),
    );
  }

  /** Steps that no webhook of today would let in, as an older one or another controller's may have. */
  storeInvalidSteps(steps) {
    const { server, rollout } = this.#sim;
    // Under a policy, no later write of the user's would take them out again.
    if (this.setup.governed) return;
    const { strategy } = rolloutOf({ ...this.setup, steps }).spec;
    if (rollout) server.patch(rollout, { spec: { strategy } }, 'user');
  }

  setPaused(paused) {
    return this.#change({ paused }, () => this.#patchRollout({ spec: { strategy: { paused } } }));
  }

  setDisabled(disabled) {
    this.left = true;
    return this.#change({ disabled }, () => this.#patchRollout({ spec: { disabled } }));
  }

  async replaceRollout() {
    const { rollout } = this.#sim;
    if (!rollout || rollout.metadata.deletionTimestamp) return;
    const { name } = rollout.metadata;
    await this.#send({
      kind: 'Rollout',
      name,
      replacement: { ...this.rollout, metadata: { ...this.rollout.metadata, name } },
    });
  }

  /** Two Rollouts that are created in the same instant both pass the webhook. */
  secondRollout() {
    const { server } = this.#sim;
    if (server.list('Rollout').length !== 1 || !server.get('Rollout', 'web')) return;
    server.create({ ...this.rollout, metadata: { ...this.rollout.metadata, name: 'web-2' } }, 'user');
  }

  async deleteRollout(force = false) {
    const { server, rollout } = this.#sim;
    if (!rollout) return;
    this.left = true;
    const { name } = rollout.metadata;
    if (server.remove(rollout, 'user') && force) {
      await this.#send({ kind: 'Rollout', name, patch: { metadata: { finalizers: null } } });
    }
  }

  #deletePod(name) {
    const pod = this.#sim.server.get('Pod', name);
    if (pod) this.#sim.server.remove(pod, 'fault');
  }

  #approveSoon() {
    const { clock } = this.#sim;
    clock.after(clock.between(0, 3000), () => this.eager && this.approveAll());
  }

  /** Where Services select a label that changes with the template, one upgrade changes both. */
  #followTemplate(version) {
    if (!this.setup.selectsVersion) return;
    this.#sim.reaction.upset();
    for (const service of this.objects.filter(({ kind }) => kind === 'Service')) {
      this.#sim.server.patch(service, { spec: { selector: { version: versionLabel(version) } } }, 'user');
    }
  }

  #rewrite(changes) {
    Object.assign(this.setup, changes);
    this.workload = withDefaults(workloadOf(this.setup));
    this.rollout = stored(rolloutOf(this.setup));
    this.objects = objectsOf(this.setup).map(withDefaults);
  }

  /** The manifests keep a change only if the cluster took it. */
  async #change(changes, send) {
    const before = Object.fromEntries(Object.keys(changes).map((key) => [key, this.setup[key]]));
    this.#rewrite(changes);
    if (!(await send())) this.#rewrite(before);
  }

  /** What the command line makes of the cluster, or nothing if it refuses. */
  #withCommand(decide) {
    const { server, rollout, clock } = this.#sim;
    try {
      return decide(inspect(viewOf(server), rollout?.metadata.name, clock.nowMs));
    } catch (error) {
      if (error.constructor !== Error) throw error;
      return void this.#sim.log(() => `refused: ${error.message}`);
    }
  }

  #annotate(verb, value) {
    return this.#patchRollout({ metadata: { annotations: { [`sluice.dev/${verb}`]: value } } });
  }

  #patchWorkload(spec) {
    return this.#send({ kind: this.workload.kind, name: 'web', patch: { spec } });
  }

  #patchRollout(patch) {
    return this.#send({ kind: 'Rollout', name: this.#sim.rollout?.metadata.name, patch });
  }

  /** A verb may be refused, and the Rollout may be gone. A write to the workload needs a fair reason. */
  async #send(request) {
    const isFair = ({ message }) => request.kind === 'Rollout' || FAIR_REFUSAL.test(message);
    const taken = await this.#attempt(() => this.#sim.admission.update(request, 'user'), isFair);
    const template = (request.patch ?? request.replacement).spec?.template;
    if (taken && template) this.#followTemplate(template.metadata.labels.version);
    return taken;
  }

  async #attempt(write, isFair = (_error) => true) {
    try {
      await write();
      return true;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!isFair(error)) this.#sim.fail('Restored', `the user's write was refused: ${error.message}`);
      this.#sim.log(() => `refused: ${error.message}`);
      return false;
    }
  }
}
