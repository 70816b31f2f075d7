/** Argo's trafficRouting as Sluice's trafficRoutings. */
import { isObject, valueAt } from '../../api/json.ts';
import type { Match, Routing } from '../../api/spec.ts';
import { CANARY, CONTOUR_PLUGIN, GATEWAY_PLUGIN, TRAFFIC_ROUTING, type Canary } from '../argo.ts';
import type { Importing, Report } from '../report.ts';
import { albRouters } from './alb.ts';
import type { Services } from './backends.ts';
import { gatewayRouters } from './gateway.ts';
import { moveOffSubsets, subsetHost, virtualServiceRefs } from './istio.ts';
import { nginxMatches, nginxRouters } from './nginx.ts';
import { resourceRefs } from './resources.ts';

export interface Routings {
  routings: Routing[];
  /** Requests that go to the candidate at every step. */
  standingMatches: Match[];
}
const NONE: Routings = { routings: [], standingMatches: [] };

export function canaryRoutings(canary: Canary, importing: Importing): Routings {
  const { trafficRouting: routers = {}, pingPong } = canary;
  const { nginx, alb, istio, traefik, apisix, plugins = {} } = routers;
  if (![nginx, alb, istio, traefik, apisix, plugins[GATEWAY_PLUGIN], plugins[CONTOUR_PLUGIN]].some(Boolean)) {
    refuseUnrouted(canary, importing);
    return NONE;
  }
  const service = stableServiceOf(canary, importing);
  if (!service) return NONE;
  const services: Services = { stable: service, canary: canary.canaryService, takeTurns: Boolean(pingPong) };
  const customNetworkRefs = [
    ...virtualServiceRefs(routers, services, importing),
    ...resourceRefs(routers, services, importing),
  ];
  const canaryService = moveOffSubsets(routers, services, importing);
  const routings = [
    ...nginxRouters(routers, importing),
    ...albRouters(routers, services, importing),
    ...gatewayRouters(canary, services, importing),
    ...(customNetworkRefs.length > 0 ? [{ customNetworkRefs }] : []),
  ].map((router) => ({ service, ...(pingPong ? { pingPong } : { canaryService }), ...router }));
  if (routings.length === 0) {
    importing.report.lacks(
      [...CANARY, 'trafficRouting'],
      'leaves no route to steer, so requests would follow pod counts; name one',
    );
    return NONE;
  }
  return { routings, standingMatches: nginxMatches(routers, importing.report) };
}

function refuseUnrouted(canary: Canary, { rollout, report }: Importing): void {
  const written = valueAt(rollout, TRAFFIC_ROUTING.join('.'));
  if (!isObject(written)) return refusePinnedServices(canary, report);
  const { maxTrafficWeight: _weight, managedRoutes: _routes, plugins, ...routers } = written;
  // A router that cannot be imported has an error of its own.
  if (Object.keys({ ...routers, ...(isObject(plugins) && plugins) }).length > 0) return;
  report.lacks(
    TRAFFIC_ROUTING,
    'names no router. Argo then keeps stable at full size and each Service on one version, and Sluice would do neither. ' +
      'Name a router, use blueGreen, or remove trafficRouting if requests may follow pod counts',
  );
}

/** Argo pins these Services even without a router. */
function refusePinnedServices(canary: Canary, report: Report): void {
  const field = (['stableService', 'canaryService', 'pingPong'] as const).find((name) => canary[name]);
  if (!field) return;
  report.lacks(
    [...CANARY, field],
    'Argo keeps such a Service on one version. Without a router Sluice does not, so it would reach both. ' +
      'Add trafficRouting, use blueGreen, or remove stableService, canaryService and pingPong if requests may follow pod counts',
  );
}

function stableServiceOf(canary: Canary, importing: Importing): string | undefined {
  const { trafficRouting: { alb, istio } = {}, stableService, pingPong } = canary;
  if (pingPong) return alb?.rootService ?? stableService ?? pingPong.pingService;
  if (stableService) return stableService;
  if (istio?.destinationRule) return subsetHost(istio.destinationRule.name, importing);
  return importing.report.lacks(
    [...CANARY, 'trafficRouting'],
    'needs the name of the stable Service; add stableService',
  );
}
