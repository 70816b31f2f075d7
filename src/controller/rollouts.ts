/**
 * Finding Rollouts by what they name. To answer a list, an API server may decode every Rollout of the namespace, whatever the
 * selector. So the cache says where to look wherever it can, and the API server says what is there now.
 */
import { refOf } from '../api/cluster.ts';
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
const steeringKey = (namespace = '', service: string): string => `steers ${namespace}/${service}`;

/** What the cache of a finder must be indexed by. */
export function finderKeys(rollout: Rollout): string[] {
  const { namespace } = rollout.metadata;
  const services = steeredServices(rollout).map((service) => steeringKey(namespace, service));
  return [...keysOfRollout(rollout), namespaceKey(namespace), ...services];
}

export class RolloutFinder {
  readonly #api: Pick<Api, 'get' | 'list'>;
  readonly #cache: () => Lookup | undefined;

  constructor(api: Pick<Api, 'get' | 'list'>, cache: () => Lookup | undefined) {
    this.#api = api;
    this.#cache = cache;
  }

  cached(namespace: string, named: Reference): Rollout[] {
    return this.#cache()?.byIndex(workloadKey(namespace, named)) ?? [];
  }

  /** Only the API server can say that a workload has no Rollout. With no workload, gives all. */
  async live(namespace: string, workload?: Reference): Promise<Rollout[]> {
    const known = workload ? await this.#naming(namespace, workload) : [];
    return known.some(isActive) ? known : listRolloutsOf(this.#api, namespace, workload);
  }

  /** Among many Rollouts this misses one that was stored a moment ago. The controller turns the later of two away. */
  rivalsFor(namespace: string, workload: Reference): Promise<Rollout[]> {
    return this.#hasMany(namespace)
      ? this.#naming(namespace, workload)
      : listRolloutsOf(this.#api, namespace, workload);
  }

  /** At least those that steer one of the Services, with the same exception. */
  rivalsOver(namespace: string, services: string[]): Promise<Rollout[]> {
    if (!this.#hasMany(namespace)) return listRolloutsOf(this.#api, namespace);
    const known = services.flatMap((service) => this.#cache()?.byIndex(steeringKey(namespace, service)) ?? []);
    return this.#asTheyAreNow([...new Set(known)]);
  }

  #hasMany(namespace: string): boolean {
    return (this.#cache()?.countByIndex(namespaceKey(namespace)) ?? 0) > FEW_ROLLOUTS;
  }

  async #naming(namespace: string, workload: Reference): Promise<Rollout[]> {
    const current = await this.#asTheyAreNow(this.cached(namespace, workload));
    return current.filter((rollout) => keysOfRollout(rollout).includes(workloadKey(namespace, workload)));
  }

  async #asTheyAreNow(rollouts: Rollout[]): Promise<Rollout[]> {
    const current = await Promise.all(rollouts.map((rollout) => this.#api.get<Rollout>(refOf(rollout))));
    return current.filter((rollout) => rollout !== undefined);
  }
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
  const namingIn = async (field: string): Promise<Rollout[]> => {
    const found = await select(`${field}=${workload.name.replace(/[\\,=]/g, '\\$&')}`);
    return found.filter((rollout) => keysOfRollout(rollout).includes(workloadKey(namespace, workload)));
  };
  const own = await namingIn('spec.workloadRef.name');
  return own.length === 0 && workload.kind === 'StatefulSet' ? namingIn('spec.strategy.blueGreen.twin') : own;
}
