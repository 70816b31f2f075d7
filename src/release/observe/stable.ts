/** Observe: which revision a new release starts from. */
import { digest } from '../../api/json.ts';
import { lastReported } from '../../kruise/step-status.ts';
import { revisionDigest } from '../../workloads/canonical.ts';
import { hasOnlyRemnantsBeside, isFailingUpdate, likeliestStable } from '../../workloads/stable.ts';
import type { Fleet, Revision } from '../../workloads/workload.ts';
import type { Release } from '../state/release.ts';
import type { Observation } from './observation.ts';
import { observeFleet } from './situation.ts';

export type Stable = Pick<Release, 'stableLabel' | 'stableDigest'>;

/**
 * The revision that the marks on the workload name, even if Kubernetes shows nothing of it: what runs may be the candidate.
 * Only where no release has named one is it told from the pods.
 */
export function findStable(seen: Observation): Stable {
  const { workload, hold } = seen;
  const record = isOutdated(seen) ? undefined : seen.record;
  const fleet = observeFleet(seen);
  const digestOf = ({ template }: Pick<Revision, 'template'>): string | undefined =>
    template && revisionDigest(workload, template);
  const claimed = hold?.claim?.stable ?? record?.stable.label;
  const recorded = record && (record.stable.label ?? claimed) === claimed ? digestOf(record.stable) : undefined;
  const twin = recorded === undefined ? undefined : fleet.revisions.find((each) => digestOf(each) === recorded);
  const earlier = fleet.revisions.filter(({ label }) => label !== fleet.latest);
  // A record that names no template leaves the revision from which Kubernetes makes pods under the hold.
  const current = recorded === undefined ? earlier.find(({ label }) => label === fleet.fallback) : undefined;
  const fallback = record ? (twin ?? current) : earlier.at(-1);
  const stable =
    claimed === undefined
      ? (stableByPods(seen, fleet, twin) ?? fallback)
      : (fleet.revisions.find(({ label }) => label === claimed) ?? twin);
  if (stable) return { stableLabel: stable.label, stableDigest: digestOf(stable) ?? recorded };
  return { stableLabel: claimed ?? digest(recorded), stableDigest: recorded };
}

/** `previous` has the template that was there before the change. */
function stableByPods(
  { rollout, workload, verdicts }: Observation,
  { revisions, replicas }: Fleet,
  previous?: Revision,
): Revision | undefined {
  // With no pod to tell, the record knows better than the status, which may have missed the last unstaged change.
  if (previous && revisions.every(({ requested }) => requested === 0)) return previous;
  const lastSeen = revisions.find(({ label }) => label === lastReported(rollout.status).stableLabel);
  const unaborted = revisions.filter(
    ({ template }) => !template || !verdicts.failed.includes(revisionDigest(workload, template)),
  );
  const outweighs =
    previous && hasOnlyRemnantsBeside(previous, revisions, replicas) && !isFailingUpdate(previous, unaborted);
  return likeliestStable(revisions, lastSeen ?? (outweighs ? previous : undefined));
}

/** A record outlasts its release by a moment. If that release succeeded, the record's stable revision is no longer stable. */
function isOutdated({ rollout, workload, hold, record }: Observation): boolean {
  const last = rollout.status?.release;
  const succeeded = last?.outcome === 'Succeeded' && last.workloadUID === workload.metadata.uid;
  return succeeded && !hold?.claim && record?.stable.label === last.stableRevision;
}
