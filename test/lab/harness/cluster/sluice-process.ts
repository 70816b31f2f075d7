import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api, KubeObject } from '../api.ts';
import { httpRequest } from '../http.ts';
import { versionOf } from '../pods.ts';
import { Container, preStopMs, waiting } from './container.ts';
import { spawnLogged } from './daemon.ts';
import { PodInputs } from './pod-inputs.ts';
import { PodNetwork } from './pod-network.ts';
import { PodRoot } from './pod-root.ts';
import { hostsFileOf, scratchOf, type Settings } from './settings.ts';

// Every program in the chain replaces itself with the next, so the child's pid is Sluice's.
const enterRoot = ['unshare', '--mount', 'sh', '-c', 'mount --rbind / "$0/host" && exec chroot "$0" "$@"'];

/** A pod of Sluice's own image: the real program, in a network and a root folder of its own. */
export class SluiceProcess extends Container {
  readonly network = new PodNetwork();
  readonly ip = this.network.ip;
  private readonly api: Api;
  private readonly settings: Settings;
  private readonly stopping = new AbortController();
  private child: ChildProcess | undefined;
  private lifetime: Promise<void> | undefined;

  constructor(pod: KubeObject, api: Api, settings: Settings) {
    super(pod);
    this.api = api;
    this.settings = settings;
  }

  get process(): ChildProcess {
    if (!this.child) throw new Error(`Pod ${this.pod.metadata.name} has no running process.`);
    return this.child;
  }

  url(port: number | string, path: string, scheme = 'http'): string {
    const named = this.pod.spec.containers[0].ports?.find((each: KubeObject) => each.name === port);
    if (typeof port === 'string' && !named) throw new Error(`Pod ${this.pod.metadata.name} has no port "${port}".`);
    return `${scheme}://${this.ip}:${named?.containerPort ?? port}${path}`;
  }

  start(): Promise<void> {
    this.lifetime = this.live().finally(() => this.network.close());
    return this.lifetime;
  }

  private pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.stopping.signal }).catch(() => {});
  }

  private async live(): Promise<void> {
    const { signal } = this.stopping;
    const inputs = new PodInputs(this.api, this.pod, this.ip);
    const root = new PodRoot(join(scratchOf(this.settings), this.pod.metadata.uid), hostsFileOf(this.settings));
    await this.network.open();
    const command = await this.prepare(inputs, root);
    const { restartPolicy } = this.pod.spec;
    for (let backOffMs = 500; command && !signal.aborted; backOffMs = Math.min(backOffMs * 2, 4000)) {
      const exitCode = await this.runOnce(root, command.args, command.env);
      const isDone = restartPolicy === 'Never' || (restartPolicy === 'OnFailure' && exitCode === 0);
      if (isDone || signal.aborted) return this.finished(exitCode);
      this.crashed(exitCode);
      await this.pause(backOffMs);
      this.status.restartCount += 1;
    }
  }

  /** Waits, as a kubelet does, for the Secrets and ConfigMaps that the pod needs. */
  private async prepare(inputs: PodInputs, root: PodRoot) {
    while (!this.stopping.signal.aborted) {
      try {
        await inputs.writeVolumes(root, { refresh: false });
        const command = await inputs.command();
        await this.keepVolumesFresh(inputs, root);
        return command;
      } catch (error) {
        this.update({ state: waiting('ContainerCreating', (error as Error).message) });
        await this.pause(250);
      }
    }
    return undefined;
  }

  private async keepVolumesFresh(inputs: PodInputs, root: PodRoot): Promise<void> {
    const volumes = JSON.stringify(this.pod.spec.volumes ?? []);
    let writes = Promise.resolve();
    const refresh = ({ object }: KubeObject) => {
      if (!volumes.includes(JSON.stringify(object.metadata.name))) return;
      // A source that has gone leaves its last files in place.
      writes = writes.then(() => inputs.writeVolumes(root, { refresh: true })).catch(() => {});
    };
    const api = this.api.in(this.pod.metadata.namespace);
    for (const kind of ['Secret', 'ConfigMap']) await api.follow(kind, refresh, this.stopping.signal);
  }

  private async runOnce(root: PodRoot, args: string[], env: NodeJS.ProcessEnv): Promise<number> {
    const { namespace, name } = this.pod.metadata;
    const logFile = join(this.settings.folder, 'pods', `${namespace}_${name}.log`);
    const entry = this.settings.entryByTag[versionOf(this.pod)] ?? this.settings.entry;
    const command = [...this.network.enter, ...enterRoot, root.folder, process.execPath, entry, ...args];
    const child = spawnLogged(logFile, 'nsenter', command, env);
    this.child = child;
    const { readinessProbe } = this.pod.spec.containers[0];
    this.running(!readinessProbe?.httpGet);
    if (readinessProbe?.httpGet) void this.probeReadiness(child, readinessProbe);
    const [code, signal] = await once(child, 'exit');
    this.child = undefined;
    return code ?? 128 + constants.signals[signal as NodeJS.Signals];
  }

  /** Probes more often than the pod asks, to keep tests short. */
  private async probeReadiness(child: ChildProcess, probe: KubeObject): Promise<void> {
    const { port, path, scheme } = probe.httpGet;
    const passes = async () => {
      const url = this.url(port, path, scheme.toLowerCase());
      return (await httpRequest(url, { timeoutMs: Math.max(probe.timeoutSeconds, 2) * 1000 })).status < 400;
    };
    for (let failures = 0; ; await sleep(this.status.ready ? 1000 : 100)) {
      const passed = await passes().catch(() => false);
      if (this.child !== child) return;
      failures = passed ? 0 : failures + 1;
      if (passed || failures >= probe.failureThreshold) this.update({ ready: passed });
    }
  }

  async stop(withinMs: number): Promise<void> {
    this.stopping.abort();
    const timers = [
      setTimeout(() => this.child?.kill('SIGTERM'), preStopMs(this.pod)),
      setTimeout(() => this.child?.kill('SIGKILL'), withinMs),
    ];
    await this.lifetime?.catch(() => {});
    timers.forEach(clearTimeout);
  }
}
