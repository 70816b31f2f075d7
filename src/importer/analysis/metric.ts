/** One of Argo's metrics as checks: one for each number that its conditions look at. */
import { metricSourceSchema } from '../../api/catalog.ts';
import type { Check } from '../../api/checks.ts';
import { same } from '../../api/json.ts';
import type { Path } from '../../api/problems.ts';
import type { Report } from '../report.ts';
import { filled, whyUnfilled } from './arguments.ts';
import { readCondition, type Limit } from './conditions.ts';
import { hasCredential, prometheusQuery, webQuery } from './endpoints.ts';
import { importJob } from './job.ts';
import { warnOfRevisionLabel, whyCandidateIsMissed, withWorkloadName } from './names.ts';
import type { ProviderContext, Query } from './query.ts';
import type { ChartSources } from './sources.ts';
import type { Metric } from './template.ts';
import { MOST_SAMPLES } from './timing.ts';
import { datadogQuery, graphiteQuery, influxQuery, newRelicQuery } from './vendors.ts';

/** `onlyHolds` is for the limits outside which Argo is inconclusive, and does not fail. */
type Test = Limit & { field: string; onlyHolds?: boolean };

/** Without their timing. `context.at` is the metric. */
export function checksOf(metric: Metric, context: ProviderContext, sources: ChartSources): Check[] | undefined {
  const { report, at } = context;
  const name = asCheckName(metric.name);
  const [field = ''] = Object.keys(metric.provider);
  const ofProvider = { ...context, at: [...at, 'provider', field] };
  if (metric.provider.job) {
    const cronJobName = importJob(metric.provider.job, name, ofProvider);
    return cronJobName === undefined ? undefined : [{ name, job: { cronJobName } }];
  }
  const asked = queryOf(metric, ofProvider);
  const query = asked && completed(asked, ofProvider);
  const tests = testsOf(metric, report, at);
  if (!query || !tests) return undefined;
  const unreachable = tests.find(({ place }) => !query.selectionOf(place));
  if (unreachable) {
    const remedy = 'have the query return that number alone, and compare result or result[0]';
    return report.lacks(
      [...at, unreachable.field],
      `looks at a part of the result that Sluice cannot select; ${remedy}`,
    );
  }

  const needs = [...new Set(query.needs)];
  const sourceName = sources.nameOf(query.source, needs);
  if (needs.length > 0)
    report.differs(ofProvider.at, `the chart value metricSources.${sourceName} needs ${needs.join('; and ')}`);
  const kind = query.source.type === 'prometheus' ? 'prometheus' : 'metric';
  return tests.map(({ place, min, max, onlyHolds }) => ({
    name: onlyHolds ? asCheckName(`${name}-conclusive`) : name,
    ...(onlyHolds && { failureThreshold: MOST_SAMPLES }),
    [kind]: { sourceName, query: query.query, ...query.selectionOf(place), min: quantity(min), max: quantity(max) },
  }));
}

/** Leaves room for the number that tells namesakes apart. */
function asCheckName(name: string): string {
  const words = name.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  return words.slice(0, 60).replace(/^-|-$/g, '') || 'metric';
}

function quantity(bound: number): string | undefined {
  return Number.isFinite(bound) ? String(Number(bound.toPrecision(14))) : undefined;
}

function queryOf({ provider }: Metric, context: ProviderContext): Query | undefined {
  const { prometheus, web, datadog, newRelic, influxdb, graphite } = provider;
  if (prometheus) return prometheusQuery(prometheus, context);
  if (web) return webQuery(web, context);
  if (datadog) return datadogQuery(datadog, context);
  if (newRelic) return newRelicQuery(newRelic, context);
  if (influxdb) return influxQuery(influxdb, context);
  if (graphite) return graphiteQuery(graphite, context);
  return context.report.lacks(context.at.slice(0, -1), 'is empty; name a provider');
}

/** A query has variables. A source is in the chart and has none, so there the Rollout's namespace is written out. */
function completed(asked: Query, context: ProviderContext): Query | undefined {
  const { args, rollout, report, at } = context;
  const query = withWorkloadName(
    filled(asked.query, args, ({ variable }) => variable && `$(${variable})`),
    rollout,
  );
  const source = filled(asked.source, args, ({ variable }) =>
    variable === 'namespace' ? rollout.metadata.namespace : undefined,
  );
  const fault = whyUnfilled([query, source], args) ?? whyCandidateIsMissed(query, rollout);
  if (fault) return report.lacks(at, fault);
  const [issue] = metricSourceSchema.safeParse(source).error?.issues ?? [];
  if (issue) return report.lacks(at, `makes a source that the chart would refuse; ${issue.message}`);
  if (hasCredential(new URL(source.url)))
    return report.lacks(
      at,
      'has a password in its address, or another credential; move it to authentication.basicAuth or a header',
    );
  warnOfRevisionLabel(query, context);
  return { ...asked, query, source };
}

function testsOf({ successCondition, failureCondition }: Metric, report: Report, at: Path): Test[] | undefined {
  const read = (field: string, condition: string | undefined, wanted: boolean): Test[] | undefined => {
    if (!condition) return [];
    const reading = readCondition(condition, wanted);
    if (!reading) {
      const remedy = 'move the logic into the query, or into a job check';
      return report.lacks(
        [...at, field],
        `is not a comparison with a number, true or false, such as result[0] >= 0.95; ${remedy}`,
      );
    }
    if (reading.judgesNoData) {
      const remedy = 'if that is normal, have the query give a number for it, as "or vector(0)" or default_zero() do';
      report.differs(
        [...at, field],
        `in Sluice an empty result neither passes nor fails, and holds the release; ${remedy}`,
      );
    }
    return reading.limits.map((limit) => ({ ...limit, field }));
  };
  const passing = read('successCondition', successCondition, true);
  const unfailing = read('failureCondition', failureCondition, false);
  if (!passing || !unfailing) return undefined;
  if (passing.length + unfailing.length === 0) {
    return report.lacks(
      at,
      'has no condition, so only an error would fail it; add a successCondition, or write an httpGet or webhook check',
    );
  }
  const limitsOf = (tests: Test[]): Limit[] => tests.map(({ place, min, max }) => ({ place, min, max }));
  if (unfailing.length === 0 || same(limitsOf(passing), limitsOf(unfailing))) return passing;
  if (passing.length > 0) {
    report.differs(
      [...at, 'failureCondition'],
      'a result that meets neither condition holds the step, through a second check, until it is good or a person skips it',
    );
  }
  return [...unfailing, ...passing.map((test) => ({ ...test, onlyHolds: true }))];
}
