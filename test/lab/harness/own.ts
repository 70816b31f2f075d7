// For test/lab/own/*.test.ts: a cluster for one file.
import { afterAll } from 'vitest';
import { testIn } from './fixture.ts';
import { type LabOptions, startLab } from './start.ts';

export * from './index.ts';

/** Await this at the top of the file. The cluster has no Sluice yet, and ends after the file's last test. */
export async function ownLab(options?: LabOptions) {
  const lab = await startLab(options);
  afterAll(() => lab.stop());
  return { lab, test: testIn(lab, 'dispose') };
}
