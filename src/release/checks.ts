/** Which checks are running, what they have found, and which are due for a sample. */
import { dueMs, type Check, type CheckStatus, type CheckTask } from '../api/checks.ts';
import { attempt, JOB, ownerReference, remove, type Write } from '../api/cluster.ts';
import { digest } from '../api/json.ts';
import { CHECK, OWNER } from '../api/keys.ts';
import { stepsOf } from '../api/rollout.ts';
import type { KubeObject } from '../kube/objects.ts';
import { linksOf } from '../traffic/router.ts';
import type { Pod } from '../workloads/pods.ts';
import { replicaSetName } from '../workloads/replicasets.ts';
import { earliest, type Bound, type Situation } from './situation.ts';

/** Kubernetes cuts the prefix of a generated name here. */
const LONGEST_PREFIX = 58;

export interface Findings {
  statuses: CheckStatus[];
  due: CheckTask[];
  nextMs?: number;
  failed?: CheckStatus;
  /** One that has not yet passed on a sample from this step. */
  undecided?: CheckStatus;
}

export function findings(situation: Situation): Findings {
  const { release, catalog, nowMs } = situation;
  const running = runningChecks(situation).map(({ check, since, turn }) => {
    const scope = digest([release.startedAt, turn, check]);
    const [previous] = [...situation.measurements, ...situation.checks]
      .filter((status) => status.name === check.name && status.scope === scope)
      .sort((a, b) => (b.measuredAt ?? '').localeCompare(a.measuredAt ?? ''));
    const status: CheckStatus = previous ?? { name: check.name, state: 'Pending', scope };
    return { check, status, atMs: dueMs(check, catalog, previous, Date.parse(since)) };
  });
  const statuses = running.map(({ status }) => status);
  const isFresh = ({ finished, measuredAt = '' }: CheckStatus): boolean =>
    finished ?? measuredAt >= (release.pausedAt ?? '');
  const binding = release.waived ? [] : statuses;
  return {
    statuses,
    due: running
      .filter(({ atMs = Infinity }) => atMs <= nowMs)
      .map(({ check, status }) => taskOf(situation, check, status)),
    nextMs: earliest(...running.map(({ atMs }) => (atMs !== undefined && atMs > nowMs ? atMs : undefined))),
    failed: binding.find(({ state }) => state === 'Failed'),
    undecided: binding.find((status) => status.state !== 'Passed' || !isFresh(status)),
  };
}

export function describeCheck({ name, state, message }: CheckStatus): string {
  const verdict = {
    Pending: 'has no verdict yet',
    Passed: 'needs a sample from this step',
    Failed: 'failed',
    NoData: 'has no data',
    Error: 'cannot measure',
  }[state];
  return message && state !== 'Passed' ? `check ${name} ${verdict}: ${message}` : `check ${name} ${verdict}`;
}

/** Removes the Jobs of all checks but those in `running`. Jobs are watched only in a cluster that has checks. */
export function removeJobs({ rollout, cluster, workload }: Bound, running: Check[] = []): Write[] {
  const { value: jobs = [] } = attempt(() =>
    (rollout.spec.checks ?? rollout.status?.checks) ? cluster.childrenOf(JOB, workload.metadata.uid) : [],
  );
  const isRunning = ({ metadata }: KubeObject): boolean =>
    running.some(({ name }) => name === metadata.labels?.[CHECK]);
  return jobs.filter((job) => !job.metadata.deletionTimestamp && !isRunning(job)).map(remove);
}

function runningChecks({ rollout, release, fleet }: Situation): { check: Check; since: string; turn: number }[] {
  // A gate has no pod to judge, so every check waits for the ones that Kubernetes starts afterwards.
  if (fleet.gated && !release.checksLate) return [];
  const steps = stepsOf(rollout);
  const current = release.stage === 'Stepping' ? steps[release.step - 1]?.checks : undefined;
  return (rollout.spec.checks ?? []).flatMap((check) => {
    if (release.checksLate || !steps.some((step) => step.checks?.includes(check.name))) {
      return release.measurableAt ? [{ check, since: release.measurableAt, turn: release.checksTurn }] : [];
    }
    return release.pausedAt && current?.includes(check.name)
      ? [{ check, since: release.pausedAt, turn: release.turn }]
      : [];
  });
}

function taskOf(situation: Situation, check: Check, status: CheckStatus): CheckTask {
  const { workload, release, routing, fleet, stable, candidate } = situation;
  const [link] = routing ? linksOf({ ...situation, state: routing }) : [];
  const { name, namespace = '', uid = '' } = workload.metadata;
  // A Deployment's pods share a prefix, which keeps the query the same as they come and go.
  // Where the prefix is cut it may no longer tell the sides apart, and only the names do.
  const pattern = (label: string | undefined, pods: Pod[]): string => {
    const prefix = `${replicaSetName(name, label ?? '')}-`;
    const hasPrefix = workload.kind === 'Deployment' && prefix.length <= LONGEST_PREFIX;
    return (hasPrefix ? `${prefix}[a-z0-9]+` : pods.map((pod) => pod.name).join('|') || '-').replaceAll('.', '[.]');
  };
  return {
    check,
    scope: status.scope,
    previous: status.measuredAt ? status : undefined,
    namespace,
    variables: {
      namespace,
      workload: name,
      stableService: link?.stableService ?? '',
      canaryService: link?.canaryService ?? '',
      stableRevision: release.stableRevision,
      canaryRevision: fleet.latest ?? '',
      stablePods: pattern(release.stableRevision, stable.pods),
      canaryPods: pattern(fleet.latest, candidate.pods),
    },
    podAddresses: candidate.pods.flatMap(({ ready, object }) =>
      ready && object.status?.podIP ? [object.status.podIP] : [],
    ),
    owner: ownerReference(workload),
    labels: { [OWNER]: uid },
  };
}
