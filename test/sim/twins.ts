// Two StatefulSets that take turns behind one Service. The cluster, Sluice and its faults are those of every other history.
// The user and the checkers are their own, since the others know of one workload.
import fc from 'fast-check';
import { ApiError } from '../../src/kube/errors.ts';
import { revisionDigest } from '../../src/workloads/canonical.ts';
import { isHeld } from './cluster/admission.ts';
import { isBroken, isServing, versionOf } from './cluster/objects.ts';
import { checkTwins } from './checkers/twins.ts';
import { Simulation } from './simulation.ts';
import { isActive, stallOf, waitsForApproval } from './status.ts';

export const COLORS = ['blue', 'green'];
export const otherThan = (color) => COLORS.find((each) => each !== color);

const service = (name) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
});

export class TwinUser {
  /** By set, the version in the user's manifests. */
  versions = { blue: 'v1', green: 'v1' };
  /** What the user has let take the requests, as `color version`. */
  granted = new Set(['blue v1']);
  /** Has disabled or deleted the Rollout at some time. */
  left = false;
  #sim;
  #count = 1;
  #last;

  constructor(sim) {
    this.#sim = sim;
    this.replicas = { blue: sim.setup.replicas, green: sim.setup.replicas };
  }

  /** The set that the Service selects. */
  get live() {
    return this.#sim.server.get('Service', 'web')?.spec.selector.color;
  }

  get idle() {
    return otherThan(this.live ?? 'blue');
  }

