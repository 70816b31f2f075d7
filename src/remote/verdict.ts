/** Whether the template that a pipeline waits for has been released. */
import { requestsOf } from '../api/requests.ts';
import { openRelease, stallOf } from '../api/rollout.ts';
import { rollingProgress } from '../release/ending.ts';
import type { Inspection } from './inspect.ts';
import { stateOf } from './view.ts';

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

export interface Verdict {
  state: keyof typeof EXIT_CODES;
  /** The digest of the template that this is about. */
  revision: string;
  message: string;
}

export function judge({ rollout, workload, held, digest, fleet }: Inspection, awaited: string): Verdict {
  const { status = {}, metadata } = rollout;
  const verdict = (state: Verdict['state'], message = status.message ?? ''): Verdict => ({
    state,
    revision: awaited,
    message,
  });
  const stalled = stallOf(status);
  // Until then the status tells of the last release, or of the step before an approval.
  const upToDate =
    status.canaryStatus?.canaryRevision === digest &&
    (status.canaryStatus.observedWorkloadGeneration ?? 0) >= (workload.metadata.generation ?? 0) &&
    status.observedGeneration === metadata.generation &&
    requestsOf(rollout).every(({ number }) => number <= (status.handledRequest ?? 0));
  if (!upToDate)
    return verdict('Progressing', stalled === 'Blocked' ? undefined : 'waiting for Sluice to see the last change');

  const state = stateOf(rollout);
  const ours = status.release?.revision === awaited;
  // An abort may write the stable template back, which is still an abort.
  if ((state === 'Aborting' || state === 'Aborted') && (ours || digest === awaited)) return verdict('Aborted');
  if (digest !== awaited) {
    const back = ours ? status.release?.from === digest : status.release?.goesBack;
    return back ? verdict('RolledBack') : verdict('Superseded', `the workload now has the template ${digest}`);
  }
  // What blocks a release, such as a Service that is yet to be applied, may clear before the deadline does.
  if (stalled && stalled !== 'Blocked') return verdict('Failed');
  if (state === 'AwaitingApproval' || state === 'Paused') return verdict(state);
  if (held || openRelease(rollout)) return verdict('Progressing');
  const remaining = rollingProgress(fleet, workload);
  return remaining ? verdict('Progressing', remaining) : verdict('Released', 'every pod has the template and is ready');
}
