/** What the page reads, and what its buttons do. Every request is served with the client of whoever made it. */
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { RELEASE_VERBS } from '../api/requests.ts';
import { isStatus } from '../kube/errors.ts';
import { ask, setImages, setPaused, undo } from '../remote/actions.ts';
import { explain } from '../remote/explain.ts';
import { follow, type Reader, type Scope } from '../remote/live.ts';
import { overviews, viewOf, type Overview, type View } from '../remote/view.ts';

export interface ApiOptions {
  /**
   * The client of the person who made the request, and the one namespace that the dashboard covers, if it has one.
   * The page asks about once a second, and watches are kept for each `Client` object while it is in use. So give the
   * same object for the same credentials, and never for different ones. An error with `statusCode` 401 sends the page to `login`.
   */
  scopeOf: (request: FastifyRequest) => Access | Promise<Access>;
}
type Access = Pick<Scope, 'client' | 'namespace'>;

const rolloutSchema = z.object({ namespace: z.string().min(1).max(63), name: z.string().min(1).max(253) });
const actionSchema = z.object({
  verb: z.enum([...RELEASE_VERBS, 'pause', 'resume', 'undo', 'set-image']),
  turn: z.int(),
  revision: z.int().optional(),
  images: z.array(z.string()).optional(),
});
export type Action = z.infer<typeof actionSchema>;
export type Update = { list?: Overview[]; namespace?: string; view?: View; error?: string };

/** A Fastify plugin, to be registered with the prefix `api` beside the page. */
export async function api(app: FastifyInstance, { scopeOf }: ApiOptions): Promise<void> {
  app.setErrorHandler((error: Error & { statusCode?: number }, _request, reply) =>
    reply
      .code(error.statusCode === 401 || isStatus(error, 401) ? 401 : 400)
      .send({ error: error instanceof z.ZodError ? z.prettifyError(error) : explain(error) }),
  );
  const targetOf = async (request: FastifyRequest): Promise<Scope & z.infer<typeof rolloutSchema>> => {
    const scope = await scopeOf(request);
    const target = { client: scope.client, ...rolloutSchema.parse(request.params) };
    if ((scope.namespace ?? target.namespace) === target.namespace) return target;
    throw new Error(`this dashboard covers only the namespace ${scope.namespace}; start one with -A`);
  };
  app.get('/rollouts', async (request, reply) => {
    const scope = await scopeOf(request);
    return stream(reply, scope, (reader) => ({ list: overviews(reader), namespace: scope.namespace }));
  });
  app.get('/rollouts/:namespace/:name', async (request, reply) => {
    const target = await targetOf(request);
    return stream(reply, target, (reader) => ({ view: viewOf(reader, target.name) }));
  });
  app.post('/rollouts/:namespace/:name', async (request) => {
    const { verb, turn, revision, images = [] } = actionSchema.parse(request.body);
    const target = { ...(await targetOf(request)), turn };
    if (verb === 'set-image') return { done: await setImages(target, images) };
    if (verb === 'undo') return { done: await undo(target, revision) };
    return {
      done: await (verb === 'pause' || verb === 'resume' ? setPaused(target, verb === 'pause') : ask(target, verb)),
    };
  });
}

/** Server-sent events. An error is the last of them, and the browser then connects again. */
async function stream(reply: FastifyReply, scope: Scope, read: (reader: Reader) => Update): Promise<void> {
  const { raw } = reply.hijack();
  const closed = new AbortController();
  raw.on('close', () => closed.abort()).writeHead(200, { 'content-type': 'text/event-stream' });
  let last = '';
  const send = (update: Update): void => {
    const data = JSON.stringify(update);
    if (data !== last) raw.write(`retry: 2000\ndata: ${data}\n\n`);
    last = data;
  };
  try {
    for await (const update of follow({ ...scope, signal: closed.signal }, read))
      if (!raw.writableNeedDrain) send(update);
  } catch (error) {
    send({ error: explain(error) });
  }
  raw.end();
}
