import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect } from 'vitest';
import { parse } from 'yaml';
import { deployment, httpRoute, ingress, lab, needCrds, service, test, versionOf } from './harness/shared.ts';
import { approve, ask, bind, rollout, untilClean, untilEnded, untilMessage, untilPaused } from './release.ts';
import { sluice, untilStatus, viaGateway, viaIngress } from './release.ts';

const quick = { initialDelaySeconds: 0, periodSeconds: 1 };
const unattended = [
  { replicas: 1, traffic: '20%', pause: { duration: 0 } },
  { replicas: 3, traffic: '50%', pause: { duration: 0 } },
];
const stallOf = (status) => status.conditions.find(({ type }) => type === 'Stalled')?.reason;
const untilStalled = (ns, reason) => untilStatus(ns, `a stall for ${reason}`, (status) => stallOf(status) === reason);

async function serve(ns, spec, steps = unattended, route = ingress(ns)) {
  const trafficRoutings = route.kind === 'Ingress' ? viaIngress : viaGateway;
  await bind(ns, deployment(), service(), route, rollout({ style: 'canary', steps, trafficRoutings, spec }));
  await ns.untilTraffic({ v1: 100 });
}

test.sequential('with Prometheus down nothing is promoted, until a person skips the check', async ({ ns }) => {
  const checks = [{ name: 'errors', templateName: 'traefik-errors', ...quick }];
  await serve(ns, { checks, progressDeadlineSeconds: 8 });
  await ns.setVersion('v2');
  const status = await untilStalled(ns, 'NoEvidence');
  expect(status).toMatchObject({
    currentStepIndex: 1,
    currentStepState: 'StepMetricsAnalysis',
    checks: [{ state: 'Error' }],
  });
  expect(status.message).toMatch(/check errors cannot measure: querying source "default"/);
  await ask(ns, 'skip');
  await untilMessage(ns, /step 2\/2: .*check errors cannot measure/);
});

describe.concurrent('with Prometheus', () => {
  beforeAll(async () => {
    await lab.startPrometheus();
    return () => lab.stopPrometheus();
  });

  test('a version that is ready but answers 500 is rolled back, and the status gives the measured value', async ({
    ns,
  }) => {
    await serve(ns, { checks: [{ name: 'errors', templateName: 'traefik-errors', ...quick }] });
    const load = ns.load();
    await ns.setVersion('v2-500');
    const status = await untilEnded(ns, 'Aborted');
    await load.stop();
    expect(status.message).toMatch('check errors failed: 1 is above the maximum of 0.05');
    expect(status).toMatchObject({ currentStepIndex: 1, checks: [{ state: 'Failed', value: '1' }] });
    await ns.untilTraffic({ v1: 100 });
  });

  test('after the promotion a template measures the stable Service, and sluice check prints its query', async ({
    ns,
  }) => {
    // The stable Service's series still hold the old version's requests, so the first sample must wait for new ones.
    const soak = {
      name: 'soak',
      when: 'AfterPromotion',
      templateName: 'traefik-errors',
      ...quick,
      initialDelaySeconds: 8,
    };
    await serve(ns, { checks: [soak] }, [{ replicas: 1, pause: { duration: 0 } }]);
    const load = ns.load();
    await ns.setVersion('v2-500');
    const { release } = await untilEnded(ns, 'Aborted');
    await load.stop();
    expect([Boolean(release.promotedAt), release.reason]).toEqual([true, expect.stringMatching(/^check soak failed/)]);
    await ns.untilPods({ v1: 5 });
    await sluice(ns, 'abort web');
    await untilStatus(ns, 'rest', ({ phase }) => phase === 'Healthy');
    const names = Object.keys(parse(readFileSync('charts/sluice/files/check-templates.yaml', 'utf8')));
    await ns.patch('Rollout', 'web', { spec: { checks: names.map((name) => ({ name, templateName: name })) } });
    const { checks } = JSON.parse(await sluice(ns, 'check web -o json', 5));
    expect(checks.filter(({ queries }) => queries.length === 0)).toEqual([]);
    expect(await sluice(ns, 'check web', 5)).toMatch(
      new RegExp(`^traefik-errors +\\w+ .*\\nquery +.*${ns.name}-\\(web-.*\\nvalue +[\\d.]+$`, 'm'),
    );
  });

  test('a good version goes through all its steps by itself', async ({ ns }) => {
    const checks = ['errors', 'latency'].map((name) => ({ name, templateName: `traefik-${name}`, ...quick }));
    await serve(ns, { checks });
    const load = ns.load();
    await ns.setVersion('v2');
    expect((await untilEnded(ns)).checks.map(({ state }) => state)).toEqual(['Passed', 'Passed']);
    expect((await load.stop()).failures).toEqual([]);
  });

  test.for([
    ['v2-500', 'Aborted'],
    ['v2', 'Succeeded'],
  ])('compare with stable ends %s as %s', async ([version, outcome], { ns, skip }) => {
    needCrds(skip, 'gateway-api');
    const steps = [{ replicas: 2, traffic: '50%', pause: { duration: 0 } }];
    await serve(ns, { checks: [{ name: 'errors', templateName: 'traefik-compare', ...quick }] }, steps, httpRoute(ns));
    const load = ns.load({ perSecond: 60 });
    await ns.setVersion(version);
    const { checks } = await untilEnded(ns, outcome);
    await load.stop();
    expect(checks[0].state).toBe(outcome === 'Aborted' ? 'Failed' : 'Passed');
  });

  test('no data neither passes nor fails, and a check in its initial delay holds the step too', async ({ ns }) => {
    const checks = [
      { name: 'empty', prometheus: { query: 'nothing_at_all', max: 1 }, ...quick },
      { name: 'nan', prometheus: { query: '0/0', max: 1 }, ...quick },
      { name: 'late', prometheus: { query: 'vector(0)', max: 1 }, initialDelaySeconds: 3600 },
    ];
    await serve(ns, { checks, progressDeadlineSeconds: 8 });
    await ns.setVersion('v2');
    const status = await untilStalled(ns, 'NoEvidence');
    expect(status.checks.map(({ state }) => state)).toEqual(['NoData', 'NoData', 'Pending']);
    expect(status.currentStepIndex).toBe(1);
  });
});

