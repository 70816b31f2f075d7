/** Stepping: the step's pods and traffic, and then the gates that end it. */
import { doubtOfRouters } from '../../traffic/wiring.ts';
import { emptiesStable, type Split } from '../goals.ts';
import { freezeWait, isPaused } from '../observe/freeze.ts';
import { trafficContext } from '../observe/routing.ts';
import type { Situation } from '../observe/situation.ts';
import type { Release } from '../state/release.ts';
import { goToStep, identifyStep, loseStep, promote, reachStep } from '../state/transitions.ts';
import { AT_ZERO, REPLACING } from '../waits.ts';
import { findings, measurableAt, underChecks } from './checks.ts';
import type { Decision } from './decision.ts';
import { fittingStep } from './edited-steps.ts';
import { inPlaceOfLeftovers, lacksRoom, noFurther, shutsOutLeftovers } from './exposures.ts';
import { stableAlone, standStill, stepExposure } from './exposures.ts';
import { BEFORE_EMPTY_STEP_ENDS, BEFORE_STEP_ENDS, BEFORE_STEP_IS_REACHED } from './gates.ts';
import { withStandingApproval } from './verbs.ts';

export function stepping(situation: Situation<'Stepping'>): Decision {
  const { terms, release } = situation;
  const step = terms.steps[release.step - 1];
  if (release.skipsSteps && !isPaused(situation)) return { next: promote(release) };
  if (terms.problem) return stopped(situation, terms.problem);
  const { stepDigest } = release.state;
  const freeze = freezeWait(situation);
  // An edit of the steps would give the candidate more pods.
  if (freeze && stepDigest !== step?.digest)
    return underChecks(situation, { goals: [standStill(situation)], blockedBy: freeze });
  if (step && stepDigest === undefined) return { next: identifyStep(release, step.digest) };
  // An approval was for the pods and traffic that the step had then, so whichever step takes its place begins afresh.
  if (!step || stepDigest !== step.digest) return { next: goToStep(release, fittingStep(situation)) };
  if (release.sameTemplate) return withSameTemplate(situation);
  // The time in which a router did not have the step tried nothing.
  if (release.state.reached && isRefusedByRouter(situation)) return { next: loseStep(release) };
  const noRoom = lacksRoom(situation, step);
  if (noRoom) return stopped(situation, noRoom);
  const exposure = stepExposure(situation, step);
  const liftsPin = emptiesStable(situation, exposure) && !isPaused(situation);
  if (liftsPin && shutsOutLeftovers(situation)) return replacingLeftovers(situation);
  return takeStep(situation, exposure);
}

function isRefusedByRouter(situation: Situation): boolean {
  const { routing } = situation;
  return Boolean(routing?.route && doubtOfRouters(trafficContext(situation, routing), routing.route)?.isRefusal);
}

function takeStep(situation: Situation<'Stepping'>, exposure: Split): Decision {
  const release = { ...situation.release, measurableAt: measurableAt(situation), podsAllowed: exposure.candidates };
  return release.state.reached
    ? atStep({ ...situation, release: withStandingApproval(situation, release) }, exposure)
    : towardsStep({ ...situation, release }, exposure);
}

function towardsStep(situation: Situation<'Stepping'>, exposure: Split): Decision {
  const { release, fleet, now } = situation;
  const found = findings(situation);
  const goals = [found.failed ? noFurther(situation, exposure) : exposure];
  const decision =
    fleet.replicas === 0
      ? { goals, blockedBy: AT_ZERO }
      : { goals, gates: BEFORE_STEP_IS_REACHED, next: reachStep(release, now) };
  return underChecks(situation, decision, found);
}

/** The exposure is still the goal, so that a pod which goes is replaced, and no step ends without it. */
function atStep(situation: Situation, exposure: Split): Decision {
  const { fleet } = situation;
  if (fleet.replicas === 0) return underChecks(situation, { goals: [exposure], blockedBy: AT_ZERO });
  return underChecks(situation, { goals: [exposure], gates: BEFORE_STEP_ENDS, next: afterStep(situation) });
}

export function afterStep({ terms, release }: Situation): Release {
  return release.step === terms.steps.length ? promote(release) : goToStep(release, release.step + 1);
}

/** No pod and no request moves, and the pauses are as ever. */
function withSameTemplate(situation: Situation<'Stepping'>): Decision {
  const goals = [stableAlone(situation, { settlesForLess: false })];
  if (!situation.release.state.reached) return { goals, next: reachStep(situation.release, situation.now) };
  const release = withStandingApproval(situation, situation.release);
  return { goals, release, gates: BEFORE_EMPTY_STEP_ENDS, next: afterStep({ ...situation, release }) };
}

/** The step cannot be taken. What the candidate has stays as it is, and its checks go on. */
function stopped(situation: Situation<'Stepping'>, message: string): Decision {
  const lost = { ...situation, release: loseStep(situation.release) };
  return underChecks(lost, { goals: [standStill(situation)], blockedBy: { for: 'Obstacle', message } });
}

export function replacingLeftovers(situation: Situation): Decision {
  const decision = { goals: [inPlaceOfLeftovers(situation)], restsOn: REPLACING };
  return situation.release.skipsSteps ? decision : underChecks(situation, decision);
}
