/**
 * Runs a kubeconfig's credential plugin as kubectl does. The library gives a plugin no terminal and no
 * KUBERNETES_EXEC_INFO, and starts one for each request, so that a person could not log in through it.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { z } from 'zod';

const GROUP = 'client.authentication.k8s.io';
/** The name of the cluster's extension that is handed to a plugin. */
export const PLUGIN_EXTENSION = `${GROUP}/exec`;

const settingsSchema = z.object({
  apiVersion: z.enum([`${GROUP}/v1`, `${GROUP}/v1beta1`]),
  command: z.string().min(1),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string().default('') })).nullish(),
  installHint: z.string().nullish(),
  provideClusterInfo: z.boolean().nullish(),
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always', '']).nullish(),
});

const answerSchema = z.object({
  apiVersion: z.string(),
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => Boolean(status.token) || Boolean(status.clientCertificateData && status.clientKeyData)),
});

export interface PluginCredential {
  token: string | undefined;
  /** In PEM. */
  certificate: { cert: string; key: string } | undefined;
  expiresAtMs: number;
}

export class ExecPlugin {
  readonly #settings: z.infer<typeof settingsSchema>;
  readonly #cluster: () => object;
  readonly #signal: AbortSignal | undefined;
  #credential: PluginCredential | undefined;
  #run: Promise<PluginCredential> | undefined;

  /** `signal` ends a login that is under way, which would otherwise keep the command from ending. */
  constructor(settings: unknown, cluster: () => object, signal?: AbortSignal) {
    const { data, error } = settingsSchema.safeParse(settings);
    if (error) {
      const problems = error.issues.map(({ path, message }) => `${['exec', ...path].join('.')}: ${message}`);
      throw new Error(
        `the kubeconfig's user has a wrong ${problems.join('; ')}; correct it, or have the file made again`,
      );
    }
    this.#settings = data;
    this.#cluster = cluster;
    this.#signal = signal;
  }

  /** Callers share one run. */
  async credential(): Promise<PluginCredential> {
    if (this.#credential && Date.now() < this.#credential.expiresAtMs) return this.#credential;
    this.#run ??= this.#execute()
      .then((output) => (this.#credential = this.#read(output)))
      .finally(() => (this.#run = undefined));
    return this.#run;
  }

  /** For one that the server has refused. If that has been replaced since, its successor stays. */
  forget(refused: PluginCredential): void {
    if (this.#credential === refused) this.#credential = undefined;
  }

  async #execute(): Promise<string> {
    const { apiVersion, command, args, env, installHint, provideClusterInfo, interactiveMode } = this.#settings;
    const interactive = interactiveMode !== 'Never' && isatty(0);
    if (interactiveMode === 'Always' && !interactive)
      throw this.#failure('needs a terminal; run this in one, or change its interactiveMode in the kubeconfig');
    const spec = { interactive, cluster: provideClusterInfo ? this.#cluster() : undefined };
    const child = spawn(command, args ?? [], {
      env: {
        ...process.env,
        ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
        KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
      },
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
      signal: this.#signal,
    });
    const end = (): void => {
      child.kill();
      // A script's own children may hold the pipe open.
      child.stdout.destroy();
    };
    process.on('exit', end);
    const [[code, endedBy], output] = await Promise.all([once(child, 'close'), text(child.stdout)])
      .catch((error: NodeJS.ErrnoException) => {
        end();
        throw this.#failure(whyNotRun(error, installHint));
      })
      .finally(() => process.off('exit', end));
    if (code === 0) return output;
    throw this.#failure(`ended with ${endedBy ?? `exit code ${code}`}; see what it printed, and log in again`);
  }

  /** No error quotes the output, which may hold a secret. */
  #read(output: string): PluginCredential {
    const { data } = answerSchema.safeParse(jsonIn(output));
    if (!data) throw this.#failure('printed no ExecCredential with a token, or a certificate and key; check its args');
    if (data.apiVersion !== this.#settings.apiVersion)
      throw this.#failure(`answered in ${data.apiVersion}; make that its apiVersion in the kubeconfig, or update it`);
    const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = data.status;
    return {
      token: token || undefined,
      certificate: cert && key ? { cert, key } : undefined,
      expiresAtMs: Date.parse(expirationTimestamp ?? '') || Infinity,
    };
  }

  #failure(problem: string): Error {
    return new Error(`the credential plugin ${this.#settings.command} ${problem}`);
  }
}

function whyNotRun({ code }: NodeJS.ErrnoException, installHint: string | null | undefined): string {
  if (code === 'ABORT_ERR') return 'was still running at the timeout; log in first, or raise --timeout';
  if (code !== 'ENOENT') return `cannot be run (${code}); check its command in the kubeconfig`;
  return `was not found; ${installHint?.trim() || 'install it, or correct its command in the kubeconfig'}`;
}

function jsonIn(output: string): unknown {
  try {
    return JSON.parse(output);
  } catch {
    return undefined;
  }
}
