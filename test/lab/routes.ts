// What the tests of routers share.
import { deployment } from './harness/builders.ts';
import { ask, gracePeriodSeconds, rollout, untilEnded } from './release.ts';

export const app = (options = {}) => deployment({ replicas: 2, ...options });
export const canary = (trafficRoutings, ...steps) =>
  rollout({ style: 'canary', trafficRoutings, steps: steps.map((step) => ({ replicas: 1, ...step })) });
export const via = (router, grace = gracePeriodSeconds) => [{ service: 'web', gracePeriodSeconds: grace, ...router }];
export const referenceTo = ({ apiVersion, kind, metadata }) => ({ apiVersion, kind, name: metadata.name });

const traefik = (kind, spec) => ({ apiVersion: 'traefik.io/v1alpha1', kind, metadata: { name: 'web' }, spec });
export const split = traefik('TraefikService', { weighted: { services: [{ name: 'web', port: 80 }] } });
export const ingressRoute = (ns) =>
  traefik('IngressRoute', {
    routes: [{ kind: 'Rule', match: `Host(\`${ns.host}\`)`, services: [{ name: 'web', kind: 'TraefikService' }] }],
  });

export async function abort(ns) {
  await ask(ns, 'abort');
  await untilEnded(ns, 'Aborted');
}
