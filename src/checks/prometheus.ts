/** Instant queries against a Prometheus-compatible source, and the check that holds their results to bounds. */
import { z } from 'zod';
import type { MetricSource, SecretRef } from '../api/catalog.ts';
import type { Check } from '../api/checks.ts';
import { parseQuantity } from '../api/quantity.ts';
import { readBody, request } from './http.ts';
import { formatValue, type Sample } from './sample.ts';

export interface Series {
  /** As PromQL writes them; empty when there are none. */
  labels: string;
  value: number;
}
export type Query = (promql: string) => Promise<Series[]>;

// Number() would read an empty value as 0, which passes most maxima.
const point = z.tuple([z.number(), z.string().trim().min(1)]);
const replySchema = z.object({
  status: z.enum(['success', 'error']),
  error: z.string().optional(),
  warnings: z.array(z.string()).nullish(),
  data: z.unknown().optional(),
});
const dataSchema = z.union([
  z.object({ resultType: z.literal('scalar'), result: point }),
  z.object({
    resultType: z.literal('vector'),
    result: z.array(z.object({ metric: z.record(z.string(), z.string()), value: point })),
  }),
]);

/** All queries are evaluated at `nowMs`, so that counters read together belong together. */
export async function openSource(
  source: MetricSource,
  readSecret: (name: string, key: string) => Promise<string>,
  nowMs: number,
  signal: AbortSignal,
): Promise<Query> {
  const read = async (value: string | SecretRef): Promise<string> =>
    typeof value === 'string' ? value : (await readSecret(value.secretName, value.key)).trim();
  const headers: Record<string, string> = { 'content-type': 'application/x-www-form-urlencoded' };
  for (const [name, value] of Object.entries(source.headers ?? {})) headers[name] = await read(value);
  if (source.bearerToken) headers.authorization = `Bearer ${await read(source.bearerToken)}`;
  if (source.basicAuth) {
    const credentials = `${source.basicAuth.username}:${await read(source.basicAuth.password)}`;
    headers.authorization = `Basic ${Buffer.from(credentials).toString('base64')}`;
  }
  const ca = source.ca && (await read(source.ca));
  const url = new URL(source.url);
  url.pathname = `${url.pathname.replace(/\/+$/, '')}/api/v1/query`;

  return async (query) => {
    const body = new URLSearchParams({ query, time: String(nowMs / 1000) }).toString();
    const reply = await request(url, { method: 'POST', headers, body, ca, signal });
    return parseReply(reply.statusCode, await readBody(reply));
  };
}

function parseReply(statusCode: number | undefined, body: string): Series[] {
  let reply: z.infer<typeof replySchema>;
  try {
    reply = replySchema.parse(JSON.parse(body));
  } catch {
    throw new Error(`HTTP ${statusCode} without a Prometheus result; check the source's url and credentials`);
  }
  if (reply.status === 'error' || statusCode !== 200) throw new Error(reply.error ?? `HTTP ${statusCode}`);
  if (reply.warnings?.length) throw new Error(`the result may be partial: ${reply.warnings.join('; ')}`);
  const { data } = dataSchema.safeParse(reply.data);
  if (!data) throw new Error('the result is not one number per series; reduce it with rate() or histogram_quantile()');
  const series = data.resultType === 'scalar' ? [{ metric: {}, value: data.result }] : data.result;
  return series.map(({ metric, value }) => {
    const pairs = Object.entries(metric).map(([name, text]) => `${name}=${JSON.stringify(text)}`);
    const labels = pairs.length > 0 ? `{${pairs.sort().join(',')}}` : '';
    return { labels, value: Number(value[1].replace(/Inf$/, 'Infinity')) };
  });
}

export function judgeBounds({ min, max }: NonNullable<Check['prometheus']>, result: Series[]): Sample {
  const numbers = result.filter(({ value }) => !Number.isNaN(value)).sort((a, b) => a.value - b.value);
  const [lowest, highest] = [numbers[0], numbers.at(-1)];
  const sample = (outcome: 'Good' | 'Bad', { value, labels }: Series, relation: string): Sample => {
    const which = result.length > 1 ? ` for ${labels}` : '';
    return { outcome, value, message: `${formatValue(value)} is ${relation}${which}` };
  };
  if (highest && max !== undefined && highest.value > parseQuantity(max)) {
    return sample('Bad', highest, `above the maximum of ${formatValue(parseQuantity(max))}`);
  }
  if (lowest && min !== undefined && lowest.value < parseQuantity(min)) {
    return sample('Bad', lowest, `below the minimum of ${formatValue(parseQuantity(min))}`);
  }
  if (!lowest || !highest || numbers.length < result.length) {
    const returned = result.length === 0 ? 'no series' : 'NaN';
    return { outcome: 'NoData', message: `the query returned ${returned}; has the candidate had requests?` };
  }
  return max === undefined
    ? sample('Good', lowest, `at or above the minimum of ${formatValue(parseQuantity(min ?? NaN))}`)
    : sample('Good', highest, `within the maximum of ${formatValue(parseQuantity(max))}`);
}
