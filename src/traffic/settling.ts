/** The clock of the grace period, in which routers catch up with a change. */
import type { RoutingState } from '../api/status.ts';
import { timeOf } from '../api/time.ts';
import { graceMs } from './routers.ts';
import type { WiringWork } from './wiring.ts';

/** The stored state, with its clock started once it is seen in force, and stopped if it is not. */
export function observeWiring(
  state: RoutingState,
  wired: Pick<WiringWork, 'writes' | 'pending' | 'obstacle'>,
  nowMs: number,
): { current: RoutingState; settled: boolean } {
  if (wired.writes.length > 0 || wired.pending || wired.obstacle) {
    return { current: { ...state, changing: true, settlesAt: undefined }, settled: false };
  }
  const settlesAt = state.changing ? timeOf(nowMs + graceMs(state)) : state.settlesAt;
  const settled = settlesAt === undefined || Date.parse(settlesAt) <= nowMs;
  const warm = (state.route && (state.warm || settled)) || undefined;
  return { current: { ...state, changing: undefined, settlesAt, warm }, settled };
}
