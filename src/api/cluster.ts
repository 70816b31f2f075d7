/** What the planner may read of a namespace, and the writes that it may ask for. */
import type { KindRef, KubeObject, ObjectRef, OwnerReference } from '../kube/objects.ts';
import type { AbilitiesOf } from './abilities.ts';
import { mergePatch, valueAt, withEntries, type JsonObject } from './json.ts';
import type { ProviderRef, ScriptResult } from './script.ts';

export interface Objects {
  /** `namespace` is for the few things that lie outside: a Gateway, and with '' whatever belongs to no namespace. */
  get<T extends KubeObject>(kind: KindRef, name: string, namespace?: string): T | undefined;
  /** The objects for which `parentsOf` gives this parent. */
  childrenOf<T extends KubeObject>(kind: KindRef, parent: string | undefined): T[];
}

export interface Cluster extends Objects {
  abilitiesOf: AbilitiesOf;
  runScript(provider: ProviderRef, input: JsonObject): ScriptResult;
}

export const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
export const REPLICA_SET = { apiVersion: 'apps/v1', kind: 'ReplicaSet' };
export const CONTROLLER_REVISION = { apiVersion: 'apps/v1', kind: 'ControllerRevision' };
export const POD = { apiVersion: 'v1', kind: 'Pod' };
export const JOB = { apiVersion: 'batch/v1', kind: 'Job' };
export const CRON_JOB = { ...JOB, kind: 'CronJob' };
export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
export const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };
export const SECRET = { apiVersion: 'v1', kind: 'Secret' };
export const SERVICE = { apiVersion: 'v1', kind: 'Service' };
export const ENDPOINT_SLICE = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice' };
export const INGRESS = { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' };
export const INGRESS_CLASS = { ...INGRESS, kind: 'IngressClass' };
export const GATEWAY = { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'Gateway' };
export const GATEWAY_CLASS = { ...GATEWAY, kind: 'GatewayClass' };
export const HTTP_ROUTE = { ...GATEWAY, kind: 'HTTPRoute' };
export const GRPC_ROUTE = { ...GATEWAY, kind: 'GRPCRoute' };
export const EVENT = { apiVersion: 'v1', kind: 'Event' };
export const SERVICE_NAME = 'kubernetes.io/service-name';

/** Something that only a person can put right. The message names the object and the remedy. */
export class Obstacle extends Error {}

/** Sluice has no right to read a kind, so it cannot tell what such an object says, or whether it exists. */
export class Unreadable extends Obstacle {}

/** The cluster has no such kind. */
export class Unserved extends Obstacle {}

/** For a kind that a cluster may well lack. Undefined if it does. */
export function ifServed<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Unserved) return undefined;
    throw error;
  }
}

/** The result of `work`, or the message of the obstacle that it met. */
export function attempt<T>(
  work: () => T,
):
  | { value: T; obstacle?: undefined; unreadable?: undefined }
  | { value?: undefined; obstacle: string; unreadable: boolean } {
  try {
    return { value: work() };
  } catch (error) {
    if (error instanceof Obstacle) return { obstacle: error.message, unreadable: error instanceof Unreadable };
    throw error;
  }
}

export function required<T extends KubeObject>(cluster: Cluster, kind: KindRef, name: string): T {
  const object = cluster.get<T>(kind, name);
  if (!object) throw new Obstacle(`${kind.kind} ${name} does not exist; create it, or correct trafficRoutings`);
  return object;
}

export type Write =
  /** With `contentsOf`, the object gets the data of that version of another, which no cache holds. */
  | { verb: 'create'; object: KubeObject; contentsOf?: KubeObject }
  | { verb: 'patch'; object: KubeObject; patch: JsonObject }
  | { verb: 'delete'; object: KubeObject; onlyIfUnchanged?: boolean };

export function create<T extends KubeObject>(object: T): Write {
  return { verb: 'create', object };
}

export function remove(object: KubeObject): Write {
  return { verb: 'delete', object };
}

/** A write that changes nothing, and fails if the object has gone or been replaced. */
export function confirm(object: KubeObject): Write {
  return { verb: 'patch', object, patch: { metadata: { uid: object.metadata.uid } } };
}

/** No write if nothing differs. The write fails if the object has changed since it was read. */
export function update<T extends KubeObject>(object: T, wanted: T): Write[] {
  if (wanted === object) return [];
  const patch = mergePatch(object, wanted);
  if (Object.keys(patch).length === 0) return [];
  const metadata = { ...(patch.metadata as JsonObject), resourceVersion: object.metadata.resourceVersion };
  return [{ verb: 'patch', object, patch: { ...patch, metadata } }];
}

export function withMetadata<T extends KubeObject>(
  object: T,
  changes: Partial<Record<'labels' | 'annotations', Record<string, string | undefined>>>,
): T {
  const labels = withEntries(object.metadata.labels, changes.labels ?? {});
  const annotations = withEntries(object.metadata.annotations, changes.annotations ?? {});
  if (labels === object.metadata.labels && annotations === object.metadata.annotations) return object;
  return { ...object, metadata: { ...object.metadata, labels, annotations } };
}

/** Whether a patch fails on any version of its object but the one that was read. */
export function namesVersion(write: Write): boolean {
  return write.verb === 'patch' && valueAt(write.patch, 'metadata.resourceVersion') !== undefined;
}

export function refOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): ObjectRef {
  return { apiVersion, kind, name, namespace };
}

export function ownerReference({ apiVersion, kind, metadata: { name, uid = '' } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid };
}
