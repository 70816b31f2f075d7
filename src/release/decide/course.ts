/** Decide: whether there is a release at all, and what users have done to it since the last pass. */
import { HOLD } from '../../api/keys.ts';
import { isAborted, openRelease } from '../../api/rollout.ts';
import type { StoredRelease, Summary } from '../../api/status.ts';
import { forgiven, withFailed, withProven, type Verdicts } from '../../api/verdicts.ts';
import { isEmpty } from '../../workloads/counts.ts';
import type { Hold } from '../../workloads/hold.ts';
import { isObserved, missingStable, type Fleet, type Revision } from '../../workloads/workload.ts';
import { nameOfWorkload, type NoWorkload, type Observation } from '../observe/observation.ts';
import { resituate, situate, type Memory, type Situation } from '../observe/situation.ts';
import { findStable } from '../observe/stable.ts';
import type { Inputs } from '../resolve/terms.ts';
import { assertLegal } from '../state/invariants.ts';
import { endingOf, type Release } from '../state/release.ts';
import { readRelease, withSummary } from '../state/stored.ts';
import { abandon, abort } from '../state/transitions.ts';
import { revisionBeingReplaced } from './arrival.ts';
import { afterEnding, firstMemory, newRelease } from './beginning.ts';
import { followGroup } from './group.ts';
import { awaitsTemplate } from './starting.ts';
import { followWrites } from './user-writes.ts';
import { obey } from './verbs.ts';

export type Course =
  /** Something that only a person can put right. Everything stays as it is. */
  | { is: 'Blocked'; message: string }
  /** The workload is missing, or is a new one that the last release does not concern. `mayReturn` tells which. */
  | { is: 'NoWorkload'; inputs: Inputs; message: string; mayReturn: boolean; isMissing?: boolean; verdicts?: Verdicts }
  /** A change is held, and Kubernetes has yet to show the pods that the hold protects. */
  | { is: 'AwaitingKubernetes'; seen: Observation; fleet?: Fleet }
  /** A new Rollout has found Kubernetes in the middle of replacing `stable`. */
  | { is: 'TakingHold'; seen: Observation; stable: Revision }
  /** Another webhook changes the template on every write, and the chart's policy refuses that unless the hold is shut. */
  | { is: 'AcceptingChange'; seen: Observation }
  /** `idleHold` is a hold that has nothing left to hold back. */
  | { is: 'Rest'; seen: Observation; idleHold?: Hold }
  | { is: 'Release'; situation: Situation; history: Summary[] };

export function chooseCourse(seen: Observation | NoWorkload): Course {
  if (!seen.workload) return withoutWorkload(seen);
  const { rollout, terms, workload, hold, refusal } = seen;
  const stored = openRelease(rollout);
  const replaced = stored?.workloadUID === workload.metadata.uid ? undefined : stored;
  if (replaced && !hold) {
    const message = `${nameOfWorkload(seen)} was created anew; undoing the last release`;
    return { is: 'NoWorkload', inputs: seen, message, mayReturn: false };
  }
  // Until then, the pods and revisions that it will adopt look like nobody's.
  if (hold && workload.status?.observedGeneration === undefined) return { is: 'AwaitingKubernetes', seen };
  if (refusal?.byHoldPolicy) return { is: 'AcceptingChange', seen };
  if (stored && !replaced) return goingOn(seen, stored);
  const stable = hold ? undefined : revisionBeingReplaced(seen);
  if (stable) return { is: 'TakingHold', seen, stable };
  // Another controller's marks, with no Rollout to explain them, are left to the next person who edits the workload.
  if (!hold || (terms.gone && !workload.metadata.annotations?.[HOLD])) return { is: 'Rest', seen };
  return beginning(seen, hold, replaced);
}

function withoutWorkload(seen: NoWorkload): Course {
  const { rollout, terms, cause, message, verdicts } = seen;
  if (cause === 'Unreadable' && openRelease(rollout) && terms.active) return { is: 'Blocked', message };
  return { is: 'NoWorkload', inputs: seen, message, mayReturn: terms.active, isMissing: cause === 'Missing', verdicts };
}

