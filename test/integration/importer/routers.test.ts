import { expect, test } from 'vitest';
import {
  approval,
  argo,
  imported,
  ingress,
  object,
  planned,
  routed,
  service,
  stable,
  summary,
  viaNginx,
} from './argo.ts';

const steps = [{ setWeight: 20 }, approval];
const toRoot = () =>
  JSON.parse(
    JSON.stringify(ingress).replace(
      '"name":"web","port":{"number":80}',
      '"name":"root","port":{"name":"use-annotation"}',
    ),
  );
const alb = { alb: { ingress: 'web', rootService: 'root', servicePort: 80 } };
const weightsIn = ({ changes }, action) =>
  JSON.parse(
    changes[0].after.metadata.annotations[`alb.ingress.kubernetes.io/actions.${action}`],
  ).forwardConfig.targetGroups.map(({ serviceName, weight }) => `${serviceName} ${weight}`);

test('ping-pong becomes blue-green with weights, and ends on pong', async () => {
  const canary = { pingPong: { pingService: 'ping', pongService: 'pong' }, trafficRouting: alb, steps };
  const stages = await planned([argo({ canary }), service('ping'), service('pong'), toRoot()]);
  expect(summary(stages)).toEqual(['5+1 20 approval', '5+5 100 30', '0+5 - -']);
  expect(weightsIn(stages[1], 'root')).toEqual(['ping 80', 'pong 20']);
  expect(weightsIn(stages[3], 'root')).toEqual(['pong 100', 'ping 0']);
});

test("an ALB's root Service gives way to the stable one", async () => {
  const stages = await planned([routed(alb, steps), stable, service('next'), toRoot()]);
  expect(weightsIn(stages[1], 'web')).toEqual(['web 80', 'next 20']);
});

test("nginx's header and cookie rules apply at every step", async () => {
  const additionalIngressAnnotations = { 'canary-by-header': 'x-new', 'canary-by-cookie': 'new' };
  const stages = await planned([
    routed({ nginx: { stableIngress: 'web', additionalIngressAnnotations } }, steps),
    stable,
    service('next'),
    ingress,
  ]);
  expect(stages[1].changes[0].after.metadata.annotations).toMatchObject({
    'nginx.ingress.kubernetes.io/canary-weight': '20',
    'nginx.ingress.kubernetes.io/canary-by-header': 'x-new',
    'nginx.ingress.kubernetes.io/canary-by-cookie': 'new',
  });
});

const virtualService = (...destinations) =>
  object('networking.istio.io/v1beta1', 'VirtualService', 'web', {
    http: [{ name: 'main', route: destinations.map((destination, i) => ({ destination, weight: i ? 0 : 100 })) }],
  });
const sharesIn = ({ changes }) =>
  changes
    .at(-1)
    .after.spec.http[0].route.filter(({ weight }) => weight)
    .map(({ destination: d, weight }) => `${d.host}/${d.subset ?? ''} ${weight}`);

test('Istio splits by host, whether Argo used hosts or subsets', async () => {
  const istio = { virtualService: { name: 'web', routes: ['main'] } };
  const byHost = [stable, service('next'), virtualService({ host: 'web' }, { host: 'next' })];
  expect(sharesIn((await planned([routed({ istio }, steps), ...byHost]))[1])).toEqual(['web/ 80', 'next/ 20']);
  const trafficRouting = {
    istio: { ...istio, destinationRule: { name: 'web', canarySubsetName: 'new', stableSubsetName: 'old' } },
  };
  const rule = object('networking.istio.io/v1', 'DestinationRule', 'web', { host: 'web' });
  const bySubset = [
    argo({ canary: { trafficRouting, steps } }),
    stable,
    rule,
    virtualService({ host: 'web', subset: 'old' }, { host: 'web', subset: 'new' }),
  ];
  expect(sharesIn((await planned(bySubset))[1])).toEqual(['web/old 80', 'web-canary/ 20']);
  byHost[2].spec.http.push({ ...byHost[2].spec.http[0], name: 'admin' });
  expect((await imported([routed({ istio }, steps), ...byHost])).stderr).toMatch(
    /error: VirtualService web: spec.http\[1\]: Argo leaves this rule on stable/,
  );
});

const both = [stable, service('next')];
const gatewayRoute = (kind, name, ...rules) =>
  object('gateway.networking.k8s.io/v1', kind, name, { parentRefs: [{ name: 'edge' }], rules });
const viaGateway = (settings) => ({ plugins: { 'argoproj-labs/gatewayAPI': settings } });
/** With no weights, as Argo's users write them so that a sync does not undo a step. */
const pair = (key = 'name', port = 'port') => ['web', 'next'].map((name) => ({ [key]: name, [port]: 80 }));
const apisixRule = (name) => ({ name, match: { paths: [`/${name}`] }, backends: pair('serviceName', 'servicePort') });
const apisixRoute = (...rules) => object('apisix.apache.org/v2', 'ApisixRoute', 'web', { http: rules.map(apisixRule) });

