// `npm run sim`: plays many histories, or one as a trace.
import { parseArgs } from 'node:util';
import { EXEMPTIONS } from './checkers/index.ts';
import { historyOf, play, shrink } from './history.ts';

const { values } = parseArgs({
  options: {
    runs: { type: 'string', default: '2000' },
    from: { type: 'string', default: '1' },
    seed: { type: 'string' },
    shrink: { type: 'boolean' },
    digests: { type: 'boolean' },
  },
});

// A trace is often piped into `head`.
process.stdout.on('error', () => process.exit());

function wholeNumber(option) {
  if (/^\d{1,9}$/.test(values[option])) return Number(values[option]);
  console.error(`--${option} takes a whole number, not "${values[option]}"`);
  return process.exit(2);
}

async function replay(seed) {
  const history = (values.shrink && (await shrink(seed))) || historyOf(seed);
  console.log(JSON.stringify(history));
  await play(history, console.log).then(
    () => console.log('Every promise held.'),
    (error) => {
      console.log(
        error.stack
          .split('\n')
          .slice(0, error.constructor.name === 'BrokenPromise' ? 1 : 8)
          .join('\n'),
      );
      process.exitCode = 1;
    },
  );
}

async function playMany(from, runs) {
  let [played, failed, passes] = [0, 0, 0];
  const excused = new Map(EXEMPTIONS.map((name) => [name, 0]));
  for (let seed = from; seed < from + runs; seed++) {
    const history = historyOf(seed);
    const { kind, style, routing } = history.setup;
    await play(history).then(
      (sim) => {
        passes += sim.sluice.passes;
        if (values.digests) console.log(`digest ${seed} ${sim.fingerprint.digest('hex').slice(0, 16)}`);
        for (const name of sim.excused) excused.set(name, excused.get(name) + 1);
      },
      ({ message }) => (
        failed++,
        console.log(`seed ${seed} (${kind}, ${style}, ${routing}): ${message.slice(0, 300)}`)
      ),
    );
    if (++played % 1000 === 0) console.log(`${played} histories so far, ${failed} failed`);
  }
  console.log('Histories that needed an exemption:');
  for (const [name, count] of excused) console.log(`${String(count).padStart(8)}  ${name}`);
  const seconds = (process.cpuUsage().user / 1e6).toFixed(0);
  console.log(`${played} histories, ${passes} passes, ${seconds} s of processor time: ${failed} failed`);
  if (failed > 0) console.log('To see one: npm run sim -- --seed SEED --shrink');
  process.exitCode = failed > 0 ? 1 : 0;
}

await (values.seed === undefined ? playMany(wholeNumber('from'), wholeNumber('runs')) : replay(wholeNumber('seed')));
