/** What differs in the staged configuration of two revisions. Of a Secret, only the names of keys leave this file. */
import { keysOf, own } from '../api/json.ts';
import type { ConfigChange } from '../api/status.ts';
import type { Api } from '../kube/client.ts';
import { isStatus } from '../kube/errors.ts';
import { CONFIG_KINDS, type WholeConfig } from '../workloads/config/copies.ts';
import { ABSENT, entriesOf } from '../workloads/config/entries.ts';
import { partsOfKey, referencesOf } from '../workloads/config/references.ts';
import type { PodTemplate } from '../workloads/workload.ts';
import { changeOf, type Change, type Section } from './changes.ts';

const SECRET_NOTE = 'These keys differ. The values of a Secret are never shown.';

interface Context {
  api: Pick<Api, 'get'>;
  namespace: string | undefined;
  recorded: ConfigChange[];
}

/** One object in both revisions. A side has the name of its copy, or undefined if it uses the object unstaged. */
interface Pair {
  key: string;
  copies: (string | undefined)[];
}

type Contents = Pick<WholeConfig, 'data' | 'binaryData'>;

export async function configSections(context: Context, before: PodTemplate, after: PodTemplate): Promise<Section[]> {
  const pairs = pairsOf(before, after).filter(({ copies: [from, to] }) => from !== to);
  const sections = await Promise.all(pairs.map((pair) => sectionOf(context, pair)));
  return sections.filter((section) => section !== undefined);
}

function pairsOf(before: PodTemplate, after: PodTemplate): Pair[] {
  const [from, to] = [entriesOf(before), entriesOf(after)];
  const copyIn = (template: PodTemplate, key: string): string | undefined =>
    entriesOf(template)[key] ?? (referencesOf(template.spec).some((each) => each.key === key) ? undefined : ABSENT);
  // Kustomize puts a hash of the contents at the end of the name.
  const stemOf = (key: string): string => key.replace(/-[a-z0-9]{10}$/, '');
  const earlierKey = (key: string): string =>
    key in from ? key : (Object.keys(from).find((old) => !(old in to) && stemOf(old) === stemOf(key)) ?? key);
  const renamed = Object.keys(to).map(earlierKey);
  const dropped = Object.keys(from).filter((key) => !renamed.includes(key));
  return [...Object.keys(to), ...dropped].map((key) => ({
    key,
    copies: [copyIn(before, earlierKey(key)), copyIn(after, key)],
  }));
}

async function sectionOf(context: Context, { key, copies }: Pair): Promise<Section | undefined> {
  const { kind, name } = partsOfKey(key);
  const title = `${kind} ${name}`;
  const keysOnly = (keys: string[], note: string): Section => ({
    title,
    changes: keys.map((path) => ({ path, lines: [] })),
    note,
  });
  if (copies.includes(undefined))
    return keysOnly([], 'Only one of the two stages it, so its contents cannot be compared.');
  const recorded = context.recorded.find((change) => change.kind === kind && change.name === name)?.keys;
  if (kind === 'Secret' && recorded) return keysOnly(recorded, SECRET_NOTE);
  const [before = {}, after = {}] = await Promise.all(copies.map((copy) => contentsOf(context, kind, copy)));
  if (typeof before === 'string' || typeof after === 'string') {
    const cause = [before, after].find((side) => typeof side === 'string');
    return keysOnly(recorded ?? [], `${recorded ? 'These keys differ' : 'It differs'}, but ${cause}.`);
  }
  const [from, to] = [before, after].map(({ data, binaryData }) => ({ ...data, ...binaryData }));
  const keys = keysOf(from ?? {}, to ?? {}).filter((each) => own(from ?? {}, each) !== own(to ?? {}, each));
  if (keys.length === 0) return undefined;
  if (kind === 'Secret') return keysOnly(keys.sort(), SECRET_NOTE);
  return { title, changes: keys.sort().map((each) => changeOfKey(each, before, after)) };
}

/** Or why they cannot be had. */
async function contentsOf(
  { api, namespace }: Context,
  kind: keyof typeof CONFIG_KINDS,
  name = ABSENT,
): Promise<Contents | string> {
  if (name === ABSENT) return {};
  try {
    return (await api.get<WholeConfig>({ ...CONFIG_KINDS[kind], namespace, name })) ?? `its copy ${name} is not there`;
  } catch (error) {
    if (!isStatus(error, 403)) throw error;
    return `to see more you need the right to get ${kind}s in namespace ${namespace}`;
  }
}

function changeOfKey(key: string, before: Contents, after: Contents): Change {
  const [from, to] = [before, after].map(({ data = {}, binaryData = {} }) => {
    const binary = own(binaryData, key);
    return typeof binary === 'string'
      ? `(${Buffer.byteLength(binary, 'base64')} bytes of binary data)`
      : own(data, key);
  });
  return changeOf(key, from, to);
}
