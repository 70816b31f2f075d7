/** Decide: what a running release does in each stage. */
import type { Situation } from '../observe/situation.ts';
import type { Decision, Open, Stages } from './decision.ts';
import { aborted, aborting, reverting } from './going-back.ts';
import { leaving } from './leaving.ts';
import { promoting, rolling } from './promoting.ts';
import { starting } from './starting.ts';
import { steppingBack } from './stepping-back.ts';
import { stepping } from './stepping.ts';
import { TWIN_STAGES } from './twin-stages.ts';

const STAGES: Stages = {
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
  return ((situation.twins ? TWIN_STAGES : STAGES)[stage] as (situation: Situation) => Decision)(situation);
}
