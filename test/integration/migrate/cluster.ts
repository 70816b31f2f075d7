// A cluster in memory with Kruise Rollout in it, and a Helm that installs a small likeness of Sluice's chart.
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { withPatch } from '../../../src/api/json.ts';
import { ApiError, errorFromStatus, KindNotServedError } from '../../../src/kube/errors.ts';
import { migrate } from '../../../src/migrate/migrate.ts';

export const R = 'rollouts.kruise.io';
export const HOME = 'kruise-rollout';
export const KRUISE = 'kruise-rollout-controller-manager';
export const MUTATING = 'kruise-rollout-mutating-webhook-configuration';
export const CRD = 'CustomResourceDefinition';
const ADMISSION = 'admissionregistration.k8s.io/v1';
const RBAC = 'rbac.authorization.k8s.io/v1';

export const make = (apiVersion, kind, metadata, rest = {}) => ({ apiVersion, kind, metadata, ...rest });
const atHome = (name, more = {}) => ({ name, namespace: HOME, ...more });

export function crd(group, kind, plural, ...names) {
  const versions = names.map((name) => ({ name, storage: name === names.at(-1) }));
  const conversion = { strategy: names.length > 1 ? 'Webhook' : 'None' };
  const spec = { group, names: { kind, plural }, versions, conversion };
  return make('apiextensions.k8s.io/v1', CRD, { name: `${plural}.${group}` }, { spec });
}

function controller(name, container, labels) {
  const template = { metadata: { labels }, spec: { serviceAccountName: name, containers: [container] } };
  return make('apps/v1', 'Deployment', atHome(name), { spec: { replicas: 2, template } });
}

function webhooks(name, service, requirements = []) {
  const matchExpressions = [{ key: `${R}/workload-type`, operator: 'Exists' }, ...requirements];
  const webhook = {
    name: 'workloads',
    clientConfig: { service: atHome(service) },
    objectSelector: { matchExpressions },
  };
  return make(ADMISSION, 'MutatingWebhookConfiguration', { name }, { webhooks: [webhook] });
}

export function helmRecord(name, namespace, { version = 1, status = 'deployed', chart = name } = {}) {
  const record = { chart: { metadata: { name: chart, version: '0.6.2' } }, config: { replicaCount: version } };
  const release = btoa(gzipSync(JSON.stringify(record)).toString('base64'));
  const labels = { owner: 'helm', name, status, version: String(version) };
  return make(
    'v1',
    'Secret',
    { name: `sh.helm.release.v1.${name}.v${version}`, namespace, labels },
    { data: { release } },
  );
}

function kruiseObjects() {
  const labels = { 'control-plane': KRUISE };
  const mutating = webhooks(MUTATING, 'kruise-rollout-webhook-service');
  mutating.metadata.annotations = { 'meta.helm.sh/release-name': HOME, 'meta.helm.sh/release-namespace': 'default' };
  return [
    crd(R, 'Rollout', 'rollouts', 'v1alpha1', 'v1beta1'),
    crd(R, 'BatchRelease', 'batchreleases', 'v1alpha1', 'v1beta1'),
    crd(R, 'RolloutHistory', 'rollouthistories', 'v1alpha1'),
    crd(R, 'TrafficRouting', 'trafficroutings', 'v1alpha1'),
    controller(KRUISE, { name: 'manager', image: 'openkruise/kruise-rollout:v0.6.2' }, labels),
    make('v1', 'Service', atHome('kruise-rollout-webhook-service'), { spec: { selector: labels } }),
    make('v1', 'ServiceAccount', atHome(KRUISE)),
    make('v1', 'Secret', atHome('kruise-rollout-webhook-certs'), { data: { 'key.pem': 'a-private-key' } }),
    make(RBAC, 'ClusterRole', { name: 'kruise-rollout-manager-role' }),
    mutating,
    make(ADMISSION, 'ValidatingWebhookConfiguration', { name: MUTATING.replace('mutating', 'validating') }),
    helmRecord(HOME, 'default', { version: 9, status: 'superseded' }),
    helmRecord(HOME, 'default', { version: 10 }),
  ];
}

