// One cluster moves from Kruise Rollout to Sluice and back, with Helm 4 and then with Helm 3. The tests build on each other.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, describe, expect } from 'vitest';
import { parse } from 'yaml';
import { deployment, hasCrds, httpRoute, ingress, ownLab, repository, service } from '../harness/own.ts';
import { needCrds, statefulSet, until } from '../harness/own.ts';
import { Namespace } from '../harness/namespace.ts';
import { CONTROLLER, entryByTag, HOME, installKruise, R } from '../kruise-rollout/chart.ts';
import { untilKruiseAnswers, writeChart } from '../kruise-rollout/chart.ts';
import { addCanaryIngress, addHeaderRule, AT_REST, leaveDeploymentAt } from '../kruise-rollout/releases.ts';
import { leaveStatefulSetAt, pausedAt, splitHttpRoute, store, withdrawRoute } from '../kruise-rollout/releases.ts';
import { approve, ask, expectNoFailures, main, rollout, untilClean, untilEnded, untilPaused } from '../release.ts';
import { untilStatus, viaGateway, viaIngress } from '../release.ts';

const { lab, test } = await ownLab({ crds: ['gateway-api'], entryByTag });
const CRD = 'CustomResourceDefinition';
const MANUAL = readFileSync(join(repository, 'docs/from-kruise.md'), 'utf8');
const rollingUpdate = { maxSurge: 1, maxUnavailable: 0 };
const app = (options?) => deployment({ replicas: 4, spec: { strategy: { rollingUpdate } }, ...options });
const steps = [
  { replicas: 1, traffic: '10%' },
  { replicas: 2, traffic: '30%' },
  { replicas: 3, traffic: '60%' },
];
const headers = [{ name: 'x-user', type: 'Exact', value: 'beta' }];
const sharedRoute = {
  apiVersion: `${R}/v1alpha1`,
  kind: 'TrafficRouting',
  metadata: { name: 'entry', finalizers: [`${R}/trafficrouting`] },
  spec: {
    objectRef: viaGateway,
    strategy: { matches: [{ headers }], requestHeaderModifier: { set: [{ name: 'x-lane', value: 'new' }] } },
  },
};
const provider = `
  local annotations = obj.annotations or {}
  annotations["nginx.ingress.kubernetes.io/canary"] = "true"
  annotations["nginx.ingress.kubernetes.io/canary-weight"] = obj.weight
  annotations["example.com/provider"] = "ours"
  return annotations`;
/** Every value of Kruise's chart, but the image. Sluice's Deployment gets the name that Kruise's has. */
const kruiseValues = {
  installation: { namespace: HOME, createNamespace: true },
  rollout: {
    fullname: CONTROLLER,
    featureGates: 'AdvancedDeployment=true',
    healthBindPort: '8081',
    metricsBindAddr: '127.0.0.1:8080',
    log: { level: 4 },
    webhook: { port: 9876, objectSelector: [] },
  },
  service: { port: 443 },
  image: { pullPolicy: 'Always' },
  replicaCount: 1,
  resources: { requests: { cpu: '100m', memory: '256Mi' }, limits: { cpu: '500m', memory: '1Gi' } },
  imagePullSecrets: [],
  serviceAccount: { annotations: {} },
  tolerations: [],
};

const cwd = mkdtempSync(join(lab.folder, 'move-'));
writeFileSync(join(cwd, 'values.yaml'), JSON.stringify({ ...kruiseValues, shutdownDelaySeconds: 0 }));
const MIGRATE = [main, 'migrate', '-f', 'values.yaml'];
const migrate = (...args) => lab.run(process.execPath, [...MIGRATE, ...args], { cwd, allowFailure: true });
const copies = () => readdirSync(cwd).filter((name) => name.startsWith('kruise-rollout-'));
const releases = async () => JSON.parse((await lab.helm(['list', '-A', '-o', 'json'])).stdout).map(({ name }) => name);

async function identities(namespaces) {
  const kinds = ['Pod', 'Service', 'Ingress', 'Rollout', 'TrafficRouting'];
  const lists = await Promise.all(namespaces.flatMap((ns) => kinds.map((kind) => ns.list(kind))));
  return lists.flat().flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : [[metadata.name, metadata.uid]]));
}

