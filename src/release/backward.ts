/** The stages that lead back to stable: Reverting, Aborting and Aborted. */
import type { Write } from '../api/cluster.ts';
import { isActive } from '../api/rollout.ts';
import { closed, holdWrites, newHold } from '../workloads/hold.ts';
import type { PodTemplate } from '../workloads/workload.ts';
import { failsAtMs } from './deadline.ts';
import { cleanUpWrites, finish, leaveToKubernetes } from './ending.ts';
import { stableCanServe, type Exposure } from './exposure.ts';
import { move } from './move.ts';
import { awaitsRollout, isEmpty, isGone, type Situation } from './situation.ts';
import { abort, commit, end, reachStable } from './transitions.ts';
import { isWired, letGo, perform, proceed, waitFor, type Turn } from './turn.ts';
import type { Wait } from './waits.ts';

/** Moves to stable alone. If stable `isStuck`, it goes as far as stable allows, and calls that enough. */
export function retreat(situation: Situation, isStuck: boolean): Turn {
  return perform(situation, move(situation, stableAlone(situation, isStuck)));
}

function stableAlone(situation: Situation, isStuck: boolean): Exposure {
  // Where two revisions may never run side by side, only Kubernetes can exchange them, after the hold.
  const leavesOthers = isStuck || (situation.fleet.capacity === 0 && situation.fleet.replicas > 0);
  const target = { candidates: 0, leavesOthers };
  const weight = situation.routing?.route?.weight ?? 0;
  const isShort = leavesOthers && weight > 0 && !stableCanServe(situation, target);
  const final = isShort && spreadsRequests(situation, weight);
  return { ...target, final, makesDo: isShort && !final };
}

/**
 * Stable is short of pods and will get no more. It takes the requests back all the same, unless it is down or its load
 * would more than double. Then they are spread over all the pods, if that gives the others no more than their weight.
 */
function spreadsRequests({ stable, candidate, others }: Situation, weight: number): boolean {
  const leaving = candidate.ready + others.ready;
  const isDown = stable.ready === 0 || stable.pods.some((pod) => pod.broken);
  return isDown || (weight > 50 && (100 * leaving) / (leaving + stable.ready) <= weight);
}

/** Waiting for a broken stable revision would block its fix, or the deletion of the Rollout. */
export function stableIsStuck(situation: Situation): boolean {
  const { stable, release, nowMs } = situation;
  const overdue = (failsAtMs(situation, release.trouble) ?? Infinity) <= nowMs;
  return overdue || Boolean(release.waived) || stable.pods.some((pod) => pod.broken);
}

/** With a Rollout, or one that is about to be restored, the wait goes on and the status says why. */
function givesUpOnStable(situation: Situation): boolean {
  return !isActive(situation.rollout) && !awaitsRollout(situation) && stableIsStuck(situation);
}

/** A candidate that was superseded goes before the pin does, or it would get the requests that it was kept from. */
export function leaveInOrder(situation: Situation): Turn {
  const { rollout, release, routing, fleet, candidate, others } = situation;
  const isShutOut = routing?.pin && !isGone(others) && !isActive(rollout) && !release.committed;
  if (!isShutOut) return leaveToKubernetes(situation);
  if (!fleet.restorable) return stableIsStuck(situation) ? leaveToKubernetes(situation) : replaceSuperseded(situation);
  const turn = isEmpty(candidate) && retreat(situation, stableIsStuck(situation));
  return turn && turn.wait ? turn : leaveToKubernetes(situation);
}

/** Where no stable pod can be made, its places go to the template that Kubernetes is about to get anyway. */
function replaceSuperseded(situation: Situation): Turn {
  const { fleet, candidate, others } = situation;
  const moved = move(situation, stableAlone(situation, true));
  const replacing: Wait = { for: 'Pods', message: 'replacing the pods of an earlier template' };
  // The pods stay for as long as a route leads to them.
  if (!moved.quiet || moved.routing?.route) return perform(situation, { ...moved, wait: moved.wait ?? replacing });
  const change = fleet.resize({
    candidates: candidate.requested + others.requested,
    keepStable: 'last',
    keepNew: 'none',
  });
  return perform(situation, { ...moved, change, wait: replacing });
}

export function rollBack(situation: Situation): Turn {
  const { release, hold } = situation;
  if (release.committed || !hold) return finish(situation, 'RolledBack');
  const turn = retreat(situation, givesUpOnStable(situation) && !guardsStable(situation));
  return turn.wait ? turn : proceed(turn, { release: commit(release) });
}

/** The end of the hold would lift the pin and give the candidate's pods requests. A deleted Rollout is no reason for that. */
function guardsStable({ rollout, release, routing, stable, others }: Situation): boolean {
  const isShutOut = routing?.pin === release.stableRevision && !routing.route?.weight && others.ready > 0;
  return isShutOut && stable.ready > 0 && !rollout.spec.disabled;
}

