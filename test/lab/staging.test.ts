import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CLONE_SET } from './harness/kruise.ts';
import { deployment, ingress, isReady, lab, service, test } from './harness/shared.ts';
import { kinds, referenceTo, run } from './kinds.ts';
import { approve, ask, bind, expectNoFailures, rollout, sluice, untilEnded, untilMessage } from './release.ts';
import { untilPaused, viaIngress } from './release.ts';
import { copies, mounting, settings, staging, untilReleases, untilVariants } from './settings.ts';

const oneStep = { steps: [{ replicas: 1 }] };
const app = (options = {}) => deployment({ replicas: 2, preStopSeconds: 0, podSpec: mounting(), ...options });

async function staged(ns, ...objects) {
  await ns.apply(...objects);
  await untilReleases(ns, 1);
}

const podUids = async (ns) =>
  (await ns.list('Pod'))
    .filter(isReady)
    .map(({ metadata }) => metadata.uid)
    .sort();

test.for(Object.keys(kinds))(
  'an edit of its ConfigMap is a release of a %s, and an abort takes it back',
  async (name, { ns, skip }) => {
    const { type, daemon } = kinds[name];
    await ns.apply(settings('blue'));
    const web = await run({ ns, skip }, name, { replicas: 3, podSpec: mounting() });
    await staged(ns, staging({ ...referenceTo(type), ...oneStep }));
    await untilVariants(ns, { 'v1-blue': 3 });

    const { metadata: written } = await ns.apply(settings('green'));
    expect((await untilPaused(ns, 1)).release.configChanges).toEqual([
      { kind: 'ConfigMap', name: 'settings', keys: ['VARIANT'] },
    ]);
    await untilVariants(ns, { 'v1-blue': 2, 'v1-green': 1 });
    // Every new pod of a DaemonSet is a candidate.
    if (!daemon) {
      const [oldest] = (await ns.list('Pod')).filter(
        (pod) => !pod.metadata.labels['rollouts.kruise.io/rollout-batch-id'],
      );
      await ns.evict(oldest.metadata.name);
      await web.scale(4);
      await untilVariants(ns, { 'v1-blue': 3, 'v1-green': 1 });
    }
    const replicas = daemon ? 3 : 4;
    await ask(ns, 'abort');
    await untilEnded(ns, 'Aborted');
    await untilVariants(ns, { 'v1-blue': replicas });

    await ask(ns, 'retry');
    await approve(ns, 1);
    await untilEnded(ns);
    await untilVariants(ns, { 'v1-green': replicas });
    expect((await ns.get('ConfigMap', 'settings')).metadata.resourceVersion).toBe(written.resourceVersion);
  },
);

test.for(['canary', 'blueGreen'])(
  'in %s style, turning it on, a release and turning it off lose no request',
  async (style, { ns }) => {
    const stages = {
      style,
      steps: [{ replicas: 1, traffic: '20%' }],
      trafficRoutings: viaIngress,
      ...(style === 'blueGreen' && { scaleDownDelaySeconds: 0 }),
    };
    await bind(ns, settings('blue'), app({ preStopSeconds: 5 }), service(), ingress(ns), rollout(stages));
    await ns.untilTraffic({ 'v1-blue': 100 });
    const load = ns.load({ perSecond: 10 });
    const { stderr } = await ns.kubectl([
      'patch',
      'rollout',
      'web',
      '--type=merge',
      '-p',
      '{"spec":{"stageConfig":{}}}',
    ]);
    expect(stderr).toContain('the pods are replaced once');
    await untilReleases(ns, 1);
    await ns.apply(settings('green'));
    await untilPaused(ns, 1);
    await ns.untilTraffic({ 'v1-blue': 80, 'v1-green': 20 });
    await ask(ns, 'approve');
    await untilReleases(ns, 2);
    await untilVariants(ns, { 'v1-green': 2 });

    const before = await podUids(ns);
    await ns.patch('Rollout', 'web', { spec: { stageConfig: null } });
    await ns.until('only the copy in use', async () => (await copies(ns)).map(({ data }) => data.VARIANT), {
      equals: ['green'],
    });
    expect(await podUids(ns)).toEqual(before);
    await expectNoFailures(load);
    await ns.removeAll('Pod');
    await untilVariants(ns, { 'live v1-green': 2 });
    await ns.until('no copy', () => copies(ns), { equals: [] });
  },
);

