import { describe, expect } from 'vitest';
import { CLONE_SET } from './harness/kruise.ts';
import { ingress, isReady, needCrds, service, statefulSet } from './harness/shared.ts';
import { test, versionOf } from './harness/shared.ts';
import { installKruise, kinds, referenceTo, rolling, run } from './kinds.ts';
import { approve, ask, bind, expectNoFailures, gracePeriodSeconds, rollout, untilClean } from './release.ts';
import { sluice, untilEnded, untilMessage, untilPaused, viaIngress } from './release.ts';

function keepReady(ns, least) {
  return ns.watch('Pod', (pods) => expect(pods.filter(isReady).length).toBeGreaterThanOrEqual(least));
}

function keepAtMost(ns, version, most) {
  return ns.watch('Pod', (pods) => {
    const live = pods.filter((pod) => versionOf(pod) === version && !pod.metadata.deletionTimestamp);
    expect(live.length).toBeLessThanOrEqual(most());
  });
}

async function batches(ns) {
  const pods = await ns.list('Pod', 'rollouts.kruise.io/rollout-id');
  const batchOf = (labels) =>
    `${labels['rollouts.kruise.io/rollout-id']}/${labels['rollouts.kruise.io/rollout-batch-id']}`;
  return pods
    .filter(isReady)
    .map((pod) => `${versionOf(pod)} ${batchOf(pod.metadata.labels)}`)
    .sort();
}

async function uids(ns, kind = 'Pod') {
  const live = (await ns.list(kind)).filter(({ metadata }) => !metadata.deletionTimestamp);
  return Object.fromEntries(live.map(({ metadata }) => [metadata.name, metadata.uid]));
}

const namesOn = async (ns, version) => (await ns.pods())[version].names.sort();

test.sequential("Kruise's CRDs are noticed when they are installed after Sluice has started", async ({ ns, skip }) => {
  needCrds(skip, 'kruise');
  await ns.apply(rollout({ ...referenceTo(CLONE_SET), steps: [{ replicas: 1 }] }));
  await untilMessage(ns, /does not serve CloneSet .*install its CRD/);
  await installKruise();
  await untilMessage(ns, /CloneSet web does not exist/);
});

