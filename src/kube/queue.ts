import { SYSTEM_CLOCK, type Clock } from './clock.ts';
import { waitAfter } from './errors.ts';

const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 10_000;

export interface WorkQueueOptions {
  workers: number;
  /** One pass. Returns when to run again, in ms since the epoch; that replaces the key's earlier timer. */
  handle: (key: string) => Promise<number | undefined>;
  onError: (error: unknown, key: string) => void;
  clock?: Clock;
}

export interface AddOptions {
  /** It goes ahead of the others. */
  urgent?: boolean;
  /** It waits so long, unless the key has a pass for another reason first. */
  withinMs?: number;
}

/** Runs one pass per key at a time. A key added during its pass runs once more afterwards. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #clock: Clock;
  readonly #urgent = new Set<string>();
  readonly #ordinary = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #cancelTimer = new Map<string, () => void>();
  readonly #cancelWait = new Map<string, () => void>();
  readonly #retryMs = new Map<string, number>();
  #dispatchDue = false;
  #stopped = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
    this.#clock = options.clock ?? SYSTEM_CLOCK;
  }

  /** How many keys wait for a worker. */
  get depth(): number {
    return this.#urgent.size + this.#ordinary.size;
  }

  add(key: string, { urgent = false, withinMs }: AddOptions = {}): void {
    if (this.#stopped || this.#urgent.has(key)) return;
    if (withinMs) return this.#addLater(key, withinMs);
    this.#cancelWait.get(key)?.();
    this.#cancelWait.delete(key);
    if (urgent) this.#ordinary.delete(key);
    (urgent ? this.#urgent : this.#ordinary).add(key);
    this.#dispatchSoon();
  }

  /** Drops what waits, and resolves when the running passes have ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#urgent.clear();
    this.#ordinary.clear();
    await Promise.all(this.#running.values());
    for (const cancel of [...this.#cancelTimer.values(), ...this.#cancelWait.values()]) cancel();
  }

  #addLater(key: string, delayMs: number): void {
    if (this.#ordinary.has(key) || this.#cancelWait.has(key)) return;
    const cancel = this.#clock.after(delayMs, () => this.add(key));
    this.#cancelWait.set(key, cancel);
  }

  /** One pass starts in each turn of the event loop, so admission and the lease never wait behind a row of plans. */
  #dispatchSoon(): void {
    if (this.#dispatchDue) return;
    this.#dispatchDue = true;
    this.#clock.soon(() => {
      this.#dispatchDue = false;
      const key = this.#running.size < this.#options.workers ? this.#take() : undefined;
      if (key === undefined) return;
      const pass = this.#run(key).finally(() => {
        this.#running.delete(key);
        this.#dispatchSoon();
      });
      this.#running.set(key, pass);
      this.#dispatchSoon();
    });
  }

  #take(): string | undefined {
    for (const waiting of [this.#urgent, this.#ordinary]) {
      for (const key of waiting) if (!this.#running.has(key) && waiting.delete(key)) return key;
    }
    return undefined;
  }

  async #run(key: string): Promise<void> {
    try {
      const againAtMs = await this.#options.handle(key);
      this.#retryMs.delete(key);
      this.#setTimer(key, againAtMs === undefined ? undefined : againAtMs - this.#clock.nowMs());
    } catch (error) {
      const retryMs = this.#retryMs.get(key) ?? FIRST_RETRY_MS;
      this.#retryMs.set(key, Math.min(retryMs * 2, LAST_RETRY_MS));
      this.#setTimer(key, waitAfter(error, retryMs));
      this.#options.onError(error, key);
    }
  }

  #setTimer(key: string, delayMs: number | undefined): void {
    this.#cancelTimer.get(key)?.();
    this.#cancelTimer.delete(key);
    if (delayMs === undefined) return;
    const wake = (): void => {
      this.#cancelTimer.delete(key);
      this.add(key);
    };
    this.#cancelTimer.set(key, this.#clock.after(delayMs, wake));
  }
}
