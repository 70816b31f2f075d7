/** A check as the user writes it, the status that holds its progress, and the task of measuring it. */
import { z } from 'zod';
import type { OwnerReference, StringMap } from '../kube/objects.ts';

export const MAX_RECENT_VALUES = 20;
export const MAX_MESSAGE_LENGTH = 500;

const reference = z.string().min(1).max(253);
const query = z.string().min(1).max(4096);
const intOrString = z.union([z.int(), z.string().max(32)]).meta({ 'x-kubernetes-int-or-string': true });
const sourceName = reference.optional().describe('One of the metricSources in the chart values. Default: default.');
const upTo = (min: number, max: number, description: string) =>
  z.int().min(min).max(max).optional().describe(description);

const select = z
  .string()
  .max(256)
  .optional()
  .describe('For a json or elasticsearch source: where the number is in the reply.');
const minRequests = upTo(1, 1e9, 'Candidate requests needed to pass. More finds smaller differences. Default: 200.');
const BOUNDS = {
  min: intOrString.optional().describe('The lowest good value, such as 10, "0.99" or 99%.'),
  max: intOrString.optional().describe('The highest good value, such as 2, 500m or 1%.'),
};

/** The field of each kind of check. The compiler asks for its rules and its sampling in checks/kinds/index.ts. */
export const CHECK_FIELDS = {
  metric: z
    .object({
      sourceName,
      query: query.describe('A query in the language of the source. It may use variables such as $(canaryService).'),
      select,
      ...BOUNDS,
    })
    .optional()
    .describe('Passes while every series of a query to any source is within bounds.'),
  prometheus: z
    .object({
      sourceName,
      query: query.describe('An instant PromQL query. It may use variables such as $(canaryService).'),
      ...BOUNDS,
    })
    .optional()
    .describe('Passes while every series of a query is within bounds.'),
  compare: z
    .object({
      sourceName,
      failures: query.describe('A counter of failed requests, with $(service), $(revision) or $(pods) for the side.'),
      requests: query.describe('A counter of all requests, with $(service), $(revision) or $(pods) for the side.'),
      select,
      minRequests,
      tolerance: intOrString.optional().describe('Extra failure rate that the candidate may have. Default: 0.1%.'),
    })
    .optional()
    .describe('Fails when the candidate fails requests more often than stable does.'),
  compareLatency: z
    .object({
      sourceName,
      buckets: query.describe('The buckets of a histogram, with $(service), $(revision) or $(pods) for the side.'),
      percentile: upTo(80, 99, 'Where the slow requests of stable begin. Default: 95.'),
      minRequests,
      tolerance: intOrString
        .optional()
        .describe('Extra share of slow requests that the candidate may have. Default: 1%.'),
    })
    .optional()
    .describe('Fails when the candidate has more slow requests than stable does.'),
  webhook: z
    .object({ sourceName, path: z.string().max(1024).optional().describe('Goes after the URL of the source.') })
    .optional()
    .describe('Posts the release. 200 passes, 202 waits, and a refusal fails.'),
  httpGet: z
    .object({
      path: z.string().max(1024).optional().describe('The path to request. Default: /.'),
      port: z.int().min(1).max(65_535).describe('The number of the port on the pod.'),
    })
    .optional()
    .describe('Passes while every ready candidate pod answers with a 2xx status.'),
  job: z
    .object({ cronJobName: reference.describe('A suspended CronJob in this namespace, used as the template.') })
    .optional()
    .describe('Runs one Job, and passes when it completes.'),
};
export type CheckKindName = keyof typeof CHECK_FIELDS;
export type CheckSpec<Name extends CheckKindName> = NonNullable<Check[Name]>;

export const checkSchema = z.object({
  name: z
    .string()
    .max(63)
    .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/)
    .describe('How steps and the status refer to this check: lower-case letters, digits and dashes.'),
  when: z
    .enum(['BeforeStart', 'AfterPromotion'])
    .optional()
    .describe('Before the first pod, or once every pod is updated. Default: during the steps.'),
  advisory: z.boolean().optional().describe('It is reported, and never holds or stops a release.'),
  initialDelaySeconds: upTo(0, 86_400, 'Time before the first sample. Default: 0.'),
  periodSeconds: upTo(1, 86_400, 'Time between samples. Default: 10.'),
  successThreshold: upTo(1, 1000, 'Good samples in a row that pass the check. Default: 1.'),
  failureThreshold: upTo(1, 1000, 'Bad samples in a row that fail it; in compare, the longest burst. Default: 3.'),
  templateName: reference
    .optional()
    .describe('One of the checkTemplates in the chart values. Timing and thresholds given here override its own.'),
  ...CHECK_FIELDS,
});
export type Check = z.infer<typeof checkSchema>;

const time = z.string().max(40);
const counts = z.object({
  failures: z.number().describe('Failed requests.'),
  requests: z.number().describe('All requests.'),
});
export type Counts = z.infer<typeof counts>;
const sides = z.object({
  candidate: counts.describe('The candidate revision.'),
  stable: counts.describe('The stable revision.'),
});
export type Sides = z.infer<typeof sides>;

