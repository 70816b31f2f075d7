/** Takes one sample of a check of any kind. */
import type { Catalog } from '../api/catalog.ts';
import { DEFAULT_SOURCE, resolveCheck, type CheckStatus, type CheckTask, type ResolvedCheck } from '../api/checks.ts';
import type { Script, ScriptCall, ScriptResult } from '../api/script.ts';
import type { Api } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import type { ReadSecret } from './credentials.ts';
import { probe, withTimeout } from './http.ts';
import type { Sampling } from './kind.ts';
import { kindsOf } from './kinds/index.ts';
import { checkProblems } from './rules.ts';
import { foldSample, type Sample } from './sample.ts';
import { NoEvidence, type Answer, type Connection, type OpenSource } from './source.ts';
import { connect } from './sources/connection.ts';
import type { Pace } from './sources/pace.ts';
import { prometheusSource } from './sources/prometheus.ts';
import { declaredRate, scriptedSource } from './sources/scripted.ts';

const TIMEOUT_SECONDS = 10;

export interface CheckWorld {
  catalog: Catalog;
  api: Api;
  readSecret: ReadSecret;
  /** The script of a type of source. Throws if there is none. */
  scriptOf: (type: string) => Script;
  runScript: (call: ScriptCall, signal: AbortSignal) => Promise<ScriptResult>;
  pace: Pace;
  nowMs: () => number;
  /** Hears of each query that was answered. */
  onAnswer?: (answer: Answer) => void;
}

/** Never rejects: whatever goes wrong, cancellation included, is a sample in the Error state. */
export async function measure(task: CheckTask, world: CheckWorld, signal: AbortSignal): Promise<CheckStatus> {
  const { scope } = task;
  const previous: CheckStatus =
    task.previous?.scope === scope ? task.previous : { name: task.check.name, scope, state: 'Pending' };
  if (previous.state === 'Failed' || previous.finished) return previous;
  const check = resolveCheck(task.check, world.catalog);
  const sample = await takeSample(check, { ...task, previous }, world, signal).catch((error: unknown): Sample => ({
    outcome: error instanceof NoEvidence ? 'NoData' : 'Error',
    message: messageOf(error),
  }));
  return foldSample(check, previous, sample, world.nowMs());
}

async function takeSample(
  check: ResolvedCheck,
  task: CheckTask,
  world: CheckWorld,
  signal: AbortSignal,
): Promise<Sample> {
  // The catalog may have changed since the Rollout was admitted.
  const [problem] = checkProblems(task.check, world.catalog);
  if (problem) throw new Error(problem.message);
  const [kind] = kindsOf(check);
  if (!kind) throw new Error(`template "${check.templateName}" measures nothing; correct it in the chart's values`);
  const withSource: Sampling['withSource'] = (name = DEFAULT_SOURCE, requests, work) =>
    useSource({ name, requests, signal }, world, work).catch((error: unknown) => {
      throw error instanceof NoEvidence
        ? error
        : new Error(`querying source "${name}": ${messageOf(error)}`, { cause: error });
    });
  return kind.sample({
    check,
    task,
    api: world.api,
    nowMs: world.nowMs,
    withSource,
    withinLimit: (waitingFor, work) => withTimeout({ timeoutSeconds: TIMEOUT_SECONDS, waitingFor, signal }, work),
    get: probe,
  });
}

async function useSource<T>(
  { name, requests, signal }: { name: string; requests: number; signal: AbortSignal },
  world: CheckWorld,
  work: (source: OpenSource) => Promise<T>,
): Promise<T> {
  const source = world.catalog.metricSources[name];
  if (!source) throw new Error("it is not among the chart's metricSources");
  const script = source.type === 'prometheus' ? undefined : world.scriptOf(source.type);
  await world.pace.turn(name, requests, source.requestsPerMinute ?? (script && declaredRate(script)), signal);
  const limit = { timeoutSeconds: source.timeoutSeconds ?? TIMEOUT_SECONDS, waitingFor: 'it', signal };
  return withTimeout(limit, async (inner) => {
    const sendOnce = await connect(source, world.readSecret, inner);
    const send: Connection['send'] = async (request) => {
      const reply = await sendOnce(request);
      world.pace.heed(name, reply);
      return reply;
    };
    const { options, windowSeconds, maxAgeSeconds } = source;
    const connection = { options, windowSeconds, maxAgeSeconds, nowMs: world.nowMs(), send };
    const type = script ? scriptedSource(script, (call) => world.runScript(call, inner)) : prometheusSource;
    const query: OpenSource['query'] = async (question) => {
      const answer = await type(connection, question);
      world.onAnswer?.(answer);
      return answer.series;
    };
    return work({ send, query });
  });
}
