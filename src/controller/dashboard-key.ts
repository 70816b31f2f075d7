/**
 * Fills the Secret from which the shared dashboard takes the key for its sessions. The dashboard has no rights, and
 * a key that the chart made would be another at each render by a GitOps tool.
 */
import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { SECRET } from '../api/cluster.ts';
import { Cache } from '../kube/cache.ts';
import type { Client } from '../kube/client.ts';
import { isStatus, messageOf } from '../kube/errors.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import { WorkQueue } from '../kube/queue.ts';

const KEY_BYTES = 32;

type Secret = KubeObject & { data?: StringMap };

/** Every replica does this. The write names the version that was read, so only one of them wins. */
export function keepDashboardKey(
  client: Client,
  { namespace, name }: { namespace: string; name: string },
  log: Logger,
): { stop(): Promise<void> } {
  const queue = new WorkQueue({
    workers: 1,
    async handle() {
      const secret = await client.get<Secret>({ ...SECRET, namespace, name });
      if (!secret || secret.data?.key) return undefined;
      await client.replace({ ...secret, data: { key: randomBytes(KEY_BYTES).toString('base64') } });
      log.info("made a key for the dashboard's sessions");
      return undefined;
    },
    onError(error) {
      if (!isStatus(error, 409)) log.error(`cannot make a key for the dashboard's sessions: ${messageOf(error)}`);
    },
  });
  const watch = new Cache<KubeObject>(client, SECRET, {
    namespaces: [namespace],
    fieldSelector: `metadata.name=${name}`,
    trim: ({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata }),
    onChange: () => queue.add(name),
    log,
  });
  watch.start();
  return {
    stop() {
      watch.stop();
      return queue.stop();
    },
  };
}
