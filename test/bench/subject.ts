/** Sluice under measurement: one replica, so that the leader also answers every webhook call. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { repository, until } from '../lab/harness/index.ts';

const TICK_MS = 10;
const PROFILE_SECONDS = 30;

export async function install(lab, values = {}) {
  await lab.installSluice({ values: { replicaCount: 1, env: imageEnvironment(), ...values } });
  const [pod] = await lab.sluicePods();
  const subject = new Subject(lab, pod);
  await until('Sluice to lead', async () => (await subject.metrics()).get('sluice_leader') === 1);
  return subject;
}

/** The lab runs the image's bundle, but not the image. */
function imageEnvironment() {
  const lines = readFileSync(join(repository, 'Dockerfile'), 'utf8').matchAll(/^ENV (\w+)=(.*)$/gm);
  return [...lines].map(([, name, value]) => ({ name, value }));
}

export function cpuMsOf(pid, processes = '/proc') {
  const fields = readFileSync(`${processes}/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

/** Gives a function that tells how much CPU time the lab's API server has used. */
export function apiServerCpuMs(lab) {
  const processes = `/proc/${lab.address.pid}/root/proc`;
  const isServer = (pid) =>
    /^\d+$/.test(pid) && readFileSync(`${processes}/${pid}/comm`, 'utf8') === 'kube-apiserver\n';
  const pid = readdirSync(processes).find(isServer);
  return () => cpuMsOf(pid, processes);
}

class Subject {
  constructor(lab, pod) {
    this.lab = lab;
    this.pod = pod;
  }

  async cpuMs() {
    return cpuMsOf(await this.pod.pid());
  }

  /** In bytes: now, and the most since the process started. */
  async resident() {
    const status = readFileSync(`/proc/${await this.pod.pid()}/status`, 'utf8');
    const [now, peak] = ['VmRSS', 'VmHWM'].map((name) => 1024 * new RegExp(`${name}:\\s*(\\d+)`).exec(status)[1]);
    return { now, peak };
  }

  /** In bytes, after a full collection. */
  async liveHeap() {
    const sizes = () => [...this.pod.logs().matchAll(/^live heap: (\d+)$/gm)];
    const before = sizes().length;
    await this.pod.signal('SIGUSR2');
    return Number((await until('a collection', () => sizes()[before]))[1]);
  }

  /** The last one stays in .lab/bench.heapsnapshot. */
  async heapSnapshot() {
    const written = () => this.pod.logs().split('snapshot written').length;
    const before = written();
    await this.pod.signal('SIGWINCH');
    await until('a heap snapshot', () => written() > before);
    return JSON.parse(readFileSync(join(repository, '.lab/bench.heapsnapshot'), 'utf8'));
  }

  /** Values by series. */
  async metrics() {
    const { body } = await this.pod.fetch('health', '/metrics');
    return new Map([...body.matchAll(/^([^#\n].*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]));
  }

  /** With PROFILE set, leaves a CPU profile of `work` in .lab/bench.cpuprofile, and the API server's beside it. */
  async profiled(work) {
    if (!process.env.PROFILE) return work();
    await this.pod.signal('SIGHUP');
    await Promise.all([work(), this.profileApiServer()]);
    await this.pod.signal('SIGHUP');
    await until('the profile', () => this.pod.logs().includes('profile written'));
  }

  /** For `go tool pprof`. */
  profileApiServer() {
    const [path, file] = [`/debug/pprof/profile?seconds=${PROFILE_SECONDS}`, join(repository, '.lab/api-server.pprof')];
    return this.lab.run('sh', ['-c', 'kubectl get --raw "$0" > "$1"', path, file]);
  }
}
