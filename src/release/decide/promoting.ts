/** Promoting takes the routes away, or in blue-green style first switches them. In Rolling, Kubernetes has the workload. */
import type { ResolvedCheck } from '../../api/checks.ts';
import { timeOf } from '../../api/time.ts';
import { rollingProgress } from '../../workloads/counts.ts';
import type { Exposure, Split } from '../goals.ts';
import { pauseOf } from '../observe/freeze.ts';
import type { Situation } from '../observe/situation.ts';
import { handOver, switchAt } from '../state/transitions.ts';
import { AT_ZERO, type Wait } from '../waits.ts';
import { checkWait, decidingChecks, findings, measurableAt, underChecks } from './checks.ts';
import type { Decision } from './decision.ts';
import { noFurther, shutsOutLeftovers, standStill, unrouted } from './exposures.ts';
import { BEFORE_DELAY, BEFORE_HAND_OVER } from './gates.ts';
import { handingBack } from './leaving.ts';
import { replacingLeftovers } from './stepping.ts';

export function promoting(situation: Situation<'Promoting'>): Decision {
  const { release, fleet } = situation;
  const switches = release.style === 'BlueGreen' && fleet.capacity > 0 && !release.sameTemplate;
  const pause = pauseOf(situation);
  if (pause && !switches) return { goals: [standStill(situation)], blockedBy: pause };
  if (shutsOutLeftovers(situation)) return replacingLeftovers(situation);
  return switches ? switching(situation) : handingOver(situation, unrouted(situation));
}

function startsNoPod({ terms, fleet }: Situation): boolean {
  return fleet.unbatchable !== undefined || terms.steps.every(({ replicas }) => replicas === 0);
}

function handingOver(situation: Situation, exposure: Exposure): Decision {
  const { terms, release } = situation;
  const hasUnusedChecks = startsNoPod(situation) && terms.checks.some(({ resolved }) => !resolved.when);
  const hasLateChecks = hasUnusedChecks || decidingChecks(situation, 'AfterPromotion').length > 0;
  const checksAreDue = hasLateChecks && !release.skipsSteps && !release.sameTemplate;
  const onlyWatched = (checksAreDue && !hasUnusedChecks) || undefined;
  return { goals: [exposure], gates: BEFORE_HAND_OVER, next: handOver({ ...release, onlyWatched }, checksAreDue) };
}

/** Blue-green: full size and all traffic, then the delay, and then the stable Service moves to the candidate. */
function switching(situation: Situation<'Promoting'>): Decision {
  const { terms, release, routing, fleet, now, nowMs } = situation;
  const { switchedAt } = release.state;
  const isPinnedToCandidate = routing?.pin === fleet.latest;
  const hasAllTraffic = !routing || routing.route?.weight === 100 || isPinnedToCandidate;
  if (switchedAt !== undefined && !hasAllTraffic) return { next: switchAt(release, undefined) };

  const found = release.skipsSteps ? undefined : findings(situation);
  const checked = (decision: Decision): Decision => (found ? underChecks(situation, decision, found) : decision);
  const isHalted = found?.failed !== undefined && !isPinnedToCandidate;
  const full: Split = { is: 'Split', candidates: fleet.capacity, route: routing && { weight: 100 } };
  if (switchedAt === undefined || isHalted) {
    return checked({
      goals: [isHalted ? noFurther(situation, full) : full],
      gates: BEFORE_DELAY,
      next: switchAt(release, now),
    });
  }
  const untilMs = Date.parse(switchedAt) + terms.scaleDownDelayMs;
  if (untilMs <= nowMs) return handingOver(situation, { is: 'CandidateOnly', candidates: fleet.capacity });
  const message = `all traffic is on the candidate; stable is kept until ${timeOf(untilMs)}`;
  return checked({ goals: [full], restsOn: { for: 'ScaleDownDelay', message, untilMs }, changesAtMs: untilMs });
}

/** Kubernetes updates the pods. Where the steps started none, these are the first that a check can judge. Then any AfterPromotion checks run. */
export function rolling(situation: Situation<'Rolling'>): Decision {
  const { terms, fleet, now } = situation;
  if (!situation.release.state.checksLate || !terms.active) return handingBack(situation, 'Succeeded');
  const watchers = decidingChecks(situation, 'AfterPromotion');
  const remaining = rollingProgress(fleet, situation.workload);
  const isUpdated = watchers.length > 0 && !remaining && !situation.hold && fleet.replicas > 0;
  const promotedAt = situation.release.promotedAt ?? (isUpdated ? now : undefined);
  const release = { ...situation.release, measurableAt: measurableAt(situation), promotedAt };
  const measured = { ...situation, release };
  const found = findings(measured);
  const unproven = found.failed ?? found.undecided;
  const sinceMs = Date.parse(promotedAt ?? release.measurableAt ?? now) + Math.max(0, ...watchers.map(leastDurationMs));
  const awaitsPods = watchers.length > 0 && !promotedAt && !release.turn.waived;
  const updating: Wait | undefined = awaitsPods
    ? { for: 'Pods', message: remaining ?? 'handing the workload back' }
    : undefined;
  const pending = unproven ? checkWait(situation, unproven, sinceMs) : updating;
  const wait = fleet.replicas === 0 && !release.turn.waived ? AT_ZERO : pending;
  // An abort may yet come, and may need what a clean-up would remove.
  const decision: Decision = wait
    ? { goals: [{ is: 'HandedBack', followsUpdate: true, cleansUp: false }], restsOn: wait }
    : handingBack(measured, 'Succeeded');
  return underChecks(measured, decision, found);
}

function leastDurationMs({ initialDelaySeconds, periodSeconds, successThreshold }: ResolvedCheck): number {
  return (initialDelaySeconds + periodSeconds * successThreshold) * 1000;
}
