// What the benchmark's pods run: a baseline, or Sluice with a way to collect garbage and to be profiled.
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { setFlagsFromString, writeHeapSnapshot } from 'node:v8';
import { runInNewContext } from 'node:vm';

process.on('SIGUSR2', () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  // What a weak reference held goes only in the second round.
  collect();
  collect();
  console.log(`live heap: ${process.memoryUsage().heapUsed}`);
});

process.on('SIGWINCH', () => {
  writeHeapSnapshot(fileURLToPath(new URL('../../../.lab/bench.heapsnapshot', import.meta.url)));
  console.log('snapshot written');
});

process.once('SIGHUP', async () => {
  const { Session } = await import('node:inspector/promises');
  const session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.start');
  process.once('SIGHUP', async () => {
    const { profile } = await session.post('Profiler.stop');
    writeFileSync(new URL('../../../.lab/bench.cpuprofile', import.meta.url), JSON.stringify(profile));
    console.log('profile written');
  });
});

const baselines = { 'bare-loop': './bare-loop.js', 'idle-webhook': './idle-webhook.js' };
await import(baselines[process.argv[2]] ?? '../../../.bundle/cli/main.js');
