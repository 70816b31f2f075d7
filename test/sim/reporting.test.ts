// What programs and operators are told of a release: `status.waiting`, and the log.
import { expect, test } from 'vitest';
import { whyNot } from '../../src/api/requests.ts';
import { stateOf } from '../../src/remote/standing.ts';
import { settle } from './ending.ts';
import { Simulation } from './simulation.ts';
import { stallOf } from './status.ts';

const steps = [{ replicas: 1, traffic: '20%' }];

async function releasing(setup = {}, version = 'v2') {
  const sim = await Simulation.start({ replicas: 2, steps, ...setup });
  await sim.user.setImage(version);
  return sim;
}

test.for([
  ['Approval', {}, 'v2', 'waiting for approval: kubectl annotate rollout web sluice.dev/approve=true -n shop'],
  ['Pause', { steps: [{ replicas: 1, pause: { duration: 20 } }] }, 'v2', 'paused until'],
  ['Resume', { paused: true }, 'v2', 'paused by spec.strategy.paused'],
  ['Window', { windowed: true }, 'v2', 'the next release window opens at'],
  ['Check', { checked: true, steps: [{ replicas: 1, pause: { duration: 0 } }] }, 'v2', 'check smoke'],
  ['Decision', { checked: true }, 'v2-bad', 'Change the template, or retry'],
  ['Pods', {}, 'v2-never', ''],
  ['Grace', { routing: 'alb' }, 'v2', 'gracePeriodSeconds'],
  [
    'ScaleDownDelay',
    { style: 'blueGreen', steps: [{ replicas: 2, pause: { duration: 0 } }] },
    'v2',
    'stable is kept until',
  ],
  ['Obstacle', { kind: 'StatefulSet', replicas: 1 }, 'v2', 'no extra pod'],
])('the status says that a release waits for %s', async ([what, setup, version, words]) => {
  const sim = await releasing(setup, version);
  expect(await sim.until(() => sim.status.waiting?.for === what, Infinity)).toBe(true);
  const { message, waiting } = sim.status;
  expect(message).toContain(words);
  expect(waiting.until).toBe(/\d{4}-\S+Z/.exec(message)?.[0]);
  expect(waiting.skippable ?? false).toBe(what === 'Window' || what === 'Check');
  expect(waiting.command).toBe(/kubectl annotate.*=true -n shop/.exec(message)?.[0]);
});

test('skip is taken for any gate that it passes, and for no other', () => {
  const status = { message: 'here', release: { stage: 'Stepping', step: 1 } };
  expect(whyNot('skip', { status: { ...status, waiting: { for: 'Check', skippable: true } } })).toBeUndefined();
  expect(whyNot('skip', { status: { ...status, waiting: { for: 'Approval' } } })).toMatch(
    /^nothing that can be skipped/,
  );
});

test('a Rollout at rest waits for nothing', async () => {
  const sim = await releasing();
  await sim.user.approveAll();
  await settle(sim);
  expect([sim.status.phase, sim.status.waiting]).toEqual(['Healthy', undefined]);
});

test('a paused release shows as Paused although its message ends in a note', async () => {
  const sim = await releasing({ limits: 'Recreate' });
  await settle(sim);
  await sim.user.setPaused(true);
  await settle(sim);
  expect(sim.status.message).toMatch(/\)$/);
  expect(stateOf(sim.rollout)).toBe('Paused');
});

test.for([
  ['v2', 'this is the previous stable revision; promote-full ships it at once'],
  ['v1', 'this revision was once stable; promote-full ships it at once'],
  ['v4', undefined],
])('after v2 and v3, a release of %s says whether it has run before', async ([version, note]) => {
  const sim = await releasing();
  await sim.user.approveAll();
  await settle(sim);
  await sim.user.setImage('v3');
  await settle(sim);
  sim.user.eager = false;
  await sim.user.setImage(version);
  await settle(sim);
  expect([sim.status.waiting.for, /\((.*)\)$/.exec(sim.status.message)?.[1]]).toEqual(['Approval', note]);
});

test('a stored release that breaks an invariant is held, and says so', async () => {
  const sim = await releasing();
  await settle(sim);
  const writes = sim.record();
  sim.server.patch(sim.rollout, { status: { release: { committed: true } } }, 'fault');
  await expect(sim.rest()).rejects.toThrow('the hold ends only after the steps');
  expect(stallOf(sim.status)).toBe('Blocked');
  expect(sim.status.message).toMatch(/a fault in Sluice: .*the hold ends only after the steps/);
  expect(writes.map(({ after }) => after.kind)).toEqual(['Rollout']);
});

test('the log tells of each transition and each write, under the name of the Rollout', async () => {
  const sim = await Simulation.start({ replicas: 2, steps });
  const lines = [];
  sim.sluice.onInfo = (fields, message) => lines.push({ message, ...fields });
  const writes = sim.record();
  await sim.user.setImage('v2');
  await settle(sim);
  await sim.user.ask('abort');
  await settle(sim);
  const said = (text) => lines.filter(({ message }) => message === text);
  expect(said('transition')).toMatchObject([
    { from: undefined, to: 'Starting' },
    { from: 'Starting', to: 'Stepping', step: 1 },
    { from: 'Stepping', to: 'Aborting', cause: 'aborted by user' },
    { from: 'Aborting', to: 'Aborted', outcome: 'Aborted', waiting: 'Decision' },
  ]);
  const written = writes
    .map(({ after, before }) => after ?? before)
    .filter(({ kind }) => kind !== 'Rollout' && kind !== 'Pod')
    .map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  expect(
    said('write')
      .map(({ kind, name }) => `${kind} ${name}`)
      .sort(),
  ).toEqual(written.sort());
  expect(said('write')).toContainEqual(
    expect.objectContaining({ kind: 'Service', name: 'web', fields: ['metadata.annotations', 'spec.selector'] }),
  );
  for (const line of lines) expect(line).toMatchObject({ namespace: 'shop', rollout: 'web' });
});

test('a template that is left to Kubernetes is not given the reason of the abort before it', async () => {
  const sim = await releasing();
  await sim.until(() => sim.status.waiting?.for === 'Approval', Infinity);
  await sim.user.ask('abort');
  await sim.until(() => sim.status.release.stage === 'Aborting', Infinity);
  await sim.user.deleteRollout(false);
  await sim.user.setImage('v3');
  expect(await sim.until(() => sim.status.release.stage === 'Leaving', Infinity)).toBe(true);
  expect(sim.status.message).toMatch(/^leaving the update to Kubernetes \(the template changed after an abort\)/);
});

test('an aborted release that has ended says once that it was aborted, and by whom', async () => {
  const sim = await releasing();
  await sim.until(() => sim.status.waiting?.for === 'Approval', Infinity);
  await sim.user.ask('abort');
  await sim.until(() => sim.status.phase === 'Aborted', Infinity);
  await sim.user.revert();
  await sim.until(() => sim.status.phase === 'Healthy', Infinity);
  expect(sim.status.message).toMatch(/^release \w+ was aborted by user$/);
});
