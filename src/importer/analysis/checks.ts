/** Argo's analyses as the checks of one Rollout. */
import type { Check } from '../../api/checks.ts';
import { same, valueAt } from '../../api/json.ts';
import type { Path } from '../../api/problems.ts';
import { find, type Manifest } from '../../manifests/manifests.ts';
import { ARGO, type Analysis } from '../argo.ts';
import type { Importing, Report } from '../report.ts';
import { filled, givenArguments, whyUnfilled, withDefaults, type Arguments } from './arguments.ts';
import { checksOf } from './metric.ts';
import type { ChartSources } from './sources.ts';
import { metricSchema, templateSpec, type TemplateSpec } from './template.ts';
import { timingOf } from './timing.ts';

export interface Imported {
  names: string[];
  /** How long Argo measures for. */
  seconds: number;
  /** Argo would measure until a person promotes, or a person takes the place of a metric that could not be imported. */
  needsPerson: boolean;
}

/** `spec` is undefined if the template is missing or malformed. */
interface Template {
  report: Report;
  spec?: TemplateSpec;
}

interface Run {
  args: Arguments;
  isBackground: boolean;
  isAdvisory: boolean;
}

export class Checks {
  readonly all: Check[] = [];
  readonly #importing: Importing;
  readonly #sources: ChartSources;

  constructor(importing: Importing, sources: ChartSources) {
    this.#importing = importing;
    this.#sources = sources;
  }

  add(analysis: Analysis, at: Path, isBackground = false): Imported {
    const templates = this.#templatesOf(analysis, this.#importing.report, at, new Set());
    const declared = templates.flatMap(({ spec }) => spec?.args ?? []);
    const args = withDefaults(givenArguments(analysis.args ?? [], at, this.#importing), declared);
    const dryRuns = [
      ...dryRunPatterns(analysis, this.#importing.report, at),
      ...templates.flatMap(({ spec, report }) => dryRunPatterns(spec ?? {}, report, ['spec'])),
    ];
    const parts = templates.flatMap(({ spec, report }) =>
      (spec?.metrics ?? []).map((metric, index) => {
        const isAdvisory = dryRuns.some((pattern) => pattern.test(metric.name));
        const run = { args, isBackground, isAdvisory };
        return this.#addMetric(metric, run, isAdvisory ? report.lenient() : report, ['spec', 'metrics', index]);
      }),
    );
    const lacksTemplate = templates.some(({ spec }) => !spec);
    if (parts.length === 0 && !lacksTemplate)
      this.#importing.report.lacks(at, 'measures nothing; name a template that has metrics, or remove it');
    return {
      names: [...new Set(parts.flatMap(({ names }) => names))],
      seconds: Math.max(0, ...parts.map(({ seconds }) => seconds)),
      needsPerson: lacksTemplate || parts.length === 0 || parts.some(({ needsPerson }) => needsPerson),
    };
  }

  /** A template may name others. Each counts once. */
  #templatesOf({ templates = [] }: Analysis, parent: Report, at: Path, seen: Set<Manifest>): Template[] {
    return templates.flatMap(({ templateName: name, clusterScope }, index): Template[] => {
      const kind = clusterScope ? 'ClusterAnalysisTemplate' : 'AnalysisTemplate';
      const manifest = find(this.#importing.neighbours, { apiVersion: ARGO, kind, name });
      if (!manifest) {
        parent.lacks([...at, 'templates', index], `${kind} ${name} is not in these files; add its file with -f`);
        return [{ report: parent }];
      }
      if (seen.has(manifest)) return [];
      seen.add(manifest);
      const report = parent.about(manifest);
      const { parsed: spec } = report.parse(templateSpec, valueAt(manifest.object, 'spec'), ['spec']);
      return [{ report, spec }, ...this.#templatesOf(spec ?? {}, report, ['spec'], seen)];
    });
  }

  #addMetric(written: object, { args, isBackground, isAdvisory }: Run, report: Report, at: Path): Imported {
    const lost = { names: [], seconds: 0, needsPerson: !isAdvisory };
    const known = filled(written, args, ({ text }) => text);
    // What is left in a provider may yet become a variable, or a reference to a Secret.
    const unfilled = whyUnfilled({ ...known, provider: undefined }, args);
    if (unfilled) return report.lacks(at, unfilled) ?? lost;
    const { parsed: metric, isWhole } = report.parse(metricSchema, known, at);
    const checks = metric && isWhole && checksOf(metric, { ...this.#importing, report, args, at }, this.#sources);
    if (!metric || !checks) return lost;
    const { check: timing, seconds } = timingOf(metric, isBackground, report, at);
    if (isAdvisory && metric.provider.job && !isBackground) {
      report.differs(
        at,
        'no step waits for an advisory check, so give the step a pause that is long enough for the Job',
      );
    }
    const names = checks.map((check) =>
      this.#keep({ ...timing, advisory: isAdvisory || undefined, ...check }, isBackground),
    );
    return { names, seconds: seconds ?? 0, needsPerson: seconds === undefined };
  }

  /** Steps share equal checks. One that runs throughout must stay unnamed by them, so it is never shared. */
  #keep(check: Check, isBackground: boolean): string {
    const twin = isBackground ? undefined : this.all.find((other) => same({ ...other, name: check.name }, check));
    if (twin) return twin.name;
    let { name } = check;
    for (let number = 2; this.all.some((other) => other.name === name); number++) name = `${check.name}-${number}`;
    this.all.push({ ...check, name });
    return name;
  }
}

/** Argo searches a metric's name for each. */
function dryRunPatterns({ dryRun = [] }: Analysis, report: Report, at: Path): RegExp[] {
  return dryRun.flatMap(({ metricName }, index) => {
    try {
      return new RegExp(metricName);
    } catch {
      return (
        report.lacks([...at, 'dryRun', index], 'is no regular expression; write a name, or .* for every metric') ?? []
      );
    }
  });
}