test('one upgrade of both is one release in either order, and a revert and an undo take back both', async ({ ns }) => {
  const upgrade = (version, variant) => {
    const chart = mkdtempSync(join(lab.folder, 'chart-'));
    mkdirSync(join(chart, 'templates'));
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: app\nversion: 1.0.0\n');
    for (const object of [settings(variant), app({ version }), staging(oneStep)]) {
      writeFileSync(join(chart, 'templates', `${object.kind}.yaml`), JSON.stringify(object));
    }
    return ns.helm(['upgrade', '--install', 'app', chart]);
  };
  await upgrade('v1', 'blue');
  await untilReleases(ns, 1);
  await untilVariants(ns, { 'v1-blue': 2 });
  await upgrade('v2', 'green');
  expect(await sluice(ns, 'status web --wait --until paused')).toContain('AwaitingApproval');
  await untilVariants(ns, { 'v1-blue': 1, 'v2-green': 1 });
  expect(await sluice(ns, 'get web')).toMatch(/^Config +ConfigMap settings \(VARIANT\)$/m);
  await upgrade('v1', 'green');
  expect((await untilReleases(ns, 2)).message).toContain('ConfigMap settings were taken back, and stay out');
  await untilVariants(ns, { 'v1-blue': 2 });

  await ns.setVersion('v3');
  await ns.apply(settings('red'));
  await approve(ns, 1);
  const { history } = await untilReleases(ns, 3);
  expect(history.map(({ outcome }) => outcome)).toEqual(['Succeeded', 'RolledBack', 'Succeeded']);
  expect(await sluice(ns, 'history web')).toMatch(/Succeeded.*app:v3 +ConfigMap settings \(VARIANT\)/);
  await untilVariants(ns, { 'v3-red': 2 });

  await sluice(ns, 'undo web');
  expect((await untilReleases(ns, 4)).config.keptOut).toEqual(['ConfigMap settings']);
  await untilVariants(ns, { 'v1-blue': 2 });
  await ns.setVersion('v4');
  await approve(ns, 1);
  await untilReleases(ns, 5);
  await untilVariants(ns, { 'v4-blue': 2 });
  await sluice(ns, 'retry web');
  await untilPaused(ns, 1);
  await untilVariants(ns, { 'v4-blue': 1, 'v4-red': 1 });
});

test('a pipeline that has edited only a ConfigMap waits for its release', async ({ ns }) => {
  await staged(ns, settings('blue'), app(), staging({ steps: [{ replicas: 1, pause: { duration: 0 } }] }));
  await ns.apply(settings('green'));
  expect(await sluice(ns, 'status web --wait')).toMatch(/^Released/m);
  expect((await ns.get('Rollout', 'web')).status.history).toHaveLength(2);
});

test('stable survives when its ConfigMap is pruned for one with another hashed name', async ({ ns }) => {
  const [first, second] = ['settings-5t8h9k2m4b', 'settings-7g6f5d4c2b'];
  await staged(ns, settings('blue', first, { SAME: 'yes' }), app({ podSpec: mounting(first) }), staging(oneStep));
  await ns.apply(settings('green', second, { SAME: 'yes' }), app({ podSpec: mounting(second) }));
  await ns.remove('ConfigMap', first);
  expect((await untilPaused(ns, 1)).release.configChanges).toEqual([
    { kind: 'ConfigMap', name: second, keys: ['VARIANT'] },
  ]);
  await ns.removeAll('Pod');
  await untilVariants(ns, { 'v1-blue': 1, 'v1-green': 1 });
  await ask(ns, 'abort');
  await untilVariants(ns, { 'v1-blue': 2 });
});

test('workloads that share a ConfigMap each have their own release, and one that is excepted stays live', async ({
  ns,
}) => {
  await ns.apply(settings('blue'), ...['web', 'api', 'live'].map((name) => app({ name })));
  await ns.apply(
    staging(oneStep),
    staging({ ...oneStep, name: 'api' }),
    staging({ ...oneStep, name: 'live' }, { except: ['settings'] }),
  );
  await Promise.all(['web', 'api'].map((name) => untilReleases(ns, 1, name)));
  await ns.apply(settings('green'));
  await approve(ns, 1, 'api');
  await untilPaused(ns, 1);
  await ask(ns, 'abort');
  await untilVariants(ns, { 'v1-green': 2 }, 'api');
  await untilVariants(ns, { 'v1-blue': 2 });
  await untilVariants(ns, { 'live v1-green': 2 }, 'live');
  expect((await ns.get('Rollout', 'live')).status.history).toBeUndefined();
});

