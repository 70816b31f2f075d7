import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { enforce, newHold } from '../../../src/workloads/hold.ts';
import { kindOf } from '../../../src/workloads/kinds.ts';
import { example, exampleText, exported, sluice } from './offline.ts';

async function planOf(objects, ...flags) {
  const { stdout, stderr } = await sluice('plan', objects, '-o', 'json', ...flags);
  expect(stderr).toBe('');
  return JSON.parse(stdout).plans[0];
}

const podsOf = ({ stages }) =>
  stages.map(({ stablePods, candidatePods }) => `${stablePods}+${candidatePods}`).join(' ');

function workloadOf(apiVersion, kind, strategy, spec = {}) {
  const [
    {
      spec: { selector, template },
    },
  ] = example('partition');
  const workloadRef = { apiVersion, kind, name: 'web' };
  return [
    { apiVersion, kind, metadata: { name: 'web' }, spec: { selector, template, ...spec } },
    { ...example('partition').at(-1), spec: { workloadRef, strategy } },
  ];
}

test('the text has a row for each stage, and what the provider writes', async () => {
  const { code, stdout } = await sluice('plan', exampleText('canary'));
  expect(code).toBe(0);
  expect(stdout).toMatch(/Pods: 5, and 8 at the peak/);
  expect(stdout).toMatch(/^step 1 +5 +1 +6 +20% +approval\nstep 2 +5 +3 +8 +50% +60 s\nafter +0 +5 +8 +100%$/m);
  expect(stdout).toMatch(/step 2: change Ingress web-canary\n[^]*- .*canary-weight: "20"\n +\+ .*canary-weight: "50"/);
  expect(stdout).toContain('after: delete Ingress web-canary');
  const [, shown] = /\$ sluice plan -f examples\/canary.yaml\n([^`]*)```/.exec(readFileSync('docs/offline.md', 'utf8'));
  for (const part of shown.split('…\n')) expect(stdout).toContain(part);
});

test.each([
  ['apps/v1', 'Deployment', 15],
  ['apps/v1', 'StatefulSet', 12],
  ['apps/v1', 'DaemonSet', 12],
  ['apps.kruise.io/v1alpha1', 'CloneSet', 12],
  ['apps.kruise.io/v1alpha1', 'StatefulSet', 12],
  ['apps.kruise.io/v1alpha1', 'DaemonSet', 12],
])('%s %s moves in batches, and back where it can', async (apiVersion, kind, peakPods) => {
  const steps = [{ replicas: 1 }, { replicas: '50%', pause: { duration: 0 } }, { replicas: 2 }];
  const plan = await planOf(workloadOf(apiVersion, kind, { canary: { steps } }), '--replicas', '12');
  expect(podsOf(plan)).toBe(`12+0 11+1 6+6 ${kind === 'DaemonSet' ? '6+6' : '10+2'} 0+12`);
  expect(plan.stages.map(({ wait }) => wait)).toEqual([undefined, 'approval', undefined, 'approval', undefined]);
  expect(plan.peakPods).toBe(peakPods);
});

test.each(['partition', 'canary', 'statefulset'])("a chart's test Pod is no part of the %s plan", async (name) => {
  const objects = example(name);
  const { metadata, spec } = objects.find((object) => object.spec.template).spec.template;
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, name: 'test-connection' }, spec };
  expect(await planOf([...objects, pod])).toEqual(await planOf(objects));
});

test('a blue-green CloneSet keeps its stable pods until the switch is over', async () => {
  const blueGreen = { steps: [{ replicas: 1 }, { replicas: '50%' }], trafficRoutings: [{ service: 'web' }] };
  const plan = await planOf([
    example('canary')[1],
    ...workloadOf('apps.kruise.io/v1alpha1', 'CloneSet', { blueGreen }, { replicas: 4 }),
  ]);
  expect(podsOf(plan)).toBe('4+0 4+1 4+2 4+4 0+4');
  expect(plan.peakPods).toBe(8);
});

test("a StatefulSet's own partition is a floor", async () => {
  const spec = { replicas: 5, updateStrategy: { rollingUpdate: { partition: 2 } } };
  const objects = workloadOf('apps/v1', 'StatefulSet', { canary: { steps: [{ replicas: 4 }] } }, spec);
  expect(podsOf(await planOf(objects))).toBe('5+0 2+3 2+3');
});

