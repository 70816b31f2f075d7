import { once } from 'node:events';
import { type Command, InvalidArgumentError } from 'commander';
import { isLoopback } from '../dashboard/login/origins.ts';
import type { OidcSettings, Settings } from '../dashboard/login/settings.ts';
import { wholeNumber } from './options.ts';

interface Flags extends Omit<Settings, 'apiServer' | 'oidc' | 'acceptsTokens'> {
  apiServer?: URL;
  oidcIssuer?: URL;
  oidcClientId?: string;
  oidcClientSecretFile?: string;
  oidcCaFile?: string;
  oidcScopes: string;
  oidcOnly?: boolean;
}

export function addServeDashboardCommand(program: Command): void {
  program
    .command('serve-dashboard')
    .description('run the shared dashboard, as the chart does')
    .option('--url <url>', 'where people open it (default: only on localhost)', ownUrl)
    .option('--bind-address <address>', 'address to listen on (default: all)')
    .option('--port <port>', 'port to listen on', wholeNumber(1, 65_535), 8080)
    .option('--api-server <url>', "the cluster (default: the pod's)", httpsUrl)
    .option('--api-server-ca-file <file>', "the CA of the cluster's certificate")
    .requiredOption('--key-file <file>', '32 or more random bytes, which encrypt the sessions')
    .option('--session-seconds <n>', 'how long a session lasts at most', wholeNumber(1, 30 * 86_400), 8 * 3600)
    .option('--oidc-issuer <url>', 'an OIDC provider that the API server trusts', httpsUrl)
    .option('--oidc-client-id <id>', 'a client whose ID tokens the API server accepts')
    .option('--oidc-client-secret-file <file>', "that client's secret, unless it is a public one")
    .option('--oidc-ca-file <file>', "the CA of the provider's certificate, if it is a private one")
    .option('--oidc-scopes <scopes>', 'comma-separated, besides openid', 'email,profile')
    .option('--oidc-only', 'take no pasted tokens')
    .action(run);
}

async function run(flags: Flags): Promise<void> {
  const settings = { ...flags, apiServer: apiServerOf(flags), oidc: oidcOf(flags), acceptsTokens: !flags.oidcOnly };
  const { createLogger } = await import('../controller/logger.ts');
  const { serveSharedDashboard } = await import('../dashboard/login/server.ts');
  const log = createLogger('info');
  await serveSharedDashboard(settings, log);
  log.info('listening');
  // As a container's first process, it would not be ended by a signal that it does not listen for.
  await Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  process.exit(0);
}

/** Neither a kubeconfig nor the pod's service account is read, so there is no other identity to fall back on. */
function apiServerOf({ apiServer }: Flags): URL {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (apiServer) return apiServer;
  if (!host) throw new Error('this is not a pod, so pass --api-server; on your own machine, run sluice dashboard');
  return new URL(`https://${host.includes(':') ? `[${host}]` : host}:${port}`);
}

function oidcOf(flags: Flags): OidcSettings | undefined {
  const { url, oidcIssuer: issuer, oidcClientId: clientId, oidcClientSecretFile, oidcCaFile, oidcOnly } = flags;
  if (!(issuer ?? clientId ?? oidcClientSecretFile ?? oidcCaFile ?? oidcOnly)) return undefined;
  if (!issuer || !clientId || !url) throw new Error('OIDC needs all of --oidc-issuer, --oidc-client-id and --url');
  const scopes = flags.oidcScopes.split(/[\s,]+/).filter(Boolean);
  return { issuer, clientId, clientSecretFile: oidcClientSecretFile, caFile: oidcCaFile, scopes };
}

function httpsUrl(text: string): URL {
  if (/^https:/i.test(text) && URL.canParse(text)) return new URL(text);
  throw new InvalidArgumentError('Give a URL that starts with https://.');
}

function ownUrl(text: string): URL {
  const isLocal = /^http:/i.test(text) && URL.canParse(text) && isLoopback(new URL(text));
  const url = isLocal ? new URL(text) : httpsUrl(text);
  if (url.href === `${url.origin}/`) return url;
  throw new InvalidArgumentError('The dashboard needs a host of its own, so give no path.');
}
