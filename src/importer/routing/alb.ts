/** The AWS Load Balancer Controller. */
import { INGRESS } from '../../api/cluster.ts';
import { pathsOf, type IngressSpec } from '../../api/ingress.ts';
import { withEntries } from '../../api/json.ts';
import type { Routing } from '../../api/spec.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { find } from '../../manifests/manifests.ts';
import { AWS_ALB } from '../../traffic/ingress.ts';
import { oneAndMore, TRAFFIC_ROUTING, type TrafficRouting } from '../argo.ts';
import type { Importing } from '../report.ts';
import type { Services } from './backends.ts';

const AT = [...TRAFFIC_ROUTING, 'alb'];
const ALB = 'alb.ingress.kubernetes.io';

export function albRouters(
  { alb = {} }: TrafficRouting,
  services: Services,
  importing: Importing,
): Pick<Routing, 'ingress' | 'sticky'>[] {
  const { report } = importing;
  const { rootService = services.stable, servicePort, stickinessConfig, annotationPrefix = ALB } = alb;
  if (annotationPrefix !== ALB)
    report.lacks([...AT, 'annotationPrefix'], `Sluice writes ${ALB}; have the controller read that prefix`);
  const names = oneAndMore(alb.ingress, alb.ingresses);
  if (rootService !== services.stable) {
    for (const name of names) redirect(name, { rootService, service: services.stable, servicePort }, importing);
  }
  if (stickinessConfig?.enabled && services.takeTurns) {
    report.lacks(
      [...AT, 'stickinessConfig'],
      "with pingPong the ALB's cookie would last into the next release; remove one of the two",
    );
  }
  // The ALB has a cookie of its own, so the name is never seen.
  const sticky =
    stickinessConfig?.enabled && !services.takeTurns
      ? { cookie: 'release', maxAgeSeconds: stickinessConfig.durationSeconds }
      : undefined;
  return names.map((name) => ({ ingress: { name, classType: AWS_ALB, servicePort }, sticky }));
}

/** Sluice names an ALB action after the stable Service, so paths to Argo's root Service must lead there. Edits the Ingress. */
function redirect(
  name: string,
  names: { rootService: string; service: string; servicePort?: number },
  { neighbours, report }: Importing,
): void {
  const { rootService, service, servicePort } = names;
  const ingress = find<KubeObject & { spec: IngressSpec }>(neighbours, { ...INGRESS, name })?.object;
  if (!ingress)
    return report.lacks(AT, `Ingress ${name} must lead to ${service}, not ${rootService}; add its file with -f`);
  for (const { backend } of pathsOf(ingress.spec)) {
    if (backend.service?.name === rootService) backend.service = { name: service, port: { number: servicePort } };
  }
  const { annotations } = ingress.metadata;
  const changes: Record<string, string | undefined> = { [`${ALB}/actions.${rootService}`]: undefined };
  for (const setting of ['conditions', 'transforms']) {
    const value = annotations?.[`${ALB}/${setting}.${rootService}`];
    if (value)
      Object.assign(changes, {
        [`${ALB}/${setting}.${rootService}`]: undefined,
        [`${ALB}/${setting}.${service}`]: value,
      });
  }
  ingress.metadata.annotations = withEntries(annotations, changes);
}