test('checks, windows and a pause are assumed away, and the plan says so', async () => {
  const objects = example('canary');
  const { spec } = objects.at(-1);
  spec.checks = [
    { name: 'errors', templateName: 'nginx-errors' },
    { name: 'smoke', httpGet: { port: 80 }, initialDelaySeconds: 20 },
  ];
  spec.releaseWindows = [{ days: ['Sun'], startTime: '09:00', endTime: '10:00', timeZone: 'UTC' }];
  spec.strategy.paused = true;
  spec.strategy.canary.steps[1] = { replicas: 2, traffic: '50%', checks: ['smoke'], pause: { duration: 604_800 } };
  const { stages, assumptions } = await planOf(objects);
  expect(stages.map(({ checks }) => checks)).toEqual([[], ['errors'], ['errors', 'smoke'], []]);
  expect(assumptions.join()).toMatch(/none was run.*window is open.*resumed/);
  expect((await sluice('plan', objects)).stdout).toContain('604800 s and checks errors, smoke (assumed to pass)');
});

test('a gate is shown where it holds the release, and an advisory check nowhere', async () => {
  const objects = example('canary');
  const { spec } = objects.at(-1);
  spec.checks = [
    { name: 'ticket', when: 'BeforeStart', webhook: { sourceName: 'desk', path: '/changes' } },
    { name: 'soak', when: 'AfterPromotion', httpGet: { port: 80 } },
    { name: 'trial', advisory: true, httpGet: { port: 80 } },
    { name: 'glance', advisory: true, httpGet: { port: 80 } },
  ];
  spec.strategy.canary.steps[0].checks = ['glance'];
  const { stages } = await planOf(objects);
  expect(stages.map(({ checks }) => checks)).toEqual([['ticket'], [], [], ['soak']]);
});

test('a workload that is scaled to 0 is planned with one pod, and the plan says so', async () => {
  const objects = example('canary');
  objects[0].spec.replicas = 0;
  const { replicas, assumptions } = await planOf(objects);
  expect(replicas).toBe(1);
  expect(assumptions.join()).toContain('scaled from 0 to 1 pod');
});

test('a paused Deployment is assumed to be resumed', async () => {
  const [deployment, ...others] = example('canary');
  const { stages, assumptions } = await planOf([
    { ...deployment, spec: { ...deployment.spec, paused: true } },
    ...others,
  ]);
  expect(stages).toEqual((await planOf(example('canary'))).stages);
  expect(assumptions).toContain('the Deployment is resumed');
});

test('a provider comes from a ConfigMap among the files', async () => {
  const objects = example('canary');
  objects.at(-1).spec.strategy.canary.trafficRoutings[0].ingress.classType = 'mine';
  expect(await sluice('plan', objects)).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('needs the provider lua.traffic.routing.ingress.mine'),
  });
  const providing = (script) => [
    ...objects,
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'kruise-rollout-configuration', namespace: 'sluice' },
      data: { 'lua.traffic.routing.ingress.mine': script },
    },
  ];
  const { stages } = await planOf(providing('return { share = obj.weight }'));
  expect(stages[2].changes).toMatchObject([
    { name: 'web-canary', after: { metadata: { annotations: { share: '50' } } } },
  ]);
  expect((await sluice('plan', providing('error("no luck")'))).stderr).toMatch(/app.yaml:\d+: error: .*no luck/);
});

test('a Gateway is assumed to mirror, unless its class says otherwise', async () => {
  const objects = example('ab-test');
  objects.at(-1).spec.strategy.canary.steps = [{ replicas: 1, mirror: { methods: ['GET'] } }];
  expect((await planOf(objects)).assumptions).toContain('the Gateway can mirror');
  const apiVersion = 'gateway.networking.k8s.io/v1';
  const gateway = { apiVersion, kind: 'Gateway', metadata: { name: 'public' }, spec: { gatewayClassName: 'plain' } };
  const plain = {
    apiVersion,
    kind: 'GatewayClass',
    metadata: { name: 'plain' },
    status: { supportedFeatures: [{ name: 'HTTPRoute' }] },
  };
  expect((await sluice('plan', [gateway, plain, ...objects])).stderr).toMatch(/does not list HTTPRouteRequestMirror/);
});

