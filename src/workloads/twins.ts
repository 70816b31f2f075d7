/** Telling the pods of two StatefulSets apart. Only their selectors serve, since those cannot change. */
import type { Workload } from './workload.ts';

export function selectorLabels({ spec }: Workload): Record<string, string | undefined> {
  return spec.selector?.matchLabels ?? {};
}

export function labelsThatDiffer(first: Workload, second: Workload): string[] {
  const [own, other] = [selectorLabels(first), selectorLabels(second)];
  return Object.keys(own)
    .filter((key) => other[key] !== undefined && other[key] !== own[key])
    .sort();
}

export function whyAlike(first: Workload, second: Workload): string {
  return (
    `no label tells the pods of ${first.metadata.name} from those of ${second.metadata.name}; ` +
    'give the matchLabels of both one key with different values, such as color: blue and color: green'
  );
}
