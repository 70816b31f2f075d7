import { sandboxFailure } from './failure.ts';
import type { ScriptCall, ScriptResult } from '../api/script.ts';
import { Thread } from './thread.ts';

const MAX_THREADS = 4;
/** Fewer than all, so that a script that loops leaves threads for the others however often it is called. */
const MAX_THREADS_PER_SCRIPT = 2;
/** A sound call takes a few milliseconds. Nothing queues behind one that has taken this long. */
const SLOW_AFTER_MS = 100;
const CLOSED = 'the sandbox is closed';

interface Job {
  call: ScriptCall;
  resolve: (result: ScriptResult) => void;
  slow: boolean;
}

/** Runs scripts within limits on time and memory: on one thread, and on more only while calls are slow. */
export class Sandbox {
  readonly #waiting = new Set<Job>();
  readonly #running = new Map<Thread, Job>();
  #idle: Thread | undefined;
  #closed = false;

  /** Never rejects. Time in the queue does not count against the script. */
  run(call: ScriptCall): Promise<ScriptResult> {
    if (this.#closed) return Promise.resolve(sandboxFailure(call.script, CLOSED));
    return new Promise((resolve) => {
      this.#waiting.add({ call, resolve, slow: false });
      this.#dispatch();
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const { call, resolve } of this.#waiting) resolve(sandboxFailure(call.script, CLOSED));
    this.#waiting.clear();
    await Promise.all([this.#idle?.stop(CLOSED), ...[...this.#running.keys()].map((thread) => thread.stop(CLOSED))]);
  }

  #dispatch(): void {
    const running = [...this.#running.values()];
    // A thread takes long to start, and calls must not queue behind that while another is idle.
    const hasThread = this.#idle?.alive || running.every((job) => job.slow);
    if (running.length >= MAX_THREADS || !hasThread) return;
    const threadsOf = ({ call }: Job): number =>
      running.filter((job) => job.call.script.name === call.script.name).length;
    const waiting = running.length > 0 ? [...this.#waiting].sort((a, b) => threadsOf(a) - threadsOf(b)) : this.#waiting;
    const [next] = waiting;
    if (!next || threadsOf(next) >= MAX_THREADS_PER_SCRIPT) return;
    this.#waiting.delete(next);
    void this.#execute(next)
      .catch((error: Error) => sandboxFailure(next.call.script, `the sandbox could not start: ${error.message}`))
      .then(next.resolve)
      .finally(() => this.#dispatch());
  }

  async #execute(job: Job): Promise<ScriptResult> {
    const thread = this.#idle?.alive ? this.#idle : new Thread();
    this.#idle = undefined;
    this.#running.set(thread, job);
    const timer = setTimeout(() => {
      job.slow = true;
      this.#dispatch();
    }, SLOW_AFTER_MS);
    const result = await thread.run(job.call);
    clearTimeout(timer);
    this.#running.delete(thread);
    this.#release(thread);
    return result;
  }

  #release(thread: Thread): void {
    if (this.#idle?.alive) void thread.stop('one idle thread is enough');
    else this.#idle = thread;
  }
}
