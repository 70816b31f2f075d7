/** The ways in and out: by OIDC, with a pasted token, and signing out. */
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { z } from 'zod';
import type { Cluster } from './cluster.ts';
import { placeOf } from './origins.ts';
import { renderLogin, type LoginPage } from './page.ts';
import { Problem } from './problem.ts';
import { newAttempt, type Provider } from './provider.ts';
import { hasEnded, type Attempt, type Session, type Sessions } from './sessions.ts';

export const LONGEST_TOKEN = 24_000;
export const TOO_LONG = `The token is longer than ${LONGEST_TOKEN} characters, and would not fit in a session. Use one that names fewer groups.`;
const ENDED = 'Your session has ended. Sign in again, and you are back where you were.';
/** A renewal takes two redirects. One that is still open after this long has stranded the person at the provider. */
const RENEWAL_MS = 10_000;

const querySchema = z.object({
  next: z.unknown().optional(),
  state: z.unknown().optional(),
  out: z.unknown().optional(),
});
/** People also paste a whole header, or a token that their terminal has wrapped. */
const formSchema = z.object({
  token: z.string().transform((text) => text.replace(/^\s*(authorization:\s*)?bearer\s/i, '').replace(/\s/g, '')),
});

interface Parts {
  sessions: Sessions;
  cluster: Cluster;
  provider: Provider | undefined;
  acceptsTokens: boolean;
  log: Pick<Logger, 'info' | 'warn'>;
}

export class SignIn {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The page sends people here on any 401, so they are sent back only if the cluster accepts them. */
  async offer(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
    const { sessions, cluster } = this.#parts;
    const { next, out } = querySchema.parse(request.query);
    const session = await sessions.find(request);
    if (session && !hasEnded(session.token) && (await cluster.nameOf(session.token)))
      return reply.redirect(placeOf(next));
    if (session && (await this.#isRenewable(request, session)))
      return this.toProvider(request, reply, { user: session.user, endsAtMs: session.endsAtMs });
    sessions.end(reply);
    if (sessions.hadOne(request)) return this.show(reply, { note: ENDED });
    return this.show(reply, { note: out === undefined ? undefined : 'You have signed out.' });
  }

  async withToken(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
    if (!this.#parts.acceptsTokens) throw new Problem(403, 'This dashboard takes no pasted tokens. Use the button.');
    const token = formSchema.safeParse(request.body).data?.token ?? '';
    if (!/^[!-~]+$/.test(token)) throw new Problem(400, 'That is not a token. Paste the token, and nothing else.');
    const user = await this.#nameOf(token);
    if (!user) {
      const cause = hasEnded(token) ? 'has expired' : 'is not one that this cluster accepts';
      throw new Problem(401, `That token ${cause}. Get a new one for this cluster, and paste all of it.`);
    }
    await this.#begin(reply, { user, token, way: 'token' });
    return reply.redirect(placeOf(querySchema.parse(request.query).next), 303);
  }

  async toProvider(request: FastifyRequest, reply: FastifyReply, renews?: Attempt['renews']): Promise<FastifyReply> {
    const attempt = newAttempt(placeOf(querySchema.parse(request.query).next), renews);
    const url = await this.#provider().urlFor(attempt);
    await this.#parts.sessions.keepAttempt(reply, attempt);
    return reply.redirect(url.href);
  }

  async fromProvider(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
    const { sessions, log } = this.#parts;
    const { state } = querySchema.parse(request.query);
    const attempt = (await sessions.attempts(request)).find((each) => each.state === state);
    if (!attempt)
      throw new Problem(
        400,
        'That sign-in is over, or was not started in this browser. Allow cookies, and start again.',
      );
    sessions.dropAttempt(reply, attempt);
    const { place, renews } = attempt;
    try {
      const person = await this.#personOf(attempt, new URL(request.url, 'http://dashboard').search);
      // Nobody is signed in as another without having asked for it.
      if (renews && person.user !== renews.user) throw new Problem(401, 'The provider has signed in someone else.');
      await this.#begin(reply, person, renews?.endsAtMs);
      return reply.redirect(place);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      log.warn(`no sign-in: ${error.message}`);
      if (!renews) return this.show(reply.code(error.statusCode), { place, problem: error.message });
      sessions.end(reply);
      return this.show(reply, { place, note: ENDED });
    }
  }

  signOut(reply: FastifyReply): FastifyReply {
    this.#parts.sessions.end(reply);
    return reply.redirect('/login?out', 303);
  }

  show(reply: FastifyReply, page: Partial<LoginPage>): FastifyReply {
    const { provider, acceptsTokens } = this.#parts;
    const place = placeOf(querySchema.safeParse(reply.request.query).data?.next);
    return reply
      .type('text/html; charset=utf-8')
      .send(renderLogin({ place, provider: provider?.host, acceptsTokens, ...page }));
  }

  /** An ID token may last only minutes. No refresh token is kept: the provider is asked whether they are still signed in. */
  async #isRenewable(request: FastifyRequest, { way, token, endsAtMs }: Session): Promise<boolean> {
    if (way !== 'oidc' || !hasEnded(token)) return false;
    const attempts = await this.#parts.sessions.attempts(request);
    return !attempts.some(
      ({ renews, startedAtMs }) => renews?.endsAtMs === endsAtMs && Date.now() - startedAtMs > RENEWAL_MS,
    );
  }

  async #personOf(attempt: Attempt, query: string): Promise<Omit<Session, 'endsAtMs'>> {
    const provider = this.#provider();
    const token = await provider.idTokenOf(attempt, query);
    const user = await this.#nameOf(token);
    if (user) return { user, token, way: 'oidc' };
    throw new Problem(
      401,
      `${provider.host} knows you, but the cluster does not accept its ID token. Have the administrator check that the API ` +
        'server trusts this issuer and client, and that the token has the claim that it takes your name from.',
    );
  }

  async #nameOf(token: string): Promise<string | undefined> {
    if (token.length > LONGEST_TOKEN) throw new Problem(413, TOO_LONG);
    // Kubernetes allows a minute's leeway, and a session would be over before it began.
    return hasEnded(token) ? undefined : this.#parts.cluster.nameOf(token);
  }

  async #begin(reply: FastifyReply, person: Omit<Session, 'endsAtMs'>, endsAtMs?: number): Promise<void> {
    await this.#parts.sessions.begin(reply, person, endsAtMs);
    this.#parts.log.info({ user: person.user, way: person.way }, 'signed in');
  }

  #provider(): Provider {
    if (this.#parts.provider) return this.#parts.provider;
    throw new Problem(404, 'This dashboard has no OIDC provider. Sign in with a token.');
  }
}
