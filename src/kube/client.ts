import { json } from 'node:stream/consumers';
import { Discovery, type ResourceList } from './discovery.ts';
import { errorFromStatus, ignoring, isStatus, KindNotServedError } from './errors.ts';
import { findCluster, type Access } from './kubeconfig.ts';
import type { KindRef, KubeObject, ObjectRef } from './objects.ts';
import { type Call, Transport } from './transport.ts';

const REQUEST_TIMEOUT_MS = 30_000;
const PAGE_SIZE = 500;
/** How long past its own timeout a watch may stay open before the connection counts as dead. */
const WATCH_MARGIN_MS = 5000;

export interface ListOptions {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface WatchOptions extends ListOptions {
  resourceVersion: string;
  timeoutSeconds: number;
  signal: AbortSignal;
}

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

interface WriteOptions {
  subresource?: 'status';
}

interface Preconditions {
  uid?: string;
  resourceVersion?: string;
}

export interface Api {
  /** Undefined when there is no such object. A kind that is not served throws KindNotServedError. */
  get<T extends KubeObject>(ref: ObjectRef): Promise<T | undefined>;
  list<T extends KubeObject>(kind: KindRef, options?: ListOptions): Promise<T[]>;
  create<T extends KubeObject>(object: T): Promise<T>;
  patch<T extends KubeObject>(ref: ObjectRef, mergePatch: object, options?: WriteOptions): Promise<T>;
  replace<T extends KubeObject>(object: T, options?: WriteOptions): Promise<T>;
  /** Dependents go in the background. Gives the object if it is still terminating. One that is gone is a success. */
  remove(ref: ObjectRef, preconditions?: Preconditions): Promise<KubeObject | undefined>;
}

interface Connection {
  transport: Transport;
  discovery: Discovery;
  fieldManager: string;
  namespace: string;
  timeoutMs: number;
  mayWrite?: () => boolean;
}

interface ClientOptions {
  fieldManager: string;
  /** Receives the API server's warnings, those of admission webhooks included. */
  onWarning?: (warning: string) => void;
}

/** `signal` ends a credential plugin that is still running. */
export async function connect(
  options: ClientOptions & { kubeconfig?: string; context?: string; signal?: AbortSignal },
): Promise<Client> {
  return clientWith(await findCluster(options.kubeconfig, options.context, options.signal), options);
}

export function clientWith(access: Access, options: ClientOptions): Client {
  const transport = new Transport(access, options.onWarning);
  const timeoutMs = REQUEST_TIMEOUT_MS;
  const discovery = new Discovery(
    (path) => transport.send({ method: 'GET', path, timeoutMs }, json) as Promise<ResourceList>,
  );
  return new Client({
    transport,
    discovery,
    fieldManager: options.fieldManager,
    namespace: access.namespace,
    timeoutMs,
  });
}

export class Client implements Api {
  /** The default namespace of the kubeconfig's context, or the pod's own. */
  readonly namespace: string;
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.namespace = connection.namespace;
  }

