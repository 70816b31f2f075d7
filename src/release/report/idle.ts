/** The status of a Rollout whose release is not running: it has none, or cannot get at it. */
import { BYPASS } from '../../api/keys.ts';
import { openRelease, type RolloutState } from '../../api/rollout.ts';
import type { Outcome, StoredRelease } from '../../api/status.ts';
import { earliest } from '../../api/time.ts';
import { lastReported, noStep, stepAtRest, stepStatus } from '../../kruise/step-status.ts';
import { isBypassed } from '../../workloads/hold.ts';
import { nameOfWorkload, releaseId, type Observation } from '../observe/observation.ts';
import type { Rest } from '../observe/rest.ts';
import type { Inputs } from '../resolve/terms.ts';
import type { NoWorkloadResult, RestResult, Staging } from '../result.ts';
import { readRelease, storedRelease, withSummary } from '../state/stored.ts';
import { published, type Wait } from '../waits.ts';
import { configNotes } from './config.ts';
import type { News } from './news.ts';
import { stepFacts, summarise, type Description, type Headline } from './status.ts';
import { twinNote } from './twins.ts';

const ENDINGS: Record<Outcome, string> = {
  Succeeded: 'is complete',
  RolledBack: 'was rolled back',
  Aborted: 'was aborted',
  Superseded: 'was superseded',
  Abandoned: 'was left to Kubernetes',
};

export function describeRest(
  { rest, routing, wakeAtMs: settlesAtMs }: RestResult,
  staging: Staging | undefined,
): Description {
  const { rollout, terms, verdicts, latest, latestLabel, runs, now } = rest;
  const { release, history, checks } = rollout.status ?? {};
  const step = {
    ...stepFacts(rest, latest),
    id: releaseId(rest),
    step: stepAtRest(terms.steps.length),
    stableLabel: runs ? latestLabel : lastReported(rollout.status).stableLabel,
    latestLabel,
  };
  const headline = headlineAtRest(rest, staging);
  const steps = stepStatus(rollout.status, step, now);
  const status = {
    ...summarise(
      rollout,
      {
        ...headline,
        message: headline.message + twinNote(rest) + configNotes(rest, staging, { isAtRest: true }),
        release,
      },
      now,
    ),
    ...steps,
    ...(headline.phase === 'Progressing' && noStep(steps)),
    release,
    history,
    checks,
    routing,
  };
  const unstaged: News = { reason: 'NotStaged', message: 'the pod template changed without a release', warning: true };
  const wakeAtMs = earliest(settlesAtMs, ...latest.pods.map((pod) => pod.availableAtMs));
  return { status, finalizer: false, verdicts, news: changedUnstaged(rest) ? [unstaged] : [], wakeAtMs };
}

function headlineAtRest(rest: Rest, staging: Staging | undefined): Headline {
  const { rollout, terms, unsupported } = rest;
  const last = describeLast(rollout.status?.release);
  if (terms.deleted) return { phase: 'Terminating', message: last };
  if (terms.disabled) return { phase: 'Disabled', message: 'disabled; Kubernetes updates the workload by itself' };
  if (unsupported) {
    return {
      phase: 'Initial',
      message: `${nameOfWorkload(rest)} cannot be staged: ${unsupported}`,
      stalled: 'Blocked',
    };
  }
  const { wait, misconfigured: [pod] = [] } = staging ?? {};
  const problem = problemAtRest(rest) ?? (wait ? obstacleIn(wait) : irreplaceable(staging));
  // Whoever waits for Healthy must not take the time before a release for its end.
  if (wait && !problem) return { phase: 'Progressing', message: wait.message, waiting: published(wait) };
  if (pod && !problem) {
    const message = `replacing pod ${pod}, which lacks the configuration of its revision`;
    return { phase: 'Progressing', message, waiting: { for: 'Pods' } };
  }
  return { phase: 'Healthy', message: problem ?? last, stalled: problem && 'Blocked' };
}

