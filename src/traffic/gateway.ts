/** Gateway API: an HTTPRoute or a GRPCRoute, edited in place. */
import type { Abilities, FeatureName } from '../api/abilities.ts';
import { attempt, GATEWAY, GATEWAY_CLASS, GRPC_ROUTE, HTTP_ROUTE, Obstacle } from '../api/cluster.ts';
import { broken } from '../api/problems.ts';
import type { Reference, Routing } from '../api/spec.ts';
import type { Route } from '../api/status.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Parent } from './acknowledgement.ts';
import { MOST_RULES, onStable, routedRules, type RouteRule } from './gateway-rules.ts';
import type { Link, NamedObject, Part, Router, Steering } from './router.ts';
import { BACKEND_TLS_POLICY, GCP_BACKEND_POLICY, requireOnBothServices } from './service-policies.ts';
import { takesTurns } from './services.ts';

interface RouteSpec {
  parentRefs?: Parent[];
  rules?: RouteRule[];
}

type Gateway = KubeObject & { spec: { gatewayClassName: string } };
type GatewayClass = KubeObject & {
  spec?: { controllerName?: string };
  status?: { supportedFeatures?: { name: string }[] };
};

const ISTIO = 'istio.io/gateway-controller';
const TRAEFIK = 'traefik.io/gateway-controller';

const HTTP_ABILITIES: Abilities = {
  name: 'an HTTPRoute',
  smallestShare: '0.01%',
  can: [
    'header',
    'headerPattern',
    'cookie',
    'query',
    'queryPattern',
    'path',
    'pathPattern',
    'severalConditions',
    'matchedTraffic',
    'setHeaders',
    'addHeaders',
    'mirror',
    'mirrorPercent',
    'mirrorMethods',
    'sticky',
    'pingPong',
  ],
  ignores: ['trafficBesideMatches'],
  acknowledgement: 'parents',
  oneService: 'matches',
};
const NOT_IN_GRPC: FeatureName[] = ['query', 'queryPattern', 'path', 'pathPattern', 'sticky'];
const GRPC_ABILITIES: Abilities = {
  ...HTTP_ABILITIES,
  name: 'a GRPCRoute',
  can: HTTP_ABILITIES.can.filter((feature) => !NOT_IN_GRPC.includes(feature)),
};

export const gateway: Router = {
  isNamedBy: (routing) => routing.gateway !== undefined,
  objects,
  problems: (routing) => broken([['gateway'], objects(routing).length === 0, 'give httpRouteName or grpcRouteName']),
  abilities: (routing) => objects(routing).map(({ kind }) => abilitiesOfKind(kind)),
  steerings: (link) => objects(link.routing).map((route) => steering(link, route)),
  checkSurroundings(link) {
    requireOnBothServices(link, BACKEND_TLS_POLICY);
    requireOnBothServices(link, GCP_BACKEND_POLICY);
  },
};

function abilitiesOfKind(kind: string): Abilities {
  return kind === GRPC_ROUTE.kind ? GRPC_ABILITIES : HTTP_ABILITIES;
}

function objects(routing: Routing): NamedObject[] {
  const { httpRouteName, grpcRouteName } = routing.gateway ?? {};
  return [
    ...(httpRouteName ? [{ ...HTTP_ROUTE, name: httpRouteName, path: ['gateway', 'httpRouteName'] }] : []),
    ...(grpcRouteName ? [{ ...GRPC_ROUTE, name: grpcRouteName, path: ['gateway', 'grpcRouteName'] }] : []),
  ];
}

function steering(link: Link, { apiVersion, kind, name }: Reference): Steering<RouteSpec> {
  return {
    reference: { apiVersion, kind, name },
    abilities: () => abilitiesOfKind(kind),
    steer(original, route) {
      const { value: rules, obstacle } = attempt(() => {
        if (route.mirror) requireMirroring(link, original.spec, route.mirror);
        if (route.matches?.some(({ path }) => path?.type === 'RegularExpression'))
          requirePathPatterns(link, original.spec);
        return withinLimits(routedRules(link, original.spec.rules ?? [], route, kind === GRPC_ROUTE.kind));
      });
      if (!rules) throw new Obstacle(`${kind} ${name}: ${obstacle}`);
      return { ...original, spec: { ...original.spec, rules } };
    },
    rest(original) {
      if (!takesTurns(link)) return original;
      const rules = original.spec.rules?.map((rule) => onStable(link, rule));
      return { ...original, spec: { ...original.spec, rules } };
    },
    pruned(written, stored) {
      if (!copiesAll(link, stored) || copiesAll(link, written)) return undefined;
      return `${kind} ${name} lost the mirror's percent, and would copy everything; install Gateway API 1.3 or later, or remove percent`;
    },
    backends: ({ spec }) =>
      (spec.rules ?? []).flatMap((rule) => rule.backendRefs ?? []).flatMap((ref) => (ref.weight === 0 ? [] : ref.name)),
  };
}

