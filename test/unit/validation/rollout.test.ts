import { expect, test } from 'vitest';
import { describeProblem } from '../../../src/api/problems.ts';
import { findAbilities } from '../../../src/lua/providers.ts';
import { rolloutProblems, rolloutWarnings } from '../../../src/validation/rollout.ts';

const bundled = (provider) => findAbilities(provider, {});
const ingress = { service: 'web', ingress: { name: 'web' } };
const gateway = { service: 'web', gateway: { httpRouteName: 'web' } };
const higress = { service: 'web', ingress: { name: 'web', classType: 'higress' } };
const alb = { service: 'web', ingress: { name: 'web', classType: 'aws-alb' } };
const sticky = { cookie: 'release' };
const pattern = (value) => ({ name: 'a', type: 'RegularExpression', value });
const pingPong = { pingService: 'ping', pongService: 'pong' };
const header = (name, value = 'a') => ({ name, type: 'Exact', value });

const inCanaryStyle = (patchPodTemplateMetadata) => ({ enableExtraWorkloadForCanary: true, patchPodTemplateMetadata });

const twins = {
  kind: 'StatefulSet',
  style: 'blueGreen',
  twin: 'green',
  step: { replicas: '100%' },
  trafficRoutings: [{ service: 'web' }],
};
const inBatches = { 'rollouts.kruise.io/rollback-in-batch': 'true' };

function rollout({ kind = 'Deployment', name = 'web', style = 'canary', annotations = {}, step = {}, ...stages }) {
  const strategy = { [style]: { steps: [{ replicas: 1, ...step }], ...stages } };
  return {
    metadata: { name: 'web', annotations },
    spec: { workloadRef: { apiVersion: 'apps/v1', kind, name }, strategy },
  };
}

test.each([
  [{ kind: 'ReplicaSet' }, 'spec.workloadRef: ReplicaSet.apps cannot be staged'],
  [{ kind: 'StatefulSet', style: 'blueGreen' }, 'spec.strategy.blueGreen: a StatefulSet has one pod for each name'],
  [{ ...twins, kind: 'Deployment' }, 'twin: is for StatefulSets'],
  [{ ...twins, twin: 'web' }, 'twin: name the second StatefulSet'],
  [{ ...twins, trafficRoutings: [] }, 'trafficRoutings: name the Service whose selector fits both sets'],
  [{ ...twins, trafficRoutings: [ingress] }, 'with twin only the Service moves'],
  [{ ...twins, step: { replicas: 1 } }, 'the idle set is updated whole'],
  [{ ...twins, step: { replicas: '100%', traffic: '100%' } }, 'gets no request'],
  [{ style: 'rolling' }, 'spec.strategy: give exactly one of canary and blueGreen'],
  [{ steps: [] }, 'steps: give at least one step'],
  [{ kind: 'DaemonSet', steps: [{ replicas: '50%' }, { replicas: '20%' }] }, 'steps[1].replicas: a DaemonSet cannot'],
  [{ step: { replicas: 0 } }, 'steps[0].replicas: write a number of pods above 0'],
  [{ step: { replicas: '101%' } }, 'steps[0].replicas'],
  [{ step: { traffic: '0.125%' } }, 'steps[0].traffic: write a percentage from 0% to 100% with at most two decimals'],
  [{ step: { traffic: '0.5%' }, trafficRoutings: [higress] }, 'traffic: Higress cannot send 0.5% of requests'],
  [{ step: { traffic: '0.05%' }, trafficRoutings: [alb] }, 'use a multiple of 0.1%'],
  [{ step: { mirror: { methods: ['*'] } }, trafficRoutings: [alb, alb] }, 'mirror: an AWS ALB cannot mirror'],
  [{ step: { traffic: '5%', matches: [{ headers: [header('a')] }] }, trafficRoutings: [higress] }, 'separate steps'],
  [{ step: { matches: [{ headers: [header('a')] }] }, trafficRoutings: [higress] }, 'set ingress.withoutPolicies'],
  [{ trafficRoutings: [{ ...higress, sticky }] }, 'trafficRoutings[0].sticky: Higress cannot keep a visitor'],
  [{ trafficRoutings: [{ ...ingress, sticky: { cookie: 'a; b' } }] }, 'sticky.cookie: use only letters'],
  [{ style: 'blueGreen', trafficRoutings: [{ ...alb, sticky, pingPong }] }, 'cookies of one release into the next'],
  [{ step: { matchedTraffic: '50%' } }, 'matchedTraffic: is a share of matching requests'],
  [{ step: { mirror: { methods: ['get'] } } }, 'mirror.methods: choose from'],
  [{ step: { traffic: '5%', mirror: { methods: ['*'] } } }, 'mirror: a mirror step routes nothing else'],
  [{ step: { checks: ['smoke'] } }, 'checks[0]: there is no check "smoke"'],
  [{ step: { matches: [{}] } }, 'matches[0]: would match every request'],
  [{ step: { matches: [{ headers: [header('a b')] }] } }, 'headers[0].name: give a name without spaces'],
  [{ step: { matches: [{ headers: [header('A'), header('a')] }] } }, 'headers[1].name: is repeated'],
  [{ step: { matches: [{ headers: [header('a', 'x\ny')] }] } }, 'headers[0].value: remove the line break'],
  [{ failureThreshold: 'some' }, 'failureThreshold: write a number of pods'],
  [
    { trafficRoutingRef: 'a', annotations: { 'rollouts.kruise.io/trafficrouting': 'b' } },
    'differs from trafficRoutingRef',
  ],
  [{ trafficRoutings: [{ service: 'web' }] }, 'trafficRoutings[0]: give an ingress, a gateway or customNetworkRefs'],
  [{ style: 'blueGreen', step: { traffic: '50%' }, trafficRoutings: [{ service: 'web' }] }, 'use 0% or 100%'],
  [{ trafficRoutings: [{ ...gateway, pingPong }] }, 'pingPong: works in blue-green style only'],
  [{ style: 'blueGreen', trafficRoutings: [{ ...ingress, pingPong }] }, 'use a gateway or aws-alb'],
  [{ disableGenerateCanaryService: true, trafficRoutings: [gateway] }, 'cannot do without a canary Service'],
  [{ name: 'Web_App' }, 'spec.workloadRef.name: no workload can have this name'],
  [inCanaryStyle({ labels: { 'a b': 'c' } }), 'is not a legal key'],
  [inCanaryStyle({ labels: { 'a/b/c': 'd' } }), 'is not a legal key'],
  [inCanaryStyle({ labels: { track: 'a b' } }), 'labels.track: write a value of up to 63'],
  [inCanaryStyle({ annotations: { '-a': 'b' } }), 'is not a legal key'],
])('%j is refused', (options, message) => {
  expect(rolloutProblems(rollout(options), bundled).map(describeProblem)).toEqual([expect.stringContaining(message)]);
});

