/** The stages that lead to the candidate: Starting, Stepping and Promoting. */
import { abortsOnFailure, isActive, scaleDownDelaySecondsOf, stepDigestOf, stepsOf } from '../api/rollout.ts';
import type { Step } from '../api/spec.ts';
import { NAMED } from '../traffic/router.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { isObserved } from '../workloads/workload.ts';
import { retreat, stableIsStuck, writeTemplate } from './backward.ts';
import { describeCheck, findings } from './checks.ts';
import { deadlineMs } from './deadline.ts';
import { finish } from './ending.ts';
import { emptiesStable, lacksRoom, standStill, stepExposure, type Exposure } from './exposure.ts';
import { BEFORE_FIRST_POD, BEFORE_STEP_ENDS, firstClosed, validRollout } from './gates.ts';
import { outageNote, stepNotes } from './in-force.ts';
import { move } from './move.ts';
import { awaitsRollout, isFrozen, isGone, timeOf, type Situation } from './situation.ts';
import { abort, goToStep, handOver, promote } from './transitions.ts';
import { perform, proceed, waitFor, type Turn } from './turn.ts';
import { withStandingApproval } from './verbs.ts';
import { AT_ZERO, NO_ROLLOUT, PAUSED, withNote, type Wait } from './waits.ts';

export function start(situation: Situation): Turn {
  const { release, hold, workload, fleet } = situation;
  if (hold?.own.paused === true) {
    return waitFor(situation, {
      for: 'Workload',
      message: `${workload.kind} ${workload.metadata.name} is paused; resume it to start`,
    });
  }
  const turn = retreat(situation, stableIsStuck(situation) || !fleet.restorable);
  if (turn.wait) return turn;
  const wait = firstClosed(BEFORE_FIRST_POD, situation);
  if (wait) return waitFor(turn, wait);
  return proceed(turn, { release: release.skipsSteps ? promote(release) : goToStep(release, 1) });
}

export function step(situation: Situation): Turn {
  const { rollout, release } = situation;
  const steps = stepsOf(rollout);
  const current = steps[release.step - 1];
  if (release.skipsSteps && !isFrozen(situation)) return proceed(situation, { release: promote(release) });
  const invalid = validRollout(situation);
  if (invalid) return stopped(situation, invalid);
  if (!current) return proceed(situation, { release: goToStep(release, steps.length) });
  // An approval was for the pods and traffic that the step had then.
  const stepDigest = stepDigestOf(current);
  if (release.stepDigest !== stepDigest) {
    const begun = release.stepDigest ? goToStep(release, release.step) : release;
    return proceed(situation, { release: { ...begun, stepDigest } });
  }
  const noRoom = lacksRoom(situation, current);
  if (noRoom) return stopped(situation, { for: 'Obstacle', message: noRoom });
  const exposure = stepExposure(situation, current);
  const liftsPin = emptiesStable(situation, exposure) && !isFrozen(situation);
  return liftsPin && shutsOutLeftovers(situation)
    ? replaceLeftovers(situation)
    : takeStep(situation, current, exposure);
}

/** Moves to the step's pods and traffic, and once they are there asks the gates. */
function takeStep(situation: Situation, current: Step, exposure: Exposure): Turn {
  const { rollout, release, fleet, candidate, now } = situation;
  const halted = !release.pausedAt && findings(situation).failed;
  const moved = perform(situation, move(situation, halted ? noFurther(situation, exposure) : exposure));
  const wait = fleet.replicas === 0 ? AT_ZERO : moved.wait;
  const pausedAt = release.pausedAt ?? (wait || halted ? undefined : now);
  const measurableAt = release.measurableAt ?? (candidate.ready > 0 ? now : undefined);
  const noted = { ...release, pausedAt, measurableAt, podsAllowed: exposure.candidates };
  const reached = { ...situation, release: pausedAt ? withStandingApproval(situation, noted) : noted };
  const turn = { ...moved, release: reached.release, wait };
  const waiting = wait ?? firstClosed(BEFORE_STEP_ENDS, reached);
  if (waiting)
    return underChecks(reached, { ...turn, wait: withNote(waiting, stepNotes(reached, turn.routing, current)) });
  const isLast = release.step === stepsOf(rollout).length;
  const next = isLast ? promote(turn.release) : goToStep(turn.release, release.step + 1);
  return underChecks(reached, turn, proceed(turn, { release: next }));
}

