/** The contract that each kind of workload fulfils. */
import type { Cluster, Write } from '../api/cluster.ts';
import { digest, remembered, withEntries } from '../api/json.ts';
import type { IntOrPercent } from '../api/spec.ts';
import type { Release } from '../api/status.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import type { Keep, Pod } from './pods.ts';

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

export interface Requirement {
  key: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  values?: string[];
}

export interface Workload extends KubeObject {
  spec: {
    template: PodTemplate;
    selector?: { matchLabels?: StringMap; matchExpressions?: Requirement[] };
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
    currentNumberScheduled?: number;
    numberMisscheduled?: number;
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

export interface Order {
  candidates: number;
  /** How many pods stable must have even so, above the workload's size. Only for a fleet that `canSurge`. */
  extraStable?: number;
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
  /** For when Kubernetes no longer has the stable revision. */
  stableTemplate?: PodTemplate;
}

/** The pods of one workload, and the means to change them. */
export interface Fleet {
  replicas: number;
  revisions: Revision[];
  /** The label that pods of the workload's template have, or will have, once it is known. */
  latest: string | undefined;
  /** The revision that pods would be made from under a hold, where that is due to become the latest. */
  fallback?: string;
  /** The most pods that a candidate can have during a hold. */
  capacity: number;
  /** How many pods the template reaches in the end. The user's own partition keeps the others as they are. */
  updatable: number;
  /** Why its steps are gates that start no pod, if they are. */
  gated?: string;
  /** Whether it can run more pods than its size. */
  canSurge?: boolean;
  /** How many candidates leave no stable pod, where that is fewer than `replicas`. */
  displacing?: number;
  /** Whether stable pods can come back while the template is the candidate's. */
  restorable: boolean;
  /** Why pods are missing, if the workload knows. */
  problem?: string;
  /** The workload's status counts more pods than the watches have shown so far. */
  hasUnseenPods: boolean;
  /** The pods that it goes on without, and why. */
  leftOut?: string;
  /** When it will look different although no object changes. */
  changesAtMs?: number;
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
  /** Why its pods cannot be replaced in batches. Its steps are then gates. */
  unbatchable?(workload: Workload): string | undefined;
  /** Whether every new pod has the current template, whatever the hold. */
  placesPodsOnNodes?: boolean;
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
