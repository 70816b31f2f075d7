import { expect, test } from 'vitest';
import {
  analysisTemplate,
  approval,
  argo,
  fromSecret,
  imported,
  measuring,
  moveOn,
  object,
  planned,
  stable,
  summary,
} from './argo.ts';

const use = {
  templates: [{ templateName: 'health' }],
  args: [{ name: 'hash', valueFrom: { podTemplateHashValue: 'Latest' } }],
};
const health = (metric) =>
  object('argoproj.io/v1alpha1', 'AnalysisTemplate', 'health', {
    args: [{ name: 'hash' }, { name: 'limit', value: '2' }],
    metrics: [
      {
        name: 'Success Rate',
        provider: {
          prometheus: { address: 'http://metrics:9090', query: 'ok{rollouts_pod_template_hash="{{ args.hash }}"}' },
        },
        ...metric,
      },
    ],
  });
const inline = (metric, ...flags) =>
  imported([health(metric), argo({ canary: { steps: [{ setWeight: 20 }, { analysis: use }] } })], ...flags);

test('failureLimit N fails at N + 1, and the step lasts as long as the measurements', async () => {
  const { spec, steps, metricSources, output } = await inline({
    successCondition: 'result[0] >= 0.95',
    interval: '1m',
    count: 5,
    initialDelay: '30s',
    failureLimit: '{{args.limit}}',
  });
  expect(spec.checks).toEqual([
    {
      name: 'success-rate',
      initialDelaySeconds: 30,
      periodSeconds: 60,
      successThreshold: 3,
      failureThreshold: 3,
      prometheus: {
        sourceName: Object.keys(metricSources)[0],
        query: 'ok{pod_template_hash="$(canaryRevision)"}',
        min: '0.95',
      },
    },
  ]);
  expect(steps).toEqual([{ replicas: '20%', checks: ['success-rate'], pause: { duration: 270 } }]);
  expect(Object.values(metricSources)).toEqual([{ type: 'prometheus', url: 'http://metrics:9090' }]);
  expect(output.map(({ kind }) => kind)).toEqual(['Deployment', 'Rollout']);
});

test.each([
  [{ successCondition: 'result[0] > 0' }, { min: '1e-9' }],
  [{ successCondition: 'result == 1' }, { min: '1', max: '1' }],
  [{ successCondition: 'result[0] >= 1 && result[0] < 500' }, { min: '1', max: '499.9999995' }],
  [{ successCondition: 'all(result, {# <= 0.5})' }, { max: '0.5' }],
  [{ successCondition: '0.5 >= max(result)' }, { max: '0.5' }],
  [{ successCondition: '(len(result) == 0) or (result[0] >= 2)' }, { min: '2' }],
  [{ successCondition: 'len(result) > 0 && !isNaN(result[0]) && asFloat(result[0]) <= 2' }, { max: '2' }],
  [{ successCondition: 'not (result[0] < 1 || result[0] > 2)' }, { min: '1', max: '2' }],
  [{ failureCondition: 'default(result, 0) > 3' }, { max: '3' }],
  [{ failureCondition: 'len(result) > 0 && any(result, # > 3)' }, { max: '3' }],
  [{ failureCondition: 'result[0] != 1' }, { min: '1', max: '1' }],
  [{ failureCondition: 'result[0] < 1 || result[0] > 2' }, { min: '1', max: '2' }],
  [{ successCondition: 'result[0] >= 0.9', failureCondition: 'result[0] < 0.9' }, { min: '0.9' }],
])('%j has the bounds %j, and fails at once', async (conditions, bounds) => {
  expect((await inline(conditions)).spec.checks).toEqual([
    {
      name: 'success-rate',
      failureThreshold: 1,
      prometheus: { sourceName: expect.any(String), query: expect.any(String), ...bounds },
    },
  ]);
});

