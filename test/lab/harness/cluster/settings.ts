import type { CrdSet } from '../crds.ts';
import type { Tools } from '../tools.ts';

/** What the starter tells the first process inside the namespaces. */
export interface Settings {
  folder: string;
  tools: Tools;
  entry: string;
  entryByTag: Record<string, string>;
  webhooksViaClusterIp: boolean;
  realScheduler: boolean;
  oidc?: { issuer: string; clientId: string; ca: string };
  crds: CrdSet[];
  token: string;
  tls: { cert: string; key: string };
}

/** Every address in these ranges is local, so a plain listener can take any of them. */
export const podRange = '10.244.0.0/16';
export const serviceRange = '10.96.0.0/16';

export const apiServer = { host: '10.244.0.1', port: 6443 };
export const apiServerService = '10.96.0.1';
export const addonHost = '10.244.0.2';
export const traefik = { host: addonHost, port: 8000 };
export const traefikMetrics = { host: addonHost, port: 8082 };
export const prometheus = { host: addonHost, port: 9090 };

export interface Address {
  host: string;
  port: number;
}

export const hostPort = ({ host, port }: Address): string => `${host}:${port}`;

/** A Node with this label takes only the pods of the namespace that it names. */
export const nodeOwnerLabel = 'lab.test/namespace';

/** The Node of this name has a kubelet, and the stand-in leaves its pods alone. */
export const realNode = 'guest';

/** A tmpfs that only the lab sees, and that goes with it. */
export const scratchOf = ({ folder }: { folder: string }): string => `${folder}/scratch`;

export const hostsFileOf = (settings: Settings): string => `${scratchOf(settings)}/hosts`;
