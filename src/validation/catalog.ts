/** Reads the catalog, and says what is wrong with it. */
import { z } from 'zod';
import { checkTemplateSchema, metricSourceSchema, notifierSchema, type Catalog } from '../api/catalog.ts';
import { checkProblems } from '../checks/rules.ts';

const mapSchema = z.record(z.string(), z.unknown()).nullish();
const originSchema = z.url({ protocol: /^https?$/ }).transform((url) => new URL(url).origin);

const usableTemplate = checkTemplateSchema.superRefine((template, context) => {
  for (const problem of checkProblems({ ...template, name: 'template' })) {
    context.addIssue({ code: 'custom', ...problem });
  }
});

/** An entry with a problem is left out, and the others stay usable. */
export function parseCatalog(json: string | undefined): { catalog: Catalog; problems: string[] } {
  const problems: string[] = [];
  let values: z.infer<typeof mapSchema>;
  try {
    values = mapSchema.parse(JSON.parse(json?.trim() || '{}'));
  } catch {
    problems.push('the catalog is not a JSON object; upgrade the chart to write it again');
  }

  function section<Entry>(key: keyof Catalog, schema: z.ZodType<Entry>): Record<string, Entry> {
    // No prototype, so that a Rollout which names "constructor" finds nothing.
    const entries: Record<string, Entry> = Object.create(null);
    const map = mapSchema.safeParse(values?.[key]);
    if (!map.success) problems.push(`${key}: give a map from names to entries`);
    for (const [name, value] of Object.entries(map.data ?? {})) {
      // Null is how Helm values remove an entry.
      if (value === null) continue;
      const entry = schema.safeParse(value);
      if (entry.success) entries[name] = entry.data;
      else
        problems.push(
          ...entry.error.issues.map(({ path, message }) => `${[key, name, ...path].join('.')}: ${message}`),
        );
    }
    return entries;
  }

  const catalog = {
    metricSources: section('metricSources', metricSourceSchema),
    checkTemplates: section('checkTemplates', usableTemplate),
    notifiers: section('notifiers', notifierSchema),
    stageSecrets: values?.stageSecrets === true,
    dashboardUrl: originSchema.safeParse(values?.dashboardUrl).data,
  };
  return { catalog, problems };
}

/** A problem for each source and notifier whose type has no script. `scriptOf` throws for such a type. */
export function typeProblems(
  { metricSources, notifiers }: Catalog,
  scriptOf: (directory: 'metrics' | 'notifiers', type: string) => unknown,
): string[] {
  const problemOf = (path: string, ...script: Parameters<typeof scriptOf>): string[] => {
    try {
      scriptOf(...script);
      return [];
    } catch (error) {
      return [`${path}.type: ${(error as Error).message}`];
    }
  };
  const scripted = Object.entries(metricSources).filter(([, { type }]) => type !== 'prometheus');
  return [
    ...scripted.flatMap(([name, { type }]) => problemOf(`metricSources.${name}`, 'metrics', type)),
    ...Object.entries(notifiers).flatMap(([name, { type }]) => problemOf(`notifiers.${name}`, 'notifiers', type)),
  ];
}
