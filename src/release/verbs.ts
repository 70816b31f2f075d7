/** What people have asked of a release: requests, standing approvals, and kubectl-kruise's writes to the status. */
import { requestsOf, verbKey, type Request } from '../api/requests.ts';
import { hasStepsAhead, isAbortable, isAborted, stepsOf, type Rollout } from '../api/rollout.ts';
import { HISTORY_LENGTH, type Decision, type Release } from '../api/status.ts';
import type { Bound } from './situation.ts';
import { abort, end, goToStep, retry, revert } from './transitions.ts';

const MOST_DECISIONS = 60;

export function obey(bound: Bound, release: Release): Release {
  const { rollout, now } = bound;
  const obeyed = newRequests(rollout).reduce((current, request) => {
    const next = apply(current, request, bound);
    return next ? noted(next, { verb: request.verb, step: current.step, by: request.by, at: request.at }) : current;
  }, release);
  return obeyed.turn === release.turn ? obeyStatus(rollout, obeyed, now) : obeyed;
}

export function newRequests(rollout: Rollout): Request[] {
  return requestsOf(rollout).filter(({ number }) => number > (rollout.status?.handledRequest ?? 0));
}

export function lastRequest(rollout: Rollout): number | undefined {
  return Math.max(rollout.status?.handledRequest ?? 0, ...requestsOf(rollout).map(({ number }) => number)) || undefined;
}

/** Undefined for a request that the release has moved on from. */
function apply(release: Release, { verb, turn = -1, by }: Request, bound: Bound): Release | undefined {
  const { stage } = release;
  const thisTurn = turn === release.turn;
  if (turn < release.attemptTurn) return undefined;
  switch (verb) {
    case 'approve':
      return thisTurn && release.pausedAt && !release.approvedAt ? { ...release, approvedAt: bound.now } : undefined;
    case 'skip':
      return thisTurn ? { ...release, waived: true } : undefined;
    case 'promote-full':
      return hasStepsAhead(stage) ? { ...release, skipsSteps: true } : undefined;
    case 'abort':
      if (stage === 'Aborted') return thisTurn && release.wroteBack ? close(release, bound) : undefined;
      return isAbortable(stage) ? abort(release, `aborted by ${by}`) : undefined;
    case 'retry':
      return isAborted(stage) || thisTurn ? retry(release, bound.now) : undefined;
    default:
      return undefined;
  }
}

/** A second abort accepts the stable template that the first wrote back. A hold that is still there ends as after a revert. */
function close(release: Release, { hold, now }: Bound): Release {
  return hold ? revert({ ...release, wroteBack: undefined }) : end(release, 'Aborted', now);
}

/** Sluice itself writes neither StepReady nor any next step but the following one. */
function obeyStatus(rollout: Rollout, release: Release, now: string): Release {
  if (release.stage !== 'Stepping') return release;
  const written = [rollout.status?.canaryStatus, rollout.status?.blueGreenStatus];
  const jump = written
    .map((status) => status?.nextStepIndex ?? -1)
    .find((next) => next >= 1 && next <= stepsOf(rollout).length && next !== release.step + 1);
  const decision = { step: release.step, by: release.approvedBy ?? 'unknown', at: now };
  if (jump !== undefined) return noted(goToStep(release, jump), { ...decision, verb: `jump to ${jump}` });
  const approved =
    release.pausedAt && !release.approvedAt && written.some((status) => status?.currentStepState === 'StepReady');
  return approved ? noted({ ...release, approvedAt: now }, { ...decision, verb: 'approve' }) : release;
}

/**
 * An approval that names its release and step, as Git keeps it. It lapses when that release ends or is retried, and when
 * the webhook drops its request because the step has changed.
 */
export function withStandingApproval({ rollout, now }: Bound, release: Release): Release {
  const subject = `${release.id}/${release.step}`;
  if (release.approvedAt || rollout.metadata.annotations?.[verbKey('approve')] !== subject) return release;
  const request = requestsOf(rollout).findLast((each) => each.subject === subject);
  if (!request) return release;
  const { by, at } = request;
  // One that is older than a full history may have served a release that is forgotten.
  const spent = rollout.status?.history?.some(
    ({ id, endedAt = '' }, index) => (id === release.id || index === HISTORY_LENGTH - 1) && endedAt >= at,
  );
  const retried = release.decisions?.some((decision) => decision.verb === 'retry' && decision.at >= at);
  return spent || retried
    ? release
    : noted({ ...release, approvedAt: now }, { verb: 'approve', step: release.step, by, at });
}

function noted(release: Release, decision: Decision): Release {
  return { ...release, decisions: [...(release.decisions ?? []), decision].slice(-MOST_DECISIONS) };
}