function goingOn(seen: Observation, stored: StoredRelease): Course {
  const { routing, checks = [] } = seen.rollout.status ?? {};
  const course = afterUsers(seen, { release: readRelease(stored), routing, checks });
  // A transition leaves the stored state behind, so an abort or a new template gets out of one that makes no sense.
  if (course.situation.release.turn.number === stored.turn) assertLegal(stored);
  return course;
}

/** A hold with no release. `replaced` is the release of an earlier workload of this name. */
function beginning(found: Observation, hold: Hold, replaced: StoredRelease | undefined): Course {
  const seen = replaced ? afterEnding(found, abandon(readRelease(replaced), found.now)) : found;
  const begun = newRelease(seen, findStable(seen));
  const style = replaced?.style ?? begun.style;
  const first = situate(seen, firstMemory(seen, { ...begun, style }, replaced && found.rollout.status?.routing));
  const { fleet, reverted, others, release } = first;
  // A hold can be seen before the pods and revisions that it protects, above all when they have just been adopted.
  if (missingStable(fleet).length > 0 || fleet.hasUnseenPods) return { is: 'AwaitingKubernetes', seen: found, fleet };
  if (seen.record?.wasUnderWay && !reverted) {
    // Kubernetes goes on starting pods until it has seen the hold.
    if (!isObserved(seen.workload)) return { is: 'AwaitingKubernetes', seen: found };
    return afterUsers(seen, { ...first, release: { ...release, podsAlreadyOut: first.candidate.requested } });
  }
  const hasNothingToUndo = reverted && isEmpty(others) && !release.wroteBack && !replaced && !hold.claim;
  if (isForNewId(first)) return afterUsers(seen, { ...first, release: { ...release, sameTemplate: true } });
  return hasNothingToUndo ? { is: 'Rest', seen, idleHold: hold } : afterUsers(seen, first);
}

/** A creation may have brought another template, which Sluice has set aside. That one takes the steps with its pods. */
function isForNewId({ terms, record, release, reverted, others }: Situation): boolean {
  return record?.hasNewId === true && reverted && !release.wroteBack && isEmpty(others) && terms.active;
}

/** The release once it has taken in what users have done: first their verbs, and then their writes. */
function afterUsers(seen: Observation, memory: Memory): Extract<Course, { is: 'Release' }> {
  const before = memory.release.state;
  const obeyed = followGroup(seen, obey(seen, memory.release));
  const { stage } = obeyed.state;
  const wasRetried = isAborted(before) && stage === 'Starting';
  const verdicts = withVerdictsOf(wasRetried ? forgiven(seen.verdicts, obeyed.candidateDigest) : seen.verdicts, obeyed);
  const history = seen.rollout.status?.history ?? [];
  const situation = situate({ ...seen, verdicts }, { ...memory, release: obeyed });
  if (stage === 'Ended' || awaitsTemplate(situation)) return { is: 'Release', situation, history };
  const { release, ended } = followWrites(situation);
  if (!ended) return { is: 'Release', situation: resituate(situation, { release }), history };
  // An abort that arrives together with a new template may have been meant for it.
  const wasJustAborted = stage === 'Aborting' && before.stage !== 'Aborting';
  const successor = wasJustAborted ? abort(release, obeyed.reason) : release;
  const next = resituate(situation, { release: successor, checks: [] });
  return { is: 'Release', situation: next, history: withSummary(history, ended) };
}

/** The verdicts with what a release shows of its two templates. */
export function withVerdictsOf(verdicts: Verdicts, release: Release): Verdicts {
  const { state, candidateDigest, stableDigest } = release;
  const outcome = endingOf(release)?.outcome;
  if (outcome === 'Succeeded') return withProven(verdicts, candidateDigest);
  const known = stableDigest && state.stage !== 'Ended' ? withProven(verdicts, stableDigest) : verdicts;
  const hasFailed = isAborted(state) || (state.stage === 'Leaving' && outcome === 'Aborted');
  return hasFailed && candidateDigest !== stableDigest ? withFailed(known, candidateDigest) : known;
}
