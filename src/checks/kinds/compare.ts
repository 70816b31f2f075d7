/** The `compare` check: turns readings of the two sides' counters into intervals for the sequential test. */
import { DEFAULT_SOURCE, type CheckSpec, type Comparison, type Counts, type Sides } from '../../api/checks.ts';
import { digest } from '../../api/json.ts';
import { broken, type Rule } from '../../api/problems.ts';
import { parseQuantity } from '../../api/quantity.ts';
import type { CheckKind } from '../kind.ts';
import type { Sample } from '../sample.ts';
import type { OpenSource, Series } from '../source.ts';
import { SIDE_VARIABLES, sideVariables, variableRules, VARIABLES } from '../variables.ts';
import { addLook, failureRate, isNoWorse, isWorse, UNTESTED, type Limits, type TestState } from './sequential.ts';

/** Counters move only when they are scraped, which Prometheus does once a minute unless told otherwise. */
const SCRAPE_WAIT_MS = 75_000;

interface Terms extends Limits {
  /** What it did to the requests that count against it, such as `failed`. */
  deed: string;
}

export interface SideReading {
  failures: Series[];
  requests: Series[];
}
export type Reading = Record<keyof Sides, SideReading>;

export const compare: CheckKind<'compare'> = {
  problems: ({ failures, requests, tolerance }) =>
    broken(toleranceRule(tolerance), ...counterRules('failures', failures), ...counterRules('requests', requests)),
  sourceName: ({ sourceName = DEFAULT_SOURCE }) => sourceName,
  async sample(spec, { check, task, withSource, nowMs }) {
    const reading = await withSource(spec.sourceName, 4, (source) => readCounters(spec, task.variables, source));
    return judgeCounters(limitsOf(spec, check.failureThreshold), task.previous?.comparison, reading, nowMs());
  },
};

export function limitsOf({ tolerance = '0.1%', minRequests = 200 }: CheckSpec<'compare'>, burstLooks: number): Terms {
  return { tolerance: parseQuantity(tolerance), minRequests, burstLooks, deed: 'failed' };
}

