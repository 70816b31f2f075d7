/** `npm run bench [measure...]`. Each measure has a lab of its own. docs/performance.md explains the figures. */
import { cpus } from 'node:os';
import { join } from 'node:path';
import { repository, startLab } from '../lab/harness/index.ts';
import { config } from './config.ts';
import { creation } from './creation.ts';
import { floor } from './floor.ts';
import { governance } from './governance.ts';
import { reaction } from './reaction.ts';
import { burst, churn, release, variants } from './releases.ts';
import { pods, scale } from './scale.ts';

const MEASURES = { release, variants, burst, floor, reaction, creation, scale, pods, config, governance, churn };

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(MEASURES, name));
if (unknown) {
  console.error(`There is no measure "${unknown}". Choose from: ${Object.keys(MEASURES).join(', ')}.`);
  process.exit(2);
}

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
for (const name of asked.length > 0 ? asked : Object.keys(MEASURES)) {
  const crds = name === 'reaction' ? ['gateway-api'] : [];
  const lab = await startLab({ entry: join(repository, 'test/bench/pod/main.js'), crds });
  console.log(`\n${name} (logs in ${lab.folder})`);
  try {
    await MEASURES[name](lab);
  } finally {
    await lab.stop();
  }
}
// The watches would keep trying to reconnect.
process.exit();