test('after an abort, a trial of the checks measures stable', async ({ ns }) => {
  const checks = [{ name: 'smoke', httpGet: { port: 8080 }, failureThreshold: 1 }];
  await bind(
    ns,
    deployment({ replicas: 2, preStopSeconds: 0 }),
    rollout({ steps: [{ replicas: 1 }], spec: { checks } }),
  );
  await ns.setVersion('v2-500');
  await untilEnded(ns, 'Aborted');
  expect(await sluice(ns, 'check web')).toMatch(/^smoke +Passed +2 of 2 pods/m);
});

test('a check that names no template or an unknown variable is refused', async ({ ns }) => {
  const apply = (check) => ns.apply(rollout({ steps: [{ replicas: 1 }], spec: { checks: [{ name: 'a', ...check }] } }));
  await expect(apply({ templateName: 'typo' })).rejects.toThrow(/"typo" is not in Sluice's checkTemplates/);
  await expect(apply({ prometheus: { query: 'up{a="$(nope)"}', max: 1 } })).rejects.toThrow(
    /\$\(nope\) is not a variable/,
  );
});

test('a metrics server that never answers is an error, and an abort still works', async ({ ns }) => {
  const silent = await lab.serve(() => {}, 7003);
  try {
    await serve(ns, {
      checks: [{ name: 'slow', prometheus: { sourceName: 'silent', query: 'up', max: 1 }, ...quick }],
    });
    await ns.setVersion('v2');
    await untilMessage(ns, /check slow cannot measure: .*2 s/);
    await ask(ns, 'abort');
    await untilEnded(ns, 'Aborted');
  } finally {
    silent.close();
  }
});

test('a failed HTTP check under onFailure: Pause stalls the step, and an approval does not get past it', async ({
  ns,
}) => {
  const checks = [{ name: 'smoke', httpGet: { port: 8080, path: '/healthz' }, ...quick }];
  await bind(
    ns,
    deployment(),
    rollout({ steps: [{ replicas: 1, checks: ['smoke'] }, { replicas: 2 }], spec: { checks, onFailure: 'Pause' } }),
  );
  await ns.setVersion('v2-500');
  expect((await untilStalled(ns, 'CheckFailed')).message).toMatch(/check smoke failed: .*500/);
  await ask(ns, 'approve');
  expect(await untilStatus(ns, 'the approval', (status) => status.release.approvedAt)).toMatchObject({
    currentStepIndex: 1,
  });
  await ask(ns, 'skip');
  await untilPaused(ns, 2);
  await expect(ask(ns, 'skip')).rejects.toThrow(/nothing that can be skipped is in the way/);
});

test.for([
  { job: 'completes', tag: 'ok', ending: /complete/ },
  { job: 'fails', tag: '1-fail', ending: /check e2e failed/ },
  { job: 'cannot be scheduled', tag: 'ok', nodeSelector: { no: 'node' }, ending: /check e2e cannot measure/ },
])('a check whose Job $job', async ({ tag, nodeSelector, ending }, { ns }) => {
  const pod = { restartPolicy: 'Never', containers: [{ name: 'test', image: `example/e2e:${tag}` }], nodeSelector };
  const job = { backoffLimit: 0, activeDeadlineSeconds: nodeSelector ? 2 : 60, template: { spec: pod } };
  const spec = { schedule: '@yearly', suspend: true, jobTemplate: { spec: job } };
  const checks = [{ name: 'e2e', job: { cronJobName: 'e2e' }, ...quick }];
  const jobs = new Map();
  await ns.watch('Job', (all) => all.forEach((one) => jobs.set(one.metadata.uid, one)));
  await ns.apply({ apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name: 'e2e' }, spec });
  await bind(
    ns,
    deployment(),
    rollout({
      steps: [{ replicas: 1, checks: ['e2e'], pause: { duration: 0 } }, { replicas: '100%' }],
      spec: { checks },
    }),
  );
  await ns.setVersion('v2');
  await untilMessage(ns, ending);
  expect(jobs.size).toBe(1);
  expect([...jobs.values()][0].spec.template.spec.containers[0].env).toContainEqual({
    name: 'SLUICE_WORKLOAD',
    value: 'web',
  });
  await ns.setVersion(tag === 'ok' && !nodeSelector ? 'v2' : 'v1');
  await untilClean(ns);
});