export function counterRules(field: string, query: string): Rule[] {
  const namesSide = SIDE_VARIABLES.some((name) => query.includes(`$(${name})`));
  const isRate = /\b(i?rate|increase)\s*\(/.test(query);
  return [
    ...variableRules(field, query, [...SIDE_VARIABLES, ...VARIABLES]),
    [[field], !namesSide, 'the query is the same for both sides; use $(service), $(revision) or $(pods)'],
    [[field], isRate, 'compare works out increases itself; give the counter without rate or increase'],
  ];
}

export function toleranceRule(tolerance: number | string = 0): Rule {
  const isShare = parseQuantity(tolerance) >= 0 && parseQuantity(tolerance) < 1;
  return [['tolerance'], !isShare, `"${tolerance}" is not a share of requests below 100%; write it like 0.1%`];
}

async function readCounters(
  spec: CheckSpec<'compare'>,
  variables: Record<string, string>,
  source: OpenSource,
): Promise<Reading> {
  const readSide = async (side: 'stable' | 'canary'): Promise<SideReading> => {
    const run = (query: string): Promise<Series[]> =>
      source.query({ query, select: spec.select, variables: sideVariables(variables, side), isTotal: true });
    const [failures, requests] = await Promise.all([run(spec.failures), run(spec.requests)]);
    return { failures, requests };
  };
  const [candidate, stable] = await Promise.all([readSide('canary'), readSide('stable')]);
  return { candidate, stable };
}

export function judgeCounters(
  limits: Terms,
  previous: Comparison | undefined,
  reading: Reading,
  nowMs: number,
): Sample {
  // Stable's series end with its last pod, which is the same as standing still.
  const stableGone = reading.stable.requests.length === 0;
  const stable = stableGone ? previous?.baseline.stable : total(reading.stable);
  if (!stable || reading.candidate.requests.length === 0) {
    return {
      outcome: 'NoData',
      message: `the requests query has no series for ${stable ? 'the candidate' : 'stable'}`,
    };
  }
  const counters = { candidate: total(reading.candidate), stable };
  if (!Object.values(counters).every((side) => Number.isFinite(side.failures + side.requests))) {
    return { outcome: 'NoData', message: 'a query returned NaN or an infinity, which no counter does' };
  }

  const seriesHash = stableGone && previous ? previous.seriesHash : hashSeries(reading);
  const rebased = { baseline: counters, baselineAt: new Date(nowMs).toISOString(), seriesHash };
  // After a reset, or when series come or go, the difference is not an increase: that interval is left out.
  const interval = previous?.seriesHash === seriesHash ? increases(previous.baseline, counters) : undefined;
  if (!previous || !interval) {
    const message = previous ? 'the counters were reset or changed series; counting on from here' : 'counting requests';
    return { outcome: 'Pending', message, comparison: { ...(previous ?? UNTESTED), ...rebased } };
  }
  if (interval.candidate.requests > 0 && interval.stable.requests > 0) {
    const state = addLook(previous, interval, limits);
    return { ...verdict(state, limits, 'stable'), comparison: { ...state, ...rebased } };
  }
  return judgeOneSided(previous, interval.candidate, stable, limits, nowMs);
}

/** A side has had no new requests. `candidate` is what it has had since the last look, and `stable` all that it ever had. */
function judgeOneSided(previous: Comparison, candidate: Counts, stable: Counts, limits: Terms, nowMs: number): Sample {
  // The baseline stays, so these requests count at the next look.
  if (nowMs - Date.parse(previous.baselineAt) <= SCRAPE_WAIT_MS) {
    const outcome = candidate.failures > 0 ? 'Pending' : 'Unchanged';
    return { outcome, message: 'waiting for new requests on both sides' };
  }
  if (candidate.requests === 0) {
    return { outcome: 'NoData', message: `the candidate has had no requests since ${previous.baselineAt}` };
  }
  // At 100% only stable's past is left. That can pass the candidate but not fail it: an outage would look the same.
  const totals = { candidate, stable };
  const expectedFailures = candidate.requests * failureRate(stable);
  if (stable.requests === 0) return { outcome: 'NoData', message: 'stable has had no requests to compare with' };
  return verdict({ ...UNTESTED, totals, expectedFailures }, limits, 'stable, before it fell idle,');
}

function verdict(state: TestState, limits: Terms, stableName: string): Sample {
  const { candidate, stable } = state.totals;
  const describe = (side: Counts): string =>
    `${Math.round(side.failures)} of ${Math.round(side.requests)} (${(100 * failureRate(side)).toFixed(2)}%)`;
  const figures = `the candidate ${limits.deed} ${describe(candidate)} requests and ${stableName} ${describe(stable)}`;
  const value = failureRate(candidate);
  if (isWorse(state)) return { outcome: 'Bad', finished: true, value, message: `worse than stable: ${figures}` };
  if (isNoWorse(state, limits)) return { outcome: 'Good', value, message: `no worse than stable: ${figures}` };
  const lack = candidate.requests < limits.minRequests ? `waiting for ${limits.minRequests} requests` : 'undecided';
  return { outcome: 'Pending', value, message: `${lack}: ${figures}` };
}

/** No failures series means none failed: it appears with the first failure. */
function total({ failures, requests }: SideReading): Counts {
  const sum = (series: Series[]): number => series.reduce((soFar, { value }) => soFar + value, 0);
  return { failures: sum(failures), requests: sum(requests) };
}

function hashSeries({ candidate, stable }: Reading): string {
  const labels = [candidate, stable].map(({ requests }) => requests.map((series) => series.labels).sort());
  return digest(labels, 16);
}

/** Undefined when a counter went down. */
function increases(before: Sides, after: Sides): Sides | undefined {
  const increase = (side: keyof Sides): Counts | undefined => {
    const requests = after[side].requests - before[side].requests;
    const failures = after[side].failures - before[side].failures;
    // A scrape that lands between two queries can put a failure ahead of its request.
    return requests < 0 || failures < 0 ? undefined : { requests, failures: Math.min(failures, requests) };
  };
  const [candidate, stable] = [increase('candidate'), increase('stable')];
  return candidate && stable && { candidate, stable };
}
