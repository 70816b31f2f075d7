/** Observe: the routing of a release that no status remembers yet. */
import type { RoutingState } from '../../api/status.ts';
import { timeOf } from '../../api/time.ts';
import { ZERO_WEIGHT, type TrafficContext } from '../../traffic/router.ts';
import { graceMs } from '../../traffic/routers.ts';
import { livePins } from '../../traffic/services.ts';
import { pongIsLive, wireRouters } from '../../traffic/wiring.ts';
import type { ReleaseRecord } from '../../workloads/record.ts';
import type { Observation } from './observation.ts';

/** An unwired state for the Rollout's trafficRoutings as they are now. */
export function freshRouting(seen: Observation): RoutingState | undefined {
  const { routings: targets, sharedService, twin } = seen.terms;
  // The Services of twins are pinned for good, and no release wires them.
  if (twin) return undefined;
  return unwired(seen, { rollout: seen.rollout.metadata.name, targets, sharedService });
}

/** An unwired state for what the marks on the workload say has been steered. The Rollout may name something else by now. */
export function markedRouting(seen: Observation): RoutingState | undefined {
  const { record, hold, terms } = seen;
  const claimed = hold?.claim && {
    rollout: hold.rollout,
    targets: hold.claim.routings,
    sharedService: terms.sharedService,
  };
  const marked = record?.routing ?? claimed;
  return marked && unwired(seen, marked);
}

function unwired(
  seen: Observation,
  { rollout, ...steered }: NonNullable<ReleaseRecord['routing']>,
): RoutingState | undefined {
  if (steered.targets.length === 0) return undefined;
  const steeredAs = rollout === seen.rollout.metadata.name ? undefined : rollout;
  const state = { ...steered, steeredAs, revisionLabel: seen.kind.revisionLabel };
  return { ...state, pongIsLive: pongIsLive(trafficContext(seen, state)) };
}

/** Without `pods`, a Service's selector is taken as the user wrote it. */
export function trafficContext(
  { cluster, rollout, workload, pods }: Omit<TrafficContext, 'state'>,
  state: RoutingState,
): TrafficContext {
  return { cluster, rollout, workload, pods, state };
}

/** What Services and routes show of a wiring that no status remembers. */
export function foundWiring(seen: Observation, state: RoutingState, stableLabel: string): RoutingState {
  const context = trafficContext(seen, state);
  // A pin that is in force stays, or the candidate's pods would get ordinary requests until it was made again.
  const live = livePins(context);
  // A backup may have the route without the canary Service. Until the route has gone, its requests are stable's.
  // One that Sluice may not read counts as routed.
  const { writes, unreadable } = wireRouters(context, undefined);
  const isRouted = writes.length > 0 || unreadable !== undefined;
  // A router that has not spoken yet may still have a route that the backup no longer had.
  const mayBeRouted = isRouted || wireRouters(context, ZERO_WEIGHT).pending !== undefined;
  const canary = live.canary ?? (mayBeRouted ? stableLabel : undefined);
  // The pin moves to the candidate only under a route that gives it everything, and that route must outlast the move back.
  const isSwitching = isRouted && live.pin === canary && canary !== stableLabel;
  return { ...state, ...live, canary, ...(isSwitching && { route: { weight: 100 }, warm: true }), changing: true };
}

/** The last release ended as it lifted its pin, and the routers may not have caught up with that yet. */
export function stillSettling({ rollout, nowMs }: Observation, routing: RoutingState): RoutingState {
  const settlesAtMs = Date.parse(rollout.status?.release?.endedAt ?? '') + graceMs(routing);
  return settlesAtMs > nowMs ? { ...routing, settlesAt: timeOf(settlesAtMs) } : routing;
}
