// An application under Kruise Rollout: the Deployment `web`, with a Service, routes and a Rollout.
import { crd, HOME, make, MemoryCluster, R } from './cluster.ts';

export const GATEWAY = 'gateway.networking.k8s.io';
export const inShop = (name, more = {}) => ({ name, namespace: 'shop', ...more });
const labels = { app: 'web' };
const steps = [{ replicas: 1, traffic: '10%' }, { replicas: 2, traffic: '30%' }, { replicas: '100%' }];

export function rollout(name = 'web', workload = name) {
  const canary = { steps, trafficRoutings: [{ service: 'web', gateway: { httpRouteName: 'web' } }] };
  const spec = { workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: workload }, strategy: { canary } };
  return make(`${R}/v1beta1`, 'Rollout', inShop(name), { spec, status: { phase: 'Healthy' } });
}

export function scripts(data) {
  return make('v1', 'ConfigMap', { name: 'kruise-rollout-configuration', namespace: HOME }, { data });
}

export function shop() {
  const template = { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'app:v1' }] } };
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name: 'web', port: { number: 80 } } } }];
  const rules = [{ backendRefs: [{ name: 'web', port: 80 }] }];
  const http = [{ route: [{ destination: { host: 'web' } }] }];
  return new MemoryCluster(
    crd(GATEWAY, 'HTTPRoute', 'httproutes', 'v1beta1', 'v1'),
    crd('networking.istio.io', 'VirtualService', 'virtualservices', 'v1'),
    make('apps/v1', 'Deployment', inShop('web'), {
      spec: { replicas: 4, selector: { matchLabels: labels }, template },
    }),
    make('v1', 'Service', inShop('web'), { spec: { selector: labels, ports: [{ port: 80 }] } }),
    make(`${GATEWAY}/v1`, 'HTTPRoute', inShop('web'), { spec: { parentRefs: [{ name: 'edge' }], rules } }),
    make('networking.k8s.io/v1', 'Ingress', inShop('web'), { spec: { rules: [{ http: { paths } }] } }),
    make('networking.istio.io/v1', 'VirtualService', inShop('web'), { spec: { hosts: ['web'], http } }),
    rollout(),
  );
}

/** Leaves the Rollout in a release, by default at 30% and waiting for approval. */
export function release(cluster, { step = 2, state = 'StepPaused', reason = 'InRolling' } = {}) {
  const canaryStatus = { currentStepIndex: step, currentStepState: state };
  const status = { phase: 'Progressing', conditions: [{ type: 'Progressing', reason }], canaryStatus };
  cluster.edit('Rollout', 'web', { status });
  const annotations = { [`${R}/in-progressing`]: '{"rolloutName":"web"}' };
  cluster.edit('Deployment', 'web', { metadata: { annotations }, spec: { paused: true } });
  const backendRefs = [
    { name: 'web', port: 80, weight: 70 },
    { name: 'web-canary', port: 80, weight: 30 },
  ];
  cluster.edit('HTTPRoute', 'web', { spec: { rules: [{ backendRefs }] } });
  const ownerReferences = [{ kind: 'Rollout', uid: cluster.find('Rollout', 'web').metadata.uid }];
  cluster.put(
    make('v1', 'Service', inShop('web-canary', { ownerReferences }), { spec: { selector: labels } }),
    make(`${R}/v1beta1`, 'BatchRelease', inShop('web', { finalizers: [`${R}/batch-release-finalizer`] })),
  );
  return cluster;
}
