// Builds the Dockerfile with no daemon and no image registry, on a base made of the Node that runs this.
import { cpSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../lab/harness/run.ts';

export interface Image {
  user: string;
  /** As an OCI image has it: the user, the entry point and the environment. */
  config: object;
  /** The container's root folder. */
  root: string;
  /** The command line that runs the entry point. `options` are for `buildah run`. */
  command: (...options: string[]) => string[];
  /** The same for another program. */
  exec: (...words: string[]) => string[];
}

const line = async (program: string, ...args: string[]) =>
  (await run(program, args, { timeoutMs: 600_000 })).stdout.trim();
const which = (program: string) => line('sh', '-c', 'command -v "$0"', program);

/** It has no folder that others may write, so for the image's user the whole root is read-only. */
async function writeBase(context: string): Promise<void> {
  const root = join(context, 'root');
  const copy = (from: string, to = from) => cpSync(realpathSync(from), join(root, to), { recursive: true });
  const node = realpathSync(process.execPath);

  for (const program of ['/bin/sh', '/usr/bin/env', '/usr/bin/find', '/usr/bin/tail', node]) {
    copy(program);
    for (const [library] of (await line('ldd', program)).matchAll(/\/\S+/g)) copy(library);
  }
  copy(join(realpathSync(await which('npm')), '../..'), '/opt/npm');
  for (const folder of ['opt/bin', 'tmp', 'etc']) mkdirSync(join(root, folder), { recursive: true });
  symlinkSync(node, join(root, 'opt/bin/node'));
  symlinkSync('/opt/npm/bin/npm-cli.js', join(root, 'opt/bin/npm'));
  writeFileSync(join(root, 'etc/passwd'), 'root:x:0:0::/root:/bin/sh\n');
  // The packages come from this machine's npm cache, which knows them by their registry.
  const registry = await line('npm', 'config', 'get', 'registry');
  const env = `PATH=/opt/bin:/bin:/usr/bin npm_config_offline=true npm_config_cache=/cache npm_config_registry=${registry}`;
  writeFileSync(join(context, 'Dockerfile'), `FROM scratch\nCOPY root/ /\nENV ${env}\n`);
}

/** All of buildah's state is kept in `folder`. */
export async function buildImage(source: string, folder: string): Promise<Image> {
  const storage = ['--root', join(folder, 'storage'), '--runroot', join(folder, 'run'), '--storage-driver', 'vfs'];
  const buildah = (...args: string[]) => line('buildah', ...storage, ...args);
  const build = (...args: string[]) => buildah('bud', '--isolation', 'chroot', '--pull-never', ...args);
  await writeBase(join(folder, 'base'));
  await build('--tag', 'localhost/base', join(folder, 'base'));
  const cache = `${await line('npm', 'config', 'get', 'cache')}:/cache`;
  await build('--tag', 'localhost/sluice', '--build-arg', 'BASE=localhost/base', '--volume', cache, source);

  const { config } = JSON.parse(await buildah('inspect', '--type', 'image', 'localhost/sluice')).OCIv1;
  const { User, Entrypoint } = config;
  const container = await buildah('from', '--pull-never', 'localhost/sluice');
  const start = ['buildah', ...storage, 'run', '--isolation', 'chroot'];
  return {
    user: User,
    config,
    root: await buildah('mount', container),
    // `buildah run` ignores the entry point.
    command: (...options) => [...start, ...options, container, '--', ...Entrypoint],
    exec: (...words) => [...start, container, '--', ...words],
  };
}
