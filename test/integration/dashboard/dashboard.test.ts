import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { serveDashboard } from '../../../src/dashboard/server.ts';
import { clientOf, midRelease } from './canned.ts';

const ROLLOUT = 'api/rollouts/shop/checkout';
const APPROVE = JSON.stringify({ verb: 'approve', turn: 7 });

async function serve(world = midRelease()) {
  const client = clientOf(world);
  const dashboard = await serveDashboard({ client, namespace: 'shop' }, 0);
  onTestFinished(dashboard.close);
  const send = async (path, body?, headers = {}) => {
    const options = { method: body ? 'POST' : 'GET', headers: { 'content-type': 'application/json', ...headers } };
    const [response] = await once(request(new URL(path, dashboard.url), options).end(body), 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  };
  return { ...dashboard, send, client, writes: client.writes };
}

test('only a request with the token, its own Host and its own Origin is served', async () => {
  const { url, send, writes } = await serve();
  const { origin, port, hostname } = new URL(url);
  expect(hostname).toBe('127.0.0.1');
  const refused = [
    await send('/'),
    await send('/app.js'),
    await send(`/${ROLLOUT}`, APPROVE),
    await send(`${new URL((await serve()).url).pathname}${ROLLOUT}`, APPROVE),
    await send('', undefined, { host: `example.test:${port}` }),
    await send(ROLLOUT, APPROVE, { origin: 'http://example.test' }),
    await send(ROLLOUT, APPROVE, { origin: 'http://127.0.0.1:1' }),
    await send(ROLLOUT, APPROVE, { origin: 'null' }),
  ];
  expect(refused.map(({ status }) => status)).toEqual(refused.map(() => 403));
  expect(writes).toEqual([]);
  expect((await send('')).headers['content-security-policy']).toMatch(/^default-src 'none';script-src 'self' 'sha256-/);
  expect((await send(ROLLOUT, APPROVE, { origin })).status).toBe(200);
  expect(writes).toHaveLength(1);
});

test.each([
  ['another namespace', 'api/rollouts/other/checkout', APPROVE, 'covers only the namespace shop'],
  ['an earlier step', ROLLOUT, '{"verb":"approve","turn":6}', 'the release has moved on'],
  ['no step', ROLLOUT, '{"verb":"abort"}', 'turn'],
  ['an unknown verb', ROLLOUT, '{"verb":"delete","turn":7}', 'verb'],
  ['too much', ROLLOUT, JSON.stringify({ images: ['x'.repeat(20_000)] }), 'too large'],
])('an action for %s changes nothing', async (_, path, body, message) => {
  const { send, writes } = await serve();
  expect(await send(path, body)).toMatchObject({ status: 400, body: expect.stringContaining(message) });
  expect(writes).toEqual([]);
});

test('a port that is taken is named', async () => {
  const { url, client } = await serve();
  await expect(serveDashboard({ client }, Number(new URL(url).port))).rejects.toThrow(/EADDRINUSE.*another --port/);
});
