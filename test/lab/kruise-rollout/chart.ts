// A stand-in for Kruise Rollout's chart: its names, its CRDs as ordinary templates, and webhooks that fail closed.
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { issueCredentials } from '../../../src/webhook/certificates-issue.ts';
import { until } from '../harness/until.ts';

export const R = 'rollouts.kruise.io';
export const HOME = 'kruise-rollout';
export const CONTROLLER = 'kruise-rollout-controller-manager';
/** For `ownLab`. */
export const entryByTag = { kruise: join(import.meta.dirname, 'controller.js') };

const SERVICE = 'kruise-rollout-webhook-service';
const credentials = await issueCredentials(`${SERVICE}.${HOME}.svc`, Date.now(), 86_400);
const clientConfig = (path) => ({ service: { namespace: HOME, name: SERVICE, path } });
const configurationName = (type) => `kruise-rollout-${type.toLowerCase()}-webhook-configuration`;

function crd(kind, plural, versions, storage = versions.at(-1)) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const version = (name) => ({ name, served: true, storage: name === storage, schema, subresources: { status: {} } });
  const webhook = { conversionReviewVersions: ['v1beta1'], clientConfig: clientConfig('/convert') };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${R}` },
    spec: {
      group: R,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: versions.map(version),
      conversion: versions.length > 1 ? { strategy: 'Webhook', webhook } : undefined,
    },
  };
}

function configuration(type, name, apiGroup, resource, objectSelector?) {
  const rules = [
    { operations: ['CREATE', 'UPDATE'], apiGroups: [apiGroup], apiVersions: ['*'], resources: [resource] },
  ];
  const common = { admissionReviewVersions: ['v1'], sideEffects: 'None', failurePolicy: 'Fail' };
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${type}WebhookConfiguration`,
    metadata: { name: configurationName(type) },
    webhooks: [{ name, ...common, clientConfig: clientConfig('/admit'), objectSelector, rules }],
  };
}

function objects(rolloutVersions) {
  const labels = { 'control-plane': CONTROLLER };
  const named = (name) => ({ name, namespace: HOME });
  const container = {
    name: 'kruise-rollout',
    // The lab runs a program only for an image with this word in its name.
    image: 'example/not-sluice:kruise',
    readinessProbe: { httpGet: { path: '/readyz', port: 8081 } },
    volumeMounts: [{ name: 'certs', mountPath: '/certs' }],
  };
  const volumes = [{ name: 'certs', secret: { secretName: 'kruise-rollout-webhook-certs' } }];
  const template = { metadata: { labels }, spec: { serviceAccountName: CONTROLLER, containers: [container], volumes } };
  const bound = { matchExpressions: [{ key: `${R}/workload-type`, operator: 'Exists' }] };
  const { cert, key } = credentials;
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: HOME } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: named(CONTROLLER) },
    { apiVersion: 'v1', kind: 'Secret', metadata: named('kruise-rollout-webhook-certs'), stringData: { cert, key } },
    {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: 'kruise-rollout-manager-role' },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: named(SERVICE),
      spec: { selector: labels, ports: [{ port: 443, targetPort: 9876 }] },
    },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { ...named(CONTROLLER), labels },
      spec: { replicas: 1, selector: { matchLabels: labels }, template },
    },
    crd('Rollout', 'rollouts', rolloutVersions),
    crd('BatchRelease', 'batchreleases', ['v1alpha1', 'v1beta1']),
    crd('RolloutHistory', 'rollouthistories', ['v1alpha1']),
    crd('TrafficRouting', 'trafficroutings', ['v1alpha1']),
    configuration('Mutating', 'munifiedworload.kb.io', '*', '*', bound),
    configuration('Validating', 'vrollout.kb.io', R, 'rollouts'),
  ];
}

/** Gives the chart's folder. Before 0.5, Kruise had only v1alpha1. */
export function writeChart(lab, rolloutVersions = ['v1alpha1', 'v1beta1']) {
  const chart = mkdtempSync(join(lab.folder, 'kruise-'));
  mkdirSync(join(chart, 'templates'));
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: kruise-rollout\nversion: 0.6.2\n');
  objects(rolloutVersions).forEach((object, i) =>
    writeFileSync(join(chart, `templates/${i}.yaml`), JSON.stringify(object)),
  );
  return chart;
}

/** Publishes the CA, as Kruise does when it starts, and waits until the API server gets an answer. */
export async function untilKruiseAnswers(lab) {
  const caBundle = Buffer.from(credentials.ca).toString('base64');
  for (const type of ['Mutating', 'Validating']) {
    const patch = [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: caBundle }];
    await lab.patch(`${type}WebhookConfiguration`, configurationName(type), patch);
  }
  for (const name of [`rollouts.${R}`, `batchreleases.${R}`]) {
    const { spec } = await lab.get('CustomResourceDefinition', name);
    const conversion = { webhook: { clientConfig: { caBundle } } };
    if (spec.conversion.webhook) await lab.patch('CustomResourceDefinition', name, { spec: { conversion } });
  }
  const probe = { apiVersion: `${R}/v1alpha1`, kind: 'Rollout', metadata: { name: 'probe' }, spec: {} };
  await until('Kruise to answer', () =>
    lab.raw('POST', `/apis/${R}/v1alpha1/namespaces/default/rollouts?dryRun=All`, probe),
  );
}

export async function installKruise(lab, { helmVersion = 4, rolloutVersions = ['v1alpha1', 'v1beta1'] } = {}) {
  const args = ['upgrade', '--install', 'kruise-rollout', writeChart(lab, rolloutVersions), '--set=replicaCount=1'];
  await lab.helm([...args, ...(helmVersion === 4 ? ['--force-conflicts'] : [])], { version: helmVersion });
  await untilKruiseAnswers(lab);
}
