/**
 * The middle of the planner, whose map is in plan.ts: where `decide` and `converge` meet.
 *
 * A stage decides on goals, and `converge` gives the next writes towards them. Once they are reached and the gates are open,
 * the release goes on and the next stage decides, until one of them has to wait.
 */
import type { CheckStatus } from '../api/checks.ts';
import type { Write } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import { openRelease, runsChecks } from '../api/rollout.ts';
import type { Summary } from '../api/status.ts';
import { earliest } from '../api/time.ts';
import type { Verdicts } from '../api/verdicts.ts';
import { holdWrites, lifted, shutWrite } from '../workloads/hold.ts';
import { batchWrites } from './converge/batches.ts';
import { converge } from './converge/converge.ts';
import { removeJobs } from './converge/jobs.ts';
import type { Progress } from './converge/progress.ts';
import { isRecorded, withRecord } from './converge/record.ts';
import { firstHoldWrites, restWrites, stableWrites } from './converge/rest.ts';
import { withdrawStrayRoute } from './converge/stray-route.ts';
import { unwire } from './converge/unwire.ts';
import { withVerdictsOf, type Course } from './decide/course.ts';
import { underDeadline, type TimedWait } from './decide/deadline.ts';
import type { Decision } from './decide/decision.ts';
import { firstClosed } from './decide/gates.ts';
import { decide } from './decide/stages.ts';
import { withCurrentTerms } from './decide/user-writes.ts';
import { withGovernanceNoted } from './decide/verbs.ts';
import type { Goal } from './goals.ts';
import { freezeTimes } from './observe/freeze.ts';
import { withStatus } from './observe/observation.ts';
import { observeRest } from './observe/rest.ts';
import { resituate, type Memory, type Situation } from './observe/situation.ts';
import type { ReleaseResult, Result } from './result.ts';
import { checksLate, type Release } from './state/release.ts';
import { readRelease, storedRelease, withSummary } from './state/stored.ts';
import { abandon } from './state/transitions.ts';
import { isTimer, type Wait } from './waits.ts';

/** Three rounds for each of 50 steps, and the stages around them. */
const MOST_ROUNDS = 180;

export function runCourse(course: Course): Result {
  switch (course.is) {
    case 'Release':
      return runRelease(course.situation, course.history);
    case 'Rest': {
      const { seen, idleHold } = course;
      const rest = observeRest(seen);
      if (idleHold) return { is: 'Rest', rest, writes: [holdWrites(seen.workload, idleHold, lifted(idleHold))] };
      const withdrawal = withdrawStrayRoute(rest);
      if (withdrawal) return { is: 'Rest', rest, ...withdrawal };
      return { is: 'Rest', rest, writes: [...restWrites(rest), removeJobs(seen)] };
    }
    case 'NoWorkload':
      return runWithoutWorkload(course);
    case 'AwaitingKubernetes':
      return { ...course, writes: [stableWrites(course.seen, course.fleet)] };
    case 'TakingHold':
      return { is: 'AwaitingKubernetes', seen: course.seen, writes: [firstHoldWrites(course.seen, course.stable)] };
    case 'AcceptingChange': {
      // Under a shut hold the other webhook's change is let in, and is a new template like any other.
      const { workload, kind, hold, rollout } = course.seen;
      return { ...course, writes: [[shutWrite(workload, kind, hold, rollout.metadata.name)]] };
    }
    case 'Blocked':
      return { ...course, writes: [] };
  }
}

function runRelease(first: Situation, earlier: Summary[]): Result {
  let situation = first;
  let history = earlier;
  let { verdicts } = first;
  const labels: Write[] = [];
  let last: { turn: number; goals: Goal[] | undefined } | undefined;
  for (let count = 0; count < MOST_ROUNDS; count++) {
    const { stage } = situation.release.state;
    if (stage === 'Ended') return ended(situation, history, verdicts);
    situation = withGovernanceNoted(withCurrentTerms(situation));
    if (stage === 'Stepping') labels.push(...batchWrites(situation, labels));
    const decision = decide(situation, stage);
    // Reaching a step, or a switch, begins a round with the same goal. One move towards it is enough for a pass.
    const goals = same(last, { turn: situation.release.turn.number, goals: decision.goals }) ? [] : decision.goals;
    last = { turn: situation.release.turn.number, goals: decision.goals };
    const round = pursue(situation, { ...decision, goals });
    situation = resituate(situation, round.memory);
    history = withSummary(history, situation.release);
    verdicts = withVerdictsOf(verdicts, situation.release);
    if (round.halt) return halted({ situation, history, verdicts, labels }, round.halt);
  }
  throw new Error(`the release does not come to rest in stage ${situation.release.state.stage}`);
}

/** Why a round went no further, and what is to be done meanwhile. */
interface Halt extends Omit<TimedWait, 'release'> {
  decision: Decision;
  progress: Progress;
}

