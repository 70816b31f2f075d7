/** A Deployment is held by pausing it. Its candidate runs in place, in a ReplicaSet of its own, or beside it. */
import { confirm, DEPLOYMENT, remove, update, withMetadata, type Write } from '../api/cluster.ts';
import { absent, digest } from '../api/json.ts';
import { BYPASS, GUARD, REVISION_NUMBER, STAGED } from '../api/keys.ts';
import {
  createBeside,
  createBesideSet,
  findBesides,
  giveAway,
  hasCandidateTemplate,
  revisionsOf,
  runsCandidate,
  sizeBeside,
  type Beside,
} from './beside.ts';
import { MARKS } from './hold.ts';
import { countAvailable, countReady, podsToKeep, type Keep } from './pods.ts';
import {
  age,
  createReplicaSet,
  disputedPods,
  failureOf,
  hasNoPods,
  isShrinking,
  replicaSetsOf,
  sizeReplicaSet,
  surelyAvailable,
  withTemplate,
  type ReplicaSet,
} from './replicasets.ts';
import { boundsOf, nextSizes, sum, type Sized } from './sizing.ts';
import {
  isObserved,
  specReplicas,
  TEMPLATE_HASH,
  templateDigest,
  type Fields,
  type Fleet,
  type FleetContext,
  type PodChange,
  type WantedPods,
  type Workload,
  type WorkloadKind,
} from './workload.ts';

const PAUSED: Fields = { paused: true };
/** The only state in which Kubernetes leaves the sizes of two sets alone. Unpaused, it would take every pod down. */
const STAND_IN: Fields = { paused: true, strategy: { type: 'Recreate' } };
const ALL_HISTORY: Fields = { revisionHistoryLimit: 32_767 };
const DEFAULT_HISTORY_LIMIT = 10;

export const deployment: WorkloadKind = {
  ...DEPLOYMENT,
  resource: 'deployments',
  revisionLabel: TEMPLATE_HASH,
  hasReplicaSets: true,
  hasBlueGreen: true,
  replicas: specReplicas,
  unsupported: () => undefined,
  heldFields: PAUSED,
  firstFields,
  observe,
};

