/** What lint, plan and import print, and how they exit. */
import { readFile, writeFile } from 'node:fs/promises';
import { escapeControls } from '../../api/text.ts';
import { importAll } from '../../importer/import.ts';
import { messageOf } from '../../kube/errors.ts';
import { lint } from '../../lint/lint.ts';
import { describeFinding, hasErrors } from '../../manifests/findings.ts';
import { readManifests, toYaml } from '../../manifests/manifests.ts';
import { planAll } from '../../rehearsal/rehearse.ts';
import { describeTerms } from '../terms.ts';
import { describePlan } from './describe-plan.ts';

export interface Options {
  filename: string[];
  output?: 'json' | 'yaml';
  replicas?: number;
  from?: string[];
  force?: boolean;
  valuesTo?: string;
}

export async function runLint({ filename, output }: Options): Promise<void> {
  const { findings, subjects } = await lint(await readManifests(filename));
  const governed = subjects.flatMap(({ rollout, policy }) =>
    policy ? { rollout: rollout.object.metadata.name, policy } : [],
  );
  const verdict = findings.map(describeFinding).join('\n') || 'no problems found';
  if (output) print('log', JSON.stringify({ findings, policies: governed.length > 0 ? governed : undefined }, null, 2));
  else print('log', [...governed.map(({ rollout, policy }) => describeTerms(rollout, policy)), verdict].join('\n\n'));
  if (hasErrors(findings)) process.exitCode = 1;
}

export async function runPlan({ filename, output, replicas, from }: Options): Promise<void> {
  const { findings, plans } = await planAll(
    await readManifests(filename),
    replicas,
    from && (await readManifests(from)),
  );
  for (const finding of findings) print('error', describeFinding(finding));
  if (hasErrors(findings)) process.exitCode = 1;
  else if (output) print('log', output === 'json' ? JSON.stringify({ plans }, null, 2) : toYaml({ plans }));
  else print('log', plans.map(describePlan).join('\n\n'));
}

export async function runImport({ filename, force, valuesTo }: Options): Promise<void> {
  const { findings, objects, values } = await importAll(await readManifests(filename));
  for (const finding of findings) print('error', describeFinding(finding));
  if (objects.length === 0) throw new Error('nothing was imported; correct the manifests');
  // Nothing is printed, so that a pipe to kubectl cannot apply a release that has lost a safeguard.
  if (hasErrors(findings) && !force) throw new Error('nothing was imported; deal with each error, or add --force');
  if (valuesTo !== undefined) await writeValues(valuesTo, `${escapeControls(toYaml(values ?? {}))}\n`);
  else if (values) print('error', `# The checks need these values in Sluice's chart.\n${toYaml(values)}`);
  print('log', objects.map(toYaml).join('\n---\n'));
}

/** The file may be the user's own values, or ours with the blanks filled in. */
async function writeValues(file: string, text: string): Promise<void> {
  try {
    await writeFile(file, text, { flag: 'wx' });
  } catch (error) {
    const exists = (error as NodeJS.ErrnoException).code === 'EEXIST';
    if (exists && (await readFile(file, 'utf8')) === text) return;
    const cause = exists ? 'it has other contents; delete it, or name another file' : messageOf(error);
    throw new Error(`nothing was imported, since ${file} cannot be written: ${cause}`, { cause: error });
  }
}

function print(channel: 'log' | 'error', text: string): void {
  console[channel](escapeControls(text));
}
