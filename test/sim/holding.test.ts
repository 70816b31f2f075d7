// The five rules by which Sluice never fails open, each in the cases that show it best. The checkers run throughout, as in
// every history. Unless a test says otherwise: a Deployment of 4 behind nginx, in steps of 1 pod at 20% and 2 pods at 50%.
import { describe, expect, test } from 'vitest';
import { revisionDigest } from '../../src/workloads/canonical.ts';
import { requireRestored } from './checkers/restored.ts';
import { isHeld } from './cluster/admission.ts';
import { isServing, versionOf } from './cluster/objects.ts';
import { settle } from './ending.ts';
import { NEIGHBOURS_KEY } from './faults.ts';
import { BY_HEADER, workloadOf } from './manifests.ts';
import { Simulation } from './simulation.ts';
import { stallOf } from './status.ts';

const steps = [
  { replicas: 1, traffic: '20%' },
  { replicas: 2, traffic: '50%' },
];
const SHAPES = [
  { style: 'partition' },
  { style: 'canary' },
  { style: 'blueGreen' },
  { kind: 'StatefulSet' },
  { kind: 'DaemonSet' },
  { kind: 'CloneSet' },
];

function start(setup = {}) {
  return Simulation.start({ replicas: 4, steps, limits: { maxSurge: 1, maxUnavailable: 0 }, ...setup });
}

/** Makes each call in turn, and lets the cluster come to rest after it. */
async function after(sim, ...calls) {
  for (const [name, ...args] of calls) {
    await [sim.faults, sim.operator, sim.user].find((actor) => name in actor)[name](...args);
    await settle(sim);
  }
  return sim;
}

const releasing = async (setup = {}, version = 'v2') => after(await start(setup), ['setImage', version]);
const APPROVE = ['ask', 'approve'];
const ABORT = ['ask', 'abort'];
const RETRY = ['ask', 'retry'];
const shareOf = (sim, version) => Math.round(sim.shares(sim.routers[0]).get(version) ?? 0);

function expectAtStepOne(sim, version = 'v2', pods = 1) {
  expect(sim.status.message).toMatch(/^step 1\/2: waiting for approval/);
  expect([sim.pods()[version], shareOf(sim, version), sim.status.traffic]).toEqual([pods, 20, '20%']);
}

function expectAborted(sim) {
  expect([sim.status.phase, sim.pods(), shareOf(sim, 'v1')]).toEqual(['Aborted', { v1: 4 }, 100]);
}

