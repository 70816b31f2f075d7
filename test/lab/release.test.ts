import { describe, expect } from 'vitest';
import { deployment, ingress, isReady, service, test, versionOf } from './harness/shared.ts';
import { approve, ask, bind, expectNoFailures, rollout, untilClean, untilEnded, untilMessage } from './release.ts';
import { untilPaused, untilStatus, viaIngress } from './release.ts';

const careful = { strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } };
const beta = { headers: { 'x-user': 'beta' } };
const byHeader = [{ headers: [{ name: 'x-user', value: 'beta' }] }];

async function serve(ns, options, app = {}) {
  const objects = [deployment({ spec: careful, ...app }), service(), ingress(ns)];
  await bind(ns, ...objects, rollout({ trafficRoutings: viaIngress, ...options }));
  await ns.untilTraffic({ v1: 100 });
}

describe.concurrent.each(['partition', 'canary'])('in %s style', (style) => {
  const pods = (candidates, version = 'v2') => ({ v1: style === 'canary' ? 5 : 5 - candidates, [version]: candidates });

  test('a release moves pods and traffic step by step, and loses no request', async ({ ns }) => {
    const steps = [
      { replicas: 1, matches: byHeader },
      { replicas: '40%', traffic: '20%' },
      { replicas: '60%', traffic: '50%' },
    ];
    await serve(ns, { style, steps });
    await ns.watch('Pod', (all) => {
      expect(all.filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp).length).toBeGreaterThanOrEqual(5);
    });
    const load = ns.load();
    await ns.setVersion('v2');

    await untilPaused(ns, 1);
    await ns.untilPods(pods(1));
    await ns.untilTraffic({ v2: 100 }, beta);
    expect(Object.keys(load.result.counts)).toEqual(['v1']);
    await ns.kubectl(['annotate', 'rollout', 'web', 'sluice.dev/approve=true']);

    expect((await untilPaused(ns, 2)).traffic).toBe('20%');
    await ns.untilPods(pods(2));
    await ns.untilTraffic({ v1: 80, v2: 20 });
    await ns.kubectl(['annotate', 'rollout', 'web', 'sluice.dev/approve=true']);

    await untilPaused(ns, 3);
    await ns.untilPods(pods(3));
    await ns.untilTraffic({ v1: 50, v2: 50 });
    const tested = (await ns.pods()).v2.names;
    await ask(ns, 'approve');

    const { history } = await untilEnded(ns);
    await ns.untilPods({ v2: 5 });
    await untilClean(ns);
    await expectNoFailures(load);
    expect((await ns.pods()).v2.names).toEqual(expect.arrayContaining(tested));
    expect((await ns.get('Deployment', 'web')).spec.strategy).toEqual(careful.strategy);
    expect(history[0].decisions.map(({ verb, step }) => `${verb} ${step}`)).toEqual([
      'approve 1',
      'approve 2',
      'approve 3',
    ]);
    const reasons = async () =>
      (await ns.list('Event')).filter((event) => event.involvedObject.kind === 'Rollout').map((event) => event.reason);
    const told = ['Started', 'Progressing', 'Paused', 'Requested', 'Succeeded'];
    await ns.until('the Events', reasons, { accept: (found) => told.every((reason) => found.includes(reason)) });
  });

  test('putting the old image back rolls back with no approval, and loses no request', async ({ ns }) => {
    await serve(ns, { style, steps: [{ replicas: '60%', traffic: '50%' }] });
    const load = ns.load();
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await ns.untilTraffic({ v1: 50, v2: 50 });
    await ns.setVersion('v1');
    expect((await untilEnded(ns, 'RolledBack')).currentStepState).toBe('Completed');
    await ns.untilPods({ v1: 5 });
    await untilClean(ns);
    await expectNoFailures(load);
  });

  test('an image that never starts is named, gets no traffic, and rolls back', async ({ ns }) => {
    await serve(ns, { style, steps: [{ replicas: 2, traffic: '50%' }] });
    await ns.watch('Ingress', (all) => expect(all).toHaveLength(1));
    const load = ns.load();
    await ns.setVersion('v2-never');
    await untilMessage(ns, /pod web-\S+: ImagePullBackOff/);
    expect((await ns.kubectl(['get', 'rollout'])).stdout).toMatch(
      /web +Progressing +1 +StepUpgrade +step 1\/1: .*ImagePullBackOff/,
    );
    await expect(ask(ns, 'approve')).rejects.toThrow(/no step is waiting for approval.*ImagePullBackOff/);
    await ns.setVersion('v1');
    await untilEnded(ns, 'RolledBack');
    await ns.untilPods({ v1: 5 });
    await untilClean(ns);
    await expectNoFailures(load);
  });

  test('a broken preview answers no ordinary request, from its first pod to its last', async ({ ns }) => {
    await serve(ns, { style, steps: [{ replicas: 1, matches: byHeader }] });
    await ns.watch('EndpointSlice', (slices) => {
      const stable = slices.filter((slice) => slice.metadata.labels['kubernetes.io/service-name'] === 'web');
      const sets = stable.flatMap((slice) => slice.endpoints ?? []).filter((endpoint) => endpoint.conditions.ready);
      expect(new Set(sets.map(({ targetRef }) => targetRef.name.split('-')[1])).size).toBe(1);
    });
    const load = ns.load();
    await ns.setVersion('v2-500');
    await untilPaused(ns, 1);
    await ns.until('the preview to fail', async () => (await ns.request(beta)).status === 500);
    await ns.setVersion('v1');
    await untilEnded(ns, 'RolledBack');
    expect(Object.keys((await expectNoFailures(load)).counts)).toEqual(['v1']);
  });

  test('a third revision starts again at step 1, and the first stays the way back', async ({ ns }) => {
    const steps = [
      { replicas: 1, traffic: '20%' },
      { replicas: 3, traffic: '50%', matches: byHeader },
    ];
    await serve(ns, { style, steps });
    const load = ns.load();
    await ns.setVersion('v2');
    await approve(ns, 1);
    await untilPaused(ns, 2);
    await ns.setVersion('v3');
    await untilPaused(ns, 1);
    await ns.untilPods(pods(1, 'v3'));
    await ns.untilTraffic({ v1: 80, v3: 20 }, beta);
    await ns.setVersion('v1');
    const { history } = await untilEnded(ns, 'RolledBack');
    expect(history.map(({ outcome }) => outcome)).toEqual(['RolledBack', 'Superseded']);
    await untilClean(ns);
    await expectNoFailures(load);
  });

  test('an abort returns to stable and leaves the template; retry and promote-full finish the release', async ({
    ns,
  }) => {
    await serve(ns, { style, steps: [{ replicas: 2, traffic: '50%' }, { replicas: 3 }] });
    const load = ns.load();
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await ask(ns, 'abort');
    expect((await untilEnded(ns, 'Aborted')).message).toMatch(/aborted by \S+\. Change the template, or retry/);
    await ns.untilPods({ v1: 5 });
    expect(versionOf((await ns.get('Deployment', 'web')).spec.template)).toBe('v2');
    await ns.patch('Deployment', 'web', { spec: { replicas: 6 } });
    await ns.untilPods({ v1: 6 });
    await ask(ns, 'retry');
    await untilPaused(ns, 1);
    await ask(ns, 'promote-full');
    await untilEnded(ns);
    await ns.untilPods({ v2: 6 });
    await untilClean(ns);
    await expectNoFailures(load);
  });

  test('scaling keeps the share of the step', async ({ ns }) => {
    await serve(
      ns,
      { style, steps: [{ replicas: '20%', traffic: '20%' }] },
      { replicas: 10, spec: {}, preStopSeconds: 0 },
    );
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    for (const [replicas, v2] of [
      [40, 8],
      [10, 2],
      [23, 5],
      [10, 2],
    ]) {
      await ns.kubectl(['scale', 'deployment', 'web', `--replicas=${replicas}`]);
      await ns.untilPods({ v1: style === 'canary' ? replicas : replicas - v2, v2 });
      await untilPaused(ns, 1);
    }
  });

  test('a Rollout that is disabled leaves the update to Kubernetes', async ({ ns }) => {
    await serve(ns, { style, steps: [{ replicas: 2, traffic: '20%' }] });
    const load = ns.load();
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    const { stderr } = await ns.kubectl([
      'patch',
      'rollout',
      'web',
      '--type=merge',
      '-p',
      '{"spec":{"disabled":true}}',
    ]);
    expect(stderr).toMatch(/Warning: a release is running; Kubernetes will now update all pods/);
    await ns.untilPods({ v2: 5 });
    await untilClean(ns);
    await expectNoFailures(load);
    expect((await ns.get('Deployment', 'web')).spec.strategy).toEqual(careful.strategy);
    await ns.until(
      'the label to go',
      async () => !(await ns.get('Deployment', 'web')).metadata.labels?.['rollouts.kruise.io/workload-type'],
    );
  });
});

