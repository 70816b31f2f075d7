import { expect, test } from 'vitest';
import { describeProblem } from '../../../src/api/problems.ts';
import { findAbilities } from '../../../src/lua/providers.ts';
import { sharedRouteProblems } from '../../../src/validation/shared-route.ts';

const custom = (apiVersion, ...kinds) => ({
  customNetworkRefs: kinds.map((kind) => ({ apiVersion, kind, name: 'web' })),
});
const istio = custom('networking.istio.io/v1', 'VirtualService', 'DestinationRule');
const gateway = { gateway: { httpRouteName: 'web' } };
const mse = { ingress: { name: 'web', classType: 'mse', withoutPolicies: true } };
const matches = [{ headers: [{ name: 'x-user', type: 'Exact', value: 'beta' }] }];
const requestHeaderModifier = { set: [{ name: 'x-lane', value: 'gray' }] };

test.for([
  [istio, { weight: 20 }, undefined],
  [mse, { matches, requestHeaderModifier }, undefined],
  [gateway, { matches, requestHeaderModifier }, undefined],
  [gateway, { weight: 20, requestHeaderModifier }, 'weight: an HTTPRoute cannot mark a share'],
  [custom('traefik.io/v1alpha1', 'TraefikService'), { weight: 20 }, 'cannot do without a canary Service'],
  [{ ingress: { name: 'web', classType: 'aws-alb' } }, { weight: 20 }, 'cannot do without a canary Service'],
  [{}, { weight: 20 }, 'objectRef[0]: give an ingress'],
  [istio, { matches: [{}] }, 'would match every request'],
])('a TrafficRouting on %j with %j: %s', ([entry, strategy, message]) => {
  const spec = { objectRef: [{ service: 'web', ...entry }], strategy };
  const problems = sharedRouteProblems({ spec }, (provider) => findAbilities(provider, {}));
  expect(problems.map(describeProblem)).toEqual(message ? [expect.stringContaining(message)] : []);
});
