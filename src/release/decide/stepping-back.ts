/** SteppingBack: under rollback-in-batch a revert takes the steps, whose counts are of the pods that it has to take back. */
import { shareOf } from '../../api/rollout.ts';
import type { Goal } from '../goals.ts';
import type { Situation } from '../observe/situation.ts';
import { reachStep, revert, stepBack } from '../state/transitions.ts';
import type { Decision } from './decision.ts';
import { BEFORE_STEP_BACK_ENDS } from './gates.ts';
import { withStandingApproval } from './verbs.ts';

export function steppingBack(situation: Situation<'SteppingBack'>): Decision {
  const { terms, now } = situation;
  const { state, step: number } = situation.release;
  const step = terms.steps[number - 1];
  if (!step || !goesBackInBatches(situation)) return { next: revert(situation.release) };
  const goals: Goal[] = [
    { is: 'PartlyReverted', remaining: Math.max(state.pods - shareOf(step.replicas, state.pods), 0) },
  ];
  if (!state.reached) return { goals, next: reachStep(situation.release, now) };
  const release = withStandingApproval(situation, situation.release);
  const next = number === terms.steps.length ? revert(release) : stepBack(release, number + 1, state);
  return { goals, release, gates: BEFORE_STEP_BACK_ENDS, next };
}

/** Batches protect only pods that serve, and need a Rollout to approve them in. Otherwise the way back is the quick one. */
export function goesBackInBatches({ terms, release, routing, inPlace, fleet, others }: Situation): boolean {
  const isAsked = terms.revertsInBatches && terms.active && !terms.problem && !release.skipsSteps;
  const isPlain = inPlace && !routing && !release.sharedRoute && !release.wroteBack;
  return isAsked && isPlain && fleet.capacity > 0 && others.ready > 0;
}
