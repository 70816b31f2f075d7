/** The plan for a Rollout that has no release to run. */
import { update, withMetadata, type Write } from '../api/cluster.ts';
import { BYPASS, HELD_BECAUSE } from '../api/keys.ts';
import { describeProblem } from '../api/problems.ts';
import { isActive, isDeleted, openRelease, stepsOf } from '../api/rollout.ts';
import type { Release, RoutingState } from '../api/status.ts';
import { rolloutProblems } from '../api/validation.ts';
import { withProven, type Verdicts } from '../api/verdicts.ts';
import type { Scene } from '../traffic/router.ts';
import { hasWidenedService, previewWrites, unselected } from '../traffic/services.ts';
import { obstacleTo, wire } from '../traffic/wiring.ts';
import { holdWrites, isShut, labelled, newHold, unlabelled, withoutHold } from '../workloads/hold.ts';
import type { Fleet } from '../workloads/workload.ts';
import { removeJobs } from './checks.ts';
import type { Draft } from './draft.ts';
import { cleanUpWrites, rollingProgress } from './ending.ts';
import { abandon, releaseId, withSummary } from './lifecycle.ts';
import { recordOutlivesRelease, whyHeld } from './recording.ts';
import { unwire } from './recovery.ts';
import { describeRest, stepStatus, summarise, type Account } from './report.ts';
import { earliest, observeFleet, podLabelsOf, sideOf, timeOf, type Bound, type Snapshot } from './situation.ts';
import { freshRouting, markedRouting } from './terms.ts';

export function resting(bound: Bound): Draft {
  const { rollout, workload, kind, hold, now } = bound;
  const { release, history, checks } = rollout.status ?? {};
  const unsupported = kind.unsupported(withoutHold(workload, hold));
  const binds = isActive(rollout) && !unsupported;
  const fleet = observeFleet(bound);
  const state = markedRouting(bound) ?? routingToMind(bound, binds);
  const scene = state && { ...bound, state, pods: podLabelsOf(bound, fleet, false) };
  const candidate = sideOf(fleet.revisions.filter((r) => r.label === fleet.latest));
  const latest = fleet.revisions.some((r) => r.label === fleet.latest) ? fleet.latest : undefined;
  // The user's own partition may keep the template from every pod.
  const runs =
    Boolean(latest) && (candidate.pods.length > 0 || fleet.replicas === 0) && !rollingProgress(fleet, workload);
  const position = {
    step: stepsOf(rollout).length,
    state: 'Completed',
    finalising: 'END',
    stableRevision: runs ? latest : rollout.status?.canaryStatus?.stableRevision,
    latest,
    candidate,
  };
  const verdicts = restingVerdicts(bound, fleet, runs);
  return {
    status: {
      ...summarise(rollout, { ...accountAtRest(bound, scene, unsupported), release }, now),
      ...stepStatus(bound, position, releaseId(bound)),
      release,
      history,
      checks,
    },
    verdicts,
    writes: [...restingWrites({ ...bound, verdicts }, fleet, scene, binds), removeJobs(bound)],
    wakeAtMs: earliest(...candidate.pods.map((pod) => pod.availableAtMs)),
    news:
      binds && fleet.replicas > 0 && changedUnstaged(bound)
        ? [{ reason: 'NotStaged', message: 'the pod template changed without a release', warning: true }]
        : [],
  };
}

function accountAtRest(bound: Bound, scene: Scene | undefined, unsupported: string | undefined): Account {
  const { rollout, workload } = bound;
  const lastRelease = describeRest(rollout.status?.release);
  if (isDeleted(rollout)) return { phase: 'Terminating', message: lastRelease };
  if (rollout.spec.disabled)
    return { phase: 'Disabled', message: 'disabled; Kubernetes updates the workload by itself' };
  if (unsupported) {
    const message = `${workload.kind} ${workload.metadata.name} cannot be staged: ${unsupported}`;
    return { phase: 'Initial', message, stalled: 'Blocked' };
  }
  const problem = restingProblem(bound, scene && (obstacleTo(scene) ?? unselected(scene)));
  return { phase: 'Healthy', message: problem ?? lastRelease, stalled: problem && 'Blocked' };
}

