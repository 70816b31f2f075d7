/** The stages that lead to the candidate: Starting, Stepping and Promoting. */
import { describeProblem } from '../api/problems.ts';
import { abortsOnFailure, AWAITS_APPROVAL, isActive, pauseSecondsOf } from '../api/rollout.ts';
import { scaleDownDelaySecondsOf, stepDigestOf, stepsOf } from '../api/rollout.ts';
import type { Step } from '../api/spec.ts';
import { rolloutProblems } from '../api/validation.ts';
import { nextOpenMs } from '../api/windows.ts';
import { NAMED } from '../traffic/router.ts';
import { unselected } from '../traffic/services.ts';
import { obstacleTo } from '../traffic/wiring.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { isObserved } from '../workloads/workload.ts';
import { retreat, stableIsStuck, writeTemplate } from './backward.ts';
import { describeCheck, findings, type Findings } from './checks.ts';
import { deadlineMs } from './deadline.ts';
import { finish } from './ending.ts';
import { emptiesStable, lacksRoom, standStill, stepExposure, type Exposure } from './exposure.ts';
import { outageNote, stepNotes } from './in-force.ts';
import { abort, enter } from './lifecycle.ts';
import { move } from './move.ts';
import { awaitsRollout, isEmpty, isFrozen, isGone, PAUSED, timeOf, type Situation, type Wait } from './situation.ts';
import { perform, proceed, waitFor, type Turn } from './turn.ts';
import { withStandingApproval } from './verbs.ts';

const NO_ROLLOUT: Wait = { on: 'pause', message: 'waiting for the Rollout to be restored' };
const AT_ZERO: Wait = { on: 'pause', message: 'the workload is scaled to 0' };

export function start(situation: Situation): Turn {
  const { release, hold, workload, fleet } = situation;
  if (hold?.own.paused === true) {
    return waitFor(situation, {
      on: 'pause',
      message: `${workload.kind} ${workload.metadata.name} is paused; resume it to start`,
    });
  }
  const turn = retreat(situation, stableIsStuck(situation) || !fleet.restorable);
  if (turn.wait) return turn;
  const wait = beforeStart(situation);
  return wait
    ? waitFor(turn, wait)
    : proceed(turn, { release: enter(release, release.skipsSteps ? 'Promoting' : 'Stepping') });
}

/** What keeps a release from its first pod, once the last candidate is out of the way. */
function beforeStart(situation: Situation): Wait | undefined {
  const { rollout, release, routing, fleet, stable, stableTemplate, nowMs } = situation;
  if (awaitsRollout(situation)) return NO_ROLLOUT;
  if (release.goesBack) return undefined;
  const invalid = whyInvalid(situation);
  if (invalid) return { on: 'obstacle', message: invalid };
  if (fleet.replicas === 0 && !release.skipsSteps) {
    return { ...AT_ZERO, message: `${AT_ZERO.message}; the release waits for replicas, or for promote-full` };
  }
  const opensMs = release.waived ? nowMs : nextOpenMs(rollout.spec.releaseWindows ?? [], nowMs);
  if (opensMs > nowMs) {
    return { on: 'pause', message: `the next release window opens at ${timeOf(opensMs)}`, untilMs: opensMs };
  }
  if (isFrozen(situation)) return PAUSED;
  if (release.skipsSteps) return undefined;
  if (!stableTemplate && isEmpty(stable)) {
    return {
      on: 'obstacle',
      message: 'nothing is left of the stable revision; apply its template, or use promote-full',
    };
  }
  const scene = routing && { ...situation, state: routing };
  const obstacle = scene && (obstacleTo(scene) ?? unselected(scene));
  return obstacle ? { on: 'obstacle', message: obstacle } : undefined;
}

/** No webhook of today lets such a Rollout in, but one may have been stored before. */
function whyInvalid({ rollout }: Situation): string | undefined {
  const [problem] = rolloutProblems(rollout);
  return problem && describeProblem(problem);
}

export function step(situation: Situation): Turn {
  const { rollout, release, fleet, candidate, now } = situation;
  const steps = stepsOf(rollout);
  const current = steps[release.step - 1];
  if (release.skipsSteps && !isFrozen(situation)) return proceed(situation, { release: enter(release, 'Promoting') });
  const invalid = whyInvalid(situation);
  if (invalid) return stopped(situation, invalid);
  if (!current) return proceed(situation, { release: enter(release, 'Stepping', steps.length) });
  // An approval was for the pods and traffic that the step had then.
  const stepDigest = stepDigestOf(current);
  if (release.stepDigest !== stepDigest) {
    return proceed(situation, {
      release: { ...(release.stepDigest ? enter(release, 'Stepping') : release), stepDigest },
    });
  }
  const noRoom = lacksRoom(situation, current);
  if (noRoom) return stopped(situation, noRoom);
  const exposure = stepExposure(situation, current);
  const liftsPin = emptiesStable(situation, exposure) && !isFrozen(situation);
  if (liftsPin && shutsOutLeftovers(situation)) return replaceLeftovers(situation);
  const halted = !release.pausedAt && findings(situation).failed;
  const moved = perform(situation, move(situation, halted ? noFurther(situation, exposure) : exposure));
  const wait = fleet.replicas === 0 ? AT_ZERO : moved.wait;
  const pausedAt = release.pausedAt ?? (wait || halted ? undefined : now);
  const measurableAt = release.measurableAt ?? (candidate.ready > 0 ? now : undefined);
  const noted = { ...release, pausedAt, measurableAt, podsAllowed: exposure.candidates };
  const reached = { ...situation, release: pausedAt ? withStandingApproval(situation, noted) : noted };
  const turn = { ...moved, release: reached.release, wait };
  return judged(reached, turn, (found) => {
    const last = release.step === steps.length;
    const waiting = wait ?? gate(reached, current, last, found);
    const notes = stepNotes(reached, turn.routing, current);
    if (waiting) return { ...turn, wait: { ...waiting, message: waiting.message + notes } };
    return proceed(turn, {
      release: last ? enter(turn.release, 'Promoting') : enter(turn.release, 'Stepping', release.step + 1),
    });
  });
}

