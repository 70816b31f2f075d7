/** Verbs, and the entries of `sluice.dev/requests` that the webhook turns them into. */
import { z } from 'zod';
import { parseOrUndefined } from './json.ts';
import { REQUESTS } from './keys.ts';
import { hasStepsAhead, isAbortable, isAborted, openRelease, runsChecks, stallOf, type Rollout } from './rollout.ts';

export const RELEASE_VERBS = ['approve', 'skip', 'promote-full', 'abort', 'retry'] as const;
export type ReleaseVerb = (typeof RELEASE_VERBS)[number];
export const VERBS = [...RELEASE_VERBS, 'undo'] as const;
export type Verb = (typeof VERBS)[number];

export function verbKey(verb: Verb): string {
  return `sluice.dev/${verb}`;
}

const requestSchema = z.object({
  number: z.int(),
  verb: z.enum(VERBS),
  by: z.string(),
  at: z.string(),
  /** `status.release.turn` as the asker saw it. */
  turn: z.int().optional(),
  /** For a request made ahead of time: `<release id>/<step>` to approve, or the revision to go back to or retry. */
  subject: z.string().optional(),
});
export type Request = z.infer<typeof requestSchema>;
const requestsSchema = z.array(requestSchema);

export function requestsOf({ metadata }: Pick<Rollout, 'metadata'>): Request[] {
  const text = metadata.annotations?.[REQUESTS];
  return text === undefined ? [] : (requestsSchema.safeParse(parseOrUndefined(text)).data ?? []);
}

/** Why a verb means nothing now, if it does not. */
export function whyNot(verb: ReleaseVerb, rollout: Rollout): string | undefined {
  const release = openRelease(rollout);
  if (!release) return 'no release is running';
  const { stage, step, pausedAt, approvedAt } = release;
  const aborted = isAborted(stage);
  const now = `the release is at: ${rollout.status?.message}`;
  switch (verb) {
    case 'approve':
      if (stage !== 'Stepping' || !pausedAt) return `no step is waiting for approval; ${now}`;
      return approvedAt ? `step ${step} is already approved; ${now}` : undefined;
    case 'skip': {
      const unpassed = rollout.status?.checks?.some(({ state }) => state !== 'Passed');
      return stage === 'Starting' || (runsChecks(release) && unpassed)
        ? undefined
        : `no window or check is in the way; ${now}`;
    }
    case 'promote-full':
      if (aborted) return 'the release is aborted; retry it first';
      return hasStepsAhead(stage) ? undefined : `no step is left; ${now}`;
    case 'abort':
      if (stage === 'Aborted' && release.wroteBack) return undefined;
      return isAbortable(stage) ? undefined : `nothing is left to abort; ${now}`;
    case 'retry':
      return aborted || stallOf(rollout.status) ? undefined : `the release is neither aborted nor stalled; ${now}`;
  }
}
