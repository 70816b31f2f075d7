/** What a stage decides: goals to reach, then gates to pass, and then what the release becomes. It names no write. */
import type { CheckStatus, CheckTask } from '../../api/checks.ts';
import type { Stage } from '../../api/status.ts';
import type { Goal } from '../goals.ts';
import type { Situation } from '../observe/situation.ts';
import type { Release } from '../state/release.ts';
import type { Wait } from '../waits.ts';

export type Open = Exclude<Stage, 'Ended'>;
export type Stages = { [In in Open]: (situation: Situation<In>) => Decision };

export type Decision = Meanwhile &
  (
    | { /** Once the goals are reached and the gates are open. */ next: Release; gates?: Gate[] }
    | { /** Once the goals are reached. */ restsOn: Wait }
    | { /** Whether they are or not. */ blockedBy: Wait }
  );

interface Meanwhile {
  /** In order. With none, nothing is written. */
  goals?: Goal[];
  /** The release until then, if the stage has something to note in it. */
  release?: Release;
  /** Only while checks run. */
  findings?: Findings;
  /** When the decision would differ although nothing has changed. */
  changesAtMs?: number;
}

export interface Gate {
  /** Going back is an undo to a revision that was once stable, or a return within rollbackWindow. */
  passedBy: ('going back' | 'promote-full' | 'skip')[];
  /** Undefined when the gate is open. */
  waitsFor: (situation: Situation) => Wait | undefined;
}

export interface Findings {
  statuses: CheckStatus[];
  due: CheckTask[];
  nextMs?: number;
  failed?: CheckStatus;
  /** One that has not yet passed on a sample from this step. */
  undecided?: CheckStatus;
}
