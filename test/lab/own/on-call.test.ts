// The shared dashboard, the alerts and the board, in a cluster whose API server trusts an OIDC provider.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { parse } from 'yaml';
import { openBrowser } from '../../integration/dashboard/browser.ts';
import { CLIENT, startProvider } from '../../integration/login/provider.ts';
import { Visitor } from '../../integration/login/visitor.ts';
import { addonHost } from '../harness/cluster/settings.ts';
import { selfSigned } from '../harness/credentials.ts';
import { deployment, ingress, ownLab, service, until } from '../harness/own.ts';
import { ensureTool } from '../harness/tools.ts';
import { approve, ask, bind, rollout, untilEnded, untilPaused } from '../release.ts';

const [ISSUER_PORT, NOTICE_PORT] = [7443, 7001];
const issuer = `https://${addonHost}:${ISSUER_PORT}`;
const prometheus = `${addonHost}:9091`;
const tls = selfSigned(['127.0.0.1', addonHost]);
const { lab, test } = await ownLab({ crds: [], oidc: { issuer, clientId: CLIENT.id, ca: tls.cert } });
const provider = await startProvider({ tls, issuer, dashboard: lab.url });
afterAll(provider.close);

const system = lab.in('sluice-system');
const steps = [20, 40, 60].map((weight) => ({ replicas: 1, traffic: `${weight}%` }));
const trafficRoutings = [{ service: 'web', gracePeriodSeconds: 0, ingress: { name: 'web' } }];
const podsOf = (name) => system.list('Pod', `app.kubernetes.io/name=${name}`);
const objectsOf = (ns, spec = {}) => [
  deployment({ replicas: 2, preStopSeconds: 0 }),
  service(),
  ingress(ns),
  rollout({ steps, trafficRoutings, spec }),
];

function binding(role, kind, name) {
  const apiGroup = 'rbac.authorization.k8s.io';
  return {
    apiVersion: `${apiGroup}/v1`,
    kind: 'RoleBinding',
    metadata: { name: `${role}-${name}` },
    roleRef: { apiGroup, kind: 'ClusterRole', name: role },
    subjects: [{ kind, name }],
  };
}

async function startPrometheus() {
  const [{ status }] = await podsOf('sluice');
  const scrape = {
    job_name: 'sluice',
    honor_labels: true,
    static_configs: [{ targets: [`${status.podIP}:8081`], labels: { namespace: 'sluice-system' } }],
  };
  const config = join(lab.folder, 'prometheus.json');
  writeFileSync(config, JSON.stringify({ global: { scrape_interval: '500ms' }, scrape_configs: [scrape] }));
  const flags = [
    `--config.file=${config}`,
    `--storage.tsdb.path=${lab.folder}/scratch/board`,
    `--web.listen-address=${prometheus}`,
  ];
  await lab.control('launch', 'prometheus', await ensureTool('prometheus'), flags);
}

async function query(text) {
  const { error, data } = JSON.parse(
    (await lab.fetch(`http://${prometheus}/api/v1/query?query=${encodeURIComponent(text)}`)).body,
  );
  if (error) throw new Error(`${error} in ${text}`);
  return data.result;
}

beforeAll(async () => {
  await lab.serve(provider.handler, ISSUER_PORT, tls);
  await lab.namespace('sluice-system');
  const stringData = { secret: CLIENT.secret, ca: tls.cert };
  await system.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'oidc' }, stringData });
  const [clientSecret, ca] = Object.keys(stringData).map((key) => ({ secretName: 'oidc', key }));
  const oidc = { issuer, clientId: CLIENT.id, clientSecret, ca, scopes: ['email', 'groups'] };
  const dashboard = { enabled: true, url: lab.url, oidc };
  await lab.installSluice({ values: { replicaCount: 1, dashboard, grafanaDashboard: { enabled: true } } });
  await startPrometheus();
  await system.apply(ingress(system, { service: 'sluice-dashboard', host: '' }));
  const visitor = new Visitor();
  // The API server looks for its provider every ten seconds.
  await until('a sign-in to be accepted', async () => {
    visitor.jars.clear();
    return (await visitor.signIn(lab.url, 'nobody')).status === 200;
  });
});

