/**
 * Stand-ins for a Rollout that is gone, so that the ordinary planner keeps the workload safe and cleans up after it.
 * Their status is kept in memory.
 */
import { DEPLOYMENT, REPLICA_SET, type Cluster } from '../api/cluster.ts';
import { ROLLOUT } from '../api/keys.ts';
import type { Rollout } from '../api/rollout.ts';
import type { Release, Status } from '../api/status.ts';
import type { KindRef } from '../kube/objects.ts';
import { pongIsLive } from '../traffic/wiring.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { isMarked, readHold } from '../workloads/hold.ts';
import { readRecord } from '../workloads/record.ts';
import { imagesOf, type Workload, type WorkloadKind } from '../workloads/workload.ts';

/** Kubernetes copies a Deployment's marks to its newest ReplicaSet, and that copy may show up after the marks have gone. */
export function markedWorkload(cluster: Cluster, kind: KindRef, name: string): Workload | undefined {
  const workload = cluster.get<Workload>(kind, name);
  if (!workload || isMarked(workload.metadata)) return workload;
  const sets = kind.kind === DEPLOYMENT.kind ? cluster.childrenOf(REPLICA_SET, workload.metadata.uid) : [];
  return sets.some(({ metadata }) => isMarked(metadata)) ? workload : undefined;
}

/** Made from the marks on the workload. Losing its status only restarts a grace period. */
export function ghostOf(workload: Workload, kind: WorkloadKind): Rollout {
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

/** The ghost of a Rollout whose workload has gone too, and has left no marks to make one from. */
export function understudyOf({ metadata: { name, namespace }, spec }: Rollout, { release, routing }: Status): Rollout {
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

/** The ghost of a workload that went before any pass had a status for it, made from its last version. */
export function ghostOfDeleted(workload: Workload, kind: WorkloadKind, cluster: Cluster): Rollout | undefined {
  const { routing, stable, style = 'Partition' } = readRecord(workload) ?? {};
  if (!routing || stable?.label === undefined) return undefined;
  const rollout = ghostOf(workload, kind);
  const revision = revisionDigest(workload);
  const release: Release = {
    id: revision,
    revision,
    images: imagesOf(workload.spec.template),
    startedAt: workload.metadata.creationTimestamp ?? '',
    stage: 'Starting',
    style,
    workloadUID: workload.metadata.uid ?? '',
    stableRevision: stable.label,
    replicasAtStart: kind.replicas(workload),
    turn: 1,
    attemptTurn: 1,
    checksTurn: 1,
    step: 1,
  };
  const { targets, sharedService, rollout: steeredAs } = routing;
  const state = { targets, sharedService, steeredAs, revisionLabel: kind.revisionLabel, pin: stable.label };
  const turn = pongIsLive({ cluster, rollout, workload, state });
  return { ...rollout, status: { release, routing: { ...state, pongIsLive: turn, changing: true } } };
}