/** A promotion may have lifted the hold unseen. The write of the record fails if so, and until it is taken nothing is sure. */
function mayHaveLostHold({ release, record, verdicts, reverted }: Situation): boolean {
  const isOwed = verdicts.failed.includes(release.revision) && record?.aborted !== release.revision;
  return isOwed && !reverted;
}

/**
 * The stage Aborting. Usually stable pods can come back under the hold, and the template stays the user's. Where they cannot,
 * as in a DaemonSet or after the hand-over, the stable template is written back first.
 */
export function withdrawCandidate(situation: Situation): Turn {
  const { release, rollout, hold, fleet, reverted, now } = situation;
  if (reverted || (hold && fleet.restorable)) {
    const turn = retreat(situation, givesUpOnStable(situation));
    if (turn.wait) return turn;
    // The record is written with every plan, by `withRecord`.
    if (mayHaveLostHold(situation)) return waitFor(turn, { for: 'Pods', message: 'recording the decision' });
    return proceed(turn, { release: reachStable(release, now) });
  }
  const template = situation.stableTemplate;
  // The record rides on the write that puts the stable template back, and the webhook clears it on a user's write.
  const wasOverruled = release.wroteBack && situation.record?.withdrawn !== undefined;
  if (template && !wasOverruled) {
    // Stable is about to get its pods back, so a route that it cannot take over yet stays as it is.
    const turn = perform(situation, move(situation, { candidates: 0, leavesOthers: true }));
    const traffic = turn.writes.slice(0, -1);
    const memory = { ...turn, release: { ...release, wroteBack: true } };
    return waitFor(
      memory,
      { for: 'Pods', message: 'writing the stable template back' },
      ...traffic,
      writeTemplate(situation, template),
    );
  }
  const turn = retreat(situation, true);
  if (!isActive(rollout) && !turn.wait) return proceed(turn, { release: reachStable(release, now) });
  const message = wasOverruled
    ? 'another admission webhook changes the stable template as it is written back; retry, or write another'
    : 'the stable revision is no longer kept; apply its template again';
  return { ...turn, wait: { for: 'Obstacle', message } };
}

/** The workload stays held on stable pods, and can be scaled, until its template changes. */
export function stayAborted(situation: Situation): Turn {
  const { release, rollout, hold, fleet, stable, candidate, reverted, now } = situation;
  const active = isActive(rollout);
  const next = reverted
    ? 'The stable template was written back. Change it, retry, or abort again to close the release'
    : 'Change the template, or retry';
  const decision = { for: 'Decision', message: `${release.reason}. ${next}` } as const;
  // The Rollout was enabled again while it was letting go. The hold stays, or is made anew once this release is closed.
  if (release.committed && active && !reverted) {
    return proceed(situation, {
      release: hold ? { ...release, committed: undefined } : end(release, 'Aborted', now),
    });
  }
  if (release.committed || !hold) return endHold(situation, decision);
  // The candidate may turn out to have replaced every pod after all. Then only the stable template brings them back.
  const replaced = active && !fleet.restorable && stable.requested === 0 && candidate.requested > 0;
  if (replaced && situation.stableTemplate) return proceed(situation, { release: abort(release, release.reason) });
  const turn = retreat(situation, !fleet.restorable || givesUpOnStable(situation));
  if (turn.wait) return { ...turn, wait: { ...turn.wait, message: `${decision.message} (${turn.wait.message})` } };
  // With no Rollout the hold stays too. Only disabling leaves the workload to fields that anyone may lift by mistake.
  const endsHold = reverted || rollout.spec.disabled;
  return endsHold ? proceed(turn, { release: commit(release) }) : waitFor(turn, decision);
}

/** An aborted template that is still the workload's stays paused, by fields that become the user's. */
function endHold(situation: Situation, decision: Wait): Turn {
  const { release, rollout, hold, fleet, reverted, kind, now } = situation;
  // Pods that a broken stable revision could not replace have kept the pin in force.
  const turn = perform(situation, move(situation, { candidates: 0, final: true }));
  if (isWired(turn)) return { ...turn, wait: turn.wait ?? decision };
  // After the hold a resume rolls the aborted template at once, so no router may still have the pin.
  if (hold && !reverted && turn.wait) return turn;
  if (hold) return waitFor(turn, decision, letGo(situation, hold, reverted ? {} : kind.heldFields));
  // Where steps are gates, Kubernetes does the going back.
  if (isActive(rollout)) return waitFor(turn, decision, [...fleet.tidy(true), ...(reverted ? fleet.tidy(false) : [])]);
  const writes = cleanUpWrites(situation, fleet, situation.routing);
  return writes ? waitFor(turn, decision, writes) : proceed(turn, { release: end(release, 'Aborted', now) });
}

/** Through the hold, so that the webhook makes the change and the template keeps its field managers. */
export function writeTemplate({ workload, kind, hold, rollout }: Situation, template: PodTemplate): Write[] {
  const held = hold ?? newHold(workload, kind, rollout.metadata.name);
  return holdWrites(workload, hold, { ...held, set: closed(held, kind), template });
}
