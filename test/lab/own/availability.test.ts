import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect } from 'vitest';
import { issueCredentials } from '../../../src/webhook/certificates-issue.ts';
import { BODY_LIMIT_BYTES } from '../../../src/webhook/server.ts';
import { deployment, ingress, ownLab, service, until } from '../harness/own.ts';
import { approve, bind, expectNoFailures, rollout, untilClean, untilEnded, untilPaused } from '../release.ts';
import { untilStatus, viaIngress } from '../release.ts';

const { lab, test } = await ownLab({ crds: [] });
const system = lab.in('sluice-system');
const quickly = {
  leaderElection: { leaseSeconds: 5, renewDeadlineSeconds: 4, renewEverySeconds: 1 },
  shutdownDelaySeconds: 2,
};
const callers = [
  ['MutatingWebhookConfiguration', 'zzz-sluice-sluice-system', '/webhooks/0'],
  ['ValidatingWebhookConfiguration', 'sluice-sluice-system', '/webhooks/0'],
  ['CustomResourceDefinition', 'rollouts.rollouts.kruise.io', '/spec/conversion/webhook'],
];
const small = { replicas: 3, preStopSeconds: 0 };
const twoSteps = { steps: [{ replicas: 1 }, { replicas: 2 }] };

async function clientConfigs() {
  const objects = await Promise.all(callers.map(([kind, name]) => lab.get(kind, name)));
  return objects.flatMap(({ webhooks, spec }) => webhooks ?? spec.conversion.webhook).map((each) => each.clientConfig);
}

const decoded = (base64 = '') => Buffer.from(base64, 'base64').toString();
const bundles = async () => (await clientConfigs()).map(({ caBundle }) => decoded(caBundle));
const caOf = async (secret) => decoded((await system.get('Secret', secret)).data['ca.crt']);

const metricsOf = async (pod) => (await pod.fetch('health', '/metrics')).body;
const holder = async () => (await system.get('Lease', 'sluice')).spec.holderIdentity;

/** The leader first. */
function untilTwoReplicas() {
  return until('two ready replicas, one of them leading', async () => {
    const pods = await lab.sluicePods();
    const leads = await Promise.all(pods.map(async (pod) => /^sluice_leader 1$/m.test(await metricsOf(pod))));
    const { status } = await system.get('Deployment', 'sluice');
    const settled = pods.length === 2 && status.readyReplicas === 2 && leads[0] !== leads[1];
    return settled && (leads[0] ? pods : pods.toReversed());
  });
}

function post(pod, path, body, headers = {}) {
  const all = { 'content-type': 'application/json', ...headers };
  return pod.fetch('webhook', path, { tls: true, method: 'POST', headers: all, body });
}

async function validate(pod, object) {
  const request = { uid: 'u', operation: 'UPDATE', namespace: 'default', userInfo: {}, object };
  const oldObject = rollout(twoSteps);
  const review = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: { ...request, oldObject } };
  return JSON.parse((await post(pod, '/validate-rollout', JSON.stringify(review))).body).response.allowed;
}

/** Dry runs of a change to a bound workload, and reads that need conversion, until the result is called. */
function keepCalling(ns) {
  const outcomes = new Set();
  const stopped = new AbortController();
  const call = async () => {
    const changed = deployment({ ...small, version: 'v2' });
    const { spec } = await ns.raw('PUT', `/apis/apps/v1/namespaces/${ns.name}/deployments/web?dryRun=All`, changed);
    await ns.get('rollouts.kruise.io/v1alpha1/Rollout', 'web');
    return spec.paused ? 'held' : 'not held';
  };
  const calling = (async () => {
    for (; !stopped.signal.aborted; await sleep(50)) outcomes.add(await call().catch((error) => error.message));
  })();
  return async () => {
    stopped.abort();
    await calling;
    return [...outcomes];
  };
}

