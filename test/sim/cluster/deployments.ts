// Kubernetes' Deployment and ReplicaSet controllers, with the habits that make a paused Deployment hard to size.
import { equal, isAlive, isAvailable, isReady, limitsOf, ownedBy, total, versionOf } from './objects.ts';
import { createPod, watchPods } from './pods.ts';

export const DESIRED = 'deployment.kubernetes.io/desired-replicas';
const MOST = 'deployment.kubernetes.io/max-replicas';
const REVISION = 'deployment.kubernetes.io/revision';
const ROLLING = 'deployment controller';
const SCALING = 'deployment controller (scaling)';

const sizeOf = (set) => set.spec.replicas;
const availableOf = (set) => set.status?.availableReplicas ?? 0;
const isActive = (set) => sizeOf(set) > 0;
const revisionOf = (set) => Number(set.metadata.annotations?.[REVISION] ?? 0);
const ageOf = ({ metadata }) => `${metadata.creationTimestamp}/${metadata.name}`;
const oldestFirst = (a, b) => (ageOf(a) < ageOf(b) ? -1 : 1);

export function runDeployments(cluster) {
  const { server, clock } = cluster;
  // The controller reads Deployments from a cache, so it can act on an old spec and new ReplicaSets.
  let seen = [];
  const sync = clock.lagging(() => {
    for (const deployment of seen) new DeploymentSync(server, deployment).run();
  });
  const see = clock.lagging(() => {
    seen = server.list('Deployment');
    sync();
  }, 15);
  server.watch('Deployment', (after, before) => after?.metadata.generation !== before?.metadata.generation && see());
  server.watch('ReplicaSet', sync);
  server.watch(
    'Pod',
    (pod) => !pod && seen.some(({ spec }) => spec.strategy.type === 'Recreate' && !spec.paused) && sync(),
  );

  const syncSets = clock.lagging(() => server.list('ReplicaSet').forEach((set) => syncReplicaSet(cluster, set)));
  server.watch('ReplicaSet', (after, before) => after?.spec !== before?.spec && syncSets());
  watchPods(cluster, 'ReplicaSet', syncSets);
}

function syncReplicaSet(cluster, set) {
  const { server, clock } = cluster;
  server.adopt(set, 'Pod', 'replicaset controller');
  const pods = server.childrenOf('Pod', set).filter(isAlive);
  for (let count = pods.length; count < sizeOf(set); count++) {
    createPod(cluster, set, { template: set.spec.template }, 'replicaset controller');
  }
  if (pods.length > sizeOf(set)) {
    const readySince = (pod) => (isReady(pod) ? pod.status.readySinceMs : Number.MAX_SAFE_INTEGER);
    const doomed = pods.toSorted((a, b) => readySince(a) - readySince(b)).slice(sizeOf(set));
    for (const pod of doomed.reverse()) server.remove(pod, 'replicaset controller');
  }
  // As in Kubernetes, the status describes the pods as they were before this sync.
  const status = {
    observedGeneration: set.metadata.generation,
    replicas: pods.length,
    availableReplicas: total(pods, (pod) => isAvailable(pod, set, clock.nowMs)),
  };
  if (!equal(status, set.status)) server.patch(set, { status }, 'replicaset controller');
}

class DeploymentSync {
  constructor(server, deployment) {
    this.server = server;
    this.deployment = deployment;
    this.replicas = deployment.spec.replicas;
    this.limits = limitsOf(deployment);
    this.read();
  }

  /** Of two sets with the Deployment's template, the older one is the new one. */
  read() {
    const { template } = this.deployment.spec;
    this.sets = this.server.childrenOf('ReplicaSet', this.deployment).sort(oldestFirst);
    this.current = this.sets.find(
      ({ spec }) => versionOf(spec.template) === versionOf(template) && equal(bare(spec.template), bare(template)),
    );
    this.old = this.sets.filter((set) => set !== this.current);
  }

  run() {
    const { server, deployment, replicas } = this;
    const live = server.get('Deployment', deployment.metadata.name);
    if (live?.metadata.uid !== deployment.metadata.uid) return;
    server.adopt(deployment, 'ReplicaSet', ROLLING);
    this.read();
    this.markCurrent();
    const resized = this.sets.some(
      (set) => isActive(set) && Number(set.metadata.annotations?.[DESIRED] ?? replicas) !== replicas,
    );
    if (deployment.spec.paused || resized) this.scale();
    else if (deployment.spec.strategy.type === 'Recreate') this.recreate();
    else this.roll();
    const complete = this.current && availableOf(this.current) === replicas && !this.old.some(isActive);
    if (deployment.spec.paused || complete) this.trimHistory();
    const podsOf = (set) => set?.status?.replicas ?? 0;
    const counts = { replicas: total(this.sets, podsOf), updatedReplicas: podsOf(this.current) };
    const availableReplicas = total(this.sets, availableOf);
    const status = { observedGeneration: deployment.metadata.generation, ...counts, availableReplicas };
    if (!equal(status, live.status)) server.patch(live, { status }, ROLLING);
  }

