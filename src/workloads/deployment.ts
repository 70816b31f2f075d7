/** A Deployment is held by pausing it. Its candidate runs in place, in a ReplicaSet of its own, or beside it. */
import { remove, update, withMetadata, type Write } from '../api/cluster.ts';
import { absent, digest } from '../api/json.ts';
import { BYPASS } from '../api/keys.ts';
import { createBeside, findBeside, giveAway, revisionsOf, sizeBeside, type Beside } from './beside.ts';
import { MARKS } from './hold.ts';
import { countAvailable, podsToKeep } from './pods.ts';
import { age, createReplicaSet, failureOf, isEmpty, replicaSetsOf, sizeReplicaSet } from './replicasets.ts';
import type { ReplicaSet } from './replicasets.ts';
import { boundsOf, nextSizes, sum, type Sized } from './sizing.ts';
import { isObserved, specReplicas, TEMPLATE_HASH, templateDigest } from './workload.ts';
import type { Change, Fields, Fleet, Keep, Order, Sight, Workload, WorkloadKind } from './workload.ts';

const PAUSED: Fields = { paused: true };
/** The only state in which Kubernetes leaves the sizes of two sets alone. Unpaused, it would take every pod down. */
const STAND_IN: Fields = { paused: true, strategy: { type: 'Recreate' } };
const ALL_HISTORY: Fields = { revisionHistoryLimit: 32_767 };
const DEFAULT_HISTORY_LIMIT = 10;

export const deployment: WorkloadKind = {
  revisionLabel: TEMPLATE_HASH,
  replicas: specReplicas,
  unsupported: () => undefined,
  heldFields: PAUSED,
  firstFields,
  observe,
};

interface Sets extends Sight {
  owned: ReplicaSet[];
  stable?: ReplicaSet;
  /** The sets that Kubernetes would take for the template's. */
  matching: ReplicaSet[];
  beside?: Beside;
  /** The pods beside will not be handed over. They go on serving until Kubernetes has rolled, but no longer count. */
  spent: boolean;
  inPlace: boolean;
  reverted: boolean;
  latest: string;
}

/** Paused in the middle of a rolling update, Kubernetes would resize or delete sets before Sluice has seen them. */
function firstFields(workload: Workload): Fields {
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = workload.status ?? {};
  const updating = !isObserved(workload) || updatedReplicas !== replicas;
  // Until the newest pods are available, stable is an older set. With a limit of 0, a scale to 0 is enough to lose it.
  const unproven = updating || availableReplicas < specReplicas(workload);
  const short = (workload.spec.revisionHistoryLimit ?? Infinity) < (unproven ? DEFAULT_HISTORY_LIMIT : 1);
  return { ...(updating ? standIn({ workload }) : PAUSED), ...(short && ALL_HISTORY) };
}

function observe(sight: Sight): Fleet {
  const sets = readSets(sight);
  const { workload, owned, beside, spent, stable, reverted, latest } = sets;
  const extra = beside && !spent ? revisionsOf(beside) : [];
  const revisions = [...owned, ...extra.filter((set) => !owned.some(({ label }) => label === set.label))];
  const replicas = specReplicas(workload);
  const replaced = recreates(sets) && owned.some((set) => set !== stable && set.requested > 0);
  return {
    replicas,
    revisions,
    latest,
    capacity: recreates(sets) ? 0 : replicas,
    restorable: reverted || (stable !== undefined && !replaced),
    problem: failureOf([...owned, ...(beside?.sets ?? [])]),
    resize: (order) => resize(sets, order),
    handOver: () => handOver(sets),
    tidy: (done) => (done ? tidy(sets) : []),
  };
}

