/** What the real controller and the real webhook see of an ideal cluster. */
import type { AbilitiesOf } from '../api/abilities.ts';
import { EMPTY_CATALOG, type Catalog } from '../api/catalog.ts';
import type { CheckStatus } from '../api/checks.ts';
import { Obstacle, POD, type Cluster } from '../api/cluster.ts';
import { withPatch } from '../api/json.ts';
import type { PolicyChoice } from '../api/policy.ts';
import { workloadsOf, type Rollout } from '../api/rollout.ts';
import { withProviders } from '../controller/providers.ts';
import type { World } from '../controller/reconcile.ts';
import type { KindRef, KubeObject, ObjectRef, StringMap } from '../kube/objects.ts';
import { findAbilities } from '../lua/providers.ts';
import { ManifestStore } from '../manifests/store.ts';
import type { Plan } from '../release/report/report.ts';
import { createAdmission } from '../webhook/admission.ts';
import type { Workload } from '../workloads/workload.ts';
import { settle } from './kubernetes.ts';

const SLUICE = 'sluice';

export class IdealWorld implements World {
  clockMs = Date.parse('2025-01-01T00:00:00Z');
  /** The most pods since this was last reset. */
  peakPods = 0;
  /** Called when a pass has stored its status, and has written nothing else yet. */
  onStatus = (): void => {};
  readonly sluiceUser = SLUICE;
  readonly #store: ManifestStore;
  readonly #providers: StringMap;
  readonly #replicas: number;
  readonly #admission = createAdmission(this);
  readonly #samples: CheckStatus[] = [];

  constructor(store: ManifestStore, providers: StringMap, replicas: number) {
    this.#store = store;
    this.#providers = providers;
    this.#replicas = replicas;
    this.#settle();
  }

  readonly abilitiesOf: AbilitiesOf = (provider) => findAbilities(provider, this.#providers);

  readonly api: World['api'] = {
    get: async (ref) => this.#store.get(ref, ref.name),
    create: async (object) => this.#stored(object),
    patch: async <T extends KubeObject>(ref: ObjectRef, patch: object) => (await this.patch(ref, patch, SLUICE)) as T,
    remove: async (ref) => {
      this.#store.remove(ref, ref.name);
      this.#settle();
    },
  };

  async patch(ref: ObjectRef, patch: object, username = 'user'): Promise<KubeObject> {
    const oldObject = this.#store.get(ref, ref.name);
    const object = withPatch(oldObject, patch) as KubeObject;
    if (ref.kind === POD.kind) return this.#store.put(object);
    const request = {
      operation: 'UPDATE',
      namespace: this.#store.namespace,
      userInfo: { username },
      object,
      oldObject,
    };
    const verdict = await this.#admission[ref.kind === 'Rollout' ? 'mutateRollout' : 'mutateWorkload'](request);
    if (!verdict.allowed) throw new Obstacle(verdict.message);
    return this.#stored(verdict.object ?? object);
  }

  #stored<T extends KubeObject>(object: T): T {
    const stored = this.#store.put(object);
    if (object.kind !== 'Rollout') this.#settle();
    return stored;
  }

  #settle(): void {
    for (const reference of workloadsOf(this.#store.rollout)) {
      const workload = this.#store.get(reference, reference.name) as Workload;
      this.peakPods = Math.max(this.peakPods, settle(this.#store, workload, this.#replicas));
    }
  }

  announce(_key: string, _rollout?: Rollout, plan?: Plan): void {
    const passed = { state: 'Passed', finished: true, measuredAt: new Date(this.clockMs).toISOString() } as const;
    for (const { check, scope } of plan?.due ?? []) this.#samples.push({ name: check.name, scope, ...passed });
    this.onStatus();
  }

  read<T>(_key: string, _namespace: string, work: (cluster: Cluster) => T): Promise<T> {
    return withProviders(this.#providers, this.#store.view(), work);
  }

  rolloutsOf = (): Rollout[] => [this.#store.rollout];
  cachedRollouts = this.rolloutsOf;
  liveRollouts = async (): Promise<Rollout[]> => this.rolloutsOf();
  rivalsOf = this.liveRollouts;
  list = async (kind: KindRef): Promise<KubeObject[]> => this.#store.list(kind);
  find = async (ref: ObjectRef): Promise<KubeObject | undefined> => this.#store.get(ref, ref.name);
  // The policy's terms are in the Rollout already, and approvals are assumed.
  policyOf = async (): Promise<PolicyChoice> => ({});
  may = async (): Promise<boolean> => true;
  measurements = (): CheckStatus[] => this.#samples;
  catalog = (): Catalog => EMPTY_CATALOG;
  nowMs = (): number => this.clockMs;
  // There is no cache to keep up to date.
  remember = (): void => {};
  forget = (): void => {};
}
