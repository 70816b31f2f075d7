import { beforeAll, describe, expect } from 'vitest';
import { deployment, grpcRoute, httpRoute, ingress, lab, needCrds, service, test } from './harness/shared.ts';
import { approve, ask, bind, expectNoFailures, gracePeriodSeconds, rollout, untilClean } from './release.ts';
import { untilEnded, untilMessage, untilPaused, untilStatus, viaGateway, viaIngress } from './release.ts';
import { abort, app, canary, ingressRoute, referenceTo, split, via } from './routes.ts';

const beta = { headers: { 'x-user': 'beta' } };
const byHeader = { headers: [{ name: 'x-user', value: 'beta' }] };

/** What a release may change of a route. */
async function contentOf(ns, kind, name = 'web') {
  const { metadata, spec } = await ns.get(kind, name);
  return { labels: metadata.labels, annotations: metadata.annotations, spec };
}

describe.concurrent('Gateway API', () => {
  test('an HTTPRoute routes by header, cookie, query, path and weight, and is restored', async ({ ns, skip }) => {
    needCrds(skip, 'gateway-api');
    const matches = [
      byHeader,
      { cookies: [{ name: 'beta', value: '1' }] },
      { queryParams: [{ name: 'v', value: '2' }] },
      { path: { value: '/new' } },
    ];
    const requestHeaderModifier = { set: [{ name: 'x-canary', value: 'yes' }] };
    const steps = [
      { matches, requestHeaderModifier },
      { matches: [byHeader], matchedTraffic: '50%' },
      { traffic: '20%', requestHeaderModifier },
    ];
    await bind(ns, app(), service(), httpRoute(ns), canary(viaGateway, ...steps));
    const original = await contentOf(ns, 'HTTPRoute');
    await ns.untilTraffic({ v1: 100 });
    const load = ns.load();
    await ns.setVersion('v2');
    const seen = async (options) => {
      const { version, headers } = JSON.parse((await ns.request(options)).body);
      return `${version} ${headers['x-canary'] ?? 'unmarked'}`;
    };

    await untilPaused(ns, 1);
    await ns.untilTraffic({ v2: 100 }, beta);
    for (const matching of [beta, { headers: { cookie: 'a=b; beta=1' } }, { path: '/?v=2' }, { path: '/new/page' }])
      expect(await seen(matching)).toBe('v2 yes');
    for (const other of [{}, { headers: { cookie: 'beta=10' } }, { path: '/?v=22' }, { path: '/old' }])
      expect(await seen(other)).toBe('v1 unmarked');
    await ask(ns, 'approve');

    await untilPaused(ns, 2);
    await ns.untilTraffic({ v1: 50, v2: 50 }, beta);
    expect(Object.keys(load.result.counts)).toEqual(['v1']);
    await ask(ns, 'approve');

    await untilPaused(ns, 3);
    await ns.untilTraffic({ v1: 80, v2: 20 });
    expect(new Set(await Promise.all(Array.from({ length: 40 }, () => seen())))).toEqual(
      new Set(['v1 unmarked', 'v2 yes']),
    );
    await ask(ns, 'approve');

    await untilEnded(ns);
    await untilClean(ns);
    await expectNoFailures(load);
    expect(await contentOf(ns, 'HTTPRoute')).toEqual(original);
  });

  test('rewrites, redirects and the share of another Service survive a release', async ({ ns, skip }) => {
    needCrds(skip, 'gateway-api');
    const under = (value) => [{ path: { type: 'PathPrefix', value } }];
    const route = httpRoute(ns);
    route.spec.rules = [
      {
        matches: under('/api'),
        filters: [
          { type: 'URLRewrite', urlRewrite: { path: { type: 'ReplacePrefixMatch', replacePrefixMatch: '/v' } } },
        ],
        backendRefs: [{ name: 'web', port: 80 }],
      },
      {
        matches: under('/old'),
        filters: [{ type: 'RequestRedirect', requestRedirect: { hostname: 'moved.lab.test', statusCode: 301 } }],
      },
      {
        backendRefs: [
          { name: 'web', port: 80, weight: 70 },
          { name: 'other', port: 80, weight: 30 },
        ],
      },
    ];
    const other = [deployment({ name: 'other', version: 'other', replicas: 1 }), service({ name: 'other' })];
    const plan = canary(viaGateway, { matches: [{ path: { value: '/api/new' } }, byHeader] }, { traffic: '20%' });
    await bind(ns, app(), service(), ...other, route, plan);
    const original = await contentOf(ns, 'HTTPRoute');
    await ns.setVersion('v2');
    const seen = async (options) => JSON.parse((await ns.request(options)).body);

    await untilPaused(ns, 1);
    await ns.untilTraffic({ v2: 70, other: 30 }, beta);
    expect(await seen({ path: '/api/new/x' })).toMatchObject({ version: 'v2', path: '/v/new/x' });
    expect(await seen({ path: '/api/x', ...beta })).toMatchObject({ version: 'v2', path: '/v/x' });
    expect(await seen({ path: '/api/x' })).toMatchObject({ version: 'v1', path: '/v/x' });
    expect((await ns.request({ path: '/old', ...beta })).status).toBe(301);
    await ask(ns, 'approve');

    await untilPaused(ns, 2);
    await ns.untilTraffic({ v1: 56, v2: 14, other: 30 });
    await abort(ns);
    expect(await contentOf(ns, 'HTTPRoute')).toEqual(original);
  });

  test('a GRPCRoute routes by header and by weight', async ({ ns, skip }) => {
    needCrds(skip, 'gateway-api');
    const plan = canary(via({ gateway: { grpcRouteName: 'web' } }), { matches: [byHeader] }, { traffic: '30%' });
    await bind(ns, app(), service({ grpc: true }), grpcRoute(ns), plan);
    const original = await contentOf(ns, 'GRPCRoute');
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await ns.untilTraffic({ v2: 100 }, { grpc: true, ...beta });
    expect(await ns.sampleGrpc(20)).toEqual({ v1: 20 });
    await ask(ns, 'approve');
    await untilPaused(ns, 2);
    await ns.untilTraffic({ v1: 70, v2: 30 }, { grpc: true });
    await abort(ns);
    expect(await contentOf(ns, 'GRPCRoute')).toEqual(original);
  });

  test('a route that is not accepted is named, gets no weight, and can be aborted', async ({ ns, skip }) => {
    needCrds(skip, 'gateway-api');
    const route = httpRoute(ns);
    route.spec.parentRefs[0].sectionName = 'no-such-listener';
    await bind(ns, app(), service(), route, canary(via({ gateway: { httpRouteName: 'web' } }, 0), { traffic: '20%' }));
    const original = await contentOf(ns, 'HTTPRoute');
    await ns.watch('HTTPRoute', ([{ spec }]) => expect(spec.rules[0].backendRefs[1]?.weight ?? 0).toBe(0));
    await ns.setVersion('v2');
    await untilMessage(ns, /Gateway lab does not accept HTTPRoute web: NoMatchingParent/);
    await abort(ns);
    expect(await contentOf(ns, 'HTTPRoute')).toEqual(original);
  });

  test('a BackendTLSPolicy that leaves out the canary Service holds the release', async ({ ns, skip }) => {
    needCrds(skip, 'gateway-api');
    const policyFor = (...names) => ({
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'BackendTLSPolicy',
      metadata: { name: 'web' },
      spec: {
        targetRefs: names.map((name) => ({ group: '', kind: 'Service', name })),
        validation: { hostname: 'web.test', wellKnownCACertificates: 'System' },
      },
    });
    await bind(ns, app(), service(), httpRoute(ns), policyFor('web'), canary(viaGateway, { traffic: '20%' }));
    await ns.setVersion('v2');
    await untilMessage(ns, /^starting: BackendTLSPolicy web is for Service web alone/);
    expect((await ns.get('HTTPRoute', 'web')).metadata.generation).toBe(1);
    await ns.apply(policyFor('web', 'web-canary'));
    await untilPaused(ns, 1);
  });

  test('a Rollout whose route is gone can be deleted', async ({ ns, skip }) => {
    needCrds(skip, 'gateway-api');
    const plan = canary(via({ gateway: { httpRouteName: 'web' } }, 0), { traffic: '20%' });
    await bind(ns, app(), service(), httpRoute(ns), plan);
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await ns.remove('HTTPRoute', 'web');
    await untilMessage(ns, /HTTPRoute web does not exist/);
    await ns.remove('Rollout', 'web');
    await ns.until('the Rollout to go', () => ns.list('Rollout'), { equals: [] });
    await ns.untilPods({ v1: 2 });
    await ns.setVersion('v1');
    await untilClean(ns);
  });

  test('a mirror that the GatewayClass does not list is refused before the route is touched', async ({ ns, skip }) => {
    needCrds(skip, 'gateway-api');
    await bind(ns, app(), service(), httpRoute(ns), canary(viaGateway, { mirror: { methods: ['*'] } }));
    await ns.setVersion('v2');
    await untilMessage(ns, /HTTPRoute web: GatewayClass traefik does not list HTTPRouteRequestMirror/);
    await ns.untilTraffic({ v1: 100 });
    expect((await ns.get('HTTPRoute', 'web')).metadata.generation).toBe(1);
  });
});

