import { expect, test } from 'vitest';
import { withValue } from '../../../src/api/json.ts';
import { isMereProgress } from '../../../src/controller/progress.ts';

const stalled = (message) => [{ type: 'Stalled', status: 'True', reason: 'Blocked', message }];
const status = {
  phase: 'Progressing',
  message: 'step 1/3: 0 of 2 new pods are ready',
  conditions: stalled('one cause'),
  release: { stage: 'Stepping', step: 1, trouble: { since: '2026-01-01T00:00:00Z', best: 0 } },
  routing: { pin: 'abc' },
  canaryStatus: { currentStepState: 'StepUpgrade', canaryReadyReplicas: 0, observedWorkloadGeneration: 2 },
};

test.each([
  ['message', 'step 1/3: 1 of 2 new pods are ready', true],
  ['canaryStatus.canaryReadyReplicas', 1, true],
  ['canaryStatus.observedWorkloadGeneration', 3, true],
  ['release.trouble.best', 1, true],
  ['waiting', { for: 'Router' }, true],
  ['waiting', { for: 'Approval' }, false],
  ['conditions', stalled('another cause'), false],
  ['canaryStatus.currentStepState', 'StepPaused', false],
  ['release.step', 2, false],
  ['release.trouble', undefined, false],
  ['release.trouble.relapses', 1, false],
  ['routing.route', { weight: 20 }, false],
  ['handledRequest', 1, false],
])('a change of %s to %j may wait: %s', (path, value, mayWait) => {
  expect(isMereProgress(status, withValue(status, path, value))).toBe(mayWait);
});

const unstarted = { phase: 'Healthy', message: 'waiting', canaryStatus: { canaryReplicas: 0 } };

test.each([
  ['canaryStatus.canaryReplicas', 2, true],
  ['canaryStatus.stableRevision', 'abc', false],
  ['phase', 'Initial', false],
  ['conditions', stalled('a cause'), false],
  ['routing', { changing: true }, false],
  ['policy', { enforced: true }, false],
])('until a new workload has started, a status with %s %j may wait: %s', (path, value, mayWait) => {
  const after = withValue(unstarted, path, value);
  expect([isMereProgress({ observedGeneration: -1 }, after), isMereProgress(unstarted, after)]).toEqual([
    mayWait,
    mayWait,
  ]);
});

test('between releases nothing waits', () => {
  const atRest = { phase: 'Healthy', canaryStatus: { stableRevision: 'abc' } };
  expect(isMereProgress({ ...atRest, message: 'a' }, { ...atRest, message: 'b' })).toBe(false);
});
