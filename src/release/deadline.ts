/** The progress deadline: how long a release has waited on pods or routers without getting further. */
import { isAdvancing } from '../api/rollout.ts';
import type { Release } from '../api/status.ts';
import { withoutHold } from '../workloads/hold.ts';
import { isFrozen, timeOf, type Bound, type Situation } from './situation.ts';
import { countsAgainstDeadline, type Wait } from './waits.ts';

const DEFAULT_SECONDS = 600;
/** Pods that break again within this time have not recovered. */
const RECOVERY_MS = 60_000;
const RELAPSES_OF_A_FLAP = 2;

export function deadlineMs({ rollout, workload, hold }: Bound): number {
  const own = withoutHold(workload, hold).spec.progressDeadlineSeconds;
  return (rollout.spec.progressDeadlineSeconds ?? own ?? DEFAULT_SECONDS) * 1000;
}

type Clock = NonNullable<Release['trouble']>;

/** The clock after a pass that ends in this wait. */
export function nextTrouble(situation: Situation, wait: Wait): Clock | undefined {
  const { release, reverted, stable, candidate, now, nowMs } = situation;
  const clock = release.trouble;
  const forward = !reverted && isAdvancing(release.stage);
  if (forward && isFrozen(situation)) return undefined;
  const best = (forward ? candidate : stable).available;
  const isStuck = countsAgainstDeadline(wait);
  // No pass is due when it expires, so removing it would be a write with no cause.
  if (!isStuck && clock?.clearedAt && failsAtMs(situation, clock) === undefined) return clock;
  if (!clock || recoversAtMs(situation, clock) <= nowMs) return isStuck ? { since: now, best } : undefined;
  // Even a full recovery is remembered, or pods that flap together would start the clock anew each time.
  if (best > clock.best) return { since: now, best, clearedAt: isStuck ? undefined : now };
  if (!isStuck) return { ...clock, clearedAt: clock.clearedAt ?? now };
  return clock.clearedAt ? stuckAgain(situation, clock, wait, best) : clock;
}

/** The release is stuck again before it has counted as recovered. */
function stuckAgain(situation: Situation, clock: Clock, wait: Wait, best: number): Clock {
  const { now, nowMs, fleet } = situation;
  // What the pods did before says nothing about an obstacle.
  if (wait.for === 'Obstacle') return { since: now, best };
  const relapsed = wait.for === 'Pods' && best < Math.min(clock.best, fleet.replicas);
  if (relapsed) return { ...clock, clearedAt: undefined, relapses: (clock.relapses ?? 0) + 1 };
  // Short waits with grace periods between them are progress, and must not add up to the deadline.
  const sinceMs = Math.max(Date.parse(clock.since), clock.relapses ? 0 : nowMs - deadlineMs(situation) / 2);
  return { ...clock, clearedAt: undefined, since: timeOf(sinceMs) };
}

/** When pods that are well now count as recovered. NaN while they are not well. */
export function recoversAtMs(bound: Bound, trouble: Release['trouble']): number {
  return Date.parse(trouble?.clearedAt ?? '') + Math.min(RECOVERY_MS, deadlineMs(bound) / 2);
}

/** When the release fails unless it gets further. Pods that keep breaking fail it even in a moment of health. */
export function failsAtMs(bound: Bound, trouble: Release['trouble']): number | undefined {
  const running = trouble && (!trouble.clearedAt || (trouble.relapses ?? 0) >= RELAPSES_OF_A_FLAP);
  return running ? Date.parse(trouble.since) + deadlineMs(bound) : undefined;
}
