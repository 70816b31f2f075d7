// Sticky visitors are counted exactly, which needs a router that no other test makes reload.
import { beforeAll, expect } from 'vitest';
import { httpRoute, ingress, needCrds, ownLab, service } from '../harness/own.ts';
import { approve, bind, untilPaused, viaGateway, viaIngress } from '../release.ts';
import { abort, app, canary, ingressRoute, referenceTo, split, via } from '../routes.ts';

const { lab, test } = await ownLab({ crds: ['gateway-api', 'traefik'] });
beforeAll(() => lab.installSluice({ values: { replicaCount: 1 } }));

test.for([
  ['an Ingress', (ns) => [ingress(ns)], viaIngress],
  ['an HTTPRoute', (ns) => [httpRoute(ns)], viaGateway],
  ['a TraefikService', (ns) => [split, ingressRoute(ns)], via({ customNetworkRefs: [referenceTo(split)] })],
])(
  'visitors of %s keep their version until the share falls or the release is aborted',
  async ([, routes, [routing]], { ns, skip }) => {
    needCrds(skip, 'gateway-api', 'traefik');
    const steps = ['0.5%', '40%', '60%', '20%'].map((traffic) => ({ traffic }));
    await bind(ns, app(), service(), ...routes(ns), canary([{ ...routing, sticky: { cookie: 'release' } }], ...steps));
    await ns.untilTraffic({ v1: 100 });
    const visitors = Array.from({ length: 100 }, () => new Map());
    /** One request of each, with the cookies that they have been given. */
    async function visit(jars = visitors) {
      const versions = [];
      for (const jar of jars) {
        const { headers } = await ns.request({
          headers: { cookie: [...jar].map((pair) => pair.join('=')).join('; ') },
        });
        for (const cookie of headers['set-cookie'] ?? []) jar.set(...cookie.split(';')[0].split('='));
        versions.push(headers['x-version']);
      }
      return versions;
    }
    const onCandidate = (versions) => versions.filter((version) => version === 'v2').length;
    await ns.setVersion('v2');
    expect((await untilPaused(ns, 1)).traffic).toBe('0.5%');
    // Traefik begins its round of 200 anew at any change in the cluster, so only an undisturbed sample is exact.
    await ns.until('2 of 400 requests', () => ns.sample(400), { equals: { v1: 398, v2: 2 } });

    await approve(ns, 1);
    await untilPaused(ns, 2);
    const first = await visit();
    expect(Math.abs(onCandidate(first) - 40)).toBeLessThanOrEqual(1);
    expect(await visit(visitors.toReversed())).toEqual(first.toReversed());

    await approve(ns, 2);
    await untilPaused(ns, 3);
    await ns.untilTraffic({ v1: 40, v2: 60 });
    expect(await visit()).toEqual(first);

    await approve(ns, 3);
    await untilPaused(ns, 4);
    const redrawn = await visit();
    expect(Math.abs(onCandidate(redrawn) - 20)).toBeLessThanOrEqual(1);
    expect(await visit(visitors.toReversed())).toEqual(redrawn.toReversed());

    await abort(ns);
    expect(new Set(await visit())).toEqual(new Set(['v1']));
  },
);
