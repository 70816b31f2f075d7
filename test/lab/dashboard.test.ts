import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openBrowser } from '../integration/dashboard/browser.ts';
import { deployment, ingress, lab, repository, service, test } from './harness/shared.ts';
import { ask, bind, rollout, untilEnded, untilPaused } from './release.ts';

test('a release is started, followed and steered from the page', async ({ ns, skip, onTestFinished }) => {
  const steps = [20, 40, 60].map((weight) => ({ replicas: 1, traffic: `${weight}%` }));
  const checks = [{ name: 'smoke', periodSeconds: 1, httpGet: { port: 8080 } }];
  const trafficRoutings = [{ service: 'web', gracePeriodSeconds: 0, ingress: { name: 'web' } }];
  const objects = [deployment({ replicas: 3, preStopSeconds: 0 }), service(), ingress(ns)];
  const args = [join(repository, 'dist/cli/main.js'), 'dashboard', '--port', '0', '-n', ns.name];
  const server = spawn(process.execPath, args, { env: lab.env, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void server.kill());
  const [[line], { page, faults }] = await Promise.all([
    once(server.stdout.setEncoding('utf8'), 'data'),
    openBrowser({ skip, onTestFinished }),
  ]);
  expect(line).toMatch(/^Sluice dashboard: http:\/\/127\.0\.0\.1:\d+\/[\w-]{32}\/\n$/);
  const button = (name) => page.getByRole('button', { name, exact: true });
  const sees = (text) => page.getByText(text).first().waitFor();
  const region = (name) => page.getByRole('region', { name, exact: true });
  const stored = async () => (await ns.get('Rollout', 'web')).status.release;

  await page.goto(line.trim().split(' ').at(-1));
  await sees('No Rollouts here');
  await bind(ns, ...objects, rollout({ steps, trafficRoutings, spec: { checks } }));
  await page.getByRole('link', { name: 'web' }).press('Enter');

  await button('Set image').press('Enter');
  await page.getByLabel('app', { exact: true }).fill('example/app:v2');
  await page.keyboard.press('Enter');
  await sees('step 1/3: waiting for approval');
  expect(await page.getByRole('group', { name: 'Traffic' }).innerText()).toMatch(
    /80% stable\s+as routed\s+candidate 20%/,
  );
  await region('Changes').getByText('example/app:v2').waitFor();
  await page.getByRole('article', { name: 'Revision 2' }).getByText('1 of 1 ready').waitFor();
  await page.getByRole('article', { name: 'Check smoke' }).getByText('Passed').waitFor();
  await button('Approve').click();
  await sees('step 2/3: waiting for approval');

  // Someone else moves the release on while the question about step 2 is open.
  await button('Promote').click();
  await ask(ns, 'approve');
  await untilPaused(ns, 3);
  await sees('step 3/3: waiting for approval');
  await button('Promote fully').click();
  await sees('the release has moved on, so nothing was done');
  await button('Cancel').click();
  expect((await stored()).decisions.map(({ verb }) => verb)).toEqual(['approve', 'approve']);

  await button('Abort').click();
  await button('Abort release').click();
  await sees(/^Aborted by \S+ at step 3, with 60% of traffic/);
  await page.getByRole('img', { name: /^Shares in turn: 0%, 20%, 40%, 60%, 0%$/ }).waitFor();
  expect((await region('Timeline').innerText()).match(/aborted/gi)).toHaveLength(1);
  await button('Retry').click();
  await sees('step 1/3: waiting for approval');
  await button('Go back to revision 1').click();
  await button('Go back').click();
  await untilEnded(ns, 'RolledBack');
  await region('Releases').getByText('Rolled back').waitFor();
  await region('Releases').getByRole('link').first().click();
  await region('Timeline')
    .getByText(/^\S+ went back$/)
    .waitFor();
  await ns.untilPods({ v1: 3 });
  expect(faults).toEqual([]);
});
