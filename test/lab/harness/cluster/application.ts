import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createH2Server, type ServerHttp2Stream } from 'node:http2';
import type { Server, Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api, KubeObject } from '../api.ts';
import { grpcFrame } from '../grpc.ts';
import { listen } from '../http.ts';
import { versionOf } from '../pods.ts';
import { Container, preStopMs, terminated, timestamp, waiting } from './container.ts';
import { PodInputs } from './pod-inputs.ts';

const startMsBySuffix = { slow: 3000, brisk: 300 };
const flapMs = 2000;
const briefMs = 300;

let addressesGiven = 0;

/** Skips 10.244.0.x, which the control plane and the add-ons use. */
function nextAddress(): string {
  const index = addressesGiven++;
  return `10.244.${1 + (Math.floor(index / 250) % 250)}.${1 + (index % 250)}`;
}

/**
 * A made-up application: a listener in this process that behaves as the suffix of its version says. That is its image tag, followed
 * by its setting VARIANT if it has one.
 */
export class Application extends Container {
  readonly ip = nextAddress();
  requestCount = 0;
  private readonly released: Promise<void> | undefined;
  private readonly servers: Server[] = [];
  private readonly sockets = new Set<Socket>();
  private readonly inputs: PodInputs;
  private variant: string | undefined;
  private stopped = false;

  /** It neither listens nor becomes ready before `released` resolves. */
  constructor(pod: KubeObject, api: Api, released?: Promise<void>) {
    super(pod);
    this.inputs = new PodInputs(api, pod, this.ip);
    this.released = released;
  }

  private get version(): string {
    return this.variant ? `${versionOf(this.pod)}-${this.variant}` : versionOf(this.pod);
  }

  private is(behaviour: string): boolean {
    return this.version.endsWith(`-${behaviour}`);
  }

  async start(): Promise<void> {
    await this.readSettings();
    if (this.stopped) return;
    if (this.is('never')) return this.pullLoop();
    if (this.is('crash')) return this.crashLoop();
    const startMs = Object.entries(startMsBySuffix).find(([suffix]) => this.is(suffix))?.[1];
    if (this.released || startMs) {
      this.running(false);
      await Promise.all([this.released, startMs && sleep(startMs)]);
      if (this.stopped) return;
    }
    if (this.pod.spec.restartPolicy !== 'Always') return this.finished(this.is('fail') ? 1 : 0);
    await this.openPorts();
    this.running(true);
    while (this.is('flap') && !this.stopped) {
      await sleep(flapMs);
      this.setReady(!this.status.ready);
    }
  }

  /** As on a real node, a container does not start while an object that it needs is missing. */
  private async readSettings(): Promise<void> {
    while (!this.stopped) {
      try {
        this.variant = (await this.inputs.settings()).VARIANT;
        return;
      } catch (error) {
        this.update({ state: waiting('CreateContainerConfigError', (error as Error).message) });
        await sleep(briefMs);
      }
    }
  }

  /** A kubelet alternates between two reasons for an image that it cannot pull. */
  private async pullLoop(): Promise<void> {
    const message = `cannot pull image "${this.pod.spec.containers[0].image}"`;
    for (let backOffMs = 1000; !this.stopped; backOffMs *= 2) {
      this.update({ state: waiting('ErrImagePull', message) });
      await sleep(briefMs);
      this.update({ state: waiting('ImagePullBackOff', message) });
      await sleep(backOffMs);
    }
  }

  /** A kubelet shows a crashing container as running, terminated and waiting in turn. */
  private async crashLoop(): Promise<void> {
    for (let backOffMs = 1000; !this.stopped; backOffMs = Math.min(backOffMs * 2, 8000)) {
      const startedAt = timestamp();
      this.running(false);
      await sleep(briefMs);
      const stop = terminated(1, startedAt);
      // By then a kubelet may have removed the container before, and with it what it knew of that stop.
      this.update({ state: stop, ...(this.status.restartCount % 2 === 0 && { lastState: {} }) });
      await sleep(briefMs);
      this.update({ state: waiting('CrashLoopBackOff', 'back-off restarting failed container'), lastState: stop });
      await sleep(backOffMs);
      this.status = { ...this.status, restartCount: this.status.restartCount + 1 };
    }
  }

  /** An unready pod goes on answering. */
  setReady(ready: boolean): void {
    if (this.servers.length === 0) throw new Error(`Pod ${this.pod.metadata.name} has not started.`);
    this.update({ ready });
  }

  private async openPorts(): Promise<void> {
    const declared = this.pod.spec.containers.flatMap((container: KubeObject) => container.ports ?? []);
    const ports = new Map<number, string>(declared.map((port: KubeObject) => [port.containerPort, port.name]));
    if (ports.size === 0) ports.set(8080, 'http');
    for (const [port, name] of ports) {
      // With no idle timeout, the router never reuses a connection that is just being closed.
      const server: Server =
        name === 'grpc'
          ? createH2Server().on('stream', (stream) => this.answerGrpc(stream))
          : createServer({ keepAliveTimeout: 0 }, (request, response) => this.answerHttp(request, response));
      server.on('connection', (socket) => {
        this.sockets.add(socket.on('close', () => this.sockets.delete(socket)));
      });
      await listen(server, this.ip, port);
      this.servers.push(server);
    }
  }

  private answerHttp({ url, headers }: IncomingMessage, response: ServerResponse): void {
    this.requestCount += 1;
    const { version } = this;
    const pod = this.pod.metadata.name;
    response.statusCode = this.is('500') ? 500 : 200;
    response.setHeader('content-type', 'application/json').setHeader('x-version', version).setHeader('x-pod', pod);
    response.end(`${JSON.stringify({ version, pod, path: url, headers })}\n`);
  }

  private answerGrpc(stream: ServerHttp2Stream): void {
    this.requestCount += 1;
    const internalError = 13;
    stream.on('error', () => {}).resume();
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': this.is('500') ? internalError : 0 }));
    stream.respond({ ':status': 200, 'content-type': 'application/grpc' }, { waitForTrailers: true });
    stream.end(grpcFrame(this.version));
  }

  async stop(withinMs: number): Promise<void> {
    this.stopped = true;
    // Traefik's nginx provider uses a terminating pod for as long as it is ready. A broken one does not drain.
    if (this.servers.length > 0 && preStopMs(this.pod) > 0 && !this.is('500')) this.setReady(false);
    if (this.servers.length > 0) await sleep(Math.min(preStopMs(this.pod), withinMs));
    for (const server of this.servers) server.close();
    for (const socket of this.sockets) socket.destroy();
  }
}
