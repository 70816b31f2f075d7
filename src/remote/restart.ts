/** Replaces a workload's pods by eviction. The template stays as it is, so no release starts. */
import { openRelease, shareOf } from '../api/rollout.ts';
import type { IntOrPercent } from '../api/spec.ts';
import { isStatus, messageOf } from '../kube/errors.ts';
import { countAvailable, podProblem, type Pod } from '../workloads/pods.ts';
import { boundsOf } from '../workloads/sizing.ts';
import { inspect, type Inspection } from './inspect.ts';
import { follow, type Scope } from './live.ts';

/** Shorter than the Retry-After of a disruption budget, so that an eviction is never repeated on an old count. */
const EVICTION_TIMEOUT_MS = 8000;

/** Yields its progress, and ends when every pod is replaced and available, or at the scope's signal. */
export async function* restart(
  scope: Scope,
  name: string,
  maxUnavailable?: IntOrPercent,
): AsyncGenerator<{ line: string; done?: boolean }> {
  const evicted = new Set<string | undefined>();
  let original: Set<string | undefined> | undefined;
  for await (const inspection of follow(scope, (reader) => inspect(reader, name))) {
    original ??= new Set(inspection.pods.map(uidOf));
    const next = nextEviction(inspection, { original, evicted }, maxUnavailable);
    if (next === 'done') return yield { line: `pods restarted: ${original.size}`, done: true };
    if ('waitingFor' in next) {
      yield { line: `waiting for ${next.waitingFor}` };
      continue;
    }
    try {
      await scope.client.withTimeout(EVICTION_TIMEOUT_MS).evict(next.object.metadata);
      evicted.add(uidOf(next));
      yield { line: `evicted ${next.name}` };
    } catch (error) {
      if (!isStatus(error, 429)) throw error;
      yield { line: `waiting to evict ${next.name}: ${messageOf(error)}` };
    }
  }
}

/** `original` and `evicted` hold the UIDs of pods. Throws if the restart must not go on. */
export function nextEviction(
  inspection: Inspection,
  { original, evicted }: Record<'original' | 'evicted', Set<string | undefined>>,
  maxUnavailable?: IntOrPercent,
): Pod | { waitingFor: string } | 'done' {
  const { rollout, held, fleet } = inspection;
  const release = openRelease(rollout);
  if (release ? release.stage !== 'Aborted' : held) {
    throw new Error('a release is running, and is moving the pods itself; finish or undo it, and restart then');
  }
  if (release && !fleet.restorable) {
    throw new Error('new pods would have the aborted template; run sluice undo, and restart then');
  }
  const allowed = allowedUnavailable(inspection, maxUnavailable);
  // The watch may still show a pod that was evicted.
  const pods = inspection.pods.filter((pod) => !evicted.has(uidOf(pod)));
  const old = pods.filter((pod) => original.has(uidOf(pod)));
  const missing = fleet.replicas - countAvailable(pods);
  if (old.length === 0 && missing <= 0) return 'done';
  const next = old.find((pod) => !pod.available) ?? (missing < allowed ? old.at(-1) : undefined);
  return next ?? { waitingFor: podProblem(pods) ?? 'a new pod' };
}

function uidOf(pod: Pod): string | undefined {
  return pod.object.metadata.uid;
}

function allowedUnavailable({ workload, fleet: { replicas } }: Inspection, given: IntOrPercent | undefined): number {
  const { strategy, updateStrategy } = workload.spec;
  const own =
    strategy?.type === 'RollingUpdate'
      ? replicas - boundsOf(strategy, replicas).leastAvailable
      : (updateStrategy?.rollingUpdate?.maxUnavailable ?? updateStrategy?.maxUnavailable ?? 1);
  const allowed = shareOf(given ?? own, replicas);
  if (allowed > 0 || replicas === 0) return allowed;
  throw new Error(
    `maxUnavailable comes to 0 of ${replicas} pods, and an evicted pod goes before its replacement starts; ` +
      'pass --max-unavailable 1 to accept that',
  );
}
