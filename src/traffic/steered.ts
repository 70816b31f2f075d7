/**
 * Editing a user's object in place. An annotation keeps the original and what Sluice made of it. Whatever differs from
 * the latter is the user's edit, and is carried over to the original, so it outlasts the release.
 */
import { attempt, Obstacle, update, type Write } from '../api/cluster.ts';
import { covers, digest, isObject, parseOrUndefined, same, withEntries } from '../api/json.ts';
import { KRUISE_ORIGINAL, LAST_APPLIED, STEERED_PREFIX } from '../api/keys.ts';
import type { Route } from '../api/status.ts';
import type { KubeObject } from '../kube/objects.ts';
import { carryEdits } from './merge.ts';
import { isGenerated, linksOf, type Part, type Scene, type Steering } from './router.ts';

type Steerable = KubeObject & { spec?: unknown };

interface Memo {
  original: Part;
  written: Part;
  /** Why `written` had to be taken back. Without this record it would be tried again and again. */
  pruned?: string;
}

/** The object as the user wrote it. */
export function originalOf(scene: Scene, object: Steerable, memo = memoOf(scene, object)): Part {
  const live = partOf(object);
  if (memo) return carryEdits(memo.original, memo.written, live, generatedNames(scene)) as Part;
  const fromKruise = parseOrUndefined(object.metadata.annotations?.[KRUISE_ORIGINAL]);
  return isObject(fromKruise) ? partOf({ metadata: { name: '', ...fromKruise }, spec: fromKruise.spec }) : live;
}

export function steerWrites(scene: Scene, object: Steerable, steerings: Steering[], route: Route | undefined): Write[] {
  // Whatever the user has made of the object, the way back stays open.
  const rested = (part: Part, steering: Steering): Part => attempt(() => steering.rest?.(part)).value ?? part;
  const memo = memoOf(scene, object);
  const original = steerings.reduce(rested, originalOf(scene, object, memo));
  const written = route ? steerings.reduce((part, steering) => steering.steer(part, route), original) : original;
  if (same(written, original)) return store(scene, object, original, undefined);
  const live = partOf(object);
  // Another Rollout's edit, or the user's, needs no write if it leaves this route as it should be.
  if (memo && same(live, written)) return [];
  if (memo && same(memo.written, written)) {
    if (memo.pruned) throw new Obstacle(memo.pruned);
    // The stored form may have the API server's defaults.
    if (covers(live, written)) return [];
    const pruned = steerings.map((steering) => steering.pruned?.(written, live)).find(Boolean);
    if (pruned) return store(scene, object, original, { original, written, pruned });
  }
  return store(scene, object, written, { original, written });
}

function store(scene: Scene, object: Steerable, { spec, labels, annotations }: Part, memo: Memo | undefined): Write[] {
  const bookkeeping = Object.entries(object.metadata.annotations ?? {}).filter(([key]) => isBookkeeping(key));
  const all = withEntries(
    { ...annotations, ...Object.fromEntries(bookkeeping) },
    { [memoKey(scene)]: memo && JSON.stringify(memo), [KRUISE_ORIGINAL]: undefined },
  );
  return update(object, { ...object, metadata: { ...object.metadata, labels, annotations: all }, spec });
}

function generatedNames(scene: Scene): string[] {
  return linksOf(scene).flatMap((link) => (isGenerated(link) ? [link.canaryService] : []));
}

export function partOf({ metadata, spec }: Pick<Steerable, 'metadata' | 'spec'>): Part {
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => !isBookkeeping(key));
  return {
    spec,
    labels: withEntries(metadata.labels, {}),
    annotations: withEntries(Object.fromEntries(annotations), {}),
  };
}

function isBookkeeping(key: string): boolean {
  return key.startsWith(STEERED_PREFIX) || key === KRUISE_ORIGINAL || key === LAST_APPLIED;
}

/** One for each Rollout, since several may steer one route. */
function memoKey({ rollout, state }: Scene): string {
  return STEERED_PREFIX + digest(state.steeredAs ?? rollout.metadata.name);
}

function memoOf(scene: Scene, object: Steerable): Memo | undefined {
  const memo = parseOrUndefined(object.metadata.annotations?.[memoKey(scene)]);
  return isObject(memo) && isObject(memo.original) && isObject(memo.written) ? (memo as unknown as Memo) : undefined;
}
