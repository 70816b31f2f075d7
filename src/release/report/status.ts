/** The parts that every status has: phase, message, wait and conditions. */
import type { RolloutState } from '../../api/rollout.ts';
import type { Condition, Status, StoredRelease, Waiting } from '../../api/status.ts';
import { shortened } from '../../api/text.ts';
import { withoutFraction } from '../../api/time.ts';
import type { Verdicts } from '../../api/verdicts.ts';
import type { StepReport } from '../../kruise/step-status.ts';
import type { PodGroup } from '../../workloads/counts.ts';
import type { Fleet } from '../../workloads/workload.ts';
import type { Observation } from '../observe/observation.ts';
import type { News } from './news.ts';

const MOST_CHARACTERS = 1000;

/** What is said of one kind of result. */
export interface Description {
  status: Status;
  finalizer: boolean;
  verdicts?: Verdicts;
  /** Besides what the change of status tells by itself. */
  news?: News[];
  wakeAtMs?: number;
  /** Nothing was decided, so what people have asked for still stands. */
  leavesRequests?: boolean;
}

export interface Headline {
  phase: string;
  message: string;
  waiting?: Waiting;
  /** What a running release is doing, in one word. */
  activity?: string;
  /** Why it needs a person. */
  stalled?: string;
  release?: StoredRelease;
}

export function summarise(rollout: RolloutState, headline: Headline, now: string): Status {
  const message = shortened(headline.message.replace(/\p{Cc}+/gu, ' '), MOST_CHARACTERS);
  const conditions = conditionsOf({ ...headline, message }).map((condition) => {
    const before = rollout.status?.conditions?.find(({ type }) => type === condition.type);
    const kept = before?.status === condition.status;
    return {
      ...condition,
      lastTransitionTime: kept ? before.lastTransitionTime : withoutFraction(now),
      lastUpdateTime: kept && before.reason === condition.reason ? before.lastUpdateTime : withoutFraction(now),
    };
  });
  const { phase, stalled, waiting = stalled === 'Blocked' ? { for: 'Obstacle' as const } : undefined } = headline;
  return { observedGeneration: rollout.metadata.generation, phase, message, waiting, conditions };
}

function conditionsOf({ phase, message, activity, stalled, release }: Headline): Condition[] {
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

/** The fields that are about the workload and the steps, whether or not a release runs. */
export function stepFacts(
  { terms, workload, kind, fleet, latestDigest }: Observation & { fleet: Fleet },
  { pods, ready }: Pick<PodGroup, 'pods' | 'ready'>,
): Omit<StepReport, 'id' | 'step' | 'stableLabel' | 'latestLabel'> {
  return {
    steps: terms.steps.length,
    stepsDigest: terms.stepsDigest,
    isBlueGreen: terms.style === 'BlueGreen',
    workloadGeneration: workload.metadata.generation,
    latestRevision: (kind.hasCurrentRevision && fleet.latest) || latestDigest,
    pods: pods.length,
    readyPods: ready,
  };
}