describe('only a decision lifts the hold', () => {
  describe.each(SHAPES)('%j', (shape) => {
    test.for([
      [0, true],
      [20, true],
      [20, false],
    ])('a restore starts again at step 1 (the Rollout %i s late, history kept: %s)', async (how) => {
      expectAtStepOne(await after(await releasing(shape), APPROVE, ['restore', ...how]));
    });

    test('a deleted Rollout is an abort, which stands when it is created again', async () => {
      const sim = await after(await releasing(shape), ['deleteRollout']);
      expect([sim.rollout, sim.pods(), shareOf(sim, 'v1')]).toEqual([undefined, { v1: 4 }, 100]);
      await after(sim, ['crash', 1], ['apply']);
      expect(sim.pods()).toEqual({ v1: 4 });
      expect(sim.workload.metadata.annotations['sluice.dev/held-because']).toMatch(/^Rollout web is gone/);
      await after(sim, ['bind'], ['apply']);
      expect(sim.pods()).toEqual({ v1: 4 });
      await after(sim, ['deleteRollout'], ['setImage', 'v3']);
      requireRestored(sim);
    });

    test.for([[[]], [[ABORT]]])(
      'after %j, a sync that comes before a restored Rollout ships nothing',
      async ([calls]) => {
        const sim = await after(await releasing(shape), ...calls);
        sim.clock.after(15_000, () => sim.user.apply());
        await after(sim, ['restore', 30, true]);
        if (calls.length === 0) expectAtStepOne(sim);
        else expect(sim.pods()).toEqual({ v1: 4 });
      },
    );

    test('a workload that is made again around its pods starts again at step 1', async () => {
      const sim = await after(await releasing(shape), APPROVE, ['recreate', true, 20]);
      // Only an abort takes a DaemonSet's pods back.
      expectAtStepOne(sim, 'v2', shape.kind === 'DaemonSet' ? 2 : 1);
    });
  });

  test('a Rollout that goes before any controller has seen the change ships nothing', async () => {
    const sim = await start();
    sim.faults.crash(10);
    await sim.user.setImage('v2');
    await after(sim, ['deleteRollout']);
    expect([sim.pods(), sim.workload.metadata.annotations['sluice.dev/held-because']]).toEqual([
      { v1: 4 },
      expect.stringMatching(/^Rollout web is gone/),
    ]);
  });

  test('a deletion finishes although a policy refuses the way back', async () => {
    const sim = await releasing();
    sim.admission.refusedKind = 'Service';
    await sim.user.deleteRollout();
    await sim.until(() => !sim.rollout);
    expect(sim.rollout).toBeUndefined();
    sim.admission.refusedKind = undefined;
    await settle(sim);
    expect([sim.pods(), sim.server.get('Service', 'web').spec.selector]).toEqual([{ v1: 4 }, { app: 'web' }]);
  });

  test('a deletion finishes although the candidate must go on serving for a broken stable revision', async () => {
    const sim = await after(await releasing({ style: 'canary', version: 'v1-crash' }), ['deleteRollout']);
    expect([sim.rollout, sim.pods(isServing)]).toEqual([undefined, { v2: 1 }]);
  });

  test('a hold that is seen before the pods it protects still begins at step 1', async () => {
    const sim = await start();
    sim.faults.staleCache('Pod', 30);
    await sim.user.scale(5);
    await sim.wait(5000);
    await sim.user.setImage('v2');
    await sim.wait(5000);
    expect(sim.status.message).toMatch(/waiting for Kubernetes to show the pods/);
    expectAtStepOne(await after(sim, ['touch']));
  });

  test('a change at 0 replicas waits for its window once there are replicas', async () => {
    const sim = await after(await start({ windowed: true }), ['scale', 0], ['setImage', 'v2']);
    await sim.wait(3_600_000);
    await sim.user.scale(2);
    await sim.rest();
    expect([sim.pods(), sim.status.message]).toEqual([{ v1: 2 }, expect.stringContaining('next release window')]);
  });

  test.for([[[]], [[{ replicas: '1' }]]])('the stored steps %j hold a change, and block', async ([invalid]) => {
    const sim = await after(await start(), ['storeInvalidSteps', invalid]);
    await sim.user.setImage('v2');
    await sim.rest();
    expect([sim.pods(), stallOf(sim.status)]).toEqual([{ v1: 4 }, 'Blocked']);
  });

  test('an undo to a revision that only ever ran at step 1 takes the steps', async () => {
    const sim = await releasing({ kind: 'StatefulSet' });
    await after(sim, ['setImage', 'v3'], APPROVE, APPROVE, ['undo', 2]);
    expectAtStepOne(sim);
  });

  test('a Recreate Deployment between two revisions takes no template that would wake an aborted one', async () => {
    const sim = await releasing({ limits: 'Recreate', preStopSeconds: 8, steps: [steps[0]] }, 'v2-never');
    await after(sim, APPROVE);
    await sim.user.ask('abort');
    await sim.wait(3000);
    expect(sim.pods()).toEqual({});
    expect(await sim.user.setImage('v3')).toBe(false);
    await settle(sim);
    expect(await sim.user.setImage('v3')).toBe(true);
    await settle(sim);
    expect(sim.pods()).toEqual({ v1: 4 });
  });

  test('a second abort closes the release although the hold has yet to go', async () => {
    const sim = await releasing({ kind: 'DaemonSet' });
    await sim.user.ask('abort');
    await sim.until(() => sim.status.phase === 'Aborted');
    sim.faults.conflicts(3);
    expect([isHeld(sim.workload), await sim.user.ask('abort')]).toEqual([true, true]);
    await sim.rest();
    await settle(sim);
    expect([sim.status.phase, sim.status.history.map(({ outcome }) => outcome)]).toEqual(['Healthy', ['Aborted']]);
    expect(sim.workload.metadata.annotations).toBeUndefined();
  });

  test('an undo to a revision from before the Rollout takes the steps', async () => {
    const sim = await releasing({ kind: 'StatefulSet' });
    await after(sim, ['setImage', 'v3'], APPROVE, APPROVE, ['deleteRollout'], ['bind'], ['undo', 2]);
    expectAtStepOne(sim);
  });

  test('an undo that no leader sees for ten minutes still skips the steps, and only once', async () => {
    const sim = await after(await releasing(), APPROVE, APPROVE);
    sim.faults.crash(600);
    await after(sim, ['undo']);
    expect(sim.pods()).toEqual({ v1: 4 });
    await after(sim, ['setImage', 'v3'], APPROVE, APPROVE, ['setImage', 'v1']);
    expectAtStepOne(sim, 'v1');
  });

  test('a standing approval lapses when its step gets more pods, and not when another step does', async () => {
    const sim = await after(await releasing(), ['approveAhead', 2]);
    await after(sim, ['editSteps', [steps[0], { ...steps[1], replicas: 3 }]], APPROVE);
    expect(sim.status.message).toMatch(/^step 2\/2: waiting for approval/);
    const other = await after(await releasing(), ['approveAhead', 2]);
    await after(other, ['editSteps', [{ ...steps[0], replicas: 2 }, steps[1]]], APPROVE);
    expect(other.pods()).toEqual({ v2: 4 });
  });

  test.for([
    [{ limits: 'Recreate', revisionHistoryLimit: 0 }, 'v2', 'Succeeded', { v2: 4 }],
    [{ limits: 'Recreate', revisionHistoryLimit: 0 }, 'v2-bad', 'Aborted', { v1: 4 }],
    [{ kind: 'DaemonSet', unbatchable: true }, 'v2-bad', 'Aborted', { v1: 4 }],
  ])(
    'where steps start no pod, as in %j, checks judge %s once it has pods',
    async ([shape, version, outcome, pods]) => {
      const sim = await releasing({ ...shape, checked: true }, version);
      expect(sim.pods()).toEqual({ v1: 4 });
      await after(sim, APPROVE, APPROVE);
      expect([sim.status.history[0].outcome, sim.status.checks[0].measuredAt, sim.pods()]).toEqual([
        outcome,
        expect.any(String),
        pods,
      ]);
    },
  );

  test.for(['partition', 'canary', 'blueGreen'])(
    'a paused %s release keeps a preview shut, promoted or not',
    async (style) => {
      const sim = await releasing({ style, steps: [{ replicas: 1, matches: BY_HEADER }] });
      await after(sim, ['setPaused', true], ['ask', 'promote-full']);
      expect([shareOf(sim, 'v2'), sim.pods().v2]).toEqual([0, 1]);
      await after(sim, ['setPaused', false]);
      requireRestored(sim);
    },
  );
});

