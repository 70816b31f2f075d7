import { expect, test } from 'vitest';
import {
  approval,
  argo,
  imported,
  ingress,
  moveOn,
  planned,
  routed,
  service,
  stable,
  summary,
  viaIstio,
  viaNginx,
} from './argo.ts';

test('a weight with no pause moves straight on, and durations become seconds', async () => {
  const pauses = ['30s', '1h', '1m30s', '1.5m', '45', 7].map((duration) => ({ pause: { duration } }));
  const { steps, code, stderr } = await imported([
    argo({ canary: { steps: [{ setWeight: 10 }, { setWeight: 20 }, ...pauses, { setWeight: 50 }] } }, { replicas: 10 }),
  ]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(steps.map(({ replicas, pause }) => `${replicas} ${pause.duration}`).join()).toBe(
    '10% 0,20% 30,20% 3600,20% 90,20% 90,20% 45,20% 7,50% 0',
  );
});

test('a pause at 100% still waits for approval, and no steps wait for nothing', async () => {
  expect(summary(await planned([argo({ canary: { steps: [{ setWeight: 100 }, approval] } })]))).toEqual([
    '0+5 - approval',
    '0+5 - -',
    '0+5 - -',
  ]);
  expect(summary(await planned([argo({ canary: {} })]))).toEqual(['0+5 - -', '0+5 - -']);
});

test('with a router stable stays at full size, and a set scale lasts until it is lifted', async () => {
  const steps = [
    { setCanaryScale: { replicas: 3 } },
    approval,
    { setWeight: 10 },
    approval,
    { setCanaryScale: { matchTrafficWeight: true } },
    { setWeight: 40 },
    approval,
  ];
  const around = [stable, service('next'), ingress];
  expect(summary(await planned([routed(viaNginx, steps), ...around]))).toEqual([
    '5+3 0 approval',
    '5+3 10 approval',
    '5+2 40 approval',
    '0+5 - -',
  ]);
  const dynamic = routed(viaNginx, steps.slice(-2), { dynamicStableScale: true });
  expect(summary(await planned([dynamic, ...around]))[0]).toBe('3+2 40 approval');
});

test('header routes last until they are removed, as alternatives in Istio and together on an ALB', async () => {
  const match = [
    { headerName: 'a', headerValue: { exact: '1' } },
    { headerName: 'b', headerValue: { prefix: '2.' } },
  ];
  const steps = [
    { setCanaryScale: { weight: 25 } },
    { setHeaderRoute: { name: 'h', match } },
    approval,
    { setHeaderRoute: { name: 'h' } },
    { setWeight: 5 },
    approval,
  ];
  const [a, b] = [
    { name: 'a', type: 'Exact', value: '1' },
    { name: 'b', type: 'RegularExpression', value: '^2\\..*' },
  ];
  expect((await imported([routed(viaIstio, steps)])).steps).toEqual([
    { replicas: '25%', matches: [{ headers: [a] }, { headers: [b] }], ...approval },
    { replicas: '25%', traffic: '5%', ...approval },
  ]);
  expect((await imported([routed({ alb: { ingress: 'web', servicePort: 80 } }, steps)])).steps[0].matches).toEqual([
    { headers: [a, b] },
  ]);
});

test('a mirror keeps its methods, and is left out rather than widened', async () => {
  const mirroring = (match) => [
    routed(viaIstio, [
      { setCanaryScale: { replicas: 1 } },
      { setMirrorRoute: { name: 'm', percentage: 35, match } },
      approval,
    ]),
  ];
  expect((await imported(mirroring([{ method: { exact: 'GET' }, path: { prefix: '/' } }]))).steps[0].mirror).toEqual({
    percent: 35,
    methods: ['GET'],
  });
  const narrow = await imported(mirroring([{ path: { prefix: '/search' } }]), '--force');
  expect(narrow.stderr).toMatch(/error: .*not by path or header/);
  expect(narrow.steps).toEqual([{ replicas: 1, traffic: '0%', ...approval }]);
});

test.each([
  [{}, { replicas: '100%', traffic: '0%', ...moveOn }],
  [
    { autoPromotionSeconds: 20, previewReplicaCount: 1 },
    { replicas: 1, traffic: '0%', pause: { duration: 20 } },
  ],
  [
    { autoPromotionSeconds: 20, autoPromotionEnabled: false },
    { replicas: '100%', traffic: '0%', ...approval },
  ],
])('blue-green with %j', async (settings, step) => {
  const { spec } = await imported([
    argo({ blueGreen: { activeService: 'web', previewService: 'next', scaleDownDelaySeconds: 9, ...settings } }),
  ]);
  expect(spec.strategy).toEqual({
    blueGreen: {
      steps: [step],
      scaleDownDelaySeconds: 9,
      trafficRoutings: [{ service: 'web', canaryService: 'next' }],
    },
  });
});

test('a scale, a header route and a pause in one step all count', async () => {
  const match = [{ headerName: 'a', headerValue: { exact: '1' } }];
  const order = { setCanaryScale: { replicas: 2 }, setHeaderRoute: { name: 'h', match }, ...approval };
  expect((await imported([routed(viaIstio, [order])])).steps).toEqual([
    { replicas: 2, matches: [{ headers: [{ name: 'a', type: 'Exact', value: '1' }] }], ...approval },
  ]);
});

test("on an ALB, one header's values are alternatives", async () => {
  const match = ['a=1', 'a=2', 'b=3'].map((pair) => ({ headerName: pair[0], headerValue: { exact: pair[2] } }));
  const steps = [{ setWeight: 20 }, { setHeaderRoute: { name: 'h', match } }, approval];
  const [{ matches }] = (await imported([routed({ alb: { ingress: 'web', servicePort: 80 } }, steps)])).steps;
  expect(matches.map(({ headers }) => headers.map(({ name, value }) => `${name}=${value}`).join())).toEqual([
    'a=1,b=3',
    'a=2,b=3',
  ]);
});

test('where Argo has no new pod, the one that Sluice starts gets no requests', async () => {
  const scaledAway = await imported([
    routed(viaIstio, [{ setCanaryScale: { replicas: 0 } }, { setWeight: 30 }, approval]),
  ]);
  const unpreviewed = await imported([argo({ blueGreen: { activeService: 'web', previewReplicaCount: 0 } })]);
  for (const { steps, stderr } of [scaledAway, unpreviewed]) {
    expect(steps).toMatchObject([{ replicas: 1, traffic: '0%' }]);
    expect(stderr).toMatch(/warning: .*Argo has no new pod here/);
  }
});

test("stable's marks go into the template where the candidate's overwrite them", async () => {
  const marks = { stableMetadata: { labels: { role: 'old' } }, canaryMetadata: { labels: { role: 'new' } } };
  const { find, patchPodTemplateMetadata } = await imported([routed(viaIstio, [{ setWeight: 20 }], marks)]);
  expect(find('Deployment').spec.template.metadata.labels).toEqual({ app: 'web', role: 'old' });
  expect(patchPodTemplateMetadata).toEqual(marks.canaryMetadata);
  const { stderr } = await imported([routed(viaIstio, [{ setWeight: 20 }], { stableMetadata: marks.stableMetadata })]);
  expect(stderr).toMatch(/error: .*stableMetadata: the candidate's pods would have role too/);
});
