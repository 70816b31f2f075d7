/** Admission of a workload: holds a change of its template, and keeps the hold whatever the user writes. */
import { withMetadata } from '../api/cluster.ts';
import { absent, same, valueAt } from '../api/json.ts';
import { HOLD, ROLLOUT_ID, WORKLOAD_TYPE } from '../api/keys.ts';
import { isActive, openRelease, percentOf, type Rollout } from '../api/rollout.ts';
import type { IntOrPercent } from '../api/spec.ts';
import { closed, enforce, lifted, MARKS, newHold, readHold, withoutHold, type Hold } from '../workloads/hold.ts';
import { isObserved, templateDigest } from '../workloads/workload.ts';
import type { Fields, UpdateStrategy, Workload, WorkloadKind } from '../workloads/workload.ts';
import type { Verdict } from './review.ts';

export interface WorkloadUpdate {
  kind: WorkloadKind;
  before: Workload;
  after: Workload;
  rollout: Rollout | undefined;
}

/** The controller writes only the hold's annotation, and the fields follow here. */
export function admitOwnWrite({ kind, after }: Pick<WorkloadUpdate, 'kind' | 'after'>): Verdict {
  const hold = after.metadata.annotations?.[HOLD] ? readHold(after, kind) : undefined;
  return { allowed: true, object: hold && enforce(after, hold) };
}

export function admitUserWrite(update: WorkloadUpdate): Verdict {
  const { kind, before, rollout } = update;
  // Marks come from the stored object alone, so that no manifest can drop or forge one.
  const after = withMetadata(update.after, { annotations: absent(MARKS) });
  const hold = readHold(before, kind);
  if (hold) return admitHeld({ ...update, after }, hold);
  if (!rollout || !isActive(rollout)) return { allowed: true, object: after };
  const name = `${after.kind} ${after.metadata.name}`;
  const unsupported = kind.unsupported(after);
  if (unsupported) return { allowed: true, object: after, warnings: [`${name} cannot be staged: ${unsupported}`] };
  const bound = labelled(after);
  const hasNoPods = after.spec.replicas === 0 || (kind.replicas(before) === 0 && isObserved(before));
  if (!changesTemplate(before, after) || hasNoPods) return { allowed: true, object: bound };
  const id = after.metadata.annotations?.[ROLLOUT_ID];
  if (id && id === before.metadata.annotations?.[ROLLOUT_ID] && !openRelease(rollout)) {
    const warning = `this change to ${name} is not staged, because its annotation ${ROLLOUT_ID} is unchanged`;
    return { allowed: true, object: bound, warnings: [warning] };
  }
  return { allowed: true, object: enforce(bound, newHold(bound, kind, rollout.metadata.name)) };
}

function admitHeld({ kind, before, after, rollout }: WorkloadUpdate, stored: Hold): Verdict {
  const written = Object.keys(stored.set).map((path): [string, unknown] => [path, valueAt(after.spec, path) ?? null]);
  const edits: Fields = Object.fromEntries(written.filter(([path, value]) => !same(value, stored.set[path])));
  const warnings: string[] = [];
  if (edits.strategy) {
    const { refusal, warning } = judgeStrategy(edits.strategy, stored.own.strategy as UpdateStrategy);
    if (refusal) return { allowed: false, message: refusal };
    if (warning) warnings.push(warning);
    if ((edits.strategy as UpdateStrategy).type !== 'RollingUpdate') delete edits.strategy;
  }
  const set = changesTemplate(before, after) ? closed(stored, kind) : stored.set;
  const hold = { ...stored, own: { ...stored.own, ...edits }, set };
  if (!rollout && !hold.claim) {
    // Another controller's hold ends only as far as the user ends it.
    const foreign = !before.metadata.annotations?.[HOLD];
    const kept = Object.fromEntries(written.filter(([path]) => foreign && path in kind.heldFields));
    return { allowed: true, object: enforce(after, lifted(hold, kept)), warnings };
  }
  const unsupported = kind.unsupported(withoutHold(after, hold));
  if (unsupported && !kind.unsupported(withoutHold(before, stored))) {
    return { allowed: false, message: `a release is running, and ${unsupported}, or finish the release first` };
  }
  return { allowed: true, object: enforce(labelled(after), hold), warnings };
}

/** Kubernetes validates only the Recreate stand-in, so an unusable strategy would surface at the unpause. */
function judgeStrategy(written: UpdateStrategy, saved: UpdateStrategy): { refusal?: string; warning?: string } {
  const { maxSurge = 0, maxUnavailable = 0 } = written.rollingUpdate ?? {};
  const size = (value: IntOrPercent): number => (typeof value === 'number' ? value : percentOf(value));
  if (written.type === 'Recreate') {
    // Beside Recreate, a limit that was left out arrives as 0.
    const agrees = (value: IntOrPercent, own: unknown): boolean => value === 0 || value === own;
    const remedy = 'during this release a change to rollingUpdate counts only together with type: RollingUpdate';
    const limits = saved.rollingUpdate;
    if (maxSurge === limits?.maxSurge && maxUnavailable === limits.maxUnavailable) return {};
    const unchanged = agrees(maxSurge, limits?.maxSurge) && agrees(maxUnavailable, limits?.maxUnavailable);
    return unchanged ? { warning: `spec.strategy: ${remedy}` } : { refusal: `spec.strategy: ${remedy}; add it` };
  }
  if (written.type !== 'RollingUpdate') return { refusal: 'spec.strategy.type: write RollingUpdate or Recreate' };
  const field = 'spec.strategy.rollingUpdate';
  if (!(size(maxSurge) >= 0 && size(maxUnavailable) >= 0) || percentOf(maxUnavailable) > 100) {
    return { refusal: `${field}: write numbers or percentages from 0, and maxUnavailable up to 100%` };
  }
  const stuck = size(maxSurge) + size(maxUnavailable) === 0;
  return stuck ? { refusal: `${field}: maxSurge and maxUnavailable cannot both be 0; raise one` } : {};
}

function changesTemplate(before: Workload, after: Workload): boolean {
  return templateDigest(before.spec.template) !== templateDigest(after.spec.template);
}

function labelled(workload: Workload): Workload {
  return withMetadata(workload, { labels: { [WORKLOAD_TYPE]: workload.kind.toLowerCase() } });
}
