/** Finding the Rollouts that name a workload. */
import { ROLLOUT } from '../api/keys.ts';
import { keysOfRollout, workloadKey, type Rollout } from '../api/rollout.ts';
import type { Reference } from '../api/spec.ts';
import type { Api } from '../kube/client.ts';
import { isStatus } from '../kube/errors.ts';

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
