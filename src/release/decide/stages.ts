/** Decide: what a running release does in each stage. */
import type { Stage } from '../../api/status.ts';
import type { Situation } from '../observe/situation.ts';
import type { Decision } from './decision.ts';
import { aborted, aborting, reverting } from './going-back.ts';
import { leaving } from './leaving.ts';
import { promoting, rolling } from './promoting.ts';
import { starting } from './starting.ts';
import { steppingBack } from './stepping-back.ts';
import { stepping } from './stepping.ts';

type Open = Exclude<Stage, 'Ended'>;

const STAGES: { [In in Open]: (situation: Situation<In>) => Decision } = {
  Starting: starting,
  Stepping: stepping,
  Promoting: promoting,
  Rolling: rolling,
  SteppingBack: steppingBack,
  Aborting: aborting,
  Aborted: aborted,
  Reverting: reverting,
  Leaving: leaving,
};

export function decide(situation: Situation, stage: Open): Decision {
  // The compiler cannot see that the stage is the situation's own.
  return (STAGES[stage] as (situation: Situation) => Decision)(situation);
}
