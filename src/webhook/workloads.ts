/** Admission of a workload: holds a change of its template, and keeps the hold whatever the user writes. */
import { withMetadata } from '../api/cluster.ts';
import { absent, same, valueAt, withEntries, withValue } from '../api/json.ts';
import { ABORTED, BYPASS, CONFIG, GUARD, HELD_BECAUSE, HOLD, POLICY, RECORD, ROLLOUT_ID, STAGED } from '../api/keys.ts';
import { commandFor, requestsOf } from '../api/requests.ts';
import { isActive, isDeleted, openRelease, percentOf, strategyOf, type Rollout } from '../api/rollout.ts';
import type { IntOrPercent } from '../api/spec.ts';
import { isProven, verdictsOf } from '../api/verdicts.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { digestWith } from '../workloads/config/entries.ts';
import {
  closed,
  enforce,
  labelled,
  lifted,
  MARKS,
  newHold,
  readHold,
  unlabelled,
  withoutHold,
  type Hold,
} from '../workloads/hold.ts';
import { narrowedBy } from '../workloads/placement.ts';
import { readRecord, recordable, serializeRecord, withdrawnDigest, type ReleaseRecord } from '../workloads/record.ts';
import {
  bareTemplate,
  isObserved,
  templateDigest,
  type Fields,
  type UpdateStrategy,
  type Workload,
  type WorkloadKind,
} from '../workloads/workload.ts';
import { withStoredConfig } from './config.ts';
import type { Answer } from './review.ts';

/** What `kubectl rollout restart` writes into a template. */
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

const MOST_AUTHORS = 20;

export interface WorkloadUpdate {
  kind: WorkloadKind;
  before: Workload;
  after: Workload;
  rollout: Rollout | undefined;
  /** Who sends it, unless that is Sluice. */
  by?: string;
  /** The controller has ordered it, for an edit of staged configuration. */
  isOrdered?: boolean;
}

/** The controller writes only marks, and the fields follow here. A change of template is another webhook's, and is undone. */
export function admitOwnWrite({ kind, before, after }: Omit<WorkloadUpdate, 'rollout'>): Answer {
  const written = withValue(after, 'spec.template', before.spec.template);
  const hold = written.metadata.annotations?.[HOLD] ? readHold(written, kind) : undefined;
  return { allowed: true, object: hold ? enforce(written, hold) : written };
}

export function admitUserWrite(write: WorkloadUpdate): Answer {
  const { rollout, after, isOrdered } = write;
  if (isOrdered && !(rollout && isActive(rollout))) return withoutOrder(write);
  const isUndo = rollout !== undefined && isAnnouncedUndo(rollout, revisionDigest(after));
  return admitChange(
    isOrdered ? write : { ...write, after: withStoredConfig(write, isUndo && isAnotherTemplate(write)) },
  );
}

/** The Rollout has just been deleted or disabled. The change would now count as a decision to ship, and nobody has made one. */
function withoutOrder({ kind, before, after }: WorkloadUpdate): Answer {
  const annotations = { [STAGED]: before.metadata.annotations?.[STAGED] };
  return admitOwnWrite({ kind, before, after: withMetadata(after, { annotations }) });
}

/** The last request may be an undo for a long time, and a manifest that is applied again must not repeat it. */
function isAnotherTemplate({ before, after }: WorkloadUpdate): boolean {
  return digestWith(before, {}) !== digestWith(after, {});
}

