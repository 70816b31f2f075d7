import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { cheaperForV8 } from './test/sim/v8-plugin.ts';

/** Groups run in turn. Within one, several files run at once, so that one uses the machine while another waits. */
const OFFLINE = { sequence: { groupOrder: 1 }, maxWorkers: '100%', testTimeout: 30_000 };
const LONG = { sequence: { groupOrder: 2 }, maxWorkers: 4, testTimeout: 300_000, hookTimeout: 180_000 };
// The shared cluster lasts to the end of the run, so its group comes last.
const SHARED = { ...LONG, sequence: { groupOrder: 3 }, maxWorkers: 3, maxConcurrency: 4 };

/** The simulator makes much short-lived garbage, and has so much warm code that inlining it costs more than it saves. */
const SIM_FLAGS = ['--min-semi-space-size=32', '--max-semi-space-size=32', '--no-turbo-inlining'];

/** Long files start first, in this order, or one would run on alone at the end of its group. */
const FIRST = [
  'sim/histories',
  'sim/regressions',
  // These mostly wait, so they run beside the two above.
  'lab/own/leaving',
  'lab/own/availability',
  'lab/own/upgrade',
  'lab/own/sticky',
  'lab/own/',
  'sim/tampering',
  'sim/scenarios',
  'sim/group',
  // This one must begin before another file installs Kruise's CRDs.
  'lab/workloads',
  'lab/gitops',
  'lab/routers',
  'lab/release',
  'lab/checks',
  'lab/holding',
  'lab/staging',
  'lab/blue-green',
  'lab/examples',
];

class LongFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => {
      const index = FIRST.findIndex((start) => moduleId.includes(`/test/${start}`));
      return index < 0 ? FIRST.length : index;
    };
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    reporters: ['default', './test/lab/harness/reporter.ts'],
    sequence: { sequencer: LongFilesFirst },
    projects: [
      { test: { ...OFFLINE, name: 'unit', include: ['test/unit/**/*.test.ts'], isolate: false } },
      { test: { ...OFFLINE, name: 'integration', include: ['test/integration/**/*.test.ts'] } },
      { plugins: [cheaperForV8], test: { ...LONG, name: 'sim', include: ['test/sim/*.test.ts'], execArgv: SIM_FLAGS } },
      {
        test: {
          ...LONG,
          name: 'lab-own',
          include: ['test/lab/own/*.test.ts'],
          globalSetup: 'test/lab/harness/install-once.ts',
        },
      },
      {
        test: {
          ...SHARED,
          name: 'lab',
          include: ['test/lab/*.test.ts'],
          globalSetup: ['test/lab/harness/install-once.ts', 'test/lab/harness/global-setup.ts'],
        },
      },
    ],
  },
});
