/** What one stage makes of a situation. It is not `release.turn`, which counts transitions. */
import type { CheckTask } from '../api/checks.ts';
import type { Write } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import { holdWrites, lifted, withFields, type Hold } from '../workloads/hold.ts';
import { isObserved, type Change, type Fields } from '../workloads/workload.ts';
import type { Move } from './move.ts';
import type { Memory, Situation } from './situation.ts';
import type { Wait } from './waits.ts';

export interface Turn extends Memory {
  /** Each list stops at its first failure; the others go on. */
  writes: Write[][];
  /** Absent when the release has got further, and its next stage can be planned at once. */
  wait?: Wait;
  /** It needs a person, for this reason. */
  stalled?: string;
  due?: CheckTask[];
  wakeAtMs?: number;
  drifted?: Write;
  /** Its write puts the candidate's template back in place of the stable one. */
  reinstates?: boolean;
}

export function proceed({ release, routing, checks }: Memory, changes: Partial<Memory> = {}): Turn {
  return { release, routing, checks, ...changes, writes: [] };
}

export function waitFor(memory: Memory, wait: Wait, ...writes: Write[][]): Turn {
  return { ...proceed(memory), wait, writes };
}

/** A move as writes. Its turn has no wait only if there is nothing left to write. */
export function perform(situation: Situation, { routing, trafficWrites, change, wait, drifted }: Move): Turn {
  const holding = situation.hold && !situation.release.committed ? changeWrites(situation, situation.hold, change) : [];
  // The claim is what lets a release be undone without its Rollout, so it comes before any change to traffic.
  const claimed = situation.hold?.claim !== undefined || holding.length === 0;
  const writes = claimed ? [...trafficWrites.map((write) => [write]), holding] : [holding];
  const busy: Wait | undefined = holding.length > 0 ? { for: 'Pods', message: 'resizing' } : undefined;
  return { ...proceed(situation, { routing }), writes, wait: wait ?? busy, drifted };
}

/** Whether the turn leaves any of the wiring in force, or has yet to take it away. */
export function isWired({ routing, writes }: Turn): boolean {
  return Boolean(routing?.pin ?? routing?.route ?? routing?.canary) || writes.flat().length > 0;
}

/** Hands the candidate over, and then ends the hold. */
export function letGo(situation: Situation, hold: Hold, keep?: Fields): Write[] {
  const change = keep ? undefined : situation.fleet.handOver();
  if (change && change.writes.length > 0) {
    const writes = changeWrites(situation, hold, change);
    // In one go if possible: until the unpause, Kubernetes trims the two sets to fit.
    return writes === change.writes ? [...writes, ...holdWrites(situation.workload, hold, lifted(hold))] : writes;
  }
  return holdWrites(situation.workload, hold, lifted(hold, keep));
}

function changeWrites(
  { rollout, workload, release, routing }: Situation,
  hold: Hold,
  { fields, writes }: Change,
): Write[] {
  const claim = { stable: release.stableRevision, routings: routing?.targets ?? [] };
  const holding = holdWrites(workload, hold, {
    ...withFields(workload, hold, fields),
    rollout: rollout.metadata.name,
    claim,
  });
  // Acting on an older spec, Kubernetes would undo the writes or take them much further.
  return holding.length > 0 ? holding : isObserved(workload) && same(fields, hold.set) ? writes : [];
}