function sluiceObjects({ name = 'sluice', image = 'example/sluice:1', watch, selector, rules = [], more = [] }: any) {
  const args = ['controller', ...(watch ? [`--watch-namespaces=${watch}`] : [])];
  const istio = { apiGroups: ['networking.istio.io'], resources: ['*'], verbs: ['get', 'list', 'watch', 'patch'] };
  return [
    make('v1', 'ServiceAccount', atHome(name)),
    crd(R, 'Rollout', 'rollouts', 'v1alpha1', 'v1beta1'),
    make(RBAC, 'ClusterRole', { name: `sluice-${HOME}:releases` }, { rules: [istio, ...rules] }),
    controller(name, { name: 'sluice', image, args }, { 'control-plane': name, app: 'sluice' }),
    webhooks(`zzz-sluice-${HOME}`, 'sluice-webhook', selector),
    ...more,
  ];
}

export class MemoryCluster {
  objects = new Map();
  /** The names of the Rollouts that are stored as v1alpha1. */
  storedAsAlpha = new Set();
  isAdministrator = true;
  /** Each write so far, as its verb and its object. */
  writes = [];
  /** Called before each write and after it. It may throw, as if the write or its answer had been lost. */
  onWrite = (_moment: 'before' | 'after') => {};
  folder = mkdtempSync(join(tmpdir(), 'sluice-test-'));
  #uids = 0;

  constructor(...objects) {
    onTestFinished(() => rmSync(this.folder, { recursive: true }));
    this.installKruise();
    this.put(...objects);
  }

  installKruise() {
    this.put(...kruiseObjects());
  }

  put(...objects) {
    for (const object of objects) {
      const key = keyOf({ ...object, ...object.metadata });
      const metadata = { uid: `uid-${this.#uids++}`, ...object.metadata };
      this.objects.set(
        key,
        withPatch(this.objects.get(key), { ...object, metadata: { ...metadata, ...uidOf(this.objects.get(key)) } }),
      );
    }
  }

  all(kind) {
    return [...this.objects.values()].filter((object) => object.kind === kind);
  }

  find(kind, name) {
    return this.all(kind).find(({ metadata }) => metadata.name === name);
  }

  edit(kind, name, patch) {
    this.put(withPatch(this.find(kind, name), patch));
  }

  copies() {
    return readdirSync(this.folder).map((name) => join(this.folder, name));
  }

  isRunning(program: 'manager' | 'sluice') {
    return this.all('Deployment').some(
      ({ spec }) => spec.replicas > 0 && spec.template.spec.containers[0].name === program,
    );
  }

