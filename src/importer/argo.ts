/** The fields of Argo Rollouts that the importer understands. Any other field is reported as having no equivalent. */
import { z } from 'zod';
import { intOrPercent, podMetadataSchema, referenceSchema } from '../api/spec.ts';
import { DURATION, secondsIn } from '../api/duration.ts';

export const ARGO = 'argoproj.io/v1alpha1';

const text = z.string();
const count = z.int().min(0);
const flag = z.boolean();
/** Says how much history Argo keeps, or what it did once. */
const irrelevant = z.unknown();
const fields = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).partial();

const duration = z.coerce
  .string()
  .regex(DURATION, 'is not a duration such as 30, 30s or 1h30m')
  .transform((written) => Math.ceil(secondsIn(written)));

const valueFrom = fields({
  podTemplateHashValue: z.enum(['Stable', 'Latest']),
  fieldRef: z.object({ fieldPath: text }),
});
export const argumentsSchema = z.array(
  z.object({ name: text, value: z.coerce.string().optional(), valueFrom: valueFrom.optional() }),
);
const analysis = fields({
  templates: z.array(z.object({ templateName: text, clusterScope: flag.optional() })),
  args: argumentsSchema,
  analysisRunMetadata: irrelevant,
});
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

const virtualService = z.object({ name: text, routes: z.array(text).optional() });
const nginxRules = {
  'canary-by-header': text,
  'canary-by-header-value': text,
  'canary-by-header-pattern': text,
  'canary-by-cookie': text,
};
const trafficRouting = fields({
  maxTrafficWeight: count.min(1),
  managedRoutes: irrelevant,
  nginx: fields({
    stableIngress: text,
    stableIngresses: z.array(text),
    additionalIngressAnnotations: fields(nginxRules),
  }),
  alb: fields({ ingress: text, ingresses: z.array(text), servicePort: count, rootService: text }),
  istio: fields({
    virtualService,
    virtualServices: z.array(virtualService),
    destinationRule: z.object({ name: text, canarySubsetName: irrelevant, stableSubsetName: irrelevant }),
  }),
});

const shared = { maxUnavailable: intOrPercent, scaleDownDelaySeconds: count };
const canary = fields({
  ...shared,
  maxSurge: intOrPercent,
  stableService: text,
  canaryService: text,
  pingPong: z.object({ pingService: text, pongService: text }),
  trafficRouting,
  dynamicStableScale: flag,
  canaryMetadata: podMetadataSchema,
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

const metric = fields({
  interval: duration,
  initialDelay: duration,
  count: z.coerce.number().int().min(0),
  failureLimit: z.coerce.number().int().min(0),
  successCondition: text,
  failureCondition: text,
}).extend({ name: text, provider: fields({ prometheus: z.object({ address: text.optional(), query: text }) }) });
export type Metric = z.infer<typeof metric>;
export const templateSpec = z.object({
  args: argumentsSchema.optional(),
  metrics: z.array(metric),
  measurementRetention: irrelevant.optional(),
});
