// Situations that have broken other release controllers. The promises are checked throughout, as in every history.
// Unless a test says otherwise: 10 replicas behind nginx, in steps of 20%, 50% and 100%.
import { describe, expect, test } from 'vitest';
import { requireRestored } from './checkers/restored.ts';
import { isServing, versionOf } from './cluster/objects.ts';
import { settle } from './ending.ts';
import { BY_HEADER } from './manifests.ts';
import { Simulation } from './simulation.ts';
import { waitsForApproval } from './status.ts';

const STYLES = ['partition', 'canary', 'blueGreen'];

/** A release of v2 that waits for approval at `step`. */
async function pausedAt(step, setup) {
  const sim = await Simulation.start({ slowestRouter: true, ...setup });
  await sim.user.setImage('v2');
  await sim.rest();
  while (sim.status.currentStepIndex < step) await approve(sim);
  expect(waitsForApproval(sim.rollout)).toBe(true);
  return sim;
}

async function approve(sim) {
  expect(await sim.user.ask('approve')).toBe(true);
  await sim.rest();
}

async function reach(sim, condition) {
  expect(await sim.until(condition, Infinity), `never reached: ${condition}`).toBe(true);
}

async function expectEnd(sim, outcome, pods) {
  await settle(sim);
  expect(sim.status.release.outcome).toBe(outcome);
  expect(sim.pods(isServing)).toEqual(pods);
  if (outcome !== 'Aborted') requireRestored(sim);
}

const canaryShare = (sim) => sim.routers[0].backends.find(({ service }) => service === 'web-canary')?.share ?? 0;
const namesCanary = (route) => JSON.stringify(route.spec).includes('web-canary');