test('exported objects give the same plan, in any format', async () => {
  const expected = await planOf(example('shadow'));
  expect(await planOf(exported(example('shadow')))).toEqual(expected);
  expect(parse((await sluice('plan', example('shadow'), '-o', 'yaml')).stdout)).toEqual({ plans: [expected] });
});

test('objects that were exported during a release give the plan of the next one', async () => {
  const { strategy } = example('statefulset').at(-1).spec;
  const [daemonSet, rollout] = workloadOf('apps/v1', 'DaemonSet', strategy, {
    updateStrategy: { type: 'RollingUpdate' },
  });
  const [, service, ingress] = example('canary');
  const held = enforce(daemonSet, newHold(daemonSet, kindOf(daemonSet), 'web'));
  const pinned = { ...service, spec: { ...service.spec, selector: { app: 'web', 'controller-revision-hash': 'abc' } } };
  expect(held.spec.updateStrategy.type).toBe('OnDelete');
  expect(await planOf([held, pinned, ingress, rollout])).toEqual(await planOf([daemonSet, service, ingress, rollout]));
});

test.each([
  ['no Service', (objects) => objects.splice(1, 1), /Service web is not in these files; add its file with -f/],
  ['a negative size', ([{ spec }]) => (spec.replicas = -1), /spec.replicas: Too small: expected number to be >=0/],
  ['too many pods', ([{ spec }]) => (spec.replicas = 1e6), /1 to 500 pods, not 1000000; choose a size with --replicas/],
  ['a disabled Rollout', (objects) => (objects[3].spec.disabled = true), /would stop: disabled/],
  [
    'a name that is taken',
    (objects) => objects.push({ ...objects[0], metadata: { name: 'web-canary' } }),
    /Deployment web-canary exists/,
  ],
])('with %s there is no plan, and the reason is given', async (_name, edit, message) => {
  const objects = example('canary');
  edit(objects);
  expect(await sluice('plan', objects)).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
});

const scaling = (kind, name, limits) => ({
  apiVersion: kind === 'ScaledObject' ? 'keda.sh/v1alpha1' : 'autoscaling/v2',
  kind,
  metadata: { name: 'size' },
  spec: { scaleTargetRef: kind === 'ScaledObject' ? { name } : { kind: 'Deployment', name }, ...limits },
});

test.each([
  [undefined, scaling('HorizontalPodAutoscaler', 'web', { minReplicas: 4, maxReplicas: 9 }), 4],
  [6, scaling('HorizontalPodAutoscaler', 'web', { minReplicas: 4, maxReplicas: 9 }), 6],
  [12, scaling('HorizontalPodAutoscaler', 'web', { maxReplicas: 9 }), 9],
  [undefined, scaling('ScaledObject', 'web', { minReplicaCount: 3 }), 3],
  [0, scaling('ScaledObject', 'web', { minReplicaCount: 0 }), 1],
  [2, scaling('HorizontalPodAutoscaler', 'other', { minReplicas: 4, maxReplicas: 9 }), 2],
])("the size is the workload's own, within its autoscaler's limits: %#", async (replicas, autoscaler, expected) => {
  const canary = { steps: [{ replicas: '100%' }] };
  const objects = [...workloadOf('apps/v1', 'Deployment', { canary }, { replicas }), autoscaler];
  const plan = await planOf(objects);
  expect(plan.replicas).toBe(expected);
  const isTarget = autoscaler.spec.scaleTargetRef.name === 'web';
  expect(plan.assumptions.join().includes(`${autoscaler.kind} size stays at ${expected} of its`)).toBe(isTarget);
  expect((await planOf(objects, '--replicas', '2')).replicas).toBe(2);
});

test('the plan of two StatefulSets moves the Service, and lint names what would keep them from it', async () => {
  const { stages } = await planOf(example('twins/app'));
  expect(stages.map(({ name, route }) => `${name} ${route.weight}%`)).toEqual([
    'before 0%',
    'step 1 0%',
    'switch 100%',
    'after 100%',
  ]);
  expect(stages[2].changes.map(({ after }) => after.spec.selector)).toEqual([{ app: 'web', color: 'green' }]);
  const alike = await sluice('lint', exampleText('twins/app').replaceAll('color: green', 'color: blue'));
  expect([alike.code, alike.stdout + alike.stderr]).toEqual([
    1,
    expect.stringContaining('no label tells the pods of blue'),
  ]);
});
