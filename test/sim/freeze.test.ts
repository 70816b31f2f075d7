import { expect, test } from 'vitest';
import { Simulation } from './simulation.ts';

async function frozen(setup = {}, behaviour = '') {
  const sim = await Simulation.start({
    routing: 'none',
    steps: ['10%', '50%', '100%'].map((replicas) => ({ replicas })),
    ...setup,
  });
  await sim.user.newImage(behaviour);
  await sim.until(() => sim.podsOf(`v2${behaviour}`).length > 0);
  sim.platform.freeze(7200, true);
  await sim.rest();
  return sim;
}

test.for([
  ['a jump', (sim) => sim.server.patch(sim.rollout, { status: { canaryStatus: { nextStepIndex: 3 } } }, 'user')],
  ['an edit of the steps', (sim) => sim.user.editSteps([{ replicas: '100%' }])],
  ['an approval', (sim) => sim.user.ask('approve')],
  ['promote-full', (sim) => sim.user.ask('promote-full')],
])('under a freeze, %s starts no pod', async ([, act]) => {
  const sim = await frozen();
  await act(sim);
  await sim.rest();
  expect([sim.pods(), sim.status.waiting.for]).toEqual([{ v1: 9, v2: 1 }, 'Freeze']);
});

test('under a freeze the deadline does not run, and it does afterwards', async () => {
  const sim = await frozen({ progressDeadlineSeconds: 120 }, '-never');
  await sim.wait(3_600_000);
  expect(sim.status).toMatchObject({ phase: 'Progressing', message: expect.stringMatching(/frozen by .*: incident/) });
  await sim.rest(Infinity);
  expect(sim.status.phase).toBe('Aborted');
});

test('under a freeze a failing check takes the release back', async () => {
  const sim = await frozen({ checked: true }, '-bad');
  expect([sim.status.phase, sim.pods()]).toEqual(['Aborted', { v1: 10 }]);
});

test.for([
  ['before its first pod', false],
  ['at a step', true],
])('the previous stable revision that is frozen %s says how to ship it', async ([, hasBegun]) => {
  const sim = await Simulation.start({ routing: 'none', replicas: 3, steps: [{ replicas: 1 }] });
  await sim.user.setImage('v2');
  await sim.rest();
  await sim.user.ask('approve');
  await sim.rest();
  if (!hasBegun) sim.platform.freeze(7200, true);
  await sim.user.setImage('v1');
  await sim.rest();
  if (hasBegun) sim.platform.freeze(7200, true);
  await sim.rest();
  expect(sim.status.message).toMatch(/frozen.*previous stable revision; skip and then promote-full ship it at once\)$/);
  await sim.user.ask('skip');
  await sim.rest();
  await sim.user.ask('promote-full');
  await sim.rest();
  expect(sim.pods()).toEqual({ v1: 3 });
});
