/** The planner: from a snapshot and a time to the next writes, the status and the next deadline. It does no I/O. */
import { attempt, confirm, type Write } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import { HOLD, HOLD_POLICY } from '../api/keys.ts';
import { groupKind, isAborted, isActive, isDeleted, openRelease, runsChecks, type Rollout } from '../api/rollout.ts';
import type { Release, Status } from '../api/status.ts';
import { forgiven, storedVerdicts, verdictsOf, withFailed, type Verdicts } from '../api/verdicts.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { holdWrites, lifted, readHold, shutWrite } from '../workloads/hold.ts';
import { kindOf } from '../workloads/kinds.ts';
import { readRecord, type ReleaseRecord } from '../workloads/record.ts';
import type { Workload, WorkloadKind } from '../workloads/workload.ts';
import { removeJobs } from './checks.ts';
import type { Draft, Plan } from './draft.ts';
import { shareInForce } from './in-force.ts';
import { abandon, begin, findStable, withSummary } from './lifecycle.ts';
import { newsOf, type News } from './news.ts';
import { isRecorded, withRecord } from './recording.ts';
import { firstMemory } from './recovery.ts';
import { describeRun, stepStatus, summarise, type Account } from './report.ts';
import { resting, unbound } from './resting.ts';
import { isEmpty, isGhost, situate, timeOf, type Bound, type Memory, type Snapshot } from './situation.ts';
import { run, type Run } from './stages.ts';
import { lastRequest, newRequests } from './verbs.ts';

export function plan(snapshot: Snapshot, nowMs: number): Plan {
  const { rollout } = snapshot;
  const { value, obstacle = '' } = attempt(() => draft(snapshot, nowMs));
  const drafted = value ?? blocked(rollout, obstacle, nowMs);
  const handledRequest = drafted.leavesRequests ? rollout.status?.handledRequest : lastRequest(rollout);
  const status = { ...drafted.status, handledRequest };
  return {
    status,
    finalizer: drafted.finalizer ?? false,
    verdicts: changedVerdicts(rollout, drafted.verdicts),
    writes: (drafted.writes ?? []).filter((writes) => writes.length > 0),
    labels: drafted.labels ?? [],
    due: drafted.due ?? [],
    news: same(status, rollout.status) ? [] : newsFor(rollout, status, drafted.news ?? []),
    wakeAtMs: drafted.wakeAtMs,
  };
}

/** A ghost finds its release anew after every restart, and must not announce or count it again. */
function newsFor(rollout: Rollout, status: Status, others: News[]): News[] {
  const news = [...newsOf(rollout.status ?? {}, status), ...others];
  return isGhost(rollout) ? news.filter(({ warning, outcome }) => warning && !outcome) : news;
}

/** Everything stays as it is, and the status says why. */
export function blocked(rollout: Rollout, message: string, nowMs: number): Draft {
  return unchanged(rollout, { message, stalled: 'Blocked' }, nowMs);
}

function unchanged(rollout: Rollout, words: Partial<Account> & { message: string }, nowMs: number): Draft {
  const { release } = rollout.status ?? {};
  const phase = words.phase ?? rollout.status?.phase ?? 'Initial';
  return {
    status: { ...rollout.status, ...summarise(rollout, { ...words, phase, release }, timeOf(nowMs)) },
    finalizer: openRelease(rollout) !== undefined,
    leavesRequests: true,
  };
}

function draft(snapshot: Snapshot, nowMs: number): Draft {
  const { rollout, cluster } = snapshot;
  const { workloadRef } = rollout.spec;
  const kind = kindOf(workloadRef);
  if (!kind) return unbound(snapshot, nowMs, `${groupKind(workloadRef)} cannot be staged; name another workload`);
  const { value: workload, obstacle } = attempt(() => cluster.get<Workload>(kind, workloadRef.name));
  const release = openRelease(rollout);
  const name = `${kind.kind} ${workloadRef.name}`;
  if (obstacle && release && isActive(rollout)) return blocked(rollout, obstacle, nowMs);
  if (!workload || workload.metadata.deletionTimestamp) {
    const missing = unbound(snapshot, nowMs, obstacle ?? `${name} does not exist; create it, or correct workloadRef`);
    return { ...missing, verdicts: currentVerdicts(rollout, undefined) };
  }
  return boundDraft(bind(snapshot, nowMs, kind, workload));
}

