/** The fields of an AnalysisTemplate that the importer carries over. */
import { z } from 'zod';
import { analysisSchema, count, duration, fields, flag, irrelevant, text } from '../argo.ts';

/** A metric is read once its arguments are filled in. */
export const templateSpec = analysisSchema.extend({ metrics: z.array(z.looseObject({ name: text })).optional() });
export type TemplateSpec = z.infer<typeof templateSpec>;

const connection = {
  headers: z.array(z.object({ key: text, value: z.coerce.string() })),
  authentication: fields({ basicAuth: z.object({ username: text, password: text }) }),
};
const prometheus = fields({ ...connection, address: text, timeout: count }).extend({ query: text });
const web = fields({
  ...connection,
  method: text,
  body: text,
  jsonBody: z.unknown(),
  jsonPath: text,
  timeoutSeconds: count,
}).extend({ url: text });
const datadog = fields({
  query: text,
  queries: z.record(text, text),
  formula: text,
  aggregator: text,
  interval: duration,
  requestTimeout: duration,
  apiVersion: irrelevant,
  secretRef: fields({ name: text, namespaced: flag }),
});
const containers = z.array(
  z.looseObject({
    command: z.array(z.coerce.string()).optional(),
    args: z.array(z.coerce.string()).optional(),
    env: z.array(z.looseObject({ name: text, value: z.coerce.string().optional() })).optional(),
  }),
);
const job = z.object({
  metadata: z.looseObject({}).optional(),
  spec: z.looseObject({
    activeDeadlineSeconds: count.optional(),
    template: z.looseObject({ spec: z.looseObject({ containers, initContainers: containers.optional() }) }),
  }),
});
const provider = fields({
  prometheus,
  web,
  datadog,
  job,
  newRelic: fields({ profile: text, timeout: count, accountId: z.coerce.string() }).extend({ query: text }),
  influxdb: fields({ profile: text }).extend({ query: text }),
  graphite: z.object({ address: text, query: text }),
});
export type Providers = Required<z.infer<typeof provider>>;

const samples = z.coerce.number().int();
export const metricSchema = fields({
  interval: duration,
  initialDelay: duration,
  count: samples.min(0),
  failureLimit: samples.min(-1),
  consecutiveSuccessLimit: samples.min(0),
  inconclusiveLimit: samples.min(0),
  successCondition: text,
  failureCondition: text,
}).extend({ name: text, provider });
export type Metric = z.infer<typeof metricSchema>;
