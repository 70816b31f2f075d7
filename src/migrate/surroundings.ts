/** What a survey of the cluster has found, and which of it belongs to a Rollout. */
import { SERVICE } from '../api/cluster.ts';
import { SHARED_ROUTE } from '../api/keys.ts';
import { groupKind, strategyOf, type Rollout } from '../api/rollout.ts';
import { sharedRouteOf, type SharedRoute } from '../api/shared-route.ts';
import type { Reference, Routing } from '../api/spec.ts';
import type { KindRef, KubeObject, ObjectRef, StringMap } from '../kube/objects.ts';
import { routersOf } from '../traffic/routers.ts';
import { kindOf } from '../workloads/kinds.ts';
import type { Crd, HelmRelease } from './installation.ts';

/** Whatever names Services and routes. */
export type Owner = Rollout | SharedRoute;

export interface Survey {
  crds: Crd[];
  /** As v1beta1, however they are stored. */
  rollouts: Rollout[];
  trafficRoutings: SharedRoute[];
  /** The workloads, Services and routes, and what lies beside them. */
  objects: KubeObject[];
  /** The kinds that were asked for in a version that the cluster lacks. */
  unserved: KindRef[];
  /** The objects of Sluice's chart that exist already, each with the Helm release that it names. */
  adopted: { object: KubeObject; release?: HelmRelease }[];
  canaryDeployments: KubeObject[];
  /** The ConfigMap of Lua scripts. */
  scripts?: KubeObject & { data?: StringMap };
}

export interface Finding {
  /** It would break, so nothing is moved while it is so. Any other finding is only worth knowing. */
  isInTheWay: boolean;
  subject: string;
  message: string;
}

export function inTheWay(subject: KubeObject | string, message: string): Finding {
  return { isInTheWay: true, subject: typeof subject === 'string' ? subject : titleOf(subject), message };
}

export function worthKnowing(subject: KubeObject | string, message: string): Finding {
  return { ...inTheWay(subject, message), isInTheWay: false };
}

export function titleOf({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

export function namespacesOf({ rollouts, trafficRoutings }: Pick<Survey, 'rollouts' | 'trafficRoutings'>): string[] {
  return [...new Set([...rollouts, ...trafficRoutings].map(({ metadata }) => metadata.namespace ?? ''))];
}

export function routingsOf(owner: Owner): Routing[] {
  return (isRollout(owner) ? strategyOf(owner).trafficRoutings : owner.spec.objectRef) ?? [];
}

/** The objects that it names, in the versions that Sluice reads. */
export function referencesOf(owner: Owner): ObjectRef[] {
  const kind = isRollout(owner) && kindOf(owner.spec.workloadRef);
  const shared = isRollout(owner) && sharedRouteOf(owner);
  const references: Reference[] = [
    ...(shared ? [{ ...SHARED_ROUTE, name: shared }] : []),
    ...(kind ? [{ apiVersion: kind.apiVersion, kind: kind.kind, name: owner.spec.workloadRef.name }] : []),
    ...routingsOf(owner).flatMap((routing) => [
      { ...SERVICE, name: routing.service },
      ...routersOf(routing).flatMap((router) => router.objects(routing)),
    ]),
  ];
  const { namespace } = owner.metadata;
  return references
    .filter(({ name }) => name)
    .map(({ apiVersion, kind, name }) => ({ apiVersion, kind, name, namespace }));
}

export function findObject<T extends KubeObject>({ objects }: Survey, ref: ObjectRef): T | undefined {
  return objects.find(
    (object) =>
      object.metadata.name === ref.name &&
      object.metadata.namespace === ref.namespace &&
      groupKind(object) === groupKind(ref),
  ) as T | undefined;
}

function isRollout(owner: Owner): owner is Rollout {
  return owner.kind !== SHARED_ROUTE.kind;
}
