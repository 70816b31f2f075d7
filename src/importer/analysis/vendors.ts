/** Datadog, New Relic, InfluxDB and Graphite. Argo reads the settings of the first three from a Secret. */
import type { MetricSource } from '../../api/catalog.ts';
import type { KubeObject, StringMap } from '../../kube/objects.ts';
import {
  copyOfSecret,
  everySeries,
  timeoutOf,
  UNKNOWN,
  UNKNOWN_URL,
  type ProviderContext,
  type Query,
} from './query.ts';
import type { Providers } from './template.ts';

const DATADOG_URL = 'https://api.datadoghq.com';
const DATADOG_WINDOW_SECONDS = 300;
const NRQL_WINDOW_SECONDS = 3600;
const SPARE_AGE_SECONDS = 300;
const DAY_SECONDS = 86_400;
const GRAPHITE_UNITS: Record<string, number> = { s: 1, m: 60, h: 3600, d: DAY_SECONDS };

export function datadogQuery(provider: Providers['datadog'], context: ProviderContext): Query | undefined {
  const { secretRef = {}, interval = DATADOG_WINDOW_SECONDS, requestTimeout } = provider;
  const query = datadogExpression(provider, interval, context);
  if (query === undefined) return undefined;
  const original = secretRef.name || 'datadog';
  const namespace = secretRef.namespaced ? context.rollout.metadata.namespace : undefined;
  const { secretName, need } = copyOfSecret(original, namespace);
  const settings = settingsIn(original, context, namespace);
  return {
    source: {
      type: 'datadog',
      url: settings?.address ?? DATADOG_URL,
      headers: { 'DD-API-KEY': { secretName, key: 'api-key' }, 'DD-APPLICATION-KEY': { secretName, key: 'app-key' } },
      timeoutSeconds: timeoutOf(requestTimeout, context),
      ...windowOf(interval),
    },
    query,
    needs: settings ? [need] : [need, `the address in that Secret as its url, if that is not ${DATADOG_URL}`],
    selectionOf: everySeries,
  };
}

/** Sluice sends one expression, so a formula gets its queries written into it. */
function datadogExpression(
  provider: Providers['datadog'],
  seconds: number,
  { report, at }: ProviderContext,
): string | undefined {
  const { query, queries = {}, formula, aggregator = 'last' } = provider;
  const named = new Map(Object.entries(query ? { query } : queries).map(([name, text]) => [name, text.trim()]));
  const [only] = named.values();
  if (only === undefined || (named.size > 1 && !formula))
    return report.lacks(at, 'give a query, or queries with a formula');
  if (aggregator !== 'last') {
    const isPlain = (text: string): boolean => /^\w+:[\w.]+\{[^()]*\}(\.as_(count|rate)\(\))?$/.test(text);
    if (!['avg', 'min', 'max', 'sum'].includes(aggregator) || ![...named.values()].every(isPlain)) {
      return report.lacks(
        [...at, 'aggregator'],
        `Sluice reads the newest point; write a .rollup(…, ${seconds}) into each query, and remove this`,
      );
    }
    report.differs(
      [...at, 'aggregator'],
      `becomes a rollup over the last whole ${seconds} s by the clock, which may be from before the step`,
    );
    for (const [name, text] of named) named.set(name, `${text}.rollup(${aggregator}, ${seconds})`);
  }
  const operand = (text: string): string => (/[-+*/]/.test(text.replace(/\{.*?\}/g, '')) ? `(${text})` : text);
  return formula
    ? formula.trim().replace(/'[^']*'|\w+/g, (word) => operand(named.get(word) ?? word))
    : [...named.values()][0];
}