/** The API server would refuse more, but only once the other routers of the step had been written. */
function withinLimits(rules: RouteRule[]): RouteRule[] {
  const matches = rules.flatMap((rule) => rule.matches ?? []);
  const weights = rules.flatMap((rule) => rule.backendRefs ?? []).map(({ weight = 1 }) => weight);
  const longest = (lists: (unknown[] | undefined)[]): number => Math.max(...lists.map((list) => list?.length ?? 0));
  const limits: [what: string, count: number, most: number, remedy: string][] = [
    ['rules', rules.length, MOST_RULES, 'split the route'],
    ['matches', matches.length, 128, 'split the route, or use fewer matches'],
    ['matches in a rule', longest(rules.map((rule) => rule.matches)), 64, 'use fewer matches'],
    ['headers in a match', longest(matches.map((match) => match.headers)), 16, 'match on less'],
    ['query parameters in a match', longest(matches.map((match) => match.queryParams)), 16, 'match on less'],
    ['backends in a rule', longest(rules.map((rule) => rule.backendRefs)), 16, 'remove one'],
    ['filters in a rule', longest(rules.map((rule) => rule.filters)), 16, 'remove one'],
    ['as a weight', Math.max(...weights), 1_000_000, 'use rounder weights'],
  ];
  for (const [what, count, most, remedy] of limits) {
    if (count > most) throw new Obstacle(`this step needs ${count} ${what}, and the limit is ${most}; ${remedy}`);
  }
  return rules;
}

/** A CRD older than 1.3 drops `percent` without an error. */
function copiesAll({ canaryService }: Link, { spec }: Part<RouteSpec>): boolean {
  return (spec.rules ?? [])
    .flatMap((rule) => rule.filters ?? [])
    .some(({ requestMirror: mirror }) => mirror?.backendRef.name === canaryService && mirror.percent === undefined);
}

/** A router without mirroring may accept the filter and then answer 500 to every request. */
function requireMirroring(link: Link, spec: RouteSpec, { percent }: NonNullable<Route['mirror']>): void {
  const needed = ['HTTPRouteRequestMirror', ...(percent === 100 ? [] : ['HTTPRouteRequestPercentageMirror'])];
  for (const gatewayClass of classesOf(link, spec, 'mirror')) {
    const features = gatewayClass.status?.supportedFeatures ?? [];
    // Many controllers that can mirror publish no list at all.
    if (features.length === 0 && gatewayClass.spec?.controllerName !== TRAEFIK) continue;
    const missing = needed.find((feature) => !features.some((supported) => supported.name === feature));
    if (missing)
      throw new Obstacle(
        `GatewayClass ${gatewayClass.metadata.name} does not list ${missing}; remove the mirror from this step`,
      );
  }
}

/** Istio accepts the rule, and ranks it below its original. */
function requirePathPatterns(link: Link, spec: RouteSpec): void {
  if (!classesOf(link, spec, 'match a path by a pattern').some((each) => each.spec?.controllerName === ISTIO)) return;
  throw new Obstacle(
    'Istio ranks a path pattern below every prefix, so no request would meet it; use PathPrefix or Exact',
  );
}

function classesOf({ cluster }: Link, { parentRefs = [] }: RouteSpec, inOrderTo: string): GatewayClass[] {
  return parentRefs.flatMap(({ kind = 'Gateway', name, namespace }) => {
    if (kind !== 'Gateway') return [];
    const className = cluster.get<Gateway>(GATEWAY, name, namespace)?.spec.gatewayClassName;
    if (!className) throw new Obstacle(`Gateway ${name} cannot be read, so it is unknown whether it can ${inOrderTo}`);
    return cluster.get<GatewayClass>(GATEWAY_CLASS, className, '') ?? [];
  });
}
