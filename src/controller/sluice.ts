/** Joins the parts of one replica: admission always, and releases while it leads. */
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import { Client } from '../kube/client.ts';
import type { Admission } from '../webhook/review.ts';
import { connectAdmission } from './admission.ts';
import { connectAuthority, policyCache } from './authority.ts';
import { Configuration } from './configuration.ts';
import { loadStagingKey } from './fingerprints.ts';
import { rolloutCache } from './installation.ts';
import { Leader } from './leader.ts';
import { registerMetrics } from './metrics.ts';
import { startMigration } from './migration.ts';
import { RolloutFinder } from './rollouts.ts';
import type { Settings } from './settings.ts';

export interface Sluice {
  admission: Admission;
  start(): void;
  lead(mayWrite: () => boolean): { stop(): Promise<void> };
  stop(): Promise<void>;
}

export function createSluice({
  client,
  settings,
  log,
  registry,
}: {
  client: Client;
  settings: Settings;
  log: Logger;
  registry: Registry;
}): Sluice {
  let leader: Leader | undefined;
  const configuration = new Configuration(client, settings.namespace, log);
  const metrics = registerMetrics(registry, {
    installation: settings.namespace,
    phaseRows: () => leader?.releases.phaseRows.values() ?? [],
    queueDepth: () => leader?.loop.queue.depth ?? 0,
  });
  const installation = { client, namespaces: settings.watchNamespaces, configuration, metrics, log };
  const policies = policyCache(client, log);
  let standby: ReturnType<typeof rolloutCache> | undefined;
  const standBy = (): void => {
    standby = rolloutCache(installation);
    standby.start();
  };
  return {
    admission: connectAdmission({
      client,
      settings,
      configuration,
      authority: connectAuthority(client, policies),
      rollouts: new RolloutFinder(client, () => leader?.releases.rollouts ?? standby),
    }),
    start() {
      configuration.start();
      policies.start();
      standBy();
    },
    lead(mayWrite) {
      const guarded = client.guardedBy(mayWrite);
      let key: Buffer | undefined;
      const stagingKey = async (): Promise<Buffer> => (key ??= await loadStagingKey(guarded, settings.namespace));
      const term = new Leader({ ...installation, client: guarded, stagingKey });
      const migration = startMigration(guarded, settings.watchNamespaces, log);
      leader = term;
      standby?.stop();
      standby = undefined;
      return {
        stop() {
          leader = undefined;
          standBy();
          // Not awaited: it may be listing, and can write no more.
          void migration.stop();
          return term.stop();
        },
      };
    },
    async stop() {
      configuration.stop();
      policies.stop();
      standby?.stop();
    },
  };
}
