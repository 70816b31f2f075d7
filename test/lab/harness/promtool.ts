import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { labHome } from './paths.ts';
import { run } from './run.ts';
import { onPath } from './tools.ts';

/**
 * conda-forge's Prometheus has no promtool. Debian's package is unpacked and not installed, since that would
 * start a server. Newer releases of Debian have promtool in a package of its own.
 */
export async function ensurePromtool(): Promise<string> {
  const tools = join(labHome, 'tools');
  const file = join(tools, 'promtool');
  const found = [...onPath('promtool'), file].find((path) => existsSync(path));
  if (found) return found;

  mkdirSync(tools, { recursive: true });
  const cwd = mkdtempSync(join(tools, 'unpacking-'));
  try {
    const download = (name: string) => run('apt-get', ['download', name], { cwd, timeoutMs: 900_000 });
    await download('promtool').catch(() => download('prometheus'));
    await run('dpkg-deb', ['--extract', readdirSync(cwd)[0]!, '.'], { cwd });
    renameSync(join(cwd, 'usr/bin/promtool'), file);
    return file;
  } catch (cause) {
    throw new Error('The tests of the alerts need promtool. Put it on PATH, or on Debian run apt-get update.', {
      cause,
    });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
