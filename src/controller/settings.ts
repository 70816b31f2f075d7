import { CRD_NAME, HOLD_POLICY } from '../api/keys.ts';

/** The flags of `sluice controller`. */
export interface Settings {
  /** Where Sluice is installed: its Lease, certificate and ConfigMaps are there. */
  namespace: string;
  serviceAccount: string;
  /** Every namespace when empty. */
  watchNamespaces: string[];
  logLevel: string;
  /** Every address when left out. */
  bindAddress?: string;
  webhookPort: number;
  healthPort: number;
  /** Moves /metrics off the health port. */
  metricsAddress?: { host: string | undefined; port: number };
  /** A TLS Secret that someone else maintains, used in place of Sluice's own certificate. */
  externalCertificateSecret?: string;
  /** A Secret to fill with the key for the shared dashboard's sessions, whenever it has none. */
  dashboardKeySecret?: string;
  certificateLifetimeSeconds: number;
  leaseSeconds: number;
  renewDeadlineSeconds: number;
  renewEverySeconds: number;
  shutdownDelaySeconds: number;
}

interface InstallationNames {
  lease: string;
  service: string;
  certificateSecret: string;
  mutatingConfiguration: string;
  /** Its name in format 1. An upgrade that does not prune leaves that one, and every write would be admitted twice. */
  formerMutatingConfiguration: string;
  validatingConfiguration: string;
  /** Of the admission policy and of its binding. */
  holdPolicy: string;
  crd: string;
}

/** What the chart calls its objects. Those outside a namespace carry its name, so installations can share a cluster. */
export function installationNames(namespace: string): InstallationNames {
  return {
    lease: 'sluice',
    service: 'sluice-webhook',
    certificateSecret: 'sluice-webhook-certs',
    // The API server calls mutating webhooks in the order of these names, and Sluice must see what the others did.
    mutatingConfiguration: `zzz-sluice-${namespace}`,
    formerMutatingConfiguration: `sluice-${namespace}`,
    validatingConfiguration: `sluice-${namespace}`,
    holdPolicy: namespace + HOLD_POLICY,
    crd: CRD_NAME,
  };
}
