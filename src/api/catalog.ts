/** What the administrator offers to Rollouts by name: chart values, which arrive as JSON in a ConfigMap. */
import { z } from 'zod';
import { CHECK_FIELDS, checkSchema } from './checks.ts';

/** A key of a Secret in Sluice's own namespace. */
const secretRef = z.strictObject(
  { secretName: z.string().min(1), key: z.string().min(1) },
  { error: (issue) => (issue.code === 'invalid_type' ? 'refer to a Secret, as {secretName, key}' : undefined) },
);
export type SecretRef = z.infer<typeof secretRef>;

const httpUrl = z.url({ protocol: /^https?$/, error: 'give a URL that starts with http:// or https://' });

const scriptType = z.string().regex(/^[-\w]{1,63}$/, 'give the name of a script, in letters, digits, - and _');

export const metricSourceSchema = z
  .strictObject({
    type: scriptType.default('prometheus'),
    url: httpUrl,
    bearerToken: secretRef.optional(),
    basicAuth: z.strictObject({ username: z.string().min(1), password: secretRef }).optional(),
    headers: z.record(z.string(), z.union([z.string(), secretRef], 'give a string or {secretName, key}')).optional(),
    ca: secretRef.optional(),
    signingKey: secretRef.optional(),
    timeoutSeconds: z.int().min(1).max(60).optional(),
    requestsPerMinute: z.number().positive().optional(),
    /** These three are for a script. */
    options: z.record(z.string(), z.union([z.string(), z.int().transform(String)], 'give a string')).optional(),
    windowSeconds: z.int().min(1).max(86_400).optional(),
    maxAgeSeconds: z.int().min(1).max(86_400).optional(),
  })
  .refine((source) => !(source.bearerToken && source.basicAuth), 'give bearerToken or basicAuth, not both');
export type MetricSource = z.infer<typeof metricSourceSchema>;

// Strict, since no API server stands in front of these to point out a misspelt field.
const strictFields = Object.entries(CHECK_FIELDS).map(([name, field]) => [name, field.unwrap().strict().optional()]);
export const checkTemplateSchema = z.strictObject({
  // When a check runs, and whether it decides, must be plain from the Rollout alone.
  ...checkSchema.omit({ name: true, templateName: true, when: true, advisory: true }).shape,
  ...(Object.fromEntries(strictFields) as typeof CHECK_FIELDS),
});

export const notifierSchema = z.strictObject({
  type: scriptType,
  url: z.union([httpUrl, secretRef], 'give an http:// or https:// URL, or {secretName, key}'),
  signingKey: secretRef.optional(),
  ca: secretRef.optional(),
});
export type NotifierSpec = z.infer<typeof notifierSchema>;

export interface Catalog {
  metricSources: Record<string, MetricSource>;
  checkTemplates: Record<string, z.infer<typeof checkTemplateSchema>>;
  notifiers: Record<string, NotifierSpec>;
  /** Whether the chart has given Sluice the right to users' Secrets. */
  stageSecrets?: boolean;
  /** The origin of the shared dashboard, to which notices link. */
  dashboardUrl?: string;
}

export const EMPTY_CATALOG: Catalog = { metricSources: {}, checkTemplates: {}, notifiers: {} };