describe('a manifest that a later webhook turns into the held template changes nothing', () => {
  const releasingUnderRival = async () => after(await start(), ['rivalWebhook', 'last'], ['setImage', 'v2']);

  test('before a restored Rollout', async () => {
    const sim = await releasingUnderRival();
    sim.clock.after(15_000, () => {
      // The simulator's restore has moved that webhook ahead of Sluice's.
      sim.admission.rival.position = 'last';
      return sim.user.replace();
    });
    await after(sim, ['restore', 30, true]);
    expectAtStepOne(sim, 'm1.v2');
  });

  test('after an earlier abort, when no pass has seen the template or the deletion of its Rollout', async () => {
    const sim = await after(await releasingUnderRival(), ABORT);
    sim.sluice.crash(20_000);
    await sim.user.setImage('v3');
    await sim.user.deleteRollout(true);
    await after(sim, ['replace']);
    expect(sim.pods()).toEqual({ v1: 4 });
  });
});

describe('a version that failed stays out', () => {
  describe.each(SHAPES)('%j', (shape) => {
    test.for([
      [['restore', 20, true]],
      [['restore', 0, false]],
      [['recreate', true, 1]],
      [
        ['setDisabled', true],
        ['setDisabled', false],
      ],
    ])('through %j', async (calls) => {
      const sim = await after(await releasing(shape), ABORT, ...calls, ['apply']);
      expect(sim.pods()).toEqual({ v1: 4 });
      // A DaemonSet's aborted template is refused, so no release is open that could show it.
      if (shape.kind !== 'DaemonSet') expectAborted(sim);
    });
  });

  test('for more releases than the history keeps, and until retry', async () => {
    const sim = await after(await releasing({ routing: 'none', steps: [{ replicas: 1 }] }), ABORT);
    for (let n = 3; n < 15; n++) await after(sim, ['setImage', `v${n}`], ['setImage', 'v1']);
    await after(sim, ['setImage', 'v2']);
    expect([sim.status.phase, sim.pods()]).toEqual(['Aborted', { v1: 4 }]);
    expect((await after(sim, RETRY)).pods()).toEqual({ v1: 3, v2: 1 });
  });

  test('a DaemonSet takes it again once it is retried by its digest', async () => {
    const sim = await after(await releasing({ kind: 'DaemonSet' }), ABORT, ABORT);
    expect(await sim.user.setImage('v2')).toBe(false);
    expect(await sim.user.retryTemplate('0123456789')).toBe(false);
    await after(sim, ['retryTemplate', revisionDigest(sim.user.workload)], ['apply']);
    expectAtStepOne(sim);
  });

  test('a workload is not created with it', async () => {
    const sim = await after(await releasing(), ABORT, ['recreate', false]);
    expect(sim.pods()).toEqual({ v1: 4 });
  });

  test('a retry brings back a template that Kubernetes has forgotten', async () => {
    const sim = await start({ revisionHistoryLimit: 0, progressDeadlineSeconds: 120 });
    await sim.user.setImage('v2-never');
    await sim.rest();
    await after(sim, ['ask', 'promote-full']);
    expect([sim.status.phase, sim.server.list('ReplicaSet').map(versionOf)]).toEqual(['Aborted', ['v1']]);
    await sim.user.ask('retry');
    await sim.rest();
    expect([versionOf(sim.workload), isHeld(sim.workload), sim.pods()['v2-never']]).toEqual(['v2-never', true, 1]);
  });
});

