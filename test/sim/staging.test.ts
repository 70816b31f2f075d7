// Directed cases for staged configuration. The checkers judge every write of these too.
import { expect, test } from 'vitest';
import { settingsOfPods } from './checkers/configured.ts';
import { tagOf } from './cluster/objects.ts';
import { settle } from './ending.ts';
import { Simulation } from './simulation.ts';

const steps = [{ replicas: 1 }];
const start = (setup = {}) => Simulation.start({ staged: true, routing: 'none', replicas: 3, steps, ...setup });
const outcomes = (sim) => sim.status.history.map(({ outcome }) => outcome);
const levels = (sim) => settingsOfPods(sim).sort();

test.for([
  ['settings first', 2500],
  ['image first', 2500],
])('one upgrade, %s and %i ms apart, is one release with one announcement', async ([order, gapMs]) => {
  const sim = await start();
  sim.sluice.events.length = 0;
  await sim.user.upgrade(order, gapMs, 'replace');
  await sim.user.approveAll();
  await sim.rest();
  expect(outcomes(sim)).toEqual(['Succeeded', 'Succeeded']);
  const started = sim.sluice.events.filter(({ reason }) => reason === 'Started');
  expect(started.map(({ message }) => message)).toEqual([
    expect.stringMatching(/app:v\d, ConfigMap settings \(level\)/),
  ]);
});

test.for([
  ['before', 'Healthy'],
  ['after', 'Progressing'],
])('with an edit %s promote-full, the release comes to rest as %s', async ([when, phase]) => {
  const sim = await start();
  await sim.user.setPaused(true);
  await sim.user.newImage();
  if (when === 'before') await sim.user.newSettings();
  await sim.wait(1000);
  await sim.user.ask('promote-full');
  await sim.wait(1000);
  if (when === 'after') await sim.user.newSettings();
  await sim.rest();
  await sim.user.setPaused(false);
  await sim.rest();
  expect(sim.status.phase).toBe(phase);
});

