/** What the kinds that keep their history in ControllerRevisions have in common. */
import { CONTROLLER_REVISION, POD } from '../api/cluster.ts';
import { valueAt } from '../api/json.ts';
import { groupKind } from '../api/rollout.ts';
import type { KubeObject } from '../kube/objects.ts';
import { revisionDigest } from './canonical.ts';
import { countAvailable, drainingPodsOf, podsOf, type Pod } from './pods.ts';
import { bareTemplate, type PodTemplate, type Revision, type Sight } from './workload.ts';

interface ControllerRevision extends KubeObject {
  revision: number;
  data?: { spec?: { template?: PodTemplate } };
}

export interface History {
  pods: Pod[];
  /** Those of the workload's template, all others, and among those the ones of earlier candidates. */
  updated: Pod[];
  outdated: Pod[];
  leftovers: Pod[];
  revisions: Revision[];
  latest: string | undefined;
  stable: string | undefined;
  reverted: boolean;
  labelOf: (pod: Pod) => string;
}

/** The hash that ends a ControllerRevision's name. */
export function shortHash(name: string): string {
  return name.slice(name.lastIndexOf('-') + 1);
}

/** `counts` leaves out the pods that the user's own partition keeps on some older revision. */
export function readHistory(
  sight: Sight,
  naming: { podLabel: string; fromName: (name: string) => string },
  counts: (pod: Pod) => boolean = () => true,
): History {
  const { cluster, workload, release } = sight;
  const labelOf = (pod: Pick<Pod, 'object'>): string => pod.object.metadata.labels?.[naming.podLabel] ?? '';
  const leaving = drainingPodsOf(sight, workload).map((object) => labelOf({ object }));
  const stable = release?.stableRevision;
  const pods = podsOf(sight, workload);
  const counted = pods.filter((pod) => labelOf(pod) === stable || counts(pod));
  const templates = new Map(
    cluster
      .childrenOf<ControllerRevision>(CONTROLLER_REVISION, workload.metadata.uid)
      .toSorted((a, b) => a.revision - b.revision)
      .map(({ metadata, data }) => [
        naming.fromName(metadata.name),
        data?.spec?.template && bareTemplate(data.spec.template),
      ]),
  );
  const wanted = revisionDigest(workload);
  const [latest] = [...templates].findLast(([, kept]) => kept && revisionDigest(workload, kept) === wanted) ?? [];
  if (latest !== undefined) templates.set(latest, bareTemplate(workload.spec.template));
  const revisions = [...new Set([...templates.keys(), ...counted.map(labelOf)])].map((label): Revision => {
    const members = counted.filter((pod) => labelOf(pod) === label);
    const draining = leaving.filter((other) => other === label).length;
    return { label, template: templates.get(label), pods: members, draining, requested: members.length };
  });
  const updated = podsWhere({ revisions }, (label) => label === latest);
  const outdated = podsWhere({ revisions }, (label) => label !== latest);
  const leftovers = outdated.filter((pod) => labelOf(pod) !== stable);
  const reverted = latest !== undefined && latest === stable;
  return { pods, updated, outdated, leftovers, revisions, latest, stable, reverted, labelOf };
}

export function podsWhere({ revisions }: Pick<History, 'revisions'>, test: (label: string) => boolean): Pod[] {
  return revisions.filter(({ label }) => test(label)).flatMap(({ pods }) => pods);
}

/** How many available pods may go now. Pods above `replicas` are about to go anyway. */
export function spareOf({ pods }: History, replicas: number, maxUnavailable: number): number {
  return Math.max(maxUnavailable, 1) - (Math.max(replicas, pods.length) - countAvailable(pods));
}

/** These kinds tell of a refused pod only in an Event. */
export function whyPodsAreMissing({ cluster, workload }: Sight, replicas: number): string | undefined {
  const name = `${workload.kind} ${workload.metadata.name}`;
  const pause = ['updateStrategy.paused', 'updateStrategy.rollingUpdate.paused'].find((path) =>
    valueAt(workload.spec, path),
  );
  if (pause) return `${name} is paused by its spec.${pause}; unset that`;
  const missing = replicas - cluster.childrenOf(POD, workload.metadata.uid).length;
  if (missing <= 0) return undefined;
  const command = `kubectl describe ${groupKind(workload).toLowerCase()} ${workload.metadata.name}`;
  const remedy = `if that lasts, look for a ResourceQuota or another refusal in: ${command}`;
  return `${name} has not created ${missing} of its pods; ${remedy}`;
}
