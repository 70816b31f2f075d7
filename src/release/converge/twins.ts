/** Converge: two StatefulSets that take turns. Kubernetes updates the idle one, and one write to a Service exchanges them. */
import { attempt, SERVICE, update, withMetadata, type Write } from '../../api/cluster.ts';
import { RECORD } from '../../api/keys.ts';
import { isAdvancing, wasTakenBack } from '../../api/rollout.ts';
import type { Turns } from '../../api/status.ts';
import { readyEndpoints } from '../../traffic/endpoints.ts';
import { isGenerated } from '../../traffic/router.ts';
import { graceMs } from '../../traffic/routers.ts';
import { canaryServiceWrites } from '../../traffic/services.ts';
import { twinPinWrites } from '../../traffic/twins.ts';
import { rollingProgress } from '../../workloads/counts.ts';
import { holdWrites, isBypassed, isShut, labelled, lifted, unlabelled, withoutHold } from '../../workloads/hold.ts';
import { podProblem } from '../../workloads/pods.ts';
import { serializeRecord, withdrawnDigest } from '../../workloads/record.ts';
import { isObserved } from '../../workloads/workload.ts';
import type { Goal } from '../goals.ts';
import type { Observation } from '../observe/observation.ts';
import { twinsOf, type Situation } from '../observe/situation.ts';
import type { Twins, TwinSet } from '../observe/twins.ts';
import { GRACE, type Wait } from '../waits.ts';
import { guardWrites } from './guard.ts';
import type { Progress } from './progress.ts';
import { forgetting } from './record.ts';
import { retakeHold } from './rest.ts';

export function makeLive(situation: Situation, { set, previews }: Extract<Goal, { is: 'Live' }>): Progress {
  const twins = twinsOf(situation);
  const { live, idle, unreachable } = twins;
  const pins = pinWrites(twins);
  if (set !== live.name) {
    const wait = unreachable ? blocked(unreachable) : whyIdleCannotServe(twins);
    const changing: Wait = { for: 'Router', message: `sending the requests to ${idle.name}` };
    return wait ? waiting(wait, pins) : waiting(changing, pinWrites(twins, exchanged(situation, twins)));
  }
  const canaries = attempt(() => generatedServiceWrites(twins, previews));
  const writes = [...pins, ...(canaries.value ?? [])];
  const [write] = writes;
  if (write) return waiting({ for: 'Router', message: `updating Service ${write.object.metadata.name}` }, writes);
  return waiting(canaries.obstacle ? blocked(canaries.obstacle) : whileRequestsMove(situation, twins), []);
}

function waiting(wait: Wait | undefined, writes: Write[]): Progress {
  return { routing: undefined, wait, writes: writes.map((write) => [write]) };
}

function blocked(message: string): Wait {
  return { for: 'Obstacle', message };
}

export function pinWrites({ live: { cluster, terms }, turns: present }: Twins, turns = present): Write[] {
  return twinPinWrites(cluster, terms.routings, turns);
}

/** The template that the live set has by then needs no release, whether or not its pods have it. An abort settles nothing. */
function exchanged({ release, now }: Situation, { turns, live }: Twins): Turns {
  const swapped = { ...turns, live: turns.idle, idle: turns.live, since: now, beforeUndone: undefined };
  if (live.name === release.twin) return swapped;
  const beforeUndone = release.keepsPods ? turns.settled[live.name] : undefined;
  return { ...swapped, settled: { ...turns.settled, [live.name]: live.latestDigest }, beforeUndone };
}

/** As on any way back, half of the replicas are enough, or as many pods as serve now. */
function whyIdleCannotServe({ live, idle }: Twins): Wait | undefined {
  const needed = Math.min(Math.ceil(live.fleet.replicas / 2), live.group.ready);
  if (idle.group.ready >= needed) return undefined;
  const cause = idle.fleet.replicas < needed ? 'scale it up' : (podProblem(idle.group.pods) ?? idle.fleet.problem);
  const progress = `${idle.name} has ${idle.group.ready} ready pods, and needs ${needed} to take the requests`;
  return { for: 'Pods', message: cause ? `${progress}; ${cause}` : progress };
}

export function generatedServiceWrites({ links }: Twins, previews: boolean): Write[] {
  const generated = new Map(links.filter(isGenerated).map((link) => [link.canaryService, link]));
  return [...generated.values()].flatMap((link) =>
    canaryServiceWrites(previews ? link : { ...link, state: { ...link.state, canary: undefined } }),
  );
}