test.each([
  [
    'Gateway API',
    viaGateway({ httpRoute: 'web' }),
    gatewayRoute('HTTPRoute', 'web', { backendRefs: pair() }),
    (spec) => spec.rules[0].backendRefs,
  ],
  [
    'gRPC',
    viaGateway({ grpcRoutes: [{ name: 'web' }] }),
    gatewayRoute('GRPCRoute', 'web', { backendRefs: pair() }),
    (spec) => spec.rules[0].backendRefs,
  ],
  [
    'Traefik',
    { traefik: { weightedTraefikServiceName: 'web' } },
    object('traefik.io/v1alpha1', 'TraefikService', 'web', { weighted: { services: pair() } }),
    (spec) => spec.weighted.services,
  ],
  [
    'APISIX',
    { apisix: { route: { name: 'web', rules: ['shop'] } } },
    apisixRoute('shop'),
    (spec) => spec.http[0].backends,
  ],
  [
    'Contour',
    { plugins: { 'argoproj-labs/contour': { httpProxies: ['web'] } } },
    object('projectcontour.io/v1', 'HTTPProxy', 'web', { routes: [{ services: pair() }] }),
    (spec) => spec.routes[0].services,
  ],
])(
  '%s gives the candidate nothing between releases, and its weight at a step',
  async (_, router, route, backendsOf) => {
    const objects = [routed(router, steps), ...both, route];
    const shares = ({ spec }) =>
      backendsOf(spec).map(({ name, serviceName, weight }) => `${name ?? serviceName} ${weight}`);
    const { find, stderr } = await imported(objects);
    expect(stderr).toBe('');
    expect(shares(find(route.kind))).toEqual(['web 100']);
    const [, { changes }] = await planned(objects);
    expect(shares(changes.find(({ kind }) => kind === route.kind).after)).toEqual(['web 80', 'next 20']);
  },
);

test('several Gateway routes, by name and by selector, each get an entry', async () => {
  const [a, b, c, other] = ['a', 'b', 'c', 'other'].map((name) =>
    gatewayRoute('HTTPRoute', name, { backendRefs: pair() }),
  );
  c.metadata.labels = { team: 'shop' };
  const settings = {
    httpRoute: 'a',
    httpRoutes: [{ name: 'b' }],
    httpRouteSelector: { matchLabels: { team: 'shop' } },
  };
  const { trafficRoutings, stderr } = await imported([routed(viaGateway(settings), steps), ...both, a, b, c, other]);
  expect(trafficRoutings.map(({ gateway }) => gateway.httpRouteName)).toEqual(['a', 'b', 'c']);
  expect(stderr).toMatch(/warning: .*httpRouteSelector: becomes the names c;/);
});

const headerSteps = [
  { setCanaryScale: { replicas: 1 } },
  { setHeaderRoute: { name: 'h', match: [{ headerName: 'a', headerValue: { regex: 'b+' } }] } },
  approval,
];

test('APISIX searches for a pattern', async () => {
  const {
    steps: [{ matches }],
  } = await imported([routed({ apisix: { route: { name: 'web' } } }, headerSteps), ...both, apisixRoute('web')]);
  expect(matches).toEqual([{ headers: [{ name: 'a', type: 'RegularExpression', value: '.*(?:b+).*' }] }]);
});

const [toStable, toNext] = pair();
test.each([
  [
    viaGateway({ httpRoute: 'web' }),
    gatewayRoute('HTTPRoute', 'web', { backendRefs: pair() }, { backendRefs: [toStable] }),
    /spec.rules\[1\]: Argo leaves this rule on stable/,
  ],
  [
    viaGateway({ httpRoute: 'web' }),
    gatewayRoute('HTTPRoute', 'web', { backendRefs: [toStable, { ...toNext, port: 81 }] }),
    /backendRefs: the two backends differ in port/,
  ],
  [
    { apisix: { route: { name: 'web', rules: ['shop'] } } },
    apisixRoute('shop', 'admin'),
    /spec.http\[1\]: Argo leaves this rule on stable/,
  ],
  [
    { istio: { virtualService: { name: 'web', routes: ['main', 'api'] } } },
    object('networking.istio.io/v1', 'VirtualService', 'web', {
      http: [
        { ...virtualService({ host: 'web' }, { host: 'next' }).spec.http[0], name: 'api', match: [{ port: 81 }] },
        ...virtualService({ host: 'web' }, { host: 'next' }).spec.http,
      ],
    }),
    /spec.http\[0\]: Argo splits this rule, and Sluice would leave it on stable/,
  ],
])('a route that Sluice would split differently is an error: %#', async (router, route, message) => {
  const { code, stderr } = await imported([routed(router, steps), ...both, route]);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(message) });
});

