// The manual's steps for switching a running service. Argo's controller is not run: its objects are made here as it leaves them.
// The cluster is this file's own, because a second kind named Rollout would confuse every other test's kubectl.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { deployment, httpRoute, ingress, needCrds, ownLab, repository, service } from '../harness/own.ts';
import { expectNoFailures, main } from '../release.ts';

const { lab, test } = await ownLab({ crds: ['gateway-api'] });
const ARGO = 'argoproj.io/v1alpha1';
const PIN = { 'rollouts-pod-template-hash': '5d8f7c6b9' };
const { selector, template } = deployment({ preStopSeconds: 3 }).spec;

const argoCrd = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'rollouts.argoproj.io' },
  spec: {
    group: 'argoproj.io',
    scope: 'Namespaced',
    names: { kind: 'Rollout', plural: 'rollouts' },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

/** As its user wrote them. */
function manifestsFor(ns, nginxHost) {
  const canary = {
    stableService: 'web',
    canaryService: 'web-next',
    trafficRouting: { nginx: { stableIngress: 'web' }, plugins: { 'argoproj-labs/gatewayAPI': { httpRoute: 'web' } } },
    steps: [{ setWeight: 20 }, { analysis: { templates: [{ templateName: 'health' }] } }, { pause: {} }],
  };
  const route = httpRoute(ns);
  route.spec.rules[0].backendRefs.push({ name: 'web-next', port: 80 });
  return [
    {
      apiVersion: ARGO,
      kind: 'Rollout',
      metadata: { name: 'web' },
      spec: { replicas: 2, selector, template, strategy: { canary } },
    },
    service(),
    service({ name: 'web-next', app: 'web' }),
    ingress(ns, { host: nginxHost }),
    route,
  ];
}

function analysisAt(url) {
  const web = {
    url: `${url}/health`,
    jsonPath: '{$.data}',
    headers: [{ key: 'Authorization', value: 'Bearer {{args.token}}' }],
  };
  const pod = {
    restartPolicy: 'Never',
    containers: [{ name: 'smoke', image: 'example/smoke:1', args: ['{{args.token}}'] }],
  };
  const spec = {
    args: [{ name: 'token', valueFrom: { secretKeyRef: { name: 'desk', key: 'token' } } }],
    metrics: [
      { name: 'desk', successCondition: 'result.errors < 2', provider: { web } },
      { name: 'smoke', provider: { job: { spec: { template: { spec: pod } } } } },
    ],
  };
  return { apiVersion: ARGO, kind: 'AnalysisTemplate', metadata: { name: 'health' }, spec };
}

/** What Argo's controller makes of those manifests between releases. */
async function actAsArgo(ns, nginxHost) {
  const { uid } = (await ns.get(`${ARGO}/Rollout`, 'web')).metadata;
  const ownerReferences = [
    { apiVersion: ARGO, kind: 'Rollout', name: 'web', uid, controller: true, blockOwnerDeletion: true },
  ];
  const labels = { ...selector.matchLabels, ...PIN };
  await ns.create({
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { name: 'web-5d8f7c6b9', labels, ownerReferences },
    spec: { replicas: 2, selector: { matchLabels: labels }, template: { ...template, metadata: { labels } } },
  });
  const managed = { annotations: { 'argo-rollouts.argoproj.io/managed-by-rollouts': 'web' } };
  for (const name of ['web', 'web-next'])
    await ns.patch('Service', name, { metadata: managed, spec: { selector: PIN } });
  await ns.patch(
    'HTTPRoute',
    'web',
    [100, 0].map((value, index) => ({ op: 'add', path: `/spec/rules/0/backendRefs/${index}/weight`, value })),
  );
  const annotations = {
    'nginx.ingress.kubernetes.io/canary': 'true',
    'nginx.ingress.kubernetes.io/canary-weight': '0',
  };
  await ns.create({
    ...ingress(ns, { service: 'web-next', host: nginxHost }),
    metadata: { name: 'web-web-canary', annotations, ownerReferences },
  });
}

function manualsCommands() {
  const [, section] = readFileSync(join(repository, 'docs/from-argo.md'), 'utf8').split(
    '## Switching a running service',
  );
  return [...section.matchAll(/```sh\n([^`]*)```/g)].map(([, commands]) => commands);
}

test("the manual's steps take a service from Argo with no failed request, and its next release is staged", async ({
  ns,
  skip,
  onTestFinished,
}) => {
  needCrds(skip, 'gateway-api');
  const cwd = mkdtempSync(join(tmpdir(), 'sluice-from-argo-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const save = (name, objects) =>
    writeFileSync(join(cwd, name), objects.map((object) => stringify(object)).join('---\n'));
  const shell = (commands) =>
    lab.run('sh', ['-ec', `kubectl() { command kubectl -n ${ns.name} "$@"; }\n${commands}`], { cwd });
  const answers = [];
  const desk = await lab.serve((request, response) => {
    response.statusCode =
      request.url === '/health' && request.headers.authorization === 'Bearer open-sesame' ? 200 : 401;
    answers.push(response.statusCode);
    response.end('{"data": {"errors": 1}}');
  });
  onTestFinished(() => desk.close());
  const hosts = [ns.host, `nginx.${ns.host}`];

  await lab.apply(argoCrd);
  save('argo.yaml', manifestsFor(ns, hosts[1]));
  save('analysis.yaml', [analysisAt(desk.url)]);
  await shell('kubectl wait --for condition=Established crd/rollouts.argoproj.io; kubectl apply -f argo.yaml');
  await actAsArgo(ns, hosts[1]);

  await shell(
    `"${process.execPath}" "${main}" import -f argo.yaml analysis.yaml --values-to sources.yaml > sluice.yaml`,
  );
  await lab.installSluice({ values: { replicaCount: 1, ...parse(readFileSync(join(cwd, 'sources.yaml'), 'utf8')) } });
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'desk' }, stringData: { token: 'open-sesame' } };
  await Promise.all([ns.apply(secret), lab.in('sluice-system').apply(secret)]);
  for (const host of hosts) await ns.untilTraffic({ v1: 100 }, { host });

  const loads = hosts.map((host) => ns.load({ host, perSecond: 20 }));
  const commands = manualsCommands();
  expect(commands).toHaveLength(4);
  for (const step of commands) await shell(step);
  const ofArgo = async () => [
    ...(await ns.list('Pod', 'rollouts-pod-template-hash')),
    ...(await ns.list('Ingress')).filter(({ metadata }) => metadata.ownerReferences),
  ];
  await ns.until("Argo's pods and Ingress to be gone", ofArgo, { equals: [] });

  const untilStatus = (description, accept) =>
    ns.until(description, async () => (await ns.get('rollouts.kruise.io/v1beta1/Rollout', 'web')).status, { accept });
  await untilStatus('the Rollout to be bound', (status) => status?.phase === 'Healthy');
  await ns.setVersion('v2');
  await ns.until('the Job of the check', async () => (await ns.list('Job')).length > 0);
  // The step before this one ends only when its checks have passed.
  await untilStatus('step 2 to wait for approval', ({ message }) => /step 2.*waiting for approval/i.test(message));
  expect(answers).toContain(200);
  await ns.untilPods({ v1: 2, v2: 1 });
  for (const load of loads) await expectNoFailures(load);
  for (const host of hosts) await ns.untilTraffic({ v1: 80, v2: 20 }, { host });
});
