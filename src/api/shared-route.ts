/** Kruise's TrafficRouting: one route that several Rollouts share, and that is in force while any of them is a member. */
import { z } from 'zod';
import type { KubeObject } from '../kube/objects.ts';
import { MEMBER_PREFIX, TRAFFIC_ROUTING } from './keys.ts';
import { strategyOf, type Rollout } from './rollout.ts';
import { matchSchema, routingSchema, stepSchema, type Step } from './spec.ts';
import { routingStateSchema } from './status.ts';

const entrySchema = routingSchema.omit({ canaryService: true, pingPong: true, sticky: true });

export const sharedRouteSpecSchema = z.object({
  objectRef: z.array(entrySchema).max(8).describe('The Services and routers at which requests enter.'),
  strategy: z
    .object({
      weight: z.int().min(0).max(100).optional().describe('The percentage of requests that take the route.'),
      matches: z.array(matchSchema).max(16).optional().describe('Requests that meet any of these take the route.'),
      requestHeaderModifier: stepSchema.shape.requestHeaderModifier,
    })
    .describe('Which requests take the route, and how they are marked.'),
});

export const sharedRouteStatusSchema = z.object({
  observedGeneration: z.int().optional().describe('The generation that this status describes.'),
  phase: z.string().optional().describe('Initial, Healthy, Progressing, Finalizing or Terminating.'),
  message: z.string().optional().describe('Where the route stands, in words.'),
  waitingFor: z.enum(['Router', 'Grace', 'Obstacle']).optional().describe('Why the routers are not as they should be.'),
  routing: routingStateSchema.optional().describe('What Sluice has done to the routers, until it is undone.'),
});
export type SharedRouteStatus = z.infer<typeof sharedRouteStatusSchema>;

export interface SharedRoute extends KubeObject {
  spec: z.infer<typeof sharedRouteSpecSchema>;
  status?: SharedRouteStatus;
}

/** The name of the TrafficRouting that a Rollout is bound to. */
export function sharedRouteOf(rollout: Rollout): string | undefined {
  return rollout.metadata.annotations?.[TRAFFIC_ROUTING] || strategyOf(rollout).trafficRoutingRef || undefined;
}

/** The names of the Rollouts that are using it. */
export function membersOf({ metadata: { finalizers = [] } }: SharedRoute): string[] {
  return finalizers.flatMap((name) => (name.startsWith(MEMBER_PREFIX) ? name.slice(MEMBER_PREFIX.length) : []));
}

export function withFinalizers(route: SharedRoute, wanted: Record<string, boolean>): SharedRoute {
  const present = route.metadata.finalizers ?? [];
  const added = Object.keys(wanted).filter((name) => wanted[name] && !present.includes(name));
  const kept = present.filter((name) => wanted[name] !== false);
  const isUnchanged = added.length === 0 && kept.length === present.length;
  return isUnchanged ? route : { ...route, metadata: { ...route.metadata, finalizers: [...kept, ...added] } };
}

/** Its strategy, as the step of a Rollout would say it. */
export function stepOfSharedRoute({ spec: { strategy } }: Pick<SharedRoute, 'spec'>): Step {
  const { weight, matches, requestHeaderModifier } = strategy;
  return { traffic: weight === undefined ? undefined : `${weight}%`, matches, requestHeaderModifier };
}
