/**
 * The contract that each kind of router fulfils. Each is listed in routers.ts. scripted.ts is the shortest, and
 * gateway.ts uses most of what is optional.
 */
import type { Abilities, AbilitiesOf } from '../api/abilities.ts';
import type { Cluster, Write } from '../api/cluster.ts';
import { generatedName } from '../api/generated.ts';
import type { Path, Problem } from '../api/problems.ts';
import type { RolloutState } from '../api/rollout.ts';
import type { ProviderRef } from '../api/script.ts';
import type { Reference, Routing } from '../api/spec.ts';
import type { Route, RoutingState } from '../api/status.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';

const LONGEST_SERVICE_NAME = 63;

/** The labels of a workload's pods, as its templates give them. */
export interface PodLabels {
  /** Of the workload's template. */
  latest: StringMap;
  /** Of each revision that is known, by its revision label. */
  kept: Map<string, StringMap>;
  /** Of the template that Sluice has taken off the workload, which Kubernetes may never have seen. */
  withdrawn?: StringMap;
  /** Of each revision that the Services must be able to reach. */
  needed: StringMap[];
  /** Those of the workload's selector, which every revision has. */
  common: StringMap;
  releasing: boolean;
}

/** What Services and routers are steered from. */
export interface TrafficContext {
  cluster: Cluster;
  rollout: RolloutState;
  /** The owner of what is generated. After its deletion only the UID is left. */
  workload: KubeObject;
  /** Absent once the workload has gone. */
  pods?: PodLabels;
  /** The route may merely mark requests, and leave it to others to tell the pods apart. */
  mayOnlyMark?: boolean;
  state: RoutingState;
}

/** One entry of trafficRoutings, with the Services that play each part now. */
export interface Link extends TrafficContext {
  routing: Routing;
  stableService: string;
  canaryService: string;
  /** The names by which the user's route may mean the stable side. */
  aliases: string[];
}

/** The parts of an object that a router may change. */
export interface Part<Spec = unknown> {
  spec: Spec;
  labels?: StringMap;
  annotations?: StringMap;
}

/** An object of the user's that is edited in place. Undoing the edit, and keeping the user's own, is done for it. */
export interface Steering<Spec = unknown> {
  reference: Reference;
  /** The user's original with the route added. Throws an Obstacle for a route that it cannot express. */
  steer(original: Part<Spec>, route: Route): Part<Spec>;
  /** Writes to the objects that Sluice makes beside this one. Without a route, those that remove them. */
  companions?: (route: Route | undefined) => Write[];
  /** All that a route comes to, where that is more than `steer` gives. */
  outcome?(original: Part<Spec>, route: Route): unknown;
  /** The change that stays between releases, because it carries traffic. */
  rest?(original: Part<Spec>): Part<Spec>;
  /** Says what the API server dropped from the written form, if the step would be harmful without it. */
  pruned?(written: Part<Spec>, stored: Part<Spec>): string | undefined;
  /** The Services that it sends requests to, for telling which of ping and pong is live. */
  backends?(original: Part<Spec>): string[];
  /** Undefined where it has no script. */
  abilities(): Abilities | undefined;
  /** Whether the router has lost the canary Service from this form, and needs time to learn it again. */
  hasForgotten?(live: Part<Spec>): boolean;
  /** Dropping the canary Service from it breaks requests unless its weight has been 0 for a while. */
  drainsFirst?: boolean;
}

/** An object of the user's, with the field of a trafficRoutings entry that names it. */
export interface NamedObject extends Reference {
  path: Path;
  /** The Lua provider that it needs. */
  provider?: ProviderRef;
}

export interface Router {
  /** Whether an entry of trafficRoutings is for this router. Nothing below is asked of one that is not. */
  isNamedBy(routing: Routing): boolean;
  objects(routing: Routing): NamedObject[];
  problems?(routing: Routing): Problem[];
  /** One for each of its objects, but for those that have no script. */
  abilities(routing: Routing, abilitiesOf: AbilitiesOf): Abilities[];
  steerings(link: Link): Steering[];
  /** Throws an Obstacle if something beside the route would make any step untrue or unsafe. */
  checkSurroundings?(link: Link): void;
  /** Where it needs longer than most to apply a change. */
  graceSeconds?: number;
  /** It takes a while to send requests to a pod that has just become an endpoint. */
  registersPodsSlowly?: boolean;
}

/** The canary Service is named, and gets nothing. */
export const ZERO_WEIGHT: Route = { weight: 0 };

export function linksOf(context: TrafficContext): Link[] {
  return context.state.targets.map((routing) => {
    const { service, pingPong } = routing;
    if (!pingPong) {
      const ownOrGenerated = routing.canaryService ?? generatedName(service, '-canary', LONGEST_SERVICE_NAME);
      const canaryService = context.state.sharedService ? service : ownOrGenerated;
      return { ...context, routing, stableService: service, canaryService, aliases: [service] };
    }
    const { pingService: ping, pongService: pong } = pingPong;
    const [stableService, canaryService] = context.state.pongIsLive ? [pong, ping] : [ping, pong];
    return { ...context, routing, stableService, canaryService, aliases: [service, ping, pong] };
  });
}

/** Whether the canary Service is the user's, so that people may send it requests at any time. */
export function isPreview({ routing, state }: Link): boolean {
  return routing.canaryService !== undefined && !state.sharedService;
}

/** Whether the canary Service is Sluice's own, and goes with the release. */
export function isGenerated({ routing, state }: Link): boolean {
  return !routing.canaryService && !routing.pingPong && !state.sharedService;
}
