/** What a large cluster costs: many Rollouts, and many pods that belong to none. */
import { setTimeout as sleep } from 'node:timers/promises';
import { deployment, until } from '../lab/harness/index.ts';
import { mebibytes, report, tally } from './figures.ts';
import { FLEET, growFleet, untilAtRest } from './fleet.ts';
import { sightings } from './sightings.ts';
import { cpuMsOf, install } from './subject.ts';

const IDLE_MS = 30_000;

export async function scale(lab) {
  const subject = await install(lab);
  let size = 0;
  for (const count of [1000, 10_000]) {
    const startMs = performance.now();
    await growFleet(lab, size, count);
    await untilAtRest(subject, count);
    report(
      `Creating each, up to ${count} Rollouts`,
      `${((performance.now() - startMs) / (count - size)).toFixed(0)} ms`,
    );
    size = count;
    report(`Idle, ${count} Rollouts`, await idle(lab, subject));
    const { now, peak } = await subject.resident();
    report(`Resident memory, ${count} Rollouts`, `${mebibytes(now)}, at most ${mebibytes(peak)}`);
    report(`A pass, ${count} Rollouts`, await passTime(lab, subject));
    report(`Live heap, ${count} Rollouts`, mebibytes(await subject.liveHeap()));
    report(`Start, ${count} Rollouts`, await restart(subject, count));
  }
}

/** A new label causes one pass, with nothing to write. */
async function passTime(lab, subject) {
  const before = await subject.metrics();
  const labels = { touched: String(Date.now()) };
  for (let i = 0; i < 500; i++) {
    await lab.in(FLEET).patch('Rollout', `web-${i}`, { metadata: { labels } });
  }
  const startMs = performance.now();
  const after = await subject.metrics();
  const scrapeMs = performance.now() - startMs;
  const [seconds, passes] = ['sum', 'count']
    .map((part) => `sluice_pass_seconds_${part}`)
    .map((series) => after.get(series) - before.get(series));
  return `${((1000 * seconds) / passes).toFixed(2)} ms, the mean of ${passes}; a scrape takes ${scrapeMs.toFixed(0)} ms`;
}

async function idle(lab, subject) {
  // V8 compacts its heap once, in the first minute or so after work ends.
  const workEndedCpuMs = await subject.cpuMs();
  await sleep(3 * IDLE_MS);
  const [sinceMs, cpuMs] = [Date.now(), await subject.cpuMs()];
  await sleep(IDLE_MS);
  const percent = (100 * ((await subject.cpuMs()) - cpuMs)) / IDLE_MS;
  const settling = `${cpuMs - workEndedCpuMs} ms in the ${(3 * IDLE_MS) / 1000} s before`;
  return `${percent.toFixed(2)}% of a core, and ${settling}; requests in ${IDLE_MS / 1000} s: ${tally(lab.audit(sinceMs))}`;
}

/** Ready means that it answers webhooks. It has caught up when it stops working, with a pass made for every Rollout. */
async function restart({ pod }, count) {
  const old = await pod.pid();
  await pod.signal('SIGTERM');
  const pid = await until('a new process', () => pod.pid(), { accept: (id) => id !== undefined && id !== old });
  const startMs = performance.now();
  await until('it to be ready', async () => (await pod.fetch('health', '/readyz')).status === 200);
  const readyMs = performance.now() - startMs;
  for (;;) {
    const [busyUntilMs, cpuMs] = [performance.now(), cpuMsOf(pid)];
    await sleep(250);
    if (cpuMsOf(pid) - cpuMs > 20) continue;
    const { body } = await pod.fetch('health', '/metrics');
    if (!/^sluice_queue_depth 0$/m.test(body) || /^sluice_pass_seconds_count (\d+)/m.exec(body)[1] < count) continue;
    const [ready, caughtUp, cpu] = [readyMs, busyUntilMs - startMs, cpuMs].map((ms) => (ms / 1000).toFixed(1));
    const peak = /^process_resident_memory_bytes (\d+)/m.exec(body)[1];
    return `ready in ${ready} s, caught up in ${caughtUp} s, with ${cpu} s of CPU and ${mebibytes(peak)} resident`;
  }
}

/** The pods share a namespace with Rollouts. A gate keeps them off the lab's nodes, which could not run so many. */
export async function pods(lab) {
  const subject = await install(lab);
  await growFleet(lab, 0, 1000);
  await untilAtRest(subject, 1000);
  const settled = async () => {
    await sleep(IDLE_MS);
    return [await subject.liveHeap(), (await subject.resident()).now];
  };
  const before = await settled();
  report('Before', `${mebibytes(before[0])} of live heap, and ${mebibytes(before[1])} resident`);
  const ns = lab.in(FLEET);
  const seen = await sightings(ns, 'Deployment');
  for (let i = 0; i < 10; i++) {
    const add = async (_, j) => {
      const podSpec = { schedulingGates: [{ name: 'example.com/never' }] };
      await ns.create(deployment({ name: `unrelated-${i}-${j}`, replicas: 100, podSpec }));
      await seen(`unrelated-${i}-${j}`, ({ status }) => status.replicas === 100);
    };
    await Promise.all(Array.from({ length: 10 }, add));
  }
  const [heap, resident] = (await settled()).map((bytes, i) => mebibytes(bytes - before[i]));
  report('10,000 pods that belong to no Rollout', `add ${heap} of live heap, and ${resident} resident`);
}
