/** Rewrites Rollouts that are stored as v1alpha1, which cannot even be listed while no replica converts them. */
import type { Logger } from 'pino';
import { refOf } from '../api/cluster.ts';
import { CRD_NAME, ROLLOUT } from '../api/keys.ts';
import { listIn, type Api } from '../kube/client.ts';
import { ignoring, messageOf } from '../kube/errors.ts';
import type { KubeObject } from '../kube/objects.ts';
import { WorkQueue } from '../kube/queue.ts';

const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name: CRD_NAME };
const STORED = 'v1beta1';

interface Crd extends KubeObject {
  spec: {
    versions: { name: string; storage: boolean }[];
    conversion?: { webhook?: { clientConfig?: { service?: { namespace: string } } } };
  };
  status?: { storedVersions?: string[] };
}

export function readCrd(api: Api): Promise<Crd | undefined> {
  return api.get<Crd>(CRD);
}

/** The namespace of the installation that the CRD belongs to. */
export function converterNamespace(crd: Crd | undefined): string | undefined {
  return crd?.spec.conversion?.webhook?.clientConfig?.service?.namespace;
}

/**
 * Returns whether anything was due. No namespaces means all, and only then is the CRD told: with a list, there may be
 * old objects elsewhere. A write to the `status` passes none of Kruise's webhooks, and stores the whole object too.
 */
export async function migrateStorage(api: Api, namespaces: string[], subresource?: 'status'): Promise<boolean> {
  const crd = await readCrd(api);
  if (!crd?.status?.storedVersions?.some((version) => version !== STORED)) return false;
  if (!crd.spec.versions.some(({ name, storage }) => name === STORED && storage)) {
    throw new Error(`the CRD does not store ${STORED}; let the chart install its own`);
  }
  const failures: string[] = [];
  for (const rollout of await listIn(api, ROLLOUT, namespaces)) {
    // An empty patch is stored only if the object's stored form changes.
    await api
      .patch(refOf(rollout), {}, { subresource })
      .catch(ignoring(404))
      .catch((error: unknown) =>
        failures.push(`${rollout.metadata.namespace}/${rollout.metadata.name}: ${messageOf(error)}`),
      );
  }
  if (failures.length > 0) throw new Error(`cannot rewrite Rollout ${failures[0]}`);
  if (namespaces.length === 0) {
    await api.patch(CRD, { status: { storedVersions: [STORED] } }, { subresource: 'status' });
  }
  return true;
}

/** Tries until it succeeds, or is stopped. */
export function startMigration(api: Api, namespaces: string[], log: Logger): Pick<WorkQueue, 'stop'> {
  const queue = new WorkQueue({
    workers: 1,
    handle: async () => {
      if (await migrateStorage(api, namespaces)) log.info(`every watched Rollout is stored as ${STORED}`);
      return undefined;
    },
    onError: (error) => log.warn(`will retry storing Rollouts as ${STORED}: ${messageOf(error)}`),
  });
  queue.add(CRD.name);
  return queue;
}