test.for([
  ['routed', { replicas: 2, traffic: '50%' }],
  ['in the stable Service', { replicas: 2 }],
])('an abort in canary style loses no request without preStop, with the candidate %s', async ([, step], { ns }) => {
  await serve(ns, { style: 'canary', steps: [step] }, { preStopSeconds: 0 });
  const load = ns.load();
  await ns.setVersion('v2');
  await untilPaused(ns, 1);
  await ns.until('the candidate to serve', () => load.result.counts.v2 > 5);
  await ask(ns, 'abort');
  await untilEnded(ns, 'Aborted');
  await ns.untilTraffic({ v1: 100 });
  await expectNoFailures(load);
});

test('no weight is set before the pods are ready and the router has learnt their Service', async ({ ns }) => {
  await serve(ns, { style: 'canary', steps: [{ replicas: 2, traffic: '20%' }] });
  const weights = [];
  await ns.watch('Ingress', (all) => {
    const weight = all.find(({ metadata }) => metadata.name === 'web-canary')?.metadata.annotations[
      'nginx.ingress.kubernetes.io/canary-weight'
    ];
    if (weight !== weights.at(-1)) weights.push(weight);
  });
  const letStart = await ns.holdReadiness('v2');
  await ns.setVersion('v2');
  await untilMessage(ns, /0 of 2 new pods are ready; pod web-/);
  expect(weights).toEqual([]);
  await letStart();
  await untilPaused(ns, 1);
  await ns.until('the weight', () => weights, { equals: ['0', '20'] });
});

