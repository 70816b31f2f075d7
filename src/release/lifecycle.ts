/** How a release begins and ends, and the stage that a change of template or Rollout puts it in. */
import { BYPASS, ROLLOUT_ID } from '../api/keys.ts';
import { requestsOf } from '../api/requests.ts';
import { isAborted, isActive, styleOf } from '../api/rollout.ts';
import { HISTORY_LENGTH, type Outcome, type Release, type Stage, type Summary } from '../api/status.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { countAvailable } from '../workloads/pods.ts';
import { imagesOf, type Revision } from '../workloads/workload.ts';
import { observeFleet, type Bound, type Situation } from './situation.ts';

/** `sluice undo` announces the revision, and then writes its template. */
const UNDO_WITHIN_MS = 60_000;

type Stable = Pick<Release, 'stableRevision' | 'from'>;

/** The last completed revision if it still runs, else the one that serves most. */
export function findStable(bound: Bound): Stable | undefined {
  const { revisions, latest } = observeFleet(bound);
  const named = (label: string | undefined): Revision | undefined =>
    revisions.find((revision) => revision.label === label);
  const recorded = named(bound.rollout.status?.canaryStatus?.stableRevision);
  const running = revisions.filter(({ requested }) => requested > 0);
  const serving = running.toSorted((a, b) => countAvailable(b.pods) - countAvailable(a.pods))[0];
  const stable =
    named(bound.hold?.claim?.stable) ??
    (recorded && running.includes(recorded) ? recorded : (serving ?? recorded)) ??
    revisions.findLast(({ label }) => label !== latest);
  const from = stable?.template && revisionDigest(bound.workload, stable.template);
  return stable && { stableRevision: stable.label, from };
}

export function begin(bound: Bound, { stableRevision, from }: Stable, history: Summary[]): Release {
  const { rollout, workload, revision, kind, now, nowMs } = bound;
  const turn = (rollout.status?.release?.turn ?? 0) + 1;
  const undo = requestsOf(rollout).findLast(
    ({ verb, subject, at }) => verb === 'undo' && subject === revision && nowMs - Date.parse(at) < UNDO_WITHIN_MS,
  );
  const goesBack = undo !== undefined || isRecentStable(history, revision, rollout.spec.rollbackWindow?.revisions ?? 0);
  return {
    id: releaseId(bound),
    revision,
    from,
    images: imagesOf(workload.spec.template),
    startedAt: now,
    goesBack: goesBack || undefined,
    skipsSteps: goesBack || undefined,
    decisions: undo && [{ verb: undo.verb, step: 1, by: undo.by, at: undo.at }],
    stage: 'Starting',
    style: styleOf(rollout),
    workloadUID: workload.metadata.uid ?? '',
    stableRevision,
    replicasAtStart: Math.max(kind.replicas(workload), 1),
    turn,
    attemptTurn: turn,
    checksTurn: turn,
    step: 1,
  };
}

export function releaseId({ workload, revision }: Bound): string {
  return workload.metadata.labels?.[ROLLOUT_ID] || revision;
}

function isRecentStable(history: Summary[], revision: string, count: number): boolean {
  const replaced = history.filter(({ outcome }) => outcome === 'Succeeded').slice(0, count);
  const last = replaced.find(({ from }) => from === revision);
  if (!last || last.goesBack) return false;
  return !history.slice(0, history.indexOf(last)).some((entry) => entry.revision === revision);
}

/** Whatever was granted or measured belongs to one turn, and a step or a stage begins with none of it. */
export function enter(release: Release, stage: Stage, step = release.step): Release {
  const turn = release.turn + 1;
  return {
    ...release,
    stage,
    step,
    turn,
    // A failure that was waived must not count against the next step.
    checksTurn: release.waived ? turn : release.checksTurn,
    stepDigest: undefined,
    pausedAt: undefined,
    approvedAt: undefined,
    approvedBy: undefined,
    waived: undefined,
    switchedAt: undefined,
    committed: undefined,
    trouble: undefined,
  };
}

