import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';

const sluice = (...args) => spawnSync(process.execPath, ['dist/cli/main.js', ...args], { encoding: 'utf8' });

test('the command and the chart have the version of the package', () => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(sluice('--version').stdout).toBe(`${version}\n`);
  expect(parse(readFileSync('charts/sluice/Chart.yaml', 'utf8'))).toMatchObject({ version, appVersion: version });
});

test.each([
  ['--webhook-port=70000', 'from 1 to 65535'],
  ['--watch-namespaces=shop,No', '"No" is not a namespace'],
  ['--metrics-address=8080', 'Give host:port'],
  ['--lease-seconds=5', 'must be less than'],
  ['--context=any', 'cannot read the kubeconfig'],
])('controller %s fails with one line', (flag, message) => {
  const { status, stderr } = sluice('controller', '--kubeconfig=no-such-file', flag);
  expect(status).toBe(1);
  expect(stderr).toMatch(/^error: [^\n]+\n$/);
  expect(stderr).toContain(message);
});
