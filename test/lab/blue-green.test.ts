import { expect } from 'vitest';
import { deployment, httpRoute, ingress, needCrds, service, test, versionOf } from './harness/shared.ts';
import { approve, ask, bind, expectNoFailures, gracePeriodSeconds, rollout, untilClean } from './release.ts';
import { sluice, untilEnded, untilMessage, untilPaused, viaGateway, viaIngress } from './release.ts';

const abrupt = (options = {}) => deployment({ replicas: 2, preStopSeconds: 0, ...options });
const blueGreen = (trafficRoutings, options = {}) =>
  rollout({ style: 'blueGreen', steps: [{ replicas: '100%' }], scaleDownDelaySeconds: 0, trafficRoutings, ...options });
const podNames = async (ns, version) => new Set((await ns.pods())[version].names);

/** Approves the release of `version`, and expects the pods that were previewed to be the ones that stay. */
async function switchTo(ns, version) {
  await untilPaused(ns, 1);
  const previewed = await podNames(ns, version);
  await ask(ns, 'approve');
  await untilEnded(ns, 'Succeeded', version);
  await ns.untilPods({ [version]: 2 });
  await ns.untilTraffic({ [version]: 100 });
  expect(await podNames(ns, version)).toEqual(previewed);
}

const ways = [
  { way: 'an Ingress', route: ingress, routing: viaIngress[0] },
  { way: 'an HTTPRoute', route: httpRoute, routing: viaGateway[0], crds: ['gateway-api'] },
  { way: 'a Service alone', route: ingress, routing: { service: 'web', gracePeriodSeconds } },
];

test.for(ways)('by $way, a preview and a switch lose no request without preStop', async (way, { ns, skip }) => {
  needCrds(skip, ...(way.crds ?? []));
  const preview = { host: `preview.${ns.host}` };
  const previewing = [service({ name: 'preview', app: 'web' }), ingress(ns, { name: 'preview', ...preview })];
  const plan = blueGreen([{ ...way.routing, canaryService: 'preview' }]);
  await bind(ns, abrupt(), service(), way.route(ns), ...previewing, plan);
  await ns.untilTraffic({ v1: 100 });
  const load = ns.load();
  await ns.setVersion('v2');

  await untilPaused(ns, 1);
  await ns.untilPods({ v1: 2, v2: 2 });
  await ns.untilTraffic({ v2: 100 }, preview);
  expect(Object.keys(load.result.counts)).toEqual(['v1']);
  await switchTo(ns, 'v2');

  await untilClean(ns);
  await expectNoFailures(load);
  expect((await ns.get('Service', 'preview')).spec.selector).toEqual({ app: 'web' });
});

test('an undo switches back although the Rollout is paused', async ({ ns }) => {
  await bind(ns, abrupt(), service(), ingress(ns), blueGreen(viaIngress));
  await ns.setVersion('v2');
  await switchTo(ns, 'v2');
  await ns.patch('Rollout', 'web', { spec: { strategy: { paused: true } } });
  await sluice(ns, 'undo web');
  await untilEnded(ns, 'Succeeded', 'v1');
  await ns.untilTraffic({ v1: 100 });
});

test.for(ways)('by $way, a rollback after the switch starts no pod and loses no request', async (way, { ns, skip }) => {
  needCrds(skip, ...(way.crds ?? []));
  await bind(ns, abrupt(), service(), way.route(ns), blueGreen([way.routing], { scaleDownDelaySeconds: 600 }));
  await ns.untilPods({ v1: 2 });
  await ns.untilTraffic({ v1: 100 });
  const stable = await podNames(ns, 'v1');
  await ns.watch('Pod', (pods) => {
    const names = pods.filter((pod) => versionOf(pod) === 'v1').map(({ metadata }) => metadata.name);
    expect(new Set(names)).toEqual(stable);
  });
  const load = ns.load();
  await ns.setVersion('v2');
  await approve(ns, 1);
  await untilMessage(ns, /all traffic is on the candidate; stable is kept until/);
  await ns.untilTraffic({ v2: 100 });

  await ns.setVersion('v1');
  await untilEnded(ns, 'RolledBack');
  await ns.untilPods({ v1: 2 });
  await ns.untilTraffic({ v1: 100 });
  await untilClean(ns);
  await expectNoFailures(load);
});

