/** Observe: the workload, and the marks on it. */
import { attempt } from '../../api/cluster.ts';
import { ROLLOUT_ID } from '../../api/keys.ts';
import { newRequests } from '../../api/requests.ts';
import { groupKind, isAborted, openRelease } from '../../api/rollout.ts';
import type { Status, StoredRelease } from '../../api/status.ts';
import { forgiven, verdictsOf, withFailed, type Verdicts } from '../../api/verdicts.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { revisionDigest } from '../../workloads/canonical.ts';
import { readHold, type Hold } from '../../workloads/hold.ts';
import { kindOf } from '../../workloads/kinds.ts';
import { readRecord, withdrawnDigest, type ReleaseRecord } from '../../workloads/record.ts';
import type { Workload, WorkloadKind } from '../../workloads/workload.ts';
import type { Inputs } from '../resolve/terms.ts';
import { observeConfig, type Config } from './config.ts';
import type { Twins } from './twins.ts';

export interface Observation extends Inputs {
  kind: WorkloadKind;
  workload: Workload;
  hold: Hold | undefined;
  record: ReleaseRecord | undefined;
  verdicts: Verdicts;
  /** Of the workload's template. */
  latestDigest: string;
  config: Config | undefined;
  /** Where it is one of two StatefulSets that take turns. */
  twins?: Twins;
}

export interface NoWorkload extends Inputs {
  workload?: undefined;
  cause: 'Unsupported' | 'Unreadable' | 'Missing';
  message: string;
  verdicts: Verdicts;
}

export function observe(inputs: Inputs, name = inputs.terms.workloadRef.name): Observation | NoWorkload {
  const { rollout, terms, cluster } = inputs;
  const none = (cause: NoWorkload['cause'], message: string): NoWorkload => {
    return { ...inputs, cause, message, verdicts: currentVerdicts(inputs, undefined) };
  };
  const kind = kindOf(terms.workloadRef);
  if (!kind) return none('Unsupported', `${groupKind(terms.workloadRef)} cannot be staged; name another workload`);
  const { value: workload, obstacle } = attempt(() => cluster.get<Workload>(kind, name));
  if (obstacle) return none('Unreadable', obstacle);
  if (!workload || workload.metadata.deletionTimestamp) {
    return none(
      'Missing',
      `${kind.kind} ${name} does not exist; create it, or correct ${name === terms.twin ? 'twin' : 'workloadRef'}`,
    );
  }
  const hold = readHold(workload, kind);
  const latestDigest = revisionDigest(workload);
  const record = withoutFalseChange(readRecord(workload), latestDigest);
  const known = currentVerdicts(inputs, record);
  const isDisguised = hold && terms.disabled && isAbortedInDisguise(openRelease(rollout), record, latestDigest);
  const verdicts = isDisguised ? withFailed(known, latestDigest) : known;
  return { ...inputs, kind, workload, hold, record, verdicts, latestDigest, config: observeConfig(inputs, workload) };
}

/** A write that a later webhook has turned into the held template is no change, and so no decision to ship without a Rollout. */
function withoutFalseChange(record: ReleaseRecord | undefined, latestDigest: string): ReleaseRecord | undefined {
  return record?.inPlaceOf === latestDigest ? { ...record, needsNoRollout: undefined } : record;
}

/** What the Rollout remembers, with the retries that name a template, and what only the workload may remember. */
function currentVerdicts({ rollout, terms }: Inputs, record: ReleaseRecord | undefined): Verdicts {
  const retries = newRequests(rollout).flatMap(({ verb, subject }) => (verb === 'retry' && subject ? [subject] : []));
  const known = retries.reduce(forgiven, verdictsOf(rollout));
  const knowsRelease = !terms.deleted && rollout.status?.release !== undefined;
  return record?.aborted && !knowsRelease ? withFailed(known, record.aborted) : known;
}

/**
 * Under a disabled Rollout a new template goes out. A user's write of one clears `aborted`, so a template that has changed
 * without that is what another webhook has made of the aborted one.
 */
function isAbortedInDisguise(
  release: StoredRelease | undefined,
  record: ReleaseRecord | undefined,
  latestDigest: string,
): boolean {
  if (!release || !isAborted(release) || release.wroteBack) return false;
  return record?.aborted !== undefined && ![release.revision, release.from].includes(latestDigest);
}

/** A backup brings the workload back before its Rollout, whose absence then means nothing. */
export function awaitsRollout({ terms, record }: Observation): boolean {
  return terms.gone && !terms.disabled && record?.restored === true;
}

/** Whether someone has taken the workload out of the hold without the webhook. */
export function wasUnpaused({ workload, hold }: Observation): boolean {
  return hold?.set.paused === true && !workload.spec.paused;
}

/** With no Rollout, the record is all that keeps out a template that a sync is going to write again. */
export function recordOutlivesRelease({ terms, workload }: Observation): boolean {
  return terms.deleted && !terms.disabled && withdrawnDigest(workload) !== undefined;
}

/** As much of a release's workload as can be known without reading it. */
export function workloadIdentity({ rollout, terms }: Inputs, { workloadUID: uid }: StoredRelease): KubeObject {
  const { apiVersion, kind, name } = terms.workloadRef;
  return { apiVersion, kind, metadata: { name, namespace: rollout.metadata.namespace, uid } };
}

export function releaseId({ workload, latestDigest }: Observation): string {
  return workload.metadata.labels?.[ROLLOUT_ID] || latestDigest;
}

export function nameOfWorkload({ workload }: Observation): string {
  return `${workload.kind} ${workload.metadata.name}`;
}

/** The same moment, as if these fields of the status were already stored. */
export function withStatus<Seen extends Observation>(seen: Seen, changes: Status): Seen {
  return { ...seen, rollout: { ...seen.rollout, status: { ...seen.rollout.status, ...changes } } };
}
