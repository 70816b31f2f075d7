import { generateKeyPairSync } from 'node:crypto';
import forge from 'node-forge';
import { describe, expect, test } from 'vitest';
import { fillInQuery } from '../../../src/checks/sources/prometheus.ts';
import { serve } from './servers.ts';
import { owner, sampling, variables } from './world.ts';

const success = (data: object, more = {}) => JSON.stringify({ status: 'success', data, ...more });
const vector = (...values: string[]) =>
  success({ resultType: 'vector', result: values.map((value, n) => ({ metric: { n: `${n}` }, value: [1, value] })) });
const prometheus = { query: 'up', min: 0, max: '700m' };

describe('prometheus', () => {
  test.each([
    [vector(''), 'Error', 'not one number per series'],
    [vector('0.7'), 'Passed', '0.7 is within the maximum of 0.7'],
    [success({ resultType: 'scalar', result: [1, '0'] }), 'Passed', '0 is within'],
    [vector('0.1', '0.9', '0.2'), 'Failed', '0.9 is above the maximum of 0.7 for {n="1"}'],
    [vector('+Inf'), 'Failed', '+Inf is above'],
    [vector('-Inf'), 'Failed', '-Inf is below the minimum of 0'],
    [vector('NaN', '1'), 'Failed', '1 is above'],
    [vector('NaN', '0.1'), 'NoData', 'NaN'],
    [vector(), 'NoData', 'no series'],
    [success({ resultType: 'matrix', result: [] }), 'Error', 'one number per series'],
    [success({ resultType: 'scalar', result: [1, '0'] }, { warnings: ['store down'] }), 'Error', 'store down'],
    [JSON.stringify({ status: 'error', error: `bad\n\u001b[2J${'x'.repeat(900)}` }), 'Error', 'bad [2Jx'],
    [
      success({ resultType: 'scalar', result: [1, '0'] }, { warnings: ['PromQL info: metric might not be a counter'] }),
      'Passed',
      'within',
    ],
    [success({ resultType: 'scalar', result: [1, '0'] }, { isPartial: true }), 'Error', 'partial'],
    [
      success({ resultType: 'scalar', result: [1, '0'] }, { warnings: ['2 more info annotations omitted'] }),
      'Passed',
      'within',
    ],
    [
      success(
        { resultType: 'scalar', result: [1, '0'] },
        { warnings: ['PromQL info: a', '2 more annotations omitted'] },
      ),
      'Error',
      'a warning may be among them',
    ],
    ['<html>', 'Error', "check the source's url"],
    [' '.repeat(2 ** 21), 'Error', 'over 1 MiB'],
  ])('reply %#', async (body, state, message) => {
    const { url } = await serve((reply) => reply.end(body));
    const status = await sampling({ prometheus, failureThreshold: 1 }, { source: { url } })();
    expect(status).toMatchObject({ state, message: expect.stringContaining(message) });
  });

  test('thresholds count as in a probe, gaps count for nothing, and Failed is final for its scope', async () => {
    const replies = ['0', '0', 'NaN', '0', '1', '0', '1', 'NaN', '1', '0'];
    const { url } = await serve((reply) => reply.end(vector(replies.shift()!)));
    const sample = sampling({ prometheus, successThreshold: 2, failureThreshold: 2 }, { source: { url } });
    const states = [];
    for (let n = 0; n < 10; n++) states.push((await sample()).state);
    expect(states.join(' ')).toBe('Pending Passed NoData Passed Pending Pending Pending NoData Failed Failed');
    expect(await sample({ scope: 'r2' })).toMatchObject({ state: 'Pending', scope: 'r2', recent: [{ value: 0 }] });
  });

  test('a silent source is an error at its timeout, or when cancelled', async () => {
    const { url, requests } = await serve(() => {});
    const sample = sampling({ prometheus }, { source: { url, timeoutSeconds: 1 } });
    expect(await sample()).toMatchObject({ state: 'Error', message: expect.stringContaining('within 1 s') });
    const cancel = new AbortController();
    const pending = sampling({ prometheus }, { source: { url, timeoutSeconds: 60 } })({}, cancel.signal);
    await expect.poll(() => requests.length).toBe(2);
    cancel.abort();
    expect((await pending).state).toBe('Error');
  });

  test('a pass does not outlive its source', async () => {
    const { url, close } = await serve((reply) => reply.end(vector('0')));
    const sample = sampling({ prometheus }, { source: { url } });
    expect((await sample()).state).toBe('Passed');
    close();
    expect(await sample()).toMatchObject({ state: 'Error', message: expect.stringContaining('ECONNREFUSED') });
  });

  test.each([
    [{ bearerToken: { secretName: 's', key: 'token' } }, { authorization: 'Bearer t0k' }],
    [
      { basicAuth: { username: 'me', password: { secretName: 's', key: 'token' } } },
      { authorization: 'Basic bWU6dDBr' },
    ],
    [{ headers: { A: 'b', 'X-Scope-OrgID': { secretName: 's', key: 'token' } } }, { a: 'b', 'x-scope-orgid': 't0k' }],
  ])('credentials %j', async (credentials, headers) => {
    const { url, requests } = await serve((reply) => reply.end(vector('0')));
    await sampling({ prometheus }, { source: { url: `${url}/prom/`, ...credentials }, secrets: { token: 't0k\n' } })();
    expect(requests).toMatchObject([{ url: '/prom/api/v1/query', headers }]);
  });

  test('a private certificate is trusted only through ca', async () => {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const key = privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
    const signer = forge.pki.privateKeyFromPem(key);
    const certificate = forge.pki.createCertificate();
    certificate.publicKey = forge.pki.setRsaPublicKey(signer.n, signer.e);
    certificate.validity.notAfter = new Date(Date.now() + 3_600_000);
    certificate.setSubject([{ name: 'commonName', value: 'test' }]);
    certificate.setIssuer(certificate.subject.attributes);
    certificate.setExtensions([{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }]);
    certificate.sign(signer, forge.md.sha256.create());
    const cert = forge.pki.certificateToPem(certificate);
    const { url } = await serve((reply) => reply.end(vector('0')), { key, cert });
    expect((await sampling({ prometheus }, { source: { url } })()).message).toContain('self-signed');
    const source = { url, ca: { secretName: 's', key: 'cert' } };
    expect((await sampling({ prometheus }, { source, secrets: { cert } })()).state).toBe('Passed');
  });

  test('compare runs each query once for each side', async () => {
    const { url, requests } = await serve((reply) => reply.end(vector('0')));
    await sampling(
      { compare: { failures: 'f{s="$(service)"}', requests: 'r{s="$(service)"}' } },
      { source: { url } },
    )();
    const queries = requests.map(({ body }) => new URLSearchParams(body).get('query')!).sort();
    expect(queries).toEqual(['f{s="web"}', 'f{s="web-canary"}', 'r{s="web"}', 'r{s="web-canary"}']);
  });
});

