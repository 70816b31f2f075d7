// What keeps a template from the pods when the world around a release is not as Sluice left it.
import { json } from 'node:stream/consumers';
import { describe, expect } from 'vitest';
import { issueCredentials } from '../../src/webhook/certificates-issue.ts';
import { deployment, ingress, lab, service, statefulSet, test, versionOf } from './harness/shared.ts';
import { ask, bind, expectNoFailures, rollout, sluice, untilClean, untilEnded, untilMessage } from './release.ts';
import { untilPaused, untilStatus, viaIngress } from './release.ts';

const steps = [
  { replicas: 1, traffic: '20%' },
  { replicas: 2, traffic: '50%' },
];
const STYLES = ['partition', 'canary', 'blueGreen'];
const untilAborted = (ns) => untilStatus(ns, 'the phase Aborted', ({ phase }) => phase === 'Aborted');

function workloadOf(kind, options = {}) {
  const app = { replicas: 3, ...options };
  return kind === 'Deployment' ? deployment(app) : statefulSet({ ...app, spec: { serviceName: 'pods', ...app.spec } });
}

function rolloutOf(kind, style) {
  return rollout({
    kind,
    style,
    steps,
    trafficRoutings: viaIngress,
    ...(style === 'blueGreen' && { scaleDownDelaySeconds: 0 }),
  });
}

async function midRelease(ns, kind, style) {
  await bind(ns, workloadOf(kind), service(), ingress(ns), rolloutOf(kind, style));
  await ns.setVersion('v2', kind);
  await untilPaused(ns, 1);
}

function keepAtMost(ns, version, most) {
  return ns.watch('Pod', (pods) => {
    const live = pods.filter((pod) => versionOf(pod) === version && !pod.metadata.deletionTimestamp);
    expect(live.length).toBeLessThanOrEqual(most());
  });
}

/** Copies objects as a backup tool does: with labels and annotations, and without identity, owners or status. */
async function restore(from, to, kinds) {
  const read = async (kind) => JSON.parse((await from.kubectl(['get', kind, '-o', 'json'])).stdout).items;
  const lists = await Promise.all(kinds.map(read));
  for (const { apiVersion, kind, metadata, spec, data, revision } of lists.flat()) {
    const { name, labels, annotations } = metadata;
    const object = { apiVersion, kind, metadata: { name, labels, annotations }, spec, data, revision };
    if (kind === 'Service') object.spec = { ...spec, clusterIP: undefined, clusterIPs: undefined };
    await to.create(JSON.parse(JSON.stringify(object).replaceAll(from.host, to.host)));
  }
}

describe.concurrent('a backup from the middle of a release', () => {
  test.for([
    ...STYLES.map((style) => ({ kind: 'Deployment', style, history: ['ReplicaSet'] })),
    { kind: 'Deployment', style: 'partition', history: [] },
    { kind: 'StatefulSet', style: 'partition', history: ['ControllerRevision'] },
  ])('of a $kind in $style style, with $history, starts again at step 1', async ({ kind, style, history }, { ns }) => {
    const source = await lab.namespace();
    await midRelease(source, kind, style);
    await ask(source, 'approve');
    await untilPaused(source, 2);
    await keepAtMost(ns, 'v2', () => 2);
    await restore(source, ns, [...history, 'Service', kind, 'Ingress', 'Rollout']);
    await source.dispose();

    expect((await untilPaused(ns, 1)).traffic).toBe('20%');
    await ns.untilPods({ v1: style === 'partition' ? 2 : 3, v2: 1 });
    await ns.untilTraffic({ v1: 80, v2: 20 });
    const load = ns.load();
    await ns.setVersion('v1', kind);
    await untilEnded(ns, 'RolledBack');
    await untilClean(ns);
    await expectNoFailures(load);
  });

  test.for(['Deployment', 'StatefulSet'])('of an aborted %s stays aborted', async (kind, { ns }) => {
    const source = await lab.namespace();
    await midRelease(source, kind, 'partition');
    await ask(source, 'abort');
    await untilEnded(source, 'Aborted');
    let allowed = 0;
    await keepAtMost(ns, 'v2', () => allowed);
    await restore(source, ns, ['ReplicaSet', 'Service', kind, 'Ingress']);
    await ns.untilTraffic({ v1: 100 });
    await restore(source, ns, ['Rollout']);
    await source.dispose();

    await untilAborted(ns);
    await ns.untilPods({ v1: 3 });
    allowed = 1;
    await ask(ns, 'retry');
    await untilPaused(ns, 1);
    await ns.untilPods({ v1: 2, v2: 1 });
  });
});

