/** The plan for a Rollout that has no release to run. */
import { update, withMetadata } from '../api/cluster.ts';
import { BYPASS, WORKLOAD_TYPE } from '../api/keys.ts';
import { describeProblem } from '../api/problems.ts';
import { isActive, openRelease, stepsOf } from '../api/rollout.ts';
import type { Release } from '../api/status.ts';
import { rolloutProblems } from '../api/validation.ts';
import { obstacleTo, wireRouters } from '../traffic/wiring.ts';
import { withoutHold } from '../workloads/hold.ts';
import { removeJobs } from './checks.ts';
import type { Draft } from './draft.ts';
import { rollingProgress } from './ending.ts';
import { close, releaseId, withSummary } from './lifecycle.ts';
import { unwire } from './recovery.ts';
import { describeRest, stepStatus, summarise } from './report.ts';
import { earliest, observeFleet, sideOf, timeOf, type Bound, type Snapshot } from './situation.ts';
import { freshRouting } from './terms.ts';

export function resting(bound: Bound): Draft {
  const { rollout, workload, kind, hold, revision, now } = bound;
  const { release, history, checks, canaryStatus: before } = rollout.status ?? {};
  const unsupported = kind.unsupported(withoutHold(workload, hold));
  const binds = isActive(rollout) && !unsupported;
  // A workload that is still held needs the webhook, to get its own strategy back.
  const label = binds || hold ? workload.kind.toLowerCase() : undefined;
  const labelling = update(workload, withMetadata(workload, { labels: { [WORKLOAD_TYPE]: label } }));
  const fleet = observeFleet(bound);
  const state = binds ? freshRouting(bound) : undefined;
  const problem = binds ? restingProblem(bound, state && obstacleTo({ ...bound, state })) : undefined;
  const stalled =
    unsupported && isActive(rollout)
      ? `${workload.kind} ${workload.metadata.name} cannot be staged: ${unsupported}`
      : problem;
  const inactive = rollout.metadata.deletionTimestamp ? 'Terminating' : 'Disabled';
  const phase = isActive(rollout) ? (unsupported ? 'Initial' : 'Healthy') : inactive;
  const message =
    stalled ?? (phase === 'Disabled' ? 'disabled; Kubernetes updates the workload by itself' : describeRest(release));
  const candidate = sideOf(fleet.revisions.filter((r) => r.label === fleet.latest));
  const latest = fleet.revisions.some((r) => r.label === fleet.latest) ? fleet.latest : undefined;
  // The user's own partition may keep the template from every pod.
  const runs = latest && (candidate.pods.length > 0 || fleet.replicas === 0) && !rollingProgress(fleet, workload);
  const stableRevision = runs ? latest : before?.stableRevision;
  const position = {
    step: stepsOf(rollout).length,
    state: 'Completed',
    finalising: 'END',
    stableRevision,
    latest,
    candidate,
  };
  const unstaged = binds && !hold && rollout.status?.phase === 'Healthy' && before?.canaryRevision !== revision;
  return {
    status: {
      ...summarise(rollout, { phase, message, stalled: stalled && 'Blocked', release }, now),
      ...stepStatus(bound, position, releaseId(bound)),
      release,
      history,
      checks,
    },
    writes: [
      // Once a Rollout has been removed by force, only the label brings another pass.
      ...(binds ? [labelling, fleet.tidy(true)] : [[...fleet.tidy(true), ...labelling]]),
      removeJobs(bound),
      state ? wireRouters({ ...bound, state }, undefined).writes : [],
    ],
    wakeAtMs: earliest(...candidate.pods.map((pod) => pod.availableAtMs)),
    news:
      unstaged && fleet.replicas > 0
        ? [{ reason: 'NotStaged', message: 'the pod template changed without a release', warning: true }]
        : [],
  };
}

function restingProblem(
  { rollout, workload, revision, refusal }: Bound,
  obstacle: string | undefined,
): string | undefined {
  const [problem] = rolloutProblems(rollout);
  if (problem) return describeProblem(problem);
  const last = rollout.status?.release;
  if (last?.outcome === 'Aborted' && last.revision === revision && workload.spec.paused) {
    return `${workload.kind} ${workload.metadata.name} is paused on an aborted template, which a resume would ship unstaged; put the stable template back`;
  }
  if (workload.metadata.annotations?.[BYPASS] === undefined) return obstacle ?? refusal;
  return `changes to ${workload.kind} ${workload.metadata.name} are not held; remove its annotation ${BYPASS}`;
}

/** The workload is missing, or cannot be read. */
export function unbound({ rollout, cluster }: Snapshot, nowMs: number, message: string): Draft {
  const now = timeOf(nowMs);
  const open = openRelease(rollout);
  const { routing, writes, wakeAtMs } = open ? unwire(rollout, cluster, nowMs) : { writes: [] };
  const undoing = routing !== undefined || writes.length > 0;
  const ended: Release | undefined = open && close({ ...open, reason: 'the workload was deleted' }, 'Abandoned', now);
  const release = (undoing ? open : ended) ?? rollout.status?.release;
  const history = release && withSummary(rollout.status?.history ?? [], release);
  const phase = rollout.metadata.deletionTimestamp ? 'Terminating' : rollout.spec.disabled ? 'Disabled' : 'Initial';
  // Argo CD's check fails on a status without canaryStatus.
  const status = {
    ...summarise(rollout, { phase, message, release }, now),
    canaryStatus: {},
    release,
    routing,
    history,
  };
  return { status, finalizer: undoing, writes: writes.map((write) => [write]), wakeAtMs };
}
