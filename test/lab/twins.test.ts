import { expect } from 'vitest';
import { ingress, service, statefulSet, test } from './harness/shared.ts';
import { ask, bind, expectNoFailures, gracePeriodSeconds, rollout, sluice } from './release.ts';
import { untilMessage } from './release.ts';

function twin(color, version = 'v1') {
  const set = statefulSet({ name: color, replicas: 2, version });
  const labels = { app: 'web', color };
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } };
  const template = { ...set.spec.template, metadata: { labels } };
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim }];
  return { ...set, spec: { ...set.spec, selector: { matchLabels: labels }, template, volumeClaimTemplates } };
}

test('two StatefulSets change places and back with no failed request, and their pin outlasts the Rollout', async ({
  ns,
}) => {
  const stages = {
    twin: 'green',
    steps: [{ replicas: '100%' }],
    scaleDownDelaySeconds: 0,
    trafficRoutings: [{ service: 'web', gracePeriodSeconds }],
  };
  const own = rollout({ style: 'blueGreen', kind: 'StatefulSet', ...stages });
  own.spec.workloadRef.name = 'blue';
  const selectorOf = async (name) => (await ns.get('Service', name)).spec.selector;
  const claims = async () => (await ns.list('PersistentVolumeClaim')).map(({ metadata }) => metadata.uid);
  await bind(ns, twin('blue'), twin('green'), service(), ingress(ns), own);
  await expect(ns.apply(rollout({ name: 'green', kind: 'StatefulSet', steps: [{ replicas: 1 }] }))).rejects.toThrow(
    /Rollout web already names this workload/,
  );
  await ns.untilPods({ v1: 4 });
  await ns.untilTraffic({ v1: 100 });
  const [load, before] = [ns.load(), await claims()];

  // One upgrade of a chart changes both, and applies the Service as it was written.
  await ns.apply(twin('blue', 'v2'), twin('green', 'v2'), service());
  expect(await sluice(ns, 'status web --until paused')).toMatch(/waiting for approval/);
  await ns.untilPods({ v1: 2, v2: 2 });
  expect([Object.keys(load.result.counts), await selectorOf('web-canary')]).toEqual([
    ['v1'],
    { app: 'web', color: 'green' },
  ]);
  expect(await sluice(ns, 'get web')).toMatch(/StatefulSet.green/);
  await ask(ns, 'approve');
  await sluice(ns, 'status web --wait');
  await ns.untilTraffic({ v2: 100 });

  expect(await sluice(ns, 'undo web')).toContain('going back to StatefulSet blue');
  await sluice(ns, 'status web --wait');
  await ns.untilTraffic({ v1: 100 });
  await untilMessage(ns, /blue is live, and a change to it is held/);
  await expectNoFailures(load);
  expect([await claims(), before.length]).toEqual([before, 4]);

  await ns.remove('Service', 'web');
  expect((await ns.create(service())).spec.selector).toEqual({ app: 'web', color: 'blue' });
  await ns.remove('Rollout', 'web');
  await ns.until(
    'blue to say why it is held',
    async () => (await ns.get('StatefulSet', 'blue')).metadata.annotations['sluice.dev/held-because'],
  );
  await ns.replace(service());
  expect(await selectorOf('web')).toEqual({ app: 'web', color: 'blue' });
  await ns.untilPods({ v1: 2, v2: 2 });
});
