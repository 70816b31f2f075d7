import { Worker } from 'node:worker_threads';
import { sandboxFailure } from './failure.ts';
import { CPU_BACKSTOP_SECONDS, HEAP_BACKSTOP_MIB } from './limits.ts';
import type { ScriptCall, ScriptResult } from '../api/script.ts';

// Node 20 cannot run TypeScript, so this leads to the compiled file from src/ as well as from dist/.
const WORKER_URL = new URL('../../dist/lua/worker.js', import.meta.url);
const CPU_CHECK_MS = 1000;

/** Of the whole process, since Node 20 has no figure for one thread. A running call gets its share of it. */
function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** One worker thread, for one call at a time. It outlives a script that breaks a limit. */
export class Thread {
  alive = true;
  readonly #worker = new Worker(WORKER_URL, {
    env: {},
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: HEAP_BACKSTOP_MIB, maxYoungGenerationSizeMb: 8 },
  });
  #onEnd: ((cause: string) => void) | undefined;

  constructor() {
    this.#worker.on('error', (error) => void this.stop(`the sandbox failed: ${error.message}`));
    this.#worker.on('exit', (code) => void this.stop(`the sandbox exited with code ${code}`));
  }

  async run(call: ScriptCall): Promise<ScriptResult> {
    const limit = cpuSeconds() + CPU_BACKSTOP_SECONDS;
    const watchdog = setInterval(() => {
      if (cpuSeconds() > limit) void this.stop(`the sandbox gave no answer in ${CPU_BACKSTOP_SECONDS} s of CPU time`);
    }, CPU_CHECK_MS);
    this.#worker.ref();
    try {
      return await new Promise<ScriptResult>((resolve, reject) => {
        this.#onEnd = (cause) => reject(new Error(cause));
        this.#worker.once('message', resolve).postMessage(call);
      });
    } catch (error) {
      void this.stop('the call failed');
      return sandboxFailure(call.script, (error as Error).message);
    } finally {
      clearInterval(watchdog);
      if (this.alive) this.#worker.unref();
    }
  }

  async stop(cause: string): Promise<void> {
    this.alive = false;
    this.#onEnd?.(cause);
    await this.#worker.terminate();
  }
}
