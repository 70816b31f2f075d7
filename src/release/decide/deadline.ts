/** What becomes of a wait that lasts: it aborts the release, or stalls it. */
import { isAdvancing } from '../../api/rollout.ts';
import { withoutHold } from '../../workloads/hold.ts';
import type { Observation } from '../observe/observation.ts';
import { isPaused } from '../observe/freeze.ts';
import type { Situation } from '../observe/situation.ts';
import type { DeadlineClock, Release } from '../state/release.ts';
import { abort } from '../state/transitions.ts';
import { countsAgainstDeadline, type Wait } from '../waits.ts';
import { failsAtMs, nextClock, recoversAtMs } from './clock.ts';

const DEFAULT_SECONDS = 600;

/** Why a release needs a person. */
export type Stall = 'Blocked' | 'CheckFailed' | 'NoEvidence' | 'ProgressDeadlineExceeded';

export interface TimedWait {
  /** With its clock. */
  release: Release;
  wait: Wait;
  stalled: Stall | undefined;
  /** When the clock would say something else. */
  changesAtMs: number;
}

export function deadlineMs({ terms, workload, hold }: Observation): number {
  return (terms.deadlineSeconds ?? withoutHold(workload, hold).spec.progressDeadlineSeconds ?? DEFAULT_SECONDS) * 1000;
}

/** Waiting for a broken stable revision would block its fix, or the deletion of the Rollout. */
export function stableIsStuck(situation: Situation): boolean {
  const { stable, fleet, release, nowMs } = situation;
  const isOverdue = failsAtMs(release.turn.clock, deadlineMs(situation)) <= nowMs;
  // With stable at full size, what is being waited for is the draining of other pods, which no skip waives.
  const isWaived = Boolean(release.turn.waived) && stable.available < fleet.replicas;
  return isOverdue || isWaived || stable.pods.some((pod) => pod.broken);
}

export function underDeadline(
  situation: Situation,
  wait: Wait,
  hasFailedCheck: boolean,
): TimedWait | { next: Release } {
  const { terms, nowMs, candidate } = situation;
  const limitMs = deadlineMs(situation);
  const clock = clockAfter(situation, wait, limitMs);
  const release = { ...situation.release, turn: { ...situation.release.turn, clock } };
  const isOverdue = failsAtMs(clock, limitMs) <= nowMs;
  const cause = isOverdue && clock?.is === 'Recovering' ? 'the pods keep becoming unready' : wait.message;
  const noProgress = `no progress for ${limitMs / 1000} s: ${cause}`;
  if (isAdvancing(release.state) && !release.goesBack && terms.abortsOnFailure) {
    const looping = wait.for === 'Pods' && candidate.pods.find((pod) => pod.crashLooping);
    if (looping) return { next: abort(release, `pod ${looping.name}: ${looping.state}`) };
    if (isOverdue) return { next: abort(release, noProgress) };
  }
  const expired = isOverdue ? 'ProgressDeadlineExceeded' : lackOfEvidence(wait, nowMs);
  return {
    release,
    wait: expired ? { ...wait, message: noProgress } : wait,
    stalled: expired ?? immediateStall(wait, hasFailedCheck),
    changesAtMs: isOverdue ? recoversAtMs(clock, limitMs) : failsAtMs(clock, limitMs),
  };
}

function clockAfter(situation: Situation, wait: Wait, limitMs: number): DeadlineClock | undefined {
  const { release, reverted, stable, candidate, fleet, nowMs } = situation;
  const goesForward = !reverted && isAdvancing(release.state);
  if (goesForward && isPaused(situation)) return undefined;
  return nextClock(release.turn.clock, {
    stuckOn: countsAgainstDeadline(wait) ? wait.for : undefined,
    available: (goesForward ? candidate : stable).available,
    replicas: fleet.replicas,
    nowMs,
    deadlineMs: limitMs,
  });
}

function lackOfEvidence(wait: Wait, nowMs: number): Stall | undefined {
  return wait.for === 'Check' && (wait.untilMs ?? Infinity) <= nowMs ? 'NoEvidence' : undefined;
}

function immediateStall(wait: Wait, hasFailedCheck: boolean): Stall | undefined {
  if (wait.for === 'Obstacle') return 'Blocked';
  return hasFailedCheck ? 'CheckFailed' : undefined;
}
