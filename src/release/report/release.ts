/** The status of a running release. */
import type { Write } from '../../api/cluster.ts';
import { isAborted } from '../../api/rollout.ts';
import type { Waiting } from '../../api/status.ts';
import { activityOf, stepOf, stepStatus } from '../../kruise/step-status.ts';
import { isEmpty } from '../../workloads/counts.ts';
import { describeFreeze, freezesInForce } from '../observe/freeze.ts';
import { updatedPods, type Situation } from '../observe/situation.ts';
import type { ReleaseResult, Staging } from '../result.ts';
import { endingOf } from '../state/release.ts';
import { storedRelease } from '../state/stored.ts';
import { nextAfterAbort, published, type Wait } from '../waits.ts';
import { configNotes } from './config.ts';
import { alreadyOutNote, outageNote, provenNote, shareInForce, stepNotes } from './in-force.ts';
import type { News } from './news.ts';
import { stepFacts, summarise, type Description } from './status.ts';
import { twinNote } from './twins.ts';

export function describeRelease(result: ReleaseResult, staging: Staging | undefined): Description {
  const { situation, history, verdicts, shownChecks, drifted, wakeAtMs } = result;
  const { rollout, terms, routing, fleet, now } = situation;
  const updated = updatedPods(situation);
  const release = storedRelease(situation.release);
  // A copy that cannot be made is what the gate is really waiting for.
  const wait = result.wait.for === 'Config' ? (staging?.wait ?? result.wait) : result.wait;
  const headline = {
    phase: phaseOf(situation),
    message:
      messageFor(situation, wait) +
      provenNote(situation, wait) +
      twinNote(situation) +
      freezeNote(situation, wait) +
      configNotes(situation, staging, { isStopped: isAborted(release) || result.stalled !== undefined }),
    waiting: waitingOf(result),
    activity: activityOf(release, terms.paused),
    stalled: release.stage === 'Aborted' ? 'Aborted' : result.stalled,
    release,
  };
  const step = {
    ...stepFacts(situation, updated),
    id: release.id,
    step: stepOf(release, wait.for, terms.steps.length),
    stableLabel: release.stableRevision,
    latestLabel: updated.pods.length > 0 ? fleet.latest : undefined,
  };
  const status = {
    ...summarise(rollout, headline, now),
    ...stepStatus(rollout.status, step, now),
    release,
    history,
    checks: shownChecks,
    routing,
    traffic: trafficOf(situation),
  };
  return { status, finalizer: needsRollout(result), verdicts, news: drifted ? [driftNews(drifted)] : [], wakeAtMs };
}

function freezeNote(situation: Situation, wait: Wait): string {
  const [freeze] = wait.for === 'Freeze' ? [] : freezesInForce(situation);
  return freeze ? `; also ${describeFreeze(freeze)}` : '';
}

function phaseOf({ terms, release }: Situation): string {
  if (terms.deleted) return 'Terminating';
  if (terms.disabled) return 'Disabling';
  return release.state.stage === 'Aborted' ? 'Aborted' : 'Progressing';
}

function messageFor(situation: Situation, wait: Wait): string {
  const { terms, release, reverted } = situation;
  const { message } = wait;
  switch (release.state.stage) {
    case 'Starting':
      return `starting: ${message}${alreadyOutNote(release)}`;
    case 'Stepping':
      return `step ${release.step}/${terms.steps.length}: ${message}${stepNotes(situation)}${alreadyOutNote(release)}`;
    case 'SteppingBack':
      return `rolling back, step ${release.step}/${terms.steps.length}: ${message}; abort goes back at once`;
    case 'Promoting':
      return `promoting: ${message}${outageNote(situation)}`;
    case 'Rolling':
      return `promoting: ${message}`;
    case 'Reverting':
      return `rolling back: ${message}`;
    case 'Aborting':
      return `aborting (${release.reason}): ${message}`;
    case 'Leaving':
      return `leaving the update to Kubernetes (${whyLeaving(situation)}): ${message}`;
    case 'Aborted':
      return wait.for === 'Decision' ? message : `${nextAfterAbort(release.reason, reverted).message} (${message})`;
    case 'Ended':
      return message;
  }
}

/** The reason of an aborted release is about its own template, and not about the one that is going out. */
function whyLeaving({ release, latestDigest }: Situation): string | undefined {
  const followsAbort = endingOf(release)?.outcome === 'Aborted' && latestDigest !== release.candidateDigest;
  return followsAbort ? 'the template changed after an abort' : release.reason;
}

function waitingOf({ wait, stalled, situation }: ReleaseResult): Waiting {
  // Pods that keep breaking have stalled it, even if they are well at this moment and the step is otherwise done.
  const isFlapping = stalled === 'ProgressDeadlineExceeded' && situation.release.turn.clock?.is === 'Recovering';
  return isFlapping ? { for: 'Pods' } : published(wait);
}

/** A share is reported only once it is in force. */
function trafficOf(situation: Situation): string | undefined {
  if (situation.routing?.changing) return situation.rollout.status?.traffic;
  const share = shareInForce(situation);
  return share === undefined ? undefined : `${share}%`;
}

/** A deletion waits for the way back, but never for a person: the marks on the workload are enough to go on with. */
function needsRollout({ situation, stalled, wait, isRecorded }: ReleaseResult): boolean {
  const { terms, release, hold, fleet, candidate, others } = situation;
  const { state } = release;
  if (terms.active) return hold !== undefined || state.stage !== 'Aborted';
  const isTidying = isEmpty(candidate, others) && fleet.tidy(true).some(({ verb }) => verb === 'delete');
  const rests = state.stage === 'Aborted' && !state.committed && wait.for === 'Decision' && !isTidying;
  return !(terms.deleted && (rests || stalled) && isRecorded);
}

function driftNews({ object: { kind, metadata } }: Write): News {
  const message = `${kind} ${metadata.name} was changed by someone else; putting the step's routing back`;
  return { reason: 'Drift', message, warning: true };
}