test('a TraefikService copies requests while users see only stable, and then splits them', async ({ ns, skip }) => {
  needCrds(skip, 'traefik');
  const steps = [{ mirror: { percent: 50, methods: ['*'] } }, { traffic: '30%' }];
  await bind(
    ns,
    app(),
    service(),
    split,
    ingressRoute(ns),
    canary(via({ customNetworkRefs: [referenceTo(split)] }), ...steps),
  );
  const original = await contentOf(ns, 'TraefikService');
  await ns.untilTraffic({ v1: 100 });
  const load = ns.load();
  await ns.setVersion('v2');

  await untilPaused(ns, 1);
  await ns.until('copies to arrive', async () => (await ns.received()).byVersion.v2 >= 20);
  expect(Object.keys(load.result.counts)).toEqual(['v1']);
  await ask(ns, 'approve');

  await untilPaused(ns, 2);
  await ns.untilTraffic({ v1: 70, v2: 30 });
  await ask(ns, 'approve');
  await untilEnded(ns);
  await expectNoFailures(load);
  expect(await contentOf(ns, 'TraefikService')).toEqual(original);
});

test('several routings move together, and none moves while one cannot be written', async ({ ns, skip }) => {
  needCrds(skip, 'gateway-api');
  const inside = { host: `inside.${ns.host}` };
  const insideRoute = httpRoute(ns, { name: 'inside', ...inside });
  const routings = [...viaIngress, { service: 'inside', gracePeriodSeconds, gateway: { httpRouteName: 'inside' } }];
  const objects = [app(), service(), ingress(ns), service({ name: 'inside', app: 'web' }), insideRoute];
  await bind(ns, ...objects, canary(routings, { traffic: '20%' }));
  const untilBoth = async (split) => {
    await ns.untilTraffic(split);
    await ns.untilTraffic(split, inside);
  };
  await ns.setVersion('v2');
  await untilPaused(ns, 1);
  await untilBoth({ v1: 80, v2: 20 });

  await ns.remove('HTTPRoute', 'inside');
  await untilMessage(ns, /HTTPRoute inside does not exist/);
  await ns.apply(canary(routings, { traffic: '50%' }));
  const { currentStepState } = await untilMessage(ns, /HTTPRoute inside does not exist/);
  expect(currentStepState).not.toBe('StepPaused');
  await ns.untilTraffic({ v1: 80, v2: 20 });

  await ns.apply(insideRoute);
  await untilPaused(ns, 1);
  await untilBoth({ v1: 50, v2: 50 });
});

