// A request's way through Sluice's real admission handlers, under the conditions and policies that the chart sets.
import { choosePolicy } from '../../../src/api/policy.ts';
import { ApiError, errorFromStatus } from '../../../src/kube/errors.ts';
import { withStepInForce } from '../../../src/release/edits.ts';
import { withSharedRouteInForce } from '../../../src/traffic/shared-route.ts';
import { parseCatalog } from '../../../src/validation/catalog.ts';
import { createAdmission } from '../../../src/webhook/admission.ts';
import { admitWorkloadStatus } from '../../../src/webhook/current-revision.ts';
import { withCopies } from '../../../src/webhook/pods.ts';
import { admitSteered } from '../../../src/webhook/steered.ts';
import { CONFIG, equal, patched, tagOf, versionOf } from './objects.ts';
import { NAMESPACE, withDefaults } from './server.ts';
import { viewOf } from './view.ts';

export const SLUICE = 'sluice';
/** Has every right but the verb approve. */
export const EDITOR = 'editor';
export const { catalog } = parseCatalog(undefined);

export const WORKLOADS = ['Deployment', 'StatefulSet', 'DaemonSet', 'CloneSet'];
export const BOUND = 'rollouts.kruise.io/workload-type';
const HOLD = 'sluice.dev/hold';
const STAND_IN = 'rollouts.kruise.io/deployment-strategy';
const FIELDS = ['template', 'paused', 'strategy', 'updateStrategy', 'minReadySeconds', 'revisionHistoryLimit'];
const RECORD = 'sluice.dev/release';
const MARKS = [
  HOLD,
  RECORD,
  'sluice.dev/staged',
  'sluice.dev/guard',
  'rollouts.kruise.io/in-progressing',
  'rollouts.kruise.io/rollout-id',
  STAND_IN,
];

const isSteered = ({ metadata }) =>
  Object.keys(metadata.annotations ?? {}).some((key) =>
    /^sluice\.dev\/(pinned-by|selector|twins|steered-.*)$/.test(key),
  );

export const isHeld = (workload) => workload?.metadata.annotations?.[HOLD] !== undefined;
export const isBound = (workload) => workload?.metadata.labels?.[BOUND] !== undefined;

export class Admission {
  /** Until then no replica answers. */
  downUntilMs = 0;
  /** Another mutating webhook, which puts `prefix` before every image tag: `first`, or `last` and so after Sluice's. */
  rival;
  /** A policy refuses updates to objects of this kind. */
  refusedKind;
  #server;
  #clock;
  #handlers;

