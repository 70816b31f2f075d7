import { expect, test } from 'vitest';
import { CRD, crd, helmRecord, HOME, KRUISE, make, MUTATING, R } from './cluster.ts';
import { GATEWAY, inShop, release, rollout, scripts, shop } from './shop.ts';

const ISTIO_SCRIPT = {
  'lua.traffic.routing.VirtualService.networking.istio.io': 'obj.data.spec.weight = obj.canaryWeight return obj.data',
};
const viaIstio = { customNetworkRefs: [{ apiVersion: 'networking.istio.io/v1', kind: 'VirtualService', name: 'web' }] };
const tier = [{ key: 'tier', operator: 'In', values: ['web'] }];

type Change = (cluster: ReturnType<typeof shop>) => unknown;
const canary =
  (fields): Change =>
  (cluster) =>
    cluster.edit('Rollout', 'web', { spec: { strategy: { canary: fields } } });
const routed = (router) => canary({ trafficRoutings: [{ service: 'web', ...router }] });
const edit =
  (kind, name, patch): Change =>
  (cluster) =>
    cluster.edit(kind, name, patch);
const add =
  (...objects): Change =>
  (cluster) =>
    cluster.put(...objects);
const releasing =
  (position?): Change =>
  (cluster) =>
    release(cluster, position);
const sharedRoute = (finalizers, phase) =>
  add(
    make(`${R}/v1alpha1`, 'TrafficRouting', inShop('entry', { finalizers }), {
      spec: { objectRef: [{ service: 'web', ...viaIstio }], strategy: { weight: 10 } },
      status: { phase },
    }),
  );
const usingSharedRoute = [
  sharedRoute([`${R}/trafficrouting`], 'Healthy'),
  canary({ trafficRoutingRef: 'entry', trafficRoutings: [], steps: [{ replicas: 1 }] }),
];
const kruiseWebhook =
  (fields): Change =>
  (cluster) =>
    Object.assign(cluster.find('MutatingWebhookConfiguration', MUTATING).webhooks[0], fields);
const ownedByCrdChart = edit(CRD, `rollouts.${R}`, {
  metadata: { annotations: { 'meta.helm.sh/release-name': 'crds', 'meta.helm.sh/release-namespace': 'default' } },
});
const ownRouteKind = [
  add(
    crd('example.com', 'Door', 'doors', 'v1'),
    make('example.com/v1', 'Door', inShop('web'), { spec: { to: 'web' } }),
  ),
  add(scripts({ 'lua.traffic.routing.Door.example.com': 'obj.data.spec.weight = obj.canaryWeight return obj.data' })),
  routed({ customNetworkRefs: [{ apiVersion: 'example.com/v1', kind: 'Door', name: 'web' }] }),
];

async function run(changes: Change[], options) {
  const cluster = shop();
  for (const change of changes) change(cluster);
  const { text, error } = await cluster.migrate(options);
  const section = (heading) => new RegExp(`^${heading}:((\n {2}.*)+)`, 'm').exec(text)?.[1].trim().split('\n  ') ?? [];
  expect([cluster.writes, cluster.copies()]).toEqual([[], []]);
  return { text, error, notes: section('Worth knowing'), obstacles: section('In the way') };
}

test('without --apply it says what it will do, and changes nothing', async () => {
  const { text, error } = await run([releasing()], {});
  expect(error).toBeUndefined();
  expect(text).toMatch(
    /^Kruise Rollout 0\.6\.2 is in the namespace kruise-rollout, with 1 Rollout and 0 TrafficRoutings\.$/m,
  );
  expect(text).toMatch(/^The move will:\n {2}1\. Save a copy.*\n {2}2\. Try the image example\/sluice:1 /m);
  expect(text).toMatch(/run this again with --apply\.$/);
});

