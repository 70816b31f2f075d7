/** Idle Rollouts, all in one namespace. One in a hundred has an Ingress, which brings the Lua thread in. */
import { setTimeout as sleep } from 'node:timers/promises';
import { deployment, ingress, service } from '../lab/harness/index.ts';
import { rollout } from '../lab/release.ts';

export const FLEET = 'fleet';
const WRITERS = 10;
const REST_MS = 3000;
const PATIENCE_MS = 900_000;

export async function growFleet(lab, from, to) {
  const ns = await lab.namespace(FLEET);
  const numbers = Array.from({ length: to - from }, (_, i) => from + i).values();
  const write = async () => {
    for (const number of numbers) {
      const [name, isRouted] = [`web-${number}`, number % 100 === 0];
      const steps = [{ replicas: '20%' }, { replicas: '60%' }, { replicas: '100%' }];
      if (isRouted) await ns.apply(service({ name }), ingress(ns, { name, service: name, path: `/${name}` }));
      await ns.create(deployment({ name, replicas: 0 }));
      await ns.create(
        rollout({ name, steps, trafficRoutings: isRouted ? [{ service: name, ingress: { name } }] : undefined }),
      );
    }
  };
  await Promise.all(Array.from({ length: WRITERS }, write));
}

/**
 * A Rollout is healthy before Kubernetes has made its workload's ReplicaSet, which causes more passes, and before the API
 * server's cache of v1alpha1 has had each write converted.
 */
export async function untilAtRest(subject, count) {
  let work;
  for (const deadlineMs = Date.now() + PATIENCE_MS; Date.now() < deadlineMs; await sleep(REST_MS)) {
    const [before, metrics] = [work, await subject.metrics()];
    work = [...metrics].filter(([name]) => /^sluice_\w+_seconds_count/.test(name)).join();
    const healthy = [...metrics.keys()].filter((name) => name.includes('phase="Healthy",stalled="false"'));
    if (healthy.length === count && work === before) return;
  }
  throw new Error(`${count} Rollouts did not come to rest`);
}
