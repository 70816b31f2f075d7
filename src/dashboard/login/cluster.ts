/** The cluster as each person sees it. The only credential that is ever sent is the token that they signed in with. */
import { readFile } from 'node:fs/promises';
import { LRUCache } from 'lru-cache';
import { clientWith, type Client } from '../../kube/client.ts';
import { isStatus, messageOf } from '../../kube/errors.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { ResettableAgent } from '../../kube/sockets.ts';
import { COMMAND_MANAGER } from '../../remote/actions.ts';
import { Problem } from './problem.ts';
import type { Settings } from './settings.ts';

const MOST_CLIENTS = 1000;

interface SelfSubjectReview extends KubeObject {
  status?: { userInfo?: { username?: string } };
}

export class Cluster {
  readonly #settings: Pick<Settings, 'apiServer' | 'apiServerCaFile'>;
  /** A connection has no identity, since there is no client certificate. So all share them. */
  readonly #agent = new ResettableAgent({ keepAlive: true, maxFreeSockets: 32 });
  readonly #clients = new LRUCache<string, Client>({ max: MOST_CLIENTS, memoMethod: (token) => this.#connect(token) });

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** The same object for the same token, since the page's watches belong to it. */
  clientOf(token: string): Client {
    return this.#clients.memo(token);
  }

  /** The name that the cluster knows the bearer by, or undefined if it does not accept the token. */
  async nameOf(token: string): Promise<string | undefined> {
    // A token that nobody has vouched for yet must not push the clients of others out.
    const client = this.#clients.get(token) ?? this.#connect(token);
    const question = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview', metadata: { name: '' } };
    try {
      const name = (await client.create<SelfSubjectReview>(question)).status?.userInfo?.username;
      return name === 'system:anonymous' ? undefined : name;
    } catch (error) {
      if (isStatus(error, 401)) return undefined;
      throw new Problem(
        502,
        `The cluster did not say who you are: ${messageOf(error)}. Try again, or tell its administrator.`,
      );
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  #connect(token: string): Client {
    const { apiServer: server, apiServerCaFile } = this.#settings;
    const credentials = async () => ({
      agent: this.#agent,
      ca: apiServerCaFile && (await readFile(apiServerCaFile)),
      headers: { authorization: `Bearer ${token}` },
    });
    return clientWith({ server, namespace: 'default', credentials }, { fieldManager: COMMAND_MANAGER });
  }
}
