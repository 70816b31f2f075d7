/** The ports that a replica listens on, and the probes and metrics that it serves there. */
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { Registry } from 'prom-client';
import { messageOf } from '../kube/errors.ts';
import type { Settings } from './settings.ts';

type Pages = Record<string, () => Promise<[code: number, body: string]>>;

export async function serveStatus(settings: Settings, registry: Registry, isReady: () => boolean): Promise<void> {
  const { bindAddress, healthPort, metricsAddress } = settings;
  const probes: Pages = {
    '/healthz': async () => [200, 'ok\n'],
    '/readyz': async () => (isReady() ? [200, 'ok\n'] : [503, 'no webhook certificate yet, or shutting down\n']),
  };
  const metrics: Pages = { '/metrics': async () => [200, await registry.metrics()] };
  await listen(
    pageServer(metricsAddress ? probes : { ...probes, ...metrics }),
    bindAddress,
    healthPort,
    '--health-port',
  );
  if (metricsAddress) await listen(pageServer(metrics), metricsAddress.host, metricsAddress.port, '--metrics-address');
}

function pageServer(pages: Pages): Server {
  return createServer((request, response) => {
    const send = ([code, body]: [number, string]): void => {
      response.writeHead(code, { 'content-type': Registry.PROMETHEUS_CONTENT_TYPE }).end(body);
    };
    const page = pages[request.url?.split('?')[0] ?? ''];
    if (page) page().then(send, (error: unknown) => send([500, messageOf(error)]));
    else send([404, 'not found\n']);
  });
}

export async function listen(server: Server, host: string | undefined, port: number, flag: string): Promise<void> {
  await once(server.listen({ host, port }), 'listening').catch((error: unknown) => {
    throw new Error(`${messageOf(error)}; choose another ${flag}`);
  });
}
