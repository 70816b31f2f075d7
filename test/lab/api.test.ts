import { describe, expect } from 'vitest';
import { deployment, ingress, service, test } from './harness/shared.ts';
import {
  ask,
  bind,
  rollout,
  untilClean,
  untilEnded,
  untilMessage,
  untilPaused,
  untilStatus,
  viaIngress,
} from './release.ts';

const ALPHA = 'rollouts.kruise.io/v1alpha1/Rollout';
const BETA = 'rollouts.kruise.io/v1beta1/Rollout';
const twoSteps = [{ replicas: 1 }, { replicas: 2 }];

function alpha(steps, annotations = {}, canary = {}) {
  const objectRef = { workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } };
  const spec = { objectRef, strategy: { canary: { steps, ...canary } } };
  return { apiVersion: 'rollouts.kruise.io/v1alpha1', kind: 'Rollout', metadata: { name: 'web', annotations }, spec };
}

function writeStatus(ns, canaryStatus) {
  return ns.patch('Rollout', 'web', { status: { canaryStatus } }, { subresource: 'status' });
}

test('binding a running Deployment restarts no pod', async ({ ns }) => {
  await ns.apply(deployment());
  const before = await ns.untilPods({ v1: 5 }).then(() => ns.pods());
  await bind(ns, rollout({ steps: twoSteps }));
  await ns.until(
    'the label',
    async () => (await ns.get('Deployment', 'web')).metadata.labels?.['rollouts.kruise.io/workload-type'],
  );
  expect(await ns.pods()).toEqual(before);
  await expect(ask(ns, 'abort')).rejects.toThrow('sluice.dev/abort: no release is running');
  expect((await ns.kubectl(['get', 'sluice'])).stdout).toMatch(
    /STATUS +CANARY_STEP +CANARY_STATE +MESSAGE +AGE\nweb +Healthy +2 +Completed/,
  );
});

test('an invalid Rollout is refused with the field and the remedy', async ({ ns }) => {
  await expect(ns.apply(rollout({ steps: [{ replicas: '5', traffic: '120%' }] }))).rejects.toThrow(
    /steps\[0\]\.replicas: write a number of pods above 0, without quotes.*steps\[0\]\.traffic: write a percentage from 0% to 100%/s,
  );
  await expect(ns.apply(rollout({ steps: Array.from({ length: 51 }, () => ({ replicas: 1 })) }))).rejects.toThrow(
    /at most 50/,
  );
  await expect(ns.apply(rollout({ steps: twoSteps, trafficRoutings: Array(9).fill(viaIngress[0]) }))).rejects.toThrow(
    /at most 8/,
  );
  const matches = Array(17).fill({ path: { value: '/a' } });
  await expect(ns.apply(rollout({ steps: [{ replicas: 1, matches }] }))).rejects.toThrow(/at most 16/);
  const headers = Array.from({ length: 16 }, (_, i) => ({ name: `x-${i}`, type: 'Exact', value: 'v'.repeat(1000) }));
  const large = [{ replicas: 1, matches: Array(16).fill({ headers }) }];
  await expect(ns.create(rollout({ steps: large }))).rejects.toThrow(/spec: is larger than 128 KiB; use fewer/);
  const styled = alpha([{ weight: 5 }], { 'rollouts.kruise.io/rolling-style': 'rolling' });
  await expect(ns.apply(styled)).rejects.toThrow(/rolling-style.*write canary or partition/);
  await ns.apply(rollout({ steps: twoSteps }));
  const rival = { ...rollout({ steps: twoSteps }), metadata: { name: 'rival' } };
  await expect(ns.apply(rival)).rejects.toThrow(/Rollout web already names this workload/);
});

test('a Service is refused to a second Rollout, unless the first is disabled', async ({ ns }) => {
  const routed = (name, routing, spec = {}) =>
    rollout({ name, steps: twoSteps, trafficRoutings: [{ ...viaIngress[0], ...routing }], spec });
  const refusal = /Rollout web already steers Service web;/;
  await ns.apply(routed('web', {}));
  await expect(ns.apply(routed('shop', {}))).rejects.toThrow(refusal);
  await ns.apply(routed('shop', { service: 'shop' }));
  await expect(ns.apply(routed('shop', { service: 'shop', canaryService: 'web' }))).rejects.toThrow(refusal);
  await ns.apply(routed('web', {}, { disabled: true }), routed('shop', {}));
  await expect(ns.apply(routed('web', {}, { disabled: false }))).rejects.toThrow(/Rollout shop already steers/);
});

