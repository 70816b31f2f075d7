import { accessSync, constants, rmSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { labHome } from './paths.ts';
import { run } from './run.ts';

export const kubernetesServer = 'kubernetes-server=1.34';

const condaPackages = {
  etcd: 'etcd=3',
  'kube-apiserver': kubernetesServer,
  'kube-controller-manager': kubernetesServer,
  kubectl: 'kubernetes-client=1.34',
  traefik: 'traefik=3.7',
  prometheus: 'prometheus',
  helm3: 'kubernetes-helm=3',
  helm4: 'kubernetes-helm=4',
};

const systemPackages = {
  ip: 'iproute2',
  unshare: 'util-linux',
  nsenter: 'util-linux',
  mount: 'mount',
  chroot: 'coreutils',
};

type Tool = keyof typeof condaPackages;
export type Tools = Record<Tool, string>;

/** An ordinary user's PATH often lacks the folders of `ip` and `chroot`. */
export const searchPath = [process.env.PATH, '/usr/sbin', '/sbin'].join(delimiter);

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function onPath(program: string): string[] {
  return searchPath
    .split(delimiter)
    .map((folder) => resolve(folder, program))
    .filter(isExecutable);
}

async function findOnPath(tool: Tool): Promise<string | undefined> {
  if (!tool.startsWith('helm')) return onPath(tool)[0];
  for (const helm of [...onPath(tool), ...onPath('helm')]) {
    const { stdout } = await run(helm, ['version', '--short'], { allowFailure: true });
    if (stdout.startsWith(`v${tool.at(-1)}.`)) return helm;
  }
  return undefined;
}

/** Each package has a prefix of its own, since the two Helms have one file name. */
export async function findOrInstall(tool: string, spec: string): Promise<string> {
  const prefix = join(labHome, 'tools', spec.replace('=', '-'));
  const file = join(prefix, 'bin', tool.replace(/\d$/, ''));
  if (isExecutable(file)) return file;

  const [installer] = ['micromamba', 'mamba', 'conda'].flatMap(onPath);
  if (!installer) {
    throw new Error(
      `The lab needs ${tool} (conda-forge package ${spec}). Put it on PATH, or install micromamba, mamba or conda ` +
        `(https://mamba.readthedocs.io) and the lab will fetch it into ${labHome}.`,
    );
  }
  console.error(`Installing ${spec} from conda-forge into ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  await run(installer, [...args, spec], { timeoutMs: 900_000 });
  return file;
}

export async function ensureTool(tool: Tool): Promise<string> {
  return (await findOnPath(tool)) ?? findOrInstall(tool, condaPackages[tool]);
}

/** Finds the lab's programs on PATH, and installs those that are not there. `server` is another package for the control plane. */
export async function ensureTools(server?: string): Promise<Tools> {
  if (process.platform !== 'linux') throw new Error('The lab is made of Linux namespaces. Run it in a Linux VM.');
  for (const [program, systemPackage] of Object.entries(systemPackages)) {
    if (onPath(program).length === 0) throw new Error(`The lab needs ${program}. Install ${systemPackage}.`);
  }
  const tools = {} as Tools;
  for (const tool of Object.keys(condaPackages) as Tool[]) {
    if (server && tool.startsWith('kube-')) tools[tool] = await findOrInstall(tool, server);
    else tools[tool] = await ensureTool(tool);
  }
  return tools;
}