function readSets(sight: Sight): Sets {
  const { workload, release } = sight;
  const owned = replicaSetsOf(sight, workload);
  const wanted = templateDigest(workload.spec.template);
  // A label for each release, so that a new set never collides with an old one of the same template.
  const fresh = digest([wanted, release?.startedAt]);
  const matching = owned.filter((set) => set.label === fresh || templateDigest(set.template) === wanted);
  const stable = owned.find((set) => set.label === release?.stableRevision);
  const reverted = stable ? matching.includes(stable) : release?.from === wanted;
  const inPlace = release?.style !== 'Canary' && release?.style !== 'BlueGreen';
  const beside = findBeside(sight);
  const current = matching.find((set) => set.requested > 0) ?? (inPlace ? matching[0] : undefined);
  // Patched pods cannot be handed over, and where there were none Kubernetes makes a set of its own.
  const overtaken = !reverted && current !== undefined && current.label !== beside?.label;
  const spent = Boolean(release?.committed && (release.podMetadata ?? overtaken));
  const candidate = beside?.label === fresh && !spent ? fresh : (current?.label ?? fresh);
  const latest = reverted && release ? release.stableRevision : candidate;
  return { ...sight, owned, stable, matching, beside, spent, inPlace, reverted, latest };
}

function resize(sets: Sets, order: Order): Change {
  const { workload, inPlace } = sets;
  const replicas = specReplicas(workload);
  const plans = plannedSets(sets, inPlace ? order : { ...order, candidates: 0 });
  const active = plans.filter(({ set, wanted }) => wanted > 0 || (set && !isEmpty(set)));
  const shared = active.length > 1 && !recreates(sets);
  const sizes = nextSizes(plans, boundsOf(workload.spec.strategy, replicas));
  // Kubernetes resets a sole active set to full size. So stable has a pod while any other set is short of that,
  // a set starts before another shrinks, and stable shrinks last.
  const lone = sizes.filter((size) => size > 0).length === 1 && sum(sizes) < replicas;
  const moves = plans.map((plan, i) => ({
    ...plan,
    size: sizes[i] || (lone && plan.set && plan.set === sets.stable ? 1 : 0),
  }));
  const rank = ({ requested, size, set }: (typeof moves)[number]): number => {
    if (size === requested) return 0;
    if (size < requested) return set === sets.stable ? 3 : 2;
    return requested === 0 ? 1 : 4;
  };
  const sizing = moves
    .toSorted((a, b) => rank(a) - rank(b))
    .flatMap(({ set, label, size, requested }): Write[] => {
      if (size === 0 && requested === 0) return [];
      return set ? sizeReplicaSet(set, size) : [createReplicaSet(workload, workload.metadata.name, label, size)];
    });
  const wakeful = wakefulSets(sets, inPlace && order.candidates > 0).map((set) => remove(set.object));
  // Kubernetes sizes a sole set by itself, but while paused it makes none.
  const writes = [...wakeful, ...(shared || sets.owned.length === 0 ? sizing : []), ...resizeBeside(sets, order)];
  return { fields: { ...(shared ? standIn(sets) : PAUSED), ...keepingStable(sets) }, writes };
}

/** Even while paused, Kubernetes deletes empty sets beyond revisionHistoryLimit, and an abort needs the stable one. */
function keepingStable({ workload, owned, stable }: Sets): Fields {
  const since = stable ? owned.length - owned.indexOf(stable) : 0;
  return since > (workload.spec.revisionHistoryLimit ?? DEFAULT_HISTORY_LIMIT) ? ALL_HISTORY : {};
}

/** Whether the user's own strategy is Recreate, so that two versions must never run at once. */
function recreates({ workload }: Pick<Sight, 'workload'>): boolean {
  return workload.spec.strategy?.type === 'Recreate';
}

function standIn(sight: Pick<Sight, 'workload'>): Fields {
  return recreates(sight) ? PAUSED : STAND_IN;
}

interface Planned extends Sized {
  set?: ReplicaSet;
  label: string;
}

