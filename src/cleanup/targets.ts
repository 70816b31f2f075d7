/** Which workloads a cleanup is for, and whether it may start. */
import pMap from 'p-map';
import { ROLLOUT, WORKLOAD_TYPE } from '../api/keys.ts';
import { workloadKey, type Rollout } from '../api/rollout.ts';
import type { Reference } from '../api/spec.ts';
import { Client, listIn } from '../kube/client.ts';
import { admissionFailureOf, ignoring } from '../kube/errors.ts';
import { KINDS } from '../workloads/kinds.ts';

/** The chart's webhooks let this field manager pass, for a user who may update `rollouts/finalizers`. */
export const CLEANUP_MANAGER = 'sluice-cleanup';
export const AT_ONCE = { concurrency: 16 };

export interface CleanupTarget {
  namespace: string;
  workload: Reference;
}

/** The workload of one Rollout, or all that have a Rollout or Sluice's label. No namespaces means all of them. */
export async function findTargets(client: Client, namespaces: string[], name?: string): Promise<CleanupTarget[]> {
  const listed = await listIn<Rollout>(client, ROLLOUT, namespaces).catch(ignoring(404));
  const rollouts = (listed ?? []).filter(({ metadata }) => name === undefined || metadata.name === name);
  const targets = rollouts.map(({ metadata: { namespace = '' }, spec }) => ({ namespace, workload: spec.workloadRef }));
  if (name !== undefined && targets.length === 0) {
    throw new Error(`namespace ${namespaces[0]} has no Rollout ${name}; --all also finds workloads that lost theirs`);
  }
  for (const { apiVersion, kind } of name === undefined ? KINDS : []) {
    // Kruise's kinds may not be installed, and Kubernetes' standard roles do not cover them.
    const missing = apiVersion === 'apps/v1' ? [] : [403, 404];
    const marked = await listIn(client, { apiVersion, kind }, namespaces, WORKLOAD_TYPE).catch(ignoring(...missing));
    for (const { metadata } of marked ?? []) {
      targets.push({ namespace: metadata.namespace ?? '', workload: { apiVersion, kind, name: metadata.name } });
    }
  }
  return [...new Map(targets.map((target) => [workloadKey(target.namespace, target.workload), target])).values()];
}

/** Only a live webhook refuses a Rollout without steps. Asking it takes no rights outside the namespace. */
export async function isSluiceAnswering(client: Pick<Client, 'create'>, namespace: string): Promise<boolean> {
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: CLEANUP_MANAGER };
  const spec = { workloadRef, strategy: { canary: {} } };
  const probe = { ...ROLLOUT, metadata: { namespace, name: CLEANUP_MANAGER }, spec };
  const failure = await client.create(probe, { dryRun: true }).then(() => undefined, admissionFailureOf);
  return failure?.cause === 'Denied' && failure.name === 'rollouts.sluice.dev';
}

export async function refuseIfRunning(client: Client, targets: CleanupTarget[]): Promise<void> {
  await pMap(
    [...new Set(targets.map(({ namespace }) => namespace))],
    async (namespace) => {
      if (!(await isSluiceAnswering(client, namespace))) return;
      throw new Error(
        `Sluice is running for namespace ${namespace}, and would undo this; ` +
          'set spec.disabled on the Rollout, or scale Sluice to 0 first',
      );
    },
    AT_ONCE,
  );
}