describe.concurrent.each(Object.keys(kinds))('every %s', (name) => {
  const { daemon } = kinds[name];

  test('is released step by step, with labelled batches, within maxUnavailable', async ({ ns, skip }) => {
    const web = await run({ ns, skip }, name);
    await web.bind([{ replicas: 1 }, { replicas: '60%' }]);
    let allowed = 1;
    await keepReady(ns, 4);
    await keepAtMost(ns, 'v2', () => allowed);
    await ns.apply(web.manifest('v2'));

    const { id } = (await untilPaused(ns, 1)).release;
    await ns.untilPods({ v1: 4, v2: 1 });
    expect(await batches(ns)).toEqual([`v2 ${id}/1`]);
    allowed = 3;
    await ask(ns, 'approve');

    await untilPaused(ns, 2);
    await ns.untilPods({ v1: 2, v2: 3 });
    expect(await batches(ns)).toEqual([`v2 ${id}/1`, `v2 ${id}/2`, `v2 ${id}/2`]);
    allowed = 5;
    await ask(ns, 'approve');

    await untilEnded(ns);
    expect(await ns.pods()).toEqual({ v2: expect.objectContaining({ total: 5, ready: 5 }) });
    await web.expectRestored('v2');
  });

  test('returns to stable on an abort, and on a revert after the retry', async ({ ns, skip }) => {
    const web = await run({ ns, skip }, name, { replicas: 4 });
    await web.bind([{ replicas: 2 }]);
    const [stableDigest] = JSON.parse(
      (await ns.get('Rollout', 'web')).metadata.annotations['sluice.dev/revisions'],
    ).proven;
    await keepReady(ns, 3);
    await keepAtMost(ns, 'v2', () => 2);
    await web.setVersion('v2');
    const { id } = (await untilPaused(ns, 1)).release;
    await ask(ns, 'abort');
    await untilEnded(ns, 'Aborted');
    await ns.untilPods({ v1: 4 });
    expect(versionOf((await web.get()).spec.template)).toBe(daemon ? 'v1' : 'v2');

    await ask(ns, 'retry');
    const retried = (await untilPaused(ns, 1)).release;
    await ns.untilPods({ v1: 2, v2: 2 });
    await web.setVersion('v1');
    await untilEnded(ns, 'RolledBack');
    await ns.untilPods({ v1: 4 });
    await web.expectRestored('v1');
    // Each template must be known again in its controller's record, or an undo would ship the one that failed.
    expect(await sluice(ns, 'undo web', 1)).toMatch(/no earlier stable revision/);
    expect(retried).toMatchObject({ id, from: stableDigest });
  });

  test('gets evicted pods back, knows them with admitted resources, and drops a broken one', async ({ ns, skip }) => {
    const limits = [{ type: 'Container', default: { cpu: '300m' } }];
    await ns.apply({ apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'defaults' }, spec: { limits } });
    const web = await run({ ns, skip }, name, { replicas: 3 });
    await web.bind([{ replicas: 1 }]);
    await web.setVersion('v2');
    const { id } = (await untilPaused(ns, 1)).release;
    await ns.evict((await ns.untilPods({ v1: 2, v2: 1 })).v2.names[0]);
    const { v1, v2 } = await ns.untilPods({ v1: 2, v2: 1 });
    await ns.until('the label on the replacement', () => batches(ns), { equals: [`v2 ${id}/1`] });
    expect((await ns.get('Pod', v2.names[0])).spec.containers[0].resources.limits).toEqual({ cpu: '300m' });
    await ns.evict(v1.names[0]);
    await ns.untilPods(daemon ? { v1: 1, v2: 2 } : { v1: 2, v2: 1 });
    await untilPaused(ns, 1);

    await keepReady(ns, 2);
    await web.setVersion('v3-never');
    await untilMessage(ns, /step 1\/1: 0 of 1 new pods are ready; pod web-\S+: ImagePullBackOff/);
    await web.setVersion('v1');
    await untilEnded(ns, 'RolledBack');
    await ns.untilPods({ v1: 3 });
  });
});

test.for(['StatefulSet', 'DaemonSet', 'CloneSet'])(
  'an abort after every pod of a %s was updated returns to stable, and the template stays out until retry',
  async (name, { ns, skip }) => {
    const web = await run({ ns, skip }, name, { replicas: 3 });
    await web.bind([{ replicas: 1 }, { replicas: 3 }]);
    await keepReady(ns, 2);
    await web.setVersion('v2');
    await approve(ns, 1);
    await untilPaused(ns, 2);
    await ask(ns, 'abort');
    await untilEnded(ns, 'Aborted');
    await ns.untilPods({ v1: 3 });

    const stable = await uids(ns);
    if (kinds[name].daemon) {
      await untilMessage(ns, /The stable template was written back/);
      await expect(ns.apply(web.manifest('v2'))).rejects.toThrow(/was aborted, .* sluice.dev\/retry=[0-9a-f]{10}/);
    } else {
      expect(versionOf((await web.get()).spec.template)).toBe('v2');
      await ns.apply(web.manifest('v2'));
    }
    expect((await untilMessage(ns, /or retry|retry, or abort again/)).phase).toBe('Aborted');
    expect(await uids(ns)).toEqual(stable);
    await ask(ns, 'retry');
    await untilPaused(ns, 1);
    await ns.untilPods({ v1: 2, v2: 1 });
    await ask(ns, 'promote-full');
    await untilEnded(ns);
    await ns.untilPods({ v2: 3 });
    await web.expectRestored('v2');
  },
);