test('the API server accepts an ALB Ingress at every step, and it is restored', async ({ ns }) => {
  const route = ingress(ns);
  route.spec.ingressClassName = 'alb';
  const routings = via({ ingress: { name: 'web', classType: 'aws-alb' } }, 0);
  await bind(ns, app(), service(), route, canary(routings, { matches: [byHeader] }, { traffic: '20%' }));
  const original = await contentOf(ns, 'Ingress');
  const weightsByPath = async () => {
    const { spec, annotations } = await contentOf(ns, 'Ingress');
    return spec.rules[0].http.paths.map(({ backend }) => {
      const action = JSON.parse(annotations[`alb.ingress.kubernetes.io/actions.${backend.service.name}`]);
      return action.forwardConfig.targetGroups.map((group) => `${group.serviceName} ${group.weight}`).join(', ');
    });
  };
  await ns.setVersion('v2');
  await untilPaused(ns, 1);
  expect(await weightsByPath()).toEqual(['web 0, web-canary 100', 'web 100, web-canary 0']);
  await ask(ns, 'approve');
  await untilPaused(ns, 2);
  expect(await weightsByPath()).toEqual(['web 80, web-canary 20']);

  const { uid } = (await ns.get('Ingress', 'web')).metadata;
  const record = (name, reason, message) =>
    ns.create({
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { name },
      involvedObject: { ...referenceTo(route), namespace: ns.name, uid },
      lastTimestamp: new Date().toISOString(),
      reason,
      message,
    });
  await record('first', 'FailedDeployModel', 'too many rules');
  const refused = await untilMessage(ns, /the ALB does not accept Ingress web: FailedDeployModel, too many rules/);
  expect([refused.waiting.for, refused.release.pausedAt]).toEqual(['Obstacle', undefined]);
  await record('second', 'SuccessfullyReconciled', 'Successfully reconciled');
  await untilPaused(ns, 2);
  await ask(ns, 'approve');
  await untilEnded(ns);
  await untilClean(ns);
  expect(await contentOf(ns, 'Ingress')).toEqual(original);
});

