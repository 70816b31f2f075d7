/** What the page reads, and what its buttons do. Every request is served with the client of whoever made it. */
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { digest } from '../api/json.ts';
import { RELEASE_VERBS } from '../api/requests.ts';
import { isStatus } from '../kube/errors.ts';
import { ask, setImages, setPaused, undo, type Target } from '../remote/actions.ts';
import { diffOf } from '../remote/diff.ts';
import { explain } from '../remote/explain.ts';
import { inspect } from '../remote/inspect.ts';
import type { Scope } from '../remote/live.ts';
import { overviews, trimForList } from '../remote/overview.ts';
import { detailOf } from './detail.ts';
import { listingOf, type Listing } from './listing.ts';
import { Watching } from './watching.ts';

export interface ApiOptions {
  /**
   * The client of the person who made the request, and the one namespace that the dashboard covers, if it has one.
   * The page asks about once a second, and watches are kept for each `Client` object while it is in use. So give the
   * same object for the same credentials, and never for different ones. An error with `statusCode` 401 sends the page to `login`.
   */
  scopeOf: (request: FastifyRequest) => Access | Promise<Access>;
}
type Access = Pick<Scope, 'client' | 'namespace'>;

const MOST_NAMESPACES = 10;

const namespaceSchema = z
  .string()
  .regex(/^[a-z\d][a-z\d-]{0,62}$/, 'a namespace has only lower-case letters, digits and dashes; check its name');
const rolloutSchema = z.object({
  namespace: namespaceSchema,
  name: z.string().regex(/^[a-z\d][a-z\d.-]{0,252}$/, 'no Rollout can have that name; check the address'),
});
const word = z.string().max(256, 'that is longer than 256 characters; shorten it').optional();
const listSchema = z.object({
  namespace: z
    .string()
    .default('')
    .transform((text) => [...new Set(text.split(/[\s,]+/).filter(Boolean))].sort())
    .pipe(z.array(namespaceSchema).max(MOST_NAMESPACES, `name at most ${MOST_NAMESPACES} namespaces`)),
  q: word,
  rows: z.coerce.number().int().min(1).catch(100),
});
const detailSchema = z.object({ release: word, started: word });
const diffSchema = z.object({ from: word, to: word });
const actionSchema = z.object({
  verb: z.enum([...RELEASE_VERBS, 'pause', 'resume', 'undo', 'set-image'], 'the verb is unknown; reload the page'),
  turn: z.int('the turn is missing; reload the page'),
  started: word,
  waitingFor: word,
  template: word,
  revision: z.int().optional(),
  images: z.array(z.string()).optional(),
});
export type Action = z.infer<typeof actionSchema>;

/** A Fastify plugin, to be registered with the prefix `api` beside the page. */
export async function api(app: FastifyInstance, { scopeOf }: ApiOptions): Promise<void> {
  const watching = new Watching();
  app.addHook('onClose', async () => watching.close());
  app.setErrorHandler((error: Error & { statusCode?: number }, _request, reply) => {
    const text = error instanceof z.ZodError ? error.issues.map(({ message }) => message).join('; ') : explain(error);
    const code = [401, 403].find((each) => error.statusCode === each || isStatus(error, each)) ?? 400;
    return reply.code(code).send({ error: text, lacksRight: isStatus(error, 403) || undefined });
  });
  const targetOf = async (request: FastifyRequest): Promise<Target> => {
    const { client, namespace } = await scopeOf(request);
    const target = { client, ...rolloutSchema.parse(request.params) };
    if ((namespace ?? target.namespace) === target.namespace) return target;
    throw new Error(`this dashboard covers only the namespace ${namespace}; start one with -A`);
  };

  app.get('/rollouts', async (request, reply) =>
    answer(reply, await listing(watching, await scopeOf(request), listSchema.parse(request.query))),
  );
  app.get('/rollouts/:namespace/:name', async (request, reply) => {
    const [target, chosen] = [await targetOf(request), detailSchema.parse(request.query)];
    return answer(reply, await watching.read(target, (reader) => detailOf(reader, target.name, chosen)));
  });
  app.get('/rollouts/:namespace/:name/diff', async (request, reply) => {
    const [target, sides] = [await targetOf(request), diffSchema.parse(request.query)];
    const inspection = await watching.read(target, (reader) => inspect(reader, target.name));
    return answer(reply, inspection && (await diffOf(target.client, inspection, sides)));
  });
  app.post('/rollouts/:namespace/:name', async (request) => ({
    done: await act(await targetOf(request), actionSchema.parse(request.body)),
  }));
}

async function listing(
  watching: Watching,
  { client, namespace: fixed }: Access,
  { namespace: asked, q = '', rows }: z.infer<typeof listSchema>,
): Promise<Listing | undefined> {
  const namespaces = fixed === undefined ? (asked.length > 0 ? asked : undefined) : [fixed];
  const lists = await Promise.all(
    (namespaces ?? [undefined]).map((namespace) =>
      watching.readList({ client, namespace, trim: trimForList }, overviews),
    ),
  );
  if (!lists.every((list) => list !== undefined)) return undefined;
  return { namespaces, isFixed: fixed !== undefined, ...listingOf(lists.flat(), q, rows) };
}

/** With no content if the page already has that version, or if there is nothing to show yet. */
function answer(reply: FastifyReply, data: object | undefined): FastifyReply {
  const version = data && digest(JSON.stringify(data));
  const { known } = z.object({ known: word }).parse(reply.request.query);
  return data && version !== known ? reply.send({ version, data }) : reply.code(204).send();
}

function act(target: Target, { verb, template, revision, images = [], ...seen }: Action): Promise<string> {
  if (verb === 'set-image') return setImages({ ...target, template }, images);
  if (verb === 'undo') return undo({ ...target, template }, revision);
  if (verb === 'pause' || verb === 'resume') return setPaused(target, verb === 'pause');
  return ask({ ...target, ...seen }, verb);
}