test('a Gateway route that took no header route from Argo would get one, which is an error', async () => {
  const rollout = routed(
    viaGateway({ httpRoutes: [{ name: 'a', useHeaderRoutes: true }, { name: 'b' }] }),
    headerSteps,
  );
  expect((await imported([rollout])).stderr.match(/error: Rollout.*/g)).toEqual([
    expect.stringContaining('httpRoutes[1]'),
  ]);
});

test("what names Argo's canary subset leads to the candidate, with the subset's policy", async () => {
  const destinationRule = { name: 'web', canarySubsetName: 'new', stableSubsetName: 'old' };
  const rollout = argo({
    canary: {
      trafficRouting: { istio: { virtualService: { name: 'web', routes: ['main'] }, destinationRule } },
      steps,
    },
  });
  const [old, next] = ['old', 'new'].map((subset) => ({ host: 'web.default.svc.cluster.local', subset }));
  const route = virtualService(old, next);
  route.spec.http.unshift({ name: 'testers', match: [{ port: 81 }], route: [{ destination: next }], mirror: next });
  const rule = object('networking.istio.io/v1', 'DestinationRule', 'web', {
    host: old.host,
    trafficPolicy: { tls: { mode: 'ISTIO_MUTUAL' } },
    subsets: [{ name: 'old' }, { name: 'new', trafficPolicy: { loadBalancer: { simple: 'RANDOM' } } }],
  });
  const objects = [rollout, stable, rule, route];
  const { find } = await imported(objects);
  const host = 'web-next.default.svc.cluster.local';
  expect(find('VirtualService').spec.http[0]).toMatchObject({ route: [{ destination: { host } }], mirror: { host } });
  expect(JSON.stringify(find('VirtualService'))).not.toContain('"new"');
  expect(find('DestinationRule').spec).toEqual({
    host,
    trafficPolicy: { tls: { mode: 'ISTIO_MUTUAL' }, loadBalancer: { simple: 'RANDOM' } },
  });
  const [, { changes }] = await planned(objects);
  expect(changes.find(({ name }) => name === 'web-next').after.spec.selector['pod-template-hash']).toBe('<candidate>');
});

test("visitors stay sticky on an ALB, and under nginx's own cookie", async () => {
  const stickinessConfig = { enabled: true, durationSeconds: 90 };
  const [, onAlb] = await planned([routed({ alb: { ...alb.alb, stickinessConfig } }, steps), ...both, toRoot()]);
  expect(onAlb.changes[0].after.metadata.annotations['alb.ingress.kubernetes.io/actions.web']).toContain(
    JSON.stringify(stickinessConfig),
  );
  const annotations = {
    'nginx.ingress.kubernetes.io/affinity': 'cookie',
    'nginx.ingress.kubernetes.io/session-cookie-name': 'visit',
  };
  const { trafficRoutings } = await imported([
    routed(viaNginx, steps),
    ...both,
    { ...ingress, metadata: { name: 'web', annotations } },
  ]);
  expect(trafficRoutings[0].sticky).toEqual({ cookie: 'visit' });
});

test.each([{}, { managedRoutes: [] }, { plugins: {} }])(
  'the trafficRouting %j is an error, since Argo keeps stable whole and its Services pinned',
  async (trafficRouting) => {
    expect(await imported([routed(trafficRouting, steps)])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/error: .*trafficRouting: names no router/),
    });
  },
);

test('an Ingress that is not in the files is named, since its affinity would be lost', async () => {
  expect((await imported([routed(viaNginx, steps)])).stderr).toMatch(
    /warning: .*Ingress web is not in these files, so .*affinity/,
  );
});

test('with ping-pong too, a rule that only Sluice would split is an error', async () => {
  const rule = (path, ...names) => ({
    matches: [{ path: { type: 'PathPrefix', value: path } }],
    backendRefs: names.map((name, index) => ({ name, port: 80, weight: index ? 0 : 100 })),
  });
  const pingPong = { pingService: 'ping', pongService: 'pong' };
  const rollout = argo({ canary: { pingPong, trafficRouting: viaGateway({ httpRoute: 'web' }), steps } });
  const objects = [rollout, service('ping'), service('pong')];
  const route = gatewayRoute('HTTPRoute', 'web', rule('/', 'ping', 'pong'));
  expect((await imported([...objects, route])).find('HTTPRoute')).toEqual(route);
  route.spec.rules.push(rule('/admin', 'ping'), rule('/docs', 'pong'), rule('/help', 'desk'));
  const { stderr } = await imported([...objects, route]);
  expect(stderr.match(/rules\[\d\](?=: Argo leaves this rule)/g)).toEqual(['rules[1]', 'rules[2]']);
});
