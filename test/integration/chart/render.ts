// The chart, rendered with no cluster, as a GitOps tool does it.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { run } from '../../lab/harness/run.ts';
import { ensureTool } from '../../lab/harness/tools.ts';

export function tempFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export async function render(values: object, chart = 'charts/sluice') {
  const args = ['template', 'sluice', chart, '-n', 'sluice-system', '--kube-version', '1.34.0', '-f', '-'];
  const { stdout } = await run(await ensureTool('helm4'), args, { input: JSON.stringify(values) });
  return parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
}

/** The chart as `helm upgrade --reuse-values` sees it when the installed one did not have these values. */
export function chartWithout(...keys: string[]): string {
  const chart = tempFolder();
  cpSync('charts/sluice', chart, { recursive: true });
  const values = parse(readFileSync(join(chart, 'values.yaml'), 'utf8'));
  for (const key of keys) delete values[key];
  writeFileSync(join(chart, 'values.yaml'), stringify(values));
  return chart;
}
