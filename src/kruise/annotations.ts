/** Kruise's annotations on a Rollout. */
import { ROLLBACK_IN_BATCH, ROLLING_STYLE, TRAFFIC_ROUTING } from '../api/keys.ts';
import { broken, within, type Problem } from '../api/problems.ts';
import { strategyOf, styleOf, type Rollout } from '../api/rollout.ts';
import { sharedRouteOf } from '../api/shared-route.ts';

const LONGEST_FINALIZER_NAME = 63;

export function annotationProblems(rollout: Rollout): Problem[] {
  const { annotations = {}, name } = rollout.metadata;
  const style = annotations[ROLLING_STYLE]?.toLowerCase() ?? '';
  const [shared, field] = [sharedRouteOf(rollout), strategyOf(rollout).trafficRoutingRef];
  const problems = broken(
    [[ROLLING_STYLE], !['', 'canary', 'partition'].includes(style), 'write canary or partition'],
    [[TRAFFIC_ROUTING], field && field !== shared, `differs from trafficRoutingRef, which is ${field}; remove one`],
  );
  return [
    ...within(['metadata', 'annotations'], problems),
    ...broken([
      ['metadata', 'name'],
      shared && name.length > LONGEST_FINALIZER_NAME,
      `becomes a finalizer of TrafficRouting ${shared}; use at most ${LONGEST_FINALIZER_NAME} characters`,
    ]),
  ];
}

/** As in Kruise, the annotation counts only for a StatefulSet or a CloneSet whose requests follow pod counts. */
export function revertsInBatches(rollout: Rollout): boolean {
  const hasBatches =
    ['StatefulSet', 'CloneSet'].includes(rollout.spec.workloadRef.kind) && styleOf(rollout) === 'Partition';
  const isRouted = strategyOf(rollout).trafficRoutings?.length || sharedRouteOf(rollout);
  return asksForBatches(rollout) && hasBatches && !isRouted;
}

export function annotationWarnings(rollout: Rollout): Problem[] {
  return broken([
    ['metadata', 'annotations', ROLLBACK_IN_BATCH],
    asksForBatches(rollout) && !revertsInBatches(rollout),
    'is ignored, so a revert goes back at once; it is for a StatefulSet or a CloneSet in partition style, with no routing',
  ]);
}

function asksForBatches({ metadata }: Rollout): boolean {
  return metadata.annotations?.[ROLLBACK_IN_BATCH] === 'true';
}