/** The step cannot be taken. What the candidate has stays as it is, and its checks go on. */
function stopped(situation: Situation, wait: Wait): Turn {
  const release = { ...situation.release, pausedAt: undefined, approvedAt: undefined };
  const moved = perform(situation, move(situation, standStill(situation)));
  return underChecks({ ...situation, release }, { ...moved, release, wait });
}

/** After a failed check the candidate keeps what it has, and gets no more. */
function noFurther({ candidate, routing }: Situation, target: Exposure): Exposure {
  const route = routing?.route ?? (target.route && NAMED);
  return { ...target, candidates: Math.min(candidate.requested, target.candidates), route };
}

/** A failed check overrules the turn. Without one the turn stands, or the release goes on to `next`. */
function underChecks(situation: Situation, turn: Turn, next: Turn = turn): Turn {
  const found = findings(situation);
  const measuring = { checks: found.statuses, due: found.due, wakeAtMs: found.nextMs };
  if (!found.failed) return { ...next, ...measuring };
  const message = describeCheck(found.failed);
  if (abortsOnFailure(situation.rollout))
    return proceed(situation, { release: abort(turn.release, message), checks: found.statuses });
  return {
    ...turn,
    ...measuring,
    wait: { for: 'Check', message: `${message}; retry, skip or abort` },
    stalled: 'CheckFailed',
  };
}

/** Takes the routes away, or in blue-green style first switches them, so that Kubernetes may have the workload. */
export function prepareHandOver(situation: Situation): Turn {
  const { release, fleet, candidate } = situation;
  const switches = release.style === 'BlueGreen' && fleet.capacity > 0;
  const final: Exposure = { candidates: Math.min(candidate.requested, fleet.capacity), final: true };
  if (isFrozen(situation) && !switches) {
    const still = perform(situation, move(situation, standStill(situation)));
    return { ...still, wait: withNote(PAUSED, outageNote(situation, still.routing)) };
  }
  if (shutsOutLeftovers(situation)) return replaceLeftovers(situation);
  const turn = switches ? switchOver(situation) : perform(situation, move(situation, final));
  if (turn.wait || turn.release.stage !== 'Promoting') return turn;
  if (isFrozen(situation)) return waitFor(turn, PAUSED);
  const checksLate = Boolean(fleet.gated && situation.rollout.spec.checks && !release.skipsSteps);
  return proceed(turn, { release: handOver(turn.release, checksLate) });
}

/** A DaemonSet keeps the pods of an earlier candidate through the steps, and lifting the pin would give them requests. */
function shutsOutLeftovers({ kind, release, routing, fleet, stable, others }: Situation): boolean {
  const isPinned = routing?.pin === release.stableRevision && stable.ready > 0;
  return Boolean(kind.placesPodsOnNodes) && fleet.capacity > 0 && isPinned && !isGone(others);
}

function replaceLeftovers(situation: Situation): Turn {
  const { routing, fleet, stable } = situation;
  const candidates = Math.max(fleet.capacity - stable.requested, 1);
  const turn = perform(situation, move(situation, { candidates, route: routing?.route ?? NAMED, leavesOthers: true }));
  const replacing: Turn = {
    ...turn,
    wait: turn.wait ?? { for: 'Pods', message: 'replacing the pods of an earlier template' },
  };
  return situation.release.skipsSteps ? replacing : underChecks(situation, replacing);
}

