/** The `metric` check, and `prometheus` which is the same without `select`: holds every series of a query to bounds. */
import { DEFAULT_SOURCE, type CheckSpec } from '../../api/checks.ts';
import { broken, type Problem, type Rule } from '../../api/problems.ts';
import { parseQuantity } from '../../api/quantity.ts';
import type { CheckKind, Sampling } from '../kind.ts';
import { formatValue, type Sample } from '../sample.ts';
import type { Series } from '../source.ts';
import { variableRules, VARIABLES } from '../variables.ts';

export const metric: CheckKind<'metric'> & CheckKind<'prometheus'> = {
  problems,
  sourceName: ({ sourceName = DEFAULT_SOURCE }: CheckSpec<'metric'>) => sourceName,
  async sample(spec: CheckSpec<'metric'>, { task: { variables }, withSource }: Sampling) {
    const question = { query: spec.query, select: spec.select, variables };
    const series = await withSource(spec.sourceName, 1, ({ query }) => query(question));
    const oldest = Math.min(...series.map(({ time = Infinity }) => time));
    return { ...judgeBounds(spec, series), ...(oldest < Infinity && { dataUntilMs: oldest * 1000 }) };
  },
};

function problems({ query, min, max }: CheckSpec<'metric'>): Problem[] {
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

export function judgeBounds({ min, max }: CheckSpec<'metric'>, result: Series[]): Sample {
  const numbers = result.filter(({ value }) => !Number.isNaN(value)).sort((a, b) => a.value - b.value);
  const [lowest, highest] = [numbers[0], numbers.at(-1)];
  const sample = (outcome: 'Good' | 'Bad', { value, labels }: Series, relation: string): Sample => {
    const which = result.length > 1 ? ` for ${labels}` : '';
    return { outcome, value, message: `${formatValue(value)} is ${relation}${which}` };
  };
  if (highest && max !== undefined && highest.value > parseQuantity(max)) {
    return sample('Bad', highest, `above the maximum of ${formatValue(parseQuantity(max))}`);
  }
  if (lowest && min !== undefined && lowest.value < parseQuantity(min)) {
    return sample('Bad', lowest, `below the minimum of ${formatValue(parseQuantity(min))}`);
  }
  if (!lowest || !highest || numbers.length < result.length) {
    const returned = result.length === 0 ? 'no series' : 'NaN';
    return { outcome: 'NoData', message: `the query returned ${returned}; has the candidate had requests?` };
  }
  return max === undefined
    ? sample('Good', lowest, `at or above the minimum of ${formatValue(parseQuantity(min ?? NaN))}`)
    : sample('Good', highest, `within the maximum of ${formatValue(parseQuantity(max))}`);
}
