/** Traefik, APISIX and Contour, whose resources Sluice steers with its Lua providers. */
import { isObject, valueAt } from '../../api/json.ts';
import type { Path } from '../../api/problems.ts';
import type { Reference } from '../../api/spec.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { find } from '../../manifests/manifests.ts';
import { CONTOUR_PLUGIN, TRAFFIC_ROUTING, type TrafficRouting } from '../argo.ts';
import type { Importing } from '../report.ts';
import { findRoute, namedBy, rulesAt, takeOverRules, type Dialect, type Rule, type Services } from './backends.ts';

interface Resource {
  reference: Reference;
  at: Path;
  rulesOf: (object: KubeObject) => Rule[];
  dialect: Dialect;
}

export function resourceRefs(routers: TrafficRouting, services: Services, importing: Importing): Reference[] {
  const resources = [
    ...traefikServices(routers, services, importing),
    ...apisixRoutes(routers, services),
    ...httpProxies(routers, services),
  ];
  for (const { reference, at, rulesOf, dialect } of resources) {
    const route = findRoute(reference, [...TRAFFIC_ROUTING, ...at], importing);
    if (route) takeOverRules(rulesOf(route.object), dialect, importing.report.about(route));
  }
  return resources.map(({ reference }) => reference);
}

function traefikServices(
  { traefik }: TrafficRouting,
  services: Services,
  { neighbours, report }: Importing,
): Resource[] {
  if (!traefik) return [];
  const reference = {
    apiVersion: 'traefik.io/v1alpha1',
    kind: 'TraefikService',
    name: traefik.weightedTraefikServiceName,
  };
  const legacy = find(neighbours, { ...reference, apiVersion: 'traefik.containo.us/v1alpha1' });
  if (legacy)
    report
      .about(legacy)
      .lacks(['apiVersion'], 'Sluice steers the group that Traefik has read since 2.10; write traefik.io/v1alpha1');
  const rulesOf = (object: KubeObject): Rule[] => {
    const rule = valueAt(object, 'spec.weighted');
    return isObject(rule) ? [{ rule, path: ['spec', 'weighted'] }] : [];
  };
  return [{ reference, at: ['traefik'], rulesOf, dialect: { field: 'services', ...namedBy('name', services) } }];
}

function apisixRoutes({ apisix }: TrafficRouting, services: Services): Resource[] {
  if (!apisix) return [];
  const { name, rules = [name] } = apisix.route;
  return [
    {
      reference: { apiVersion: 'apisix.apache.org/v2', kind: 'ApisixRoute', name },
      at: ['apisix'],
      rulesOf: (object) => rulesAt(object, 'spec.http'),
      dialect: {
        field: 'backends',
        ...namedBy('serviceName', services),
        isSplitByArgo: (rule) => rules.includes(String(rule.name)),
      },
    },
  ];
}

function httpProxies({ plugins }: TrafficRouting, services: Services): Resource[] {
  return (plugins?.[CONTOUR_PLUGIN]?.httpProxies ?? []).map((name) => ({
    reference: { apiVersion: 'projectcontour.io/v1', kind: 'HTTPProxy', name },
    at: ['plugins', CONTOUR_PLUGIN],
    rulesOf: (object) => rulesAt(object, 'spec.routes'),
    dialect: { field: 'services', ...namedBy('name', services), keepsTotal: true },
  }));
}
