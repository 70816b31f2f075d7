import { writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { connect } from '../../../src/kube/client.ts';
import { isStatus, KindNotServedError, WriteRefusedError } from '../../../src/kube/errors.ts';
import { podAccess } from '../../../src/kube/kubeconfig.ts';
import { kubeconfigText, mockServer, tempFile, until } from './mock-server.ts';

const pod = { apiVersion: 'v1', kind: 'Pod', namespace: 'shop', name: 'web' };
const podObject = { apiVersion: 'v1', kind: 'Pod', metadata: { namespace: 'shop', name: 'web' } };
const ok = ({ reply }) => reply(200, {});

test('each verb uses its path and body, over one connection', async () => {
  const { client, calls } = await mockServer(ok);
  await client.create(podObject);
  await client.patch(pod, { spec: null }, { subresource: 'status' });
  await client.replace(podObject);
  await client.remove(pod, { uid: 'u' });
  await client.evict(pod);
  await client.get({ apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', namespace: 'shop', name: 'a b?c#' });
  await client.get({ apiVersion: 'v1', kind: 'Node', namespace: 'ignored', name: 'n' });
  expect(calls.map(({ method, path }) => `${method} ${path}`)).toEqual([
    'POST /api/v1/namespaces/shop/pods',
    'PATCH /api/v1/namespaces/shop/pods/web/status',
    'PUT /api/v1/namespaces/shop/pods/web',
    'DELETE /api/v1/namespaces/shop/pods/web',
    'POST /api/v1/namespaces/shop/pods/web/eviction',
    'GET /apis/networking.k8s.io/v1/namespaces/shop/ingresses/a%20b%3Fc%23',
    'GET /api/v1/nodes/n',
  ]);
  expect(calls[1]).toMatchObject({
    query: { fieldManager: 'tester' },
    headers: { 'content-type': 'application/merge-patch+json', authorization: 'Bearer secret' },
    body: { spec: null },
  });
  expect(calls[3].body).toMatchObject({ propagationPolicy: 'Background', preconditions: { uid: 'u' } });
  expect(new Set(calls.map((call) => call.clientPort)).size).toBe(1);
  expect(client.namespace).toBe('home');
});

test.each(['', '.', '..', 'a/b', undefined])('the name %j is refused before any request', async (name) => {
  const { client, calls } = await mockServer(ok);
  await expect(client.remove({ ...pod, name })).rejects.toThrow('is not a valid Pod name');
  await expect(client.remove({ ...pod, namespace: name })).rejects.toThrow('is not a valid namespace');
  expect(calls).toEqual([]);
});

test("a missing object is an error only for a write, and carries the server's words", async () => {
  const { client } = await mockServer(({ reply }) => reply(404, { reason: 'NotFound', message: 'no such pod' }));
  expect(await client.get(pod)).toBeUndefined();
  await client.remove(pod);
  const error = await client.patch(pod, {}).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 404, reason: 'NotFound', message: 'no such pod' });
  expect([isStatus(error, 409, 404), isStatus(error, 409), isStatus(new Error(), 404)]).toEqual([true, false, false]);
});

test("a proxy's error page keeps its status code", async () => {
  const { client } = await mockServer(({ response }) => response.writeHead(502).end('Bad Gateway\n'));
  await expect(client.get(pod)).rejects.toMatchObject({ code: 502, message: 'Bad Gateway' });
});

test('a list follows its pages and gives each item its kind', async () => {
  const { client, calls } = await mockServer(({ query, reply }) =>
    reply(200, { metadata: query.continue ? {} : { continue: 'a+b=' }, items: [{ page: query.continue ?? 'first' }] }),
  );
  expect(await client.list(pod, { labelSelector: 'app in (a,b)' })).toEqual([
    { apiVersion: 'v1', kind: 'Pod', page: 'first' },
    { apiVersion: 'v1', kind: 'Pod', page: 'a+b=' },
  ]);
  expect(calls[1]).toMatchObject({ path: '/api/v1/pods', query: { labelSelector: 'app in (a,b)', limit: '500' } });
});

test('a kind that is not served is looked up again, and remembered once found', async () => {
  const mouse = { apiVersion: 'zoo.example/v1', kind: 'Mouse', namespace: 'shop', name: 'm' };
  const resources = ['mice/status', 'mice'].map((name) => ({ name, kind: 'Mouse', namespaced: true }));
  let served = false;
  const { client, calls } = await mockServer(({ reply }) => reply(served ? 200 : 404, { resources }));
  await expect(client.get(mouse)).rejects.toThrow(KindNotServedError);
  served = true;
  await client.get(mouse);
  await client.get(mouse);
  const [group, object] = ['/apis/zoo.example/v1', '/apis/zoo.example/v1/namespaces/shop/mice/m'];
  expect(calls.map((call) => call.path)).toEqual([group, group, object, object]);
});

test('Retry-After is waited for, unless it ends past the deadline or the write may have happened', async () => {
  const answers = [[429, '1'], [200], [429, '3600'], [500, '1']];
  const { client, calls } = await mockServer(({ reply }) => {
    const [code, seconds] = answers.shift();
    reply(code, {}, seconds && { 'retry-after': seconds });
  });
  const startMs = performance.now();
  await client.create(podObject);
  expect(performance.now() - startMs).toBeGreaterThan(990);
  await expect(client.create(podObject)).rejects.toMatchObject({ code: 429, retryAfterMs: 3_600_000 });
  await expect(client.create(podObject)).rejects.toMatchObject({ code: 500, retryAfterMs: 1000 });
  expect(calls).toHaveLength(4);
});

test('a guard stops every write, a repeated one too, and no read', async () => {
  let leading = true;
  const { client, calls } = await mockServer(({ method, reply }) => {
    leading = false;
    reply(method === 'GET' ? 200 : 429, {}, { 'retry-after': '0' });
  });
  const api = client.guardedBy(() => leading);
  await expect(api.patch(pod, {})).rejects.toThrow(WriteRefusedError);
  for (const write of [
    () => api.create(podObject),
    () => api.replace(podObject),
    () => api.remove(pod),
    () => api.evict(pod),
  ]) {
    await expect(write()).rejects.toThrow(WriteRefusedError);
  }
  await api.get(pod);
  expect(calls.map((call) => call.method)).toEqual(['PATCH', 'GET']);
});

test('the deadline covers the answer and its body', async () => {
  const { client } = await mockServer(({ method, response }) => method === 'GET' && response.write('{'));
  await expect(client.withTimeout(100).get(pod)).rejects.toThrow('no answer within 0.1 s');
  await expect(client.withTimeout(100).remove(pod)).rejects.toThrow('no answer within 0.1 s');
});

test('a request does not wait behind others that hang', async () => {
  const { client, calls } = await mockServer((call) => call.method === 'PUT' && ok(call));
  const burst = Array.from({ length: 100 }, () => client.get(pod));
  await until(() => expect(calls).toHaveLength(100));
  expect(await client.replace(podObject)).toEqual({});
  calls.slice(0, 100).forEach(ok);
  await Promise.all(burst);
});

test('warnings arrive one by one, as text', async () => {
  const onWarning = vi.fn();
  const warning = ['299 - "say \\"hi\\", twice"', Buffer.from('299 - "café"').toString('latin1')];
  const { client } = await mockServer(({ response }) => response.writeHead(200, { warning }).end(Buffer.from('{}')), {
    onWarning,
  });
  await client.get(pod);
  expect(onWarning.mock.calls.flat()).toEqual(['say "hi", twice', 'café']);
});

test('a server that is down is named, with a remedy', async () => {
  const { client, stop } = await mockServer(ok);
  stop();
  await expect(client.get(pod)).rejects.toThrow(/^cannot reach the API server at http:\/\/127.*ECONNREFUSED.*; check/);
});

test('a connection lost in the middle of an answer is called that', async () => {
  const { client } = await mockServer(({ response }) => response.write('{', () => response.destroy()));
  await expect(client.get(pod)).rejects.toThrow('(connection lost)');
});

describe('connect', () => {
  const server = 'https://127.0.0.1:1';
  afterEach(() => vi.unstubAllEnvs());

  test.each([
    ['a: [\nb', undefined, /^cannot read the kubeconfig \(.*\); check --kubeconfig or KUBECONFIG$/],
    ['', undefined, /^no cluster is configured; set KUBECONFIG/],
    ['{}', undefined, /^no cluster is configured; set KUBECONFIG/],
    [kubeconfigText(server), 'other', /^the kubeconfig has no context "other"; pass --context with one of: mock$/],
    [kubeconfigText('nonsense'), undefined, /^context "mock" has no server URL/],
  ])('explains a bad kubeconfig in one line (%#)', async (content, context, message) => {
    await expect(connect({ kubeconfig: tempFile(content), context, fieldManager: 't' })).rejects.toThrow(message);
  });

  test('KUBECONFIG may list missing files and repeat names', async () => {
    const files = [kubeconfigText(server), kubeconfigText(server, 'second').replace('home', 'away')].map(tempFile);
    vi.stubEnv('KUBECONFIG', [`${files[0]}.missing`, ...files].join(delimiter));
    expect((await connect({ fieldManager: 't' })).namespace).toBe('home');
    expect((await connect({ fieldManager: 't', context: 'second' })).namespace).toBe('away');
  });
});

test("a pod's token is read again when it has been replaced, and its server may have an IPv6 address", async () => {
  const folder = dirname(tempFile(''));
  const write = (name, content) => writeFileSync(join(folder, name), content);
  write('namespace', 'home\n');
  write('ca.crt', 'authority');
  const { server, namespace, credentials } = await podAccess(folder, '::1', '6443');
  expect([server.origin, namespace]).toEqual(['https://[::1]:6443', 'home']);
  for (const token of ['first', 'second']) {
    write('token', token);
    expect(await credentials()).toEqual({ ca: 'authority', headers: { authorization: `Bearer ${token}` } });
  }
});