  /** A client that asks `mayWrite` just before it sends any write, a repeated one too, and while it waits. */
  guardedBy(mayWrite: () => boolean): Client {
    return new Client({ ...this.#connection, mayWrite });
  }

  withTimeout(timeoutMs: number): Client {
    return new Client({ ...this.#connection, timeoutMs });
  }

  async get<T extends KubeObject>(ref: ObjectRef): Promise<T | undefined> {
    return this.#send<T>('GET', await this.#objectPath(ref)).catch(ignoring(404));
  }

  async list<T extends KubeObject>(kind: KindRef, options: ListOptions = {}): Promise<T[]> {
    const items: T[] = [];
    await this.listPages<T>(kind, options, (page) => items.push(...page));
    return items;
  }

  /** Lists one consistent snapshot, a page at a time, and returns its resourceVersion. */
  async listPages<T extends KubeObject>(
    kind: KindRef,
    {
      namespace,
      labelSelector,
      fieldSelector,
      signal,
      pageSize = PAGE_SIZE,
    }: ListOptions & { signal?: AbortSignal; pageSize?: number },
    onPage: (items: T[]) => void,
  ): Promise<string> {
    type Page = { items: T[] | null; metadata: { resourceVersion: string; continue?: string } };
    const path = await this.#connection.discovery.path(kind, namespace);
    for (let next: string | undefined; ;) {
      const parameters = query({ labelSelector, fieldSelector, limit: pageSize, continue: next });
      const page: Page = await this.#send<Page>('GET', path + parameters, undefined, signal).catch((error: unknown) =>
        this.#failCollection(kind, error),
      );
      onPage((page.items ?? []).map((item) => ({ ...item, apiVersion: kind.apiVersion, kind: kind.kind })));
      next = page.metadata.continue;
      if (!next) return page.metadata.resourceVersion;
    }
  }

  /** The resourceVersion that a list would have now. */
  async currentVersion(kind: KindRef, options: ListOptions & { signal?: AbortSignal }): Promise<string> {
    const { namespace, labelSelector, fieldSelector, signal } = options;
    const path = await this.#connection.discovery.path(kind, namespace);
    const parameters = query({ labelSelector, fieldSelector, limit: 1 });
    const page = await this.#send<{ metadata: { resourceVersion: string } }>(
      'GET',
      path + parameters,
      undefined,
      signal,
    );
    return page.metadata.resourceVersion;
  }

  /** One watch request. Resolves when the server ends it; an ERROR event, such as a 410, is thrown as an ApiError. */
  async watch<T extends KubeObject>(
    kind: KindRef,
    { namespace, signal, ...parameters }: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    const { discovery, transport } = this.#connection;
    const path =
      (await discovery.path(kind, namespace)) + query({ ...parameters, watch: true, allowWatchBookmarks: true });
    const timeoutMs = parameters.timeoutSeconds * 1000 + WATCH_MARGIN_MS;
    await transport
      .send({ method: 'GET', path, timeoutMs, signal }, async (response) => {
        let unfinished = '';
        for await (const chunk of response.setEncoding('utf8')) {
          const lines = (unfinished + chunk).split('\n');
          unfinished = lines.pop() ?? '';
          for (const line of lines.filter(Boolean)) {
            const event = JSON.parse(line);
            if (event.type === 'ERROR') throw errorFromStatus(event.object);
            onEvent(event);
          }
        }
      })
      .catch((error: unknown) => this.#failCollection(kind, error));
  }

  async create<T extends KubeObject>(object: T, { dryRun = false } = {}): Promise<T> {
    const path = await this.#connection.discovery.path(object, object.metadata.namespace);
    return this.#write('POST', path, object, { dryRun: dryRun && 'All' });
  }

  async patch<T extends KubeObject>(ref: ObjectRef, mergePatch: object, options: WriteOptions = {}): Promise<T> {
    // A field that is dropped in silence would be written again for ever. A status must outlast an older CRD.
    const fieldValidation = !options.subresource && 'Strict';
    return this.#write('PATCH', await this.#objectPath(ref, options.subresource), mergePatch, { fieldValidation });
  }

  async replace<T extends KubeObject>(object: T, options: WriteOptions = {}): Promise<T> {
    const { apiVersion, kind, metadata } = object;
    const ref = { apiVersion, kind, name: metadata.name, namespace: metadata.namespace };
    return this.#write('PUT', await this.#objectPath(ref, options.subresource), object);
  }

  async remove(ref: ObjectRef, preconditions?: Preconditions): Promise<KubeObject | undefined> {
    const options = { apiVersion: 'v1', kind: 'DeleteOptions', propagationPolicy: 'Background', preconditions };
    const answer = await this.#objectPath(ref)
      .then((path) => this.#send<Partial<KubeObject>>('DELETE', path, options))
      .catch(ignoring(404));
    return answer?.metadata?.deletionTimestamp ? (answer as KubeObject) : undefined;
  }

  /** Deletes a pod within its disruption budget. A budget that allows none gives a 429. */
  async evict({ name, namespace }: Pick<ObjectRef, 'name' | 'namespace'>): Promise<void> {
    const path = await this.#objectPath({ apiVersion: 'v1', kind: 'Pod', name, namespace }, 'eviction');
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
    await this.#send('POST', path, eviction).catch(ignoring(404));
  }

  async #objectPath(ref: ObjectRef, subresource?: string): Promise<string> {
    // An undefined name must not turn into the collection's path.
    const path = await this.#connection.discovery.path(ref, ref.namespace, ref.name ?? '');
    return subresource ? `${path}/${subresource}` : path;
  }

  #write<T>(method: Call['method'], path: string, body: object, parameters = {}): Promise<T> {
    return this.#send(method, path + query({ fieldManager: this.#connection.fieldManager, ...parameters }), body);
  }

  #send<T>(method: Call['method'], path: string, body?: object, signal?: AbortSignal): Promise<T> {
    const { transport, timeoutMs, mayWrite } = this.#connection;
    return transport.send({ method, path, body, timeoutMs, mayWrite, signal }, json) as Promise<T>;
  }

  /** A collection is only ever missing because its CRD has gone. */
  #failCollection(kind: KindRef, error: unknown): never {
    if (!isStatus(error, 404)) throw error;
    this.#connection.discovery.forget(kind);
    throw new KindNotServedError(kind);
  }
}

/** Lists in each of the namespaces, which is all that Roles allow, or without any in the whole cluster. */
export async function listIn<T extends KubeObject>(
  api: Pick<Api, 'list'>,
  kind: KindRef,
  namespaces: string[],
  labelSelector?: string,
): Promise<T[]> {
  const scopes = namespaces.length > 0 ? namespaces : [undefined];
  return (await Promise.all(scopes.map((namespace) => api.list<T>(kind, { namespace, labelSelector })))).flat();
}

function query(parameters: Record<string, string | number | boolean | undefined>): string {
  const given = Object.entries(parameters).flatMap(([name, value]) =>
    value ? [`${name}=${encodeURIComponent(value)}`] : [],
  );
  return `?${given.join('&')}`;
}