test.for([
  { replicas: 2, count: 2, traffic: '100%', pods: { v2: 2 } },
  { replicas: 2, count: 2, traffic: '50%', pods: { v1: 1, v2: 2 } },
  { replicas: 1, count: 1, traffic: '5%', pods: { v1: 1, v2: 1 } },
])(
  'of $replicas pods a step takes $count, and $traffic of requests: stable serves the rest',
  async ({ replicas, count, traffic, pods }, { ns }) => {
    await serve(ns, { steps: [{ replicas: count, traffic }] }, { replicas });
    await ns.watch('EndpointSlice', (slices) => {
      const stable = slices.filter((slice) => slice.metadata.labels['kubernetes.io/service-name'] === 'web');
      expect(stable.flatMap((slice) => slice.endpoints ?? []).some(({ conditions }) => conditions.ready)).toBe(true);
    });
    const load = ns.load();
    await ns.setVersion('v2');
    expect((await untilPaused(ns, 1)).traffic).toBe(traffic);
    await ns.untilPods(pods);
    const share = Number.parseInt(traffic);
    await ns.untilTraffic({ ...(share < 100 && { v1: 100 - share }), v2: share });
    await ask(ns, 'abort');
    await untilEnded(ns, 'Aborted');
    await ns.untilPods({ v1: replicas });
    await expectNoFailures(load);
  },
);

