/** Who is signed in, and who is on the way to it. Both are kept in the person's own browser. */
import type { FastifyReply, FastifyRequest } from 'fastify';
import { decodeJwt } from 'jose';
import { z } from 'zod';
import type { SealedCookies } from './cookies.ts';
import type { Settings } from './settings.ts';

const SESSION = 'session';
const ATTEMPT = 'attempt-';
const ATTEMPT_SECONDS = 600;
/** Each click that comes to nothing leaves one, and a proxy refuses a request with too many cookies. */
const MOST_ATTEMPTS = 5;
/** A session's cookie is kept for a day after its end, so that the person can be told why they must sign in. */
const AFTER_END_SECONDS = 86_400;

const sessionSchema = z.object({
  /** As the cluster knows them. */
  user: z.string(),
  token: z.string().min(1),
  way: z.enum(['oidc', 'token']),
  endsAtMs: z.number(),
});
export type Session = z.infer<typeof sessionSchema>;

/** A sign-in at the provider that has yet to come back. */
const attemptSchema = z.object({
  state: z.string(),
  nonce: z.string(),
  verifier: z.string(),
  place: z.string(),
  /** The session whose ID token has ended, if this is to get it another. */
  renews: sessionSchema.pick({ user: true, endsAtMs: true }).optional(),
  startedAtMs: z.number(),
});
export type Attempt = z.infer<typeof attemptSchema>;

/** Only the cluster knows when a token ends that is no JWT. */
export function hasEnded(token: string): boolean {
  try {
    return (decodeJwt(token).exp ?? Infinity) * 1000 <= Date.now();
  } catch {
    return false;
  }
}

export class Sessions {
  readonly #cookies: SealedCookies;
  readonly #settings: Pick<Settings, 'oidc' | 'acceptsTokens' | 'sessionSeconds'>;

  constructor(cookies: SealedCookies, settings: Settings) {
    this.#cookies = cookies;
    this.#settings = settings;
  }

  /** Its token may have ended. A way of signing in that has been turned off takes its sessions with it. */
  async find(request: FastifyRequest): Promise<Session | undefined> {
    const session = await this.#cookies.read(request, SESSION, sessionSchema);
    const isOffered = session?.way === 'oidc' ? this.#settings.oidc !== undefined : this.#settings.acceptsTokens;
    return isOffered ? session : undefined;
  }

  hadOne(request: FastifyRequest): boolean {
    return this.#cookies.namesIn(request).includes(SESSION);
  }

  begin(reply: FastifyReply, person: Omit<Session, 'endsAtMs'>, endsAtMs?: number): Promise<void> {
    const { sessionSeconds } = this.#settings;
    const session = { ...person, endsAtMs: endsAtMs ?? Date.now() + sessionSeconds * 1000 };
    return this.#cookies.write(reply, SESSION, session, sessionSeconds + AFTER_END_SECONDS);
  }

  end(reply: FastifyReply): void {
    this.#cookies.clear(reply, SESSION);
  }

  /** Each has a cookie of its own, so that several tabs can sign in at once. */
  async keepAttempt(reply: FastifyReply, attempt: Attempt): Promise<void> {
    const newestFirst = (await this.attempts(reply.request)).sort((a, b) => b.startedAtMs - a.startedAtMs);
    for (const old of newestFirst.slice(MOST_ATTEMPTS - 1)) this.dropAttempt(reply, old);
    const value = { ...attempt, endsAtMs: attempt.startedAtMs + ATTEMPT_SECONDS * 1000 };
    return this.#cookies.write(reply, ATTEMPT + attempt.state, value, ATTEMPT_SECONDS);
  }

  async attempts(request: FastifyRequest): Promise<Attempt[]> {
    const names = this.#cookies.namesIn(request).filter((name) => name.startsWith(ATTEMPT));
    const attempts = await Promise.all(names.map((name) => this.#cookies.read(request, name, attemptSchema)));
    return attempts.filter((attempt) => attempt !== undefined);
  }

  dropAttempt(reply: FastifyReply, { state }: Attempt): void {
    this.#cookies.clear(reply, ATTEMPT + state);
  }
}
