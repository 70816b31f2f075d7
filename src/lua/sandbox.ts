import { sandboxFailure } from './failure.ts';
import type { RunOptions, ScriptCall, ScriptResult, Urgency } from '../api/script.ts';
import { Thread } from './thread.ts';
import { Turns } from './turns.ts';

/** A thread takes long to start, so those that were needed side by side stay for a while. */
const SPARE_THREADS_KEPT_MS = 60_000;
const CLOSED = 'the sandbox is closed';

interface Job {
  call: ScriptCall;
  resolve: (result: ScriptResult) => void;
}

/**
 * Runs scripts off the main thread, one call of each urgency at a time. A call therefore never waits for a less urgent
 * one, not even one that has started. Within an urgency the scripts take turns.
 */
export class Sandbox {
  /** An urgency is here for as long as it has calls to run. */
  readonly #queues = new Map<Urgency, Turns<Job>>();
  readonly #busy = new Set<Thread>();
  #idle: Thread[] = [];
  #spareTimer: NodeJS.Timeout | undefined;
  #closed = false;

  /** Never rejects. */
  run(call: ScriptCall, { urgency = 'idle', signal }: RunOptions = {}): Promise<ScriptResult> {
    return new Promise((resolve) => {
      const job = { call, resolve };
      const served = this.#queues.get(urgency);
      const queue = served ?? new Turns<Job>();
      queue.add(call.script.name, job);
      signal?.addEventListener('abort', () => {
        if (queue.delete(call.script.name, job)) resolve(sandboxFailure(call.script, 'the call was withdrawn'));
      });
      if (!served) void this.#serve(urgency, queue);
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#idle, ...this.#busy].map((thread) => thread.stop(CLOSED)));
  }

  async #serve(urgency: Urgency, queue: Turns<Job>): Promise<void> {
    this.#queues.set(urgency, queue);
    for (let job = queue.take(); job; job = queue.take()) job.resolve(await this.#execute(job.call));
    this.#queues.delete(urgency);
  }

  async #execute(call: ScriptCall): Promise<ScriptResult> {
    if (this.#closed) return sandboxFailure(call.script, CLOSED);
    let thread: Thread;
    try {
      thread = this.#takeThread();
    } catch (error) {
      return sandboxFailure(call.script, `the sandbox could not start: ${(error as Error).message}`);
    }
    const result = await thread.run(call);
    this.#busy.delete(thread);
    this.#idle.push(thread);
    return result;
  }

  #takeThread(): Thread {
    this.#idle = this.#idle.filter(({ alive }) => alive);
    const thread = this.#idle.pop() ?? new Thread();
    this.#busy.add(thread);
    if (this.#busy.size > 1) this.#stopSparesLater();
    return thread;
  }

  #stopSparesLater(): void {
    clearTimeout(this.#spareTimer);
    this.#spareTimer = setTimeout(() => {
      if (this.#busy.size > 1) return this.#stopSparesLater();
      for (const spare of this.#idle.splice(1 - this.#busy.size)) void spare.stop('one thread is enough');
    }, SPARE_THREADS_KEPT_MS).unref();
  }
}
