/** Decide: whether one of two StatefulSets has a release, and what users have done to it. */
import { newRequests, type Request } from '../../api/requests.ts';
import { isAbortable, isAborted, openRelease } from '../../api/rollout.ts';
import type { Summary } from '../../api/status.ts';
import { forgiven, isProven } from '../../api/verdicts.ts';
import { imagesOf } from '../../workloads/workload.ts';
import { releaseId, type Observation } from '../observe/observation.ts';
import { hasChangedPlaces, situate, twinsOf, type Situation } from '../observe/situation.ts';
import type { Twins } from '../observe/twins.ts';
import { isIn, type Release } from '../state/release.ts';
import { readRelease, withSummary } from '../state/stored.ts';
import { abort, end, leave, promote, revert } from '../state/transitions.ts';
import { afterEnding, newRelease, stopIfDue } from './beginning.ts';
import { withVerdictsOf } from './course.ts';
import { followGroup } from './group.ts';
import { outcomeWhenReplaced } from './user-writes.ts';
import { obey } from './verbs.ts';

export interface TwinRelease {
  situation: Situation;
  history: Summary[];
}

/** Undefined at rest. */
export function twinRelease(twins: Twins): TwinRelease | undefined {
  const seen = { ...twins.idle, twins };
  const { history = [], checks = [] } = seen.rollout.status ?? {};
  const stored = openRelease(seen.rollout);
  const before = stored ? readRelease(stored) : dueRelease(seen);
  if (!before) return undefined;
  const obeyed = followGroup(seen, obey(seen, before));
  const wasRetried = isAborted(before.state) && isIn(obeyed, 'Starting');
  const verdicts = withVerdictsOf(wasRetried ? forgiven(seen.verdicts, obeyed.candidateDigest) : seen.verdicts, obeyed);
  const memory = { release: obeyed, routing: undefined, checks: stored ? checks : [] };
  const situation = situate({ ...seen, verdicts }, memory);
  if (!isOvertaken(situation)) return { situation: { ...situation, release: followRollout(situation) }, history };
  if (!situation.terms.active) return { situation: { ...situation, release: leftBy(situation) }, history };
  if (isSettled(twins)) return { situation: { ...situation, release: revert(obeyed) }, history };
  const ended = end(obeyed, outcomeWhenReplaced(obeyed), seen.now);
  const begun = stopIfDue(situation, ofTemplate(afterEnding({ ...seen, verdicts }, ended)));
  // An abort that arrives together with a new template may have been meant for it.
  const wasJustAborted = isIn(obeyed, 'Aborting') && !isAborted(before.state) && isAbortable(begun.state);
  const release = wasJustAborted ? abort(begun, obeyed.reason) : begun;
  return { situation: situate(situation, { ...memory, release, checks: [] }), history: withSummary(history, ended) };
}

/** The idle set has the template that it had on becoming idle. */
export function isSettled({ idle, turns }: Twins): boolean {
  return turns.settled[idle.name] === idle.latestDigest;
}

function dueRelease(seen: Observation): Release | undefined {
  const twins = twinsOf(seen);
  if (!seen.terms.active) return undefined;
  const { runningDigest } = twins.idle;
  const undo = newRequests(seen.rollout).findLast(({ verb, subject }) => verb === 'undo' && subject === runningDigest);
  if (undo && isProven(seen.verdicts, runningDigest)) return ofPods(seen, undo);
  if (wasRestoredOnTrial(seen)) return resumed(seen);
  return isSettled(twins) ? undefined : ofTemplate(seen);
}

/** A backup has no status. But the Service shows that the two have changed places, and the verdicts that no release has ended so. */
function wasRestoredOnTrial(seen: Observation): boolean {
  const { idle } = twinsOf(seen);
  const [lastStable] = seen.verdicts.proven;
  return !seen.rollout.status?.release && lastStable === idle.runningDigest;
}

function resumed(seen: Observation): Release {
  const { live, idle } = twinsOf(seen);
  const stable = { stableLabel: idle.running?.label ?? idle.name, stableDigest: idle.runningDigest };
  const begun = newRelease({ ...live, latestDigest: live.runningDigest }, stable);
  return promote({
    ...begun,
    twin: live.name,
    images: imagesOf(live.running?.template),
    step: seen.terms.steps.length || 1,
  });
}

function ofTemplate(seen: Observation): Release {
  const { live, idle } = twinsOf(seen);
  const stable = { stableLabel: live.running?.label ?? live.name, stableDigest: live.runningDigest };
  return { ...newRelease(seen, stable), twin: idle.name };
}

/** `sluice undo` goes back to the pods that the idle set still runs. */
function ofPods(seen: Observation, { verb, by, at }: Request): Release {
  const { running, runningDigest } = twinsOf(seen).idle;
  return {
    ...ofTemplate({ ...seen, latestDigest: runningDigest }),
    images: imagesOf(running?.template),
    keepsPods: true,
    goesBack: true,
    skipsSteps: true,
    acts: [{ verb, step: 1, by, at }],
  };
}

/** Once a set has the requests, a change to it is held and the release goes on with the pods that were approved. */
function isOvertaken(situation: Situation): boolean {
  const { release, latestDigest } = situation;
  if (hasChangedPlaces(situation) || release.keepsPods || isIn(release, 'Ended', 'Leaving')) return false;
  return isIn(release, 'Reverting') ? !isSettled(twinsOf(situation)) : latestDigest !== release.candidateDigest;
}

function followRollout(situation: Situation): Release {
  const { terms, release } = situation;
  if (!isAbortable(release.state)) return release;
  if (terms.disabled) return isIn(release, 'Rolling') ? release : leftBy(situation);
  const id = releaseId({ ...situation, latestDigest: release.candidateDigest });
  return stopIfDue(situation, hasChangedPlaces(situation) ? release : { ...release, id });
}

function leftBy({ terms, release }: Situation): Release {
  return leave(release, `the Rollout was ${terms.deleted ? 'deleted' : 'disabled'}`);
}
