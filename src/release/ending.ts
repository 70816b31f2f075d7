/** The end that Rolling, Reverting and Leaving share: the workload becomes Kubernetes' again. */
import type { Write } from '../api/cluster.ts';
import { isActive } from '../api/rollout.ts';
import type { Outcome, RoutingState } from '../api/status.ts';
import { hasWidenedService } from '../traffic/services.ts';
import { podProblem } from '../workloads/pods.ts';
import { isObserved, type Fleet, type Workload } from '../workloads/workload.ts';
import { wasUnpaused } from './lifecycle.ts';
import { move } from './move.ts';
import { forgetting, recordOutlivesRelease } from './recording.ts';
import { isEmpty, isGone, sideOf, type Bound, type Situation } from './situation.ts';
import { commit, end } from './transitions.ts';
import { isWired, letGo, perform, proceed, waitFor, type Turn } from './turn.ts';
import type { Wait } from './waits.ts';

export function leaveToKubernetes(situation: Situation): Turn {
  const { release, routing, record, candidate, fleet, hold } = situation;
  if (release.committed) return finish(situation, 'Abandoned');
  const committed = { release: commit(release) };
  if (!hold || wasUnpaused(situation)) return proceed(situation, committed);
  // The write of the record fails if the template has changed unseen, and the pin then stays for the version that it replaced.
  if (routing?.pin && !record?.needsNoRollout)
    return waitFor(situation, { for: 'Pods', message: 'recording the decision' });
  const turn = perform(
    situation,
    move(situation, { candidates: Math.min(candidate.requested, fleet.capacity), final: true }),
  );
  return turn.wait ? turn : proceed(turn, committed);
}

/** Ends the hold, takes the last of the wiring away, and waits for Kubernetes to update every pod, and then for `last`. */
export function finish(situation: Situation, outcome: Outcome, last?: Wait): Turn {
  const { rollout, release, routing, hold, fleet, workload, candidate, now } = situation;
  const target = { candidates: Math.min(candidate.ready, 1), final: true, pinsCandidate: shutsOutOldPods(situation) };
  const turn = perform(situation, move(situation, target));
  if (hold) {
    const writes = letGo(situation, hold, workload.spec.paused || !hold.set.paused ? undefined : { paused: null });
    return waitFor(turn, { for: 'Pods', message: 'handing the workload back to Kubernetes' }, ...turn.writes, writes);
  }
  const remaining = followsUpdate(situation, outcome) ? rollingProgress(fleet, workload) : undefined;
  if (remaining && workload.spec.paused) {
    const message = `${workload.kind} ${workload.metadata.name} is paused; resume it to update the remaining pods`;
    return waitFor(turn, { for: 'Workload', message }, ...turn.writes);
  }
  if (remaining) return waitFor(turn, { for: 'Pods', message: remaining }, ...turn.writes, fleet.tidy(false));
  if (isWired(turn))
    return { ...turn, wait: turn.wait ?? { for: 'Pods', message: 'waiting for the old pods to stop' } };
  if (last) return waitFor(turn, last);
  // An abort may come until the release has ended, and may need the record. A Rollout that stays removes it afterwards.
  const writes = isActive(rollout) ? fleet.tidy(true) : cleanUpWrites(situation, fleet, routing);
  if (writes && (writes.length > 0 || !isActive(rollout)))
    return waitFor(turn, { for: 'Pods', message: 'cleaning up' }, writes);
  return proceed(turn, { release: end(release, outcome, now), routing: undefined });
}

/** In blue-green style the old pods go all at once, so they stay out of the Service until they have gone. */
function shutsOutOldPods({ rollout, routing, fleet, stable, candidate, others }: Situation): boolean {
  const oldRemain = !isGone(stable) || !isEmpty(others);
  return isActive(rollout) && routing?.pin === fleet.latest && candidate.ready > 0 && oldRemain;
}

/** Whether the release lasts until Kubernetes has updated every pod. */
function followsUpdate({ rollout, workload }: Situation, outcome: Outcome): boolean {
  return isActive(rollout) && (outcome === 'Succeeded' || (outcome === 'RolledBack' && !workload.spec.paused));
}

/** The next writes that remove what a release leaves on the workload and around it. Undefined once nothing is left. */
export function cleanUpWrites(bound: Bound, fleet: Fleet, routing: RoutingState | undefined): Write[] | undefined {
  const { workload, record } = bound;
  // With no Rollout, only the record tells which selectors are still to be put back.
  const isNeeded = recordOutlivesRelease(bound) || (routing && hasWidenedService({ ...bound, state: routing }));
  if (record && !isNeeded) return forgetting(workload);
  const writes = fleet.tidy(true);
  // Until Kubernetes has seen the marks go, it may copy them to a ReplicaSet again.
  return writes.length > 0 || !isObserved(workload) ? writes : undefined;
}

/** What is missing for every pod to have the workload's template and be available. */
export function rollingProgress(
  { revisions, latest, fallback = latest, replicas, updatable: wanted, problem }: Fleet,
  workload: Workload,
): string | undefined {
  const current = sideOf(revisions.filter(({ label }) => label === latest));
  const old = sideOf(revisions.filter(({ label }) => label !== latest));
  const oldRemain = Math.max(old.pods.length, old.requested) > replicas - wanted;
  if (isObserved(workload) && current.available >= wanted && !oldRemain && fallback === latest) return undefined;
  const cause = podProblem(current.pods) ?? problem;
  return `${current.available} of ${wanted} pods are updated and ready${cause ? `; ${cause}` : ''}`;
}
