/** Instant queries against a Prometheus-compatible source. */
import { z } from 'zod';
import { escapeRegExp } from '../../api/text.ts';
import type { Series, SourceType } from '../source.ts';
import { fillIn, type Variables } from '../variables.ts';

// Number() would read an empty value as 0, which passes most maxima.
const point = z.tuple([z.number(), z.string().trim().min(1)]);
const replySchema = z.object({
  status: z.enum(['success', 'error']),
  error: z.string().optional(),
  warnings: z.array(z.string()).nullish(),
  /** From VictoriaMetrics. */
  isPartial: z.boolean().optional(),
  data: z.unknown().optional(),
});
const dataSchema = z.union([
  z.object({ resultType: z.literal('scalar'), result: point }),
  z.object({
    resultType: z.literal('vector'),
    result: z.array(z.object({ metric: z.record(z.string(), z.string()), value: point })),
  }),
]);

const REGEX_VARIABLES = ['stablePods', 'canaryPods', 'pods'];
/** A comment; or a string, with the regex operator before it if any; or a variable outside both. */
const PROMQL_TOKEN = /#[^\n]*|([=!]~\s*)?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`)|\$\([^()]*\)/g;

/** Thanos and some versions of Prometheus put mere advice among the warnings. */
const ADVICE = /^PromQL info:|^\d+ more info annotations omitted$/;
/** Those versions cut advice and warnings together, in no order, so a store's failure may be in what was left out. */
const UNSORTED_REST = /^\d+ more annotations omitted$/;

export const prometheusSource: SourceType = async ({ nowMs, send }, { query, variables }) => {
  const sent = fillInQuery(query, variables);
  const body = new URLSearchParams({ query: sent, time: String(nowMs / 1000) }).toString();
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const reply = await send({ path: '/api/v1/query', method: 'POST', headers, body });
  return { sent, series: parseReply(reply.code, reply.body) };
};

export function fillInQuery(query: string, variables: Variables): string {
  return query.replace(PROMQL_TOKEN, (token, regexOperator?: string) => {
    if (token.startsWith('#')) return token;
    const quote = token.slice(-1);
    return fillIn(token, variables, (value, name) => {
      const literal = regexOperator && !REGEX_VARIABLES.includes(name);
      const text = literal ? escapeRegExp(value) : value;
      if (quote === '"') return JSON.stringify(text).slice(1, -1);
      if (quote === "'") return JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'");
      if (quote === '`' ? !text.includes('`') : /^\w+$/.test(text)) return text;
      throw new Error(`$(${name}) would change the meaning of the query; put it inside double quotes`);
    });
  });
}

function parseReply(statusCode: number, body: string): Series[] {
  let reply: z.infer<typeof replySchema>;
  try {
    reply = replySchema.parse(JSON.parse(body));
  } catch {
    throw new Error(`HTTP ${statusCode} without a Prometheus result; check the source's url and credentials`);
  }
  if (reply.status === 'error' || statusCode !== 200) throw new Error(reply.error ?? `HTTP ${statusCode}`);
  const warnings = (reply.warnings ?? []).filter((warning) => !ADVICE.test(warning));
  if (warnings.length === 1 && UNSORTED_REST.test(warnings[0] ?? '')) {
    throw new Error(
      `the result may be partial: ${warnings[0]}, and a warning may be among them; select fewer metrics, or upgrade Prometheus`,
    );
  }
  if (warnings.length > 0 || reply.isPartial)
    throw new Error(`the result may be partial: ${warnings.join('; ') || 'a store did not answer'}`);
  const { data } = dataSchema.safeParse(reply.data);
  if (!data) throw new Error('the result is not one number per series; reduce it with rate() or histogram_quantile()');
  const series = data.resultType === 'scalar' ? [{ metric: {}, value: data.result }] : data.result;
  return series.map(({ metric, value }) => {
    const pairs = Object.entries(metric).map(([name, text]) => `${name}=${JSON.stringify(text)}`);
    const labels = pairs.length > 0 ? `{${pairs.sort().join(',')}}` : '';
    return { labels, value: Number(value[1].replace(/Inf$/, 'Infinity')) };
  });
}
