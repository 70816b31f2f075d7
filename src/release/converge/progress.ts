/** What `converge` gives back, and the order in which the writes of a move may be made. */
import type { Write } from '../../api/cluster.ts';
import { same } from '../../api/json.ts';
import type { RoutingState } from '../../api/status.ts';
import { holdWrites, withFields, type Hold } from '../../workloads/hold.ts';
import { isObserved, type PodChange } from '../../workloads/workload.ts';
import type { Situation } from '../observe/situation.ts';
import { isCommitted, isIn } from '../state/release.ts';
import { RESIZING, type Wait } from '../waits.ts';
import type { Move } from './move.ts';

export interface Progress {
  /** The wiring that these writes put in force. */
  routing: RoutingState | undefined;
  /** Each list stops at its first failure; the others go on. */
  writes: Write[][];
  /** Absent once the goal is reached. Any writes are then made only if the release has to wait where it is. */
  wait?: Wait;
  /** An object that someone else has changed, and that is being put right. */
  drifted?: Write;
}

export function progressOf(situation: Situation, moved: Move): Progress {
  const { traffic, pods } = writesOf(situation, moved);
  const isBusy = pods.length > 0 && !claimCanWait(situation, moved);
  const busy = isBusy ? RESIZING : undefined;
  return { routing: moved.routing, writes: [...traffic, pods], wait: moved.wait ?? busy, drifted: moved.drifted };
}

/** With nothing to steer, a start does not wait for its claim. The next stage writes it with its own change to the hold. */
function claimCanWait({ hold, release }: Situation, { routing, trafficWrites }: Move): boolean {
  return isIn(release, 'Starting') && !hold?.claim && !routing && trafficWrites.length === 0;
}

/** Each write to traffic is a list of its own, so that one router's refusal does not hold back another's withdrawal. */
export function writesOf(situation: Situation, { trafficWrites, change }: Move): { traffic: Write[][]; pods: Write[] } {
  const { hold, release } = situation;
  const { toHold = [], toPods = [] } = hold && !isCommitted(release) ? changeWrites(situation, hold, change) : {};
  const pods = [...toHold, ...toPods];
  // The claim is what lets a release be undone without its Rollout, so it comes before any change to traffic.
  const isClaimed = hold?.claim !== undefined || pods.length === 0;
  return { traffic: isClaimed ? trafficWrites.map((write) => [write]) : [], pods };
}

/** The hold's fields come first, and the rest of a change only once Kubernetes has seen them. */
export function changeWrites(
  { rollout, workload, release, routing }: Situation,
  hold: Hold,
  { fields, writes }: PodChange,
): { toHold?: Write[]; toPods?: Write[] } {
  const claim = { stable: release.stableLabel, routings: routing?.targets ?? [] };
  const wanted = { ...withFields(workload, hold, fields), rollout: rollout.metadata.name, claim };
  const toHold = holdWrites(workload, hold, wanted);
  if (toHold.length > 0) return { toHold };
  // Acting on an older spec, Kubernetes would undo the writes or take them much further.
  return isObserved(workload) && same(fields, hold.set) ? { toPods: writes } : {};
}