  async install() {
    const { server, setup } = this.#sim;
    const services = [service('web'), ...(setup.preview ? [service('preview')] : [])];
    for (const object of [...services, ...COLORS.map((color) => this.#set(color))]) server.create(object, 'user');
  }

  async bind() {
    const { steps, preview, checked, delaySeconds } = this.#sim.setup;
    const trafficRoutings = [{ service: 'web', canaryService: preview && 'preview' }];
    const spec = {
      workloadRef: { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'blue' },
      strategy: { blueGreen: { twin: 'green', steps, trafficRoutings, scaleDownDelaySeconds: delaySeconds } },
      checks: checked && [
        { name: 'smoke', httpGet: { port: 80 } },
        { name: 'soak', when: 'AfterPromotion', httpGet: { port: 80 } },
      ],
    };
    const rollout = { apiVersion: 'rollouts.kruise.io/v1beta1', kind: 'Rollout', metadata: { name: 'web' }, spec };
    if (!this.#sim.rollout) await this.#attempt(() => this.#sim.admission.create(rollout, 'user'));
  }

  /** `which` is idle, live, or both, as one chart does it. */
  async newImage(which = 'idle', behaviour = '') {
    const version = `v${++this.#count}${behaviour}`;
    this.#last = { ...this.versions };
    for (const color of which === 'both' ? COLORS : [this[which] ?? 'blue']) await this.setImage(color, version);
  }

  /** The manifests from before the last change. */
  async revert() {
    for (const [color, version] of Object.entries(this.#last ?? {})) await this.setImage(color, version);
  }

  async setImage(color, version) {
    const patch = { spec: { template: this.#set(color, version).spec.template } };
    if (await this.#send({ kind: 'StatefulSet', name: color, patch })) this.versions[color] = version;
  }

  /** A GitOps tool replaces everything with its manifest, in which the Service selects both sets. */
  async sync() {
    for (const replacement of [service('web'), ...COLORS.map((color) => this.#set(color))]) {
      await this.#send({ kind: replacement.kind, name: replacement.metadata.name, replacement });
    }
  }

  /** No creation waits for Sluice, and with no Rollout nothing remembers. Both are limits, and are not drawn. */
  async recreateService() {
    const { server, admission, rollout, sluice, status, reaction } = this.#sim;
    const isRemembered =
      isActive(rollout) && status?.twins?.live === this.live && sluice.cachedRollouts()[0] === rollout;
    if (admission.isDown || !isRemembered) return;
    reaction.upset();
    server.erase(server.get('Service', 'web'), 'user');
    await admission.create(service('web'), 'user');
  }

  scale(which, replicas) {
    for (const color of which === 'both' ? COLORS : [this[which]]) {
      this.replicas[color] = replicas;
      this.#sim.server.patch(this.set(color), { spec: { replicas } }, 'autoscaler');
    }
    this.#sim.reaction.upset();
  }

  async ask(verb) {
    const { release, currentStepIndex } = this.#sim.status ?? {};
    const taken = await this.#patchRollout({ metadata: { annotations: { [`sluice.dev/${verb}`]: 'true' } } });
    const isLastWord =
      verb === 'promote-full' || (verb === 'approve' && currentStepIndex === this.#sim.setup.steps.length);
    if (taken && isLastWord) this.granted.add(`${release.twin} ${release.images[0].slice('app:'.length)}`);
    return taken;
  }

  async undo() {
    const set = this.set(this.idle);
    const running = this.#sim.server.get('ControllerRevision', set.status?.currentRevision);
    const digest = running && revisionDigest(set, running.data.spec.template);
    if (digest) await this.#patchRollout({ metadata: { annotations: { 'sluice.dev/undo': digest } } });
  }

  setDisabled(disabled) {
    this.left = true;
    return this.#patchRollout({ spec: { disabled } });
  }

  async deleteRollout(force) {
    const { server, rollout } = this.#sim;
    if (!rollout) return;
    this.left = true;
    if (server.remove(rollout, 'user') && force) await this.#patchRollout({ metadata: { finalizers: null } });
  }

  set(color) {
    return this.#sim.server.get('StatefulSet', color);
  }

  #set(color, version = this.versions[color]) {
    const labels = { app: 'web', color };
    const spec = {
      replicas: this.replicas[color],
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'app', image: `app:${version}` }] } },
      podManagementPolicy: this.#sim.setup.parallel ? 'Parallel' : 'OrderedReady',
      updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 0 } },
    };
    return { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: color }, spec };
  }

  #patchRollout(patch) {
    return this.#send({ kind: 'Rollout', name: 'web', patch });
  }

  #send(request) {
    return this.#attempt(() => this.#sim.admission.update(request, 'user'));
  }

  async #attempt(write) {
    try {
      await write();
      return true;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.#sim.log(() => `refused: ${error.message}`);
      return false;
    }
  }
}

export function startTwins(setup = {}, print?) {
  const own = { kind: 'StatefulSet', routing: 'service', replicas: 2, steps: [{ replicas: '100%' }], ...setup };
  return Simulation.start({ ...own, name: 'blue', User: TwinUser, checkers: [checkTwins] }, print);
}

const oneOf = fc.constantFrom;
const maybe = oneOf(undefined, true);
const action = oneOf(
  ...['idle', 'idle', 'both', 'both', 'live'].map((which) => ['newImage', which]),
  ...['-crash', '-bad', '-sour', '-slow'].map((behaviour) => ['newImage', 'both', behaviour]),
  ...['approve', 'approve', 'approve', 'approve', 'approve', 'abort', 'abort', 'retry', 'promote-full', 'skip'].map(
    (verb) => ['ask', verb],
  ),
  ['revert'],
  ['revert'],
  ['undo'],
  ['undo'],
  ['sync'],
  ['recreateService'],
  ['scale', 'both', 0],
  ['scale', 'both', 3],
  ['scale', 'idle', 0],
  ['scale', 'live', 4],
  ['setDisabled', true],
  ['setDisabled', false],
  ['deleteRollout', false],
  ['deleteRollout', true],
  ['bind'],
  ['restore', 0],
  ['restore', 10],
  ['crash', 1],
  ['crash', 15],
  ['outage', 15],
  ['webhookOutage', 15],
  ['conflicts', 2],
  ...['Service', 'workload', 'Pod', 'Rollout', 'EndpointSlice'].map((kind) => ['staleCache', kind, 15]),
  ['evict', 0],
  ['unready', 1, 15],
);
const moment = fc.oneof(
  fc.constant('rest'),
  fc.record({ writes: fc.nat(8) }),
  fc.record({ ms: oneOf(300, 4000, 20_000) }),
);
const twinHistories = fc.record({
  setup: fc.record({
    replicas: oneOf(2, 1, 3),
    steps: oneOf([{ replicas: '100%' }], [{ replicas: '100%', pause: { duration: 10 } }, { replicas: '100%' }]),
    delaySeconds: oneOf(undefined, 0),
    preview: maybe,
    checked: maybe,
    parallel: maybe,
    slowestRouter: maybe,
  }),
  first: oneOf('idle', 'both'),
  approves: fc.boolean(),
  events: fc.array(fc.tuple(moment, action), { maxLength: 10, size: 'max' }),
});

export async function playTwins(seed, print?) {
  const { setup, first, approves, events } = fc.sample(twinHistories, { seed, numRuns: 1, unbiased: true })[0];
  print?.(JSON.stringify(setup));
  const sim = await startTwins({ ...setup, jitter: seed }, print);
  const opening = [['rest', ['newImage', first]], ...(approves ? [['rest', ['ask', 'approve']]] : [])];
  for (const [when, [name, ...args]] of [...opening, ...events]) {
    if (when === 'rest') await sim.rest();
    else await (when.ms === undefined ? sim.afterWrites(when.writes) : sim.wait(when.ms));
    sim.log(() => `>>> ${name} ${args.join(' ')}`);
    await [sim.faults, sim.operator, sim.user].find((actor) => name in actor)[name](...args);
  }
  sim.log(() => '>>> no more faults');
  await conclude(sim);
  return sim;
}

/** Whatever has happened, a good image and every approval must make the idle set live, and leave the other as it runs. */
async function conclude(sim) {
  const { user, server, sluice } = sim;
  sluice.conflicts = 0;
  await sim.rest(Infinity);
  await user.bind();
  await user.setDisabled(false);
  user.scale('both', 2);
  await sim.rest(Infinity);
  // A check that began with no pod has given its one verdict.
  if (stallOf(sim.status) === 'NoEvidence' && (await user.ask('skip'))) await sim.rest(Infinity);
  // Left to itself, a StatefulSet waits for ever on a broken pod.
  if (isBroken(user.versions[user.live]) && user.left) return;
  const { idle } = user;
  await user.newImage('idle');
  for (await sim.rest(Infinity); waitsForApproval(sim.rollout); await sim.rest(Infinity)) await user.ask('approve');
  const { writes } = sluice;
  sluice.wake();
  await sim.rest(Infinity);
  sim.require(sluice.writes === writes, 'Rest', () => 'a pass with no cause made a write');
  const pods = server.childrenOf('Pod', user.set(idle));
  const isDone = pods.length === 2 && pods.every((pod) => isServing(pod) && versionOf(pod) === user.versions[idle]);
  const isClean =
    !isHeld(user.set(idle)) && !server.get('Service', 'web-canary') && !sim.rollout.metadata.finalizers?.length;
  const ends = user.live === idle && isDone && isClean && sim.status.phase === 'Healthy';
  sim.require(ends, 'Restored', () => `it ends with ${user.live} live: ${sim.status.message}`);
}