test('an aborted StatefulSet that is made again around its pods stays on stable, and takes its new claims', async ({
  ns,
}) => {
  await midRelease(ns, 'StatefulSet', 'partition');
  await ask(ns, 'abort');
  await untilEnded(ns, 'Aborted');
  const { v1: stable } = await ns.untilPods({ v1: 3 });
  await keepAtMost(ns, 'v2', () => 0);
  const load = ns.load();
  await ns.kubectl(['delete', 'statefulset', 'web', '--cascade=orphan']);
  const claim = {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  };
  const spec = { volumeClaimTemplates: [claim] };
  const { metadata } = await ns.apply(workloadOf('StatefulSet', { version: 'v2', spec }));

  await untilStatus(
    ns,
    'the new StatefulSet to be aborted',
    (status) => status.phase === 'Aborted' && status.release.workloadUID === metadata.uid,
  );
  expect((await ns.pods()).v1).toEqual(stable);
  expect((await ns.get('StatefulSet', 'web')).spec.volumeClaimTemplates).toHaveLength(1);
  await expectNoFailures(load);
});

test('a Deployment that is deleted and made again mid-release is served at once', async ({ ns }) => {
  const slow = viaIngress.map((routing) => ({ ...routing, gracePeriodSeconds: 3600 }));
  await bind(ns, workloadOf('Deployment'), service(), ingress(ns), rollout({ steps, trafficRoutings: slow }));
  await ns.setVersion('v2');
  await ns.until('the route', () => ns.find('Ingress', 'web-canary'));
  await ns.kubectl(['delete', 'deployment', 'web', '--cascade=foreground']);
  await ns.apply(workloadOf('Deployment', { version: 'v3' }));
  await ns.untilTraffic({ v3: 100 });
});

describe.concurrent('a Rollout that is pruned mid-release', () => {
  async function prune(ns, style) {
    await midRelease(ns, 'Deployment', style);
    const load = ns.load();
    expect((await ns.kubectl(['delete', 'rollout', 'web'])).stderr).toMatch(/is now aborted; the workload stays held/);
    await ns.untilPods({ v1: 3 });
    const { stderr } = await ns.kubectl(['rollout', 'resume', 'deployment/web']);
    expect(stderr).toMatch(/Warning: Rollout web is gone.*another template.*sluice.dev\/bypass/);
    expect((await ns.get('Deployment', 'web')).spec.paused).toBe(true);
    return load;
  }

  test('in partition style is an abort, and another template lifts the hold', async ({ ns }) => {
    const load = await prune(ns, 'partition');
    await keepAtMost(ns, 'v2', () => 0);
    await ns.setVersion('v3');
    await ns.untilPods({ v3: 3 });
    await untilClean(ns);
    await expectNoFailures(load);
  });

  test('in canary style is an abort, and the bypass lifts the hold', async ({ ns }) => {
    const load = await prune(ns, 'canary');
    await ns.kubectl(['annotate', 'deployment', 'web', 'sluice.dev/bypass=true']);
    await ns.untilPods({ v2: 3 });
    await untilClean(ns);
    await expectNoFailures(load);
  });

  test('in blue-green style is an abort, which stands when the Rollout is applied again', async ({ ns }) => {
    const load = await prune(ns, 'blueGreen');
    await ns.apply(rolloutOf('Deployment', 'blueGreen'));
    await untilAborted(ns);
    await ask(ns, 'retry');
    await untilPaused(ns, 1);
    await ns.untilPods({ v1: 3, v2: 1 });
    await expectNoFailures(load);
  });

  test('lets a template through that was once stable', async ({ ns }) => {
    await bind(ns, workloadOf('Deployment'), rollout({ steps: [{ replicas: 1 }] }));
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await ask(ns, 'approve');
    await untilEnded(ns);
    await ns.setVersion('v1');
    await ns.remove('Rollout', 'web');
    await ns.untilPods({ v1: 3 });
    await untilClean(ns);
  });
});

test('an aborted template that Git applies again after an undo waits for retry, whatever its rollout-id', async ({
  ns,
}) => {
  const manifest = (version) => {
    const workload = workloadOf('Deployment', { version });
    return { ...workload, metadata: { name: 'web', annotations: { 'rollouts.kruise.io/rollout-id': version } } };
  };
  await bind(ns, manifest('v1'), rollout({ steps: [{ replicas: 1 }] }));
  await ns.apply(manifest('v2'));
  await untilPaused(ns, 1);
  await ask(ns, 'abort');
  await untilEnded(ns, 'Aborted');
  await sluice(ns, 'undo web');
  await untilStatus(ns, 'the release to close', ({ phase }) => phase === 'Healthy');
  await ns.untilPods({ v1: 3 });
  await keepAtMost(ns, 'v2', () => 0);
  await ns.apply(manifest('v2'));
  expect((await untilAborted(ns)).message).toMatch(/this template was aborted before/);
  await sluice(ns, 'status web', 2);
});

