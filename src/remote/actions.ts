/** The changes that the command line and the dashboard make. Each returns a line that says what it did. */
import { refOf, update, withMetadata } from '../api/cluster.ts';
import { withValue } from '../api/json.ts';
import { ROLLOUT } from '../api/keys.ts';
import { verbKey, type ReleaseVerb } from '../api/requests.ts';
import { isAborted, openRelease, strategyOf, workloadInView, type Rollout } from '../api/rollout.ts';
import { HISTORY_LENGTH, type Status } from '../api/status.ts';
import { patchWhole, throughWholeVersion } from '../controller/whole-version.ts';
import { Client } from '../kube/client.ts';
import { isStatus, messageOf } from '../kube/errors.ts';
import type { KubeObject, ObjectRef } from '../kube/objects.ts';
import { dropManagers } from '../kube/ownership.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { digestWith, entriesOf } from '../workloads/config/entries.ts';
import { kindOf } from '../workloads/kinds.ts';
import type { PodTemplate, Workload } from '../workloads/workload.ts';
import { withImages } from './images.ts';
import { containersOf, inspect, missingRollout, missingWorkload, wayBackTo } from './inspect.ts';
import type { Inspection, Numbered } from './inspect.ts';
import { readOnce } from './live.ts';

const MOST_ATTEMPTS = 20;
export const COMMAND_MANAGER = 'kubectl-sluice';

export interface Target {
  client: Client;
  namespace: string;
  name: string;
  /** The turn that the person saw. With it, a release that has moved on is left alone. */
  turn?: number;
  /** When the release that they saw began. A Rollout that is made again, as by a restore, counts its turns afresh. */
  started?: string;
  /** What they saw it wait for. A skip waives whatever holds it when it arrives. */
  waitingFor?: string;
  /** The digest of the template that the person saw. With it, one that someone has written since is left alone. */
  template?: string;
}

export async function ask(target: Target, verb: ReleaseVerb): Promise<string> {
  const rollout = await editRollout(target, (current) => {
    refuseIfMovedOn(current, verb, target);
    return withMetadata(current, { annotations: { [verbKey(verb)]: 'true' } });
  });
  const { id, step } = rollout.status?.release ?? {};
  return {
    approve: `approved step ${step} of release ${id}`,
    skip: `waived what blocks release ${id}, such as a window or a check`,
    'promote-full': `promoting release ${id} without its remaining steps`,
    abort: `aborting release ${id}`,
    retry: `retrying release ${id}`,
  }[verb];
}

function refuseIfMovedOn({ status }: Rollout, verb: ReleaseVerb, seen: Target): void {
  const change = changeSince(seen, verb, status);
  if (change) throw new Error(`${change}, so nothing was done; it is now at: ${status?.message}`);
}

/** An abort is for the release that the person saw, at whatever step. Every other verb is for the step. */
function changeSince(seen: Target, verb: ReleaseVerb, { release, waiting }: Status = {}): string | undefined {
  const { turn = 0, attemptTurn = turn, stage, startedAt } = release ?? {};
  const { turn: seenTurn, started = startedAt, waitingFor } = seen;
  if (seenTurn === undefined) return undefined;
  if (started !== startedAt || seenTurn < attemptTurn) return 'another release has begun';
  if (seenTurn === turn)
    return verb === 'skip' && waitingFor !== waiting?.for ? 'the release now waits for something else' : undefined;
  // A second abort closes a release, which whoever saw it running has not asked for.
  if (verb === 'abort' && stage !== 'Aborted') return undefined;
  // The turn before Aborted is that same abort, still under way.
  if (verb === 'retry' && stage === 'Aborted' && seenTurn === turn - 1) return undefined;
  return 'the release has moved on';
}

