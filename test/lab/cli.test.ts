// The built command line, run as a user runs it.
import { spawn } from 'node:child_process';
import { chmodSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { deployment, isReady, lab, statefulSet, test } from './harness/shared.ts';
import { ask, bind, main, rollout, sluice, untilClean, untilEnded, untilPaused, untilStatus } from './release.ts';

const app = (options = {}) => deployment({ replicas: 3, preStopSeconds: 0, ...options });
const oneStep = (options = {}) => rollout({ steps: [{ replicas: 1 }], ...options });

function start(ns, line, onTestFinished) {
  const child = spawn(process.execPath, [main, '-n', ns.name, ...line.split(' ')], { env: lab.env });
  onTestFinished(() => void child.kill());
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  return {
    untilPrinted: (pattern) =>
      ns.until(`sluice ${line} to print ${pattern}`, () => output, { accept: (text) => pattern.test(text) }),
    ended: new Promise((resolve) => child.on('close', (code) => resolve({ code, output }))),
  };
}

async function release(ns, version, kind = 'Deployment') {
  await ns.setVersion(version, kind);
  await untilStatus(
    ns,
    `${version} to pause`,
    ({ release }) => release?.pausedAt && release.images[0].endsWith(version),
  );
  await ask(ns, 'approve');
  await untilEnded(ns, 'Succeeded', version);
}

test('a pipeline sets an image, approves, promotes and undoes, and never sees the previous success', async ({ ns }) => {
  await bind(ns, app(), rollout({ style: 'canary', steps: [{ replicas: 1 }, { replicas: 2 }, { replicas: 3 }] }));
  expect(await sluice(ns, 'set image rollout/web app=example/app:v2')).toBe(
    'Deployment web now has app=example/app:v2\n',
  );
  expect(await sluice(ns, 'status web --until paused')).toMatch(/AwaitingApproval .*step 1\/3.*\n$/);

  const shown = await sluice(ns, 'get web');
  expect(shown).toMatch(/^Traffic .* 25% actual \(by ready pods\)$/m);
  expect(shown).toMatch(/^▶ 1 +1 pod +traffic by pods +approval$/m);
  expect(shown).toMatch(/^new \(\w+\) +candidate +1\/1 +example\/app:v2\n└─ web-\S+ +Ready\n1 \(\w+\) +stable +3\/3/m);
  expect(shown).not.toContain('\x1b');

  expect(await sluice(ns, 'approve web')).toMatch(/^approved step 1 /);
  expect(await sluice(ns, 'status web --until paused')).toMatch(/step 2\/3.*\n$/);
  await sluice(ns, 'promote --full web');
  const verdict = JSON.parse(await sluice(ns, 'status web --wait -o json'));
  expect(await ns.pods()).toEqual({ v2: expect.objectContaining({ total: 3, ready: 3 }) });
  expect(verdict).toMatchObject({
    state: 'Released',
    revision: (await ns.get('Rollout', 'web')).status.release.revision,
  });

  expect(await sluice(ns, 'undo web')).toContain('revision 1 (example/app:v1)');
  expect((await untilEnded(ns, 'Succeeded', 'v1')).release.decisions).toMatchObject([{ verb: 'undo' }]);
  await ns.untilPods({ v1: 3 });
  const history = await sluice(ns, 'history web');
  expect(history).toMatch(/^3 +stable +3\/3 +example\/app:v1\n2 +old +0\/0 +example\/app:v2$/m);
  expect(history).toMatch(/ 2 +Succeeded .*approve at step 1 by \S+; promote-full at step 2/);
});

test('undo returns a held Deployment to stable, and then there is nothing to abort', async ({ ns, onTestFinished }) => {
  await bind(ns, app({ replicas: 10 }), oneStep());
  await ns.setVersion('v2');
  const waiting = start(ns, 'status web --wait', onTestFinished);
  await waiting.untilPrinted(/AwaitingApproval/);
  expect((await ns.get('Deployment', 'web')).spec.paused).toBe(true);
  await sluice(ns, 'undo web');
  expect(await waiting.ended).toEqual({ code: 3, output: expect.stringContaining('RolledBack') });
  await untilEnded(ns, 'RolledBack');
  await ns.untilPods({ v1: 10 });
  await untilClean(ns);

  const { metadata } = await ns.get('Rollout', 'web');
  expect(await sluice(ns, 'abort web', 1)).toBe('error: no release is running\n');
  expect((await ns.get('Rollout', 'web')).metadata.annotations).toEqual(metadata.annotations);
});

test('after set image, undo and pause, a server-side apply of other values meets no conflict', async ({ ns }) => {
  const unpaused = oneStep();
  unpaused.spec.strategy.paused = false;
  const sync = (object) =>
    ns.kubectl(['apply', '--server-side', '--field-manager=lab', '-f', '-'], { input: JSON.stringify(object) });
  await bind(ns, app(), unpaused);
  await sluice(ns, 'set image web example/app:v2');
  await sync(app({ version: 'v3' }));
  await untilPaused(ns, 1);
  await sluice(ns, 'undo web');
  await untilEnded(ns, 'RolledBack');
  await sluice(ns, 'pause web');
  await sync(app({ version: 'v4' }));
  await sync(unpaused);
  expect((await untilPaused(ns, 1)).release.images).toEqual(['example/app:v4']);
});

test('status tells a failure, an abort, a timeout and a newer template apart', async ({ ns, onTestFinished }) => {
  const checks = [{ name: 'smoke', periodSeconds: 1, failureThreshold: 1, httpGet: { port: 8080 } }];
  await bind(ns, app(), oneStep({ spec: { checks, onFailure: 'Pause' } }));
  await release(ns, 'v2');
  await ns.setVersion('v3-500');
  expect(await sluice(ns, 'status web --wait', 5)).toMatch(/Failed .*check smoke failed/);
  await sluice(ns, 'abort web');
  expect(await sluice(ns, 'status web --wait', 2)).toMatch(/Aborted .*aborted by/);
  await sluice(ns, 'retry web');
  await untilStatus(ns, 'the check to fail again', ({ message }) => /^step.*check smoke failed/.test(message));
  await sluice(ns, 'skip web');
  await untilPaused(ns, 1);

  const waiting = start(ns, 'status web --wait', onTestFinished);
  await sluice(ns, 'status web --timeout 1s', 4);
  await waiting.untilPrinted(/AwaitingApproval/);
  await ns.setVersion('v4');
  expect(await waiting.ended).toEqual({ code: 3, output: expect.stringContaining('Superseded') });
});

test('a paused StatefulSet release resumes, and undo reaches any kept revision', async ({ ns, onTestFinished }) => {
  const steps = [{ replicas: 1, pause: { duration: 0 } }];
  await bind(ns, statefulSet({ replicas: 2, preStopSeconds: 0 }), rollout({ kind: 'StatefulSet', steps }));
  const watching = start(ns, 'get web --watch', onTestFinished);
  await sluice(ns, 'pause web');
  await ns.setVersion('v2', 'StatefulSet');
  await watching.untilPrinted(/State +Paused/);
  await sluice(ns, 'resume web');
  await watching.untilPrinted(/^2 \(\S+\) +stable +2\/2 +example\/app:v2$/m);
  await ns.setVersion('v3', 'StatefulSet');
  await untilEnded(ns, 'Succeeded', 'v3');

  await ns.patch('Rollout', 'web', { spec: { strategy: { canary: { steps: [{ replicas: 1 }] } } } });
  await sluice(ns, 'undo web --to-revision 1');
  await untilEnded(ns, 'Succeeded', 'v1');
  await ns.untilPods({ v1: 2 });
});

test('restart replaces every pod within maxUnavailable and a disruption budget', async ({ ns, onTestFinished }) => {
  const budget = { selector: { matchLabels: { app: 'web' } }, minAvailable: 4 };
  const strategy = { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 1 } };
  const pdb = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'web' }, spec: budget };
  await bind(ns, pdb, app({ replicas: 4, spec: { strategy } }), oneStep());
  const before = (await ns.untilPods({ v1: 4 })).v1.names;
  await ns.watch('Pod', (pods) => {
    expect(pods.filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp).length).toBeGreaterThanOrEqual(3);
  });
  const restarting = start(ns, 'restart web', onTestFinished);
  await restarting.untilPrinted(/waiting to evict web-\S+: .*disruption budget/);
  const letStart = await ns.holdReadiness('v1');
  await ns.remove('policy/v1/PodDisruptionBudget', 'web');
  await restarting.untilPrinted(/evicted web-\S+\n(.*\n)*waiting for pod web-/);
  await letStart();
  expect(await restarting.ended).toEqual({ code: 0, output: expect.stringMatching(/pods restarted: 4\n$/) });
  const { v1 } = await ns.pods();
  expect([v1.ready, v1.names.filter((name) => before.includes(name))]).toEqual([4, []]);
  expect((await ns.get('Rollout', 'web')).status.release).toBeUndefined();
});

