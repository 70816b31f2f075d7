/** What the import of any metric provider takes and gives. */
import type { MetricSource } from '../../api/catalog.ts';
import type { Path } from '../../api/problems.ts';
import type { Importing } from '../report.ts';
import type { Arguments } from './arguments.ts';
import type { Place } from './conditions.ts';

/** The longest that a source may be given. */
const MOST_TIMEOUT_SECONDS = 60;
/** No name under `.invalid` resolves, so no credential is sent anywhere until this is replaced. */
export const UNKNOWN_URL = 'https://fill-this-in.invalid';
export const UNKNOWN = 'fill-this-in';

/** `report` is about the template, and `at` is the provider's field in it. */
export interface ProviderContext extends Importing {
  args: Arguments;
  at: Path;
}

export interface Query {
  source: MetricSource;
  query: string;
  /** What the source still needs, in words. */
  needs?: string[];
  /** How a check finds the number at this place of Argo's result. Undefined if it cannot. */
  selectionOf: (place: Place) => { select?: string } | undefined;
}

/** For sources whose result is a number, or a list with one for each series. */
export function everySeries(place: Place): { select?: string } | undefined {
  const [first = '*', ...deeper] = place;
  return (first === 0 || first === '*') && deeper.length === 0 ? {} : undefined;
}

/** Sluice reads Secrets in its own namespace. Two applications may mean different things by one name, so a copy names its origin. */
export function copyOfSecret(name: string, namespace?: string): { secretName: string; need: string } {
  const secretName = namespace ? `${namespace}-${name}` : name;
  return {
    secretName,
    need: `a copy of Secret ${name} in Sluice's namespace${namespace ? `, named ${secretName}` : ''}`,
  };
}

export function timeoutOf(seconds: number | undefined, { report, at }: ProviderContext): number | undefined {
  if (!seconds) return undefined;
  if (seconds > MOST_TIMEOUT_SECONDS)
    report.differs(at, `its timeout is cut to ${MOST_TIMEOUT_SECONDS} s, the longest for a source`);
  return Math.min(seconds, MOST_TIMEOUT_SECONDS);
}