const comparisonSchema = z.object({
  baseline: sides.describe('The counters from which the next increase is measured.'),
  baselineAt: time.describe('When the baseline was read.'),
  seriesHash: z.string().max(64).describe('Identifies the series that the baseline adds up.'),
  totals: sides.describe('The requests compared so far.'),
  expectedFailures: z.number().describe('The failures that stable would have had on the requests of the candidate.'),
  looks: z.int().describe('The intervals compared so far.'),
  starkLooks: z.int().describe('Up with each interval in which the candidate was far worse, down with any other.'),
  slowAbove: z.number().optional().describe('In compareLatency, the edge of the bucket above which a request is slow.'),
  evidence: z.array(z.number()).max(8).describe('Likelihood ratios for several degrees of being worse.'),
});
export type Comparison = z.infer<typeof comparisonSchema>;

export const checkStatusSchema = z.object({
  name: z.string().max(63).describe('The name of the check.'),
  state: z
    .enum(['Pending', 'Passed', 'Failed', 'NoData', 'Error'])
    .describe('NoData and Error neither pass nor fail. Failed is final.'),
  scope: z.string().max(512).describe('What is being measured. Measurements start afresh when it changes.'),
  message: z.string().max(MAX_MESSAGE_LENGTH).optional().describe('What the last sample showed.'),
  value: z.string().max(64).optional().describe('The value of the last sample.'),
  measuredAt: time.optional().describe('When the last sample was taken.'),
  dataUntil: time.optional().describe('Up to when the data of that sample goes, where its source says so.'),
  successes: z.int().optional().describe('Good samples since the last bad one.'),
  failures: z.int().optional().describe('Bad samples since the last good one.'),
  isAwaited: z.boolean().optional().describe('Another system is still deciding, so no deadline runs.'),
  awaitedAt: time.optional().describe('When that system last said so. The deadline runs from then.'),
  finished: z.boolean().optional().describe('True when there is nothing more to measure.'),
  recent: z
    .array(z.object({ time: time.describe('When it was measured.'), value: z.number().describe('What it was.') }))
    .max(MAX_RECENT_VALUES)
    .optional()
    .describe('The latest values, oldest first.'),
  comparison: comparisonSchema.optional().describe('The progress of a compare check.'),
});
export type CheckStatus = z.infer<typeof checkStatusSchema>;

export const trialSchema = z.object({
  id: z.string().describe('The value of the annotation that asked for it.'),
  checks: z
    .array(
      checkStatusSchema.pick({ name: true, value: true, message: true }).extend({
        state: z.string().describe('As for a check, by that one sample; or NotRun.'),
        queries: z
          .array(
            z.object({
              query: z.string().describe('As it was sent.'),
              values: z.array(z.string()).describe('The first series.'),
            }),
          )
          .describe('Those that were answered.'),
      }),
    )
    .describe('Each check.'),
});
export type Trial = z.infer<typeof trialSchema>;

export interface CheckTask {
  check: Check;
  /** Changes when measurements must start afresh. */
  scope: string;
  previous?: CheckStatus;
  namespace: string;
  /** What a webhook is told. A trial is a run by `sluice check`. */
  release: { rollout: string; id?: string; step?: number; images: string[]; trial?: boolean };
  variables: Record<string, string>;
  /** Of the ready candidate pods. */
  podAddresses: string[];
  /** For Jobs. The labels must tell this Rollout from any other in the namespace. */
  owner: OwnerReference;
  labels: StringMap;
}

export const DEFAULT_SOURCE = 'default';

/** What a check may refer to by name. The catalog has these. */
export interface Offered {
  checkTemplates: Record<string, Omit<Check, 'name' | 'templateName'>>;
  metricSources: Record<string, unknown>;
}

const PROBE_DEFAULTS = { initialDelaySeconds: 0, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 };
export type ResolvedCheck = Check & typeof PROBE_DEFAULTS;

/** The check with its template and the defaults filled in. */
export function resolveCheck(check: Check, catalog: Offered): ResolvedCheck {
  const template = check.templateName === undefined ? undefined : catalog.checkTemplates[check.templateName];
  return { ...PROBE_DEFAULTS, ...template, ...check };
}

/** Whether the check can hold a release at this moment of it. */
export function decidesAt({ when, advisory }: Check, moment: Check['when']): boolean {
  return when === moment && !advisory;
}

/** When the next sample is due; undefined when there is nothing more to measure. `previous` is of the current scope. */
export function dueMs(
  { initialDelaySeconds, periodSeconds }: ResolvedCheck,
  previous: CheckStatus | undefined,
  startedMs: number,
): number | undefined {
  if (previous?.state === 'Failed' || previous?.finished) return undefined;
  if (previous?.measuredAt === undefined) return startedMs + initialDelaySeconds * 1000;
  return Date.parse(previous.measuredAt) + periodSeconds * 1000;
}