/** Kubernetes updates the pods. Where the steps were gates, these are the first that a check can judge. */
export function roll(situation: Situation): Turn {
  const { rollout, release, fleet, candidate, now } = situation;
  if (!release.checksLate || !isActive(rollout)) return finish(situation, 'Succeeded');
  const measurableAt = release.measurableAt ?? (candidate.ready > 0 ? now : undefined);
  const measured = { ...situation, release: { ...release, measurableAt } };
  const { failed, undecided } = findings(measured);
  const unproven = failed ?? undecided;
  const untilMs = Date.parse(measurableAt ?? now) + deadlineMs(situation);
  const pending: Wait | undefined = unproven && { for: 'Check', message: describeCheck(unproven), untilMs };
  const turn = finish(measured, 'Succeeded', fleet.replicas === 0 && !release.waived ? AT_ZERO : pending);
  return underChecks(measured, turn);
}

/** Blue-green: full size, all traffic, the delay, and then the stable Service moves to the candidate. */
function switchOver(situation: Situation): Turn {
  const { rollout, release, routing, fleet, now, nowMs } = situation;
  const candidates = fleet.capacity;
  const delaySeconds = scaleDownDelaySecondsOf(rollout);
  const endsMs = (switchedAt: string | undefined): number => Date.parse(switchedAt ?? '') + delaySeconds * 1000;
  const full: Exposure = { candidates, route: routing && { weight: 100 } };
  if (!release.skipsSteps && routing?.pin !== fleet.latest && findings(situation).failed) {
    const halted = perform(situation, move(situation, noFurther(situation, full)));
    return underChecks(situation, halted);
  }
  if (endsMs(release.switchedAt) <= nowMs) {
    return perform(situation, move(situation, { candidates, final: true, pinsCandidate: true }));
  }
  const moved = move(situation, full);
  const performed = perform(situation, moved);
  const switched = routing ? moved.routing?.route?.weight === 100 : true;
  const switchedAt = switched ? (release.switchedAt ?? (!performed.wait && moved.quiet ? now : undefined)) : undefined;
  const untilMs = switchedAt ? endsMs(switchedAt) : undefined;
  const message = untilMs
    ? `all traffic is on the candidate; stable is kept until ${timeOf(untilMs)}`
    : 'switching all traffic';
  const cause: Wait = performed.wait ?? { for: untilMs ? 'ScaleDownDelay' : 'Grace', message, untilMs };
  const wait = withNote(cause, outageNote(situation, performed.routing));
  const turn = { ...performed, release: { ...release, switchedAt }, wait, wakeAtMs: untilMs };
  return release.skipsSteps ? turn : underChecks(situation, turn);
}

/** Brings the candidate's template back in place of the stable one, which an abort or a restore has put there. */
export function reinstate(situation: Situation): Turn {
  const { release, record, fleet, workload, kind, stable, others } = situation;
  const kept = fleet.revisions.flatMap((r) => (r.template && r.label !== release.stableRevision ? [r.template] : []));
  const template = [...kept, ...(record?.withdrawn ? [record.withdrawn] : [])].findLast(
    (each) => revisionDigest(workload, each) === release.revision,
  );
  if (!template) {
    const reason = 'the aborted template is no longer kept, so it cannot be retried until it is applied again';
    return proceed(situation, { release: abort(release, reason) });
  }
  // A node that has no pod yet would get the candidate.
  const lacksPods = kind.placesPodsOnNodes && stable.pods.length + others.pods.length < fleet.updatable;
  if (awaitsRollout(situation) || lacksPods || !isObserved(workload)) {
    const starting: Wait = { for: 'Pods', message: fleet.problem ?? 'waiting for the stable pods to be created' };
    return { ...retreat(situation, true), wait: awaitsRollout(situation) ? NO_ROLLOUT : starting };
  }
  const putting: Wait = { for: 'Pods', message: 'putting the candidate’s template back' };
  return { ...waitFor(situation, putting, writeTemplate(situation, template)), reinstates: true };
}
