/** What each command does, once its arguments are parsed. */
import { ROLLOUT } from '../../api/keys.ts';
import type { Selector } from '../../api/labels.ts';
import type { IntOrPercent } from '../../api/spec.ts';
import { oneLine } from '../../api/text.ts';
import { connect } from '../../kube/client.ts';
import { ask, COMMAND_MANAGER, setImages, setPaused, undo, type Target } from '../../remote/actions.ts';
import { hasSeenConfig } from '../../remote/config.ts';
import { diffOf } from '../../remote/diff.ts';
import { explain } from '../../remote/explain.ts';
import { freeze, unfreeze, type Reach } from '../../remote/freeze.ts';
import { inspect } from '../../remote/inspect.ts';
import { follow, readOnce, type Scope } from '../../remote/live.ts';
import { overviews, trimForList } from '../../remote/overview.ts';
import { restart } from '../../remote/restart.ts';
import { awaitedIn, EXIT_CODES, judge, judgeUnsettled, type PipelineResult } from '../../remote/result.ts';
import { tryChecks } from '../../remote/trial.ts';
import { viewOf } from '../../remote/view.ts';
import type { ClusterFlags } from '../options.ts';
import { renderDiff } from './render-diff.ts';
import { renderData, renderHistory, renderList, renderTrial, renderVerdict, renderView } from './render.ts';

export interface Flags extends ClusterFlags {
  allNamespaces?: boolean;
  output?: 'json' | 'yaml';
  watch?: boolean;
  wait?: boolean;
  /** For status, `released` or `paused`. For freeze, a time. */
  until?: string;
  /** In milliseconds. */
  timeout?: number;
  toRevision?: number;
  from?: string;
  to?: string;
  maxUnavailable?: IntOrPercent;
  port?: number;
  selector?: Selector;
  reason?: string;
  /** In milliseconds. */
  for?: number;
}

type Call = Target & Scope & { flags: Flags; operands: string[] };

const COMPLETION_TIMEOUT_MS = 5000;
const CLEAR_SCREEN = '\x1b[H\x1b[2J';
const interactive = process.stdout.isTTY && process.env.TERM !== 'dumb';
const coloured = interactive && !process.env.NO_COLOR;

/** Each returns the line to print, if it has not printed by itself. */
const COMMANDS = {
  list,
  get,
  status,
  history,
  diff,
  check,
  restart: restartPods,
  approve: (call) => ask(call, 'approve'),
  skip: (call) => ask(call, 'skip'),
  promote: (call) => ask(call, 'promote-full'),
  abort: (call) => ask(call, 'abort'),
  retry: (call) => ask(call, 'retry'),
  pause: (call) => setPaused(call, true),
  resume: (call) => setPaused(call, false),
  image: (call) => setImages(call, call.operands),
  undo: (call) => undo(call, call.flags.toRevision),
  freeze: ({ flags, ...call }) => freeze(call.client, reachOf(call, flags), flags.reason ?? '', endOf(flags)),
  unfreeze: ({ flags, ...call }) => unfreeze(call.client, reachOf(call, flags)),
  dashboard: async (call) => {
    const { serveDashboard } = await import('../../dashboard/server.ts');
    return `Sluice dashboard: ${(await serveDashboard(widened(call), call.flags.port)).url}`;
  },
} satisfies Record<string, (call: Call) => Promise<string | void>>;
export type CommandName = keyof typeof COMMANDS;

export async function run(command: CommandName, flags: Flags, name = '', operands: string[] = []): Promise<void> {
  try {
    const line = await COMMANDS[command]({ ...(await open(flags)), name, operands, flags });
    if (line) console.log(oneLine(line));
  } catch (error) {
    throw new Error(explain(error), { cause: error });
  }
}

export async function rolloutNames(flags: Flags): Promise<string[]> {
  const scope = await open(flags);
  // A cluster that does not answer must not freeze the shell that is completing a name.
  setTimeout(() => process.exit(), COMPLETION_TIMEOUT_MS).unref();
  return (await readOnce(scope, (reader) => reader.all(ROLLOUT))).map(({ metadata }) => metadata.name).sort();
}

async function open({ kubeconfig, context, namespace, timeout }: Flags): Promise<Scope & { namespace: string }> {
  const warn = withoutRepeats((text) => console.error(`warning: ${oneLine(text)}`));
  const signal = timeout ? AbortSignal.timeout(timeout) : undefined;
  const client = await connect({ kubeconfig, context, signal, fieldManager: COMMAND_MANAGER, onWarning: warn });
  return { client, namespace: namespace || client.namespace, signal, onInterrupted: (error) => warn(explain(error)) };
}

