/** The copy that is saved before a move. It has no Secret, but the values of Kruise's release may be private. */
import { mkdir, mkdtemp, rename, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { GROUP } from '../api/keys.ts';
import { messageOf } from '../kube/errors.ts';
import type { KubeObject } from '../kube/objects.ts';
import { toYaml } from '../manifests/manifests.ts';
import { RETIRED_CRDS, storedKind, VALIDATING, type Installation } from './installation.ts';
import type { Survey } from './surroundings.ts';
import type { Cluster } from './survey.ts';

const UNFINISHED = '.unfinished-';

/** The text of each file, by its name. */
export async function readCopy(
  cluster: Cluster,
  kruise: Installation,
  survey: Survey,
): Promise<Record<string, string>> {
  const { mutating, parts, release } = kruise;
  const crds = survey.crds.filter(({ spec }) => spec.group === GROUP);
  const retired = crds.filter(({ metadata }) => RETIRED_CRDS.includes(metadata.name));
  const records = await Promise.all(retired.map((crd) => cluster.list(storedKind(crd))));
  const installed = [...crds, mutating, await cluster.get(VALIDATING), ...parts, ...records.flat()];
  const origin = `# Of the release ${release?.name} in the namespace ${release?.namespace}, with chart version ${release?.chart?.version}.`;
  return {
    'rollouts.yaml': listOf([...survey.trafficRoutings, ...survey.rollouts]),
    'workloads-and-routes.yaml': listOf(survey.objects),
    ...(survey.scripts && { 'scripts.yaml': listOf([survey.scripts]) }),
    'kruise.yaml': listOf(installed.filter((each) => each !== undefined).filter(({ kind }) => kind !== 'Secret')),
    ...(release?.values && { 'kruise-values.yaml': `${origin}\n${toYaml(release.values)}\n` }),
  };
}

function listOf(objects: KubeObject[]): string {
  const items = objects.map((object) => ({ ...object, metadata: { ...object.metadata, managedFields: undefined } }));
  return `${toYaml({ apiVersion: 'v1', kind: 'List', items })}\n`;
}

/** Gives the new folder, which only its owner may read. It has its name only once it is whole. */
export async function saveCopy(parent: string, files: Record<string, string>): Promise<string> {
  try {
    await mkdir(parent, { recursive: true });
    const draft = await mkdtemp(join(parent, UNFINISHED));
    for (const [name, text] of Object.entries(files)) await writeFile(join(draft, name), text, { flush: true });
    const folder = resolve(parent, `kruise-rollout-${new Date().toISOString().replace(/[-:]/g, '')}`);
    await rename(draft, folder);
    return folder;
  } catch (error) {
    throw new Error(`cannot save the copy (${messageOf(error)}); name another folder with --copy-to`);
  }
}