test('a fix of the image leaves aborted contents out, and a restore keeps them out', async () => {
  const sim = await start();
  await sim.user.newSettings();
  await sim.rest();
  await sim.user.ask('abort');
  await sim.rest();
  await sim.operator.restore(10);
  await sim.rest();
  expect(levels(sim)).toEqual(['first', 'first', 'first']);
  await sim.user.newImage('', 'replace');
  await sim.user.approveAll();
  await sim.rest();
  expect(levels(sim)).toEqual(['first', 'first', 'first']);
  expect(sim.status.message).toMatch(/complete \(the present contents of ConfigMap settings were taken back/);
});

test('copies that are restored without their Rollout wait an hour for it', async () => {
  const sim = await start();
  sim.server.erase(sim.rollout, 'disaster');
  await sim.operator.restore();
  const retired = () =>
    sim.server.list('ConfigMap').filter(({ metadata }) => metadata.annotations?.['sluice.dev/retired']);
  await sim.rest();
  expect(retired()).toHaveLength(0);
  await sim.rest(Infinity);
  expect(retired()).toHaveLength(1);
  expect(sim.workload.metadata.labels ?? {}).toEqual({});
});

test('a candidate that was made while Sluice was down is replaced although stable is broken', async () => {
  const sim = await start({ style: 'canary', version: 'v1-crash', steps: [{ replicas: 2 }] });
  await sim.user.newImage();
  await sim.rest();
  sim.faults.webhookOutage(4);
  sim.faults.evict(0);
  await sim.rest(Infinity);
  expect(sim.excused).toContain('made while Sluice was down');
  expect(sim.status.message).toContain('waiting for approval');
  expect(sim.status.message).not.toContain('lacks the configuration');
});

test('a copy outlasts the moment in which a pod may just have been given it', async () => {
  for (let jitter = 1; jitter <= 20; jitter++) {
    const sim = await start({ replicas: 1, limits: 'Recreate', jitter });
    await sim.user.setDisabled(true);
    await sim.rest();
    sim.judgeRest();
    expect(levels(sim)).toEqual(['first']);
  }
});

async function aborted(change, setup?) {
  const sim = await start(setup);
  await change(sim.user);
  await sim.rest();
  await sim.user.ask('abort');
  await sim.rest();
  return sim;
}

const patchWorkload = (sim, patch) => sim.admission.update({ kind: sim.setup.kind, name: 'web', patch }, 'user');

test.for([
  ['settings', (user) => user.newSettings()],
  ['both', (user) => user.upgrade('image first', 50, 'patch')],
])('after an abort of %s a restart is refused, with the Rollout and without', async ([, change]) => {
  const sim = await aborted(change);
  const annotations = { 'kubectl.kubernetes.io/restartedAt': 'now' };
  const restart = () => patchWorkload(sim, { spec: { template: { metadata: { annotations } } } });
  await expect(restart()).rejects.toThrow('this restart would release');
  await sim.user.deleteRollout();
  await sim.rest();
  await expect(restart()).rejects.toThrow('this restart would release');
});

test('an edit does not release an aborted image again until it is retried', async () => {
  const sim = await aborted((user) => user.newImage());
  await sim.user.newSettings();
  await sim.rest();
  expect(sim.status).toMatchObject({ phase: 'Aborted', message: expect.stringContaining('waits for a retry') });
  await sim.user.ask('retry');
  await sim.rest();
  expect(levels(sim)).toEqual(['first', 'first', sim.user.setup.level]);
});

test('retry brings aborted contents into the release of a fixed image', async () => {
  const sim = await aborted((user) => user.upgrade('image first', 50, 'patch'));
  await sim.user.newImage();
  await sim.rest();
  await sim.user.ask('retry');
  await sim.rest();
  expect(levels(sim)).toEqual(['first', 'first', sim.user.setup.level]);
  expect(new Set(Object.keys(sim.pods()).map(tagOf))).toEqual(new Set(['v1', sim.user.setup.version]));
});

/** Both of these write the stable template back, so stable's contents change nothing in the template when they return. */
const WRITTEN_BACK = [
  ['a DaemonSet at a step', (change) => aborted(change, { kind: 'DaemonSet' })],
  [
    'a Deployment after its hand-over',
    async (change) => {
      const sim = await start({ gated: true });
      await change(sim.user);
      await sim.until(() => sim.status.waiting?.for === 'Approval');
      await sim.user.ask('approve');
      await sim.until(() => sim.status.release.stage === 'Rolling');
      await sim.user.ask('abort');
      await sim.rest();
      return sim;
    },
  ],
];

test.for(WRITTEN_BACK)('stable’s contents end an abort of configuration alone, in %s', async ([, abort]) => {
  const sim = await abort((user) => user.newSettings());
  expect(sim.status).toMatchObject({ phase: 'Aborted', release: { wroteBack: true } });
  sim.user.settingsBack();
  await sim.rest();
  expect(sim.status.phase).toBe('Healthy');
  expect(outcomes(sim)[0]).toBe('Aborted');
  expect(levels(sim)).toEqual(['first', 'first', 'first']);
});

test.for(WRITTEN_BACK)('a retry leaves out contents that were removed after the abort, in %s', async ([, abort]) => {
  const sim = await abort((user) => user.upgrade('image first', 50, 'patch'));
  sim.user.settingsBack();
  await sim.rest();
  expect(sim.status).toMatchObject({ phase: 'Aborted', release: { wroteBack: true } });
  const seen = new Set();
  sim.server.watch('Pod', () => levels(sim).forEach((level) => seen.add(level)));
  await sim.user.ask('retry');
  await sim.rest();
  expect(sim.status.waiting.for).toBe('Approval');
  expect(sim.status.message).not.toContain('taken back');
  expect([...seen]).toEqual(['first']);
});

test('the only pod of a StatefulSet is not deleted for its configuration', async () => {
  const sim = await start({ kind: 'StatefulSet', replicas: 1 });
  await sim.user.approveAll();
  await sim.rest();
  sim.faults.webhookOutage(4);
  sim.faults.evict(0);
  await sim.rest(Infinity);
  expect(sim.status.message).toContain('is the only one; delete it');
  expect(sim.server.list('Pod')[0].spec.volumes[0].configMap.name).toBe('settings');
});

test('turning staging off ends an abort of configuration alone', async () => {
  const sim = await aborted((user) => user.newSettings());
  sim.user.left = true;
  await sim.admission.update({ kind: 'Rollout', name: 'web', patch: { spec: { stageConfig: null } } }, 'user');
  await sim.rest();
  expect([sim.status.phase, sim.workload.spec.paused]).toEqual(['Healthy', undefined]);
});

test('a bypass retires no copy', async () => {
  const sim = await start();
  await patchWorkload(sim, { metadata: { annotations: { 'sluice.dev/bypass': 'true' } } });
  await sim.rest();
  sim.faults.evict(0);
  await sim.rest();
  expect(sim.server.list('Pod').map(({ spec }) => spec.volumes[0].configMap.name)).not.toContain('settings');
});

test('an order that no webhook took is sent again', async () => {
  const sim = await start();
  const { update } = sim.admission;
  sim.admission.update = async (request, actor) => {
    if (!JSON.stringify(request.patch).includes('order')) return update.call(sim.admission, request, actor);
    sim.admission.update = update;
    return sim.server.patch(sim.workload, request.patch, actor);
  };
  await sim.user.newSettings();
  await sim.rest();
  expect(sim.status.waiting.for).toBe('Approval');
});

test('a Rollout is not Healthy while its configuration has yet to be staged', async () => {
  const sim = await start({ version: 'v1-crash' });
  expect(sim.status).toMatchObject({ phase: 'Progressing', waiting: { for: 'Pods' } });
  expect(sim.status.message).toMatch(/before staging ConfigMap settings: 0 of 3 .*CrashLoopBackOff/);
  await sim.wait(5000);
  await settle(sim);
});
