import { chmodSync, readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findHelm } from '../../../src/migrate/helm.ts';
import { tempFile } from '../kube/mock-server.ts';

/** A program that gives this version, and otherwise notes its arguments and the context in its environment. */
function helmOfVersion(version) {
  const program = tempFile(
    `#!/bin/sh\n[ "$1" = version ] && echo ${version} && exit\nprintf '%s\\n' "$@" "env:$HELM_KUBECONTEXT" > "$0.call"`,
  );
  chmodSync(program, 0o700);
  return { program, valueFiles: [], settings: [] };
}

test('a Helm that is missing or too old is named, with the remedy', async () => {
  await expect(findHelm(helmOfVersion('v3.18.6'))).rejects.toThrow(/needs Helm 3\.19 .*v3\.18\.6.* --helm$/);
  const missing = { ...helmOfVersion('v4.0.0'), program: '/no/helm' };
  await expect(findHelm(missing)).rejects.toThrow(/no program \/no\/helm; install Helm/);
});

test('Helm gets the values word for word, and the cluster that the command has looked at', async () => {
  vi.stubEnv('HELM_KUBECONTEXT', 'another');
  onTestFinished(() => void vi.unstubAllEnvs());
  const given = { valueFiles: ['my values.yaml'], settings: ['a=$(b) c'], kubeconfig: 'config', context: 'live' };
  const options = { ...helmOfVersion('v3.19.0'), ...given };
  await (await findHelm(options)).install('home');
  expect(readFileSync(`${options.program}.call`, 'utf8').trim().split('\n').slice(4)).toEqual([
    '--namespace=home',
    '--values=my values.yaml',
    '--set=a=$(b) c',
    '--kubeconfig=config',
    '--kube-context=live',
    '--take-ownership',
    'env:',
  ]);
});
