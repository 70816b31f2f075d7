import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { objectsIn, sluice } from '../cli/offline.ts';
import { fromSecret, imported, measuring } from './argo.ts';

const logins = (key) => ({ secretName: 'logins', key });
const secret = (name, stringData) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace: 'argo-rollouts' },
  stringData,
});

/** The one source, and what each check asks of it. */
async function sourceOf(objects) {
  const { code, stderr, spec, metricSources } = await imported(objects);
  expect(code, stderr).toBe(0);
  const [[name, source], ...others] = Object.entries(metricSources);
  expect(others).toEqual([]);
  const asked = spec.checks.map(({ metric, prometheus }) => metric ?? prometheus);
  expect(asked.map(({ sourceName }) => sourceName)).toEqual(asked.map(() => name));
  return { source, stderr, asked: asked.map((question) => ({ ...question, sourceName: undefined })) };
}

test('a web metric is a check for each field of its condition, with its login from Secrets', async () => {
  const headers = [
    { key: 'Authorization', value: 'Bearer {{args.token}}' },
    { key: 'X-Signature', value: '{{ args.signature }}' },
    { key: 'X-Team', value: 'shop' },
  ];
  const web = {
    url: 'https://desk.example.com/v1/health?rev={{args.hash}}',
    jsonPath: '{$.data[0].last-hour}',
    headers,
    timeoutSeconds: 20,
  };
  const args = [
    fromSecret('token', 'token'),
    fromSecret('signature', 'sig'),
    { name: 'hash', valueFrom: { podTemplateHashValue: 'Latest' } },
  ];
  const successCondition = 'result.ok && !result.isDraining && all(result.pods, .errors <= 2)';
  const { source, asked, stderr } = await sourceOf(measuring({ provider: { web }, successCondition }, args));
  expect(source).toEqual({
    type: 'json',
    url: 'https://desk.example.com',
    bearerToken: logins('token'),
    headers: { 'X-Signature': logins('sig'), 'X-Team': 'shop' },
    timeoutSeconds: 20,
  });
  const query = '/v1/health?rev=$(canaryRevision)';
  expect(asked).toEqual([
    { query, select: '$.data[0].last-hour.ok', min: '1', max: '1' },
    { query, select: '$.data[0].last-hour.isDraining', min: '0', max: '0' },
    { query, select: '$.data[0].last-hour.pods[*].errors', max: '2' },
  ]);
  expect(stderr).toMatch(/warning: .*needs a copy of Secret logins in Sluice's namespace$/m);
});

test('a search that is posted to Elasticsearch becomes that source, and any other POST is an error', async () => {
  const web = {
    url: 'http://logs:9200/es/app-*/_search',
    method: 'POST',
    jsonBody: { size: 0 },
    jsonPath: '{$.hits.total}',
  };
  const successCondition = 'result.value <= 3';
  expect(await sourceOf(measuring({ provider: { web }, successCondition }))).toMatchObject({
    source: { type: 'elasticsearch', url: 'http://logs:9200/es', options: { index: 'app-*' } },
    asked: [{ query: '{"size":0}', select: 'hits.total.value', max: '3' }],
  });
  const { stderr } = await imported(
    measuring({ provider: { web: { ...web, url: 'http://desk/run' } }, successCondition }),
  );
  expect(stderr).toMatch(/error: .*web.method: .*use a webhook check/);
});

const successCondition = 'result <= 1';

test('a credential that is written out is never printed', async () => {
  const headers = [{ key: 'X-Api-Key', value: 'hunter2' }];
  const prometheus = {
    address: 'http://metrics',
    query: 'up',
    headers,
    authentication: { basicAuth: { username: 'me', password: 'hunter2' } },
  };
  const { stdout, stderr } = await imported(measuring({ provider: { prometheus }, successCondition }));
  expect(stderr).toMatch(/the whole value of the header X-Api-Key, as the key x-api-key of a new Secret login-/);
  const inAddress = await imported(
    measuring({ provider: { prometheus: { address: 'http://me:hunter2@metrics', query: 'up' } }, successCondition }),
  );
  expect(inAddress.stderr).toMatch(/error: .*has a password in its address/);
  expect(stdout + stderr + inAddress.stderr).not.toContain('hunter2');
});

test("an application's Secret is copied under a name of its own, and an address from one is left to be filled in", async () => {
  const prometheus = { address: '{{args.url}}', query: 'up', headers: [{ key: 'X-Key', value: '{{args.key}}' }] };
  const args = [fromSecret('url', 'url'), fromSecret('key', 'key')];
  const [health, rollout] = measuring({ provider: { prometheus }, successCondition }, args);
  const { source, stderr } = await sourceOf([health, { ...rollout, metadata: { name: 'web', namespace: 'shop' } }]);
  expect(source).toMatchObject({
    url: 'https://fill-this-in.invalid',
    headers: { 'X-Key': { secretName: 'shop-logins', key: 'key' } },
  });
  expect(stderr).toMatch(
    /needs its url, from url in Secret shop\/logins; and a copy of Secret logins .*, named shop-logins/,
  );
  const inQuery = await imported(
    measuring({ provider: { prometheus: { ...prometheus, query: '{{args.key}}' } }, successCondition }, args),
  );
  expect(inQuery.stderr).toMatch(/error: .*\{\{args.key\}\} is from Secret logins/);
});

const queries = { a: 'sum:errors{app:web}.as_count()', hits: 'sum:hits{app:web}.as_count()' };
const datadog = { apiVersion: 'v2', queries, formula: 'a / hits', interval: '2m' };
const VENDORS = [
  [
    { datadog },
    'default(result, 0) <= 1',
    secret('datadog', { address: 'https://api.datadoghq.eu', 'api-key': 'hunter2' }),
    {
      type: 'datadog',
      url: 'https://api.datadoghq.eu',
      headers: {
        'DD-API-KEY': { secretName: 'datadog', key: 'api-key' },
        'DD-APPLICATION-KEY': { secretName: 'datadog', key: 'app-key' },
      },
      windowSeconds: 120,
      maxAgeSeconds: 420,
    },
    { query: `${queries.a} / ${queries.hits}` },
  ],
  [
    { newRelic: { profile: 'relic', query: 'FROM Transaction SELECT average(duration) AS took' } },
    'result.took <= 1',
    secret('relic', { 'account-id': '42', region: 'eu' }),
    {
      type: 'newrelic',
      url: 'https://api.eu.newrelic.com',
      headers: { 'API-Key': { secretName: 'relic', key: 'personal-api-key' } },
      options: { accountId: '42' },
      windowSeconds: 3600,
    },
    { query: 'FROM Transaction SELECT average(duration) AS took', select: 'took' },
  ],
  [
    { influxdb: { query: 'from(bucket: "web")' } },
    'result[0] <= 1',
    secret('influxdb', { address: 'http://influx:8086', org: 'shop' }),
    {
      type: 'influxdb',
      url: 'http://influx:8086',
      bearerToken: { secretName: 'influxdb', key: 'authToken' },
      options: { org: 'shop' },
    },
    { query: 'from(bucket: "web")' },
  ],
  [
    { graphite: { address: 'http://graphite', query: "target=summarize(\n  web.errors, '10min')&from=-1h" } },
    'result[0] <= 1',
    secret('unrelated', {}),
    { type: 'graphite', url: 'http://graphite', windowSeconds: 600, maxAgeSeconds: 900 },
    { query: "summarize(web.errors,'10min')" },
  ],
];

test.each(VENDORS)(
  '%j becomes its source, with the settings from its Secret',
  async (provider, condition, settings, source, question) => {
    const objects = measuring({ provider, successCondition: condition });
    const result = await sourceOf([...objects, settings]);
    expect({ source: result.source, asked: result.asked }).toEqual({ source, asked: [{ ...question, max: '1' }] });
    expect(result.stderr).not.toMatch(/hunter2|in that Secret/);
    expect((await sourceOf(objects)).stderr.includes('in that Secret')).toBe(source.type !== 'graphite');
  },
);

test("Datadog's aggregator becomes a rollup, where one can say the same", async () => {
  const withAggregator = (aggregator) =>
    measuring({ provider: { datadog: { ...datadog, aggregator } }, successCondition });
  expect((await sourceOf(withAggregator('sum'))).asked[0].query).toBe(
    `${queries.a}.rollup(sum, 120) / ${queries.hits}.rollup(sum, 120)`,
  );
  expect((await imported(withAggregator('l2norm'))).stderr).toMatch(/error: .*aggregator: .*write a .rollup/);
});

test('separate imports give one name to one source, and two to two', async () => {
  const nameFor = async (address) =>
    Object.keys(
      (await imported(measuring({ provider: { prometheus: { address, query: 'up' } }, successCondition })))
        .metricSources,
    )[0];
  expect(await nameFor('http://a')).toBe(await nameFor('http://a'));
  expect(await nameFor('http://a')).not.toBe(await nameFor('http://b'));
});

test('--values-to writes the values, and never over a file that says something else', async ({ onTestFinished }) => {
  const directory = mkdtempSync(join(tmpdir(), 'sluice-values-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const file = join(directory, 'values.yaml');
  const objects = measuring({ provider: { prometheus: { address: 'http://a', query: 'up' } }, successCondition });
  const { stdout, metricSources } = await imported(objects);
  for (const run of ['first', 'second'])
    expect(await sluice('import', objects, '--values-to', file), run).toEqual({ code: 0, stdout, stderr: '' });
  expect(objectsIn(readFileSync(file, 'utf8'))).toEqual([{ metricSources }]);
  writeFileSync(file, 'replicas: 3\n');
  expect(await sluice('import', objects, '--values-to', file)).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('it has other contents'),
  });
  expect(readFileSync(file, 'utf8')).toBe('replicas: 3\n');
});

test.each(['X-Auth', 'X-Signature', 'X-Session-Id', 'X-Credentials', 'X-JWT', 'X-Passphrase'])(
  'the header %s is taken for a credential',
  async (key) => {
    const web = { url: 'http://desk/health', headers: [{ key, value: 'hunter2' }] };
    const { code, stdout, stderr } = await imported(measuring({ provider: { web }, successCondition: 'result < 1' }));
    expect([code, `${stdout}${stderr}`.includes('hunter2')]).toEqual([0, false]);
  },
);

test.each(['https://hunter2@metrics', 'https://me:hunter2@metrics', 'https://metrics?token=hunter2'])(
  'the address %s is refused, and not repeated',
  async (address) => {
    const prometheus = { address, query: 'up' };
    const { code, stderr } = await imported(measuring({ provider: { prometheus }, successCondition }));
    expect([code, stderr.includes('hunter2')]).toEqual([1, false]);
  },
);

test("a vendor's settings come from the Secret that Argo reads, and not from a namesake", async () => {
  const inNamespace = (object, namespace) => ({ ...object, metadata: { ...object.metadata, namespace } });
  const [own, other] = ['eu', 'com'].map((site) => secret('datadog', { address: `https://api.datadoghq.${site}` }));
  const objectsFor = (secretRef) =>
    measuring({ provider: { datadog: { ...datadog, secretRef } }, successCondition }).map((each) =>
      inNamespace(each, 'shop'),
    );
  const namespaced = objectsFor({ name: 'datadog', namespaced: true });
  const { source } = await sourceOf([...namespaced, inNamespace(own, 'shop'), inNamespace(other, 'desk')]);
  expect(source.url).toBe('https://api.datadoghq.eu');
  // The files do not say which namespace is Argo's.
  const { stderr } = await sourceOf([...objectsFor({}), own, inNamespace(other, 'desk')]);
  expect(stderr).toContain('the address in that Secret as its url');
});
