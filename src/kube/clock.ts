/** The time that caches and queues go by. The simulator gives them a virtual one. */
export interface Clock {
  nowMs(): number;
  /** Returns the function that cancels the timer. */
  after(delayMs: number, run: () => void): () => void;
  /** In the next turn of the event loop. */
  soon(run: () => void): void;
}

/** Node runs a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const SYSTEM_CLOCK: Clock = {
  nowMs: () => Date.now(),
  after(delayMs, run) {
    const timer = setTimeout(run, Math.min(Math.max(delayMs, 0), LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
  soon: (run) => void setImmediate(run),
};