function refuseIfReplaced(workload: Workload, seen: string | undefined): void {
  if (seen === undefined || seen === revisionDigest(workload)) return;
  const images = containersOf(workload.spec.template).map(({ image }) => image);
  const owner = `${workload.kind} ${workload.metadata.name}`;
  throw new Error(`someone has changed ${owner} meanwhile, so nothing was done; it now has ${images.join(', ')}`);
}

export async function setPaused(target: Target, paused: boolean): Promise<string> {
  await editRollout(target, (rollout) => withValue(rollout, 'spec.strategy.paused', paused || undefined));
  return `Rollout ${target.name} is ${paused ? 'paused' : 'resumed'}`;
}

export async function setImages({ client, namespace, name, template }: Target, assignments: string[]): Promise<string> {
  const rollout = await client.get<Rollout>({ ...ROLLOUT, namespace, name });
  if (!rollout) throw missingRollout(name);
  // Of two StatefulSets, it is a change to the idle one that starts a release.
  const { workloadRef } = rollout.spec;
  const { apiVersion } = kindOf(workloadRef) ?? workloadRef;
  const ref = { ...workloadRef, apiVersion, namespace, name: rollout.status?.twins?.idle ?? workloadRef.name };
  const { changed } = await edit<Workload>(client, ref, missingWorkload(rollout), (workload) => {
    refuseIfReplaced(workload, ref.name === workloadInView(rollout).name ? template : undefined);
    return withValue(workload, 'spec.template', withImages(workload.spec.template, assignments));
  });
  return `${ref.kind} ${ref.name} ${changed ? 'now has' : 'already has'} ${assignments.join(' ')}`;
}

export async function undo(target: Target, number?: number): Promise<string> {
  const inspection = await readOnce(target, (reader) => inspect(reader, target.name));
  const { rollout, workload } = inspection;
  refuseIfReplaced(workload, target.template);
  if (strategyOf(rollout).twin) return undoExchange(target, inspection, number);
  const revision = revisionToRestore(inspection, number);
  // The announcement comes first, so that the release which the template starts skips its steps.
  await editRollout(target, (current) =>
    withMetadata(current, { annotations: { [verbKey('undo')]: revision.digest } }),
  );
  await edit<Workload>(target.client, refOf(workload), missingWorkload(rollout), (current) => {
    refuseIfReplaced(current, target.template);
    return withValue(current, 'spec.template', revision.template);
  });
  const images = containersOf(revision.template).map(({ image }) => image);
  const going = `${workload.kind} ${workload.metadata.name} is going back to revision ${revision.number} (${images.join(', ')})`;
  return {
    AtOnce: going,
    BySteps: `${going}; the Rollout has not seen it as stable, so it takes the steps`,
    AfterRetry: `${going}; it was aborted, so it waits for a retry`,
  }[wayBackTo(rollout, revision)];
}

/** No template is written: the idle StatefulSet takes the requests again with the pods that it still has. */
async function undoExchange(target: Target, { rollout, ofTwin }: Inspection, number?: number): Promise<string> {
  const idle = `StatefulSet ${rollout.status?.twins?.idle ?? strategyOf(rollout).twin}`;
  const open = openRelease(rollout);
  const closing = `put the old template of ${open?.twin} back to close it`;
  if (isAborted(open)) throw new Error(`the release is aborted, which has taken the requests back; ${closing}`);
  if (open) throw new Error(`a release is open; abort it to go back, or ${closing}`);
  if (!ofTwin || wayBackTo(rollout, ofTwin) !== 'AtOnce' || (number ?? ofTwin.number) !== ofTwin.number) {
    throw new Error(
      `${idle} does not run a version to go back to; give it the image that you want, which starts a release`,
    );
  }
  await editRollout(target, (current) => withMetadata(current, { annotations: { [verbKey('undo')]: ofTwin.digest } }));
  const images = containersOf(ofTwin.template).map(({ image }) => image);
  return `the requests are going back to ${idle} (${images.join(', ')})`;
}

