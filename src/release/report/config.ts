/** What the status says of staged configuration. */
import { earliest } from '../../api/time.ts';
import { findCopy } from '../../workloads/config/copies.ts';
import { ABSENT, entriesOf } from '../../workloads/config/entries.ts';
import { describeKey, partsOfKey } from '../../workloads/config/references.ts';
import type { Observation } from '../observe/observation.ts';
import type { Staging } from '../result.ts';
import type { Description } from './status.ts';

export function withConfigStatus(description: Description, staging: Staging | undefined): Description {
  if (!staging) return description;
  const { status, verdicts, wakeAtMs } = description;
  return {
    ...description,
    status: { ...status, config: staging.status },
    verdicts: staging.verdicts ?? verdicts,
    wakeAtMs: earliest(wakeAtMs, staging.wakeAtMs),
  };
}

/** Whatever a person who reads their own objects would not expect, in brackets. */
export function configNotes(
  seen: Observation,
  staging: Staging | undefined,
  { isAtRest, isStopped }: { isAtRest?: boolean; isStopped?: boolean },
): string {
  const { config, record, refusal } = seen;
  if (!config || !staging?.status) return '';
  const { keptOut, deferred } = staging.status;
  const [pod] = staging.misconfigured;
  const isLost = ([key, name]: [string, string]): boolean => name !== ABSENT && !findCopy(config.copies, key, name);
  const [lost] = (!config.problem && Object.entries(entriesOf(record?.stable.template)).find(isLost)) || [];
  const deleted = config.staged.find((key) => !(key in config.present) && config.own[key]);
  const notes = [
    hasLostSecrets(seen) &&
      'new pods get the present contents of Secrets, approved or not, until stageSecrets is set again',
    keptOut &&
      `the present contents of ${keptOut.join(', ')} were taken back, and stay out until they are edited${isStopped ? '' : ' or retried'}`,
    deferred && `the edit of ${deferred.join(', ')} waits for a retry, or for another template`,
    deleted && `${describeKey(deleted)} does not exist, and the pods keep its last contents`,
    lost && `stable's copy of ${describeKey(lost)} is lost, so its new pods get the present contents`,
    pod && !isAtRest && `pod ${pod} lacks the configuration of its revision, and is to be replaced`,
    pod &&
      refusal?.message.includes(pod) &&
      `${isAtRest ? '' : `${refusal.message}; `}delete pod ${pod} when it may be missed`,
  ];
  return notes.map((note) => (note ? ` (${note})` : '')).join('');
}

/** Without the right to read the copy of a Secret, the webhook cannot give it to a pod. */
function hasLostSecrets({ terms, config, record }: Observation): boolean {
  const named = Object.keys({ ...config?.own, ...entriesOf(record?.stable.template) });
  return terms.stagingProblem !== undefined && named.some((key) => partsOfKey(key).kind === 'Secret');
}