test('the patterns of pods tell the sides apart under a long name, and a check’s Job goes with the check', async ({
  ns,
}) => {
  const name = 'a-name-so-long-that-kubernetes-cuts-it-off-in-its-pods-names';
  const pod = {
    restartPolicy: 'Never',
    containers: [{ name: 'test', image: 'example/e2e:ok' }],
    nodeSelector: { no: 'node' },
  };
  const spec = { schedule: '@yearly', suspend: true, jobTemplate: { spec: { template: { spec: pod } } } };
  const checks = [{ name: 'e2e', job: { cronJobName: 'e2e' }, ...quick }];
  await ns.apply({ apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name: 'e2e' }, spec });
  await bind(ns, deployment({ name, replicas: 2 }), rollout({ name, steps: [{ replicas: 1 }], spec: { checks } }));
  await ns.setVersion('v2', 'Deployment', name);
  const job = await ns.until('the Job', async () => (await ns.list('Job'))[0]);
  const pods = await ns.list('Pod', `app=${name}`);
  const versionsIn = (variable) => {
    const { value } = job.spec.template.spec.containers[0].env.find((each) => each.name === variable);
    return [...new Set(pods.filter(({ metadata }) => new RegExp(`^(${value})$`).test(metadata.name)).map(versionOf))];
  };
  expect([versionsIn('SLUICE_STABLE_PODS'), versionsIn('SLUICE_CANARY_PODS')]).toEqual([['v1'], ['v2']]);

  await ns.patch('Rollout', name, { spec: { checks: null } });
  await untilPaused(ns, 1, name);
  await ns.until('the Job to go', () => ns.list('Job'), { equals: [] });
});

describe.concurrent('the deadline', () => {
  const bindWith = (ns, spec) => bind(ns, deployment(), rollout({ steps: [{ replicas: 2 }], spec }));

  test.for([
    ['v2-never', 4, /no progress for 4 s: .*pod web-\S+: ImagePullBackOff/],
    ['v2-flap', 10, /no progress for 10 s/],
    ['v2-crash', 3600, /pod web-\S+: CrashLoopBackOff in container app \(exit code 1, \d restarts\)/],
  ])('aborts %s', async ([version, progressDeadlineSeconds, reason], { ns }) => {
    await bindWith(ns, { progressDeadlineSeconds });
    await ns.setVersion(version);
    expect((await untilEnded(ns, 'Aborted')).release.reason).toMatch(reason);
    await ns.untilPods({ v1: 5 });
  });

  test('counts pods that break during a pause, and the release goes on when they recover', async ({ ns }) => {
    await bindWith(ns, { progressDeadlineSeconds: 3, onFailure: 'Pause' });
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    const [pod] = (await ns.pods()).v2.names;
    await ns.setReady(pod, false);
    expect((await untilStalled(ns, 'ProgressDeadlineExceeded')).message).toContain(`pod ${pod}: not ready`);
    await ns.setReady(pod, true);
    expect(stallOf(await untilPaused(ns, 1))).toBeUndefined();
  });
});