describe.concurrent('another mutating webhook', () => {
  /** Gives the Deployments of a namespace a template annotation. It is called again after Sluice's if `isLast`. */
  async function inject({ ns, onTestFinished }, isLast) {
    const { ca, cert, key } = await issueCredentials(`injector.${ns.name}.svc`, Date.now(), 3600);
    const answer = async (request, response) => {
      const {
        request: { uid, object },
        ...review
      } = await json(request);
      const value = { ...object.spec.template.metadata.annotations, injected: 'yes' };
      const patch = btoa(JSON.stringify([{ op: 'add', path: '/spec/template/metadata/annotations', value }]));
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ ...review, response: { uid, allowed: true, patchType: 'JSONPatch', patch } }));
    };
    const server = await lab.serve(answer, 0, { cert, key });
    await ns.publish('injector', server.url);
    const webhook = {
      name: 'injector.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      reinvocationPolicy: isLast ? 'IfNeeded' : 'Never',
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } },
      rules: [{ operations: ['UPDATE'], apiGroups: ['apps'], apiVersions: ['v1'], resources: ['deployments'] }],
      clientConfig: { caBundle: btoa(ca), service: { namespace: ns.name, name: 'injector' } },
    };
    const name = `${isLast ? 'zzzz' : 'vault'}-${ns.name}`;
    const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'MutatingWebhookConfiguration' };
    await lab.apply({ ...type, metadata: { name }, webhooks: [webhook] });
    onTestFinished(() => lab.remove(type.kind, name).then(server.close));
    const trial = ['patch', 'deployment', 'web', '-p', '{}', '--dry-run=server', '-o', 'json'];
    await ns.until('the webhook to be called', async () => {
      const { stdout, stderr } = await ns.kubectl(trial, { allowFailure: true });
      return /"injected"|hold\.sluice\.dev/.test(stdout + stderr);
    });
  }
  const injected = async (ns) =>
    (await ns.list('Pod')).filter(({ metadata }) => metadata.annotations?.injected && !metadata.deletionTimestamp)
      .length;
  const oneStep = rollout({ steps: [{ replicas: 1 }] });

  test('whose name is late in the alphabet has its change staged, and none rides on a write of Sluice’s', async ({
    ns,
    onTestFinished,
  }) => {
    await bind(ns, workloadOf('Deployment'), oneStep);
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await inject({ ns, onTestFinished }, false);
    await ask(ns, 'approve');
    await untilEnded(ns);
    expect(await injected(ns)).toBe(0);
    await ns.kubectl(['label', 'deployment', 'web', 'team=shop']);
    await untilPaused(ns, 1);
    expect(await injected(ns)).toBe(1);
  });

  test('that has the very last word is refused, and an abort still succeeds', async ({ ns, onTestFinished }) => {
    await bind(ns, workloadOf('Deployment'), oneStep);
    await inject({ ns, onTestFinished }, true);
    await expect(ns.kubectl(['label', 'deployment', 'web', 'team=shop'])).rejects.toThrow(/past its Rollout/);
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await ask(ns, 'abort');
    await untilEnded(ns, 'Aborted');
    await ns.untilPods({ v1: 3 });
  });

  test('that undoes a write to a restored workload does not ship its candidate', async ({ ns, onTestFinished }) => {
    const source = await lab.namespace();
    await bind(source, workloadOf('Deployment'), oneStep);
    const template = (value) => ({ spec: { template: { metadata: { annotations: { injected: value } } } } });
    await source.patch('Deployment', 'web', template('yes'));
    await untilPaused(source, 1);
    await restore(source, ns, ['Deployment']);
    await ns.untilPods({ v1: 3 });
    await inject({ ns, onTestFinished }, true);

    await ns.patch('Deployment', 'web', template(null));
    await ns.until('Sluice to have seen the write', async () => {
      const { annotations } = (await ns.get('Deployment', 'web')).metadata;
      return !annotations['sluice.dev/release']?.includes('inPlaceOf');
    });
    expect((await ns.get('Deployment', 'web')).metadata.annotations).toHaveProperty(['sluice.dev/held-because']);
    await restore(source, ns, ['Rollout']);
    await source.dispose();
    await untilPaused(ns, 1);
    expect(await injected(ns)).toBe(1);
  });

  test('that changes the template as Sluice labels the workload starts a release', async ({ ns, onTestFinished }) => {
    await ns.apply(workloadOf('Deployment'));
    await ns.untilPods({ v1: 3 });
    await inject({ ns, onTestFinished }, true);
    await ns.apply(oneStep);
    await untilPaused(ns, 1);
    expect(await injected(ns)).toBe(1);
  });
});

