/**
 * The least that the three steps can cost beside Kubernetes' own Deployment controller: a script pauses the Deployment and sizes
 * its ReplicaSets. It has no Rollout, webhook, record, label or Event, and would not survive a crash.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { createReplicaSet, DESIRED_REPLICAS } from '../../src/workloads/replicasets.ts';
import { ratio, report, reportRatio } from './figures.ts';
import { inTurns, namesOf, sides, versions } from './sides.ts';
import { hasRolled, sightings } from './sightings.ts';

export async function floor(lab) {
  const both = await sides(lab);
  const { baseline } = both;
  const byScript = await scriptIn(baseline);
  const plain = namesOf(30);
  const stagedName = (name) => `staged-${name}`;
  await Promise.all([...plain, ...plain.map(stagedName)].map((name) => baseline.add({ name })));

  const update = (names, version) => byScript(names.map(stagedName), version);
  const measure = async (title, count, tags, restMs) => {
    const scripted = { ...both, sluice: { ...both.sluice, update } };
    const { times, serverCpuMs } = await inTurns(scripted, plain.slice(0, count), tags, restMs);
    reportRatio(title, 0.5, times);
    report("  The API server's CPU for each", ratio(serverCpuMs.sluice, serverCpuMs.baseline));
  };
  // The start of all those pods must not count towards the first turn.
  await sleep(3000);
  await measure('One by a script', 1, versions(2, 11, '-brisk'), 300);
  await measure('30 at once by a script', 30, versions(20, 3, '-brisk'), 1500);
}

async function scriptIn({ ns, seen }) {
  const seenSet = await sightings(ns, 'ReplicaSet');
  const liveSets = new Map();
  await ns.follow('ReplicaSet', ({ object: { metadata, spec } }) => {
    if (spec.replicas === 10) liveSets.set(metadata.ownerReferences[0].name, metadata.name);
  });
  const size = (name, replicas) =>
    ns.patch('ReplicaSet', name, { metadata: { annotations: { [DESIRED_REPLICAS]: null } }, spec: { replicas } });

  const stage = async (name, version) => {
    const old = liveSets.get(name);
    const { template } = (await ns.get('Deployment', name)).spec;
    template.spec.containers[0].image = template.spec.containers[0].image.replace(/:.*/, `:${version}`);
    const spec = { template, paused: true, strategy: { type: 'Recreate', rollingUpdate: null } };
    const held = await ns.patch('Deployment', name, { spec });
    await seen(name, ({ status }) => status.observedGeneration === held.metadata.generation);
    const fresh = (await ns.create(createReplicaSet(held, name, version, 2).object)).metadata.name;
    const available = (count) => seenSet(fresh, ({ status }) => status.availableReplicas >= count);
    await size(old, 8);
    for (const [ready, stable, candidates] of [
      [2, 6, 5],
      [5, 3, 10],
    ]) {
      await available(ready);
      await size(old, stable);
      await size(fresh, candidates);
    }
    await available(8);
    await size(old, 0);
    await available(10);
    await ns.patch('Deployment', name, { spec: { paused: null, strategy: { type: 'RollingUpdate' } } });
    return seen(name, (object) => !object.spec.paused && hasRolled(version)(object));
  };
  return async (names, version) => {
    const startMs = performance.now();
    return Math.max(...(await Promise.all(names.map((name) => stage(name, version))))) - startMs;
  };
}
