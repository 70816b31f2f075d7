/** Kruise's annotations on a Rollout. */
import { ROLLBACK_IN_BATCH, ROLLING_STYLE, TRAFFIC_ROUTING } from '../api/keys.ts';
import { broken, within, type Problem } from '../api/problems.ts';
import { strategyOf, type Rollout } from '../api/rollout.ts';
import { sharedRouteOf } from '../api/shared-route.ts';

const LONGEST_FINALIZER_NAME = 63;

export function annotationProblems(rollout: Rollout): Problem[] {
  const { annotations = {}, name } = rollout.metadata;
  const style = annotations[ROLLING_STYLE]?.toLowerCase() ?? '';
  const [shared, field] = [sharedRouteOf(rollout), strategyOf(rollout).trafficRoutingRef];
  const problems = broken(
    [[ROLLING_STYLE], !['', 'canary', 'partition'].includes(style), 'write canary or partition'],
    [[TRAFFIC_ROUTING], field && field !== shared, `differs from trafficRoutingRef, which is ${field}; remove one`],
    [[ROLLBACK_IN_BATCH], annotations[ROLLBACK_IN_BATCH] === 'true', 'rollback-in-batch is not supported; remove it'],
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
