/** Keeps the record on the workload in step with the release, and takes it off at the end. */
import { update, withMetadata, type Write } from '../../api/cluster.ts';
import { absent, valueAt, withValue, type JsonObject } from '../../api/json.ts';
import { ABORTED, BYPASS, HELD_BECAUSE, RECORD } from '../../api/keys.ts';
import { isProven, type Verdicts } from '../../api/verdicts.ts';
import { labelled } from '../../workloads/hold.ts';
import { recordable, recordedRouting, serializeRecord, type ReleaseRecord } from '../../workloads/record.ts';
import type { Workload } from '../../workloads/workload.ts';
import type { Goal } from '../goals.ts';
import type { Observation } from '../observe/observation.ts';
import type { Situation } from '../observe/situation.ts';
import { isCommitted, isIn } from '../state/release.ts';

/** A release at the end of a pass. */
export interface Recordable {
  situation: Situation;
  verdicts: Verdicts;
  goals: Goal[];
}

/** A pass's writes with the record. It rides on another write to the workload where there is one. */
export function withRecord(result: Recordable, writes: Write[][]): Write[][] {
  const { workload, hold, record } = result.situation;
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
export function isRecorded(result: Recordable): boolean {
  const { workload, hold } = result.situation;
  const stored = ([key, value]: [string, string | undefined]): boolean =>
    workload.metadata.annotations?.[key] === value;
  return hold?.claim !== undefined && Object.entries(marksOf(result)).every(stored);
}

/** With no Rollout, only a mark brings the pass that tidies up afterwards. So the label stays, or comes back. */
export function forgetting(workload: Workload): Write[] {
  return update(workload, withMetadata(labelled(workload), { annotations: absent([RECORD, HELD_BECAUSE, ABORTED]) }));
}

function marksOf(result: Recordable): Record<string, string | undefined> {
  const { situation } = result;
  const { terms, hold, release } = situation;
  const staysHeld = terms.deleted && hold && !isCommitted(release);
  const isKeptOut = hold && isIn(release, 'Aborting', 'Aborted') && !isCommitted(release);
  const isWaiting = isIn(release, 'Starting', 'Aborting', 'Aborted');
  return {
    [RECORD]: serializeRecord(situation.workload, recordOf(result)),
    [HELD_BECAUSE]: staysHeld && isWaiting ? whyHeld(situation) : undefined,
    [ABORTED]: isKeptOut ? release.reason : undefined,
  };
}

/** With no Rollout there is no status, so the workload itself must say it. */
export function whyHeld({ rollout }: Observation): string {
  return (
    `Rollout ${rollout.metadata.name} is gone, so the last change to the pod template is kept from the pods. ` +
    `Create the Rollout, write another template, or ship this one with the annotation ${BYPASS}=true`
  );
}

function recordOf({ situation, verdicts, goals }: Recordable): ReleaseRecord {
  const { rollout, terms, release, routing, workload, record, reverted, stableTemplate } = situation;
  const reinstates = goals.some((goal) => goal.is === 'CandidateTemplate');
  const candidate = reverted ? record?.withdrawn : recordable(workload.spec.template);
  return {
    version: 2,
    stable: { label: release.stableLabel, template: recordable(stableTemplate) },
    withdrawn: release.wroteBack && !reinstates ? candidate : undefined,
    revertedByUser: (reverted && record?.revertedByUser) || undefined,
    aborted: verdicts.failed.includes(release.candidateDigest) ? release.candidateDigest : undefined,
    ...leaveToGoOut(situation, verdicts),
    restored: (terms.gone && record?.restored) || undefined,
    hasNewId: release.sameTemplate,
    authors: record?.authors,
    style: release.style,
    sharedRoute: release.sharedRoute,
    routing: routing && recordedRouting(rollout, routing),
  };
}

/** What lets the template go out, should there be no Rollout to ask. */
function leaveToGoOut(
  { terms, release, record, latestDigest, reverted }: Situation,
  verdicts: Verdicts,
): Pick<ReleaseRecord, 'needsNoRollout' | 'onceStable'> {
  // A Rollout that stays knows better than the record, and one that goes takes its verdicts with it.
  const recorded = terms.deleted ? record : undefined;
  const wasStable = isProven(verdicts, latestDigest) || recorded?.onceStable === latestDigest;
  return {
    needsNoRollout: recorded?.needsNoRollout || release.state.stage === 'Leaving' || undefined,
    onceStable: wasStable && !reverted ? latestDigest : undefined,
  };
}
