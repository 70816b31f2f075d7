import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Api } from '../api.ts';
import { httpRequest } from '../http.ts';
import { Daemon } from './daemon.ts';
import { hostPort, prometheus, scratchOf, type Settings, traefik, traefikMetrics } from './settings.ts';

const ingressClass = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'IngressClass',
  metadata: { name: 'nginx' },
  spec: { controller: 'k8s.io/ingress-nginx' },
};

const gatewayClass = {
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind: 'GatewayClass',
  metadata: { name: 'traefik' },
  spec: { controllerName: 'traefik.io/gateway-controller' },
};

const gateway = {
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind: 'Gateway',
  metadata: { name: 'lab', namespace: 'default' },
  spec: {
    gatewayClassName: 'traefik',
    listeners: [{ name: 'web', protocol: 'HTTP', port: traefik.port, allowedRoutes: { namespaces: { from: 'All' } } }],
  },
};

export async function startTraefik(settings: Settings, api: Api, kubeconfigFile: string): Promise<void> {
  const hasGateway = settings.crds.includes('gateway-api');
  await api.apply(ingressClass, hasGateway ? [gatewayClass, gateway] : []);
  // Without a default certificate Traefik makes an RSA key at every reload, which takes most of its time.
  const configFile = join(scratchOf(settings), 'traefik.yaml');
  const defaultCertificate = { certFile: settings.tls.cert, keyFile: settings.tls.key };
  writeFileSync(configFile, JSON.stringify({ tls: { stores: { default: { defaultCertificate } } } }));
  await new Daemon(settings.folder, {
    program: settings.tools.traefik,
    env: { KUBECONFIG: kubeconfigFile },
    flags: {
      'entrypoints.web.address': hostPort(traefik),
      'entrypoints.web.asdefault': true,
      'entrypoints.metrics.address': hostPort(traefikMetrics),
      'metrics.prometheus.entrypoint': 'metrics',
      'providers.providersthrottleduration': '100ms',
      'providers.file.filename': configFile,
      'providers.file.watch': false,
      'providers.kubernetesingressnginx': true,
      // Retries would hide the lost requests that the tests look for.
      'providers.kubernetesingressnginx.proxynextupstream': 'off',
      ...(hasGateway && { 'providers.kubernetesgateway': true }),
      ...(settings.crds.includes('traefik') && { 'providers.kubernetescrd': true }),
      'global.checknewversion': false,
      'log.nocolor': true,
    },
    isUp: async () => (await httpRequest(`http://${hostPort(traefikMetrics)}/metrics`)).status === 200,
  }).start();
}

export function prometheusDaemon(settings: Settings): Daemon {
  const configFile = join(scratchOf(settings), 'prometheus.json');
  const scrape = { job_name: 'traefik', static_configs: [{ targets: [hostPort(traefikMetrics)] }] };
  writeFileSync(configFile, JSON.stringify({ global: { scrape_interval: '1s' }, scrape_configs: [scrape] }));
  return new Daemon(settings.folder, {
    program: settings.tools.prometheus,
    flags: {
      'config.file': configFile,
      'storage.tsdb.path': join(scratchOf(settings), 'prometheus'),
      'web.listen-address': hostPort(prometheus),
    },
    isUp: async () => {
      const query = encodeURIComponent('up == 1 and time() - timestamp(up) < 2');
      const { body } = await httpRequest(`http://${hostPort(prometheus)}/api/v1/query?query=${query}`);
      return JSON.parse(body).data.result.length > 0;
    },
  });
}
