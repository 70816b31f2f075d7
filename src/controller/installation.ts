/** What the parts of one replica share. */
import type { Logger } from 'pino';
import { SERVICE } from '../api/cluster.ts';
import { ROLLOUT } from '../api/keys.ts';
import { strategyOf, workloadKey, type Rollout } from '../api/rollout.ts';
import { measure } from '../checks/measure.ts';
import { Cache } from '../kube/cache.ts';
import { Client } from '../kube/client.ts';
import type { Clock } from '../kube/clock.ts';
import { Sandbox } from '../lua/sandbox.ts';
import { twinServices } from '../traffic/twins.ts';
import { Configuration } from './configuration.ts';
import type { Metrics } from './metrics.ts';
import { finderKeys } from './rollouts.ts';
import { trim } from './trim.ts';
import { parentKeys } from './watches.ts';

export interface Installation {
  client: Client;
  namespaces: string[];
  configuration: Configuration;
  stagingKey?: () => Promise<Buffer>;
  metrics: Metrics;
  log: Logger;
  // The simulator replaces these three, and runs all the rest.
  clock?: Clock;
  sandbox?: Pick<Sandbox, 'run' | 'close'>;
  measure?: typeof measure;
}

export function rolloutCache(
  { client, namespaces, log, clock }: Installation,
  onChange: (rollout: Rollout, previous: Rollout | undefined) => void = () => {},
): Cache<Rollout> {
  const index = (rollout: Rollout): string[] => [
    ...finderKeys(rollout),
    ...serviceKeys(rollout),
    ...parentKeys(rollout),
  ];
  return new Cache<Rollout>(client, ROLLOUT, {
    namespaces,
    trim: (rollout) => trim(rollout) as Rollout,
    index,
    onChange,
    log,
    clock,
  });
}

/** The webhook pins a new Service of two twins, and must find their Rollout without asking the API server. */
function serviceKeys(rollout: Rollout): string[] {
  const { twin, trafficRoutings = [] } = strategyOf(rollout);
  const services = twin ? twinServices(trafficRoutings) : [];
  return services.map(({ name }) => workloadKey(rollout.metadata.namespace, { ...SERVICE, name }));
}
