/** The reconciled kind for TrafficRouting objects. Its keys are `namespace/name`. */
import type { Cluster } from '../api/cluster.ts';
import { SHARED_ROUTE } from '../api/keys.ts';
import { describeProblem } from '../api/problems.ts';
import type { SharedRoute } from '../api/shared-route.ts';
import type { KubeObject } from '../kube/objects.ts';
import { keyOf } from '../kube/store.ts';
import { planSharedRoute, type SharedRoutePlan } from '../traffic/shared-route.ts';
import { sharedRouteProblems } from '../validation/shared-route.ts';
import type { Installation } from './installation.ts';
import type { Lane, Loop, ReconciledKind } from './loop.ts';
import type { World } from './reconcile.ts';
import { Story } from './story.ts';
import { isRefusal, isStale, STALE_RETRY_MS, Writer, type Outlet } from './writer.ts';

export type SharedRouteWorld = Outlet & Pick<World, 'read' | 'nowMs' | 'log' | 'givesBack'>;

export class SharedRoutes implements ReconciledKind {
  readonly name = 'trafficRouting';
  readonly ready: Promise<unknown>;
  readonly #lane: Lane;
  readonly #world: SharedRouteWorld;

  constructor(loop: Loop, { client, log, configuration, clock }: Installation & Required<Pick<Installation, 'clock'>>) {
    this.#lane = loop.serve(this);
    this.#world = {
      api: client,
      log,
      nowMs: () => clock.nowMs(),
      read: async (key, namespace, work) => this.#lane.read(key, namespace, work),
      remember: (object) => loop.watches.cacheOf(object)?.remember(object),
      forget: (object) => loop.watches.cacheOf(object)?.forget(object),
    };
    this.ready = configuration.synced();
    loop.watches.watch(SHARED_ROUTE);
  }

  notice({ kind, metadata }: KubeObject): void {
    if (kind === SHARED_ROUTE.kind) this.#lane.wake(keyOf(metadata));
  }

  async pass(key: string): Promise<number | undefined> {
    const plan = await passSharedRoute(this.#world, key);
    this.#lane.finish(key, plan !== undefined);
    return plan?.wakeAtMs;
  }
}

/** Gives the plan that it has carried out, or nothing if there is no such object. */
export async function passSharedRoute(world: SharedRouteWorld, key: string): Promise<SharedRoutePlan | undefined> {
  const [namespace = '', name = ''] = key.split('/');
  const found = await world.read(key, namespace, (cluster) => planByName(cluster, name, world));
  if (!found) return undefined;
  const { plan, shared } = found;
  const writer = new Writer(world, new Story(world.log, shared));
  try {
    const stored = plan.status ? await writer.setStatus(shared, plan.status) : shared;
    const results = await Promise.allSettled(plan.writes.map((write) => writer.inOrder([write])));
    const errors = results.flatMap((result): unknown[] => (result.status === 'rejected' ? [result.reason] : []));
    const refusal = errors.find(isRefusal);
    if (refusal instanceof Error && plan.status) {
      await writer.setStatus(stored, { ...plan.status, waitingFor: 'Obstacle', message: refusal.message });
    }
    if (errors.length > 0) throw errors.find((error) => !isStale(error)) ?? errors[0];
    return plan;
  } catch (error) {
    if (!isStale(error)) throw error;
    return { ...plan, wakeAtMs: world.nowMs() + STALE_RETRY_MS };
  }
}

function planByName(
  cluster: Cluster,
  name: string,
  world: SharedRouteWorld,
): { shared: SharedRoute; plan: SharedRoutePlan } | undefined {
  const shared = cluster.get<SharedRoute>(SHARED_ROUTE, name);
  if (!shared) return undefined;
  const [problem] = sharedRouteProblems(shared, cluster.abilitiesOf).map(describeProblem);
  return { shared, plan: planSharedRoute({ shared, cluster, problem, givesBack: world.givesBack }, world.nowMs()) };
}
