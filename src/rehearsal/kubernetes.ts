/** Kubernetes' and Kruise's workload controllers, in an ideal cluster: a pod is ready, or gone, at once. */
import { CONTROLLER_REVISION, DEPLOYMENT, POD, REPLICA_SET } from '../api/cluster.ts';
import { shareOf } from '../api/rollout.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import { controlledBy, createReplicaSet } from '../workloads/replicasets.ts';
import { shortHash } from '../workloads/revisions.ts';
import { boundsOf, sum } from '../workloads/sizing.ts';
import { REVISION_HASH, specReplicas, TEMPLATE_HASH, templateDigest, type Workload } from '../workloads/workload.ts';
import type { ManifestStore } from '../manifests/store.ts';

const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
const YEAR_SECONDS = 365 * 86_400;

/** Acts on a workload until nothing is left to do. Returns the most pods that there were meanwhile. */
export function settle(store: ManifestStore, workload: Workload, replicas: number): number {
  if (workload.kind !== 'Deployment') return settleSlots(store, workload, replicas);
  const deployments = [workload, ...store.childrenOf<Workload>(DEPLOYMENT, workload.metadata.uid)];
  const peak = Math.max(...deployments.map((deployment) => settleDeployment(store, deployment)));
  // The garbage collector.
  for (const kind of [REPLICA_SET, POD]) {
    const owners = new Set([...deployments, ...store.list(REPLICA_SET)].map(({ metadata }) => metadata.uid));
    const orphans = store.list(kind).filter(({ metadata }) => !owners.has(metadata.ownerReferences?.[0]?.uid));
    for (const { metadata } of orphans) store.remove(kind, metadata.name);
  }
  return peak;
}

function settleDeployment(store: ManifestStore, deployment: Workload): number {
  const { metadata, spec } = deployment;
  const replicas = specReplicas(deployment);
  const sets = store.childrenOf<Workload>(REPLICA_SET, metadata.uid);
  const active = sets.filter((set) => specReplicas(set) > 0);
  let surge = 0;
  if (spec.paused) {
    for (const set of sets) scale(store, set, active.length === 1 && set === active[0] ? replicas : specReplicas(set));
  } else {
    const label = templateDigest(spec.template);
    const newest =
      sets.find((set) => templateDigest(set.spec.template) === label) ??
      store.put(createReplicaSet(deployment, metadata.name, label, 0).object as Workload);
    const old = sets.filter((set) => set !== newest);
    surge = Math.min(boundsOf(spec.strategy, replicas).mostPods - replicas, sum(old.map(specReplicas)));
    for (const set of old) scale(store, set, 0);
    scale(store, newest, replicas);
  }
  observed(store, deployment);
  return store.list(POD).length + surge;
}

function scale(store: ManifestStore, set: Workload, replicas: number): void {
  const pods = store.childrenOf(POD, set.metadata.uid);
  for (const { metadata } of pods.slice(replicas)) store.remove(POD, metadata.name);
  for (let index = pods.length; index < replicas; index++) startPod(store, set, `${set.metadata.name}-${index}`, {});
  observed(store, store.put({ ...set, spec: { ...set.spec, replicas } }), { availableReplicas: replicas });
}

/** The other kinds, as a row of slots: those from the partition on get the template. */
function settleSlots(store: ManifestStore, workload: Workload, replicas: number): number {
  const { kind, metadata, spec } = workload;
  const latest = keepRevision(store, workload);
  const current = workload.status?.currentRevision ?? latest;
  const { kept, surge, extra, replaces } = limitsOf(workload, replicas);
  const labelKey = kind === 'CloneSet' ? TEMPLATE_HASH : REVISION_HASH;
  const labelOf = (revision: string): string => (kind === 'StatefulSet' ? revision : shortHash(revision));
  const isLatest = (pod: KubeObject): boolean => pod.metadata.labels?.[labelKey] === labelOf(latest);

  let replaced = 0;
  for (let slot = 0; slot < 2 * replicas; slot++) {
    const name = `${metadata.name}-${kind === 'StatefulSet' ? slot + (spec.ordinals?.start ?? 0) : 10_000 + slot}`;
    const pod = store.get(POD, name);
    const due = pod && !isLatest(pod) && slot >= kept && replaces;
    if (due) replaced++;
    const revision = slot < kept && kind !== 'DaemonSet' ? current : latest;
    if (slot >= replicas + extra) store.remove(POD, name);
    else if (!pod || due) startPod(store, workload, name, { [labelKey]: labelOf(revision) });
  }
  observed(store, workload, {
    currentRevision: store.childrenOf(POD, metadata.uid).every(isLatest) ? latest : current,
    desiredNumberScheduled: replicas,
  });
  return store.list(POD).length + Math.min(surge, replaced);
}

/** Gives the name of the template's ControllerRevision. */
function keepRevision(store: ManifestStore, workload: Workload): string {
  const { template } = workload.spec;
  const name = `${workload.metadata.name}-${templateDigest(template)}`;
  const history = { revision: store.version, data: { spec: { template } } };
  if (!store.get(CONTROLLER_REVISION, name)) {
    store.put({ ...CONTROLLER_REVISION, metadata: { name, ownerReferences: controlledBy(workload) }, ...history });
  }
  return name;
}

/** `kept` pods stay old, `extra` ones run above the size, and `replaces` says whether the others get the template. */
function limitsOf(
  { spec }: Workload,
  replicas: number,
): { kept: number; surge: number; extra: number; replaces: boolean } {
  const { type, partition = 0, maxSurge = 0 } = { ...spec.updateStrategy, ...spec.updateStrategy?.rollingUpdate };
  const [kept, surge] = [shareOf(partition, replicas), shareOf(maxSurge, replicas)];
  // No new pod ever counts as available, so no old one goes.
  const frozen = (spec.minReadySeconds ?? 0) > YEAR_SECONDS;
  return {
    kept,
    surge,
    extra: frozen ? Math.min(surge, replicas - kept) : 0,
    replaces: !frozen && type !== 'OnDelete',
  };
}

function startPod(store: ManifestStore, owner: Workload, name: string, labels: StringMap): void {
  const metadata = { name, labels: { ...owner.spec.template.metadata?.labels, ...labels } };
  store.put({ ...POD, metadata: { ...metadata, ownerReferences: controlledBy(owner) }, status: READY });
}

function observed(store: ManifestStore, workload: Workload, status: Workload['status'] = {}): void {
  store.put({ ...workload, status: { ...status, observedGeneration: workload.metadata.generation } });
}
