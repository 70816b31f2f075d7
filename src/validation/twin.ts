/** What cannot be asked of two StatefulSets that take turns, since they must never both get requests. */
import { broken, type Problem, type Rule } from '../api/problems.ts';
import { routeOf, strategyOf, strategyPath, styleOf, type Specified } from '../api/rollout.ts';
import { hasRouter } from '../traffic/routers.ts';

export function twinProblems(rollout: Specified, isName: (name: string) => boolean): Problem[] {
  const { workloadRef, stageConfig } = rollout.spec;
  const { twin, steps = [], trafficRoutings = [], ...strategy } = strategyOf(rollout);
  if (twin === undefined) return [];
  const at = strategyPath(rollout);
  const unwanted = (['trafficRoutingRef', 'disableGenerateCanaryService', 'failureThreshold'] as const).map(
    (field): Rule => [[...at, field], strategy[field], 'does not go with twin; remove it'],
  );
  return broken(
    [[...at, 'twin'], workloadRef.kind !== 'StatefulSet', 'is for StatefulSets; remove it'],
    [[...at, 'twin'], !isName(twin) || twin === workloadRef.name, 'name the second StatefulSet'],
    [[...at, 'twin'], styleOf(rollout) !== 'BlueGreen', 'needs blueGreen steps; give them here or in the policy'],
    [[...at, 'trafficRoutings'], trafficRoutings.length === 0, 'name the Service whose selector fits both sets'],
    [
      ['spec', 'stageConfig'],
      stageConfig,
      'does not go with twin; give each set its own ConfigMap, and change its name in the template',
    ],
    ...unwanted,
    ...trafficRoutings.map((routing, i): Rule => [
      [...at, 'trafficRoutings', i],
      hasRouter(routing) || routing.pingPong || routing.sticky,
      'with twin only the Service moves; leave service, canaryService and gracePeriodSeconds',
    ]),
    ...steps.map((step, i): Rule => [
      [...at, 'steps', i],
      step.replicas !== '100%' || (routeOf(step) && step.traffic !== '0%'),
      'the idle set is updated whole and gets no request; write replicas: 100%, with no traffic, matches or mirror',
    ]),
  );
}
