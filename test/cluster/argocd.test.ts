// Real Argo CD with self-heal and pruning, set up as examples/gitops says. It also installs Sluice.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, expect } from 'vitest';
import { sluiceChart } from '../lab/harness/lab.ts';
import { daemonSet, deployment, httpRoute, ownLab, service, statefulSet, until } from '../lab/harness/own.ts';
import { ask, expectNoFailures, rollout, untilClean, untilEnded, untilPaused, viaGateway } from '../lab/release.ts';
import { copies, mounting, settings, staging, untilReleases, untilVariants } from '../lab/settings.ts';
import { Application, argoProgram, configMap, startArgo } from './argocd.ts';

const { lab, test } = await ownLab({ crds: ['gateway-api'] });
await startArgo(lab);

const summaryOf = ({ status }) => `${status.sync.status} ${status.health.status} ${status.operationState?.phase}`;

/** `summary` is the sync status, the health and the phase of the last sync. */
function untilApp(app, summary, commit?) {
  const look = async () => {
    const found = await app.get();
    const { sync, operationState, conditions, resources = [] } = found.status;
    const isFresh =
      !found.metadata.annotations['argocd.argoproj.io/refresh'] && sync.revision === (commit ?? sync.revision);
    const healths = resources.map(({ kind, health }) => `${kind}: ${health?.status} (${health?.message})`);
    return { summary: isFresh && summaryOf(found), healths, operationState, conditions };
  };
  return until(`the Application to be ${summary}`, look, {
    accept: (found) => found.summary === summary,
    timeoutMs: 120_000,
  });
}

/** Compares afresh, and finds nothing to heal. */
async function expectSettled(app, summary) {
  const { operationState } = await untilApp(app, summary);
  await app.askForRefresh('hard');
  expect((await untilApp(app, summary)).operationState.startedAt).toBe(operationState.startedAt);
}

/** Runs Argo CD's own command line on an object, with the example's settings. */
async function overrides(command, object, ...args) {
  const [objectFile, settingsFile] = ['object.json', 'argocd-cm.json'].map((name) => join(lab.folder, name));
  writeFileSync(objectFile, JSON.stringify(object));
  writeFileSync(settingsFile, JSON.stringify(configMap));
  const line = [
    'admin',
    'settings',
    'resource-overrides',
    command,
    objectFile,
    ...args,
    '--argocd-cm-path',
    settingsFile,
  ];
  return (await lab.run(await argoProgram(), line)).stdout;
}

/** What a click on an action does. */
async function act(ns, verb) {
  const stored = await ns.get('Rollout', 'web');
  expect(await overrides('list-actions', stored)).toMatch(new RegExp(`^${verb} +false`, 'm'));
  const [, key, value] = /^> +sluice\.dev\/(\S+): "(.*)"/m.exec(await overrides('run-action', stored, verb))!;
  await ask(ns, key, value);
}

const steps = [
  { replicas: 1, traffic: '20%' },
  { replicas: 2, traffic: '40%' },
];

function manifests(ns, version, { approves = '', paths = ['/'] } = {}) {
  const strategy = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  const workload = deployment({ version, replicas: 3, spec: { strategy, revisionHistoryLimit: 0 } });
  workload.metadata.labels = { 'rollouts.kruise.io/rollout-id': version };
  const route = httpRoute(ns);
  route.spec.rules = paths.map((path) => httpRoute(ns, { path }).spec.rules[0]);
  const stages: any = rollout({ steps, trafficRoutings: viaGateway });
  if (approves) stages.metadata.annotations = { 'sluice.dev/approve': approves };
  return [workload, service(), route, stages];
}

/** Deploys v1, and takes v2 to its first pause. */
async function atFirstStep(ns) {
  const app = new Application(lab, ns.name);
  await untilApp(app, 'Synced Healthy Succeeded', await app.commit(manifests(ns, 'v1')));
  await ns.untilTraffic({ v1: 100 });
  const load = ns.load({ perSecond: 10 });
  await untilApp(app, 'Synced Suspended Succeeded', await app.commit(manifests(ns, 'v2')));
  await untilPaused(ns, 1);
  return { app, load };
}

const sluice = new Application(lab, 'sluice-system');

beforeAll(async () => {
  await lab.namespace('sluice-system');
  await untilApp(
    sluice,
    'Synced Healthy Succeeded',
    await sluice.commit(sluiceChart, { helm: { releaseName: 'sluice' } }),
  );
});
beforeEach(
  ({ ns }: any) =>
    () =>
      lab
        .in('argocd')
        .remove('Application', ns.name)
        .catch(() => {}),
);

