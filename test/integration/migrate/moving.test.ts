import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { CRD, HOME, KRUISE, MUTATING, R } from './cluster.ts';
import { release, scripts, shop } from './shop.ts';

const CANARY_STYLE = { spec: { strategy: { canary: { enableExtraWorkloadForCanary: true } } } };

function midRelease() {
  const cluster = release(shop());
  cluster.storedAsAlpha.add('web');
  cluster.edit(CRD, `rollouts.${R}`, { status: { storedVersions: ['v1alpha1', 'v1beta1'] } });
  return cluster;
}

/** Every object, but for what differs from one run to the next. */
function stateOf(cluster) {
  const objects = [...cluster.objects].filter(([, { metadata }]) => metadata.labels?.name !== 'sluice');
  return Object.fromEntries(
    objects.map(([key, object]) => [key, { ...object, metadata: { ...object.metadata, uid: '' } }]),
  );
}

/** What must hold after every write, wherever a run ends. */
function brokenPromises(cluster) {
  const hasRecord = (name) => cluster.all('Secret').some(({ metadata }) => metadata.labels?.name === name);
  const isHeld = (name) => cluster.find('MutatingWebhookConfiguration', name) !== undefined;
  const promises = {
    'a copy comes first': cluster.copies().length > 0,
    'no Rollout is lost': cluster.find('Rollout', 'web') && cluster.find(CRD, `trafficroutings.${R}`),
    'one controller at most runs': !(cluster.isRunning('manager') && cluster.isRunning('sluice')),
    'changes are held or refused': isHeld(MUTATING) || (isHeld(`zzz-sluice-${HOME}`) && cluster.isRunning('sluice')),
    'one Helm release at most has the CRDs': !(hasRecord(HOME) && hasRecord('sluice')),
    'the application is not touched': !/ (Deployment|Service|HTTPRoute) web/.test(cluster.writes.join()),
  };
  return Object.keys(promises).filter((promise) => !promises[promise]);
}

/** The process dies at this moment: each write has one before it and one after. With `survives`, only that call fails. */
async function interrupted(cluster, at, survives = false) {
  let moment = 0;
  const broken = new Set();
  cluster.onWrite = () => {
    for (const promise of brokenPromises(cluster)) broken.add(promise);
    if (moment++ === at || (moment > at && !survives)) throw new Error('interrupted');
  };
  const result = await cluster.migrate({ apply: true, values: { name: KRUISE } });
  expect([...broken], `interrupted at ${at}, after ${cluster.writes.at(-1)}`).toEqual([]);
  return result;
}

// Sluice gets the names that Kruise has, so that a second run could take its objects for Kruise's.
describe('an interrupted move', () => {
  async function undisturbed() {
    const cluster = midRelease();
    expect((await interrupted(cluster, Infinity)).error).toBeUndefined();
    return { state: stateOf(cluster), moments: cluster.writes.length * 2 };
  }

  test.for([
    ['a kill', false],
    ['an error', true],
  ])('is finished by the next run, after %s at any write', async ([, survives]) => {
    const { state, moments } = await undisturbed();
    for (let at = 0; at < moments; at++) {
      const cluster = midRelease();
      expect((await interrupted(cluster, at, survives)).error).toContain('interrupted');
      expect((await interrupted(cluster, Infinity)).error).toBeUndefined();
      expect(stateOf(cluster), `interrupted at ${at}`).toEqual(state);
    }
  });

  test('is finished by runs that are each killed a little later', async () => {
    const { state, moments } = await undisturbed();
    const cluster = midRelease();
    for (let at = 0; at <= moments; at++) await interrupted(cluster, at);
    expect(stateOf(cluster)).toEqual(state);
  });
});

test('a move leaves nothing of Kruise but the kinds that Sluice serves', async () => {
  const cluster = midRelease();
  const { text } = await cluster.migrate({ apply: true });
  expect(text).toContain('Running releases:\n  Rollout shop/web: taken over\n');
  expect([...cluster.objects.keys()].filter((key) => /kruise(?!-rollout[/:]|-rollout$)|Batch|Pod/.test(key))).toEqual([
    `${CRD} /rollouts.${R}`,
    `${CRD} /trafficroutings.${R}`,
  ]);
});