describe('stable keeps pods while it is owed requests', () => {
  test.for([
    [1, { replicas: 1, traffic: '5%' }, { v1: 1, v2: 1 }],
    [1, { replicas: '20%' }, { v1: 1, v2: 1 }],
    [4, { replicas: '100%', traffic: '50%' }, { v1: 2, v2: 4 }],
    [4, { replicas: '100%', matches: BY_HEADER }, { v1: 4, v2: 4 }],
    [1, { replicas: 1 }, { v2: 1 }],
  ])('a Deployment of %i at the step %j has %j', async ([replicas, step, pods]) => {
    expect((await releasing({ replicas, steps: [step, { replicas: '100%' }] })).pods()).toEqual(pods);
  });

  test.for([
    { kind: 'StatefulSet' },
    { kind: 'DaemonSet' },
    { kind: 'CloneSet' },
    { limits: { maxSurge: 0, maxUnavailable: 1 } },
  ])('with one replica and no room for another, as in %j, the step stops and says why', async (shape) => {
    const sim = await start({ ...shape, replicas: 1 });
    await sim.user.setImage('v2');
    await sim.rest();
    expect([sim.pods(), stallOf(sim.status)]).toEqual([{ v1: 1 }, 'Blocked']);
    expect(sim.status.message).toMatch(/leaves 80% of requests to stable .* no extra pod; .*promote-full/);
    expectAtStepOne(await after(sim, ['scale', 2]));
  });

  test('a percentage below 100 leaves a StatefulSet a stable pod', async () => {
    expect((await releasing({ kind: 'StatefulSet', replicas: 2, steps: [{ replicas: '75%' }] })).pods()).toEqual({
      v1: 1,
      v2: 1,
    });
  });

  test.for(['partition', 'canary', 'blueGreen'])(
    'in %s style a preview Service always answers, and never goes back',
    async (style) => {
      const sim = await start({ style, routing: 'several', steps: [steps[0], { replicas: 2 }] });
      const shown = [];
      sim.server.watch('EndpointSlice', (slice) => {
        if (slice?.metadata.labels['kubernetes.io/service-name'] !== 'api-preview') return;
        const versions = slice.endpoints.map(({ targetRef }) => versionOf(sim.podByUid.get(targetRef.uid)));
        const text = [...new Set(versions)].sort((a, b) => a.localeCompare(b)).join('+');
        if (text !== shown.at(-1)) shown.push(text);
      });
      await after(sim, ['setImage', 'v2-slow'], APPROVE, APPROVE);
      expect(shown.join(' ')).toMatch(/^(v1 )?(v1\+v2-slow )?v2-slow$/);
    },
  );

  test('an abort keeps the candidate’s pods while a route that Sluice may not read leads to them', async () => {
    const sim = await releasing({ style: 'canary', routing: 'gateway' });
    sim.faults.forbid('HTTPRoute', 100);
    await sim.wait(5000);
    await sim.user.ask('abort');
    await sim.wait(60_000);
    expect([sim.pods().v2, stallOf(sim.status)]).toEqual([1, 'Blocked']);
    expect(sim.status.message).toMatch(/may not list HTTPRoute/);
    await settle(sim);
    expectAborted(sim);
  });

  test('a deletion finishes even then, and the way back goes on without the Rollout', async () => {
    const sim = await releasing({ style: 'canary', routing: 'gateway' });
    sim.faults.forbid('HTTPRoute', 100);
    await sim.wait(5000);
    await sim.user.deleteRollout();
    await sim.wait(60_000);
    expect([sim.rollout, sim.pods().v2]).toEqual([undefined, 1]);
    await settle(sim);
    expect([sim.pods(), shareOf(sim, 'v1')]).toEqual([{ v1: 4 }, 100]);
  });

  test.for([[['setImage', 'v3-slow']], [ABORT, RETRY]])(
    'with stable broken, %j leaves the only serving pods',
    async (calls) => {
      const sim = await releasing({ style: 'canary', version: 'v1-crash' });
      let least = Infinity;
      sim.server.watch('Pod', () => (least = Math.min(least, sim.server.list('Pod').filter(isServing).length)));
      await after(sim, ...calls, APPROVE, APPROVE);
      expect(least).toBe(1);
      expect(Object.values(sim.pods(isServing))).toEqual([4]);
    },
  );

  test('a smaller step does not open a preview that keeps every pod because stable is broken', async () => {
    const previews = [
      { replicas: '100%', matches: BY_HEADER },
      { replicas: 1, traffic: '0%' },
    ];
    const sim = await after(await releasing({ version: 'v1-crash', steps: previews }), APPROVE);
    expect([sim.status.currentStepIndex, shareOf(sim, 'v2')]).toEqual([2, 0]);
  });

  test('a pin that selects nothing goes at once, whatever the grace period', async () => {
    const sim = await releasing({ graceSeconds: 30 });
    await sim.operator.recreate(false, 1);
    expect(sim.server.get('Service', 'web').spec.selector).toEqual({ app: 'web' });
  });
});

