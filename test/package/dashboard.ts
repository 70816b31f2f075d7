import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { expect, type TestContext } from 'vitest';
import { openBrowser } from '../integration/dashboard/browser.ts';

/** Starts a dashboard, and expects a browser to load all its files and to show the Rollout `web`. */
export async function expectDashboard(context: TestContext, [program, ...args]: string[], env: NodeJS.ProcessEnv) {
  const { page, faults } = await openBrowser(context);
  // Only a shared dashboard has sessions.
  const isWell = (response) => response.ok() || response.url().endsWith('/api/session');
  page.on('response', (response) => isWell(response) || faults.push(`${response.status()} ${response.url()}`));
  const dashboard = spawn(program, [...args, 'dashboard', '--port', '0'], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  try {
    const { value: line } = await createInterface(dashboard.stdout)[Symbol.asyncIterator]().next();
    expect(line).toContain('http://127.0.0.1:');
    await page.goto(/http\S+/.exec(line)[0]);
    await page.getByRole('link', { name: 'web' }).first().waitFor();
    expect(faults).toEqual([]);
  } finally {
    dashboard.kill();
  }
}
