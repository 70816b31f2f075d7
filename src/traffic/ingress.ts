/** A second, canary Ingress, whose annotations a Lua provider computes. */
import { INGRESS, Obstacle, required, SERVICE } from '../api/cluster.ts';
import { inherited } from '../api/generated.ts';
import { pathsOf, type Ingress, type IngressSpec } from '../api/ingress.ts';
import { same, withEntries } from '../api/json.ts';
import { broken, type Problem } from '../api/problems.ts';
import type { Routing } from '../api/spec.ts';
import type { Route } from '../api/status.ts';
import type { StringMap } from '../kube/objects.ts';
import { canaryIngressRemoval, canaryIngressWrites, type CanaryIngress } from './canary-ingress.ts';
import type { Service } from './endpoints.ts';
import { requireKnownController, requireNoRivalCanary } from './ingress-neighbours.ts';
import type { Link, Part, Router, Steering } from './router.ts';
import { runProvider, stringMap } from './scripted.ts';
import { originalOf } from './steered.ts';

type ScriptedIngress = { name: string; classType: string };

/** The one classType that needs no script. */
export const AWS_ALB = 'aws-alb';
const MOST_RUNS = 5;

/** The Ingress of a routing with its Lua provider, unless Sluice steers that class by itself. */
function sourcesOf({ ingress }: Routing): ScriptedIngress[] {
  if (!ingress || ingress.classType === AWS_ALB) return [];
  return [{ name: ingress.name, classType: ingress.classType || 'nginx' }];
}

export const ingress: Router = {
  isNamedBy: (routing) => sourcesOf(routing).length > 0,
  objects: (routing) =>
    sourcesOf(routing).map((source) => ({
      ...INGRESS,
      name: source.name,
      path: ['ingress', 'name'],
      provider: source,
    })),
  problems: ingressProblems,
  abilities: (routing, abilitiesOf) =>
    sourcesOf(routing)
      .flatMap((source) => abilitiesOf(source) ?? [])
      .map((declared) => ({ ...declared, oneService: 'any' })),
  steerings: (link) => sourcesOf(link.routing).map((source) => scriptedSteering(link, source)),
  checkSurroundings(link) {
    requireKnownController(link);
    requireNoRivalCanary(link);
  },
};

export function ingressProblems(routing: Routing): Problem[] {
  return broken([['ingress', 'name'], !routing.ingress?.name, 'name the Ingress']);
}

/** The user's own Ingress changes only if the script asks for it, as a mirror on nginx must. */
export function scriptedSteering(link: Link, source: ScriptedIngress): Steering<IngressSpec> {
  const canaryOf = (route: Route): CanaryIngress => {
    const stable = required<Ingress>(link.cluster, INGRESS, source.name);
    const original = originalOf(link, stable) as Part<IngressSpec>;
    return { stable, original, annotations: runScript(link, source, original, route).annotations ?? {} };
  };
  return {
    reference: { ...INGRESS, name: source.name },
    abilities: () => link.cluster.abilitiesOf(source),
    steer(original, route) {
      const { extra } = runScript(link, source, original, route);
      if (extra && route.mirror) requireSoleService(link, original.spec, 'a mirror would also copy the requests for');
      if (extra && link.routing.sticky && !route.mirror) requireSoleBackend(link, original.spec);
      return { ...original, annotations: withEntries(original.annotations, extra ?? {}) };
    },
    companions: (route) =>
      route ? canaryIngressWrites(link, canaryOf(route)) : canaryIngressRemoval(link, source.name),
    outcome: (original, route) => runScript(link, source, original, route),
  };
}

/** An annotation applies to every path, so the candidate would get requests that were meant for another Service. */
function requireSoleService({ routing, stableService }: Link, spec: IngressSpec, harm: string): void {
  const backends = [...pathsOf(spec).map(({ backend }) => backend), spec.defaultBackend];
  const other = backends.find((backend) => backend && backend.service?.name !== stableService);
  if (!other) return;
  throw new Obstacle(
    `Ingress ${routing.ingress?.name}: ${harm} ${other.service?.name ?? 'a resource'}; ` +
      `give Service ${stableService} an Ingress of its own`,
  );
}

/** Every backend of the Ingress would write its own name into the one cookie, and the others would then draw each request anew. */
function requireSoleBackend(link: Link, spec: IngressSpec): void {
  requireSoleService(link, spec, 'the cookie of sticky visitors would be overwritten by');
  const ports = pathsOf(spec).map(({ backend }) => backend.service?.port);
  if (ports.every((port) => same(port, ports[0]))) return;
  throw new Obstacle(
    `Ingress ${link.routing.ingress?.name}: sticky visitors need one port; give each port an Ingress of its own`,
  );
}

/** As in Kruise, the script runs on its own result until that stays the same. */
function runScript(
  link: Link,
  source: ScriptedIngress,
  original: Part<IngressSpec>,
  route: Route,
): { annotations?: StringMap; extra?: StringMap } {
  const { cluster, stableService } = link;
  const subject = `Ingress ${source.name}`;
  const path = pathsOf(original.spec).find(({ backend }) => backend.service?.name === stableService);
  if (!path) throw new Obstacle(`${subject} has no path to Service ${stableService}; correct one of the two names`);
  const port = path.backend.service?.port;
  const ports = cluster.get<Service>(SERVICE, stableService)?.spec.ports;
  const input = {
    weight: String(route.weight ?? -1),
    canaryPort: port?.number ?? ports?.find(({ name }) => name === port?.name)?.port,
  };
  const provider = { classType: source.classType };
  let annotations = withEntries(inherited(original.annotations), {});
  for (let run = 0; run < MOST_RUNS; run++) {
    const { value, extra } = runProvider(link, provider, subject, route, { ...input, annotations });
    const result = stringMap(value, subject);
    if (same(result, annotations)) return { annotations, extra: stringMap(extra, subject) };
    annotations = result;
  }
  throw new Obstacle(`${subject}: its script changes the annotations on every run; make it set them, not add to them`);
}
