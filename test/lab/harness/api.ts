import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export type KubeObject = any;

export interface ApiAccess {
  url: string;
  ca: string;
  token: string;
}

export interface Change {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: KubeObject;
}

export interface PatchOptions {
  /** The default is `merge` for an object and `json` for an array. */
  type?: 'merge' | 'strategic' | 'json';
  subresource?: string;
}

export interface RemoveOptions {
  propagationPolicy?: 'Foreground' | 'Background' | 'Orphan';
  gracePeriodSeconds?: number;
  preconditions?: { uid: string };
}

interface Resource {
  apiVersion: string;
  plural: string;
  namespaced: boolean;
}

const patchTypes = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
};

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** For `.catch`: takes answers with these statuses as no result. */
export function ignoreStatus(...statuses: number[]) {
  return (error: unknown): undefined => {
    if (!(error instanceof ApiError && statuses.includes(error.status))) throw error;
  };
}

/** Shared by all the views of one cluster. */
class Connection {
  private readonly access: ApiAccess;
  private readonly agent: Agent;
  private resources = new Map<string, Resource>();

  constructor(access: ApiAccess) {
    this.access = access;
    this.agent = new Agent({ keepAlive: true, ca: access.ca });
  }

  async open(method: string, path: string, body?: unknown, headers = {}, signal?: AbortSignal) {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const all = { authorization: `Bearer ${this.access.token}`, 'content-type': 'application/json', ...headers };
      const outgoing = request(this.access.url + path, { method, agent: this.agent, headers: all, signal }, resolve);
      const payload = body === undefined ? '' : JSON.stringify(body);
      outgoing.setHeader('content-length', Buffer.byteLength(payload)).setHeader('user-agent', 'lab');
      outgoing.on('error', reject).end(payload);
    });
    if (response.statusCode! < 300) return response;
    const answer = await text(response);
    const message = answer.startsWith('{') ? JSON.parse(answer).message : answer;
    throw new ApiError(response.statusCode!, `${method} ${path}: ${response.statusCode} ${message}`);
  }

  async send(method: string, path: string, body?: unknown, headers = {}): Promise<KubeObject> {
    const response = await this.open(method, path, body, headers);
    const answer = await text(response);
    return response.headers['content-type']?.startsWith('application/json') ? JSON.parse(answer) : answer;
  }

  async resource(kind: string): Promise<Resource> {
    if (!this.resources.has(kind)) await this.discover();
    const resource = this.resources.get(kind);
    if (!resource) throw new ApiError(404, `The cluster serves no kind ${kind}. Is its CRD installed?`);
    return resource;
  }

  /** Groups and versions come in order of preference, so a bare kind means what it means to kubectl. */
  private async discover(): Promise<void> {
    const accept = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
    const lists = await Promise.all(['/api', '/apis'].map((path) => this.send('GET', path, undefined, { accept })));
    const resources = new Map<string, Resource>();
    for (const group of lists.flatMap((list) => list.items)) {
      for (const { version, resources: served = [] } of group.versions) {
        const apiVersion = group.metadata.name ? `${group.metadata.name}/${version}` : version;
        for (const { resource: plural, responseKind, scope } of served) {
          const resource = { apiVersion, plural, namespaced: scope === 'Namespaced' };
          resources.set(`${apiVersion}/${responseKind.kind}`, resource);
          if (!resources.has(responseKind.kind)) resources.set(responseKind.kind, resource);
        }
      }
    }
    this.resources = resources;
  }
}

/**
 * Plain HTTPS calls as the cluster's administrator, within one namespace or across all.
 * A kind is `Deployment`, or with its API version `apps.kruise.io/v1beta1/StatefulSet`.
 */
export class Api {
  private readonly connection: Connection;
  private readonly scope: string | undefined;

  constructor(source: ApiAccess | Api, namespace?: string) {
    this.connection = source instanceof Api ? source.connection : new Connection(source);
    this.scope = namespace;
  }

  /** The same cluster, seen from a namespace that already exists. */
  in(namespace: string): Api {
    return new Api(this, namespace);
  }

  raw(method: string, path: string, body?: unknown): Promise<KubeObject> {
    return this.connection.send(method, path, body);
  }

  private async path(kind: string, name?: string, namespace = this.scope): Promise<string> {
    const { apiVersion, plural, namespaced } = await this.connection.resource(kind);
    const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    return [root, namespaced && namespace && `namespaces/${namespace}`, plural, name].filter(Boolean).join('/');
  }

