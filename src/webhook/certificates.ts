import type { Logger } from 'pino';
import { refOf } from '../api/cluster.ts';
import { Cache } from '../kube/cache.ts';
import type { Client } from '../kube/client.ts';
import { isStatus, messageOf } from '../kube/errors.ts';
import type { KubeObject, ObjectRef, StringMap } from '../kube/objects.ts';
import { WorkQueue } from '../kube/queue.ts';
import { issueCredentials } from './certificates-issue.ts';
import { allTrust, type CertificateState, type Credentials, planCertificates } from './certificates-plan.ts';

const LONGEST_SETTLE_MS = 5000;

interface Secret extends KubeObject {
  data?: StringMap;
}

interface ClientConfig {
  service?: { namespace: string; name: string };
  caBundle?: string;
}

/** A webhook configuration, or a CRD. */
interface Caller extends KubeObject {
  webhooks?: { clientConfig: ClientConfig }[];
  spec?: { conversion?: { webhook?: { clientConfig?: ClientConfig } } };
}

export interface CertificateOptions {
  namespace: string;
  service: string;
  secret: string;
  /** The Secret is someone else's, and is only read. */
  external: boolean;
  mutatingConfiguration: string;
  /** Deleted before this replica serves, if `mutatingConfiguration` exists. */
  formerMutatingConfiguration: string;
  validatingConfiguration: string;
  crd: string;
  lifetimeSeconds: number;
  serve: (credentials: Credentials) => void;
  log: Pick<Logger, 'info' | 'warn' | 'error'>;
}

/** Keeps the certificate Secret, the CA bundles and what this replica serves in agreement. */
export class Certificates {
  readonly #client: Client;
  readonly #options: CertificateOptions;
  readonly #secretRef: ObjectRef;
  readonly #callerRefs: ObjectRef[];
  readonly #watches: Cache<KubeObject>[];
  readonly #queue: WorkQueue;
  #served: CertificateState['served'];
  #trusted: { ca: string; sinceMs: number } | undefined;

  constructor(client: Client, options: CertificateOptions) {
    const { namespace, secret, crd, log } = options;
    const apiVersion = 'admissionregistration.k8s.io/v1';
    this.#client = client;
    this.#options = options;
    this.#secretRef = { apiVersion: 'v1', kind: 'Secret', namespace, name: secret };
    this.#callerRefs = [
      { apiVersion, kind: 'MutatingWebhookConfiguration', name: options.mutatingConfiguration },
      { apiVersion, kind: 'ValidatingWebhookConfiguration', name: options.validatingConfiguration },
      { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name: crd },
    ];
    this.#queue = new WorkQueue({
      workers: 1,
      handle: () => this.#pass(),
      onError: (error) => {
        // A conflict means that another replica got there first.
        if (!isStatus(error, 409)) log.error(`cannot set up the webhook's certificate: ${messageOf(error)}`);
      },
    });
    this.#watches = [this.#secretRef, ...this.#callerRefs].map(
      (ref) =>
        new Cache<KubeObject>(client, ref, {
          namespaces: ref.namespace ? [ref.namespace] : [],
          fieldSelector: `metadata.name=${ref.name}`,
          trim: ({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata }),
          onChange: () => this.#queue.add(secret),
          log,
        }),
    );
  }

  start(): void {
    for (const watch of this.#watches) watch.start();
    this.#queue.add(this.#options.secret);
  }

  stop(): Promise<void> {
    for (const watch of this.#watches) watch.stop();
    return this.#queue.stop();
  }

  async #pass(): Promise<number | undefined> {
    const { namespace, service, external, lifetimeSeconds, serve, log } = this.#options;
    // Fresh reads, the Secret last: a CA that another replica has just published is then never taken for an old one.
    const found = await Promise.all(this.#callerRefs.map((ref) => this.#client.get<Caller>(ref)));
    const callers = found.filter((caller) => caller !== undefined);
    const secret = await this.#client.get<Secret>(this.#secretRef);
    const [mutating] = found;
    // Only at the start, or this would take away the configuration that a `helm rollback` has just put back.
    if (mutating && !this.#served)
      await this.#client.remove({ ...refOf(mutating), name: this.#options.formerMutatingConfiguration });

    const nowMs = Date.now();
    const data = secret?.data ?? {};
    const stored = { ca: decode(data['ca.crt']), cert: decode(data['tls.crt']), key: decode(data['tls.key']) };
    const bundles = callers.flatMap((caller) => this.#ownConfigs(caller)).map(({ caBundle }) => decode(caBundle));
    if (!allTrust(bundles, stored.ca)) this.#trusted = undefined;
    else if (this.#trusted?.ca !== stored.ca) this.#trusted = { ca: stored.ca, sinceMs: nowMs };

    const dnsName = `${service}.${namespace}.svc`;
    const settleMs = Math.min(LONGEST_SETTLE_MS, (lifetimeSeconds * 1000) / 10);
    const memory = { served: this.#served, trustedSinceMs: this.#trusted?.sinceMs };
    const action = planCertificates({ dnsName, external, settleMs, stored, bundles, ...memory }, nowMs);
    switch (action.type) {
      case 'wait':
        return action.untilMs;
      case 'refuse':
        log.error(`cannot use Secret ${namespace}/${this.#secretRef.name}: ${action.problem}; have it issued again`);
        return undefined;
      case 'issue':
        await this.#store(secret, await issueCredentials(dnsName, nowMs, lifetimeSeconds));
        log.info('issued a webhook certificate');
        break;
      case 'publish':
        await Promise.all(callers.map((caller) => this.#publish(caller, encode(action.bundle))));
        break;
      case 'serve':
        serve(stored);
        this.#served = { credentials: stored, sinceMs: nowMs };
        log.info('loaded the webhook certificate');
    }
    return nowMs;
  }

  async #store(secret: Secret | undefined, { ca, cert, key }: Credentials): Promise<void> {
    const { apiVersion, kind, namespace, name } = this.#secretRef;
    const data = { 'ca.crt': encode(ca), 'tls.crt': encode(cert), 'tls.key': encode(key) };
    if (secret) await this.#client.replace({ ...secret, data });
    else await this.#client.create({ apiVersion, kind, metadata: { namespace, name }, data });
  }

  async #publish(caller: Caller, caBundle: string): Promise<void> {
    const outdated = this.#ownConfigs(caller).filter((config) => config.caBundle !== caBundle);
    if (outdated.length === 0) return;
    for (const config of outdated) config.caBundle = caBundle;
    await this.#client.replace(caller);
    this.#options.log.info(`updated the CA bundle of ${caller.kind} ${caller.metadata.name}`);
  }

  /** The CRD's conversion may be switched off, or belong to another installation. */
  #ownConfigs(caller: Caller): ClientConfig[] {
    const { namespace, service } = this.#options;
    return (caller.webhooks ?? [caller.spec?.conversion?.webhook])
      .flatMap((webhook) => webhook?.clientConfig ?? [])
      .filter((config) => config.service?.namespace === namespace && config.service.name === service);
  }
}

function decode(base64 = ''): string {
  return Buffer.from(base64, 'base64').toString();
}

function encode(text: string): string {
  return Buffer.from(text).toString('base64');
}
