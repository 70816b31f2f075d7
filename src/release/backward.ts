/** The stages that lead back to stable: Reverting, Aborting and Aborted. */
import type { Write } from '../api/cluster.ts';
import { isActive } from '../api/rollout.ts';
import { closed, holdWrites, newHold } from '../workloads/hold.ts';
import { isObserved, type PodTemplate } from '../workloads/workload.ts';
import { failsAtMs } from './deadline.ts';
import { finish, leave } from './ending.ts';
import { stableCanServe } from './exposure.ts';
import { close, enter } from './lifecycle.ts';
import { move } from './move.ts';
import { isEmpty, isGone, type Situation, type Wait } from './situation.ts';
import { isWired, letGo, perform, proceed, waitFor, type Turn } from './turn.ts';

/** Moves to stable alone. If stable `isStuck`, it goes as far as stable allows, and calls that enough. */
export function retreat(situation: Situation, isStuck: boolean): Turn {
  // Where two revisions may never run side by side, only Kubernetes can exchange them, after the hold.
  const leavesOthers = isStuck || (situation.fleet.capacity === 0 && situation.fleet.replicas > 0);
  const target = { candidates: 0, leavesOthers };
  const carrying = (situation.routing?.route?.weight ?? 0) > 0;
  // If stable cannot take the requests back, they are spread over whatever pods there are.
  const final = leavesOthers && carrying && !stableCanServe(situation, target);
  return perform(situation, move(situation, { ...target, final }));
}

/** Waiting for a broken stable revision would block its fix, or the deletion of the Rollout. */
export function stableIsStuck(situation: Situation): boolean {
  const { stable, release, nowMs } = situation;
  const overdue = (failsAtMs(situation, release.trouble) ?? Infinity) <= nowMs;
  return overdue || Boolean(release.waived) || stable.pods.some((pod) => pod.broken);
}

/** A candidate that was superseded goes before the pin does, or it would get the requests that it was kept from. */
export function leaveInOrder(situation: Situation): Turn {
  const { rollout, release, routing, fleet, candidate, others } = situation;
  const superseded = fleet.restorable && routing?.pin && isEmpty(candidate) && !isGone(others);
  const turn = superseded && !isActive(rollout) && !release.committed && retreat(situation, stableIsStuck(situation));
  return turn && turn.wait ? turn : leave(situation);
}

export function revert(situation: Situation): Turn {
  const { release, rollout, hold } = situation;
  if (release.committed || !hold) return finish(situation, 'RolledBack');
  const turn = retreat(situation, !isActive(rollout) && stableIsStuck(situation));
  return turn.wait ? turn : proceed(turn, { release: { ...release, committed: true } });
}

export function abortTo(situation: Situation): Turn {
  const { release, rollout, hold, fleet, reverted, now } = situation;
  if (reverted || (hold && fleet.restorable)) {
    const turn = retreat(situation, !isActive(rollout) && stableIsStuck(situation));
    return turn.wait ? turn : proceed(turn, { release: close(release, 'Aborted', now, 'Aborted') });
  }
  const template = stableTemplate(situation);
  const turn = retreat(situation, true);
  if (template) {
    const traffic = turn.writes.slice(0, -1);
    const memory = { ...turn, release: { ...release, wroteBack: true } };
    return waitFor(
      memory,
      { on: 'pods', message: 'writing the stable template back' },
      ...traffic,
      writeTemplate(situation, template),
    );
  }
  if (!isActive(rollout) && !turn.wait) return proceed(turn, { release: close(release, 'Aborted', now, 'Aborted') });
  return {
    ...turn,
    wait: { on: 'obstacle', message: 'the stable revision is no longer kept; apply its template again' },
  };
}

/** The workload stays held on stable pods, and can be scaled, until its template changes. */
export function stayAborted(situation: Situation): Turn {
  const { release, rollout, hold, fleet, stable, candidate, reverted } = situation;
  const active = isActive(rollout);
  const next = reverted
    ? 'The stable template was written back. Change it, retry, or abort again to close the release'
    : 'Change the template, or retry';
  const resting = { on: 'pause', message: `${release.reason}. ${next}` } as const;
  if (release.committed || !hold) return endHold(situation, resting);
  // The candidate may turn out to have replaced every pod after all. Then only the stable template brings them back.
  const replaced = active && !fleet.restorable && stable.requested === 0 && candidate.requested > 0;
  if (replaced && stableTemplate(situation)) return proceed(situation, { release: enter(release, 'Aborting') });
  const turn = retreat(situation, !fleet.restorable || (!active && stableIsStuck(situation)));
  if (turn.wait) return { ...turn, wait: { ...turn.wait, message: `${resting.message} (${turn.wait.message})` } };
  return active && !reverted ? waitFor(turn, resting) : proceed(turn, { release: { ...release, committed: true } });
}

/** An aborted template that is still the workload's stays paused, by fields that become the user's. */
function endHold(situation: Situation, resting: Wait): Turn {
  const { release, rollout, workload, hold, fleet, reverted, kind, now } = situation;
  // Pods that a broken stable revision could not replace have kept the pin in force.
  const turn = perform(situation, move(situation, { candidates: 0, final: true }));
  if (isWired(turn)) return { ...turn, wait: turn.wait ?? resting };
  // After the hold a resume rolls the aborted template at once, so no router may still have the pin.
  if (hold && !reverted && turn.wait) return turn;
  if (hold) return waitFor(turn, resting, letGo(situation, hold, reverted ? {} : kind.heldFields));
  const writes = fleet.tidy(true);
  return isActive(rollout) || writes.length > 0 || !isObserved(workload)
    ? waitFor(turn, resting, writes)
    : proceed(turn, { release: close(release, 'Aborted', now) });
}

function stableTemplate({ fleet, release }: Situation): PodTemplate | undefined {
  return fleet.revisions.find(({ label }) => label === release.stableRevision)?.template;
}

/** Through the hold, so that the webhook makes the change and the template keeps its field managers. */
export function writeTemplate({ workload, kind, hold, rollout }: Situation, template: PodTemplate): Write[] {
  const held = hold ?? newHold(workload, kind, rollout.metadata.name);
  return holdWrites(workload, hold, { ...held, set: closed(held, kind), template });
}