test("Sluice's own chart stays Synced once Sluice has written its certificate", async () => {
  await expectSettled(sluice, 'Synced Healthy Succeeded');
  expect(
    (await lab.get('MutatingWebhookConfiguration', 'zzz-sluice-sluice-system')).webhooks[0].clientConfig.caBundle,
  ).toBeTruthy();
});

test('a release that is approved in Git stays Synced, an edit in Git arrives, and no sync resets a step', async ({
  ns,
}) => {
  const { app, load } = await atFirstStep(ns);
  const weights = new Set();
  const watches = [
    await ns.watch('HTTPRoute', ([{ spec }]) =>
      spec.rules.forEach(({ backendRefs }) => weights.add(backendRefs[1]?.weight)),
    ),
    await ns.watch('Service', (all) =>
      all.forEach(({ spec }) => expect(spec.selector).toHaveProperty('pod-template-hash')),
    ),
  ];
  await expectSettled(app, 'Synced Suspended Succeeded');
  const paths = ['/', '/new'];
  await untilApp(app, 'Synced Suspended Succeeded', await app.commit(manifests(ns, 'v2', { paths })));
  expect((await ns.get('HTTPRoute', 'web')).spec.rules).toHaveLength(2);
  await app.commit(manifests(ns, 'v2', { paths, approves: 'v2/1' }));
  await untilPaused(ns, 2);
  await expectSettled(app, 'Synced Suspended Succeeded');
  for (const watch of watches) watch.stop();
  expect([...weights].filter((weight) => !(weight >= 20 && weight <= 40))).toEqual([]);
  await app.commit(manifests(ns, 'v2', { paths, approves: 'v2/2' }));
  await untilEnded(ns);
  await untilClean(ns);
  await expectSettled(app, 'Synced Healthy Succeeded');
  expect((await ns.get('HTTPRoute', 'web')).spec.rules).toHaveLength(2);
  await expectNoFailures(load);
});

test('self-heal undoes an edit by hand mid-release, and leaves the step', async ({ ns }) => {
  const { load } = await atFirstStep(ns);
  await ns.patch('HTTPRoute', 'web', { spec: { hostnames: [ns.host, 'stray.lab.test'] } });
  await ns.until('the repair', async () => (await ns.get('HTTPRoute', 'web')).spec.hostnames, { equals: [ns.host] });
  await ns.untilTraffic({ v1: 80, v2: 20 });
  await expectNoFailures(load);
});

test('a revert in Git needs no approval', async ({ ns }) => {
  const { app, load } = await atFirstStep(ns);
  await app.commit(manifests(ns, 'v1'));
  await untilEnded(ns, 'RolledBack');
  await untilClean(ns);
  await expectSettled(app, 'Synced Healthy Succeeded');
  await expectNoFailures(load);
});

test('self-heal does not undo an abort, and the actions retry and promote-full ship the version', async ({ ns }) => {
  const { app, load } = await atFirstStep(ns);
  await act(ns, 'abort');
  await untilEnded(ns, 'Aborted');
  await expectSettled(app, 'Synced Degraded Succeeded');
  await ns.untilPods({ v1: 3 });
  await act(ns, 'retry');
  await untilPaused(ns, 1);
  await act(ns, 'promote-full');
  await untilApp(app, 'Synced Healthy Succeeded');
  await ns.untilPods({ v2: 3 });
  await expectNoFailures(load);
});

test('a Rollout that is pruned mid-release does not ship the candidate', async ({ ns }) => {
  const { app, load } = await atFirstStep(ns);
  await app.commit(manifests(ns, 'v2').slice(0, -1));
  await ns.until('the Rollout to go', async () => !(await ns.find('Rollout', 'web')));
  await ns.untilPods({ v1: 3 });
  await until('the end of the sync', async () => (await app.get()).status.operationState.finishedAt);
  await expectSettled(app, 'Synced Degraded Succeeded');
  await expectNoFailures(load);
});

