// For test/lab/*.test.ts: the cluster that those files share, with Sluice installed.
import { inject, vi } from 'vitest';
import { testIn } from './fixture.ts';
import { httpRequest } from './http.ts';
import { Lab } from './lab.ts';

export * from './index.ts';

// vitest ignores `sequence.concurrent` in a project's configuration, so each file gets it here.
const sequence = { concurrent: true, hooks: 'stack' as const };
vi.setConfig({ sequence });

const { status, body } = await httpRequest(inject('sharedLabUrl'), { timeoutMs: 1_800_000 });
if (status !== 200) throw new Error(body);

export const lab = new Lab(JSON.parse(body), () => {
  throw new Error('Other files need the shared lab. A test that ends its lab belongs in test/lab/own/.');
});
export const test = testIn(lab, 'retire');
