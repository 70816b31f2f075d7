// What Kruise Rollout's API does beside plain steps. The checkers run throughout, as in every history.
import { describe, expect, test } from 'vitest';
import { requireRestored } from './checkers/restored.ts';
import { SLUICE } from './cluster/admission.ts';
import { settle } from './ending.ts';
import { Simulation } from './simulation.ts';

const APPROVE = ['ask', 'approve'];
const stepsOf = (...shares) => shares.map((share) => (typeof share === 'object' ? share : { replicas: share }));

async function after(sim, ...calls) {
  for (const [name, ...args] of calls) {
    await [sim.faults, sim.lane, sim.user].find((actor) => name in actor)[name](...args);
    await settle(sim);
  }
  return sim;
}

const start = (setup) => Simulation.start({ routing: 'none', limits: { maxSurge: 1, maxUnavailable: 1 }, ...setup });

describe.each([{ kind: 'StatefulSet' }, { kind: 'CloneSet' }, { kind: 'CloneSet', inPlaceOnly: true }])(
  'rollback-in-batch of %j',
  (shape) => {
    const reverted = async (setup = {}) => {
      const sim = await start({ ...shape, batched: true, steps: stepsOf('20%', '60%', '100%'), ...setup });
      return after(sim, ['newImage'], APPROVE, ['revert']);
    };

    test('a revert takes the steps over the pods that are to go back', async () => {
      const sim = await reverted();
      expect([sim.pods(), sim.status.currentStepState]).toEqual([{ v1: 6, v2: 4 }, 'StepPaused']);
      expect(sim.status.message).toMatch(/^rolling back, step 1\/3: waiting for approval/);
      expect((await after(sim, ['crash', 4], APPROVE)).pods()).toEqual({ v1: 8, v2: 2 });
      requireRestored(await after(sim, APPROVE));
      expect(sim.status.history[0].outcome).toBe('RolledBack');
    });

    test('the status has the id that the rollback was given', async () => {
      const sim = await reverted();
      const patch = { metadata: { labels: { 'rollouts.kruise.io/rollout-id': 'back' } } };
      await sim.admission.update({ kind: shape.kind, name: 'web', patch }, 'user');
      expect((await after(sim, ['touch'])).status.canaryStatus.observedRolloutID).toBe('back');
    });

    test.for([
      ['ask', 'abort'],
      ['ask', 'promote-full'],
      ['setDisabled', true],
      ['deleteRollout', true],
    ])('%s %s goes back at once', async (call) => {
      requireRestored(await after(await reverted(), call));
    });

    test('so does a revert under a route, and the candidate’s return starts afresh', async () => {
      requireRestored(await reverted({ routing: 'nginx' }));
      const sim = await after(await reverted(), ['setImage', 'v2']);
      expect([sim.status.message, sim.status.history[0].outcome]).toEqual([
        expect.stringMatching(/^step 1/),
        'RolledBack',
      ]);
    });
  },
);

test.for(['partition', 'canary', 'blueGreen'])(
  'a new rollout-id alone takes the steps in %s style, and no pod',
  async (style) => {
    const sim = await start({ style, routing: 'nginx', replicas: 4, steps: stepsOf(1, '50%') });
    await after(sim, ['newId'], APPROVE);
    expect(sim.status.canaryStatus).toMatchObject({
      currentStepIndex: 2,
      currentStepState: 'StepPaused',
      canaryReplicas: 2,
    });
    const batches = sim.server
      .list('Pod')
      .map(({ metadata }) => metadata.labels['rollouts.kruise.io/rollout-batch-id']);
    expect(batches.filter(Boolean).toSorted((a, b) => a - b)).toEqual(['1', '2']);
    requireRestored(await after(sim, APPROVE));
    expect([sim.status.history[0].outcome, sim.podByUid.size]).toEqual(['Succeeded', 4]);
  },
);

const timed = { replicas: 4, pause: { duration: 10 } };