test('a Service that selects a version label keeps its endpoints, through a step and an abort', async ({ ns }) => {
  const application = (version) => {
    const [workload, front] = [workloadOf('Deployment', { version }), service()];
    workload.spec.template.metadata.labels.version = front.spec.selector.version = version;
    return [workload, front];
  };
  await bind(ns, ...application('v1'), ingress(ns), rolloutOf('Deployment', 'partition'));
  await ns.apply(...application('v2'));
  await untilPaused(ns, 1);
  await ns.untilTraffic({ v1: 80, v2: 20 });
  const load = ns.load();
  await ask(ns, 'abort');
  await untilEnded(ns, 'Aborted');
  await ns.untilTraffic({ v1: 100 });
  await ask(ns, 'retry');
  await untilPaused(ns, 1);
  await ask(ns, 'promote-full');
  await untilEnded(ns);
  await untilClean(ns);
  expect((await ns.get('Service', 'web')).spec.selector).toEqual({ app: 'web', version: 'v2' });
  await expectNoFailures(load);
});

test('another application’s Service is never touched', async ({ ns }) => {
  await ns.apply(deployment({ name: 'other', version: 'other', replicas: 1 }), workloadOf('Deployment'));
  const { metadata } = await ns.apply(ingress(ns), service({ app: 'other' }));
  await ns.untilPods({ other: 1, v1: 3 });
  await ns.apply(rolloutOf('Deployment', 'partition'));
  await untilMessage(ns, /^Service web does not select the pods of Deployment web/);
  await ns.setVersion('v2');
  await untilMessage(ns, /^starting: Service web does not select/);
  await ask(ns, 'promote-full');
  await untilEnded(ns);
  expect((await ns.get('Service', 'web')).metadata.resourceVersion).toBe(metadata.resourceVersion);
});

describe.concurrent('under an admission policy', () => {
  /** Resolves once `probe` is refused. */
  async function enforce(ns, { group, resource, operation, expression }, probe) {
    const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: ns.name }];
    const matchConstraints = {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } },
      resourceRules: [{ operations: [operation], apiGroups: [group], apiVersions: ['*'], resources: [resource] }],
    };
    const validations = [{ expression, message: 'against the house rules' }];
    await lab.apply(
      { apiVersion, kind: 'ValidatingAdmissionPolicy', metadata, spec: { matchConstraints, validations } },
      {
        apiVersion,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata,
        spec: { policyName: ns.name, validationActions: ['Deny'] },
      },
    );
    const refused = async () =>
      (await ns.kubectl([...probe, '--dry-run=server'], { allowFailure: true })).stderr.includes('house rules');
    await ns.until('the policy to be in force', refused);
    return () => lab.remove('ValidatingAdmissionPolicyBinding', ns.name);
  }

  test('the second Deployment is accepted wherever the user’s own is, and a long Service name fits', async ({ ns }) => {
    const expression =
      "'app.kubernetes.io/instance' in object.metadata.?labels.orValue({}) && 'owner' in object.metadata.?annotations.orValue({})";
    await enforce(ns, { group: 'apps', resource: 'deployments', operation: 'CREATE', expression }, [
      'create',
      'deployment',
      'x',
      '--image=x',
    ]);
    const metadata = { name: 'web', labels: { 'app.kubernetes.io/instance': 'shop' }, annotations: { owner: 'me' } };
    const name = 'w'.repeat(63);
    const trafficRoutings = [{ ...viaIngress[0], service: name }];
    const objects = [
      { ...workloadOf('Deployment'), metadata },
      service({ name, app: 'web' }),
      ingress(ns, { service: name }),
    ];
    await bind(ns, ...objects, rollout({ style: 'canary', steps, trafficRoutings }));
    await ns.patch('Deployment', 'web', { spec: { minReadySeconds: 600, progressDeadlineSeconds: 900 } });
    await ns.setVersion('v2');
    await untilMessage(ns, /ready for less than minReadySeconds/);
    await ns.until('a canary Service with endpoints', async () => (await ns.list('Ingress')).length === 2);
  });

  test('a status that is refused shows, and the release goes on when it is taken', async ({ ns }) => {
    await bind(ns, workloadOf('Deployment'), rollout({ steps: [{ replicas: 1 }] }));
    const rule = {
      group: 'rollouts.kruise.io',
      resource: 'rollouts/status',
      operation: 'UPDATE',
      expression: "object.status.phase != 'Progressing'",
    };
    const lift = await enforce(ns, rule, [
      'patch',
      'rollout',
      'web',
      '--subresource=status',
      '--type=merge',
      '-p',
      '{"status":{"phase":"Progressing"}}',
    ]);
    await ns.setVersion('v2');
    const { conditions } = await untilMessage(ns, /cannot store its decisions.*against the house rules/);
    expect(conditions).toContainEqual(expect.objectContaining({ type: 'Stalled', reason: 'Blocked' }));
    await ns.until('an Event', async () => (await ns.list('Event')).some(({ reason }) => reason === 'Refused'));
    await lift();
    await untilPaused(ns, 1);
  });
});
