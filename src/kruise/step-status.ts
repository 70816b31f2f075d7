/** A release in the fields and words that Kruise's clients read: `canaryStatus` and `blueGreenStatus`. */
import { isAtStep, takesSteps } from '../api/rollout.ts';
import type { Stage, Status, StoredRelease, Waiting } from '../api/status.ts';
import { withoutFraction } from '../api/time.ts';

export interface StepReport {
  id: string;
  /** With Kruise's words for where it stands, and for the clean-up in hand. */
  step: { index: number; state: string; finalising: string };
  steps: number;
  stepsDigest: string;
  isBlueGreen: boolean;
  workloadGeneration: number | undefined;
  stableLabel: string | undefined;
  latestLabel: string | undefined;
  /** Kubernetes' own name for it where the workload's status has one, and otherwise its digest. */
  latestRevision: string;
  pods: number;
  readyPods: number;
}

const ACTIVITIES: Record<Stage, string | undefined> = {
  Starting: 'Initializing',
  Stepping: 'InRolling',
  SteppingBack: 'InRolling',
  Promoting: 'Finalising',
  Rolling: 'Finalising',
  Leaving: 'Finalising',
  Reverting: 'Cancelling',
  Aborting: 'Cancelling',
  Aborted: undefined,
  Ended: undefined,
};

/** The reason of the condition Progressing. */
export function activityOf(release: StoredRelease, paused: boolean): string | undefined {
  return paused && takesSteps(release) ? 'Paused' : ACTIVITIES[release.stage];
}

export function stepOf(release: StoredRelease, waitsFor: Waiting['for'], steps: number): StepReport['step'] {
  const state = stepStateOf(release, waitsFor);
  const cleanUp = release.committed ? 'ResumeWorkload' : 'FinalisingStepRouteTrafficToStable';
  return {
    index: state === 'Completed' ? steps : release.step,
    state,
    finalising: takesSteps(release) ? '' : cleanUp,
  };
}

export function stepAtRest(steps: number): StepReport['step'] {
  return { index: steps, state: 'Completed', finalising: 'END' };
}

function stepStateOf({ stage, pausedAt }: StoredRelease, waitsFor: Waiting['for']): string {
  if (stage === 'Starting') return 'BeforeStepUpgrade';
  if (stage === 'Reverting' || stage === 'Aborting') return 'Cancelling';
  if (stage === 'Aborted') return 'Aborted';
  if (!isAtStep({ stage })) return 'Completed';
  if (pausedAt) return waitsFor === 'Check' ? 'StepMetricsAnalysis' : 'StepPaused';
  return waitsFor === 'Router' || waitsFor === 'Grace' ? 'StepTrafficRouting' : 'StepUpgrade';
}

export function stepStatus(before: Status | undefined, report: StepReport, now: string): Status {
  const { step, steps, latestRevision, pods, readyPods } = report;
  const last = before?.canaryStatus;
  const isUnchanged = last?.currentStepIndex === step.index && last.currentStepState === step.state;
  const shared = {
    currentStepIndex: step.index,
    nextStepIndex: step.index < steps ? step.index + 1 : -1,
    currentStepState: step.state,
    finalisingStep: step.finalising,
    stableRevision: report.stableLabel,
    podTemplateHash: report.latestLabel ?? '',
    observedWorkloadGeneration: report.workloadGeneration,
    observedRolloutID: report.id,
    rolloutHash: report.stepsDigest,
    lastUpdateTime: isUnchanged ? last.lastUpdateTime : withoutFraction(now),
  };
  const blueGreen = {
    ...shared,
    updatedRevision: latestRevision,
    updatedReplicas: pods,
    updatedReadyReplicas: readyPods,
  };
  return {
    currentStepIndex: step.index,
    currentStepState: step.state,
    canaryStatus: { ...shared, canaryRevision: latestRevision, canaryReplicas: pods, canaryReadyReplicas: readyPods },
    blueGreenStatus: report.isBlueGreen ? blueGreen : undefined,
  };
}

/** At rest the last step shows as completed, and beside the phase Progressing that would read as a release of Kruise's. */
export function noStep(before: Status | undefined): Status {
  const none = { currentStepIndex: undefined, currentStepState: undefined };
  // With no step to compare, the time of its last change would be new in every pass.
  const ofSide = { ...none, lastUpdateTime: undefined };
  const { canaryStatus, blueGreenStatus } = before ?? {};
  return {
    ...none,
    canaryStatus: { ...canaryStatus, ...ofSide },
    blueGreenStatus: blueGreenStatus && { ...blueGreenStatus, ...ofSide },
  };
}

/** Between releases, only these fields remember which pods were stable and which template was seen. */
export function lastReported(status: Status | undefined): { stableLabel?: string; latestRevision?: string } {
  return { stableLabel: status?.canaryStatus?.stableRevision, latestRevision: status?.canaryStatus?.canaryRevision };
}

/** These fields without what changes with every pod. */
export function withoutPodCounts({ canaryStatus, blueGreenStatus }: Status): object {
  const observed = { observedWorkloadGeneration: null, podTemplateHash: null };
  return {
    canaryStatus: { ...canaryStatus, ...observed, canaryReplicas: null, canaryReadyReplicas: null },
    blueGreenStatus: blueGreenStatus && {
      ...blueGreenStatus,
      ...observed,
      updatedReplicas: null,
      updatedReadyReplicas: null,
    },
  };
}
