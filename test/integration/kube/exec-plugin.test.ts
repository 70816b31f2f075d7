// A kubeconfig's credential plugin, under the built command and under a client with many requests in flight.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../../src/kube/client.ts';
import { selfSigned } from '../../lab/harness/credentials.ts';
import { listen } from '../../lab/harness/http.ts';
import { run } from '../../lab/harness/run.ts';
import { tempFile, until } from './mock-server.ts';

const apiVersion = 'client.authentication.k8s.io/v1';
const tls = selfSigned(['127.0.0.1']);
const POD = { apiVersion: 'v1', kind: 'Pod', namespace: 'shop', name: 'web' };
const answer = (status) => `cat <<END\n${JSON.stringify({ apiVersion, kind: 'ExecCredential', status })}\nEND`;
/** Its token has the number of its run. */
const COUNTING = answer({ token: 'token-$RUN' });

/** An API server with no Rollouts, and a kubeconfig with the shell script as its plugin, beside it. */
async function cluster(script: string, exec = {}, user = {}) {
  const [callers, refused] = [[], new Set()];
  const server = createServer(
    { ...tls, ca: tls.cert, requestCert: true, rejectUnauthorized: false },
    (request, response) => {
      const caller = request.socket.authorized ? 'certificate' : request.headers.authorization;
      callers.push(caller);
      if (refused.has(caller)) return void response.writeHead(401).end('{}');
      if (request.url.includes('watch=true')) return;
      const resources = [{ name: 'rollouts', kind: 'Rollout', namespaced: true }];
      response.end(JSON.stringify({ resources, items: [], metadata: { resourceVersion: '1' } }));
    },
  );
  const url = `https://127.0.0.1:${await listen(server, '127.0.0.1')}`;
  onTestFinished(() => server.close().closeAllConnections());
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'shop' } }];
  const plugin = { apiVersion, command: './plugin', interactiveMode: 'IfAvailable', ...exec };
  const kubeconfig = tempFile(
    JSON.stringify({
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
      clusters: [{ name: 'c', cluster: { server: url, 'certificate-authority-data': btoa(tls.cert), extensions } }],
      users: [{ name: 'u', user: { exec: plugin, ...user } }],
    }),
  );
  const file = (name) => join(dirname(kubeconfig), name);
  const preamble = `#!/bin/sh\ncd "\${0%/*}"\nprintf '%s\\n' "$KUBERNETES_EXEC_INFO" >>runs\nRUN=$(wc -l <runs)\n`;
  writeFileSync(file('plugin'), preamble + script, { mode: 0o755 });
  const command = (line) => [process.execPath, 'dist/cli/main.js', ...line.split(' '), '--kubeconfig', kubeconfig];
  return {
    url,
    callers,
    refused,
    file,
    command,
    sluice: (line) => run(process.execPath, command(line).slice(1), { allowFailure: true }),
    client: () => connect({ kubeconfig, fieldManager: 'tester' }),
    runs: () =>
      (existsSync(file('runs')) ? readFileSync(file('runs'), 'utf8').trim().split('\n') : []).map((line) =>
        JSON.parse(line),
      ),
  };
}

test('a plugin gets its arguments, its environment and the cluster, and what it says is shown', async () => {
  const exec = { args: ['ABCD'], env: [{ name: 'SITE', value: 'example.com' }], provideClusterInfo: true };
  const { sluice, runs, callers, url } = await cluster(`echo "Enter $1 at $SITE" >&2\n${COUNTING}`, exec);
  expect(await sluice('list')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^Enter ABCD at example.com\n/),
  });
  const known = { server: url, 'certificate-authority-data': btoa(tls.cert), config: { audience: 'shop' } };
  expect(runs()).toEqual([{ apiVersion, kind: 'ExecCredential', spec: { interactive: false, cluster: known } }]);
  expect(new Set(callers)).toEqual(new Set(['Bearer token-1']));
});

