/** The stages that lead to the candidate: Starting, Stepping and Promoting. */
import { digest } from '../api/json.ts';
import {
  abortsOnFailure,
  AWAITS_APPROVAL,
  pauseSecondsOf,
  routeOf,
  scaleDownDelaySecondsOf,
  shareOf,
  stepsOf,
} from '../api/rollout.ts';
import type { Step } from '../api/spec.ts';
import type { Release } from '../api/status.ts';
import { nextOpenMs } from '../api/windows.ts';
import { NAMED } from '../traffic/router.ts';
import { obstacleTo } from '../traffic/wiring.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { retreat, stableIsStuck, writeTemplate } from './backward.ts';
import { batchWrites } from './batches.ts';
import { describeCheck, findings, type Findings } from './checks.ts';
import { deadlineMs } from './deadline.ts';
import { stepExposure, type Exposure } from './exposure.ts';
import { enter } from './lifecycle.ts';
import { move } from './move.ts';
import { isFrozen, PAUSED, timeOf, type Situation, type Wait } from './situation.ts';
import { perform, proceed, waitFor, type Turn } from './turn.ts';
import { abort, withStandingApproval } from './verbs.ts';

export function start(situation: Situation): Turn {
  const { rollout, release, routing, hold, workload, fleet, nowMs } = situation;
  if (hold?.own.paused === true) {
    return waitFor(situation, {
      on: 'pause',
      message: `${workload.kind} ${workload.metadata.name} is paused; resume it to start`,
    });
  }
  const turn = retreat(situation, stableIsStuck(situation) || !fleet.restorable);
  if (turn.wait) return turn;
  const opensMs = release.goesBack || release.waived ? nowMs : nextOpenMs(rollout.spec.releaseWindows ?? [], nowMs);
  if (opensMs > nowMs) {
    return waitFor(turn, {
      on: 'pause',
      message: `the next release window opens at ${timeOf(opensMs)}`,
      untilMs: opensMs,
    });
  }
  if (isFrozen(situation)) return waitFor(turn, PAUSED);
  const obstacle = routing && !release.skipsSteps && obstacleTo({ ...situation, state: routing });
  if (obstacle) return waitFor(turn, { on: 'obstacle', message: obstacle });
  return proceed(turn, { release: enter(release, release.skipsSteps ? 'Promoting' : 'Stepping') });
}

export function step(situation: Situation): Turn {
  const { rollout, release, fleet, candidate, now } = situation;
  const steps = stepsOf(rollout);
  const current = steps[release.step - 1];
  if (release.skipsSteps) return proceed(situation, { release: enter(release, 'Promoting') });
  if (!current)
    return proceed(situation, { release: enter(release, steps.length > 0 ? 'Stepping' : 'Promoting', steps.length) });
  // An approval was for the pods and traffic that the step had then.
  const stepDigest = digest([current.replicas, routeOf(current)]);
  if (release.stepDigest !== stepDigest) {
    return proceed(situation, {
      release: { ...(release.stepDigest ? enter(release, 'Stepping') : release), stepDigest },
    });
  }
  const exposure = stepExposure(situation, current);
  const halted = !release.pausedAt && findings(situation).failed;
  const moved = perform(situation, move(situation, halted ? noFurther(situation, exposure) : exposure));
  const labels = batchWrites(situation).map((write) => [write]);
  const zero: Wait | undefined =
    fleet.replicas === 0 ? { on: 'pause', message: 'the workload is scaled to 0' } : undefined;
  const wait =
    zero ?? moved.wait ?? (labels.length > 0 ? ({ on: 'pods', message: 'labelling pods' } as const) : undefined);
  const pausedAt = release.pausedAt ?? (wait || halted ? undefined : now);
  const measurableAt = release.measurableAt ?? (candidate.ready > 0 ? now : undefined);
  const noted = { ...release, pausedAt, measurableAt };
  const reached = { ...situation, release: pausedAt ? withStandingApproval(situation, noted) : noted };
  const turn = { ...moved, release: reached.release, writes: [...moved.writes, ...labels], wait };
  return judged(reached, turn, (found) => {
    const last = release.step === steps.length;
    const waiting = wait ?? gate(reached, current, last, found);
    if (waiting) return { ...turn, wait: { ...waiting, message: waiting.message + excessNote(situation, current) } };
    return proceed(turn, {
      release: last ? enter(turn.release, 'Promoting') : enter(turn.release, 'Stepping', release.step + 1),
    });
  });
}

/** After a failed check the candidate keeps what it has, and gets no more. */
function noFurther({ candidate, routing }: Situation, target: Exposure): Exposure {
  const route = routing?.route ?? (target.route && NAMED);
  return { ...target, candidates: Math.min(candidate.requested, target.candidates), route };
}

/** Where Kubernetes has gone past the step, and cannot be brought back. */
function excessNote({ fleet, candidate }: Situation, { replicas = 0 }: Step): string {
  const excess = !fleet.restorable && candidate.requested > shareOf(replicas, fleet.replicas);
  return excess ? ` (${candidate.requested} pods have the new template, more than the step asks for)` : '';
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
  const turn = switches ? switchOver(situation) : perform(situation, move(situation, final));
  if (turn.wait || turn.release.stage !== 'Promoting') return turn;
  if (isFrozen(situation)) return waitFor(turn, PAUSED);
  return proceed(turn, { release: { ...enter(turn.release, 'Rolling'), committed: true } });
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
  const wait: Wait = performed.wait ?? { on: 'timer', message, untilMs };
  const turn = { ...performed, release: { ...release, switchedAt }, wait, wakeAtMs: untilMs };
  return release.skipsSteps ? turn : judged(situation, turn, () => turn);
}

/** After an abort that wrote the stable template back, a retry must first bring the candidate's back. */
export function reinstate(situation: Situation, release: Release): Turn {
  const { fleet, workload } = situation;
  const kept = fleet.revisions.flatMap((r) => (r.template && r.label !== release.stableRevision ? [r.template] : []));
  const template = kept.findLast((each) => revisionDigest(workload, each) === release.revision);
  if (!template)
    return waitFor(situation, { on: 'obstacle', message: 'the aborted template is no longer kept; apply it again' });
  return waitFor(
    situation,
    { on: 'pods', message: 'putting the aborted template back' },
    writeTemplate(situation, template),
  );
}