test.for([
  ['StatefulSet', rolling({ partition: 2 })],
  ['CloneSet', { updateStrategy: { partition: '50%' } }],
  ['Advanced DaemonSet', rolling({ partition: 2 })],
])("the user's partition on the %s is a floor, and does not stop a rollback", async ([name, spec], { ns, skip }) => {
  const web = await run({ ns, skip }, name, { replicas: 4, spec });
  await web.bind([{ replicas: 1 }, { replicas: 3 }]);
  await web.setVersion('v2');
  await approve(ns, 1);
  await untilPaused(ns, 2);
  await ns.untilPods({ v1: 2, v2: 2 });
  await ask(ns, 'approve');
  await untilEnded(ns);
  await ns.untilPods({ v1: 2, v2: 2 });
  await web.expectRestored('v2');

  await web.setVersion('v3');
  await untilPaused(ns, 1);
  await web.setVersion('v2');
  await untilEnded(ns, 'RolledBack');
  await ns.untilPods(name === 'StatefulSet' ? { v1: 2, v2: 2 } : { v2: 4 });
  await web.expectRestored('v2');
});

test.for(['StatefulSet', 'DaemonSet'])(
  'a step of a %s that a quota blocks says where to look',
  async (name, { ns }) => {
    const web = await run({ ns }, name, { replicas: 3 });
    await web.bind([{ replicas: 1 }]);
    await ns.apply({
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { name: 'pods' },
      spec: { hard: { pods: 2 } },
    });
    await ns.until('the quota to count', async () => (await ns.get('ResourceQuota', 'pods')).status.used.pods === '3');
    await web.setVersion('v2');
    const { message } = await untilMessage(ns, /has not created 1 of its pods.*ResourceQuota/);
    const command = message.split('kubectl ')[1].split(' ');
    await ns.until('the refusal', async () => (await ns.kubectl(command)).stdout.includes('exceeded quota'));
    await ns.remove('ResourceQuota', 'pods');
    await untilPaused(ns, 1);
  },
);

test.for([
  ['StatefulSet', { updateStrategy: { type: 'OnDelete' } }, /OnDelete it has no partition; use RollingUpdate/],
  ['DaemonSet', { updateStrategy: { type: 'OnDelete' } }, /its own OnDelete strategy.*use RollingUpdate/],
])('the %s that cannot be staged is told why, and left alone (%#)', async ([name, spec, reason], { ns, skip }) => {
  const web = await run({ ns, skip }, name, { replicas: 1, spec });
  await ns.apply(rollout({ ...referenceTo(kinds[name].type), steps: [{ replicas: 1 }] }));
  expect((await untilMessage(ns, /web cannot be staged/)).message).toMatch(reason);
  expect((await web.setVersion('v2')).metadata.labels).toBeUndefined();
  await web.expectRestored('v2');
});

test.for([
  ['DaemonSet', rolling({ maxUnavailable: 0, maxSurge: 1 }), /maxUnavailable 0/],
  ['Advanced StatefulSet', { reserveOrdinals: [7] }, /reserveOrdinals/],
  ['Advanced StatefulSet', { podManagementPolicy: 'Parallel', ...rolling({ unorderedUpdate: {} }) }, /unorderedUpdate/],
  ['Advanced DaemonSet', rolling({ selector: { matchLabels: { a: 'b' } } }), /rollingUpdate.selector/],
])('the steps of a %s that cannot be batched are gates (%#)', async ([name, spec, reason], { ns, skip }) => {
  const web = await run({ ns, skip }, name, { replicas: 2, spec });
  await web.bind([{ replicas: 1 }]);
  const stable = await uids(ns);
  await web.setVersion('v2');
  expect((await untilPaused(ns, 1)).message).toMatch(reason);
  expect(await uids(ns)).toEqual(stable);
  await ask(ns, 'approve');
  await untilEnded(ns);
  await ns.untilPods({ v2: 2 });
  await web.expectRestored('v2');
});

