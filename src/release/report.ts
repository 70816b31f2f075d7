/** The parts of the status that are for people and other programs: phase, message, conditions and Kruise's fields. */
import { digest, same } from '../api/json.ts';
import { hasStepsAhead, stepsOf, styleOf, type Rollout } from '../api/rollout.ts';
import type { Condition, Release, Status, Waiting } from '../api/status.ts';
import { shortened } from '../api/text.ts';
import type { Bound, Side } from './situation.ts';
import type { Run } from './stages.ts';
import type { Turn } from './turn.ts';
import { isTimer, published } from './waits.ts';

const MOST_CHARACTERS = 1000;

export interface Account {
  phase: string;
  message: string;
  waiting?: Waiting;
  /** Kruise's word for what a running release is doing. */
  activity?: string;
  /** Why it needs a person. */
  stalled?: string;
  release?: Release;
}

export interface Position {
  step: number;
  state: string;
  finalising: string;
  stableRevision: string | undefined;
  latest: string | undefined;
  candidate: Pick<Side, 'pods' | 'ready'>;
}

export function describeRun({ turn, situation }: Run): { account: Account; position: Position } {
  const { rollout, fleet, candidate } = situation;
  const { release, wait, stalled } = turn;
  const steps = stepsOf(rollout).length;
  const [prefix, activity, state] = words(turn, steps, Boolean(rollout.spec.strategy.paused));
  const leaving = rollout.metadata.deletionTimestamp ? 'Terminating' : rollout.spec.disabled ? 'Disabling' : undefined;
  const phase = leaving ?? (release.stage === 'Aborted' ? 'Aborted' : 'Progressing');
  const message = prefix ? `${prefix}: ${wait?.message}` : (wait?.message ?? '');
  const stepping = hasStepsAhead(release.stage);
  return {
    account: {
      phase,
      message,
      waiting: waitingOf(turn),
      activity,
      stalled: release.stage === 'Aborted' ? 'Aborted' : stalled,
      release,
    },
    position: {
      step: state === 'Completed' ? steps : release.step,
      state,
      finalising: stepping ? '' : release.committed ? 'ResumeWorkload' : 'FinalisingStepRouteTrafficToStable',
      stableRevision: release.stableRevision,
      latest: candidate.pods.length > 0 ? fleet.latest : '',
      candidate,
    },
  };
}

function waitingOf({ wait, stalled, release }: Turn): Waiting | undefined {
  // Pods that keep breaking have stalled it, even if they are well at this moment and the step is otherwise done.
  const isFlapping = stalled === 'ProgressDeadlineExceeded' && release.trouble?.clearedAt !== undefined;
  return isFlapping ? { for: 'Pods' } : wait && published(wait);
}

function words(
  { release, wait }: Turn,
  steps: number,
  paused: boolean,
): [prefix: string, activity: string | undefined, state: string] {
  switch (release.stage) {
    case 'Starting':
      return ['starting', paused ? 'Paused' : 'Initializing', 'BeforeStepUpgrade'];
    case 'Stepping': {
      const arriving = wait && (wait.for === 'Router' || isTimer(wait)) ? 'StepTrafficRouting' : 'StepUpgrade';
      const arrived = wait?.for === 'Check' ? 'StepMetricsAnalysis' : 'StepPaused';
      return [`step ${release.step}/${steps}`, paused ? 'Paused' : 'InRolling', release.pausedAt ? arrived : arriving];
    }
    case 'Reverting':
      return ['rolling back', 'Cancelling', 'Cancelling'];
    case 'Aborting':
      return [`aborting (${release.reason})`, 'Cancelling', 'Cancelling'];
    case 'Aborted':
      return ['', undefined, 'Aborted'];
    case 'Leaving':
      return [`leaving the update to Kubernetes (${release.reason})`, 'Finalising', 'Completed'];
    default:
      return ['promoting', 'Finalising', 'Completed'];
  }
}

export function describeRest(release: Release | undefined): string {
  const endings = {
    Succeeded: 'is complete',
    RolledBack: 'was rolled back',
    Aborted: 'was aborted',
    Superseded: 'was superseded',
    Abandoned: 'was left to Kubernetes',
  };
  if (!release?.outcome) return 'waiting for a change to the pod template';
  return `release ${release.id} ${endings[release.outcome]}${release.reason ? `: ${release.reason}` : ''}`;
}

export function summarise(rollout: Rollout, account: Account, now: string): Status {
  const message = shortened(account.message.replace(/\p{Cc}+/gu, ' '), MOST_CHARACTERS);
  const conditions = conditionsOf({ ...account, message }).map((condition) => {
    const before = rollout.status?.conditions?.find(({ type }) => type === condition.type);
    const kept = before?.status === condition.status;
    return {
      ...condition,
      lastTransitionTime: kept ? before.lastTransitionTime : toSeconds(now),
      lastUpdateTime: kept && before.reason === condition.reason ? before.lastUpdateTime : toSeconds(now),
    };
  });
  const { phase, stalled, waiting = stalled === 'Blocked' ? { for: 'Obstacle' as const } : undefined } = account;
  return { observedGeneration: rollout.metadata.generation, phase, message, waiting, conditions };
}

function conditionsOf({ phase, message, activity, stalled, release }: Account): Condition[] {
  const condition = (type: string, holds: unknown, reason: string, text = ''): Condition => ({
    type,
    status: holds ? 'True' : 'False',
    reason,
    message: text,
  });
  const ready = (phase === 'Healthy' || phase === 'Disabled') && !stalled;
  return [
    condition('Ready', ready, stalled ?? phase, message),
    ...(stalled ? [condition('Stalled', true, stalled, message)] : []),
    ...(!stalled && !ready ? [condition('Reconciling', true, activity ?? phase, message)] : []),
    ...(release ? [condition('Progressing', activity, activity ?? 'Completed')] : []),
    ...(release?.outcome
      ? [condition('Succeeded', release.outcome === 'Succeeded', release.outcome, release.reason)]
      : []),
    ...(phase === 'Terminating' ? [condition('Terminating', activity, activity ? 'InTerminating' : 'Completed')] : []),
  ];
}

/** The step as Kruise's clients read it. */
export function stepStatus({ rollout, workload, revision, now }: Bound, position: Position, id: string): Status {
  const { step, state, candidate } = position;
  const steps = stepsOf(rollout);
  const before = rollout.status?.canaryStatus;
  const unchanged = same([before?.currentStepIndex, before?.currentStepState], [step, state]);
  const shared = {
    currentStepIndex: step,
    nextStepIndex: step < steps.length ? step + 1 : -1,
    currentStepState: state,
    finalisingStep: position.finalising,
    stableRevision: position.stableRevision,
    podTemplateHash: position.latest ?? '',
    observedWorkloadGeneration: workload.metadata.generation,
    observedRolloutID: id,
    rolloutHash: digest(steps),
    lastUpdateTime: unchanged ? before?.lastUpdateTime : toSeconds(now),
  };
  const [pods, ready] = [candidate.pods.length, candidate.ready];
  const blueGreen = { ...shared, updatedRevision: revision, updatedReplicas: pods, updatedReadyReplicas: ready };
  return {
    currentStepIndex: step,
    currentStepState: state,
    canaryStatus: { ...shared, canaryRevision: revision, canaryReplicas: pods, canaryReadyReplicas: ready },
    blueGreenStatus: styleOf(rollout) === 'BlueGreen' ? blueGreen : undefined,
  };
}

/** Kubernetes' own timestamps have no fractions. */
function toSeconds(time: string): string {
  return time.replace(/\.\d+Z$/, 'Z');
}
