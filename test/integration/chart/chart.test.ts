import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { ensurePromtool } from '../../lab/harness/promtool.ts';
import { run } from '../../lab/harness/run.ts';
import { chartWithout, render, tempFolder } from './render.ts';

const CASES = new URL('alerts.cases.yaml', import.meta.url);
const ruleOf = (objects) => objects.find(({ kind }) => kind === 'PrometheusRule');
const alertsOf = (objects) => ruleOf(objects).spec.groups[0].rules;

test('each alert fires when it should, by promtool, and has a section in the manual', async () => {
  const objects = await render({ prometheusRule: { enabled: true } });
  const cwd = tempFolder();
  writeFileSync(join(cwd, 'rules.yaml'), stringify(ruleOf(objects).spec));
  copyFileSync(CASES, join(cwd, 'cases.yaml'));
  const { stdout } = await run(await ensurePromtool(), ['test', 'rules', 'cases.yaml'], { cwd });
  expect(stdout).toContain('SUCCESS');

  const names = alertsOf(objects).map(({ alert }) => alert);
  const cases = parse(readFileSync(CASES, 'utf8')).tests.flatMap((each) => each.alert_rule_test ?? []);
  expect([...new Set(cases.filter((each) => each.exp_alerts).map((each) => each.alertname))]).toEqual(names);
  expect(readFileSync('docs/alerts.md', 'utf8').match(/(?<=^### )Sluice\w+$/gm)).toEqual(names);
}, 300_000);

test('alerts can be labelled and left out, and a misspelt one is refused', async () => {
  const prometheusRule = { enabled: true, alertLabels: { team: 'shop' }, approvalWaitSeconds: 2_592_000 };
  const alerts = alertsOf(await render({ prometheusRule: { ...prometheusRule, disabled: ['SluiceDown'] } }));
  expect(alerts[0]).toMatchObject({ alert: 'SluiceRefusingWrites', labels: { team: 'shop', severity: 'critical' } });
  expect(alerts.at(-1).expr).toMatch(/> 2592000$/);
  await expect(render({ prometheusRule: { enabled: true, disabled: ['Down'] } })).rejects.toThrow(
    'there is no alert "Down"; use one of SluiceDown, ',
  );
});

test('Helm reads the board as it is written', async () => {
  const board = (await render({ grafanaDashboard: { enabled: true } })).find(({ data }) => data?.['sluice.json']);
  expect(board.metadata.labels.grafana_dashboard).toBe('1');
  expect(JSON.parse(board.data['sluice.json'])).toEqual(parse(readFileSync('charts/sluice/files/board.yaml', 'utf8')));
});

test('what is new is off, and has its defaults under the values of an earlier chart, the same at each render', async () => {
  const oidc = { issuer: 'https://id.example.com', clientId: 'sluice' };
  const dashboard = { enabled: true, url: 'https://sluice.example.com', oidc };
  const values = { prometheusRule: { enabled: true }, grafanaDashboard: { enabled: true }, dashboard };
  const earlier = chartWithout(...Object.keys(values));
  const [reused, fresh, offBefore, off] = await Promise.all([
    render(values, earlier),
    render(values),
    render({}, earlier),
    render({}),
  ]);
  expect([reused, offBefore]).toEqual([fresh, off]);
  expect(JSON.stringify(off)).not.toMatch(/sluice-dashboard|sluice-board|PrometheusRule/);
});

test('the dashboard has no rights and no token, and is not taken for the controller', async () => {
  const affinity = { nodeAffinity: { a: 1 }, podAntiAffinity: { b: 1 } };
  const objects = await render({ dashboard: { enabled: true }, affinity });
  const own = objects.filter(({ metadata }) => metadata.name.startsWith('sluice-dashboard'));
  expect(own.map(({ metadata }) => metadata.labels['app.kubernetes.io/name'])).toEqual(
    Array(5).fill('sluice-dashboard'),
  );
  expect(objects.flatMap(({ subjects = [] }) => subjects).filter(({ name }) => name.includes('dashboard'))).toEqual([]);
  const pod = own.find(({ kind }) => kind === 'Deployment').spec.template.spec;
  expect([pod.automountServiceAccountToken, pod.affinity]).toEqual([false, { nodeAffinity: { a: 1 } }]);
});

test.for([
  [{ url: 'http://sluice.example.com' }, 'so give https://'],
  [{ url: 'https://example.com/sluice' }, 'with no path'],
  [{ oidc: { issuer: 'https://id.example.com', clientId: 'sluice' } }, 'give all of'],
  [{ oidc: { only: true } }, 'give all of'],
])('the dashboard’s values %j are refused', async ([dashboard, words]) => {
  await expect(render({ dashboard: { enabled: true, ...dashboard } })).rejects.toThrow(words);
});
