/** What staged configuration means for a release as it begins. */
import type { StringMap } from '../../kube/objects.ts';
import { changesBetween, findCopy } from '../../workloads/config/copies.ts';
import { differsOnlyInConfig, digestWith, entriesOf, type Entries } from '../../workloads/config/entries.ts';
import { withoutHold } from '../../workloads/hold.ts';
import { boundsOf } from '../../workloads/sizing.ts';
import type { Observation } from '../observe/observation.ts';
import { observeFleet, type Situation } from '../observe/situation.ts';
import type { Release } from '../state/release.ts';
import { SETTLE_MS } from './config.ts';

export function configFacts(seen: Observation, stableLabel: string): Pick<Release, 'configChanges' | 'skipsSteps'> {
  const { config, workload, record, latestDigest } = seen;
  if (!config) return {};
  const stable =
    observeFleet(seen).revisions.find(({ label }) => label === stableLabel)?.template ?? record?.stable.template;
  const fingerprintsOf = (entries: Entries): Map<string, StringMap> =>
    new Map(
      Object.entries(entries).map(([key, name]) => [key, findCopy(config.copies, key, name)?.fingerprints ?? {}]),
    );
  const before = entriesOf(stable);
  const onlyStagesMore =
    config.mark?.adopts === latestDigest &&
    Object.keys(config.own).length > Object.keys(before).length &&
    differsOnlyInConfig(workload, stable) &&
    Object.entries(before).every(([key, name]) => config.own[key] === name);
  // Its pods get what a restart would give them, so there is nothing to approve, unless replacing them is an outage.
  if (onlyStagesMore) return { skipsSteps: staysUpThroughUpdate(seen) || undefined };
  const changes = changesBetween(fingerprintsOf(before), fingerprintsOf(config.own));
  return { configChanges: changes.length > 0 ? changes : undefined };
}

function staysUpThroughUpdate({ kind, workload, hold }: Observation): boolean {
  const { strategy } = withoutHold(workload, hold).spec;
  if (strategy?.type === 'Recreate') return kind.replicas(workload) === 0;
  const surges = kind.hasReplicaSets && boundsOf(strategy, 1).leastAvailable > 0;
  return Boolean(surges) || kind.replicas(workload) !== 1;
}

/** Whether the template has only been given its configuration, before the release has done anything. */
export function isAmended({ rollout, workload, release, config }: Situation): boolean {
  const last = rollout.status?.config;
  return (
    config !== undefined &&
    release.state.stage === 'Starting' &&
    !release.wroteBack &&
    last?.template === digestWith(workload, {})
  );
}

/** The release of the amended template takes the place of the first. What was asked of that counts if it came after the edit. */
export function amended({ release, rollout, config }: Situation, next: Release): Release {
  const { turn } = release;
  const acts = release.acts?.filter(({ verb }) => verb !== 'freeze');
  const editSeenAtMs = Date.parse(rollout.status?.config?.settlesAt ?? '') - SETTLE_MS;
  const isOfThatEdit = Object.entries(config?.own ?? {}).every(([key, name]) => config?.present[key] === name);
  if (!acts?.every(({ at }) => Date.parse(at) >= editSeenAtMs) || !isOfThatEdit) return next;
  const skipsSteps = acts.some(({ verb }) => verb === 'promote-full') || next.skipsSteps;
  return { ...next, acts, skipsSteps, turn: { ...next.turn, waived: turn.waived } };
}
