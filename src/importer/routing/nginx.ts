/** ingress-nginx, and the annotations that Argo puts on its canary Ingress. */
import { INGRESS } from '../../api/cluster.ts';
import type { Match, Routing } from '../../api/spec.ts';
import { find } from '../../manifests/manifests.ts';
import { oneAndMore, TRAFFIC_ROUTING, type TrafficRouting } from '../argo.ts';
import { anywhere } from '../matches.ts';
import type { Importing, Report } from '../report.ts';

const AT = [...TRAFFIC_ROUTING, 'nginx'];
const NGINX = 'nginx.ingress.kubernetes.io';
const RULES = ['canary-by-header', 'canary-by-header-value', 'canary-by-header-pattern', 'canary-by-cookie'];

export function nginxRouters(
  { nginx }: TrafficRouting,
  { neighbours, report }: Importing,
): Pick<Routing, 'ingress' | 'sticky'>[] {
  if ((nginx?.annotationPrefix ?? NGINX) !== NGINX) {
    report.lacks(
      [...AT, 'annotationPrefix'],
      `Sluice writes ${NGINX}; for another prefix, give the ingress a classType of your own (docs/lua.md)`,
    );
  }
  return oneAndMore(nginx?.stableIngress, nginx?.stableIngresses).map((name) => {
    const ingress = find(neighbours, { ...INGRESS, name })?.object;
    if (!ingress)
      report.differs(
        AT,
        `Ingress ${name} is not in these files, so any cookie affinity is not carried over; add its file with -f`,
      );
    const annotations = ingress?.metadata.annotations ?? {};
    // Under the Ingress's own cookie, visitors keep their pods as they did with Argo.
    const cookie = annotations[`${NGINX}/session-cookie-name`] ?? 'INGRESSCOOKIE';
    return { ingress: { name }, sticky: annotations[`${NGINX}/affinity`] === 'cookie' ? { cookie } : undefined };
  });
}

export function nginxMatches({ nginx = {} }: TrafficRouting, report: Report): Match[] {
  const rules = new Map<string, string>();
  for (const field of ['additionalIngressAnnotations', 'canaryIngressAnnotations'] as const) {
    for (const [key, value] of Object.entries(nginx[field] ?? {})) {
      const rule = key.replace(`${nginx.annotationPrefix ?? NGINX}/`, '');
      if (RULES.includes(rule)) rules.set(rule, value);
      else
        report.lacks(
          [...AT, field, key],
          "Sluice's canary Ingress has no settings of its own; put this on the stable Ingress, or remove it",
        );
    }
  }
  const [name, value, pattern, cookie] = RULES.map((rule) => rules.get(rule));
  if (name && !value && !pattern) {
    report.differs(
      AT,
      `${name}: always reaches the candidate, but ${name}: never no longer keeps a request from its weight`,
    );
  }
  const header =
    pattern && !value
      ? { name, type: 'RegularExpression' as const, value: anywhere(pattern) }
      : { name, type: 'Exact' as const, value: value || 'always' };
  return [
    ...(name ? [{ headers: [header] }] : []),
    ...(cookie ? [{ cookies: [{ name: cookie, value: 'always' }] }] : []),
  ];
}
