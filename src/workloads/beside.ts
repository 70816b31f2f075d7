/** The candidate of the canary and blue-green styles: a ReplicaSet under a second, paused Deployment. */
import { create, DEPLOYMENT, Obstacle, remove, update, withMetadata } from '../api/cluster.ts';
import type { Write } from '../api/cluster.ts';
import { generatedMetadata } from '../api/generated.ts';
import { CANARY_DEPLOYMENT, OWNER, REVISION_NUMBER } from '../api/keys.ts';
import type { PodMetadata } from '../api/spec.ts';
import type { StringMap } from '../kube/objects.ts';
import { controlledBy, createReplicaSet, DESIRED_REPLICAS, isEmpty, replicaSetsOf } from './replicasets.ts';
import type { ReplicaSet } from './replicasets.ts';
import { boundsOf } from './sizing.ts';
import { bareTemplate, specReplicas, TEMPLATE_HASH, type Revision, type Sight, type Workload } from './workload.ts';

export interface Beside {
  deployment: Workload;
  /** The revision label that its pods get. */
  label: string;
  sets: ReplicaSet[];
}

export function findBeside(sight: Sight): Beside | undefined {
  const [deployment] = sight.cluster.childrenOf<Workload>(DEPLOYMENT, sight.workload.metadata.uid);
  if (!deployment) return undefined;
  return {
    deployment,
    label: deployment.spec.selector?.matchLabels?.[TEMPLATE_HASH] ?? '',
    sets: replicaSetsOf(sight, deployment),
  };
}

/** Pods count from the moment that the Deployment asks for them, which is before its set does, or even exists. */
export function revisionsOf({ deployment, label, sets }: Beside): Revision[] {
  const requested = specReplicas(deployment);
  if (sets.length === 0) return [{ label, pods: [], draining: 0, requested }];
  return sets.map((set) => ({ ...set, requested: Math.max(set.requested, requested) }));
}

export function createBeside({ workload, cluster, release }: Sight, label: string, replicas: number): Write {
  const name = `${workload.metadata.name}-canary`;
  const taken = cluster.get(DEPLOYMENT, name);
  if (taken) {
    const remedy = taken.metadata.labels?.[OWNER] ? 'delete it' : 'rename it, or use partition style';
    throw new Obstacle(`Deployment ${name} exists and does not belong to this workload; ${remedy}`);
  }
  const { selector, minReadySeconds } = workload.spec;
  const patch = release?.podMetadata;
  const template = bareTemplate(workload.spec.template);
  const metadata = generatedMetadata(name, workload, workload);
  // With the user's selector alone, it would adopt a stable set that has been orphaned, and empty it.
  const hash = { [TEMPLATE_HASH]: label };
  return create({
    ...DEPLOYMENT,
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, [CANARY_DEPLOYMENT]: workload.metadata.name.slice(0, 63).replace(/\W+$/, '') },
    },
    spec: {
      replicas,
      paused: true,
      minReadySeconds,
      selector: {
        matchLabels: { ...withPatchedLabels(selector?.matchLabels, patch), ...hash },
        matchExpressions: selector?.matchExpressions?.filter(({ key }) => !Object.hasOwn(patch?.labels ?? {}, key)),
      },
      template: {
        ...template,
        metadata: {
          ...template.metadata,
          labels: { ...template.metadata?.labels, ...patch?.labels, ...hash },
          annotations: { ...template.metadata?.annotations, ...patch?.annotations },
        },
      },
    },
  });
}

/** A selector that still finds pods whose labels were patched. */
function withPatchedLabels(selector: StringMap | undefined, patch: PodMetadata | undefined): StringMap {
  return Object.fromEntries(Object.entries(selector ?? {}).map(([key, value]) => [key, patch?.labels?.[key] ?? value]));
}

/** At 0 it is deleted, but only once its pods are gone: after that they could not be seen. */
export function sizeBeside({ deployment, label, sets }: Beside, workload: Workload, replicas: number): Write[] {
  if (deployment.metadata.deletionTimestamp) return [];
  if (replicas !== deployment.spec.replicas) {
    return [
      { verb: 'patch', object: deployment, patch: { metadata: { uid: deployment.metadata.uid }, spec: { replicas } } },
    ];
  }
  if (replicas === 0) return sets.every((set) => isEmpty(set) && !set.draining) ? [remove(deployment)] : [];
  return sets.length === 0 ? [createReplicaSet(deployment, workload.metadata.name, label, replicas)] : [];
}

/** Gives the set to the user's Deployment, which takes it for its newest revision and keeps its pods. */
export function giveAway({ object }: ReplicaSet, workload: Workload): Write[] {
  const replicas = specReplicas(workload);
  const annotations = {
    [DESIRED_REPLICAS]: String(replicas),
    'deployment.kubernetes.io/max-replicas': String(boundsOf(workload.spec.strategy, replicas).mostPods),
    [REVISION_NUMBER]: undefined,
  };
  const given = withMetadata(object, { annotations });
  return update(object, { ...given, metadata: { ...given.metadata, ownerReferences: controlledBy(workload) } });
}