test('people act with their own rights, under their own names, on whichever replica', async ({
  ns,
  skip,
  onTestFinished,
}) => {
  const notices = [];
  const receiver = await lab.serve(async (request, response) => {
    notices.push(JSON.parse(Buffer.concat(await request.toArray()).toString()));
    response.end();
  }, NOTICE_PORT);
  onTestFinished(receiver.close);
  await ns.apply(
    binding('edit', 'User', 'editor@example.com'),
    binding('view', 'Group', 'approvers'),
    binding('sluice-approver', 'Group', 'approvers'),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'viewer' } },
    binding('view', 'ServiceAccount', 'viewer'),
  );
  await bind(ns, ...objectsOf(ns, { approvals: { restricted: true }, notifications: [{ name: 'team' }] }));
  await ns.setVersion('v2');
  const [{ release }, { page, faults }] = await Promise.all([
    untilPaused(ns, 1),
    openBrowser({ skip, onTestFinished }, { ignoreHTTPSErrors: true }),
  ]);
  const path = `${lab.url}/api/rollouts/${ns.name}/web`;
  const act = (visitor, verb, turn, origin = lab.url) =>
    visitor.send(path, {
      method: 'POST',
      headers: { origin, 'content-type': 'application/json' },
      body: JSON.stringify({ verb, turn }),
    });

  const [editor, viewer, outsider] = [new Visitor(), new Visitor(), new Visitor()];
  await editor.signIn(lab.url, 'editor');
  await outsider.signIn(lab.url, 'outsider');
  await viewer.submit(`${lab.url}/login`, { token: (await ns.kubectl(['create', 'token', 'viewer'])).stdout });
  for (const visitor of [editor, viewer, editor, viewer])
    await until('the Rollout to be shown', async () => (await visitor.send(path)).body.includes('example/app:v2'));
  // Others are looking at it through both replicas just now.
  for (const url of [path, path, `${path}/diff`, `${lab.url}/api/rollouts?namespace=${ns.name}`]) {
    const answer = await until('an answer', () => outsider.send(url), { accept: ({ status }) => status !== 204 });
    expect(answer).toMatchObject({ status: 403, body: expect.stringContaining('outsider@example.com') });
  }
  expect((await act(viewer, 'abort', release.turn)).status).toBe(403);
  expect((await act(editor, 'approve', release.turn)).body).toMatch(/editor@example.com.*approve/);
  expect((await act(editor, 'abort', release.turn, 'http://127.0.0.1:1')).status).toBe(403);

  const link = `${lab.url}/?rollout=${ns.name}/web&release=${release.id}`;
  await until('the notice', () => notices.find(({ event }) => event === 'Waiting')?.url, { equals: link });
  await page.goto(link);
  await page.getByRole('link', { name: /^Sign in with/ }).click();
  await page.getByLabel('Name').fill('approver');
  await page.keyboard.press('Enter');
  await page.getByText('approver@example.com').first().waitFor();
  await page.getByRole('button', { name: 'Approve', exact: true }).click();
  const { turn } = (await untilPaused(ns, 2)).release;

  expect((await act(editor, 'abort', turn)).status).toBe(200);
  expect((await untilEnded(ns, 'Aborted')).release.decisions).toMatchObject([
    { verb: 'approve', by: 'approver@example.com' },
    { verb: 'abort', by: 'editor@example.com' },
  ]);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByText('You have signed out.').waitFor();

  // An open page goes when the ID token ends and the provider no longer knows the person, and keeps its place.
  provider.settings.idTokenSeconds = 5;
  await page.goto(link);
  await page.getByRole('link', { name: /^Sign in with/ }).click();
  await page.getByText('approver@example.com').first().waitFor();
  let departures = 0;
  // The way out is slower than the page's own requests, which are refused meanwhile.
  await page.route(/\/login\?next=/, async (route) => {
    if (route.request().method() === 'GET' && departures++ === 0)
      for (let count = 0; count < 2; count++) await page.waitForResponse((response) => response.status() === 401);
    await route.continue();
  });
  await page.context().clearCookies({ name: /^_session/ });
  await page.getByText('Your session has ended').waitFor();
  expect(departures).toBeLessThan(2);
  expect(await page.content()).not.toContain('example/app');
  await page.getByLabel(/Kubernetes token/).fill((await ns.kubectl(['create', 'token', 'viewer'])).stdout.trim());
  await page.keyboard.press('Enter');
  await page.getByText(`system:serviceaccount:${ns.name}:viewer`).first().waitFor();
  expect([new URL(page.url()).searchParams.get('rollout'), faults]).toEqual([`${ns.name}/web`, []]);

  const pods = await podsOf('sluice-dashboard');
  for (const { metadata } of pods) {
    const headers = { cookie: [...editor.jar(lab.url)].map((pair) => pair.join('=')).join('; ') };
    expect((await lab.sluicePod(metadata.name).fetch('http', '/api/session', { headers })).body).toContain('editor@');
  }
  expect(pods).toHaveLength(2);
});