export function close(release: Release, outcome: Outcome, now: string, stage: Stage = 'Ended'): Release {
  return { ...enter(release, stage), outcome: release.outcome ?? outcome, endedAt: release.endedAt ?? now };
}

export function withSummary(history: Summary[], release: Release): Summary[] {
  const { id, revision, from, images, startedAt, endedAt, outcome, reason, goesBack, decisions } = release;
  if (!outcome) return history;
  const summary = { id, revision, from, images, startedAt, endedAt, outcome, reason, goesBack, decisions };
  const others = history.filter((entry) => entry.startedAt !== startedAt || entry.revision !== revision);
  return [summary, ...others].slice(0, HISTORY_LENGTH);
}

/** Whether someone has taken the workload out of the hold without the webhook. */
export function wasUnpaused({ workload, hold }: Bound): boolean {
  return hold?.set.paused === true && !workload.spec.paused;
}

/** The release that follows from the template and the Rollout as they are now, and the one that it replaces. */
export function follow(situation: Situation, history: Summary[]): { release: Release; ended?: Release } {
  const { release, hold, reverted, revision, rollout, now, fleet } = situation;
  const { stage } = release;
  const bypassed = situation.workload.metadata.annotations?.[BYPASS] !== undefined;
  const held = hold !== undefined && !bypassed && !wasUnpaused(situation);
  const aborted = isAborted(stage);
  const leave = (reason: string): { release: Release } => ({
    release: stage === 'Leaving' ? release : { ...enter(release, 'Leaving'), reason: release.reason ?? reason },
  });
  if (reverted) {
    if (stage === 'Reverting' || (aborted && release.wroteBack)) return { release };
    if (!held) return leave('the stable template was put back past the webhook');
    return {
      release: { ...enter(release, 'Reverting'), reason: release.reason ?? 'the stable template was put back' },
    };
  }
  if (revision !== release.revision || stage === 'Reverting') {
    if (!held || !isActive(rollout)) return leave('the template changed outside the release');
    const done = stage === 'Rolling' ? completedRevision(situation) : undefined;
    const outcome = done ? 'Succeeded' : stage === 'Reverting' ? 'RolledBack' : aborted ? 'Aborted' : 'Superseded';
    const ended = close(release, outcome, now);
    // A stable revision that Kubernetes has deleted is nothing to return to.
    const kept = fleet.revisions.some(({ label }) => label === release.stableRevision);
    const remaining = kept ? release : (findStable(situation) ?? release);
    const stable = done ? { stableRevision: done.label, from: release.revision } : remaining;
    const next = begin(
      { ...situation, rollout: { ...rollout, status: { release: ended } } },
      stable,
      withSummary(history, ended),
    );
    // The old candidate is taken down in the style that put it up.
    return { ended, release: { ...next, style: release.style } };
  }
  // A bypass is set in order to ship a fix, and must not ship an aborted template first.
  if (wasUnpaused(situation) || (bypassed && !aborted) || (!hold && !release.committed && stage !== 'Aborting'))
    return leave('the hold was bypassed');
  if (!isActive(rollout) && !aborted && stage !== 'Rolling') return leave('the Rollout was deleted or disabled');
  // The aborted template has returned and is held anew, so from now on the stable one means a revert.
  const returned = stage !== 'Aborting' && release.wroteBack ? { wroteBack: undefined, committed: undefined } : {};
  return { release: { ...release, id: releaseId(situation), ...returned } };
}

function completedRevision({ workload, release, fleet: { revisions, replicas } }: Situation): Revision | undefined {
  const done = revisions.find(
    ({ template, pods }) =>
      template && revisionDigest(workload, template) === release.revision && countAvailable(pods) >= replicas,
  );
  // Beside a stable set that still runs, it may not even have been handed over.
  return revisions.every((other) => other === done || other.requested === 0) ? done : undefined;
}