function admitChange(sent: WorkloadUpdate): Answer {
  const { kind, before, rollout } = sent;
  // Marks come from the stored object alone, so that no manifest can drop or forge one.
  const { [RECORD]: record, [HELD_BECAUSE]: note, [GUARD]: guard } = before.metadata.annotations ?? {};
  const aborted = changesTemplate(before, sent.after) ? undefined : before.metadata.annotations?.[ABORTED];
  const marks = { ...absent(MARKS), [RECORD]: record, [HELD_BECAUSE]: note, [ABORTED]: aborted, [GUARD]: guard };
  const after = withMetadata(withoutForeignHold(sent), { annotations: marks });
  const update = { ...sent, after };
  const refusal = changesTemplate(before, after) ? undecidedRefusal(update) : undefined;
  if (refusal) return refusal;
  const hold = readHold(before, kind);
  if (hold) return admitHeld(update, hold);
  // Without the label, the chart's policy lets a template pass that is not held.
  const unbound = changesTemplate(before, after) ? unlabelled(after) : after;
  if (!rollout || !isActive(rollout)) return { allowed: true, object: unbound };
  const name = `${after.kind} ${after.metadata.name}`;
  const unsupported = kind.unsupported(after);
  if (unsupported) return { allowed: true, object: unbound, warnings: [`${name} cannot be staged: ${unsupported}`] };
  if (!changesTemplate(before, after) && !startsById(update, rollout))
    return { allowed: true, object: labelled(after) };
  if (hasNeverRun(update, rollout)) return { allowed: true, object: unbound };
  if (keepsId(update) && !openRelease(rollout) && !verdictsOf(rollout).failed.includes(revisionDigest(after))) {
    const warning = `this change to ${name} is not staged, because its annotation ${ROLLOUT_ID} is unchanged`;
    return { allowed: true, object: labelled(after), warnings: [warning] };
  }
  const bound = recorded(update);
  return unholdable(update) ?? { allowed: true, object: enforce(bound, newHold(bound, kind, rollout.metadata.name)) };
}

/** An edit of a ConfigMap cannot change the id, and must be staged all the same. So must the write that adds the policy label. */
function keepsId({ before, after, isOrdered, rollout }: WorkloadUpdate): boolean {
  const id = after.metadata.annotations?.[ROLLOUT_ID];
  const optsIn = !before.metadata.labels?.[POLICY] && after.metadata.labels?.[POLICY];
  return !isOrdered && !optsIn && !hasTwin(rollout) && Boolean(id) && id === before.metadata.annotations?.[ROLLOUT_ID];
}

function hasTwin(rollout: Rollout | undefined): boolean {
  return rollout !== undefined && strategyOf(rollout).twin !== undefined;
}

/** As in Kruise, a new id starts a release even of the template that is running. */
function startsById({ kind, before, after }: WorkloadUpdate, rollout: Rollout): boolean {
  const id = after.metadata.annotations?.[ROLLOUT_ID];
  const isAtRest = !hasTwin(rollout) && !openRelease(rollout) && isProven(verdictsOf(rollout), revisionDigest(after));
  return Boolean(id) && id !== before.metadata.annotations?.[ROLLOUT_ID] && isAtRest && kind.replicas(after) > 0;
}

/** A manifest that was exported at another moment of a release has that moment's hold, whose fields are not the user's. */
function withoutForeignHold({ kind, before, after }: WorkloadUpdate): Workload {
  const text = after.metadata.annotations?.[HOLD];
  const hold = text && text !== before.metadata.annotations?.[HOLD] ? readHold(after, kind) : undefined;
  const isInForce = hold && Object.entries(hold.set).every(([path, value]) => same(valueAt(after.spec, path), value));
  return isInForce ? withoutHold(after, hold) : after;
}

/** Some writes change the template although nobody has decided on a version: a sync of the old manifest, and a restart. */
function undecidedRefusal({ before, after, rollout }: WorkloadUpdate): Answer | undefined {
  const isUnattended = !rollout || isDeleted(rollout);
  if (isUnattended && withdrawnDigest(before) === revisionDigest(after)) {
    const message =
      'Sluice has taken this pod template off the workload, and there is no Rollout to release it. ' +
      `Create the Rollout, write another template, or ship this one with the annotation ${BYPASS}=true`;
    return { allowed: false, message };
  }
  const isHeldBack = before.metadata.annotations?.[HOLD] !== undefined && !rollout?.spec.disabled;
  const isStopped = isUnattended || readRecord(before)?.aborted === revisionDigest(before);
  if (!isHeldBack || !isStopped || !isMereRestart(before, after)) return undefined;
  const message =
    'this restart would release a pod template that is being kept from the pods. ' +
    'Write the stable template back first, or delete the pods that you want replaced';
  return { allowed: false, message };
}

