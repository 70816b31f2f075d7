// The controllers that keep their history in ControllerRevisions: StatefulSet, DaemonSet and Kruise's CloneSet.
import { equal, isAlive, isAvailable, isServing, ownedBy, scaled, total, versionOf } from './objects.ts';
import { createPod, watchPods } from './pods.ts';

const SYNCS = { StatefulSet: syncStatefulSet, DaemonSet: syncDaemonSet, CloneSet: syncCloneSet };

export function runRevisioned(cluster, kind) {
  const { server, clock } = cluster;
  const actor = `${kind.toLowerCase()} controller`;
  const sync = clock.lagging(() => server.list(kind).forEach(syncOne));
  const syncOne = (workload) => {
    server.adopt(workload, 'ControllerRevision', actor);
    server.adopt(workload, 'Pod', actor);
    const latest = latestRevision(server, workload, actor);
    const current = server.get('ControllerRevision', workload.status?.currentRevision) ?? latest;
    const pods = server.childrenOf('Pod', workload);
    const found = SYNCS[kind]({
      workload,
      pods,
      latest,
      current,
      nodes: server.list('Node').map(({ metadata }) => metadata.name),
      isUpdated: (pod) => versionOf(pod) === versionOf(workload),
      available: (pod) => isAvailable(pod, workload, clock.nowMs),
      create: (revision, options) =>
        createPod(cluster, workload, { template: revision.data.spec.template, ...options }, actor),
      remove: (pod) => server.remove(pod, actor),
    });
    const status = {
      observedGeneration: workload.metadata.generation,
      updateRevision: latest.metadata.name,
      replicas: total(pods, isAlive),
      ...found,
    };
    if (equal(status, workload.status) || cluster.admission.updateStatus(workload, status, actor)) return;
    clock.after(2000, sync);
  };
  server.watch(kind, sync);
  server.watch('Node', sync);
  server.watch('Pod', (pod) => !pod && sync());
  watchPods(cluster, kind, sync);
}

const hashOf = ({ metadata }) => metadata.name.slice('web-'.length);

function latestRevision(server, workload, actor) {
  const name = `${workload.metadata.name}-h${versionOf(workload).replaceAll('-', '')}`;
  const highest = Math.max(
    0,
    ...server
      .list('ControllerRevision')
      .filter(({ metadata }) => metadata.name.startsWith(`${workload.metadata.name}-`))
      .map(({ revision }) => revision),
  );
  const known = server.get('ControllerRevision', name);
  if (known) return known.revision === highest ? known : server.patch(known, { revision: highest + 1 }, actor);
  const metadata = { name, labels: workload.spec.template.metadata.labels, ownerReferences: ownedBy(workload) };
  const data = { spec: { template: workload.spec.template } };
  return server.create(
    { apiVersion: 'apps/v1', kind: 'ControllerRevision', metadata, revision: highest + 1, data },
    actor,
  );
}

/** Once every pod has the template, even none at all, the old revision cannot come back. */
function currentRevision({ workload, pods, latest, current, isUpdated }) {
  const { replicas } = workload.spec;
  const done = total(pods, (pod) => isAlive(pod) && isUpdated(pod)) >= replicas && total(pods, isServing) >= replicas;
  return (done ? latest : current).metadata.name;
}

function syncStatefulSet(sight) {
  moveStatefulSet(sight);
  return { currentRevision: currentRevision(sight) };
}

