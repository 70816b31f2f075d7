/** Turns a wiring into writes to every Service and router of a Rollout. */
import { attempt, required, type Write } from '../api/cluster.ts';
import { groupKind } from '../api/rollout.ts';
import type { Route } from '../api/status.ts';
import type { KubeObject } from '../kube/objects.ts';
import { alb } from './alb.ts';
import { gateway } from './gateway.ts';
import { ingress } from './ingress.ts';
import { linksOf, NAMED, type Router, type Scene, type Steering } from './router.ts';
import { scripted } from './scripted.ts';
import { canaryServiceWrites, checkServices, pinWrites } from './services.ts';
import { originalOf, partOf, steerWrites } from './steered.ts';

const ROUTERS: Router[] = [scripted, ingress, alb, gateway];

export interface Wired {
  /** Independent of each other, so that one router's refusal does not hold back another's withdrawal. */
  writes: Write[];
  pinned: boolean;
  /** What a router has yet to acknowledge. */
  pending?: string;
  obstacle?: string;
  /** Someone has taken the canary Service out of a router that is slow to learn it. */
  forgotten: boolean;
  /** Why it is unknown what some router does. */
  unreadable?: string;
}

/** What is left to write for `scene.state` to be in force. */
export function wire(scene: Scene): Wired {
  const links = linksOf(scene);
  const services = [...new Map(links.map((link) => [link.stableService, link])).values()];
  const pins = services.flatMap(pinWrites);
  const canaries = attempt(() => services.flatMap(canaryServiceWrites));
  const routers = wireRouters(scene, scene.state.route);
  return {
    ...routers,
    writes: [...pins, ...(canaries.value ?? []), ...routers.writes],
    pinned: pins.length === 0,
    obstacle: canaries.obstacle ?? routers.obstacle,
  };
}

/**
 * A route is written to all routers or to none. Without a route, an object that is missing counts as restored, and one
 * that Sluice may not read does not keep the others from being restored.
 */
export function wireRouters(scene: Scene, route: Route | undefined): Omit<Wired, 'pinned'> {
  const objects = grouped(steeringsOf(scene), ({ reference }) => `${groupKind(reference)}/${reference.name}`);
  const steered = objects.map(([first, all]) =>
    attempt(() => {
      const object = required<KubeObject>(scene.cluster, first.reference, first.reference.name);
      const forgotten = route !== undefined && all.some((steering) => steering.hasForgotten?.(partOf(object)));
      const pending = first.pending?.(object, route !== undefined);
      return { writes: steerWrites(scene, object, all, route), pending, forgotten };
    }),
  );
  // Apart from the above, so that they are removed even where the user's object has gone.
  const generated = objects.map(([, all]) =>
    attempt(() => ({ writes: all.find((steering) => steering.companions)?.companions?.(route) ?? [] })),
  );
  const results = [...steered, ...generated];
  const obstacle = route && results.find((result) => result.obstacle)?.obstacle;
  return {
    writes: obstacle ? [] : results.flatMap(({ value }) => value?.writes ?? []),
    pending: steered.find(({ value }) => value?.pending)?.value?.pending,
    obstacle,
    forgotten: steered.some(({ value }) => value?.forgotten),
    unreadable: results.find((result) => result.unreadable)?.obstacle,
  };
}

/** What would stop this route from being written, found before anything is touched. */
export function obstacleTo(scene: Scene, route: Route = NAMED): string | undefined {
  const trial = { ...scene, state: { ...scene.state, canary: scene.state.canary ?? 'any', route } };
  return attempt(() => linksOf(scene).forEach(checkServices)).obstacle ?? wire(trial).obstacle;
}

export function drainsFirst(scene: Scene): boolean {
  return steeringsOf(scene).some((steering) => steering.drainsFirst) && !wireRouters(scene, NAMED).obstacle;
}

/** Between releases the route itself is the record of which ping-pong Service is live. */
export function pongIsLive(scene: Scene): boolean | undefined {
  const { pingService = '', pongService = '' } = scene.state.targets[0]?.pingPong ?? {};
  const [steering] = pongService ? steeringsOf(scene) : [];
  const object = steering && attempt(() => required(scene.cluster, steering.reference, steering.reference.name)).value;
  const backends = (object && steering.backends?.(originalOf(scene, object))) ?? [];
  return (backends.includes(pongService) && !backends.includes(pingService)) || undefined;
}

function steeringsOf(scene: Scene): Steering[] {
  return linksOf(scene).flatMap((link) => ROUTERS.flatMap((router) => router(link)));
}

/** Each group with its first member. */
function grouped<T>(items: T[], keyOf: (item: T) => string): [T, T[]][] {
  return items
    .filter((item, index) => items.findIndex((other) => keyOf(other) === keyOf(item)) === index)
    .map((first) => [first, items.filter((item) => keyOf(item) === keyOf(first))]);
}
