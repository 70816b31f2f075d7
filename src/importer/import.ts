/** Turns each Argo Rollout into a Deployment and a Rollout, and frees the objects around it from Argo. */
import { DEPLOYMENT } from '../api/cluster.ts';
import { absent, digest, valueAt, withEntries } from '../api/json.ts';
import { ROLLOUT } from '../api/keys.ts';
import { groupKind, type Rollout } from '../api/rollout.ts';
import type { Spec } from '../api/spec.ts';
import type { KubeObject } from '../kube/objects.ts';
import { lint } from '../lint/lint.ts';
import { findAbilities } from '../lua/providers.ts';
import { sizeOf } from '../manifests/autoscalers.ts';
import { findingAt, shapeFindings, type Finding } from '../manifests/findings.ts';
import { find, neighboursOf, type Manifest } from '../manifests/manifests.ts';
import { rolloutWarnings } from '../validation/rollout.ts';
import { Checks } from './analysis/checks.ts';
import { ChartSources, type ChartValues } from './analysis/sources.ts';
import { rolloutSpec } from './argo.ts';
import { importDeployment } from './deployment.ts';
import { withoutArgo } from './marks.ts';
import { Report, type Importing } from './report.ts';
import { blueGreenStrategy, canaryStrategy } from './strategy.ts';

const TEMPLATES = ['AnalysisTemplate.argoproj.io', 'ClusterAnalysisTemplate.argoproj.io'];
const RUNS = ['AnalysisRun.argoproj.io', 'Experiment.argoproj.io'];

export interface Import {
  findings: Finding[];
  /** None if the result would be unfit to apply, even without the parts that have errors. */
  objects: KubeObject[];
  values?: ChartValues;
}

export async function importAll(given: Manifest[]): Promise<Import> {
  if (!given.some(isArgo)) throw new Error('there is no Argo Rollout in these files; name its file with -f');
  const malformed = given.flatMap(shapeFindings);
  if (malformed.length > 0) return { findings: malformed, objects: [] };
  const manifests = given.map((manifest) => ({ ...manifest, object: withoutArgo(manifest.object, given) }));
  const findings: Finding[] = [];
  const sources = new ChartSources();
  const secrets = manifests.map(({ object }) => object).filter((object) => groupKind(object) === 'Secret');
  const made: Manifest[] = [];
  const results = manifests.flatMap((manifest): Manifest[] => {
    const report = new Report(manifest, findings);
    const kind = groupKind(manifest.object);
    if (RUNS.includes(kind))
      report.lacks([], 'Sluice measures only within a release; leave this file out, and try checks with sluice check');
    if (!isArgo(manifest)) return [...TEMPLATES, ...RUNS].includes(kind) ? [] : [manifest];
    const rollout = manifest.object;
    const objects = importRollout(
      { report, rollout, neighbours: neighboursOf(rollout, manifests), secrets, made: [] },
      sources,
    );
    // What is said about the result points at the top of the Argo Rollout, whose steps are numbered differently.
    const own = objects.map((object) => ({ file: manifest.file, lineOf: () => manifest.lineOf([]), object }));
    made.push(...own);
    return own;
  });
  const rollouts = made.filter(({ object }) => object.apiVersion === ROLLOUT.apiVersion);
  // A Rollout that could not be read leaves nothing worth applying.
  if (rollouts.length < manifests.filter(isArgo).length) return { findings: distinct(findings), objects: [] };

  const clashes = made.flatMap((manifest) => clashesOf(manifest, results));
  const refusals = clashes.length > 0 ? clashes : await lintErrors(results);
  const doubts = rollouts.flatMap((rollout) =>
    rolloutWarnings(rollout.object as Rollout, (provider) => findAbilities(provider, {})).map((problem) =>
      asImported(findingAt(rollout, problem)),
    ),
  );
  // A Rollout goes last, so that what it names exists when it is applied.
  const ordered = [...results.filter((result) => !rollouts.includes(result)), ...rollouts];
  return {
    findings: distinct([...findings, ...refusals, ...doubts]),
    objects: refusals.length > 0 ? [] : ordered.map(({ object }) => object),
    values: sources.values(),
  };
}

function isArgo({ object }: Manifest): boolean {
  return groupKind(object) === 'Rollout.argoproj.io';
}

function distinct(findings: Finding[]): Finding[] {
  return [...new Map(findings.map((finding) => [digest(finding), finding])).values()];
}

function asImported(finding: Finding): Finding {
  return { ...finding, message: `as imported, ${finding.message}` };
}

async function lintErrors(results: Manifest[]): Promise<Finding[]> {
  return (await lint(results)).findings.filter(({ severity }) => severity === 'error').map(asImported);
}

/** Of two objects with one name, `kubectl apply` would keep the later. */
function clashesOf(made: Manifest, results: Manifest[]): Finding[] {
  const { object } = made;
  const others = neighboursOf(object, results).filter((other) => other !== made);
  const rival = find(others, { ...object, name: object.metadata.name });
  if (!rival) return [];
  const message =
    `is in the way, since the import makes a ${object.kind} of this name for the Rollout at ${made.file}:${made.lineOf([])}; ` +
    'remove it from these files, or rename one of the two';
  return [findingAt(rival, { path: [], message })];
}

/** Gives the new objects, with the Rollout last. */
function importRollout(importing: Importing, sources: ChartSources): KubeObject[] {
  const { report, rollout, neighbours } = importing;
  const { parsed: argo } = report.parse(rolloutSpec, valueAt(rollout, 'spec'), ['spec']);
  if (!argo) return [];
  const { canary, blueGreen } = argo.strategy;
  if (!canary === !blueGreen)
    return report.lacks(['spec', 'strategy'], 'give exactly one of canary and blueGreen') ?? [];
  dropNotifications(importing);

  const workloadRef = { ...DEPLOYMENT, name: argo.workloadRef?.name ?? rollout.metadata.name };
  const size = sizeOf(workloadRef, argo.replicas || 1, neighbours);
  const checks = new Checks(importing, sources);
  const strategy = blueGreen
    ? blueGreenStrategy(blueGreen, checks, size, importing)
    : canaryStrategy(canary ?? {}, checks, size, importing);
  importDeployment(argo, strategy, importing);
  const spec: Spec = {
    workloadRef,
    strategy: { ...strategy, paused: argo.paused || undefined },
    checks: checks.all.length > 0 ? checks.all : undefined,
    onFailure: argo.progressDeadlineAbort ? 'Abort' : undefined,
    rollbackWindow: argo.rollbackWindow,
  };
  const result: Rollout = { ...ROLLOUT, metadata: rollout.metadata, spec };
  return [...importing.made, result];
}

function dropNotifications({ rollout: { metadata }, report }: Importing): void {
  const keys = Object.keys(metadata.annotations ?? {}).filter((key) =>
    /(^|\.)notifications\.argoproj\.io(\/|$)/.test(key),
  );
  for (const key of keys.filter((name) => name.includes('/subscri'))) {
    report.differs(
      ['metadata', 'annotations', key],
      "is left out; add a notifier to the chart's values, and name it in spec.notifications",
    );
  }
  metadata.annotations = withEntries(metadata.annotations, absent(keys));
}
