/** Keeps timelines small, by leaving out what says least. */
import { readMark, readPoints, writeMark, writePoints, type Mark, type Point } from '../../api/timeline.ts';
import type { Timeline } from '../../api/timeline.ts';

/** For the latest release, and for each of those before it. */
const MOST_MARKS = { latest: 60, earlier: 24 };
const MOST_POINTS = { latest: 40, earlier: 14 };
/** With more checks than this, they share the points. */
const FULL_CHECKS = 4;
const LEAST_POINTS = 8;
/** The samples that led to a verdict are the last ones. */
const LAST_POINTS = 4;
const EARLIER_BYTES = 4096;
/** More seconds than any release takes. */
const NOTABLE = 1e9;

/** The shortest go first, and the beginning of a step or a stage last. */
export function fewerMarks(marks: Mark[], most = MOST_MARKS.latest): Mark[] {
  return thinned(marks, most, (before, mark, after) => {
    const begins = before.stage !== mark.stage || before.step !== mark.step;
    const rank = begins ? 2 : Number(before.hold !== mark.hold);
    return rank * NOTABLE + after.second - mark.second;
  });
}

/** They thin out evenly. The extremes, the changes of verdict and the last few stay longest. */
export function fewerPoints(points: Point[], checks: number, most = MOST_POINTS.latest): Point[] {
  const share = Math.max(Math.floor((most * FULL_CHECKS) / Math.max(checks, FULL_CHECKS)), LEAST_POINTS);
  const byValue = points.filter(({ value }) => value !== undefined).sort((a, b) => (a.value ?? 0) - (b.value ?? 0));
  const kept = [byValue[0], byValue.at(-1), ...points.slice(-LAST_POINTS)];
  return thinned(points, share, (before, point, after) => {
    const turns = point.verdict !== before.verdict || point.verdict !== after.verdict;
    return (kept.includes(point) ? 2 : Number(turns)) * NOTABLE + after.second - before.second;
  });
}

/** The timelines of the releases before the latest, in less detail, and only as many as fit. */
export function withinBudget(timelines: Timeline[]): Timeline[] {
  const brief = timelines.map(({ marks, checks, ...timeline }) => ({
    ...timeline,
    marks: fewerMarks(marks.map(readMark), MOST_MARKS.earlier).map(writeMark),
    checks: checks?.map((trace) => ({
      ...trace,
      samples: writePoints(fewerPoints(readPoints(trace.samples), checks.length, MOST_POINTS.earlier)),
    })),
  }));
  return brief.filter((_, i) => Buffer.byteLength(JSON.stringify(brief.slice(0, i + 1))) <= EARLIER_BYTES);
}

/** Takes out the items of least worth, but never the first or the last. */
function thinned<T>(items: T[], most: number, worthOf: (before: T, item: T, after: T) => number): T[] {
  if (items.length <= most) return items;
  const worths = items.map((item, i) => {
    const [before, after] = [items[i - 1], items[i + 1]];
    return before && after ? worthOf(before, item, after) : Infinity;
  });
  const least = worths.indexOf(Math.min(...worths));
  return thinned(items.toSpliced(least, 1), most, worthOf);
}
