import { describe, expect } from 'vitest';
import { deployment, httpRoute, needCrds, service, statefulSet, test } from './harness/shared.ts';
import { ask, bind, expectNoFailures, rollout, sluice, untilEnded, untilMessage, untilPaused } from './release.ts';

describe.concurrent('TrafficRouting', () => {
  const lane = {
    apiVersion: 'rollouts.kruise.io/v1alpha1',
    kind: 'TrafficRouting',
    metadata: { name: 'lane' },
    spec: {
      objectRef: [{ service: 'web', gracePeriodSeconds: 1, gateway: { httpRouteName: 'web' } }],
      strategy: {
        matches: [{ headers: [{ name: 'x-user', value: 'beta' }] }],
        requestHeaderModifier: { set: [{ name: 'x-lane', value: 'gray' }] },
      },
    },
  };
  const untilLane = (ns, phase, finalizers) =>
    ns.until(
      `the TrafficRouting to be ${phase}`,
      async () => {
        const { status, metadata } = await ns.get('TrafficRouting', 'lane');
        return [status?.phase, metadata.finalizers];
      },
      { equals: [phase, ['rollouts.kruise.io/trafficrouting', ...finalizers]] },
    );

  test('one route is in force while either of two Rollouts releases, and gone after the last', async ({ ns, skip }) => {
    needCrds(skip, 'gateway-api');
    const steps = [{ replicas: 1 }];
    const byAnnotation = rollout({ name: 'cart', steps });
    byAnnotation.metadata.annotations = { 'rollouts.kruise.io/trafficrouting': 'lane' };
    const apps = [deployment({ replicas: 2 }), deployment({ name: 'cart', replicas: 2 })];
    await bind(ns, ...apps, service(), httpRoute(ns), rollout({ steps, trafficRoutingRef: 'lane' }));
    await bind(ns, byAnnotation);
    const original = await ns.get('HTTPRoute', 'web');
    const laneOf = async (headers) => JSON.parse((await ns.request({ headers })).body).headers['x-lane'];
    const beta = { 'x-user': 'beta' };
    await ns.setVersion('v2');
    await untilMessage(ns, /^starting: TrafficRouting lane does not exist/);
    await ns.apply(lane);
    await ns.untilTraffic({ v1: 50, v2: 50 });
    const load = ns.load();

    await untilPaused(ns, 1);
    expect([await laneOf(beta), await laneOf({})]).toEqual(['gray', undefined]);
    // A sync of the route's manifest does not take the lane out of it.
    await ns.apply(httpRoute(ns));
    expect((await ns.get('HTTPRoute', 'web')).spec.rules).toHaveLength(2);
    await ns.setVersion('v2', 'Deployment', 'cart');
    await untilPaused(ns, 1, 'cart');
    await ask(ns, 'approve');
    await untilEnded(ns);
    await untilLane(ns, 'Progressing', ['progressing.rollouts.kruise.io/cart']);
    expect(await laneOf(beta)).toBe('gray');

    await ask(ns, 'abort', 'true', 'cart');
    await untilEnded(ns, 'Aborted', '', 'cart');
    const { metadata, spec } = await ns.get('HTTPRoute', 'web');
    expect([spec, Object.keys(metadata.annotations ?? {}).filter((key) => key.startsWith('sluice'))]).toEqual([
      original.spec,
      [],
    ]);
    await untilLane(ns, 'Healthy', []);
    await expectNoFailures(load);
    await ns.remove('TrafficRouting', 'lane');
    await ns.until('it to be gone', () => ns.list('TrafficRouting'), { equals: [] });
  });
});

test.concurrent('a new rollout-id alone starts a release, and a revert goes back in batches', async ({ ns }) => {
  const batched = rollout({ kind: 'StatefulSet', steps: [{ replicas: '50%' }, { replicas: '75%' }] });
  batched.metadata.annotations = { 'rollouts.kruise.io/rollback-in-batch': 'true' };
  await bind(ns, statefulSet({ replicas: 4 }), batched);
  const identify = (id) => {
    const marks = { 'rollouts.kruise.io/rollout-id': id };
    return ns.patch('StatefulSet', 'web', { metadata: { labels: marks, annotations: marks } });
  };
  await identify('1');
  expect((await untilPaused(ns, 1)).canaryStatus).toMatchObject({ observedRolloutID: '1', canaryReplicas: 2 });

  await identify('2');
  await ns.setVersion('v2', 'StatefulSet');
  await sluice(ns, 'status web --until paused');
  const { canaryStatus } = await untilPaused(ns, 1);
  expect(canaryStatus.canaryRevision).toBe((await ns.get('StatefulSet', 'web')).status.updateRevision);

  await ns.setVersion('v1', 'StatefulSet');
  await untilMessage(ns, /^rolling back, step 1.2: waiting for approval/);
  await ns.untilPods({ v1: 3, v2: 1 });
  const stdout = await sluice(ns, 'get web');
  expect(stdout).toMatch(/^Traffic .* 25% actual \(by ready pods\)$/m);
  expect(stdout).toMatch(/ candidate +1\/1 +\S+:v2$/m);
  // As kubectl-kruise approves.
  await ns.patch(
    'Rollout',
    'web',
    { status: { canaryStatus: { currentStepState: 'StepReady' } } },
    { subresource: 'status' },
  );
  await untilEnded(ns, 'RolledBack');
  await ns.untilPods({ v1: 4 });
});
