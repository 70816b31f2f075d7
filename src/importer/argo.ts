/** The fields of an Argo Rollout that the importer carries over. Any other is reported, in the words of remedies.ts. */
import { z } from 'zod';
import { selectorSchema } from '../api/labels.ts';
import type { Path } from '../api/problems.ts';
import { intOrPercent, podMetadataSchema, referenceSchema } from '../api/spec.ts';
import { DURATION, secondsIn } from '../api/duration.ts';

export const ARGO = 'argoproj.io/v1alpha1';
export const CANARY: Path = ['spec', 'strategy', 'canary'];
export const BLUE_GREEN: Path = ['spec', 'strategy', 'blueGreen'];
export const TRAFFIC_ROUTING: Path = [...CANARY, 'trafficRouting'];

export const text = z.string();
export const count = z.int().min(0);
export const flag = z.boolean();
/** Says how much history Argo keeps, what it did once, or where it keeps its notes. */
export const irrelevant = z.unknown();

/** An object whose fields are all optional. */
export function fields<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<{ -readonly [Key in keyof Shape]: z.ZodOptional<Shape[Key]> }> {
  return z.object(shape).partial();
}

export const duration = z.coerce
  .string()
  .regex(DURATION, 'is not a duration such as 30, 30s or 1h30m')
  .transform((written) => Math.ceil(secondsIn(written)));

const valueFrom = fields({
  podTemplateHashValue: z.enum(['Stable', 'Latest']),
  fieldRef: z.object({ fieldPath: text }),
  secretKeyRef: z.object({ name: text, key: text, sharedSecret: irrelevant.optional() }),
});
const argument = z.object({ name: text, value: z.coerce.string().optional(), valueFrom: valueFrom.optional() });
export type Argument = z.infer<typeof argument>;

/** What an analysis in a Rollout has in common with an AnalysisTemplate. */
export const analysisSchema = fields({
  templates: z.array(z.object({ templateName: text, clusterScope: flag.optional() })),
  args: z.array(argument),
  dryRun: z.array(z.object({ metricName: text })),
  measurementRetention: irrelevant,
});
const analysis = analysisSchema.extend({ analysisRunMetadata: irrelevant.optional() });
export type Analysis = z.infer<typeof analysis>;

const stringMatch = fields({ exact: text, prefix: text, regex: text });
const step = fields({
  setWeight: count,
  pause: fields({ duration }),
  setCanaryScale: fields({ replicas: count, weight: count, matchTrafficWeight: flag }),
  setHeaderRoute: fields({ name: text, match: z.array(z.object({ headerName: text, headerValue: stringMatch })) }),
  setMirrorRoute: fields({
    name: text,
    percentage: count,
    match: z.array(fields({ method: stringMatch, path: stringMatch, headers: z.unknown() })),
  }),
  analysis,
});
export type ArgoStep = z.infer<typeof step>;

const virtualService = z.object({
  name: text,
  routes: z.array(text).optional(),
  tlsRoutes: z.array(fields({ port: count, sniHosts: z.array(text) })).optional(),
  tcpRoutes: z.array(fields({ port: count })).optional(),
});
export type ArgoVirtualService = z.infer<typeof virtualService>;

const gatewayRoutes = z.array(z.object({ name: text, useHeaderRoutes: flag.optional() }));
const gatewayPlugin = fields({
  namespace: text,
  httpRoute: text,
  httpRoutes: gatewayRoutes,
  httpRouteSelector: selectorSchema,
  grpcRoute: text,
  grpcRoutes: gatewayRoutes,
  grpcRouteSelector: selectorSchema,
  configMap: irrelevant,
  disableInProgressLabel: irrelevant,
  inProgressLabelKey: irrelevant,
  inProgressLabelValue: irrelevant,
});

export const GATEWAY_PLUGIN = 'argoproj-labs/gatewayAPI';
export const CONTOUR_PLUGIN = 'argoproj-labs/contour';
const annotations = z.record(text, z.coerce.string());
const trafficRouting = fields({
  maxTrafficWeight: count.min(1),
  managedRoutes: irrelevant,
  nginx: fields({
    stableIngress: text,
    stableIngresses: z.array(text),
    annotationPrefix: text,
    additionalIngressAnnotations: annotations,
    canaryIngressAnnotations: annotations,
  }),
  alb: fields({
    ingress: text,
    ingresses: z.array(text),
    servicePort: count,
    rootService: text,
    annotationPrefix: text,
    stickinessConfig: fields({ enabled: flag, durationSeconds: count }),
  }),
  istio: fields({
    virtualService,
    virtualServices: z.array(virtualService),
    destinationRule: z.object({
      name: text,
      canarySubsetName: text,
      stableSubsetName: text,
      additionalSubsetNames: irrelevant.optional(),
    }),
  }),
  traefik: z.object({ weightedTraefikServiceName: text }),
  apisix: z.object({ route: z.object({ name: text, rules: z.array(text).optional() }) }),
  plugins: fields({
    [GATEWAY_PLUGIN]: gatewayPlugin,
    [CONTOUR_PLUGIN]: z.object({ httpProxies: z.array(text), namespace: text.optional() }),
  }),
});
export type TrafficRouting = z.infer<typeof trafficRouting>;

/** Argo has a field for one object, and another for more. */
export function oneAndMore<T>(one: T | undefined, more: T[] = []): T[] {
  return one ? [one, ...more] : more;
}

// What is said about an anti-affinity depends on which kind it is.
const shared = { antiAffinity: fields({}), maxUnavailable: intOrPercent, scaleDownDelaySeconds: count };
const canary = fields({
  ...shared,
  maxSurge: intOrPercent,
  stableService: text,
  canaryService: text,
  pingPong: z.object({ pingService: text, pongService: text }),
  trafficRouting,
  dynamicStableScale: flag,
  minPodsPerReplicaSet: count,
  canaryMetadata: podMetadataSchema,
  stableMetadata: podMetadataSchema,
  analysis: analysis.extend({ startingStep: count.optional() }),
  steps: z.array(step),
});
export type Canary = z.infer<typeof canary>;

const blueGreen = fields({
  ...shared,
  previewService: text,
  previewReplicaCount: count,
  autoPromotionEnabled: flag,
  autoPromotionSeconds: count,
  prePromotionAnalysis: analysis,
  postPromotionAnalysis: analysis,
}).extend({ activeService: text });
export type BlueGreen = z.infer<typeof blueGreen>;

export const rolloutSpec = fields({
  replicas: count,
  selector: z.looseObject({}),
  template: z.looseObject({}),
  workloadRef: referenceSchema.extend({ scaleDown: irrelevant.optional() }),
  minReadySeconds: count,
  revisionHistoryLimit: count,
  progressDeadlineSeconds: count,
  progressDeadlineAbort: flag,
  paused: flag,
  rollbackWindow: z.object({ revisions: count }),
  restartAt: irrelevant,
  analysis: irrelevant,
}).extend({ strategy: fields({ canary, blueGreen }) });
export type ArgoSpec = z.infer<typeof rolloutSpec>;