test('a cookie sends a request to the candidate', async ({ ns }) => {
  await serve(ns, { steps: [{ replicas: 1, matches: [{ cookies: [{ name: 'beta', value: '1' }] }] }] });
  await ns.setVersion('v2');
  await untilPaused(ns, 1);
  await ns.untilTraffic({ v2: 100 }, { headers: { cookie: 'a=b; beta=1' } });
  expect(await ns.sample(20, { headers: { cookie: 'beta=10' } })).toEqual({ v1: 20 });
});

test('timed pauses end by themselves, and strategy.paused holds them', async ({ ns }) => {
  const steps = [
    { replicas: 1, pause: { duration: 1 } },
    { replicas: 3, pause: { duration: 1 } },
    { replicas: '100%' },
  ];
  await bind(ns, deployment(), rollout({ steps }));
  await ns.patch('Rollout', 'web', { spec: { strategy: { paused: true } } });
  await ns.setVersion('v2');
  await untilMessage(ns, /starting: paused by spec.strategy.paused/);
  expect(Object.keys(await ns.pods())).toEqual(['v1']);
  await ns.patch('Rollout', 'web', { spec: { strategy: { paused: null } } });
  await untilEnded(ns);
  await ns.untilPods({ v2: 5 });
});

test('a plan that is edited mid-release is carried out', async ({ ns }) => {
  const plan = (...counts) => rollout({ steps: counts.map((replicas) => ({ replicas })) });
  await bind(ns, deployment({ replicas: 10, preStopSeconds: 0 }), plan('20%', '50%', '100%'));
  await ns.setVersion('v2');
  await approve(ns, 1);
  await untilPaused(ns, 2);
  await ns.apply(plan('20%', '70%', '100%'));
  await untilPaused(ns, 2);
  await ns.untilPods({ v1: 3, v2: 7 });
  await ns.patch('Rollout', 'web', { status: { canaryStatus: { nextStepIndex: 99 } } }, { subresource: 'status' });
  await untilStatus(ns, 'the jump to be ignored', (status) => status.canaryStatus.nextStepIndex === 3);
  await ns.apply(plan('20%'));
  await untilPaused(ns, 1);
  await ns.untilPods({ v1: 8, v2: 2 });
});

test('a Deployment that is paused during the last roll is not called complete', async ({ ns }) => {
  await bind(ns, deployment({ spec: careful }), rollout({ steps: [{ replicas: 1 }] }));
  await ns.setVersion('v2');
  await untilPaused(ns, 1);
  const letStart = await ns.holdReadiness('v2');
  await ask(ns, 'approve');
  await untilMessage(ns, /1 of 5 pods are updated/);
  await ns.kubectl(['rollout', 'pause', 'deployment/web']);
  expect((await untilMessage(ns, /is paused; resume it to update the remaining pods/)).phase).toBe('Progressing');
  await letStart();
  await ns.kubectl(['rollout', 'resume', 'deployment/web']);
  await untilEnded(ns);
});

test('a revert during a retry that has yet to start is not overwritten', async ({ ns }) => {
  await bind(ns, deployment({ spec: careful }), rollout({ steps: [{ replicas: 1 }] }));
  await ns.setVersion('v2');
  await untilPaused(ns, 1);
  await ns.holdReadiness('v2');
  await ask(ns, 'approve');
  await untilMessage(ns, /1 of 5 pods are updated/);
  await ask(ns, 'abort');
  expect((await untilEnded(ns, 'Aborted')).message).toMatch(/The stable template was written back/);
  await ns.patch('Rollout', 'web', { spec: { strategy: { paused: true } } });
  await ask(ns, 'retry');
  await untilMessage(ns, /starting: paused/);
  expect(versionOf((await ns.get('Deployment', 'web')).spec.template)).toBe('v2');
  await ns.setVersion('v1');
  await untilEnded(ns, 'RolledBack');
  await untilClean(ns);
});