describe('the status says what is in force', () => {
  test('the share that the lifted pin adds to a standing weight', async () => {
    const sim = await releasing({ replicas: 2, steps: [{ replicas: 1, traffic: '10%' }] });
    await sim.user.ask('approve');
    await sim.wait(2000);
    expect(sim.status.traffic).toBe('55%');
  });

  test('all requests, and why, when stable is down', async () => {
    const { status } = await releasing({ style: 'canary', version: 'v1-crash' });
    expect(status.traffic).toBe('100%');
    expect(status.message).toMatch('gets 100% of requests, not 20%, because stable has no ready pod');
  });

  test('none, and why, when the router ignores a weight beside matches', async () => {
    const { status } = await releasing({ routing: 'gateway', steps: [{ ...steps[0], matches: BY_HEADER }, steps[1]] });
    expect([status.traffic, status.message]).toEqual(['0%', expect.stringContaining('ignores traffic beside matches')]);
  });

  test.for([false, true])('a DaemonSet goes on past a dead node, and names it (Kruise’s: %s)', async (advanced) => {
    const sim = await start({ kind: 'DaemonSet', advanced, steps: [{ replicas: 1 }, { replicas: '100%' }] });
    const { nodeName } = sim.server.list('Pod').at(-1).spec;
    sim.faults.deadNode(0, 3600);
    await sim.user.setImage('v2');
    await sim.wait(120_000);
    expect(sim.pods(isServing)).toEqual({ v1: 2, v2: 1 });
    expect(sim.status.message).toMatch(new RegExp(`waiting for approval.*node ${nodeName} may be down`));
    await sim.user.ask('approve');
    await sim.wait(120_000);
    expect([sim.status.phase, sim.pods(isServing)]).toEqual(['Healthy', { v2: 3 }]);
  });

  test('a step does not wait for labels that a policy refuses, and says so once', async () => {
    const sim = await after(await releasing({ podsAreFixed: true }), APPROVE);
    expect(sim.status.message).toMatch(/^step 2\/2: waiting for approval/);
    expect(sim.sluice.events.filter(({ reason }) => reason === 'NotLabelled')).toHaveLength(1);
  });

  test('another controller’s annotation stays on the canary Ingress, and the step ends', async () => {
    const sim = await after(await start(), ['meddler'], ['setImage', 'v2']);
    expectAtStepOne(sim);
    expect(sim.server.get('Ingress', 'web-canary').metadata.annotations).toHaveProperty([NEIGHBOURS_KEY]);
  });
});