  /** The new set gets the highest revision, and a copy of the Deployment's annotations. */
  markCurrent() {
    if (!this.current) return;
    const revision = String(Math.max(revisionOf(this.current), ...this.old.map((set) => revisionOf(set) + 1), 1));
    const annotations = { ...this.deployment.metadata.annotations, [REVISION]: revision };
    if (Object.keys(annotations).every((key) => this.current.metadata.annotations?.[key] === annotations[key])) return;
    this.server.patch(this.current, { metadata: { annotations } }, ROLLING);
    this.read();
  }

  sizeAnnotations() {
    return { [DESIRED]: String(this.replicas), [MOST]: String(this.replicas + this.limits.surge) };
  }

  resize(set, replicas, actor) {
    this.server.patch(set, { metadata: { annotations: this.sizeAnnotations() }, spec: { replicas } }, actor);
    this.read();
  }

  scale() {
    const { current, replicas, old } = this;
    const active = this.sets.filter(isActive);
    if (active.length <= 1) {
      const sole = active[0] ?? current ?? old.at(-1);
      if (sole && sizeOf(sole) !== replicas) this.resize(sole, replicas, SCALING);
      return;
    }
    const desired = current?.metadata.annotations?.[DESIRED];
    if (desired === String(replicas) && sizeOf(current) === replicas && availableOf(current) === replicas) {
      for (const set of old.filter(isActive)) this.resize(set, 0, SCALING);
    } else if (this.deployment.spec.strategy.type === 'RollingUpdate') this.scaleInProportion(active);
  }

  scaleInProportion(active) {
    const allowed = this.replicas > 0 ? this.replicas + this.limits.surge : 0;
    const present = total(active, sizeOf);
    let missing = allowed - present;
    const grows = missing > 0;
    const sets = active.toSorted((a, b) => sizeOf(b) - sizeOf(a) || (grows ? oldestFirst(b, a) : oldestFirst(a, b)));
    const sizes = sets.map((set) => {
      if (missing === 0) return sizeOf(set);
      const before = Number(set.metadata.annotations?.[MOST]) || present;
      const fraction = Math.round((sizeOf(set) * allowed) / before) - sizeOf(set);
      const change = grows ? Math.min(fraction, missing) : Math.max(fraction, missing);
      missing -= change;
      return sizeOf(set) + change;
    });
    sizes[0] = Math.max(sizes[0] + missing, 0);
    sets.forEach((set, i) => this.resize(set, sizes[i], SCALING));
  }

  createCurrent(replicas) {
    const { metadata, spec } = this.deployment;
    let hash = `k-${versionOf(spec.template)}`;
    while (this.server.get('ReplicaSet', `${metadata.name}-${hash}`)) hash += 'x';
    const labels = { ...spec.template.metadata.labels, 'pod-template-hash': hash };
    const identity = { name: `${metadata.name}-${hash}`, labels, annotations: this.sizeAnnotations() };
    const template = { ...spec.template, metadata: { ...spec.template.metadata, labels } };
    this.server.create(
      {
        apiVersion: 'apps/v1',
        kind: 'ReplicaSet',
        metadata: { ...identity, ownerReferences: ownedBy(this.deployment) },
        spec: { replicas, minReadySeconds: spec.minReadySeconds, selector: { matchLabels: labels }, template },
      },
      ROLLING,
    );
  }

  recreate() {
    for (const set of this.old.filter(isActive)) this.resize(set, 0, ROLLING);
    if (this.old.some((set) => this.server.childrenOf('Pod', set).length > 0)) return;
    if (!this.current) this.createCurrent(this.replicas);
    else if (sizeOf(this.current) !== this.replicas) this.resize(this.current, this.replicas, ROLLING);
  }

  roll() {
    const { current, replicas, limits } = this;
    const requested = total(this.sets, sizeOf);
    const size = Math.min((current ? sizeOf(current) : 0) + Math.max(replicas + limits.surge - requested, 0), replicas);
    if (!current) return this.createCurrent(size);
    if (size !== sizeOf(current)) return this.resize(current, size, ROLLING);
    const least = replicas - limits.unavailable;
    let room = requested - least - (sizeOf(current) - availableOf(current));
    if (room <= 0 || this.old.some((set) => isActive(set) && availableOf(set) > sizeOf(set))) return;
    for (const set of this.old.filter(isActive)) {
      const unhealthy = Math.min(room, sizeOf(set) - availableOf(set));
      if (unhealthy > 0) this.resize(set, sizeOf(set) - unhealthy, ROLLING);
      room -= unhealthy;
    }
    let spare = total(this.sets, availableOf) - least;
    for (const set of this.old.filter(isActive)) {
      const taken = Math.min(spare, sizeOf(set));
      if (taken > 0) this.resize(set, sizeOf(set) - taken, ROLLING);
      spare -= taken;
    }
  }

  trimHistory() {
    const excess = this.old.length - this.deployment.spec.revisionHistoryLimit;
    if (excess <= 0) return;
    for (const set of this.old.toSorted((a, b) => revisionOf(a) - revisionOf(b)).slice(0, excess)) {
      const settled = set.status?.observedGeneration === set.metadata.generation && set.status.replicas === 0;
      if (!isActive(set) && settled) this.server.remove(set, ROLLING);
    }
  }
}

function bare({ metadata, spec }) {
  return { metadata: { ...metadata, labels: { ...metadata.labels, 'pod-template-hash': undefined } }, spec };
}
