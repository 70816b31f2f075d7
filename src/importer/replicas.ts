/** Chooses the `replicas` of a step that give the candidate as many pods as Argo does, and reports every difference. */
import { same } from '../api/json.ts';
import type { Path } from '../api/problems.ts';
import type { IntOrPercent } from '../api/spec.ts';
import type { Size } from '../manifests/autoscalers.ts';
import { podsInArgo, podsInSluice, type Order, type PodRules, type Pods, type Requests } from './pod-counts.ts';
import type { Report } from './report.ts';

/** Of an autoscaler's range, so many sizes are compared. */
const MOST_SIZES = 1000;
const PERCENTS = Array.from({ length: 100 }, (_, index) => index + 1);

export interface Sizing {
  size: Size;
  rules: PodRules;
  report: Report;
}

interface Comparison {
  size: number;
  argo: Pods;
  sluice?: Pods;
}

export function hasNoPods(order: Order, { size, rules }: Sizing): boolean {
  return podsInArgo(size.replicas, order, rules).candidate === 0;
}

export function replicasFor(order: Order, requests: Requests, sizing: Sizing, at: Path): IntOrPercent {
  const { size, rules, report } = sizing;
  if (hasNoPods(order, sizing)) {
    if (rules.isRouted) report.differs(at, 'Argo has no new pod here; Sluice starts one, and routes nothing to it');
    else {
      const remedy = 'move the step after a setWeight that gives a pod, or make it a check with when: BeforeStart';
      report.lacks(at, `Argo has no new pod here; Sluice would start one, and it would get requests; ${remedy}`);
    }
    return 1;
  }
  const inArgo = sizesOf(size).map((each) => ({ size: each, argo: podsInArgo(each, order, rules) }));
  const options = optionsFor(order, sizing).map((replicas) => {
    const compared = inArgo.map((each) => ({ ...each, sluice: podsInSluice(each.size, replicas, requests, rules) }));
    return { replicas, compared, now: missOf(compared.slice(0, 1)), overall: missOf(compared) };
  });
  const [plain] = options;
  const [best] = options.sort((a, b) => a.now - b.now || a.overall - b.overall);
  if (!plain || !best) throw new Error('a step has no possible size');
  const different = best.compared.filter(({ argo, sluice }) => !same(argo, sluice));
  if (different.length > 0) {
    if (best !== plain)
      report.differs(at, `has replicas: ${best.replicas}, the nearest to Argo at ${describeSize(size)}`);
    reportDifference(different, sizing, at);
  } else if (best !== plain) {
    report.differs(
      at,
      `has replicas: ${best.replicas}, to match Argo at ${describeSize(size)}; import again for another size`,
    );
  } else if (!rules.isRouted && size.replicas === 1 && best.compared[0]?.argo.stable) {
    report.differs(
      at,
      'with one replica, the new pod starts beside the stable one and gets half of all requests, as in Argo',
    );
  }
  return best.replicas;
}

/** The present size comes first. */
function sizesOf({ replicas, autoscaler }: Size): number[] {
  const { min = replicas, max = replicas } = autoscaler ?? {};
  const range = Array.from({ length: Math.min(max - min + 1, MOST_SIZES) }, (_, index) => min + index);
  return [replicas, ...range.filter((size) => size !== replicas)];
}

/** The plain translation comes first, and then the others in the order of preference. */
function optionsFor(order: Order, { size, rules }: Sizing): IntOrPercent[] {
  const { weight, scale } = order;
  const percent = (100 * (scale?.weight ?? weight)) / rules.maxWeight;
  const { candidate } = podsInArgo(size.replicas, order, rules);
  if (scale?.replicas !== undefined) return [scale.replicas, candidate];
  const percents = PERCENTS.toSorted((a, b) => Math.abs(a - percent) - Math.abs(b - percent)).map((each) => `${each}%`);
  const plain = `${Math.min(Math.ceil(percent), 100)}%`;
  return candidate === rules.minPods ? [plain, candidate, ...percents] : [plain, ...percents, candidate];
}

/** A step that stops is worse than any wrong count, and one that takes stable's last pod when Argo does not is worse still. */
function missOf(compared: Comparison[]): number {
  const misses = compared.map(({ argo, sluice }) => {
    if (!sluice) return 1e6;
    return argo.stable > 0 && sluice.stable === 0 ? 1e9 : Math.abs(argo.candidate - sluice.candidate);
  });
  return misses.reduce((sum, miss) => sum + miss, 0);
}

function reportDifference(different: Comparison[], { size, rules, report }: Sizing, at: Path): void {
  const shareOfNew = ({ stable, candidate }: Pods): number => (100 * candidate) / (stable + candidate);
  const gap = ({ argo, sluice }: Comparison): number =>
    sluice ? Math.abs(shareOfNew(argo) - shareOfNew(sluice)) : 100;
  const [widest] = different.toSorted((a, b) => gap(b) - gap(a));
  if (!widest) return;
  const describe = (pods: Pods): string =>
    `${pods.stable} stable and ${pods.candidate} new pods${rules.isRouted ? '' : ` (${Math.round(shareOfNew(pods))}% of requests)`}`;
  const outcome = widest.sluice ? describe(widest.sluice) : 'would stop for lack of room; raise maxSurge';
  const others = size.autoscaler
    ? `; the two differ at ${different.length} of the sizes that ${size.autoscaler.name} allows`
    : '';
  const message = `at ${describeSize({ replicas: widest.size })} Argo runs ${describe(widest.argo)}, and Sluice ${outcome}${others}`;
  if (widest.sluice) report.differs(at, message);
  else report.lacks(at, message);
}

function describeSize({ replicas, autoscaler }: Size): string {
  if (autoscaler) return `${autoscaler.min} to ${autoscaler.max} replicas`;
  return replicas === 1 ? '1 replica' : `${replicas} replicas`;
}