test('an optional, immutable, binary, 1 MiB or missing object behaves as in Kubernetes, or stops with its name', async ({
  ns,
}) => {
  const bytes = Buffer.from(Array.from({ length: 2 ** 20 - 1 }, (_, index) => index % 256)).toString('base64');
  const large = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'large' },
    immutable: true,
    binaryData: { b: bytes },
  };
  const volume = (name, optional?) => ({ name, configMap: { name, optional } });
  const volumes = [volume('settings'), volume('large'), volume('extra', true)];
  await ns.create(large);
  await staged(ns, settings('blue'), app({ podSpec: { volumes } }), staging(oneStep));
  const mounted = async (index) => {
    const pods = (await ns.list('Pod')).filter(isReady);
    return Promise.all(pods.map(({ spec }) => ns.find('ConfigMap', spec.volumes[index].configMap.name)));
  };
  expect(
    (await mounted(1)).map(({ metadata, binaryData }) => metadata.name !== 'large' && binaryData.b === bytes),
  ).toEqual([true, true]);

  await ns.apply(settings('extra', 'extra'));
  await untilPaused(ns, 1);
  await ns.until('only the candidate to see it', async () => (await mounted(2)).map(Boolean).sort((a, b) => a - b), {
    equals: [false, true],
  });
  await ns.apply(app({ podSpec: { volumes: [...volumes, volume('later')] } }));
  await untilMessage(ns, /ConfigMap later does not exist; create it/);
  await ns.apply(settings('later', 'later'));
  await approve(ns, 1);
  await untilEnded(ns);
  await ns.remove('ConfigMap', 'settings');
  await untilMessage(ns, /ConfigMap settings does not exist, and the pods keep its last contents/);
  await ns.removeAll('Pod');
  await untilVariants(ns, { 'v1-blue': 2 });
});

test('a workload with no pod, and one with a single pod, stage an edit too', async ({ ns }) => {
  await ns.apply(settings('blue'), app({ replicas: 0 }), staging(oneStep));
  await ns.until('its copy to be named', async () => {
    const { template } = (await ns.get('Deployment', 'web')).spec;
    return template.metadata.annotations?.['sluice.dev/config'];
  });
  await ns.apply(settings('green'));
  await ns.until('a copy of the edit', async () => (await copies(ns)).some(({ data }) => data.VARIANT === 'green'));
  await ns.kubectl(['scale', 'deployment/web', '--replicas=1']);
  await untilVariants(ns, { 'v1-green': 1 });
  await approve(ns, 1);
  await untilEnded(ns);
  await ns.apply(settings('red'));
  await untilPaused(ns, 1);
  await ask(ns, 'abort');
  await untilEnded(ns, 'Aborted');
  await untilVariants(ns, { 'v1-green': 1 });
});

test('a CloneSet that may only be updated in place is refused by name, and so are Secrets without the right', async ({
  ns,
  skip,
}) => {
  await ns.apply(settings('blue'));
  await run({ ns, skip }, 'CloneSet', {
    replicas: 1,
    podSpec: mounting(),
    spec: { updateStrategy: { type: 'InPlaceOnly' } },
  });
  const stages = { ...referenceTo(CLONE_SET), ...oneStep };
  await expect(ns.apply(staging(stages, { secrets: true }))).rejects.toThrow("set the chart's value stageSecrets");
  await ns.apply(staging(stages));
  await untilMessage(ns, /under InPlaceOnly the pods of CloneSet web would keep their old configuration/);
  const asSluice = ['--as', 'system:serviceaccount:sluice-system:sluice'];
  const answers = await Promise.all(
    ['configmaps', 'secrets'].map((resource) =>
      ns.kubectl(['auth', 'can-i', 'get', resource, ...asSluice], { allowFailure: true }),
    ),
  );
  expect(answers.map(({ stdout }) => stdout.trim())).toEqual(['yes', 'no']);
});

test('stable’s contents, put back, end a release that was aborted after its promotion', async ({ ns }) => {
  const soak = { name: 'soak', when: 'AfterPromotion', httpGet: { port: 8080 }, periodSeconds: 1, failureThreshold: 1 };
  await staged(ns, settings('blue'), app(), staging({ ...oneStep, spec: { checks: [soak] } }));
  await ns.apply(settings('500'));
  await approve(ns, 1);
  await untilMessage(ns, /check soak failed.*were taken back/);
  await untilVariants(ns, { 'v1-blue': 2 });
  await ns.apply(settings('blue'));
  const { history, config } = await untilReleases(ns, 2);
  expect([history[0].outcome, config.keptOut]).toEqual(['Aborted', undefined]);
});
