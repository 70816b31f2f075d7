/**
 * The `compareLatency` check. A request counts as slow if it takes longer than all but the slowest of stable's did, and the shares
 * of slow requests are then compared as failures are. The edge is chosen once, from requests that are not part of the test.
 */
import { DEFAULT_SOURCE, type CheckSpec, type Comparison } from '../../api/checks.ts';
import { broken } from '../../api/problems.ts';
import { parseQuantity } from '../../api/quantity.ts';
import type { CheckKind } from '../kind.ts';
import type { Sample } from '../sample.ts';
import type { Series } from '../source.ts';
import { sideVariables } from '../variables.ts';
import { counterRules, judgeCounters, toleranceRule, type SideReading } from './compare.ts';

/** Fewer would not show where stable's tail begins. */
const LEAST_FOR_EDGE = 100;

export const compareLatency: CheckKind<'compareLatency'> = {
  problems: ({ buckets, tolerance }) => broken(toleranceRule(tolerance), ...counterRules('buckets', buckets)),
  sourceName: ({ sourceName = DEFAULT_SOURCE }) => sourceName,
  async sample(spec, { check, task, withSource, nowMs }) {
    const [candidate = [], stable = []] = await withSource(spec.sourceName, 2, ({ query }) =>
      Promise.all(
        (['canary', 'stable'] as const).map((side) =>
          query({ query: spec.buckets, variables: sideVariables(task.variables, side), isTotal: true }),
        ),
      ),
    );
    return judgeHistograms(spec, check.failureThreshold, task.previous?.comparison, { candidate, stable }, nowMs());
  },
};

export function judgeHistograms(
  { percentile = 95, minRequests = 200, tolerance = '1%' }: Omit<CheckSpec<'compareLatency'>, 'buckets'>,
  burstLooks: number,
  previous: Comparison | undefined,
  { candidate, stable }: Record<'candidate' | 'stable', Series[]>,
  nowMs: number,
): Sample {
  const edge = previous?.slowAbove ?? edgeOf(stable, 1 - percentile / 100);
  if (edge === undefined)
    return {
      outcome: 'NoData',
      message: `stable has no histogram of ${LEAST_FOR_EDGE} requests yet; keep the label le`,
    };
  const lacksEdge = [candidate, stable].some(
    (side) => side.length > 0 && within(side, edge).length !== within(side, Infinity).length,
  );
  if (lacksEdge) return { outcome: 'NoData', message: `not every histogram has the buckets ${edge} and +Inf` };
  const reading = { candidate: slowOf(candidate, edge), stable: slowOf(stable, edge) };
  const limits = { minRequests, tolerance: parseQuantity(tolerance), burstLooks, deed: `took over ${edge} for` };
  const sample = judgeCounters(limits, previous, reading, nowMs);
  return { ...sample, comparison: sample.comparison && { ...sample.comparison, slowAbove: edge } };
}

/** The edge of a bucket above which stable has had most nearly this share of its requests. */
function edgeOf(stable: Series[], tail: number): number | undefined {
  const all = sum(within(stable, Infinity));
  if (!(all >= LEAST_FOR_EDGE)) return undefined;
  // Half a request is added, so that an empty tail has a distance too.
  const distance = (edge: number): number => Math.abs(Math.log((all - sum(within(stable, edge)) + 0.5) / all / tail));
  const edges = [...new Set(stable.map(boundOf))].filter(Number.isFinite);
  // Above an edge that most requests pass, even a far slower candidate would have few more.
  const usable = edges.filter((edge) => sum(within(stable, edge)) >= all * 0.7);
  return usable.sort((a, b) => distance(a) - distance(b) || a - b)[0];
}

function slowOf(side: Series[], edge: number): SideReading {
  const requests = within(side, Infinity);
  return { requests, failures: [{ labels: '', value: sum(requests) - sum(within(side, edge)) }] };
}

function within(side: Series[], edge: number): Series[] {
  return side.filter((series) => boundOf(series) === edge);
}

function boundOf({ labels }: Series): number {
  return Number(/(?:^|[{,\s])le[=:]"?([^",}\s]+)/.exec(labels)?.[1]?.replace(/Inf$/i, 'Infinity'));
}

function sum(series: Series[]): number {
  return series.reduce((soFar, { value }) => soFar + value, 0);
}
