/** One sample of a check, and how it changes the check's status. */
import { MAX_MESSAGE_LENGTH, MAX_RECENT_VALUES } from '../api/checks.ts';
import type { CheckStatus, Comparison, ResolvedCheck } from '../api/checks.ts';
import { oneLine, shortened } from '../api/text.ts';

export interface Sample {
  /** Unchanged: the source has not been refreshed since the last sample, which therefore stands. */
  outcome: 'Good' | 'Bad' | 'Pending' | 'Unchanged' | 'NoData' | 'Error';
  message: string;
  value?: number;
  /** The outcome is the verdict, whatever the thresholds. */
  finished?: boolean;
  isAwaited?: boolean;
  /** Up to when its data goes, where the source says so. */
  dataUntilMs?: number;
  comparison?: Comparison;
}

export function foldSample(check: ResolvedCheck, previous: CheckStatus, sample: Sample, nowMs: number): CheckStatus {
  const { outcome, value, finished } = sample;
  const measuredAt = new Date(nowMs).toISOString();
  if (outcome === 'Unchanged' && (previous.state === 'Passed' || previous.state === 'Pending')) {
    return { ...previous, measuredAt };
  }

  const { state, successes, failures, progress = '' } = counted(check, previous, sample);
  const isNumber = value !== undefined && Number.isFinite(value);
  const recent = isNumber
    ? [...(previous.recent ?? []), { time: measuredAt, value }].slice(-MAX_RECENT_VALUES)
    : previous.recent;
  const comparison = sample.comparison ?? previous.comparison;
  const awaitedAt = sample.isAwaited ? measuredAt : previous.awaitedAt;
  return {
    name: previous.name,
    scope: previous.scope,
    state,
    message: shortened(oneLine(sample.message), MAX_MESSAGE_LENGTH - progress.length) + progress,
    measuredAt,
    successes,
    failures,
    ...(value !== undefined && { value: formatValue(value) }),
    ...(finished && { finished }),
    ...(sample.isAwaited && { isAwaited: true }),
    ...(sample.dataUntilMs !== undefined && { dataUntil: new Date(Math.min(sample.dataUntilMs, nowMs)).toISOString() }),
    ...(awaitedAt && { awaitedAt }),
    ...(recent && { recent }),
    ...(comparison && { comparison }),
  };
}

interface Count {
  state: CheckStatus['state'];
  successes: number;
  failures: number;
  /** For the end of the message. */
  progress?: string;
}

function counted(
  check: ResolvedCheck,
  { successes = 0, failures = 0 }: CheckStatus,
  { outcome, finished }: Sample,
): Count {
  const { successThreshold, failureThreshold } = check;
  if (outcome === 'Good') {
    const good = { successes: Math.min(successes + 1, successThreshold), failures: 0 };
    if (finished || good.successes >= successThreshold) return { ...good, state: 'Passed' };
    return { ...good, state: 'Pending', progress: ` (good sample ${good.successes} of ${successThreshold})` };
  }
  if (outcome === 'Bad') {
    const bad = { successes: 0, failures: failures + 1 };
    if (finished) return { ...bad, state: 'Failed' };
    const state = bad.failures >= failureThreshold ? 'Failed' : 'Pending';
    return { ...bad, state, progress: ` (bad sample ${bad.failures} of ${failureThreshold})` };
  }
  if (outcome === 'Pending') return { state: 'Pending', successes: 0, failures };
  // Gaps in the data leave both counts alone, or a flaky source would keep a bad candidate from ever failing.
  return { state: outcome === 'Unchanged' ? 'Pending' : outcome, successes, failures };
}

export function formatValue(value: number): string {
  if (!Number.isFinite(value)) return value > 0 ? '+Inf' : '-Inf';
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));
}