test.each([
  {
    steps: [
      { replicas: '100%', traffic: '60%' },
      { replicas: 1, traffic: '0%' },
    ],
    trafficRoutings: [ingress],
  },
  { step: { matches: [{ headers: [{ key: 'a', type: 'Exact', value: 'b' }] }] }, trafficRoutings: [ingress, gateway] },
  {
    step: { traffic: '0.01%' },
    trafficRoutings: [
      { ...ingress, sticky },
      { ...gateway, sticky },
    ],
  },
  {
    step: { matches: ['^a.*', '^a$', '.*a$', 'a'].map((each) => ({ headers: [pattern(each)] })) },
    trafficRoutings: [gateway],
  },
  { style: 'blueGreen', step: { traffic: '100%' }, trafficRoutings: [{ service: 'web' }] },
  twins,
  { trafficRoutingRef: 'lane' },
  { kind: 'StatefulSet', annotations: inBatches },
  inCanaryStyle({ labels: { 'example.com/Track': '' }, annotations: { 'Example.com/note': 'any text' } }),
  { step: { traffic: '5%' }, trafficRoutings: [{ ...ingress, service: 's'.repeat(63) }] },
])('%j is accepted without a warning', (options) => {
  expect([...rolloutProblems(rollout(options), bundled), ...rolloutWarnings(rollout(options), bundled)]).toEqual([]);
});

test.each([
  [{ step: { traffic: '5%' } }, 'requests follow pod counts'],
  [{ annotations: inBatches }, 'is ignored, so a revert goes back at once'],
  [{ kind: 'StatefulSet', annotations: inBatches, trafficRoutings: [ingress] }, 'with no routing'],
  [
    { step: { traffic: '5%', matches: [{ headers: [header('a')] }] }, trafficRoutings: [gateway] },
    'traffic: is ignored, since an HTTPRoute cannot route by weight and by match at once',
  ],
  [{ step: { matches: [{ headers: [pattern('^beta')] }] }, trafficRoutings: [gateway] }, 'must match the whole value'],
  [{ patchPodTemplateMetadata: { labels: { a: 'b' } } }, 'is ignored outside canary style'],
])('%j gets a warning', (options, message) => {
  expect(rolloutWarnings(rollout(options), bundled).map(describeProblem)).toEqual([expect.stringContaining(message)]);
});

test('a script from the ConfigMap is asked in place of the bundled one', () => {
  const mirroring = rollout({ step: { mirror: { methods: ['*'] } }, trafficRoutings: [alb] });
  const withScript = (source) =>
    rolloutProblems(mirroring, (provider) =>
      findAbilities(provider, { 'lua.traffic.routing.ingress.aws-alb': source }),
    );
  expect(withScript('return {}')).toEqual([]);
  expect(withScript('--[[ abilities\nname: mine\n]]\nreturn {}')[0].message).toMatch(/^mine cannot mirror/);
});

test('an advisory check is refused at a moment that nothing waits for', () => {
  const soak = { name: 'soak', when: 'AfterPromotion', httpGet: { port: 80 } };
  const trial = { ...soak, name: 'trial', advisory: true };
  const problemsWith = (...checks) => {
    const { metadata, spec } = rollout({});
    return rolloutProblems({ metadata, spec: { ...spec, checks } }, bundled).map(describeProblem);
  };
  expect(problemsWith(trial)).toEqual([expect.stringContaining('checks[0].advisory: nothing waits for it')]);
  expect(problemsWith(soak, trial)).toEqual([]);
});
