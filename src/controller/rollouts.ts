/** Finding the Rollouts that name a workload. */
import { ROLLOUT } from '../api/keys.ts';
import { keyOfRollout, workloadKey, type Rollout } from '../api/rollout.ts';
import type { Reference } from '../api/spec.ts';
import type { Api } from '../kube/client.ts';
import { isStatus } from '../kube/errors.ts';

export async function listRolloutsOf(
  api: Pick<Api, 'list'>,
  namespace: string,
  workload?: Reference,
): Promise<Rollout[]> {
  const fieldSelector = workload && `spec.workloadRef.name=${workload.name.replace(/[\\,=]/g, '\\$&')}`;
  const rollouts = await api.list<Rollout>(ROLLOUT, { namespace, fieldSelector }).catch((error: unknown) => {
    // Before Kubernetes 1.31 a custom resource cannot be selected by its fields.
    if (isStatus(error, 400)) return api.list<Rollout>(ROLLOUT, { namespace });
    if (isStatus(error, 404)) return [];
    throw error;
  });
  return rollouts.filter((rollout) => !workload || keyOfRollout(rollout) === workloadKey(namespace, workload));
}
