/** The labels that tell which release, and which of its steps, made a pod. */
import type { Write } from '../../api/cluster.ts';
import { BATCH_ID, ROLLOUT_ID } from '../../api/keys.ts';
import { shareOf } from '../../api/rollout.ts';
import type { Metadata } from '../../kube/objects.ts';
import { updatedPods, type Situation } from '../observe/situation.ts';

/** Each step labels its increment, and a replacement pod fills the earliest gap. `planned` are this pass's own so far. */
export function batchWrites(situation: Situation, planned: Write[]): Write[] {
  const { terms, release, fleet } = situation;
  const { pods } = updatedPods(situation);
  const batchOf = pods.map(({ object: { metadata } }) => {
    const write = planned.find(({ object }) => object.metadata.uid === metadata.uid);
    const { labels } = write?.verb === 'patch' ? (write.patch.metadata as Metadata) : metadata;
    return labels?.[ROLLOUT_ID] === release.id ? Number(labels[BATCH_ID]) || undefined : undefined;
  });
  const totals = terms.steps.slice(0, release.step).map(({ replicas }) => shareOf(replicas, fleet.replicas));
  return pods.flatMap(({ object }, index): Write[] => {
    if (batchOf[index] !== undefined) return [];
    const hasGap = (total: number, i: number): boolean =>
      batchOf.filter((batch) => batch === i + 1).length < total - (totals[i - 1] ?? 0);
    batchOf[index] = totals.findIndex(hasGap) + 1 || release.step;
    const labels = { [ROLLOUT_ID]: release.id, [BATCH_ID]: String(batchOf[index]) };
    return [{ verb: 'patch', object, patch: { metadata: { uid: object.metadata.uid, labels } } }];
  });
}