test('list shows a workload that is down, diff what is not an image, and status a pause that has a note', async ({
  ns,
}) => {
  const version = (value) =>
    app({
      replicas: 1,
      spec: { strategy: { type: 'Recreate' } },
      podSpec: { initContainers: [{ name: 'migrate', image: 'example/migrate:1', env: [{ name: 'TO', value }] }] },
    });
  await bind(ns, version('7'), oneStep());
  const [pod] = (await ns.untilPods({ v1: 1 })).v1.names;
  await ns.setReady(pod, false);
  await ns.until('Kubernetes to count it', async () => !(await ns.get('Deployment', 'web')).status.readyReplicas);
  expect(await sluice(ns, 'list')).toMatch(/^web .* Down .* 0\/1 +\d+s +0 of 1 pods are ready/m);
  await ns.setReady(pod, true);

  await ns.apply(version('8'));
  await untilPaused(ns, 1);
  expect(await sluice(ns, 'diff web')).toMatch(
    /^--- revision 1 \(stable.*\n.*candidate.*\n\nPod template\n +initContainers\[migrate].env\[TO].value\n +- 7\n +\+ 8\n$/,
  );
  await sluice(ns, 'pause web');
  expect(await sluice(ns, 'status web --until paused --timeout 1m')).toMatch(/^Paused .*paused \(.*\)\n$/m);
});

test('a terminal gets colours unless NO_COLOR is set', async ({ ns }) => {
  await bind(ns, app({ replicas: 1 }), oneStep());
  const args = ['--import', 'data:text/javascript,process.stdout.isTTY=true', main, 'list', '-n', ns.name];
  const list = async (NO_COLOR) => (await lab.run(process.execPath, args, { env: { TERM: 'xterm', NO_COLOR } })).stdout;
  expect(await list('')).toContain('\x1b[32mHealthy');
  expect(await list('1')).toContain('  Healthy  ');
});

test('as a kubectl plugin it needs only rights in one namespace', async ({ ns, onTestFinished }) => {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-plugin-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // This is what npm does with the package's `bin`.
  chmodSync(main, 0o755);
  for (const name of ['kubectl-sluice', 'kubectl_complete-sluice']) symlinkSync(main, join(folder, name));
  await bind(ns, app(), oneStep());
  await ns.kubectl(['create', 'rolebinding', 'viewer', '--clusterrole=view', `--serviceaccount=${ns.name}:default`]);
  const config = parse(readFileSync(lab.kubeconfig, 'utf8'));
  config.users[0].user = { token: (await ns.kubectl(['create', 'token', 'default'])).stdout.trim() };
  config.contexts[0].context.namespace = ns.name;
  writeFileSync(join(folder, 'config'), JSON.stringify(config));
  const env = { PATH: folder + delimiter + lab.env.PATH, KUBECONFIG: join(folder, 'config') };
  const kubectl = (...args) => lab.kubectl(args, { env, allowFailure: true });

  expect((await kubectl('sluice', '--help')).stdout).toMatch(/^Usage: kubectl sluice /);
  expect((await kubectl('sluice', 'list')).stdout).toMatch(/^NAME .*\nweb +Deployment\/web +Partition +Healthy +-\/1 /);
  expect(parse((await kubectl('sluice', 'get', 'web', '-o', 'yaml')).stdout).revisions[0].pods).toHaveLength(3);
  expect((await kubectl('__complete', 'sluice', 'get', 'w')).stdout).toMatch(/^web\n/);
  expect(await kubectl('sluice', 'list', '-A')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /^error: user \S+ may not list rollouts across the cluster; name one namespace, or ask/,
    ),
  });
  expect((await kubectl('sluice', 'unfreeze')).stderr).toMatch(
    /; ask an administrator for the ClusterRole sluice-freezer/,
  );
  const everywhere = JSON.parse(await sluice(ns, 'list -A -o json'));
  expect(everywhere).toContainEqual(expect.objectContaining({ namespace: ns.name, name: 'web' }));
});
