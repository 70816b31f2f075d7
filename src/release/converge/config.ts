/** Converge: the copies exist, the template names them, and those that nothing names go. */
import { confirm, Obstacle, POD, remove, REPLICA_SET, update, withMetadata, type Write } from '../../api/cluster.ts';
import { withOwner } from '../../api/generated.ts';
import { same } from '../../api/json.ts';
import { RETIRED, WORKLOAD_TYPE } from '../../api/keys.ts';
import type { KubeObject } from '../../kube/objects.ts';
import {
  CONFIG_KINDS,
  copyMarks,
  createCopy,
  findCopy,
  isRetired,
  originalKey,
} from '../../workloads/config/copies.ts';
import { entriesOf, onlyKeys, withMark, type Entries } from '../../workloads/config/entries.ts';
import { describeKey, partsOfKey } from '../../workloads/config/references.ts';
import type { ConfigGoal } from '../goals.ts';
import { appliedTo, type Config } from '../observe/config.ts';
import type { Rest } from '../observe/rest.ts';
import type { Situation } from '../observe/situation.ts';

const RESTORE_MS = 3_600_000;
export const IN_FLIGHT_MS = 3000;

type Seen = Situation | Rest;

/** In order: no template may name a copy that does not exist. Throws an Obstacle if a copy's name is taken. */
export function stageWrites(seen: Seen, config: Config, goal: ConfigGoal): Write[] {
  const { workload, record } = seen;
  const { own, mark } = config;
  const { entries, adopts } = goal;
  // Only the webhook can change the template, and it is sure to be asked only about a workload that is bound.
  const isBound = workload.metadata.labels?.[WORKLOAD_TYPE] !== undefined;
  const needsMark = Object.keys(entries).length > 0 || config.copies.length > 0;
  // The mark comes before the first copy, since nothing else leads to that once the Rollout has gone.
  if (!mark) return isBound && needsMark ? update(workload, withMark(workload, { offered: {} })) : [];
  const needed = [entries, own, entriesOf(record?.stable.template)];
  const copies = [...missingCopies(seen, config, needed), ...config.copies.flatMap((copy) => kept(workload, copy))];
  if (!isBound) return copies;
  const offered = isTidy(seen)
    ? onlyKeys(goal.offered, [...namedEntries(seen), entries].flatMap(Object.keys))
    : goal.offered;
  const lasting = { ...mark, restored: undefined, order: undefined };
  // An order that no webhook took was stored, and would not be a change if it were sent again.
  const wanted = same(entries, own)
    ? { ...lasting, offered }
    : { ...lasting, order: mark.order ? undefined : { entries, offered, adopts } };
  const unused = isTidy(seen)
    ? unusedCopies(config, [...namedEntries(seen), ...usedEntries(seen), goal.awaited, offered])
    : [];
  return [...copies, ...update(workload, withMark(workload, wanted)), ...unused];
}

/** A copy can be made only of the present contents. */
function missingCopies(
  { cluster, workload }: Seen,
  { originals, present, copies }: Config,
  needed: Entries[],
): Write[] {
  return [...originals].flatMap(([key, original]) => {
    const name = present[key] ?? '';
    const copy = findCopy(copies, key, name);
    if (!needed.some((entries) => entries[key] === name) || copy?.fingerprint === original.fingerprint) return [];
    if (!cluster.get(CONFIG_KINDS[partsOfKey(key).kind], name)) return createCopy(workload, original, name);
    throw new Obstacle(`${original.kind} ${name} exists and is not Sluice's copy of ${describeKey(key)}; delete it`);
  });
}

/** A restore or an orphaning deletion leaves a copy without its owner. */
function kept(workload: KubeObject, copy: KubeObject): Write[] {
  const owned = { ...copy, metadata: withOwner(copy.metadata, { name: copy.metadata.name, ...copyMarks(workload) }) };
  const writes = update(copy, withMetadata(owned, { annotations: { [RETIRED]: undefined } }));
  // Under an owner that has just been deleted, the copy would be collected.
  return writes.length > 0 ? [confirm(workload), ...writes] : [];
}

/**
 * Nothing is staged any more. The template keeps its annotation, since taking that off would restart the pods. Without the
 * copies it means nothing, and new pods get the user's own objects.
 */
export function retire(rest: Rest, config: Config): { writes: Write[]; wakeAtMs?: number } {
  const { workload, terms, hold, record, fleet, now, nowMs } = rest;
  const awaitedUntilMs = rolloutAwaitedUntil(rest);
  if (hold || record || awaitedUntilMs !== undefined) return { writes: [], wakeAtMs: awaitedUntilMs };
  const retiring = config.copies.filter((copy) => !isRetired(copy));
  const retired = retiring.flatMap((copy) => update(copy, withMetadata(copy, { annotations: { [RETIRED]: now } })));
  // A pod that was given a copy a moment ago may be in no watch yet.
  const safeAtMs =
    Math.max(...config.copies.map(({ metadata }) => Date.parse(metadata.annotations?.[RETIRED] ?? '') || 0)) +
    IN_FLIGHT_MS;
  if (retired.length > 0 || nowMs < safeAtMs)
    return { writes: retired, wakeAtMs: retired.length > 0 ? undefined : safeAtMs };
  // A pod that no watch has shown may be of a revision that none has shown either.
  if (fleet.hasUnseenPods) return { writes: [] };
  const growing = fleet.revisions.filter(({ pods, requested }) => requested > pods.length);
  const used = [...usedEntries(rest), ...growing.map(({ template }) => entriesOf(template))];
  const stays = config.copies.filter((copy) => isNamed(copy, used));
  // Only the mark brings the passes that remove the rest, and it says whether some are Secrets.
  const offered = Object.fromEntries(stays.map((copy) => [originalKey(copy), NEVER_OFFERED]));
  const mark = terms.active && stays.length > 0 ? { offered } : undefined;
  return { writes: [...unusedCopies(config, used), ...update(workload, withMark(workload, mark))] };
}

/** A restore may bring the Rollout well after its workload. */
function rolloutAwaitedUntil({ config, terms, workload, nowMs }: Rest): number | undefined {
  const untilMs = Date.parse(workload.metadata.creationTimestamp ?? '') + RESTORE_MS;
  return config?.mark?.restored && terms.gone && !terms.disabled && nowMs < untilMs ? untilMs : undefined;
}

/** No copy has this name. So when staging is turned on again, the present contents count as an edit. */
const NEVER_OFFERED = 'none';

/** During a release the watches of revisions and pods may be behind what has just begun to use a copy. */
function isTidy(seen: Seen): boolean {
  return !('release' in seen) && seen.runs && !seen.hold && !seen.record;
}

function namedEntries({ workload, fleet }: Seen): Entries[] {
  return [workload.spec.template, ...fleet.revisions.map(({ template }) => template)].map(entriesOf);
}

function usedEntries({ cluster, workload, kind }: Seen): Entries[] {
  const sets = kind.hasReplicaSets ? cluster.childrenOf(REPLICA_SET, workload.metadata.uid) : [];
  return [workload, ...sets].flatMap(({ metadata }) => cluster.childrenOf(POD, metadata.uid)).map(appliedTo);
}

function isNamed(copy: KubeObject, all: Entries[]): boolean {
  return all.some((entries) => entries[originalKey(copy)] === copy.metadata.name);
}

function unusedCopies({ copies }: Config, all: Entries[]): Write[] {
  return copies.filter((copy) => !isNamed(copy, all)).map(remove);
}