test('the previewed pods are kept when the template is an earlier one', async ({ ns }) => {
  await ns.apply(abrupt({ version: 'v0' }), service(), ingress(ns));
  await ns.untilPods({ v0: 2 });
  await ns.setVersion('v1');
  await ns.untilPods({ v1: 2 });
  await bind(ns, blueGreen(viaIngress));
  await ns.untilTraffic({ v1: 100 });
  const load = ns.load();
  await ns.setVersion('v0');
  await switchTo(ns, 'v0');
  await untilClean(ns);
  await expectNoFailures(load);
});

test('steps may have weights, and a candidate without traffic does not follow an autoscaler', async ({ ns }) => {
  const autoscaler = (minReplicas) => ({
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'web' },
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, minReplicas, maxReplicas: 9 },
  });
  const steps = [{ replicas: '100%' }, { replicas: '100%', traffic: '75%' }];
  await bind(ns, abrupt(), service(), ingress(ns), blueGreen(viaIngress, { steps }));
  await ns.setVersion('v2');
  await untilPaused(ns, 1);
  const { spec } = await ns.apply(autoscaler(4));
  await ns.untilPods({ v1: 4, v2: 2 });
  await approve(ns, 1);

  await untilPaused(ns, 2);
  await ns.untilPods({ v1: 4, v2: 3 });
  await ns.untilTraffic({ v1: 25, v2: 75 });
  await ask(ns, 'approve');
  await untilEnded(ns);
  await ns.untilPods({ v2: 4 });
  expect((await ns.get('HorizontalPodAutoscaler', 'web')).spec).toEqual(spec);
});

test.for(['partition', 'canary'])(
  'in %s style pods may wait at 0%, and their number may fall',
  async (style, { ns }) => {
    const steps = [
      { replicas: 2, traffic: '0%' },
      { replicas: 1, traffic: '20%' },
    ];
    const pods = (v2) => ({ v1: style === 'canary' ? 4 : 4 - v2, v2 });
    const plan = rollout({ style, steps, trafficRoutings: viaIngress });
    await bind(ns, deployment({ replicas: 4 }), service(), ingress(ns), plan);
    await ns.untilTraffic({ v1: 100 });
    const load = ns.load();
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await ns.untilPods(pods(2));
    expect(await ns.sample()).toEqual({ v1: 100 });
    expect(Object.keys(load.result.counts)).toEqual(['v1']);
    await ask(ns, 'approve');
    await untilPaused(ns, 2);
    await ns.untilPods(pods(1));
    await expectNoFailures(load);
    await ns.untilTraffic({ v1: 80, v2: 20 });
  },
);

test('ping and pong take turns, and neither has its endpoints exchanged while it has weight', async ({ ns, skip }) => {
  needCrds(skip, 'gateway-api');
  const services = ['web', 'ping', 'pong'].map((name) => service({ name, app: 'web' }));
  const routing = { ...viaGateway[0], pingPong: { pingService: 'ping', pongService: 'pong' } };
  const plan = blueGreen([routing], { steps: [{ replicas: '100%', traffic: '10%' }] });
  await bind(ns, abrupt(), ...services, httpRoute(ns), plan);
  let weighted = [];
  await ns.watch('HTTPRoute', ([route]) => {
    weighted = route.spec.rules[0].backendRefs.filter(({ weight }) => weight > 0).map(({ name }) => name);
  });
  const pins = {};
  await ns.watch('Service', (all) => {
    for (const { metadata, spec } of all) {
      const [before, pin] = [pins[metadata.name], spec.selector['pod-template-hash']];
      if (before && pin && before !== pin) expect(weighted).not.toContain(metadata.name);
      pins[metadata.name] = pin;
    }
  });
  await ns.until('ping to be live', () => weighted, { equals: ['ping'] });
  await ns.untilTraffic({ v1: 100 });
  const load = ns.load();

  for (const [from, to, live] of [
    ['v1', 'v2', 'pong'],
    ['v2', 'v3', 'ping'],
  ]) {
    await ns.setVersion(to);
    await untilPaused(ns, 1);
    await ns.untilTraffic({ [from]: 90, [to]: 10 });
    await switchTo(ns, to);
    await untilClean(ns);
    const { spec, metadata } = await ns.get('HTTPRoute', 'web');
    expect(spec.rules[0].backendRefs).toEqual([{ group: '', kind: 'Service', name: live, port: 80, weight: 1 }]);
    expect(metadata.annotations).toBeUndefined();
  }
  await expectNoFailures(load);
});
