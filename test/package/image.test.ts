import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { beforeEach, expect, inject, test } from 'vitest';
import { listen } from '../lab/harness/http.ts';
import { deployment, startLab, until } from '../lab/harness/index.ts';
import { run } from '../lab/harness/run.ts';
import { bind, rollout } from '../lab/release.ts';
import { buildImage, type Image } from './buildah.ts';
import { expectDashboard } from './dashboard.ts';

const { folder, source } = inject('artifacts');
const output = async ([program, ...args]: string[], input?: string) => (await run(program, args, { input })).stdout;
let built: Promise<Image> | undefined;
let image: Image;

beforeEach(async ({ skip }) => {
  if (process.getuid?.() !== 0 || spawnSync('buildah', ['--version']).error) {
    const note = 'the image is built with buildah, as root';
    if (process.env.CI === 'true') throw new Error(note);
    skip(note);
  }
  image = await (built ??= buildImage(source, join(folder, 'image')));
}, 600_000);

async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server, '127.0.0.1');
  await once(server.close(), 'close');
  return port;
}

test('its user is a number, is not root, and can write nowhere', async () => {
  expect(image.user).toMatch(/^[1-9]\d*(:\d+)?$/);
  const uid = image.user.split(':')[0];
  expect(await output(image.exec('node', '-p', 'process.getuid()'))).toBe(`${uid}\n`);
  const writable = ['!', '-type', 'l', '(', '-uid', uid, '-o', '-perm', '-o+w', ')'];
  expect(await output(['find', image.root, ...writable])).toBe('');
});

test('it has a bundle with its licences, and only the packages that are read as files', () => {
  expect(readdirSync(join(image.root, 'app/node_modules'))).toEqual(['fengari', 'htm', 'preact', 'sprintf-js']);
  expect(readFileSync(join(image.root, 'app/THIRD-PARTY-LICENSES'), 'utf8')).toContain('node_modules/fastify/LICENSE');
});

test('it runs a bundled provider', async () => {
  const example = readFileSync(join(source, 'examples/canary.yaml'), 'utf8');
  expect(await output([...image.command(), 'plan', '-f', '-'], example)).toContain('canary-weight: "20"');
});

test('in the lab, its controller takes the lead and binds a Rollout, and its dashboard shows it', async (context) => {
  const lab = await startLab({ entry: join(image.root, 'app/dist/cli/main.js'), crds: [] });
  context.onTestFinished(() => lab.stop(), 60_000);
  await lab.installSluice({ values: { replicaCount: 0 } });
  const { stdout: token } = await lab.kubectl(['create', 'token', 'sluice', '-n', 'sluice-system']);
  const kubeconfig = join(folder, 'kubeconfig');
  writeFileSync(kubeconfig, readFileSync(lab.kubeconfig, 'utf8').replace(lab.address.api.token, token.trim()));
  chmodSync(kubeconfig, 0o644);
  const command = image.command('--volume', `${kubeconfig}:/kubeconfig:ro`, '--env', 'KUBECONFIG=/kubeconfig');

  const port = await freePort();
  const flags = `-n sluice-system --bind-address 127.0.0.1 --health-port ${port} --webhook-port ${await freePort()}`;
  const [program, ...args] = [...command, 'controller', '--shutdown-delay-seconds', '0', ...flags.split(' ')];
  const controller = spawn(program, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  context.onTestFinished(() => void controller.kill());
  const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);
  await until('the container to be ready', async () => (await get('/readyz')).ok);
  await until('the container to lead', async () => /^sluice_leader 1$/m.test(await (await get('/metrics')).text()));
  // The API server cannot reach the container, so a pod with the image's files serves the webhooks.
  await lab.installSluice({ values: { replicaCount: 1 } });

  const ns = await lab.namespace();
  await bind(ns, deployment({ replicas: 1 }), rollout({ steps: [{ replicas: 1 }] }));
  await expectDashboard(context, [...command, '-n', ns.name], process.env);
});
