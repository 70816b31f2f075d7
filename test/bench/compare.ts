/** Prints the tables of docs/checks.md: `compare` beside fixed thresholds, on the same seeded traffic. */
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
