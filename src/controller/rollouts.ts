/**
 * Finding Rollouts by what they name. To answer a list, an API server may decode every Rollout of the namespace, whatever the
 * selector. So the cache says where to look wherever it can, and the API server says what is there now.
 */
import { LRUCache } from 'lru-cache';
import { ROLLOUT } from '../api/keys.ts';
import { isActive, keysOfRollout, workloadKey, type Rollout } from '../api/rollout.ts';
import type { Reference } from '../api/spec.ts';
import type { Cache } from '../kube/cache.ts';
import type { Api } from '../kube/client.ts';
import { isStatus } from '../kube/errors.ts';
import { steeredServices } from '../validation/rivals.ts';

/** Up to this many Rollouts in a namespace, a list costs about as much as the write that it is for. */
export const FEW_ROLLOUTS = 30;

type Lookup = Pick<Cache<Rollout>, 'byIndex' | 'countByIndex'>;

const namespaceKey = (namespace = ''): string => `in ${namespace}`;

/** The workloads and Services that no other Rollout may have. */
function claimsOf(rollout: Rollout): string[] {
  const services = steeredServices(rollout).map((service) => `steers ${rollout.metadata.namespace}/${service}`);
  return [...keysOfRollout(rollout), ...services];
}

/** What the cache of a finder must be indexed by. */
export function finderKeys(rollout: Rollout): string[] {
  return [namespaceKey(rollout.metadata.namespace), ...claimsOf(rollout)];
}

export class RolloutFinder {
  readonly #api: Pick<Api, 'get' | 'list'>;
  readonly #cache: () => Lookup | undefined;
  /** Who has lately asked for each claim, since the cache may have yet to see them. */
  readonly #claimants = new LRUCache<string, string[]>({ max: 500, ttl: 60_000 });

  constructor(api: Pick<Api, 'get' | 'list'>, cache: () => Lookup | undefined) {
    this.#api = api;
    this.#cache = cache;
  }

  cached(namespace: string, named: Reference): Rollout[] {
    return this.#cache()?.byIndex(workloadKey(namespace, named)) ?? [];
  }

  /** Only the API server can say that a workload has no Rollout. With no workload, gives all. */
  async live(namespace: string, workload?: Reference): Promise<Rollout[]> {
    if (!workload) return listRolloutsOf(this.#api, namespace);
    const current = await this.#read(namespace, this.cached(namespace, workload).map(nameOf));
    const naming = thoseNaming(workload, current);
    return naming.some(isActive) ? naming : listRolloutsOf(this.#api, namespace, workload);
  }

  /** Among many, this misses one that another replica has admitted a moment ago, as if both had come at once. */
  rivalsOf(rollout: Rollout): Promise<Rollout[]> {
    const { namespace = '', name } = rollout.metadata;
    const cache = this.#cache();
    const hasMany = cache && cache.countByIndex(namespaceKey(namespace)) > FEW_ROLLOUTS;
    if (!hasMany) return listRolloutsOf(this.#api, namespace);
    const names = claimsOf(rollout).flatMap((claim) => {
      const earlier = this.#claimants.get(claim) ?? [];
      this.#claimants.set(claim, [...new Set([...earlier, name])]);
      return [...earlier, ...cache.byIndex(claim).map(nameOf)];
    });
    const others = names.filter((other) => other !== name);
    return this.#read(namespace, others);
  }

  async #read(namespace: string, names: string[]): Promise<Rollout[]> {
    const reads = [...new Set(names)].map((name) => this.#api.get<Rollout>({ ...ROLLOUT, namespace, name }));
    return (await Promise.all(reads)).filter((rollout) => rollout !== undefined);
  }
}

const nameOf = ({ metadata }: Rollout): string => metadata.name;

function thoseNaming(workload: Reference, rollouts: Rollout[]): Rollout[] {
  return rollouts.filter((rollout) =>
    keysOfRollout(rollout).includes(workloadKey(rollout.metadata.namespace, workload)),
  );
}

export async function listRolloutsOf(
  api: Pick<Api, 'list'>,
  namespace: string,
  workload?: Reference,
): Promise<Rollout[]> {
  const select = (fieldSelector: string | undefined): Promise<Rollout[]> =>
    api.list<Rollout>(ROLLOUT, { namespace, fieldSelector }).catch((error: unknown) => {
      // Before Kubernetes 1.31 a custom resource cannot be selected by its fields.
      if (isStatus(error, 400)) return api.list<Rollout>(ROLLOUT, { namespace });
      if (isStatus(error, 404)) return [];
      throw error;
    });
  if (!workload) return select(undefined);
  const namingIn = async (field: string): Promise<Rollout[]> =>
    thoseNaming(workload, await select(`${field}=${workload.name.replace(/[\\,=]/g, '\\$&')}`));
  const own = await namingIn('spec.workloadRef.name');
  return own.length === 0 && workload.kind === 'StatefulSet' ? namingIn('spec.strategy.blueGreen.twin') : own;
}
