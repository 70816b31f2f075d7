// Every example goes through a whole release, and at each stage the cluster must be as `sluice plan` said.
import { readdirSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { readManifests } from '../../src/manifests/manifests.ts';
import { planAll } from '../../src/rehearsal/rehearse.ts';
import { needCrds, repository, test, versionOf } from './harness/shared.ts';
import { approve, ask, bind, gracePeriodSeconds, untilClean, untilEnded, untilStatus } from './release.ts';

const [STABLE, CANDIDATE] = ['1.27', '1.28'];
const CRDS = { HTTPRoute: 'gateway-api', TraefikService: 'traefik' };
const ROUTING_KINDS = ['Service', 'Ingress', 'HTTPRoute', 'TraefikService'];
/** The API server chooses these. */
const ALLOCATED = ['clusterIP', 'clusterIPs', 'ipFamilies', 'ipFamilyPolicy', 'internalTrafficPolicy'];

/** Gives the example the lab's host and Gateway, and shorter waits for routers and for pods that stop. */
function adapted(object, ns) {
  return JSON.parse(JSON.stringify(object).replaceAll('web.example.com', ns.host), (key, value) => {
    if (key === 'parentRefs') return [{ name: 'lab', namespace: 'default' }];
    if (key === 'trafficRoutings') return value.map((routing) => ({ ...routing, gracePeriodSeconds }));
    return key === 'sleep' ? { seconds: 1 } : value;
  });
}

/** An object in the form that a plan has it. */
function shown({ metadata: { annotations = {} }, spec }, words = {}) {
  const text = JSON.stringify(spec, (key, value) =>
    ALLOCATED.includes(key) ? undefined : key.endsWith('-hash') ? (words[value] ?? value) : value,
  );
  return {
    annotations: Object.entries(annotations)
      .filter(([key]) => !key.startsWith('sluice.dev/'))
      .sort(([a], [b]) => a.localeCompare(b)),
    spec: JSON.parse(text),
  };
}

async function routingObjects(ns, kinds) {
  const { stableRevision, podTemplateHash } = (await ns.get('Rollout', 'web')).status.canaryStatus;
  const words = { [podTemplateHash]: '<candidate>', [stableRevision]: '<stable>' };
  const lists = await Promise.all(
    kinds.map(async (kind) => (await ns.list(kind)).map((o) => [`${kind} ${o.metadata.name}`, shown(o, words)])),
  );
  return Object.fromEntries(lists.flat());
}

function untilStage(ns, { name }) {
  if (name === 'after') return untilEnded(ns, 'Succeeded', CANDIDATE);
  const step = Number(name.split(' ')[1]);
  const reached = ({ release }) =>
    name === 'switch' ? release?.switchedAt : release?.step === step && release.pausedAt;
  return untilStatus(ns, `${name} to be reached`, reached);
}

async function expectTraffic(ns, { route, stablePods, candidatePods }) {
  const share = route ? (route.weight ?? 0) : (100 * candidatePods) / (stablePods + candidatePods);
  await ns.untilTraffic({ [STABLE]: 100 - share, [CANDIDATE]: share }, { tolerance: 5 });
  for (const { headers = [], cookies = [] } of route?.matches ?? []) {
    const sent = [...headers.map((h) => [h.name, h.value]), ...cookies.map((c) => ['cookie', `${c.name}=${c.value}`])];
    await ns.untilTraffic({ [CANDIDATE]: 100 }, { headers: Object.fromEntries(sent) });
  }
  if (!route?.mirror) return;
  await ns.until('the candidate to get copies', async () => {
    expect(await ns.sample(10)).toEqual({ [STABLE]: 10 });
    return (await ns.received()).byVersion[CANDIDATE];
  });
}

const examples = readdirSync(`${repository}/examples`).filter((file) => file.endsWith('.yaml'));

test.for(examples)('%s does what its plan says', async (file, { ns, skip }) => {
  const manifests = (await readManifests([`${repository}/examples/${file}`])).map((manifest) => ({
    ...manifest,
    object: adapted(manifest.object, ns),
  }));
  const objects = manifests.map(({ object }) => object);
  for (const { kind } of objects) if (CRDS[kind]) needCrds(skip, CRDS[kind]);
  const { findings, plans } = await planAll(manifests);
  expect(findings).toEqual([]);
  const [{ stages, peakPods }] = plans;
  const { workloadRef } = objects.at(-1).spec;
  const kinds = ROUTING_KINDS.filter((kind) => !CRDS[kind] || objects.some((object) => object.kind === kind));

  await bind(ns, ...objects);
  await ns.untilPods({ [STABLE]: stages[0].stablePods });
  await expectTraffic(ns, stages[0]);
  const expected = await routingObjects(ns, kinds);
  // Two ReplicaSets act on their sizes in any order, so their sizes are counted and not their pods.
  let mostPods = 0;
  await ns.watch(workloadRef.kind === 'Deployment' ? 'ReplicaSet' : 'Pod', (all) => {
    const present = all.filter(({ metadata }) => !metadata.deletionTimestamp);
    mostPods = Math.max(
      mostPods,
      present.reduce((total, { spec }) => total + (spec.replicas ?? 1), 0),
    );
  });
  if (file === 'recreate.yaml')
    await ns.watch('Pod', (all) => expect(new Set(all.map(versionOf)).size).toBeLessThan(2));
  await ns.setVersion(CANDIDATE, workloadRef.kind);

  for (const stage of stages.slice(1)) {
    for (const { kind, name, after } of stage.changes) {
      if (after) expected[`${kind} ${name}`] = shown(after);
      else delete expected[`${kind} ${name}`];
    }
    // A stage that waits for nothing is over before it can be looked at.
    if (!stage.wait && stage.name !== 'after') continue;
    await untilStage(ns, stage);
    await ns.untilPods({ [STABLE]: stage.stablePods, [CANDIDATE]: stage.candidatePods });
    await ns.until(`the objects of ${stage.name} to be ${JSON.stringify(expected)}`, () => routingObjects(ns, kinds), {
      accept: (live) => isDeepStrictEqual(live, expected),
    });
    await expectTraffic(ns, stage);
    const weight = stage.route?.weight;
    await untilStatus(
      ns,
      `the weight ${weight}`,
      (status) => status.traffic === (weight === undefined ? undefined : `${weight}%`),
    );

    // Timed waits are cut short, once they are seen to be running.
    if (stage.wait === 'approval') await approve(ns, Number(stage.name.split(' ')[1]));
    else if (stage.wait) await untilStatus(ns, 'a timed wait', (status) => / until \d/.test(status.message));
    if (stage.name === 'switch') {
      await ns.patch('Rollout', 'web', { spec: { strategy: { blueGreen: { scaleDownDelaySeconds: 0 } } } });
    } else if (typeof stage.wait === 'number') await ask(ns, 'approve');
  }
  await untilClean(ns);
  expect(mostPods).toBe(peakPods);
});
