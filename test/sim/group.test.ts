import { expect, test } from 'vitest';
import { playPair, startPair } from './pair.ts';
import { positionOf } from './status.ts';

const steps = (count) => ({ steps: Array.from({ length: count }, () => ({ replicas: 1 })) });
const positions = (sims) => sims.map(({ status }) => (status?.phase === 'Aborted' ? 'aborted' : positionOf(status)));

async function releasing(...members) {
  const sims = await startPair(members);
  for (const sim of sims) await sim.user.newImage();
  await sims[0].rest();
  return sims;
}

async function after(sims, act) {
  await act();
  await sims[0].rest();
  for (const sim of sims) sim.require(true, '', () => '');
  return positions(sims);
}

test('every promise holds for both members of 150 seeded pairs, and none deadlocks', async () => {
  const failures = [];
  for (let seed = 1; seed <= 150; seed++)
    await playPair(seed).catch(({ message }) => failures.push(`${seed}: ${message}`));
  expect(failures).toEqual([]);
});

test('one approval serves both, and the member with fewer steps waits at its last', async () => {
  const sims = await releasing(steps(1), steps(2));
  const [short, long] = sims;
  expect(await after(sims, () => short.user.ask('approve'))).toEqual([1, 2]);
  expect(short.status.message).toContain(
    'waiting for Rollout peer of group shop, which is at step 2 and waits for Approval',
  );
  expect(await after(sims, () => long.user.ask('approve'))).toEqual(['rest', 'rest']);
});

test('a member with no change holds nobody up, and a late one is waited for and needs its own approvals', async () => {
  const sims = await startPair([steps(3), steps(3)]);
  const [early, late] = sims;
  await after(sims, () => early.user.newImage());
  expect(await after(sims, () => early.user.ask('approve'))).toEqual([2, 'rest']);
  expect(await after(sims, () => late.user.newImage())).toEqual([2, 1]);
  expect(await after(sims, () => early.user.ask('approve'))).toEqual([2, 2]);
  expect(await after(sims, () => late.user.ask('approve'))).toEqual([3, 3]);
});

test('an abort reaches a member whose Sluice was down until after a retry, and the group starts again only whole', async () => {
  const sims = await releasing(steps(2), steps(2));
  const [first, second] = sims;
  second.faults.crash(45);
  await first.user.ask('abort');
  await first.wait(20_000);
  expect(await after(sims, () => first.user.ask('retry'))).toEqual([1, 'aborted']);
  expect(second.status.message).toContain('aborted with its group: Rollout peer was aborted');
  expect(await after(sims, () => first.user.ask('approve'))).toEqual([1, 'aborted']);
  await after(sims, () => second.user.ask('retry'));
  expect(await after(sims, () => second.user.ask('approve'))).toEqual([2, 2]);
});

test('a member that is deleted takes the others back, and a frozen one holds them', async () => {
  const sims = await releasing(steps(2), steps(2));
  const [first, second] = sims;
  second.platform.freeze(3600, true);
  expect(await after(sims, () => first.user.ask('approve'))).toEqual([1, 1]);
  expect(first.status.message).toContain('waits for Freeze');
  expect(await after(sims, () => second.user.deleteRollout(true))).toEqual(['aborted', 'rest']);
});

test('the checks of a member whose steps have no pods run once it is promoted', async () => {
  const sims = await startPair([steps(1), { steps: [{ replicas: 0 }], checked: true }]);
  const [api, worker] = sims;
  await api.user.newImage();
  await after(sims, () => worker.user.newImage('-bad'));
  expect(worker.pods()).toEqual({ v1: 3 });
  await after(sims, () => api.user.ask('approve'));
  expect([worker.status.phase, worker.pods()]).toEqual(['Aborted', { v1: 3 }]);
});

test("an approval leaves another member's timed pause alone", async () => {
  const sims = await releasing(steps(2), { steps: [{ replicas: 1, pause: { duration: 3600 } }] });
  expect(await after(sims, () => sims[0].user.ask('approve'))).toEqual([1, 1]);
  expect(sims[1].status.waiting.for).toBe('Pause');
});

test('a member whose workload is deleted takes the others back', async () => {
  const sims = await releasing(steps(2), steps(2));
  expect(await after(sims, () => sims[1].server.erase(sims[1].workload, 'user'))).toEqual(['aborted', 'rest']);
});

test('the way past a member whose stable template was written back is a second abort, and the other says so', async () => {
  const sims = await releasing(steps(2), { ...steps(2), kind: 'DaemonSet', limits: { maxUnavailable: 1 } });
  const [first, second] = sims;
  await after(sims, () => second.user.ask('abort'));
  await after(sims, () => first.user.ask('retry'));
  expect(first.status.message).toContain('is aborted; retry it, or abort it again to close its release');
  expect(await after(sims, () => second.user.ask('abort'))).toEqual([1, 'rest']);
});
