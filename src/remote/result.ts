/** Whether the template that a pipeline waits for has been released. */
import { newRequests, requestsOf } from '../api/requests.ts';
import { isAborted, openRelease, stallOf, type Rollout } from '../api/rollout.ts';
import { rollingProgress } from '../workloads/counts.ts';
import type { Inspection } from './inspect.ts';
import { stateOf } from './standing.ts';

/** 1 is any other error. */
export const EXIT_CODES = {
  Released: 0,
  Aborted: 2,
  RolledBack: 3,
  Superseded: 3,
  Progressing: 4,
  AwaitingApproval: 4,
  Paused: 4,
  Failed: 5,
};

export interface PipelineResult {
  state: keyof typeof EXIT_CODES;
  /** The digest of the template that this is about. */
  revision: string;
  message: string;
}

const UNSEEN = 'waiting for Sluice to see the last change';
const NO_EXCHANGE = 'the Rollout is disabled, so the two StatefulSets do not change places';

/** While the template may yet get other configuration, nobody knows which revision a pipeline waits for. */
export function judgeUnsettled(inspection: Inspection, isConfigSeen: boolean): PipelineResult | undefined {
  const { rollout, digest: revision } = inspection;
  const { waiting, config, message = '' } = rollout.status ?? {};
  if (!rollout.spec.stageConfig || isLeftToKubernetes(inspection)) return undefined;
  if (stallOf(rollout.status) === 'Blocked') return { state: 'Progressing', revision, message };
  if (!isConfigSeen || !isUpToDate(inspection)) return { state: 'Progressing', revision, message: UNSEEN };
  const isSettling = waiting?.for === 'Config' || config?.settlesAt !== undefined;
  return isSettling ? { state: 'Progressing', revision, message } : undefined;
}

export function judge(inspection: Inspection, awaited: string): PipelineResult {
  const { state, message = inspection.rollout.status?.message ?? '' } = stateFor(inspection, awaited);
  return { state, revision: awaited, message };
}

/** Without a message, the status has the words. */
type Judgement = Pick<PipelineResult, 'state'> & { message?: string };

function stateFor(inspection: Inspection, awaited: string): Judgement {
  const { rollout, digest, ofTwin } = inspection;
  const { release } = rollout.status ?? {};
  if (ofTwin) return stateOfTwins(inspection, awaited);
  if (!isUpToDate(inspection) && !isLeftToKubernetes(inspection)) {
    const isBlocked = stallOf(rollout.status) === 'Blocked';
    return { state: 'Progressing', message: isBlocked ? undefined : UNSEEN };
  }
  const ours = release?.revision === awaited;
  // An abort may write the stable template back, which is still an abort.
  if (isAborted(openRelease(rollout)) && (ours || digest === awaited)) return { state: 'Aborted' };
  if (digest === awaited) return stateOfCurrent(inspection);
  const wentBack = ours ? release.from === digest : release?.goesBack;
  return wentBack
    ? { state: 'RolledBack' }
    : { state: 'Superseded', message: `the workload now has the template ${digest}` };
}

/** Until then the status tells of the last release, or of the step before an approval. */
function isUpToDate({ rollout, workload, digest, fleet }: Inspection): boolean {
  const { canaryRevision = '', observedWorkloadGeneration = 0 } = rollout.status?.canaryStatus ?? {};
  const isOfTemplate = [digest, fleet.latest].includes(canaryRevision);
  return isOfTemplate && observedWorkloadGeneration >= (workload.metadata.generation ?? 0) && hasSeenRollout(rollout);
}

/** As after `sluice cleanup`, when no Sluice may be running to look at the workload again. */
function isLeftToKubernetes({ rollout, held }: Inspection): boolean {
  return rollout.status?.phase === 'Disabled' && !held && hasSeenRollout(rollout);
}

function hasSeenRollout(rollout: Rollout): boolean {
  const { observedGeneration, handledRequest = 0 } = rollout.status ?? {};
  const isHandled = requestsOf(rollout).every(({ number }) => number <= handledRequest);
  return observedGeneration === rollout.metadata.generation && isHandled;
}

/** The template that a pipeline which has just written its manifests is waiting for. */
export function awaitedIn(inspection: Inspection): string {
  const { rollout, digest, ofTwin } = inspection;
  if (!ofTwin) return digest;
  const isUndoing = newRequests(rollout).some(({ verb, subject }) => verb === 'undo' && subject === ofTwin.digest);
  return dueOnIdle(inspection) ?? openRelease(rollout)?.revision ?? ((isUndoing && ofTwin.digest) || digest);
}

function dueOnIdle({ rollout, idleDigest }: Inspection): string | undefined {
  const { idle = '', settled = {}, beforeUndone } = rollout.status?.twins ?? {};
  return [settled[idle], beforeUndone].includes(idleDigest) ? undefined : idleDigest;
}

/** Two StatefulSets have a template each, so it goes by their releases. */
function stateOfTwins(inspection: Inspection, awaited: string): Judgement {
  const { rollout, digest, held } = inspection;
  const { release } = rollout.status ?? {};
  const open = openRelease(rollout);
  if (!hasSeenRollout(rollout)) return { state: 'Progressing', message: UNSEEN };
  if (rollout.status?.phase === 'Disabled') return { state: 'Failed', message: NO_EXCHANGE };
  if (open?.revision === awaited) return isAborted(open) ? { state: 'Aborted' } : stateOfCurrent(inspection);
  if (dueOnIdle(inspection) === awaited) return { state: 'Progressing', message: open ? undefined : UNSEEN };
  const isUndone = release?.keepsPods === true && release.outcome === 'Succeeded';
  if (!open && digest === awaited) return held && isUndone ? { state: 'Released' } : stateOfCurrent(inspection);
  return stateInHistory(rollout, awaited);
}

function stateInHistory({ status }: Rollout, awaited: string): Judgement {
  const { outcome } = status?.history?.find(({ revision }) => revision === awaited) ?? {};
  if (outcome === 'Succeeded') return { state: 'Released' };
  return { state: outcome === 'Aborted' || outcome === 'RolledBack' ? outcome : 'Superseded' };
}

/** Of the template that is on the workload. */
function stateOfCurrent({ rollout, workload, held, fleet }: Inspection): Judgement {
  const stalled = stallOf(rollout.status);
  // What blocks a release, such as a Service that is yet to be applied, may clear before the deadline does.
  if (stalled && stalled !== 'Blocked') return { state: 'Failed' };
  const state = stateOf(rollout);
  if (state === 'AwaitingApproval' || state === 'Paused') return { state };
  const replacesPods = rollout.spec.stageConfig && state === 'Progressing';
  if (held || openRelease(rollout) || replacesPods) return { state: 'Progressing' };
  const remaining = rollingProgress(fleet, workload);
  if (remaining) return { state: 'Progressing', message: remaining };
  return { state: 'Released', message: 'every pod has the template and is ready' };
}
