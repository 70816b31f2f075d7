/** What must happen before Helm deletes Sluice. Every step can be run again. */
import { randomBytes } from 'node:crypto';
import { pino } from 'pino';
import { DEPLOYMENT, refOf } from '../api/cluster.ts';
import { ROLLOUT, V1ALPHA1 } from '../api/keys.ts';
import { openRelease, wasTakenBack, type Rollout } from '../api/rollout.ts';
import { converterNamespace, migrateStorage, readCrd } from '../controller/migration.ts';
import { installationNames } from '../controller/settings.ts';
import { listIn, type Client } from '../kube/client.ts';
import { ignoring } from '../kube/errors.ts';
import { Election } from '../kube/lease.ts';
import type { KubeObject, ManagedFieldsEntry } from '../kube/objects.ts';
import { dropManagers } from '../kube/ownership.ts';
import { cleanUp } from './give-back.ts';
import { CLEANUP_MANAGER, findTargets, refuseIfRunning } from './targets.ts';

const MOST_NAMED = 10;
const WATCH_FLAG = '--watch-namespaces=';

interface Controller extends KubeObject {
  spec: { template: { spec: { containers: { args?: string[] }[] } } };
}

export async function uninstall(client: Client, namespace: string): Promise<void> {
  const [controller] = await listIn<Controller>(client, DEPLOYMENT, [namespace], 'app.kubernetes.io/name=sluice');
  const namespaces = controller ? watchedBy(controller) : [];
  // With a mistyped namespace, this would take the workloads of an installation that goes on.
  if (!controller) await refuseIfRunning(client, await findTargets(client, namespaces));
  await refuseDuringRelease(client, namespaces);

  const { mutatingConfiguration, validatingConfiguration, holdPolicy } = installationNames(namespace);
  const apiVersion = 'admissionregistration.k8s.io/v1';
  await client.remove({ apiVersion, kind: 'MutatingWebhookConfiguration', name: mutatingConfiguration });
  await client.remove({ apiVersion, kind: 'ValidatingWebhookConfiguration', name: validatingConfiguration });
  await client.remove({ apiVersion, kind: 'ValidatingAdmissionPolicyBinding', name: holdPolicy });
  // While the controller still converts.
  await retireV1alpha1(client, namespace);
  const election = controller && (await replace(client, controller, namespace));
  try {
    await cleanUp(client, await findTargets(client, namespaces), { namespaces, sluiceNamespace: namespace });
  } finally {
    await election?.stop();
  }
}

function watchedBy({ spec }: Controller): string[] {
  const flag = spec.template.spec.containers.flatMap(({ args = [] }) => args).find((arg) => arg.startsWith(WATCH_FLAG));
  return flag?.slice(WATCH_FLAG.length).split(',') ?? [];
}

async function refuseDuringRelease(client: Client, namespaces: string[]): Promise<void> {
  const rollouts = await listIn<Rollout>(client, ROLLOUT, namespaces).catch(ignoring(404));
  const running = (rollouts ?? [])
    .filter((rollout) => (openRelease(rollout)?.stage ?? 'Aborted') !== 'Aborted')
    .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  if (running.length === 0) return refuseHeldTwins(rollouts ?? []);
  const more = running.length > MOST_NAMED ? ` and ${running.length - MOST_NAMED} more` : '';
  throw new Error(
    `a release is running for Rollout ${running.slice(0, MOST_NAMED).join(', ')}${more}, so nothing was changed. ` +
      'Finish it, or abort it with `kubectl annotate rollout NAME sluice.dev/abort=true -n NAMESPACE`; ' +
      'if Sluice is down, run `sluice cleanup NAME -n NAMESPACE`. Then uninstall again',
  );
}

/** Giving such a set back would update the pods that have all the requests. */
function refuseHeldTwins(rollouts: Rollout[]): void {
  const { metadata, status } =
    rollouts.find((rollout) => rollout.status?.twins?.holdsChange && !wasTakenBack(rollout)) ?? {};
  if (!metadata) return;
  throw new Error(
    `Rollout ${metadata.namespace}/${metadata.name} holds a change to its live StatefulSet ${status?.twins?.live}, so nothing ` +
      'was changed. Put its old template back, or disable the Rollout to let the change out. Then uninstall again',
  );
}

/** With the conversion webhook gone, anything that still needs it would block applies and the deletion of namespaces. */
async function retireV1alpha1(client: Client, namespace: string): Promise<void> {
  const crd = await readCrd(client);
  if (!crd) return;
  if (converterNamespace(crd) === namespace) {
    await migrateStorage(client, []);
    const isAlpha = ({ apiVersion }: ManagedFieldsEntry): boolean => apiVersion === V1ALPHA1;
    for (const rollout of await client.list(ROLLOUT)) {
      if (rollout.metadata.managedFields?.some(isAlpha)) await dropManagers(client, refOf(rollout), isAlpha);
    }
    const versions = crd.spec.versions.map((version) => ({ ...version, served: version.storage }));
    await client.patch(refOf(crd), { spec: { versions, conversion: { strategy: 'None', webhook: null } } });
    console.log('the Rollout CRD stays, and serves v1beta1 only');
  }
  await dropManagers(client, refOf(crd), isOurs);
}

/** A running controller would mark the workloads again. Once this holds the lease, it has made its last write. */
async function replace(client: Client, controller: Controller, namespace: string): Promise<Election> {
  await client.patch(refOf(controller), { spec: { replicas: 0 } });
  await dropManagers(client, refOf(controller), isOurs);
  return new Promise((resolve) => {
    const election: Election = new Election(client, {
      namespace,
      name: installationNames(namespace).lease,
      identity: `uninstall_${randomBytes(4).toString('hex')}`,
      leaseSeconds: 15,
      renewDeadlineSeconds: 10,
      renewEverySeconds: 2,
      lead: () => {
        resolve(election);
        return { stop: async () => {} };
      },
      log: pino({ level: 'warn', base: undefined }),
    });
    election.start();
  });
}

function isOurs({ manager }: ManagedFieldsEntry): boolean {
  return manager === CLEANUP_MANAGER;
}