test('a check that fails while blue-green keeps stable stops the release there', async ({ ns }) => {
  let value = '0';
  const answer = () => JSON.stringify({ status: 'success', data: { resultType: 'scalar', result: [0, value] } });
  const source = await lab.serve((_request, response) => response.end(answer()), 7004);
  try {
    const checks = [
      { name: 'late', prometheus: { sourceName: 'scripted', query: 'x', max: 1 }, failureThreshold: 1, ...quick },
    ];
    const plan = (scaleDownDelaySeconds) =>
      rollout({
        style: 'blueGreen',
        steps: [{ replicas: 1, pause: { duration: 0 } }],
        scaleDownDelaySeconds,
        spec: { checks, onFailure: 'Pause' },
      });
    await bind(ns, deployment({ replicas: 2 }), plan(3600));
    await ns.setVersion('v2');
    await untilMessage(ns, /stable is kept until/);
    value = '2';
    await untilStalled(ns, 'CheckFailed');
    await ns.apply(plan(0));
    expect((await untilStalled(ns, 'CheckFailed')).release.stage).toBe('Promoting');
    await ask(ns, 'skip');
    await untilEnded(ns);
  } finally {
    source.close();
  }
});

test('a closed window holds a release until it is skipped, but not a return to a recent revision', async ({ ns }) => {
  const inThreeDays = new Date(Date.now() + 3 * 86_400_000).toLocaleDateString('en-US', {
    weekday: 'short',
    timeZone: 'UTC',
  });
  const spec = {
    releaseWindows: [{ days: [inThreeDays], startTime: '09:00', endTime: '10:00' }],
    rollbackWindow: { revisions: 1 },
  };
  await bind(ns, deployment({ preStopSeconds: 0 }), rollout({ steps: [{ replicas: 1 }], spec }));
  await ns.setVersion('v2');
  await untilMessage(ns, /the next release window opens at .*T09:00:00/);
  await ask(ns, 'promote-full');
  const { message } = await untilStatus(ns, 'the request to be noted', (status) => status.release.skipsSteps);
  expect(message).toMatch(/the next release window/);
  expect(Object.keys(await ns.pods())).toEqual(['v1']);
  await ask(ns, 'skip');
  await untilEnded(ns, 'Succeeded', 'v2');
  await ns.setVersion('v1');
  expect((await untilEnded(ns, 'Succeeded', 'v1')).release.goesBack).toBe(true);
  // It was itself rolled back, so it gets no short cut.
  await ns.setVersion('v2');
  await untilMessage(ns, /the next release window/);
});

test('a ticket holds back the first pod past the deadline, and a scripted metric that is advisory decides nothing', async ({
  ns,
}) => {
  let [code, asked] = [202, 0];
  const desk = await lab.serve((request, response) => {
    if (request.method === 'GET') return void response.end('{"burn":9}');
    asked++;
    response.writeHead(code).end('{"message":"CHG-7 is with the board"}');
  }, 7005);
  const checks = [
    { name: 'ticket', when: 'BeforeStart', webhook: { sourceName: 'desk', path: '/changes' }, ...quick },
    {
      name: 'burn',
      advisory: true,
      metric: { sourceName: 'desk', query: '/slo/$(workload)', select: '$.burn', max: 2 },
      ...quick,
    },
  ];
  try {
    await bind(
      ns,
      deployment({ replicas: 2 }),
      rollout({ steps: [{ replicas: 1 }], spec: { checks, progressDeadlineSeconds: 4 } }),
    );
    await ns.setVersion('v2');
    await ns.until('six questions, a second apart', () => asked >= 6);
    expect(
      stallOf(await untilMessage(ns, /^starting: check ticket is waiting: CHG-7 is with the board$/)),
    ).toBeUndefined();
    await ns.untilPods({ v1: 2 });
    await ns.patch('Rollout', 'web', { spec: { progressDeadlineSeconds: null } });
    code = 200;
    await untilStatus(ns, 'the advisory check to fail', (status) => status.checks?.[0].state === 'Failed');
    await approve(ns, 1);
    await untilEnded(ns);
    code = 403;
    await ns.setVersion('v3');
    expect((await untilEnded(ns, 'Aborted')).release.reason).toBe('check ticket failed: CHG-7 is with the board');
  } finally {
    desk.close();
  }
});

test('notices are sent once each, and a dead endpoint delays nothing', async ({ ns }) => {
  const notices = [];
  const receiver = await lab.serve(async (request, response) => {
    notices.push(JSON.parse(Buffer.concat(await request.toArray()).toString()));
    response.end();
  }, 7001);
  try {
    await bind(
      ns,
      deployment(),
      rollout({ steps: [{ replicas: 1 }], spec: { notifications: [{ name: 'dead' }, { name: 'team' }] } }),
    );
    await ns.setVersion('v2');
    await approve(ns, 1);
    await untilEnded(ns);
    await ns.setVersion('v3');
    await untilPaused(ns, 1);
    await ask(ns, 'abort');
    const events = ['Started', 'Waiting', 'Completed', 'Started', 'Waiting', 'Aborted'];
    await ns.until('the notices', () => notices.map(({ event }) => event), { equals: events });
  } finally {
    receiver.close();
  }
});
