/** How a Rollout stands, with its workload's health taken in: whether it needs a person, and since when. */
import { POD, REPLICA_SET } from '../api/cluster.ts';
import { awaitsApproval, openRelease, stallOf, type Rollout } from '../api/rollout.ts';
import { timeOf } from '../api/time.ts';
import { isTimelineOf, readMark } from '../api/timeline.ts';
import { kindOf } from '../workloads/kinds.ts';
import type { PodObject } from '../workloads/pods.ts';
import type { Workload } from '../workloads/workload.ts';
import type { Reader } from './live.ts';

/** The most urgent first. */
const NEEDS_PERSON = ['Down', 'Stalled', 'Blocked', 'AwaitingApproval', 'Aborted'];
const AT_REST = ['Healthy', 'Disabled'];

export interface Standing {
  /** The state, or one of Down, Degraded, Blocked, Frozen and Paused where that says more. */
  standing: string;
  needsPerson: boolean;
  /** Since when it has stood so, where that is known. */
  since?: string;
  /** The workload's own count. Undefined if it is missing, or its kind cannot be listed. */
  ready?: { pods: number; wanted: number };
}

export interface Counted extends Workload {
  status?: Omit<NonNullable<Workload['status']>, 'conditions'> & {
    readyReplicas?: number;
    numberReady?: number;
    conditions?: { type: string; status: string; lastTransitionTime?: string }[];
  };
}

/** The phase, with Progressing told apart by what the release waits for. */
export function stateOf(rollout: Rollout): string {
  const { phase = 'Initial', waiting } = rollout.status ?? {};
  const stage = openRelease(rollout)?.stage;
  if (stage === 'Aborted' || stage === 'Aborting') return stage;
  if (stallOf(rollout.status)) return 'Stalled';
  if (phase !== 'Progressing') return phase;
  if (stage === 'Reverting') return 'RollingBack';
  if (awaitsApproval(rollout.status)) return 'AwaitingApproval';
  return waiting?.for === 'Resume' ? 'Paused' : phase;
}

export function standingOf(reader: Reader, rollout: Rollout): Standing {
  const kind = kindOf(rollout.spec.workloadRef);
  const workload = kind && reader.ifListable<Counted>(kind)?.get(rollout.metadata.namespace, servingName(rollout));
  const { readyReplicas, numberReady = 0 } = workload?.status ?? {};
  const ready = workload && { pods: readyReplicas ?? numberReady, wanted: kind.replicas(workload) };
  const isDown = ready !== undefined && ready.pods === 0 && ready.wanted > 0;
  const standing = isDown ? 'Down' : refined(rollout, ready);
  const since =
    workload && isDown
      ? downSince(reader, workload, ready.wanted)
      : workload && standing === 'Degraded'
        ? degradedSince(workload)
        : sinceOf(rollout, standing);
  return { standing, needsPerson: NEEDS_PERSON.includes(standing), since, ready };
}

/** The workload whose pods are counted. Of two StatefulSets, the live one. */
export function servingName({ spec, status }: Rollout): string {
  return status?.twins?.live ?? spec.workloadRef.name;
}

function refined(rollout: Rollout, ready: Standing['ready']): string {
  const state = stateOf(rollout);
  if (state === 'Stalled' && stallOf(rollout.status) === 'Blocked') return 'Blocked';
  if (state === 'Progressing' && rollout.status?.waiting?.for === 'Freeze') return 'Frozen';
  if (state !== 'Healthy') return state;
  if (ready && ready.pods < ready.wanted) return 'Degraded';
  return rollout.spec.strategy.paused ? 'Paused' : state;
}

/** Only a Deployment says since when too few of its pods are available. */
function degradedSince({ status }: Counted): string | undefined {
  return status?.conditions?.find(({ type, status }) => type === 'Available' && status === 'False')?.lastTransitionTime;
}

/** Only the pods can tell when the last of them stopped serving, and not if one is missing, which may have been that one. */
function downSince(reader: Reader, workload: Counted, wanted: number): string | undefined {
  const { namespace, uid = '' } = workload.metadata;
  const owners =
    workload.kind === 'Deployment' ? (reader.ifListable(REPLICA_SET, namespace)?.byIndex(uid) ?? []) : [workload];
  const pods = reader.ifListable<PodObject>(POD, namespace);
  const times = owners
    .flatMap(({ metadata }) => pods?.byIndex(metadata.uid ?? '') ?? [])
    .filter(({ metadata, status }) => !metadata.deletionTimestamp && status?.phase !== 'Failed')
    .map(unreadySince);
  return times.length >= wanted && times.every((time) => time !== undefined) ? times.sort().at(-1) : undefined;
}

function unreadySince({ metadata, status }: PodObject): string | undefined {
  const condition = status?.conditions?.find(({ type }) => type === 'Ready');
  if (!condition) return metadata.creationTimestamp;
  return condition.status === 'True' ? undefined : condition.lastTransitionTime;
}

function sinceOf(rollout: Rollout, standing: string): string | undefined {
  const { conditions, timelines } = rollout.status ?? {};
  if (standing === 'Stalled' || standing === 'Blocked')
    return conditions?.find(({ type }) => type === 'Stalled')?.lastUpdateTime;
  const release = openRelease(rollout);
  if (!release) return undefined;
  if (standing === 'Aborted') return release.endedAt;
  if (standing === 'AwaitingApproval') return release.pausedAt;
  if (standing === 'Progressing') return release.startedAt;
  const marks = timelines?.find((timeline) => isTimelineOf(timeline, release))?.marks.map(readMark) ?? [];
  const last = marks.at(-1);
  const first = marks[marks.findLastIndex(({ stage, hold }) => stage !== last?.stage || hold !== last.hold) + 1];
  return first && timeOf(Date.parse(release.startedAt) + first.second * 1000);
}

/** 0 needs a person, 1 is under way or not quite well, and 2 is at rest. */
export function tierOf({ standing, needsPerson }: Standing): number {
  return needsPerson ? 0 : AT_REST.includes(standing) ? 2 : 1;
}

/** What needs a person comes first, by urgency, and then whatever has waited longest. Others keep their order. */
export function byUrgency(a: Standing, b: Standing): number {
  const rank = ({ standing }: Standing): number => NEEDS_PERSON.indexOf(standing);
  const sinceMs = ({ since }: Standing): number => (since ? Date.parse(since) : Number.MAX_SAFE_INTEGER);
  return tierOf(a) - tierOf(b) || (a.needsPerson ? rank(a) - rank(b) || sinceMs(a) - sinceMs(b) : 0);
}

/** What the Rollout's message leaves unsaid, since the controller speaks only of releases. */
export function healthNote({ standing, ready }: Standing, state: string): string | undefined {
  if (ready && (standing === 'Down' || standing === 'Degraded'))
    return `${ready.pods} of ${ready.wanted} pods are ready`;
  return standing === 'Paused' && state === 'Healthy' ? 'paused, so the next release will wait for resume' : undefined;
}
