/** Serves the page and its API on this machine, with the caller's credentials. */
import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { ROLLOUT } from '../api/keys.ts';
import { readOnce, type Scope } from '../remote/live.ts';
import { api } from './api.ts';
import { createApp, servePage } from './site.ts';

const HOST = '127.0.0.1';

export async function serveDashboard(
  scope: Scope,
  port?: number,
): Promise<{ url: string; close: () => Promise<void> }> {
  // A cluster that cannot be read is an error now, and not a blank page later.
  await readOnce(scope, (reader) => reader.all(ROLLOUT));
  // The token is the first part of every path. A cookie would also go to other ports of this machine.
  const prefix = `/${randomBytes(24).toString('base64url')}/`;
  const app = await createApp();
  app.addHook('onRequest', async (request, reply) => {
    const error = whyRefused(request, prefix);
    // As plain text, since a person who reloads the page after a restart reads it.
    if (error) await reply.code(403).send(error);
  });
  await servePage(app, prefix);
  await app.register(api, { prefix: `${prefix}api`, scopeOf: () => scope });
  const origin = await app.listen({ host: HOST, port }).catch((error: NodeJS.ErrnoException) => {
    throw new Error(`cannot listen on ${HOST}:${port} (${error.code}); choose another --port, or 0 for any`);
  });
  return { url: origin + prefix, close: () => app.close() };
}

function whyRefused({ headers: { host, origin }, socket, url }: FastifyRequest, prefix: string): string | undefined {
  const isOurs = [HOST, 'localhost'].some((name) => host === new URL(`http://${name}:${socket.localPort}`).host);
  if (!isOurs || (origin !== undefined && origin !== `http://${host}`))
    return 'foreign Host or Origin; open the URL that sluice dashboard printed';
  const given = Buffer.from(url).subarray(0, prefix.length);
  const matches = given.length === prefix.length && timingSafeEqual(given, Buffer.from(prefix));
  return matches
    ? undefined
    : 'this address has a wrong token, or one from before a restart; open the URL that sluice dashboard printed';
}
