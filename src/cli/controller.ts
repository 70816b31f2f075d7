import { type Command, InvalidArgumentError, Option } from 'commander';
import { FIELD_MANAGER } from '../api/keys.ts';
import type { Settings } from '../controller/settings.ts';
import { wholeNumber, withClusterFlags, type ClusterFlags } from './options.ts';

type Flags = Omit<Settings, 'namespace'> & ClusterFlags;

const DAY_SECONDS = 86_400;

export function addControllerCommand(program: Command): void {
  const port = wholeNumber(1, 65_535);
  const seconds = wholeNumber(1, 3600);
  withClusterFlags(program.command('controller'), "where Sluice is installed (default: the pod's or the context's)")
    .description('run the webhooks and the controller, as the chart does')
    .option('--service-account <name>', "Sluice's own service account", 'sluice')
    .option('--watch-namespaces <names>', 'comma-separated; all namespaces when empty', namespaceList, [])
    .addOption(new Option('--log-level <level>').choices(['debug', 'info', 'warn', 'error']).default('info'))
    .option('--bind-address <address>', 'address of the webhook and health ports (default: all)')
    .option('--webhook-port <port>', 'port of the admission and conversion webhooks', port, 9876)
    .option('--health-port <port>', 'port of /healthz, /readyz and /metrics', port, 8081)
    .option('--metrics-address <[host]:port>', 'serve /metrics there, and not on the health port', hostAndPort)
    .option('--external-certificate-secret <name>', 'serve the certificate in this Secret, and make none')
    .option(
      '--certificate-lifetime-seconds <n>',
      'a certificate is replaced after two thirds of this',
      wholeNumber(10, 3650 * DAY_SECONDS),
      365 * DAY_SECONDS,
    )
    .option('--dashboard-key-secret <name>', "fill this Secret with a key for the shared dashboard's sessions")
    .option('--lease-seconds <n>', 'how long a silent leader is waited for', seconds, 15)
    .option('--renew-deadline-seconds <n>', 'how long after its last renewal a leader may write', seconds, 10)
    .option('--renew-every-seconds <n>', 'time between renewals of the lease', seconds, 2)
    .option('--shutdown-delay-seconds <n>', 'how long the webhooks answer after SIGTERM', wholeNumber(0, 3600), 5)
    .action(run);
}

async function run({ kubeconfig, context, ...flags }: Flags): Promise<void> {
  if (flags.renewEverySeconds >= flags.renewDeadlineSeconds || flags.renewDeadlineSeconds >= flags.leaseSeconds) {
    throw new Error('--renew-every-seconds must be less than --renew-deadline-seconds, and that than --lease-seconds');
  }
  const { connect } = await import('../kube/client.ts');
  const client = await connect({ kubeconfig, context, fieldManager: FIELD_MANAGER });
  const { runController } = await import('../controller/process.ts');
  await runController(client, { ...flags, namespace: flags.namespace ?? client.namespace });
  // The probes answer until the very end, and would keep the process alive.
  process.exit(0);
}

function namespaceList(text: string): string[] {
  const names = text.split(/[\s,]+/).filter(Boolean);
  const invalid = names.find((name) => !/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name));
  if (invalid) throw new InvalidArgumentError(`"${invalid}" is not a namespace's name.`);
  return names;
}

function hostAndPort(text: string): Settings['metricsAddress'] {
  const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(text) ?? [];
  if (!port) throw new InvalidArgumentError('Give host:port or :port, such as 127.0.0.1:8080.');
  return { host: host || undefined, port: wholeNumber(1, 65_535)(port) };
}
