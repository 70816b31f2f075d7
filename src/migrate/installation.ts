/** An installation of Kruise Rollout: the names that its chart and its controller fix, and what is read of it. */
import { z } from 'zod';
import { parseOrUndefined } from '../api/json.ts';
import { GROUP } from '../api/keys.ts';
import type { KubeObject, ObjectRef, StringMap } from '../kube/objects.ts';

const ADMISSION = 'admissionregistration.k8s.io/v1';
const RBAC = 'rbac.authorization.k8s.io/v1';

export const MUTATING = {
  apiVersion: ADMISSION,
  kind: 'MutatingWebhookConfiguration',
  name: 'kruise-rollout-mutating-webhook-configuration',
};
export const VALIDATING = {
  apiVersion: ADMISSION,
  kind: 'ValidatingWebhookConfiguration',
  name: 'kruise-rollout-validating-webhook-configuration',
};
export const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
/** Kruise's kinds that Sluice does not serve. */
export const RETIRED_CRDS = [`batchreleases.${GROUP}`, `rollouthistories.${GROUP}`];
export const KRUISE_CHART = 'kruise-rollout';
export const KRUISE_SERVICE = 'kruise-rollout-webhook-service';

export interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface WebhookConfiguration extends KubeObject {
  webhooks?: {
    name: string;
    failurePolicy?: string;
    clientConfig: { service?: { namespace: string; name: string } };
    objectSelector?: { matchExpressions?: Requirement[] };
  }[];
}

export interface Container {
  name: string;
  image: string;
  args?: string[];
  volumeMounts?: { mountPath: string }[];
}

export interface Controller extends KubeObject {
  spec: {
    replicas?: number;
    template: { metadata?: { labels?: StringMap }; spec: { serviceAccountName?: string; containers: Container[] } };
  };
  status?: { observedGeneration?: number; updatedReplicas?: number; availableReplicas?: number; replicas?: number };
}

export interface Crd extends KubeObject {
  spec: {
    group: string;
    names: { kind: string; plural: string };
    versions: { name: string; storage: boolean }[];
    conversion?: { strategy: string; webhook?: { clientConfig?: { service?: { name: string } } } };
  };
}

export interface HelmRelease {
  name: string;
  namespace: string;
  /** Absent if Helm's record of the release was not found. */
  chart?: { name: string; version: string };
  values?: object;
}

/** The Helm release that an object says it belongs to. */
export function helmOwnerOf({ metadata }: KubeObject): HelmRelease | undefined {
  const name = metadata.annotations?.['meta.helm.sh/release-name'];
  const namespace = metadata.annotations?.['meta.helm.sh/release-namespace'];
  return name && namespace ? { name, namespace } : undefined;
}

export interface Installation {
  namespace: string;
  mutating: WebhookConfiguration;
  /** The webhook's Service. */
  service?: KubeObject & { spec: { selector?: StringMap } };
  controller?: Controller;
  /** What is removed before Sluice is installed. The two above are among them. */
  parts: KubeObject[];
  release?: HelmRelease;
}

/** The parts that have the same name whatever the chart's values. */
export function fixedParts(namespace: string): ObjectRef[] {
  const inNamespace = (apiVersion: string, kind: string, name: string): ObjectRef => ({
    apiVersion,
    kind,
    name,
    namespace,
  });
  return [
    { apiVersion: RBAC, kind: 'ClusterRoleBinding', name: 'kruise-rollout-manager-rolebinding' },
    { apiVersion: RBAC, kind: 'ClusterRole', name: 'kruise-rollout-manager-role' },
    inNamespace(RBAC, 'RoleBinding', 'kruise-rollout-manager-rolebinding'),
    inNamespace(RBAC, 'Role', 'kruise-rollout-manager-role'),
    inNamespace(RBAC, 'RoleBinding', 'kruise-rollout-leader-election-rolebinding'),
    inNamespace(RBAC, 'Role', 'kruise-rollout-leader-election-role'),
    inNamespace('v1', 'Secret', 'kruise-rollout-webhook-certs'),
    inNamespace('coordination.k8s.io/v1', 'Lease', '71ddec2c.kruise.io'),
  ];
}

/** The kind of a CRD in the version that is stored, which can be read while nothing converts. */
export function storedKind({ spec }: Crd): { apiVersion: string; kind: string } {
  return { apiVersion: `${spec.group}/${spec.versions.find(({ storage }) => storage)?.name}`, kind: spec.names.kind };
}

/** The annotation with the journal. It is on Kruise's mutating configuration, whose removal is the last write of a move. */
export const JOURNAL = 'sluice.dev/migration';

const journalSchema = z.object({
  /** While `Stopping`, Kruise can be started again. From `HandingOver` on, the move only goes forward. */
  stage: z.enum(['Stopping', 'HandingOver']),
  /** Of the webhook's Service, by which this installation is told from one that was made after it. */
  serviceUid: z.string().optional(),
  replicas: z.number(),
  /** With their UIDs, since Sluice may be given the same names. */
  parts: z.array(
    z.object({
      apiVersion: z.string(),
      kind: z.string(),
      name: z.string(),
      namespace: z.string().optional(),
      uid: z.string().optional(),
    }),
  ),
  release: z.object({ name: z.string(), namespace: z.string() }).optional(),
  /** Those with Rollouts or TrafficRoutings. */
  namespaces: z.array(z.string()),
  /** The folder with the copy. */
  copy: z.string(),
});
export type Journal = z.infer<typeof journalSchema>;

/** What an unfinished move has noted, unless Kruise has been back since. */
export function journalOf({ mutating, service, controller }: Installation): Journal | undefined {
  const journal = journalSchema.safeParse(parseOrUndefined(mutating.metadata.annotations?.[JOURNAL])).data;
  const wasInstalledAgain = service !== undefined && service.metadata.uid !== journal?.serviceUid;
  // A Kruise that runs again may have begun anything, so the move starts from its first check.
  const wasStartedAgain = (controller?.spec.replicas ?? 0) > 0;
  return wasInstalledAgain || wasStartedAgain ? undefined : journal;
}

export function newJournal(kruise: Installation, namespaces: string[], copy: string): Journal {
  const { service, controller, parts, release } = kruise;
  return {
    stage: 'Stopping',
    serviceUid: service?.metadata.uid,
    // An earlier run may have scaled it to 0.
    replicas: controller?.spec.replicas || (journalOf(kruise)?.replicas ?? 0),
    parts: parts.map(({ apiVersion, kind, metadata: { name, namespace, uid } }) => ({
      apiVersion,
      kind,
      name,
      namespace,
      uid,
    })),
    release: release && { name: release.name, namespace: release.namespace },
    namespaces,
    copy,
  };
}
