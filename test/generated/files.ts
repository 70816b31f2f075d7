// Files that are made from the source. `npm run generate` writes them, and a test fails when one is stale.
import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { freezeCrd, policyCrd, rolloutCrd, sharedRouteCrd } from '../../src/validation/crd.ts';
import { kindTemplates } from './kinds.ts';
import { reference } from './reference.ts';
import { routerTable } from './routers.ts';
import { valuesPage } from './values.ts';

const VALUES = 'charts/sluice/values.yaml';
const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const madeFrom = (source: string) => `Made from ${source} by \`npm run generate\`.`;

const asYaml = (crd) => `# ${madeFrom('src/api')}\n${stringify(crd, { lineWidth: 0, aliasDuplicateObjects: false })}`;

export function generatedFiles() {
  const crd = rolloutCrd();
  const fields = crd.spec.versions.find(({ storage }) => storage).schema.openAPIV3Schema.properties;
  return {
    'charts/sluice/files/crd.yaml': asYaml(crd),
    'charts/sluice/files/policy-crd.yaml': asYaml(policyCrd()),
    'charts/sluice/files/freeze-crd.yaml': asYaml(freezeCrd()),
    'charts/sluice/files/trafficrouting-crd.yaml': asYaml(sharedRouteCrd()),
    'charts/sluice/templates/_kinds.tpl': `{{/* ${madeFrom('src/workloads/kinds.ts')} */}}\n\n${kindTemplates()}`,
    'docs/reference.md': `<!-- ${madeFrom('src/api')} -->\n\n${reference(fields)}`,
    'docs/routers.md': read('docs/routers.md').replace(/^\| Router \| Smallest.*\n(\|.*\n)*/m, routerTable),
    'docs/values.md': `<!-- ${madeFrom(VALUES)} -->\n\n${valuesPage(read(VALUES))}`,
  };
}
