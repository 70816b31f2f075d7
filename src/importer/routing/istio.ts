/** Istio. Argo may tell the sides apart by subsets, and Sluice always gives the candidate a Service. */
import { SERVICE } from '../../api/cluster.ts';
import { isObject, valueAt, type JsonObject } from '../../api/json.ts';
import type { Reference } from '../../api/spec.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { find } from '../../manifests/manifests.ts';
import { oneAndMore, TRAFFIC_ROUTING, type ArgoVirtualService, type TrafficRouting } from '../argo.ts';
import type { Importing } from '../report.ts';
import { findRoute, objectsAt, rulesAt, takeOverRules, type Dialect, type Rule, type Services } from './backends.ts';

const ISTIO = 'networking.istio.io/v1';
const AT = [...TRAFFIC_ROUTING, 'istio'];
const RULE_AT = [...AT, 'destinationRule'];

export function virtualServiceRefs({ istio }: TrafficRouting, services: Services, importing: Importing): Reference[] {
  const { report, rollout, neighbours } = importing;
  const dialect = dialectOf(services, istio?.destinationRule?.canarySubsetName);
  return oneAndMore(istio?.virtualService, istio?.virtualServices).map((wanted) => {
    // Argo reads what follows the last dot as a namespace.
    const [, name = '', namespace] = /^(.*?)(?:\.([^.]*))?(?:\.cluster\.local)?$/.exec(wanted.name) ?? [];
    const reference = { apiVersion: ISTIO, kind: 'VirtualService', name };
    const own = rollout.metadata.namespace;
    const isBeside = own ? namespace === own : find(neighbours, reference)?.object.metadata.namespace === undefined;
    if (namespace && !isBeside)
      report.lacks(AT, `VirtualService ${name} is in the namespace ${namespace}; move it to the Rollout's`);
    const route = findRoute(reference, AT, importing);
    if (!route || services.takeTurns) return reference;
    for (const protocol of ['http', 'tls', 'tcp'] as const) {
      const rules = rulesAt(route.object, `spec.${protocol}`);
      takeOverRules(rules, { ...dialect, isSplitByArgo: argoSplits(protocol, wanted, rules) }, report.about(route));
    }
    return { ...reference, apiVersion: route.object.apiVersion };
  });
}

function serviceOf(destination: unknown): string | undefined {
  return isObject(destination) && typeof destination.host === 'string' ? destination.host.split('.')[0] : undefined;
}

function dialectOf({ stable, canary }: Services, canarySubset: string | undefined): Dialect {
  const hasMatch = ({ rule }: Rule): boolean => objectsAt(rule, 'match').length > 0;
  return {
    field: 'route',
    keepsTotal: true,
    sideOf: (backend) => {
      const service = serviceOf(backend.destination);
      if (service !== stable) return canary && service === canary ? 'canary' : undefined;
      return canarySubset && valueAt(backend, 'destination.subset') === canarySubset ? 'canary' : 'stable';
    },
    settingsOf: (backend) => ({ port: valueAt(backend, 'destination.port'), headers: backend.headers }),
    splitBySluice: (leading) => (leading.every(hasMatch) ? leading : leading.filter((rule) => !hasMatch(rule))),
  };
}

/** Where the Rollout lists no rule, Argo takes the first. Of several HTTP rules it takes the first without a name. */
function argoSplits(
  protocol: 'http' | 'tls' | 'tcp',
  wanted: ArgoVirtualService,
  rules: Rule[],
): (rule: JsonObject) => boolean {
  const { routes = [], tlsRoutes = [], tcpRoutes = [] } = wanted;
  const streams: { port?: number; sniHosts?: string[] }[] = protocol === 'tls' ? tlsRoutes : tcpRoutes;
  if (protocol === 'http' && routes.length > 0) return (rule) => routes.includes(String(rule.name));
  if (protocol !== 'http' && streams.length > 0) {
    return (rule) => {
      const matches = objectsAt(rule, 'match');
      const hosts = matches.flatMap(({ sniHosts }) => sniHosts);
      return streams.some(
        ({ port, sniHosts = [] }) =>
          (!port || matches.some((match) => match.port === port)) && sniHosts.every((host) => hosts.includes(host)),
      );
    };
  }
  const usual = protocol === 'http' && rules.length > 1 ? rules.find(({ rule }) => !rule.name) : rules[0];
  return (rule) => rule === usual?.rule;
}

