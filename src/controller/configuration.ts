/** What the administrator provides in Sluice's own namespace: Lua providers, the catalog and Secrets. */
import type { Logger } from 'pino';
import type { Catalog } from '../api/catalog.ts';
import { CATALOG, CATALOG_KEY, PROVIDERS } from '../api/keys.ts';
import { Cache } from '../kube/cache.ts';
import { Client } from '../kube/client.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import { scriptOfType } from '../lua/providers.ts';
import { parseCatalog, typeProblems } from '../validation/catalog.ts';

type Data = KubeObject & { data?: StringMap };

export class Configuration {
  catalog: Catalog = parseCatalog(undefined).catalog;
  scripts: StringMap = {};
  onScripts = (): void => {};
  onCatalog = (): void => {};
  readonly #client: Client;
  readonly #namespace: string;
  readonly #cache: Cache<Data>;

  constructor(client: Client, namespace: string, log: Logger) {
    this.#client = client;
    this.#namespace = namespace;
    // A type may have its script in the other ConfigMap, so both must have been read.
    const reportTypes = (): void => {
      if (this.#cache.state !== 'synced') return;
      const problems = typeProblems(this.catalog, (directory, type) => scriptOfType(directory, type, this.scripts));
      for (const problem of problems) log.error(`chart values: ${problem}`);
    };
    this.#cache = new Cache<Data>(
      client,
      { apiVersion: 'v1', kind: 'ConfigMap' },
      {
        namespaces: [namespace],
        trim: (map) => ([PROVIDERS, CATALOG].includes(map.metadata.name) ? map : undefined),
        onChange: ({ metadata: { name } }) => {
          const data = this.#cache.get(namespace, name)?.data ?? {};
          if (name === PROVIDERS) {
            this.scripts = data;
            reportTypes();
            return this.onScripts();
          }
          const { catalog, problems } = parseCatalog(data[CATALOG_KEY]);
          this.catalog = catalog;
          for (const problem of problems) log.error(`chart values: ${problem}`);
          reportTypes();
          this.onCatalog();
        },
        onState: reportTypes,
        log,
      },
    );
  }

  start(): void {
    this.#cache.start();
  }

  synced(): Promise<void> {
    return this.#cache.synced();
  }

  stop(): void {
    this.#cache.stop();
  }

  readonly readSecret = async (name: string, key: string): Promise<string> => {
    const secret = await this.#client.get<Data>({ apiVersion: 'v1', kind: 'Secret', namespace: this.#namespace, name });
    const value = secret?.data?.[key];
    if (typeof value !== 'string') throw new Error(`Secret ${this.#namespace}/${name} has no key ${key}; create it`);
    return Buffer.from(value, 'base64').toString();
  };
}
