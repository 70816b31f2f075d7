/** How a release begins: from a new template, or from what a backup, a lost status or Kruise Rollout has left. */
import { requestsOf, type Request } from '../../api/requests.ts';
import { isAbortable } from '../../api/rollout.ts';
import type { RoutingState, Summary } from '../../api/status.ts';
import { isProven } from '../../api/verdicts.ts';
import { positionOfKruise } from '../../kruise/adoption.ts';
import { revisionDigest } from '../../workloads/canonical.ts';
import { imagesOf } from '../../workloads/workload.ts';
import { awaitsRollout, releaseId, withStatus, type Observation } from '../observe/observation.ts';
import { foundWiring, freshRouting, markedRouting, stillSettling } from '../observe/routing.ts';
import { observeFleet, type Memory } from '../observe/situation.ts';
import type { Stable } from '../observe/stable.ts';
import type { Release } from '../state/release.ts';
import { storedRelease, withSummary } from '../state/stored.ts';
import { abort, begin, goToStep } from '../state/transitions.ts';
import { configFacts } from './config-release.ts';

export const ABORTED_BEFORE = 'this template was aborted before';

export function newRelease(seen: Observation, { stableLabel, stableDigest }: Stable): Release {
  const { rollout, terms, workload, latestDigest, verdicts, kind, now } = seen;
  const undo = standingUndo(seen);
  const isAskedBack = undo !== undefined || isRecentStable(seen);
  const goesBack = (isAskedBack && isProven(verdicts, latestDigest)) || undefined;
  const { configChanges, skipsSteps } = configFacts(seen, stableLabel);
  const facts = {
    id: releaseId(seen),
    workloadUID: workload.metadata.uid ?? '',
    startedAt: now,
    images: imagesOf(workload.spec.template),
    configChanges,
    authors: seen.record?.authors,
    candidateDigest: latestDigest,
    stableDigest,
    stableLabel,
    style: terms.style,
    sharedRoute: seen.record?.sharedRoute ?? terms.sharedRoute,
    replicasAtStart: Math.max(kind.replicas(workload), 1),
    goesBack,
    skipsSteps: goesBack ?? skipsSteps,
    acts: undo && [{ verb: undo.verb, step: 1, by: undo.by, at: undo.at }],
  };
  return begin(facts, rollout.status?.release?.turn ?? 0);
}

/** `sluice undo` announces the digest, and then writes its template. That stands until a release has used or overtaken it. */
function standingUndo({ rollout, latestDigest }: Observation): Request | undefined {
  const undo = requestsOf(rollout).findLast(({ verb, subject }) => verb === 'undo' && subject === latestDigest);
  const usesUp = ({ startedAt, endedAt = '', from, outcome }: Summary, at: string): boolean =>
    startedAt >= at || (endedAt >= at && from === latestDigest && outcome !== 'Succeeded');
  return undo && !rollout.status?.history?.some((entry) => usesUp(entry, undo.at)) ? undo : undefined;
}

function isRecentStable({ rollout, terms, latestDigest }: Observation): boolean {
  const history = rollout.status?.history ?? [];
  const replaced = history
    .filter(({ outcome, from, revision }) => outcome === 'Succeeded' && from !== revision)
    .slice(0, terms.rollbackWindow);
  const last = replaced.find(({ from }) => from === latestDigest);
  if (!last || last.goesBack) return false;
  return !history.slice(0, history.indexOf(last)).some((entry) => entry.revision === latestDigest);
}

/** The same moment, once the release before has ended. */
export function afterEnding<Seen extends Observation>(seen: Seen, ended: Release): Seen {
  const history = withSummary(seen.rollout.status?.history ?? [], ended);
  return withStatus(seen, { release: storedRelease(ended), history });
}

/** Aborts a release that must not go on: its template has failed before, or nobody is left to approve it. */
export function stopIfDue(seen: Observation, release: Release): Release {
  const { terms, verdicts } = seen;
  if (!isAbortable(release.state) || awaitsRollout(seen)) return release;
  if (verdicts.failed.includes(release.candidateDigest)) return abort(release, ABORTED_BEFORE);
  if (!terms.deleted || release.state.stage === 'Rolling') return release;
  return abort(release, terms.gone ? 'its Rollout is gone' : 'its Rollout was deleted');
}

/**
 * The memory of a release that has no status yet. It may already have pods and routes, but never has an approval.
 * `inherited` is the routing of a release whose workload was deleted and has been created again.
 */
export function firstMemory(seen: Observation, begun: Release, inherited?: RoutingState): Memory {
  const { terms, hold, record } = seen;
  const release = withWithdrawn(seen, { ...begun, style: record?.style ?? begun.style });
  if (inherited) return { release, routing: { ...inherited, changing: true }, checks: [] };
  if (hold?.claim || record?.stable.label || terms.gone) {
    const marked = markedRouting(seen) ?? freshRouting(seen);
    return { release, routing: marked && foundWiring(seen, marked, release.stableLabel), checks: [] };
  }
  const fresh = freshRouting(seen);
  return adopted(seen, release, fresh) ?? { release, routing: fresh && stillSettling(seen, fresh), checks: [] };
}

/** A partition release that Kruise Rollout began goes on at its step, with the route that is in force. */
function adopted(seen: Observation, release: Release, fresh: RoutingState | undefined): Memory | undefined {
  const position = positionOfKruise(seen.rollout.status);
  if (!position || release.style !== 'Partition') return undefined;
  const { revisions, latest } = observeFleet(seen, release);
  const found = fresh && foundWiring(seen, fresh, release.stableLabel);
  // A template that came after Kruise's last look has passed no step.
  const isOvertaken = revisions.some(({ label }) => label === position.candidateLabel && label !== latest);
  if (isOvertaken) return { release, routing: found, checks: [] };
  const canary = revisions.find(({ label, requested }) => label !== release.stableLabel && requested > 0)?.label;
  const route = seen.terms.steps[position.routedStep - 1]?.route;
  // On its way to a step without traffic, Kruise has taken the last route away already.
  const isInForce = fresh && route && (fresh.sharedService || found?.canary === canary);
  const routing = isInForce ? { ...fresh, pin: release.stableLabel, canary, route, warm: true } : found;
  return { release: goToStep(release, position.step), routing, checks: [] };
}

/** The stable template may be there only because Sluice put it there. The release is then of the one that it took away. */
function withWithdrawn(seen: Observation, release: Release): Release {
  const { workload, record } = seen;
  if (!record?.withdrawn || release.candidateDigest !== release.stableDigest) return release;
  const candidateDigest = revisionDigest(workload, record.withdrawn);
  const id = releaseId({ ...seen, latestDigest: candidateDigest });
  const candidate = { candidateDigest, id, images: imagesOf(record.withdrawn) };
  return stopIfDue(seen, { ...release, ...candidate, goesBack: undefined, skipsSteps: undefined, wroteBack: true });
}
