// Sources whose type is a script, and webhooks. What each bundled script makes of its vendor's replies is in its own cases.
import { createHmac } from 'node:crypto';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { addressOf } from '../../../src/checks/sources/connection.ts';
import { Pace } from '../../../src/checks/sources/pace.ts';
import { serve } from './servers.ts';
import { sampling, variables } from './world.ts';

const metric = { query: '/slo/$(namespace)', select: '$.burn', max: 2 };
const json = (url, more = {}) => ({ source: { type: 'json', url, ...more } });
const own = (url, script, more = {}) => ({
  source: { type: 'own', url, ...more },
  scripts: { 'lua.metrics.own': script },
});
const token = { bearerToken: { secretName: 's', key: 'token' } };
const secrets = { token: 'correct-horse' };

test.each([
  [200, '{"burn":1}', 'Passed', '1 is within'],
  [200, '{"burn":3}', 'Failed', '3 is above'],
  [200, '{"burn":null}', 'Error', 'not a number'],
  [200, '{"burn":', 'Error', 'not JSON'],
  [302, '{"burn":1}', 'Error', 'HTTP 302'],
  [429, '{"burn":1}', 'Error', 'too many requests'],
  [200, `{"burn":1${' '.repeat(2 ** 20)}}`, 'Error', 'over 1 MiB'],
])('a json source that answers %i with reply %#', async (code, body, state, message) => {
  const { url, requests } = await serve((reply) => reply.writeHead(code, { location: '/elsewhere' }).end(body));
  const status = await sampling({ metric, failureThreshold: 1 }, json(`${url}/api?team=a`))();
  expect(status).toMatchObject({ state, message: expect.stringContaining(message) });
  expect(requests.map((request) => request.url)).toEqual(['/api/slo/shop?team=a']);
});

test.each([
  ['a stale value', 200, 'return { series = { { value = 0, time = obj.now - 301 } } }', 'NoData', 'over 300 s old'],
  ['a fresh value', 200, 'return { series = { { value = 0, time = obj.now - 299 } } }', 'Passed', 'within'],
  ['no series', 200, 'return {}', 'NoData', 'no series'],
  ['a value from a failed request', 500, 'return { series = { { value = 0 } } }', 'Error', 'HTTP 500'],
  ['a text', 200, 'return { series = { { value = "0" } } }', 'Error', 'returned the wrong series.0.value'],
])("a script of one's own that gives %s", async (_, code, reading, state, message) => {
  const { url } = await serve((reply) => reply.writeHead(code).end());
  const status = await sampling(
    { metric },
    { ...own(url, `if not obj.reply then return {} end ${reading}`), nowMs: 1e12 },
  )();
  expect(status).toMatchObject({ state, message: expect.stringContaining(message) });
});

test('a script sees no credential, even in a reply that repeats it, and cannot send it to another host', async () => {
  const { url, port, requests } = await serve((reply, { headers }) =>
    reply.setHeader('x-seen', headers.authorization).end(headers.authorization),
  );
  const script = `if obj.reply then return { problem = json.encode(obj) } end
    return { path = "//example.com/@example.com", headers = { Host = "example.com", Authorization = "mine" } }`;
  const { message } = await sampling({ metric }, { ...own(url, script, token), secrets })();
  expect(requests).toMatchObject([{ headers: { host: `127.0.0.1:${port}`, authorization: 'Bearer correct-horse' } }]);
  expect(message).toMatch(/"body":"\[hidden]".*"x-seen":"\[hidden]"/);
  expect(message).not.toContain('correct-horse');
});