test.for([
  ['steps are put before it', stepsOf(1, 2, 4, 6), 3, 4],
  ['steps before it are taken out', stepsOf(4, 6, 10), 1, 4],
  ['it is taken out with those before it', stepsOf(3), 1, 3],
  ['it is raised', stepsOf(2, 5, 6), 2, 5],
  ['it is lowered, and the next has more', stepsOf(2, 3, 6), 2, 3],
  ['the step that fits would need no approval', stepsOf(1, 2, timed, 6), 2, 2],
])('a release at 4 pods keeps its approval ahead of it when %s', async ([, steps, step, pods]) => {
  const sim = await after(await start({ steps: stepsOf(2, 4, 6) }), ['newImage'], APPROVE, ['editSteps', steps]);
  expect([sim.status.currentStepIndex, sim.pods().v2, sim.status.waiting.for]).toEqual([step, pods, 'Approval']);
});

test('steps that are cut short do not take a release to their last', async () => {
  const sim = await after(await start({ steps: stepsOf(1, 2, 4) }), ['newImage'], APPROVE, APPROVE);
  await after(sim, ['editSteps', stepsOf(3, '100%')]);
  expect([sim.status.currentStepIndex, sim.pods().v2]).toEqual([1, 3]);
});

test.for([
  ['StatefulSet', 'web-hv2'],
  ['CloneSet', 'hv2'],
])('canaryRevision is the update revision of a %s', async ([kind, revision]) => {
  const sim = await after(await start({ kind, steps: stepsOf(1) }), ['newImage']);
  expect(sim.status.canaryStatus.canaryRevision).toBe(revision);
  await after(sim, APPROVE);
  expect(sim.sluice.events.map(({ reason }) => reason)).not.toContain('NotStaged');
});

test.for(['nginx', 'gateway', 'alb'])('a step of traffic alone pauses only once %s has it', async (routing) => {
  const steps = ['20%', '50%'].map((traffic) => ({ replicas: 2, traffic }));
  const sim = await after(await start({ routing, steps, slowestRouter: true }), ['newImage']);
  await sim.user.ask('approve');
  await sim.until(() => sim.status.currentStepIndex === 2 && sim.status.currentStepState === 'StepPaused');
  expect(sim.shares(sim.routers[0]).get('v2')).toBe(50);
});

test.for([{ kind: 'CloneSet' }, { kind: 'StatefulSet', advanced: true }])(
  'an abort under InPlaceOnly leaves the pods of %j to Kruise',
  async (shape) => {
    const sim = await after(await start({ ...shape, inPlaceOnly: true, steps: stepsOf(3) }), ['newImage']);
    const deleted = [];
    sim.server.watch(
      'Pod',
      (pod, _before, actor) => actor === SLUICE && pod?.metadata.deletionTimestamp && deleted.push(pod),
    );
    await after(sim, ['ask', 'abort']);
    expect([sim.status.phase, sim.pods(), deleted]).toEqual(['Aborted', { v1: 10 }, []]);
  },
);

describe('a TrafficRouting', () => {
  const isRouted = (sim) => sim.server.get('Ingress', 'entry-canary') !== undefined;
  const releasing = async () => after(await start({ shared: true, style: 'canary', steps: stepsOf(1) }), ['newImage']);

  test('stays for its other member, and goes with that one', async () => {
    const sim = await releasing();
    sim.lane.peerReleases(600);
    await sim.user.ask('abort');
    await sim.rest();
    expect([sim.status.phase, isRouted(sim), sim.lane.object.status.phase]).toEqual(['Aborted', true, 'Progressing']);
    await settle(sim);
    expect(isRouted(sim)).toBe(false);
  });

  test('that is deleted holds the step, and is in force again once it is back', async () => {
    const sim = await releasing();
    sim.lane.pruneLane(300);
    await sim.rest();
    expect([isRouted(sim), sim.status.waiting.for]).toEqual([false, 'Obstacle']);
    await settle(sim);
    expect([isRouted(sim), sim.status.waiting.for]).toEqual([true, 'Approval']);
  });
});