test('a missing workload, Service or Ingress is named, and the release goes on once it exists', async ({ ns }) => {
  await ns.apply(rollout({ steps: [{ replicas: 1, traffic: '20%' }], trafficRoutings: viaIngress }));
  expect((await untilMessage(ns, /Deployment web does not exist/)).phase).toBe('Initial');
  await ns.apply(deployment());
  await untilMessage(ns, /Service web does not exist/);
  await ns.untilPods({ v1: 5 });
  await ns.setVersion('v2');
  await untilMessage(ns, /starting: Service web does not exist/);
  await ns.apply(service());
  await untilMessage(ns, /starting: Ingress web does not exist/);
  expect(Object.keys(await ns.pods())).toEqual(['v1']);
  expect((await ns.get('Service', 'web')).spec.selector).toEqual({ app: 'web' });
  await ns.apply(ingress(ns));
  await untilPaused(ns, 1);
});

test('a Rollout that is pointed at another workload does not take that for an unstaged change', async ({ ns }) => {
  await ns.apply(deployment({ name: 'other', version: 'v7', replicas: 1 }));
  const { canaryStatus } = await bind(ns, deployment({ replicas: 1 }), rollout({ steps: twoSteps }));
  await ns.patch('Rollout', 'web', { spec: { workloadRef: { name: 'other' } } });
  await untilStatus(ns, 'the other workload', (now) => now.canaryStatus.canaryRevision !== canaryStatus.canaryRevision);
  // Events go out in order, so one that is due would come before this release's.
  await ns.setVersion('v8', 'Deployment', 'other');
  await untilPaused(ns, 1);
  const reasons = async () => (await ns.list('Event')).map(({ reason }) => reason);
  expect(
    await ns.until('an Event of the release', reasons, { accept: (all) => all.includes('Started') }),
  ).not.toContain('NotStaged');
});