async function goBackByTheManual(helmVersion) {
  const [, documented] = /## Going back.*?```sh\n(.*?)```/s.exec(MANUAL);
  const script = documented
    .replaceAll(/^helm /gm, `helm${helmVersion} `)
    .replace('openkruise/kruise-rollout', writeChart(lab))
    .replace('COPY', copies().at(-1))
    .replace('--force-conflicts', helmVersion === 4 ? '$&' : '');
  await lab.run('sh', ['-e', '-c', script], { cwd });
  await untilKruiseAnswers(lab);
}

describe('moving from Kruise Rollout', () => {
  let idle, edited, weighted, matched, scripted, stateful, overtaken, unrouted, steady, before, routes, loads;
  const routeOf = async (ns) => {
    const { metadata, spec } = await ns.get('HTTPRoute', 'web');
    return { annotations: metadata.annotations, spec };
  };

  beforeEach(({ skip }) => needCrds(skip, 'gateway-api'));

  beforeAll(async () => {
    if (!hasCrds('gateway-api')) return;
    const namespaces = await Promise.all(Array.from({ length: 8 }, () => lab.namespace()));
    [idle, edited, weighted, matched, scripted, stateful, overtaken, unrouted] = namespaces;
    steady = namespaces.filter((ns) => ns !== edited && ns !== overtaken);
    await Promise.all([
      installKruise(lab, { rolloutVersions: ['v1alpha1'] }),
      idle.apply(app({ replicas: 2 })),
      edited.apply(app({ replicas: 2 })),
      ...[weighted, matched, overtaken, unrouted].map((ns) => ns.apply(app(), service(), httpRoute(ns))),
      scripted.apply(app(), service(), ingress(scripted)),
      stateful.apply(statefulSet({ replicas: 3, preStopSeconds: 0 })),
    ]);
    const objectRef = { workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } };
    const spec = { objectRef, strategy: { canary: { steps: [{ weight: 50 }] } } };
    await store(idle, { apiVersion: `${R}/v1alpha1`, kind: 'Rollout', metadata: { name: 'web' }, spec }, AT_REST);
    await installKruise(lab);
    expect((await lab.get(CRD, `rollouts.${R}`)).status.storedVersions).toEqual(['v1alpha1', 'v1beta1']);

    await Promise.all([weighted, matched, scripted, overtaken, unrouted].map((ns) => ns.untilPods({ v1: 4 })));
    await Promise.all([idle.untilPods({ v1: 2 }), edited.untilPods({ v1: 2 }), stateful.untilPods({ v1: 3 })]);
    routes = await Promise.all([weighted, matched].map(routeOf));
    const ours = [{ ...viaIngress[0], ingress: { name: 'web', classType: 'ours' } }];
    const data = { 'lua.traffic.routing.ingress.ours': provider };
    const byHeader = [{ replicas: 1, matches: [{ headers }] }, steps[1]];
    await Promise.all([
      lab.in(HOME).apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `${HOME}-configuration` }, data }),
      store(edited, rollout({ steps: [{ replicas: 1 }] }), AT_REST),
      leaveDeploymentAt(weighted, 2, rollout({ steps, trafficRoutings: viaGateway })).then(() =>
        splitHttpRoute(weighted, 30),
      ),
      leaveDeploymentAt(matched, 1, rollout({ steps: byHeader, trafficRoutings: viaGateway })).then(() =>
        addHeaderRule(matched, headers),
      ),
      leaveDeploymentAt(scripted, 2, rollout({ steps, trafficRoutings: ours })).then((canary) =>
        addCanaryIngress(scripted, canary, 30),
      ),
      leaveDeploymentAt(overtaken, 2, rollout({ steps, trafficRoutings: viaGateway }))
        .then(() => splitHttpRoute(overtaken, 30))
        .then(() => overtaken.setVersion('v3')),
      leaveDeploymentAt(unrouted, 2, rollout({ steps: [steps[0], { replicas: 2 }], trafficRoutings: viaGateway })).then(
        () => withdrawRoute(unrouted),
      ),
      idle.apply(service(), httpRoute(idle), sharedRoute),
      leaveStatefulSetAt(stateful, 2, rollout({ kind: 'StatefulSet', steps: [{ replicas: 1 }, { replicas: 2 }] })),
    ]);
    await Promise.all([weighted, scripted].map((ns) => ns.untilTraffic({ v1: 70, v2: 30 })));
    await matched.untilTraffic({ v2: 100 }, { headers: { 'x-user': 'beta' } });
    before = await identities(steady);
  });

  test('a release in canary style is refused before anything changes', async () => {
    const setStatus = (status) => idle.patch(`${R}/v1alpha1/Rollout`, 'web', { status }, { subresource: 'status' });
    const mark = (value) =>
      idle.patch('Deployment', 'web', { metadata: { annotations: { [`${R}/in-progressing`]: value } } });
    await Promise.all([setStatus(pausedAt(1)), mark('{"rolloutName":"web"}')]);
    const { code, stdout, stderr } = await migrate('--apply');
    expect(stdout.split('In the way:\n')[1]).toMatch(new RegExp(`^  Rollout ${idle.name}/web: .* canary style.*\n$`));
    expect([code, stderr]).toEqual([1, 'error: 1 thing is in the way. Nothing was changed\n']);
    expect([copies(), (await lab.in(HOME).get('Deployment', CONTROLLER)).metadata.generation]).toEqual([[], 1]);
    await Promise.all([setStatus({ ...AT_REST, conditions: null }), mark(null)]);
  });

  test('killed while Helm installs and then run again, it keeps every pod, step and route, and stages an edit', async () => {
    loads = [weighted, matched, scripted, overtaken].map((ns) => ns.load({ perSecond: 10 }));
    const isPinned = (all) =>
      expect(all.map(({ spec }) => spec.selector['pod-template-hash'])).not.toContain(undefined);
    const weightsOf = ([{ spec }]) => spec.rules.flatMap((rule) => rule.backendRefs.map(({ weight }) => weight));
    const watches = await Promise.all([
      ...[weighted, matched, scripted].map((ns) => ns.watch('Service', isPinned)),
      weighted.watch('HTTPRoute', (all) => expect(weightsOf(all)).toEqual([70, 30])),
      matched.watch('HTTPRoute', (all) => expect(JSON.stringify(all[0].spec)).toContain('x-user')),
      scripted.watch('Ingress', (all) => expect(JSON.stringify(all)).toContain('canary-weight":"30"')),
      unrouted.watch('Service', (all) => expect(all).toHaveLength(1)),
      edited.watch('ReplicaSet', (all) => expect(all.find(isOfV2)?.spec.replicas ?? 0).toBeLessThanOrEqual(1)),
    ]);

    const options = { cwd, env: lab.env, detached: true, stdio: 'ignore' } as const;
    const home = new Namespace(lab, HOME);
    const first = spawn(process.execPath, [...MIGRATE, '--apply'], options);
    const isPending = ({ metadata }) => metadata.labels?.status === 'pending-install';
    const killer = await home.watch('Secret', (all) => {
      if (all.some(isPending) && first.signalCode === null) process.kill(-Number(first.pid), 'SIGKILL');
    });
    expect(await once(first, 'exit')).toEqual([null, 'SIGKILL']);
    killer.stop();
    await expect(edited.setVersion('v2')).rejects.toThrow(/failed calling webhook/);

    const edit = edited.until('the edit to be accepted', () => edited.setVersion('v2'), { timeoutMs: 120_000 });
    const { code, stdout, stderr } = await migrate('--apply');
    expect([code, stderr]).toEqual([0, '']);
    expect(stdout).toContain('An earlier move did not end');
    await edit;
    await untilPaused(edited, 1);
    await edited.untilPods({ v1: 1, v2: 1 });

    for (const ns of [weighted, scripted]) expect((await untilPaused(ns, 2)).traffic).toBe('30%');
    await Promise.all([untilPaused(matched, 1), untilPaused(stateful, 2), untilPaused(unrouted, 2)]);
    await untilStatus(
      idle,
      'it to be bound',
      (status) => status.phase === 'Healthy' && status.canaryStatus.stableRevision,
    );
    expect((await scripted.get('Ingress', 'web-canary')).metadata.annotations['example.com/provider']).toBe('ours');
    expect(await identities(steady)).toEqual(before);
    for (const watch of watches) watch.stop();
  });

  test('a template that came as Kruise stopped starts at the first step', async () => {
    expect((await untilPaused(overtaken, 1)).traffic).toBe('10%');
    await overtaken.untilPods({ v1: 3, v3: 1 });
  });

  test('nothing of Kruise is left but its CRDs, and the copy has every Rollout', async () => {
    await until(
      'its own kinds to go',
      async () => (await lab.list(CRD)).flatMap(({ spec }) => (spec.group === R ? spec.names.kind : [])),
      {
        equals: ['Rollout', 'TrafficRouting'],
      },
    );
    expect((await lab.get(CRD, `rollouts.${R}`)).status.storedVersions).toEqual(['v1beta1']);
    expect(await releases()).toEqual(['sluice']);
    expect(await lab.find('ClusterRole', 'kruise-rollout-manager-role')).toBeUndefined();
    const { items } = parse(readFileSync(join(cwd, copies()[0], 'rollouts.yaml'), 'utf8'));
    expect(items.map(({ kind }) => kind)).toEqual(['TrafficRouting', ...Array(8).fill('Rollout')]);
    expect((await migrate('--apply')).stdout).toContain('nothing to move');
  });

  test("as the releases end, Kruise's edits are undone and no request fails", async () => {
    const finish = async (ns, ...remaining) => {
      for (const step of remaining) await approve(ns, step);
      await untilEnded(ns);
    };
    const abort = async (ns) => {
      await ask(ns, 'abort');
      await untilEnded(ns, 'Aborted');
      await ns.setVersion('v1');
    };
    await Promise.all([
      finish(weighted, 2, 3),
      finish(scripted, 2, 3),
      finish(stateful, 2),
      finish(edited, 1),
      finish(unrouted, 2),
      abort(matched),
      abort(overtaken),
    ]);
    await Promise.all([...steady, edited, overtaken].map(untilClean));
    await Promise.all([weighted.untilPods({ v2: 4 }), matched.untilPods({ v1: 4 }), stateful.untilPods({ v2: 3 })]);
    await Promise.all(loads.map(expectNoFailures));
    expect(await Promise.all([weighted, matched].map(routeOf))).toEqual(routes);
    expect((await stateful.get('StatefulSet', 'web')).spec.updateStrategy.rollingUpdate?.partition ?? 0).toBe(0);
    const { metadata, spec } = await weighted.get('Deployment', 'web');
    expect(spec.strategy).toEqual({ type: 'RollingUpdate', rollingUpdate });
    const marks = Object.keys({ ...metadata.labels, ...metadata.annotations }).filter((key) => key.includes(R));
    expect(marks).toEqual([`${R}/workload-type`]);
  });

  test('going back by the manual keeps every Rollout and pod', async () => {
    before = await identities(steady);
    await goBackByTheManual(4);
    expect(await identities(steady)).toEqual(before);
    expect(await releases()).toEqual(['kruise-rollout']);
    expect(parse((await lab.helm(['get', 'values', 'kruise-rollout', '-o', 'yaml'])).stdout)).toEqual({
      replicaCount: 1,
    });
    const { spec } = await idle.get(`${R}/v1alpha1/Rollout`, 'web');
    expect(spec.strategy.canary.steps).toMatchObject([{ weight: 50 }]);
  });

  test('Helm 3 makes the same move, and goes back too', async () => {
    expect(await migrate('--apply', '--helm=helm3')).toMatchObject({ code: 0, stderr: '' });
    await untilStatus(idle, 'it to be bound', (status) => status.phase === 'Healthy');
    const { spec } = await lab.get(CRD, `rollouts.${R}`);
    expect(spec.conversion.webhook.clientConfig.service.name).toBe('sluice-webhook');
    expect(JSON.stringify(spec.versions)).toContain('progressDeadlineSeconds');
    await goBackByTheManual(3);
    expect(await identities(steady)).toEqual(before);
  });
});

function isOfV2({ spec }) {
  return spec.template.spec.containers[0].image.endsWith(':v2');
}