describe.each(STYLES)('in %s style', (style) => {
  test.for([
    ['approve', 'Succeeded', { v2: 10 }],
    ['promote-full', 'Succeeded', { v2: 10 }],
    ['abort', 'Aborted', { v1: 10 }],
  ])('after %s, the canary Service outlasts its route by the grace period', async ([verb, outcome, pods]) => {
    const sim = await pausedAt(2, { style, routing: 'gateway', graceSeconds: 15 });
    const writes = sim.record();
    await (verb === 'approve' ? sim.user.approveAll() : sim.user.ask(verb));
    await expectEnd(sim, outcome, pods);
    const withdrawal = writes.findLast(({ before }) => before?.kind === 'HTTPRoute' && namesCanary(before));
    const removal = writes.find(({ after, before }) => !after && before.kind === 'Service');
    expect(removal.atMs - withdrawal.atMs).toBeGreaterThanOrEqual(15_000);
  });

  test('a pod that blinks during promotion empties no Service, and the release completes', async () => {
    const sim = await pausedAt(2, { style });
    await sim.user.approveAll();
    await reach(sim, () => sim.status.release.stage === 'Promoting' && sim.pods(isServing).v2 === 10);
    const emptied = [];
    sim.server.watch('EndpointSlice', (slice) => slice?.endpoints.length === 0 && emptied.push(slice.metadata.name));
    sim.faults.blink(sim.server.list('Pod').findLast(isServing), 240);
    await expectEnd(sim, 'Succeeded', { v2: 10 });
    expect(emptied).toEqual([]);
  });

  test('a third version takes traffic off the second, and starts at step 1 with no approval', async () => {
    const steps = [
      { replicas: 1, matches: BY_HEADER },
      { replicas: '50%', traffic: '50%', matches: BY_HEADER },
    ];
    const sim = await pausedAt(2, { style, steps, routing: 'gateway' });
    await sim.user.setImage('v3');
    await settle(sim);
    expect(sim.status.message).toMatch(/^step 1\/2: waiting for approval/);
    expect(sim.pods()).toEqual({ v1: style === 'partition' ? 9 : 10, v3: 1 });
    expect(sim.server.get('HTTPRoute', 'web').spec.rules).toHaveLength(2);
    await sim.user.setImage('v1');
    await expectEnd(sim, 'RolledBack', { v1: 10 });
  });

  test('a third version is held after whichever write of the finalising it lands', async () => {
    const setup = { style, replicas: 4, steps: [{ replicas: 2, traffic: '50%' }] };
    const stables = new Set();
    for (let writes = 0, finalising = true; finalising; writes++) {
      const sim = await pausedAt(1, setup);
      await sim.user.ask('approve');
      finalising = await sim.afterWrites(writes);
      await sim.user.setImage('v3');
      await settle(sim);
      const stable = sim.status.history.some(({ outcome }) => outcome === 'Succeeded') ? 'v2' : 'v1';
      expect(sim.pods(), `after ${writes} writes`).toEqual({ [stable]: style === 'partition' ? 2 : 4, v3: 2 });
      expect(waitsForApproval(sim.rollout)).toBe(true);
      stables.add(stable);
    }
    expect([...stables]).toEqual(['v1', 'v2']);
  });

  test('a crash after any write of a release changes nothing but timing', async () => {
    const steps = [
      { replicas: 1, traffic: '20%' },
      { replicas: 2, traffic: '50%' },
    ];
    let crashes = 0;
    for (let running = true; running; crashes++) {
      const sim = await Simulation.start({ style, replicas: 3, steps, slowestRouter: true });
      const writes = sim.record();
      await sim.user.approveAll();
      await sim.user.setImage('v2');
      running = await sim.afterWrites(crashes + 1);
      sim.faults.crash(1);
      await expectEnd(sim, 'Succeeded', { v2: 3 });
      expect(sim.status.release.decisions.map(({ verb, step }) => `${verb} ${step}`)).toEqual([
        'approve 1',
        'approve 2',
      ]);
      const of = (kind) => writes.filter(({ after, before }) => (after ?? before).kind === kind);
      const [named, weighted] = of('Ingress');
      const removal = of('Service').find(({ after }) => !after);
      expect(weighted.atMs - named.atMs).toBeGreaterThanOrEqual(5000);
      expect(removal.atMs - of('Ingress').at(-1).atMs).toBeGreaterThanOrEqual(5000);
    }
    expect(crashes).toBeGreaterThan(30);
  });

  test('with late watches, a lost event and conflicts, one approval moves one step', async () => {
    const sim = await pausedAt(1, { style, steps: [2, 4, 6].map((replicas) => ({ replicas, traffic: '20%' })) });
    const { process } = sim.sluice;
    sim.sluice.watchDelayMs = 5000;
    for (const step of [2, 3]) {
      sim.faults.loseEvents('Pod', 20);
      sim.faults.conflicts(2);
      // The approval arrives while Sluice is writing a status from before it.
      await sim.user.scale(9 + step);
      await sim.afterWrites(1);
      await reach(sim, () => waitsForApproval(sim.rollout));
      expect([await sim.user.ask('approve'), await sim.user.ask('approve')]).toEqual([true, false]);
      await settle(sim);
      expect(sim.status.message).toMatch(`step ${step}/3: waiting for approval`);
    }
    await approve(sim);
    await expectEnd(sim, 'Succeeded', { v2: 12 });
    expect(sim.sluice.process).toBe(process);
  });

  test('an abort after the last stable pod has gone returns, even with a revisionHistoryLimit of 0', async () => {
    const sim = await pausedAt(1, { style, revisionHistoryLimit: 0, steps: [{ replicas: 10 }, { replicas: 10 }] });
    await sim.user.apply();
    await sim.user.ask('abort');
    await expectEnd(sim, 'Aborted', { v1: 10 });
    await sim.user.setImage('v1');
    await settle(sim);
    requireRestored(sim);
  });
});

test.for([false, true])('tested pods stay when the rest cannot start (patched pods: %s)', async (patchesPods) => {
  const sim = await pausedAt(1, { style: 'canary', patchesPods, steps: [{ replicas: 5, traffic: '50%' }] });
  const tested = sim.server.list('Pod').filter((pod) => versionOf(pod) === 'v2');
  let least = Infinity;
  sim.server.watch('Pod', () => (least = Math.min(least, sim.server.list('Pod').filter(isServing).length)));
  sim.startMs = () => 86_400_000;
  await sim.user.ask('approve');
  await sim.wait(3_600_000);
  expect(tested.map(({ metadata }) => isServing(sim.server.get('Pod', metadata.name)))).toEqual(Array(5).fill(true));
  expect(least).toBeGreaterThanOrEqual(8);
  expect(sim.status.message).toMatch(/no progress for 600 s: .*pod web-\S+: Pending/);
});

test('a blue-green candidate without traffic does not grow with the replicas', async () => {
  const sim = await pausedAt(1, { style: 'blueGreen', replicas: 3, steps: [{ replicas: '100%', traffic: '0%' }] });
  // An autoscaler on a flat metric, at 85% of its target, that counts every pod.
  for (let round = 0; round < 3; round++) {
    await sim.user.scale(Math.ceil(sim.server.list('Pod').length * 0.85));
    await settle(sim);
    expect(sim.pods().v2).toBe(3);
  }
  expect(sim.replicas).toBeGreaterThan(6);
});

