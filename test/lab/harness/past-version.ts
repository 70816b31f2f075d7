// An earlier Sluice, built from this repository's history.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { labHome, repository } from './paths.ts';
import { run } from './run.ts';
import { skipOrFail } from './skip.ts';

export interface PastVersion {
  /** The file that its pods run. */
  entry: string;
  chart: string;
}

const builds = join(labHome, 'versions');

async function hasCommit(commit: string): Promise<boolean> {
  const { code } = await run('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: repository, allowFailure: true });
  return code === 0;
}

async function build(commit: string, folder: string): Promise<void> {
  mkdirSync(builds, { recursive: true });
  // A build that is interrupted must not be taken for a finished one.
  const draft = mkdtempSync(join(builds, 'draft-'));
  // `npm run` passes its own project on in variables, which only a flag overrules.
  const npm = (...args: string[]) => run('npm', ['--prefix', draft, ...args], { cwd: draft });
  try {
    const archive = join(draft, 'source.tar');
    await run('git', ['archive', '--output', archive, commit], { cwd: repository });
    await run('tar', ['-xf', archive], { cwd: draft });
    rmSync(archive);
    // Its own packages and compiler, from its own lockfile: those of the working tree move on.
    const flags = ['--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'];
    await npm('ci', '--include=dev', ...flags);
    await npm('run', 'build');
    await npm('prune', '--omit=dev', ...flags);
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Builds a commit, once. If the clone lacks it, this skips the running test, saying why, or in CI fails it. */
export async function needVersion(skip: (note: string) => never, commit: string): Promise<PastVersion> {
  const folder = join(builds, commit);
  if (!existsSync(folder)) {
    if (!(await hasCommit(commit))) {
      const remedy = 'run `git fetch --unshallow` in a shallow clone, or else test in a full clone';
      skipOrFail(skip, `commit ${commit} is not in this copy of the repository: ${remedy}`);
    }
    await build(commit, folder);
  }
  return { entry: join(folder, 'dist/cli/main.js'), chart: join(folder, 'charts/sluice') };
}
