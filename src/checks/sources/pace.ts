/** Keeps all the checks of one source within its rate limit. Each waits its turn, and no other source waits with it. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { HttpReply } from '../http.ts';

const PAUSE_SECONDS = 30;
const LONGEST_PAUSE_SECONDS = 600;
const DAY_SECONDS = 86_400;

/** Retry-After is seconds or a date. Datadog sends only X-RateLimit-Reset, in seconds; others put a time there, in various units. */
function askedPause({
  'retry-after': after = '',
  'x-ratelimit-reset': reset,
}: HttpReply['headers']): number | undefined {
  const untilDate = after.endsWith('GMT') ? (Date.parse(after) - Date.now()) / 1000 : NaN;
  const untilReset = Number(reset) <= DAY_SECONDS ? Number(reset) : NaN;
  return [Number(after), untilDate, untilReset].find((seconds) => seconds > 0);
}

export class Pace {
  /** Both are by the name of the source. */
  readonly #nextTurnMs = new Map<string, number>();
  readonly #pausedUntilMs = new Map<string, number>();

  /** Resolves when so many requests may be sent. Throws while the source has asked for a pause. */
  async turn(source: string, requests: number, perMinute: number | undefined, signal: AbortSignal): Promise<void> {
    this.#refuseIfPaused(source);
    if (!perMinute) return;
    const turnMs = Math.max(Date.now(), this.#nextTurnMs.get(source) ?? 0);
    this.#nextTurnMs.set(source, turnMs + (requests * 60_000) / perMinute);
    await sleep(turnMs - Date.now(), undefined, { signal });
    this.#refuseIfPaused(source);
  }

  /** Throws if the reply says that there were too many requests. */
  heed(source: string, { code, headers }: HttpReply): void {
    if (code !== 429) return;
    const seconds = Math.min(askedPause(headers) ?? PAUSE_SECONDS, LONGEST_PAUSE_SECONDS);
    this.#pausedUntilMs.set(source, Date.now() + seconds * 1000);
    this.#refuseIfPaused(source);
  }

  #refuseIfPaused(source: string): void {
    const untilMs = this.#pausedUntilMs.get(source) ?? 0;
    if (untilMs <= Date.now()) return;
    throw new Error(
      `it has had too many requests, and gets none until ${new Date(untilMs).toISOString()}; lower its requestsPerMinute`,
    );
  }
}
