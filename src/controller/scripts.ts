/** Lets the planner, which cannot wait, use scripts, which run in another thread. */
import type { Cluster } from '../api/cluster.ts';
import { digest } from '../api/json.ts';
import { configMapKey, findScript } from '../lua/providers.ts';
import type { ScriptCall, ScriptResult } from '../api/script.ts';

const MOST_RESULTS = 2000;
/** For a failure of the sandbox. A script's own would only happen again. */
export const FAILURE_KEPT_MS = 30_000;

export class Scripts {
  readonly #run: (call: ScriptCall) => Promise<ScriptResult>;
  readonly #results = new Map<string, { result: ScriptResult; expiresAtMs: number }>();

  constructor(run: (call: ScriptCall) => Promise<ScriptResult>) {
    this.#run = run;
  }

  /** Runs `work` until it asks for no result that is still unknown. `sources` gives the ConfigMap's data. */
  async resolve<T>(sources: () => Record<string, string>, work: (runScript: Cluster['runScript']) => T): Promise<T> {
    const answers = new Map<string, ScriptResult>();
    for (;;) {
      const unknown = new Map<string, ScriptCall>();
      const outcome = work((provider, input) => {
        const script = findScript(provider, sources());
        if (!script)
          return {
            ok: false,
            error: `there is no Lua provider for it; add ${configMapKey(provider)} to lua.providers`,
          };
        const call = JSON.stringify({ script, input });
        const id = digest(call, 32);
        const result = answers.get(id) ?? this.#recall(id);
        if (!result) unknown.set(id, JSON.parse(call));
        return result ?? { ok: false, error: 'not run yet' };
      });
      if (unknown.size === 0) return outcome;
      for (const [id, call] of unknown) answers.set(id, this.#keep(id, await this.#run(call)));
    }
  }

  #recall(id: string): ScriptResult | undefined {
    const entry = this.#results.get(id);
    return entry && entry.expiresAtMs > Date.now() ? entry.result : undefined;
  }

  #keep(id: string, result: ScriptResult): ScriptResult {
    const [oldest] = this.#results.keys();
    if (oldest !== undefined && this.#results.size >= MOST_RESULTS) this.#results.delete(oldest);
    this.#results.set(id, {
      result,
      expiresAtMs: !result.ok && result.transient ? Date.now() + FAILURE_KEPT_MS : Infinity,
    });
    return result;
  }
}