function destinationRule(name: string, { neighbours }: Importing): KubeObject | undefined {
  return find(neighbours, { apiVersion: ISTIO, kind: 'DestinationRule', name })?.object;
}

export function subsetHost(name: string, importing: Importing): string | undefined {
  const service = serviceOf(valueAt(destinationRule(name, importing) ?? {}, 'spec'));
  return (
    service ?? importing.report.lacks(RULE_AT, `DestinationRule ${name} is not in these files; add its file with -f`)
  );
}

/**
 * The canary subset would select among the pods of the pinned stable Service. So what still names it is pointed at a Service
 * for the candidate, which also gets the subset's traffic policy. Gives the name of that Service, unless a generated one will do.
 */
export function moveOffSubsets(
  { istio }: TrafficRouting,
  services: Services,
  importing: Importing,
): string | undefined {
  if (!istio?.destinationRule) return services.canary;
  const { report, neighbours, made } = importing;
  const { name, canarySubsetName } = istio.destinationRule;
  const rule = destinationRule(name, importing);
  const destinations = neighbours
    .filter(({ object }) => object.kind === 'VirtualService')
    .flatMap(({ object }) => destinationsIn(object))
    .filter((destination) => serviceOf(destination) === services.stable && destination.subset === canarySubsetName);
  const trafficPolicy = rule && policyOf(rule, canarySubsetName);
  const isNeeded = destinations.length > 0 || trafficPolicy !== undefined;
  const canary = services.canary ?? (isNeeded ? makeService(services.stable, importing) : undefined);
  const whose = canary ? `Service ${canary}` : 'a generated Service';
  report.differs(
    RULE_AT,
    `the candidate is behind ${whose}; in other files, the subset ${canarySubsetName} no longer reaches it`,
  );
  if (!canary) return undefined;
  const hostFor = (host: unknown): string => String(host).replace(/^[^.]*/, canary);
  for (const destination of destinations)
    Object.assign(destination, { host: hostFor(destination.host), subset: undefined });
  if (rule && trafficPolicy) {
    const spec = { host: hostFor(valueAt(rule, 'spec.host')), exportTo: valueAt(rule, 'spec.exportTo'), trafficPolicy };
    const copy = { ...rule, metadata: { ...rule.metadata, name: canary }, spec };
    made.push(copy);
  }
  return canary;
}

function destinationsIn(virtualService: KubeObject): JsonObject[] {
  const rules = ['http', 'tls', 'tcp'].flatMap((protocol) => objectsAt(virtualService, `spec.${protocol}`));
  const backends = rules.flatMap((rule) => [...objectsAt(rule, 'route'), ...objectsAt(rule, 'mirrors')]);
  return [...backends.map(({ destination }) => destination), ...rules.map(({ mirror }) => mirror)].filter(isObject);
}

/** Undefined if the rule sets no policy for any subset. */
function policyOf(rule: KubeObject, subsetName: string): JsonObject | undefined {
  const subsets = objectsAt(rule, 'spec.subsets');
  const general = valueAt(rule, 'spec.trafficPolicy');
  if (!general && !subsets.some(({ trafficPolicy }) => trafficPolicy)) return undefined;
  const special = subsets.find(({ name }) => name === subsetName)?.trafficPolicy;
  return { ...(isObject(general) && general), ...(isObject(special) && special) };
}

function makeService(stable: string, { neighbours, report, made }: Importing): string | undefined {
  const original = find(neighbours, { ...SERVICE, name: stable })?.object;
  if (!original)
    return report.lacks(
      RULE_AT,
      `the candidate needs a copy of Service ${stable}, which is not in these files; add its file with -f`,
    );
  const { namespace, labels } = original.metadata;
  const name = `${stable.slice(0, 58)}-next`;
  const ports = objectsAt(original, 'spec.ports').map((port) => ({ ...port, nodePort: undefined }));
  const copy = {
    ...SERVICE,
    metadata: { name, namespace, labels },
    spec: { selector: valueAt(original, 'spec.selector'), ports },
  };
  made.push(copy);
  return name;
}
