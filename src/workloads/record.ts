/**
 * What a release needs in order to stay safe without its status or its Rollout. It is an annotation of the workload,
 * which a backup keeps, from the change of template to the end of the release. It stands beside the hold and not in it,
 * because it outlasts the hold, and because a replica that knows only format 1 rewrites a hold without what is new to it.
 */
import { z } from 'zod';
import { isObject, parseOrUndefined, remembered } from '../api/json.ts';
import { RECORD } from '../api/keys.ts';
import type { RolloutState } from '../api/rollout.ts';
import { routingSchema } from '../api/spec.ts';
import type { RoutingState } from '../api/status.ts';
import type { StringMap } from '../kube/objects.ts';
import { revisionDigest } from './canonical.ts';
import type { PodTemplate, Workload } from './workload.ts';

/** Kubernetes allows 256 KiB for all annotations, and kubectl keeps a copy of the manifest there too. */
const MOST_TEMPLATE_BYTES = 48 * 1024;

const template = z.custom<PodTemplate>(isObject);

const recordSchema = z.object({
  version: z.literal(2),
  /** The workload's name, by which a copy of it is told from a restore. */
  workload: z.string().optional(),
  /** Without a label, the template is only the one that was there before the change. */
  stable: z.object({ label: z.string().optional(), template: template.optional() }),
  /** The candidate's template, while Sluice has put the stable one in its place. */
  withdrawn: template.optional(),
  /** The user has written the stable template, so it is not there only because Sluice put it there. */
  revertedByUser: z.boolean().optional(),
  /** The hold is for a new rollout-id annotation, which starts a release by itself. */
  hasNewId: z.boolean().optional(),
  /** The digest of the candidate, once it is aborted. */
  aborted: z.string().optional(),
  /** The template may go out if there is no Rollout: it was written without one, or is being left to Kubernetes. */
  needsNoRollout: z.boolean().optional(),
  /** The digest of the held template that such a write has replaced. A later webhook may have stored that one again. */
  inPlaceOf: z.string().optional(),
  /** The template of this digest was once stable, and may go out too. A later webhook may have stored another. */
  onceStable: z.string().optional(),
  /** The workload was created with these marks, and its Rollout has not been seen since. */
  restored: z.boolean().optional(),
  /** Kubernetes was already rolling the template out when its Rollout arrived, and no release has counted those pods yet. */
  wasUnderWay: z.boolean().optional(),
  /** Who has changed the template since it was stable. */
  authors: z.array(z.string()).optional(),
  /** It is one of two StatefulSets, whose release runs with no hold. So only this record knows its authors after a restore. */
  isTwin: z.boolean().optional(),
  style: z.enum(['Partition', 'Canary', 'BlueGreen']).optional(),
  /** The TrafficRouting that may lead to the candidate. */
  sharedRoute: z.string().optional(),
  /** What has been steered, and in which Rollout's name. */
  routing: z
    .object({
      rollout: z.string(),
      targets: z.array(routingSchema),
      sharedService: z.boolean().optional(),
      pongIsLive: z.boolean().optional(),
    })
    .optional(),
});
export type ReleaseRecord = z.infer<typeof recordSchema>;

const parsed = remembered((annotations: StringMap) =>
  annotations[RECORD] ? recordSchema.safeParse(parseOrUndefined(annotations[RECORD])).data : undefined,
);

export function readRecord({ metadata }: Workload): ReleaseRecord | undefined {
  return metadata.annotations && parsed(metadata.annotations);
}

/** Parsing puts the keys in one order, so that an unchanged record is an unchanged string. */
export function serializeRecord({ metadata }: Workload, record: ReleaseRecord): string {
  return JSON.stringify(recordSchema.parse({ ...record, workload: metadata.name }));
}

/** The digest of the template that Sluice has replaced with the stable one. The user's manifest still has it. */
export function withdrawnDigest(workload: Workload): string | undefined {
  const { withdrawn, stable } = readRecord(workload) ?? {};
  if (!withdrawn || !stable?.template) return undefined;
  const isStillReplaced = revisionDigest(workload, stable.template) === revisionDigest(workload);
  return isStillReplaced ? revisionDigest(workload, withdrawn) : undefined;
}

export function recordedRouting(
  rollout: RolloutState,
  { targets, sharedService, steeredAs, pongIsLive }: RoutingState,
): ReleaseRecord['routing'] {
  return { rollout: steeredAs ?? rollout.metadata.name, targets, sharedService, pongIsLive };
}

/** The template, unless it is too large to record. */
export function recordable(kept: PodTemplate | undefined): PodTemplate | undefined {
  return kept && Buffer.byteLength(JSON.stringify(kept)) <= MOST_TEMPLATE_BYTES ? kept : undefined;
}
