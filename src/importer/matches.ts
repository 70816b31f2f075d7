/** Argo's header and mirror routes as the `matches` and `mirror` of a step. */
import type { Path } from '../api/problems.ts';
import type { Match, Step } from '../api/spec.ts';
import { escapeRegExp } from '../api/text.ts';
import type { ArgoStep, TrafficRouting } from './argo.ts';
import type { Report } from './report.ts';

type HeaderRoute = NonNullable<ArgoStep['setHeaderRoute']>;
type Header = NonNullable<Match['headers']>[number];

/** For routers that search for a pattern, since Sluice's is for the whole value. */
export function anywhere(pattern: string): string {
  return `.*(?:${pattern}).*`;
}

/** Argo's entries are alternatives in Istio. Elsewhere all must hold, but on an ALB those for one header are alternatives. */
export function headerMatches({ match = [] }: HeaderRoute, { istio, alb, apisix }: TrafficRouting): Match[] {
  const headers = match.map(({ headerName: name, headerValue: { exact, regex, prefix = '' } }): Header => {
    if (exact !== undefined) return { name, type: 'Exact', value: exact };
    const pattern = regex && apisix ? anywhere(regex) : regex;
    return { name, type: 'RegularExpression', value: pattern ?? `^${escapeRegExp(prefix)}.*` };
  });
  if (istio || headers.length === 0) return headers.map((header) => ({ headers: [header] }));
  if (!alb) return [{ headers }];
  let combinations: Header[][] = [[]];
  for (const name of new Set(headers.map((header) => header.name))) {
    const values = headers.filter((header) => header.name === name);
    // One more than a step may have is enough for the result to be refused.
    combinations = combinations.flatMap((others) => values.map((value) => [...others, value])).slice(0, 17);
  }
  return combinations.map((combination) => ({ headers: combination }));
}

/** A mirror that cannot be kept as narrow is left out, since a wider one could replay writes. */
export function mirrorOf(
  { match = [], percentage = 100 }: NonNullable<ArgoStep['setMirrorRoute']>,
  report: Report,
  at: Path,
): Step['mirror'] {
  if (match.length === 0 || percentage === 0) return undefined;
  const isNarrower = match.some(
    ({ method, path, headers }) => headers || (method && !method.exact) || (path && path.prefix !== '/'),
  );
  if (isNarrower) {
    const remedy = 'remove those conditions if every request of the method may be copied';
    return report.lacks(
      [...at, 'setMirrorRoute', 'match'],
      `Sluice mirrors by exact method, not by path or header; ${remedy}`,
    );
  }
  const methods = match.map(({ method }) => method?.exact ?? '*');
  return { percent: percentage, methods: methods.includes('*') ? ['*'] : [...new Set(methods)] };
}
