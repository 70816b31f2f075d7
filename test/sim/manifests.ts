// The objects that the user writes for a setup.

const ALB = 'alb.ingress.kubernetes.io/';
export const BY_HEADER = [{ headers: [{ name: 'x-user', type: 'Exact', value: 'beta' }] }];

const object = (apiVersion, kind, name, spec, annotations) => ({
  apiVersion,
  kind,
  metadata: { name, annotations },
  spec,
});
const service = (name) => object('v1', 'Service', name, { selector: { app: 'web' }, ports: [{ port: 80 }] });

function ingress(name, port = { number: 80 }, annotations?, host = 'shop.test') {
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name, port } } }];
  return object('networking.k8s.io/v1', 'Ingress', name, { rules: [{ host, http: { paths } }] }, annotations);
}

function httpRoute(name) {
  const rules = [{ matches: [{ path: { type: 'PathPrefix', value: '/' } }], backendRefs: [{ name, port: 80 }] }];
  return object('gateway.networking.k8s.io/v1', 'HTTPRoute', name, { parentRefs: [{ name: 'edge' }], rules });
}

const traefik = { apiVersion: 'traefik.io/v1alpha1', kind: 'TraefikService', name: 'web' };
const toPing = {
  type: 'forward',
  forwardConfig: { targetGroups: [{ serviceName: 'ping', servicePort: '80', weight: 100 }] },
};
const viaAlb = { service: 'web', ingress: { name: 'web', classType: 'aws-alb' } };

/** Each way of routing: the Rollout's trafficRoutings, the user's objects, and the routers by the object they read. */
export const ROUTINGS = {
  none: { objects: [service('web')], routers: [] },
  service: { routings: [{ service: 'web' }], objects: [service('web')], routers: [['service', 'web']] },
  nginx: {
    routings: [{ service: 'web', ingress: { name: 'web' } }],
    objects: [service('web'), ingress('web')],
    routers: [['nginx', 'web']],
  },
  gateway: {
    routings: [{ service: 'web', gateway: { httpRouteName: 'web' } }],
    objects: [service('web'), httpRoute('web')],
    routers: [['gateway', 'web']],
  },
  alb: { routings: [viaAlb], objects: [service('web'), ingress('web')], routers: [['alb', 'web']] },
  pingPong: {
    routings: [{ ...viaAlb, pingPong: { pingService: 'ping', pongService: 'pong' } }],
    objects: [
      service('ping'),
      service('pong'),
      ingress('web', { name: 'use-annotation' }, { [`${ALB}actions.web`]: JSON.stringify(toPing) }),
    ],
    routers: [['alb', 'web']],
  },
  traefik: {
    routings: [{ service: 'web', customNetworkRefs: [traefik] }],
    objects: [
      service('web'),
      object(traefik.apiVersion, traefik.kind, 'web', { weighted: { services: [{ name: 'web', port: 80 }] } }),
    ],
    routers: [['traefik', 'web']],
  },
  several: {
    routings: [
      { service: 'web', ingress: { name: 'web' } },
      { service: 'api', canaryService: 'api-preview', gateway: { httpRouteName: 'api' } },
    ],
    objects: [service('web'), ingress('web'), service('api'), service('api-preview'), httpRoute('api')],
    routers: [
      ['nginx', 'web'],
      ['gateway', 'api'],
    ],
  },
};

/** A TrafficRouting, with the Service and the Ingress of the application at which its requests enter. */
export function laneObjects(header = 'x-user') {
  const matches = [{ headers: [{ name: header, type: 'Exact', value: 'beta' }] }];
  const spec = { objectRef: [{ service: 'entry', ingress: { name: 'entry' } }], strategy: { matches } };
  const entry = object('v1', 'Service', 'entry', { selector: { app: 'entry' }, ports: [{ port: 80 }] });
  return [
    entry,
    ingress('entry', undefined, undefined, 'entry.test'),
    object('rollouts.kruise.io/v1alpha1', 'TrafficRouting', 'lane', spec),
  ];
}

/** A route with the user's nth edit: an annotation, and where the kind has one a setting inside what Sluice rewrites. */
export function edited({ kind, metadata, spec, ...type }, count) {
  const annotations = { ...metadata.annotations, 'shop.test/edit': String(count) };
  const timeouts = { request: `${count}s` };
  const changes = {
    HTTPRoute: () => ({ rules: spec.rules.map((rule) => ({ ...rule, timeouts })) }),
    Ingress: () => ({ rules: spec.rules.map((rule) => ({ ...rule, host: `shop-${count}.test` })) }),
    TraefikService: () => ({
      weighted: {
        ...spec.weighted,
        sticky: { cookie: { ...spec.weighted.sticky?.cookie, domain: `shop-${count}.test` } },
      },
    }),
  }[kind]();
  return { ...type, kind, metadata: { ...metadata, annotations }, spec: { ...spec, ...changes } };
}

/** Without the other webhook's prefix, which it puts on the image alone. One tag must stand for one template. */
export const versionLabel = (version) => version.replace(/^m\d+\./, '');

export const SETTINGS = 'settings';

export function settingsOf({ level = 'first' }) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: SETTINGS }, data: { level } };
}

