/**
 * What a router can do. Each declares it once, a Lua provider in a comment at its top. Admission, `lint`, `plan`, the controller
 * and the table in the manual all go by that.
 */
import { z } from 'zod';
import type { ProviderRef } from './script.ts';

/** traffic/features.ts says what each means. */
export const STEP_FEATURES = [
  'header',
  'headerPattern',
  'cookie',
  'query',
  'queryPattern',
  'path',
  'pathPattern',
  'severalConditions',
  'matchedTraffic',
  'trafficBesideMatches',
  'setHeaders',
  'addHeaders',
  'mirror',
  'mirrorPercent',
  'mirrorMethods',
] as const;
export const SETTING_FEATURES = ['sticky', 'subsets', 'pingPong'] as const;
export const FEATURES = [...STEP_FEATURES, ...SETTING_FEATURES];
export type FeatureName = (typeof FEATURES)[number];

const features = z.array(z.enum(FEATURES)).default([]);

export const abilitiesSchema = z.strictObject({
  name: z.string().min(1),
  /** Every share that it can express is a multiple of this. */
  smallestShare: z.enum(['100%', '1%', '0.1%', '0.01%']).default('1%'),
  can: features,
  /** A step that asks for one of these is taken without it, as in Kruise. Its author is warned. */
  ignores: features,
  /** How it says that it has a change: in `status.parents`, in `status.conditions`, or with Events if it fails. */
  acknowledgement: z.enum(['none', 'parents', 'conditions', 'events']).default('none'),
  /** It only defines what another object routes to, so a step asks nothing of it. */
  routesNothing: z.boolean().optional(),
  /** Matching requests get a route with another name, which a plugin that names the Ingress does not cover. */
  matchesEscapePolicies: z.boolean().optional(),
});

export type Abilities = z.infer<typeof abilitiesSchema> & {
  /** Its script declares nothing, and has to refuse by itself what it cannot do. */
  isAssumed?: boolean;
  /** Which routes it can keep apart from other requests to the same Service, as a TrafficRouting needs. */
  oneService?: 'any' | 'matches';
};

/** Undefined if there is no such script. Throws an Obstacle for a declaration that cannot be read. */
export type AbilitiesOf = (provider: ProviderRef) => Abilities | undefined;
