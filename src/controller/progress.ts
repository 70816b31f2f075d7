/** A status that records a decision is written at once. One that only reports how far the pods have got can wait. */
import { same } from '../api/json.ts';
import { stallOf } from '../api/rollout.ts';
import type { Status, Waiting } from '../api/status.ts';
import { lastReported, withoutPodCounts } from '../kruise/step-status.ts';
import type { Plan } from '../release/report/report.ts';

/** Every pod changes the counts and the message, and a write for each would cost more than the release itself. */
const DELAY_MS = 1000;
/** An API server that is slow to store a status is sent fewer. */
const DELAY_IN_WRITES = 30;
const LONGEST_DELAY_MS = 5000;
/** Kubernetes looks at a new workload at once, unless hundreds have come with it. Statuses would then only slow it down. */
const UNSEEN_DELAY_MS = 30_000;

type Planned = Pick<Plan, 'status' | 'news' | 'workloadIsUnseen'>;

const WATCHED: (Waiting['for'] | undefined)[] = ['Approval', 'Config', 'Freeze', 'Group'];
/** Those that only describe a workload at rest. Any other, such as a route or a policy, is acted on. */
const PLAIN_FIELDS = [
  'observedGeneration',
  'phase',
  'message',
  'conditions',
  'currentStepIndex',
  'currentStepState',
  'canaryStatus',
  'blueGreenStatus',
];

/** Mere progress waits a moment for the next change, which takes it along. Losing this state changes only timing. */
export class Postponements {
  readonly #dueAtMs = new Map<string, number>();
  #lastWriteMs = 0;

  /** Whether the planned status is left for a later pass, which is then due at `dueAtMs`. */
  postpones(key: string, stored: Status, { status, news, workloadIsUnseen }: Planned, nowMs: number): boolean {
    const usualMs = Math.min(Math.max(this.#lastWriteMs * DELAY_IN_WRITES, DELAY_MS), LONGEST_DELAY_MS);
    const dueAtMs = Math.min(
      this.#dueAtMs.get(key) ?? Infinity,
      nowMs + (workloadIsUnseen ? UNSEEN_DELAY_MS : usualMs),
    );
    const mayWait = nowMs < dueAtMs && news.length === 0 && !same(stored, status) && isMereProgress(stored, status);
    if (mayWait) this.#dueAtMs.set(key, dueAtMs);
    else this.forget(key);
    return mayWait;
  }

  dueAtMs(key: string): number | undefined {
    return this.#dueAtMs.get(key);
  }

  noteWrite(tookMs: number): void {
    this.#lastWriteMs = tookMs;
  }

  forget(key: string): void {
    this.#dueAtMs.delete(key);
  }
}

/** Whether the two differ in nothing that a later pass could not work out again from the cluster. */
export function isMereProgress(before: Status, after: Status): boolean {
  if (before.phase === undefined) return awaitsFirstPods(after);
  return (after.phase === 'Progressing' || awaitsFirstPods(after)) && same(decisionsOf(before), decisionsOf(after));
}

/** A Rollout usually comes with its workload, which Kubernetes is about to start. */
function awaitsFirstPods(status: Status): boolean {
  const isPlain = Object.entries(status).every(([field, value]) => value === undefined || PLAIN_FIELDS.includes(field));
  return isPlain && status.phase === 'Healthy' && !stallOf(status) && lastReported(status).stableLabel === undefined;
}

function decisionsOf(status: Status): object {
  const { release, conditions = [] } = status;
  return {
    ...status,
    message: null,
    timelines: null,
    // People, pipelines and the rest of a group act on these, so they never wait.
    waiting: WATCHED.includes(status.waiting?.for) && status.waiting?.for,
    conditions: conditions.map((condition) =>
      condition.type === 'Stalled' ? condition : { ...condition, message: null },
    ),
    release: { ...release, trouble: release?.trouble && { ...release.trouble, since: null, best: null } },
    ...withoutPodCounts(status),
  };
}
