import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { issueCredentials } from '../../../src/webhook/certificates-issue.ts';
import { allTrust, planCertificates } from '../../../src/webhook/certificates-plan.ts';
import { Certificates } from '../../../src/webhook/certificates.ts';
import { fakeLog, mockServer, objectStore, until } from '../kube/mock-server.ts';

const dnsName = 'hook.home.svc';
const START_MS = Math.floor(Date.now() / 1000) * 1000;
const HOUR_MS = 3_600_000;
const RENEWAL_MS = START_MS + 2 * HOUR_MS;
const EMPTY = { ca: '', cert: '', key: '' };
let old, next;

beforeAll(async () => {
  [old, next] = await Promise.all([START_MS, RENEWAL_MS].map((atMs) => issueCredentials(dnsName, atMs, 3 * 3600)));
});

describe('the decision', () => {
  const plan = (state, nowMs = START_MS) =>
    planCertificates({ dnsName, external: false, settleMs: 5000, stored: old, bundles: [old.ca], ...state }, nowMs);
  const serving = (credentials, sinceMs = START_MS) => ({ credentials, sinceMs });

  test('a first start issues, publishes, and only then serves', () => {
    expect(plan({ stored: EMPTY, bundles: [''] })).toEqual({ type: 'issue' });
    expect(plan({ bundles: [old.ca, 'placeholder'] })).toEqual({ type: 'publish', bundle: old.ca });
    expect(plan({})).toEqual({ type: 'serve' });
    expect(plan({ served: serving(old) })).toEqual({ type: 'wait', untilMs: RENEWAL_MS });
  });

  test('a rotation publishes both, waits, switches, waits, and withdraws the old CA', () => {
    const during = { stored: next, bundles: [next.ca + old.ca], served: serving(old), trustedSinceMs: RENEWAL_MS };
    const after = { ...during, served: serving(next, RENEWAL_MS + 5000) };
    expect(plan({ served: serving(old) }, RENEWAL_MS)).toEqual({ type: 'issue' });
    expect(plan({ ...during, bundles: [old.ca] }, RENEWAL_MS)).toEqual({ type: 'publish', bundle: next.ca + old.ca });
    expect(plan(during, RENEWAL_MS + 4999)).toEqual({ type: 'wait', untilMs: RENEWAL_MS + 5000 });
    expect(plan(during, RENEWAL_MS + 5000)).toEqual({ type: 'serve' });
    expect(plan(after, RENEWAL_MS + 19_999)).toEqual({ type: 'wait', untilMs: RENEWAL_MS + 20_000 });
    expect(plan(after, RENEWAL_MS + 20_000)).toEqual({ type: 'publish', bundle: next.ca });
  });

  test('a replica that starts during a rotation keeps the CA that the others serve', () => {
    expect(plan({ stored: next }, RENEWAL_MS)).toEqual({ type: 'publish', bundle: next.ca + old.ca });
  });

  test('an expired certificate is replaced without the wait', () => {
    const state = { stored: next, bundles: [next.ca + old.ca], served: serving(old) };
    expect(plan(state, START_MS + 3 * HOUR_MS)).toEqual({ type: 'serve' });
  });

  test.each([
    ['is missing', () => ({ stored: EMPTY }), START_MS],
    ['does not belong', () => ({ stored: { ...old, key: next.key } }), START_MS],
    ['lacks the DNS name other.svc', () => ({ dnsName: 'other.svc' }), START_MS],
    ['expired on', () => ({}), START_MS + 3 * HOUR_MS],
  ])('where it %s, its own is issued again and an external one refused', (problem, state, nowMs) => {
    expect(plan(state(), nowMs)).toEqual({ type: 'issue' });
    expect(plan({ ...state(), external: true }, nowMs).problem).toContain(problem);
  });

  test('an external certificate is never renewed, and without ca.crt the bundles are left alone', () => {
    const stored = { ...old, ca: '' };
    expect(plan({ external: true, served: serving(old) }, RENEWAL_MS)).toEqual({ type: 'wait' });
    expect(plan({ external: true, stored, served: serving(stored) }, RENEWAL_MS)).toEqual({ type: 'wait' });
  });

  test('a bundle is repaired even while the external Secret is broken', () => {
    const state = { external: true, stored: EMPTY, served: serving(old), bundles: [''] };
    expect(plan(state)).toEqual({ type: 'publish', bundle: old.ca });
  });

  test('line endings do not make a CA look different', () => {
    expect(plan({ bundles: [old.ca.replaceAll('\n', '\r\n')] })).toEqual({ type: 'serve' });
  });
});

