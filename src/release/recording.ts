/** Keeps the record on the workload in step with the release, and takes it off at the end. */
import { update, withMetadata, type Write } from '../api/cluster.ts';
import { absent, valueAt, withValue, type JsonObject } from '../api/json.ts';
import { BYPASS, HELD_BECAUSE, RECORD } from '../api/keys.ts';
import { isDeleted } from '../api/rollout.ts';
import type { Release } from '../api/status.ts';
import { isProven, type Verdicts } from '../api/verdicts.ts';
import { labelled } from '../workloads/hold.ts';
import {
  recordable,
  recordedRouting,
  serializeRecord,
  withdrawnRevision,
  type ReleaseRecord,
} from '../workloads/record.ts';
import type { Workload } from '../workloads/workload.ts';
import { isGhost, type Bound, type Situation } from './situation.ts';
import type { Turn } from './turn.ts';

/** A release at the end of a pass. */
interface PassResult {
  situation: Situation;
  turn: Turn;
  verdicts: Verdicts;
}

/** The turn's writes with the record. It rides on another write to the workload where there is one. */
export function withRecord(result: PassResult): Write[][] {
  const { workload, hold, record } = result.situation;
  const { writes } = result.turn;
  const wanted = marksOf(result);
  const isToWorkload = (write: Write): boolean => write.verb === 'patch' && write.object === workload;
  if (!writes.flat().some(isToWorkload)) {
    const own = hold || record ? update(workload, withMetadata(workload, { annotations: wanted })) : [];
    return [...writes, own];
  }
  const changes = Object.entries(wanted).filter(([key, value]) => workload.metadata.annotations?.[key] !== value);
  const carrying = (write: Write): Write => {
    if (write.verb !== 'patch' || !isToWorkload(write)) return write;
    const own = valueAt(write.patch, 'metadata.annotations') as JsonObject | undefined;
    const annotations = { ...Object.fromEntries(changes.map(([key, value]) => [key, value ?? null])), ...own };
    return changes.length > 0
      ? { ...write, patch: withValue(write.patch, 'metadata.annotations', annotations) }
      : write;
  };
  return writes.map((list) => list.map(carrying));
}

/** Whether the marks on the workload are enough to go on with the release, should its Rollout go now. */
export function isRecorded(result: PassResult): boolean {
  const { workload, hold } = result.situation;
  const stored = ([key, value]: [string, string | undefined]): boolean =>
    workload.metadata.annotations?.[key] === value;
  return hold?.claim !== undefined && Object.entries(marksOf(result)).every(stored);
}

/** With no Rollout, only a mark brings the pass that tidies up afterwards. So the label stays, or comes back. */
export function forgetting(workload: Workload): Write[] {
  return update(workload, withMetadata(labelled(workload), { annotations: absent([RECORD, HELD_BECAUSE]) }));
}

/** With no Rollout, the record is all that keeps out a template that a sync is going to write again. */
export function recordOutlivesRelease({ rollout, workload }: Bound): boolean {
  return isDeleted(rollout) && !rollout.spec.disabled && withdrawnRevision(workload) !== undefined;
}

function marksOf(result: PassResult): Record<string, string | undefined> {
  const { situation, turn } = result;
  const staysHeld = isDeleted(situation.rollout) && situation.hold && !turn.release.committed;
  const isWaiting = ['Starting', 'Aborting', 'Aborted'].includes(turn.release.stage);
  return {
    [RECORD]: serializeRecord(situation.workload, recordOf(result)),
    [HELD_BECAUSE]: staysHeld && isWaiting ? whyHeld(situation) : undefined,
  };
}

/** With no Rollout there is no status, so the workload itself must say it. */
export function whyHeld({ rollout }: Bound): string {
  return (
    `Rollout ${rollout.metadata.name} is gone, so the last change to the pod template is kept from the pods. ` +
    `Create the Rollout, write another template, or ship this one with the annotation ${BYPASS}=true`
  );
}

function recordOf({ situation, turn: { release, routing, reinstates }, verdicts }: PassResult): ReleaseRecord {
  const { rollout, workload, record, reverted, stableTemplate } = situation;
  const candidate = reverted ? record?.withdrawn : recordable(workload.spec.template);
  return {
    version: 2,
    stable: { label: release.stableRevision, template: recordable(stableTemplate) },
    withdrawn: release.wroteBack && !reinstates ? candidate : undefined,
    revertedByUser: (reverted && record?.revertedByUser) || undefined,
    aborted: verdicts.failed.includes(release.revision) ? release.revision : undefined,
    ...leaveToGoOut(situation, release, verdicts),
    restored: (isGhost(rollout) && record?.restored) || undefined,
    style: release.style,
    routing: routing && recordedRouting(rollout, routing),
  };
}

/** What lets the template go out, should there be no Rollout to ask. */
function leaveToGoOut(
  { rollout, record, revision, reverted }: Situation,
  release: Release,
  verdicts: Verdicts,
): Pick<ReleaseRecord, 'needsNoRollout' | 'onceStable'> {
  // A Rollout that stays knows better than the record, and one that goes takes its verdicts with it.
  const recorded = isDeleted(rollout) ? record : undefined;
  const wasStable = isProven(verdicts, revision) || recorded?.onceStable === revision;
  return {
    needsNoRollout: recorded?.needsNoRollout || release.stage === 'Leaving' || undefined,
    onceStable: wasStable && !reverted ? revision : undefined,
  };
}
