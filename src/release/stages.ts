/** Runs a release through as many stages as it can pass without waiting. */
import type { Write } from '../api/cluster.ts';
import { abortsOnFailure, isAborted, isActive, isAdvancing } from '../api/rollout.ts';
import type { Release, Stage, Summary } from '../api/status.ts';
import { forgiven, withFailed, withProven, type Verdicts } from '../api/verdicts.ts';
import { abortTo, leaveInOrder, revert, stayAborted } from './backward.ts';
import { batchWrites } from './batches.ts';
import { deadlineMs, failsAtMs, nextTrouble, recoversAtMs } from './deadline.ts';
import { promote, reinstate, roll, start, step } from './forward.ts';
import { abort, follow, withSummary } from './lifecycle.ts';
import {
  awaitsRollout,
  earliest,
  resituate,
  situate,
  type Bound,
  type Memory,
  type Situation,
  type Wait,
} from './situation.ts';
import { withCurrentTerms } from './terms.ts';
import { proceed, type Turn } from './turn.ts';
import { obey } from './verbs.ts';

const STAGES: Record<Exclude<Stage, 'Ended'>, (situation: Situation) => Turn> = {
  Starting: (situation) => (awaitsTemplate(situation) ? reinstate(situation) : start(withCurrentTerms(situation))),
  Stepping: (situation) => step(withCurrentTerms(situation)),
  Promoting: promote,
  Rolling: roll,
  Reverting: revert,
  Aborting: abortTo,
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
  const obeyed = obey(bound, stored.release);
  const retried = isAborted(stored.release.stage) && obeyed.stage === 'Starting';
  let verdicts = judged(retried ? forgiven(bound.verdicts, obeyed.revision) : bound.verdicts, obeyed);
  let history = bound.rollout.status?.history ?? [];
  let situation = situate({ ...bound, verdicts }, { ...stored, release: obeyed });
  const { stage: asked, reason: why = '' } = obeyed;
  if (asked !== 'Ended' && !awaitsTemplate(situation)) {
    const { release: next, ended } = follow(situation, history);
    // An abort that arrives together with a new template may have been meant for it.
    const release = ended && asked === 'Aborting' && stored.release.stage !== asked ? abort(next, why) : next;
    history = ended ? withSummary(history, ended) : history;
    situation = resituate(situation, { release, routing: stored.routing, checks: ended ? [] : stored.checks });
  }
  const labels: Write[] = [];
  for (let count = 0; count < MOST_TURNS; count++) {
    const { stage } = situation.release;
    const turn =
      stage === 'Ended' ? proceed(situation, { routing: undefined }) : timed(situation, STAGES[stage](situation));
    history = withSummary(history, turn.release);
    verdicts = judged(verdicts, turn.release);
    if (stage === 'Stepping') labels.push(...batchWrites(situation, labels));
    if (turn.wait || stage === 'Ended') return { turn, situation, history, verdicts, labels };
    situation = resituate(situation, turn);
  }
  throw new Error(`the release does not come to rest in stage ${situation.release.stage}`);
}

/** After a retry or a restore, the stable template may be there only because Sluice put it there. */
function awaitsTemplate(situation: Situation): boolean {
  const { release, record, reverted, rollout } = situation;
  const mayGoOn = isActive(rollout) || awaitsRollout(situation);
  const isWrittenBack = release.wroteBack === true && reverted && !record?.revertedByUser;
  return release.stage === 'Starting' && isWrittenBack && mayGoOn;
}

/** The verdicts with what a release shows of its two templates. */
function judged(verdicts: Verdicts, { stage, outcome, revision, from }: Release): Verdicts {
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
  const wait: Wait = refused ? { on: 'obstacle', message: refusal } : turn.wait;
  const trouble = nextTrouble({ ...situation, release: turn.release }, wait);
  const release = { ...turn.release, trouble };
  const limitMs = failsAtMs(situation, trouble);
  const overdue = limitMs !== undefined && limitMs <= nowMs;
  const seconds = deadlineMs(situation) / 1000;
  const cause = overdue && trouble?.clearedAt ? 'the pods keep becoming unready' : wait.message;
  const looping = wait.on === 'pods' ? candidate.pods.find((pod) => pod.crashLooping) : undefined;
  const abortable = isAdvancing(release.stage) && !release.goesBack;
  if ((overdue || looping) && abortable && abortsOnFailure(rollout)) {
    const reason = looping ? `pod ${looping.name}: ${looping.state}` : `no progress for ${seconds} s: ${cause}`;
    return proceed(situation, { release: abort(release, reason) });
  }
  const unproven = wait.on === 'checks' && (wait.untilMs ?? Infinity) <= nowMs;
  const stalled = overdue
    ? 'ProgressDeadlineExceeded'
    : unproven
      ? 'NoEvidence'
      : wait.on === 'obstacle'
        ? 'Blocked'
        : turn.stalled;
  const message = overdue || unproven ? `no progress for ${seconds} s: ${cause}` : wait.message;
  const deadlineChangesAtMs = overdue ? recoversAtMs(situation, trouble) : limitMs;
  const times = [
    turn.wakeAtMs,
    deadlineChangesAtMs,
    situation.fleet.changesAtMs,
    Date.parse(turn.routing?.settlesAt ?? ''),
  ];
  const pods = [situation.stable, candidate].flatMap((side) => side.pods.map((pod) => pod.availableAtMs));
  const coming = [...times, ...pods, wait.untilMs].filter((time) => time !== undefined && time > nowMs);
  const wakeAtMs = wait.on === 'timer' && (wait.untilMs ?? Infinity) <= nowMs ? nowMs : earliest(...coming);
  return { ...turn, release, wait: { ...wait, message }, stalled, wakeAtMs };
}