function bind(snapshot: Snapshot, nowMs: number, kind: WorkloadKind, workload: Workload): Bound {
  const { rollout } = snapshot;
  const hold = readHold(workload, kind);
  const record = readRecord(workload);
  const revision = revisionDigest(workload);
  const known = currentVerdicts(rollout, record);
  const verdicts = hold && isAbortedInDisguise(rollout, record, revision) ? withFailed(known, revision) : known;
  return { ...snapshot, nowMs, now: timeOf(nowMs), kind, workload, hold, record, verdicts, revision };
}

function boundDraft(bound: Bound): Draft {
  const { rollout, workload, hold, refusal, nowMs } = bound;
  const { routing, checks = [] } = rollout.status ?? {};
  const release = openRelease(rollout);
  const replaced = release?.workloadUID === workload.metadata.uid ? undefined : release;
  if (replaced && !hold) {
    return unbound(
      bound,
      nowMs,
      `${workload.kind} ${workload.metadata.name} was created anew; undoing the last release`,
      true,
    );
  }
  // Until then, the pods and revisions that it will adopt look like nobody's.
  if (hold && workload.status?.observedGeneration === undefined) return awaitingKubernetes(bound);
  if (refusal?.includes(HOLD_POLICY)) return acceptingChange(bound);
  if (release && !replaced) return releasing(bound, { release, routing, checks });
  // Another controller's marks, with no Rollout to explain them, are left to the next person who edits the workload.
  if (!hold || (isGhost(rollout) && !workload.metadata.annotations?.[HOLD])) return resting(bound);
  return beginning(bound, replaced);
}

function awaitingKubernetes({ rollout, workload, nowMs }: Bound): Draft {
  const message = `holding a change, and waiting for Kubernetes to show the pods of ${workload.kind} ${workload.metadata.name}`;
  const progressing = isActive(rollout) ? 'Progressing' : undefined;
  const waiting = unchanged(rollout, { phase: progressing, message, waiting: { for: 'Pods' } }, nowMs);
  // At rest the status shows the last step as completed, and beside this phase that would read as a release of Kruise's.
  const noStep = { currentStepIndex: undefined, currentStepState: undefined };
  const { canaryStatus, phase } = rollout.status ?? {};
  const step = phase === 'Progressing' ? {} : { ...noStep, canaryStatus: { ...canaryStatus, ...noStep } };
  return { ...waiting, status: { ...waiting.status, ...step }, finalizer: waiting.finalizer && !isDeleted(rollout) };
}

/** What the Rollout remembers, with the retries that name a template, and what only the workload may remember. */
function currentVerdicts(rollout: Rollout, record: ReleaseRecord | undefined): Verdicts {
  const retries = newRequests(rollout).flatMap(({ verb, subject }) => (verb === 'retry' && subject ? [subject] : []));
  const known = retries.reduce(forgiven, verdictsOf(rollout));
  const knowsRelease = !isDeleted(rollout) && rollout.status?.release !== undefined;
  return record?.aborted && !knowsRelease ? withFailed(known, record.aborted) : known;
}

/**
 * Under a disabled Rollout a new template goes out. A user's write of one clears `aborted`, so a template that has changed
 * without that is what another webhook has made of the aborted one.
 */
function isAbortedInDisguise(rollout: Rollout, record: ReleaseRecord | undefined, revision: string): boolean {
  const release = openRelease(rollout);
  if (!rollout.spec.disabled || !release || !isAborted(release.stage) || release.wroteBack) return false;
  return record?.aborted !== undefined && ![release.revision, release.from].includes(revision);
}

function changedVerdicts(rollout: Rollout, verdicts: Verdicts | undefined): Verdicts | undefined {
  const isBlank = verdicts?.proven.length === 0 && verdicts.failed.length === 0;
  const stored = storedVerdicts(rollout);
  return isDeleted(rollout) || same(stored, verdicts) || (!stored && isBlank) ? undefined : verdicts;
}

/**
 * Another webhook changes the template on every write, and the chart's policy refuses that unless the hold is shut.
 * So the change is let in under a shut hold, where it is a new template like any other.
 */
