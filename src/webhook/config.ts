/** The configuration that a workload's template gets. No manifest has that annotation, so every write would drop it. */
import { withMetadata } from '../api/cluster.ts';
import { withValue } from '../api/json.ts';
import { CONFIG, HOLD, STAGED } from '../api/keys.ts';
import { isActive, openRelease, type Rollout } from '../api/rollout.ts';
import { isProven, verdictsOf } from '../api/verdicts.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import {
  differsOnlyInConfig,
  digestWith,
  entriesOf,
  onlyKeys,
  parseEntries,
  readMark,
  withConfig,
  withMark,
  type Entries,
} from '../workloads/config/entries.ts';
import { referencesOf } from '../workloads/config/references.ts';
import { readRecord, withdrawnDigest } from '../workloads/record.ts';
import type { PodTemplate, Workload } from '../workloads/workload.ts';

interface Change {
  before: Workload;
  after: Workload;
  rollout: Rollout | undefined;
}

/** The change of template that the controller has ordered, if it has. It is then admitted as a user's would be. */
export function orderedChange(before: Workload, after: Workload): Workload | undefined {
  const { order, ...mark } = readMark(after) ?? {};
  if (!order || after.metadata.annotations?.[STAGED] === before.metadata.annotations?.[STAGED]) return undefined;
  const { entries, offered, adopts } = order;
  return withTemplate(withMark(after, { ...mark, offered, adopts }), withConfig(before.spec.template, entries));
}

/** A user's write. `isUndo` says that its template was announced, and is meant exactly as it is. */
export function withStoredConfig(change: Change, isUndo: boolean): Workload {
  const { before, after } = change;
  const marked = withMetadata(after, { annotations: { [STAGED]: before.metadata.annotations?.[STAGED] } });
  const [stored, sent] = [before, after].map(({ spec }) => spec.template.metadata?.annotations?.[CONFIG]);
  // `kubectl rollout undo` brings a kept revision's own.
  const bringsItsOwn = sent !== stored && parseEntries(sent) !== undefined;
  const isConcerned = (stored ?? sent ?? before.metadata.annotations?.[STAGED]) !== undefined;
  if (!isConcerned || bringsItsOwn || isUndo) return marked;
  return withTemplate(marked, withConfig(after.spec.template, entriesFor(change)));
}

function entriesFor(change: Change): Entries {
  const { before, after, rollout } = change;
  const isTemplateOf = (other: PodTemplate): boolean => differsOnlyInConfig(after, other);
  const own = entriesOf(before.spec.template);
  if (isTemplateOf(before.spec.template)) return own;
  const record = readRecord(before);
  const isReleasing = before.metadata.annotations?.[HOLD] !== undefined || (rollout && openRelease(rollout));
  const stable = isReleasing ? record?.stable.template : undefined;
  if (stable && isTemplateOf(stable)) return entriesOf(stable);
  // A fix must not take along the contents that were aborted.
  const isAborted = record?.aborted === revisionDigest(before) || hasFailed(rollout, revisionDigest(before));
  const named = referencesOf(after.spec.template.spec).map(({ key }) => key);
  const carried = onlyKeys({ ...own, ...(isAborted && entriesOf(stable)) }, named);
  const isStaging = rollout?.spec.stageConfig && isActive(rollout);
  return returningEntries(change, carried, named) ?? (isStaging ? carried : {});
}

/** A template that returns is the revision that it was, with the contents that it had. One that was aborted must stay out. */
function returningEntries({ before, after, rollout }: Change, carried: Entries, named: string[]): Entries | undefined {
  if (rollout && isProven(verdictsOf(rollout), digestWith(after, carried))) return undefined;
  const isKeptOut = (digest: string): boolean =>
    hasFailed(rollout, digest) || [readRecord(before)?.aborted, withdrawnDigest(before)].includes(digest);
  const offered = onlyKeys({ ...carried, ...readMark(before)?.offered }, named);
  const digest = digestWith(after, offered);
  if (isKeptOut(digest) || rollout?.status?.history?.some(({ revision }) => revision === digest)) return offered;
  // It may have been aborted before any configuration was staged.
  return [carried, {}].find((entries) => isKeptOut(digestWith(after, entries)));
}

/** A new workload that is a restore keeps its copies until its Rollout follows. One under another name has none. */
export function withConfigOfCreation(workload: Workload): Workload {
  const mark = readMark(workload);
  if (!mark) return workload;
  if (mark.workload === workload.metadata.name)
    return withMark(workload, { ...mark, order: undefined, restored: true });
  return withTemplate(withMark(workload, undefined), withConfig(workload.spec.template, {}));
}

/** A manifest that adopts the pods of its own template is no change. */
export function withConfigOf(sent: Workload, stable: PodTemplate | undefined, rollout: Rollout): Workload {
  // The mark leads Sluice to the copies that the last workload of this name left.
  const workload = rollout.spec.stageConfig && !readMark(sent) ? withMark(sent, { offered: {} }) : sent;
  const { template } = workload.spec;
  const isStable = stable && digestWith(workload, {}, stable) === revisionDigest(workload);
  return isStable ? withTemplate(workload, withConfig(template, entriesOf(stable))) : workload;
}

function hasFailed(rollout: Rollout | undefined, digest: string): boolean {
  return rollout !== undefined && verdictsOf(rollout).failed.includes(digest);
}

function withTemplate(workload: Workload, template: PodTemplate): Workload {
  return template === workload.spec.template ? workload : withValue(workload, 'spec.template', template);
}