test.each([
  [{ templateName: 'gone' }, "not in Sluice's checkTemplates"],
  [{ templateName: 'constructor' }, "not in Sluice's checkTemplates"],
  [{ prometheus }, "not in Sluice's metricSources"],
  [{ httpGet: { port: 1, path: '/$(workload)' } }, '$(workload) has no value'],
  [{}, 'measures nothing'],
])('%j is an error', async (check, message) => {
  expect(await sampling(check)()).toMatchObject({ state: 'Error', message: expect.stringContaining(message) });
});

test.each([
  ['m{a="$(workload)"}', 'x"} or y{b="\\\n', String.raw`m{a="x\"} or y{b=\"\\\n"}`],
  ["m{a='$(workload)'}", `it's "$&"`, String.raw`m{a='it\'s "$&"'}`],
  ['m{a=~"$(workload)-.*",b="$(workload)"}', 'a.b', String.raw`m{a=~"a\\.b-.*",b="a.b"}`],
  ['m{a=~"$(canaryPods)",b=~`$(canaryPods)`}', '', 'm{a=~"a\\\\.b-.*$",b=~`a\\.b-.*$`}'],
  [`# it's\n$(workload)_total{a="'"}`, 'web', `# it's\nweb_total{a="'"}`],
])('values stay text in %s', (query, workload, expected) => {
  expect(fillInQuery(query, { ...variables, workload })).toBe(expected);
});

test.each(['$(workload)_total', 'm{a=`$(workload)`}'])('%s refuses a value that it cannot quote', (query) => {
  expect(() => fillInQuery(query, { workload: 'a`-b' })).toThrow('double quotes');
});

