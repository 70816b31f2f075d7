/** A source whose type is a Lua script. The script builds the request and reads the reply, and Sluice sends it. */
import { answerOf, queryRequestSchema, queryResultSchema } from '../../api/exchange.ts';
import type { Script, ScriptCall, ScriptResult } from '../../api/script.ts';
import { isSuccess } from '../http.ts';
import { NoEvidence, type SourceType } from '../source.ts';
import { fillIn } from '../variables.ts';

export const WINDOW_SECONDS = 60;
const MAX_AGE_SECONDS = 300;

export function scriptedSource(script: Script, run: (call: ScriptCall) => Promise<ScriptResult>): SourceType {
  return async (connection, { query, select, variables, isTotal }) => {
    const { nowMs, options, windowSeconds = WINDOW_SECONDS, maxAgeSeconds = MAX_AGE_SECONDS } = connection;
    // The values are names in Kubernetes, patterns of those and a time, so none has a quote or a backslash.
    const sent = fillIn(query, variables, (value) => value);
    const { startedAt } = variables;
    const countFrom = isTotal && startedAt ? Math.floor(Date.parse(startedAt) / 1000) : undefined;
    const input = { query: sent, select, now: Math.floor(nowMs / 1000), windowSeconds, countFrom, options };
    const reply = await connection.send(answerOf(script, await run({ script, input }), queryRequestSchema));
    const { series, problem } = answerOf(script, await run({ script, input: { ...input, reply } }), queryResultSchema);
    if (problem !== undefined || !isSuccess(reply.code)) throw new Error(problem ?? `HTTP ${reply.code}`);
    const stale = series.find(({ time = Infinity }) => time < input.now - maxAgeSeconds);
    if (stale)
      throw new NoEvidence(`the newest data is over ${maxAgeSeconds} s old; is the candidate still reporting?`);
    return { sent, series: series };
  };
}

/** A script states its vendor's rate limit in a comment. */
export function declaredRate({ source }: Script): number | undefined {
  return Number(/^-- requestsPerMinute: ([\d.]+)\s*$/m.exec(source)?.[1]) || undefined;
}
