/** Observe: a workload that has no release. */
import type { RoutingState } from '../../api/status.ts';
import { withProven } from '../../api/verdicts.ts';
import type { TrafficContext } from '../../traffic/router.ts';
import { hasWidenedService, unselected } from '../../traffic/services.ts';
import { obstacleTo } from '../../traffic/wiring.ts';
import { groupOf, rollingProgress, type PodGroup } from '../../workloads/counts.ts';
import { withoutHold } from '../../workloads/hold.ts';
import type { Fleet } from '../../workloads/workload.ts';
import type { Observation } from './observation.ts';
import { freshRouting, markedRouting, trafficContext } from './routing.ts';
import { findSharedRoute } from './shared-route.ts';
import { observeFleet, podLabelsOf } from './situation.ts';

export interface Rest extends Observation {
  fleet: Fleet;
  /** Why the workload cannot be staged. */
  unsupported: string | undefined;
  /** Whether its next change is to be held. */
  binds: boolean;
  /** The Services and routes to look after, if any. */
  traffic: TrafficContext | undefined;
  /** What would keep the next release from using them. */
  obstacle: string | undefined;
  /** The pods of its template, and their label once Kubernetes has that revision. */
  latest: PodGroup;
  latestLabel: string | undefined;
  /** Whether its template runs in full. */
  runs: boolean;
}

export function observeRest(seen: Observation): Rest {
  const { terms, workload, kind, hold, verdicts, latestDigest } = seen;
  const unsupported = kind.unsupported(withoutHold(workload, hold));
  const binds = terms.active && !unsupported;
  const fleet = observeFleet(seen);
  const state = markedRouting(seen) ?? routingToMind(seen, binds);
  const traffic = state && { ...trafficContext(seen, state), pods: podLabelsOf(seen, fleet, false) };
  const obstacle = binds ? (seen.twins?.obstacle ?? obstacleToRoutes(seen, traffic)) : undefined;
  const revisions = fleet.revisions.filter(({ label }) => label === fleet.latest);
  const latest = groupOf(revisions);
  // The user's own partition may keep the template from every pod.
  const hasPods = latest.pods.length > 0 || fleet.replicas === 0;
  const runs = revisions.length > 0 && hasPods && !rollingProgress(fleet, workload);
  // A template that runs in full is stable. Kubernetes' history does not tell whether the earlier ones ever worked.
  const hasEverRun = fleet.replicas > 0 || verdicts.proven.length > 0;
  const known = runs && hasEverRun ? withProven(verdicts, latestDigest) : verdicts;
  const latestLabel = revisions[0]?.label;
  return { ...seen, verdicts: known, fleet, unsupported, binds, traffic, obstacle, latest, latestLabel, runs };
}

function obstacleToRoutes(seen: Observation, traffic: TrafficContext | undefined): string | undefined {
  const { sharedRoute } = seen.terms;
  const own = traffic && (obstacleTo(traffic) ?? unselected(traffic));
  return own ?? (sharedRoute && findSharedRoute(seen, sharedRoute).obstacle);
}

/** A Rollout that binds nothing leaves its routes alone, once their selectors are the user's again. */
function routingToMind(seen: Observation, binds: boolean): RoutingState | undefined {
  const state = freshRouting(seen);
  return state && (binds || hasWidenedService(trafficContext(seen, state))) ? state : undefined;
}