test.each([
  ...[
    'result[0] < 1 || result[0] > 2',
    'max(result) > 1',
    'any(result, # > 1)',
    'result[0] != 1',
    'result[0] * 2 > 1',
    'result == "up"',
    '(result > 1',
  ].map((successCondition) => [{ successCondition }, /successCondition: is not a comparison/]),
  [{ failureCondition: 'result[0] > 1 && result[0] < 2' }, /failureCondition: is not a comparison/],
  [{ successCondition: 'result[1] > 1' }, /a part of the result that Sluice cannot select/],
  [{}, /has no condition/],
  [{ successCondition: 'result[0] > {{args.secret}}' }, /\{\{args.secret\}\} has no value/],
  [{ provider: { wavefront: {} } }, /provider.wavefront: Sluice has no such source; write a script/],
  [
    { successCondition: 'result > 1', provider: { prometheus: { query: 'up', rangeQuery: {} } } },
    /rangeQuery: .*max_over_time/,
  ],
])('with --force, an approval takes the place of %j', async (metric, message) => {
  const { stderr, steps } = await inline(metric, '--force');
  expect(stderr).toMatch(message);
  expect(steps).toEqual([{ replicas: '20%', ...approval }]);
});

test('background analysis runs throughout, or from its starting step', async () => {
  const steps = [{ setWeight: 20 }, approval, { setWeight: 40 }, approval];
  const checksAt = async (analysis) =>
    (await planned([health({ successCondition: 'result[0] <= 1' }), argo({ canary: { steps, analysis } })]))
      .slice(1, -1)
      .map(({ checks }) => checks);
  expect(await checksAt(use)).toEqual([['success-rate'], ['success-rate']]);
  expect(await checksAt({ ...use, startingStep: 2 })).toEqual([[], ['success-rate']]);
});

test("blue-green's analyses come before the approval and after the switch", async () => {
  const blueGreen = {
    activeService: 'web',
    autoPromotionEnabled: false,
    prePromotionAnalysis: use,
    postPromotionAnalysis: use,
  };
  const stages = await planned([health({ successCondition: 'result[0] <= 1' }), stable, argo({ blueGreen })]);
  expect(summary(stages).slice(0, 3)).toEqual(['5+5 0 -', '5+5 0 approval', '5+5 100 -']);
  expect(stages.slice(1, 4).map(({ checks }) => checks.length)).toEqual([1, 0, 1]);
});

const good = { successCondition: 'result[0] <= 1' };

test.each([
  [{ interval: '30s' }, { periodSeconds: 30, failureThreshold: 1 }, approval],
  [{ interval: '30s', consecutiveSuccessLimit: 4 }, { successThreshold: 4 }, { pause: { duration: 90 } }],
  [
    { interval: '30s', consecutiveSuccessLimit: 2, count: 6, failureLimit: -1 },
    { successThreshold: 2, failureThreshold: 6 },
    { pause: { duration: 30 } },
  ],
])('%j ends as it does in Argo', async (timing, check, pause) => {
  const { spec, steps } = await inline({ ...good, ...timing });
  expect(spec.checks).toMatchObject([check]);
  expect(steps).toEqual([{ replicas: '20%', checks: ['success-rate'], ...pause }]);
});

test('an inconclusive result holds the step, and only a failure ends the release', async () => {
  const { spec, steps } = await inline({ successCondition: 'result[0] >= 0.9', failureCondition: 'result[0] < 0.5' });
  expect(spec.checks).toMatchObject([
    { failureThreshold: 1, prometheus: { min: '0.5' } },
    { failureThreshold: 1000, prometheus: { min: '0.9' } },
  ]);
  expect(steps[0].checks).toEqual(['success-rate', 'success-rate-conclusive']);
});

test('a dry run is advisory, and stops no import if it is lost', async () => {
  const [metric] = health(good).spec.metrics;
  const metrics = [
    ...['errors', 'trial-a', 'trial-b'].map((name, i) => ({ ...metric, name, initialDelay: `${i}s` })),
    { name: 'trial-c', provider: { kayenta: {} } },
  ];
  const analysis = { ...use, dryRun: [{ metricName: 'trial-[bc]' }] };
  const { code, spec, steps, stderr } = await imported([
    analysisTemplate('health', { metrics, dryRun: [{ metricName: '-a' }] }),
    argo({ canary: { steps: [{ setWeight: 20 }, { analysis }] } }),
  ]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringMatching(/warning: .*provider.kayenta/) });
  expect(spec.checks.map(({ name, advisory }) => `${name} ${advisory}`)).toEqual([
    'errors undefined',
    'trial-a true',
    'trial-b true',
  ]);
  expect(steps[0].pause).toEqual({ duration: 2 });
});

