/** What a release must pass before its first pod, and before each step ends. The first gate that is closed is its wait. */
import { describeProblem } from '../api/problems.ts';
import { pauseSecondsOf, stepsOf } from '../api/rollout.ts';
import type { Release } from '../api/status.ts';
import { rolloutProblems } from '../api/validation.ts';
import { nextOpenMs } from '../api/windows.ts';
import { unselected } from '../traffic/services.ts';
import { obstacleTo } from '../traffic/wiring.ts';
import { describeCheck, findings } from './checks.ts';
import { deadlineMs } from './deadline.ts';
import { awaitsRollout, isEmpty, isFrozen, timeOf, type Situation } from './situation.ts';
import { AT_ZERO, NO_ROLLOUT, PAUSED, withNote, type Wait } from './waits.ts';

/** The ways past a gate. Going back is an undo to a revision that was once stable, or a return within rollbackWindow. */
const WAYS_PAST = {
  'going back': ({ goesBack }: Release) => goesBack,
  'promote-full': ({ skipsSteps }: Release) => skipsSteps,
  skip: ({ waived }: Release) => waived,
};

interface Gate {
  passedBy: (keyof typeof WAYS_PAST)[];
  /** Undefined when the gate is open. */
  waitsFor: (situation: Situation) => Wait | undefined;
}

export const BEFORE_FIRST_POD: Gate[] = [
  { passedBy: [], waitsFor: restoredRollout },
  { passedBy: ['going back'], waitsFor: validRollout },
  { passedBy: ['going back', 'promote-full'], waitsFor: replicas },
  { passedBy: ['going back', 'skip'], waitsFor: releaseWindow },
  { passedBy: ['going back'], waitsFor: resume },
  { passedBy: ['going back', 'promote-full'], waitsFor: stableRevision },
  { passedBy: ['going back', 'promote-full'], waitsFor: usableRoutes },
];

/** Asked once the step has its pods and traffic. Going back and promote-full take no step, and so never get here. */
export const BEFORE_STEP_ENDS: Gate[] = [
  { passedBy: [], waitsFor: resume },
  { passedBy: [], waitsFor: pauseOrApproval },
  { passedBy: ['skip'], waitsFor: passedChecks },
];

export function firstClosed(gates: Gate[], situation: Situation): Wait | undefined {
  for (const { passedBy, waitsFor } of gates) {
    const wait = passedBy.some((way) => WAYS_PAST[way](situation.release)) ? undefined : waitsFor(situation);
    if (wait) return { ...wait, skippable: passedBy.includes('skip') || undefined };
  }
  return undefined;
}

function restoredRollout(situation: Situation): Wait | undefined {
  return awaitsRollout(situation) ? NO_ROLLOUT : undefined;
}

/** No webhook of today lets an invalid Rollout in, but one may have been stored before. */
export function validRollout({ rollout }: Situation): Wait | undefined {
  const [problem] = rolloutProblems(rollout);
  return problem && { for: 'Obstacle', message: describeProblem(problem) };
}

function replicas({ fleet }: Situation): Wait | undefined {
  return fleet.replicas === 0 ? withNote(AT_ZERO, '; the release waits for replicas, or for promote-full') : undefined;
}

function releaseWindow({ rollout, nowMs }: Situation): Wait | undefined {
  const opensMs = nextOpenMs(rollout.spec.releaseWindows ?? [], nowMs);
  if (opensMs <= nowMs) return undefined;
  return { for: 'Window', message: `the next release window opens at ${timeOf(opensMs)}`, untilMs: opensMs };
}

function resume(situation: Situation): Wait | undefined {
  return isFrozen(situation) ? PAUSED : undefined;
}

function stableRevision({ stable, stableTemplate }: Situation): Wait | undefined {
  if (stableTemplate || !isEmpty(stable)) return undefined;
  return {
    for: 'Obstacle',
    message: 'nothing is left of the stable revision; apply its template, or use promote-full',
  };
}

function usableRoutes(situation: Situation): Wait | undefined {
  const scene = situation.routing && { ...situation, state: situation.routing };
  const obstacle = scene && (obstacleTo(scene) ?? unselected(scene));
  return obstacle ? { for: 'Obstacle', message: obstacle } : undefined;
}

function pauseOrApproval(situation: Situation): Wait | undefined {
  const endsMs = pauseEndsMs(situation);
  if (endsMs <= situation.nowMs) return undefined;
  if (endsMs < Infinity) return { for: 'Pause', message: `paused until ${timeOf(endsMs)}`, untilMs: endsMs };
  const command = `kubectl annotate rollout ${situation.rollout.metadata.name} sluice.dev/approve=true`;
  return { for: 'Approval', message: `waiting for approval: ${command}`, command };
}

function passedChecks(situation: Situation): Wait | undefined {
  const { undecided } = findings(situation);
  const untilMs = pauseEndsMs(situation) + deadlineMs(situation);
  return undecided && { for: 'Check', message: describeCheck(undecided), untilMs };
}

/** Infinity while the step waits for approval. */
function pauseEndsMs({ rollout, release }: Situation): number {
  const steps = stepsOf(rollout);
  const step = steps[release.step - 1];
  const seconds = step ? pauseSecondsOf(step, release.step === steps.length, release.style) : Infinity;
  const timedMs = release.pausedAt ? Date.parse(release.pausedAt) + seconds * 1000 : Infinity;
  return Math.min(timedMs, release.approvedAt ? Date.parse(release.approvedAt) : Infinity);
}
