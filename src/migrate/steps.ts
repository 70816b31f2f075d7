/** The writes of a move. Each step can be run again, after it has ended or from any point within it. */
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { POD, refOf } from '../api/cluster.ts';
import { CRD_NAME, ROLLOUT } from '../api/keys.ts';
import type { Rollout } from '../api/rollout.ts';
import { AT_ONCE, isSluiceAnswering } from '../cleanup/targets.ts';
import { migrateStorage } from '../controller/migration.ts';
import { positionOfKruise } from '../kruise/adoption.ts';
import { ignoring, messageOf } from '../kube/errors.ts';
import type { KubeObject } from '../kube/objects.ts';
import { trialPod, type Chart } from './chart.ts';
import { isUnfinished, listRecords, SLUICE_RELEASE, type Helm } from './helm.ts';
import { CRD, JOURNAL, MUTATING, RETIRED_CRDS, storedKind, VALIDATING } from './installation.ts';
import type { Controller, Crd, Installation, Journal } from './installation.ts';
import { titleOf } from './surroundings.ts';
import type { Cluster } from './survey.ts';

const POLL_MS = 250;
const HOPELESS = /^(ErrImage|ImagePullBackOff|InvalidImageName|CreateContainer)/;

export interface Tools {
  cluster: Cluster;
  helm: Helm;
  /** For each wait. */
  patienceMs: number;
}

interface TrialPod extends KubeObject {
  status?: {
    phase?: string;
    conditions?: { message?: string }[];
    containerStatuses?: {
      name: string;
      state?: { waiting?: { reason?: string; message?: string }; terminated?: { exitCode: number } };
    }[];
  };
}

/** `pending` says what is still missing, or nothing once the wait is over. */
async function waitFor({ patienceMs }: Tools, pending: () => Promise<string | undefined>): Promise<void> {
  for (const deadlineMs = Date.now() + patienceMs; ; await sleep(POLL_MS)) {
    const cause = await pending();
    if (cause === undefined) return;
    if (Date.now() > deadlineMs)
      throw new Error(`after ${patienceMs / 1000} s, ${cause}. If it only needs longer, raise --timeout`);
  }
}

/** A wrong image would otherwise show only once Kruise has gone. */
export async function tryImage(tools: Tools, chart: Chart): Promise<void> {
  const { cluster } = tools;
  const pod = trialPod(chart);
  const ref = refOf(pod);
  const unusable = (cause: string): Error =>
    new Error(`the image ${chart.image} does not run (${cause}); set image.repository, image.tag or imagePullSecrets`);
  await cluster.remove(ref);
  await waitFor(tools, async () => (await cluster.get(ref)) && `${titleOf(pod)} of an earlier run has not gone`);
  await cluster.create(pod);
  try {
    await waitFor(tools, async () => {
      const { containerStatuses, conditions } = (await cluster.get<TrialPod>(ref))?.status ?? {};
      // Another webhook may have added a container that never ends.
      const { waiting, terminated } = containerStatuses?.find(({ name }) => name === 'sluice')?.state ?? {};
      if (terminated?.exitCode === 0) return undefined;
      if (terminated) throw unusable(`exit code ${terminated.exitCode}`);
      if (HOPELESS.test(waiting?.reason ?? '')) throw unusable(waiting?.message ?? waiting?.reason ?? '');
      return `${titleOf(pod)} has not run: ${conditions?.find(({ message }) => message)?.message ?? 'it is pending'}`;
    });
  } finally {
    await cluster.remove(ref);
  }
}

export async function writeJournal({ cluster }: Tools, journal: Journal | undefined): Promise<void> {
  await cluster.patch(MUTATING, { metadata: { annotations: { [JOURNAL]: journal ? JSON.stringify(journal) : null } } });
}

