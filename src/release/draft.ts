/** What the planner gives back. */
import type { CheckTask } from '../api/checks.ts';
import type { Write } from '../api/cluster.ts';
import type { Status } from '../api/status.ts';
import type { Verdicts } from '../api/verdicts.ts';
import type { News } from './news.ts';

export interface Plan {
  /** Written before anything else: it is the record of intent, and it fails if the snapshot's Rollout is stale. */
  status: Status;
  /** The Rollout's annotation of verdicts, where it must change. Written with the finalizer. */
  verdicts?: Verdicts;
  /** The batch labels of pods. Nothing waits for them, since a policy may refuse them. */
  labels: Write[];
  /** Whether there is something to undo. */
  finalizer: boolean;
  /** Each list is made in order and stops at its first failure; the others go on. */
  writes: Write[][];
  /** The checks that should take a sample now. */
  due: CheckTask[];
  news: News[];
  wakeAtMs?: number;
}

export interface Draft extends Partial<Plan> {
  status: Status;
  /** Nothing was decided, so what people have asked for still stands. */
  leavesRequests?: boolean;
}
