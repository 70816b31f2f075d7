/** Telling a status that records a decision from one that only reports how far the pods have got. */
import { same } from '../api/json.ts';
import { stallOf } from '../api/rollout.ts';
import type { Status, Waiting } from '../api/status.ts';
import { lastReported, withoutPodCounts } from '../kruise/step-status.ts';

const WATCHED: (Waiting['for'] | undefined)[] = ['Approval', 'Config', 'Freeze', 'Group'];
/** Those that only describe a workload at rest. Any other, such as a route or a policy, is acted on. */
const PLAIN_FIELDS = [
  'observedGeneration',
  'phase',
  'message',
  'conditions',
  'currentStepIndex',
  'currentStepState',
  'canaryStatus',
  'blueGreenStatus',
];

/** Whether the two differ in nothing that a later pass could not work out again from the cluster. */
export function isMereProgress(before: Status, after: Status): boolean {
  if (before.phase === undefined) return awaitsFirstPods(after);
  return (after.phase === 'Progressing' || awaitsFirstPods(after)) && same(decisionsOf(before), decisionsOf(after));
}

/** A Rollout usually comes with its workload, which Kubernetes is about to start. */
function awaitsFirstPods(status: Status): boolean {
  const isPlain = Object.entries(status).every(([field, value]) => value === undefined || PLAIN_FIELDS.includes(field));
  return isPlain && status.phase === 'Healthy' && !stallOf(status) && lastReported(status).stableLabel === undefined;
}

function decisionsOf(status: Status): object {
  const { release, conditions = [] } = status;
  return {
    ...status,
    message: null,
    timelines: null,
    // People, pipelines and the rest of a group act on these, so they never wait.
    waiting: WATCHED.includes(status.waiting?.for) && status.waiting?.for,
    conditions: conditions.map((condition) =>
      condition.type === 'Stalled' ? condition : { ...condition, message: null },
    ),
    release: { ...release, trouble: release?.trouble && { ...release.trouble, since: null, best: null } },
    ...withoutPodCounts(status),
  };
}
