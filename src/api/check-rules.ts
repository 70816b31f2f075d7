/** What makes a check unusable, beyond its schema. */
import { DEFAULT_SOURCE, resolveCheck, VARIABLE_PATTERN, type Check, type Offered } from './checks.ts';
import { broken, within, type Problem, type Rule } from './problems.ts';
import { parseQuantity } from './quantity.ts';

const KINDS = ['prometheus', 'compare', 'httpGet', 'job', 'templateName'] as const;
const SIDE_VARIABLES = ['service', 'revision', 'pods'];
const VARIABLES = [
  'namespace',
  'workload',
  'stableService',
  'canaryService',
  'stableRevision',
  'canaryRevision',
  'stablePods',
  'canaryPods',
];

/** Names of templates and sources are looked up only when a catalog is given. */
export function checkProblems(check: Check, catalog?: Offered): Problem[] {
  const kinds = KINDS.filter((kind) => check[kind] !== undefined);
  if (kinds.length !== 1) {
    const found = kinds.length === 0 ? 'measures nothing' : `has ${kinds.join(' and ')}`;
    return [{ path: [], message: `check "${check.name}" ${found}; give it exactly one of ${KINDS.join(', ')}` }];
  }
  const { prometheus, compare, httpGet } = check;
  return [
    ...(catalog ? referenceProblems(check, catalog) : []),
    ...(prometheus ? within(['prometheus'], prometheusProblems(prometheus)) : []),
    ...(compare ? within(['compare'], compareProblems(compare)) : []),
    ...(httpGet ? within(['httpGet'], httpGetProblems(httpGet)) : []),
  ];
}

function referenceProblems(check: Check, catalog: Offered): Problem[] {
  const lookUp = (path: string[], section: keyof Offered, name: string): Problem[] => {
    if (Object.hasOwn(catalog[section], name)) return [];
    const known = Object.keys(catalog[section]);
    const alternative = known.length > 0 ? `, or use one of ${known.join(', ')}` : '';
    return [{ path, message: `"${name}" is not in Sluice's ${section}; add it to the chart's values${alternative}` }];
  };
  const resolved = resolveCheck(check, catalog);
  const problems = check.templateName ? lookUp(['templateName'], 'checkTemplates', check.templateName) : [];
  for (const kind of ['prometheus', 'compare'] as const) {
    if (!resolved[kind]) continue;
    const path = check.templateName ? ['templateName'] : [kind, 'sourceName'];
    problems.push(...lookUp(path, 'metricSources', resolved[kind].sourceName ?? DEFAULT_SOURCE));
  }
  return problems;
}

function prometheusProblems({ query, min, max }: NonNullable<Check['prometheus']>): Problem[] {
  const boundRule = (field: string, bound: number | string = 0): Rule => [
    [field],
    !Number.isFinite(parseQuantity(bound)),
    `"${bound}" is not a quantity; write it like 2, "0.5", 500m or 1%`,
  ];
  const inverted = parseQuantity(min ?? NaN) > parseQuantity(max ?? NaN);
  return broken(
    ...variableRules('query', query, VARIABLES),
    boundRule('min', min),
    boundRule('max', max),
    [[], min === undefined && max === undefined, 'without a bound the check cannot fail; give min, max or both'],
    [['min'], inverted, `min ${min} is above max ${max}, so nothing can pass; lower min or raise max`],
  );
}

function compareProblems({ failures, requests, tolerance = 0 }: NonNullable<Check['compare']>): Problem[] {
  const counterRules = (field: string, query: string): Rule[] => {
    const namesSide = SIDE_VARIABLES.some((name) => query.includes(`$(${name})`));
    const isRate = /\b(i?rate|increase)\s*\(/.test(query);
    return [
      ...variableRules(field, query, [...SIDE_VARIABLES, ...VARIABLES]),
      [[field], !namesSide, 'the query is the same for both sides; use $(service), $(revision) or $(pods)'],
      [[field], isRate, 'compare works out increases itself; give the counter without rate or increase'],
    ];
  };
  const isShare = parseQuantity(tolerance) >= 0 && parseQuantity(tolerance) < 1;
  return broken(
    [['tolerance'], !isShare, `"${tolerance}" is not a share of requests below 100%; write it like 0.1%`],
    ...counterRules('failures', failures),
    ...counterRules('requests', requests),
  );
}

function httpGetProblems({ path = '/' }: NonNullable<Check['httpGet']>): Problem[] {
  const remedy = 'start the path with "/", and percent-encode spaces and characters outside ASCII';
  return broken(...variableRules('path', path, VARIABLES), [['path'], !/^\/[!-~]*$/.test(path), remedy]);
}

function variableRules(field: string, text: string, known: string[]): Rule[] {
  const used = new Set(Array.from(text.matchAll(VARIABLE_PATTERN), ([, name = '']) => name));
  const remedy = `use one of ${known.join(', ')}`;
  return [...used].map((name) => [[field], !known.includes(name), `$(${name}) is not a variable; ${remedy}`]);
}