interface Sets extends FleetContext {
  owned: ReplicaSet[];
  stable?: ReplicaSet;
  /** The sets that Kubernetes would take for the template's. */
  matching: ReplicaSet[];
  /** The second Deployment of this release, and those that earlier candidates have left. */
  beside?: Beside;
  superseded: Beside[];
  /** The pods beside will not be handed over. They go on serving until Kubernetes has rolled, but no longer count. */
  isBesideRetired: boolean;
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

function observe(context: FleetContext): Fleet {
  const sets = readSets(context);
  const { workload, release, owned, beside, superseded, isBesideRetired, stable, stableTemplate, reverted, latest } =
    sets;
  const extra = [...(release?.committed ? [] : superseded), ...(beside && !isBesideRetired ? [beside] : [])].flatMap(
    revisionsOf,
  );
  const revisions = [...owned, ...extra.filter((set) => !owned.some(({ label }) => label === set.label))];
  const replicas = specReplicas(workload);
  const replaced = recreates(sets) && owned.some((set) => set !== stable && set.requested > 0);
  return {
    replicas,
    revisions,
    latest,
    capacity: recreates(sets) ? 0 : replicas,
    updatable: replicas,
    hasUnseenPods: sum(owned.map(({ pods }) => pods.length)) < (workload.status?.replicas ?? 0),
    unbatchable: recreates(sets) ? 'its strategy is Recreate' : undefined,
    canSurge: boundsOf(workload.spec.strategy, replicas).mostPods > replicas,
    restorable: reverted || ((stable ?? stableTemplate) !== undefined && !replaced),
    problem: failureOf([...owned, ...(beside?.sets ?? [])]),
    resize: (order) => resize(sets, order),
    handOver: () => handOver(sets),
    tidy: (done) => (done ? tidy(sets) : []),
  };
}

function readSets(context: FleetContext): Sets {
  const { workload, release } = context;
  const owned = replicaSetsOf(context, workload);
  const wanted = templateDigest(workload.spec.template);
  // A label for each release, so that a new set never collides with an old one of the same template.
  const fresh = digest([wanted, release?.startedAt]);
  // A restore gives a patched candidate's set to the user's Deployment.
  const isPatched = (set: ReplicaSet): boolean =>
    release?.podMetadata !== undefined && !release.committed && hasCandidateTemplate(context, set);
  const matching = owned.filter(
    (set) => set.label === fresh || templateDigest(set.template) === wanted || isPatched(set),
  );
  const stable = owned.find((set) => set.label === release?.stableLabel);
  const reverted = stable ? matching.includes(stable) : release?.stableDigest === wanted;
  const inPlace = release?.style !== 'Canary' && release?.style !== 'BlueGreen';
  const besides = findBesides(context);
  const beside =
    besides.find(({ label }) => label === fresh) ?? besides.find((each) => !inPlace && runsCandidate(context, each));
  const superseded = besides.filter((each) => each !== beside);
  const current = matching.find((set) => set.requested > 0) ?? (inPlace ? matching[0] : undefined);
  const found = { ...context, owned, stable, matching, beside, superseded, inPlace, reverted };
  return { ...found, ...candidateOf(found, current, fresh) };
}

/** `current` is the Deployment's own set for its template, and `fresh` the label for one that is still to be made. */
function candidateOf(
  { release, beside, reverted }: Pick<Sets, 'release' | 'beside' | 'reverted'>,
  current: ReplicaSet | undefined,
  fresh: string,
): Pick<Sets, 'isBesideRetired' | 'latest'> {
  // Patched pods cannot be handed over, and where there were none Kubernetes makes a set of its own.
  const overtaken = !reverted && current !== undefined && current.label !== beside?.label;
  const isBesideRetired = Boolean(release?.committed && (release.podMetadata ?? overtaken));
  const candidate = beside && !isBesideRetired ? beside.label : (current?.label ?? fresh);
  return { isBesideRetired, latest: reverted && release ? release.stableLabel : candidate };
}

function resize(sets: Sets, order: WantedPods): PodChange {
  const { workload, inPlace } = sets;
  const replicas = specReplicas(workload);
  const own = ownOrder(sets, order);
  const plans = plannedSets(sets, own);
  const active = plans.filter(({ set, wanted }) => wanted > 0 || (set && !hasNoPods(set)));
  const shared = active.length > 1 && !recreates(sets);
  const bounds = boundsOf(workload.spec.strategy, replicas);
  // Extra stable pods must not use up the surge that replaces an earlier candidate's.
  const hasLeftovers = plans.some(
    ({ set, label, requested }) => set !== sets.stable && label !== sets.latest && requested > 0,
  );
  const extra = own.extraStable ? own.extraStable + Number(hasLeftovers) : 0;
  const sizes = nextSizes(plans, { ...bounds, mostPods: Math.max(bounds.mostPods, replicas + extra) });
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
      if (set) return sizeReplicaSet(set, size);
      const source = label === sets.latest ? workload : withTemplate(workload, sets.stableTemplate);
      const creation = createReplicaSet(source, workload.metadata.name, label, size);
      // The stable set may be missing because the Deployment was deleted, and the watch has yet to tell.
      return label === sets.release?.stableLabel ? [confirm(workload), creation] : [creation];
    });
  const waking = setsThatWouldWake(sets, inPlace && order.candidates > 0).map((set) => remove(set.object));
  // Kubernetes sizes a sole set by itself, but while paused it makes none.
  const resizing = shared || sets.owned.length === 0 ? sizing : [];
  const writes = [...sleepingStable(sets), ...waking, ...resizing, ...resizeBeside(sets, order)];
  // When the last stable pod has gone, the hand-over is near, and gives the strategy back in the same write.
  const replacesStable = inPlace && own.candidates > 0 && sets.stable !== undefined && !sets.reverted;
  return { fields: { ...(shared || replacesStable ? standIn(sets) : PAUSED), ...keepingStable(sets) }, writes };
}

