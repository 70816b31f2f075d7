/** What makes a TrafficRouting unusable. As in Kruise no webhook refuses one, so its status and `sluice lint` say it. */
import type { AbilitiesOf } from '../api/abilities.ts';
import { attempt } from '../api/cluster.ts';
import { broken, within, type Problem } from '../api/problems.ts';
import { routeOf } from '../api/rollout.ts';
import { stepOfSharedRoute, type SharedRoute } from '../api/shared-route.ts';
import type { Routing } from '../api/spec.ts';
import type { Route } from '../api/status.ts';
import { routeProblems } from '../traffic/features.ts';
import { abilitiesOfRouting, hasRouter, routersOf, settingOf } from '../traffic/routers.ts';
import { trafficProblems } from './steps.ts';

export function sharedRouteProblems(shared: Pick<SharedRoute, 'spec'>, abilitiesOf: AbilitiesOf): Problem[] {
  const { objectRef } = shared.spec;
  const step = stepOfSharedRoute(shared);
  const own = [
    ...broken([['spec', 'objectRef'], objectRef.length === 0, 'give at least one entry']),
    ...objectRef.flatMap((entry, i) => within(['spec', 'objectRef', i], entryProblems(entry))),
    ...within(['spec', 'strategy'], trafficProblems(step)),
  ];
  const route = routeOf(step);
  return own.length > 0 || !route ? own : objectRef.flatMap((entry, i) => routerProblems(entry, i, route, abilitiesOf));
}

function entryProblems(entry: Routing): Problem[] {
  return [
    ...broken(
      [['service'], !entry.service, 'name the Service at which requests enter'],
      [[], !hasRouter(entry), 'give an ingress, a gateway or customNetworkRefs'],
    ),
    ...routersOf(entry).flatMap((router) => router.problems?.(entry) ?? []),
  ];
}

/** The route leads to the same Service as all other requests, so it needs a subset, or a rule or an Ingress of its own. */
function routerProblems(entry: Routing, index: number, route: Route, abilitiesOf: AbilitiesOf): Problem[] {
  const routers = attempt(() => abilitiesOfRouting(entry, abilitiesOf)).value ?? [];
  return routers.flatMap((router) => {
    const { name, can, routesNothing, oneService } = router;
    const hasSubsets = can.includes('subsets') || routesNothing;
    const asked = routeProblems(router, route, settingOf(entry, true));
    return [
      ...broken(
        [
          ['spec', 'objectRef', index],
          !hasSubsets && !oneService,
          `${name} cannot do without a canary Service; use trafficRoutings in each Rollout`,
        ],
        [
          ['spec', 'strategy', 'weight'],
          !hasSubsets && oneService === 'matches' && !route.matches,
          `${name} cannot mark a share of the requests to one Service; use matches`,
        ],
      ),
      ...within(['spec', 'strategy'], asked),
    ];
  });
}