test.for(['Deployment', 'StatefulSet', 'CloneSet', 'Advanced StatefulSet'])(
  'a %s that is scaled to 0 holds a change, and keeps its stable revision mid-release',
  async (name, { ns, skip }) => {
    const web = await run({ ns, skip }, name, { replicas: 2 });
    await web.bind([{ replicas: 1 }]);
    const toZero = () => web.scale(0).then(() => ns.untilPods({}));
    await toZero();
    await web.setVersion('v2');
    await untilMessage(ns, /scaled to 0; the release waits for replicas, or for promote-full/);
    await sluice(ns, 'status web', 4);
    // A revert at 0 is seen, which it would not be if the stable template were stored in the candidate's place.
    await web.setVersion('v1');
    await untilEnded(ns, 'RolledBack');
    await web.setVersion('v3');
    await keepAtMost(ns, 'v2', () => 0);
    for (const replicas of [3, 2]) {
      await web.scale(replicas);
      await ns.untilPods({ v1: replicas - 1, v3: 1 });
      await untilPaused(ns, 1);
      await toZero();
      await untilMessage(ns, /scaled to 0/);
    }
    await ask(ns, 'promote-full');
    await untilEnded(ns, 'Succeeded');
    await web.scale(2);
    await ns.untilPods({ v3: 2 });
  },
);

test('a change that would take a DaemonSet off nodes is refused, with the way round', async ({ ns }) => {
  const web = await run({ ns }, 'DaemonSet', { replicas: 2 });
  await web.bind([{ replicas: 1 }]);
  const narrow = () =>
    ns.patch('DaemonSet', 'web', { spec: { template: { spec: { nodeSelector: { disk: 'ssd' } } } } });
  await expect(narrow()).rejects.toThrow(/its nodeSelector.*remove the pods.*sluice.dev\/bypass/);
  await ns.kubectl(['annotate', 'daemonset', 'web', 'sluice.dev/bypass=true']);
  await narrow();
  await ns.untilPods({});
});

test('a kind or a style that cannot be staged is refused', async ({ ns }) => {
  const steps = [{ replicas: 1 }];
  await expect(ns.apply(rollout({ kind: 'ReplicaSet', steps }))).rejects.toThrow(/ReplicaSet.apps cannot be staged/);
  await expect(ns.apply(rollout({ kind: 'StatefulSet', style: 'blueGreen', steps }))).rejects.toThrow(
    /a second set cannot run beside it/,
  );
});

