/** Turns a wiring into writes to every Service and router of a Rollout. */
import { attempt, Obstacle, required, type Write } from '../api/cluster.ts';
import { groupKind } from '../api/rollout.ts';
import type { Route } from '../api/status.ts';
import type { KubeObject } from '../kube/objects.ts';
import { doubtAbout, type Doubt } from './acknowledgement.ts';
import { routeProblems, settingProblems } from './features.ts';
import { requireHeeded } from './heeded.ts';
import { linksOf, ZERO_WEIGHT, type Link, type Steering, type TrafficContext } from './router.ts';
import { abilitiesOfRouting, hasRouter, routersOf, settingOf, steeringsOfLink } from './routers.ts';
import { selectorWrites } from './selectors.ts';
import { canaryServiceWrites, checkServices } from './services.ts';
import { isWiredByKruise, originalOf, partOf, steerWrites } from './steered.ts';

export interface WiringWork {
  /** Independent of each other, so that one router's refusal does not hold back another's withdrawal. */
  writes: Write[];
  pinned: boolean;
  /** What a router has yet to acknowledge, or has refused. */
  pending?: Doubt;
  obstacle?: string;
  /** Someone has taken the canary Service out of a router that is slow to learn it. */
  forgotten: boolean;
  /** Why it is unknown what some router does. */
  unreadable?: string;
}

/** What is left to write for `context.state` to be in force. */
export function wire(context: TrafficContext): WiringWork {
  const links = linksOf(context);
  const services = [...new Map(links.map((link) => [link.stableService, link])).values()];
  const pins = services.flatMap(pinWrites);
  const routers = wireRouters(context, context.state.route);
  // Only the owner of Kruise's canary Service tells its edits from the user's, until the routes have their originals stored.
  const areRoutesStored = routers.writes.length === 0 && !routers.obstacle && !routers.unreadable;
  const writable = areRoutesStored ? services : services.filter((link) => !isWiredByKruise(link));
  const canaries = attempt(() => writable.flatMap(canaryServiceWrites));
  return {
    ...routers,
    writes: [...pins, ...(canaries.value ?? []), ...routers.writes],
    pinned: pins.length === 0,
    obstacle: canaries.obstacle ?? routers.obstacle,
  };
}

/** With no router, a weight of 100 is given by pointing the stable Service at the candidate. */
export function pinWrites(link: Link): Write[] {
  const { routing, state } = link;
  const switched = !hasRouter(routing) && state.route?.weight === 100;
  return selectorWrites(link, link.stableService, switched ? state.canary : state.pin);
}

/**
 * A route is written to all routers or to none. Without a route, an object that is missing counts as restored, and one
 * that Sluice may not read does not keep the others from being restored.
 */
export function wireRouters(context: TrafficContext, route: Route | undefined): Omit<WiringWork, 'pinned'> {
  const objects = grouped(steeringsOf(context), ({ reference }) => `${groupKind(reference)}/${reference.name}`);
  const unable = route && attempt(() => linksOf(context).forEach((link) => requireAbilities(link, route))).obstacle;
  if (unable) return { writes: [], obstacle: unable, forgotten: false };
  const steered = objects.map(([{ reference }, all]) =>
    attempt(() => {
      const object = required<KubeObject>(context.cluster, reference, reference.name);
      const forgotten = route !== undefined && all.some((steering) => steering.hasForgotten?.(partOf(object)));
      return { writes: steerWrites(context, object, all, route), forgotten };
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
    pending: doubtOfRouters(context, route),
    obstacle,
    forgotten: steered.some(({ value }) => value?.forgotten),
    unreadable: results.find((result) => result.unreadable)?.obstacle,
  };
}

function requireAbilities({ cluster, routing, state, mayOnlyMark }: Link, route: Route): void {
  const setting = settingOf(routing, state.sharedService && !mayOnlyMark);
  const [problem] = abilitiesOfRouting(routing, (provider) => cluster.abilitiesOf(provider)).flatMap((router) => [
    ...settingProblems(router, setting),
    ...routeProblems(router, route, setting),
  ]);
  if (problem) throw new Obstacle(problem.message);
}

/** A refusal comes first. A router whose word cannot be read is doubted only under a route, so that the way back stays open. */
export function doubtOfRouters(context: TrafficContext, route: Route | undefined): Doubt | undefined {
  const { cluster } = context;
  const unrouted = context.state.canary === undefined ? 'Nothing' : 'Withdrawal';
  const doubts = steeringsOf(context).flatMap((steering): Doubt[] => {
    const { reference } = steering;
    const { value, obstacle } = attempt(() => {
      const object = cluster.get(reference, reference.name);
      const way = steering.abilities()?.acknowledgement ?? 'none';
      return object && doubtAbout(cluster, object, way, route ? 'Route' : unrouted);
    });
    return obstacle && route ? [{ message: obstacle }] : value ? [value] : [];
  });
  return doubts.find(({ isRefusal }) => isRefusal) ?? doubts[0];
}

/** What would stop this route from being written, found before anything is touched. */
export function obstacleTo(context: TrafficContext, route: Route = ZERO_WEIGHT): string | undefined {
  const trial = { ...context, state: { ...context.state, canary: context.state.canary ?? 'any', route } };
  const check = (link: Link): void => {
    checkServices(link);
    for (const router of routersOf(link.routing)) router.checkSurroundings?.(link);
  };
  const heeded = (): void => linksOf(trial).forEach((link) => requireHeeded(link, route));
  return attempt(() => linksOf(context).forEach(check)).obstacle ?? wire(trial).obstacle ?? attempt(heeded).obstacle;
}

export function drainsFirst(context: TrafficContext): boolean {
  return steeringsOf(context).some((steering) => steering.drainsFirst) && !wireRouters(context, ZERO_WEIGHT).obstacle;
}

/** The route itself is the record of which ping-pong Service is live. While it is missing, as in a restore, the state stands. */
export function pongIsLive(context: TrafficContext): boolean | undefined {
  const { pingService = '', pongService = '' } = context.state.targets[0]?.pingPong ?? {};
  const [steering] = pongService ? steeringsOf(context) : [];
  const object =
    steering && attempt(() => required(context.cluster, steering.reference, steering.reference.name)).value;
  if (!object) return context.state.pongIsLive;
  const backends = steering.backends?.(originalOf(context, object)) ?? [];
  return (backends.includes(pongService) && !backends.includes(pingService)) || undefined;
}

export function steeringsOf(context: TrafficContext): Steering[] {
  return linksOf(context).flatMap(steeringsOfLink);
}

/** Each group with its first member. */
function grouped<T>(items: T[], keyOf: (item: T) => string): [T, T[]][] {
  return items
    .filter((item, index) => items.findIndex((other) => keyOf(other) === keyOf(item)) === index)
    .map((first) => [first, items.filter((item) => keyOf(item) === keyOf(first))]);
}
