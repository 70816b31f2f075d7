/** Keeps the timelines of the releases. It is asked only about a status that differs anyway, so it never causes a write. */
import type { CheckStatus } from '../../api/checks.ts';
import { parseQuantity } from '../../api/quantity.ts';
import { isSameRelease, stallOf } from '../../api/rollout.ts';
import { parseShare } from '../../api/share.ts';
import type { Status, StoredRelease, Waiting } from '../../api/status.ts';
import { oneLine, shortened } from '../../api/text.ts';
import { isTimelineOf, readMark, readPoints, writeMark, writePoints } from '../../api/timeline.ts';
import type { Mark, Point, Timeline, Trace } from '../../api/timeline.ts';
import type { CheckTerms, Inputs } from '../resolve/terms.ts';
import type { Result } from '../result.ts';
import { fewerMarks, fewerPoints, withinBudget } from './timeline-bounds.ts';

const LONGEST_CAUSE = 160;
/** The other waits are the work of a step, and not something that keeps it from that. */
const HOLDS: Waiting['for'][] = ['Approval', 'Pause', 'Resume', 'Window', 'Config', 'Replicas'];
/** For these, only the message says what it was. */
const EXPLAINED_HOLDS: string[] = ['Freeze', 'Group', 'Check', 'Obstacle', 'Stalled'];

export function timelinesOf(inputs: Inputs, result: Result, status: Status): Timeline[] | undefined {
  const { release, history = [] } = status;
  const { timelines = [], release: before } = inputs.rollout.status ?? {};
  const wasOver = release && before?.endedAt !== undefined && isSameRelease(before, release);
  if (!release || wasOver) return inputs.rollout.status?.timelines;
  const { revision, startedAt } = release;
  const own = timelines.find((timeline) => isTimelineOf(timeline, release));
  const marks = withMark((own?.marks ?? []).map(readMark), markOf(inputs, result, status, release));
  const checks = tracesOf(inputs, status, startedAt, own?.checks ?? []);
  const current = { revision, startedAt, marks: marks.map(writeMark), checks: checks.length > 0 ? checks : undefined };
  if (own) return timelines.map((timeline) => (timeline === own ? current : timeline));
  return [current, ...withinBudget(timelines.filter((each) => history.some((entry) => isTimelineOf(each, entry))))];
}

function markOf({ now }: Inputs, result: Result, status: Status, release: StoredRelease): Mark {
  const { stage, step, startedAt, endedAt } = release;
  const hold = endedAt ? undefined : holdOf(status);
  const words = oneLine(status.message ?? '').replace(/^(starting|promoting|step \d+\/\d+): /, '');
  // What a check has measured is in its trace.
  const told = hold === 'Check' ? words.replace(/:.*/, '') : words;
  const cause = hold && EXPLAINED_HOLDS.includes(hold) ? shortened(told, LONGEST_CAUSE) : undefined;
  return { second: secondOf(now, startedAt), stage, step, share: shareOf(result, status), hold, cause };
}

function holdOf(status: Status): string | undefined {
  const [stall, wait] = [stallOf(status), status.waiting?.for];
  if (stall) return stall === 'Blocked' ? 'Obstacle' : 'Stalled';
  return wait && (HOLDS.includes(wait) || EXPLAINED_HOLDS.includes(wait)) ? wait : undefined;
}

/** Without a route, requests go by the ready pods that the stable Service selects. */
function shareOf(result: Result, { traffic, release }: Status): number | undefined {
  if (release?.stage === 'Ended' && release.outcome !== 'Abandoned') return release.outcome === 'Succeeded' ? 100 : 0;
  // At the start, a route can only be that of the candidate before.
  if (traffic !== undefined) return release?.stage === 'Starting' ? 0 : parseShare(traffic);
  if (result.is !== 'Release') return undefined;
  const { routing, stable, candidate, others, reverted } = result.situation;
  if (routing?.pin !== undefined) return routing.pin === release?.stableRevision ? 0 : 100;
  const serving = reverted ? others.ready : candidate.ready;
  return Math.round((100 * serving) / Math.max(stable.ready + candidate.ready + others.ready, 1));
}

function withMark(marks: Mark[], mark: Mark): Mark[] {
  const last = marks.at(-1);
  const isSamePlace = last?.stage === mark.stage && last.step === mark.step;
  if (isSamePlace && last.share === mark.share && last.hold === mark.hold) return marks;
  // A new leader's clock may be behind.
  const second = Math.max(mark.second, last?.second ?? 0);
  const replacesLast = isSamePlace && last.second === second && last.hold === undefined;
  return fewerMarks([...(replacesLast ? marks.slice(0, -1) : marks), { ...mark, second }]);
}

/** A check that is taken out of the Rollout goes, and with it the bounds that its samples were held to. */
function tracesOf(
  { terms, rollout, measurements }: Inputs,
  status: Status,
  startedAt: string,
  known: Trace[],
): Trace[] {
  const isAmong = (checks: CheckStatus[] | undefined, { name, scope }: CheckStatus): boolean =>
    checks?.some((check) => check.name === name && check.scope === scope) ?? false;
  // The sample that ends a step is never in the status, if its check ends with that step.
  const parting = measurements.filter((each) => isAmong(rollout.status?.checks, each) && !isAmong(status.checks, each));
  const isOfThisRelease = rollout.status?.release?.startedAt === startedAt;
  const samples = [...(isOfThisRelease ? parting : []), ...(status.checks ?? [])];
  return terms.checks.map((check) => {
    const { name } = check.written;
    return samples
      .filter((sample) => sample.name === name && (sample.measuredAt ?? '') >= startedAt)
      .reduce((trace, sample) => withSample(trace, sample, startedAt, terms.checks.length), {
        ...known.find((trace) => trace.name === name),
        ...limitsOf(check),
      });
  });
}

function limitsOf({ resolved: { name, advisory, prometheus, metric = prometheus } }: CheckTerms): Trace {
  const [min, max] = [metric?.min, metric?.max].map((bound) => finite(parseQuantity(bound ?? NaN)));
  return { name, min, max, advisory: advisory || undefined };
}

function withSample(trace: Trace, sample: CheckStatus, startedAt: string, checks: number): Trace {
  const { state, message, measuredAt = startedAt } = sample;
  const point = pointOf(sample, secondOf(measuredAt, startedAt));
  const points = [...readPoints(trace.samples).filter(({ second }) => second < point.second), point];
  const isTroubled = state !== 'Passed' && state !== 'Pending';
  return {
    ...trace,
    state,
    message: isTroubled && message ? shortened(message, LONGEST_CAUSE) : undefined,
    samples: writePoints(fewerPoints(points, checks)),
  };
}

function pointOf({ state, failures = 0, value: text, comparison }: CheckStatus, second: number): Point {
  const verdict = state === 'NoData' || state === 'Error' ? 'none' : state === 'Failed' || failures > 0 ? 'bad' : 'ok';
  const value = finite(Number(text));
  const counts = value === undefined ? undefined : comparison?.totals.stable;
  const stable = counts && finite(Number((counts.failures / counts.requests).toPrecision(3)));
  return { second, verdict, value, stable };
}

function secondOf(time: string, startedAt: string): number {
  return Math.max(Math.floor((Date.parse(time) - Date.parse(startedAt)) / 1000), 0);
}

function finite(value: number): number | undefined {
  return Number.isFinite(value) ? value : undefined;
}
