import { expect, test } from 'vitest';
import { foldSample } from '../../src/checks/sample.ts';
import { Simulation } from './simulation.ts';

const HOUR_MS = 3_600_000;
const start = (setup) => Simulation.start({ routing: 'none', steps: [{ replicas: 1 }], ...setup });

/** Every status from now on. */
function statusesOf(sim) {
  const statuses = [];
  sim.server.watch('Rollout', (rollout) => void statuses.push(rollout.status));
  return statuses;
}

test('the deadline of a check before the start does not run while something else holds the start', async () => {
  const sim = await start({ gated: true });
  const statuses = statusesOf(sim);
  sim.platform.freeze(3600, true);
  await sim.user.newImage();
  await sim.rest(Infinity);
  expect(sim.status.waiting.for).toBe('Approval');
  expect(statuses.map(({ message }) => message).filter((message) => message.includes('no progress'))).toEqual([]);
});

test('the deadline of a webhook that errs runs from its last request to wait', async () => {
  const sim = await start({ gated: true });
  let sample = { outcome: 'Pending', isAwaited: true, message: 'with the board' };
  sim.sluice.sampleOf = ({ check, scope, previous = { name: check.name, scope } }) =>
    foldSample({ successThreshold: 1, failureThreshold: 3 }, previous, sample, sim.clock.nowMs);
  const isStalled = () => sim.status.conditions.some(({ reason }) => reason === 'NoEvidence');
  await sim.user.newImage();
  await sim.wait(HOUR_MS / 4);
  sample = { outcome: 'Error', message: 'the webhook answered 502' };
  await sim.until(() => sim.status.checks[0].state === 'Error');
  await sim.wait(60_000);
  expect(isStalled()).toBe(false);
  await sim.wait(HOUR_MS / 4);
  expect(isStalled()).toBe(true);
});

test('a verdict from before a freeze does not start a release after it', async () => {
  const sim = await start({ gated: true });
  const ticket = sim.rollout.spec.checks.find(({ when }) => when === 'BeforeStart');
  const checks = [ticket, { ...ticket, name: 'slow', initialDelaySeconds: 300 }];
  await sim.server.patch(sim.rollout, { spec: { checks } }, 'user');
  await sim.user.newImage();
  await sim.until(() => sim.status.checks?.[0].state === 'Passed');
  const [{ scope }] = sim.status.checks;
  sim.platform.freeze(3600, true);
  await sim.wait(HOUR_MS - 1000);
  const statuses = statusesOf(sim);
  await sim.rest(Infinity);
  expect(sim.status.waiting.for).toBe('Approval');
  const asked = statuses.flatMap((status) => status.checks ?? []).filter(({ name }) => name === ticket.name);
  expect(asked.some((status) => status.scope !== scope && status.state === 'Passed')).toBe(true);
});

test('a check that failed on the pods of a Recreate update still holds when the strategy changes', async () => {
  const sim = await start({ checked: true, limits: 'Recreate' });
  await sim.server.patch(sim.rollout, { spec: { onFailure: 'Pause' } }, 'user');
  await sim.user.newImage('-bad');
  await sim.rest();
  await sim.user.ask('approve');
  await sim.until(() => sim.status.checks?.[0].state === 'Failed');
  const strategy = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  await sim.server.patch(sim.workload, { spec: { strategy } }, 'user');
  await sim.rest();
  expect([sim.status.release.outcome, sim.status.waiting?.for]).toEqual([undefined, 'Check']);
});

test('a step does not pass on data from before it, however new the sample', async () => {
  const sim = await Simulation.start({ checked: true, replicas: 2, steps: [{ replicas: 1, pause: { duration: 0 } }] });
  const LAG_MS = 120_000;
  sim.sluice.sampleOf = ({ check, scope, previous = { name: check.name, scope } }) => {
    const sample = { outcome: 'Good', message: 'fine', dataUntilMs: sim.clock.nowMs - LAG_MS };
    return foldSample({ successThreshold: 1, failureThreshold: 3 }, previous, sample, sim.clock.nowMs);
  };
  await sim.user.newImage();
  await sim.until(() => sim.status.release?.pausedAt);
  const reachedMs = Date.parse(sim.status.release.pausedAt);
  await sim.until(() => sim.status.release.stage !== 'Stepping');
  expect(sim.status.release.stage).not.toBe('Stepping');
  expect(sim.clock.nowMs - reachedMs).toBeGreaterThanOrEqual(LAG_MS);
});

test('a closed window stays the reason for the wait, although the claim is not stored yet', async () => {
  const sim = await start({ windowed: true });
  const statuses = statusesOf(sim);
  await sim.user.newImage();
  await sim.until(() => sim.status.waiting?.for === 'Window');
  sim.faults.conflicts(1);
  await sim.user.ask('promote-full');
  await sim.until(() => sim.status.release.skipsSteps);
  const sinceClosed = statuses.slice(statuses.findIndex(({ waiting }) => waiting?.for === 'Window'));
  expect(new Set(sinceClosed.map(({ waiting }) => waiting.for))).toEqual(new Set(['Window']));
});
