/** Argo's Prometheus metrics as Sluice's checks. */
import type { Check } from '../api/checks.ts';
import { same } from '../api/json.ts';
import type { Path } from '../api/problems.ts';
import type { KubeObject } from '../kube/objects.ts';
import { find, type Manifest } from '../manifests/manifests.ts';
import { ARGO, argumentsSchema, templateSpec, type Analysis, type Metric } from './argo.ts';
import type { Report } from './report.ts';

const ARGUMENT = /\{\{\s*args\.([\w.-]+)\s*\}\}/g;
const COMPARISON = /^(?:result|result\[0\]|asFloat\(result(?:\[0\])?\))(<=?|>=?|==)(-?\d*\.?\d+(?:e-?\d+)?)$/;
const OPPOSITE: Record<string, string> = { '<': '>=', '<=': '>', '>': '<=', '>=': '<' };

type Bounds = { min?: string; max?: string };

export interface Imported {
  names: string[];
  /** How long Argo measures for. */
  seconds: number;
  complete: boolean;
}

/** The checks of one Rollout. */
export class Checks {
  readonly all: Check[] = [];
  readonly #report: Report;
  readonly #neighbours: Manifest[];
  readonly #addresses: string[];

  /** `addresses` is shared by all Rollouts, since they share the chart's metricSources. */
  constructor(report: Report, neighbours: Manifest[], addresses: string[]) {
    this.#report = report;
    this.#neighbours = neighbours;
    this.#addresses = addresses;
  }

