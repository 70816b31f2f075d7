/** Everything that one pass knows about a running release. */
import type { Catalog } from '../api/catalog.ts';
import type { CheckStatus } from '../api/checks.ts';
import type { Cluster } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import type { Rollout } from '../api/rollout.ts';
import type { Release, RoutingState } from '../api/status.ts';
import type { Verdicts } from '../api/verdicts.ts';
import type { StringMap } from '../kube/objects.ts';
import type { PodLabels } from '../traffic/router.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { withoutHold, type Hold } from '../workloads/hold.ts';
import { countAvailable, countReady, type Pod } from '../workloads/pods.ts';
import type { ReleaseRecord } from '../workloads/record.ts';
import { sum } from '../workloads/sizing.ts';
import { SIGHTED_FIELDS, templateDigest } from '../workloads/workload.ts';
import type { Fleet, PodTemplate, Revision, Workload, WorkloadKind } from '../workloads/workload.ts';

export interface Snapshot {
  rollout: Rollout;
  cluster: Cluster;
  catalog: Catalog;
  /** Samples that checks have taken and the status may not show yet. */
  measurements: CheckStatus[];
  /** Why the API server refused a write of the last pass. */
  refusal?: string;
}

export interface Bound extends Snapshot {
  nowMs: number;
  now: string;
  kind: WorkloadKind;
  workload: Workload;
  hold: Hold | undefined;
  record: ReleaseRecord | undefined;
  verdicts: Verdicts;
  /** The digest of the workload's template. */
  revision: string;
}

/** What the planner remembers between passes. */
export interface Memory {
  release: Release;
  routing: RoutingState | undefined;
  checks: CheckStatus[];
}

export interface Side {
  pods: Pod[];
  requested: number;
  draining: number;
  ready: number;
  available: number;
}

export interface Situation extends Bound, Memory {
  fleet: Fleet;
  /** Whether the workload's template is the stable one. */
  reverted: boolean;
  inPlace: boolean;
  /** From Kubernetes' history, or else from the record. */
  stableTemplate: PodTemplate | undefined;
  pods: PodLabels;
  stable: Side;
  candidate: Side;
  /** Leftovers of earlier candidates. */
  others: Side;
}

/** `spec.strategy.paused` never stands in the way of going back. */
export function isFrozen({ rollout, release }: Situation): boolean {
  return Boolean(rollout.spec.strategy.paused) && !release.goesBack;
}

/** The stand-in for a Rollout that does not exist. */
export function isGhost(rollout: Rollout): boolean {
  return rollout.metadata.uid === undefined;
}

/** A backup brings the workload back before its Rollout, whose absence then means nothing. */
export function awaitsRollout({ rollout, record }: Bound): boolean {
  return isGhost(rollout) && !rollout.spec.disabled && record?.restored === true;
}

export function observeFleet(bound: Bound, release?: Release): Fleet {
  const { kind, workload, hold, cluster, nowMs } = bound;
  const stableTemplate = release && recordedStable(bound, release);
  return kind.observe({ workload: withoutHold(workload, hold), cluster, nowMs, release, stableTemplate });
}

function recordedStable({ workload, record }: Bound, { from }: Release): PodTemplate | undefined {
  const template = record?.stable.template;
  return template && revisionDigest(workload, template) === from ? template : undefined;
}

/** `awaited` is a template whose pods must be reachable although it may have none at the moment. */
export function podLabelsOf(
  { workload, record }: Bound,
  { revisions }: Fleet,
  releasing: boolean,
  awaited?: PodTemplate,
): PodLabels {
  const labelsOf = (template: PodTemplate): StringMap => template.metadata?.labels ?? {};
  const latest = labelsOf(workload.spec.template);
  const running = revisions.filter(({ requested, pods }) => requested > 0 || pods.length > 0);
  return {
    latest,
    kept: new Map(revisions.map(({ label, template }) => [label, template ? labelsOf(template) : latest])),
    withdrawn: record?.withdrawn && labelsOf(record.withdrawn),
    needed: [
      latest,
      ...[awaited, ...running.map(({ template }) => template)].flatMap((each) => (each ? [labelsOf(each)] : [])),
    ],
    common: workload.spec.selector?.matchLabels ?? {},
    releasing,
  };
}

export function situate(bound: Bound, memory: Memory): Situation {
  const { release } = memory;
  const fleet = observeFleet(bound, release);
  const stable = fleet.revisions.filter(({ label }) => label === release.stableRevision);
  const template = stable[0]?.template;
  // Kruise may take another spelling of the stable template for a new revision, which must then be staged.
  const reverted = template
    ? templateDigest(template) === templateDigest(bound.workload.spec.template)
    : release.from === bound.revision;
  const candidate = fleet.revisions.filter(({ label }) => label === fleet.latest && label !== release.stableRevision);
  const others = fleet.revisions.filter((revision) => !stable.includes(revision) && !candidate.includes(revision));
  const sides = { stable: sideOf(stable), candidate: sideOf(candidate), others: sideOf(others) };
  const stableTemplate = template ?? recordedStable(bound, release);
  const pods = podLabelsOf(bound, fleet, true, bound.hold && stableTemplate);
  return {
    ...bound,
    ...memory,
    ...sides,
    fleet,
    reverted,
    stableTemplate,
    pods,
    inPlace: release.style === 'Partition',
  };
}

/** The same moment with another memory. The pods are read again only if the release would see them differently. */
export function resituate(situation: Situation, { release, routing, checks }: Memory): Situation {
  const seesTheSame = SIGHTED_FIELDS.every((field) => same(release[field], situation.release[field]));
  return seesTheSame ? { ...situation, release, routing, checks } : situate(situation, { release, routing, checks });
}

export function sideOf(revisions: Revision[]): Side {
  const pods = revisions.flatMap((revision) => revision.pods);
  const requested = sum(revisions.map((revision) => revision.requested));
  const draining = sum(revisions.map((revision) => revision.draining));
  // Pods beyond the number that is asked for are about to go.
  const staying = (count: (pods: Pod[]) => number): number =>
    sum(revisions.map((revision) => Math.min(count(revision.pods), revision.requested)));
  return { pods, requested, draining, ready: staying(countReady), available: staying(countAvailable) };
}

export function isEmpty(...sides: Side[]): boolean {
  return sides.every(({ requested, pods }) => requested === 0 && pods.length === 0);
}

/** Empty, and without even a pod that still answers while it stops. */
export function isGone(side: Side): boolean {
  return isEmpty(side) && side.draining === 0;
}

export function timeOf(ms: number): string {
  return new Date(ms).toISOString();
}

export function earliest(...times: (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length > 0 ? known.reduce((a, b) => Math.min(a, b)) : undefined;
}
