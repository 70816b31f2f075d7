/** What must be true where no type can say so. The controller answers a breach by holding that one release, and says why. */
import { isAbortable, isAtStep } from '../../api/rollout.ts';
import type { Stage, StoredRelease } from '../../api/status.ts';

/** The stored form is flat, so it can say what a `State` cannot. */
const OF_THE_STORED_FORM: Record<string, (stored: StoredRelease) => boolean> = {
  'only a step can be paused': ({ pausedAt, stage }) => !pausedAt || isAtStep({ stage }),
  'only a step that is paused can be approved': ({ approvedAt, pausedAt }) => !approvedAt || pausedAt !== undefined,
  'traffic is switched only in a promotion': ({ switchedAt, stage }) => !switchedAt || stage === 'Promoting',
  'the hold ends only after the steps': ({ committed, stage }) =>
    !committed || ['Rolling', 'Reverting', 'Aborted', 'Leaving'].includes(stage),
  'a release that is over has an outcome': ({ outcome, stage }) =>
    outcome !== undefined || (stage !== 'Aborted' && stage !== 'Ended'),
  'a release that goes forward has no outcome': (stored) => stored.outcome === undefined || !isAbortable(stored),
  'steps count from 1': ({ step }) => step >= 1,
  'no attempt begins in a turn that is yet to come': ({ turn, attemptTurn }) => attemptTurn <= turn,
};

export function assertLegal(stored: StoredRelease): void {
  for (const [rule, holds] of Object.entries(OF_THE_STORED_FORM)) assertThat(holds(stored), rule, stored.stage);
}

export function assertThat(holds: boolean, rule: string, stage: Stage): void {
  if (!holds) throw new Error(`in stage ${stage} the rule is broken that ${rule}`);
}
