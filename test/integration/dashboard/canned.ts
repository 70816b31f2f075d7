// A namespace in mid-release, and a stand-in for the client that serves it.
import { templateDigest } from '../../../src/workloads/workload.ts';

const namespace = 'shop';
const ownedBy = (kind, uid) => [{ kind, uid, controller: true }];
const object = (apiVersion, kind, name, metadata, rest) => ({
  apiVersion,
  kind,
  metadata: { name, namespace, uid: name, resourceVersion: '1', generation: 1, ...metadata },
  ...rest,
});

export const templateOf = (tag) => ({
  metadata: { labels: { app: 'checkout' } },
  spec: { containers: [{ name: 'app', image: `shop/checkout:${tag}` }] },
});
export const digestOf = (tag) => templateDigest(templateOf(tag));

function replicaSet(number, tag, replicas) {
  const [label, template] = [digestOf(tag), templateOf(tag)];
  const name = `checkout-${label}`;
  template.metadata.labels['pod-template-hash'] = label;
  const annotations = { 'deployment.kubernetes.io/revision': `${number}` };
  const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
  return [
    object(
      'apps/v1',
      'ReplicaSet',
      name,
      { annotations, ownerReferences: ownedBy('Deployment', 'checkout') },
      { spec: { replicas, template } },
    ),
    ...Array.from({ length: replicas }, (_, i) =>
      object('v1', 'Pod', `${name}-${i}`, { ownerReferences: ownedBy('ReplicaSet', name) }, { status }),
    ),
  ];
}

const series = (...values) => values.map((value) => ({ time: '2026-03-02T10:00:00Z', value }));
const ended = (tag, from, outcome, endedAt, more) => {
  const revision = digestOf(tag);
  return {
    id: revision,
    revision,
    from: digestOf(from),
    images: [`shop/checkout:${tag}`],
    startedAt: endedAt,
    endedAt,
    outcome,
    ...more,
  };
};

/** 2.4.0 waits for approval at step 3. 2.3.0 is stable, 2.3.1 was aborted, and 2.2.0 came before them. */
export function midRelease() {
  const stableRevision = digestOf('2.3.0');
  const steps = [
    { replicas: 1, matches: [{ cookies: [{ name: 'beta', value: '1' }] }], pause: { duration: 600 } },
    { replicas: '10%', traffic: '5%', pause: { duration: 300 } },
    { replicas: '30%', traffic: '25%' },
    { replicas: '50%', traffic: '50%', pause: { duration: 3600 }, checks: ['e2e'] },
    { replicas: '100%', traffic: '100%' },
  ];
  const checks = [
    { name: 'latency', prometheus: { query: 'latency', max: '400m' } },
    { name: 'success-rate', prometheus: { query: 'successes', min: '99%' } },
    { name: 'e2e', job: { cronJobName: 'e2e' } },
  ];
  const spec = {
    workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'checkout' },
    strategy: { canary: { steps } },
    checks,
  };
  const revision = digestOf('2.4.0');
  const status = {
    observedGeneration: 1,
    phase: 'Progressing',
    message: 'step 3/5: waiting for approval: kubectl annotate rollout checkout sluice.dev/approve=true -n shop',
    waiting: { for: 'Approval', command: 'kubectl annotate rollout checkout sluice.dev/approve=true -n shop' },
    traffic: '25%',
    routing: { pin: stableRevision, route: { weight: 25 } },
    canaryStatus: { stableRevision, canaryRevision: revision, observedWorkloadGeneration: 1 },
    release: {
      id: revision,
      revision,
      from: stableRevision,
      stableRevision,
      stage: 'Stepping',
      style: 'Partition',
      step: 3,
      turn: 7,
      attemptTurn: 4,
      images: ['shop/checkout:2.4.0'],
      startedAt: '2026-03-02T09:45:00Z',
      pausedAt: '2026-03-02T10:00:00Z',
    },
    checks: [
      {
        name: 'latency',
        state: 'Passed',
        value: '0.231',
        recent: series(0.21, 0.25, 0.22, 0.31, 0.28, 0.24, 0.26, 0.2, 0.22, 0.27, 0.24, 0.231),
      },
      {
        name: 'success-rate',
        state: 'Passed',
        value: '0.9986',
        recent: series(1, 0.999, 0.9962, 0.998, 0.9991, 0.997, 0.9978, 0.9993, 0.9986),
      },
    ],
    timelines: [
      {
        revision,
        startedAt: '2026-03-02T09:45:00Z',
        marks: ['0 Stepping 1 0 Pause', '600 Stepping 2 5 Pause', '900 Stepping 3 25 Approval'],
        checks: [{ name: 'latency', state: 'Passed', max: 0.4, samples: '10,ok,0.21 500,ok,0.25 910,ok,0.231' }],
      },
      {
        revision: digestOf('2.3.1'),
        startedAt: '2026-02-27T15:12:00Z',
        marks: ['0 Stepping 1 0 Pause', '600 Stepping 2 5 Pause', '640 Aborting 2 5', '650 Aborted 2 0'],
        checks: [
          { name: 'errors', state: 'Passed', samples: '610,ok,0.002,0.001' },
          { name: 'latency', state: 'Failed', max: 0.4, samples: '10,ok,0.2 630,bad,0.8 640,bad,0.9' },
        ],
      },
    ],
    history: [
      ended('2.3.1', '2.3.0', 'Aborted', '2026-02-27T15:12:00Z', { reason: 'check latency failed' }),
      ended('2.3.0', '2.2.0', 'Succeeded', '2026-02-24T09:41:00Z', {
        decisions: [{ verb: 'approve', step: 3, by: 'release-pipeline' }],
      }),
    ],
  };
  const rollout = object('rollouts.kruise.io/v1beta1', 'Rollout', 'checkout', {}, { spec, status });
  const workload = object(
    'apps/v1',
    'Deployment',
    'checkout',
    {},
    {
      spec: { replicas: 10, template: templateOf('2.4.0'), strategy: { type: 'RollingUpdate' } },
      status: { observedGeneration: 1, readyReplicas: 10 },
    },
  );
  const sets = [
    replicaSet(1, '2.2.0', 0),
    replicaSet(2, '2.3.0', 7),
    replicaSet(3, '2.3.1', 0),
    replicaSet(4, '2.4.0', 3),
  ];
  return { rollout, workload, objects: [rollout, workload, ...sets.flat()] };
}

