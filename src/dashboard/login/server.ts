/** The shared dashboard. It has no identity of its own, and without a session it serves only the way to one. */
import cookie from '@fastify/cookie';
import formBody from '@fastify/formbody';
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { listen } from '../../controller/ports.ts';
import { api } from '../api.ts';
import { createApp, servePage } from '../site.ts';
import { Cluster } from './cluster.ts';
import { SealedCookies } from './cookies.ts';
import { isForeign, ownOrigin, placeOf } from './origins.ts';
import { Problem } from './problem.ts';
import { CALLBACK_PATH, Provider } from './provider.ts';
import { hasEnded, Sessions, type Session } from './sessions.ts';
import type { Settings } from './settings.ts';
import { LONGEST_TOKEN, SignIn, TOO_LONG } from './sign-in.ts';

const OPEN_FILES = ['/login.css', '/icon.svg'];
/** These answer at any address, as the kubelet's probes need. */
const UNGUARDED = ['/healthz', '/readyz', ...OPEN_FILES];
/** Every other route needs one. */
const WITHOUT_SESSION = ['/login', '/login/oidc', CALLBACK_PATH, '/logout'];

const NO_SESSION = 'You are not signed in, or your session has ended. Sign in again.';
const UNKNOWN_ADDRESS =
  'The dashboard does not know this address as its own. Have the administrator set dashboard.url in the chart’s values.';

type OnError = (error: FastifyError, request: FastifyRequest, reply: FastifyReply) => FastifyReply;
type Log = Pick<Logger, 'info' | 'warn' | 'error'>;

export async function serveSharedDashboard(settings: Settings, log: Log): Promise<FastifyInstance> {
  const { url, oidc, acceptsTokens } = settings;
  const cookies = new SealedCookies(settings.keyFile, url?.protocol === 'https:');
  const sessions = new Sessions(cookies, settings);
  const cluster = new Cluster(settings);
  const provider = oidc && url && new Provider(oidc, url);
  const signIn = new SignIn({ sessions, cluster, provider, acceptsTokens, log });

  const app = await createApp();
  await app.register(cookie);
  app.addHook('onClose', async () => cluster.close());
  const onRefused: OnError = (error, _request, reply) => refuse(reply, asProblem(error, log), signIn);
  app.setErrorHandler(onRefused);
  app.setNotFoundHandler((_request, reply) =>
    reply.code(404).send({ error: 'There is nothing at this address. The dashboard is at /.' }),
  );
  const sessionOf = guard(app, { url, sessions, onRefused });

  app.get('/healthz', async () => 'ok\n');
  app.get('/readyz', () => cookies.key().then(() => 'ok\n'));
  await servePage(app, '/');
  for (const path of OPEN_FILES) app.get(path, (_request, reply) => reply.sendFile(path));
  await app.register(async (forms) => {
    // Here alone, so that the API takes no form.
    await forms.register(formBody, { bodyLimit: 2 * LONGEST_TOKEN });
    forms.post('/login', (request, reply) => signIn.withToken(request, reply));
    forms.post('/logout', (_request, reply) => signIn.signOut(reply));
  });
  app.get('/login', (request, reply) => signIn.offer(request, reply));
  app.get('/login/oidc', (request, reply) => signIn.toProvider(request, reply));
  app.get(CALLBACK_PATH, (request, reply) => signIn.fromProvider(request, reply));
  app.get('/api/session', async (request) => ({ user: sessionOf(request).user }));
  await app.register(api, {
    prefix: '/api',
    scopeOf: (request) => ({ client: cluster.clientOf(sessionOf(request).token), namespace: undefined }),
  });

  await app.ready();
  await listen(app.server, settings.bindAddress, settings.port, '--port');
  return app;
}

/** Checks every request before its body is read, and gives the way to its session. */
function guard(
  app: FastifyInstance,
  { url, sessions, onRefused }: { url: URL | undefined; sessions: Sessions; onRefused: OnError },
): (request: FastifyRequest) => Session {
  const admitted = new WeakMap<FastifyRequest, Session>();
  const admit = async (request: FastifyRequest): Promise<void> => {
    const route = request.routeOptions.url ?? '';
    if (UNGUARDED.includes(route)) return;
    const own = ownOrigin(url, request.headers);
    if (!own) throw new Problem(421, UNKNOWN_ADDRESS);
    if (isForeign(request.method, request.headers, own))
      throw new Problem(
        403,
        `That request did not come from the dashboard’s own page, so nothing was done. Open ${own}/.`,
      );
    if (WITHOUT_SESSION.includes(route)) return;
    const session = await sessions.find(request);
    if (!session || hasEnded(session.token)) throw new Problem(401, NO_SESSION);
    admitted.set(request, session);
  };
  // Answered here, since a thrown error would go to the API's own handler.
  app.addHook('onRequest', (request, reply, goOn) => {
    admit(request).then(
      () => goOn(),
      (error: FastifyError) => void onRefused(error, request, reply),
    );
  });
  return (request) => {
    const session = admitted.get(request);
    if (!session) throw new Problem(401, NO_SESSION);
    return session;
  };
}

function asProblem(error: FastifyError, log: Log): Problem {
  if (error instanceof Problem) return error;
  if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE') return new Problem(413, TOO_LONG);
  if (error.statusCode && error.statusCode < 500)
    return new Problem(error.statusCode, `The request is not valid: ${error.message}. Reload the page.`);
  log.error({ err: error }, 'cannot answer a request');
  return new Problem(
    500,
    'The dashboard has met a fault of its own. Try again, or have the administrator read its log.',
  );
}

function refuse(reply: FastifyReply, { statusCode, message }: Problem, signIn: SignIn): FastifyReply {
  const { url, routeOptions } = reply.request;
  if (url.startsWith('/api/') || routeOptions.url === '/readyz') return reply.code(statusCode).send({ error: message });
  if (statusCode === 401 && !WITHOUT_SESSION.includes(routeOptions.url ?? ''))
    return reply.redirect(`/login?next=${encodeURIComponent(placeOf(url))}`);
  // Nobody is asked for a token at an address that may have no TLS.
  return signIn.show(reply.code(statusCode), { problem: message, ...(statusCode === 421 && { acceptsTokens: false }) });
}
