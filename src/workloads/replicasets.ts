/** A Deployment's ReplicaSets: reading them, making one, and sizing one. */
import { create, ownerReference, REPLICA_SET, type Write } from '../api/cluster.ts';
import type { KubeObject } from '../kube/objects.ts';
import { countAvailable, drainingPodsOf, podsOf } from './pods.ts';
import {
  bareTemplate,
  isObserved,
  TEMPLATE_HASH,
  type PodTemplate,
  type Revision,
  type FleetContext,
  type Workload,
} from './workload.ts';

export const DESIRED_REPLICAS = 'deployment.kubernetes.io/desired-replicas';

export interface ReplicaSet extends Revision {
  object: Workload;
  template: NonNullable<Revision['template']>;
}

export function replicaSetsOf(context: FleetContext, deployment: KubeObject): ReplicaSet[] {
  return context.cluster
    .childrenOf<Workload>(REPLICA_SET, deployment.metadata.uid)
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((object) => ({
      object,
      label: object.spec.template.metadata?.labels?.[TEMPLATE_HASH] ?? object.metadata.name,
      template: bareTemplate(object.spec.template),
      createdAt: object.metadata.creationTimestamp,
      requested: object.spec.replicas ?? 1,
      pods: podsOf(context, object),
      draining: drainingPodsOf(context, object).length,
    }))
    .sort((a, b) => (age(a) < age(b) ? -1 : 1));
}

/** Sorts as Kubernetes orders ReplicaSets, the oldest first. */
export function age({ object: { metadata } }: Pick<ReplicaSet, 'object'>): string {
  return `${metadata.creationTimestamp}/${metadata.name}`;
}

/** It has no pods, and its controller is not about to make any. */
export function hasNoPods({ object, requested, pods }: ReplicaSet): boolean {
  return requested === 0 && pods.length === 0 && isObserved(object) && !object.status?.replicas;
}

/** The watch of pods may be behind, and still show one that has gone. The set's own count is a second witness. */
export function surelyAvailable({ object, pods }: ReplicaSet): number {
  return Math.min(countAvailable(pods), object.status?.availableReplicas ?? 0);
}

export function disputedPods({ object, pods }: ReplicaSet): number {
  return Math.abs(countAvailable(pods) - (object.status?.availableReplicas ?? 0));
}

/** Both witnesses still show pods that a smaller size is about to cost, and Kubernetes has not failed to delete them. */
export function isShrinking(set: ReplicaSet): boolean {
  return Math.min(set.pods.length, set.object.status?.replicas ?? 0) > set.requested && !failureOf([set]);
}

export function failureOf(sets: ReplicaSet[]): string | undefined {
  for (const { object } of sets) {
    const failure = object.status?.conditions?.find((c) => c.type === 'ReplicaFailure' && c.status === 'True');
    if (failure) return `ReplicaSet ${object.metadata.name}: ${failure.message}`;
  }
  return undefined;
}

export function replicaSetName(deployment: string, label: string): string {
  return `${deployment.slice(0, 242)}-${label}`;
}

export function controlledBy(deployment: KubeObject): KubeObject['metadata']['ownerReferences'] {
  return [{ ...ownerReference(deployment), controller: true, blockOwnerDeletion: true }];
}

/** The Deployment with another template, for making a set of that. */
export function withTemplate(deployment: Workload, template: PodTemplate = deployment.spec.template): Workload {
  return { ...deployment, spec: { ...deployment.spec, template } };
}

/** `name` is that of the user's Deployment, which the set ends up with whoever controls it now. */
export function createReplicaSet(deployment: Workload, name: string, label: string, replicas: number): Write {
  const { template, selector, minReadySeconds } = deployment.spec;
  const hash = { [TEMPLATE_HASH]: label };
  const labels = { ...template.metadata?.labels, ...hash };
  return create({
    ...REPLICA_SET,
    metadata: {
      name: replicaSetName(name, label),
      namespace: deployment.metadata.namespace,
      labels,
      ownerReferences: controlledBy(deployment),
    },
    spec: {
      replicas,
      minReadySeconds,
      selector: { ...selector, matchLabels: { ...selector?.matchLabels, ...hash } },
      template: { ...template, metadata: { ...template.metadata, labels } },
    },
  });
}

/**
 * With `desired-replicas` in place, Kubernetes empties every other set the moment this one is full, paused or not.
 * The write does not insist on a resourceVersion, which the set's status changes with every pod.
 */
export function sizeReplicaSet({ object, requested }: ReplicaSet, replicas: number): Write[] {
  if (replicas === requested && !object.metadata.annotations?.[DESIRED_REPLICAS]) return [];
  const metadata = { uid: object.metadata.uid, annotations: { [DESIRED_REPLICAS]: null } };
  return [{ verb: 'patch', object, patch: { metadata, ...(replicas !== requested && { spec: { replicas } }) } }];
}
