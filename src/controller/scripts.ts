/** Lets the planner, which cannot wait, use scripts, which run in another thread. */
import { LRUCache } from 'lru-cache';
import type { Cluster } from '../api/cluster.ts';
import { digest, remembered } from '../api/json.ts';
import { configMapKey, findScript } from '../lua/providers.ts';
import type { RunOptions, Script, ScriptCall, ScriptResult, Urgency } from '../api/script.ts';
import { NotSynced } from './watches.ts';

export const MOST_RESULTS = 2000;
/** For a failure of the sandbox. A script's own would only happen again. */
export const FAILURE_KEPT_MS = 30_000;

type Run = (call: ScriptCall, options?: RunOptions) => Promise<ScriptResult>;
/** Gives the ConfigMap's data. */
type Sources = () => Record<string, string>;
type Work<T> = (runScript: Cluster['runScript']) => T;

/** A key whose pass has ended for lack of results. Both maps are by the id of a call. */
interface Waiter {
  /** Its own copies, so that it gets to the end however quickly the shared results are pushed out. */
  answers: Map<string, ScriptResult>;
  asked: Map<string, AbortController>;
  urgency: Urgency;
}

interface Trial<T> {
  /** Only a guess, unless `unknown` is empty. */
  outcome: T;
  used: Map<string, ScriptResult>;
  unknown: Map<string, ScriptCall>;
}

/** A script is far longer than its input, and every pass calls it several times. */
const digestOfScript = remembered((script: Script) => digest(script, 32));

export class Scripts {
  readonly #run: Run;
  readonly #wake: (key: string, urgency: Urgency) => void;
  readonly #results = new LRUCache<string, ScriptResult>({
    max: MOST_RESULTS,
    ttlResolution: 0,
    perf: { now: () => Date.now() },
  });
  readonly #waiters = new Map<string, Waiter>();

  constructor(run: Run, wake: (key: string, urgency: Urgency) => void = () => {}) {
    this.#run = run;
    this.#wake = wake;
  }

  /** For a command, which can wait: runs `work` until it asks for no result that is still unknown. */
  async resolve<T>(sources: Sources, work: Work<T>): Promise<T> {
    let answers = new Map<string, ScriptResult>();
    for (;;) {
      const { outcome, used, unknown } = this.#try(sources, work, answers);
      if (unknown.size === 0) return outcome;
      answers = used;
      for (const [id, call] of unknown) answers.set(id, this.#keep(id, await this.#run(call)));
    }
  }

  /**
   * For a pass, which must not hold its worker: runs `work` once. If it asked for an unknown result, this throws
   * `NotSynced`, and wakes the key when the results are there. `urgencyOf` is given what `work` made without them.
   */
  read<T>(key: string, sources: Sources, work: Work<T>, urgencyOf: (guess: T) => Urgency = () => 'idle'): T {
    const known = this.#waiters.get(key);
    const { outcome, used, unknown } = this.#try(sources, work, known?.answers);
    if (unknown.size === 0) return outcome;

    const urgency = urgencyOf(outcome);
    const waiter = known ?? { answers: used, asked: new Map<string, AbortController>(), urgency };
    // Calls for an earlier script or input would only keep others waiting, and one of another urgency is in the wrong queue.
    for (const [id, request] of waiter.asked) {
      if (unknown.has(id) && urgency === waiter.urgency) continue;
      waiter.asked.delete(id);
      request.abort();
    }
    this.#waiters.set(key, Object.assign(waiter, { answers: used, urgency }));
    for (const [id, call] of unknown) if (!waiter.asked.has(id)) void this.#ask(key, waiter, id, call);
    throw new NotSynced();
  }

  /** Called when the key's pass has got to its end, or the key is gone. */
  release(key: string): void {
    for (const request of this.#waiters.get(key)?.asked.values() ?? []) request.abort();
    this.#waiters.delete(key);
  }

  async #ask(key: string, waiter: Waiter, id: string, call: ScriptCall): Promise<void> {
    const request = new AbortController();
    waiter.asked.set(id, request);
    const result = await this.#run(call, { urgency: waiter.urgency, signal: request.signal });
    if (request.signal.aborted) return;
    waiter.answers.set(id, this.#keep(id, result));
    waiter.asked.delete(id);
    if (waiter.asked.size === 0) this.#wake(key, waiter.urgency);
  }

  #try<T>(sources: Sources, work: Work<T>, answers: Map<string, ScriptResult> | undefined): Trial<T> {
    const used = new Map<string, ScriptResult>();
    const unknown = new Map<string, ScriptCall>();
    const outcome = work((provider, input) => {
      const script = findScript(provider, sources());
      if (!script) {
        return { ok: false, error: `there is no Lua provider for it; add ${configMapKey(provider)} to lua.providers` };
      }
      const inputText = JSON.stringify(input);
      const id = digest(digestOfScript(script) + inputText, 32);
      const result = answers?.get(id) ?? this.#results.get(id);
      if (result) used.set(id, result);
      else unknown.set(id, { script, input: JSON.parse(inputText) });
      return result ?? { ok: false, error: 'not run yet' };
    });
    return { outcome, used, unknown };
  }

  #keep(id: string, result: ScriptResult): ScriptResult {
    // The pass that tries again is due at FAILURE_KEPT_MS, and must find it gone.
    this.#results.set(id, result, !result.ok && result.transient ? { ttl: FAILURE_KEPT_MS - 1 } : {});
    return result;
  }
}
