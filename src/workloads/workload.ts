/** The contract that each kind of workload fulfils. */
import type { Objects, Write } from '../api/cluster.ts';
import { digest, remembered, withEntries } from '../api/json.ts';
import type { Selector } from '../api/labels.ts';
import type { IntOrPercent, PodMetadata } from '../api/spec.ts';
import type { Style } from '../api/status.ts';
import type { KindRef, KubeObject, StringMap } from '../kube/objects.ts';
import type { Keep, Pod } from './pods.ts';

export interface PodTemplate {
  metadata?: { labels?: StringMap; annotations?: StringMap };
  spec?: { containers?: { name: string; image?: string }[] };
}

interface UpdateLimits {
  maxSurge?: IntOrPercent;
  maxUnavailable?: IntOrPercent;
  partition?: IntOrPercent;
}

export interface UpdateStrategy extends UpdateLimits {
  type?: string;
  rollingUpdate?: UpdateLimits & { unorderedUpdate?: object; podUpdatePolicy?: string };
}

export interface Workload extends KubeObject {
  spec: {
    template: PodTemplate;
    selector?: Selector;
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
    updatedNumberScheduled?: number;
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
  /** When Kubernetes first kept it. */
  createdAt?: string;
  /** Without those that are terminating. */
  pods: Pod[];
  /** Whether it has pods that are not among those, because the user's own partition keeps them as they are. */
  hasPodsKeptBack?: boolean;
  /** How many are terminating but still ready. Some routers go on using those. */
  draining: number;
  /** How many pods Kubernetes has been asked for. */
  requested: number;
}

export interface WantedPods {
  candidates: number;
  /** How many pods stable must have even so, above the workload's size. Only for a fleet that `canSurge`. */
  extraStable?: number;
  keepStable: Keep;
  /** Applies to every revision but stable. */
  keepNew: Keep;
  /** In a rollback in batches, how many of those stay if they are ready. */
  remaining?: number;
}

export interface PodChange {
  /** What the hold should set. */
  fields: Fields;
  /** Made in order, once Kubernetes has seen those fields. */
  writes: Write[];
}

/** All of a release that its fleet may depend on. */
export interface ReleaseOutline {
  stableLabel: string;
  stableDigest: string | undefined;
  style: Style;
  podMetadata: PodMetadata | undefined;
  startedAt: string;
  committed: boolean;
}

/** What a fleet is read from. */
export interface FleetContext {
  /** As the user wrote it, without the hold. */
  workload: Workload;
  cluster: Objects;
  nowMs: number;
  release?: ReleaseOutline;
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
  /** Why its steps start no pod, if they do not. */
  unbatchable?: string;
  /** Whether it can run more pods than its size. */
  canSurge?: boolean;
  /** Whether it gives a new pod the place of a broken one, so that one that serves can stay meanwhile. */
  replacesBrokenFirst?: boolean;
  /** How many candidates leave no stable pod, where that is fewer than `replicas`. */
  displacing?: number;
  /** Whether stable pods can come back while the template is the candidate's. */
  restorable: boolean;
  /** Its pods are to be updated in place, which only the stable template can do for the way back. */
  inPlaceOnly?: boolean;
  /** Why pods are missing, if the workload knows. */
  problem?: string;
  /** The workload's status counts more pods than the watches have shown so far. */
  hasUnseenPods: boolean;
  /** The pods that it goes on without, and why. */
  leftOut?: string;
  /** When it will look different although no object changes. */
  changesAtMs?: number;
  /** One safe move towards the order. */
  resize(order: WantedPods): PodChange;
  /** What must precede the end of the hold. */
  handOver(): PodChange;
  /** What is left to do while Kubernetes rolls; with `done`, what is left after it. */
  tidy(done: boolean): Write[];
}

/** Its `apiVersion` is the one version that Sluice reads, whichever a Rollout names. */
export interface WorkloadKind extends KindRef {
  /** A version that the webhook takes as it comes, since a conversion to `apiVersion` would lose fields. */
  newerVersion?: string;
  /** Its name in rights and in the rules of webhooks. */
  resource: string;
  /** The pod label that tells its revisions apart. */
  revisionLabel: string;
  /** Whether it keeps each revision in a ReplicaSet, which then controls the pods. Otherwise it has ControllerRevisions. */
  hasReplicaSets?: boolean;
  /** Whether it makes held pods from `status.currentRevision`, which the webhook must then keep. */
  hasCurrentRevision?: boolean;
  /** Whether a full second set of pods can run beside the first. */
  hasBlueGreen?: boolean;
  replicas(workload: Workload): number;
  /** Why this workload cannot be staged, and the remedy. */
  unsupported(workload: Workload): string | undefined;
  /** Why its pods cannot be replaced in batches. Its steps then start no pod. */
  unbatchable?(workload: Workload): string | undefined;
  /** Whether every new pod has the current template, whatever the hold. */
  placesPodsOnNodes?: boolean;
  /** The fields that stop a new template from reaching any pod. */
  heldFields: Fields;
  /** Where a hold must begin with more than those. */
  firstFields?(workload: Workload): Fields;
  observe(context: FleetContext): Fleet;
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

/** The creation of whatever the stable revision lacks in order to have pods. */
export function missingStable(fleet: Fleet): Write[] {
  const { writes } = fleet.resize({ candidates: 0, keepStable: 'all', keepNew: 'all' });
  return writes.filter(({ verb }) => verb === 'create');
}