function changedUnstaged({ rollout: { metadata, status }, hold, revision }: Bound): boolean {
  // After an edit of the Rollout, the last status may have been about another workload.
  const wasWatching = status?.phase === 'Healthy' && status.observedGeneration === metadata.generation;
  return !hold && wasWatching && status.canaryStatus?.canaryRevision !== revision;
}

/** A Rollout that binds nothing leaves its routes alone, once their selectors are the user's again. */
function routingToMind(bound: Bound, binds: boolean): RoutingState | undefined {
  const state = freshRouting(bound);
  return state && (binds || hasWidenedService({ ...bound, state })) ? state : undefined;
}

/** A template that runs in full is stable. Kubernetes' history does not tell whether the earlier ones ever worked. */
function restingVerdicts({ verdicts, revision }: Bound, fleet: Fleet, runs: boolean): Verdicts {
  const hasEverRun = fleet.replicas > 0 || verdicts.proven.length > 0;
  return runs && hasEverRun ? withProven(verdicts, revision) : verdicts;
}

function restingWrites(bound: Bound, fleet: Fleet, scene: Scene | undefined, binds: boolean): Write[][] {
  const { workload, hold, record } = bound;
  // Restored while Kubernetes was rolling it, a workload has yet to adopt the old pods that its Services must reach.
  if (record && (workload.status?.observedGeneration === undefined || fleet.hasUnseenPods)) return [];
  // A workload that still has marks needs the webhook, to keep them and to get its own strategy back.
  const bindable = binds || hold || record ? labelled(workload) : unlabelled(workload);
  const explained = withMetadata(bindable, { annotations: { [HELD_BECAUSE]: whyHeld(bound) } });
  const labelling = update(workload, recordOutlivesRelease(bound) ? explained : bindable);
  // A restore or a removal by force can leave pins and generated objects with no release to explain them.
  const unwiring = scene ? [...wire(scene).writes, ...previewWrites(scene, undefined)].map((write) => [write]) : [];
  // The record says what to unwire, and once a Rollout has gone only the marks bring another pass. So they go last.
  if (record && unwiring.length > 0) return unwiring;
  const cleaning = cleanUpWrites(bound, fleet, scene?.state);
  if (!binds || (record && cleaning)) return [...unwiring, cleaning ?? labelling];
  return [...unwiring, cleaning ?? [], labelling.length > 0 ? labelling : holdAgain(bound)];
}

/** Disabling or cleaning up leaves an aborted template behind fields that anyone may lift. They become Sluice's again. */
function holdAgain({ rollout, workload, kind, hold, verdicts, revision }: Bound): Write[] {
  const isBypassed = workload.metadata.annotations?.[BYPASS] !== undefined;
  if (hold || isBypassed || !verdicts.failed.includes(revision) || !isShut(workload, kind)) return [];
  const fresh = newHold(workload, kind, rollout.metadata.name);
  const defaults = Object.fromEntries(Object.keys(kind.heldFields).map((path) => [path, null]));
  return holdWrites(workload, undefined, { ...fresh, own: { ...fresh.own, ...defaults } });
}

function restingProblem({ rollout, workload, refusal }: Bound, obstacle: string | undefined): string | undefined {
  const [problem] = rolloutProblems(rollout);
  if (problem) return describeProblem(problem);
  if (workload.metadata.annotations?.[BYPASS] === undefined) return obstacle ?? refusal;
  return `changes to ${workload.kind} ${workload.metadata.name} are not held; remove its annotation ${BYPASS}`;
}

/** The workload is missing or cannot be read, or with `replaced` is a new one that the release does not concern. */
export function unbound({ rollout, cluster }: Snapshot, nowMs: number, message: string, replaced = false): Draft {
  const now = timeOf(nowMs);
  const open = openRelease(rollout);
  const { routing, writes, wakeAtMs } = open
    ? unwire(rollout, cluster, nowMs, isActive(rollout) && !replaced)
    : { writes: [] };
  const undoing = routing !== undefined || writes.length > 0;
  const ended: Release | undefined = open && abandon(open, now);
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