  constructor({ server, clock, setup }, cachedRollouts, peers) {
    [this.#server, this.#clock] = [server, clock];
    this.refusedKind = setup.podsAreFixed && 'Pod';
    const world = {
      cachedRollouts,
      rivalsOf: async () => [...server.list('Rollout'), ...peers()],
      liveRollouts: async (_namespace, workload) => [...server.list('Rollout'), ...(workload ? [] : peers())],
      find: async ({ kind, name }) => server.get(kind, name),
      policyOf: async (rollout) => choosePolicy(viewOf(server), rollout),
      may: async ({ username }, { verb }) => username !== EDITOR || verb !== 'approve',
      list: async ({ kind }) => server.list(kind),
      withStepInForce: async (rollout, edit) =>
        withStepInForce({ rollout, cluster: viewOf(server), catalog, measurements: [] }, edit, clock.nowMs),
      sharedRoutes: async () => server.list('TrafficRouting'),
      withSharedRouteInForce: async (shared, edit) => withSharedRouteInForce(shared, viewOf(server), edit),
      catalog: () => catalog,
      abilitiesOf: viewOf(server).abilitiesOf,
      sluiceUser: SLUICE,
      nowMs: () => clock.nowMs,
    };
    this.#handlers = { ...createAdmission(world), mutateSteered: (request) => admitSteered(world, request) };
  }

  get isDown() {
    return this.#clock.nowMs < this.downUntilMs;
  }

  async create(object, actor) {
    if (object.kind === 'Rollout')
      return this.#server.create(await this.#admitRollout(undefined, object, actor), actor);
    if (object.kind === 'Service' && actor !== SLUICE && !this.isDown)
      return this.#server.create(await this.#call('mutateSteered', undefined, object, actor), actor);
    if (!WORKLOADS.includes(object.kind)) return this.#server.create(object, actor);
    const sent = this.#rivalAt('first', withDefaults(object));
    const admitted = this.isDown ? sent : await this.#call('mutateWorkload', undefined, sent, actor);
    return this.#server.create(this.#rivalAt('last', admitted), actor);
  }

  /** This webhook fails open. */
  admitPod(pod) {
    return pod.metadata.annotations?.[CONFIG] && !this.isDown ? withCopies(pod, this.#server.list('ConfigMap')) : pod;
  }

  /** `request` has a kind, a name, and a patch or a replacement. */
  async update(request, actor) {
    const { before, after } = this.#server.propose(request);
    let admitted = after;
    if (after.kind === this.refusedKind) throw new ApiError(403, 'Forbidden', 'a policy denied it');
    if (!request.subresource && after.kind === 'Rollout') admitted = await this.#admitRollout(before, after, actor);
    if (request.subresource && actor === EDITOR)
      admitted = await this.#call('mutateRollout', before, after, actor, 'status');
    if (!request.subresource && WORKLOADS.includes(after.kind)) {
      admitted = await this.#admitWorkload(before, after, actor);
    }
    if (actor !== SLUICE && isSteered(before))
      admitted = withDefaults(await this.#call('mutateSteered', before, after, actor));
    // As the API server does when the object changed while the webhooks were being asked.
    if (this.#server.get(request.kind, request.name) !== before) return this.update(request, actor);
    return this.#server.update(before, admitted, actor);
  }

  /** A workload controller's write of its status. Says whether it was taken. */
  updateStatus(workload, status, actor) {
    const before = this.#server.get(workload.kind, workload.metadata.name);
    const after = patched(before, { status });
    const matches =
      isBound(before) &&
      isHeld(before) &&
      (before.status?.currentRevision ?? status.currentRevision) !== status.currentRevision;
    if (matches && this.isDown) return false;
    this.#server.update(before, (matches && admitWorkloadStatus(before, after).object) || after, actor);
    return true;
  }

  /** The tag that a version is stored with. */
  storedVersion(version) {
    return this.rival ? this.rival.prefix + version.replace(/^m\d+\./, '') : version;
  }

  #rivalAt(position, workload) {
    if (this.rival?.position !== position) return workload;
    const containers = [{ name: 'app', image: `app:${this.storedVersion(tagOf(versionOf(workload)))}` }];
    return patched(withDefaults(workload), { spec: { template: { spec: { containers } } } });
  }

  async #admitRollout(before, after, actor) {
    if (actor === SLUICE) return after;
    const isEdited = ({ spec, metadata }) =>
      !before || !equal(before.spec, spec) || !equal(before.metadata.annotations, metadata.annotations);
    const finalizing = before?.metadata.deletionTimestamp && !isEdited(after);
    const mutated = finalizing ? after : await this.#call('mutateRollout', before, after, actor);
    if (isEdited(mutated)) await this.#call('validateRollout', before, mutated, actor);
    return mutated;
  }

  async #admitWorkload(before, sent, actor) {
    const after = this.#rivalAt('first', sent);
    const differs = (read) => !equal(read(before), read(after));
    const matches =
      isBound(before) || isBound(after)
        ? FIELDS.some((field) => differs(({ spec }) => spec[field])) ||
          differs(isBound) ||
          MARKS.some((mark) => differs(({ metadata }) => metadata.annotations?.[mark]))
        : !this.isDown &&
          (differs(({ spec }) => spec.template) || differs(({ metadata }) => metadata.annotations?.[RECORD]));
    const mutated = matches ? withDefaults(await this.#call('mutateWorkload', before, after, actor)) : after;
    const result = this.#rivalAt('last', mutated);
    const refusal = refusalOf(before, result, actor);
    if (refusal) throw errorFromStatus({ code: 422, reason: 'Invalid', message: refusal });
    return result;
  }

  async #call(handler, oldObject, object, username, subResource?) {
    if (this.isDown) throw new ApiError(500, 'InternalError', 'failed calling webhook');
    const operation = oldObject ? 'UPDATE' : 'CREATE';
    const request = { operation, namespace: NAMESPACE, subResource, userInfo: { username }, object, oldObject };
    const verdict = await this.#handlers[handler](request);
    if (!verdict.allowed) throw new ApiError(400, 'Denied', verdict.message);
    return verdict.object ?? object;
  }
}

/** Kubernetes' own validation, and the chart's two policies. */
function refusalOf(before, after, actor) {
  const { paused, strategy } = after.spec;
  if (strategy?.type === 'Recreate' && strategy.rollingUpdate) {
    return 'spec.strategy.rollingUpdate: may not be specified with Recreate';
  }
  const standsIn = before.metadata.annotations?.[STAND_IN] && before.spec.paused;
  if (standsIn && before.spec.strategy.type === 'Recreate' && !paused && strategy.type === 'Recreate') {
    return "ValidatingAdmissionPolicy 'sluice-recreate-guard' denied request";
  }
  const brakesOf = ({ spec: { paused: isPaused, updateStrategy: { type, partition, rollingUpdate } = {} } }) => [
    isPaused,
    type === 'OnDelete' && type,
    partition ?? rollingUpdate?.partition,
  ];
  const closed = isHeld(after) && brakesOf(after).some((value) => [true, 'OnDelete', '100%', 32_767].includes(value));
  const loosened = isHeld(before) && actor !== SLUICE && !(isHeld(after) && equal(brakesOf(before), brakesOf(after)));
  const needsHold = !equal(before.spec.template, after.spec.template) || loosened;
  return isBound(after) && needsHold && !closed
    ? "ValidatingAdmissionPolicy 'sluice-system.hold.sluice.dev' denied request"
    : undefined;
}
