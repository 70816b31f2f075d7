/** The goals that end the hold. */
import type { Write } from '../../api/cluster.ts';
import type { RoutingState } from '../../api/status.ts';
import { hasWidenedService } from '../../traffic/services.ts';
import { isEmpty, isGone, rollingProgress } from '../../workloads/counts.ts';
import { holdWrites, lifted, type Hold } from '../../workloads/hold.ts';
import { isObserved, type Fields, type Fleet } from '../../workloads/workload.ts';
import type { Exposure, Goal } from '../goals.ts';
import { nameOfWorkload, recordOutlivesRelease, wasUnpaused, type Observation } from '../observe/observation.ts';
import { trafficContext } from '../observe/routing.ts';
import type { Situation } from '../observe/situation.ts';
import { nextAfterAbort, type Wait } from '../waits.ts';
import { move } from './move.ts';
import { changeWrites, progressOf, type Progress } from './progress.ts';
import { forgetting } from './record.ts';

/** Ends the hold, takes the last of the wiring away, and waits for Kubernetes to update every pod. */
export function handBack(situation: Situation, goal: Extract<Goal, { is: 'HandedBack' }>): Progress {
  const { hold, fleet, workload, candidate } = situation;
  const target: Exposure = {
    is: shutsOutOldPods(situation) ? 'CandidateOnly' : 'Unwired',
    candidates: Math.min(candidate.ready, 1),
  };
  const unwiring = progressOf(situation, move(situation, target));
  const also = (wait: Wait, writes: Write[]): Progress => ({
    routing: unwiring.routing,
    writes: [...unwiring.writes, writes],
    wait,
  });
  if (hold) {
    const writes = wasUnpaused(situation)
      ? liftWrites(situation, hold, { paused: null })
      : handOverWrites(situation, hold);
    return also({ for: 'Pods', message: 'handing the workload back to Kubernetes' }, writes);
  }
  const remaining = goal.followsUpdate ? rollingProgress(fleet, workload) : undefined;
  if (remaining && workload.spec.paused) {
    const message = `${nameOfWorkload(situation)} is paused; resume it to update the remaining pods`;
    return also({ for: 'Workload', message }, []);
  }
  if (remaining) return also({ for: 'Pods', message: remaining }, fleet.tidy(false));
  if (isWired(unwiring))
    return { ...unwiring, wait: unwiring.wait ?? { for: 'Pods', message: 'waiting for the old pods to stop' } };
  const writes = goal.cleansUp ? lastWrites(situation) : undefined;
  return writes ? also({ for: 'Pods', message: 'cleaning up' }, writes) : { routing: unwiring.routing, writes: [] };
}

/** An abort may come until the release has ended, and may need the record. A Rollout that stays removes it afterwards. */
function lastWrites(situation: Situation): Write[] | undefined {
  const { terms, fleet, routing } = situation;
  if (!terms.active) return cleanUpWrites(situation, fleet, routing);
  // Copies of the marks go after the record, all in one write.
  const writes = fleet.tidy(true).filter(({ verb }) => verb === 'delete');
  return writes.length > 0 ? writes : undefined;
}

/** In blue-green style the old pods go all at once, so they stay out of the Service until they have gone. */
function shutsOutOldPods({ terms, routing, fleet, stable, candidate, others }: Situation): boolean {
  const oldRemain = !isGone(stable) || !isEmpty(others);
  return terms.active && routing?.pin === fleet.latest && candidate.ready > 0 && oldRemain;
}

/**
 * An aborted template that is still the workload's stays paused, by fields that become the user's. Under a Rollout that is
 * active this goal is never reached, since the release stays open for a retry.
 */
export function stop(situation: Situation): Progress {
  const { terms, release, hold, fleet, reverted, kind } = situation;
  const wait = nextAfterAbort(release.reason, reverted);
  // Pods that a broken stable revision could not replace have kept the pin in force.
  const unwiring = progressOf(situation, move(situation, { is: 'Unwired', candidates: 0 }));
  const { routing } = unwiring;
  if (isWired(unwiring)) return { ...unwiring, wait: unwiring.wait ?? wait };
  // After the hold a resume rolls the aborted template at once, so no router may still have the pin.
  if (hold && !reverted && unwiring.wait) return unwiring;
  if (hold) return { routing, wait, writes: [liftWrites(situation, hold, reverted ? {} : kind.heldFields)] };
  // Where no step starts a pod, Kubernetes does the going back.
  if (terms.active) return { routing, wait, writes: [[...fleet.tidy(true), ...(reverted ? fleet.tidy(false) : [])]] };
  const writes = cleanUpWrites(situation, fleet, situation.routing);
  return writes ? { routing, wait, writes: [writes] } : { routing, writes: [] };
}

/** Whether any of the wiring is in force, or has yet to be taken away. */
function isWired({ routing, writes }: Progress): boolean {
  return Boolean(routing?.pin ?? routing?.route ?? routing?.canary) || writes.flat().length > 0;
}

/** Gives the candidate's pods to the workload, and then ends the hold. */
function handOverWrites(situation: Situation, hold: Hold): Write[] {
  const change = situation.fleet.handOver();
  if (change.writes.length === 0) return liftWrites(situation, hold);
  const { toHold = [], toPods } = changeWrites(situation, hold, change);
  // In one go if possible: until the unpause, Kubernetes trims the two sets to fit.
  return toPods ? [...toPods, ...liftWrites(situation, hold)] : toHold;
}

function liftWrites({ workload }: Situation, hold: Hold, keep?: Fields): Write[] {
  return holdWrites(workload, hold, lifted(hold, keep));
}

/** The next writes that remove what a release leaves on the workload and around it. Undefined once nothing is left. */
export function cleanUpWrites(seen: Observation, fleet: Fleet, routing: RoutingState | undefined): Write[] | undefined {
  const { workload, record } = seen;
  // With no Rollout, only the record tells which selectors are still to be put back.
  const isNeeded = recordOutlivesRelease(seen) || (routing && hasWidenedService(trafficContext(seen, routing)));
  const keepsAuthors = seen.terms.gone && !seen.terms.disabled && record?.isTwin && record.authors;
  if (record && !isNeeded && !keepsAuthors) return forgetting(workload);
  const writes = fleet.tidy(true);
  // Until Kubernetes has seen the marks go, it may copy them to a ReplicaSet again.
  return writes.length > 0 || !isObserved(workload) ? writes : undefined;
}