/** The same namespace after 2.4.0 was put back to 2.3.0. */
export function atRest() {
  const { rollout, workload } = midRelease();
  const { status } = rollout;
  workload.spec.template = templateOf('2.3.0');
  Object.assign(status, {
    phase: 'Healthy',
    message: 'rolled back',
    waiting: undefined,
    traffic: undefined,
    routing: undefined,
  });
  Object.assign(status.release, { stage: 'Ended', outcome: 'RolledBack' });
  status.canaryStatus.canaryRevision = digestOf('2.3.0');
  const sets = [replicaSet(1, '2.2.0', 0), replicaSet(3, '2.3.1', 0), replicaSet(5, '2.3.0', 10)];
  return { rollout, workload, objects: [rollout, workload, ...sets.flat()] };
}

/** It only records patches, and its watches report only what goes through `change`. */
export function clientOf({ objects }) {
  const writes = [];
  const watches = [];
  const covers = ({ kind }, { namespace }, object) =>
    object.kind === kind && (namespace ?? object.metadata.namespace) === object.metadata.namespace;
  const ofKind = (kind, scope) => structuredClone(objects.filter((each) => covers(kind, scope, each)));
  return {
    writes,
    get: async (ref) => ofKind(ref, ref).find(({ metadata }) => metadata.name === ref.name),
    patch: async ({ kind }, patch) => void writes.push({ kind, patch }),
    listPages: async (kind, scope, onPage) => (onPage(ofKind(kind, scope)), '1'),
    watch: (kind, scope, onEvent) => new Promise(() => watches.push({ kind, scope, onEvent })),
    change(object, edit) {
      edit(object);
      object.metadata.resourceVersion = `${Number(object.metadata.resourceVersion) + 1}`;
      for (const { kind, scope, onEvent } of watches)
        if (covers(kind, scope, object)) onEvent({ type: 'MODIFIED', object: structuredClone(object) });
    },
  };
}

/** A Rollout and its workload with no pods behind them, for a list. */
export function listed(name, base, edit = (_pair) => {}) {
  const { rollout, workload } = base();
  rollout.metadata.name = workload.metadata.name = rollout.spec.workloadRef.name = name;
  edit({ rollout, workload });
  return [rollout, workload];
}
