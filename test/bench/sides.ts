/** Two namespaces with the same workloads. Sluice serves one, and neither watches nor admits anything in the other. */
import { setTimeout as sleep } from 'node:timers/promises';
import { deployment } from '../lab/harness/index.ts';
import { rollout } from '../lab/release.ts';
import { hasReleased, hasRolled, isBound, sightings } from './sightings.ts';
import { apiServerCpuMs, install } from './subject.ts';

export const unpaused = (...shares) => shares.map((replicas) => ({ replicas, pause: { duration: 0 } }));
export const THREE_STEPS = unpaused('20%', '50%', '100%');
export const namesOf = (count) => Array.from({ length: count }, (_, i) => `web-${i}`);
export const versions = (from, count, suffix = '') => Array.from({ length: count }, (_, i) => `v${from + i}${suffix}`);

export async function sides(lab) {
  const [staged, plain] = [await lab.namespace(), await lab.namespace()];
  const subject = await install(lab, { watchNamespaces: [staged.name] });
  const [rollouts, deployments] = [await sightings(staged, 'Rollout'), await sightings(plain, 'Deployment')];
  const side = (ns, seen, isReady, isDone, extras) => ({
    ns,
    seen,
    async add(options, strategy = { steps: THREE_STEPS }) {
      await ns.apply(deployment({ replicas: 10, preStopSeconds: 0, ...options }), extras(options.name, strategy));
      await seen(options.name, isReady);
    },
    /** Milliseconds from the first change to the end of the last update. */
    async update(names, version) {
      const startMs = performance.now();
      const one = (name) => ns.setVersion(version, 'Deployment', name).then(() => seen(name, isDone(version)));
      return Math.max(...(await Promise.all(names.map(one)))) - startMs;
    },
  });
  return {
    lab,
    subject,
    sluice: side(staged, rollouts, isBound, hasReleased, (name, strategy) => rollout({ name, ...strategy })),
    baseline: side(plain, deployments, hasRolled('v1'), hasRolled, () => []),
  };
}

/** The two sides take turns. A turn's CPU time includes the rest after it, in which the old pods go. */
export async function inTurns(both, names, tags, restMs) {
  const serverCpuMs = apiServerCpuMs(both.lab);
  const [times, server] = [0, 1].map(() => ({ sluice: [], baseline: [] }));
  const passes = async () => (await both.subject.metrics()).get('sluice_pass_seconds_count');
  const [passesBefore, sinceMs, ownBefore] = [await passes(), Date.now(), await both.subject.cpuMs()];
  for (const version of tags) {
    for (const side of ['baseline', 'sluice']) {
      const before = serverCpuMs();
      times[side].push(await both[side].update(names, version));
      await sleep(restMs);
      server[side].push(serverCpuMs() - before);
    }
  }
  const count = names.length * tags.length;
  const each = (samples) => samples.reduce((sum, ms) => sum + ms, 0) / count;
  return {
    times,
    count,
    serverCpuMs: { sluice: each(server.sluice), baseline: each(server.baseline) },
    ownCpuMs: ((await both.subject.cpuMs()) - ownBefore) / count,
    passes: ((await passes()) - passesBefore) / count,
    requests: both.lab
      .audit(sinceMs)
      .filter(({ namespace, verb }) => namespace === both.sluice.ns.name && verb !== 'watch'),
  };
}
