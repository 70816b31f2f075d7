/** What people have asked of a release: requests, standing approvals, and kubectl-kruise's writes to the status. */
import { OF_FREEZE } from '../../api/freeze.ts';
import { newRequests, OF_START_CHECKS, requestsOf, verbKey, type Request } from '../../api/requests.ts';
import { isAbortable, isAborted, isAtStep, takesSteps } from '../../api/rollout.ts';
import { HISTORY_LENGTH } from '../../api/status.ts';
import { timeOf } from '../../api/time.ts';
import { askedInStatus } from '../../kruise/status-verbs.ts';
import { freezesInForce, freezeWait } from '../observe/freeze.ts';
import type { Observation } from '../observe/observation.ts';
import type { Situation } from '../observe/situation.ts';
import type { Release } from '../state/release.ts';
import { abort, approve, end, goToStep, noted, retry, revert, stepBack } from '../state/transitions.ts';

export function obey(seen: Observation, release: Release): Release {
  const obeyed = newRequests(seen.rollout).reduce((current, request) => {
    const next = apply(current, request, seen);
    return next ? noted(next, { verb: request.verb, step: current.step, by: request.by, at: request.at }) : current;
  }, release);
  return obeyed.turn.number === release.turn.number ? obeyStatus(seen, obeyed) : obeyed;
}

/** Undefined for a request that the release has moved on from. */
function apply(release: Release, request: Request, seen: Observation): Release | undefined {
  const { verb, turn = -1, by } = request;
  const { state } = release;
  // Going back to stable ends this release. Any other undo is for the release that its template will begin.
  const endsThis = request.subject === release.stableDigest && request.at >= release.startedAt;
  if (verb === 'undo') return endsThis ? release : undefined;
  const isForThisTurn = turn === release.turn.number;
  if (turn < release.attemptTurn || !hadTheRight(seen, release, request)) return undefined;
  switch (verb) {
    case 'approve':
      return isForThisTurn ? approve(release, seen.now) : undefined;
    case 'skip':
      return skip(seen, release, request);
    case 'promote-full':
      return takesSteps(state) ? { ...release, skipsSteps: true } : undefined;
    case 'abort':
      if (state.stage === 'Aborted') return isForThisTurn && release.wroteBack ? close(release, seen) : undefined;
      return isAbortable(state) ? abort(release, `aborted by ${by}`) : undefined;
    case 'retry':
      return isAborted(state) || isForThisTurn ? retry(release, seen.now) : undefined;
  }
}

/** The webhook refuses the others, but the request may be older than the rule, or than the template. */
function hadTheRight(
  { terms: { approvals } }: Observation,
  { authors }: Release,
  { verb, by, isApprover }: Request,
): boolean {
  if (verb === 'abort') return true;
  return (!approvals.restricted || isApprover === true) && !(approvals.notAuthor && authors?.includes(by));
}

function skip(seen: Observation, release: Release, request: Request): Release | undefined {
  if (request.subject === OF_FREEZE) return withFreezesWaived(seen, release, request);
  if (request.turn !== release.turn.number) return undefined;
  const waiver = request.subject === OF_START_CHECKS ? { waivedStart: true } : { waived: true };
  return { ...release, turn: { ...release.turn, ...waiver } };
}

function withFreezesWaived(seen: Observation, release: Release, { at }: Request): Release {
  const known = freezesInForce({ ...seen, release }).filter(
    ({ createdAt }) => !(Date.parse(createdAt) > Date.parse(at)),
  );
  return { ...release, waivedFreezes: [...(release.waivedFreezes ?? []), ...known.map(({ id }) => id)] };
}

/** The history says under which policy a release ran, and who froze it. */
export function withGovernanceNoted(situation: Situation): Situation {
  const { policy } = situation.governance;
  const begins = situation.release.state.stage === 'Starting';
  const release = begins
    ? { ...situation.release, policy: policy && { name: policy.name, generation: policy.generation } }
    : situation.release;
  const acts = freezesInForce(situation).map(({ by, createdAt, fromMs }) => {
    const at = timeOf(Math.max(Date.parse(createdAt) || 0, fromMs));
    return { verb: 'freeze', step: release.step, by, at };
  });
  const fresh = acts.filter(
    ({ verb, by, at }) => !release.acts?.some((act) => act.verb === verb && act.by === by && act.at === at),
  );
  return { ...situation, release: fresh.reduce(noted, release) };
}

/** Accepts the stable template that an abort wrote back, as a second abort does. A hold that is still there ends as after a revert. */
export function close(release: Release, { hold, now }: Observation): Release {
  return hold ? revert({ ...release, wroteBack: undefined }) : end(release, 'Aborted', now);
}

function obeyStatus(seen: Observation, release: Release): Release {
  const { rollout, terms, now } = seen;
  const { state } = release;
  if (!isAtStep(state)) return release;
  const { jumpTo, approves } = askedInStatus(rollout.status, release.step, terms.steps.length);
  const act = { step: release.step, by: release.turn.approvedBy ?? 'unknown', at: now };
  const mayJump = jumpTo !== undefined && !freezeWait({ ...seen, release });
  if (mayJump) {
    const jumped = state.stage === 'SteppingBack' ? stepBack(release, jumpTo, state) : goToStep(release, jumpTo);
    return noted(jumped, { ...act, verb: `jump to ${jumpTo}` });
  }
  const approved = approves && approve(release, now);
  return approved ? noted(approved, { ...act, verb: 'approve' }) : release;
}

/**
 * An approval that names its release and step, as Git keeps it. It lapses when that release ends or is retried, and when
 * the webhook drops its request because the step has changed.
 */
export function withStandingApproval(seen: Observation, release: Release): Release {
  const { rollout, now } = seen;
  const subject = `${release.id}/${release.step}`;
  if (rollout.metadata.annotations?.[verbKey('approve')] !== subject) return release;
  const request = requestsOf(rollout).findLast((each) => each.subject === subject);
  const approved = approve(release, now);
  if (!request || !approved || !hadTheRight(seen, release, request)) return release;
  const { by, at, stepDigest } = request;
  const { state } = approved;
  const isForAnother =
    state.stage === 'SteppingBack' ? at < state.since : stepDigest && stepDigest !== state.stepDigest;
  if (isForAnother) return release;
  // One that is older than a full history may have served a release that is forgotten.
  const wasUsed = rollout.status?.history?.some(
    ({ id, endedAt = '' }, index) => (id === release.id || index === HISTORY_LENGTH - 1) && endedAt >= at,
  );
  const wasRetried = release.acts?.some((act) => act.verb === 'retry' && act.at >= at);
  return wasUsed || wasRetried ? release : noted(approved, { verb: 'approve', step: release.step, by, at });
}
