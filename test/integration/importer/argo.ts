// Argo's manifests, and the import of them.
import { expect } from 'vitest';
import { parse } from 'yaml';
import { metricSourceSchema } from '../../../src/api/catalog.ts';
import { example, objectsIn, sluice } from '../cli/offline.ts';

export const [
  {
    spec: { selector, template },
  },
  stable,
  ingress,
] = example('canary');
export const object = (apiVersion, kind, name, spec) => ({ apiVersion, kind, metadata: { name }, spec });
export const service = (name) => ({ ...stable, metadata: { name } });
export const argo = (strategy, spec = {}) =>
  object('argoproj.io/v1alpha1', 'Rollout', 'web', { replicas: 5, selector, template, strategy, ...spec });
export const routed = (trafficRouting, steps, more = {}) =>
  argo({ canary: { stableService: 'web', canaryService: 'next', trafficRouting, steps, ...more } });
export const viaNginx = { nginx: { stableIngress: 'web' } };
export const viaIstio = { istio: { virtualService: { name: 'web' } } };
export const [approval, moveOn] = [{ pause: {} }, { pause: { duration: 0 } }];

export async function imported(objects, ...flags) {
  const result = await sluice('import', objects, ...flags);
  const output = objectsIn(result.stdout);
  // Whatever is printed must pass lint, and the values must be ones that the controller takes.
  if (output.length > 0) expect(await sluice('lint', result.stdout)).toMatchObject({ code: 0 });
  const [, valuesText = '{}'] = result.stderr.split(/^# The checks need.*\n/m);
  const { metricSources = {} } = parse(valuesText);
  for (const source of Object.values(metricSources)) metricSourceSchema.parse(source);
  const { spec } = output.at(-1) ?? {};
  const stages = spec?.strategy.canary ?? spec?.strategy.blueGreen;
  return {
    ...result,
    output,
    metricSources,
    spec,
    ...stages,
    find: (kind) => output.find((found) => found.kind === kind),
  };
}

export async function planned(objects) {
  const { stdout, stderr } = await sluice('plan', (await imported(objects)).stdout, '-o', 'json');
  expect(stderr).toBe('');
  return JSON.parse(stdout).plans[0].stages;
}

export const summary = (stages) =>
  stages.slice(1).map((s) => `${s.stablePods}+${s.candidatePods} ${s.route?.weight ?? '-'} ${s.wait ?? '-'}`);

export const analysisTemplate = (name, spec) => object('argoproj.io/v1alpha1', 'AnalysisTemplate', name, spec);

/** A Rollout whose second step measures this metric. */
export const measuring = (metric, args = [], analysis = {}) => [
  analysisTemplate('health', { args, metrics: [{ name: 'health', ...metric }] }),
  argo({
    canary: { steps: [{ setWeight: 20 }, { analysis: { templates: [{ templateName: 'health' }], ...analysis } }] },
  }),
];
export const fromSecret = (name, key) => ({ name, valueFrom: { secretKeyRef: { name: 'logins', key } } });