test.for(['v1', 'v3'])('on a change to %s, traffic returns only once half of stable is back', async (version) => {
  const sim = await pausedAt(1, { steps: [{ replicas: '80%', traffic: '80%' }] });
  expect([sim.pods(), canaryShare(sim)]).toEqual([{ v1: 2, v2: 8 }, 80]);
  sim.startMs = () => 60_000;
  const route = sim.server.get('Ingress', 'web-canary');
  await sim.user.setImage(version);
  await reach(sim, () => sim.server.get('Ingress', 'web-canary') !== route);
  expect(sim.pods(isServing).v1).toBeGreaterThanOrEqual(5);
  expect(sim.pods(isServing).v2).toBeGreaterThan(0);
  await settle(sim);
  expect(sim.pods()).toEqual(version === 'v1' ? { v1: 10 } : { v1: 2, v3: 8 });
});

describe('with a deadline of 60 s', () => {
  const setup = { progressDeadlineSeconds: 60 };

  test.for(STYLES)('pods that keep flapping fail a %s release within 65 s', async (style) => {
    const sim = await Simulation.start({ ...setup, style });
    sim.startMs = () => 1000;
    const startMs = sim.clock.nowMs;
    await sim.user.setImage('v2-flap');
    await reach(sim, () => sim.status.release?.stage === 'Aborting' || sim.clock.nowMs - startMs > 300_000);
    expect(sim.clock.nowMs - startMs).toBeLessThanOrEqual(65_000);
    await expectEnd(sim, 'Aborted', { v1: 10 });
  });

  test.for(STYLES)('pods that begin to flap during a pause fail a %s release within 65 s', async (style) => {
    const sim = await pausedAt(1, { ...setup, style, routing: 'none', steps: [{ replicas: 2 }] });
    const pods = sim.server.list('Pod').filter((pod) => versionOf(pod) === 'v2');
    for (let seconds = 0; seconds < 65 && sim.status.release.stage === 'Stepping'; seconds += 5) {
      for (const { metadata } of pods) sim.faults.blink(sim.server.get('Pod', metadata.name), 2);
      await sim.wait(5000);
    }
    expect(sim.status.release.reason).toMatch(/^no progress for 60 s/);
  });

  test('a pause of a day, with a pod restart in it, fails nothing', async () => {
    const sim = await pausedAt(1, setup);
    await sim.wait(43_200_000);
    sim.faults.unready(0, 20);
    await sim.wait(43_200_000);
    expect(sim.status.message).toMatch(/^step 1\/3: waiting for approval/);
  });

  test('a pod that is down between releases fails nothing', async () => {
    const sim = await Simulation.start(setup);
    const phases = new Set();
    sim.server.watch('Rollout', ({ status }) => phases.add(status.conditions[0].reason));
    sim.faults.unready(0, 600);
    await settle(sim);
    expect([[...phases], sim.status.release]).toEqual([['Healthy'], undefined]);
  });
});

test('a stable pod that is still starting is not given up for a candidate that never starts', async () => {
  const limits = { maxSurge: '100%', maxUnavailable: 0 };
  const sim = await Simulation.start({ replicas: 2, limits, steps: [{ replicas: 1, traffic: '20%' }] });
  await sim.user.scale(0);
  await sim.user.newImage('-crash');
  await sim.rest();
  await sim.user.scale(2);
  await sim.rest();
  expect(sim.pods()).toEqual({ v1: 2, 'v2-crash': 1 });
});

test('a CloneSet whose stable revision is broken keeps its one serving pod until the next candidate has one', async () => {
  const steps = [{ replicas: 1, traffic: '50%' }];
  const limits = { maxSurge: 0, maxUnavailable: 2 };
  const sim = await Simulation.start({ kind: 'CloneSet', version: 'v1-crash', replicas: 2, limits, steps });
  await sim.user.newImage();
  await sim.rest();
  sim.excused.clear();
  await sim.user.newImage();
  await sim.rest();
  expect(sim.pods()).toMatchObject({ v3: 1 });
  expect(sim.excused).not.toContain('no ready pod');
});

test('an orphaning deletion just after the hand-over leaves the candidate its pods', async () => {
  const sim = await pausedAt(1, { style: 'canary', replicas: 2, steps: [{ replicas: 2, traffic: '50%' }] });
  await sim.user.ask('approve');
  await reach(sim, () => sim.status.release.committed && !sim.workload.spec.paused);
  sim.server.orphan(sim.workload, 'user');
  await sim.rest();
  expect(sim.pods(isServing).v2).toBe(2);
});
