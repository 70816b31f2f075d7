// Counts the work and the memory of the running call. Nothing here looks at a clock or at the heap, so a script stops
// at the same point on every machine, however busy it is.
import { MEMORY_LIMIT_MIB, STEP_LIMIT } from './limits.ts';

const TOO_LONG = `took more than ${STEP_LIMIT / 1e6} million steps; look for an endless loop or a slow pattern`;
const TOO_BIG =
  `used more than its memory limit (${MEMORY_LIMIT_MIB} MiB, discarded values included); ` +
  'look for a table or string that keeps growing';
/** Copying, comparing and searching bytes is done by the machine, many at a time. */
const BYTES_PER_STEP = 64;

class Meter {
  /** The limit that the call has broken, as a message. */
  broken: string | undefined;
  /** fengari's cache of its own strings. One that outlived the call would make the next call cheaper. */
  literals: Record<string, Uint8Array> = {};
  #stepsLeft = STEP_LIMIT;
  #bytesLeft = MEMORY_LIMIT_MIB * 2 ** 20;

  reset(): void {
    this.broken = undefined;
    this.literals = {};
    this.#stepsLeft = STEP_LIMIT;
    this.#bytesLeft = MEMORY_LIMIT_MIB * 2 ** 20;
  }

  step(count = 1): void {
    this.#stepsLeft -= count;
    if (this.#stepsLeft < 0) this.#stop(TOO_LONG);
  }

  scan(bytes: number): void {
    this.step(Math.floor(bytes / BYTES_PER_STEP));
  }

  /** Called first, so that what is too large is never made. */
  allocate(bytes: number): void {
    this.#bytesLeft -= bytes;
    if (this.#bytesLeft < 0) this.#stop(TOO_BIG);
  }

  /** Every later step throws too, so a `pcall` that catches this cannot go on. */
  #stop(limit: string): never {
    this.#stepsLeft = -1;
    this.broken ??= limit;
    throw new Error(this.broken);
  }
}

export const meter = new Meter();