/** At 0 replicas a missing stable set is made empty, so that it is the one that a scale-up wakes. */
function sleepingStable({ workload, release, stable, stableTemplate }: Sets): Write[] {
  if (stable || !release || !stableTemplate || specReplicas(workload) > 0) return [];
  return [createReplicaSet(withTemplate(workload, stableTemplate), workload.metadata.name, release.stableLabel, 0)];
}

/** What an order asks of the Deployment's own sets. A candidate beside stable may be among them, as after a restore. */
function ownOrder({ workload, owned, latest, inPlace }: Sets, order: WantedPods): WantedPods {
  if (inPlace) return order;
  const isAmongThem = order.candidates > 0 && owned.some(({ label }) => label === latest);
  return isAmongThem ? { ...order, extraStable: specReplicas(workload) } : { ...order, candidates: 0 };
}

/** Even while paused, Kubernetes deletes empty sets beyond revisionHistoryLimit, and an abort needs the stable one. */
function keepingStable(sets: Sets): Fields {
  const { workload, owned, stable } = sets;
  // A set that Sluice made has no revision number, and is the first to go.
  const older = stable?.object.metadata.annotations?.[REVISION_NUMBER] ? owned.indexOf(stable) : 0;
  const coming = sleepingStable(sets).length;
  const since = stable || coming > 0 ? owned.length + coming - older : 0;
  return since > (workload.spec.revisionHistoryLimit ?? DEFAULT_HISTORY_LIMIT) ? ALL_HISTORY : {};
}

/** Whether the user's own strategy is Recreate, so that two versions must never run at once. */
function recreates({ workload }: Pick<FleetContext, 'workload'>): boolean {
  return workload.spec.strategy?.type === 'Recreate';
}

function standIn(context: Pick<FleetContext, 'workload'>): Fields {
  return recreates(context) ? PAUSED : STAND_IN;
}

interface Planned extends Sized {
  set?: ReplicaSet;
  label: string;
}

function plannedSets(sets: Sets, order: WantedPods): Planned[] {
  const { workload, release, owned, stable, stableTemplate, latest, reverted } = sets;
  const replicas = specReplicas(workload);
  const planned = (label: string, set: ReplicaSet | undefined, wanted: number, keep: Keep): Planned => {
    const requested = set?.requested ?? 0;
    const floor = podsToKeep(keep, Math.min(requested, replicas));
    const [available, disputed] = set ? [surelyAvailable(set), disputedPods(set)] : [0, 0];
    // If it grew again now, the next pass would count on the pods that are going.
    const most = set && isShrinking(set) ? requested : Infinity;
    return { set, label, requested, available, disputed, wanted: Math.min(Math.max(wanted, floor), most) };
  };
  const candidate = reverted ? undefined : owned.find((set) => set.label === latest);
  const others = owned.filter((set) => set !== stable && set !== candidate);
  // Leftovers that a broken stable revision could not replace keep its place, so that the candidate has room.
  const leftovers = order.candidates > 0 ? sum(others.map((set) => set.requested)) : 0;
  const extra = order.extraStable ? Math.max(order.extraStable - leftovers, 1) : 0;
  // They take only the places that stable cannot fill.
  const places = replicas - order.candidates;
  const filled = Math.min(countReady(stable?.pods ?? []), stable?.requested ?? 0, places);
  const stableWanted = stable || stableTemplate || reverted ? Math.max(places - leftovers, filled, extra) : 0;
  return [
    ...others.map((set) => planned(set.label, set, 0, order.keepNew)),
    ...(reverted ? [] : [planned(latest, candidate, order.candidates, order.keepNew)]),
    { ...planned(release?.stableLabel ?? '', stable, stableWanted, order.keepStable), starting: startingStable(sets) },
  ];
}

/** Where no pod may be unavailable, a stable one that is only starting keeps its place until another can take it. */
function startingStable({ workload, stable }: Sets): number {
  const replicas = specReplicas(workload);
  if (!stable || boundsOf(workload.spec.strategy, replicas).leastAvailable < replicas) return 0;
  return stable.pods.filter(({ available, broken }) => !available && !broken).length;
}

