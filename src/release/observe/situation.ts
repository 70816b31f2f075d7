/** Observe: the pods of a running release, sorted into stable, candidate and others. */
import type { CheckStatus } from '../../api/checks.ts';
import { same } from '../../api/json.ts';
import { isAdvancing, shareOf } from '../../api/rollout.ts';
import type { RoutingState, Stage } from '../../api/status.ts';
import type { StringMap } from '../../kube/objects.ts';
import type { PodLabels } from '../../traffic/router.ts';
import { revisionDigest } from '../../workloads/canonical.ts';
import { groupOf, type PodGroup } from '../../workloads/counts.ts';
import { withoutHold } from '../../workloads/hold.ts';
import { countReady } from '../../workloads/pods.ts';
import { templateDigest, type Fleet, type PodTemplate } from '../../workloads/workload.ts';
import { outlineOf, type Release } from '../state/release.ts';
import type { Observation } from './observation.ts';
import type { Twins } from './twins.ts';

/** What a release remembers between passes. It is stored in the status. */
export interface Memory<In extends Stage = Stage> {
  release: Release<In>;
  routing: RoutingState | undefined;
  checks: CheckStatus[];
}

/** Everything that one pass knows about a running release. */
export interface Situation<In extends Stage = Stage> extends Observation, Memory<In> {
  fleet: Fleet;
  /** Whether the workload's template is the stable one, by the user's write or by Sluice's. */
  reverted: boolean;
  /** Whether the candidate's pods take the places of stable ones, as in partition style. */
  inPlace: boolean;
  /** From Kubernetes' history, or else from the record. */
  stableTemplate: PodTemplate | undefined;
  pods: PodLabels;
  stable: PodGroup;
  candidate: PodGroup;
  /** Leftovers of earlier candidates. */
  others: PodGroup;
}

export function situate(seen: Observation, { release, routing, checks }: Memory): Situation {
  if (seen.twins) return situateTwins(seen, seen.twins, { release, routing, checks });
  const fleet = observeFleet(seen, release);
  const stable = fleet.revisions.filter(({ label }) => label === release.stableLabel);
  const template = stable[0]?.template;
  // Kruise may take another spelling of the stable template for a new revision, which must then be staged.
  const reverted = template
    ? templateDigest(template) === templateDigest(seen.workload.spec.template)
    : release.stableDigest === seen.latestDigest;
  const candidate = fleet.revisions.filter(({ label }) => label === fleet.latest && label !== release.stableLabel);
  const others = fleet.revisions.filter((revision) => !stable.includes(revision) && !candidate.includes(revision));
  const stableTemplate = template ?? recordedStable(seen, release);
  return {
    ...seen,
    release,
    routing,
    checks,
    fleet,
    reverted,
    inPlace: release.style === 'Partition',
    stableTemplate,
    pods: podLabelsOf(seen, fleet, true, seen.hold && stableTemplate),
    stable: groupOf(stable),
    candidate: groupOf(candidate),
    others: groupOf(others),
  };
}

/** The workload is the set that is being released, and stable is all of the other. */
function situateTwins(seen: Observation, twins: Twins, memory: Memory): Situation {
  const { live, idle } = twins;
  const [released, other] = memory.release.twin === live.name ? [live, idle] : [idle, live];
  const { workload, fleet, hold, record, latestDigest } = released;
  const candidate = fleet.revisions.findLast(
    ({ template }) => template && revisionDigest(workload, template) === memory.release.candidateDigest,
  );
  return {
    ...seen,
    ...memory,
    workload,
    hold,
    record,
    latestDigest,
    fleet: { ...fleet, latest: candidate?.label },
    reverted: false,
    inPlace: false,
    stableTemplate: other.running?.template,
    pods: podLabelsOf(released, fleet, true),
    stable: other.group,
    candidate: groupOf(candidate ? [candidate] : []),
    others: groupOf(fleet.revisions.filter((revision) => revision !== candidate)),
  };
}

export function twinsOf({ twins }: Observation): Twins {
  if (!twins) throw new Error('a release of a twin is planned without its twins');
  return twins;
}

/** Whether the set that is being released has the requests. */
export function hasChangedPlaces({ twins, release }: Situation): boolean {
  return twins !== undefined && twins.live.name === release.twin;
}

/** The same moment with another memory. The pods are read again only if the release would see them differently. */
export function resituate(situation: Situation, changes: Partial<Memory>): Situation {
  const next = { ...situation, ...changes };
  const seesTheSame = next.release === situation.release || same(outlineOf(next.release), outlineOf(situation.release));
  return seesTheSame ? next : situate(situation, next);
}

/** The pods that the steps have given the workload's template. Where all had it before, as many as the step asks for. */
export function updatedPods({ terms, release, fleet, stable, candidate }: Situation): Pick<PodGroup, 'pods' | 'ready'> {
  if (release.state.stage === 'SteppingBack') return stable;
  if (!release.sameTemplate || !isAdvancing(release.state)) return candidate;
  const count = shareOf(terms.steps[release.step - 1]?.replicas ?? 0, fleet.replicas);
  const pods = stable.pods.toReversed().slice(0, count);
  return { pods, ready: countReady(pods) };
}

export function observeFleet(seen: Observation, release?: Release): Fleet {
  const { kind, workload, hold, cluster, nowMs } = seen;
  return kind.observe({
    workload: withoutHold(workload, hold),
    cluster,
    nowMs,
    release: release && outlineOf(release),
    stableTemplate: release && recordedStable(seen, release),
  });
}

function recordedStable({ workload, record }: Observation, { stableDigest }: Release): PodTemplate | undefined {
  const template = record?.stable.template;
  return template && revisionDigest(workload, template) === stableDigest ? template : undefined;
}

/** `awaited` is a template whose pods must be reachable although it may have none at the moment. */
export function podLabelsOf(
  { workload, record }: Observation,
  { revisions }: Fleet,
  releasing: boolean,
  awaited?: PodTemplate,
): PodLabels {
  const labelsOf = (template: PodTemplate): StringMap => template.metadata?.labels ?? {};
  const latest = labelsOf(workload.spec.template);
  const counted = revisions.filter(({ requested, pods }) => requested > 0 || pods.length > 0);
  // A partition can keep every pod on an earlier revision, as when the Rollout of an aborted release is disabled.
  const running = counted.length > 0 ? counted : revisions.filter(({ hasPodsKeptBack }) => hasPodsKeptBack);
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

/** Whether routers may still have a pin or a route from before the last change. */
export function isSettling({ routing, nowMs }: Situation): boolean {
  return routing?.changing === true || Date.parse(routing?.settlesAt ?? '') > nowMs;
}