/** From then on nothing answers Kruise's webhooks, and so the API server refuses whatever they would have held. */
export async function stopKruise(tools: Tools, { namespace, controller, service }: Installation): Promise<void> {
  const { cluster } = tools;
  const crd = await cluster.get<Crd>({ ...CRD, name: CRD_NAME });
  // Rollouts in an older stored form could not be read until Sluice converts them.
  if (crd && storedKind(crd).apiVersion === ROLLOUT.apiVersion) await migrateStorage(cluster, [], 'status');
  if (controller) await cluster.patch(refOf(controller), { spec: { replicas: 0 } });
  const labels = Object.entries(service?.spec.selector ?? {}).map((pair) => pair.join('='));
  if (labels.length === 0) return;
  await waitFor(tools, async () => {
    const pods = await cluster.list<TrialPod>(POD, { namespace, labelSelector: labels.join(',') });
    const running = pods.find(({ status }) => status?.phase !== 'Failed' && status?.phase !== 'Succeeded');
    return running && `Kruise's ${titleOf(running)} has not stopped`;
  });
}

export async function restartKruise(tools: Tools, { controller }: Installation, { replicas }: Journal): Promise<void> {
  if (controller) await tools.cluster.patch(refOf(controller), { spec: { replicas } });
  await writeJournal(tools, undefined);
}

/** Helm's record goes first, and without Helm: an uninstall would take the CRDs along, and with them every Rollout. */
export async function removeKruise(tools: Tools, { release, parts }: Journal): Promise<void> {
  const { cluster } = tools;
  for (const record of release ? await listRecords(cluster, release) : []) await cluster.remove(refOf(record));
  // A conflict means that the name is Sluice's by now.
  for (const { uid, ...ref } of parts) await cluster.remove(ref, { uid }).catch(ignoring(409));
  for (const name of RETIRED_CRDS) await retire(cluster, name);
}

async function retire(cluster: Cluster, name: string): Promise<void> {
  const crd = await cluster.get<Crd>({ ...CRD, name });
  if (!crd || crd.metadata.deletionTimestamp) return;
  if (crd.spec.conversion?.strategy === 'Webhook') {
    await cluster.patch(refOf(crd), { spec: { conversion: { strategy: 'None', webhook: null } } });
  }
  const held = (await cluster.list(storedKind(crd))).filter(({ metadata }) => metadata.finalizers?.length);
  const release = (object: KubeObject): Promise<unknown> =>
    cluster.patch(refOf(object), { metadata: { finalizers: null } }).catch(ignoring(404));
  await pMap(held, release, AT_ONCE);
  await cluster.remove(refOf(crd));
}

export async function installSluice(tools: Tools, namespace: string, chart: Chart): Promise<void> {
  const { cluster, helm } = tools;
  const records = await listRecords(cluster, { name: SLUICE_RELEASE, namespace });
  for (const record of records.filter(isUnfinished)) await cluster.remove(refOf(record));
  await helm.install(namespace);
  await waitFor(tools, async () => {
    const { metadata, status } = (await cluster.get<Controller>(refOf(chart.controller))) ?? {};
    const isReady = status?.observedGeneration === metadata?.generation && (status?.availableReplicas ?? 0) > 0;
    return isReady
      ? undefined
      : `no pod of ${titleOf(chart.controller)} is ready; see why with \`kubectl describe pods -n ${namespace}\``;
  });
}

/** Kruise's hold on workloads goes last, once Sluice is seen to answer. */
export async function admitEdits(tools: Tools, namespace: string, chart: Chart): Promise<void> {
  const { cluster } = tools;
  await cluster.remove(VALIDATING);
  await waitFor(tools, async () =>
    (await isSluiceAnswering(cluster, chart.watchNamespaces[0] ?? namespace))
      ? undefined
      : "the API server does not reach Sluice's webhook; open rollout.webhook.port to it",
  );
  await cluster.remove(MUTATING);
}

/** Gives the Rollouts once none has a release that is still Kruise's. */
export async function awaitTakeOver(tools: Tools): Promise<Rollout[]> {
  let rollouts: Rollout[] = [];
  await waitFor(tools, async () => {
    try {
      rollouts = await tools.cluster.list<Rollout>(ROLLOUT);
    } catch (error) {
      // The API server takes a moment to turn to Sluice for conversion.
      return `the Rollouts cannot be listed: ${messageOf(error)}`;
    }
    const left = rollouts.find(({ status }) => positionOfKruise(status));
    return left && `Sluice has not yet gone on with ${titleOf(left)}; see its log`;
  });
  return rollouts;
}