test.for([
  ['IfAvailable', true, 'Bearer typed'],
  ['Never', false, 'Bearer nothing'],
])('at a terminal, a plugin with interactiveMode %s may ask: %s', async ([interactiveMode, interactive, caller]) => {
  const script = `read -r CODE\n${answer({ token: '${CODE:-nothing}' })}`;
  const { command, runs, callers } = await cluster(script, { interactiveMode });
  const line = command('list').map((word) => `'${word}'`);
  await run('script', ['--quiet', '--return', '--command', line.join(' '), '/dev/null'], { input: 'typed\n' });
  expect([runs().map(({ spec }) => spec), callers[0]]).toEqual([[{ interactive }], caller]);
});

test('a wait with --timeout ends although the login never does', async () => {
  const { sluice } = await cluster('exec sleep 600');
  const { code, stderr } = await sluice('status web --wait --timeout 1s');
  expect([code === 0, stderr]).toEqual([false, expect.stringContaining('timed out')]);
});

test('requests in flight share one run, which may take longer than a request may', async () => {
  const { client, runs, file, callers } = await cluster(`until [ -e done ]; do sleep 0.02; done\n${COUNTING}`);
  const connected = await client();
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const requests = Promise.all(Array.from({ length: 8 }, () => connected.get(POD)));
  await until(() => expect(runs()).not.toEqual([]));
  vi.advanceTimersByTime(300_000);
  writeFileSync(file('done'), '');
  await requests;
  expect([runs().length, callers]).toEqual([1, Array(8).fill('Bearer token-1')]);
});

test('a credential with no end is kept until it is refused, and then replaced once', async () => {
  const { client, runs, refused } = await cluster(COUNTING);
  const connected = await client();
  await connected.get(POD);
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  vi.advanceTimersByTime(86_400_000);
  await connected.get(POD);
  expect(runs()).toHaveLength(1);
  refused.add('Bearer token-1');
  await Promise.allSettled([1, 2, 3].map(() => connected.get(POD).catch(() => connected.get(POD))));
  await connected.get(POD);
  expect(runs()).toHaveLength(2);
});

test('a credential that has ended is not used again', async () => {
  const { client, callers } = await cluster(
    answer({ token: 'token-$RUN', expirationTimestamp: '2020-01-01T00:00:00Z' }),
  );
  const connected = await client();
  await connected.get(POD);
  await connected.get(POD);
  expect(callers).toEqual(['Bearer token-1', 'Bearer token-2']);
});

test.for([
  ['a plugin’s certificate', answer({ clientCertificateData: tls.cert, clientKeyData: tls.key }), {}, 'certificate'],
  ['a token in the file, and not the plugin’s', 'exit 1', { token: 'written' }, 'Bearer written'],
])('the server sees %s', async ([, script, user, caller]) => {
  const { client, callers } = await cluster(script, {}, user);
  await (await client()).get(POD);
  expect(callers).toEqual([caller]);
});

test.for([
  ['exit 3', {}, /plugin ended with exit code 3; see what it printed/],
  ['echo secret', {}, /plugin printed no ExecCredential with a token, or a certificate and key; check its args$/],
  [COUNTING, { command: 'no-such-plugin', installHint: 'Ask the platform team.' }, /was not found; Ask the platform/],
  [COUNTING, { command: './config' }, /config cannot be run \(EACCES\)/],
  [COUNTING, { interactiveMode: 'Always' }, /plugin needs a terminal/],
  [COUNTING, { apiVersion: `${apiVersion}beta1` }, /answered in client.authentication.k8s.io\/v1; make that its/],
  [COUNTING, { apiVersion: `${apiVersion}alpha1` }, /has a wrong exec.apiVersion/],
])('a plugin that fails is explained, and nothing is sent: %#', async ([script, exec, message]) => {
  const { client, callers } = await cluster(script, exec);
  await expect(client().then((connected) => connected.get(POD))).rejects.toThrow(message);
  expect(callers).toEqual([]);
});
