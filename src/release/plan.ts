/** The planner: from a snapshot and a time to the next writes, the status and the next deadline. It does no I/O. */
import { attempt, type Write } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import { HOLD } from '../api/keys.ts';
import { runsChecks, groupKind, isActive, openRelease, type Rollout } from '../api/rollout.ts';
import type { RoutingState } from '../api/status.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { holdWrites, lifted, readHold } from '../workloads/hold.ts';
import { kindOf } from '../workloads/kinds.ts';
import type { Workload } from '../workloads/workload.ts';
import { removeJobs } from './checks.ts';
import type { Draft, Plan } from './draft.ts';
import { begin, findStable } from './lifecycle.ts';
import { newsOf, type News } from './news.ts';
import { firstMemory } from './recovery.ts';
import { describeRun, stepStatus, summarise, type Account } from './report.ts';
import { resting, unbound } from './resting.ts';
import { isEmpty, situate, timeOf, type Bound, type Memory, type Snapshot } from './situation.ts';
import { run } from './stages.ts';
import { lastRequest } from './verbs.ts';

export function plan(snapshot: Snapshot, nowMs: number): Plan {
  const { rollout } = snapshot;
  const { value, obstacle = '' } = attempt(() => draft(snapshot, nowMs));
  const drafted = value ?? blocked(rollout, obstacle, nowMs);
  const status = { ...drafted.status, handledRequest: value ? lastRequest(rollout) : rollout.status?.handledRequest };
  return {
    status,
    finalizer: drafted.finalizer ?? false,
    writes: (drafted.writes ?? []).filter((writes) => writes.length > 0),
    due: drafted.due ?? [],
    news: same(status, rollout.status) ? [] : [...newsOf(rollout.status ?? {}, status), ...(drafted.news ?? [])],
    wakeAtMs: drafted.wakeAtMs,
  };
}

/** Everything stays as it is, and the status says why. */
export function blocked(rollout: Rollout, message: string, nowMs: number): Draft {
  const { phase = 'Initial', release } = rollout.status ?? {};
  const account: Account = { phase, message, stalled: 'Blocked', release };
  return {
    status: { ...rollout.status, ...summarise(rollout, account, timeOf(nowMs)) },
    finalizer: openRelease(rollout) !== undefined,
  };
}

function draft(snapshot: Snapshot, nowMs: number): Draft {
  const { rollout, cluster } = snapshot;
  const { workloadRef } = rollout.spec;
  const kind = kindOf(workloadRef);
  if (!kind) return unbound(snapshot, nowMs, `${groupKind(workloadRef)} cannot be staged; name another workload`);
  const { value: workload, obstacle } = attempt(() => cluster.get<Workload>(kind, workloadRef.name));
  const release = openRelease(rollout);
  if (obstacle && release && isActive(rollout)) return blocked(rollout, obstacle, nowMs);
  if (!workload || workload.metadata.deletionTimestamp || (release && release.workloadUID !== workload.metadata.uid)) {
    return unbound(
      snapshot,
      nowMs,
      obstacle ?? `${kind.kind} ${workloadRef.name} does not exist; create it, or correct workloadRef`,
    );
  }
  const hold = readHold(workload, kind);
  const revision = revisionDigest(workload);
  const bound: Bound = { ...snapshot, nowMs, now: timeOf(nowMs), kind, workload, hold, revision };
  if (release)
    return releasing(bound, { release, routing: rollout.status?.routing, checks: rollout.status?.checks ?? [] });
  // Another controller's marks, with no Rollout to explain them, are left to the next person who edits the workload.
  if (!hold || (!rollout.metadata.uid && !workload.metadata.annotations?.[HOLD])) return resting(bound);
  const stable = findStable(bound);
  const memory = stable && firstMemory(bound, begin(bound, stable, rollout.status?.history ?? []));
  const first = memory && situate(bound, memory);
  if (first && !(first.reverted && isEmpty(first.others) && !hold.claim)) return releasing(bound, first);
  return { ...resting(bound), writes: [holdWrites(workload, hold, lifted(hold))] };
}

function releasing(bound: Bound, memory: Memory): Draft {
  const { rollout, hold, now } = bound;
  const result = run(bound, memory);
  const { turn, history } = result;
  const { release, routing, checks, drifted } = turn;
  const remembered = { release, history, checks: checks.length > 0 ? checks : undefined };
  if (release.stage === 'Ended') {
    const ended = resting({ ...bound, rollout: { ...rollout, status: { ...rollout.status, ...remembered } } });
    return { ...ended, writes: [removeJobs(bound)] };
  }
  const { account, position } = describeRun(result);
  return {
    status: {
      ...summarise(rollout, account, now),
      ...stepStatus(bound, position, release.id),
      ...remembered,
      routing,
      traffic: trafficOf(rollout, routing),
    },
    finalizer: hold !== undefined || release.stage !== 'Aborted' || !isActive(rollout),
    writes: [...turn.writes, runsChecks(release.stage) ? [] : removeJobs(bound)],
    due: turn.due,
    wakeAtMs: turn.wakeAtMs,
    news: drifted ? [driftNews(drifted)] : [],
  };
}

/** A weight is reported only once it is in force. */
function trafficOf({ status }: Rollout, routing: RoutingState | undefined): string | undefined {
  if (routing?.changing) return status?.traffic;
  return routing?.route?.weight === undefined ? undefined : `${routing.route.weight}%`;
}

function driftNews({ object: { kind, metadata } }: Write): News {
  const message = `${kind} ${metadata.name} was changed by someone else; putting the step's routing back`;
  return { reason: 'Drift', message, warning: true };
}
