/** Starting: any earlier candidate goes, and then come the gates before the first pod. */
import { revisionDigest } from '../../workloads/canonical.ts';
import { isObserved } from '../../workloads/workload.ts';
import type { Goal } from '../goals.ts';
import { awaitsRollout, nameOfWorkload } from '../observe/observation.ts';
import type { Situation } from '../observe/situation.ts';
import { isIn } from '../state/release.ts';
import { abort, goToStep, promote } from '../state/transitions.ts';
import { NO_ROLLOUT } from '../waits.ts';
import { clearedAt, underChecks } from './checks.ts';
import { stableIsStuck } from './deadline.ts';
import type { Decision } from './decision.ts';
import { stableAlone } from './exposures.ts';
import { BEFORE_FIRST_POD, CHECKS_BEFORE_START, firstClosed } from './gates.ts';

export function starting(situation: Situation<'Starting'>): Decision {
  const { hold, fleet } = situation;
  const release = { ...situation.release, clearedAt: undefined };
  if (awaitsTemplate(situation)) return reinstating(situation);
  if (hold?.own.paused === true) {
    return {
      release,
      blockedBy: { for: 'Workload', message: `${nameOfWorkload(situation)} is paused; resume it to start` },
    };
  }
  const settlesForLess = stableIsStuck(situation) || !fleet.restorable;
  return beforeFirstPod(situation, [stableAlone(situation, { settlesForLess })]);
}

export function beforeFirstPod(situation: Situation, goals: Goal[]): Decision {
  const release = { ...situation.release, clearedAt: undefined };
  const decision = {
    goals,
    gates: [...BEFORE_FIRST_POD, CHECKS_BEFORE_START],
    next: release.skipsSteps ? promote(release) : goToStep(release, 1),
  };
  const hasChecks = situation.terms.checks.some(({ resolved }) => resolved.when === 'BeforeStart') && !release.goesBack;
  if (!hasChecks || firstClosed(BEFORE_FIRST_POD, situation)) return { ...decision, release };
  return underChecks({ ...situation, release: { ...release, clearedAt: clearedAt(situation) } }, decision);
}

/** After a retry or a restore, the stable template may be there only because Sluice put it there. */
export function awaitsTemplate(situation: Situation): boolean {
  const { release, record, reverted, terms } = situation;
  const mayGoOn = terms.active || awaitsRollout(situation);
  const isWrittenBack = release.wroteBack === true && reverted && !record?.revertedByUser;
  return isIn(release, 'Starting') && isWrittenBack && mayGoOn;
}

/** Brings the candidate's template back, once that is safe. */
function reinstating(situation: Situation): Decision {
  const { release, record, fleet, workload, kind, stable, others } = situation;
  const kept = fleet.revisions.filter(({ label }) => label !== release.stableLabel).map(({ template }) => template);
  const template = [...kept, record?.withdrawn].findLast(
    (each) => each && revisionDigest(workload, each) === release.candidateDigest,
  );
  if (!template) {
    const reason = 'the aborted template is no longer kept, so it cannot be retried until it is applied again';
    return { next: abort(release, reason) };
  }
  const goals = [stableAlone(situation, { settlesForLess: true })];
  if (awaitsRollout(situation)) return { goals, blockedBy: NO_ROLLOUT };
  // A node that has no pod yet would get the candidate.
  const lacksPods = kind.placesPodsOnNodes && stable.pods.length + others.pods.length < fleet.updatable;
  if (lacksPods || !isObserved(workload)) {
    return { goals, blockedBy: { for: 'Pods', message: fleet.problem ?? 'waiting for the stable pods to be created' } };
  }
  return {
    goals: [{ is: 'CandidateTemplate', template }],
    blockedBy: { for: 'Pods', message: 'putting the candidate’s template back' },
  };
}
