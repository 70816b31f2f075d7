import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import type { Cluster, KubeConfig, User } from '@kubernetes/client-node';
import { messageOf } from './errors.ts';
import { ExecPlugin, PLUGIN_EXTENSION, type PluginCredential } from './exec-plugin.ts';

const NO_CLUSTER = 'no cluster is configured; set KUBECONFIG or pass --kubeconfig';
const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface Credentials extends RequestOptions {
  /** When they end, if that is known. */
  expiresAtMs?: number;
  /** Called when the server has refused them. */
  onRefused?: () => void;
}

type ClusterEntry = Cluster & { pluginConfig?: unknown };

export interface Access {
  server: URL;
  namespace: string;
  /** Read afresh at each call, since tokens expire. There is an agent only for a proxy. */
  credentials: () => Promise<Credentials>;
}

/** Finds the cluster as kubectl does: the given file, KUBECONFIG, the home directory, then the pod's service account. */
export async function findCluster(
  file: string | undefined,
  contextName: string | undefined,
  signal?: AbortSignal,
): Promise<Access> {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  const isConfigured = file || contextName || KUBECONFIG || existsSync(homeFile());
  if (!isConfigured && host && existsSync(join(SERVICE_ACCOUNT, 'token')))
    return podAccess(SERVICE_ACCOUNT, host, port);
  return kubeconfigAccess(await loadKubeconfig(file), contextName, signal);
}

function homeFile(): string {
  return join(process.env.HOME ?? process.env.USERPROFILE ?? '/', '.kube/config');
}

/** The library could do this too, but importing it costs 70 MiB and most of the time to start. */
export async function podAccess(folder: string, host: string, port: string): Promise<Access> {
  const read = async (name: string): Promise<string> => (await readFile(join(folder, name), 'utf8')).trim();
  return {
    server: new URL(`https://${host.includes(':') ? `[${host}]` : host}:${port}`),
    namespace: await read('namespace').catch(() => 'default'),
    credentials: async () => ({
      ca: await read('ca.crt'),
      headers: { authorization: `Bearer ${await read('token')}` },
    }),
  };
}

async function loadKubeconfig(file: string | undefined): Promise<KubeConfig> {
  const library = await import('@kubernetes/client-node');
  const config = new library.KubeConfig();
  const files = file ? [file] : (process.env.KUBECONFIG?.split(delimiter) ?? []).filter((path) => existsSync(path));
  if (!file && !process.env.KUBECONFIG && existsSync(homeFile())) files.push(homeFile());
  try {
    if (files.length > 0 || process.env.KUBECONFIG) {
      for (const path of files) {
        if (readFileSync(path, 'utf8').trim() === '') continue;
        const next = new library.KubeConfig();
        next.loadFromFile(path, { onInvalidEntry: 'filter' });
        const written = library.loadYaml<WrittenConfig>(readFileSync(path, 'utf8'));
        // Lookups take the first entry of a name, which is kubectl's rule. The library's merge refuses duplicates.
        config.clusters.push(...next.clusters.map((cluster) => withPluginConfig(cluster, written)));
        config.users.push(...next.users.map((user) => withPluginIn(dirname(path), user)));
        config.contexts.push(...next.contexts);
        config.currentContext ||= next.currentContext;
      }
    } else {
      config.loadFromDefault({ onInvalidEntry: 'filter' });
    }
  } catch (error) {
    const cause = messageOf(error).split('\n')[0];
    throw new Error(`cannot read the kubeconfig (${cause}); check --kubeconfig or KUBECONFIG`);
  }
  // With nothing to load, the library invents a context of this name for localhost:8080.
  if (config.contexts.length === 0 || config.currentContext === 'loaded-context') throw new Error(NO_CLUSTER);
  return config;
}

interface WrittenConfig {
  clusters: { name?: string; cluster?: { extensions?: { name?: string; extension?: unknown }[] } }[];
}

/** The library drops a cluster's extensions. */
function withPluginConfig(cluster: Cluster, { clusters }: WrittenConfig): ClusterEntry {
  const extensions = clusters.find((each) => each?.name === cluster.name)?.cluster?.extensions;
  return { ...cluster, pluginConfig: extensions?.find(({ name }) => name === PLUGIN_EXTENSION)?.extension };
}

/** A command with a folder in it is relative to its kubeconfig. A bare name is looked for on PATH. */
function withPluginIn(folder: string, user: User): User {
  const command: unknown = user.exec?.command;
  if (typeof command !== 'string' || command === basename(command)) return user;
  return { ...user, exec: { ...user.exec, command: resolve(folder, command) } };
}

function kubeconfigAccess(config: KubeConfig, contextName: string | undefined, signal?: AbortSignal): Access {
  if (contextName) config.setCurrentContext(contextName);
  const context = config.getContextObject(config.currentContext);
  if (!context) {
    const problem = config.currentContext ? `no context "${config.currentContext}"` : 'no current context';
    const names = config.contexts.map(({ name }) => name).join(', ');
    throw new Error(`the kubeconfig has ${problem}; pass --context with one of: ${names}`);
  }
  const server = config.getCurrentCluster()?.server ?? '';
  if (!/^https?:/.test(server) || !URL.canParse(server)) {
    throw new Error(
      `context "${context.name}" has no server URL; check cluster "${context.cluster}" in the kubeconfig`,
    );
  }
  return {
    server: new URL(server),
    namespace: context.namespace || 'default',
    credentials: credentialsOf(config, signal),
  };
}

function credentialsOf(config: KubeConfig, signal?: AbortSignal): Access['credentials'] {
  const [user, cluster] = [config.getCurrentUser(), config.getCurrentCluster()];
  if (!user?.exec || !cluster) return () => optionsOf(config);
  // The library never sees the plugin, or it would run it as well.
  const optionsWith = (fields: Partial<User>): Promise<RequestOptions> => {
    config.users = [{ ...user, exec: undefined, ...fields }];
    return optionsOf(config);
  };
  // As under kubectl, credentials that are written in the file win.
  if (user.token || user.username || user.certData || user.certFile) return () => optionsWith({});
  const plugin = new ExecPlugin(user.exec, () => describeForPlugin(cluster), signal);
  return async () => {
    const credential = await plugin.credential();
    const options = await optionsWith(asUserFields(credential));
    return { ...options, expiresAtMs: credential.expiresAtMs, onRefused: () => plugin.forget(credential) };
  };
}

async function optionsOf(config: KubeConfig): Promise<RequestOptions> {
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options).catch((error: unknown) => {
    throw new Error(`cannot use the kubeconfig's credentials (${messageOf(error)}); check its user and cluster`);
  });
  // The library's agent opens a connection for each request, but it is the one that knows about proxies.
  return config.getCurrentCluster()?.proxyUrl ? options : { ...options, agent: undefined };
}

function asUserFields({ token, certificate }: PluginCredential): Partial<User> {
  return { token, certData: certificate && btoa(certificate.cert), keyData: certificate && btoa(certificate.key) };
}

function describeForPlugin(cluster: ClusterEntry): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': cluster.caFile ? readFileSync(cluster.caFile, 'base64') : cluster.caData,
    'proxy-url': cluster.proxyUrl,
    config: cluster.pluginConfig ?? null,
  };
}
