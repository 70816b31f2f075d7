import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { Api, KubeObject } from './api.ts';
import { repository } from './paths.ts';
import { skipOrFail } from './skip.ts';
import { until } from './until.ts';

const origins = {
  'gateway-api': 'github.com/kubernetes-sigs/gateway-api v1.5.1, config/crd/standard',
  traefik: 'github.com/traefik/traefik v3.7.1, docs/content/reference/dynamic-configuration',
  istio: 'github.com/istio/api v1.30.3, kubernetes/customresourcedefinitions.gen.yaml',
  kruise: 'github.com/openkruise/kruise v1.9.0, config/crd/bases',
};

export type CrdSet = keyof typeof origins;
export const crdSets = Object.keys(origins) as CrdSet[];

const folderOf = (set: CrdSet) => resolve(repository, process.env.LAB_CRDS ?? '../shared/crds', set);

function filesOf(set: CrdSet): string[] {
  const folder = folderOf(set);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => /\.ya?ml$/.test(name)).map((name) => join(folder, name));
}

export const hasCrds = (set: CrdSet): boolean => filesOf(set).length > 0;

function whereToGet(set: CrdSet): string {
  return `the ${set} CRDs are not in ${folderOf(set)}: get them from ${origins[set]} (LAB_CRDS names the parent folder)`;
}

/** Skips the running test, saying why, unless the CRDs are there. In CI it fails the test instead. */
export function needCrds(skip: (note: string) => void, ...sets: CrdSet[]): void {
  const missing = sets.filter((set) => !hasCrds(set));
  if (missing.length === 0) return;
  skipOrFail(skip, missing.map(whereToGet).join('; '));
}

export async function installCrds(api: Api, set: CrdSet): Promise<void> {
  if (!hasCrds(set)) throw new Error(whereToGet(set));
  const crds: KubeObject[] = filesOf(set)
    .flatMap((file) => [...parseAllDocuments(readFileSync(file, 'utf8'))])
    .map((document) => document.toJS())
    .filter((object) => object?.kind === 'CustomResourceDefinition');
  await Promise.all(crds.map((crd) => api.apply(crd)));
  for (const { spec } of crds) {
    const { name: version } = spec.versions.find((each: KubeObject) => each.storage);
    await until(`${spec.names.kind} to be served`, () => api.list(`${spec.group}/${version}/${spec.names.kind}`));
  }
}
