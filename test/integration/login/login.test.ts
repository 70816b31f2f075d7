// The shared dashboard with a real OIDC provider, and a stand-in for the API server. The lab has the real one.
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { decodeJwt, UnsecuredJWT } from 'jose';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serveSharedDashboard } from '../../../src/dashboard/login/server.ts';
import { selfSigned } from '../../lab/harness/credentials.ts';
import { listen } from '../../lab/harness/http.ts';
import { run } from '../../lab/harness/run.ts';
import { tempFile } from '../kube/mock-server.ts';
import { CLIENT, startProvider } from './provider.ts';
import { Visitor } from './visitor.ts';

const tls = selfSigned(['127.0.0.1']);
const PLACE = '/?rollout=shop/web&release=7';
const HOUR_MS = 3_600_000;

function later(ms: number): void {
  vi.setSystemTime(Date.now() + ms);
  onTestFinished(() => void vi.useRealTimers());
}

/** It knows the tokens in `known`, and the ID token of anyone but the stranger. */
async function startCluster() {
  const [known, calls] = [new Map([['pasted', 'robot']]), []];
  const server = createServer({ ...tls, maxHeaderSize: 1 << 20 }, ({ headers, url }, response) => {
    const token = headers.authorization?.slice('Bearer '.length) ?? '';
    const username = token.includes('.') ? decodeJwt(token).email : known.get(token);
    calls.push({ username, url });
    if (!username || username.startsWith('stranger')) return void response.writeHead(401).end('{}');
    if (url.includes('watch=true')) return;
    const resources = ['SelfSubjectReview', 'Rollout'].map((kind) => ({ kind, name: `${kind.toLowerCase()}s` }));
    response.end(
      JSON.stringify({ resources, status: { userInfo: { username } }, items: [], metadata: { resourceVersion: '1' } }),
    );
  });
  onTestFinished(() => server.close().closeAllConnections());
  return { url: new URL(`https://127.0.0.1:${await listen(server, '127.0.0.1')}`), known, calls };
}

/** `restart` replaces the dashboard with another at the same address, which shares only its files. */
async function start(changes = {}, oidcChanges = {}) {
  let app;
  const door = createTcpServer((socket) => app.server.emit('connection', socket));
  const url = `http://127.0.0.1:${await listen(door, '127.0.0.1')}`;
  const [cluster, provider] = await Promise.all([startCluster(), startProvider({ tls, dashboard: url })]);
  const [caFile, keyFile, logged] = [tempFile(tls.cert), tempFile(randomBytes(32)), []];
  const write = (...parts) => logged.push(JSON.stringify(parts));
  const oidc = { issuer: new URL(provider.url), clientId: CLIENT.id, caFile, scopes: ['email', 'groups'] };
  const settings = {
    url: new URL(url),
    bindAddress: '127.0.0.1',
    port: 0,
    apiServer: cluster.url,
    apiServerCaFile: caFile,
    keyFile,
    sessionSeconds: 8 * 3600,
    acceptsTokens: true,
    oidc: { ...oidc, clientSecretFile: tempFile(`${CLIENT.secret}\n`), ...oidcChanges },
  };
  const restart = async (changed = {}) => {
    await app?.close();
    app = await serveSharedDashboard({ ...settings, ...changed }, { info: write, warn: write, error: write });
  };
  await restart(changes);
  onTestFinished(async () => {
    provider.close();
    door.close();
    await app.close();
  });
  const visitor = new Visitor();
  const user = async (who = visitor) => {
    const { status, body } = await who.send(`${url}/api/session`);
    return JSON.parse(body).user ?? status;
  };
  const paste = (token, next = '/') => visitor.submit(`${url}/login?next=${encodeURIComponent(next)}`, { token });
  return { url, cluster, provider, keyFile, logged, restart, visitor, user, paste };
}