/** One round: the goals, then the gates, and for a wait the deadline. */
function pursue(before: Situation, decision: Decision): { memory: Partial<Memory>; halt?: Halt } {
  const situation = { ...before, release: decision.release ?? before.release };
  const checks = decision.findings?.statuses ?? before.checks;
  const progress = convergeAll(situation, decision.goals ?? []);
  const { routing } = progress;
  const found = waitOrNext({ ...situation, routing }, decision, progress);
  if ('next' in found) return { memory: { release: found.next, routing, checks } };
  const { refusal } = situation;
  const isRefused = refusal !== undefined && progress.writes.flat().length > 0;
  const wait: Wait = isRefused ? { for: 'Obstacle', message: refusal.message } : found.wait;
  const timed = underDeadline(situation, wait, decision.findings?.failed !== undefined);
  // The writes of this round are not made, so the way back starts from the wiring as it was.
  if ('next' in timed) return { memory: { release: timed.next } };
  return { memory: { release: timed.release, routing, checks }, halt: { ...timed, decision, progress } };
}

/** Stops at the first goal that is not reached. */
function convergeAll(situation: Situation, goals: Goal[]): Progress {
  let progress: Progress = { routing: situation.routing, writes: [] };
  for (const goal of goals) {
    progress = converge({ ...situation, routing: progress.routing }, goal);
    if (progress.wait) break;
  }
  return progress;
}

function waitOrNext(situation: Situation, decision: Decision, progress: Progress): { wait: Wait } | { next: Release } {
  if ('blockedBy' in decision) return { wait: decision.blockedBy };
  if ('restsOn' in decision) return { wait: progress.wait ?? decision.restsOn };
  const wait = progress.wait ?? firstClosed(decision.gates ?? [], situation);
  return wait ? { wait } : { next: decision.next };
}

function halted(standing: Pick<ReleaseResult, 'situation' | 'history' | 'verdicts' | 'labels'>, halt: Halt): Result {
  const { situation, verdicts } = standing;
  const { wait, stalled, decision, progress } = halt;
  const { jobs, shownChecks } = endedChecks(situation);
  const recordable = { situation, verdicts, goals: decision.goals ?? [] };
  return {
    is: 'Release',
    ...standing,
    wait,
    stalled,
    due: decision.findings?.due ?? [],
    shownChecks,
    isRecorded: situation.terms.deleted && (situation.twins !== undefined || isRecorded(recordable)),
    drifted: progress.drifted,
    wakeAtMs: nextPassMs(situation, halt),
    writes: [...(situation.twins ? progress.writes : withRecord(recordable, progress.writes)), jobs],
  };
}

/** The first moment at which the plan would differ although no object has changed. */
function nextPassMs(situation: Situation, { wait, changesAtMs, decision }: Halt): number | undefined {
  const { nowMs, fleet, routing, stable, candidate } = situation;
  if (isTimer(wait) && (wait.untilMs ?? Infinity) <= nowMs) return nowMs;
  const times = [
    wait.untilMs,
    changesAtMs,
    decision.changesAtMs,
    decision.findings?.nextMs,
    fleet.changesAtMs,
    ...freezeTimes(situation),
    Date.parse(routing?.settlesAt ?? ''),
    ...[...stable.pods, ...candidate.pods].map((pod) => pod.availableAtMs),
  ];
  return earliest(...times.filter((time) => time !== undefined && time > nowMs && time < Infinity));
}

/** The writes of a Rollout at rest wait for the next pass, by which time the ending is stored. */
function ended(situation: Situation, history: Summary[], verdicts: Verdicts): Result {
  const { release } = situation;
  const { jobs, shownChecks } = endedChecks(situation);
  const status = { release: storedRelease(release), history: withSummary(history, release), checks: shownChecks };
  const { twins } = situation;
  const seen = withStatus(
    { ...situation, ...twins?.live, twins, pods: undefined, verdicts: withVerdictsOf(verdicts, release) },
    status,
  );
  return { is: 'Rest', rest: observeRest(seen), writes: [jobs] };
}

function endedChecks(situation: Situation): { jobs: Write[]; shownChecks: CheckStatus[] | undefined } {
  const { rollout, terms, release, checks } = situation;
  const areRunning = runsChecks({ stage: release.state.stage, checksLate: checksLate(release) });
  const jobs = removeJobs(situation, areRunning ? terms.checks : []);
  if (checks.length > 0) return { jobs, shownChecks: checks };
  return { jobs, shownChecks: jobs.length > 0 ? rollout.status?.checks : undefined };
}

/** The release ends once nothing of it is left. */
function runWithoutWorkload(course: Extract<Course, { is: 'NoWorkload' }>): Result {
  const { inputs, message, mayReturn, isMissing = false, verdicts } = course;
  const { routing, writes, wakeAtMs } = unwire(inputs, mayReturn);
  const open = openRelease(inputs.rollout);
  const isUndoing = routing !== undefined || writes.length > 0;
  const release = open && !isUndoing ? abandon(readRelease(open), inputs.now) : undefined;
  const lists = writes.map((write) => [write]);
  return {
    is: 'NoWorkload',
    message,
    presumesNoWorkload: isMissing && isUndoing && !mayReturn,
    verdicts,
    ended: release,
    isUndoing,
    routing,
    wakeAtMs,
    writes: lists,
  };
}
