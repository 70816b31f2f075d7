import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api } from '../api.ts';
import { kubeconfig } from '../credentials.ts';
import { httpRequest } from '../http.ts';
import { Daemon } from './daemon.ts';
import { apiServer, hostPort, scratchOf, serviceRange, type Settings } from './settings.ts';

/** By this name the chart's webhook knows an autoscaler. */
const MANAGER = 'system:kube-controller-manager';
const etcdUrl = 'http://127.0.0.1:2379';

// Only the pods that run as processes use service accounts.
const auditPolicy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
};

async function callEtcd(path: string, message: object) {
  const { status, body } = await httpRequest(etcdUrl + path, { method: 'POST', body: JSON.stringify(message) });
  if (status !== 200) throw new Error(`etcd answered ${status} to ${path}: ${body}`);
  return JSON.parse(body);
}

/** Moves the revision on first, so that even the newest resource version is compacted away. */
export async function compactEtcd(): Promise<void> {
  const touch = () => callEtcd('/v3/kv/put', { key: btoa('/lab/compaction'), value: '' });
  await touch();
  const { header } = await touch();
  await callEtcd('/v3/kv/compaction', { revision: header.revision, physical: true });
}

export function controlPlane(settings: Settings) {
  const { folder, tools, token, tls, oidc } = settings;
  const scratch = scratchOf(settings);
  const write = (name: string, content: string) => {
    writeFileSync(join(scratch, name), content);
    return join(scratch, name);
  };
  const access = { url: `https://${hostPort(apiServer)}`, ca: tls.cert, token };
  const api = new Api(access);
  const kubeconfigFile = write('kubeconfig', kubeconfig(access));
  const managerToken = `${token}-manager`;
  const certFile = write('tls.crt', tls.cert);
  const keyFile = write('tls.key', tls.key);

  const etcd = new Daemon(folder, {
    program: tools.etcd,
    flags: {
      'data-dir': join(scratch, 'etcd'),
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': 'http://127.0.0.1:2380',
    },
    isUp: () => callEtcd('/v3/maintenance/status', {}),
  });

  const server = new Daemon(folder, {
    program: tools['kube-apiserver'],
    flags: {
      'etcd-servers': etcdUrl,
      'bind-address': apiServer.host,
      'advertise-address': apiServer.host,
      'secure-port': apiServer.port,
      'tls-cert-file': certFile,
      'tls-private-key-file': keyFile,
      'token-auth-file': write(
        'tokens.csv',
        `${token},admin,admin,system:masters\n${managerToken},${MANAGER},manager,system:masters\n`,
      ),
      ...(oidc && {
        'oidc-issuer-url': oidc.issuer,
        'oidc-client-id': oidc.clientId,
        'oidc-ca-file': write('oidc-ca.crt', oidc.ca),
        'oidc-username-claim': 'email',
        'oidc-groups-claim': 'groups',
      }),
      'authorization-mode': 'RBAC',
      'enable-admission-plugins': 'OwnerReferencesPermissionEnforcement',
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': keyFile,
      'service-account-signing-key-file': keyFile,
      'service-cluster-ip-range': serviceRange,
      // With this, webhook calls go straight to a Service's endpoints.
      'enable-aggregator-routing': !settings.webhooksViaClusterIp,
      // For an aggregated API, such as that of metrics.
      'requestheader-client-ca-file': certFile,
      'requestheader-username-headers': 'X-Remote-User',
      'proxy-client-cert-file': certFile,
      'proxy-client-key-file': keyFile,
      'audit-policy-file': write('audit-policy.json', JSON.stringify(auditPolicy)),
      'audit-log-path': join(folder, 'audit.log'),
      'audit-log-maxsize': 10_000,
      profiling: Boolean(process.env.PROFILE),
    },
    isUp: () => api.raw('GET', '/readyz'),
  });

  const controllerManager = new Daemon(folder, {
    program: tools['kube-controller-manager'],
    flags: {
      kubeconfig: write('manager-kubeconfig', kubeconfig({ ...access, token: managerToken })),
      // Made-up Nodes send no heartbeat, and nothing reads Endpoints, which EndpointSlices have replaced.
      controllers: '*,-node-lifecycle-controller,-endpoints-controller,-endpointslice-mirroring-controller',
      'leader-elect': false,
      'secure-port': 0,
      'root-ca-file': certFile,
      'service-account-private-key-file': keyFile,
      'flex-volume-plugin-dir': join(scratch, 'flex-volumes'),
      'kube-api-qps': 1000,
      'kube-api-burst': 2000,
      'horizontal-pod-autoscaler-sync-period': '1s',
    },
    isUp: () => api.in('default').get('ServiceAccount', 'default'),
  });

  return { api, kubeconfigFile, etcd, apiServer: server, controllerManager };
}
