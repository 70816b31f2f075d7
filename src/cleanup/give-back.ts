/** Gives workloads back to Kubernetes by running the controller's own passes, with every Rollout read as disabled. */
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { pino } from 'pino';
import { EMPTY_CATALOG } from '../api/catalog.ts';
import { refOf } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import { BYPASS, PROVIDERS, SHARED_ROUTE, SHARED_ROUTE_FINALIZER } from '../api/keys.ts';
import { openRelease, workloadKey, type Rollout } from '../api/rollout.ts';
import type { SharedRoute } from '../api/shared-route.ts';
import { oneLine } from '../api/text.ts';
import { converterNamespace, readCrd } from '../controller/migration.ts';
import { withProviders } from '../controller/providers.ts';
import { Reconciler, type World } from '../controller/reconcile.ts';
import { listRolloutsOf } from '../controller/rollouts.ts';
import { passSharedRoute, type SharedRouteWorld } from '../controller/shared-routes.ts';
import { NotSynced, Watches } from '../controller/watches.ts';
import { patchWhole } from '../controller/whole-version.ts';
import { Client, listIn, type Api } from '../kube/client.ts';
import { admissionFailureOf, ignoring, messageOf } from '../kube/errors.ts';
import type { KubeObject, ObjectRef, StringMap } from '../kube/objects.ts';
import { dropManagers } from '../kube/ownership.ts';
import { keyOf } from '../kube/store.ts';
import { IN_FLIGHT_MS } from '../release/converge/config.ts';
import type { Plan } from '../release/report/report.ts';
import { isBypassed } from '../workloads/hold.ts';
import { kindOf } from '../workloads/kinds.ts';
import { AT_ONCE, CLEANUP_MANAGER, type CleanupTarget } from './targets.ts';

const POLL_MS = 200;
/** For each workload, and within the five minutes that Helm gives a hook. */
const PATIENCE_MS = 240_000;
/** Long enough for the API server to forget a webhook, or for a namespace's deletion to reach the workload. */
const RETRY_FOR_MS = 8000;
const AFTERWARDS = 'cleaned up; Kubernetes updates the workload by itself until Sluice runs again';

interface Tools {
  client: Client;
  watches: Watches;
  providers: StringMap;
}

/** One workload that cannot be given back does not keep the others from it. */
export async function cleanUp(
  client: Client,
  targets: CleanupTarget[],
  { namespaces, sluiceNamespace }: { namespaces: string[]; sluiceNamespace?: string },
): Promise<void> {
  const shared = (await listIn<SharedRoute>(client, SHARED_ROUTE, namespaces).catch(ignoring(403, 404))) ?? [];
  const marked = shared.filter(({ metadata }) => metadata.finalizers?.includes(SHARED_ROUTE_FINALIZER));
  if (targets.length + marked.length === 0) return console.log('nothing to clean up');
  const providers = await readProviders(client, sluiceNamespace);
  const watches = new Watches({
    client,
    namespaces,
    wake: () => {},
    onChange: () => {},
    log: pino({ level: 'silent' }),
  });
  const failures: string[] = [];
  await pMap(
    targets,
    async (target) => {
      const title = oneLine(`${target.workload.kind} ${target.namespace}/${target.workload.name}`);
      await giveBack({ client, watches, providers }, target).then(
        (ending) => console.log(`${title}: ${ending}`),
        (error: unknown) => failures.push(`${title}: ${messageOf(error)}`),
      );
    },
    AT_ONCE,
  );
  for (const route of marked) {
    await giveBackSharedRoute({ client, watches, providers }, route).catch((error: unknown) =>
      failures.push(`${route.kind} ${keyOf(route.metadata)}: ${messageOf(error)}`),
    );
  }
  watches.stop();
  if (failures.length > 0) throw new Error(`not cleaned up: ${failures.join('; ')}`);
}

/** A namespace's administrator may read neither object, and gets the bundled providers. */
async function readProviders(client: Client, given: string | undefined): Promise<StringMap> {
  const namespace = given ?? converterNamespace(await readCrd(client).catch(ignoring(403)));
  if (namespace === undefined) return {};
  const ref = { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: PROVIDERS };
  return (await client.get<KubeObject & { data?: StringMap }>(ref).catch(ignoring(403)))?.data ?? {};
}

