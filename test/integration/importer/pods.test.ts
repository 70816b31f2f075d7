import fc from 'fast-check';
import { podsInArgo } from '../../../src/importer/pod-counts.ts';
import { expect, test } from 'vitest';
import { sluice } from '../cli/offline.ts';
import {
  approval,
  argo,
  imported,
  ingress,
  object,
  planned,
  routed,
  service,
  stable,
  summary,
  viaNginx,
} from './argo.ts';

const around = [stable, service('next'), ingress];
const autoscaler = (minReplicas, maxReplicas) =>
  object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
    scaleTargetRef: { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', name: 'web' },
    minReplicas,
    maxReplicas,
  });
const shown = ({ stable: old, candidate }) => `${old}+${candidate}`;

// Each row without a router is what approximateWeightedCanaryStableReplicaCounts of Argo Rollouts 1.11 returns.
test.each([
  [1, 10, {}, '1+1'],
  [1, 10, { canSurge: false }, '1+0'],
  [1, 50, { canSurge: false }, '0+1'],
  [2, 80, {}, '1+2'],
  [3, 50, {}, '2+2'],
  [4, 10, {}, '4+1'],
  [4, 10, { canSurge: false }, '3+1'],
  [5, 25, {}, '4+1'],
  [5, 90, {}, '1+5'],
  [10, 25, {}, '8+3'],
  [10, 33, {}, '7+3'],
  [10, 95, { canSurge: false }, '10+0'],
  [10, 99, { canSurge: false }, '1+9'],
  [10, 100, {}, '0+10'],
  [10, 33, { isRouted: true }, '10+4'],
  [8, 125, { isRouted: true, maxWeight: 1000 }, '8+1'],
  [10, 5, { isRouted: true, minPods: 3 }, '10+3'],
  [2, 5, { isRouted: true, minPods: 3 }, '2+2'],
  [10, 0, { isRouted: true, minPods: 3 }, '10+0'],
  [10, 33, { isRouted: true, shrinksStable: true }, '7+4'],
  [10, 90, { isRouted: true, shrinksStable: true, minPods: 3 }, '3+9'],
])('of %i replicas at a weight of %i with %j, Argo runs %s', (size, weight, rules, pods) => {
  expect(shown(podsInArgo(size, { weight }, { isRouted: false, canSurge: true, maxWeight: 100, ...rules }))).toBe(pods);
});

test.each([
  [
    argo({ canary: { steps: [{ setWeight: 10 }, approval] } }, { replicas: 1 }),
    '1+1 - approval',
    /with one replica.*half of all requests/,
  ],
  [
    argo({ canary: { steps: [{ setWeight: 33 }, approval] } }, { replicas: 10 }),
    '7+3 - approval',
    /has replicas: 30%, to match Argo at 10 replicas/,
  ],
  [
    argo({ canary: { steps: [{ setWeight: 90 }, approval] } }),
    '1+4 - approval',
    /Argo runs 1 stable and 5 new pods \(83% of requests\), and Sluice 1 stable and 4 new/,
  ],
  [
    routed(viaNginx, [{ setWeight: 5 }, approval], { minPodsPerReplicaSet: 2 }),
    '5+2 5 approval',
    /has replicas: 2, to match/,
  ],
  [
    routed(viaNginx, [{ setCanaryScale: { replicas: 7 } }, approval]),
    '5+5 0 approval',
    /Argo runs 5 stable and 7 new pods, and Sluice 5 stable and 5/,
  ],
])(
  'a step that is not written as in Argo, or does not run as there, has a warning: %#',
  async (rollout, stage, warning) => {
    expect((await imported([rollout, ...around])).stderr).toMatch(warning);
    expect(summary(await planned([rollout, ...around]))[0]).toBe(stage);
  },
);

test('a step that would stop for lack of room is an error', async () => {
  const rollout = argo({ canary: { maxSurge: 0, steps: [{ setWeight: 30 }, approval] } });
  expect((await imported([rollout, autoscaler(1, 9)])).stderr).toMatch(
    /error: .*at 1 replica .*would stop for lack of room/,
  );
});

const order = fc.record({
  percent: fc.integer({ min: 1, max: 1000 }).map((tenths) => tenths / 10),
  scale: fc.option(
    fc.oneof(
      fc.record({ replicas: fc.integer({ min: 1, max: 14 }) }),
      fc.record({ weight: fc.integer({ min: 1, max: 100 }) }),
    ),
    { nil: undefined, freq: 2 },
  ),
});
const release = fc.record({
  replicas: fc.integer({ min: 1, max: 12 }),
  headroom: fc.constantFrom(0, 0, 3, 8),
  isRouted: fc.boolean(),
  shrinksStable: fc.boolean(),
  usesScale: fc.boolean(),
  minPods: fc.constantFrom(undefined, 2, 3),
  maxWeight: fc.constantFrom(100, 1000),
  canSurge: fc.constantFrom(true, true, true, false),
  orders: fc.array(order, { minLength: 1, maxLength: 4 }),
});

