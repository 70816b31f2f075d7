/** Converge: a workload that has no release is bound or let go, and nothing of the last release is left. */
import { confirm, update, withMetadata, type Write } from '../../api/cluster.ts';
import { HELD_BECAUSE, HOLD, RECORD } from '../../api/keys.ts';
import { previewWrites } from '../../traffic/services.ts';
import { wire } from '../../traffic/wiring.ts';
import { holdWrites, isBypassed, isShut, labelled, newHold, serializeHold, unlabelled } from '../../workloads/hold.ts';
import { recordable, serializeRecord } from '../../workloads/record.ts';
import { missingStable, type Fleet, type Revision } from '../../workloads/workload.ts';
import { recordOutlivesRelease, type Observation } from '../observe/observation.ts';
import type { Rest } from '../observe/rest.ts';
import { cleanUpWrites } from './hand-back.ts';
import { whyHeld } from './record.ts';

export function restWrites(rest: Rest): Write[][] {
  const { workload, hold, record, fleet, traffic, binds } = rest;
  // Restored while Kubernetes was rolling it, a workload has yet to adopt the old pods that its Services must reach.
  if (record && (workload.status?.observedGeneration === undefined || fleet.hasUnseenPods)) return [];
  // A restore or a removal by force can leave pins and generated objects with no release to explain them.
  const unwiring = traffic
    ? [...wire(traffic).writes, ...previewWrites(traffic, undefined)].map((write) => [write])
    : [];
  // The record says what to unwire, and once a Rollout has gone only the marks bring another pass. So they go last.
  if (record && unwiring.length > 0) return unwiring;
  // A workload that still has marks needs the webhook, to keep them and to get its own strategy back.
  const labelling = labelWrites(rest, Boolean(binds || hold || record || rest.config?.mark));
  const cleaning = cleanUpWrites(rest, fleet, traffic?.state);
  if (!binds || (record && cleaning)) return [...unwiring, cleaning ?? labelling];
  return [...unwiring, cleaning ?? [], labelling.length > 0 ? labelling : holdAgain(rest)];
}

function labelWrites(rest: Rest, needsWebhook: boolean): Write[] {
  const { workload } = rest;
  const wanted = needsWebhook ? labelled(workload) : unlabelled(workload);
  if (!recordOutlivesRelease(rest)) return update(workload, wanted);
  return update(workload, withMetadata(wanted, { annotations: { [HELD_BECAUSE]: whyHeld(rest) } }));
}

/** Disabling or cleaning up leaves an aborted template behind fields that anyone may lift. They become Sluice's again. */
function holdAgain(rest: Rest): Write[] {
  const { workload, kind, hold, verdicts, latestDigest } = rest;
  if (hold || isBypassed(workload) || !verdicts.failed.includes(latestDigest) || !isShut(workload, kind)) return [];
  return retakeHold(rest);
}

export function retakeHold({ rollout, workload, kind }: Observation): Write[] {
  const fresh = newHold(workload, kind, rollout.metadata.name);
  const defaults = Object.fromEntries(Object.keys(kind.heldFields).map((path) => [path, null]));
  return holdWrites(workload, undefined, { ...fresh, own: { ...fresh.own, ...defaults } });
}

/** A stable ReplicaSet that is really missing is made again, and one that is only unseen refuses the creation. */
export function stableWrites({ workload }: Observation, fleet: Fleet | undefined): Write[] {
  const missing = fleet ? missingStable(fleet) : [];
  return missing.length > 0 ? [confirm(workload), ...missing] : [];
}

/** Stops Kubernetes' own update. The write fails if that has got further since it was read. */
export function firstHoldWrites({ rollout, workload, kind }: Observation, { label, template }: Revision): Write[] {
  const stable = { label, template: recordable(template) };
  const record = serializeRecord(workload, { version: 2, stable, wasUnderWay: true });
  const hold = serializeHold(newHold(workload, kind, rollout.metadata.name));
  return update(workload, withMetadata(labelled(workload), { annotations: { [RECORD]: record, [HOLD]: hold } }));
}
