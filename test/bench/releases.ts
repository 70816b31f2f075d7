/** Releases beside rolling updates: one, thirty at once, and ten thousand in a row. */
import { setTimeout as sleep } from 'node:timers/promises';
import { deployment, ingress, service } from '../lab/harness/index.ts';
import { startIdleWebhook } from './baselines.ts';
import { mebibytes, ratio, report, reportRatio, tally } from './figures.ts';
import { awaitsApproval, hasReleased, isBound, sightings } from './sightings.ts';
import { growthBetween } from './snapshots.ts';
import { inTurns, namesOf, sides, THREE_STEPS, unpaused, versions } from './sides.ts';

const BURST = 30;
const REST_MS = 300;

function reportCosts(measure, { times, count, serverCpuMs, ownCpuMs, passes, requests }) {
  reportRatio(measure, 0.5, times);
  report("  The API server's CPU for each", ratio(serverCpuMs.sluice, serverCpuMs.baseline));
  report("  Sluice's CPU for each, against the API server's for an update", ratio(ownCpuMs, serverCpuMs.baseline));
  report('  Passes for each', passes.toFixed(0));
  const isRead = ({ verb }) => verb === 'get' || verb === 'list';
  const writes = requests.filter((request) => !isRead(request));
  report('  Writes for each', tally(writes, count));
  report('  Reads for each', tally(requests.filter(isRead), count));
}

export async function release(lab) {
  const both = await sides(lab);
  await Promise.all([both.sluice.add({ name: 'web' }), both.baseline.add({ name: 'web' })]);
  await inTurns(both, ['web'], versions(2, 5), 0);
  await sleep(REST_MS);
  reportCosts('One release', await inTurns(both, ['web'], versions(10, 11, '-brisk'), REST_MS));
  reportRatio('An approval to the first new pod, against a new image to the first', 0.5, await firstPodTimes(both));
}

async function firstPodTimes({ sluice, baseline }) {
  const name = 'approved';
  await Promise.all([
    sluice.add({ name }, { steps: [{ replicas: '20%' }, ...unpaused('100%')] }),
    baseline.add({ name }),
  ]);
  const timerOf = async ({ ns }) => {
    const seen = await sightings(ns, 'Pod');
    return async (request) => {
      await sleep(REST_MS);
      const known = new Set((await ns.list('Pod')).map(({ metadata }) => metadata.uid));
      const [created, startMs] = [seen(undefined, ({ metadata }) => !known.has(metadata.uid)), performance.now()];
      await request();
      return (await created) - startMs;
    };
  };
  const [timeStaged, timePlain] = [await timerOf(sluice), await timerOf(baseline)];
  const approval = { metadata: { annotations: { 'sluice.dev/approve': 'true' } } };
  const times = { sluice: [], baseline: [] };
  for (const version of versions(2, 11)) {
    times.baseline.push(await timePlain(() => baseline.update([name], version)));
    await sluice.ns.setVersion(version, 'Deployment', name);
    await sluice.seen(name, awaitsApproval(1));
    times.sluice.push(await timeStaged(() => sluice.ns.patch('Rollout', name, approval)));
    await sluice.seen(name, hasReleased(version));
  }
  return times;
}

/** The same release with an Ingress and no grace period, and with its steps in a policy. */
export async function variants(lab) {
  const both = await sides(lab);
  const { ns, seen } = both.sluice;
  const measure = async (title, name) => {
    await both.baseline.add({ name });
    await inTurns(both, [name], versions(2, 3), REST_MS);
    reportCosts(title, await inTurns(both, [name], versions(10, 7, '-brisk'), REST_MS));
  };

  await ns.apply(service(), ingress(ns));
  const steps = THREE_STEPS.map((step) => (step.replicas === '100%' ? step : { ...step, traffic: step.replicas }));
  const trafficRoutings = [{ service: 'web', gracePeriodSeconds: 0, ingress: { name: 'web' } }];
  await both.sluice.add({ name: 'web' }, { steps, trafficRoutings });
  await measure('A routed release', 'web');

  const spec = { strategy: { canary: { steps: THREE_STEPS } } };
  await lab.apply({ apiVersion: 'sluice.dev/v1alpha1', kind: 'ReleasePolicy', metadata: { name: 'three' }, spec });
  const metadata = { name: 'governed', labels: { 'sluice.dev/policy': 'three' } };
  await ns.apply({ ...deployment({ name: 'governed', replicas: 10, preStopSeconds: 0 }), metadata });
  await seen('governed', isBound);
  await measure('A release under a policy', 'governed');
}

export async function burst(lab) {
  const both = await sides(lab);
  const { subject, sluice, baseline } = both;
  const names = namesOf(BURST);
  for (const side of [sluice, baseline]) await Promise.all(names.map((name) => side.add({ name })));
  const hooked = await lab.namespace();
  await hooked.apply(deployment({ name: 'probe', replicas: 1 }));
  await startIdleWebhook(hooked);
  await sluice.add({ name: 'probe', replicas: 1 });
  await inTurns(both, names, versions(2, 1), 1000);

  const sinceMs = Date.now();
  await subject.profiled(async () => {
    reportCosts(`${BURST} releases at once`, await inTurns(both, names, versions(3, 3, '-brisk'), 1500));
  });
  const admissions = await admissionTimes({ sluice: sluice.ns, baseline: hooked }, sluice.update(names, 'v9'));
  for (const share of [0.5, 0.99]) reportRatio('A template update during those', share, admissions);
  const renewals = lab.audit(sinceMs).filter(({ resource, verb }) => resource === 'leases' && verb === 'update');
  const gapMs = Math.max(...renewals.slice(1).map(({ atMs }, i) => atMs - renewals[i].atMs));
  const terms = subject.pod.logs().match(/"msg":"leading"/g).length;
  report('The lease', `${terms} term, at most ${gapMs} ms between renewals`);
}

/** Dry runs, so that every one is the change that starts a release. */
async function admissionTimes(namespaces, running) {
  const times = { sluice: [], baseline: [] };
  const ended = new AbortController();
  const probe = async ([side, ns]) => {
    const path = `/apis/apps/v1/namespaces/${ns.name}/deployments/probe?dryRun=All`;
    const changed = await ns.get('Deployment', 'probe');
    changed.spec.template.spec.containers[0].image += '-changed';
    delete changed.metadata.resourceVersion;
    while (!ended.signal.aborted) {
      const startMs = performance.now();
      const { spec } = await ns.raw('PUT', path, changed);
      times[side].push(performance.now() - startMs);
      if (side === 'sluice' && !spec.paused) throw new Error('the change was not held');
      await sleep(20);
    }
  };
  await Promise.all([...Object.entries(namespaces).map(probe), running.finally(() => ended.abort())]);
  return times;
}

export async function churn(lab) {
  const { subject, sluice } = await sides(lab);
  const names = namesOf(20);
  await Promise.all(names.map((name) => sluice.add({ name, replicas: 1 }, { steps: unpaused('100%') })));
  let done = 0;
  let last;
  for (const total of [200, 2000, 6000, 10_000]) {
    const each = versions(2 + done / names.length, (total - done) / names.length);
    const inARow = async (name) => {
      for (const version of each) await sluice.update([name], version);
    };
    await Promise.all(names.map(inARow));
    done = total;
    await sleep(2000);
    const series = (await subject.metrics()).size;
    report(`After ${total} releases`, `${mebibytes(await subject.liveHeap())} of live heap, ${series} metric series`);
    const snapshot = await subject.heapSnapshot();
    if (last) report('  What has grown most', growthBetween(last, snapshot));
    last = snapshot;
  }
}