function isMereRestart(before: Workload, after: Workload): boolean {
  const unstamped = ({ spec: { template } }: Workload): string => {
    const annotations = withEntries(template.metadata?.annotations, absent([RESTARTED_AT, CONFIG]));
    return templateDigest({ ...template, metadata: { ...template.metadata, annotations } });
  };
  const stampOf = ({ spec }: Workload): string | undefined => spec.template.metadata?.annotations?.[RESTARTED_AT];
  return stampOf(before) !== stampOf(after) && unstamped(before) === unstamped(after);
}

/** Created without pods and not changed since. A workload that has been scaled to 0 has a stable revision. */
export function hasNeverRun({ kind, before }: WorkloadUpdate, rollout: Rollout): boolean {
  const isIdle =
    before.spec.paused || before.spec.replicas === 0 || (kind.replicas(before) === 0 && isObserved(before));
  return isIdle && before.metadata.generation === 1 && verdictsOf(rollout).proven.length === 0;
}

/** The workload with what its release must know of a new template, even if no controller ever sees it with a Rollout. */
function recorded({ before, after, rollout, by }: WorkloadUpdate): Workload {
  const stored = readRecord(before);
  const known = recordSoFar(before, rollout);
  const needsNoRollout = !rollout || isDeleted(rollout);
  const keptOut = known.needsNoRollout ? known.inPlaceOf : revisionDigest(before);
  const wasStable = rollout && isProven(verdictsOf(rollout), revisionDigest(after));
  // Under a disabled Rollout, this is how the controller tells the user's new template from another webhook's.
  const aborted = rollout?.spec.disabled && stored?.aborted !== revisionDigest(after) ? undefined : known.aborted;
  const isRevert = known.stable.template && revisionDigest(after, known.stable.template) === revisionDigest(after);
  const record = serializeRecord(after, {
    ...known,
    withdrawn: undefined,
    revertedByUser: isRevert || undefined,
    hasNewId: !changesTemplate(before, after) || undefined,
    authors: withAuthor(known.authors, by),
    aborted,
    needsNoRollout: needsNoRollout || undefined,
    inPlaceOf: needsNoRollout ? keptOut : undefined,
    onceStable: wasStable ? revisionDigest(after) : undefined,
  });
  return withMetadata(labelled(after), { annotations: { [RECORD]: record } });
}

/** A record can outlast its release, and its stable revision is then out of date. So is that of a twin whose hold is lifted. */
function recordSoFar(before: Workload, rollout: Rollout | undefined): ReleaseRecord {
  const stored = readRecord(before);
  const wasHeld = before.metadata.annotations?.[HOLD] !== undefined;
  const release = rollout && openRelease(rollout);
  if (stored && (wasHeld || (release && !release.twin))) return stored;
  const stable = wasHeld ? {} : { template: recordable(bareTemplate(before.spec.template)) };
  return {
    version: 2,
    stable,
    routing: stored?.routing ?? routingOf(rollout),
    authors: release && stored?.authors,
    isTwin: hasTwin(rollout) || undefined,
  };
}

function withAuthor(authors: string[] | undefined, by: string | undefined): string[] | undefined {
  return by ? [...(authors ?? []).filter((name) => name !== by), by].slice(-MOST_AUTHORS) : authors;
}

export function routingOf(rollout: Rollout | undefined): ReleaseRecord['routing'] {
  const {
    trafficRoutings: targets,
    disableGenerateCanaryService: sharedService,
    twin,
  } = rollout ? strategyOf(rollout) : {};
  // The pin of twins is never undone.
  if (twin) return undefined;
  return rollout && targets && { rollout: rollout.metadata.name, targets, sharedService };
}