test.for([deployment, statefulSet])(
  'a PostSync hook waits for a release, and an abort fails the sync (%#)',
  async (build, { ns }) => {
    const hook = {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'smoke', annotations: { 'argocd.argoproj.io/hook': 'PostSync' } },
      spec: {
        template: { spec: { restartPolicy: 'Never', containers: [{ name: 'test', image: 'example/smoke:1' }] } },
      },
    };
    const app = new Application(lab, ns.name);
    const commit = (version) => {
      const workload = build({ version, replicas: 2, preStopSeconds: 0 });
      return app.commit([workload, rollout({ kind: workload.kind, steps: [{ replicas: 1 }] }), hook]);
    };
    const lastRun = async () => (await ns.get('Job', 'smoke')).metadata.uid;
    await untilApp(app, 'Synced Healthy Succeeded', await commit('v1'));
    const first = await lastRun();
    await untilApp(app, 'Synced Suspended Running', await commit('v2'));
    await untilPaused(ns, 1);
    await act(ns, 'abort');
    await untilApp(app, 'Synced Degraded Failed');
    expect(await lastRun()).toBe(first);
    await untilEnded(ns, 'Aborted');
    await untilApp(app, 'Synced Healthy Succeeded', await commit('v1'));
    const second = await lastRun();
    await untilApp(app, 'Synced Suspended Running', await commit('v3'));
    await untilPaused(ns, 1);
    expect(await lastRun()).toBe(second);
    await act(ns, 'approve');
    await untilApp(app, 'Synced Healthy Succeeded');
    expect(await lastRun()).not.toBe(second);
    await ns.untilPods({ v3: 2 });
  },
);

test("for a workload that Sluice does not hold, the example's health checks agree with Argo CD's own", async ({
  ns,
}) => {
  await ns.addNode();
  const quick = { replicas: 2, preStopSeconds: 0 };
  const workloads = [
    deployment({ ...quick, spec: { progressDeadlineSeconds: 5 } }),
    statefulSet({ ...quick, name: 'set' }),
    daemonSet(ns, { ...quick, name: 'daemon' }),
  ];
  const app = new Application(lab, ns.name);
  await untilApp(app, 'Synced Healthy Succeeded', await app.commit(workloads));
  const healthWith = async (data) => {
    await lab.in('argocd').apply({ ...configMap, data });
    // It takes a moment to read its settings, and only the message tells whose check has answered.
    return until('Argo CD to use these settings', async () => {
      await app.askForRefresh('hard');
      const { resources } = (await app.get()).status;
      const isOurs = resources.some(({ health }) => health.message === 'Kubernetes is updating the pods');
      const hasGivenUp = resources.some(({ health }) => health.status === 'Degraded');
      return (
        hasGivenUp &&
        isOurs === (data === configMap.data) &&
        resources.map(({ kind, health }) => `${kind} ${health.status}`)
      );
    });
  };
  for (const { spec } of workloads) spec.template.spec.containers[0].image = 'example/app:v2-never';
  await app.commit(workloads);
  const ours = await healthWith(configMap.data);
  expect(ours).toEqual(['DaemonSet Progressing', 'Deployment Degraded', 'StatefulSet Progressing']);
  const builtIn = await healthWith({});
  // The tests that follow need the example's settings.
  await healthWith(configMap.data);
  expect(builtIn).toEqual(ours);
});

test('staged configuration stays Synced through a release, an abort and a revert, and no copy is pruned', async ({
  ns,
}) => {
  const app = new Application(lab, ns.name);
  const commit = (version, variant) =>
    app.commit([
      settings(variant),
      deployment({ version, replicas: 2, podSpec: mounting() }),
      staging({ steps: [{ replicas: 1 }] }),
    ]);
  const names = async () => (await copies(ns)).map(({ metadata }) => metadata.uid);
  await untilApp(app, 'Synced Healthy Succeeded', await commit('v1', 'blue'));
  await untilReleases(ns, 1);
  await untilApp(app, 'Synced Suspended Succeeded', await commit('v2', 'green'));
  await untilVariants(ns, { 'v1-blue': 1, 'v2-green': 1 });
  const both = await names();
  expect(both).toHaveLength(2);
  await expectSettled(app, 'Synced Suspended Succeeded');
  await act(ns, 'abort');
  await untilVariants(ns, { 'v1-blue': 2 });
  await expectSettled(app, 'Synced Degraded Succeeded');
  expect(await names()).toEqual(both);
  await untilApp(app, 'Synced Healthy Succeeded', await commit('v1', 'blue'));
  expect((await untilReleases(ns, 2)).history.map(({ outcome }) => outcome)).toEqual(['Aborted', 'Succeeded']);
  await untilApp(app, 'Synced Suspended Succeeded', await commit('v1', 'red'));
  await act(ns, 'approve');
  await untilVariants(ns, { 'v1-red': 2 });
  await expectSettled(app, 'Synced Healthy Succeeded');
});