export function objectsOf({ routing, routeEdits, selectsVersion, version }) {
  return ROUTINGS[routing].objects.map((each) => {
    if (each.kind !== 'Service') return routeEdits ? edited(each, routeEdits) : each;
    return selectsVersion
      ? { ...each, spec: { ...each.spec, selector: { app: 'web', version: versionLabel(version) } } }
      : each;
  });
}

/** Open in the second ten minutes of each history. */
export const WINDOW = { startTime: '00:10', endTime: '00:20' };

export function graceSecondsOf({ routing, graceSeconds }) {
  return graceSeconds ?? (routing === 'alb' || routing === 'pingPong' ? 30 : 5);
}

export function referenceOf({ kind, advanced, name = 'web' }) {
  const kruise = `apps.kruise.io/${kind === 'StatefulSet' ? 'v1beta1' : 'v1alpha1'}`;
  return { apiVersion: kind === 'CloneSet' || advanced ? kruise : 'apps/v1', kind, name };
}

export function workloadOf(setup) {
  const { kind, version, replicas, limits, parallel, minReadySeconds, revisionHistoryLimit, unbatchable } = setup;
  const labels = { app: 'web' };
  const metadata = { labels: setup.selectsVersion ? { ...labels, version: versionLabel(version) } : labels };
  const volumes = setup.staged && [{ name: SETTINGS, configMap: { name: SETTINGS } }];
  const template = { metadata, spec: { containers: [{ name: 'app', image: `app:${version}` }], volumes } };
  const maxUnavailable = limits.maxUnavailable || 1;
  const strategy = limits === 'Recreate' ? { type: 'Recreate' } : { type: 'RollingUpdate', rollingUpdate: limits };
  const inPlace = setup.inPlaceOnly && 'InPlaceOnly';
  const own = {
    Deployment: { replicas, strategy, revisionHistoryLimit },
    StatefulSet: {
      replicas,
      podManagementPolicy: parallel ? 'Parallel' : 'OrderedReady',
      updateStrategy: {
        type: 'RollingUpdate',
        rollingUpdate: { partition: 0, unorderedUpdate: unbatchable && {}, podUpdatePolicy: inPlace },
      },
    },
    DaemonSet: {
      updateStrategy: {
        type: 'RollingUpdate',
        rollingUpdate: unbatchable ? { maxUnavailable: 0, maxSurge: 1 } : { maxUnavailable, maxSurge: 0 },
      },
    },
    CloneSet: { replicas, updateStrategy: { type: inPlace ?? 'ReCreate', partition: 0, maxUnavailable, maxSurge: 0 } },
  }[kind];
  const spec = { selector: { matchLabels: labels }, template, minReadySeconds, ...own };
  return object(referenceOf(setup).apiVersion, kind, 'web', spec);
}

/** The first fails a version that ends in -denied, the second one that ends in -sour, and the third every one. */
const GATES = [
  { name: 'ticket', when: 'BeforeStart', job: { cronJobName: 'ticket' } },
  { name: 'soak', when: 'AfterPromotion', httpGet: { port: 80 } },
  { name: 'trial', advisory: true, httpGet: { port: 80 } },
];

const isBlueGreen = ({ style }) => style === 'blueGreen';

export function policyOf(setup) {
  const { steps, style } = setup;
  const stages = { steps, enableExtraWorkloadForCanary: style === 'canary' || undefined };
  const strategy = { [isBlueGreen(setup) ? 'blueGreen' : 'canary']: stages };
  return object('sluice.dev/v1alpha1', 'ReleasePolicy', 'prod', { strategy, approvals: { restricted: true } });
}

export function rolloutOf(setup) {
  const { style, steps, routing, disabled, patchesPods, progressDeadlineSeconds, graceSeconds } = setup;
  const own = { gracePeriodSeconds: graceSeconds, sticky: setup.sticky && { cookie: 'release' } };
  const trafficRoutings = ROUTINGS[routing].routings?.map((entry) => ({ ...entry, ...own }));
  const stages = {
    steps: setup.governed && !setup.ownSteps ? undefined : steps,
    trafficRoutings,
    trafficRoutingRef: setup.shared && 'lane',
  };
  const patchPodTemplateMetadata = patchesPods ? { labels: { track: 'canary' } } : undefined;
  const strategy = {
    partition: { canary: stages },
    canary: { canary: { ...stages, enableExtraWorkloadForCanary: true, patchPodTemplateMetadata } },
    blueGreen: { blueGreen: stages },
  }[style];
  const checks = [...(setup.checked ? [{ name: 'smoke', httpGet: { port: 80 } }] : []), ...(setup.gated ? GATES : [])];
  const spec = {
    workloadRef: referenceOf(setup),
    strategy: { ...strategy, paused: setup.paused || undefined },
    disabled: disabled || undefined,
    progressDeadlineSeconds,
    checks: checks.length > 0 ? checks : undefined,
    releaseWindows: setup.windowed && [WINDOW],
    stageConfig: setup.staged && {},
    policyName: setup.governed && 'prod',
    group: setup.group,
  };
  const annotations = setup.batched && { 'rollouts.kruise.io/rollback-in-batch': 'true' };
  return object('rollouts.kruise.io/v1beta1', 'Rollout', 'web', spec, annotations);
}
