/** What the planner gives back. */
import type { CheckTask } from '../api/checks.ts';
import type { Write } from '../api/cluster.ts';
import type { Status } from '../api/status.ts';
import type { News } from './news.ts';

export interface Plan {
  /** Written before anything else: it is the record of intent, and it fails if the snapshot's Rollout is stale. */
  status: Status;
  /** Whether there is something to undo. */
  finalizer: boolean;
  /** Each list is made in order and stops at its first failure; the others go on. */
  writes: Write[][];
  /** The checks that should take a sample now. */
  due: CheckTask[];
  news: News[];
  wakeAtMs?: number;
}

export type Draft = Pick<Plan, 'status'> & Partial<Plan>;
