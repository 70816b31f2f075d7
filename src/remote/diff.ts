/** Two revisions of a workload side by side: their pod templates, and their staged configuration. */
import { withEntries } from '../api/json.ts';
import { CONFIG } from '../api/keys.ts';
import type { ConfigChange } from '../api/status.ts';
import type { Api } from '../kube/client.ts';
import { revisionDigest } from '../workloads/canonical.ts';
import { readRecord } from '../workloads/record.ts';
import { bareTemplate, type PodTemplate } from '../workloads/workload.ts';
import { changesIn, type Section } from './changes.ts';
import { configSections } from './diff-config.ts';
import type { Inspection, Numbered } from './inspect.ts';

export type Side = Pick<Numbered, 'number' | 'role'> & { digest: string };

export interface Diff {
  from: Side;
  to: Side;
  /** Only those that differ. */
  sections: Section[];
}

/** Each is a revision's number, its label or its digest. */
export interface Sides {
  from?: string;
  to?: string;
}

type Kept = Side & { template: PodTemplate };

export async function diffOf(api: Pick<Api, 'get'>, inspection: Inspection, sides: Sides): Promise<Diff> {
  const [{ template: before, ...from }, { template: after, ...to }] = chooseSides(inspection, sides);
  const changes = changesIn(comparable(before), comparable(after));
  const { namespace } = inspection.workload.metadata;
  const config = await configSections(
    { api, namespace, recorded: recordedChanges(inspection, from, to) },
    before,
    after,
  );
  return { from, to, sections: [...(changes.length > 0 ? [{ title: 'Pod template', changes }] : []), ...config] };
}

/** By default what the release changes, or between releases what the workload's template changed. */
function chooseSides(inspection: Inspection, sides: Sides): [Kept, Kept] {
  const { rollout, digest, held, revisions } = inspection;
  const kept = keptRevisions(inspection);
  const find = (name: string): Kept => {
    const named = revisions.find(({ label }) => label === name)?.digest ?? name;
    const found = kept.find((each) => each.digest === named) ?? kept.find((each) => `${each.number}` === name);
    if (found) return found;
    const numbers = kept.flatMap(({ number }) => number ?? []).join(', ') || 'none';
    throw new Error(`Kubernetes does not keep revision ${name}; it has ${numbers}, as revisionHistoryLimit allows`);
  };
  const { release, history = [] } = rollout.status ?? {};
  const isOpen = release !== undefined && release.stage !== 'Ended';
  // An abort or a revert may have put the stable template back on the workload.
  const to = find(sides.to ?? (isOpen && digest === release.from ? release.revision : digest));
  if (sides.from !== undefined) return [find(sides.from), to];
  const stable = isOpen || held ? kept.find(({ role }) => role === 'stable') : undefined;
  if (stable && stable.digest !== to.digest) return [stable, to];
  const origin = history.find(({ revision, from }) => revision === to.digest && from !== revision)?.from;
  const earlier = origin ? find(origin) : kept.find(({ number = Infinity }) => number < (to.number ?? Infinity));
  if (earlier) return [earlier, to];
  throw new Error('there is no earlier revision to compare with; there will be once the pod template changes');
}

/** The newest first. The workload has templates of which Kubernetes has made no revision yet, or has none left. */
function keptRevisions({ workload, revisions }: Inspection): Kept[] {
  const { stable, withdrawn } = readRecord(workload) ?? {};
  const unnumbered = (role: Side['role'], template: PodTemplate | undefined): Partial<Kept> & Pick<Side, 'role'> => ({
    role,
    template,
    digest: template && revisionDigest(workload, template),
  });
  const all = [
    ...revisions,
    unnumbered('stable', stable?.template),
    unnumbered('candidate', workload.spec.template),
    unnumbered('candidate', withdrawn),
  ];
  return all.flatMap(({ number, role, digest, template }) =>
    digest && template ? { number, role, digest, template } : [],
  );
}

/** The names of the copies are left out, since their contents are compared. */
function comparable(template: PodTemplate): object {
  const { metadata, spec } = bareTemplate(template);
  return {
    ...spec,
    metadata: { ...metadata, annotations: withEntries(metadata?.annotations, { [CONFIG]: undefined }) },
  };
}

/** The keys that the controller found changed, if there was a release between these two. */
function recordedChanges({ rollout: { status } }: Inspection, a: Side, b: Side): ConfigChange[] {
  const isBetween = (from: string | undefined, to: string): boolean =>
    (from === a.digest && to === b.digest) || (from === b.digest && to === a.digest);
  const releases = [...(status?.release ? [status.release] : []), ...(status?.history ?? [])];
  return releases.find(({ from, revision }) => isBetween(from, revision))?.configChanges ?? [];
}
