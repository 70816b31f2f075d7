/**
 * What became of a workload's earlier templates, by their digests. It is an annotation of the Rollout, because a backup
 * drops the status, and the history is short.
 */
import { z } from 'zod';
import { parseOrUndefined } from './json.ts';
import { REVISIONS } from './keys.ts';
import type { Rollout } from './rollout.ts';
import type { Summary } from './status.ts';

const MOST_KEPT = 100;

const verdictsSchema = z.object({
  version: z.literal(2),
  /** Those that were once stable, the latest first. */
  proven: z.array(z.string()),
  /** Those that were aborted and have not been retried, the latest first. */
  failed: z.array(z.string()),
});
export type Verdicts = z.infer<typeof verdictsSchema>;

const NONE: Verdicts = { version: 2, proven: [], failed: [] };

export function storedVerdicts({ metadata }: Rollout): Verdicts | undefined {
  return verdictsSchema.safeParse(parseOrUndefined(metadata.annotations?.[REVISIONS])).data;
}

export function verdictsOf(rollout: Rollout): Verdicts {
  return storedVerdicts(rollout) ?? fromStatus(rollout);
}

/** Format 1 has no annotation, and only the status to tell. */
function fromStatus({ status }: Rollout): Verdicts {
  const past = (status?.history ?? []).reduceRight(withEnding, NONE);
  // A retried release is still in the history as aborted.
  const { revision = '', outcome } = status?.release ?? {};
  return outcome ? past : forgiven(past, revision);
}

function withEnding(verdicts: Verdicts, { from, revision, outcome }: Summary): Verdicts {
  const known = from ? withProven(verdicts, from) : verdicts;
  if (outcome === 'Aborted') return withFailed(known, revision);
  return outcome === 'Succeeded' ? withProven(known, revision) : forgiven(known, revision);
}

export function withProven(verdicts: Verdicts, revision: string): Verdicts {
  return { ...forgiven(verdicts, revision), proven: withFirst(verdicts.proven, revision) };
}

export function withFailed(verdicts: Verdicts, revision: string): Verdicts {
  return { ...verdicts, failed: withFirst(verdicts.failed, revision) };
}

export function forgiven(verdicts: Verdicts, revision: string): Verdicts {
  return { ...verdicts, failed: verdicts.failed.filter((each) => each !== revision) };
}

/** Whether a template may skip the steps, when someone asks for that. */
export function isProven({ proven, failed }: Verdicts, revision: string): boolean {
  return proven.includes(revision) && !failed.includes(revision);
}

function withFirst(list: string[], first: string): string[] {
  return [first, ...list.filter((each) => each !== first)].slice(0, MOST_KEPT);
}