test('Istio’s CRDs accept every step, and a rule added meanwhile stays', async ({ ns, skip }) => {
  needCrds(skip, 'istio');
  const istio = (kind, spec) => ({ apiVersion: 'networking.istio.io/v1', kind, metadata: { name: 'web' }, spec });
  const to = (host) => ({ host, port: { number: 80 } });
  const rule = (prefix, host) => ({ match: [{ uri: { prefix } }], route: [{ destination: to(host) }] });
  const virtualService = (...http) => istio('VirtualService', { hosts: ['web'], http });
  const [api, admin] = [rule('/api', 'web'), rule('/v2/admin', 'admin')];
  const destinationRule = istio('DestinationRule', { host: 'web' });
  const routings = via({ customNetworkRefs: [virtualService(), destinationRule].map(referenceTo) }, 0);
  const steps = [{ traffic: '20%' }, { matches: [byHeader] }, { mirror: { percent: 5, methods: ['GET'] } }];
  const objects = [app(), service({ grpc: true }), virtualService(rule('/', 'elsewhere')), destinationRule];
  await bind(ns, ...objects, canary(routings, ...steps));
  const rules = async () => (await ns.get('VirtualService', 'web')).spec.http;
  await ns.setVersion('v2');
  await untilMessage(ns, /starting: VirtualService web: .*no route with traffic for Service "web"/);
  await ns.apply(virtualService(api));

  await untilPaused(ns, 1);
  expect((await rules())[0].route).toEqual([
    { destination: to('web'), weight: 80 },
    { destination: to('web-canary'), weight: 20 },
  ]);
  await ns.patch('VirtualService', 'web', [{ op: 'add', path: '/spec/http/0', value: admin }]);
  await approve(ns, 1);

  await untilPaused(ns, 2);
  const matched = { match: [{ uri: { prefix: '/api' }, headers: { 'x-user': { exact: 'beta' } } }] };
  expect(await rules()).toEqual([admin, expect.objectContaining(matched), api]);
  await ask(ns, 'approve');

  await untilPaused(ns, 3);
  const mirrored = { mirror: to('web-canary'), mirrorPercentage: { value: 5 } };
  expect(await rules()).toEqual([admin, expect.objectContaining(mirrored), api]);
  await ask(ns, 'approve');

  await untilEnded(ns);
  expect(await contentOf(ns, 'VirtualService')).toEqual({ spec: virtualService(admin, api).spec });
  expect(await contentOf(ns, 'DestinationRule')).toEqual({ spec: destinationRule.spec });
});

