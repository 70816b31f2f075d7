import { expect, test } from 'vitest';
import { withValue } from '../../../src/api/json.ts';
import { isMereProgress, Postponements } from '../../../src/controller/progress.ts';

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

const counted = { status: { ...status, message: 'one more pod is ready' }, news: [], workloadIsUnseen: false };

test.each([
  [5, 1000],
  [100, 3000],
  [2000, 5000],
])('after a write that took %i ms, progress waits for %i ms however often it is planned', (tookMs, delayMs) => {
  const postponements = new Postponements();
  postponements.noteWrite(tookMs);
  const answers = [0, delayMs - 1, delayMs].map((nowMs) => postponements.postpones('web', status, counted, nowMs));
  expect(answers).toEqual([true, true, false]);
  expect(postponements.dueAtMs('web')).toBeUndefined();
});

test('progress that comes with news is written at once', () => {
  expect(new Postponements().postpones('web', status, { ...counted, news: [{ reason: 'Drift' }] }, 0)).toBe(false);
});

test('the first status waits for Kubernetes to look at the workload, but for half a minute at most', () => {
  const postponements = new Postponements();
  const dueAfter = (workloadIsUnseen, nowMs) => {
    postponements.postpones('web', {}, { status: unstarted, news: [], workloadIsUnseen }, nowMs);
    return postponements.dueAtMs('web');
  };
  expect([dueAfter(true, 0), dueAfter(true, 9000), dueAfter(false, 10_000)]).toEqual([30_000, 30_000, 11_000]);
});
