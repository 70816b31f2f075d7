/** The admission endpoints for workloads and Rollouts. They look things up, and write nothing. */
import { REPLICA_SET } from '../api/cluster.ts';
import { withPolicy } from '../api/inheritance.ts';
import { isActive, type Rollout } from '../api/rollout.ts';
import type { Reference } from '../api/spec.ts';
import { inOlderShape, withChangesOf } from '../kruise/cloneset-versions.ts';
import type { KindRef, KubeObject, StringMap } from '../kube/objects.ts';
import { byPrecedence } from '../validation/rivals.ts';
import { isBypassed } from '../workloads/hold.ts';
import { kindOf } from '../workloads/kinds.ts';
import { impliedRollout } from '../workloads/opt-in.ts';
import type { Workload } from '../workloads/workload.ts';
import { authorize } from './authority.ts';
import { orderedChange, withConfigOfCreation } from './config.ts';
import { admitCreation } from './creation.ts';
import { admitWorkloadStatus } from './current-revision.ts';
import { intentsOfWorkloadWrite } from './intents.ts';
import type { Admission, AdmissionRequest, Answer, User } from './review.ts';
import { mutateRollout, type RolloutWorld } from './rollouts.ts';
import { validateRollout, type ValidationWorld } from './validation.ts';
import { mayWakeReplicaSet, wakingRefusal } from './waking.ts';
import { admitOwnWrite, admitUserWrite, changesTemplate, type WorkloadUpdate } from './workloads.ts';

export interface AdmissionWorld extends ValidationWorld, Omit<RolloutWorld, 'liveRollouts'> {
  /** The Rollouts that name a workload, from the API server. With no workload, all. */
  liveRollouts(namespace: string, workload?: Reference): Promise<Rollout[]>;
  /** The Rollouts that name a workload, from the cache. */
  cachedRollouts(namespace: string, workload: Reference): Rollout[];
  list(kind: KindRef, namespace: string, labels: StringMap): Promise<KubeObject[]>;
}

export function createAdmission(world: AdmissionWorld): Omit<Admission, 'mutateScale'> {
  return {
    async mutateWorkload(request) {
      const { object, oldObject } = request;
      const known = { ...request, object: inOlderShape(object), oldObject: oldObject && inOlderShape(oldObject) };
      const answer = await mutateWorkload(world, known);
      return answer.allowed && answer.object ? { ...answer, object: withChangesOf(object, answer.object) } : answer;
    },
    mutateRollout: (request) => mutateRollout(world, request),
    validateRollout: (request) => validateRollout(world, request),
  };
}

async function mutateWorkload(world: AdmissionWorld, request: AdmissionRequest): Promise<Answer> {
  const { namespace, subResource, userInfo } = request;
  const [before, after] = [request.oldObject as Workload | undefined, request.object as Workload];
  const kind = kindOf(after);
  if (!kind || !after.spec?.template || (before && !before.spec?.template)) return { allowed: true };
  if (before && subResource === 'status') return admitWorkloadStatus(before, after);
  if (userInfo.username === world.sluiceUser) {
    if (!before) return { allowed: true };
    const ordered = orderedChange(before, after);
    return ordered
      ? admitUpdate(world, namespace, { kind, before, after: ordered, isOrdered: true })
      : admitOwnWrite({ kind, before, after });
  }
  if (isBypassed(after)) return { allowed: true };
  if (before) return admitUpdate(world, namespace, { kind, before, after, by: userInfo.username }, userInfo);
  const [found = impliedRollout(after)] = world.cachedRollouts(namespace, referenceTo(after)).toSorted(byPrecedence);
  const rollout = found && withPolicy(found);
  const list = (listed: KindRef, labels: StringMap): Promise<KubeObject[]> => world.list(listed, namespace, labels);
  const workload = withConfigOfCreation(after);
  const answer = await admitCreation({ kind, workload, rollout, list });
  return answer.allowed && workload !== after ? { object: workload, ...answer } : answer;
}

async function admitUpdate(
  world: AdmissionWorld,
  namespace: string,
  write: Omit<WorkloadUpdate, 'rollout'>,
  user?: User,
): Promise<Answer> {
  const { before, after } = write;
  const reference = referenceTo(after);
  const [cached] = world.cachedRollouts(namespace, reference).toSorted(byPrecedence);
  // What becomes of a new template depends on whether the Rollout is still there, and on what it has just aborted.
  const trustsCache = cached && isActive(cached) && !changesTemplate(before, after);
  const known = trustsCache ? [cached] : await world.liveRollouts(namespace, reference);
  const [found = impliedRollout(after)] = known.toSorted(byPrecedence);
  const rollout = found && withPolicy(found);
  const answer = admitUserWrite({ ...write, rollout });
  if (!answer.allowed || !rollout) return answer;
  const stored = { ...write, after: (answer.object ?? after) as Workload, rollout };
  if (user && found && known.length > 0) {
    const { refusal } = await authorize(
      world,
      user,
      found,
      intentsOfWorkloadWrite({ ...write, rollout }, found, stored.after),
    );
    if (refusal) return { allowed: false, message: refusal };
  }
  if (!mayWakeReplicaSet(stored)) return answer;
  const sets = await world.list(REPLICA_SET, namespace, after.spec.selector?.matchLabels ?? {});
  return wakingRefusal(stored, rollout, sets as Workload[]) ?? answer;
}

function referenceTo({ apiVersion, kind, metadata }: Workload): Reference {
  return { apiVersion, kind, name: metadata.name };
}
