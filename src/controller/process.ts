import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { convertRollout } from '../kruise/conversion.ts';
import type { Client } from '../kube/client.ts';
import { Election } from '../kube/lease.ts';
import { Certificates } from '../webhook/certificates.ts';
import { createWebhookServer } from '../webhook/server.ts';
import { keepDashboardKey } from './dashboard-key.ts';
import { createLogger } from './logger.ts';
import { registerInstallationMetrics } from './metrics.ts';
import { listen, serveStatus } from './ports.ts';
import { installationNames, type Settings } from './settings.ts';
import { createSluice } from './sluice.ts';

const LAST_CALLS_MS = 2000;

/** Runs one replica until SIGTERM or SIGINT. Every replica serves the webhooks, and the leader runs releases. */
export async function runController(client: Client, settings: Settings): Promise<void> {
  // On a large machine V8 lets the heap reach four times what is live, and a fleet's caches are live for good.
  setFlagsFromString('--heap-growing-percent=15');
  const log = createLogger(settings.logLevel);
  const names = installationNames(settings.namespace);
  const registry = new Registry();
  let phase: 'starting' | 'ready' | 'draining' = 'starting';
  const signalled = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));

  const sluice = createSluice({ client, settings, log, registry });
  const election = new Election(client, {
    ...settings,
    name: names.lease,
    // A restarted container has the same host name, and must not inherit the lease.
    identity: `${hostname()}_${randomBytes(4).toString('hex')}`,
    lead: (mayWrite) => sluice.lead(mayWrite),
    log,
  });
  registerProcessMetrics(registry, election);
  const reportCertificate = registerInstallationMetrics(registry, settings.namespace);
  await serveStatus(settings, registry, () => phase === 'ready');

  const webhook = await createWebhookServer({
    admission: sluice.admission,
    convert: convertRollout,
    isDraining: () => phase === 'draining',
    registry,
    log,
  });
  await listen(webhook, settings.bindAddress, settings.webhookPort, '--webhook-port');

  const certificates = new Certificates(client, {
    ...names,
    namespace: settings.namespace,
    secret: settings.externalCertificateSecret ?? names.certificateSecret,
    external: settings.externalCertificateSecret !== undefined,
    lifetimeSeconds: settings.certificateLifetimeSeconds,
    serve: ({ cert, key }) => {
      webhook.setSecureContext({ cert, key });
      reportCertificate(cert);
      if (phase !== 'starting') return;
      // Listing Rollouts may need this very server for conversion, so readiness cannot wait for the caches.
      phase = 'ready';
      log.info('ready');
      sluice.start();
      election.start();
    },
    log,
  });
  certificates.start();
  const { namespace, dashboardKeySecret: name } = settings;
  const dashboardKey = name === undefined ? undefined : keepDashboardKey(client, { namespace, name }, log);

  await signalled;
  log.info('shutting down');
  // The API server goes on calling until it has seen this pod leave the Service's endpoints.
  const drained = sleep(settings.shutdownDelaySeconds * 1000);
  phase = 'draining';
  // The certificate that it has outlasts the drain, and an uninstall is about to take its rights away.
  await Promise.all([election.stop(), certificates.stop(), dashboardKey?.stop(), drained]);
  // The API server opens spare connections. Node does not count one that was never used as idle, and would wait for it.
  await Promise.race([new Promise((resolve) => webhook.close(resolve)), sleep(LAST_CALLS_MS)]);
  await sluice.stop();
}

function registerProcessMetrics(registry: Registry, election: Election): void {
  // The default samples the event loop every 10 ms, which an idle process would spend most of its CPU on.
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 200 });
  const leader: Gauge = new Gauge({
    name: 'sluice_leader',
    help: 'Whether this replica runs the releases.',
    registers: [registry],
    collect: () => leader.set(Number(election.isLeader())),
  });
}
