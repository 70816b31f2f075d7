/** Spares a write to a held Deployment the conflict with the status that Kubernetes writes after each of Sluice's moves. */
import { DEPLOYMENT, type Write } from '../api/cluster.ts';
import { same, valueAt, withValue } from '../api/json.ts';
import { HOLD } from '../api/keys.ts';
import type { KubeObject } from '../kube/objects.ts';

const PRECONDITION = 'metadata.resourceVersion';

/**
 * The same write, for the latest version of its object if only the status has changed. That status might as well have come just
 * after the write. It is different before the hold, and in other kinds, where the status says what must be held.
 */
export function pastNewStatus(write: Write, latestOf: (object: KubeObject) => KubeObject | undefined): Write {
  const { object } = write;
  const isHeldDeployment = object.kind === DEPLOYMENT.kind && object.metadata.annotations?.[HOLD] !== undefined;
  if (write.verb !== 'patch' || !isHeldDeployment || valueAt(write.patch, PRECONDITION) === undefined) return write;
  const latest = latestOf(object);
  // The metadata has the generation, which stands for the spec.
  const unversioned = ({ metadata }: KubeObject): object => ({ ...metadata, resourceVersion: undefined });
  if (!latest || !same(unversioned(latest), unversioned(object))) return write;
  return { ...write, object: latest, patch: withValue(write.patch, PRECONDITION, latest.metadata.resourceVersion) };
}
