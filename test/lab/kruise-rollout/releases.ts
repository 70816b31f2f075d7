// Rollouts and running releases, as Kruise Rollout 0.6 writes them.
import { ingress, service } from '../harness/builders.ts';
import { R } from './chart.ts';

const CANDIDATE_HASH = '7c9f8d6b54';
export const AT_REST = { phase: 'Healthy', canaryStatus: { currentStepIndex: 1, currentStepState: 'Completed' } };

export async function store(ns, object, status, kind = 'Deployment') {
  const metadata = { ...object.metadata, finalizers: [`${R}/rollout`], annotations: { [`${R}/hash`]: 'abc' } };
  const stored = await ns.until('the CRD to be served', () => ns.create({ ...object, metadata }));
  const patch = { status: { observedGeneration: 1, ...status } };
  await ns.patch(`${object.apiVersion}/Rollout`, metadata.name, patch, { subresource: 'status' });
  await ns.patch(kind, metadata.name, { metadata: { labels: { [`${R}/workload-type`]: kind.toLowerCase() } } });
  return stored;
}

export function pausedAt(step, stableRevision = '', podTemplateHash = '') {
  const position = { currentStepIndex: step, currentStepState: 'StepPaused' };
  const time = '2026-01-01T00:00:00Z';
  const condition = { type: 'Progressing', status: 'True', reason: 'InRolling', message: '', lastTransitionTime: time };
  const canaryStatus = { ...position, nextStepIndex: step + 1, stableRevision, podTemplateHash };
  return { phase: 'Progressing', ...position, conditions: [condition], canaryStatus };
}

/** Gives the owner references of what Kruise makes for the release. */
async function addBatchRelease(ns, { apiVersion, kind, metadata: { name, uid } }) {
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  const finalizers = [`${R}/batch-release-finalizer`];
  await ns.create({ apiVersion, kind: 'BatchRelease', metadata: { name, ownerReferences, finalizers } });
  return ownerReferences;
}

const heldMarks = {
  [`${R}/in-progressing`]: JSON.stringify({ rolloutName: 'web' }),
  [`batchrelease.${R}/control-info`]: JSON.stringify({ kind: 'BatchRelease', name: 'web' }),
};

function withImage(template, version) {
  const [container] = template.spec.containers;
  return { ...template, spec: { ...template.spec, containers: [{ ...container, image: `example/app:${version}` }] } };
}

/** A partition release of the Deployment `web` to v2, with its pin and its canary Service, that waits for approval. */
export async function leaveDeploymentAt(ns, step, rollout) {
  const { replicas: candidates } = rollout.spec.strategy.canary.steps[step - 1];
  const [stable] = await ns.list('ReplicaSet');
  const stableHash = stable.metadata.labels['pod-template-hash'];
  const ownerReferences = await addBatchRelease(
    ns,
    await store(ns, rollout, pausedAt(step, stableHash, CANDIDATE_HASH)),
  );

  const { replicas, strategy, template } = (await ns.get('Deployment', 'web')).spec;
  const saved = { rollingStyle: 'Partition', rollingUpdate: strategy.rollingUpdate, partition: candidates };
  const { spec, metadata: held } = await ns.patch('Deployment', 'web', {
    metadata: {
      labels: { [`${R}/stable-revision`]: stableHash, [`${R}/controlled-by-advanced-deployment-controller`]: 'true' },
      annotations: {
        ...heldMarks,
        [`${R}/deployment-strategy`]: JSON.stringify(saved),
        [`${R}/deployment-extra-status`]: JSON.stringify({ updatedReadyReplicas: candidates }),
      },
    },
    spec: { paused: true, strategy: { type: 'Recreate', rollingUpdate: null }, template: withImage(template, 'v2') },
  });
  await ns.until('the pause to be seen', async () => {
    return (await ns.get('Deployment', 'web')).status.observedGeneration >= held.generation;
  });
  const selecting = (hash) => ({ app: 'web', 'pod-template-hash': hash });
  const labels = selecting(CANDIDATE_HASH);
  const annotations = { ...stable.metadata.annotations, 'deployment.kubernetes.io/revision': '2' };
  await ns.create({
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: { name: `web-${CANDIDATE_HASH}`, labels, annotations, ownerReferences: stable.metadata.ownerReferences },
    spec: {
      replicas: candidates,
      selector: { matchLabels: labels },
      template: { ...spec.template, metadata: { labels } },
    },
  });
  await ns.patch('ReplicaSet', stable.metadata.name, { spec: { replicas: replicas - candidates } });
  await ns.patch('Service', 'web', { spec: { selector: selecting(stableHash) } });
  const metadata = { name: 'web-canary', ownerReferences };
  await ns.create({ ...service(), metadata, spec: { ...service().spec, selector: labels } });
  await ns.untilPods({ v1: replicas - candidates, v2: candidates });
  return metadata;
}

/** `metadata` is that of the canary Service. */
export function addCanaryIngress(ns, metadata, weight) {
  const prefix = 'nginx.ingress.kubernetes.io/canary';
  const annotations = { [prefix]: 'true', [`${prefix}-weight`]: String(weight) };
  return ns.create({ ...ingress(ns, { service: metadata.name }), metadata: { ...metadata, annotations } });
}

export async function splitHttpRoute(ns, weight) {
  const [rule] = (await ns.get('HTTPRoute', 'web')).spec.rules;
  const [stable] = rule.backendRefs;
  const backendRefs = [
    { ...stable, weight: 100 - weight },
    { ...stable, name: 'web-canary', weight },
  ];
  await ns.patch('HTTPRoute', 'web', { spec: { rules: [{ ...rule, backendRefs }] } });
}

export async function addHeaderRule(ns, headers) {
  const [rule] = (await ns.get('HTTPRoute', 'web')).spec.rules;
  const matches = rule.matches.map((match) => ({ ...match, headers }));
  const added = { ...rule, matches, backendRefs: [{ ...rule.backendRefs[0], name: 'web-canary' }] };
  await ns.patch('HTTPRoute', 'web', { spec: { rules: [rule, added] } });
}

/** On its way to a step without traffic, Kruise first lifts the pin and removes the canary Service. */
export async function withdrawRoute(ns) {
  await ns.patch('Service', 'web', { spec: { selector: { 'pod-template-hash': null } } });
  await ns.remove('Service', 'web-canary');
  const status = { canaryStatus: { currentStepState: 'StepUpgrade' } };
  await ns.patch('Rollout', 'web', { status }, { subresource: 'status' });
}

/** A release of the StatefulSet `web` to v2 that waits for approval. */
export async function leaveStatefulSetAt(ns, step, rollout) {
  const { replicas: candidates } = rollout.spec.strategy.canary.steps[step - 1];
  const { replicas, template } = (await ns.get('StatefulSet', 'web')).spec;
  const updateStrategy = { rollingUpdate: { partition: replicas - candidates } };
  const spec = { updateStrategy, template: withImage(template, 'v2') };
  await ns.patch('StatefulSet', 'web', { metadata: { annotations: heldMarks }, spec });
  await ns.untilPods({ v1: replicas - candidates, v2: candidates });
  const { currentRevision, updateRevision } = (await ns.get('StatefulSet', 'web')).status;
  await addBatchRelease(ns, await store(ns, rollout, pausedAt(step, currentRevision, updateRevision), 'StatefulSet'));
}