test('the dashboard’s account may do no more than any other, and a blanked key signs everybody out', async () => {
  const rightsOf = async (name) =>
    (await lab.kubectl(['auth', 'can-i', '--list', `--as=system:serviceaccount:sluice-system:${name}`])).stdout
      .split('\n')
      .sort();
  expect(await rightsOf('sluice-dashboard')).toEqual(await rightsOf('default'));
  const { data } = await system.get('Secret', 'sluice-dashboard-key');
  const visitor = new Visitor();
  provider.settings.idTokenSeconds = 3600;
  await visitor.signIn(lab.url, 'editor');
  const status = async () => (await visitor.send(`${lab.url}/api/session`)).status;
  expect(await status()).toBe(200);
  await system.patch('Secret', 'sluice-dashboard-key', { data: null });
  await until(
    'a new key',
    async () => ![undefined, data.key].includes((await system.get('Secret', 'sluice-dashboard-key')).data?.key),
  );
  await until('the session to end', status, { equals: 401 });
});

test('every query of the board has a result, and the alerts see what Sluice and the API server report', async ({
  ns,
}) => {
  await until('the first scrape', async () => (await query('sluice_leader')).length > 0);
  const others = await Promise.all([lab.namespace(), lab.namespace()]);
  const [aborted, blocked] = others;
  await Promise.all([ns, ...others].map((each) => bind(each, ...objectsOf(each))));
  await blocked.remove('Ingress', 'web');
  await Promise.all([ns, ...others].map((each) => each.setVersion('v2')));
  await Promise.all([approve(ns, 1), untilPaused(aborted, 1).then(() => ask(aborted, 'abort'))]);
  await untilPaused(ns, 2);

  const { panels, templating } = JSON.parse((await system.get('ConfigMap', 'sluice-board')).data['sluice.json']);
  const chosen = `(${[ns, ...others].map(({ name }) => name).join('|')})`;
  const valuesOf = async ({ expr }) => {
    const result = await query(expr.replaceAll('$namespace', chosen).replaceAll('$__rate_interval', '1m'));
    return result.map(({ value }) => Number(value[1]));
  };
  const expected = { Leaders: [1], Releasing: [2], Stalled: [1], Aborted: [1], 'Stalled or aborted': [1, 1] };
  for (const { title, targets } of panels) {
    const accept = (values) => values.length > 0 && values.every(Number.isFinite);
    for (const target of targets)
      await until(title, () => valuesOf(target), expected[title] ? { equals: expected[title] } : { accept });
  }
  await until('the share', () => valuesOf({ expr: `sluice_rollout_traffic_ratio{namespace="${ns.name}"}` }), {
    equals: [0.4],
  });
  const [, series, label] = /^label_values\((\w+), (\w+)\)$/.exec(templating.list[1].query);
  expect((await query(series)).map(({ metric }) => metric[label])).toContain(ns.name);

  const rendered = await lab.helm([
    'template',
    'sluice',
    'charts/sluice',
    '-n',
    'sluice-system',
    '-s',
    'templates/monitoring.yaml',
    '--kube-version=1.34.0',
    '--set',
    'prometheusRule.enabled=true,prometheusRule.approvalWaitSeconds=1',
  ]);
  const { rules } = parse(rendered.stdout).spec.groups[0];
  const active = async () => {
    const results = await Promise.all(rules.map(({ expr }) => query(expr.replace(':15s]', ':1s]'))));
    return rules
      .flatMap(({ alert }, index) =>
        results[index]
          .filter(({ metric }) => chosen.includes(metric.namespace ?? ''))
          .map(({ metric }) => [alert, metric.namespace]),
      )
      .filter(([alert, namespace]) => alert !== 'SluiceApprovalWaiting' || namespace === ns.name);
  };
  await until('the alerts', active, {
    equals: [
      ['SluiceReleaseStalled', blocked.name],
      ['SluiceReleaseAborted', aborted.name],
      ['SluiceApprovalWaiting', ns.name],
    ],
  });
  await ns.patch('Rollout', 'web', { spec: { strategy: { paused: true } } });
  await until(
    'a paused release to wait for no approval',
    () => query(`sluice_rollout_approval_asked_timestamp_seconds{namespace="${ns.name}"}`),
    { equals: [] },
  );

  const webhooks = [{ name: 'rollouts.sluice.dev', clientConfig: { service: { name: 'gone' } } }];
  await lab.patch('MutatingWebhookConfiguration', 'zzz-sluice-sluice-system', { webhooks }, { type: 'strategic' });
  await until('a call to fail', () =>
    ask(aborted, 'retry').then(
      () => false,
      ({ message }) => message.includes('failed calling webhook'),
    ),
  );
  const [, metric, name, type] = /(apiserver_\w+)\{name=~"(.*?)", (error_type="\w+")/.exec(rules[1].expr);
  expect((await lab.kubectl(['get', '--raw', '/metrics'])).stdout).toMatch(
    new RegExp(`^${metric}\\{${type},name="${name}"`, 'm'),
  );
});