function widened({ client, namespace, flags }: Call): Scope {
  return { client, namespace: flags.allNamespaces ? undefined : namespace };
}

function reachOf({ namespace }: Pick<Target, 'namespace'>, { allNamespaces, selector }: Flags): Reach {
  return { namespace: allNamespaces ? undefined : namespace, selector };
}

function endOf(flags: Flags): number | undefined {
  return flags.for !== undefined ? Date.now() + flags.for : flags.until ? Date.parse(flags.until) : undefined;
}

function withoutRepeats(print: (text: string) => void): (text: string) => void {
  let last: string | undefined;
  return (text) => {
    if (text !== last) print(text);
    last = text;
  };
}

function serialized({ output }: Flags, data: unknown): string | undefined {
  return output && renderData(output, data);
}

async function list(call: Call): Promise<void> {
  const { allNamespaces = false, output } = call.flags;
  const all = await readOnce({ ...widened(call), trim: trimForList }, overviews);
  if (all.length > 0 || output)
    console.log(serialized(call.flags, all) ?? renderList(all, allNamespaces, coloured, Date.now()));
  else console.error(allNamespaces ? 'No Rollouts found.' : `No Rollouts in namespace ${call.namespace}; try -A.`);
}

async function get(call: Call): Promise<void> {
  const { watch, output } = call.flags;
  const redraws = watch && interactive && !output;
  const print = withoutRepeats((text) =>
    console.log(redraws ? CLEAR_SCREEN + text : watch && !output ? `${text}\n` : text),
  );
  for await (const view of follow(call, (reader) => viewOf(reader, call.name))) {
    // In a pipe, a countdown would make every second a change.
    print(serialized(call.flags, view) ?? renderView(view, coloured, watch && !redraws ? undefined : Date.now()));
    if (!watch) return;
  }
}

async function history(call: Call): Promise<void> {
  const view = await readOnce(call, (reader) => viewOf(reader, call.name));
  console.log(
    serialized(call.flags, { revisions: view.revisions, releases: view.history }) ?? renderHistory(view, coloured),
  );
}

async function diff(call: Call): Promise<void> {
  const inspection = await readOnce(call, (reader) => inspect(reader, call.name));
  const found = await diffOf(call.client, inspection, call.flags);
  console.log(serialized(call.flags, found) ?? renderDiff(found, coloured));
}

async function status(call: Call): Promise<void> {
  const { wait, until, output } = call.flags;
  const print = withoutRepeats(output ? console.error : console.log);
  let verdict: PipelineResult | undefined;
  let awaited: string | undefined;
  let reached = false;
  for await (const inspection of follow(call, (reader) => inspect(reader, call.name))) {
    const unsettled = awaited ? undefined : judgeUnsettled(inspection, await hasSeenConfig(call.client, inspection));
    verdict = unsettled ?? judge(inspection, (awaited ??= awaitedIn(inspection)));
    print(renderVerdict(verdict));
    reached = until === 'paused' && (verdict.state === 'AwaitingApproval' || verdict.state === 'Paused');
    if (reached || !wait || EXIT_CODES[verdict.state] !== EXIT_CODES.Progressing) break;
  }
  if (output && verdict) console.log(serialized(call.flags, verdict));
  process.exitCode = reached ? 0 : EXIT_CODES[verdict?.state ?? 'Progressing'];
  if (wait && process.exitCode === EXIT_CODES.Progressing)
    timedOut('the release goes on; wait again, or see sluice get');
}

async function check(call: Call): Promise<void> {
  const checks = await tryChecks(call);
  console.log(serialized(call.flags, { checks }) ?? renderTrial(checks, coloured));
  if (checks.some(({ state }) => ['Failed', 'Error', 'NoData'].includes(state))) process.exitCode = EXIT_CODES.Failed;
}

async function restartPods(call: Call): Promise<void> {
  const print = withoutRepeats(console.log);
  for await (const { line, done } of restart(call, call.name, call.flags.maxUnavailable)) {
    print(oneLine(line));
    if (done) return;
  }
  timedOut('no more pods are evicted; see sluice get');
}

function timedOut(consequence: string): void {
  console.error(`error: timed out; ${consequence}`);
  process.exitCode = EXIT_CODES.Progressing;
}
