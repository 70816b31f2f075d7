/**
 * Substitutes for a Rollout that is gone, so that the ordinary planner keeps the workload safe and cleans up after it.
 * Their status is kept in memory.
 */
import { REPLICA_SET, type Cluster } from '../api/cluster.ts';
import { ROLLOUT } from '../api/keys.ts';
import type { Rollout } from '../api/rollout.ts';
import type { Status } from '../api/status.ts';
import { pongIsLive } from '../traffic/wiring.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { isMarked, readHold } from '../workloads/hold.ts';
import { readRecord } from '../workloads/record.ts';
import { imagesOf, type Workload, type WorkloadKind } from '../workloads/workload.ts';
import { storedRelease } from './state/stored.ts';
import { begin } from './state/transitions.ts';

/** Kubernetes copies a Deployment's marks to its newest ReplicaSet, and that copy may show up after the marks have gone. */
export function markedWorkload(cluster: Cluster, kind: WorkloadKind, name: string): Workload | undefined {
  const workload = cluster.get<Workload>(kind, name);
  if (!workload || isMarked(workload.metadata)) return workload;
  const sets = kind.hasReplicaSets ? cluster.childrenOf(REPLICA_SET, workload.metadata.uid) : [];
  return sets.some(({ metadata }) => isMarked(metadata)) ? workload : undefined;
}

/** Made from the marks on the workload. Losing its status only restarts a grace period. */
export function substituteFor(workload: Workload, kind: WorkloadKind): Rollout {
  const { apiVersion, metadata } = workload;
  return {
    ...ROLLOUT,
    metadata: {
      name: readHold(workload, kind)?.rollout ?? readRecord(workload)?.routing?.rollout ?? '',
      namespace: metadata.namespace,
      deletionTimestamp: metadata.creationTimestamp ?? 'gone',
    },
    spec: {
      workloadRef: { apiVersion, kind: workload.kind, name: metadata.name },
      strategy: { canary: { steps: [] } },
    },
  };
}

/** The substitute for a Rollout whose workload has gone too, and has left no marks to make one from. */
export function spareSubstitute(
  { metadata: { name, namespace }, spec }: Rollout,
  { release, routing }: Status,
): Rollout {
  return {
    ...ROLLOUT,
    metadata: { name, namespace, deletionTimestamp: 'gone' },
    spec: { workloadRef: spec.workloadRef, strategy: { canary: { steps: [] } } },
    status: { release, routing },
  };
}

/** Whether the record says that a release may have pinned a Service or changed a route. */
export function mayHaveSteered(workload: Workload): boolean {
  const record = readRecord(workload);
  return record?.routing !== undefined && record.stable.label !== undefined;
}

/** The substitute for a workload that went before any pass had a status for it, made from its last version. */
export function substituteForDeleted(workload: Workload, kind: WorkloadKind, cluster: Cluster): Rollout | undefined {
  const { routing, stable, style = 'Partition' } = readRecord(workload) ?? {};
  if (!routing || stable?.label === undefined) return undefined;
  const rollout = substituteFor(workload, kind);
  const candidateDigest = revisionDigest(workload);
  const facts = {
    id: candidateDigest,
    workloadUID: workload.metadata.uid ?? '',
    startedAt: workload.metadata.creationTimestamp ?? '',
    images: imagesOf(workload.spec.template),
    candidateDigest,
    stableDigest: undefined,
    stableLabel: stable.label,
    style,
    replicasAtStart: kind.replicas(workload),
  };
  const release = storedRelease(begin(facts, 0));
  const { rollout: steeredAs, ...steered } = routing;
  const state = { ...steered, steeredAs, revisionLabel: kind.revisionLabel, pin: stable.label };
  const isPong = pongIsLive({ cluster, rollout, workload, state });
  return { ...rollout, status: { release, routing: { ...state, pongIsLive: isPong, changing: true } } };
}