/** The step cannot be taken. What the candidate has stays as it is, and its checks go on. */
function stopped(situation: Situation, message: string): Turn {
  const release = { ...situation.release, pausedAt: undefined, approvedAt: undefined };
  const moved = perform(situation, move(situation, standStill(situation)));
  const turn: Turn = { ...moved, release, wait: { on: 'obstacle', message } };
  return judged({ ...situation, release }, turn, () => turn);
}

/** After a failed check the candidate keeps what it has, and gets no more. */
function noFurther({ candidate, routing }: Situation, target: Exposure): Exposure {
  const route = routing?.route ?? (target.route && NAMED);
  return { ...target, candidates: Math.min(candidate.requested, target.candidates), route };
}

/** What keeps a step that has its pods and traffic from ending. */
function gate(situation: Situation, current: Step, last: boolean, { undecided }: Findings): Wait | undefined {
  const { rollout, release, nowMs } = situation;
  if (isFrozen(situation)) return PAUSED;
  const pausedAtMs = Date.parse(release.pausedAt ?? '');
  const endsMs = Math.min(
    pausedAtMs + pauseSecondsOf(current, last, release.style) * 1000,
    Date.parse(release.approvedAt ?? '') || Infinity,
  );
  if (endsMs === Infinity) {
    return {
      on: 'pause',
      message: `${AWAITS_APPROVAL}: kubectl annotate rollout ${rollout.metadata.name} sluice.dev/approve=true`,
    };
  }
  if (endsMs > nowMs) return { on: 'pause', message: `paused until ${timeOf(endsMs)}`, untilMs: endsMs };
  return undecided && { on: 'checks', message: describeCheck(undecided), untilMs: endsMs + deadlineMs(situation) };
}

/** A failed check overrules whatever the stage would do. */
function judged(situation: Situation, turn: Turn, otherwise: (found: Findings) => Turn): Turn {
  const found = findings(situation);
  const measuring = { checks: found.statuses, due: found.due, wakeAtMs: found.nextMs };
  if (!found.failed) return { ...otherwise(found), ...measuring };
  const message = describeCheck(found.failed);
  if (abortsOnFailure(situation.rollout))
    return proceed(situation, { release: abort(turn.release, message), checks: found.statuses });
  return {
    ...turn,
    ...measuring,
    wait: { on: 'checks', message: `${message}; retry, skip or abort` },
    stalled: 'CheckFailed',
  };
}

export function promote(situation: Situation): Turn {
  const { release, fleet, candidate } = situation;
  const switches = release.style === 'BlueGreen' && fleet.capacity > 0;
  const final: Exposure = { candidates: Math.min(candidate.requested, fleet.capacity), final: true };
  if (isFrozen(situation) && !switches) {
    const still = perform(situation, move(situation, standStill(situation)));
    return { ...still, wait: { ...PAUSED, message: PAUSED.message + outageNote(situation, still.routing) } };
  }
  if (shutsOutLeftovers(situation)) return replaceLeftovers(situation);
  const turn = switches ? switchOver(situation) : perform(situation, move(situation, final));
  if (turn.wait || turn.release.stage !== 'Promoting') return turn;
  if (isFrozen(situation)) return waitFor(turn, PAUSED);
  const checksLate = fleet.gated && situation.rollout.spec.checks && !release.skipsSteps ? true : undefined;
  return proceed(turn, { release: { ...enter(turn.release, 'Rolling'), committed: true, checksLate } });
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
    wait: turn.wait ?? { on: 'pods', message: 'replacing the pods of an earlier template' },
  };
  return situation.release.skipsSteps ? replacing : judged(situation, replacing, () => replacing);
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
  const pending: Wait | undefined = unproven && { on: 'checks', message: describeCheck(unproven), untilMs };
  const turn = finish(measured, 'Succeeded', fleet.replicas === 0 && !release.waived ? AT_ZERO : pending);
  return judged(measured, turn, () => turn);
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
    return judged(situation, halted, () => halted);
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
  const cause: Wait = performed.wait ?? { on: 'timer', message, untilMs };
  const wait = { ...cause, message: cause.message + outageNote(situation, performed.routing) };
  const turn = { ...performed, release: { ...release, switchedAt }, wait, wakeAtMs: untilMs };
  return release.skipsSteps ? turn : judged(situation, turn, () => turn);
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
    const starting: Wait = { on: 'pods', message: fleet.problem ?? 'waiting for the stable pods to be created' };
    return { ...retreat(situation, true), wait: awaitsRollout(situation) ? NO_ROLLOUT : starting };
  }
  const putting: Wait = { on: 'pods', message: 'putting the candidate’s template back' };
  return { ...waitFor(situation, putting, writeTemplate(situation, template)), reinstates: true };
}