test("a Service with the canary's name that is someone else's is left alone", async ({ ns }) => {
  const steps = [{ replicas: 1, traffic: '20%' }];
  await bind(
    ns,
    deployment(),
    service(),
    service({ name: 'web-canary', app: 'other' }),
    ingress(ns),
    rollout({ steps, trafficRoutings: viaIngress }),
  );
  await ns.setVersion('v2');
  await untilMessage(ns, /starting: Service web-canary exists and is not Sluice's/);
  await ns.setVersion('v1');
  await untilEnded(ns, 'RolledBack');
  expect((await ns.get('Service', 'web-canary')).spec.selector).toEqual({ app: 'other' });
});

describe.concurrent('conversion', () => {
  test.for([
    ['partition', undefined],
    ['Partition', undefined],
    ['canary', true],
    [undefined, true],
  ])('a v1alpha1 Rollout with the style %s survives a round trip', async ([style, beside], { ns }) => {
    const steps = [
      { weight: 5 },
      { replicas: '60%', weight: 30, matches: [{ headers: [{ key: 'a', type: 'Exact', value: 'b' }] }] },
    ];
    const written = alpha(steps, { 'rollouts.kruise.io/rolling-style': style }, { trafficRoutings: viaIngress });
    written.spec.rolloutID = 'old';
    await ns.apply(written);
    await untilMessage(ns, /does not exist/);
    const beta = await ns.get(BETA, 'web');
    expect(beta.spec.strategy.canary.enableExtraWorkloadForCanary).toBe(beside);
    expect(beta.spec.strategy.canary.steps[0]).toEqual({ replicas: '5%', traffic: '5%' });
    await ns.replace(beta);
    const read = await ns.get(ALPHA, 'web');
    expect(read.spec).toEqual(written.spec);
    expect(read.metadata.annotations?.['rollouts.kruise.io/rolling-style']).toBe(style);
  });

  test('what only v1beta1 can say survives an edit through v1alpha1', async ({ ns }) => {
    const steps = [
      { replicas: 1, traffic: '10%', checks: ['smoke'] },
      { replicas: 2, matches: [{ cookies: [{ name: 'a', value: 'b' }] }] },
    ];
    const spec = { checks: [{ name: 'smoke', httpGet: { port: 8080 } }], onFailure: 'Pause' };
    const written = rollout({ style: 'blueGreen', steps, trafficRoutings: viaIngress, scaleDownDelaySeconds: 7, spec });
    await ns.apply(written);
    await ns.patch(ALPHA, 'web', [{ op: 'replace', path: '/spec/strategy/canary/steps/0/weight', value: 15 }]);
    steps[0].traffic = '15%';
    expect((await ns.get(BETA, 'web')).spec).toEqual(written.spec);
  });

  test('a v1alpha1 Rollout releases, and is approved through v1alpha1', async ({ ns }) => {
    await bind(ns, deployment(), alpha([{ weight: 20 }]));
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await ns.untilPods({ v1: 5, v2: 1 });
    await ns.patch(
      ALPHA,
      'web',
      { status: { canaryStatus: { currentStepState: 'StepReady' } } },
      { subresource: 'status' },
    );
    await untilEnded(ns);
    await untilClean(ns);
  });
});

describe.concurrent('verbs', () => {
  test('a server-side apply of a part of the status approves one step, and loses nothing', async ({ ns }) => {
    await bind(ns, deployment(), rollout({ steps: [{ replicas: 1 }, { replicas: 2 }, { replicas: 3 }] }));
    await ns.setVersion('v2');
    const before = await untilPaused(ns, 1);
    const { apiVersion, kind, metadata } = rollout({});
    const input = JSON.stringify({
      apiVersion,
      kind,
      metadata,
      status: { canaryStatus: { currentStepState: 'StepReady' } },
    });
    await ns.kubectl(['apply', '--server-side', '--force-conflicts', '--subresource=status', '-f', '-'], { input });
    const after = await untilPaused(ns, 2);
    expect(after.release.startedAt).toBe(before.release.startedAt);
    expect(after.canaryStatus.stableRevision).toBe(before.canaryStatus.stableRevision);
    await ns.untilPods({ v1: 3, v2: 2 });
  });

  test('two approvals at once move one step', async ({ ns }) => {
    await bind(ns, deployment(), rollout({ steps: [{ replicas: 1 }, { replicas: 2 }, { replicas: 3 }] }));
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    const letStart = await ns.holdReadiness('v2');
    const answers = await Promise.allSettled([ask(ns, 'approve'), ask(ns, 'approve')]);
    expect(answers.map(({ status }) => status).toSorted()).toEqual(['fulfilled', 'rejected']);
    await letStart();
    const { release } = await untilPaused(ns, 2);
    expect(release.decisions).toMatchObject([{ verb: 'approve', step: 1, by: expect.not.stringMatching(/unknown/) }]);
  });

  test('a verb in a manifest is refused, and a forged request is dropped', async ({ ns }) => {
    await bind(ns, deployment(), rollout({ steps: twoSteps }));
    await ns.setVersion('v2');
    const { release } = await untilPaused(ns, 1);
    const manifest = (annotations) => ({ ...rollout({ steps: twoSteps }), metadata: { name: 'web', annotations } });
    const approving = manifest({ 'sluice.dev/approve': 'true' });
    await expect(ns.apply(approving)).rejects.toThrow(/would be sent again at every step/);
    await expect(ns.kubectl(['apply', '-f', '-'], { input: JSON.stringify(approving) })).rejects.toThrow(/sent again/);
    const forged = JSON.stringify([
      { number: 1, verb: 'approve', by: 'root', at: release.startedAt, turn: release.turn },
    ]);
    const stored = await ns.patch('Rollout', 'web', { metadata: { annotations: { 'sluice.dev/requests': forged } } });
    expect(stored.metadata.annotations?.['sluice.dev/requests']).toBeUndefined();
  });

  test('an approval from Git may come early, and counts for its own release and step alone', async ({ ns }) => {
    await bind(ns, deployment(), rollout({ steps: twoSteps }));
    const approved = {
      ...rollout({ steps: twoSteps }),
      metadata: { name: 'web', annotations: { 'sluice.dev/approve': 'r2/1' } },
    };
    await ns.kubectl(['apply', '-f', '-'], { input: JSON.stringify(approved) });
    await ns.patch('Deployment', 'web', { metadata: { labels: { 'rollouts.kruise.io/rollout-id': 'r2' } } });
    await ns.setVersion('v2');
    await untilPaused(ns, 2);
    await ns.setVersion('v3');
    expect((await untilPaused(ns, 1)).release.images).toEqual(['example/app:v3']);
    await ns.kubectl(['annotate', '--overwrite', 'rollout', 'web', 'sluice.dev/approve=true']);
    await untilPaused(ns, 2);
    expect((await ns.get('Rollout', 'web')).metadata.annotations['sluice.dev/approve']).toBe('r2/1');
  });

  test('an approval from Git does not serve a retry, or the same template when it comes again', async ({ ns }) => {
    const annotate = (value) =>
      ns.patch('Rollout', 'web', { metadata: { annotations: { 'sluice.dev/approve': value } } });
    await bind(ns, deployment({ replicas: 2, preStopSeconds: 0 }), rollout({ steps: twoSteps }));
    await ns.setVersion('v2');
    const { id } = (await untilPaused(ns, 1)).release;
    await annotate(`${id}/1`);
    await untilPaused(ns, 2);
    await ns.setVersion('v1');
    await untilEnded(ns, 'RolledBack');
    await ns.setVersion('v2');
    expect((await untilPaused(ns, 1)).release.id).toBe(id);

    await annotate(null);
    await annotate(`${id}/1`);
    await untilPaused(ns, 2);
    await ask(ns, 'abort');
    await untilEnded(ns, 'Aborted');
    await ask(ns, 'retry');
    expect((await untilPaused(ns, 1)).release.approvedAt).toBeUndefined();
  });

  test('a change under an unchanged rollout-id annotation is not staged, and says so', async ({ ns }) => {
    const app = { ...deployment(), metadata: { name: 'web', annotations: { 'rollouts.kruise.io/rollout-id': '1' } } };
    await bind(ns, app, rollout({ steps: twoSteps }));
    expect((await ns.kubectl(['set', 'image', 'deployment/web', 'app=example/app:v2'])).stderr).toMatch(
      /is not staged/,
    );
    await ns.untilPods({ v2: 5 });
    await ns.until('the Event', async () => (await ns.list('Event')).some(({ reason }) => reason === 'NotStaged'));
  });
});

describe.concurrent.each(['partition', 'canary', 'blueGreen'])("kubectl-kruise's requests in %s style", (style) => {
  test('approve, pause, resume, jump, describe and undo', async ({ ns }) => {
    const steps = [{ replicas: 1 }, { replicas: 2 }, { replicas: 3 }];
    await bind(ns, deployment({ preStopSeconds: 0 }), rollout({ style, steps }));
    const letStart = await ns.holdReadiness('v2');
    await ns.setVersion('v2');
    await untilMessage(ns, /0 of 1 new pods/);
    await expect(writeStatus(ns, { currentStepState: 'StepReady' })).rejects.toThrow(/no step is waiting/);
    await letStart();
    await untilPaused(ns, 1);

    await ns.patch('Rollout', 'web', { spec: { strategy: { paused: true } } });
    await writeStatus(ns, { currentStepState: 'StepReady' });
    const frozen = await untilStatus(ns, 'the approval to be noted', (status) => status.release.approvedAt);
    expect(frozen).toMatchObject({ currentStepIndex: 1, message: 'step 1/3: paused by spec.strategy.paused' });
    await ns.patch('Rollout', 'web', { spec: { strategy: { paused: null } } });
    const { canaryStatus, blueGreenStatus, release } = await untilPaused(ns, 2);
    expect(release.decisions[0].by).not.toBe('unknown');
    expect(blueGreenStatus?.updatedReadyReplicas).toBe(style === 'blueGreen' ? 2 : undefined);
    const described = await ns.list(
      'Pod',
      `pod-template-hash=${canaryStatus.podTemplateHash},rollouts.kruise.io/rollout-batch-id=2`,
    );
    expect(described).toHaveLength(1);

    await writeStatus(ns, { nextStepIndex: 1 });
    await untilPaused(ns, 1);
    await writeStatus(ns, { nextStepIndex: 3 });
    await untilPaused(ns, 3);

    // Its undo takes the second highest revision, or the highest if the candidate's set is not the Deployment's.
    const { metadata } = await ns.get('Deployment', 'web');
    const revisionOf = (set) => Number(set.metadata.annotations?.['deployment.kubernetes.io/revision']);
    const sets = (await ns.list('ReplicaSet')).filter((set) => set.metadata.ownerReferences[0].uid === metadata.uid);
    const target = sets.toSorted((a, b) => revisionOf(b) - revisionOf(a))[
      metadata.annotations['rollouts.kruise.io/deployment-strategy'] ? 1 : 0
    ];
    delete target.spec.template.metadata.labels['pod-template-hash'];
    await ns.patch('Deployment', 'web', [{ op: 'replace', path: '/spec/template', value: target.spec.template }]);
    await untilEnded(ns, 'RolledBack');
    await ns.untilPods({ v1: 5 });
  });
});
