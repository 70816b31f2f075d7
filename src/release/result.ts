/** What `decide` and `converge` have made of a pass, for `report` to put into words. */
import type { CheckStatus, CheckTask } from '../api/checks.ts';
import type { Write } from '../api/cluster.ts';
import type { ConfigStatus, RoutingState, Summary } from '../api/status.ts';
import type { Verdicts } from '../api/verdicts.ts';
import type { Stall } from './decide/deadline.ts';
import type { Observation } from './observe/observation.ts';
import type { Rest } from './observe/rest.ts';
import type { Situation } from './observe/situation.ts';
import type { Release } from './state/release.ts';
import type { Wait } from './waits.ts';

export type Result = { writes: Write[][]; staging?: Staging } & (
  | { is: 'Blocked'; message: string }
  | { is: 'AwaitingKubernetes' | 'AcceptingChange'; seen: Observation }
  | NoWorkloadResult
  | RestResult
  | ReleaseResult
);

/** What has become of staged configuration. */
export interface Staging {
  status: ConfigStatus | undefined;
  verdicts: Verdicts | undefined;
  /** Why the template does not have its configuration yet. */
  wait: Wait | undefined;
  /** The pods that lack their revision's. */
  misconfigured: string[];
  /** One of those that stays, since replacing it would be an outage. */
  solePod: string | undefined;
  wakeAtMs: number | undefined;
}

export interface RestResult {
  is: 'Rest';
  rest: Rest;
  /** While a route that no release explains is being withdrawn. */
  routing?: RoutingState;
  wakeAtMs?: number;
}

export interface NoWorkloadResult {
  is: 'NoWorkload';
  message: string;
  /** As in the plan. */
  presumesNoWorkload: boolean;
  verdicts: Verdicts | undefined;
  /** The release, if it has ended in this pass. */
  ended: Release | undefined;
  /** Whether something of it is still there. */
  isUndoing: boolean;
  routing: RoutingState | undefined;
  wakeAtMs: number | undefined;
}

export interface ReleaseResult {
  is: 'Release';
  /** With the memory that is to be stored. */
  situation: Situation;
  history: Summary[];
  verdicts: Verdicts;
  wait: Wait;
  stalled: Stall | undefined;
  /** The checks that should take a sample now. */
  due: CheckTask[];
  /** The checks for the status. They are also the last sign that there may be Jobs. */
  shownChecks: CheckStatus[] | undefined;
  /** For the pods of every step that this pass has been at. */
  labels: Write[];
  /** Whether the Rollout is being deleted, and the marks on the workload are enough to go on without it. */
  isRecorded: boolean;
  drifted: Write | undefined;
  wakeAtMs: number | undefined;
}