export function revisionToRestore(inspection: Inspection, number?: number): Numbered {
  const { workload, digest, revisions } = inspection;
  const revision = number === undefined ? previousRevision(inspection) : revisions.find((r) => r.number === number);
  if (!revision?.template) {
    const what = number === undefined ? 'no earlier stable revision is known' : `revision ${number} is not kept`;
    throw new Error(`${what}; give --to-revision a number from sluice history, or apply the old manifest`);
  }
  if (revision.role !== 'stable') refuseUnstagedForm(inspection, revision.template);
  if (revision.digest !== digest) return revision;
  const owner = `${workload.kind} ${workload.metadata.name}`;
  throw new Error(`${owner} already has the template of revision ${revision.number}; see sluice history for others`);
}

/** A template from before staging would read the present contents, which may be the very thing that is to be undone. */
function refuseUnstagedForm({ rollout, workload, revisions }: Inspection, template: PodTemplate): void {
  const isStaged = (each: PodTemplate | undefined): boolean => Object.keys(entriesOf(each)).length > 0;
  if (!rollout.spec.stageConfig || isStaged(template)) return;
  const staged = revisions.findLast(
    (each) => isStaged(each.template) && digestWith(workload, {}, each.template) === revisionDigest(workload, template),
  );
  if (staged)
    throw new Error(
      `that revision is from before its configuration was staged; revision ${staged.number} is the same, with its contents`,
    );
}

/** Kubernetes' previous revision may be a candidate that failed, and an undo would ship it with no steps. */
function previousRevision({ rollout, held, digest, revisions }: Inspection): Numbered | undefined {
  if (held || openRelease(rollout)) return revisions.find(({ role }) => role === 'stable');
  const history = rollout.status?.history ?? [];
  const from = history.find(({ revision, outcome }) => revision === digest && outcome === 'Succeeded')?.from;
  if (from) return revisions.find((revision) => revision.digest === from);
  const current = revisions.find((revision) => revision.digest === digest);
  // A revision with no entry is older than the Rollout, unless a full history has dropped it.
  const unrecorded = history.length < HISTORY_LENGTH ? 'Succeeded' : undefined;
  const outcomeOf = (revision: Numbered): string | undefined =>
    history.find((entry) => entry.revision === revision.digest)?.outcome ?? unrecorded;
  return revisions.find((each) => each.digest !== current?.digest && outcomeOf(each) === 'Succeeded');
}

async function editRollout(target: Target, change: (rollout: Rollout) => Rollout): Promise<Rollout> {
  const { client, namespace, name } = target;
  const { object } = await edit<Rollout>(client, { ...ROLLOUT, namespace, name }, missingRollout(name), change);
  return object;
}

/**
 * Patches only what differs, and only the version that was read. A field of the spec is then left with no manager, or the
 * next server-side apply of the user's own manifest would fail on it.
 */
async function edit<T extends KubeObject>(
  client: Client,
  ref: ObjectRef,
  missing: Error,
  change: (object: T) => T,
): Promise<{ object: T; changed: boolean }> {
  for (let attempt = 1; ; attempt++) {
    const object = await client.get<T>(ref);
    if (!object) throw missing;
    const [write] = update(object, change(object));
    try {
      if (write?.verb === 'patch') await patchWhole(client, ref, write.patch);
      if (write?.verb === 'patch' && 'spec' in write.patch) await giveUpFields(client, ref);
      return { object, changed: write !== undefined };
    } catch (error) {
      if (!isStatus(error, 409) || attempt === MOST_ATTEMPTS) throw error;
    }
  }
}

async function giveUpFields(client: Client, ref: ObjectRef): Promise<void> {
  await throughWholeVersion(ref, (whole) =>
    dropManagers(client, whole, ({ manager }) => manager === COMMAND_MANAGER),
  ).catch((cause: unknown) => {
    const remedy = 'the next server-side apply may need --force-conflicts';
    throw new Error(`${ref.kind} ${ref.name} was changed, but ${remedy}: ${messageOf(cause)}`, { cause });
  });
}
