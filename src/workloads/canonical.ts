/** A custom resource may keep its template as it was typed, while its revisions have it as Go writes it. */
import { digest, isObject, remembered } from '../api/json.ts';
import { parseQuantity } from '../api/quantity.ts';
import { bareTemplate, templateDigest, type PodTemplate, type Workload } from './workload.ts';

/** The fields of a pod template that Go leaves out when they are false or 0. Elsewhere those values have a meaning. */
const OMITTED_WHEN_ZERO =
  /^(host(Network|PID|IPC|Port)|readOnly|stdin(Once)?|tty|(initialDelay|period|timeout)Seconds|\w+Threshold)$/;
const QUANTITIES = /\.(limits\.|requests\.|overhead\.|sizeLimit$|divisor$)/;

/** The identity of a revision, by default the workload's current one: its content, never another program's hash. */
export function revisionDigest(workload: Workload, template: PodTemplate = workload.spec.template): string {
  return workload.apiVersion === 'apps/v1' ? templateDigest(template) : canonicalDigest(template);
}

/** The same for any two spellings of one template. */
const canonicalDigest = remembered((template: PodTemplate): string => {
  const reduced = (value: unknown, path: string): unknown => {
    if (Array.isArray(value)) return value.length > 0 ? value.map((item) => reduced(item, path)) : undefined;
    if (isObject(value)) {
      const entries = Object.entries(value)
        .filter(([key, item]) => item || !OMITTED_WHEN_ZERO.test(key))
        .map(([key, item]) => [key, reduced(item, `${path}.${key}`)])
        // In a map of labels an empty string is a value.
        .filter(([, item]) => item !== undefined && (item !== '' || /(abels|annotations|Selector)$/.test(path)));
      // An empty label selector matches everything, and an absent one nothing.
      return entries.length > 0 || /(label|namespace)Selector$/.test(path) ? Object.fromEntries(entries) : undefined;
    }
    const isQuantity = QUANTITIES.test(path) && (typeof value === 'string' || typeof value === 'number');
    // Go writes an absent divisor as "0".
    return (isQuantity ? quantityOf(value, path.endsWith('divisor')) : value) ?? undefined;
  };
  return digest(reduced(bareTemplate(template), ''));
});

function quantityOf(value: string | number, zeroIsAbsent: boolean): string | number | undefined {
  const number = parseQuantity(value);
  if (Number.isNaN(number)) return value;
  return number === 0 && zeroIsAbsent ? undefined : number.toPrecision(15);
}
