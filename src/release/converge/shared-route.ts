/** Converge: a release is a member of its TrafficRouting while a step has pods, and keeps them until the route is gone. */
import { update, type Write } from '../../api/cluster.ts';
import { MEMBER_PREFIX } from '../../api/keys.ts';
import { membersOf, withFinalizers, type SharedRoute } from '../../api/shared-route.ts';
import { isEmpty } from '../../workloads/counts.ts';
import { podsNeeded, type Exposure } from '../goals.ts';
import { pauseOf } from '../observe/freeze.ts';
import { findSharedRoute, waitForSharedRoute } from '../observe/shared-route.ts';
import type { Situation } from '../observe/situation.ts';
import type { Wait } from '../waits.ts';

export interface Membership {
  writes: Write[];
  wait?: Wait;
  /** The route may still lead to pods that are to go. */
  keepsPods?: boolean;
}

export function membership(situation: Situation, target: Exposure): Membership {
  const { rollout, release, candidate, others } = situation;
  if (!release.sharedRoute) return { writes: [] };
  const { shared, obstacle, isUnknown } = findSharedRoute(situation, release.sharedRoute);
  const isMember = shared !== undefined && membersOf(shared).includes(rollout.metadata.name);
  const hasPods = isMember ? candidate.ready > 0 : candidate.available >= podsNeeded(situation, target);
  const takesPart = release.state.stage === 'Stepping' && target.candidates > 0;
  const joining = (joins: boolean): Write[] =>
    shared ? update(shared, withFinalizers(shared, { [MEMBER_PREFIX + rollout.metadata.name]: joins })) : [];
  const blocked: Wait | undefined = obstacle ? { for: 'Obstacle', message: obstacle } : undefined;
  if (!takesPart) {
    if (isEmpty(candidate, others)) return { writes: joining(false) };
    const wait = isUnknown ? blocked : shared && withdrawal(shared, rollout.metadata.name);
    return { writes: joining(false), wait, keepsPods: wait !== undefined };
  }
  if (!shared || blocked) return { writes: [], wait: blocked };
  if (isMember && hasPods) return { writes: [], wait: waitForSharedRoute(shared, 'Progressing') };
  // Joining gives the candidate requests as surely as a weight does.
  const pause = pauseOf(situation);
  const wait = pause ?? { for: 'Router', message: `joining TrafficRouting ${release.sharedRoute}` };
  return { writes: joining(hasPods && !pause), wait };
}

/** Under other members the route stays, and is theirs to wait for. */
function withdrawal(shared: SharedRoute, name: string): Wait | undefined {
  const members = membersOf(shared);
  if (members.includes(name)) return { for: 'Router', message: `leaving TrafficRouting ${shared.metadata.name}` };
  return members.length === 0 && shared.status?.routing ? waitForSharedRoute(shared, 'Healthy') : undefined;
}
