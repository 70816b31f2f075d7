/** The terms that a release takes from its Rollout, and then keeps: its style and its routing. */
import { strategyOf, styleOf } from '../api/rollout.ts';
import type { RoutingState } from '../api/status.ts';
import { pongIsLive } from '../traffic/wiring.ts';
import type { ReleaseRecord } from '../workloads/record.ts';
import { isEmpty, isGhost, resituate, type Bound, type Situation } from './situation.ts';

/** An unwired state for the Rollout's trafficRoutings as they are now. */
export function freshRouting(bound: Bound): RoutingState | undefined {
  const { trafficRoutings: targets = [], disableGenerateCanaryService: sharedService } = strategyOf(bound.rollout);
  return unwired(bound, { rollout: bound.rollout.metadata.name, targets, sharedService });
}

/** An unwired state for what the marks on the workload say has been steered. The Rollout may name something else by now. */
export function markedRouting(bound: Bound): RoutingState | undefined {
  const { record, hold, rollout } = bound;
  const { disableGenerateCanaryService: sharedService } = strategyOf(rollout);
  const marked =
    record?.routing ?? (hold?.claim && { rollout: hold.rollout, targets: hold.claim.routings, sharedService });
  return marked && unwired(bound, marked);
}

function unwired(
  bound: Bound,
  { rollout, targets, sharedService }: NonNullable<ReleaseRecord['routing']>,
): RoutingState | undefined {
  const steeredAs = rollout === bound.rollout.metadata.name ? undefined : rollout;
  if (targets.length === 0) return undefined;
  const state = { targets, sharedService, steeredAs, revisionLabel: bound.kind.revisionLabel };
  return { ...state, pongIsLive: pongIsLive({ ...bound, state }) };
}

/** Style and routing are fixed for a release from its first pod or route on. Until then a correction still counts. */
export function withCurrentTerms(situation: Situation): Situation {
  const { rollout, release, routing, candidate, others, kind, workload } = situation;
  const untouched = !routing?.pin && !routing?.canary && !routing?.route && !routing?.changing;
  if (isGhost(rollout)) return situation;
  const isOpen = untouched && (isEmpty(candidate, others) || (!routing && release.stage === 'Starting'));
  const style = isOpen ? styleOf(rollout) : release.style;
  const podMetadata = style === 'Canary' ? strategyOf(rollout).patchPodTemplateMetadata : undefined;
  // Pods that stand in for a broken stable revision fix the style, but the candidate's own are still to be made.
  if (!isOpen) {
    const patched = { ...situation, release: { ...release, podMetadata } };
    return release.stage === 'Starting' ? resituate(situation, patched) : situation;
  }
  const replicasAtStart = release.stage === 'Starting' ? Math.max(kind.replicas(workload), 1) : release.replicasAtStart;
  const fresh = freshRouting(situation);
  return resituate(situation, {
    release: { ...release, style, podMetadata, replicasAtStart },
    routing: fresh && { ...routing, ...fresh },
    checks: situation.checks,
  });
}