test.for([
  ['Deployment', 'partition', { v1: 8, v2: 2 }],
  ['Deployment', 'canary', { v1: 10, v2: 2 }],
  ['StatefulSet', 'partition', { v1: 8, v2: 2 }],
  ['CloneSet', 'partition', { v1: 8, v2: 2 }],
])('a Rollout takes hold of a %s that is being updated, in %s style', async ([kind, style, pods]) => {
  const sim = await Simulation.start({ kind, style, lacksRollout: true });
  await sim.user.newImage();
  await sim.until(() => sim.pods().v2 >= 4);
  await sim.user.bind();
  await sim.rest();
  expect(sim.pods()).toEqual(pods);
  const { message, release } = sim.status;
  expect(release.podsAlreadyOut).toBeGreaterThanOrEqual(4);
  expect(message).toContain(`${release.podsAlreadyOut} of 10 pods had gone out unstaged before this Rollout arrived`);
  await sim.user.ask('abort');
  await sim.rest();
  expect(sim.pods()).toEqual({ v1: 10 });
});

test('a Rollout that is enabled again leaves to Kubernetes the update that it gave up', async () => {
  const sim = await Simulation.start({});
  await sim.user.setDisabled(true);
  await sim.rest();
  await sim.user.newImage('-slow');
  await sim.until(() => sim.pods()['v2-slow'] > 0);
  await sim.user.setDisabled(false);
  await sim.rest();
  expect(sim.pods()).toEqual({ 'v2-slow': 10 });
});

test.for(['nginx', 'gateway', 'alb', 'traefik', 'several'])(
  'a sync changes nothing that %s is steered by',
  async (routing) => {
    const sim = await Simulation.start({ routing });
    await sim.user.newImage();
    await sim.rest();
    const specs = () => sim.user.objects.map(({ kind, metadata }) => sim.server.get(kind, metadata.name).spec);
    const steered = specs();
    expect(steered).not.toEqual(sim.user.objects.map(({ spec }) => spec));
    const writes = sim.record();
    await sim.user.sync();
    expect(specs()).toEqual(steered);
    await sim.user.editRoutes('apply');
    await sim.rest();
    expect(writes.filter(({ before }) => sim.user.owns(before))).toEqual([]);
  },
);

test('a workload says that it was aborted only for as long as it has that template', async () => {
  const sim = await Simulation.start({});
  const mark = () => sim.workload.metadata.annotations['sluice.dev/aborted'];
  await sim.user.newImage();
  await sim.rest();
  expect(mark()).toBeUndefined();
  await sim.user.ask('abort');
  await sim.rest();
  await sim.user.replace();
  expect(mark()).toBe(sim.status.release.reason);
  await sim.user.newImage();
  expect(mark()).toBeUndefined();
});

test('a Rollout that never saw its workload whole leaves alone a later update that went past it', async () => {
  const sim = await Simulation.start({ lacksRollout: true });
  sim.faults.unready(0, 3600);
  await sim.user.bind();
  await sim.wait(600_000);
  const { template } = workloadOf({ ...sim.setup, version: 'v2' }).spec;
  sim.consent.free.add('v2');
  sim.server.patch(sim.workload, { spec: { template } }, 'user');
  await sim.rest();
  expect(sim.pods()).toEqual({ v2: 10 });
});

test.for([
  ['another application', { app: 'maintenance' }, { app: 'maintenance' }],
  ['no version any more', { app: 'web' }, { app: 'web', 'pod-template-hash': 'k-v1' }],
])(
  'a Service that selected a version, and is applied with %s, does not get the version back',
  async ([, selector, expected]) => {
    const sim = await Simulation.start({ selectsVersion: true });
    await sim.user.newImage();
    await sim.rest();
    const { metadata, spec } = sim.server.get('Service', 'web');
    expect(metadata.annotations).toHaveProperty(['sluice.dev/selector']);
    const replacement = { apiVersion: 'v1', kind: 'Service', metadata, spec: { ...spec, selector } };
    const stored = await sim.admission.update({ kind: 'Service', name: 'web', replacement }, 'user');
    expect(stored.spec.selector).toEqual(expected);
    expect(stored.metadata.annotations?.['sluice.dev/selector']).toBeUndefined();
  },
);

test.for(['Deployment', 'StatefulSet', 'CloneSet'])(
  'a Service that selects a version keeps its endpoints when the Rollout of an aborted %s is disabled',
  async (kind) => {
    const sim = await Simulation.start({ kind, replicas: 3, selectsVersion: true });
    await sim.user.newImage();
    await sim.rest();
    await sim.user.ask('abort');
    await sim.rest();
    await sim.user.setDisabled(true);
    await sim.rest();
    expect(sim.routers[0].targetsOf('web')).toHaveLength(3);
  },
);