test('without a session nothing is shown, and the cluster is not asked', async () => {
  const { url, visitor, cluster } = await start();
  for (const path of ['session', 'rollouts', 'rollouts/shop/web', 'rollouts/shop/web/diff', 'unknown'])
    expect((await visitor.send(`${url}/api/${path}`, { headers: { authorization: 'Bearer pasted' } })).status).toBe(
      401,
    );
  expect((await visitor.submit(`${url}/api/rollouts/shop/web`)).status).toBe(401);
  for (const path of ['/', '/app.js', '/index.html', '/preact.js', '/%61pi/rollouts', '/login/../app.js'])
    expect((await visitor.send(url + path)).headers.location).toBe('/login?next=%2F');
  for (const path of ['/login', '/login.css', '/icon.svg', '/healthz', '/readyz'])
    expect((await visitor.send(url + path)).status).toBe(200);
  expect(cluster.calls).toEqual([]);
});

test('a link leads through the provider to its place, and each person’s requests carry their own token', async () => {
  const { url, visitor, cluster, user, logged } = await start();
  const login = await visitor.open(url + PLACE);
  const [, way] = /href="(\/login\/oidc[^"]*)"/.exec(login.body);
  const page = await visitor.submit((await visitor.open(url + way)).url, { name: 'viewer' });
  expect([page.url, page.status, await user()]).toEqual([url + PLACE, 200, 'viewer@example.com']);
  const other = new Visitor();
  await other.signIn(url, 'approver');
  for (const [who, name] of [
    [visitor, 'viewer@example.com'],
    [other, 'approver@example.com'],
  ]) {
    const before = cluster.calls.length;
    await who.send(`${url}/api/rollouts`);
    const lists = () => cluster.calls.slice(before).filter((call) => /rollouts\?limit/.test(call.url));
    await vi.waitFor(() => expect(lists().map(({ username }) => username)).toEqual([name]), 20_000);
  }
  expect(logged.join()).toContain('viewer@example.com');
  expect(logged.join() + [...visitor.jar(url).values()].join()).not.toMatch(/eyJ[\w-]+\.eyJ/);
});

test('a large ID token fits, outlives a restart, and leaves nothing to a smaller one or after signing out', async () => {
  const { url, visitor, restart, user, paste } = await start();
  await visitor.signIn(url, 'approver');
  expect(visitor.jar(url).size).toBeGreaterThan(1);
  await restart();
  expect(await user()).toBe('approver@example.com');
  await paste('pasted');
  expect([await user(), visitor.jar(url).size]).toEqual(['robot', 1]);
  expect((await visitor.submit(`${url}/logout`)).body).toContain('You have signed out.');
  expect([await user(), visitor.jar(url).size]).toEqual([401, 0]);
});

test('an ID token that ends is renewed without a question, but not past the end of the session', async () => {
  const { url, visitor, user } = await start();
  await visitor.signIn(url, 'viewer');
  const login = () => visitor.open(`${url}/login?next=${encodeURIComponent(PLACE)}`);
  later(7.5 * HOUR_MS);
  expect(await user()).toBe(401);
  expect([(await login()).url, await user()]).toEqual([url + PLACE, 'viewer@example.com']);
  later(0.6 * HOUR_MS);
  expect([await user(), (await login()).body]).toEqual([401, expect.stringContaining('Your session has ended')]);
});

test.for([
  ['has signed the person out', (visitor, { provider }) => visitor.jar(provider.url).clear()],
  [
    'now knows someone else',
    async (visitor, { provider, url }) => {
      const other = new Visitor();
      await other.signIn(url, 'approver');
      visitor.jars.set(provider.url, other.jar(provider.url));
    },
  ],
  [
    'has not sent them back from the last renewal',
    (visitor, { url }) => visitor.send(`${url}/login`).then(() => later(20_000)),
  ],
])('there is no renewal if the provider %s', async ([, change]) => {
  const started = await start();
  const { url, visitor, user } = started;
  await visitor.signIn(url, 'viewer');
  later(2 * HOUR_MS);
  await change(visitor, started);
  expect([(await visitor.open(url + PLACE)).body, await user()]).toEqual([expect.stringContaining('has ended'), 401]);
});

