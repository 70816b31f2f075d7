/** A Rollout with its workload, revisions and pods, read as the planner reads them. */
import type { Objects } from '../api/cluster.ts';
import { withPolicy } from '../api/inheritance.ts';
import { withEntries } from '../api/json.ts';
import { REVISION_NUMBER, ROLLOUT } from '../api/keys.ts';
import { openRelease, strategyOf, workloadInView, workloadsOf, type Rollout } from '../api/rollout.ts';
import type { Reference } from '../api/spec.ts';
import { isProven, verdictsOf } from '../api/verdicts.ts';
import { lastReported } from '../kruise/step-status.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import { outlineOf } from '../release/state/release.ts';
import { readRelease } from '../release/state/stored.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { readHold, withoutHold } from '../workloads/hold.ts';
import { historyKindOf, kindOf } from '../workloads/kinds.ts';
import { podsOf, type Pod } from '../workloads/pods.ts';
import type { Fleet, PodTemplate, Revision, Workload } from '../workloads/workload.ts';

export interface Numbered extends Revision {
  /** Kubernetes' own. A candidate beside the workload has none until it is handed over. */
  number: number | undefined;
  digest: string | undefined;
  role: 'stable' | 'candidate' | 'old';
}

export interface Inspection {
  rollout: Rollout;
  /** As the user wrote it. */
  workload: Workload;
  held: boolean;
  /** The digest of the workload's template. */
  digest: string;
  fleet: Fleet;
  /** The newest first. */
  revisions: Numbered[];
  /** With those that the user's own partition keeps out of every release. */
  pods: Pod[];
  /** What the other of two StatefulSets runs. */
  ofTwin?: Numbered;
  /** The digest of the template of whichever of them is idle. */
  idleDigest?: string;
}

export interface Container {
  name: string;
  image?: string;
}

export function missingRollout(name: string): Error {
  return new Error(
    `there is no Rollout ${name} in this namespace; check its name and namespace in the list of Rollouts`,
  );
}

export function missingWorkload(rollout: Rollout): Error {
  const { kind, name } = workloadInView(rollout);
  return new Error(`${kind} ${name} does not exist; create it, or correct workloadRef`);
}

/** As it is stored. `withPolicy` gives its terms. */
export function findRollout(cluster: Objects, name: string): Rollout {
  const rollout = cluster.get<Rollout>(ROLLOUT, name);
  if (!rollout) throw missingRollout(name);
  return rollout;
}

export function inspect(cluster: Objects, name: string, nowMs = Date.now()): Inspection {
  const rollout = withPolicy(findRollout(cluster, name));
  const inspection = inspectWorkload(cluster, rollout, nowMs);
  if (!inspection) throw missingWorkload(rollout);
  return inspection;
}

/** Of two StatefulSets the one in view is inspected, and the revision that the other runs is among its revisions. */
export function inspectWorkload(cluster: Objects, rollout: Rollout, nowMs = Date.now()): Inspection | undefined {
  const inView = workloadInView(rollout);
  const inspection = inspectOne(cluster, rollout, inView, nowMs);
  const twin = workloadsOf(rollout).find(({ name }) => name !== inView.name);
  const other = twin && inspectOne(cluster, rollout, twin, nowMs);
  const running = other && runningRevision(other);
  if (!inspection || !running) return inspection;
  const release = openRelease(rollout);
  const roleOf = ({ label, digest }: Numbered): Numbered['role'] => {
    if (release) return digest === release.revision ? 'candidate' : 'old';
    return label === runningRevision(inspection)?.label
      ? 'stable'
      : label === inspection.fleet.latest
        ? 'candidate'
        : 'old';
  };
  const own = inspection.revisions
    .map((revision) => ({ ...revision, role: roleOf(revision) }))
    .filter(({ role, pods }) => role !== 'old' || pods.length > 0);
  const ofTwin: Numbered = { ...running, role: release ? 'stable' : 'old' };
  const idleDigest = (rollout.status?.twins?.idle === inView.name ? inspection : other).digest;
  return { ...inspection, revisions: [...own, ofTwin], ofTwin, idleDigest };
}