describe('providers from the ConfigMap', () => {
  const NAME = 'kruise-rollout-configuration';
  const home = lab.in('sluice-system');
  const annotating = (more = '') => `
    local annotations = obj.annotations or {}
    annotations["nginx.ingress.kubernetes.io/canary"] = "true"
    annotations["nginx.ingress.kubernetes.io/canary-weight"] = obj.weight
    ${more}
    return annotations`;

  beforeAll(async () => {
    if (await home.find('ConfigMap', NAME)) return undefined;
    await home.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: NAME } });
    return () => home.remove('ConfigMap', NAME);
  });

  /** Sets one key for as long as the test runs. Other tests have other keys. */
  async function provide(onTestFinished, name, source) {
    const set = (value) => home.patch('ConfigMap', NAME, { data: { [`lua.traffic.routing.${name}`]: value } });
    onTestFinished(() => set(null));
    await set(source);
  }

  test('one is added without a restart, and one replaces a bundled script', async ({ ns, onTestFinished }) => {
    const routed = (classType) => canary(via({ ingress: { name: 'web', classType } }, 0), { traffic: '20%' });
    await bind(ns, app(), service(), ingress(ns), routed('home-made'));
    await untilMessage(ns, /Ingress web: there is no Lua provider .* add lua.traffic.routing.ingress.home-made/);
    await provide(onTestFinished, 'ingress.home-made', annotating());
    await untilStatus(ns, 'the provider to be found', ({ message }) => !/provider/.test(message));

    await ns.apply(routed('aliyun-alb'));
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    expect((await contentOf(ns, 'Ingress', 'web-canary')).annotations).toMatchObject({
      'alb.ingress.kubernetes.io/canary-weight': '20',
    });
    await provide(onTestFinished, 'ingress.aliyun-alb', annotating());
    await ns.untilTraffic({ v1: 80, v2: 20 });
  });

  test('a bad script or reference holds its own release and no other', async ({ ns, onTestFinished }) => {
    const routed = (name) => canary(via({ ingress: { name, classType: 'faulty' } }, 0), { traffic: '20%' });
    const faulty = (code) => provide(onTestFinished, 'ingress.faulty', annotating(code));
    const neighbour = rollout({ name: 'other', steps: [{ replicas: 1 }] });
    await bind(ns, app({ name: 'other' }), neighbour);
    await faulty('while true do end');
    await bind(ns, app(), service(), ingress(ns), routed('typo'));
    const untouched = await ns.watch('Ingress', (all) => expect(all).toHaveLength(1));
    await ns.setVersion('v2');
    await untilMessage(ns, /starting: Ingress typo does not exist/);

    await ns.apply(routed('web'));
    await untilMessage(ns, /Ingress web: lua.traffic.routing.ingress.faulty:5: took more than 20 million steps/);
    await ns.setVersion('v3', 'Deployment', 'other');
    await untilPaused(ns, 1, 'other');
    await faulty('error("out of order")');
    await untilMessage(ns, /Ingress web: lua.traffic.routing.ingress.faulty:5: out of order/);
    await faulty('do return "text" end');
    await untilMessage(ns, /Ingress web: lua.traffic.routing.ingress.faulty.* returned a string/);
    expect(Object.keys(await ns.pods('app=web'))).toEqual(['v1']);

    untouched.stop();
    await faulty('');
    await untilPaused(ns, 1);
    await ns.untilTraffic({ v1: 80, v2: 20 });
  });

  test('a forbidden kind is named and stops no abort, and an identity script writes nothing', async ({
    ns,
    skip,
    onTestFinished,
  }) => {
    needCrds(skip, 'traefik');
    // Nothing else uses this kind. Its `plugin` may hold anything.
    const spec = { plugin: { own: { map: {}, list: [], large: 2 ** 40 + 1, nested: [{ unheard: { of: [] } }] } } };
    const resource = { apiVersion: 'traefik.io/v1alpha1', kind: 'Middleware', metadata: { name: 'web' }, spec };
    const { metadata } = await ns.apply(resource);
    await provide(onTestFinished, 'Middleware.traefik.io', 'return obj.data');
    const routings = via({ ingress: { name: 'web' }, customNetworkRefs: [referenceTo(resource)] }, 0);
    await bind(ns, app(), service(), ingress(ns), canary(routings, { traffic: '20%' }));
    await ns.setVersion('v2');
    await untilMessage(ns, /starting: Sluice may not list Middleware .* rbac.extraRules/);
    await abort(ns);

    const { subjects } = await home.get('RoleBinding', 'sluice');
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: ns.name } };
    const rules = [{ apiGroups: ['traefik.io'], resources: ['middlewares'], verbs: ['list', 'watch', 'patch'] }];
    const roleRef = { kind: 'ClusterRole', name: ns.name };
    await lab.apply(
      { ...rbac, kind: 'ClusterRole', rules },
      { ...rbac, kind: 'ClusterRoleBinding', roleRef, subjects },
    );
    onTestFinished(() => Promise.all(['ClusterRoleBinding', 'ClusterRole'].map((kind) => lab.remove(kind, ns.name))));
    await ask(ns, 'retry');
    await untilPaused(ns, 1);
    await abort(ns);
    expect((await ns.get('Middleware', 'web')).metadata.resourceVersion).toBe(metadata.resourceVersion);
  });
});

