/** Serves the page and its API on this machine, with the caller's credentials. */
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import helmet, { type FastifyHelmetOptions } from '@fastify/helmet';
import fastifyStatic from '@fastify/static';
import Fastify, { type FastifyInstance, type FastifyRequest } from 'fastify';
import { ROLLOUT } from '../api/keys.ts';
import { readOnce, type Scope } from '../remote/live.ts';
import { api } from './api.ts';

const HOST = '127.0.0.1';
const MOST_BODY_BYTES = 16_384;
/** The page runs as it is written, so the build has no copy of it. */
const PAGE = fileURLToPath(new URL('../../src/dashboard/page', import.meta.url));

export async function serveDashboard(
  scope: Scope,
  port?: number,
): Promise<{ url: string; close: () => Promise<void> }> {
  // A cluster that cannot be read is an error now, and not a blank page later.
  await readOnce(scope, (reader) => reader.all(ROLLOUT));
  // The token is the first part of every path. A cookie would also go to other ports of this machine.
  const prefix = `/${randomBytes(24).toString('base64url')}/`;
  const app = Fastify({ bodyLimit: MOST_BODY_BYTES, forceCloseConnections: true });
  await app.register(helmet, securityHeaders());
  app.addHook('onRequest', async (request, reply) => {
    reply.raw.setHeader('cache-control', 'no-store');
    const error = whyRefused(request, prefix);
    if (error) await reply.code(403).send({ error });
  });
  await servePage(app, prefix);
  await app.register(api, { prefix: `${prefix}api`, scopeOf: () => scope });
  const origin = await app.listen({ host: HOST, port }).catch((error: NodeJS.ErrnoException) => {
    throw new Error(`cannot listen on ${HOST}:${port} (${error.code}); choose another --port, or 0 for any`);
  });
  return { url: origin + prefix, close: () => app.close() };
}

function securityHeaders(): FastifyHelmetOptions {
  const page = readFileSync(join(PAGE, 'index.html'), 'utf8');
  const importMap = /<script type="importmap">(.*?)<\/script>/s.exec(page)?.[1] ?? '';
  // Browsers hash the text with its line ends normalised.
  const hash = createHash('sha256').update(importMap.replaceAll('\r\n', '\n')).digest('base64');
  const [none, self] = ["'none'", "'self'"];
  const directives = {
    defaultSrc: none,
    scriptSrc: [self, `'sha256-${hash}'`],
    styleSrc: self,
    imgSrc: self,
    connectSrc: self,
    baseUri: none,
    formAction: self,
    frameAncestors: none,
  };
  // Under no-referrer a browser may send a null Origin, which is refused.
  return {
    contentSecurityPolicy: { useDefaults: false, directives },
    referrerPolicy: { policy: 'same-origin' },
    hsts: false,
  };
}

async function servePage(app: FastifyInstance, prefix: string): Promise<void> {
  const { resolve } = createRequire(import.meta.url);
  const libraries = { 'preact.js': resolve('preact'), 'htm.js': resolve('htm').replace(/\.js$/, '.mjs') };
  await app.register(fastifyStatic, { root: PAGE, prefix, cacheControl: false });
  for (const [name, file] of Object.entries(libraries)) {
    app.get(prefix + name, (_request, reply) => reply.sendFile(basename(file), dirname(file)));
  }
}

function whyRefused({ headers: { host, origin }, socket, url }: FastifyRequest, prefix: string): string | undefined {
  const isOurs = [HOST, 'localhost'].some((name) => host === new URL(`http://${name}:${socket.localPort}`).host);
  if (!isOurs || (origin !== undefined && origin !== `http://${host}`))
    return 'foreign Host or Origin; open the URL that sluice dashboard printed';
  const given = Buffer.from(url).subarray(0, prefix.length);
  const matches = given.length === prefix.length && timingSafeEqual(given, Buffer.from(prefix));
  return matches ? undefined : 'missing or wrong token; open the URL that sluice dashboard printed';
}
