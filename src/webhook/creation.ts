/** Admission of a new workload. One that comes back mid-release, or that will adopt what another left, is a change too. */
import { POD, withMetadata, type Objects } from '../api/cluster.ts';
import { absent } from '../api/json.ts';
import { HOLD, RECORD } from '../api/keys.ts';
import { selects } from '../api/labels.ts';
import { parentsOf } from '../api/parents.ts';
import { isActive, type Rollout } from '../api/rollout.ts';
import { verdictsOf } from '../api/verdicts.ts';
import type { KindRef, KubeObject, StringMap } from '../kube/objects.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import {
  closed,
  enforce,
  labelled,
  MARKS,
  newHold,
  readHold,
  unlabelled,
  withFields,
  withoutHold,
  type Hold,
} from '../workloads/hold.ts';
import { historyKindOf } from '../workloads/kinds.ts';
import { readRecord, recordable, recordedRouting, serializeRecord, type ReleaseRecord } from '../workloads/record.ts';
import { likeliestStable } from '../workloads/stable.ts';
import type { Revision, Workload, WorkloadKind } from '../workloads/workload.ts';
import { withConfigOf } from './config.ts';
import type { Answer } from './review.ts';
import { abortedRefusal, routingOf } from './workloads.ts';

export interface WorkloadCreation {
  kind: WorkloadKind;
  workload: Workload;
  rollout: Rollout | undefined;
  /** The objects of a kind that have these labels. */
  list(kind: KindRef, labels: StringMap): Promise<KubeObject[]>;
}

export async function admitCreation(creation: WorkloadCreation): Promise<Answer> {
  const { kind, rollout, workload } = creation;
  const isCopy = (readRecord(workload)?.workload ?? workload.metadata.name) !== workload.metadata.name;
  if (isCopy) {
    // Its marks name the routes of the original, which Sluice would then steer for two workloads.
    const unheld = withoutHold(workload, readHold(workload, kind));
    const object = withMetadata(unlabelled(unheld), { annotations: absent(MARKS) });
    const answer = await admitCreation({ ...creation, workload: object });
    return answer.allowed ? { object, ...answer } : answer;
  }
  // As Kubernetes will first see it, with a status that says nothing.
  const unseen = {
    ...creation.workload,
    status: undefined,
    metadata: { ...creation.workload.metadata, generation: 1 },
  };
  const marked = unseen.metadata.annotations?.[HOLD] ? readHold(unseen, kind) : undefined;
  if (marked) return restored(creation, unseen, marked);
  if (!rollout || !isActive(rollout) || kind.unsupported(unseen)) return { allowed: true };
  const stable = await adoptedStable(creation, rollout);
  if (!stable) {
    // With the label, its first change is held or refused even if Sluice is down by then.
    const refusal = abortedRefusal(unseen, rollout, 'there is no stable revision left to hold it on');
    return refusal ?? { allowed: true, object: labelled(creation.workload) };
  }
  const { routing, release } = rollout.status ?? {};
  const record: ReleaseRecord = {
    version: 2,
    stable: { label: stable.label, template: recordable(stable.template) },
    // The release of the workload that was deleted may have left its routes in force.
    style: routing && release?.style,
    routing: routing ? recordedRouting(rollout, routing) : routingOf(rollout),
  };
  const adopter = { ...creation, workload: withConfigOf(workload, stable.template, rollout) };
  return held(adopter, newHold(unseen, kind, rollout.metadata.name), record);
}

/** Marks that arrive with an object say what to protect. Whatever they say of going ahead is dropped. */
function restored(creation: WorkloadCreation, workload: Workload, { version, rollout, own, set, claim }: Hold): Answer {
  const { kind } = creation;
  const stored = { version, rollout, own, set, claim };
  const first = kind.firstFields?.(withoutHold(workload, stored));
  const hold = withFields(workload, stored, { ...closed(stored, kind), ...first });
  const record = readRecord(workload) ?? { version: 2, stable: { label: claim?.stable } };
  return held(creation, hold, {
    ...record,
    needsNoRollout: undefined,
    inPlaceOf: undefined,
    onceStable: undefined,
    restored: true,
  });
}

/**
 * Of the kinds that keep revisions, a new workload makes every missing pod from its template, whatever its partition.
 * So it is stored with the stable template, and the controller puts the user's back once that is safe.
 */
function held({ kind, workload }: WorkloadCreation, hold: Hold, record: ReleaseRecord): Answer {
  const { template } = record.stable;
  const isOther = template && revisionDigest(workload, template) !== revisionDigest(workload);
  const withdrawn = !kind.hasReplicaSets && isOther ? recordable(workload.spec.template) : undefined;
  const stored = serializeRecord(workload, { ...record, ...(withdrawn && { withdrawn }) });
  const annotations = { ...absent(MARKS), [RECORD]: stored };
  const marked = withMetadata(labelled(workload), { annotations });
  return { allowed: true, object: enforce(marked, { ...hold, template: withdrawn && template }) };
}

/** The stable revision among the ReplicaSets, or the revisions and pods, that have no controller and fit the selector. */
async function adoptedStable(creation: WorkloadCreation, rollout: Rollout): Promise<Revision | undefined> {
  const { kind } = creation;
  const workload = { ...creation.workload, metadata: { ...creation.workload.metadata, uid: 'adopter' } };
  const kinds = [historyKindOf(kind), POD];
  const lists = await Promise.all(kinds.map((each) => creation.list(each, workload.spec.selector?.matchLabels ?? {})));
  const { matchExpressions } = workload.spec.selector ?? {};
  const objects = lists
    .flat()
    .filter(({ metadata }) => !metadata.deletionTimestamp && selects({ matchExpressions }, metadata.labels));
  const ownersOf = (object: KubeObject): string[] =>
    object.metadata.ownerReferences?.some(({ controller }) => controller) ? parentsOf(object) : [workload.metadata.uid];
  const cluster: Objects = {
    get: () => undefined,
    childrenOf: <T>(wanted: KindRef, parent = ''): T[] =>
      objects.filter((object) => object.kind === wanted.kind && ownersOf(object).includes(parent)) as T[],
  };
  const { revisions } = kind.observe({ workload, cluster, nowMs: Infinity });
  const [lastStable] = verdictsOf(rollout).proven;
  const isLastStable = ({ template }: Revision): boolean =>
    Boolean(template) && revisionDigest(workload, template) === lastStable;
  const known = revisions.filter(isLastStable);
  return likeliestStable(known, known[0]) ?? likeliestStable(revisions, undefined);
}
