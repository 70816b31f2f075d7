/** What the dashboard on a laptop and the shared one have in common: the page's files, and the headers of every answer. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import helmet, { type FastifyHelmetOptions } from '@fastify/helmet';
import fastifyStatic from '@fastify/static';
import Fastify, { type FastifyInstance } from 'fastify';

const MOST_BODY_BYTES = 16_384;
/** Node's own 16 KiB would not hold the cookies of someone who is in many groups. */
const MOST_HEADER_BYTES = 65_536;
const REQUEST_TIMEOUT_MS = 30_000;
/** The page runs as it is written, so the build has no copy of it. */
const PAGE = fileURLToPath(new URL('../../src/dashboard/page', import.meta.url));

export async function createApp(): Promise<FastifyInstance> {
  const app = Fastify({
    bodyLimit: MOST_BODY_BYTES,
    http: { maxHeaderSize: MOST_HEADER_BYTES },
    requestTimeout: REQUEST_TIMEOUT_MS,
    forceCloseConnections: true,
  });
  await app.register(helmet, securityHeaders());
  app.addHook('onRequest', async (_request, reply) => void reply.raw.setHeader('cache-control', 'no-store'));
  return app;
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

export async function servePage(app: FastifyInstance, prefix: string): Promise<void> {
  const { resolve } = createRequire(import.meta.url);
  const libraries = { 'preact.js': resolve('preact'), 'htm.js': resolve('htm').replace(/\.js$/, '.mjs') };
  await app.register(fastifyStatic, { root: PAGE, prefix, cacheControl: false });
  for (const [name, file] of Object.entries(libraries)) {
    app.get(prefix + name, (_request, reply) => reply.sendFile(basename(file), dirname(file)));
  }
}
