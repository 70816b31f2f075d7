/** Reading all that a move depends on. Nothing here changes the cluster. */
import pMap from 'p-map';
import { CONFIG_MAP, DEPLOYMENT, INGRESS, INGRESS_CLASS, SERVICE } from '../api/cluster.ts';
import { CANARY_DEPLOYMENT, CRD_NAME, PROVIDERS, ROLLOUT, SHARED_ROUTE } from '../api/keys.ts';
import { groupKind, type Rollout } from '../api/rollout.ts';
import type { SharedRoute } from '../api/shared-route.ts';
import { AT_ONCE } from '../cleanup/targets.ts';
import { convertRollout } from '../kruise/conversion.ts';
import type { Client } from '../kube/client.ts';
import { KindNotServedError } from '../kube/errors.ts';
import type { KindRef, KubeObject, ObjectRef, StringMap } from '../kube/objects.ts';
import { selects } from '../traffic/selectors.ts';
import type { Chart } from './chart.ts';
import { describeRecords, listRecords } from './helm.ts';
import { CRD, fixedParts, helmOwnerOf, KRUISE_SERVICE, MUTATING, storedKind, VALIDATING } from './installation.ts';
import type { Controller, Crd, HelmRelease, Installation, WebhookConfiguration } from './installation.ts';
import { namespacesOf, referencesOf, type Survey } from './surroundings.ts';

export type Cluster = Pick<Client, 'get' | 'list' | 'create' | 'patch' | 'replace' | 'remove'>;

/** No Rollout names these, and yet they decide whether its steps can be routed. */
const BYSTANDERS = [
  'Gateway.gateway.networking.k8s.io',
  'GatewayClass.gateway.networking.k8s.io',
  'BackendTLSPolicy.gateway.networking.k8s.io',
  'GCPBackendPolicy.networking.gke.io',
  'ApisixUpstream.apisix.apache.org',
  'DestinationRule.networking.istio.io',
];

/** Undefined if the cluster has no Kruise Rollout. */
export async function findKruise(cluster: Cluster): Promise<Installation | undefined> {
  const mutating = await cluster.get<WebhookConfiguration>(MUTATING);
  if (!mutating) return refuseRemains(cluster);
  const address = mutating.webhooks?.[0]?.clientConfig.service;
  if (!address)
    throw new Error(`${MUTATING.name} names no Service; only a Kruise that runs in the cluster can be moved`);
  const { namespace, name } = address;
  const service = await cluster.get<NonNullable<Installation['service']>>({ ...SERVICE, namespace, name });
  const selector = service?.spec.selector;
  const controller = (await cluster.list<Controller>(DEPLOYMENT, { namespace })).find(
    ({ spec }) => selector && selects(selector, spec.template.metadata?.labels ?? {}),
  );
  const account = controller?.spec.template.spec.serviceAccountName ?? 'default';
  const accounts =
    account === 'default' ? [] : [{ apiVersion: 'v1', kind: 'ServiceAccount', namespace, name: account }];
  const others = await Promise.all([...accounts, ...fixedParts(namespace)].map((ref) => cluster.get(ref)));
  const parts = [controller, service, ...others].filter((part) => part !== undefined);
  return { namespace, mutating, service, controller, parts, release: await releaseOf(cluster, mutating) };
}

/** A move removes the mutating configuration last. So if more of Kruise is left, someone else has removed it. */
async function refuseRemains(cluster: Cluster): Promise<undefined> {
  const crd = await cluster.get<Crd>({ ...CRD, name: CRD_NAME });
  const isConvertedByKruise = crd?.spec.conversion?.webhook?.clientConfig?.service?.name === KRUISE_SERVICE;
  if (!isConvertedByKruise && !(await cluster.get(VALIDATING))) return undefined;
  throw new Error(
    `parts of Kruise Rollout are here, but not ${MUTATING.name}, so it may be that nothing stages a change; stop your ` +
      'pipelines, install Kruise again as under "Going back" in docs/from-kruise.md, and run this again',
  );
}

async function releaseOf(cluster: Cluster, object: KubeObject): Promise<HelmRelease | undefined> {
  const owner = helmOwnerOf(object);
  return owner && { ...owner, ...describeRecords(await listRecords(cluster, owner)) };
}

export async function survey(cluster: Cluster, { namespace }: Installation, chart: Chart): Promise<Survey> {
  const crds = await cluster.list<Crd>(CRD);
  const listAll = async <T extends KubeObject>(...kinds: string[]): Promise<T[]> => {
    const served = crds.map(storedKind).filter((kind) => kinds.includes(groupKind(kind)));
    return (await Promise.all(served.map((kind) => cluster.list<T>(kind)))).flat();
  };
  if (!crds.some(({ metadata }) => metadata.name === CRD_NAME)) {
    throw new Error(`Kruise's webhooks are there, but not the CRD ${CRD_NAME}; install Kruise again, or remove them`);
  }
  const stored = await listAll(groupKind(ROLLOUT));
  const rollouts = stored.map((rollout) => convertRollout(rollout, ROLLOUT.apiVersion) as Rollout);
  const trafficRoutings = await listAll<SharedRoute>(groupKind(SHARED_ROUTE));
  const owners = [...rollouts, ...trafficRoutings];

  const unserved: KindRef[] = [];
  const find = (ref: ObjectRef): Promise<KubeObject | undefined> =>
    cluster.get(ref).catch((error: unknown) => {
      if (!(error instanceof KindNotServedError)) throw error;
      unserved.push({ apiVersion: ref.apiVersion, kind: ref.kind });
      return undefined;
    });
  const named = await pMap(owners.flatMap(referencesOf), find, AT_ONCE);
  const present = await pMap(
    chart.objects,
    ({ apiVersion, kind, metadata }) => find({ apiVersion, kind, ...metadata }),
    AT_ONCE,
  );
  const adopted = await pMap(
    present.filter((object) => object !== undefined),
    async (object) => ({ object, release: await releaseOf(cluster, object) }),
    AT_ONCE,
  );
  const namespaces = namespacesOf({ rollouts, trafficRoutings });
  const lists = namespaces.flatMap((each) => [SERVICE, INGRESS].map((kind) => ({ kind, namespace: each })));
  const listed = await pMap(lists, (each) => cluster.list(each.kind, { namespace: each.namespace }), AT_ONCE);
  const bystanders = [...(await cluster.list(INGRESS_CLASS)), ...(await listAll(...BYSTANDERS))];
  const objects = [...bystanders, ...listed.flat(), ...named.filter((object) => object !== undefined)];
  return {
    crds,
    rollouts,
    trafficRoutings,
    objects: [...new Map(objects.map((object) => [object.metadata.uid, object])).values()],
    unserved,
    adopted,
    canaryDeployments: await cluster.list(DEPLOYMENT, { labelSelector: CANARY_DEPLOYMENT }),
    scripts: await cluster.get<KubeObject & { data?: StringMap }>({ ...CONFIG_MAP, namespace, name: PROVIDERS }),
  };
}

/** A move edits CRDs, webhooks and cluster roles, and must not find out half-way that it may not. */
export async function isAdministrator(cluster: Cluster): Promise<boolean> {
  const review = {
    apiVersion: 'authorization.k8s.io/v1',
    kind: 'SelfSubjectAccessReview',
    metadata: { name: '' },
    spec: { resourceAttributes: { group: '*', resource: '*', verb: '*' } },
    status: { allowed: false },
  };
  return (await cluster.create(review)).status.allowed;
}