test('a token that the cluster has revoked leads to the form, and not round in a circle', async () => {
  const { url, visitor, cluster, paste } = await start();
  await paste('pasted');
  expect((await visitor.open(`${url}/login`)).url).toBe(`${url}/`);
  cluster.known.clear();
  expect((await visitor.open(`${url}/login`)).body).toContain('Your session has ended');
});

test('a session ends with its key, with its way of signing in, and if it is changed', async () => {
  const { url, visitor, keyFile, restart, user, paste } = await start();
  await paste('pasted');
  const [[name, value]] = visitor.jar(url);
  visitor.jar(url).set(name, `${value.slice(0, -40)}${'A'.repeat(10)}${value.slice(-30)}`);
  expect(await user()).toBe(401);
  await paste('pasted');
  writeFileSync(keyFile, randomBytes(32));
  expect(await user()).toBe(401);
  await paste('pasted');
  await restart({ acceptsTokens: false });
  expect([await user(), (await paste('pasted')).status]).toEqual([401, 403]);
  expect((await visitor.open(url)).body).not.toContain('<form');
  writeFileSync(keyFile, '');
  expect(await visitor.send(`${url}/readyz`)).toMatchObject({ status: 503, body: expect.stringContaining('no key') });
});

test('a pasted token is taken as people paste it, and a wrong one is explained and not shown again', async () => {
  const { cluster, paste, user } = await start();
  cluster.known.set('nobody', 'system:anonymous');
  for (const [token, words] of [
    ['', 'That is not a token'],
    ['“pasted”', 'That is not a token'],
    ['mistyped', 'is not one that this cluster accepts'],
    ['nobody', 'is not one that this cluster accepts'],
    [new UnsecuredJWT({ email: 'late', exp: 1 }).encode(), 'has expired'],
    ['x'.repeat(24_001), 'longer than 24000 characters'],
    ['x'.repeat(50_000), 'longer than 24000 characters'],
  ]) {
    const { body } = await paste(token, PLACE);
    expect([body, await user()]).toEqual([expect.stringContaining(words), 401]);
    expect(body).toContain(`action="/login?next=${encodeURIComponent(PLACE)}"`);
    expect(body).not.toContain('mistyped');
  }
  const longest = randomBytes(18_000).toString('base64url');
  cluster.known.set(longest, 'robot');
  for (const token of [' pasted\r\n', 'Bearer pasted', 'Authorization: Bearer pas ted'])
    expect([(await paste(token)).status, await user()]).toEqual([200, 'robot']);
  expect([(await paste(longest)).status, await user()]).toEqual([200, 'robot']);
});

test('nobody is sent to another site', async () => {
  const { url, visitor, paste } = await start();
  await paste('pasted');
  const places = [
    'https://example.invalid/',
    '//example.invalid',
    '/\\example.invalid',
    '/.//example.invalid',
    'javascript:1',
  ];
  const ledTo = async (next) => (await visitor.send(`${url}/login?next=${encodeURIComponent(next)}`)).headers.location;
  for (const next of [...places, `/?${'x'.repeat(3000)}`]) expect(await ledTo(next)).toBe('/');
  expect(await ledTo('/?q="é\r\nb: c#d')).toBe('/?q=%22%C3%A9b:%20c');
});

