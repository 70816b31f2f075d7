/** How many pods Argo gives each side at a step, and how many Sluice does. */
import { percentOf, shareOf } from '../api/rollout.ts';
import { restOf } from '../api/share.ts';
import type { IntOrPercent } from '../api/spec.ts';

export interface Pods {
  stable: number;
  candidate: number;
}

export interface PodRules {
  isRouted: boolean;
  maxWeight: number;
  canSurge: boolean;
  /** Argo's dynamicStableScale and minPodsPerReplicaSet, which count only with a router. */
  shrinksStable?: boolean;
  minPods?: number;
  /** Sluice's partition style. */
  isInPlace: boolean;
}

/** What Argo's steps have ordered so far. */
export interface Order {
  weight: number;
  /** Set while pods do not follow the weight. */
  scale?: { replicas?: number; weight?: number };
}

/** A step's route in Sluice. */
export interface Requests {
  percent: number;
  hasMatches: boolean;
}

export function podsInArgo(size: number, { weight, scale }: Order, rules: PodRules): Pods {
  if (!rules.isRouted) return nearestToWeight(size, weight, rules);
  const { maxWeight, minPods = 0, shrinksStable } = rules;
  const podsFor = (share: number): number => Math.ceil((share * size) / maxWeight);
  const atLeastMin = (pods: number): number => (pods === 0 ? 0 : Math.max(pods, Math.min(minPods, size)));
  const candidate = scale?.replicas ?? atLeastMin(podsFor(scale?.weight ?? weight));
  if (!shrinksStable) return { stable: size, candidate };
  const displaced = scale?.replicas === undefined ? Math.min(scale?.weight ?? weight, weight) : 0;
  return { stable: atLeastMin(podsFor(maxWeight - displaced)), candidate: atLeastMin(candidate) };
}

/**
 * Without a router Argo rounds either way, with or without one extra pod, and takes the split that is nearest to the weight.
 * Of 10 replicas, 5% is 10 + 1, 25% is 8 + 3, and 33% is 7 + 3. An exact half rounds up, and the earlier of two equals wins.
 */
function nearestToWeight(size: number, weight: number, { maxWeight, canSurge }: PodRules): Pods {
  const exact = (size * weight) / maxWeight;
  const mayEmptyASide = weight === 0 || weight === maxWeight || (size === 1 && !canSurge);
  const splits = (canSurge ? [size, size + 1] : [size]).flatMap((total) => {
    const mayRoundUp = Math.ceil(exact) < total || mayEmptyASide;
    const mayRoundDown = (total * (weight / maxWeight)) % 1 !== 0.5 && (exact >= 1 || mayEmptyASide);
    const counts = [...(mayRoundUp ? [Math.ceil(exact)] : []), ...(mayRoundDown ? [Math.floor(exact)] : [])];
    return counts.map((candidate) => ({ stable: total - candidate, candidate }));
  });
  const miss = ({ stable, candidate }: Pods): number =>
    Math.abs((candidate * maxWeight) / (stable + candidate) - weight);
  return splits.sort((a, b) => miss(a) - miss(b))[0] ?? { stable: size, candidate: 0 };
}

/** As `release/decide/exposures.ts` sizes a step of a Deployment. Undefined where the step would stop for lack of room. */
export function podsInSluice(
  size: number,
  replicas: IntOrPercent,
  requests: Requests,
  rules: PodRules,
): Pods | undefined {
  const asked = Math.min(shareOf(replicas, size), size);
  if (!rules.isInPlace) return { stable: size, candidate: asked };
  const candidate = percentOf(replicas) < 100 && size > 1 ? Math.min(asked, size - 1) : asked;
  if (candidate < size) return { stable: size - candidate, candidate };
  const routedToStable = requests.hasMatches ? 100 : restOf(requests.percent);
  const owed = Math.ceil((size * (rules.isRouted ? routedToStable : 100 - (percentOf(replicas) || 100))) / 100);
  return owed > 0 && !rules.canSurge ? undefined : { stable: owed, candidate };
}