test('the copy of a LoadBalancer Service is accepted, and asks for no load balancer', async ({ ns }) => {
  const stable = service();
  stable.metadata.annotations = { 'service.beta.kubernetes.io/aws-load-balancer-name': 'shop', note: 'kept' };
  const behaviour = {
    externalTrafficPolicy: 'Local',
    trafficDistribution: 'PreferClose',
    ipFamilyPolicy: 'PreferDualStack',
  };
  Object.assign(stable.spec, behaviour, { type: 'LoadBalancer' });
  const steps = [{ replicas: 1, traffic: '20%' }];
  await bind(ns, deployment({ replicas: 2 }), stable, ingress(ns), rollout({ steps, trafficRoutings: viaIngress }));
  await ns.setVersion('v2');
  await untilPaused(ns, 1);
  const { metadata, spec } = await ns.get('Service', 'web-canary');
  expect(metadata.annotations).toEqual({ note: 'kept' });
  expect(spec).toMatchObject({ ...behaviour, type: 'NodePort' });
});

test("an Ingress of another controller's class gets no copy, unless the Rollout says how to steer it", async ({
  ns,
}) => {
  const controller = 'example.com/other-controller';
  await lab.apply({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'IngressClass',
    metadata: { name: ns.name },
    spec: { controller },
  });
  const foreign = ingress(ns);
  foreign.spec.ingressClassName = ns.name;
  await bind(ns, app(), service(), foreign, canary(viaIngress, { traffic: '20%' }));
  await ns.setVersion('v2');
  await untilMessage(
    ns,
    /^starting: Ingress web belongs to the controller example.com\/other-controller.*set ingress.classType/,
  );
  expect(await ns.list('Ingress')).toHaveLength(1);
  await ns.untilPods({ v1: 2 });
  await ns.apply(canary([{ ...viaIngress[0], ingress: { name: 'web', classType: 'nginx' } }], { traffic: '20%' }));
  await untilPaused(ns, 1);
  expect(await ns.list('Ingress')).toHaveLength(2);
});