function whileRequestsMove({ cluster, nowMs }: Situation, { idle, turns, links }: Twins): Wait | undefined {
  const stale = links.find(({ stableService }) => {
    const endpoints = readyEndpoints(cluster, stableService);
    return idle.group.pods.some(({ name }) => endpoints.has(name));
  });
  if (stale) return { for: 'Router', message: `waiting for Service ${stale.stableService} to let go of ${idle.name}` };
  const untilMs = Date.parse(turns.since) + Math.max(0, ...links.map(({ state }) => graceMs(state)));
  return untilMs > nowMs ? { ...GRACE, untilMs } : undefined;
}

export function updateIdle(situation: Situation): Progress {
  const { idle, links, obstacle } = twinsOf(situation);
  const { workload, hold, fleet, cluster } = idle;
  if (obstacle) return waiting(blocked(obstacle), []);
  if (hold) {
    // Each fails if its Service has changed unseen, so no hold is lifted from a set that has the requests.
    const proofs = links.flatMap(({ stableService }): Write[] => {
      const object = cluster.get(SERVICE, stableService);
      const patch = { metadata: { resourceVersion: object?.metadata.resourceVersion } };
      return object ? [{ verb: 'patch', object, patch }] : [];
    });
    const wait: Wait = { for: 'Pods', message: `letting Kubernetes update ${idle.name}` };
    return { routing: undefined, wait, writes: [[...proofs, ...holdWrites(workload, hold, lifted(hold))]] };
  }
  const remaining = rollingProgress(fleet, workload);
  if (remaining) return waiting({ for: 'Pods', message: remaining }, fleet.tidy(false));
  const isMixed = fleet.revisions.some(({ label, hasPodsKeptBack }) => hasPodsKeptBack && label !== fleet.latest);
  const message = `the partition of ${idle.name} keeps some of its pods on another version; set it to 0`;
  return waiting(isMixed && isAdvancing(situation.release.state) ? blocked(message) : undefined, []);
}

/**
 * The marks on one set, whatever else is going on. It gives one write at most, and that brings the next pass.
 * `isReleased` says that a release is, or may be, of this set, and `isSettled` that its template needs none.
 */
export function markWrites(set: TwinSet, part: { isReleased: boolean; isSettled: boolean }): Write[] {
  const { terms, workload, hold, record } = set;
  // What becomes of a hold with no Rollout is decided as for any workload.
  if (terms.deleted && !terms.disabled) return [];
  if (hold && awaitsTemplate(set)) {
    return isObserved(workload) ? holdWrites(workload, hold, { ...hold, template: record?.withdrawn }) : [];
  }
  const tidying = part.isReleased ? [] : spentMarkWrites(set, part.isSettled);
  return tidying.length > 0 ? tidying : bindingWrites(set);
}

function spentMarkWrites(set: TwinSet, isSettled: boolean): Write[] {
  const { rollout, terms, kind, workload, hold, record, holdsChange } = set;
  if (!hold) return record ? forgetting(workload) : [];
  if (!holdsChange) return holdWrites(workload, hold, lifted(hold));
  // As for any workload, what was taken back stays stopped by fields that become the user's.
  if (terms.disabled) return holdWrites(workload, hold, lifted(hold, wasTakenBack(rollout) ? kind.heldFields : {}));
  if (!record?.authors || !isSettled) return [];
  const annotations = { [RECORD]: serializeRecord(workload, { ...record, authors: undefined }) };
  return update(workload, withMetadata(workload, { annotations }));
}

/** A set that was made again is stored with its stable template, until Kubernetes has seen that. */
export function awaitsTemplate({ workload, hold }: Observation): boolean {
  return (
    hold !== undefined && (withdrawnDigest(workload) !== undefined || workload.status?.observedGeneration === undefined)
  );
}

function bindingWrites(set: TwinSet): Write[] {
  const { terms, kind, workload, hold, record } = set;
  const binds = terms.active && !kind.unsupported(withoutHold(workload, hold));
  const labelling = update(workload, (binds || hold || record ? labelled : unlabelled)(workload));
  if (labelling.length > 0) return labelling;
  return binds && !hold && !isBypassed(workload) && isShut(workload, kind) ? retakeHold(set) : guardWrites(set, []);
}