function runningRevision({ workload, revisions }: Inspection): Numbered | undefined {
  return revisions.find(({ label }) => label === workload.status?.currentRevision);
}

function inspectOne(cluster: Objects, rollout: Rollout, reference: Reference, nowMs: number): Inspection | undefined {
  const kind = kindOf(reference);
  const stored = kind && cluster.get<Workload>(kind, reference.name);
  if (!kind || !stored) return undefined;
  const hold = readHold(stored, kind);
  const workload = withoutHold(stored, hold);
  const open = openRelease(rollout);
  const context = { workload, cluster, nowMs, release: open && outlineOf(readRelease(open)) };
  const fleet = kind.observe(context);
  const stable = open?.stableRevision ?? lastReported(rollout.status).stableLabel ?? fleet.latest;
  const records = cluster.childrenOf<KubeObject & { revision?: number }>(historyKindOf(kind), workload.metadata.uid);
  const revisions = fleet.revisions.map((revision): Numbered => {
    const { label } = revision;
    const template = revision.template && withoutPatch(revision.template, rollout, workload);
    const record = records.find(({ metadata }) => `-${metadata.name}`.endsWith(`-${label}`));
    const number = record?.revision ?? Number(record?.metadata.annotations?.[REVISION_NUMBER]);
    const digest = template && revisionDigest(workload, template);
    // On the way back the workload has the stable template, and the candidate's pods may still serve.
    const isCandidate = open && fleet.latest === stable ? digest === open.revision : label === fleet.latest;
    const role = label === stable ? 'stable' : isCandidate ? 'candidate' : 'old';
    return { ...revision, template, number: number || undefined, digest, role };
  });
  const rank = ({ number }: Numbered): number => number ?? Number.MAX_SAFE_INTEGER;
  return {
    rollout,
    workload,
    held: hold !== undefined,
    digest: revisionDigest(workload),
    fleet,
    revisions: revisions.sort((a, b) => rank(b) - rank(a)),
    pods: kind.hasReplicaSets ? revisions.flatMap(({ pods }) => pods) : podsOf(context, workload),
  };
}

/** A restore gives a patched candidate's ReplicaSet to the workload, and an undo must not copy the patch from it. */
function withoutPatch(template: PodTemplate, rollout: Rollout, { spec }: Workload): PodTemplate {
  const patch = strategyOf(rollout).patchPodTemplateMetadata;
  if (!patch) return template;
  const unpatched = (field: 'labels' | 'annotations'): StringMap | undefined => {
    const present = template.metadata?.[field];
    const patched = Object.keys(patch[field] ?? {}).filter((key) => present?.[key] === patch[field]?.[key]);
    return withEntries(
      present,
      Object.fromEntries(patched.map((key) => [key, spec.template.metadata?.[field]?.[key]])),
    );
  };
  const metadata = { ...template.metadata, labels: unpatched('labels'), annotations: unpatched('annotations') };
  return { ...template, metadata };
}

export type WayBack = 'AtOnce' | 'BySteps' | 'AfterRetry';

export function wayBackTo(rollout: Rollout, { role, digest = '' }: Pick<Numbered, 'role' | 'digest'>): WayBack {
  const verdicts = verdictsOf(rollout);
  if (verdicts.failed.includes(digest)) return 'AfterRetry';
  return role === 'stable' || isProven(verdicts, digest) ? 'AtOnce' : 'BySteps';
}

export function containersOf(template: PodTemplate | undefined): Container[] {
  const spec: { containers?: Container[]; initContainers?: Container[] } = template?.spec ?? {};
  return [...(spec.containers ?? []), ...(spec.initContainers ?? [])];
}
