/** What a release can wait for. Its message, `status.waiting` and the deadline's clock all come from this. */
import type { Waiting } from '../api/status.ts';

export interface Wait {
  for: Waiting['for'];
  message: string;
  /** When the next pass is due, if no event comes first. */
  untilMs?: number;
  /** The command that ends it. The message has it too. */
  command?: string;
  /** It is a gate that the verb skip gets past. */
  skippable?: boolean;
}

/** Who or what ends each kind of wait. */
const ENDED_BY: Record<Wait['for'], 'cluster' | 'clock' | 'timer' | 'checks' | 'person'> = {
  Pods: 'cluster',
  Router: 'cluster',
  // An object that never stops changing must not hold a release up in silence.
  Config: 'cluster',
  Obstacle: 'cluster',
  // These end at a time that the user has set, which `status.waiting` shows.
  Pause: 'clock',
  Window: 'clock',
  Freeze: 'clock',
  // These are Sluice's own, while traffic is being moved.
  Grace: 'timer',
  ScaleDownDelay: 'timer',
  Check: 'checks',
  Approval: 'person',
  Resume: 'person',
  Decision: 'person',
  Replicas: 'person',
  Workload: 'person',
  Rollout: 'person',
  // The member that is behind has a deadline of its own.
  Group: 'person',
};

export const PAUSED: Wait = { for: 'Resume', message: 'paused by spec.strategy.paused' };
export const NO_ROLLOUT: Wait = { for: 'Rollout', message: 'waiting for the Rollout to be restored' };
export const RECORDING: Wait = { for: 'Pods', message: 'recording the decision' };
export const RESIZING: Wait = { for: 'Pods', message: 'resizing' };
export const REPLACING: Wait = { for: 'Pods', message: 'replacing the pods of an earlier template' };
export const GRACE: Wait = { for: 'Grace', message: 'giving the routers gracePeriodSeconds to apply the last change' };
export const AT_ZERO: Wait = { for: 'Replicas', message: 'the workload is scaled to 0' };

export function countsAgainstDeadline(wait: Wait): boolean {
  return ENDED_BY[wait.for] === 'cluster';
}

export function isTimer(wait: Wait): boolean {
  return ENDED_BY[wait.for] === 'timer';
}

export function withNote(wait: Wait, note: string): Wait {
  return { ...wait, message: wait.message + note };
}

export function published(wait: Wait): Waiting {
  // A grace period starts anew with each change, and a check's time is only its deadline.
  const hasFixedEnd = ENDED_BY[wait.for] === 'clock' || wait.for === 'ScaleDownDelay';
  const until = hasFixedEnd && wait.untilMs !== undefined ? new Date(wait.untilMs).toISOString() : undefined;
  return { for: wait.for, until, command: wait.command, skippable: wait.skippable };
}

/** What an aborted release waits for. */
export function nextAfterAbort(reason: string | undefined, wroteBack: boolean): Wait {
  const next = wroteBack
    ? 'The stable template was written back. Change it, retry, or abort again to close the release'
    : 'Change the template, or retry';
  return { for: 'Decision', message: `${reason}. ${next}` };
}
