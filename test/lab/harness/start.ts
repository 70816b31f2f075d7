import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { apiServer, apiServerService, type Settings } from './cluster/settings.ts';
import { type CrdSet, hasCrds } from './crds.ts';
import { kubeconfig, selfSigned } from './credentials.ts';
import { listen } from './http.ts';
import { Lab } from './lab.ts';
import { labHome, repository } from './paths.ts';
import { ensureTools, searchPath, type Tools } from './tools.ts';

export interface LabOptions {
  /** The file that Sluice's pods run. The default is this checkout's dist/cli/main.js. */
  entry?: string;
  /** Absolute paths to run in place of `entry`, by the tag of a pod's image. */
  entryByTag?: Record<string, string>;
  /** The API server calls webhooks at their Service's cluster IP and not at an endpoint, so that `steer` applies. */
  webhooksViaClusterIp?: boolean;
  /** The CRDs to install at the start, if LAB_CRDS has them. The default is all but Kruise's. */
  crds?: CrdSet[];
  /** The conda-forge package of the control plane, such as `kubernetes-server=1.30`. */
  server?: string;
  /** The stand-in schedules nothing, for a test that starts the real scheduler. */
  realScheduler?: boolean;
  /** An OIDC provider for the API server to trust. Names come from the claims `email` and `groups`. */
  oidc?: Settings['oidc'];
}

const runsKept = 20;

function makeRunFolder(tools: Tools): string {
  const runs = join(labHome, 'runs');
  fs.mkdirSync(runs, { recursive: true });
  for (const name of fs.readdirSync(runs).sort().slice(0, -runsKept)) {
    // A lab that is still up has its kubeconfig; one that was killed loses it to age.
    const config = fs.statSync(join(runs, name, 'kubeconfig'), { throwIfNoEntry: false });
    if (config && Date.now() - config.mtimeMs < 86_400_000) continue;
    fs.rmSync(join(runs, name), { recursive: true, force: true });
  }
  const folder = fs.mkdtempSync(join(runs, `${new Date().toISOString().replace(/[-:]|\..*/g, '')}-`));
  for (const name of ['pods', 'bin']) fs.mkdirSync(join(folder, name));
  const { kubectl, helm3, helm4 } = tools;
  for (const [name, file] of Object.entries({ kubectl, helm3, helm4, helm: helm4 })) {
    fs.symlinkSync(file, join(folder, 'bin', name));
  }
  return folder;
}

function spawnCluster(logFile: string): ChildProcess {
  const asRoot = process.getuid?.() === 0 ? [] : ['--user', '--map-root-user'];
  const namespaces = [...asRoot, '--net', '--pid', '--mount-proc', '--fork', '--kill-child'];
  const main = [process.execPath, '--import', 'tsx', join(repository, 'test/lab/harness/cluster/main.ts')];
  const log = fs.openSync(logFile, 'a');
  const child = spawn('unshare', [...namespaces, ...main], {
    cwd: repository,
    // tsx keeps its cache by user id, and in a user namespace everyone is root.
    env: { PATH: searchPath, LAB_CRDS: process.env.LAB_CRDS, PROFILE: process.env.PROFILE, TSX_DISABLE_CACHE: '1' },
    stdio: ['ignore', log, log, 'ipc'],
    // Ctrl-C is for the starter, which may want the cluster while it winds up.
    detached: true,
  });
  fs.closeSync(log);
  return child;
}

/** Opens a port on the machine's loopback whose connections the cluster accepts. */
async function openDoor(cluster: ChildProcess, door: string): Promise<number> {
  const server = createServer();
  const port = await listen(server, '127.0.0.1');
  await new Promise((sent) => cluster.send({ door }, server, sent));
  server.close();
  return port;
}

function startFailure(logFile: string): Error {
  const log = fs.readFileSync(logFile, 'utf8');
  const remedy = log.startsWith('unshare:') ? 'It needs root, or a kernel that allows user namespaces.\n' : '';
  return new Error(`The lab did not start. ${remedy}${logFile}:\n${log}`);
}

/** Starts a cluster with no Sluice in it. It ends at `stop()`, or with this process. */
export async function startLab(options: LabOptions = {}): Promise<Lab> {
  const { entry = join(repository, 'dist/cli/main.js'), crds = ['gateway-api', 'traefik', 'istio'] } = options;
  const { entryByTag = {}, webhooksViaClusterIp = false, realScheduler = false } = options;
  const tools = await ensureTools(options.server);
  const folder = makeRunFolder(tools);
  const logFile = join(folder, 'lab.log');
  const cluster = spawnCluster(logFile);
  const ended = once(cluster, 'exit');
  const nextMessage = async () => {
    const hasEnded = await Promise.race([once(cluster, 'message').then(() => false), ended.then(() => true)]);
    if (hasEnded) throw startFailure(logFile);
  };

  const token = randomBytes(24).toString('hex');
  const tls = selfSigned(['127.0.0.1', apiServer.host, apiServerService]);
  await nextMessage();
  const api = { url: `https://127.0.0.1:${await openDoor(cluster, 'api')}`, ca: tls.cert, token };
  const url = `http://127.0.0.1:${await openDoor(cluster, 'traefik')}`;
  const controlUrl = `http://127.0.0.1:${await openDoor(cluster, 'control')}`;
  fs.writeFileSync(join(folder, 'kubeconfig'), kubeconfig(api), { mode: 0o600 });
  const settings: Settings = {
    folder,
    tools,
    entry: resolve(entry),
    entryByTag,
    webhooksViaClusterIp,
    realScheduler,
    oidc: options.oidc,
    crds: crds.filter(hasCrds),
    token,
    tls,
  };
  cluster.send({ settings });
  await nextMessage();

  return new Lab({ folder, api, url, controlUrl, pid: cluster.pid! }, async () => {
    if (cluster.connected) cluster.disconnect();
    await ended;
    for (const name of ['kubeconfig', 'cache']) fs.rmSync(join(folder, name), { recursive: true, force: true });
  });
}
