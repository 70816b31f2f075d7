/**
 * The two annotations of staged configuration. The one in the pod template names a copy for each object, so a revision is its
 * template together with those contents. The one on the workload remembers which contents have had their release.
 */
import { z } from 'zod';
import { withMetadata } from '../../api/cluster.ts';
import { parseOrUndefined, withEntries } from '../../api/json.ts';
import { CONFIG, STAGED } from '../../api/keys.ts';
import type { StringMap } from '../../kube/objects.ts';
import { revisionDigest } from '../canonical.ts';
import type { PodTemplate, Workload } from '../workload.ts';

/** By the key of an object, the name of its copy. */
export type Entries = StringMap;
/** In place of a name, for an optional object that did not exist. It must not appear in that revision's pods later. */
export const ABSENT = '';

const entriesSchema = z.record(
  z.string().regex(/^(ConfigMap|Secret)\/[-.a-z0-9]{1,253}$/),
  z.string().regex(/^[-.a-z0-9]{0,253}$/),
);

const rememberedSchema = z.object({
  /** The last contents of each object that were put into the template. Where it has others now, these were taken back. */
  offered: entriesSchema,
  /** The digest of a template that differs from the one before only in that it stages more. */
  adopts: z.string().optional(),
});

const markSchema = rememberedSchema.extend({
  version: z.literal(4),
  /** The workload's name, by which a copy of it is told from a restore. */
  workload: z.string(),
  /** The workload was created with this mark, and its Rollout has not been seen since. */
  restored: z.boolean().optional(),
  /** When a pod was last replaced for lacking its copies. */
  replacedAt: z.string().optional(),
  /** That pod's UID. */
  replaced: z.string().optional(),
  /** An order to the webhook, which is stored only if that is gone. */
  order: rememberedSchema.extend({ entries: entriesSchema }).optional(),
});
export type StagedMark = z.infer<typeof markSchema>;

/** Undefined unless the text is such an annotation. */
export function parseEntries(text: string | undefined): Entries | undefined {
  return text === undefined ? undefined : entriesSchema.safeParse(parseOrUndefined(text)).data;
}

export function serializeEntries(entries: Entries): string | undefined {
  const keys = Object.keys(entries).sort();
  return keys.length > 0 ? JSON.stringify(entries, keys) : undefined;
}

/** Of a template, or of a pod. */
export function entriesOf(holder: Pick<PodTemplate, 'metadata'> | undefined): Entries {
  return parseEntries(holder?.metadata?.annotations?.[CONFIG]) ?? {};
}

export function withConfig(template: PodTemplate, entries: Entries): PodTemplate {
  const present = template.metadata?.annotations;
  const text = serializeEntries(entries);
  if (present?.[CONFIG] === text) return template;
  return { ...template, metadata: { ...template.metadata, annotations: withEntries(present, { [CONFIG]: text }) } };
}

/** The digest that the workload's template, or another, would have with these entries. */
export function digestWith(workload: Workload, entries: Entries, template = workload.spec.template): string {
  return revisionDigest(workload, withConfig(template, entries));
}

/** Whether this is the workload's template, apart from the copies that it names. */
export function differsOnlyInConfig(workload: Workload, template: PodTemplate | undefined): boolean {
  return template !== undefined && digestWith(workload, {}, template) === digestWith(workload, {});
}

export function onlyKeys(entries: Entries, keys: string[]): Entries {
  return Object.fromEntries(Object.entries(entries).filter(([key]) => keys.includes(key)));
}

export function readMark({ metadata }: Workload): StagedMark | undefined {
  const text = metadata.annotations?.[STAGED];
  return text === undefined ? undefined : markSchema.safeParse(parseOrUndefined(text)).data;
}

/** Parsing puts the fields in one order, so that an unchanged mark is an unchanged string. */
export function withMark(workload: Workload, mark: Omit<StagedMark, 'version' | 'workload'> | undefined): Workload {
  const whole = mark && markSchema.parse({ ...mark, version: 4, workload: workload.metadata.name });
  return withMetadata(workload, { annotations: { [STAGED]: whole && JSON.stringify(whole) } });
}