function acceptingChange({ rollout, workload, kind, hold, nowMs }: Bound): Draft {
  const message = `another admission webhook changes the pod template of ${workload.kind} ${workload.metadata.name}; holding its change`;
  return {
    ...unchanged(rollout, { message, waiting: { for: 'Obstacle' } }, nowMs),
    writes: [[shutWrite(workload, kind, hold, rollout.metadata.name)]],
  };
}

/** A hold with no release. `replaced` is the release of an earlier workload of this name. */
function beginning(found: Bound, replaced: Release | undefined): Draft {
  const { rollout, workload, hold } = found;
  const bound = replaced ? withAbandoned(found, replaced) : found;
  const begun = begin(bound, findStable(bound), bound.rollout.status?.history ?? []);
  const style = replaced?.style ?? begun.style;
  const first = situate(bound, firstMemory(bound, { ...begun, style }, replaced && rollout.status?.routing));
  // A hold can be seen before the pods and revisions that it protects, above all when they have just been adopted.
  // A stable ReplicaSet that is really missing is made again, and one that is only unseen refuses the creation.
  const { writes } = first.fleet.resize({ candidates: 0, keepStable: 'all', keepNew: 'all' });
  const missing = writes.filter(({ verb }) => verb === 'create');
  if (missing.length > 0 || first.fleet.hasUnseenPods)
    return { ...awaitingKubernetes(found), writes: [missing.length > 0 ? [confirm(workload), ...missing] : []] };
  const hasNothingToUndo = first.reverted && isEmpty(first.others) && !first.release.wroteBack && !replaced;
  if (!hold || hold.claim || !hasNothingToUndo) return releasing(bound, first);
  return { ...resting(bound), writes: [holdWrites(workload, hold, lifted(hold))] };
}

function withAbandoned(bound: Bound, replaced: Release): Bound {
  const { rollout, now } = bound;
  const release = abandon(replaced, now);
  const history = withSummary(rollout.status?.history ?? [], release);
  return { ...bound, rollout: { ...rollout, status: { ...rollout.status, release, history } } };
}

function releasing(bound: Bound, memory: Memory): Draft {
  const { rollout, now } = bound;
  const result = run(bound, memory);
  const { turn, history, verdicts, labels } = result;
  const { release, routing, checks, drifted } = turn;
  const jobs = removeJobs(bound, runsChecks(release) ? rollout.spec.checks : []);
  // The status of the checks is the last sign that there may be Jobs.
  const shownChecks = checks.length > 0 ? checks : jobs.length > 0 ? rollout.status?.checks : undefined;
  const remembered = { release, history, checks: shownChecks };
  if (release.stage === 'Ended') {
    const ended = resting({
      ...bound,
      verdicts,
      rollout: { ...rollout, status: { ...rollout.status, ...remembered } },
    });
    return { ...ended, writes: [jobs] };
  }
  const { account, position } = describeRun(result);
  return {
    status: {
      ...summarise(rollout, account, now),
      ...stepStatus(bound, position, release.id),
      ...remembered,
      routing,
      traffic: trafficOf(result),
    },
    finalizer: needsRollout(result),
    verdicts,
    writes: [...withRecord(result), jobs],
    labels,
    due: turn.due,
    wakeAtMs: turn.wakeAtMs,
    news: drifted ? [driftNews(drifted)] : [],
  };
}

/** A deletion waits for the way back, but never for a person: the marks on the workload are enough to go on with. */
function needsRollout(result: Run): boolean {
  const { rollout, hold, fleet, candidate, others } = result.situation;
  const { release, stalled, wait } = result.turn;
  if (isActive(rollout)) return hold !== undefined || release.stage !== 'Aborted';
  const isTidying = isEmpty(candidate, others) && fleet.tidy(true).some(({ verb }) => verb === 'delete');
  const rests = release.stage === 'Aborted' && !release.committed && wait?.for === 'Decision' && !isTidying;
  return !(isDeleted(rollout) && (rests || stalled) && isRecorded(result));
}

/** A share is reported only once it is in force. */
function trafficOf({ situation, turn: { routing } }: Run): string | undefined {
  if (routing?.changing) return situation.rollout.status?.traffic;
  const share = shareInForce(situation, routing);
  return share === undefined ? undefined : `${share}%`;
}

function driftNews({ object: { kind, metadata } }: Write): News {
  const message = `${kind} ${metadata.name} was changed by someone else; putting the step's routing back`;
  return { reason: 'Drift', message, warning: true };
}
