/** Observe: what a check is told of the release that it measures. */
import type { Check, CheckStatus, CheckTask } from '../../api/checks.ts';
import { ownerReference } from '../../api/cluster.ts';
import { OWNER } from '../../api/keys.ts';
import { timeOf } from '../../api/time.ts';
import { linksOf } from '../../traffic/router.ts';
import { isEmpty } from '../../workloads/counts.ts';
import type { Pod } from '../../workloads/pods.ts';
import { replicaSetName } from '../../workloads/replicasets.ts';
import { imagesOf } from '../../workloads/workload.ts';
import type { Rest } from './rest.ts';
import { trafficContext } from './routing.ts';
import { hasChangedPlaces, type Situation } from './situation.ts';

/** Kubernetes cuts the prefix of a generated name here. */
const LONGEST_PREFIX = 58;

/** Between releases, a query that counts from the start needs something to count. */
const TRIAL_SPAN_MS = 600_000;

interface Side {
  label: string | undefined;
  service: string | undefined;
  pods: Pod[];
}

export function checkTask(seen: Situation | Rest, check: Check, status: CheckStatus): CheckTask {
  const { rollout, kind, workload } = seen;
  const { stable, candidate } = sidesOf(seen);
  const { name, namespace = '', uid = '' } = workload.metadata;
  // A Deployment's pods share a prefix, which keeps the query the same as they come and go.
  // Where the prefix is cut it may no longer tell the sides apart, and only the names do.
  const pattern = ({ label, pods }: Side): string => {
    const prefix = `${replicaSetName(name, label ?? '')}-`;
    const hasPrefix = kind.hasReplicaSets && prefix.length <= LONGEST_PREFIX;
    return (hasPrefix ? `${prefix}[a-z0-9]+` : pods.map((pod) => pod.name).join('|') || '-').replaceAll('.', '[.]');
  };
  const release = 'release' in seen ? seen.release : undefined;
  return {
    check,
    scope: status.scope,
    previous: status.measuredAt ? status : undefined,
    namespace,
    release: {
      rollout: rollout.metadata.name,
      id: release?.id,
      step: release?.step,
      images: release?.images ?? imagesOf(workload.spec.template),
    },
    variables: {
      namespace,
      workload: name,
      stableService: stable.service ?? '',
      canaryService: candidate.service ?? '',
      stableRevision: stable.label ?? '',
      canaryRevision: candidate.label ?? '',
      stablePods: pattern(stable),
      canaryPods: pattern(candidate),
      startedAt: release?.startedAt ?? timeOf(seen.nowMs - TRIAL_SPAN_MS),
    },
    podAddresses: candidate.pods.flatMap(({ ready, object }) =>
      ready && object.status?.podIP ? [object.status.podIP] : [],
    ),
    owner: ownerReference(workload),
    labels: { [OWNER]: uid },
  };
}

/** Once it is promoted, and between releases, the workload's template is behind the stable Service. */
function sidesOf(seen: Situation | Rest): Record<'stable' | 'candidate', Side> {
  const own = seen.terms.routings[0]?.service;
  if (!('release' in seen)) {
    const side = { label: seen.latestLabel, service: own, pods: seen.latest.pods };
    return { stable: side, candidate: side };
  }
  const { release, routing, fleet, stable, candidate } = seen;
  // Only `sluice check` runs a check then, and with no candidate left stable stands in for it.
  if (release.state.stage === 'Aborted' && isEmpty(candidate)) {
    const side = { label: release.stableLabel, service: own, pods: stable.pods };
    return { stable: side, candidate: side };
  }
  const [link] = routing ? linksOf(trafficContext(seen, routing)) : (seen.twins?.links ?? []);
  const isPromoted = release.state.stage === 'Rolling' || hasChangedPlaces(seen);
  const service = link?.stableService ?? own;
  return {
    stable: {
      label: release.stableLabel,
      service: hasChangedPlaces(seen) ? link?.canaryService : service,
      pods: stable.pods,
    },
    candidate: {
      label: fleet.latest,
      service: isPromoted ? service : link?.canaryService,
      pods: candidate.pods,
    },
  };
}