function plannedSets({ workload, release, owned, stable, latest, reverted }: Sets, order: Order): Planned[] {
  const replicas = specReplicas(workload);
  const planned = (label: string, set: ReplicaSet | undefined, wanted: number, keep: Keep): Planned => {
    const requested = set?.requested ?? 0;
    const floor = podsToKeep(keep, Math.min(requested, replicas));
    return { set, label, requested, available: countAvailable(set?.pods ?? []), wanted: Math.max(wanted, floor) };
  };
  const candidate = reverted ? undefined : owned.find((set) => set.label === latest);
  const others = owned.filter((set) => set !== stable && set !== candidate);
  // Leftovers that a broken stable revision could not replace keep its place, so that the candidate has room.
  const displaced = order.candidates > 0 ? order.candidates + sum(others.map((set) => set.requested)) : 0;
  const stableWanted = stable || reverted ? Math.max(replicas - displaced, 0) : 0;
  return [
    ...others.map((set) => planned(set.label, set, 0, order.keepNew)),
    ...(reverted ? [] : [planned(latest, candidate, order.candidates, order.keepNew)]),
    planned(release?.stableRevision ?? '', stable, stableWanted, order.keepStable),
  ];
}

/** Scaled up from 0, a paused Deployment wakes the set that matches its template, or else the youngest. */
function wakefulSets({ workload, owned, stable, matching }: Sets, candidateWanted: boolean): ReplicaSet[] {
  if (!stable) return [];
  const asleep = specReplicas(workload) === 0 && !matching.includes(stable);
  return owned
    .filter((set) => set !== stable && set.requested === 0 && (asleep || (isEmpty(set) && !set.draining)))
    .filter((set) => (matching.includes(set) ? !candidateWanted : asleep && age(set) > age(stable)));
}

function resizeBeside(sets: Sets, { candidates, keepNew }: Order): Write[] {
  const { workload, beside, inPlace, latest, reverted } = sets;
  const wanted = inPlace || reverted ? 0 : candidates;
  const isHandedOver = (label: string): boolean => sets.owned.some((set) => set.label === label);
  if (!beside) return wanted > 0 && !isHandedOver(latest) ? [createBeside(sets, latest, wanted)] : [];
  if (beside.sets.length === 0 && isHandedOver(beside.label)) return [remove(beside.deployment)];
  const floor = keepNew === 'none' ? 0 : specReplicas(beside.deployment);
  return sizeBeside(beside, workload, Math.max(beside.label === latest ? wanted : 0, floor));
}

function handOver(sets: Sets): Change {
  const { workload, release, owned, matching, beside, latest } = sets;
  const crowded = owned.filter((set) => set.requested > 0).length > 1;
  const [set] = beside?.label === latest && !release?.podMetadata ? beside.sets : [];
  if (!set || set.requested === 0) return { fields: PAUSED, writes: [] };
  // Until the unpause Kubernetes trims stable to make room, which is safe only if the candidate can serve instead.
  // And it would answer a revert by emptying the candidate, which in blue-green style has all the requests.
  const safe = countAvailable(set.pods) >= set.requested && release?.style !== 'BlueGreen';
  const writes = [
    ...matching.filter(({ requested }) => requested === 0).map((twin) => remove(twin.object)),
    ...owned.filter(({ requested }) => requested > 0).flatMap((old) => sizeReplicaSet(old, old.requested)),
    ...giveAway(set, workload),
  ];
  return { fields: crowded || !safe ? standIn(sets) : PAUSED, writes };
}

/** Kubernetes copies a Deployment's annotations to its newest set, the marks of the hold among them. */
function tidy({ workload, owned, beside }: Sets): Write[] {
  // `kubectl rollout undo` would bring an old bypass back.
  const annotations = absent(workload.metadata.annotations?.[BYPASS] === undefined ? [...MARKS, BYPASS] : MARKS);
  const unmarked = owned.flatMap(({ object }) => update(object, withMetadata(object, { annotations })));
  return beside && !beside.deployment.metadata.deletionTimestamp ? [...unmarked, remove(beside.deployment)] : unmarked;
}
