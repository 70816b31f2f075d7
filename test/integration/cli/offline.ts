// Runs lint, plan and import in this process.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { vi } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { addOfflineCommands } from '../../../src/cli/offline/commands.ts';

vi.mock('@kubernetes/client-node', () => {
  throw new Error('an offline command has loaded the Kubernetes client');
});

export const objectsIn = (text) => parseAllDocuments(text).map((document) => document.toJS());
export const exampleText = (name) => readFileSync(`examples/${name}.yaml`, 'utf8');
export const example = (name) => objectsIn(exampleText(name));

/** `input` is a list of objects, or a file's content. In the output that file is called app.yaml. */
export async function sluice(command, input, ...flags) {
  const directory = mkdtempSync(join(tmpdir(), 'sluice-offline-'));
  writeFileSync(
    join(directory, 'app.yaml'),
    Array.isArray(input) ? input.map((o) => stringify(o)).join('---\n') : input,
  );
  const spies = [vi.spyOn(console, 'log'), vi.spyOn(console, 'error')].map((spy) => spy.mockImplementation(() => {}));
  const program = new Command();
  addOfflineCommands(program);
  await program.parseAsync([command, '-f', join(directory, 'app.yaml'), ...flags], { from: 'user' }).catch((error) => {
    console.error(`error: ${error.message}`);
    process.exitCode = 1;
  });
  const [stdout, stderr] = spies.map((spy) => spy.mock.calls.join('\n').replaceAll(`${directory}/`, ''));
  const code = process.exitCode ?? 0;
  process.exitCode = undefined;
  for (const spy of spies) spy.mockRestore();
  rmSync(directory, { recursive: true });
  return { code, stdout, stderr };
}

/** As `kubectl get -o yaml` prints them, saved by PowerShell. */
export function exported(objects) {
  const items = objects.map(({ metadata, ...object }) => ({
    ...object,
    metadata: {
      ...metadata,
      annotations: { ...metadata.annotations, 'kubectl.kubernetes.io/last-applied-configuration': '{}' },
      creationTimestamp: null,
      generation: 7,
      resourceVersion: '12',
      uid: 'a-b-c',
    },
    status: { observedGeneration: 7, phase: 'Progressing' },
  }));
  const text = stringify({ apiVersion: 'v1', kind: 'List', items }, { sortMapEntries: true });
  return Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');
}
