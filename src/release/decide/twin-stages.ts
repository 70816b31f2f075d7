/** What a release of one of two StatefulSets does in each stage. Its gates and checks are those of any release. */
import { timeOf } from '../../api/time.ts';
import type { Goal } from '../goals.ts';
import { pauseOf } from '../observe/freeze.ts';
import { hasChangedPlaces, twinsOf, type Situation } from '../observe/situation.ts';
import {
  end,
  goToStep,
  handOver,
  identifyStep,
  promote,
  reachStable,
  reachStep,
  switchAt,
} from '../state/transitions.ts';
import { AT_ZERO, nextAfterAbort, type Wait } from '../waits.ts';
import { checkWait, decidingChecks, findings, measurableAt, underChecks } from './checks.ts';
import type { Decision, Gate, Stages } from './decision.ts';
import { BEFORE_STEP_ENDS, firstClosed } from './gates.ts';
import { beforeFirstPod } from './starting.ts';
import { afterStep } from './stepping.ts';
import { withStandingApproval } from './verbs.ts';

const IDLE_UPDATED: Goal = { is: 'IdleUpdated' };

const BEFORE_EXCHANGE: Gate[] = [
  { passedBy: ['going back'], waitsFor: pauseOf },
  { passedBy: ['going back', 'skip'], waitsFor: equalSize },
];

export const TWIN_STAGES: Stages = {
  Starting: (situation) => beforeFirstPod(situation, [stableLive(situation)]),
  Stepping: stepping,
  Promoting: promoting,
  Rolling: watching,
  Aborting: (situation) => ({ goals: [stableLive(situation)], next: reachStable(situation.release, situation.now) }),
  Aborted: aborted,
  Reverting: reverting,
  SteppingBack: reverting,
  Leaving: (situation) => ({
    goals: [{ is: 'Live', set: twinsOf(situation).live.name, previews: false }],
    next: end(situation.release, 'Abandoned', situation.now),
  }),
};

function stableLive(situation: Situation, previews = false): Goal {
  const { live, idle } = twinsOf(situation);
  return { is: 'Live', set: hasChangedPlaces(situation) ? idle.name : live.name, previews };
}

function candidateLive({ release }: Situation, previews = false): Goal {
  return { is: 'Live', set: release.twin ?? '', previews };
}

/** Every step has all the pods and no request, so steps differ only in their pauses and checks. */
function stepping(situation: Situation<'Stepping'>): Decision {
  const { terms, fleet, now } = situation;
  const release = { ...situation.release, measurableAt: measurableAt(situation) };
  const step = terms.steps[release.step - 1];
  const goals = [stableLive(situation, true), IDLE_UPDATED];
  const measured = { ...situation, release };
  if (terms.problem)
    return { goals: [stableLive(situation, true)], blockedBy: { for: 'Obstacle', message: terms.problem } };
  if (release.skipsSteps && !pauseOf(situation)) return { next: promote(release) };
  if (!step) return { next: goToStep(release, terms.steps.length) };
  if (release.state.stepDigest === undefined) return { next: identifyStep(release, step.digest) };
  if (fleet.replicas === 0) return underChecks(measured, { goals, blockedBy: AT_ZERO });
  if (!release.state.reached) return underChecks(measured, { goals, next: reachStep(release, now) });
  const approved = { ...situation, release: withStandingApproval(situation, release) };
  return underChecks(approved, { goals, gates: BEFORE_STEP_ENDS, next: afterStep(approved) });
}

/** The two change places, and the release stays open for an abort until the delay is over. */
function promoting(before: Situation<'Promoting'>): Decision {
  const situation = { ...before, release: { ...before.release, measurableAt: measurableAt(before) } };
  const { terms, release, nowMs } = situation;
  const found = release.skipsSteps ? undefined : findings(situation);
  const checked = (decision: Decision): Decision => (found ? underChecks(situation, decision, found) : decision);
  const { since } = twinsOf(situation).turns;
  const previews = !release.keepsPods;
  const goals = [candidateLive(situation, previews)];
  if (!hasChangedPlaces(situation)) {
    const readying = [stableLive(situation, previews), ...(release.keepsPods ? [] : [IDLE_UPDATED])];
    const wait = firstClosed(BEFORE_EXCHANGE, situation);
    // A pause or a freeze also keeps the template from a set that promote-full has sent here.
    if (wait) return checked({ goals: [stableLive(situation, true)], blockedBy: wait });
    const exchanging: Wait = { for: 'Router', message: 'changing places' };
    return checked({ goals: found?.failed ? readying : [...readying, ...goals], restsOn: exchanging });
  }
  if (release.state.switchedAt !== since) return { next: switchAt(release, since) };
  const untilMs = Date.parse(since) + terms.scaleDownDelayMs;
  if (untilMs > nowMs) {
    const message = `${release.twin} has all requests; an abort takes them back until ${timeOf(untilMs)}`;
    return checked({ goals, restsOn: { for: 'ScaleDownDelay', message, untilMs }, changesAtMs: untilMs });
  }
  const isWatched = decidingChecks(situation, 'AfterPromotion').length > 0 && !release.skipsSteps;
  return checked({ goals, next: handOver({ ...release, onlyWatched: isWatched || undefined }, isWatched) });
}

function equalSize(situation: Situation): Wait | undefined {
  const { live, idle } = twinsOf(situation);
  if (idle.fleet.replicas >= live.fleet.replicas) return undefined;
  const sizes = `${idle.name} has ${idle.fleet.replicas} replicas and ${live.name} has ${live.fleet.replicas}`;
  return { for: 'Replicas', message: `${sizes}; scale it up, or skip` };
}

/** The checks after the promotion. Until they have passed, the other set stays as it is. */
function watching(situation: Situation<'Rolling'>): Decision {
  const { terms, now } = situation;
  const release = { ...situation.release, promotedAt: situation.release.promotedAt ?? now };
  const watched = { ...situation, release };
  const goals = [candidateLive(situation)];
  const found = findings(watched);
  const unproven = release.state.checksLate && terms.active ? (found.failed ?? found.undecided) : undefined;
  if (!unproven) return { goals, next: end(release, 'Succeeded', now) };
  return underChecks(watched, { goals, restsOn: checkWait(watched, unproven, Date.parse(release.promotedAt)) }, found);
}

/** The idle set keeps the aborted version, with no request, until its template changes. */
function aborted(situation: Situation<'Aborted'>): Decision {
  const { terms, release, now } = situation;
  const goals = [stableLive(situation)];
  const isOver = !terms.active || release.keepsPods;
  return isOver
    ? { goals, next: end(release, 'Aborted', now) }
    : { goals, restsOn: nextAfterAbort(release.reason, false) };
}

function reverting(situation: Situation): Decision {
  const { terms, release, now } = situation;
  return {
    goals: [stableLive(situation), ...(terms.active ? [IDLE_UPDATED] : [])],
    next: end(release, 'RolledBack', now),
  };
}