describe('with its own certificate', () => {
  let first, stopCalling;

  beforeAll(async () => {
    await lab.installSluice({ values: { ...quickly, certificate: { lifetimeSeconds: 30 } } });
    const ns = await lab.namespace();
    await bind(ns, deployment(small), rollout(twoSteps));
    first = await caOf('sluice-webhook-certs');
    stopCalling = keepCalling(ns);
  });

  test('replicas that start together agree on one CA and one leader, and both serve admission', async () => {
    const pods = await untilTwoReplicas();
    await until('every bundle to be the stored CA', async () => {
      const ca = await caOf('sluice-webhook-certs');
      return (await bundles()).every((bundle) => bundle === ca);
    });
    for (const pod of pods) {
      expect(await validate(pod, rollout(twoSteps))).toBe(true);
      expect(await validate(pod, rollout({ steps: [] }))).toBe(false);
      for (const path of ['/healthz', '/readyz']) expect((await pod.fetch('health', path)).status).toBe(200);
    }
  });

  test('a malformed or oversized review gets a 4xx, and the next one an answer', async () => {
    const [pod] = await lab.sluicePods();
    const empty = JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: {} });
    for (const path of ['/mutate-workload', '/mutate-rollout', '/validate-rollout', '/convert']) {
      for (const body of ['{"apiVersion":', 'null', '[]', empty])
        expect((await post(pod, path, body)).status).toBe(400);
    }
    // The refusal comes on the header alone, before any of the body is read.
    const oversized = await post(pod, '/mutate-workload', '{}', { 'content-length': String(BODY_LIMIT_BYTES + 1) });
    expect(oversized.status).toBe(413);
    expect(await validate(pod, rollout(twoSteps))).toBe(true);
  });

  test('a Rollout may have 50 steps, 16 matches in a step and 8 routings, and no more', async ({ ns }) => {
    const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
    const sized = (steps, matches, routings) => {
      const headers = (i) => ({ headers: [{ name: 'x-user', value: `user-${i}` }] });
      return rollout({
        steps: times(steps, () => ({ replicas: 1, matches: times(matches, headers) })),
        trafficRoutings: times(routings, (i) => ({ service: `web-${i}`, ingress: { name: `web-${i}` } })),
      });
    };
    await expect(ns.create(sized(51, 1, 1))).rejects.toThrow(/steps: Too many: 51: must have at most 50/);
    await expect(ns.create(sized(1, 17, 1))).rejects.toThrow(/matches: Too many: 17: must have at most 16/);
    await expect(ns.create(sized(1, 1, 9))).rejects.toThrow(/trafficRoutings: Too many: 9: must have at most 8/);
    await ns.create(sized(50, 16, 8));
  });

  test("metrics follow a release, and a Rollout's series go with it", async ({ ns }) => {
    const untilSeries = (description, accept) =>
      ns.until(description, async () => metricsOf((await untilTwoReplicas())[0]), { accept });
    const labels = `namespace="${ns.name}",rollout="web"`;
    await bind(ns, deployment(small), rollout(twoSteps));
    await ns.setVersion('v2');
    await approve(ns, 1);
    await untilPaused(ns, 2);
    const running = await untilSeries('step 2', (text) => text.includes(`sluice_rollout_step{${labels}} 2\n`));
    expect(running).toContain(`sluice_rollout_phase{${labels},phase="Progressing",stalled="false"} 1\n`);
    expect(running).toMatch(/^sluice_pass_seconds_count [1-9]/m);
    expect(running).toMatch(/^sluice_queue_depth \d/m);
    const everyPod = await Promise.all((await lab.sluicePods()).map(metricsOf));
    expect(everyPod.join('')).toContain('sluice_admission_duration_seconds_count{path="/mutate-workload",code="200"}');

    await approve(ns, 2);
    const ended = await untilSeries('the end', (text) => text.includes('releases_total{outcome="Succeeded"} 1\n'));
    expect(ended).toContain(`${labels},phase="Healthy"`);
    expect(ended).not.toContain(`sluice_rollout_step{${labels}}`);
    await ns.remove('Rollout', 'web');
    await untilSeries('its series to go', (text) => !text.includes(ns.name));
  });

  test('the certificate is replaced with no failed call and no restart', async () => {
    await until('the first CA to be withdrawn', async () => !(await bundles()).join('').includes(first));
    expect(await stopCalling()).toEqual(['held']);
    for (const pod of await system.list('Pod')) expect(pod.status.containerStatuses[0].restartCount).toBe(0);
  });
});

