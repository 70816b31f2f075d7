import { createServer, type Server, type Socket } from 'node:net';
import type { Api, KubeObject } from '../api.ts';
import { replaceFile } from './pod-root.ts';
import { relay } from './relay.ts';

const hasClusterIp = (service: KubeObject) => service.spec.clusterIP && service.spec.clusterIP !== 'None';

function hostsLine({ metadata, spec }: KubeObject): string {
  const name = `${metadata.name}.${metadata.namespace}`;
  return `${spec.clusterIP} ${name} ${name}.svc ${name}.svc.cluster.local`;
}

/** Stands in for kube-proxy and cluster DNS: cluster IPs lead to ready endpoints, and a hosts file names them. */
export class ServiceProxy {
  private readonly api: Api;
  /** The pod that a Service is steered to, by `namespace/name`. */
  private readonly steered = new Map<string, string>();
  private readonly connections = new Map<Socket, { key: string; pod: string | undefined }>();

  constructor(api: Api) {
    this.api = api;
  }

  async start(hostsFile: string): Promise<void> {
    const listeners = new Map<string, Server[]>();
    let pendingWrite: NodeJS.Timeout | undefined;
    await this.api.follow('Service', ({ type, object }, services) => {
      const { uid } = object.metadata;
      for (const listener of listeners.get(uid) ?? []) listener.close();
      listeners.delete(uid);
      if (type !== 'DELETED' && hasClusterIp(object)) listeners.set(uid, this.listenOn(object));

      pendingWrite ??= setTimeout(() => {
        pendingWrite = undefined;
        const lines = [...services.values()].filter(hasClusterIp).map(hostsLine);
        replaceFile(hostsFile, ['127.0.0.1 localhost', ...lines, ''].join('\n'));
      }, 20);
    });
  }

  async steer(namespace: string, service: string, pod: string | undefined): Promise<void> {
    const key = `${namespace}/${service}`;
    if (!pod) return void this.steered.delete(key);
    this.steered.set(key, pod);
    const astray = [...this.connections].filter(([, to]) => to.key === key && to.pod !== pod);
    // Only once the client has closed its side too is it sure not to send its next request there.
    await Promise.all(astray.map(([client]) => new Promise((closed) => client.once('close', closed).end())));
  }

  private listenOn(service: KubeObject): Server[] {
    const tcpPorts = service.spec.ports.filter((each: KubeObject) => each.protocol === 'TCP');
    return tcpPorts.map(({ name = '', port }: KubeObject) =>
      createServer((client) => {
        client.on('error', () => {});
        this.relayToEndpoint(service, name, client).catch(() => client.destroy());
      })
        .on('error', (error) => console.error(`Service ${service.metadata.name}: ${error.message}`))
        .listen(port, service.spec.clusterIP),
    );
  }

  private async relayToEndpoint(service: KubeObject, portName: string, client: Socket): Promise<void> {
    const { namespace, name } = service.metadata;
    const key = `${namespace}/${name}`;
    const slices = await this.api.in(namespace).list('EndpointSlice', `kubernetes.io/service-name=${name}`);
    if (client.destroyed) return;
    const chosen = this.steered.get(key);
    const targets = slices
      .flatMap((slice) => {
        const port = slice.ports?.find((each: KubeObject) => each.name === portName)?.port;
        const ready = port ? (slice.endpoints ?? []).filter((each: KubeObject) => each.conditions.ready) : [];
        return ready.map((each: KubeObject) => ({ pod: each.targetRef?.name, host: each.addresses[0], port }));
      })
      .filter(({ pod }) => !chosen || pod === chosen);
    if (targets.length === 0) return void client.resetAndDestroy();
    const { pod, ...address } = targets[Math.floor(Math.random() * targets.length)];
    this.connections.set(client, { key, pod });
    client.on('close', () => this.connections.delete(client));
    relay(client, address);
  }
}
