/** Kubernetes objects from users' files, as their authors would have written them. */
import { stringify } from 'yaml';
import { isObject, withEntries } from '../api/json.ts';
import { LAST_APPLIED, OWNER, REVISION_NUMBER } from '../api/keys.ts';
import { describeProblem } from '../api/problems.ts';
import { groupKind } from '../api/rollout.ts';
import type { Reference } from '../api/spec.ts';
import type { KubeObject } from '../kube/objects.ts';
import { readDocuments, type SourceDocument } from './documents.ts';
import { objectSchema, schemaProblems } from './schema.ts';

export interface Manifest<T = KubeObject> extends Pick<SourceDocument, 'file' | 'lineOf'> {
  object: T;
}

const SERVER_ANNOTATIONS = { [LAST_APPLIED]: undefined, [REVISION_NUMBER]: undefined };

export async function readManifests(paths: string[]): Promise<Manifest[]> {
  return (await readDocuments(paths)).flatMap((document) => {
    // As in the API server, a null is an absent field.
    const value: unknown = JSON.parse(JSON.stringify(document.value), function (this: unknown, _key, item: unknown) {
      return item === null && !Array.isArray(this) ? undefined : item;
    });
    if (isObject(value) && ['Kustomization', 'Component'].includes(String(value.kind)) && !value.spec) return [];
    const [problem] = schemaProblems(objectSchema, value);
    if (problem) {
      const cause = problem.path.length > 0 ? describeProblem(problem) : 'it is not a map';
      throw new Error(`${document.file}:${document.lineOf(problem.path)}: this is no Kubernetes object; ${cause}`);
    }
    return isGenerated(value as KubeObject) ? [] : [{ ...document, object: asWritten(value as KubeObject) }];
  });
}

/** `kubectl get` also lists what controllers have made from the user's objects. */
function isGenerated({ metadata: { labels, ownerReferences = [] } }: KubeObject): boolean {
  const makers = ['Rollout', 'Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'CloneSet', 'Service'];
  return labels?.[OWNER] !== undefined || ownerReferences.some(({ kind }) => makers.includes(kind));
}

function asWritten({ status, ...object }: KubeObject & { status?: unknown }): KubeObject {
  const { name, namespace, labels, annotations } = object.metadata;
  const metadata = { name, namespace, labels, annotations: withEntries(annotations, SERVER_ANNOTATIONS) };
  // A GatewayClass's status says whether it can mirror.
  return { ...object, metadata, ...(object.kind === 'GatewayClass' && { status }) };
}

/** An object with no namespace goes wherever it is applied, so it is beside every other. The nearest come last. */
export function neighboursOf({ metadata: { namespace } }: KubeObject, manifests: Manifest[]): Manifest[] {
  const exact = ({ object }: Manifest): boolean => object.metadata.namespace === namespace;
  const possible = ({ object }: Manifest): boolean =>
    !namespace || !object.metadata.namespace || object.kind === 'Gateway';
  return [...manifests.filter((manifest) => !exact(manifest) && possible(manifest)), ...manifests.filter(exact)];
}

/** As with `kubectl apply`, the last of several wins. */
export function find<T = KubeObject>(manifests: Manifest[], reference: Reference): Manifest<T> | undefined {
  return manifests.findLast(
    ({ object }) => object.metadata.name === reference.name && groupKind(object) === groupKind(reference),
  ) as Manifest<T> | undefined;
}

/** kubectl reads YAML 1.1, so strings such as `on` need quotes. Sorted keys make equal objects equal text. */
export function toYaml(value: unknown): string {
  const options = { compat: 'yaml-1.1', sortMapEntries: true, aliasDuplicateObjects: false, lineWidth: 0 };
  return stringify(value, options).slice(0, -1);
}
