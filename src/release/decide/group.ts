/**
 * Decide: what the other members of a group mean for a release. Each member reads the others' Rollouts and writes only its own,
 * so no crash can fall between two writes that belong together.
 */
import { approvalAddress, requestsOf } from '../../api/requests.ts';
import { hasStepsAhead, isAbortable, isAborted, openRelease } from '../../api/rollout.ts';
import { isReleasing, WITH_GROUP } from '../observe/group.ts';
import type { Observation } from '../observe/observation.ts';
import type { Situation } from '../observe/situation.ts';
import type { Member } from '../resolve/governance.ts';
import type { Release } from '../state/release.ts';
import { abort, approve, noted } from '../state/transitions.ts';
import type { Wait } from '../waits.ts';

/** One sync changes the members one after another. */
const GATHERING_MS = 5000;

export function followGroup(seen: Observation, release: Release): Release {
  if (!seen.terms.group || !seen.terms.active || release.goesBack || !isAbortable(release.state)) return release;
  const cause = causeToAbort(seen, release);
  return cause ? abort(release, `aborted ${WITH_GROUP}: ${cause}`) : withSharedApproval(seen, release);
}

function causeToAbort({ rollout, governance: { members } }: Observation, release: Release): string | undefined {
  const isKnown = openRelease(rollout)?.startedAt === release.startedAt;
  const companions = (isKnown && rollout.status?.group?.releasing) || [];
  const isAhead = hasStepsAhead(release.state);
  const aborted = members.find(
    ({ metadata, status }) =>
      (status?.group?.abortedAt ?? '') >= release.startedAt && (isAhead || companions.includes(metadata.name)),
  );
  if (aborted) return `Rollout ${aborted.metadata.name} was aborted, or has lost its workload`;
  const gone = isAhead && companions.find((name) => !members.some(({ metadata }) => metadata.name === name));
  return gone ? `Rollout ${gone} was deleted, or has left it` : undefined;
}

/** The webhook has noted on the request which turn of which members its giver may approve. */
function withSharedApproval({ rollout, governance, now }: Observation, release: Release): Release {
  const address = approvalAddress(rollout, release.turn.number);
  const request = governance.members.flatMap(requestsOf).find(({ alsoFor }) => alsoFor?.includes(address));
  const approved = request && approve(release, now);
  return approved ? noted(approved, { verb: 'approve', step: release.step, by: request.by, at: request.at }) : release;
}

/** A gate before the first pod. */
export function gatheredGroup({ terms, governance, release, nowMs }: Situation): Wait | undefined {
  if (!terms.group) return undefined;
  const aborted = governance.members.find((member) => isReleasing(member) && isAborted(openRelease(member)));
  const wayBack = aborted?.status?.release?.wroteBack
    ? 'abort it again to close its release'
    : 'put its stable template back';
  if (aborted) return waitingFor(terms.group, aborted, `is aborted; retry it, or ${wayBack}`);
  const untilMs = Date.parse(release.startedAt) + GATHERING_MS;
  return nowMs < untilMs
    ? { for: 'Group', message: `waiting a moment for the others of group ${terms.group}`, untilMs }
    : undefined;
}

/** The last gate of a step. To wait here is how a member tells the others that it is done with the step. */
export function groupAtStep({ terms, governance, release }: Situation): Wait | undefined {
  const isLast = release.step === terms.steps.length;
  const hasPassed = (member: Member): boolean => {
    const { stage, step = 0 } = openRelease(member) ?? {};
    const isDone = member.status?.waiting?.for === 'Group';
    if (stage !== 'Stepping') return false;
    return (isDone && step >= member.steps) || (!isLast && (step > release.step || (isDone && step === release.step)));
  };
  const behind = governance.members.find((member) => isReleasing(member) && !hasPassed(member));
  return terms.group && behind ? waitingFor(terms.group, behind, whereIs(behind)) : undefined;
}

/** Not its message, which may be about this one in turn. */
function whereIs(member: Member): string {
  const release = openRelease(member);
  const place =
    release?.stage === 'Stepping' ? `is at step ${release.step}` : isAborted(release) ? 'is aborted' : 'is starting';
  return `${place} and waits for ${member.status?.waiting?.for ?? 'Sluice'}`;
}

function waitingFor(group: string, { metadata }: Member, where: string): Wait {
  return { for: 'Group', message: `waiting for Rollout ${metadata.name} of group ${group}, which ${where}` };
}
