/** Report: a result becomes the plan that the controller carries out. */
import type { CheckTask } from '../../api/checks.ts';
import type { Write } from '../../api/cluster.ts';
import { same } from '../../api/json.ts';
import { TRIAL } from '../../api/keys.ts';
import { toStored } from '../../api/policy.ts';
import { requestsOf } from '../../api/requests.ts';
import type { RolloutState } from '../../api/rollout.ts';
import type { Status } from '../../api/status.ts';
import { earliest } from '../../api/time.ts';
import { storedVerdicts, type Verdicts } from '../../api/verdicts.ts';
import type { Inputs } from '../resolve/terms.ts';
import type { Result } from '../result.ts';
import { withConfigStatus } from './config.ts';
import { groupStatus } from './group.ts';
import {
  describeAcceptingChange,
  describeAwaitingKubernetes,
  describeBlocked,
  describeNoWorkload,
  describeRest,
} from './idle.ts';
import { newsOf, type News } from './news.ts';
import { pendingNotices, RESEND_MS } from './notices.ts';
import { describeRelease } from './release.ts';
import type { Description } from './status.ts';
import { timelinesOf } from './timeline.ts';
import { askedTrial, type AskedTrial } from './trial.ts';
import { twinsStatus } from './twins.ts';

export interface Plan {
  /** Written before anything else: it is the record of intent, and it fails if the snapshot's Rollout is stale. */
  status: Status;
  /** The Rollout's annotation of verdicts, where it must change. Written with the finalizer. */
  verdicts?: Verdicts;
  /** The batch labels of pods. Nothing waits for them, since a policy may refuse them. */
  labels: Write[];
  /** Whether there is something to undo. */
  finalizer: boolean;
  /** Each list is made in order and stops at its first failure; the others go on. */
  writes: Write[][];
  /** The checks that should take a sample now. */
  due: CheckTask[];
  /** What `sluice check` has asked for, until the status has the answer. */
  trial?: AskedTrial;
  news: News[];
  /** The workload is so new that its own controller has yet to look at it. */
  workloadIsUnseen: boolean;
  /** The writes give the Service to whatever pods are left, which is right only if the workload has really gone too. */
  presumesNoWorkload: boolean;
  wakeAtMs?: number;
}

export function report(inputs: Inputs, result: Result): Plan {
  const { rollout, terms } = inputs;
  const { status: described, finalizer, verdicts, news = [], wakeAtMs, leavesRequests } = describe(inputs, result);
  const { policy } = inputs.governance;
  const decided = {
    ...described,
    policy: policy && toStored(policy),
    group: groupStatus(inputs, described),
    twins: twinsStatus(inputs, result),
    notices: rollout.status?.notices,
    timelines: rollout.status?.timelines,
    trial: rollout.metadata.annotations?.[TRIAL] ? rollout.status?.trial : undefined,
    handledRequest: leavesRequests ? rollout.status?.handledRequest : lastRequest(rollout),
  };
  const isUnchanged = same(decided, rollout.status);
  const told = isUnchanged ? [] : [...newsOf(rollout.status ?? {}, decided), ...news];
  // The stored status stands for an equal one, which makes every later comparison of the two quick.
  const shown = isUnchanged ? rollout.status : { ...decided, timelines: timelinesOf(inputs, result, decided) };
  const status = { ...shown, notices: pendingNotices(inputs, decided, told) };
  return {
    status,
    finalizer,
    verdicts: terms.gone || (terms.deleted && !finalizer) ? undefined : changedVerdicts(rollout, verdicts),
    writes: result.writes.filter((writes) => writes.length > 0),
    labels: result.is === 'Release' ? result.labels : [],
    due: result.is === 'Release' ? result.due : [],
    trial: askedTrial(inputs, result),
    // A substitute finds its release anew after every restart, and must not announce or count it again.
    news: terms.gone ? told.filter(({ warning, outcome }) => warning && !outcome) : told,
    ...aboutWorkload(result),
    wakeAtMs: earliest(wakeAtMs, status.notices && inputs.nowMs + RESEND_MS),
  };
}

function aboutWorkload(result: Result): Pick<Plan, 'workloadIsUnseen' | 'presumesNoWorkload'> {
  return {
    workloadIsUnseen: result.is === 'Rest' && !result.rest.workload.status?.observedGeneration,
    presumesNoWorkload: result.is === 'NoWorkload' && result.presumesNoWorkload,
  };
}

function describe(inputs: Inputs, result: Result): Description {
  switch (result.is) {
    case 'Release':
      return withConfigStatus(describeRelease(result, result.staging), result.staging);
    case 'Rest':
      return withConfigStatus(describeRest(result, result.staging), result.staging);
    case 'NoWorkload':
      return describeNoWorkload(inputs, result);
    case 'AwaitingKubernetes':
      return describeAwaitingKubernetes(result.seen);
    case 'AcceptingChange':
      return describeAcceptingChange(result.seen);
    case 'Blocked':
      return describeBlocked(inputs.rollout, result.message, inputs.now);
  }
}

function lastRequest(rollout: RolloutState): number | undefined {
  return Math.max(rollout.status?.handledRequest ?? 0, ...requestsOf(rollout).map(({ number }) => number)) || undefined;
}

function changedVerdicts(rollout: RolloutState, verdicts: Verdicts | undefined): Verdicts | undefined {
  const isBlank = verdicts?.proven.length === 0 && verdicts.failed.length === 0;
  const stored = storedVerdicts(rollout);
  return same(stored, verdicts) || (!stored && isBlank) ? undefined : verdicts;
}