describe('a script does not see the login', () => {
  const password = 'c0rrect/horse+battery==';
  const ref = { secretName: 's', key: 'login' };
  const seen = async (source, login, echo, address = (url) => url) => {
    const { url, requests } = await serve((reply) => reply.end(`<${echo}>`));
    const script = 'if obj.reply then return { problem = obj.reply.body } end return {}';
    const { message } = await sampling({ metric }, { ...own(address(url), script, source), secrets: { login } })();
    return { body: message.replace('querying source "default": ', ''), requests };
  };

  test.each([
    ['with escaped slashes', 'c0rrect\\/horse+battery=='],
    ['with Unicode escapes', 'c0rrect/horse\\u002Bbattery\\u003d\\u003d'],
    ['in JSON inside JSON', 'c0rrect\\\\\\/horse+battery\\\\u003d\\\\u003d'],
    ['in a URL', encodeURIComponent(password)],
    ['in a URL inside a URL', encodeURIComponent(encodeURIComponent(password))],
    ['in a URL inside JSON', 'c0rrect\\/horse%2bbattery%3d%3d'],
    ['as a form would read it', 'c0rrect/horse battery=='],
    ['in HTML', 'c0rrect&#x2F;horse&#43;battery&#61;&#61;'],
  ])('%s', async (_, echo) => {
    expect((await seen({ bearerToken: ref }, password, echo)).body).toBe('<[hidden]>');
  });

  test.each([
    ['without its scheme', { headers: { Authorization: ref } }, `Bearer ${password}`],
    ['that the values spell out', { headers: { Authorization: `Api-Token ${password}` } }, ''],
    ['inside a Basic header', { headers: { Authorization: ref } }, `Basic ${btoa(`me:${password}`)}`],
    ['among cookies', { headers: { Cookie: ref } }, `theme=dark; session=${password}`],
  ])('%s', async (_, source, login) => {
    expect((await seen(source, login, password)).body).toBe('<[hidden]>');
  });

  test("in the source's URL, which logs in with it", async () => {
    const address = (url) => `${url.replace('//', `//me:${encodeURIComponent(password)}@`)}?api_key=0123456789`;
    const { body, requests } = await seen({}, '', `${password} 0123456789`, address);
    expect(body).toBe('<[hidden] [hidden]>');
    expect(requests[0].headers.authorization).toBe(`Basic ${btoa(`me:${password}`)}`);
  });

  test('and the rest of the reply stays as it is', async () => {
    const rest = 'shop-production \\u00e9\\" %2F %ff &amp; &#99999999;';
    const source = { bearerToken: ref, headers: { 'X-Scope-OrgID': 'shop-production' } };
    const { body } = await seen(source, 'pässword"%41', `${rest} p%C3%A4ssword%22%2541 p\\u00e4ssword\\"%41 ${rest}`);
    expect(body).toBe(`<${rest} [hidden] [hidden] ${rest}>`);
  });
});

test.each(['/../admin', '/a/%2e%2e/%2E%2E/admin', '/..%2fadmin', '\\..\\admin', '/.\t./admin', '/..;/admin', '..'])(
  'the path %j is refused',
  (path) => {
    expect(() => addressOf('https://desk.example.com/api', { path })).toThrow('leads out');
  },
);

test("a query cannot replace a parameter of the source's own URL", () => {
  expect(addressOf('https://desk.example.com/api?team=a', { path: '/x?team=b&y=1#z' }).href).toBe(
    'https://desk.example.com/api/x?team=a&y=1%23z',
  );
});

test('compare works over a scripted source', async () => {
  let looks = 0;
  const { url } = await serve((reply, request) =>
    reply.end(String(looks * (request.url === '/failures/web' ? 0 : 100))),
  );
  const sample = sampling(
    { compare: { failures: '/failures/$(service)', requests: '/requests/$(service)' } },
    json(url),
  );
  let status;
  for (looks = 1; looks < 10; looks++) status = await sample();
  expect(status).toMatchObject({ state: 'Failed', message: expect.stringContaining('worse than stable') });
});

test('a comparison tells a script when to count from, and another check does not', async () => {
  const { url, requests } = await serve((reply) => reply.end());
  const world = own(url, 'return obj.reply and {} or { path = "/" .. tostring(obj.countFrom) }');
  const release = { variables: { ...variables, startedAt: '2030-01-01T00:00:00Z' } };
  await sampling({ compare: { failures: '$(service)', requests: '$(service)' } }, world)(release);
  await sampling({ metric }, world)(release);
  expect(requests.map((request) => request.url)).toEqual([...Array(4).fill('/1893456000'), '/nil']);
});