describe('replicas', () => {
  const SECRET = '/api/v1/namespaces/home/secrets/tls';
  const HOOKS = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/hooks';
  const CRD = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/crd';
  const clientConfig = (namespace) => ({ clientConfig: { service: { namespace, name: 'hook' } } });
  const blankHooks = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: 'hooks' },
    webhooks: [clientConfig('home'), clientConfig('home')],
  };
  const crd = (namespace) => ({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'crd' },
    spec: { conversion: { webhook: clientConfig(namespace) } },
  });
  const bundleOf = (webhook) => atob(webhook.clientConfig.caBundle ?? '');
  const hookBundles = (store) => store.objects.get(HOOKS).webhooks.map(bundleOf);
  const crdBundle = (store) => bundleOf(store.objects.get(CRD).spec.conversion.webhook);

  async function replica(store, external) {
    const { client, calls } = await mockServer(store.handle);
    const served = [];
    const certificates = new Certificates(client, {
      namespace: 'home',
      service: 'hook',
      secret: 'tls',
      mutatingConfiguration: 'hooks',
      formerMutatingConfiguration: 'former',
      validatingConfiguration: 'hooks',
      crd: 'crd',
      external,
      lifetimeSeconds: external ? 1 : 3600,
      serve: ({ ca }) => served.push({ ca, trusted: allTrust(hookBundles(store), ca) }),
      log: fakeLog(),
    });
    onTestFinished(() => certificates.stop());
    return { certificates, served, calls };
  }

  test('two that start together agree on one CA, and repair a blanked bundle', async () => {
    const store = objectStore();
    store.put(HOOKS, blankHooks);
    store.put(CRD, crd('home'));
    const replicas = [await replica(store, false), await replica(store, false)];
    for (const { certificates } of replicas) certificates.start();
    await until(() => expect(replicas.flatMap(({ served }) => served)).toHaveLength(2));
    const ca = atob(store.objects.get(SECRET).data['ca.crt']);
    for (const { served } of replicas) expect(served).toEqual([{ ca, trusted: true }]);
    store.put(HOOKS, blankHooks);
    store.put(CRD, crd('home'));
    await until(() => expect([...hookBundles(store), crdBundle(store)]).toEqual([ca, ca, ca]));
  });

  test("an external Secret is followed and never written, nor is another installation's CRD", async () => {
    const store = objectStore();
    const secret = ({ ca, cert, key }) => ({
      metadata: { namespace: 'home', name: 'tls' },
      data: { 'ca.crt': btoa(ca), 'tls.crt': btoa(cert), 'tls.key': btoa(key) },
    });
    store.put(HOOKS, blankHooks);
    store.put(CRD, crd('elsewhere'));
    store.put(SECRET, secret(old));
    const { certificates, served, calls } = await replica(store, true);
    certificates.start();
    await until(() => expect(served).toHaveLength(1));
    store.put(SECRET, secret(next));
    await until(() => expect(hookBundles(store)).toEqual([next.ca, next.ca]));
    expect(served).toEqual([old, next].map(({ ca }) => ({ ca, trusted: true })));
    const written = calls.filter(({ method }) => method !== 'GET').map(({ method, path }) => `${method} ${path}`);
    expect(new Set(written)).toEqual(new Set([`PUT ${HOOKS}`, `DELETE ${HOOKS.replace(/hooks$/, 'former')}`]));
  });
});