function manifestsOf({ replicas, headroom, usesScale, orders: drawn, ...drawnRules }) {
  const rules = drawnRules.isRouted ? drawnRules : { isRouted: false, maxWeight: 100, canSurge: drawnRules.canSurge };
  const orders = drawn.map(({ percent, scale }) => ({
    weight: Math.max(Math.round((percent * rules.maxWeight) / 100), 1),
    scale: rules.isRouted && usesScale ? scale : undefined,
  }));
  const stepsFor = ({ weight, scale }) => [
    ...(rules.isRouted && usesScale ? [{ setCanaryScale: scale ?? { matchTrafficWeight: true } }] : []),
    { setWeight: weight },
    approval,
  ];
  const steps = orders.flatMap(stepsFor);
  const limits = {
    maxSurge: rules.canSurge ? undefined : 0,
    dynamicStableScale: rules.shrinksStable,
    minPodsPerReplicaSet: rules.minPods,
  };
  const rollout = rules.isRouted
    ? routed({ ...viaNginx, maxTrafficWeight: rules.maxWeight }, steps, limits)
    : argo({ canary: { steps, ...limits } });
  rollout.spec.replicas = replicas;
  const weightSteps = steps.flatMap(({ setWeight }, index) => (setWeight === undefined ? [] : index));
  return {
    rules,
    orders,
    weightSteps,
    objects: [rollout, ...around, ...(headroom ? [autoscaler(replicas, replicas + headroom)] : [])],
  };
}

test("in a plan, each step has Argo's requests and Argo's pods, unless the import has said what differs", async () => {
  const seen = { same: 0, warned: 0 };
  const holds = async (drawn) => {
    const { rules, orders, weightSteps, objects } = manifestsOf(drawn);
    const { code, stdout, stderr } = await sluice('import', objects);
    if (code !== 0) {
      const lacksRoom = !rules.canSurge && drawn.replicas === 1;
      const lacksNewPod =
        !rules.isRouted && orders.some((asked) => podsInArgo(drawn.replicas, asked, rules).candidate === 0);
      expect(lacksRoom || lacksNewPod, stderr).toBe(true);
      return;
    }
    for (const size of new Set([drawn.replicas, drawn.replicas + drawn.headroom])) {
      const plan = await sluice('plan', stdout, '-o', 'json', '--replicas', String(size));
      expect(plan.stderr).toBe('');
      const [, ...stages] = JSON.parse(plan.stdout).plans[0].stages;
      for (const [index, asked] of orders.entries()) {
        const { stablePods, candidatePods, route, wait } = stages[index];
        expect({ weight: route?.weight, wait }).toEqual({
          weight: rules.isRouted ? (100 * asked.weight) / rules.maxWeight : undefined,
          wait: 'approval',
        });
        const said = new RegExp(
          `steps\\[${weightSteps[index]}\\]: at (\\d+) replicas? Argo .*Sluice (\\d+) stable and (\\d+) new`,
        ).exec(stderr);
        const pods = `${stablePods}+${candidatePods}`;
        if (!said) expect(pods).toBe(shown(podsInArgo(size, asked, rules)));
        else if (Number(said[1]) === size) expect(pods).toBe(`${said[2]}+${said[3]}`);
        seen[said ? 'warned' : 'same']++;
      }
    }
  };
  await fc.assert(fc.asyncProperty(release, holds), { seed: 20, numRuns: 25 });
  expect(Math.min(seen.same, seen.warned)).toBeGreaterThan(20);
}, 120_000);

test("under an autoscaler, the warnings give the step's replicas and the widest difference", async () => {
  const rollout = argo({ canary: { steps: [{ setWeight: 25 }, approval] } }, { replicas: undefined });
  const { steps, stderr } = await imported([rollout, autoscaler(4, 20)]);
  expect(stderr).toContain(`has replicas: ${steps[0].replicas}, the nearest to Argo at 4 to 20 replicas`);
  expect(stderr).toMatch(
    /at 5 replicas Argo runs 4 stable and 1 new pods .* Sluice 3 stable and 2 new pods .*differ at 10 of/,
  );
});
