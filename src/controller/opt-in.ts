/** Makes and keeps the Rollout of a workload that has the policy label. */
import { attempt, remove, update, withMetadata, type Objects, type Write } from '../api/cluster.ts';
import { withOwner } from '../api/generated.ts';
import { OWNER } from '../api/keys.ts';
import { isDeleted, strategyOf, type Rollout } from '../api/rollout.ts';
import type { Reference } from '../api/spec.ts';
import { isStatus } from '../kube/errors.ts';
import type { KubeObject } from '../kube/objects.ts';
import { impliedRollout } from '../workloads/opt-in.ts';
import type { Writer } from './writer.ts';

export function findWorkload(cluster: Objects, reference: Reference): KubeObject | undefined {
  return attempt(() => cluster.get(reference, reference.name)).value;
}

/** For a Rollout that Sluice has made. While its workload is missing, as in a restore, it stays as it is. */
export function followLabel(rollout: Rollout, workload: KubeObject | undefined): Write[] {
  if (!workload || workload.metadata.deletionTimestamp || isDeleted(rollout)) return [];
  const wanted = impliedRollout(workload);
  if (wanted) {
    const metadata = withOwner(rollout.metadata, wanted.metadata);
    return update(rollout, { ...rollout, metadata, spec: { ...rollout.spec, policyName: wanted.spec.policyName } });
  }
  if (!hasOwnTerms(rollout)) return [remove(rollout)];
  const unowned = { ...rollout, metadata: { ...rollout.metadata, ownerReferences: undefined } };
  return update(rollout, withMetadata(unowned, { labels: { [OWNER]: undefined } }));
}

/** Somebody has written their own Rollout over it, which is then theirs to keep. */
function hasOwnTerms({ spec }: Rollout): boolean {
  const isPlain = Object.keys(spec).every((field) =>
    ['workloadRef', 'policyName', 'strategy', 'disabled'].includes(field),
  );
  return !isPlain || Object.keys(strategyOf({ spec })).length > 0;
}

/** The workload's name may be taken by the Rollout of another kind of workload. */
export async function createImplied(writer: Writer, rollout: Rollout, isThere: () => Promise<boolean>): Promise<void> {
  const { name, kind } = rollout.spec.workloadRef;
  const create = (as: string): Promise<unknown> =>
    writer.inOrder([{ verb: 'create', object: { ...rollout, metadata: { ...rollout.metadata, name: as } } }]);
  await create(name).catch(async (error: unknown) => {
    // The webhook refuses a second Rollout for the workload, whose first the cache may have yet to see.
    if (await isThere()) return;
    if (!isStatus(error, 409)) throw error;
    await create(`${name}-${kind.toLowerCase()}`);
  });
}
