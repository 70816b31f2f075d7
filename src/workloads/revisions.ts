/** What the kinds that keep their history in ControllerRevisions have in common. */
import { CONTROLLER_REVISION, POD } from '../api/cluster.ts';
import { valueAt } from '../api/json.ts';
import { groupKind } from '../api/rollout.ts';
import type { KubeObject } from '../kube/objects.ts';
import { revisionDigest } from './canonical.ts';
import { countAvailable, drainingPodsOf, podsOf, type Pod, type PodObject } from './pods.ts';
import {
  bareTemplate,
  type Fields,
  type Fleet,
  type PodTemplate,
  type Revision,
  type FleetContext,
} from './workload.ts';

/** A node that answers has ended a pod by the end of its grace period. This allows for a slow one. */
const STRANDED_AFTER_MS = 30_000;

interface ControllerRevision extends KubeObject {
  revision: number;
  data?: { spec?: { template?: PodTemplate } };
}

export interface History {
  pods: Pod[];
  /** Those of the workload's template, all others, and among those the ones of earlier candidates. */
  updated: Pod[];
  outdated: Pod[];
  leftovers: Pod[];
  revisions: Revision[];
  latest: string | undefined;
  stable: string | undefined;
  reverted: boolean;
  labelOf: (pod: Pod) => string;
}

/** The hash that ends a ControllerRevision's name. */
export function shortHash(name: string): string {
  return name.slice(name.lastIndexOf('-') + 1);
}

/** `counts` leaves out the pods that the user's own partition keeps on some older revision. */
export function readHistory(
  context: FleetContext,
  naming: { podLabel: string; fromName: (name: string) => string },
  counts: (pod: Pod) => boolean = () => true,
): History {
  const { cluster, workload, release } = context;
  const labelOf = (pod: Pick<Pod, 'object'>): string => pod.object.metadata.labels?.[naming.podLabel] ?? '';
  const leaving = drainingPodsOf(context, workload).map((object) => labelOf({ object }));
  const stable = release?.stableLabel;
  const pods = podsOf(context, workload);
  const counted = pods.filter((pod) => labelOf(pod) === stable || counts(pod));
  const stored = cluster.childrenOf<ControllerRevision>(CONTROLLER_REVISION, workload.metadata.uid);
  const templates = new Map(
    stored
      .toSorted((a, b) => a.revision - b.revision)
      .map(({ metadata, data }) => [
        naming.fromName(metadata.name),
        data?.spec?.template && bareTemplate(data.spec.template),
      ]),
  );
  const wanted = revisionDigest(workload);
  const [latest] = [...templates].findLast(([, kept]) => kept && revisionDigest(workload, kept) === wanted) ?? [];
  if (latest !== undefined) templates.set(latest, bareTemplate(workload.spec.template));
  const revisions = [...new Set([...templates.keys(), ...counted.map(labelOf)])].map((label): Revision => {
    const members = counted.filter((pod) => labelOf(pod) === label);
    const draining = leaving.filter((other) => other === label).length;
    const createdAt = stored.find(({ metadata }) => naming.fromName(metadata.name) === label)?.metadata
      .creationTimestamp;
    const hasPodsKeptBack = pods.filter((pod) => labelOf(pod) === label).length > members.length;
    return {
      label,
      template: templates.get(label),
      createdAt,
      hasPodsKeptBack,
      pods: members,
      draining,
      requested: members.length,
    };
  });
  const updated = podsWhere({ revisions }, (label) => label === latest);
  const outdated = podsWhere({ revisions }, (label) => label !== latest);
  const leftovers = outdated.filter((pod) => labelOf(pod) !== stable);
  const reverted = latest !== undefined && latest === stable;
  return { pods, updated, outdated, leftovers, revisions, latest, stable, reverted, labelOf };
}

export function podsWhere({ revisions }: Pick<History, 'revisions'>, test: (label: string) => boolean): Pod[] {
  return revisions.filter(({ label }) => test(label)).flatMap(({ pods }) => pods);
}

/** How many available pods may go now. Pods above `replicas` are about to go anyway. */
export function spareOf({ pods }: History, replicas: number, maxUnavailable: number): number {
  return Math.max(maxUnavailable, 1) - (Math.max(replicas, pods.length) - countAvailable(pods));
}

export function hasUnseenPods({ cluster, workload: { metadata, status } }: FleetContext): boolean {
  return cluster.childrenOf(POD, metadata.uid).length < (status?.replicas ?? status?.currentNumberScheduled ?? 0);
}

/** The pods that were deleted and do not go, as on a dead node, and when the next will count as one. */
export function strandedPods({ cluster, workload, nowMs }: FleetContext): { pods: PodObject[]; nextAtMs?: number } {
  const atMs = ({ metadata }: PodObject): number => Date.parse(metadata.deletionTimestamp ?? '') + STRANDED_AFTER_MS;
  const all = cluster.childrenOf<PodObject>(POD, workload.metadata.uid);
  const [nextAtMs] = all
    .map(atMs)
    .filter((time) => time > nowMs)
    .sort((a, b) => a - b);
  return { pods: all.filter((pod) => atMs(pod) <= nowMs), nextAtMs };
}

export function describeStranded({ metadata, spec }: PodObject): string {
  return `pod ${metadata.name} does not stop, so node ${spec?.nodeName} may be down`;
}

/** A fleet whose steps start no pod. No pod changes until the hold has ended, in either direction. */
export function unbatchedFleet(
  fleet: Fleet,
  { reverted, stable, pods, labelOf }: History,
  fields: Fields,
  unbatchable: string,
): Fleet {
  const restorable = reverted || (fleet.restorable && pods.every((pod) => labelOf(pod) === stable));
  return {
    ...fleet,
    unbatchable,
    capacity: 0,
    displacing: undefined,
    restorable,
    resize: () => ({ fields, writes: [] }),
  };
}

/** These kinds tell of a refused pod only in an Event. */
export function whyPodsAreMissing(context: FleetContext, replicas: number): string | undefined {
  const { cluster, workload } = context;
  const name = `${workload.kind} ${workload.metadata.name}`;
  const pause = ['updateStrategy.paused', 'updateStrategy.rollingUpdate.paused'].find((path) =>
    valueAt(workload.spec, path),
  );
  if (pause) return `${name} is paused by its spec.${pause}; unset that`;
  const [stranded] = strandedPods(context).pods;
  if (stranded) return describeStranded(stranded);
  const missing = replicas - cluster.childrenOf(POD, workload.metadata.uid).length;
  if (missing <= 0) return undefined;
  const { metadata } = workload;
  const command = `kubectl describe ${groupKind(workload).toLowerCase()} ${metadata.name} -n ${metadata.namespace}`;
  const remedy = `if that lasts, look for a ResourceQuota or another refusal in: ${command}`;
  return `${name} has not created ${missing} of its pods; ${remedy}`;
}
