/** The `{{args.name}}` of a template. */
import type { SecretRef } from '../../api/catalog.ts';
import type { Path } from '../../api/problems.ts';
import { TEMPLATE_HASH } from '../../workloads/workload.ts';
import type { Argument } from '../argo.ts';
import type { Importing } from '../report.ts';

const ARGUMENT = /\{\{\s*args\.([\w.-]+)\s*\}\}/g;
/** Fields that differ from one release to the next, and the variables of a check that stand for them. */
const VARIABLE_OF_FIELD = new Map([
  ['metadata.namespace', 'namespace'],
  ['status.currentPodHash', 'canaryRevision'],
  ['status.stableRS', 'stableRevision'],
  [`metadata.labels['${TEMPLATE_HASH}']`, 'canaryRevision'],
]);

/** One of the three is set, or none if the files give no value. */
export interface Value {
  text?: string;
  variable?: string;
  secret?: SecretRef;
}
export type Arguments = Map<string, Value>;

/** The values that a Rollout passes to its templates. */
export function givenArguments(args: Argument[], at: Path, { rollout, report }: Importing): Arguments {
  const { metadata } = rollout;
  const fromRollout = (fieldPath: string, index: number): string | undefined => {
    if (fieldPath === 'metadata.name') return metadata.name;
    const [, map, key = ''] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(fieldPath) ?? [];
    const text = map && (map === 'labels' ? metadata.labels : metadata.annotations)?.[key];
    if (text)
      report.differs(
        [...at, 'args', index],
        `is filled in once, as ${text}; if it changes with a release, change the check too`,
      );
    return text;
  };
  return new Map(
    args.map((argument, index) => {
      const value = valueOf(argument);
      const fieldPath = argument.valueFrom?.fieldRef?.fieldPath;
      return [argument.name, fieldPath && !value.variable ? { text: fromRollout(fieldPath, index) } : value];
    }),
  );
}

/** The templates of one analysis share their arguments. A name without a value leaves it to the others. */
export function withDefaults(given: Arguments, declared: Argument[]): Arguments {
  const defaults = declared.filter(({ value, valueFrom }) => value !== undefined || valueFrom);
  return new Map([...defaults.map((argument): [string, Value] => [argument.name, valueOf(argument)]), ...given]);
}

function valueOf({ value, valueFrom = {} }: Argument): Value {
  const { podTemplateHashValue: side, fieldRef, secretKeyRef } = valueFrom;
  if (side) return { variable: side === 'Stable' ? 'stableRevision' : 'canaryRevision' };
  if (secretKeyRef) return { secret: { secretName: secretKeyRef.name, key: secretKeyRef.key } };
  return fieldRef ? { variable: VARIABLE_OF_FIELD.get(fieldRef.fieldPath) } : { text: value };
}

/** A copy with each argument replaced, in every string, unless `spell` has nothing for it. */
export function filled<T>(value: T, args: Arguments, spell: (value: Value, name: string) => string | undefined): T {
  return JSON.parse(JSON.stringify(value), (_key, item: unknown) =>
    typeof item === 'string'
      ? item.replace(ARGUMENT, (whole, name: string) => spell(args.get(name) ?? {}, name) ?? whole)
      : item,
  ) as T;
}

/** The Secret's key, if the text is nothing but an argument from one. */
export function secretIn(text: string, args: Arguments): SecretRef | undefined {
  const [match] = text.matchAll(ARGUMENT);
  return match?.[0] === text.trim() ? args.get(match[1] ?? '')?.secret : undefined;
}

export function namesSecret(text: string, args: Arguments): boolean {
  return [...text.matchAll(ARGUMENT)].some(([, name = '']) => args.get(name)?.secret);
}

/** Says why the first argument that is still in a value could not be filled in. */
export function whyUnfilled(value: unknown, args: Arguments): string | undefined {
  const [match] = JSON.stringify(value).matchAll(ARGUMENT);
  if (!match) return undefined;
  const [written, name = ''] = match;
  const { secret, variable } = args.get(name) ?? {};
  if (secret) {
    return `${written} is from Secret ${secret.secretName}, which Sluice puts only into an address, a header, a login or a Job's environment; move it there, or give it a value`;
  }
  return variable
    ? `${written} is known only during a release, so it can stand only in a query, a path or a Job's command and environment; give it a value`
    : `${written} has no value in these files; give it one`;
}
