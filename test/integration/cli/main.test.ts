import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const MAIN = 'dist/cli/main.js';
const node = (...args) => spawnSync(process.execPath, args, { encoding: 'utf8', env: { KUBECONFIG: 'no-such-file' } });
const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;

test('help does not load the Kubernetes client', () => {
  const hooks = `export const resolve = (name, context, next) =>
    name === '@kubernetes/client-node' ? Promise.reject(new Error('the client was loaded')) : next(name, context)`;
  const guard = asModule(`import { register } from 'node:module'; register(${JSON.stringify(asModule(hooks))})`);
  expect(node('--import', guard, MAIN, '--help')).toMatchObject({ status: 0, stderr: '' });
  expect(node('--import', guard, MAIN, 'list').stderr).toContain('the client was loaded');
});

test.each([
  ['promote web', '"approve" ends this step only, and "promote --full" skips'],
  ['aprove web', 'Did you mean approve?'],
  ['get deployment/web', 'NAME or rollout/NAME'],
  ['-o xml get web', 'json, yaml'],
  ['status web --timeout 5min', 'such as 90s'],
  ['status web --timeout 9999h', 'up to 500h'],
  ['undo web --to-revision 0', 'whole number from 1'],
  ['restart web --max-unavailable 0%', 'from 1% to 100%'],
  ['-n shop --context=live get rollout.rollouts.kruise.io/web', 'no cluster is configured'],
])('sluice %s fails with one line', (line, message) => {
  const { status, stderr } = node(MAIN, ...line.split(' '));
  expect(status).toBe(1);
  expect(stderr).toMatch(/^error: [^\n]+\n$/);
  expect(stderr).toContain(message);
});

test.each([
  ['re', 'retry resume restart'],
  ['set ""', 'image help'],
  ['status web --u', '--until'],
  ['get web -o ""', 'json yaml'],
  ['ls --a', '--all-namespaces'],
])('bash completes sluice %s', (words, completions) => {
  const script = `sluice() { "$0" ${MAIN} "$@"; }; eval "$(sluice completion bash)"
    COMP_WORDS=(sluice ${words}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _sluice; echo "\${COMPREPLY[@]}"`;
  expect(spawnSync('bash', ['-c', script, process.execPath], { encoding: 'utf8' }).stdout).toBe(`${completions}\n`);
});

test('the docs name every command', () => {
  const docs = readFileSync('docs/cli.md', 'utf8');
  const commands = node(MAIN, '__complete', '--', '').stdout.trim().split('\n');
  expect(commands).toContain('undo');
  expect(commands.filter((name) => name !== 'help' && !docs.includes(`\`${name}`))).toEqual([]);
});
