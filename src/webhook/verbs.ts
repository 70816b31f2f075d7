/** Admission of a write to a Rollout: turns verbs into requests, and records who approved. */
import { withMetadata } from '../api/cluster.ts';
import { OF_FREEZE } from '../api/freeze.ts';
import { withPolicy } from '../api/inheritance.ts';
import { absent, isObject, own, parseOrUndefined, same, valueAt } from '../api/json.ts';
import { FINALIZER, LAST_APPLIED, REQUESTS, REVISIONS } from '../api/keys.ts';
import { OF_START_CHECKS, requestsOf, verbKey, VERBS, whyNot, type Request, type Verb } from '../api/requests.ts';
import { isAborted, openRelease, stepDigestOf, stepsOf, type Rollout } from '../api/rollout.ts';
import type { Step } from '../api/spec.ts';
import type { Status } from '../api/status.ts';
import { verdictsOf } from '../api/verdicts.ts';
import { askedByWrite } from '../kruise/status-verbs.ts';
import type { ManagedFieldsEntry } from '../kube/objects.ts';
import type { Answer } from './review.ts';

const KEPT_REQUESTS = 10;
const MOST_WAITING = 20;
const DIGEST = /^[0-9a-f]{10}$/;
const STANDING = /^[\w.-]{1,63}\/[1-9]\d?$/;

export interface RolloutWrite {
  before: Rollout | undefined;
  after: Rollout;
  by: string;
  at: string;
  isApprover?: boolean;
  /** The other members of its group that an approval would serve. */
  alsoFor?: string[];
}

export function admitVerbs(write: RolloutWrite): Answer {
  const { before, after, by, at } = write;
  const stored = before ? requestsOf(before) : [];
  const handled = before?.status?.handledRequest ?? 0;
  const requests = stored.filter((request) => !isOutdated(request, write));
  const consumed: Record<string, string | undefined> = {};
  for (const { verb, value, old, standing } of writtenVerbs(write)) {
    const waiting = requests.filter(({ number }) => number > handled);
    const refusal = standing ? undefined : whyRefused(verb, value, write, waiting);
    if (refusal) return { allowed: false, message: `${verbKey(verb)}: ${refusal}` };
    const number = Math.max(handled, ...[...stored, ...requests].map((request) => request.number)) + 1;
    const scope = standing ? standingScope(value, after) : scopeOf(verb, value, write);
    requests.push({ number, verb, by, at, isApprover: write.isApprover || undefined, ...scope });
    if (!standing) consumed[verbKey(verb)] = STANDING.test(old) ? old : undefined;
  }
  const list = same(requests, stored)
    ? before?.metadata.annotations?.[REQUESTS]
    : JSON.stringify(requestsToKeep(requests, handled));
  // Only a backup may bring verdicts along. After that they are the controller's.
  const verdicts = (before ?? after).metadata.annotations?.[REVISIONS];
  const object = withMetadata(after, { annotations: { ...consumed, [REQUESTS]: list, [REVISIONS]: verdicts } });
  const managedFields = after.metadata.managedFields?.map((entry) => disowning(entry, Object.keys(consumed)));
  return { allowed: true, object: { ...object, metadata: { ...object.metadata, managedFields } } };
}

/** The verbs that a write brings. A standing approval stays on the Rollout, and counts only when it is first written. */
function writtenVerbs({
  before,
  after,
}: RolloutWrite): { verb: Verb; value: string; old: string; standing: boolean }[] {
  // A copy of a Rollout, as from a backup, does not show whether its approval had lapsed.
  const isCopy = !before && after.metadata.annotations?.[REQUESTS] !== undefined;
  return VERBS.flatMap((verb) => {
    const value = after.metadata.annotations?.[verbKey(verb)];
    if (value === undefined) return [];
    const old = before?.metadata.annotations?.[verbKey(verb)] ?? '';
    const standing = verb === 'approve' && STANDING.test(value);
    return standing && (value === old || isCopy) ? [] : { verb, value, old, standing };
  });
}

/** A request is for the template that it names, or else for the turn that the asker saw. */
function scopeOf(verb: Verb, value: string, { before, alsoFor = [] }: RolloutWrite): Partial<Request> {
  const namesTemplate = verb === 'undo' || (verb === 'retry' && value !== 'true' && !isAbortedNow(value, before));
  if (namesTemplate) return { subject: value };
  const { release } = before?.status ?? {};
  if (verb === 'skip') return { turn: release?.turn, subject: skipped(before?.status) };
  return { turn: release?.turn, alsoFor: verb === 'approve' && alsoFor.length > 0 ? alsoFor : undefined };
}

/** These two are waived only by someone who has seen them in the way. */
function skipped({ release, waiting }: Status = {}): string | undefined {
  if (waiting?.for === 'Freeze') return OF_FREEZE;
  return waiting?.for === 'Check' && release?.stage === 'Starting' ? OF_START_CHECKS : undefined;
}

/** An edit of a policy passes no webhook of the Rollout's, so the approval itself says what its step was. */
function standingScope(subject: string, rollout: Rollout): Partial<Request> {
  const step = stepNamedBy(subject, rollout);
  return { subject, stepDigest: step && rollout.status?.policy && stepDigestOf(step) };
}

function stepNamedBy(subject: string, rollout: Rollout): Step | undefined {
  return stepsOf(withPolicy(rollout))[Number(subject.split('/')[1]) - 1];
}

