/** Prints the tables of docs/performance.md: `compare` beside fixed thresholds, on the same seeded traffic. */
import { simulateLatency } from '../sim/check-latency.ts';
import { simulate, type Scenario } from '../sim/check-traffic.ts';

const RUNS = 2000;
const THRESHOLDS = [undefined, '2%', '5%'];

type Result = ReturnType<typeof simulate>;
const percent = (share: number) => `${(100 * share).toFixed(2)}%`;
const count = (requests: number) => (Number.isFinite(requests) ? String(requests) : 'never');

function table(title: string, scenarios: Record<string, Scenario>, cell: (result: Result) => string) {
  console.log(`\n| ${title} | \`compare\` | \`max: 2%\` | \`max: 5%\` |\n| --- | --- | --- | --- |`);
  for (const [name, scenario] of Object.entries(scenarios)) {
    console.log(`| ${name} | ${THRESHOLDS.map((max) => cell(simulate(scenario, RUNS, max))).join(' | ')} |`);
  }
}

const healthy: Record<string, Scenario> = {
  Steady: {},
  'Bursts that hit both sides': { bursts: 'both' },
  'Bursts on each side separately': { bursts: 'either' },
  'Bursts on the candidate only': { bursts: 'candidate' },
};
const worse: Record<string, Scenario> = {
  '5%': { candidate: () => 0.05 },
  '5%, bursts on each side separately': { candidate: () => 0.05, bursts: 'either' },
  '100%': { candidate: () => 1 },
  '2%, with 1,000 requests a sample': { candidate: () => 0.02, requestsPerLook: 1000 },
};

table('Healthy candidate: runs aborted', healthy, ({ failed }) => percent(failed.share));
table(
  'Healthy candidate: requests until it passes',
  { Steady: {}, 'Bursts on each side separately': { bursts: 'either' } },
  ({ passed }) => `${count(passed.median)} (${count(passed.p95)})`,
);
table(
  'Worse candidate: requests until it fails',
  worse,
  ({ failed }) => `${count(failed.median)} (${count(failed.p95)})`,
);
table('Worse candidate: runs that passed first', worse, ({ passed }) => percent(passed.share));

console.log(
  '\n| Candidate | Runs that fail | Requests until it fails | Runs that pass | Requests until it passes |\n| --- | --- | --- | --- | --- |',
);
const latencies = {
  Equal: {},
  'Equal, bursts that hit both sides': { bursts: 'both' },
  'Equal, bursts on each side separately': { bursts: 'either' },
  'Equal, bursts on the candidate only': { bursts: 'candidate' },
  '50% slower': { slower: 1.5 },
  '50% slower, with a p95 of five times the median': { slower: 1.5, spread: 5 },
};
for (const [name, scenario] of Object.entries(latencies)) {
  const { failed, passed } = simulateLatency(scenario, RUNS);
  const cells = [failed, passed].flatMap(({ share, median, p95 }) => [
    percent(share),
    `${count(median)} (${count(p95)})`,
  ]);
  console.log(`| ${name} | ${cells.join(' | ')} |`);
}
