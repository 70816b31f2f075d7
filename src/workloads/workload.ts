/** The contract that each kind of workload fulfils. */
import type { Cluster, Write } from '../api/cluster.ts';
import { digest, remembered, withEntries } from '../api/json.ts';
import type { IntOrPercent } from '../api/spec.ts';
import type { Release } from '../api/status.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import type { Pod } from './pods.ts';

export interface PodTemplate {
  metadata?: { labels?: StringMap; annotations?: StringMap };
  spec?: { containers?: { name: string; image?: string }[] };
}

export interface Limits {
  maxSurge?: IntOrPercent;
  maxUnavailable?: IntOrPercent;
  partition?: IntOrPercent;
}

export interface UpdateStrategy extends Limits {
  type?: string;
  rollingUpdate?: Limits & { unorderedUpdate?: object };
}

export interface Workload extends KubeObject {
  spec: {
    template: PodTemplate;
    selector?: { matchLabels?: StringMap; matchExpressions?: { key: string }[] };
    replicas?: number;
    minReadySeconds?: number;
    progressDeadlineSeconds?: number;
    revisionHistoryLimit?: number;
    paused?: boolean;
    strategy?: UpdateStrategy;
    updateStrategy?: UpdateStrategy;
    serviceName?: string;
    podManagementPolicy?: string;
    ordinals?: { start?: number };
    reserveOrdinals?: unknown[];
  };
  status?: {
    observedGeneration?: number;
    replicas?: number;
    updatedReplicas?: number;
    availableReplicas?: number;
    currentRevision?: string;
    desiredNumberScheduled?: number;
    conditions?: { type: string; status: string; message?: string }[];
  };
}

/** Values by their dotted path under `spec`. Null stands for an absent field. */
export type Fields = Record<string, unknown>;

export interface Revision {
  /** The value of the revision label on its pods. */
  label: string;
  template?: PodTemplate;
  /** Without those that are terminating. */
  pods: Pod[];
  /** How many are terminating but still ready. Some routers go on using those. */
  draining: number;
  /** How many pods Kubernetes has been asked for. */
  requested: number;
}

/** Which of a side's pods must stay for now, because a route may still lead to them. */
export type Keep = 'none' | 'last' | 'all';

export interface Order {
  candidates: number;
  keepStable: Keep;
  /** Applies to every revision but stable. */
  keepNew: Keep;
}

export interface Change {
  /** What the hold should set. */
  fields: Fields;
  /** Made in order, once Kubernetes has seen those fields. */
  writes: Write[];
}

/** All of a release that its fleet may depend on. */
export const SIGHTED_FIELDS = ['stableRevision', 'from', 'style', 'podMetadata', 'startedAt', 'committed'] as const;

export interface Sight {
  /** As the user wrote it, without the hold. */
  workload: Workload;
  cluster: Cluster;
  nowMs: number;
  release?: Pick<Release, (typeof SIGHTED_FIELDS)[number]>;
}

/** The pods of one workload, and the means to change them. */
export interface Fleet {
  replicas: number;
  revisions: Revision[];
  /** The label that pods of the workload's template have, or will have, once it is known. */
  latest: string | undefined;
  /** The most pods that a candidate can have during a hold. */
  capacity: number;
  /** How many candidates leave no stable pod, where that is fewer than `replicas`. */
  displacing?: number;
  /** Whether stable pods can come back while the template is the candidate's. */
  restorable: boolean;
  /** Why pods are missing, if the workload knows. */
  problem?: string;
  /** One safe move towards the order. */
  resize(order: Order): Change;
  /** What must precede the end of the hold. */
  handOver(): Change;
  /** What is left to do while Kubernetes rolls; with `done`, what is left after it. */
  tidy(done: boolean): Write[];
}

export interface WorkloadKind {
  revisionLabel: string;
  replicas(workload: Workload): number;
  /** Why this workload cannot be staged, and the remedy. */
  unsupported(workload: Workload): string | undefined;
  /** The fields that stop a new template from reaching any pod. */
  heldFields: Fields;
  /** Where a hold must begin with more than those. */
  firstFields?(workload: Workload): Fields;
  observe(sight: Sight): Fleet;
}

export const TEMPLATE_HASH = 'pod-template-hash';
export const REVISION_HASH = 'controller-revision-hash';
/** A partition above any replica count. */
export const ALL_PODS = 32_767;

/** A template without the label that Kubernetes adds to a ReplicaSet's copy. */
export const bareTemplate = remembered((template: PodTemplate): PodTemplate => {
  const labels = withEntries(template.metadata?.labels, { [TEMPLATE_HASH]: undefined });
  return { metadata: { ...template.metadata, labels }, spec: template.spec };
});

/** Of a template exactly as it is spelled. A revision is named by `revisionDigest`. */
export const templateDigest = remembered((template: PodTemplate): string => digest(bareTemplate(template)));

export function imagesOf({ spec }: PodTemplate = {}): string[] {
  return (spec?.containers ?? []).map(({ image = '' }) => image);
}

export function specReplicas(workload: Workload): number {
  return workload.spec.replicas ?? 1;
}

/** Whether the workload's own controller has acted on its current spec. */
export function isObserved({ metadata, status }: Pick<Workload, 'metadata' | 'status'>): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}