test('the copy has the Rollouts, the routes, the scripts and the last values, no Secret, and is private', async () => {
  const cluster = midRelease();
  cluster.put(scripts({ 'lua.traffic.routing.ingress.ours': 'return {}' }));
  await cluster.migrate({ apply: true });
  const [folder] = cluster.copies();
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const kindsIn = (name) => parse(read(name)).items.map(({ kind }) => kind);
  expect(parse(read('rollouts.yaml')).items).toMatchObject([{ status: { canaryStatus: { currentStepIndex: 2 } } }]);
  expect(kindsIn('workloads-and-routes.yaml')).toEqual(expect.arrayContaining(['Deployment', 'Service', 'HTTPRoute']));
  expect(kindsIn('kruise.yaml')).toEqual(expect.arrayContaining([CRD, 'Deployment', 'BatchRelease']));
  expect(kindsIn('scripts.yaml')).toEqual(['ConfigMap']);
  expect(read('kruise.yaml')).not.toContain('a-private-key');
  expect(read('kruise-values.yaml')).toMatch(/^# .* kruise-rollout .* default, .* 0\.6\.2\.\nreplicaCount: 10\n$/);
  expect(statSync(folder).mode & 0o077).toBe(0);
});

test('nothing is changed if the copy cannot be saved', async () => {
  const cluster = midRelease();
  const copyTo = join(cluster.folder, 'a-file');
  writeFileSync(copyTo, '');
  expect((await cluster.migrate({ apply: true, copyTo })).error).toMatch(/--copy-to\. Nothing was changed$/);
  expect(cluster.writes).toEqual([]);
});

test('Kruise is not stopped for an image that does not run', async () => {
  const cluster = midRelease();
  const { error } = await cluster.migrate({ apply: true, values: { image: 'missing:1' } });
  expect(error).toMatch(/^the image missing:1 does not run \(not found\); set image\.repository/);
  expect(cluster.writes).toEqual(['create Pod sluice-image-trial', 'delete Pod sluice-image-trial']);
});

describe('a canary-style release that Kruise begins at the last moment', () => {
  const beginAsKruiseStops = (cluster, afterwards = () => {}) => {
    cluster.onWrite = () => {
      if (cluster.isRunning('manager')) return;
      release(cluster).edit('Rollout', 'web', CANARY_STYLE);
      afterwards();
    };
  };
  const expectKruiseInCharge = (cluster, { error }) => {
    expect(error).toBe('1 thing is in the way. Kruise was started again, and stays in charge');
    expect(cluster.find('Deployment', KRUISE).spec.replicas).toBe(2);
    expect(cluster.find('MutatingWebhookConfiguration', MUTATING).metadata.annotations).not.toHaveProperty([
      'sluice.dev/migration',
    ]);
  };

  test('gets Kruise back', async () => {
    const cluster = shop();
    beginAsKruiseStops(cluster);
    expectKruiseInCharge(cluster, await cluster.migrate({ apply: true }));
  });

  test('gets Kruise back from the next run, if this one is killed', async () => {
    const cluster = shop();
    beginAsKruiseStops(cluster, () => expect.unreachable());
    await cluster.migrate({ apply: true });
    cluster.onWrite = () => {};
    expect((await cluster.migrate()).text).toMatch(/^An earlier move did not end/);
    expect(cluster.isRunning('manager')).toBe(false);
    expectKruiseInCharge(cluster, await cluster.migrate({ apply: true }));
  });
});

describe('once Kruise has been removed', () => {
  async function halfMoved() {
    const cluster = midRelease();
    cluster.onWrite = () => {
      if (cluster.writes.at(-1)?.startsWith('helm')) throw new Error('interrupted');
    };
    expect((await cluster.migrate({ apply: true })).error).toMatch(
      /edits are refused until you have run this command again$/,
    );
    cluster.onWrite = () => {};
    cluster.writes = [];
    return cluster;
  }

  test('the report lists what is left, and changes nothing', async () => {
    const cluster = await halfMoved();
    const { text, error } = await cluster.migrate();
    expect([error, cluster.writes]).toEqual([undefined, []]);
    expect(text).toMatch(/^An earlier move did not end: Kruise is stopped.*\n\nThe move will:\n {2}1\. Try the image/);
  });

  test('other values are judged too', async () => {
    const cluster = await halfMoved();
    const { text, error } = await cluster.migrate({ apply: true, values: { watch: 'other' } });
    expect([error, cluster.writes]).toEqual([expect.stringMatching(/^1 thing is in the way/), []]);
    expect(text).toContain('namespace shop; add it to watchNamespaces');
  });

  test('values that Helm refuses do not hide that the move is half done', async () => {
    const cluster = await halfMoved();
    const { text, error } = await cluster.migrate({ apply: true, values: { refusal: 'give image.repository' } });
    expect([text, error]).toEqual([expect.stringMatching(/^An earlier move did not end/), 'give image.repository']);
  });

  test('a Kruise that is installed again is checked from the start', async () => {
    const cluster = await halfMoved();
    cluster.installKruise();
    cluster.edit('Rollout', 'web', CANARY_STYLE);
    expect((await cluster.migrate({ apply: true })).error).toBe('1 thing is in the way. Nothing was changed');
  });
});

test('a Kruise that someone starts again after the point of no return is checked from the start', async () => {
  const cluster = midRelease();
  cluster.onWrite = () => {
    if (JSON.stringify(cluster.find('MutatingWebhookConfiguration', MUTATING)).includes('HandingOver'))
      throw new Error('killed');
  };
  await cluster.migrate({ apply: true });
  cluster.onWrite = () => {};
  cluster.edit('Deployment', KRUISE, { spec: { replicas: 1 } });
  cluster.edit('Rollout', 'web', CANARY_STYLE);
  expect((await cluster.migrate({ apply: true })).error).toBe('1 thing is in the way. Nothing was changed');
});

test('a Sluice that does not get ready leaves edits refused, and the error says where to look', async () => {
  const cluster = midRelease();
  cluster.onWrite = () => {
    if (cluster.find('Deployment', 'sluice'))
      cluster.edit('Deployment', 'sluice', { status: { availableReplicas: 0 } });
  };
  const { error } = await cluster.migrate({ apply: true });
  expect(error).toMatch(/is ready; see .*`kubectl describe pods -n kruise-rollout`.*--timeout\. .* edits are refused/);
  expect(cluster.find('MutatingWebhookConfiguration', MUTATING)).toBeDefined();
});