async function giveBack(tools: Tools, target: CleanupTarget): Promise<string> {
  const { client } = tools;
  const { namespace, workload } = target;
  const kind = kindOf(workload);
  const ref = kind && { apiVersion: kind.apiVersion, kind: kind.kind, namespace, name: workload.name };
  const stored = ref && (await client.get(ref).catch(ignoring(404)));
  // The workload in any case: an earlier run may have been cut short.
  const written = new Map<string, ObjectRef>(stored && [[JSON.stringify(refOf(stored)), refOf(stored)]]);
  // First, so that the passes also take it off the ReplicaSet that Kubernetes has copied it to.
  if (stored && isBypassed(stored)) {
    await patchWhole(client, refOf(stored), { metadata: { annotations: { [BYPASS]: null } } });
  }
  const [before] = await listRolloutsOf(client, namespace, workload);
  try {
    await passUntilQuiet(tools, target, written);
  } finally {
    for (const each of written.values()) await dropManagers(client, each, ({ manager }) => manager === CLEANUP_MANAGER);
  }
  const rollouts = await listRolloutsOf(client, namespace, workload);
  for (const rollout of rollouts) {
    await client.patch(refOf(rollout), { status: { message: AFTERWARDS } }, { subresource: 'status' });
  }
  const outcome = before && openRelease(before) && rollouts[0]?.status?.release?.outcome;
  if (outcome === 'Aborted') return 'cleaned up; its aborted release stays stopped';
  return outcome === 'Abandoned' ? 'cleaned up; Kubernetes finishes the update' : 'cleaned up';
}

function outletOf({ client, watches, providers }: Tools): SharedRouteWorld {
  return {
    api: client,
    givesBack: true,
    read: (key, home, work) => withProviders(providers, watches.view(key, home), work),
    remember: (object) => watches.cacheOf(object)?.remember(object),
    forget: (object) => watches.cacheOf(object)?.forget(object),
    nowMs: Date.now,
  };
}

/** One that other Rollouts are still using stays in force. */
async function giveBackSharedRoute(tools: Tools, { metadata }: SharedRoute): Promise<void> {
  for (const deadlineMs = Date.now() + PATIENCE_MS; Date.now() < deadlineMs; await sleep(POLL_MS)) {
    try {
      const plan = await passSharedRoute(outletOf(tools), keyOf(metadata));
      const { phase, waitingFor, routing } = plan?.status ?? {};
      if (!plan || phase === 'Progressing' || (phase && !routing)) return;
      if (waitingFor === 'Obstacle') throw new Error(plan.status?.message);
    } catch (error) {
      if (!(error instanceof NotSynced)) throw explained(error);
    }
  }
  throw new Error(`gave up after ${PATIENCE_MS / 1000} s; run the command again to go on`);
}

/** As when copies of configuration have just been retired, and are removed in a moment. */
function isDueSoon({ wakeAtMs = Infinity }: Plan): boolean {
  return wakeAtMs <= Date.now() + IN_FLIGHT_MS;
}

/** Ends with the first pass that has nothing to write or to wait for. Adds what it patches to `written`. */
async function passUntilQuiet(tools: Tools, target: CleanupTarget, written: Map<string, ObjectRef>): Promise<void> {
  const { client } = tools;
  const { namespace, workload } = target;
  let rollouts: Rollout[] = [];
  let last: Plan | undefined;
  let [quiet, patched] = [false, false];
  const world: World = {
    ...outletOf(tools),
    api: {
      get: (ref) => client.get(ref),
      create: (object) => client.create(object),
      remove: (ref, preconditions) => client.remove(ref, preconditions),
      patch: async <T extends KubeObject>(ref: ObjectRef, patch: object, options?: Parameters<Api['patch']>[2]) => {
        patched = true;
        const result = await client.patch<T>(ref, patch, options);
        written.set(JSON.stringify(ref), ref);
        return result;
      },
    },
    rolloutsOf: () => [...rollouts],
    liveRollouts: async () => rollouts,
    catalog: () => EMPTY_CATALOG,
    measurements: () => [],
    announce: (_key, rollout, plan) => {
      last = plan;
      quiet =
        !rollout ||
        !plan ||
        (plan.writes.length === 0 && !isDueSoon(plan) && !openRelease(rollout) && same(rollout.status, plan.status));
    },
  };
  const reconciler = new Reconciler(world);
  let passedAtMs = Date.now();
  for (const deadlineMs = Date.now() + PATIENCE_MS; Date.now() < deadlineMs; await sleep(POLL_MS)) {
    [quiet, patched] = [false, false];
    try {
      rollouts = await listRolloutsOf(client, namespace, workload);
      await reconciler.pass(workloadKey(namespace, workload));
      const shared = last?.status.release?.sharedRoute;
      if (shared) await passSharedRoute(world, `${namespace}/${shared}`);
      if (quiet && !patched) return;
      passedAtMs = Date.now();
    } catch (error) {
      if (error instanceof NotSynced) continue;
      if (Date.now() - passedAtMs > RETRY_FOR_MS) throw explained(error);
    }
  }
  const cause = last?.status.message ?? 'its objects cannot be listed';
  throw new Error(`gave up after ${PATIENCE_MS / 1000} s (${cause}); run the command again to go on`);
}

function explained(error: unknown): unknown {
  const { cause, name: webhook = '' } = admissionFailureOf(error) ?? {};
  if (cause !== 'Unreachable' || !webhook.endsWith('.sluice.dev')) return error;
  return new Error(`webhook ${webhook} is down, and passing it takes the right to update rollouts/finalizers`);
}