  private pathOf(object: KubeObject, name?: string): Promise<string> {
    return this.path(`${object.apiVersion}/${object.kind}`, name, object.metadata.namespace);
  }

  async get(kind: string, name: string): Promise<KubeObject> {
    return this.raw('GET', await this.path(kind, name));
  }

  /** Like `get`, but undefined when there is no such object. */
  async find(kind: string, name: string): Promise<KubeObject> {
    return this.raw('GET', await this.path(kind, name)).catch(ignoreStatus(404));
  }

  async list(kind: string, labelSelector = ''): Promise<KubeObject[]> {
    const { items } = await this.raw('GET', `${await this.path(kind)}?${new URLSearchParams({ labelSelector })}`);
    return items;
  }

  async create(object: KubeObject): Promise<KubeObject> {
    return this.raw('POST', `${await this.pathOf(object)}?fieldValidation=Strict`, object);
  }

  async replace(object: KubeObject): Promise<KubeObject> {
    return this.raw('PUT', await this.pathOf(object, object.metadata.name), object);
  }

  /** Server-side apply with force, in order, of objects or arrays of them. Returns the stored form of the last object. */
  async apply(...objects: KubeObject[]): Promise<KubeObject> {
    let stored;
    for (const object of objects.flat()) {
      const path = `${await this.pathOf(object, object.metadata.name)}?fieldManager=lab&force=true`;
      stored = await this.connection.send('PATCH', path, object, { 'content-type': 'application/apply-patch+yaml' });
    }
    return stored;
  }

  async patch(kind: string, name: string, patch: unknown, options: PatchOptions = {}): Promise<KubeObject> {
    const { type = Array.isArray(patch) ? 'json' : 'merge', subresource } = options;
    const path = await this.path(kind, subresource ? `${name}/${subresource}` : name);
    return this.connection.send('PATCH', path, patch, { 'content-type': patchTypes[type] });
  }

  /** Asks for the deletion, and does not wait for finalizers. */
  async remove(kind: string, name: string, options: RemoveOptions = {}): Promise<void> {
    await this.raw('DELETE', await this.path(kind, name), options);
  }

  async removeAll(kind: string): Promise<void> {
    await this.raw('DELETE', await this.path(kind), {});
  }

  /**
   * Keeps a live map, by UID, of the objects of a kind until `signal` aborts, and reports each change to it.
   * Resolves once the first list is in. It lists again after a break, such as an API server restart.
   */
  async follow(
    kind: string,
    onChange: (change: Change, objects: Map<string, KubeObject>) => void,
    signal?: AbortSignal,
  ): Promise<Map<string, KubeObject>> {
    const path = await this.path(kind);
    const objects = new Map<string, KubeObject>();

    const relist = async (): Promise<string> => {
      const { items, metadata } = await this.raw('GET', path);
      const before = new Map(objects);
      objects.clear();
      for (const object of items) objects.set(object.metadata.uid, object);
      for (const [uid, object] of before) if (!objects.has(uid)) onChange({ type: 'DELETED', object }, objects);
      for (const [uid, object] of objects) {
        if (before.get(uid)?.metadata.resourceVersion === object.metadata.resourceVersion) continue;
        onChange({ type: before.has(uid) ? 'MODIFIED' : 'ADDED', object }, objects);
      }
      return metadata.resourceVersion;
    };

    const stream = async (resourceVersion: string): Promise<void> => {
      const query = `?watch=true&resourceVersion=${resourceVersion}`;
      const input = await this.connection.open('GET', path + query, undefined, {}, signal);
      // The loop sees errors too; this is for one that comes after it has ended.
      const lines = createInterface({ input }).on('error', () => {});
      for await (const line of lines) {
        const change = JSON.parse(line);
        if (change.type === 'ERROR' || signal?.aborted) return void input.destroy();
        if (change.type === 'DELETED') objects.delete(change.object.metadata.uid);
        else objects.set(change.object.metadata.uid, change.object);
        onChange(change, objects);
      }
    };

    const keepStreaming = async (firstVersion: string): Promise<void> => {
      await stream(firstVersion).catch(() => {});
      while (!signal?.aborted) {
        await sleep(200, undefined, { ref: false });
        await relist()
          .then(stream)
          .catch(() => {});
      }
    };

    void keepStreaming(await relist());
    return objects;
  }
}