test('templates that name each other are each read once, and share their arguments', async () => {
  const outer = analysisTemplate('outer', {
    args: [{ name: 'most', value: '7' }],
    templates: [{ templateName: 'health' }, { templateName: 'outer' }],
  });
  const analysis = { ...use, templates: [{ templateName: 'outer' }] };
  const { spec } = await imported([
    outer,
    health({ successCondition: 'result[0] <= {{args.most}}' }),
    argo({ canary: { steps: [{ setWeight: 20 }, { analysis }] } }),
  ]);
  expect(spec.checks).toMatchObject([{ prometheus: { max: '7' } }]);
});

const jobOf = (container, more = {}) => ({
  provider: {
    job: {
      metadata: { labels: { team: 'shop' } },
      spec: {
        template: {
          spec: { restartPolicy: 'Never', containers: [{ name: 'test', image: 'example/test:1', ...container }] },
        },
        ...more,
      },
    },
  },
});

test("a Job becomes a suspended CronJob, with the release's values and its Secrets in the environment", async () => {
  const container = {
    command: ['probe', '{{args.hash}}', '$(namespace)'],
    env: [{ name: 'AUTH', value: 'Key {{args.api-key}}' }],
  };
  const { spec, steps, find } = await imported(
    measuring(jobOf(container), [fromSecret('api-key', 'key')], { args: use.args }),
  );
  expect(spec.checks).toEqual([{ name: 'health', job: { cronJobName: 'web-health' } }]);
  expect(steps).toEqual([{ replicas: '20%', checks: ['health'], ...moveOn }]);
  const { metadata, spec: cronJob } = find('CronJob');
  expect({ metadata, cronJob }).toMatchObject({
    metadata: { name: 'web-health' },
    cronJob: { suspend: true, jobTemplate: { metadata: { labels: { team: 'shop' } } } },
  });
  expect(cronJob.jobTemplate.spec.template.spec.containers[0]).toMatchObject({
    command: ['probe', '$(SLUICE_CANARY_REVISION)', '$(namespace)'],
    env: [
      { name: 'ARG_API_KEY', valueFrom: { secretKeyRef: { name: 'logins', key: 'key' } } },
      { name: 'AUTH', value: 'Key $(ARG_API_KEY)' },
    ],
  });
  const { stderr } = await imported(measuring(jobOf({ image: 'test:{{args.hash}}' }), [], { args: use.args }));
  expect(stderr).toMatch(/error: .*provider.job: \{\{args.hash\}\} is known only during a release/);
});

test('a Job has one CronJob for each set of arguments, whose name fits', async () => {
  const run = (value) => ({ analysis: { templates: [{ templateName: 'health' }], args: [{ name: 'path', value }] } });
  const rollout = argo({ canary: { steps: [{ setWeight: 20 }, run('/a'), run('/b'), run('/a')] } });
  const [withJob] = measuring(jobOf({ args: ['{{args.path}}'] }));
  for (const name of ['web', 'w'.repeat(50)]) {
    const { output, steps } = await imported([withJob, { ...rollout, metadata: { name } }]);
    const names = output.filter(({ kind }) => kind === 'CronJob').map(({ metadata }) => metadata.name);
    expect(new Set(names.filter(({ length }) => length <= 52)).size).toBe(2);
    expect(steps.flatMap(({ checks }) => checks)).toEqual(['health', 'health-2', 'health']);
  }
});

test.each([
  [{}, approval],
  [{ duration: '1h' }, { pause: { duration: 3600 } }],
  [{ duration: 5 }, { pause: { duration: 60 } }],
])('a step with both an analysis and the pause %j keeps both', async (pause, gate) => {
  const rollout = argo({ canary: { steps: [{ setWeight: 20 }, { analysis: use, pause }] } });
  const { steps } = await imported([health({ ...good, interval: '1m', count: 2 }), rollout]);
  expect(steps).toEqual([{ replicas: '20%', checks: ['success-rate'], ...gate }]);
});