test.each([
  [{ 'retry-after': '90' }, '00:01:30'],
  [{ 'retry-after': 'Tue, 01 Jan 2030 00:02:00 GMT' }, '00:02:00'],
  [{ 'x-ratelimit-reset': '200' }, '00:03:20'],
  [{ 'x-ratelimit-reset': '3000' }, '00:10:00'],
  [{ 'x-ratelimit-reset': '1893456005' }, '00:00:30'],
  [{ 'retry-after': '-1' }, '00:00:30'],
])('a 429 with %j pauses the source until %s', (headers, time) => {
  vi.setSystemTime('2030-01-01T00:00:00Z');
  onTestFinished(() => void vi.useRealTimers());
  expect(() => new Pace().heed('dd', { code: 429, headers, body: '' })).toThrow(`until 2030-01-01T${time}`);
});

test("checks share a source's rate limit, and its request for a pause", async () => {
  const { url, requests } = await serve((reply) => reply.writeHead(429, { 'retry-after': '600' }).end());
  const pace = new Pace();
  const waiting = new AbortController();
  await pace.turn('slow', 1, 0.01, waiting.signal);
  const second = pace.turn('slow', 1, 0.01, waiting.signal);
  for (let count = 0; count < 3; count++) await sampling({ metric }, { ...json(url), pace })();
  expect(requests).toHaveLength(1);
  waiting.abort();
  await expect(second).rejects.toThrow('aborted');
});

test('HTTP_PROXY is followed, NO_PROXY is heeded, and a Keep-Alive header does no harm', async () => {
  const { url, port } = await serve((reply) => reply.end('{"burn":1}'));
  const tunnels = [];
  const proxy = createServer().on('connect', (request, client) => {
    tunnels.push(request.url);
    const server = connect(port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const [from, to] of [
      [client, server],
      [server, client],
    ])
      from.on('error', () => {}).pipe(to);
  });
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void (proxy.close(), vi.unstubAllEnvs()));
  const sample = sampling({ metric }, json(url, { headers: { 'Keep-Alive': 'timeout=5' } }));
  for (const name of ['http_proxy', 'HTTP_PROXY']) vi.stubEnv(name, `http://127.0.0.1:${proxy.address().port}`);
  for (const exceptions of ['example.com', '127.0.0.1']) {
    for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, exceptions);
    expect((await sample()).state).toBe('Passed');
  }
  expect(tunnels).toEqual([`127.0.0.1:${port}`]);
});

describe('webhook', () => {
  test.each([
    [200, { state: 'Passed', finished: true }],
    [202, { state: 'Pending', isAwaited: true }],
    [403, { state: 'Failed' }],
    [204, { state: 'Error' }],
    [408, { state: 'Error' }],
    [500, { state: 'Error' }],
  ])('the answer %i', async (code, expected) => {
    const { url } = await serve((reply) => reply.writeHead(code).end('{"message":"CHG-7\\nis open"}'));
    const words = code === 204 ? 'answered 204' : 'CHG-7 is open';
    expect(await sampling({ webhook: {} }, json(url))()).toMatchObject({
      ...expected,
      message: expect.stringContaining(words),
    });
  });

  test('it is told the release, signed as a notice is', async () => {
    const { url, requests } = await serve((reply) => reply.end());
    const world = { ...json(url, { signingKey: { secretName: 's', key: 'token' } }), secrets };
    await sampling({ when: 'BeforeStart', webhook: { path: '/changes/$(namespace)' } }, world)();
    const [{ url: path, body, headers }] = requests;
    expect([path, JSON.parse(body)]).toEqual([
      '/changes/shop',
      { namespace: 'shop', rollout: 'web', id: 'r1', step: 1, images: ['app:v2'], check: 'c', when: 'BeforeStart' },
    ]);
    expect(headers['x-sluice-signature']).toBe(
      `sha256=${createHmac('sha256', secrets.token).update(body).digest('hex')}`,
    );
  });
});