describe('httpGet', () => {
  test.each([
    [204, 'Passed'],
    [302, 'Failed'],
    [500, 'Failed'],
  ])('an answer of %i: %s', async (code, state) => {
    const { port, requests } = await serve((reply) => reply.writeHead(code, { location: '/other' }).end());
    const status = await sampling({ httpGet: { port, path: '/ok?n=$(namespace)' }, failureThreshold: 1 })();
    expect(status.state).toBe(state);
    expect(requests.map(({ url }) => url)).toEqual(['/ok?n=shop']);
  });

  test.each([
    ['a body that never ends', (reply) => reply.write('o')],
    ['a large page', (reply) => reply.end('x'.repeat(200_000))],
    ['an unasked 100 Continue', (reply) => (reply.writeContinue(), reply.end())],
  ])('a pod that answers 200 with %s passes', async (_, answer) => {
    const { port } = await serve(answer);
    expect((await sampling({ httpGet: { port } })()).state).toBe('Passed');
  });

  test('a bad answer counts while other pods stay silent', async () => {
    const { port, requests } = await serve((reply) => requests.length === 2 && reply.writeHead(500).end());
    const sample = sampling({ httpGet: { port }, failureThreshold: 1 });
    expect((await sample({ podAddresses: Array(3).fill('127.0.0.1') })).state).toBe('Failed');
  });

  test('one bad pod among many is enough; no pods and no connection are not failures', async () => {
    const { port, requests, close } = await serve((reply) => reply.writeHead(requests.length === 60 ? 503 : 200).end());
    const sample = sampling({ httpGet: { port } });
    expect((await sample({ podAddresses: Array(60).fill('127.0.0.1') })).message).toContain('answered 503');
    expect((await sample({ podAddresses: [] })).state).toBe('NoData');
    close();
    expect((await sample()).state).toBe('Error');
  });
});

describe('job', () => {
  function cluster(suspend = true) {
    const template = { spec: { containers: [{ env: [{ name: 'OWN', value: '1' }] }] } };
    const cronJob = { spec: { suspend, jobTemplate: { spec: { ttlSecondsAfterFinished: 0, template } } } };
    const [jobs, pods]: any[][] = [[], []];
    const api: any = {
      get: async ({ kind, name }: any) => (kind === 'Job' ? jobs.find((job) => job.metadata.name === name) : cronJob),
      create: async (job: object) => jobs.push(job),
      list: async () => pods,
    };
    const end = (type: string, reason?: string) =>
      (jobs[0].status = { conditions: [{ type, reason, status: 'True' }] });
    return {
      jobs,
      pods,
      end,
      sample: sampling({ job: { cronJobName: 'e2e' }, successThreshold: 3 }, { api }),
    };
  }

  test('one Job for each scope, even when the status was lost', async () => {
    const { jobs, sample } = cluster();
    await sample();
    await sample({ previous: undefined });
    expect(jobs).toMatchObject([{ metadata: { ownerReferences: [owner] }, spec: { activeDeadlineSeconds: 600 } }]);
    expect(jobs[0].spec).not.toHaveProperty('ttlSecondsAfterFinished');
    expect(jobs[0].spec.template.spec.containers[0].env.slice(-2)).toEqual([
      { name: 'SLUICE_CANARY_PODS', value: 'a\\.b-.*$$' },
      { name: 'OWN', value: '1' },
    ]);
    await sample({ scope: 'r2' });
    expect(jobs).toHaveLength(2);
  });

  test.each([
    ['Complete', undefined, 'Passed'],
    ['Failed', 'BackoffLimitExceeded', 'Failed'],
    ['Failed', 'DeadlineExceeded', 'Error'],
  ])('%s %s is the verdict', async (type, reason, state) => {
    const { end, sample } = cluster();
    await sample();
    end(type, reason);
    expect(await sample()).toMatchObject({ state, finished: true });
  });

  test('an unschedulable Job is an error that keeps its cause past the deadline', async () => {
    const { pods, end, sample } = cluster();
    await sample();
    const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no nodes' }];
    pods.push({ metadata: { name: 'p' }, status: { conditions } });
    expect((await sample()).state).toBe('Error');
    pods.pop();
    end('FailureTarget', 'DeadlineExceeded');
    expect((await sample()).message).toMatch(/within 600 s: pod p cannot start: Unschedulable: no nodes/);
  });

  test('a CronJob that is not suspended is not run', async () => {
    const { jobs, sample } = cluster(false);
    expect([(await sample()).message, jobs]).toEqual([expect.stringContaining('suspend: true'), []]);
  });
});
