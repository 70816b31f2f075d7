// Installs the lab's programs ahead of the tests, and prints where they are.
import { ensurePromtool } from './promtool.ts';
import { ensureTools } from './tools.ts';

for (const [tool, file] of Object.entries(await ensureTools())) console.log(`${tool}: ${file}`);
console.log(`promtool: ${await ensurePromtool()}`);
