/** Whether a DaemonSet's new template fits every node that the old one did. Its pods go from the others at once. */
import { same, valueAt } from '../api/json.ts';
import type { PodTemplate } from './workload.ts';

interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
  tolerationSeconds?: number;
}

const REQUIRED_TERMS = 'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms';

/** The field by which `after` may fit fewer nodes, if there is one. Sluice reads no nodes, so it goes by the fields. */
export function narrowedBy(before: PodTemplate, after: PodTemplate): string | undefined {
  const both = <T>(path: string): [T | undefined, T | undefined] =>
    [before, after].map(({ spec = {} }) => valueAt(spec, path)) as [T | undefined, T | undefined];
  const [oldName, name] = both<string>('nodeName');
  if (name && name !== oldName) return 'nodeName';
  const [oldSelector = {}, selector = {}] = both<Record<string, string>>('nodeSelector');
  if (Object.entries(selector).some(([key, value]) => oldSelector[key] !== value)) return 'nodeSelector';
  // A node fits if it meets any one term.
  const [oldTerms, terms] = both<unknown[]>(REQUIRED_TERMS);
  if (terms && !oldTerms?.every((old) => terms.some((term) => same(term, old)))) return 'node affinity';
  const [oldTolerations = [], tolerations = []] = both<Toleration[]>('tolerations');
  // Only a NoExecute taint removes a pod that is already running.
  const keepingPods = oldTolerations.filter(({ effect }) => !effect || effect === 'NoExecute');
  return keepingPods.every((old) => tolerations.some((each) => covers(each, old))) ? undefined : 'tolerations';
}

function covers({ key, operator, value, effect }: Toleration, old: Toleration): boolean {
  const anyValue = operator === 'Exists';
  const sameValue = old.operator !== 'Exists' && (value ?? '') === (old.value ?? '');
  return (!effect || effect === 'NoExecute') && (key ? key === old.key : anyValue) && (anyValue || sameValue);
}