  add({ templates = [], args = [] }: Analysis, at: Path, background = false): Imported {
    const imported: Imported = { names: [], seconds: 0, complete: true };
    for (const [index, { templateName: name, clusterScope }] of templates.entries()) {
      const kind = clusterScope ? 'ClusterAnalysisTemplate' : 'AnalysisTemplate';
      const template = find(this.#neighbours, { apiVersion: ARGO, kind, name });
      if (!template)
        this.#report.lacks([...at, 'templates', index], `${kind} ${name} is not in these files; add its file with -f`);
      const report = this.#report.about(template ?? this.#report.manifest);
      const spec =
        template && report.parseSpec(templateSpec, withArguments(template.object, args, this.#report.manifest.object));
      imported.complete &&= spec !== undefined;
      spec?.metrics.forEach((metric, i) => {
        const check = this.#checkOf(metric, report, ['spec', 'metrics', i], background);
        const { initialDelay = 0, interval = 0, count } = metric;
        imported.complete &&= check !== undefined;
        if (check) imported.names.push(this.#keep(check, background));
        imported.seconds = Math.max(imported.seconds, initialDelay + interval * ((count || 1) - 1));
      });
    }
    return imported;
  }

  /** Steps share equal checks. One that runs throughout must stay unnamed by them, so it is never shared. */
  #keep(check: Check, background: boolean): string {
    const twin = background ? undefined : this.all.find((other) => same({ ...other, name: check.name }, check));
    if (twin) return twin.name;
    const name = this.all.some((other) => other.name === check.name)
      ? `${check.name}-${this.all.length + 1}`
      : check.name;
    this.all.push({ ...check, name });
    return name;
  }

  #checkOf(metric: Metric, report: Report, at: Path, background: boolean): Check | undefined {
    const { provider, count, failureLimit = 0, successCondition, failureCondition } = metric;
    if (!provider.prometheus)
      return report.lacks(at, 'only Prometheus metrics are imported; write a job or httpGet check');
    const { address = '', query } = provider.prometheus;
    const [unresolved] = `${query} ${address} ${successCondition} ${failureCondition}`.match(ARGUMENT) ?? [];
    if (unresolved) return report.lacks(at, `${unresolved} has no value in these files; give it one`);
    const unfailed = failureCondition ? boundsOf(failureCondition, true) : undefined;
    const bounds = successCondition ? boundsOf(successCondition, false) : unfailed;
    if (!bounds)
      return report.lacks(
        at,
        'its condition is not a simple comparison, such as result[0] >= 0.95; move the logic into the query',
      );
    if (failureCondition && !same(bounds, unfailed)) {
      report.lacks(
        [...at, 'failureCondition'],
        'Sluice has no inconclusive result: whatever misses successCondition fails',
      );
    }
    if (failureLimit > 0) {
      report.differs(
        [...at, 'failureLimit'],
        `Sluice fails at ${failureLimit + 1} bad samples in a row, Argo at ${failureLimit + 1} in all`,
      );
    }
    if (!this.#addresses.includes(address)) this.#addresses.push(address);
    const number = this.#addresses.indexOf(address) + 1;
    const sourceName = number === 1 ? undefined : `prometheus-${number}`;
    report.differs(
      [...at, 'provider'],
      `set the chart value metricSources.${sourceName ?? 'default'}.url to ${address || "your Prometheus's address"}`,
    );
    return {
      name:
        metric.name
          .toLowerCase()
          .replace(/[^a-z0-9]+/g, '-')
          .slice(0, 60)
          .replace(/^-|-$/g, '') || 'metric',
      initialDelaySeconds: metric.initialDelay,
      periodSeconds: metric.interval || undefined,
      successThreshold: count && !background ? Math.max(count - failureLimit, 1) : undefined,
      failureThreshold: failureLimit + 1,
      prometheus: { sourceName, query: query.replaceAll('rollouts_pod_template_hash', 'pod_template_hash'), ...bounds },
    };
  }
}

/** The template's spec with `{{args.name}}` filled in wherever a value is known. */
function withArguments(
  template: KubeObject & { spec?: { args?: unknown } },
  given: Analysis['args'] = [],
  { metadata }: KubeObject,
): unknown {
  const field = (path: string): string | undefined => {
    const [, map, key = ''] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? [];
    if (map) return (map === 'labels' ? metadata.labels : metadata.annotations)?.[key];
    return { 'metadata.name': metadata.name, 'metadata.namespace': '$(namespace)' }[path];
  };
  const values = new Map(
    [...(argumentsSchema.safeParse(template.spec?.args).data ?? []), ...given].map(
      ({ name, value, valueFrom = {} }) => {
        const { podTemplateHashValue: side, fieldRef } = valueFrom;
        return [
          name,
          side ? `$(${side === 'Stable' ? 'stable' : 'canary'}Revision)` : fieldRef ? field(fieldRef.fieldPath) : value,
        ];
      },
    ),
  );
  return JSON.parse(JSON.stringify(template.spec ?? {}), (_key, item: unknown) =>
    typeof item === 'string' ? item.replace(ARGUMENT, (whole, name: string) => values.get(name) ?? whole) : item,
  );
}

/** The range in which a condition holds or, `negated`, in which it does not. */
function boundsOf(condition: string, negated: boolean): Bounds | undefined {
  const compact = condition
    .replace(/\s/g, '')
    .replace(negated ? /^any\(result,\{?#(.*?)\}?\)$/ : /^all\(result,\{?#(.*?)\}?\)$/, 'result$1');
  const lows: number[] = [];
  const highs: number[] = [];
  for (const part of compact.split(negated ? '||' : '&&')) {
    const [, written = '', digits] = COMPARISON.exec(part) ?? [];
    const operator = negated ? OPPOSITE[written] : written;
    if (!operator) return undefined;
    // Sluice's bounds are inclusive, and `result > 0` must not pass at 0.
    const margin = operator.endsWith('=') ? 0 : 1e-9 * Math.max(Math.abs(Number(digits)), 1);
    if (!operator.startsWith('<')) lows.push(Number(digits) + margin);
    if (!operator.startsWith('>')) highs.push(Number(digits) - margin);
  }
  const quantity = (bound: number): string | undefined =>
    Number.isFinite(bound) ? String(Number(bound.toPrecision(14))) : undefined;
  return { min: quantity(Math.max(...lows)), max: quantity(Math.min(...highs)) };
}