export function newRelicQuery(
  { query, profile, timeout, accountId }: Providers['newRelic'],
  context: ProviderContext,
): Query {
  const { secretName, need } = copyOfSecret(profile || 'newrelic');
  const settings = settingsIn(secretName, context);
  const account = accountId ?? settings?.['account-id'];
  const ofRegion = `https://api.${settings?.region?.toLowerCase() === 'eu' ? 'eu.' : ''}newrelic.com`;
  return {
    source: {
      type: 'newrelic',
      url: settings?.['base-url-nerdgraph']?.replace(/\/graphql\/?$/, '') ?? ofRegion,
      headers: { 'API-Key': { secretName, key: 'personal-api-key' } },
      options: { accountId: account ?? UNKNOWN },
      timeoutSeconds: timeoutOf(timeout, context),
      // That is New Relic's own default, which Argo leaves in force.
      windowSeconds: /\bSINCE\b/i.test(query) ? undefined : NRQL_WINDOW_SECONDS,
    },
    query,
    needs: [
      need,
      ...(account ? [] : ['options.accountId, from account-id in that Secret']),
      ...(settings ? [] : ['the url https://api.eu.newrelic.com, if the region in that Secret is eu']),
    ],
    // The result is one row or a list of them, and a percentile has its number one level further down.
    selectionOf: (place) => {
      const [column, ...deeper] = place[0] === 0 || place[0] === '*' ? place.slice(1) : place;
      return typeof column === 'string' && deeper.length <= 1 ? { select: column } : undefined;
    },
  };
}

export function influxQuery({ query, profile }: Providers['influxdb'], context: ProviderContext): Query {
  const { secretName, need } = copyOfSecret(profile || 'influxdb');
  const { address, org } = settingsIn(secretName, context) ?? {};
  return {
    source: {
      type: 'influxdb',
      url: address ?? UNKNOWN_URL,
      bearerToken: { secretName, key: 'authToken' },
      options: { org: org ?? UNKNOWN },
    },
    query,
    needs: address && org ? [need] : [need, 'its url and options.org, from address and org in that Secret'],
    selectionOf: everySeries,
  };
}

/** Argo's query is the query string of a render request, from which it removes all whitespace. */
export function graphiteQuery(
  { address, query }: Providers['graphite'],
  { report, at }: ProviderContext,
): Query | undefined {
  const parameters = new URLSearchParams(query.replace(/\s/g, ''));
  const [target, ...others] = parameters.getAll('target');
  if (!target || others.length > 0) return report.lacks([...at, 'query'], 'write target= and exactly one target');
  report.differs(
    [...at, 'query'],
    'Sluice judges the newest complete point of each series, and not a list of points over time',
  );
  const steps = [...target.matchAll(/['"](\d+)([smhd])[a-z]*['"]/g)].map(
    ([, size, unit = '']) => Number(size) * (GRAPHITE_UNITS[unit] ?? 1),
  );
  const window = steps.length > 0 ? windowOf(Math.max(...steps)) : {};
  return { source: { type: 'graphite', url: address, ...window }, query: target, selectionOf: everySeries };
}

/** The newest complete point of a long window may be as old as the window. */
function windowOf(seconds: number): Pick<MetricSource, 'windowSeconds' | 'maxAgeSeconds'> {
  const windowSeconds = Math.min(Math.max(seconds, 1), DAY_SECONDS);
  return { windowSeconds, maxAgeSeconds: Math.min(windowSeconds + SPARE_AGE_SECONDS, DAY_SECONDS) };
}

/**
 * The contents of a Secret among the files. Only addresses and account names are taken from it. Without `namespace` it is in
 * Argo's own, which the files do not name, so none of several namesakes is believed: the keys would go to its address.
 */
function settingsIn(name: string, { secrets }: ProviderContext, namespace?: string): StringMap | undefined {
  const possible: (KubeObject & { data?: StringMap; stringData?: StringMap })[] = secrets.filter(
    ({ metadata }) => metadata.name === name && (!namespace || (metadata.namespace ?? namespace) === namespace),
  );
  const secret = possible.at(-1);
  if (!secret || possible.some(({ metadata }) => metadata.namespace !== secret.metadata.namespace)) return undefined;
  const decoded = Object.entries(secret.data ?? {}).map(([key, value]) => [
    key,
    Buffer.from(value, 'base64').toString(),
  ]);
  const entries = [...decoded, ...Object.entries(secret.stringData ?? {})];
  return Object.fromEntries(entries.map(([key, value = '']) => [key, value.trim()])) as StringMap;
}