const OBSTACLES: Record<string, [Change[], RegExp, object?]> = {
  'a release in canary style': [
    [releasing(), canary({ enableExtraWorkloadForCanary: true })],
    /canary style.*finish or revert/,
  ],
  'a blue-green release': [
    [
      releasing(),
      edit('Rollout', 'web', { spec: { strategy: { blueGreen: { steps: [{ replicas: 1 }, { replicas: 2 }] } } } }),
      (cluster) => delete cluster.find('Rollout', 'web').spec.strategy.canary,
    ],
    /blue-green.*finish or revert/,
  ],
  'a canary Deployment that Kruise has left': [
    [
      add(
        make(
          'apps/v1',
          'Deployment',
          inShop('web-x7k2p', {
            labels: { [`${R}/canary-deployment`]: 'web' },
            finalizers: [`finalizer.${R}/batch-release`],
          }),
          { spec: {} },
        ),
      ),
    ],
    /^Deployment shop\/web-x7k2p: only Kruise can remove/,
  ],
  'a change that Kruise has held and not yet started': [
    [releasing(), edit('Rollout', 'web', { status: { phase: 'Healthy' } })],
    /is starting/,
  ],
  'a release that is ending': [[releasing({ reason: 'Finalising' })], /is ending/],
  'a release past its last step': [[releasing({ state: 'Completed' })], /is ending/],
  'a release that is rolling back': [[releasing({ reason: 'Cancelling' })], /is rolling it back; wait/],
  'a release that is being disabled': [
    [releasing(), edit('Rollout', 'web', { spec: { disabled: true } })],
    /is disabling/,
  ],
  'a step with no stable pod': [[releasing({ step: 3, state: 'StepUpgrade' })], /no stable pod/],
  'a rollback in batches': [
    [releasing(), edit('Deployment', 'web', { status: { currentRevision: 'a', updateRevision: 'a' } })],
    /in batches/,
  ],
  'a hold that is not a pause': [
    [releasing(), edit('Deployment', 'web', { spec: { paused: false } })],
    /Sluice does not know/,
  ],
  'a Rollout that is being deleted': [
    [edit('Rollout', 'web', { metadata: { deletionTimestamp: 'now' } })],
    /being deleted/,
  ],
  'a shared route in force': [
    [sharedRoute([`progressing.${R}/cart`], 'Progressing')],
    /^TrafficRouting shop\/entry: .* Rollout cart/,
  ],
  'a shared route that is being withdrawn': [[sharedRoute([], 'Finalizing')], /withdrawing/],
  'a shared route that Sluice refuses': [
    [sharedRoute([], 'Healthy'), edit('TrafficRouting', 'entry', { spec: { objectRef: [{ service: 'web' }] } })],
    /^TrafficRouting shop\/entry: spec\.objectRef\[0\]: give an ingress/,
  ],
  'a trafficRoutingRef that Kruise ignores': [usingSharedRoute, /Kruise ignores its trafficRoutingRef/],
  'a Rollout that Sluice refuses': [
    [edit('Rollout', 'web', { spec: { workloadRef: { kind: 'ReplicaSet' } } })],
    /spec\.workloadRef/,
  ],
  'a field that Sluice would drop': [[canary({ novelty: true })], /novelty: unknown field/],
  'two Rollouts with one Service': [[add(rollout('twin'))], /^Rollout shop\/twin: .* already steers Service web/],
  'a script that Kruise ignores': [
    [routed(viaIstio), add(scripts(ISTIO_SCRIPT))],
    /Kruise ignores lua\.traffic\.routing\.VirtualService/,
  ],
  'a script that Helm would take over and the values lack': [
    [add(scripts({ 'lua.traffic.routing.ingress.ours': 'return {}', ...ISTIO_SCRIPT }))],
    /Helm would own it.*lua\.traffic\.routing\.ingress\.ours/,
    { more: [scripts(ISTIO_SCRIPT)] },
  ],
  'a script that is missing': [
    [routed({ ingress: { name: 'web', classType: 'ours' } })],
    /needs the script .*ingress\.ours/,
  ],
  'an ALB script of the user’s that fails': [
    [
      routed({ ingress: { name: 'web', classType: 'aws-alb' } }),
      add(scripts({ 'lua.traffic.routing.ingress.aws-alb': 'error("my own script ran")' })),
    ],
    /my own script ran/,
  ],
  'an HTTPRoute that is served only as v1beta1': [
    [edit(CRD, `httproutes.${GATEWAY}`, { spec: { versions: [{ name: 'v1beta1', storage: true }] } })],
    /HTTPRoute web as gateway\.networking\.k8s\.io\/v1, which the cluster does not serve; upgrade/,
  ],
  'a rule that Kruise has lost': [
    [releasing(), edit('HTTPRoute', 'web', { spec: { rules: [{ backendRefs: [{ name: 'web-canary' }] }] } })],
    /no rule leads to Service web/,
  ],
  'a kind of route that Sluice has no right to': [ownRouteKind, /doors\.example\.com in rbac\.extraRules/],
  'a namespace that would not be watched': [[], /namespace shop; add it to watchNamespaces/, { watch: 'a,b' }],
  'a narrower selector': [[], /objectSelector goes by tier/, { selector: tier }],
  'the image of Kruise': [[], /is Kruise's image/, { image: 'openkruise/kruise-rollout:0.1.0' }],
  'a kind that the cluster lacks': [
    [],
    /no kind ServiceMonitor/,
    { more: [make('monitoring.coreos.com/v1', 'ServiceMonitor', { name: 'sluice' })] },
  ],
  'a webhook that fails open': [[kruiseWebhook({ failurePolicy: 'Ignore' })], /set its failurePolicy to Fail/],
  'Argo CD': [
    [edit('Deployment', KRUISE, { metadata: { annotations: { 'argocd.argoproj.io/tracking-id': 'x' } } })],
    /Argo CD .*--cascade=false/,
  ],
  Flux: [
    [edit('Deployment', KRUISE, { metadata: { labels: { 'helm.toolkit.fluxcd.io/name': 'x' } } })],
    /Flux .*suspend/,
  ],
  'a CRD that another Helm release has': [
    [ownedByCrdChart, add(helmRecord('crds', 'default'))],
    /rollouts\.rollouts\.kruise\.io: it belongs to the Helm release default\/crds/,
  ],
  'a larger chart': [
    [add(helmRecord(HOME, 'default', { version: 11, chart: 'platform' }))],
    /part of its chart platform/,
  ],
};

test.for(Object.keys(OBSTACLES))('is refused before any change for %s', async (name) => {
  const [changes, cause, values] = OBSTACLES[name];
  const { error, obstacles } = await run(changes, { apply: true, values });
  expect(obstacles).toEqual([expect.stringMatching(cause)]);
  expect(error).toBe('1 thing is in the way. Nothing was changed');
});

const NOTES: Record<string, [Change[], RegExp | undefined, object?]> = {
  'a partition release': [[releasing()], /goes on at step 2 of 3$/],
  'a step whose pods do not start': [[releasing({ step: 1, state: 'StepUpgrade' })], /goes on at step 1 of 3$/],
  'a Rollout in canary style with no release': [[canary({ enableExtraWorkloadForCanary: true })], undefined],
  'a shared route at rest': [
    [...usingSharedRoute, edit('Rollout', 'web', { metadata: { annotations: { [`${R}/trafficrouting`]: 'entry' } } })],
    undefined,
  ],
  'a route that Kruise waits for too': [
    [routed({ gateway: { httpRouteName: 'gone' } })],
    /HTTPRoute gone does not exist$/,
  ],
  'a fault in a Rollout that is disabled': [
    [canary({ novelty: true }), edit('Rollout', 'web', { spec: { disabled: true } })],
    /unknown field/,
  ],
  'an ignored script that no Rollout needs': [[add(scripts(ISTIO_SCRIPT))], /Kruise ignores/],
  'an ignored script that the values ask for': [
    [routed(viaIstio), add(scripts(ISTIO_SCRIPT))],
    undefined,
    { more: [scripts(ISTIO_SCRIPT)] },
  ],
  'an ALB script of the user’s': [
    [add(scripts({ 'lua.traffic.routing.ingress.aws-alb': 'return {}' }))],
    /goes on steering your ALBs/,
  ],
  'a kind of route that the values give the right to': [
    ownRouteKind,
    undefined,
    { rules: [{ apiGroups: ['example.com'], resources: ['doors'], verbs: ['*'] }] },
  ],
  'a pattern for a part of a value': [
    [
      canary({
        steps: [{ replicas: 1, matches: [{ headers: [{ name: 'x', type: 'RegularExpression', value: 'beta' }] }] }],
      }),
    ],
    /the pattern beta must now match the whole value/,
  ],
  'the selector that Kruise has': [
    [kruiseWebhook({ objectSelector: { matchExpressions: tier } })],
    undefined,
    { selector: tier },
  ],
  'a CRD whose Helm release has gone': [[ownedByCrdChart], undefined],
  'a wider selector': [[kruiseWebhook({ objectSelector: { matchExpressions: tier } })], /selects by tier/],
};

test.for(Object.keys(NOTES))('has nothing in the way for %s', async (name) => {
  const [changes, note, values] = NOTES[name];
  const { error, notes, obstacles } = await run(changes, { values });
  expect([obstacles, error, notes]).toEqual([[], undefined, note ? [expect.stringMatching(note)] : []]);
});

test('names everything that is in the way at once, and keeps a user’s text off the terminal', async () => {
  const failing = scripts({ 'lua.traffic.routing.ingress.nginx': 'error("\\27[2Jgone")' });
  const changes = [releasing({ reason: 'Finalising' }), routed({ ingress: { name: 'web' } }), add(failing)];
  const { text, error } = await run(changes, { values: { watch: 'other' } });
  expect(error).toBe('3 things are in the way. Nothing was changed');
  expect(text).toContain('[2Jgone');
  expect(text).not.toContain('\x1b');
});

test('is only for an administrator', async () => {
  const { error } = await run([(cluster) => (cluster.isAdministrator = false)], { apply: true });
  expect(error).toMatch(/run this as an administrator/);
});

test.for([
  ['one', ['MutatingWebhookConfiguration']],
  ['both', ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration']],
])('does not say that there is no Kruise when someone has deleted %s of its webhooks', async ([, kinds]) => {
  const conversion = { webhook: { clientConfig: { service: { name: 'kruise-rollout-webhook-service' } } } };
  const deleting: Change = (cluster) => {
    for (const [key, { kind }] of cluster.objects) if (kinds.includes(kind)) cluster.objects.delete(key);
  };
  const converting = kinds.length > 1 ? [edit(CRD, `rollouts.${R}`, { spec: { conversion } })] : [];
  const { error } = await run([deleting, ...converting], { apply: true });
  expect(error).toMatch(/nothing stages a change; .*install Kruise again/);
});
