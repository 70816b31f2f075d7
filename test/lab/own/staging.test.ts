// Staged configuration where it needs an installation of its own: Secrets, an outage of Sluice, and leaving.
import { createHash } from 'node:crypto';
import { beforeAll, expect } from 'vitest';
import { deployment, isReady, ownLab, statefulSet, until } from '../harness/own.ts';
import { approve, ask, sluice, untilEnded, untilMessage, untilPaused } from '../release.ts';
import { copies, mounting, settings, staging, untilReleases, untilVariants } from '../settings.ts';

const { lab, test } = await ownLab({ crds: [] });
const install = (replicaCount = 1) => lab.installSluice({ values: { replicaCount, stageSecrets: true } });
const oneStep = { steps: [{ replicas: 1 }] };
const shape = { replicas: 2, preStopSeconds: 0, podSpec: mounting() };
const base64 = (text) => Buffer.from(text).toString('base64');
const secret = (name, data, type?) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name },
  type,
  stringData: data,
});
const podUids = async (ns) =>
  (await ns.list('Pod'))
    .filter(isReady)
    .map(({ metadata }) => metadata.uid)
    .sort();

beforeAll(() => install());

test("a Secret is staged, a TLS Secret is not, and nothing gives a Secret's contents away", async ({ ns }) => {
  const passwords = ['correct-horse-1', 'correct-horse-2'];
  const volumes = ['login', 'tls'].map((name) => ({ name, secret: { secretName: name } }));
  const tls = secret('tls', { 'tls.crt': 'a', 'tls.key': 'b' }, 'kubernetes.io/tls');
  await ns.apply(tls, secret('login', { password: passwords[0] }), deployment({ ...shape, podSpec: { volumes } }));
  await ns.apply(staging(oneStep, { secrets: true }));
  await untilReleases(ns, 1);
  await ns.apply(secret('login', { password: passwords[1] }));
  expect((await untilPaused(ns, 1)).release.configChanges).toEqual([
    { kind: 'Secret', name: 'login', keys: ['password'] },
  ]);
  const read = async () => {
    const pods = (await ns.list('Pod')).filter(isReady);
    const mounted = await Promise.all(pods.map(({ spec }) => ns.get('Secret', spec.volumes[0].secret.secretName)));
    return pods.map(({ spec }, index) => `${mounted[index].data.password} ${spec.volumes[1].secret.secretName}`).sort();
  };
  await ns.until('each revision to have its own', read, {
    equals: passwords.map((each) => `${base64(each)} tls`).sort(),
  });

  const kinds = ['Rollout', 'Deployment', 'ReplicaSet', 'Pod', 'Event', 'ConfigMap'];
  const shown = JSON.stringify([
    await Promise.all(kinds.map((kind) => ns.list(kind))),
    (await copies(ns, 'Secret')).map(({ metadata }) => metadata),
    (await lab.sluicePods()).map((pod) => pod.logs()),
    await sluice(ns, 'get web -o json'),
  ]);
  const sha = (text) => createHash('sha256').update(text).digest('hex').slice(0, 10);
  expect(shown).toContain('login');
  for (const each of passwords.flatMap((text) => [text, base64(text), sha(text), sha(base64(text))]))
    expect(shown).not.toContain(each);

  // The annotation is anyone's to write, and must lead a pod to no Secret but the one that it names.
  const [{ metadata: copy }] = await copies(ns, 'Secret');
  const { metadata, spec } = deployment({
    podSpec: { volumes: [{ name: 'other', secret: { secretName: 'other', optional: true } }] },
  }).spec.template;
  const annotations = { 'sluice.dev/config': JSON.stringify({ 'Secret/other': copy.name }) };
  const pod = await ns.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, labels: {}, name: 'other', annotations },
    spec,
  });
  expect(pod.spec.volumes[0].secret.secretName).toBe('other');

  await lab.installSluice({ values: { replicaCount: 1, stageSecrets: false } });
  await untilMessage(ns, /^step 1\/1: .*new pods get the present contents of Secrets.*stageSecrets/);
  await install();
  await untilMessage(ns, /^step 1\/1: waiting for approval[^(]*$/);
});

test("pods that are made while Sluice is down get the user's object and are replaced, and cleanup restarts none", async ({
  ns,
}) => {
  await ns.apply(settings('blue'), deployment(shape), statefulSet({ ...shape, name: 'db' }));
  await ns.apply(staging(oneStep), staging({ ...oneStep, name: 'db', kind: 'StatefulSet' }));
  await Promise.all(['web', 'db'].map((name) => untilReleases(ns, 1, name)));
  await ns.apply(settings('green'));
  await Promise.all(['web', 'db'].map((name) => untilPaused(ns, 1, name)));
  await approve(ns, 1, 'db');
  await ask(ns, 'abort');
  await untilEnded(ns, 'Aborted');
  await untilReleases(ns, 2, 'db');

  await install(0);
  await until('its pods to go', async () => (await lab.in('sluice-system').list('Pod')).length === 0);
  await ns.removeAll('Pod');
  for (const app of ['web', 'db']) await untilVariants(ns, { 'live v1-green': 2 }, app);
  const available = await ns.watch('Pod', (pods) => {
    const readyOf = (app) => pods.filter((pod) => isReady(pod) && pod.metadata.labels.app === app).length;
    expect(readyOf('web')).toBeGreaterThanOrEqual(2);
    expect(readyOf('db')).toBeGreaterThanOrEqual(1);
  });
  await install();
  await untilVariants(ns, { 'v1-blue': 2 });
  await untilVariants(ns, { 'v1-green': 2 }, 'db');
  available.stop();

  await ns.apply(settings('blue'));
  await untilReleases(ns, 2);
  await approve(ns, 1, 'db');
  await untilReleases(ns, 3, 'db');
  await untilVariants(ns, { 'v1-blue': 2 }, 'db');
  const before = await podUids(ns);
  await install(0);
  await until('its pods to go', async () => (await lab.in('sluice-system').list('Pod')).length === 0);
  await sluice(ns, 'cleanup --all');
  expect(await podUids(ns)).toEqual(before);
  expect((await copies(ns)).map(({ data }) => data.VARIANT)).toEqual(['blue', 'blue']);
  await ns.removeAll('Pod');
  for (const app of ['web', 'db']) await untilVariants(ns, { 'live v1-blue': 2 }, app);
});