test.each([
  [{ templateName: 'health' }, health(good)],
  [{ templates: [] }, health(good)],
  [use, analysisTemplate('health', { metric: [] })],
  [use, analysisTemplate('health', {})],
])('an analysis %j that comes to no metric is an error, and an approval if forced', async (analysis, template) => {
  const { stderr, steps } = await imported(
    [template, argo({ canary: { steps: [{ setWeight: 20 }, { analysis }] } })],
    '--force',
  );
  expect(stderr).toMatch(/error: .*analysis: measures nothing; /);
  expect(steps).toEqual([{ replicas: '20%', ...approval }]);
});

test.each([
  [{ interval: '5m', count: 4 }, { pause: { duration: 900 } }],
  [{ interval: '5m' }, approval],
])('the step of a Job with %j lasts as long as in Argo', async (timing, gate) => {
  const { steps } = await imported(measuring({ ...jobOf({}), ...timing }));
  expect(steps).toEqual([{ replicas: '20%', checks: ['health'], ...gate }]);
});

const asking = (query) => ({ ...good, provider: { prometheus: { address: 'http://metrics:9090', query } } });

test("Argo's revision label gets its new name in a Job and in a scrape too, and a query says that it needs it", async () => {
  const relabelings = [{ sourceLabels: ['__meta_kubernetes_pod_label_rollouts_pod_template_hash'] }];
  const monitor = object('monitoring.coreos.com/v1', 'PodMonitor', 'web', { podMetricsEndpoints: [{ relabelings }] });
  const job = jobOf({ args: ['get', 'pods', '-l', 'rollouts-pod-template-hash={{args.hash}}'] });
  const { stdout } = await imported([monitor, ...measuring(job, [], { args: use.args })]);
  expect(stdout).toContain('- __meta_kubernetes_pod_label_pod_template_hash\n');
  expect(stdout).toContain('- pod-template-hash=$(SLUICE_CANARY_REVISION)\n');
  expect((await inline(good)).stderr).toMatch(/warning: .*finds nothing unless .* label pod-template-hash/);
});

test('pods that were named after the Rollout are looked for under the name of its workloadRef', async () => {
  const [, { spec, ...rollout }] = measuring({}, [], { args: use.args });
  const { selector, template, strategy } = spec;
  const objects = [
    object('apps/v1', 'Deployment', 'shop', { selector, template }),
    {
      ...rollout,
      spec: { replicas: 5, strategy, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'shop' } },
    },
  ];
  const query = 'errors{pod=~"web-{{args.hash}}-.*", other="my-web-{{args.hash}}"}';
  const { checks } = (await imported([health(asking(query)), ...objects])).spec;
  expect(checks[0].prometheus.query).toBe('errors{pod=~"shop-$(canaryRevision)-.*", other="my-web-$(canaryRevision)"}');
  const { stdout } = await imported([health(jobOf({ args: ['rs/web-{{args.hash}}'] })), ...objects]);
  expect(stdout).toContain('- rs/shop-$(SLUICE_CANARY_REVISION)\n');
});

test('with Istio subsets, a query for the one Service is an error, since the candidate leaves it', async () => {
  const destinationRule = { name: 'web', stableSubsetName: 'old', canarySubsetName: 'new' };
  const trafficRouting = { istio: { virtualService: { name: 'web' }, destinationRule } };
  const withQuery = (query) =>
    imported([
      health(asking(query)),
      object('networking.istio.io/v1', 'DestinationRule', 'web', { host: 'web', subsets: [] }),
      argo({ canary: { trafficRouting, steps: [{ setWeight: 20 }, { analysis: use }] } }),
    ]);
  expect(await withQuery('errors{destination_service=~"web.shop.svc.cluster.local"}')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/error: .*would measure stable alone.*\$\(canaryService\)/),
  });
  const mended = 'errors{destination_service_name="$(canaryService)", destination_service_namespace="shop"}';
  expect((await withQuery(mended)).code).toBe(0);
});