function requestsToKeep(requests: Request[], handled: number): Request[] {
  const lastStanding = requests.findLast(({ verb, subject }) => verb === 'approve' && subject);
  return requests.filter(
    (request, i) => request.number > handled || request === lastStanding || i >= requests.length - KEPT_REQUESTS,
  );
}

/** A standing approval was for the pods and traffic that its step had when it was given. */
function isOutdated({ verb, subject }: Request, { before, after }: RolloutWrite): boolean {
  if (verb !== 'approve' || subject === undefined || !before) return false;
  return stepDigestOf(stepNamedBy(subject, before)) !== stepDigestOf(stepNamedBy(subject, after));
}

function isAbortedNow(revision: string, rollout: Rollout | undefined): boolean {
  const release = rollout && openRelease(rollout);
  return release?.revision === revision && isAborted(release);
}

function whyRefused(
  verb: Verb,
  value: string,
  { before, after }: RolloutWrite,
  waiting: Request[],
): string | undefined {
  const namesTemplate = (verb === 'undo' || verb === 'retry') && DIGEST.test(value);
  if (!namesTemplate && (verb === 'undo' || value !== 'true')) {
    const forms: Partial<Record<Verb, string>> = {
      approve: 'true, or <release id>/<step>',
      undo: 'it with sluice undo',
      retry: 'true, or the digest of an aborted template',
    };
    return `"${value.slice(0, 80)}" means nothing; write ${forms[verb] ?? 'true'}`;
  }
  if (!before || isApplied(after, verbKey(verb))) {
    const standing = verb === 'approve' ? ', or write <release id>/<step>' : '';
    return `in a manifest it would be sent again at every step; use kubectl annotate${standing}`;
  }
  if (waiting.length >= MOST_WAITING) return `${MOST_WAITING} requests are waiting; check that Sluice has a leader`;
  const repeated = waiting.some((request) => request.verb === verb && request.turn === before.status?.release?.turn);
  if (repeated && verb === 'approve') return `step ${before.status?.release?.step} is already approved`;
  if (verb === 'undo') return undefined;
  if (!namesTemplate) return whyNot(verb, before);
  return verdictsOf(before).failed.includes(value) ? undefined : `no aborted template has the digest ${value}`;
}

/** Helm 3 sends a plain patch, and is known only by its name. */
function isApplied({ metadata }: Rollout, key: string): boolean {
  const applied = parseOrUndefined(metadata.annotations?.[LAST_APPLIED]);
  const inManifest = isObject(applied) && valueAt(applied, 'metadata.annotations');
  const managers = (metadata.managedFields ?? []).filter((entry) => own(annotationsOf(entry), `f:${key}`));
  return (
    (isObject(inManifest) && own(inManifest, key) === metadata.annotations?.[key]) ||
    managers.some((e) => e.operation === 'Apply' || e.manager === 'helm')
  );
}

function annotationsOf({ fieldsV1 = {} }: ManagedFieldsEntry): Record<string, unknown> {
  const annotations = valueAt(fieldsV1, 'f:metadata.f:annotations');
  return isObject(annotations) ? annotations : {};
}

/** An annotation that is stripped but still managed would conflict with a later apply. */
function disowning(entry: ManagedFieldsEntry, keys: string[]): ManagedFieldsEntry {
  const annotations = annotationsOf(entry);
  if (!keys.some((key) => `f:${key}` in annotations)) return entry;
  const remaining = { ...annotations, ...absent(keys.map((key) => `f:${key}`)) };
  const metadata = { ...(entry.fieldsV1?.['f:metadata'] as object), 'f:annotations': remaining };
  return JSON.parse(
    JSON.stringify({ ...entry, fieldsV1: { ...entry.fieldsV1, 'f:metadata': metadata } }),
  ) as ManagedFieldsEntry;
}

/** `kubectl replace` drops finalizers. Once the Rollout is being deleted, removing it is a deliberate act. */
export function withFinalizer(before: Rollout | undefined, after: Rollout): Rollout {
  const finalizers = after.metadata.finalizers ?? [];
  const dropped = before?.metadata.finalizers?.includes(FINALIZER) && !finalizers.includes(FINALIZER);
  if (!dropped || after.metadata.deletionTimestamp) return after;
  return { ...after, metadata: { ...after.metadata, finalizers: [...finalizers, FINALIZER] } };
}

/** kubectl-kruise approves and jumps by writing the status. Only its client checks that the step was paused. */
export function admitStatus({ before, after, by }: RolloutWrite): Answer {
  const release = before?.status?.release;
  const { policy, group, notices, twins } = before?.status ?? {};
  if (!before || !release)
    return {
      allowed: true,
      object: { ...after, status: { ...after.status, policy, group, notices, twins } } as Rollout,
    };
  const { approves, jumps } = askedByWrite(before.status, after.status);
  const refusal = approves ? whyNot('approve', before) : undefined;
  if (refusal) return { allowed: false, message: refusal };
  if (jumps && before.status?.waiting?.for === 'Freeze')
    return { allowed: false, message: `no step can be jumped to now; the release is at: ${before.status.message}` };
  // A client made for Kruise drops the fields that it does not know.
  const { waiting, routing, config, checks, history, timelines, handledRequest } = before.status ?? {};
  const memory = {
    release: approves || jumps ? { ...release, approvedBy: by } : release,
    waiting,
    routing,
    config,
    policy,
    group,
    notices,
    twins,
    checks,
    history,
    timelines,
    handledRequest,
  };
  return { allowed: true, object: { ...after, status: { ...after.status, ...memory } } as Rollout };
}
