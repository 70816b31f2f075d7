/** Converge: the next safe writes towards a goal. It makes no transition, and asks no gate. */
import type { Write } from '../../api/cluster.ts';
import { isAdvancing } from '../../api/rollout.ts';
import { closed, holdWrites, newHold } from '../../workloads/hold.ts';
import type { PodTemplate } from '../../workloads/workload.ts';
import type { Exposure, Goal } from '../goals.ts';
import type { Situation } from '../observe/situation.ts';
import { assertThat } from '../state/invariants.ts';
import { isCommitted } from '../state/release.ts';
import { REPLACING, type Wait } from '../waits.ts';
import { handBack, stop } from './hand-back.ts';
import { move, stableWait } from './move.ts';
import { progressOf, writesOf, type Progress } from './progress.ts';
import { makeLive, updateIdle } from './twins.ts';

export function converge(situation: Situation, goal: Goal): Progress {
  assertAllowed(situation, goal);
  switch (goal.is) {
    case 'Split':
    case 'Unwired':
    case 'CandidateOnly':
      return progressOf(situation, move(situation, goal));
    case 'StableTemplate':
      return writeStableBack(situation, goal.template);
    case 'CandidateTemplate':
      return { routing: situation.routing, writes: [templateWrites(situation, goal.template)], wait: WRITING_TEMPLATE };
    case 'OthersReplaced':
      return replaceOthers(situation, goal.exposure);
    case 'PartlyReverted':
      return revertPartly(situation, goal.remaining);
    case 'Live':
      return makeLive(situation, goal);
    case 'IdleUpdated':
      return updateIdle(situation);
    case 'HandedBack':
      return handBack(situation, goal);
    case 'Stopped':
      return stop(situation);
  }
}

const WRITING_TEMPLATE: Wait = { for: 'Pods', message: 'writing the template' };

/** A stage that asked for more than this would break a promise. */
function assertAllowed({ release, hold, candidate }: Situation, goal: Goal): void {
  const { stage } = release.state;
  const exposes = 'candidates' in goal && (goal.route !== undefined || goal.candidates > candidate.requested);
  assertThat(!exposes || isAdvancing(release.state), 'the candidate gains pods or a route only after the start', stage);
  const endsHold = hold !== undefined && (goal.is === 'HandedBack' || goal.is === 'Stopped');
  assertThat(!endsHold || isCommitted(release), 'a hold ends only by a decision that is stored', stage);
}

function writeStableBack(situation: Situation, template: PodTemplate): Progress {
  // Stable is about to get its pods back, so a route that it cannot take over yet stays as it is.
  const moved = move(situation, { is: 'Split', candidates: 0, leavesOthers: true });
  const { traffic } = writesOf(situation, moved);
  return { routing: moved.routing, writes: [...traffic, templateWrites(situation, template)], wait: WRITING_TEMPLATE };
}

/** Through the hold, so that the webhook makes the change and the template keeps its field managers. */
function templateWrites({ workload, kind, hold, rollout }: Situation, template: PodTemplate): Write[] {
  const held = hold ?? newHold(workload, kind, rollout.metadata.name);
  return holdWrites(workload, hold, { ...held, set: closed(held, kind), template });
}

function replaceOthers(situation: Situation, exposure: Exposure): Progress {
  const { fleet, candidate, others } = situation;
  const moved = move(situation, exposure);
  // The pods stay for as long as a route leads to them.
  if (!moved.steady || moved.routing?.route) return progressOf(situation, { ...moved, wait: moved.wait ?? REPLACING });
  const change = fleet.resize({
    candidates: candidate.requested + others.requested,
    keepStable: 'last',
    keepNew: 'none',
  });
  return progressOf(situation, { ...moved, change, wait: REPLACING });
}

function revertPartly(situation: Situation, remaining: number): Progress {
  const { fleet, stable, others, routing } = situation;
  const change = fleet.resize({ candidates: 0, keepStable: 'none', keepNew: 'none', remaining });
  const isReached = others.pods.length <= remaining && stable.available + others.pods.length >= fleet.updatable;
  const wait = isReached ? undefined : stableWait(situation);
  return progressOf(situation, { routing, trafficWrites: [], change, steady: true, wait });
}
