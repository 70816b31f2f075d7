/** Argo's plugin for Gateway API. */
import { GRPC_ROUTE, HTTP_ROUTE } from '../../api/cluster.ts';
import { selects } from '../../api/labels.ts';
import { groupKind } from '../../api/rollout.ts';
import type { Routing } from '../../api/spec.ts';
import { GATEWAY_PLUGIN, oneAndMore, TRAFFIC_ROUTING, type Canary } from '../argo.ts';
import type { Importing, Report } from '../report.ts';
import { findRoute, namedBy, objectsAt, rulesAt, takeOverRules, type Rule, type Services } from './backends.ts';

const AT = [...TRAFFIC_ROUTING, 'plugins', GATEWAY_PLUGIN];
const KINDS = { httpRoute: HTTP_ROUTE, grpcRoute: GRPC_ROUTE };

export function gatewayRouters(canary: Canary, services: Services, importing: Importing): Pick<Routing, 'gateway'>[] {
  const { report, rollout } = importing;
  const { namespace } = canary.trafficRouting?.plugins?.[GATEWAY_PLUGIN] ?? {};
  const own = rollout.metadata.namespace;
  if (namespace && own && namespace !== own) {
    return (
      report.lacks([...AT, 'namespace'], `Sluice steers routes in the Rollout's namespace only; move them to ${own}`) ??
      []
    );
  }
  if (namespace && !own)
    report.differs([...AT, 'namespace'], `Sluice looks for the routes beside the Rollout; apply it in ${namespace}`);
  const http = routeNames('httpRoute', canary, services, importing);
  const grpc = routeNames('grpcRoute', canary, services, importing);
  return Array.from({ length: Math.max(http.length, grpc.length) }, (_, index) => ({
    gateway: { httpRouteName: http[index], grpcRouteName: grpc[index] },
  }));
}

function routeNames(field: keyof typeof KINDS, canary: Canary, services: Services, importing: Importing): string[] {
  const { report, neighbours } = importing;
  const plugin = canary.trafficRouting?.plugins?.[GATEWAY_PLUGIN] ?? {};
  const [kind, listed = [], selector] = [KINDS[field], plugin[`${field}s`], plugin[`${field}Selector`]];
  const selected = neighbours
    .filter(
      ({ object }) => selector && groupKind(object) === groupKind(kind) && selects(selector, object.metadata.labels),
    )
    .map(({ object }) => object.metadata.name);
  if (selector && selected.length === 0) {
    report.lacks([...AT, `${field}Selector`], `selects no ${kind.kind} in these files; add their files with -f`);
  } else if (selector) {
    report.differs(
      [...AT, `${field}Selector`],
      `becomes the names ${selected.join(', ')}; add any later route to trafficRoutings`,
    );
  }
  const setsHeaderRoute = canary.steps?.some(({ setHeaderRoute }) => setHeaderRoute?.match?.length);
  for (const [index, { useHeaderRoutes }] of listed.entries()) {
    if (setsHeaderRoute && !useHeaderRoutes) {
      report.lacks(
        [...AT, `${field}s`, index],
        "a step's matches apply to every route; set useHeaderRoutes, or remove the header route",
      );
    }
  }
  const names = [
    ...new Set([
      ...oneAndMore(
        plugin[field],
        listed.map(({ name }) => name),
      ),
      ...selected,
    ]),
  ];
  const { sideOf, settingsOf } = namedBy('name', services);
  const dialect = {
    field: 'backendRefs',
    sideOf,
    // The API server fills these in, so a file may have them on one backend only.
    settingsOf: (backend: Record<string, unknown>) => ({ group: '', kind: 'Service', ...settingsOf(backend) }),
  };
  for (const name of names) {
    const route = findRoute({ ...kind, name }, AT, importing);
    if (!route) continue;
    const rules = rulesAt(route.object, 'spec.rules');
    if (canary.pingPong) refuseHalfPairs(rules, canary.pingPong, report.about(route));
    else takeOverRules(rules, dialect, report.about(route));
  }
  return names;
}

/** Argo splits the rules that name both Services, and Sluice each that names the one whose turn it is. */
function refuseHalfPairs(
  rules: Rule[],
  { pingService, pongService }: NonNullable<Canary['pingPong']>,
  report: Report,
): void {
  for (const { rule, path } of rules) {
    const names = objectsAt(rule, 'backendRefs').map(({ name }) => name);
    if (names.includes(pingService) === names.includes(pongService)) continue;
    const remedy = 'move it to an object that the Rollout does not name, or give it both Services';
    report.lacks(
      path,
      `Argo leaves this rule on one Service, and Sluice would give the candidate a share of it; ${remedy}`,
    );
  }
}