function moveStatefulSet({
  workload: { metadata, spec },
  pods,
  latest,
  current,
  isUpdated,
  available,
  create,
  remove,
}) {
  const ordered = spec.podManagementPolicy !== 'Parallel';
  const partition = spec.updateStrategy.rollingUpdate?.partition ?? 0;
  const ordinalOf = (pod) => Number(pod.metadata.name.slice(metadata.name.length + 1));
  const members = Array.from({ length: spec.replicas }, (_, i) => pods.find((pod) => ordinalOf(pod) === i));
  for (const [ordinal, pod] of members.entries()) {
    const revision = ordinal < partition ? current : latest;
    if (!pod)
      create(revision, {
        name: `${metadata.name}-${ordinal}`,
        labels: { 'controller-revision-hash': revision.metadata.name },
      });
    if (ordered && !(pod && available(pod))) return;
  }
  const condemned = pods.filter((pod) => ordinalOf(pod) >= spec.replicas).sort((a, b) => ordinalOf(b) - ordinalOf(a));
  for (const pod of condemned) {
    remove(pod);
    if (ordered) return;
  }
  for (const pod of members.slice(partition).reverse()) {
    if (pod && isAlive(pod) && !isUpdated(pod)) return remove(pod);
    if (!pod || !available(pod)) return;
  }
}

function syncDaemonSet({ workload: { spec }, pods, nodes, latest, isUpdated, available, create, remove }) {
  for (const nodeName of nodes.filter((node) => !pods.some((pod) => pod.spec.nodeName === node))) {
    create(latest, { nodeName, labels: { 'controller-revision-hash': hashOf(latest) } });
  }
  for (const pod of pods) if (!nodes.includes(pod.spec.nodeName)) remove(pod);
  if (spec.updateStrategy.type === 'RollingUpdate') {
    const placed = pods.filter((pod) => nodes.includes(pod.spec.nodeName));
    // The model has no surge, and takes one node at a time in its place.
    const allowed = scaled(spec.updateStrategy.rollingUpdate.maxUnavailable || 1, nodes.length);
    const old = placed.filter((pod) => isAlive(pod) && !isUpdated(pod));
    // Kruise's has a partition: the number of nodes that keep their old pod.
    const due = old.slice(0, Math.max(old.length - (spec.updateStrategy.rollingUpdate.partition ?? 0), 0));
    replaceWithin(due, allowed - nodes.length + total(placed, available), available, remove);
  }
  return { desiredNumberScheduled: nodes.length };
}

function replaceWithin(pods, spare, available, remove) {
  for (const pod of pods.filter((one) => !available(one))) remove(pod);
  for (const pod of pods.filter(available).slice(0, Math.max(spare, 0))) remove(pod);
}

/** The partition is how many pods stay old. Raising it takes no pod back, but a new pod is old while too few are. */
function syncCloneSet(sight) {
  const { workload, latest, current, isUpdated, available, create, remove } = sight;
  const { replicas, updateStrategy: strategy } = workload.spec;
  const pods = sight.pods.filter(isAlive).sort((a, b) => available(a) - available(b));
  const partition = Math.min(scaled(strategy.partition ?? 0, replicas), replicas);
  const [updated, old] = [pods.filter(isUpdated), pods.filter((pod) => !isUpdated(pod))];
  const due = Math.max(Math.min(old.length - partition, replicas - partition - updated.length), 0);
  const excess = pods.length - replicas - Math.min(scaled(strategy.maxSurge ?? 0, replicas), due);
  const spare = scaled(strategy.maxUnavailable, replicas) - replicas + total(pods, available);
  for (let count = 0; count < -excess; count++) {
    const revision = old.length + count < partition ? current : latest;
    const labels = { 'pod-template-hash': hashOf(revision), 'controller-revision-hash': revision.metadata.name };
    create(revision, { labels });
  }
  if (excess > 0) {
    const doomed = [...old.slice(0, Math.max(old.length - partition, 0)), ...updated, ...old];
    const readyLimit = scaled(strategy.maxUnavailable, replicas) + pods.length - replicas;
    const limit = readyLimit - total(pods, (pod) => !available(pod));
    replaceWithin([...new Set(doomed)].slice(0, excess), limit, available, remove);
  }
  if (excess === 0) replaceWithin(old.slice(0, due), spare, available, remove);
  return { currentRevision: old.length === 0 ? currentRevision(sight) : current.metadata.name };
}