/** A DaemonSet acts on part of a new template at once, whatever the hold. */
function unholdable({ kind, before, after, rollout, isOrdered }: WorkloadUpdate): Answer | undefined {
  // Refusing aborted contents would leave the template that came with them to go out with others.
  if (!kind.placesPodsOnNodes || isOrdered || !rollout || !isActive(rollout)) return undefined;
  const revision = revisionDigest(after);
  const aborted = abortedRefusal(after, rollout, `every new pod of a ${after.kind} would have it`);
  const goesBack = isAnnouncedUndo(rollout, revision) || revision === openRelease(rollout)?.from;
  const field = kind.replicas(before) > 0 && !goesBack && narrowedBy(before.spec.template, after.spec.template);
  if (aborted || !field) return aborted;
  const message =
    `with this change to its ${field}, Kubernetes would at once remove the pods of ${after.kind} ${after.metadata.name} ` +
    `from any node that no longer fits, before the first step. Make that change alone, with the annotation ${BYPASS} ` +
    `or while Rollout ${rollout.metadata.name} is disabled, and then release the rest`;
  return { allowed: false, message };
}

/** Whether `sluice undo` is going back to this revision, and may do so without steps. */
export function isAnnouncedUndo(rollout: Rollout, revision: string): boolean {
  const last = requestsOf(rollout).at(-1);
  return last?.verb === 'undo' && last.subject === revision && isProven(verdictsOf(rollout), revision);
}

/** For a template that was aborted, where no hold can keep it off the pods, for the reason given. */
export function abortedRefusal(workload: Workload, rollout: Rollout, reason: string): Answer | undefined {
  const revision = revisionDigest(workload);
  if (!verdictsOf(rollout).failed.includes(revision)) return undefined;
  const retry = commandFor(rollout, 'retry', revision);
  const message = `this pod template was aborted, and ${reason}. Write the stable template or another, or first run: ${retry}`;
  return { allowed: false, message };
}

function admitHeld(update: WorkloadUpdate, stored: Hold): Answer {
  const { kind, before, after, rollout } = update;
  const written = Object.keys(stored.set).map((path): [string, unknown] => [path, valueAt(after.spec, path) ?? null]);
  const edits: Fields = Object.fromEntries(written.filter(([path, value]) => !same(value, stored.set[path])));
  const warnings: string[] = [];
  if (edits.strategy) {
    const { refusal, warning } = judgeStrategy(edits.strategy, stored.own.strategy as UpdateStrategy);
    if (refusal) return { allowed: false, message: refusal };
    if (warning) warnings.push(warning);
    if ((edits.strategy as UpdateStrategy).type !== 'RollingUpdate') delete edits.strategy;
  }
  const changed = changesTemplate(before, after);
  const hold = { ...stored, own: { ...stored.own, ...edits }, set: changed ? closed(stored, kind) : stored.set };
  if (!rollout && !before.metadata.annotations?.[HOLD]) {
    // Another controller's hold ends only as far as the user ends it.
    const kept = Object.fromEntries(written.filter(([path]) => path in kind.heldFields));
    return { allowed: true, object: enforce(unlabelled(after), lifted(hold, kept)), warnings };
  }
  const refusal = whyNotWhileHeld(update, stored, hold);
  if (refusal) return { allowed: false, message: refusal };
  const note = before.metadata.annotations?.[HELD_BECAUSE];
  if (note && !changed) warnings.push(note);
  const object = enforce(changed ? recorded(update) : labelled(after), hold);
  return (changed ? unholdable(update) : undefined) ?? { allowed: true, object, warnings };
}

function whyNotWhileHeld(
  { kind, before, after, rollout }: WorkloadUpdate,
  stored: Hold,
  hold: Hold,
): string | undefined {
  const unstageable = (workload: Workload): string | undefined =>
    kind.unsupported(workload) ?? kind.unbatchable?.(workload);
  const unsupported = unstageable(withoutHold(after, hold));
  if (rollout && unsupported && !unstageable(withoutHold(before, stored))) {
    return `a release is running, and ${unsupported}; finish the release first`;
  }
  // Such a workload makes its missing pods from the first template that its controller sees, whatever the partition.
  const isUnseen = !kind.hasReplicaSets && before.status?.observedGeneration === undefined;
  if (!isUnseen || !changesTemplate(before, after) || !readRecord(before)?.withdrawn) return undefined;
  return `Kubernetes has yet to see the stable template of ${after.kind} ${after.metadata.name}; try again in a moment`;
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

export function changesTemplate(before: Workload, after: Workload): boolean {
  return templateDigest(before.spec.template) !== templateDigest(after.spec.template);
}
