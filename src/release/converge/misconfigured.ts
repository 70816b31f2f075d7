/** Converge: pods that lack their revision's configuration are replaced, one at a time. */
import { ownerReference, POD, remove, update, type Write } from '../../api/cluster.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { withMark } from '../../workloads/config/entries.ts';
import { withoutHold } from '../../workloads/hold.ts';
import { countAvailable, countReady, type Pod } from '../../workloads/pods.ts';
import { boundsOf } from '../../workloads/sizing.ts';
import { isObserved, type Revision } from '../../workloads/workload.ts';
import { isMisconfigured, type Config } from '../observe/config.ts';
import type { Rest } from '../observe/rest.ts';
import { isSettling, type Situation } from '../observe/situation.ts';

/** If a replacement is missed too, the next waits this long. */
const PATIENCE_MS = 60_000;

type Seen = Situation | Rest;

export interface Replacement {
  /** The pods that have yet to go. */
  pods: Pod[];
  writes: Write[];
  wakeAtMs?: number;
}

/** `isQuiet` says that the pass has no other write, which could use up the same allowance of unavailable pods. */
export function replaceMisconfigured(seen: Seen, config: Config, isQuiet: boolean): Replacement {
  const { fleet, workload, now, nowMs } = seen;
  const pods = fleet.revisions
    .flatMap((revision) => revision.pods)
    .filter(({ object }) => isMisconfigured(config, object));
  const aside = setAside(seen);
  if (aside.length > 0) return { pods, writes: aside.flatMap((pod) => afterSettingAside(seen, config, pod)) };
  const { mark } = config;
  const replaceable = pods.filter((pod) => mayGo(seen, pod));
  const lastMs = Date.parse(mark?.replacedAt ?? '') || 0;
  // A pod's own time has whole seconds.
  const isOlder = ({ object }: Pod): boolean => Date.parse(object.metadata.creationTimestamp ?? '') + 1000 <= lastMs;
  const pod = replaceable.find(
    (each) => isOlder(each) || each.object.metadata.uid === mark?.replaced || lastMs + PATIENCE_MS <= nowMs,
  );
  if (!pod || !mark || !isQuiet)
    return { pods, writes: [], wakeAtMs: !pod && replaceable.length > 0 ? lastMs + PATIENCE_MS : undefined };
  // This write needs the webhook, so no pod goes while the next would be missed as well.
  // It is made once for each pod, since its event would have a refused replacement tried again at once.
  const { uid } = pod.object.metadata;
  const proof =
    mark.replaced === uid ? [] : update(workload, withMark(workload, { ...mark, replacedAt: now, replaced: uid }));
  return { pods, writes: [...proof, needsSuccessorFirst(seen, pod) ? settingAside(seen, pod) : deletion(pod)] };
}

function mayGo(seen: Seen, pod: Pod): boolean {
  const { fleet, kind } = seen;
  const revision = revisionOf(seen, pod.object);
  const isStable = 'release' in seen && revision?.label === seen.release.stableLabel;
  const comesBack = revision?.label === fleet.latest || (isStable && fleet.restorable && !kind.placesPodsOnNodes);
  if (!revision || !comesBack || !isObserved(seen.workload)) return false;
  if (!pod.ready) return true;
  if (isSolePod(seen, pod)) return false;
  const all = fleet.revisions.flatMap((each) => each.pods);
  const isFull = (each: Revision): boolean => countAvailable(each.pods) >= each.requested;
  // Such a pod uses up none of the workload's allowance, so a broken stable does not stand in its way.
  const isFree = needsSuccessorFirst(seen, pod) || (isBeside(seen, pod) && countReady(all) > 1);
  const isWhole = isFree ? isFull(revision) : all.length >= fleet.replicas && fleet.revisions.every(isFull);
  if (!isWhole || fleet.hasUnseenPods) return false;
  return needsSuccessorFirst(seen, pod) || !isLastBehindService(seen, revision, pod);
}

/** A candidate's is not spared: its release has had the outage once already, and cannot go on with this pod. */
export function isSolePod(seen: Seen, pod: Pod): boolean {
  const isCandidate = 'release' in seen && seen.candidate.pods.includes(pod);
  return pod.ready && seen.fleet.replicas === 1 && !isCandidate && !needsSuccessorFirst(seen, pod);
}

/** The route to a candidate goes by itself when none of its pods is right. The pin cannot, so stable's last pod stays. */
function isLastBehindService(seen: Seen, { label, pods }: Revision, pod: Pod): boolean {
  if (!('release' in seen) || !seen.routing || pods.some((other) => other !== pod && other.ready)) return false;
  const { pin, canary, route } = seen.routing;
  return isSettling(seen) || pin === label || (canary === label && route !== undefined);
}

/** A Deployment that may have an extra pod loses none. But a step allows no extra candidate, so that one goes first where it may. */
function needsSuccessorFirst(seen: Seen, pod: Pod): boolean {
  const { kind, workload, hold, fleet } = seen;
  if (!kind.hasReplicaSets || !pod.ready || isBeside(seen, pod)) return false;
  const { mostPods, leastAvailable } = boundsOf(withoutHold(workload, hold).spec.strategy, fleet.replicas);
  const mayBeMissed = leastAvailable < fleet.replicas && fleet.replicas > 1;
  return mostPods > fleet.replicas && !(mayBeMissed && isHeldCandidate(seen, pod));
}

function isBeside(seen: Seen, pod: Pod): boolean {
  return 'release' in seen && !seen.inPlace && isHeldCandidate(seen, pod);
}

function isHeldCandidate(seen: Seen, pod: Pod): boolean {
  return 'release' in seen && seen.hold !== undefined && seen.candidate.pods.includes(pod);
}

function deletion({ object, ready }: Pod): Write {
  return { verb: 'delete', object, onlyIfUnchanged: !ready };
}

/** Under another controller it keeps its labels, and so its requests, while its ReplicaSet makes a successor. */
function settingAside({ workload }: Seen, { object }: Pod): Write {
  return withController(object, [{ ...ownerReference(workload), controller: true }]);
}

function setAside({ cluster, workload, kind }: Seen): KubeObject[] {
  const pods = kind.hasReplicaSets ? cluster.childrenOf(POD, workload.metadata.uid) : [];
  return pods.filter(({ metadata }) => !metadata.deletionTimestamp);
}

function afterSettingAside(seen: Seen, config: Config, pod: KubeObject): Write[] {
  const revision = revisionOf(seen, pod);
  if (!revision || countAvailable(revision.pods) >= revision.requested) return [remove(pod)];
  // No later pass may come, so its ReplicaSet takes it back.
  return config.isOn ? [] : [withController(pod, null)];
}

function withController(object: KubeObject, ownerReferences: object[] | null): Write {
  return { verb: 'patch', object, patch: { metadata: { uid: object.metadata.uid, ownerReferences } } };
}

function revisionOf({ fleet, kind }: Seen, { metadata }: KubeObject): Revision | undefined {
  return fleet.revisions.find(({ label }) => label === metadata.labels?.[kind.revisionLabel]);
}
