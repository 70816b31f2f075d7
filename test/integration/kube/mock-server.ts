import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { connect } from '../../../src/kube/client.ts';

export const until = (assertion) => vi.waitFor(assertion, { timeout: 20_000, interval: 5 });
export const fakeLog = () => ({ info: vi.fn(), warn: vi.fn(), error: vi.fn() });

export function tempFile(content) {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'config'), content);
  return join(folder, 'config');
}

export function kubeconfigText(server, context = 'mock') {
  return JSON.stringify({
    'current-context': context,
    clusters: [{ name: 'mock', cluster: { server, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'mock', user: { token: 'secret' } }],
    contexts: [{ name: context, context: { cluster: 'mock', user: 'mock', namespace: 'home' } }],
  });
}

/** An HTTP server on loopback, and a client for it. A call that `handle` does not answer hangs. */
export async function mockServer(handle, options = {}) {
  const calls = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://mock');
    const body = await text(request).catch(() => '');
    const call = {
      method: request.method,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      headers: request.headers,
      body: body ? JSON.parse(body) : undefined,
      clientPort: request.socket.remotePort,
      response,
      reply: (code, answer, headers) => void response.writeHead(code, headers).end(JSON.stringify(answer)),
      emit: (type, object) => void response.write(`${JSON.stringify({ type, object })}\n`),
    };
    calls.push(call);
    handle(call);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const kubeconfig = tempFile(kubeconfigText(`http://127.0.0.1:${port}`));
  const client = await connect({ kubeconfig, fieldManager: 'tester', ...options });
  return { client, calls, stop, restart: () => once(server.listen(port, '127.0.0.1'), 'listening') };
}

/** Objects by path, with conflicts on stale writes and watches of one name. */
export function objectStore() {
  const objects = new Map();
  const events = [];
  const watches = [];
  let version = 1;
  const pathOf = ({ path, query }) => `${path}/${query.fieldSelector.split('=')[1]}`;

  function announce(type, path, object) {
    const stored = {
      ...object,
      metadata: { uid: `uid-${version}`, ...object.metadata, resourceVersion: `${++version}` },
    };
    if (type === 'DELETED') objects.delete(path);
    else objects.set(path, stored);
    events.push({ type, path, stored, version });
    for (const watch of watches) if (pathOf(watch) === path) watch.emit(type, stored);
    return stored;
  }
  const put = (path, object) => announce('MODIFIED', path, object);

  function handle(call) {
    const { method, query, body, reply } = call;
    const path = query.fieldSelector
      ? pathOf(call)
      : method === 'POST'
        ? `${call.path}/${body.metadata.name}`
        : call.path;
    const object = objects.get(path);
    if (query.watch) {
      watches.push(call);
      const missed = events.filter((event) => event.path === path && event.version > Number(query.resourceVersion));
      for (const { type, stored } of missed) call.emit(type, stored);
    } else if (query.limit) reply(200, { metadata: { resourceVersion: `${version}` }, items: object ? [object] : [] });
    else if (!object && method !== 'POST') reply(404, {});
    else if (method === 'GET') reply(200, object);
    else if (object?.metadata.resourceVersion !== body.metadata.resourceVersion) reply(409, {});
    else reply(200, put(path, body));
  }
  return { objects, handle, put, remove: (path) => announce('DELETED', path, objects.get(path)) };
}