describe.concurrent('a StatefulSet', () => {
  test.for([
    ['OrderedReady', 0],
    ['Parallel', 20],
  ])('under %s from ordinal %i updates its highest pods', async ([podManagementPolicy, start], { ns }) => {
    const web = await run({ ns }, 'StatefulSet', { replicas: 10, spec: { podManagementPolicy, ordinals: { start } } });
    await web.bind([{ replicas: 3 }]);
    const highest = [7, 8, 9].map((index) => `web-${start + index}`);
    await web.setVersion('v2');
    await untilPaused(ns, 1);
    expect(await namesOn(ns, 'v2')).toEqual(highest);
    await Promise.all([0, 6].map((index) => ns.remove('Pod', `web-${start + index}`)));
    await ns.untilPods({ v1: 7, v2: 3 });
    expect(await namesOn(ns, 'v2')).toEqual(highest);
    await keepReady(ns, 9);
    await ask(ns, 'abort');
    await untilEnded(ns, 'Aborted');
    await ns.untilPods({ v1: 10 });
  });

  test.for([
    ['StatefulSet', { minReadySeconds: 3 }],
    ['Advanced StatefulSet', rolling({ minReadySeconds: 3 })],
  ])('ends a step only after minReadySeconds (%s)', async ([name, spec], { ns, skip }) => {
    const web = await run({ ns, skip }, name, { replicas: 1, spec });
    await web.bind([{ replicas: 1 }]);
    await web.setVersion('v2');
    const { pausedAt } = (await untilPaused(ns, 1)).release;
    const ready = (await ns.get('Pod', 'web-0')).status.conditions.find(({ type }) => type === 'Ready');
    expect(Date.parse(pausedAt) - Date.parse(ready.lastTransitionTime)).toBeGreaterThanOrEqual(3000);
  });

  test('keeps the share of the step as it is scaled', async ({ ns }) => {
    const web = await run({ ns }, 'StatefulSet', { replicas: 10, spec: { podManagementPolicy: 'Parallel' } });
    await web.bind([{ replicas: '20%' }, { replicas: '50%' }]);
    await web.setVersion('v2');
    await untilPaused(ns, 1);
    for (const [replicas, v2] of [
      [40, 8],
      [10, 2],
      [23, 5],
      [10, 2],
    ]) {
      await web.scale(replicas);
      await ns.untilPods({ v1: replicas - v2, v2 });
      await untilPaused(ns, 1);
    }
  });

  test('follows an autoscaler, and takes a change with no release if it has never had a pod', async ({ ns }) => {
    await bind(
      ns,
      statefulSet({ replicas: 0, preStopSeconds: 0 }),
      rollout({ kind: 'StatefulSet', steps: [{ replicas: '50%' }] }),
    );
    await ns.setVersion('v2', 'StatefulSet');
    await ns.kubectl(['scale', 'statefulset/web', '--replicas=2']);
    await ns.untilPods({ v2: 2 });
    expect((await ns.get('Rollout', 'web')).status.release).toBeUndefined();

    await ns.kubectl(['rollout', 'status', 'statefulset/web']);
    await ns.setVersion('v3', 'StatefulSet');
    await untilPaused(ns, 1);
    await ns.kubectl(['autoscale', 'statefulset', 'web', '--min=6', '--max=6']);
    await ns.untilPods({ v2: 3, v3: 3 });
    await untilPaused(ns, 1);
  });

  test.for(['revert', 'abort'])('loses only its stuck pod on %s, and no volume claim', async (how, { ns }) => {
    const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim }];
    const web = await run({ ns }, 'StatefulSet', { spec: { volumeClaimTemplates } });
    await web.bind([{ replicas: 2 }]);
    const [pods, claims] = [await uids(ns), await uids(ns, 'PersistentVolumeClaim')];
    expect(Object.keys(claims)).toHaveLength(5);
    await web.setVersion('v2-never');
    await untilMessage(ns, /pod web-4: ImagePullBackOff/);
    await (how === 'revert' ? web.setVersion('v1') : ask(ns, 'abort'));
    await untilEnded(ns, how === 'revert' ? 'RolledBack' : 'Aborted');
    await ns.untilPods({ v1: 5 });
    expect(await uids(ns)).toEqual({ ...pods, 'web-4': expect.any(String) });
    expect(await uids(ns, 'PersistentVolumeClaim')).toEqual(claims);
  });

  test.for(['Parallel', 'OrderedReady'])(
    'whose stable pods are broken can be fixed under %s',
    async (policy, { ns }) => {
      const web = await run({ ns }, 'StatefulSet', { replicas: 3, spec: { podManagementPolicy: policy } });
      await web.bind([{ replicas: 1 }]);
      for (const pod of ['web-0', 'web-1', 'web-2']) await ns.setReady(pod, false);
      await ns.until('no pod to be ready', async () => (await ns.pods()).v1.ready === 0);
      await web.setVersion('v2');
      if (policy === 'Parallel') await approve(ns, 1);
      else {
        await untilMessage(ns, /pod web-0: not ready, and OrderedReady waits for it/);
        expect((await ns.pods()).v1.total).toBe(3);
        await ask(ns, 'promote-full');
      }
      await untilEnded(ns);
      await ns.untilPods({ v2: 3 });
    },
  );

  test('stays held when its manifest is applied again with partition 0', async ({ ns }) => {
    const web = await run({ ns }, 'StatefulSet');
    await web.bind([{ replicas: 1 }]);
    await keepAtMost(ns, 'v2', () => 1);
    await ns.apply(web.manifest('v2'));
    await untilPaused(ns, 1);
    expect((await ns.apply(web.manifest('v2'))).spec.updateStrategy.rollingUpdate.partition).toBe(4);
    const onDelete = { spec: { updateStrategy: { type: 'OnDelete', rollingUpdate: null } } };
    await expect(ns.patch('StatefulSet', 'web', onDelete)).rejects.toThrow(/a release is running, and under OnDelete/);
    await untilPaused(ns, 1);
    await ns.untilPods({ v1: 4, v2: 1 });
  });

  test('splits traffic behind an Ingress with no failed request, and never pins its governing Service', async ({
    ns,
  }) => {
    const web = await run({ ns }, 'StatefulSet', { replicas: 3, preStopSeconds: 5, spec: { serviceName: 'peers' } });
    const peers = service({ name: 'peers', app: 'web' });
    await ns.apply({ ...peers, spec: { ...peers.spec, clusterIP: 'None' } }, service(), ingress(ns));
    await ns.watch('Service', (all) => {
      expect(all.find(({ metadata }) => metadata.name === 'peers').spec.selector).toEqual({ app: 'web' });
    });
    const steps = [{ replicas: 1, traffic: '20%' }];
    const governing = [{ ...viaIngress[0], service: 'peers' }];
    await ns.apply(rollout({ kind: 'StatefulSet', steps, trafficRoutings: governing }));
    await web.setVersion('v2');
    await untilMessage(ns, /starting: Service peers gives the pods their DNS names and must not be pinned/);
    await ns.untilTraffic({ v1: 100 });

    const load = ns.load();
    await ns.apply(rollout({ kind: 'StatefulSet', steps, trafficRoutings: viaIngress }));
    await untilPaused(ns, 1);
    await ns.untilTraffic({ v1: 80, v2: 20 });
    await ask(ns, 'approve');
    await untilEnded(ns);
    await ns.untilTraffic({ v2: 100 });
    await expectNoFailures(load);
    await web.expectRestored('v2');
  });
});

