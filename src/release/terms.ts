/** The terms that a release takes from its Rollout, and then keeps: its style and its routing. */
import { strategyOf, styleOf } from '../api/rollout.ts';
import type { RoutingState } from '../api/status.ts';
import { pongIsLive } from '../traffic/wiring.ts';
import { isEmpty, resituate, type Bound, type Situation } from './situation.ts';

/** An unwired state for the Rollout's trafficRoutings as they are now. */
export function freshRouting(bound: Bound): RoutingState | undefined {
  const { trafficRoutings: targets = [], disableGenerateCanaryService: sharedService } = strategyOf(bound.rollout);
  if (targets.length === 0) return undefined;
  const state = { targets, sharedService, revisionLabel: bound.kind.revisionLabel };
  return { ...state, pongIsLive: pongIsLive({ ...bound, state }) };
}

/** Style and routing are fixed for a release from its first pod or route on. Until then a correction still counts. */
export function withCurrentTerms(situation: Situation): Situation {
  const { rollout, release, routing, candidate, others, kind, workload } = situation;
  const untouched = !routing?.pin && !routing?.canary && !routing?.route && !routing?.changing;
  if (!untouched || !(isEmpty(candidate, others) || (!routing && release.stage === 'Starting'))) return situation;
  const style = styleOf(rollout);
  const podMetadata = style === 'Canary' ? strategyOf(rollout).patchPodTemplateMetadata : undefined;
  const replicasAtStart = release.stage === 'Starting' ? Math.max(kind.replicas(workload), 1) : release.replicasAtStart;
  const fresh = freshRouting(situation);
  return resituate(situation, {
    release: { ...release, style, podMetadata, replicasAtStart },
    routing: fresh && { ...routing, ...fresh },
    checks: situation.checks,
  });
}
