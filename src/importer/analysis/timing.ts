/** How often and how long Argo measures, as the timing of a check and the pause of its step. */
import type { Check } from '../../api/checks.ts';
import type { Path } from '../../api/problems.ts';
import type { Report } from '../report.ts';
import type { Metric } from './template.ts';

/** The highest threshold that a check may have. */
export const MOST_SAMPLES = 1000;
/** A wait for a sample that is shorter than this lengthens no release by much. */
const NOTICEABLE_SECONDS = 60;

export interface Timing {
  check: Pick<Check, 'initialDelaySeconds' | 'periodSeconds' | 'successThreshold' | 'failureThreshold'>;
  /** Undefined if Argo measures until a person promotes. */
  seconds?: number;
}

export function timingOf(metric: Metric, isBackground: boolean, report: Report, at: Path): Timing {
  const { initialDelay = 0, interval = 0, failureLimit = 0, consecutiveSuccessLimit: inARow } = metric;
  const count = metric.count || (interval ? undefined : 1);
  const samples = inARow || count;
  if (metric.provider.job) {
    if (count !== 1)
      report.differs(
        at,
        'Sluice runs the Job once, and fails if it fails; loop inside the Job, or set its backoffLimit',
      );
    return {
      check: { initialDelaySeconds: metric.initialDelay },
      seconds: isBackground ? 0 : secondsOf(metric, samples, report, at),
    };
  }
  const check = {
    initialDelaySeconds: metric.initialDelay,
    periodSeconds: interval || undefined,
    failureThreshold: failureThresholdOf(failureLimit, count, report, at),
  };
  if (isBackground) {
    warnOfBackground(Math.max(interval, initialDelay), samples, report, at);
    return { check, seconds: 0 };
  }
  const good = inARow || (count ?? 1) - Math.max(failureLimit, 0);
  const successThreshold = good > 1 ? Math.min(good, MOST_SAMPLES) : undefined;
  return { check: { ...check, successThreshold }, seconds: secondsOf(metric, samples, report, at) };
}

function secondsOf(
  { initialDelay = 0, interval = 0 }: Metric,
  samples: number | undefined,
  report: Report,
  at: Path,
): Timing['seconds'] {
  if (samples !== undefined) return initialDelay + interval * (samples - 1);
  report.differs(
    [...at, 'interval'],
    'without a count Argo measures until someone promotes, so the step waits for approval',
  );
  return undefined;
}

function failureThresholdOf(failureLimit: number, count: number | undefined, report: Report, at: Path): number {
  // -1 switches the limit off, and Argo then fails only when the count is used up.
  const threshold = Math.min(failureLimit < 0 ? (count ?? MOST_SAMPLES) : failureLimit + 1, MOST_SAMPLES);
  const inArgo = failureLimit < 0 ? 'only when its count is used up' : `at ${failureLimit + 1} in all`;
  if (failureLimit !== 0)
    report.differs([...at, 'failureLimit'], `Sluice fails at ${threshold} bad samples in a row, Argo ${inArgo}`);
  return threshold;
}

function warnOfBackground(longestWait: number, samples: number | undefined, report: Report, at: Path): void {
  if (samples !== undefined)
    report.differs(at, `Sluice measures to the end of the steps, and Argo stops after ${samples}`);
  if (longestWait > NOTICEABLE_SECONDS) {
    const remedy = 'shorten it, or keep progressDeadlineSeconds above that';
    report.differs(at, `each step waits for a good sample of its own, which can take ${longestWait} s; ${remedy}`);
  }
}
