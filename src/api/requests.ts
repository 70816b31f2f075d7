/** Verbs, and the entries of `sluice.dev/requests` that the webhook turns them into. */
import { z } from 'zod';
import type { StringMap } from '../kube/objects.ts';
import { parseOrUndefined, remembered } from './json.ts';
import { REQUESTS } from './keys.ts';
import {
  isAbortable,
  isAborted,
  isAtStep,
  openRelease,
  runsChecks,
  stallOf,
  takesSteps,
  type Rollout,
  type RolloutState,
} from './rollout.ts';
import type { Status, StoredRelease } from './status.ts';

export const RELEASE_VERBS = ['approve', 'skip', 'promote-full', 'abort', 'retry'] as const;
export type ReleaseVerb = (typeof RELEASE_VERBS)[number];
export const VERBS = [...RELEASE_VERBS, 'undo'] as const;
export type Verb = (typeof VERBS)[number];

/** The subject of a request to skip that was made while a check before the start was what the release waited for. */
export const OF_START_CHECKS = 'checks';

export function verbKey(verb: Verb): string {
  return `sluice.dev/${verb}`;
}

/** A command to paste. Without the namespace it could reach another Rollout of the same name. */
export function commandFor({ metadata }: Pick<Rollout, 'metadata'>, verb: Verb, value: string): string {
  return `kubectl annotate rollout ${metadata.name} ${verbKey(verb)}=${value} -n ${metadata.namespace}`;
}

const requestSchema = z.object({
  number: z.int(),
  verb: z.enum(VERBS),
  by: z.string(),
  at: z.string(),
  /** `status.release.turn` as the asker saw it. */
  turn: z.int().optional(),
  /** For a request made ahead of time: `<release id>/<step>` to approve, or the digest of the template to go back to or retry. */
  subject: z.string().optional(),
  /** For a standing approval under a policy: the pods and traffic that its step had. */
  stepDigest: z.string().optional(),
  /** The asker was found to have the verb approve. */
  isApprover: z.boolean().optional(),
  /** The other members of a group that an approval serves, each by `approvalAddress`. */
  alsoFor: z.array(z.string()).optional(),
});
export type Request = z.infer<typeof requestSchema>;
const requestsSchema = z.array(requestSchema);

const parsed = remembered((annotations: StringMap): Request[] => {
  const text = annotations[REQUESTS];
  return text === undefined ? [] : (requestsSchema.safeParse(parseOrUndefined(text)).data ?? []);
});

export function requestsOf({ metadata }: Pick<Rollout, 'metadata'>): Request[] {
  return metadata.annotations ? parsed(metadata.annotations) : [];
}

/** Why a verb means nothing now, if it does not. */
export function whyNot(verb: ReleaseVerb, rollout: RolloutState): string | undefined {
  const release = openRelease(rollout);
  if (!release) return verb === 'retry' && rollout.status?.config?.keptOut ? undefined : 'no release is running';
  if (verb === 'promote-full' && isAborted(release)) return 'the release is aborted; retry it first';
  const objection = OBJECTIONS[verb](release, rollout.status);
  return objection && `${objection}; the release is at: ${rollout.status?.message}`;
}

const OBJECTIONS: Record<ReleaseVerb, (release: StoredRelease, status: Status | undefined) => string | undefined> = {
  approve({ stage, step, pausedAt, approvedAt }) {
    if (!isAtStep({ stage }) || !pausedAt) return 'no step is waiting for approval';
    return approvedAt ? `step ${step} is already approved` : undefined;
  },
  skip(release, status) {
    const awaitsCheck = runsChecks(release) && status?.checks?.some(({ state }) => state !== 'Passed');
    const isInTheWay = release.stage === 'Starting' || awaitsCheck || status?.waiting?.skippable;
    return isInTheWay ? undefined : 'nothing that can be skipped is in the way';
  },
  'promote-full': (release) => (takesSteps(release) ? undefined : 'no step is left'),
  abort(release) {
    const closes = release.stage === 'Aborted' && release.wroteBack;
    return isAbortable(release) || closes ? undefined : 'nothing is left to abort';
  },
  retry: (release, status) =>
    isAborted(release) || stallOf(status) || status?.config?.keptOut
      ? undefined
      : 'the release is neither aborted nor stalled',
};

/** The requests that no pass has acted on yet. */
export function newRequests(rollout: RolloutState): Request[] {
  return requestsOf(rollout).filter(({ number }) => number > (rollout.status?.handledRequest ?? 0));
}

export function approvalAddress({ metadata }: RolloutState, turn: number | undefined): string {
  return `${metadata.uid}/${turn}`;
}