/** Scaled up from 0, a paused Deployment wakes the set that matches its template, or else the youngest. */
function setsThatWouldWake({ workload, owned, stable, matching }: Sets, candidateWanted: boolean): ReplicaSet[] {
  if (!stable) return [];
  const asleep = specReplicas(workload) === 0 && !matching.includes(stable);
  return owned
    .filter((set) => set !== stable && set.requested === 0 && (asleep || (hasNoPods(set) && !set.draining)))
    .filter((set) => (matching.includes(set) ? !candidateWanted : asleep && age(set) > age(stable)));
}

function resizeBeside(sets: Sets, { candidates, keepNew }: WantedPods): Write[] {
  const { owned, beside, superseded, inPlace, latest, reverted } = sets;
  const wanted = inPlace || reverted ? 0 : candidates;
  const isHandedOver = (label: string): boolean => owned.some((set) => set.label === label);
  const readyOf = (each: Beside): number =>
    Math.min(countReady(each.sets.flatMap((set) => set.pods)), specReplicas(each.deployment));
  // `last` keeps the one that serves most, which leaves a name free for the next candidate.
  const unwanted = beside && wanted === 0 ? [...superseded, beside] : superseded;
  const [standIn] = unwanted.toSorted((a, b) => readyOf(b) - readyOf(a));
  const sized = (each: Beside, replicas: number): Write[] => {
    if (each.sets.length === 0 && isHandedOver(each.label)) return [remove(each.deployment)];
    const stays = keepNew === 'all' || (keepNew === 'last' && each === standIn);
    const lacksSet = replicas > 0 && each.sets.length === 0;
    if (lacksSet && replicas === each.deployment.spec.replicas) return [createBesideSet(sets, each)];
    // With no set yet, there is no pod to keep.
    return sizeBeside(each, Math.max(replicas, stays && !lacksSet ? specReplicas(each.deployment) : 0));
  };
  const earlier = superseded.flatMap((each) => sized(each, 0));
  if (beside) return [...earlier, ...sized(beside, wanted)];
  return wanted > 0 && !isHandedOver(latest) ? [...earlier, ...createBeside(sets, latest, wanted)] : earlier;
}

function handOver(sets: Sets): PodChange {
  const { workload, release, owned, matching, beside, latest } = sets;
  const crowded = owned.filter((set) => set.requested > 0).length > 1;
  const [set] = beside?.label === latest && !release?.podMetadata ? beside.sets : [];
  if (!set || set.requested === 0) return { fields: PAUSED, writes: [] };
  // Until the unpause Kubernetes trims stable to make room, or both sets if a new template comes just then. That is safe
  // only if each can serve in place of the other.
  // And it would answer a revert by emptying the candidate, which in blue-green style has all the requests.
  const allServe = [set, ...owned].every(({ pods, requested }) => countAvailable(pods) >= requested);
  const safe = allServe && release?.style !== 'BlueGreen';
  // Where the two sets are too few for its surge, it would add stable pods instead.
  const total = sum(owned.map(({ requested }) => requested)) + set.requested;
  const isShort = total < boundsOf(workload.spec.strategy, specReplicas(workload)).mostPods;
  const writes = [
    ...matching.filter(({ requested }) => requested === 0).map((twin) => remove(twin.object)),
    ...owned.filter(({ requested }) => requested > 0).flatMap((old) => sizeReplicaSet(old, old.requested)),
    ...giveAway(set, workload),
  ];
  return { fields: crowded || isShort || !safe ? standIn(sets) : PAUSED, writes };
}

/** Kubernetes copies a Deployment's annotations to its newest set, the marks of the hold among them. */
function tidy({ workload, owned, beside, superseded }: Sets): Write[] {
  // `kubectl rollout undo` would bring an old bypass back. What the Deployment still has, Kubernetes would copy again.
  const annotations = absent(
    [...MARKS, STAGED, GUARD, BYPASS].filter((key) => workload.metadata.annotations?.[key] === undefined),
  );
  const unmarked = owned.flatMap(({ object }) => update(object, withMetadata(object, { annotations })));
  const extras = [...superseded, ...(beside ? [beside] : [])].map((each) => each.deployment);
  return [...unmarked, ...extras.filter(({ metadata }) => !metadata.deletionTimestamp).map(remove)];
}
