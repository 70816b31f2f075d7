/** What a release must pass once it has reached its goal. The first gate that is closed is its wait. */
import { commandFor } from '../../api/requests.ts';
import { pauseSecondsOf } from '../../api/rollout.ts';
import { timeOf } from '../../api/time.ts';
import { nextOpenMs } from '../../api/windows.ts';
import { unselected } from '../../traffic/services.ts';
import { obstacleTo } from '../../traffic/wiring.ts';
import { isEmpty } from '../../workloads/counts.ts';
import { pauseOf } from '../observe/freeze.ts';
import { awaitsRollout } from '../observe/observation.ts';
import { trafficContext } from '../observe/routing.ts';
import { findSharedRoute } from '../observe/shared-route.ts';
import { isSettling, type Situation } from '../observe/situation.ts';
import { reachedOf } from '../state/release.ts';
import { AT_ZERO, GRACE, NO_ROLLOUT, PAUSED, withNote, type Wait } from '../waits.ts';
import { checkWait, clearedAt, findings } from './checks.ts';
import { configuredPods, settledConfig } from './config.ts';
import type { Gate } from './decision.ts';
import { gatheredGroup, groupAtStep } from './group.ts';

export const BEFORE_FIRST_POD: Gate[] = [
  { passedBy: [], waitsFor: restoredRollout },
  { passedBy: ['going back'], waitsFor: currentPolicy },
  { passedBy: ['going back'], waitsFor: validRollout },
  { passedBy: ['going back'], waitsFor: settledConfig },
  { passedBy: ['going back', 'promote-full'], waitsFor: replicas },
  { passedBy: ['going back', 'skip'], waitsFor: releaseWindow },
  { passedBy: ['going back'], waitsFor: pauseOf },
  { passedBy: ['going back', 'promote-full'], waitsFor: stableRevision },
  { passedBy: ['going back', 'promote-full'], waitsFor: usableRoutes },
  { passedBy: ['going back', 'promote-full'], waitsFor: gatheredGroup },
];

/** Asked only once those are open, so that a verdict is about the moment of the start. */
export const CHECKS_BEFORE_START: Gate = { passedBy: ['going back'], waitsFor: checksBeforeStart };

/** A step's pause, its approval and the samples that count for it all date from this. */
export const BEFORE_STEP_IS_REACHED: Gate[] = [
  { passedBy: [], waitsFor: configuredPods },
  { passedBy: [], waitsFor: routeInForce },
];

/** Going back and promote-full take no step, and so never get here. */
export const BEFORE_STEP_ENDS: Gate[] = [
  { passedBy: [], waitsFor: pauseOf },
  { passedBy: [], waitsFor: configuredPods },
  { passedBy: [], waitsFor: pauseOrApproval },
  { passedBy: ['skip'], waitsFor: passedChecks },
  { passedBy: [], waitsFor: groupAtStep },
];

/** No freeze and no check stands in the way of going back. */
export const BEFORE_STEP_BACK_ENDS: Gate[] = [
  { passedBy: [], waitsFor: ({ terms }) => (terms.paused ? PAUSED : undefined) },
  { passedBy: [], waitsFor: pauseOrApproval },
];

/** With no new pod, there is nothing for a check to judge. */
export const BEFORE_EMPTY_STEP_ENDS = BEFORE_STEP_ENDS.filter(({ waitsFor }) => waitsFor !== passedChecks);

/** In blue-green style, before the delay for which stable is kept begins. */
export const BEFORE_DELAY: Gate[] = [{ passedBy: [], waitsFor: settledRouters }];

export const BEFORE_HAND_OVER: Gate[] = [{ passedBy: ['going back'], waitsFor: pauseOf }];

export function firstClosed(gates: Gate[], situation: Situation): Wait | undefined {
  const { goesBack, skipsSteps, turn } = situation.release;
  const taken = { 'going back': goesBack, 'promote-full': skipsSteps, skip: turn.waived };
  for (const { passedBy, waitsFor } of gates) {
    const wait = passedBy.some((way) => taken[way]) ? undefined : waitsFor(situation);
    if (wait) return { ...wait, skippable: passedBy.includes('skip') || wait.skippable };
  }
  return undefined;
}

function restoredRollout(situation: Situation): Wait | undefined {
  return awaitsRollout(situation) ? NO_ROLLOUT : undefined;
}

function validRollout({ terms }: Situation): Wait | undefined {
  return terms.problem ? { for: 'Obstacle', message: terms.problem } : undefined;
}

function replicas({ fleet }: Situation): Wait | undefined {
  return fleet.replicas === 0 ? withNote(AT_ZERO, '; the release waits for replicas, or for promote-full') : undefined;
}

function releaseWindow({ terms, nowMs }: Situation): Wait | undefined {
  const opensMs = nextOpenMs(terms.windows, nowMs);
  if (opensMs <= nowMs) return undefined;
  return { for: 'Window', message: `the next release window opens at ${timeOf(opensMs)}`, untilMs: opensMs };
}

/** A release that takes another's place in one pass was planned under that one's policy. */
function currentPolicy({ governance }: Situation): Wait | undefined {
  return governance.hasNewerPolicy ? { for: 'Pods', message: 'taking up the current policy' } : undefined;
}

function stableRevision({ stable, stableTemplate }: Situation): Wait | undefined {
  if (stableTemplate || !isEmpty(stable)) return undefined;
  return {
    for: 'Obstacle',
    message: 'nothing is left of the stable revision; apply its template, or use promote-full',
  };
}

function usableRoutes(situation: Situation): Wait | undefined {
  const traffic = situation.routing && trafficContext(situation, situation.routing);
  const { sharedRoute } = situation.release;
  const ownObstacle = traffic && (obstacleTo(traffic) ?? unselected(traffic));
  const obstacle = ownObstacle ?? (sharedRoute && findSharedRoute(situation, sharedRoute).obstacle);
  return obstacle ? { for: 'Obstacle', message: obstacle } : undefined;
}

function pauseOrApproval(situation: Situation): Wait | undefined {
  const endsMs = pauseEndsMs(situation);
  if (endsMs <= situation.nowMs) return undefined;
  if (endsMs < Infinity) return { for: 'Pause', message: `paused until ${timeOf(endsMs)}`, untilMs: endsMs };
  const command = commandFor(situation.rollout, 'approve', 'true');
  return { for: 'Approval', message: `waiting for approval: ${command}`, command };
}

function passedChecks(situation: Situation): Wait | undefined {
  const { undecided } = findings(situation);
  return undecided && checkWait(situation, undecided, pauseEndsMs(situation));
}

function checksBeforeStart(situation: Situation): Wait | undefined {
  const { undecided } = findings(situation);
  const wait = undecided && checkWait(situation, undecided, Date.parse(clearedAt(situation)));
  return wait && { ...wait, skippable: true };
}

function routeInForce(situation: Situation): Wait | undefined {
  return isSettling(situation) ? GRACE : undefined;
}

function settledRouters(situation: Situation): Wait | undefined {
  return isSettling(situation) ? { for: 'Grace', message: 'switching all traffic' } : undefined;
}

/** Infinity while the step waits for approval. */
function pauseEndsMs({ terms: { steps }, release }: Situation): number {
  const step = steps[release.step - 1];
  const reached = reachedOf(release);
  if (!step || !reached) return Infinity;
  const timedMs = Date.parse(reached.at) + pauseSecondsOf(step, release.step === steps.length, release.style) * 1000;
  return Math.min(timedMs, reached.approvedAt ? Date.parse(reached.approvedAt) : Infinity);
}
