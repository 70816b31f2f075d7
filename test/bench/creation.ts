/** A thousand Deployments in one namespace, with and without Rollouts, from the first request until all are at rest. */
import { setTimeout as sleep } from 'node:timers/promises';
import { deployment } from '../lab/harness/index.ts';
import { rollout } from '../lab/release.ts';
import { mebibytes, ratio, report, tally } from './figures.ts';
import { untilAtRest } from './fleet.ts';
import { namesOf, sides, THREE_STEPS } from './sides.ts';
import { hasRolled, isBound } from './sightings.ts';
import { apiServerCpuMs } from './subject.ts';

const COUNT = 1000;
const WRITERS = 10;
const REST_MS = 5000;
const NO_PODS = { replicas: 0, updatedReplicas: 0, availableReplicas: 0 };

export async function creation(lab) {
  const { subject, sluice, baseline } = await sides(lab);
  const serverCpuMs = apiServerCpuMs(lab);
  const create = async ({ ns, seen }, extrasOf, isAtRest) => {
    const [startMs, cpuMs, names] = [performance.now(), serverCpuMs(), namesOf(COUNT).values()];
    const write = async () => {
      for (const name of names) {
        for (const object of [deployment({ name, replicas: 0 }), ...extrasOf(name)]) await ns.create(object);
      }
    };
    await Promise.all(Array.from({ length: WRITERS }, write));
    for (const name of namesOf(COUNT)) await seen(name, isAtRest);
    const ms = performance.now() - startMs;
    await sleep(REST_MS);
    return { ms, cpuMs: serverCpuMs() - cpuMs };
  };
  const hasNoPods = (object) => hasRolled('v1')({ ...object, status: { ...NO_PODS, ...object.status } });
  const plain = await create(baseline, () => [], hasNoPods);
  const [sinceMs, cpuMs] = [Date.now(), await subject.cpuMs()];
  let staged;
  await subject.profiled(async () => {
    staged = await create(sluice, (name) => [rollout({ name, steps: THREE_STEPS })], isBound);
  });
  await untilAtRest(subject, COUNT);
  report(`Creating ${COUNT} in one namespace`, ratio(staged.ms, plain.ms));
  report("  The API server's CPU", ratio(staged.cpuMs, plain.cpuMs));
  report("  Sluice's CPU", `${(await subject.cpuMs()) - cpuMs} ms`);
  const requests = lab.audit(sinceMs).filter(({ namespace }) => namespace === sluice.ns.name);
  report('  Requests for each', tally(requests, COUNT));
  const { now, peak } = await subject.resident();
  report('  Resident memory', `${mebibytes(now)}, at most ${mebibytes(peak)}`);
}
