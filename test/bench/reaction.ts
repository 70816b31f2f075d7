/** How soon a verb has an effect, among 1,000 Rollouts: from seeing one write stored to seeing the next. */
import { setTimeout as sleep } from 'node:timers/promises';
import { deployment, httpRoute, service } from '../lab/harness/index.ts';
import { ask, rollout } from '../lab/release.ts';
import { startBareLoop } from './baselines.ts';
import { reportRatio } from './figures.ts';
import { growFleet, untilAtRest } from './fleet.ts';
import { awaitsApproval, hasReleased, isBound, sightings } from './sightings.ts';
import { install } from './subject.ts';

/** Lets what the last sample set off come to an end. */
const REST_MS = 100;

export async function reaction(lab) {
  const subject = await install(lab);
  await growFleet(lab, 0, 1000);
  await untilAtRest(subject, 1000);
  const ns = await lab.namespace();
  await startBareLoop(ns);
  const seen = {};
  for (const kind of ['Rollout', 'ConfigMap', 'ReplicaSet', 'HTTPRoute']) seen[kind] = await sightings(ns, kind);
  await subject.profiled(async () => {
    for (const [measure, take] of [
      ['Approval to the first write to the workload', approvals],
      ["Abort to the route's write", aborts],
    ]) {
      const times = await take(ns, seen);
      for (const share of [0.5, 0.99]) reportRatio(measure, share, times);
    }
  });
}

async function timeVerb(ns, seen, { verb, name }, watchForEffect) {
  await sleep(REST_MS);
  const requestsOf = ({ metadata }) => metadata.annotations?.['sluice.dev/requests'];
  const before = requestsOf(await ns.get('Rollout', name));
  const effect = await watchForEffect();
  const stored = seen.Rollout(name, (object) => requestsOf(object) !== before);
  await ask(ns, verb, 'true', name);
  return (await effect.seen) - (await stored);
}

/** The bare loop changes the spec of an object of the same kind as Sluice does. */
async function timeBareLoop(ns, seen, object, spec) {
  await sleep(REST_MS);
  const { apiVersion, kind, metadata } = object;
  const { generation } = (await ns.get(kind, metadata.name)).metadata;
  const path = `/apis/${apiVersion}/namespaces/${ns.name}/${kind.toLowerCase()}s/${metadata.name}`;
  const patch = JSON.stringify({ spec });
  const stored = seen.ConfigMap('order', ({ data }) => data?.patch === patch);
  const effect = seen[kind](metadata.name, (changed) => changed.metadata.generation > generation);
  await ns.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'order' }, data: { path, patch } });
  return (await effect) - (await stored);
}

async function approvals(ns, seen) {
  const steps = Array.from({ length: 10 }, (_, i) => ({ replicas: i + 1 }));
  const bare = { ...deployment({ name: 'bare', replicas: 0 }), kind: 'ReplicaSet' };
  await ns.apply(bare, deployment({ replicas: 11, preStopSeconds: 0 }), rollout({ steps }));
  await seen.Rollout('web', isBound);
  const resizing = async () => {
    const sizes = new Map((await ns.list('ReplicaSet')).map(({ metadata, spec }) => [metadata.name, spec.replicas]));
    return { seen: seen.ReplicaSet(undefined, ({ metadata, spec }) => spec.replicas !== sizes.get(metadata.name)) };
  };
  const times = { sluice: [], baseline: [] };
  for (let release = 2; times.sluice.length < 200; release++) {
    await ns.setVersion(`v${release}`);
    for (let step = 1; step < steps.length; step++) {
      await seen.Rollout('web', awaitsApproval(step));
      times.baseline.push(await timeBareLoop(ns, seen, bare, { minReadySeconds: times.baseline.length + 1 }));
      times.sluice.push(await timeVerb(ns, seen, { verb: 'approve', name: 'web' }, resizing));
    }
    await seen.Rollout('web', awaitsApproval(steps.length));
    await ask(ns, 'approve');
    await seen.Rollout('web', hasReleased(`v${release}`));
  }
  return times;
}

async function aborts(ns, seen) {
  const names = Array.from({ length: 20 }, (_, i) => `shop-${i}`);
  const bare = await ns.apply(service({ name: 'bare' }), httpRoute(ns, { name: 'bare', path: '/bare' }));
  for (const name of names) {
    const trafficRoutings = [{ service: name, gracePeriodSeconds: 0, gateway: { httpRouteName: name } }];
    await ns.apply(
      deployment({ name, replicas: 2, preStopSeconds: 0 }),
      service({ name }),
      httpRoute(ns, { name, path: `/${name}` }),
      rollout({ name, style: 'canary', steps: [{ replicas: 1, traffic: '20%' }], trafficRoutings }),
    );
    await seen.Rollout(name, isBound);
  }
  const times = { sluice: [], baseline: [] };
  for (let release = 2; times.sluice.length < 100; release++) {
    for (const name of names) await ns.setVersion(`v${release}`, 'Deployment', name);
    for (const name of names) await seen.Rollout(name, awaitsApproval(1));
    for (const name of names) {
      const hostnames = [`bare-${times.baseline.length}.example.com`];
      times.baseline.push(await timeBareLoop(ns, seen, bare, { hostnames }));
      const withdrawal = async () => {
        const { generation } = (await ns.get('HTTPRoute', name)).metadata;
        return { seen: seen.HTTPRoute(name, ({ metadata }) => metadata.generation > generation) };
      };
      times.sluice.push(await timeVerb(ns, seen, { verb: 'abort', name }, withdrawal));
      await seen.Rollout(name, ({ status }) => status.phase === 'Aborted');
    }
  }
  return times;
}
