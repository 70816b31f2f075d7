/** Runs a release through as many stages as it can pass without waiting. */
import type { Write } from '../api/cluster.ts';
import { abortsOnFailure, isAborted, isActive, isAdvancing } from '../api/rollout.ts';
import type { Release, Stage, Summary } from '../api/status.ts';
import { forgiven, withFailed, withProven, type Verdicts } from '../api/verdicts.ts';
import { withdrawCandidate, leaveInOrder, rollBack, stayAborted } from './backward.ts';
import { batchWrites } from './batches.ts';
import { deadlineMs, failsAtMs, nextTrouble, recoversAtMs } from './deadline.ts';
import { prepareHandOver, reinstate, roll, start, step } from './forward.ts';
import { follow, withSummary } from './lifecycle.ts';
import { awaitsRollout, earliest, resituate, situate, type Bound, type Memory, type Situation } from './situation.ts';
import { withCurrentTerms } from './terms.ts';
import { abort, assertLegal } from './transitions.ts';
import { proceed, type Turn } from './turn.ts';
import { obey } from './verbs.ts';
import { isTimer, type Wait } from './waits.ts';

const STAGES: Record<Exclude<Stage, 'Ended'>, (situation: Situation) => Turn> = {
  Starting: (situation) => (awaitsTemplate(situation) ? reinstate(situation) : start(withCurrentTerms(situation))),
  Stepping: (situation) => step(withCurrentTerms(situation)),
  Promoting: prepareHandOver,
  Rolling: roll,
  Reverting: rollBack,
  Aborting: withdrawCandidate,
  Aborted: stayAborted,
  Leaving: leaveInOrder,
};
/** Two turns for each of 50 steps, and the stages around them. */
const MOST_TURNS = 120;

export interface Run {
  turn: Turn;
  situation: Situation;
  history: Summary[];
  verdicts: Verdicts;
  /** For the pods of every step that this pass has been at. */
  labels: Write[];
}

export function run(bound: Bound, stored: Memory): Run {
  let { situation, history } = afterUsers(bound, stored);
  let { verdicts } = situation;
  const labels: Write[] = [];
  for (let count = 0; count < MOST_TURNS; count++) {
    const { stage } = situation.release;
    const turn =
      stage === 'Ended' ? proceed(situation, { routing: undefined }) : timed(situation, STAGES[stage](situation));
    assertLegal(turn.release);
    history = withSummary(history, turn.release);
    verdicts = withVerdictsOf(verdicts, turn.release);
    if (stage === 'Stepping') labels.push(...batchWrites(situation, labels));
    if (turn.wait || stage === 'Ended') return { turn, situation, history, verdicts, labels };
    situation = resituate(situation, turn);
  }
  throw new Error(`the release does not come to rest in stage ${situation.release.stage}`);
}

/** The release once it has taken in what users have done: first their verbs, and then their writes. */
function afterUsers(bound: Bound, stored: Memory): Pick<Run, 'situation' | 'history'> {
  const obeyed = obey(bound, stored.release);
  const wasRetried = isAborted(stored.release.stage) && obeyed.stage === 'Starting';
  const verdicts = withVerdictsOf(wasRetried ? forgiven(bound.verdicts, obeyed.revision) : bound.verdicts, obeyed);
  const history = bound.rollout.status?.history ?? [];
  const situation = situate({ ...bound, verdicts }, { ...stored, release: obeyed });
  if (obeyed.stage === 'Ended' || awaitsTemplate(situation)) return { situation, history };
  const { release, ended } = follow(situation, history);
  if (!ended) return { situation: resituate(situation, { ...stored, release }), history };
  // An abort that arrives together with a new template may have been meant for it.
  const wasAborted = obeyed.stage === 'Aborting' && stored.release.stage !== 'Aborting';
  const successor = wasAborted ? abort(release, obeyed.reason) : release;
  return {
    situation: resituate(situation, { release: successor, routing: stored.routing, checks: [] }),
    history: withSummary(history, ended),
  };
}

/** After a retry or a restore, the stable template may be there only because Sluice put it there. */
function awaitsTemplate(situation: Situation): boolean {
  const { release, record, reverted, rollout } = situation;
  const mayGoOn = isActive(rollout) || awaitsRollout(situation);
  const isWrittenBack = release.wroteBack === true && reverted && !record?.revertedByUser;
  return release.stage === 'Starting' && isWrittenBack && mayGoOn;
}

/** The verdicts with what a release shows of its two templates. */
function withVerdictsOf(verdicts: Verdicts, { stage, outcome, revision, from }: Release): Verdicts {
  if (outcome === 'Succeeded') return withProven(verdicts, revision);
  const known = from && stage !== 'Ended' ? withProven(verdicts, from) : verdicts;
  const wasAborted = isAborted(stage) || (stage === 'Leaving' && outcome === 'Aborted');
  return wasAborted && revision !== from ? withFailed(known, revision) : known;
}

/** Keeps the deadline's clock, and turns a wait that has lasted too long into an abort or a stall. */
function timed(situation: Situation, turn: Turn): Turn {
  const { rollout, refusal, nowMs, candidate } = situation;
  if (!turn.wait) return turn;
  const refused = refusal !== undefined && turn.writes.flat().length > 0;
  const wait: Wait = refused ? { for: 'Obstacle', message: refusal } : turn.wait;
  const trouble = nextTrouble({ ...situation, release: turn.release }, wait);
  const release = { ...turn.release, trouble };
  const limitMs = failsAtMs(situation, trouble);
  const overdue = limitMs !== undefined && limitMs <= nowMs;
  const cause = overdue && trouble?.clearedAt ? 'the pods keep becoming unready' : wait.message;
  const noProgress = `no progress for ${deadlineMs(situation) / 1000} s: ${cause}`;
  const looping = wait.for === 'Pods' ? candidate.pods.find((pod) => pod.crashLooping) : undefined;
  const abortsByItself = isAdvancing(release.stage) && !release.goesBack && abortsOnFailure(rollout);
  if (abortsByItself && (overdue || looping)) {
    const reason = looping ? `pod ${looping.name}: ${looping.state}` : noProgress;
    return proceed(situation, { release: abort(release, reason) });
  }
  const expired = overdue ? 'ProgressDeadlineExceeded' : lackOfEvidence(wait, nowMs);
  return {
    ...turn,
    release,
    wait: expired ? { ...wait, message: noProgress } : wait,
    stalled: expired ?? (wait.for === 'Obstacle' ? 'Blocked' : turn.stalled),
    wakeAtMs: nextPassMs(situation, turn, wait, overdue ? recoversAtMs(situation, trouble) : limitMs),
  };
}

function lackOfEvidence(wait: Wait, nowMs: number): 'NoEvidence' | undefined {
  return wait.for === 'Check' && (wait.untilMs ?? Infinity) <= nowMs ? 'NoEvidence' : undefined;
}

/** The first moment at which the plan would differ although no object has changed. */
function nextPassMs(situation: Situation, turn: Turn, wait: Wait, clockChangesMs?: number): number | undefined {
  const { nowMs, fleet, stable, candidate } = situation;
  if (isTimer(wait) && (wait.untilMs ?? Infinity) <= nowMs) return nowMs;
  const settlesMs = Date.parse(turn.routing?.settlesAt ?? '');
  const pods = [...stable.pods, ...candidate.pods].map((pod) => pod.availableAtMs);
  const times = [turn.wakeAtMs, clockChangesMs, fleet.changesAtMs, settlesMs, wait.untilMs, ...pods];
  return earliest(...times.filter((time) => time !== undefined && time > nowMs));
}
