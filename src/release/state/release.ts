/** A release as the planner holds it. Each stage has its own fields, so a field of another stage cannot be written. */
import type { PodMetadata } from '../../api/spec.ts';
import type { Act, ConfigChange, Outcome, Stage, Style, Summary } from '../../api/status.ts';
import type { ReleaseOutline } from '../../workloads/workload.ts';

export type State =
  | { stage: 'Starting' }
  | {
      stage: 'Stepping';
      /** Identifies the pods and traffic that the step asked for when it began. */
      stepDigest?: string;
      /** Since when it has had them. Only then can it be approved. */
      reached?: Reached;
    }
  /** The stable template is back, and takes the steps over the `pods` that had another `since` then. */
  | { stage: 'SteppingBack'; pods: number; since: string; reached?: Reached }
  | { stage: 'Promoting'; /** When blue-green sent all traffic to the candidate. */ switchedAt?: string }
  | { stage: 'Rolling'; /** It has checks that run now. */ checksLate: boolean }
  | { stage: 'Reverting'; committed: boolean; ending?: Ending }
  | { stage: 'Leaving'; committed: boolean; ending?: Ending }
  | { stage: 'Aborting'; ending?: Ending }
  | { stage: 'Aborted'; committed: boolean; ending: Ending }
  | { stage: 'Ended'; ending: Ending };

interface Reached {
  at: string;
  approvedAt?: string;
}

/** The first ending stands: a release that was aborted stays so, however it is closed. */
export interface Ending {
  outcome: Outcome;
  at: string;
}

/** The time from one transition to the next. Whatever is granted or timed in it goes with it. */
export interface Turn {
  number: number;
  /** By the verb skip. */
  waived?: boolean;
  waivedStart?: boolean;
  /** Who last asked for something by writing to the status. */
  approvedBy?: string;
  clock?: DeadlineClock;
}

export type DeadlineClock =
  /** The release has waited on the cluster since it last got further, which was to `best` available pods. */
  | { is: 'Stuck'; sinceMs: number; best: number; relapses: number }
  /** That wait has ended, but it is too early to say that it will not come back. */
  | { is: 'Recovering'; sinceMs: number; best: number; relapses: number; clearedMs: number };

export interface Release<In extends Stage = Stage> {
  state: State & { stage: In };
  turn: Turn;
  /** The turn at which this attempt began. An older request has lapsed. */
  attemptTurn: number;
  /** The turn at which the checks of the whole release last started afresh. */
  checksTurn: number;
  /** The current step from 1, or the last that it was at. */
  step: number;

  id: string;
  workloadUID: string;
  startedAt: string;
  images: string[];
  configChanges?: ConfigChange[];
  authors?: string[];
  policy?: Summary['policy'];
  candidateDigest: string;
  stableDigest: string | undefined;
  stableLabel: string;
  style: Style;
  podMetadata?: PodMetadata;
  sharedRoute?: string;
  /** Which of two StatefulSets it releases. */
  twin?: string;
  /** It goes back to that one as it runs now, whatever its template. */
  keepsPods?: boolean;
  replicasAtStart: number;
  /** How many pods Kubernetes had given the candidate before the Rollout arrived. */
  podsAlreadyOut?: number;

  /** Its candidate is its stable revision, under a new rollout-id. */
  sameTemplate?: boolean;
  /** It returns to a revision that was once stable. */
  goesBack?: boolean;
  /** By going back, or by the verb promote-full. */
  skipsSteps?: boolean;
  waivedFreezes?: string[];
  /** How many pods the last step that could be taken allowed the candidate. */
  podsAllowed?: number;
  /** Since when the candidate has had ready pods. */
  measurableAt?: string;
  /** Since when only its checks before the start have held it. */
  clearedAt?: string;
  /** At the hand-over, only its checks after the promotion were left. */
  onlyWatched?: boolean;
  /** Since when every pod has been updated. */
  promotedAt?: string;
  /** Sluice has put the stable template in the candidate's place. */
  wroteBack?: boolean;
  /** Why it went back, or was left to Kubernetes. */
  reason?: string;
  acts?: Act[];
}

export function isIn<In extends Stage>(release: Release, ...stages: In[]): release is Release<In> {
  return (stages as Stage[]).includes(release.state.stage);
}

/** Whether Sluice has decided to end the hold. That is stored first, so a hold that is missing without it is news. */
export function isCommitted({ state }: Release): boolean {
  return state.stage === 'Rolling' || ('committed' in state && state.committed);
}

export function endingOf({ state }: Release): Ending | undefined {
  return 'ending' in state ? state.ending : undefined;
}

export function reachedOf({ state }: Release): Reached | undefined {
  return 'reached' in state ? state.reached : undefined;
}

export function reachedAt(release: Release): string | undefined {
  return reachedOf(release)?.at;
}

export function checksLate({ state }: Release): boolean {
  return state.stage === 'Rolling' && state.checksLate;
}

export function outlineOf(release: Release): ReleaseOutline {
  const { stableLabel, stableDigest, style, podMetadata, startedAt } = release;
  return { stableLabel, stableDigest, style, podMetadata, startedAt, committed: isCommitted(release) };
}