test('a DaemonSet keeps to its batch and its maxUnavailable while nodes come and go', async ({ ns }) => {
  const web = await run({ ns }, 'DaemonSet', { replicas: 20, spec: rolling({ maxUnavailable: 2 }) });
  await web.bind([{ replicas: '25%' }]);
  const lasting = web.nodes.slice(1);
  await ns.watch('Pod', (pods) => {
    const serving = pods.filter((pod) => isReady(pod) && lasting.includes(pod.spec.nodeName));
    expect(serving.length).toBeGreaterThanOrEqual(lasting.length - 2);
  });
  const letStart = await ns.holdReadiness('v2');
  await web.setVersion('v2');
  await ns.until('the first two pods', async () => (await ns.pods()).v2?.total === 2);
  await Promise.all([ns.addNode(), ns.addNode()]);
  await ns.removeNode(web.nodes[0]);
  await ns.until('the new count', async () => (await web.get()).status.desiredNumberScheduled === 21);
  await letStart();
  await untilPaused(ns, 1);
  await ns.untilPods({ v1: 15, v2: 6 });
  await web.setVersion('v1');
  await untilEnded(ns, 'RolledBack');
  await ns.untilPods({ v1: 21 });
  await web.expectRestored('v1');
});

describe.concurrent('a CloneSet', () => {
  test('keeps the share of the step as it is scaled, and names its own pause', async ({ ns, skip }) => {
    const web = await run({ ns, skip }, 'CloneSet', { replicas: 4, spec: { updateStrategy: { paused: true } } });
    await web.bind([{ replicas: '25%' }]);
    await web.setVersion('v2');
    await untilMessage(ns, /CloneSet web is paused by its spec.updateStrategy.paused/);
    await ns.patch(CLONE_SET, 'web', { spec: { updateStrategy: { paused: false } } });
    await untilPaused(ns, 1);
    await web.scale(8);
    await ns.untilPods({ v1: 6, v2: 2 });
    await web.scale(4);
    await ns.untilPods({ v1: 3, v2: 1 });
  });

  test('with maxUnavailable 0 loses no pod to a step or an abort', async ({ ns, skip }) => {
    const spec = { updateStrategy: { maxUnavailable: 0, maxSurge: 1 } };
    const web = await run({ ns, skip }, 'CloneSet', { replicas: 3, spec });
    await web.bind([{ replicas: 2 }]);
    await keepReady(ns, 3);
    await web.setVersion('v2');
    await untilPaused(ns, 1);
    await ns.untilPods({ v1: 1, v2: 2 });
    await ask(ns, 'abort');
    await untilEnded(ns, 'Aborted');
    await ns.untilPods({ v1: 3 });
    await ask(ns, 'abort');
    await web.expectRestored('v1');
  });

  async function blueGreen({ ns, skip }, steps) {
    const spec = { progressDeadlineSeconds: 300, scaleStrategy: { maxUnavailable: 1 } };
    const web = await run({ ns, skip }, 'CloneSet', { replicas: 4, spec });
    await ns.apply(service(), ingress(ns));
    const trafficRoutings = [{ service: 'web', gracePeriodSeconds }];
    await web.bind(steps, { style: 'blueGreen', scaleDownDelaySeconds: 1, trafficRoutings });
    await ns.untilTraffic({ v1: 100 });
    return web;
  }
  const untilUnmarked = (ns) =>
    ns.until('no pod to be marked', () => ns.list('Pod', 'apps.kruise.io/specified-delete'), { equals: [] });

  test('in blue-green style grows beside stable, and keeps the pods that were previewed', async ({ ns, skip }) => {
    const web = await blueGreen({ ns, skip }, [{ replicas: 3 }, { replicas: '100%' }]);
    const stable = await namesOn(ns, 'v1');
    const load = ns.load();
    await web.setVersion('v2');
    await untilPaused(ns, 1);
    await ns.untilPods({ v1: 4, v2: 3 });
    await ask(ns, 'approve');
    await untilPaused(ns, 2);
    await ns.evict((await ns.untilPods({ v1: 4, v2: 4 })).v2.names[0]);
    await ns.untilPods({ v1: 4, v2: 4 });
    await untilUnmarked(ns);
    expect(await namesOn(ns, 'v1')).toEqual(stable);
    expect(Object.keys(load.result.counts)).toEqual(['v1']);

    const previewed = await namesOn(ns, 'v2');
    await approve(ns, 2);
    await untilEnded(ns);
    await ns.untilPods({ v2: 4 });
    expect(await namesOn(ns, 'v2')).toEqual(previewed);
    await expectNoFailures(load);
    await web.expectRestored('v2');
  });

  test('in blue-green style goes by the user’s own deadline, and keeps an edit to a held field', async ({
    ns,
    skip,
  }) => {
    const web = await blueGreen({ ns, skip }, [{ replicas: 1 }]);
    await ns.patch(CLONE_SET, 'web', { spec: { progressDeadlineSeconds: 6 } });
    await web.setVersion('v2-never');
    await ns.until('the deadline to be held', async () => (await web.get()).spec.progressDeadlineSeconds > 6);
    await ns.patch(CLONE_SET, 'web', { spec: { scaleStrategy: { maxUnavailable: 2 } } });
    await untilMessage(ns, /no progress for 6 s/);
    await web.setVersion('v1');
    await untilClean(ns);
    expect((await web.get()).spec).toMatchObject({ progressDeadlineSeconds: 6, scaleStrategy: { maxUnavailable: 2 } });
  });

  test('in blue-green style keeps its stable pods through scaling, an abort and a revert', async ({ ns, skip }) => {
    const web = await blueGreen({ ns, skip }, [{ replicas: '100%' }]);
    const stable = await namesOn(ns, 'v1');
    const load = ns.load();
    await web.setVersion('v2');
    await untilPaused(ns, 1);
    await web.scale(6);
    await ns.untilPods({ v1: 6, v2: 4 });
    await ask(ns, 'abort');
    await untilEnded(ns, 'Aborted');
    await ns.untilPods({ v1: 6 });
    await ask(ns, 'retry');
    await untilPaused(ns, 1);
    expect((await web.setVersion('v3')).spec.updateStrategy.partition).toBe('100%');
    await ns.untilPods({ v1: 6, v3: 6 });
    await web.setVersion('v1');
    await untilEnded(ns, 'RolledBack');
    await ns.untilPods({ v1: 6 });
    await untilUnmarked(ns);
    expect(await namesOn(ns, 'v1')).toEqual(expect.arrayContaining(stable));
    expect(Object.keys((await expectNoFailures(load)).counts)).toEqual(['v1']);
    await web.scale(4);
    await web.expectRestored('v1');
  });
});
