// Every YAML block in the manual is checked. A part of a Rollout is linted inside a whole one.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { parseCatalog } from '../../../src/validation/catalog.ts';
import { sluice } from '../cli/offline.ts';
import { blocksIn, pages, textOf } from './pages.ts';

const chartSchema = JSON.parse(readFileSync('charts/sluice/values.schema.json', 'utf8'));
const steps = [{ replicas: 1 }];

/** Blocks in other formats. The tests of `import` and `lua` run the first two. */
const OTHERS = [/\bsetWeight:/, /^stableService:/, /^cases:/m, /^apiVersion: cert-manager\.io/];

function asRollout(part) {
  if (Array.isArray(part)) return asRollout(part[0].service ? { trafficRoutings: part } : { checks: part });
  if (part.trafficRoutings) return asRollout({ canary: { steps, ...part } });
  if (part.canary || part.blueGreen) return asRollout({ strategy: part });
  if (!part.spec && !part.metadata) return asRollout({ spec: part });
  return {
    apiVersion: 'rollouts.kruise.io/v1beta1',
    kind: 'Rollout',
    ...part,
    metadata: { name: 'web', ...part.metadata },
    spec: {
      workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
      ...part.spec,
      strategy: part.spec?.strategy ?? { canary: { steps } },
    },
  };
}

function valuesProblems(values): string[] {
  const { error } = z.fromJSONSchema(chartSchema).safeParse(values);
  return [...(error ? [z.prettifyError(error)] : []), ...parseCatalog(JSON.stringify(values)).problems];
}

async function problemsOf(block: string): Promise<string[]> {
  const value = parse(block);
  if (OTHERS.some((pattern) => pattern.test(block))) return [];
  if (Object.keys(value).some((key) => key in chartSchema.properties)) return valuesProblems(value);
  const { stdout, stderr } = await sluice(
    'lint',
    value.kind && (value.spec.strategy || value.kind !== 'Rollout') ? block : [asRollout(value)],
    '-o',
    'json',
  );
  if (stderr) return [stderr];
  // The objects that a Rollout names are not in the block, which is a warning.
  return JSON.parse(stdout).findings.flatMap(({ severity, message }) => (severity === 'error' ? message : []));
}

const blocks = pages.flatMap((page) =>
  blocksIn(textOf(page), 'yaml').map(({ line, block }) => [`${page}:${line}`, block]),
);

test.each(blocks)('the YAML at %s is valid', async (_place, block) => {
  expect(await problemsOf(block)).toEqual([]);
});

test.each([
  ['README.md', 'traffic: 20%', 'trafic: 20%', /trafic: unknown field/],
  ['README.md', 'workloadRef:', 'workload:', /workload: unknown field/],
  ['docs/strategies.md', 'matchedTraffic: 50%', 'matchedTraffic: 150%', /matchedTraffic/],
  ['docs/each-router.md', 'classType: aws-alb', 'class: aws-alb', /class: unknown field/],
  ['docs/checks.md', 'timeZone: Europe/Kyiv', 'timeZone: Europe/Atlantis', /timeZone/],
  ['docs/sources.md', 'type: slack', 'typ: slack', /notifiers\.team-chat/],
  ['docs/lua.md', 'extraRules:', 'rules:', /rules/],
])('a slip in %s is found: %s as %s', async (page, right, wrong, problem) => {
  const { block } = blocksIn(textOf(page), 'yaml').find((each) => each.block.includes(right));
  expect((await problemsOf(block.replace(right, wrong))).join('\n')).toMatch(problem);
});
