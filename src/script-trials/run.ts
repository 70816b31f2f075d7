/** `lua run`: one script on one input, held to what the controller requires of it. */
import { existsSync } from 'node:fs';
import { z } from 'zod';
import { attempt } from '../api/cluster.ts';
import { answerOf } from '../api/exchange.ts';
import { isObject } from '../api/json.ts';
import type { Script, ScriptResult } from '../api/script.ts';
import type { Route } from '../api/status.ts';
import { escapeControls } from '../api/text.ts';
import { sandbox } from '../controller/providers.ts';
import { messageOf } from '../kube/errors.ts';
import { abilitiesOfScript } from '../lua/declaration.ts';
import { bundledKeys, bundledNames, bundledScript } from '../lua/providers.ts';
import { readDocuments, type SourceDocument } from '../manifests/documents.ts';
import { readText } from '../manifests/text.ts';
import { routeProblems, settingProblems, type Setting } from '../traffic/features.ts';
import { completed, EXCHANGE_FIELDS, exchangeSchemaFor } from './exchange.ts';

export const tableSchema = z.record(z.string(), z.unknown(), 'expected a map');
const number = z.number('expected a number without quotes').optional();
/** A weight of the wrong type would try the script on input that the controller never sends. */
export const objSchema = z.looseObject(
  {
    weight: z.string('expected a string in quotes, such as "20"').optional(),
    canaryWeight: number,
    stableWeight: number,
    matchedWeight: number,
    canaryPort: number,
    ...EXCHANGE_FIELDS,
  },
  'expected a map',
);

type Table = z.infer<typeof tableSchema>;

export async function readOne<T>(path: string, schema: z.ZodType<T>): Promise<{ value: T; source: SourceDocument }> {
  const documents = await readDocuments([path]);
  const [source] = documents;
  if (!source || documents.length > 1)
    throw new Error(`${path}: has ${documents.length} documents; give it exactly one`);
  const parsed = schema.safeParse(source.value);
  if (parsed.success) return { value: parsed.data, source };
  const { path: at = [], message } = parsed.error.issues[0] ?? {};
  const place = `${source.file}:${source.lineOf(at.map(String))}: ${at.join('.') || 'the document'}`;
  throw new Error(escapeControls(`${place}: ${message}; see docs/lua.md for the format`));
}

export const isIngress = (input: Table): boolean => !('data' in input) && !exchangeSchemaFor(input);

async function tryExchange(script: Script, input: Table, schema: z.ZodType): Promise<ScriptResult> {
  const result = await sandbox.run({ script, input: completed(input) });
  try {
    answerOf(script, result, schema);
    return result;
  } catch (error) {
    return { ok: false, error: messageOf(error) };
  }
}

/** The controller never gives a script what it has not declared. */
function lackedByScript(script: Script, input: Table): string | undefined {
  const router = abilitiesOfScript(script);
  const { weight, canaryWeight, sticky, stableService, canaryService, matches, mirror, ...step } = input;
  const route = {
    ...step,
    weight: Math.max(Number(weight ?? canaryWeight ?? 0), 0),
    matches: Array.isArray(matches) && matches.length > 0 ? matches : undefined,
    mirror: isObject(mirror) ? { percent: 100, methods: [], ...mirror } : undefined,
  } as Route;
  const sharedService = stableService !== undefined && stableService === canaryService;
  const setting = { sticky: sticky as Setting['sticky'], sharedService, withoutPolicies: true };
  const [problem] = [...settingProblems(router, setting), ...routeProblems(router, route, setting)];
  return problem && `${script.name}: ${problem.message}`;
}

export async function tryScript(script: Script, input: Table): Promise<ScriptResult> {
  const schema = exchangeSchemaFor(input);
  if (schema) return tryExchange(script, input, schema);
  if ('reply' in input) return { ok: false, error: 'the input has a reply; give it the query or the notice too' };
  const declared = attempt(() => lackedByScript(script, input));
  const lacked = declared.obstacle ?? declared.value;
  if (lacked) return { ok: false, error: lacked };
  const result = await sandbox.run({ script, input });
  if (!result.ok) return result;
  const { value, extra } = result as { value: Table; extra?: Table };
  const refuse = (what: string): ScriptResult => ({ ok: false, error: `${script.name}: returned ${what}` });
  if (Array.isArray(value)) return refuse('a list; return a table with named fields');
  if (!isIngress(input))
    return 'spec' in value || !(input.data as Table | null)?.spec ? result : refuse('no spec; return obj.data');
  const [key] = Object.entries({ ...value, ...extra }).find(([, text]) => typeof text !== 'string') ?? [];
  return key ? refuse(`an annotation ${JSON.stringify(key)} that is not a string; use tostring()`) : result;
}

/** Each returned table as JSON. */
export async function runScript(nameOrPath: string, inputPath: string): Promise<string[]> {
  const bundled = bundledScript(nameOrPath);
  if (!bundled && !existsSync(nameOrPath)) {
    throw new Error(
      `${nameOrPath}: no such file; name a Lua file or one of ${[...bundledNames(), ...bundledKeys()].join(', ')}`,
    );
  }
  const script = bundled ?? { name: nameOrPath, source: await readText(nameOrPath) };
  const { value: input } = await readOne(inputPath, objSchema);
  const result = await tryScript(script, input);
  if (!result.ok) throw new Error(escapeControls(result.error));
  const tables = result.extra ? [result.value, result.extra] : [result.value];
  return tables.map((value) => escapeControls(JSON.stringify(value, null, 2)));
}