describe('with an external certificate, other ports and a provider', () => {
  const values = {
    ...quickly,
    certificate: { externalSecret: 'issued' },
    rollout: { webhook: { port: 10_250 } },
    service: { port: 8443 },
    lua: {
      providers: {
        'lua.traffic.routing.PodDisruptionBudget.policy': `
          obj.data.annotations = { weight = tostring(obj.canaryWeight) }
          return obj.data`,
      },
    },
    rbac: {
      extraRules: [{ apiGroups: ['policy'], resources: ['poddisruptionbudgets'], verbs: ['list', 'watch', 'patch'] }],
    },
  };
  let issued;

  beforeAll(async () => {
    const { ca, cert, key } = await issueCredentials('sluice-webhook.sluice-system.svc', Date.now(), 3600);
    issued = await system.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'issued' },
      type: 'kubernetes.io/tls',
      stringData: { 'ca.crt': ca, 'tls.crt': cert, 'tls.key': key },
    });
    await lab.installSluice({ values });
    await until('the old pods to go', async () => (await system.list('Pod')).length === 2);
  });

  test('blanked CA bundles are repaired, and the Secret is only read', async ({ ns }) => {
    for (const [kind, name, path] of callers) {
      await lab.patch(kind, name, [{ op: 'remove', path: `${path}/clientConfig/caBundle` }]);
    }
    const ca = await caOf('issued');
    await until('every bundle to have its CA', async () => (await bundles()).every((bundle) => bundle.includes(ca)));
    expect(new Set((await clientConfigs()).map((config) => config.service.port))).toEqual(new Set([8443]));
    await ns.until('the API server to use them', () => ns.apply(rollout(twoSteps)));
    await ns.until('conversion to work', () => ns.get('rollouts.kruise.io/v1alpha1/Rollout', 'web'));
    expect((await system.get('Secret', 'issued')).metadata.resourceVersion).toBe(issued.metadata.resourceVersion);
  });

  test('the provider steers a kind that the extra rules open to it', async ({ ns }) => {
    const kind = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' };
    const trafficRoutings = [{ service: 'web', gracePeriodSeconds: 0, customNetworkRefs: [{ ...kind, name: 'web' }] }];
    const budget = { ...kind, metadata: { name: 'web' }, spec: { maxUnavailable: 1 } };
    const steps = [{ replicas: 1, traffic: '20%' }];
    await bind(ns, deployment(small), service(), budget, rollout({ steps, trafficRoutings }));
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    expect((await ns.get('policy/v1/PodDisruptionBudget', 'web')).metadata.annotations.weight).toBe('20');
  });

  test('a leader that is told to stop gives its lease up, fails no call and loses no sample', async ({ ns }) => {
    const checks = [{ name: 'smoke', httpGet: { port: 8080 }, periodSeconds: 1, successThreshold: 1000 }];
    const samplesIn = (status) => status.checks?.[0].successes ?? 0;
    await bind(ns, deployment(small), rollout({ ...twoSteps, spec: { checks } }));
    await ns.setVersion('v3');
    await untilStatus(ns, 'two samples', (status) => samplesIn(status) >= 2);
    let samples = 0;
    const counting = await ns.watch('Rollout', ([{ status }]) => {
      expect(samplesIn(status)).toBeGreaterThanOrEqual(samples);
      samples = samplesIn(status);
    });
    const [leader] = await untilTwoReplicas();
    const holders = new Set();
    const watching = new AbortController();
    await system.follow('Lease', ({ object }) => holders.add(object.spec.holderIdentity), watching.signal);
    const stopCalling = keepCalling(ns);
    await system.remove('Pod', leader.name);
    await until('the pod to go', async () => !(await system.find('Pod', leader.name)));
    await untilTwoReplicas();
    watching.abort();
    expect(await stopCalling()).toEqual(['held']);
    // A lease that merely expires passes straight from one holder to the next.
    expect(holders).toContain(undefined);
    const counted = samplesIn((await ns.get('Rollout', 'web')).status);
    await untilStatus(ns, 'the new leader to count on', (status) => samplesIn(status) > counted);
    counting.stop();
  });

  test('a release goes on after its leader is killed mid-step, and no request fails', async ({ ns }) => {
    const steps = [{ replicas: 1, traffic: '20%' }];
    await bind(
      ns,
      deployment({ replicas: 3 }),
      service(),
      ingress(ns),
      rollout({ steps, trafficRoutings: viaIngress }),
    );
    await ns.untilTraffic({ v1: 100 });
    const [leader] = await untilTwoReplicas();
    const before = await holder();
    const load = ns.load();
    await ns.setVersion('v2');
    await untilStatus(ns, 'traffic to start moving', (status) => status.routing?.route);
    await leader.signal('SIGKILL');
    await until('another holder', async () => (await holder()) !== before);
    await untilPaused(ns, 1);
    await ns.untilPods({ v1: 2, v2: 1 });
    await ns.untilTraffic({ v1: 80, v2: 20 });
    await expectNoFailures(load);
  });

  test('a leader that is cut off writes nothing more, and its silent watches recover', async ({ ns }) => {
    const steps = [{ replicas: 1, pause: { duration: 3 } }, { replicas: 2 }];
    await bind(ns, deployment(small), rollout({ steps }));
    const [leader] = await untilTwoReplicas();
    await ns.setVersion('v2');
    // The pause ends while it is cut off, so that it has a write to make.
    await untilStatus(ns, 'the timed pause', (status) => status.release?.pausedAt);
    await leader.disconnect();
    await untilPaused(ns, 2);
    await until('it to step down', async () => /^sluice_leader 0$/m.test(await metricsOf(leader)));
    const sinceMs = Date.now();
    await leader.reconnect();

    const notifying = rollout({ ...twoSteps, spec: { notifications: [{ name: 'late' }] } });
    expect(await validate(leader, notifying)).toBe(false);
    const notifiers = { late: { type: 'json', url: 'http://10.244.0.2:7002/' } };
    await lab.installSluice({ values: { ...values, notifiers } });
    await until('it to see the new values', () => validate(leader, notifying));
    const requests = lab.audit(sinceMs).filter(({ pod }) => pod === leader.name);
    expect(requests.map(({ verb }) => verb)).toContain('watch');
    expect(requests.filter(({ verb, namespace }) => namespace === ns.name && !/get|list/.test(verb))).toEqual([]);
    await ns.untilPods({ v1: 1, v2: 2 });
  });

  test('a release goes on after the API server restarts with its history compacted', async ({ ns }) => {
    await bind(ns, deployment(small), rollout({ steps: [{ replicas: 1 }] }));
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await lab.compactEtcd();
    await lab.restartApiServer();
    await approve(ns, 1);
    await untilEnded(ns);
    await ns.untilPods({ v2: 3 });
    await untilClean(ns);
  });
});
