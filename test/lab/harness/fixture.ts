import { test } from 'vitest';
import type { Lab } from './lab.ts';
import type { Namespace } from './namespace.ts';

/** vitest's `test`, with a fresh namespace as `ns`. */
export function testIn(lab: Lab, ending: 'dispose' | 'retire') {
  return test.extend<{ ns: Namespace }>({
    ns: async ({ task }, use) => {
      const ns = await lab.namespace();
      await use(ns);
      const [failure] = task.result?.errors ?? [];
      if (failure) {
        const state = failure.message.includes(`Namespace ${ns.name}:`) ? '' : `${await ns.describe()}\n`;
        console.error(`"${task.name}" failed. Logs are in ${lab.folder}\n${state}${lab.sluiceLogs(ns.name)}`);
      }
      await ns[ending]();
    },
  });
}
