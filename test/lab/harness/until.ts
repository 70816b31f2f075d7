import { setTimeout as sleep } from 'node:timers/promises';
import { inspect, isDeepStrictEqual } from 'node:util';

export interface UntilOptions<T> {
  /** Wait for a value that passes this test, rather than for any truthy one. */
  accept?: (value: T) => unknown;
  /** Wait for a value that is deeply equal to this one. */
  equals?: unknown;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** Calls `probe` until it gives the awaited value, and returns that. A probe that throws is tried again. */
export async function until<T>(
  description: string,
  probe: () => T | Promise<T>,
  options: UntilOptions<T> = {},
): Promise<NonNullable<T>> {
  const { timeoutMs = 60_000, signal } = options;
  const accept = 'equals' in options ? (value: T) => isDeepStrictEqual(value, options.equals) : options.accept;
  const deadlineMs = Date.now() + timeoutMs;
  for (let pauseMs = 50; ; pauseMs = Math.min(pauseMs * 1.5, 400)) {
    signal?.throwIfAborted();
    let describeLast: () => string;
    try {
      const value = await probe();
      if (accept ? accept(value) : value) return value as NonNullable<T>;
      describeLast = () => `Last value: ${inspect(value, { depth: 6, breakLength: 120 })}`;
    } catch (error) {
      describeLast = () => `Last error: ${(error as Error).message}`;
    }
    if (Date.now() > deadlineMs) throw new Error(`Waited ${timeoutMs} ms for ${description}.\n${describeLast()}`);
    await sleep(pauseMs);
  }
}