test('a request from another origin does nothing, although it has the cookie', async () => {
  const { url, visitor, cluster, paste, user } = await start();
  await paste('pasted');
  cluster.calls.length = 0;
  for (const path of ['/api/rollouts/shop/web', '/logout', '/login']) {
    for (const headers of [{ origin: 'http://127.0.0.1:1' }, { origin: 'null' }, {}])
      expect((await visitor.send(url + path, { method: 'POST', headers })).status).toBe(403);
  }
  for (const headers of [
    { origin: 'http://127.0.0.1:1' },
    { 'sec-fetch-site': 'same-site', 'sec-fetch-dest': 'script' },
  ])
    expect((await visitor.send(`${url}/api/rollouts`, { headers })).status).toBe(403);
  expect([cluster.calls, await user()]).toEqual([[], 'robot']);
  const link = await visitor.send(url + PLACE, {
    headers: { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' },
  });
  expect([link.status, link.headers['content-security-policy']]).toEqual([
    200,
    expect.stringContaining("frame-ancestors 'none'"),
  ]);
});

test('a provider’s answer counts only in the browser that asked for it, and only once', async () => {
  const { url, visitor, user } = await start();
  await visitor.signIn(url, 'viewer');
  const atProvider = (await visitor.send(`${url}/login/oidc`)).headers.location;
  const callback = (await visitor.send(atProvider)).headers.location;
  const other = new Visitor();
  await other.send(`${url}/login/oidc`);
  expect([(await other.open(callback)).status, await user(other)]).toEqual([400, 401]);
  expect([(await visitor.open(callback)).status, (await visitor.open(callback)).status]).toEqual([200, 400]);
});

test.for([
  ['barred', () => ({}), /did not sign you in: access_denied \(&#60;b&#62;not assigned.*ask for access/],
  ['stranger', () => ({}), /knows you, but the cluster does not accept its ID token/],
  ['viewer', () => ({ clientSecretFile: tempFile('wrong') }), /invalid_client.*check the ID and the secret/],
])('a sign-in of %s that fails says why: %#', async ([name, changes, words]) => {
  const { url, visitor, user } = await start({}, changes());
  expect([(await visitor.signIn(url, name)).body, await user()]).toEqual([expect.stringMatching(words), 401]);
});

test('several tabs can sign in at once, and sign-ins that are given up do not pile up', async () => {
  const { url, visitor } = await start();
  const tabs = [];
  for (let tab = 0; tab < 8; tab++)
    tabs.push((await visitor.send(`${url}/login/oidc?next=/?q=${tab}`)).headers.location);
  expect(visitor.jar(url).size).toBe(5);
  expect((await visitor.submit((await visitor.open(tabs[6])).url, { name: 'viewer' })).url).toBe(`${url}/?q=6`);
  expect((await visitor.open(tabs[7])).url).toBe(`${url}/?q=7`);
});

test.for([
  ['', 'this is not a pod, so pass --api-server'],
  ['--url=http://sluice.example.com', 'starts with https://'],
  ['--api-server=https://127.0.0.1 --oidc-only', 'OIDC needs all of'],
])('serve-dashboard %s is refused with the remedy', async ([flags, words]) => {
  const args = ['dist/cli/main.js', 'serve-dashboard', '--key-file=key', ...flags.split(' ').filter(Boolean)];
  await expect(run(process.execPath, args, { env: {} })).rejects.toThrow(words);
});

test('a provider that cannot be trusted is named, and tokens still work', async () => {
  const { url, visitor, paste, user } = await start({}, { caFile: undefined });
  expect((await visitor.open(`${url}/login/oidc`)).body).toMatch(
    /cannot use the provider at https:.*self.signed certificate/,
  );
  await paste('pasted');
  expect(await user()).toBe('robot');
});

test('under https the cookie is for that host and TLS alone, and with no URL only loopback may sign in', async () => {
  const { url, visitor, restart, paste } = await start({ url: new URL('https://sluice.example.com') });
  const form = { origin: 'https://sluice.example.com', 'content-type': 'application/x-www-form-urlencoded' };
  const { headers } = await visitor.send(`${url}/login`, { method: 'POST', headers: form, body: 'token=pasted' });
  expect(headers['set-cookie']).toEqual([
    expect.stringMatching(/^__Host-.*; Path=\/; HttpOnly; Secure; SameSite=Lax$/),
  ]);
  await restart({ url: undefined, oidc: undefined });
  const { body } = await visitor.send(`${url}/login`, { headers: { host: 'sluice.example.com' } });
  expect([body.includes('set dashboard.url'), body.includes('<form')]).toEqual([true, false]);
  expect((await paste('pasted')).status).toBe(200);
});
