import { describe, expect, test } from 'vitest';
import { Bench, byHeader, gatewayRoute, service, under } from '../traffic/bench.ts';

const to = (name, weight?) => ({ name, port: 80, weight });
const weighted = { backendRefs: [to('web', 70), to('web-canary', 30)] };
const matched = { matches: [{ ...under('/'), ...byHeader }], backendRefs: [to('web-canary')] };
const redirect = { matches: [under('/old')], filters: [{ type: 'RequestRedirect', requestRedirect: {} }] };
const shared = { backendRefs: [to('web', 70), to('api', 20), to('web-canary', 30)] };

function leftByKruise(rules, { applied, owner = 'rollout-web' }: { applied?: unknown; owner?: string } = {}) {
  const route = gatewayRoute(rules);
  const record = typeof applied === 'string' ? applied : JSON.stringify(gatewayRoute(applied));
  if (applied) route.metadata.annotations = { 'kubectl.kubernetes.io/last-applied-configuration': record };
  const canary = service('web-canary');
  canary.metadata.ownerReferences = [{ kind: 'Rollout', name: 'web', uid: owner }];
  const bench = new Bench(route, canary);
  const web = bench.rollout({ gateway: { httpRouteName: 'site' } });
  const backends = () =>
    bench.find('HTTPRoute').spec.rules.map((rule) => rule.backendRefs?.map(({ name, weight }) => `${name} ${weight}`));
  const settle = (route?) => {
    web.pass(route);
    web.steer(route);
  };
  return { bench, web, backends, settle };
}

describe('an HTTPRoute that Kruise has edited', () => {
  test.for([
    ['weights', [weighted], undefined, [['web 1']]],
    ['a header rule', [{ backendRefs: [to('web', 5)] }, matched], undefined, [['web 5']]],
    ['a header rule that a step with a weight has left', [weighted, matched], undefined, [['web 1']]],
    ['weights beside a redirect', [redirect, weighted], undefined, [undefined, ['web 1']]],
    ['weights beside another backend', [shared], undefined, [['web 100', 'api 20']]],
    ['weights that kubectl knows', [shared], [{ backendRefs: [to('web', 80), to('api', 20)] }], [['web 80', 'api 20']]],
    [
      'weights that have outdated kubectl',
      [shared],
      [{ backendRefs: [to('web'), to('api')] }],
      [['web 100', 'api 20']],
    ],
    ['weights under a broken record', [weighted], '{"spec":{"rules":[{"backendRefs":[null]}]}}', [['web 1']]],
  ])('loses %s when the release ends', ([, rules, applied, original]) => {
    const { bench, backends, settle } = leftByKruise(rules, { applied });
    settle({ weight: 30 });
    settle({ weight: 60 });
    settle();
    expect(backends()).toEqual(original);
    expect(bench.find('Service', 'web-canary')).toBeUndefined();
  });

  test('keeps its split as it is taken over', () => {
    const { backends, web } = leftByKruise([weighted]);
    web.pass({ weight: 30 });
    expect(backends()).toEqual([['web 70', 'web-canary 30']]);
  });

  test('is put back even if Sluice has never steered it, and before its canary Service goes', () => {
    const { bench, backends, web } = leftByKruise([weighted, matched]);
    web.pass();
    expect(backends()).toEqual([['web 1']]);
    expect(bench.find('Service', 'web-canary')).toBeDefined();
  });

  test('is still known for Kruise’s after writes to it have been lost', () => {
    const { bench, backends, web, settle } = leftByKruise([weighted]);
    const untouched = bench.find('HTTPRoute');
    web.pass({ weight: 30 });
    bench.put(untouched);
    settle({ weight: 30 });
    settle();
    expect(backends()).toEqual([['web 1']]);
  });
});

test('a route to a canary Service that is someone else’s stays as it is', () => {
  const { backends, settle } = leftByKruise([weighted, matched], { owner: 'another' });
  settle();
  expect(backends()).toEqual([['web 70', 'web-canary 30'], ['web-canary 1']]);
});