  /** Runs the command, and gives what it printed and its error. */
  async migrate({ apply = false, values = {} as any, copyTo = this.folder } = {}) {
    const lines = [];
    const render = async () => (values.refusal ? Promise.reject(new Error(values.refusal)) : sluiceObjects(values));
    const helm = { render, install: () => this.#install(values) };
    const say = (text) => void lines.push(text);
    const error = await migrate({ cluster: this, helm, patienceMs: 0 }, { apply, copyTo, say }).catch((e) => e.message);
    return { text: lines.join('\n'), error };
  }

  async get(ref) {
    this.#requireServed(ref);
    return this.#withStatus(this.objects.get(keyOf(ref)));
  }

  async list(kind, { namespace, labelSelector }: any = {}) {
    this.#requireServed(kind);
    const converts = this.isRunning('manager') || this.isRunning('sluice');
    if (kind.kind === 'Rollout' && this.storedAsAlpha.size > 0 && !converts) throw new Error('conversion failed');
    const wanted = labelSelector?.split(',').map((term) => term.split('=')) ?? [];
    const hasLabels = ({ labels = {} }) =>
      wanted.every(([key, value]) => key in labels && labels[key] === (value ?? labels[key]));
    const all = kind.kind === 'Pod' ? this.#pods() : this.all(kind.kind);
    return all.filter(({ metadata }) => (!namespace || metadata.namespace === namespace) && hasLabels(metadata));
  }

  async create(object, { dryRun = false } = {}) {
    if (object.kind === 'SelfSubjectAccessReview') return { status: { allowed: this.isAdministrator } };
    if (dryRun) {
      const denied = 'admission webhook "rollouts.sluice.dev" denied the request: no steps';
      throw errorFromStatus({ message: this.isRunning('sluice') ? denied : 'failed calling webhook "x"' });
    }
    if (this.find(object.kind, object.metadata.name)) throw new ApiError(409, 'AlreadyExists', 'it exists');
    return this.#write(`create ${object.kind} ${object.metadata.name}`, () => this.put(object));
  }

  async patch(ref, patch) {
    const stored = this.objects.get(keyOf(ref));
    if (!stored) throw new ApiError(404, 'NotFound', `no ${ref.kind} ${ref.name}`);
    return this.#write(`patch ${ref.kind} ${ref.name}`, () => {
      if (ref.kind === 'Rollout') this.storedAsAlpha.delete(ref.name);
      this.objects.set(keyOf(ref), withPatch(stored, patch));
    });
  }

  async remove(ref, { uid }: any = {}) {
    const stored = this.objects.get(keyOf(ref));
    if (!stored) return undefined;
    if (uid && uid !== stored.metadata.uid) throw new ApiError(409, 'Conflict', 'another UID');
    return this.#write(`delete ${ref.kind} ${ref.name}`, () => {
      const instances = ref.kind === CRD ? this.all(stored.spec.names.kind) : [];
      if (instances.some(({ metadata }) => metadata.finalizers)) stored.metadata.deletionTimestamp = 'for ever';
      else for (const each of [stored, ...instances]) this.objects.delete(keyOf({ ...each, ...each.metadata }));
    });
  }

  async #install(values) {
    const records = this.all('Secret').filter(({ metadata }) => metadata.labels?.name === 'sluice');
    if (records.some(({ metadata }) => metadata.labels.status.startsWith('pending'))) throw new Error('in progress');
    const record = (status) => helmRecord('sluice', HOME, { version: records.length + 1, status });
    const pending = record(records.length > 0 ? 'pending-upgrade' : 'pending-install');
    for (const object of [pending, ...sluiceObjects(values), record('deployed')]) {
      this.#write(`helm ${object.kind} ${object.metadata.name}`, () => this.put(object));
    }
  }

  #write(description, change) {
    this.onWrite('before');
    change();
    this.writes.push(description);
    // Sluice's first pass.
    const running = this.isRunning('sluice')
      ? this.all('Rollout').filter(({ status }) => status?.phase === 'Progressing')
      : [];
    for (const { status } of running) Object.assign(status, { release: { stage: 'Stepping' }, message: 'taken over' });
    this.onWrite('after');
  }

  #pods() {
    const running = this.all('Deployment').filter(({ spec }) => spec.replicas > 0);
    return running.map(({ metadata, spec }) =>
      make('v1', 'Pod', { ...metadata, labels: spec.template.metadata.labels }),
    );
  }

  #withStatus(object) {
    if (object?.kind === 'Deployment') return { status: { availableReplicas: object.spec.replicas }, ...object };
    if (object?.kind !== 'Pod') return object;
    const isMissing = object.spec.containers[0].image.includes('missing');
    const state = isMissing
      ? { waiting: { reason: 'ErrImagePull', message: 'not found' } }
      : { terminated: { exitCode: 0 } };
    return { ...object, status: { containerStatuses: [{ name: 'sluice', state }] } };
  }

  #requireServed({ apiVersion, kind }) {
    const [group, version] = apiVersion.split('/');
    const isBuiltIn = !group.includes('.') || (group.endsWith('.k8s.io') && !group.startsWith('gateway'));
    const serves = ({ spec }) => spec.names.kind === kind && spec.versions.some(({ name }) => name === version);
    if (!isBuiltIn && !this.all(CRD).some(serves)) throw new KindNotServedError({ apiVersion, kind });
  }
}

function keyOf({ kind, namespace = '', name }) {
  return `${kind} ${namespace}/${name}`;
}

function uidOf(stored) {
  return stored && { uid: stored.metadata.uid };
}