function obstacleIn(wait: Wait): string | undefined {
  return wait.for === 'Obstacle' ? wait.message : undefined;
}

function irreplaceable(staging: Staging | undefined): string | undefined {
  const pod = staging?.solePod;
  return (
    pod && `pod ${pod} lacks the configuration of its revision, and is the only one; delete it when it may be missed`
  );
}

function describeLast(release: StoredRelease | undefined): string {
  if (!release?.outcome) return 'waiting for a change to the pod template';
  const { id, outcome, reason } = release;
  if (outcome === 'Aborted' && reason?.startsWith('aborted by ')) return `release ${id} was ${reason}`;
  return `release ${id} ${ENDINGS[outcome]}${reason ? `: ${reason}` : ''}`;
}

function problemAtRest(rest: Rest): string | undefined {
  const { terms, workload, obstacle, refusal } = rest;
  if (terms.problem) return terms.problem;
  if (isBypassed(workload)) return `changes to ${nameOfWorkload(rest)} are not held; remove its annotation ${BYPASS}`;
  return obstacle ?? refusal?.message;
}

function changedUnstaged({ rollout: { metadata, status }, binds, fleet, hold, latestDigest }: Rest): boolean {
  // After an edit of the Rollout, the last status may have been about another workload.
  const wasWatching = status?.phase === 'Healthy' && status.observedGeneration === metadata.generation;
  const isKnown = [latestDigest, fleet.latest].includes(lastReported(status).latestRevision ?? '');
  return binds && fleet.replicas > 0 && !hold && wasWatching && !isKnown;
}

export function describeNoWorkload({ rollout, terms, now }: Inputs, result: NoWorkloadResult): Description {
  const { message, verdicts, ended, isUndoing, routing, wakeAtMs } = result;
  const release = ended ? storedRelease(ended) : rollout.status?.release;
  const history = release && withSummary(rollout.status?.history ?? [], ended ?? readRelease(release));
  const phase = terms.deleted ? 'Terminating' : terms.disabled ? 'Disabled' : 'Initial';
  // Argo CD's check fails on a status without canaryStatus.
  const status = {
    ...summarise(rollout, { phase, message, release }, now),
    canaryStatus: {},
    release,
    routing,
    history,
  };
  return { status, finalizer: isUndoing, verdicts, wakeAtMs };
}

export function describeAwaitingKubernetes(seen: Observation): Description {
  const { rollout, terms, now } = seen;
  const message = `holding a change, and waiting for Kubernetes to show the pods of ${nameOfWorkload(seen)}`;
  const phase = terms.active ? 'Progressing' : undefined;
  const waiting = unchanged(rollout, { phase, message, waiting: { for: 'Pods' } }, now);
  const step = rollout.status?.phase === 'Progressing' ? {} : noStep(rollout.status);
  return { ...waiting, status: { ...waiting.status, ...step }, finalizer: waiting.finalizer && !terms.deleted };
}

export function describeAcceptingChange(seen: Observation): Description {
  const message = `another admission webhook changes the pod template of ${nameOfWorkload(seen)}; holding its change`;
  return unchanged(seen.rollout, { message, waiting: { for: 'Obstacle' } }, seen.now);
}

export function describeBlocked(rollout: RolloutState, message: string, now: string): Description {
  return unchanged(rollout, { message, stalled: 'Blocked' }, now);
}

/** Everything stays as it is, and the status says why. */
function unchanged(rollout: RolloutState, words: Partial<Headline> & { message: string }, now: string): Description {
  const { release } = rollout.status ?? {};
  const phase = words.phase ?? rollout.status?.phase ?? 'Initial';
  return {
    status: { ...rollout.status, ...summarise(rollout, { ...words, phase, release }, now) },
    finalizer: openRelease(rollout) !== undefined,
    leavesRequests: true,
  };
}
