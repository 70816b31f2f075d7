/**
 * Editing a user's object in place. An annotation keeps the original and what Sluice made of it. Whatever differs from
 * the latter is the user's edit, and is carried over to the original, so it outlasts the release.
 */
import { attempt, Obstacle, SERVICE, update, type Write } from '../api/cluster.ts';
import { absent, covers, digest, isObject, parseOrUndefined, remembered, same, withEntries } from '../api/json.ts';
import { KRUISE_ORIGINAL, LAST_APPLIED, STEERED_PREFIX } from '../api/keys.ts';
import type { Route } from '../api/status.ts';
import { originalSavedByKruise, wasGeneratedByKruise } from '../kruise/adoption.ts';
import { withoutKruiseEdits } from '../kruise/http-route.ts';
import type { KubeObject } from '../kube/objects.ts';
import { carryEdits } from './merge.ts';
import { isGenerated, linksOf, type Link, type Part, type Steering, type TrafficContext } from './router.ts';

type Steerable = KubeObject & { spec?: unknown };

interface Memo {
  original: Part;
  written: Part;
  /** Why `written` had to be taken back. Without this record it would be tried again and again. */
  pruned?: string;
}

/** The object as the user wrote it. */
export function originalOf(context: TrafficContext, object: Steerable, memo = memoOf(context, object)): Part {
  const live = partOf(object);
  if (memo) return carryEdits(memo.original, memo.written, live, generatedNames(context)) as Part;
  const saved = originalSavedByKruise(object);
  if (saved) return partOf({ metadata: { name: '', ...saved }, spec: saved.spec });
  return partOf(linksOf(context).filter(isWiredByKruise).reduce(withoutKruiseEdits, object));
}

/** Its canary Service is still Kruise's, and so is whatever leads to that Service. */
export function isWiredByKruise(link: Link): boolean {
  const service = isGenerated(link) ? link.cluster.get(SERVICE, link.canaryService) : undefined;
  return service !== undefined && wasGeneratedByKruise(link.rollout, service);
}

export function steerWrites(
  context: TrafficContext,
  object: Steerable,
  steerings: Steering[],
  route: Route | undefined,
): Write[] {
  // Whatever the user has made of the object, the way back stays open.
  const rested = (part: Part, steering: Steering): Part => attempt(() => steering.rest?.(part)).value ?? part;
  const memo = memoOf(context, object);
  const original = steerings.reduce(rested, originalOf(context, object, memo));
  const written = route ? steerings.reduce((part, steering) => steering.steer(part, route), original) : original;
  const live = partOf(object);
  const isUntouched = written === live && !Object.keys(object.metadata.annotations ?? {}).some(isSteeringMark);
  if (isUntouched) return [];
  if (same(written, original)) return store(context, object, original, undefined);
  // Another Rollout's edit, or the user's, needs no write if it leaves this route as it should be.
  if (memo && same(live, written)) return [];
  if (memo && same(memo.written, written)) {
    if (memo.pruned) throw new Obstacle(memo.pruned);
    // The stored form may have the API server's defaults.
    if (covers(live, written)) return [];
    const pruned = steerings.map((steering) => steering.pruned?.(written, live)).find(Boolean);
    if (pruned) return store(context, object, original, { original, written, pruned });
  }
  return store(context, object, written, { original, written });
}

function store(
  context: TrafficContext,
  object: Steerable,
  { spec, labels, annotations }: Part,
  memo: Memo | undefined,
): Write[] {
  const bookkeeping = Object.entries(object.metadata.annotations ?? {}).filter(([key]) => isBookkeeping(key));
  const all = withEntries(
    { ...annotations, ...Object.fromEntries(bookkeeping) },
    { [memoKey(context)]: memo && JSON.stringify(memo), [KRUISE_ORIGINAL]: undefined },
  );
  return update(object, { ...object, metadata: { ...object.metadata, labels, annotations: all }, spec });
}

function generatedNames(context: TrafficContext): string[] {
  return linksOf(context).flatMap((link) => (isGenerated(link) ? [link.canaryService] : []));
}

export const partOf = remembered(({ metadata, spec }: Pick<Steerable, 'metadata' | 'spec'>): Part => {
  const bookkeeping = Object.keys(metadata.annotations ?? {}).filter(isBookkeeping);
  return {
    spec,
    labels: withEntries(metadata.labels, {}),
    annotations: withEntries(metadata.annotations, absent(bookkeeping)),
  };
});

function isBookkeeping(key: string): boolean {
  return isSteeringMark(key) || key === LAST_APPLIED;
}

function isSteeringMark(key: string): boolean {
  return key.startsWith(STEERED_PREFIX) || key === KRUISE_ORIGINAL;
}

/** One for each Rollout, since several may steer one route. */
function memoKey({ rollout, state }: TrafficContext): string {
  return STEERED_PREFIX + digest(state.steeredAs ?? rollout.metadata.name);
}

function memoOf(context: TrafficContext, object: Steerable): Memo | undefined {
  const memos = memosOf(object);
  return memos.size > 0 ? memos.get(memoKey(context)) : undefined;
}

const memosOf = remembered(({ metadata }: Steerable): Map<string, Memo> => {
  const memos = new Map<string, Memo>();
  for (const [key, text] of Object.entries(metadata.annotations ?? {})) {
    const memo = key.startsWith(STEERED_PREFIX) && parseOrUndefined(text);
    if (isObject(memo) && isObject(memo.original) && isObject(memo.written)) memos.set(key, memo as unknown as Memo);
  }
  return memos;
});
