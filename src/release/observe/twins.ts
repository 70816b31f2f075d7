/** Observe: two StatefulSets that take turns, and whose turn it is. */
import { SERVICE } from '../../api/cluster.ts';
import { turnsSchema, type Turns } from '../../api/status.ts';
import type { Service } from '../../traffic/endpoints.ts';
import { linksOf, type Link } from '../../traffic/router.ts';
import { whyNotSelected } from '../../traffic/selectors.ts';
import { commonSelector, markOf, twinServices } from '../../traffic/twins.ts';
import { revisionDigest } from '../../workloads/canonical.ts';
import { groupOf, isEmpty, type PodGroup } from '../../workloads/counts.ts';
import { withoutHold } from '../../workloads/hold.ts';
import { labelsThatDiffer, selectorLabels, whyAlike } from '../../workloads/twins.ts';
import { isObserved, type Fleet, type Revision } from '../../workloads/workload.ts';
import type { Observation } from './observation.ts';

export interface TwinSet extends Observation {
  name: string;
  fleet: Fleet;
  /** All its pods. */
  group: PodGroup;
  /** The revision that it makes pods from under a hold. */
  running: Revision | undefined;
  runningDigest: string;
  /** Whether a hold keeps its template from some pod. */
  holdsChange: boolean;
}

export interface Twins {
  turns: Turns;
  live: TwinSet;
  idle: TwinSet;
  /** For a generated canary Service, which leads to the idle set. */
  links: Link[];
  /** Why the idle set may not be updated, or be promoted. */
  obstacle: string | undefined;
  /** Why its pods could not get the requests. Nothing else stands in the way of going back. */
  unreachable: string | undefined;
}

export function observeSet(seen: Observation): TwinSet {
  const { kind, workload, hold, cluster, nowMs, latestDigest } = seen;
  const fleet = kind.observe({ workload: withoutHold(workload, hold), cluster, nowMs });
  const running = fleet.revisions.find(({ label }) => label === (workload.status?.currentRevision ?? fleet.latest));
  const runningDigest = running?.template ? revisionDigest(workload, running.template) : latestDigest;
  const others = groupOf(fleet.revisions.filter(({ label }) => label !== fleet.latest));
  const holdsChange =
    hold !== undefined && (!isObserved(workload) || runningDigest !== latestDigest || !isEmpty(others));
  const { name } = workload.metadata;
  return { ...seen, name, fleet, group: groupOf(fleet.revisions), running, runningDigest, holdsChange };
}

/** The first is the Rollout's workload. Gives words in place of the twins if no Service can be pinned to either. */
export function observeTwins(first: TwinSet, second: TwinSet): Twins | string {
  const { terms, rollout, cluster, workload } = first;
  const found = recordedTurns(first, second) ?? governingService([first, second]) ?? firstTurns(first, second);
  if (typeof found === 'string') return found;
  const [live, idle] = found.live === first.name ? [first, second] : [second, first];
  // The revert in Git that follows an undo is no new version.
  const settled = { ...found.settled, [idle.name]: idle.latestDigest };
  const turns = found.beforeUndone === idle.latestDigest ? { ...found, settled, beforeUndone: undefined } : found;
  const state = { targets: terms.routings, revisionLabel: turns.label, canary: turns.values[idle.name] };
  const links = linksOf({ cluster, rollout, workload, state });
  const unreachable = terms.routings.map(({ service }) => whyMissed(service, turns, idle, idle.running)).find(Boolean);
  return { turns, live, idle, links, obstacle: obstacleTo(live, idle, turns), unreachable };
}

/** The Services' word counts. The status has it for a Service that was deleted and made again. */
function recordedTurns(first: TwinSet, second: TwinSet): Turns | undefined {
  const marks = servicesOf(first).flatMap((service) => markOf(service) ?? []);
  const isOfThese = ({ label, values }: Turns): boolean =>
    [first, second].every(
      (set) => values[set.name] !== undefined && values[set.name] === selectorLabels(set.workload)[label],
    );
  const known = [...marks, first.rollout.status?.twins].filter((each) => each !== undefined).filter(isOfThese);
  const [latest] = known.toSorted((a, b) => Date.parse(b.since) - Date.parse(a.since));
  return latest && turnsSchema.parse(latest);
}

function firstTurns(first: TwinSet, second: TwinSet): Turns | string {
  const labels = labelsThatDiffer(first.workload, second.workload);
  const selector = first.cluster.get<Service>(SERVICE, first.terms.routings[0]?.service ?? '')?.spec.selector ?? {};
  const [label] = [...labels.filter((key) => key in selector), ...labels];
  if (label === undefined) return whyAlike(first.workload, second.workload);
  const values = Object.fromEntries(
    [first, second].map(({ name, workload }) => [name, selectorLabels(workload)[label] ?? '']),
  );
  if (label in selector && !Object.values(values).includes(selector[label] ?? '')) {
    return `the Service selects ${label}=${selector[label]}, which is neither of these sets; name the live one in workloadRef or twin`;
  }
  // Someone who has been switching the Service by hand has said which one is live.
  const [live, idle] = selector[label] === values[second.name] ? [second, first] : [first, second];
  if (!(label in selector) && live.fleet.replicas === 0 && idle.group.ready > 0) {
    return `${idle.name} serves and ${live.name} is scaled to 0; name the one that is to be live in workloadRef`;
  }
  const settled = { [idle.name]: idle.hold ? idle.runningDigest : idle.latestDigest };
  return { live: live.name, idle: idle.name, since: first.now, label, values, settled };
}

function servicesOf({ terms, cluster }: TwinSet): Service[] {
  return twinServices(terms.routings).flatMap(({ name }) => cluster.get<Service>(SERVICE, name) ?? []);
}

function obstacleTo(live: TwinSet, idle: TwinSet, turns: Turns): string | undefined {
  const ofSets = [live, idle].map(({ name, kind, workload, hold }) => {
    const unsupported = kind.unsupported(withoutHold(workload, hold));
    return unsupported && `${workload.kind} ${name} cannot be staged: ${unsupported}`;
  });
  const ofServices = twinServices(live.terms.routings).map(
    ({ name }) => whyMissed(name, turns, live, live.running) ?? whyMissed(name, turns, idle),
  );
  return [...ofSets, ...ofServices].find(Boolean);
}

/** Why a Service would not lead to a revision of a set, by default the one of its template. */
function whyMissed(
  name: string,
  turns: Turns,
  { cluster, workload }: TwinSet,
  revision?: Revision,
): string | undefined {
  const service = cluster.get<Service>(SERVICE, name);
  if (!service) return `Service ${name} does not exist; create it, or correct trafficRoutings`;
  if (!service.spec.selector) return `Service ${name} has no selector, so it cannot be pinned; give it one`;
  const { labels = {} } = (revision?.template ?? workload.spec.template).metadata ?? {};
  return whyNotSelected(name, commonSelector(service, turns), workload, labels);
}

/** The Service that gives a set's pods their DNS names must go on selecting them. */
function governingService(sets: TwinSet[]): string | undefined {
  const names = sets.flatMap(({ terms }) => twinServices(terms.routings).map(({ name }) => name));
  const name = sets.map(({ workload }) => workload.spec.serviceName ?? '').find((each) => names.includes(each));
  return name && `Service ${name} gives the pods their DNS names and must not be pinned; route through another`;
}
