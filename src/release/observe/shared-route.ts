/** Observe: the TrafficRouting that a Rollout is bound to. */
import { attempt } from '../../api/cluster.ts';
import { SHARED_ROUTE } from '../../api/keys.ts';
import type { SharedRoute } from '../../api/shared-route.ts';
import type { Wait } from '../waits.ts';
import type { Observation } from './observation.ts';

interface Found {
  shared?: SharedRoute;
  /** Why no release can use it. */
  obstacle?: string;
  /** Sluice may not read it, so its route may be in force. */
  isUnknown?: boolean;
}

export function findSharedRoute({ cluster }: Observation, name: string): Found {
  const { value: shared, obstacle, unreadable } = attempt(() => cluster.get<SharedRoute>(SHARED_ROUTE, name));
  if (obstacle) return { obstacle, isUnknown: unreadable };
  if (!shared) return { obstacle: `TrafficRouting ${name} does not exist; create it, or correct the reference` };
  const { metadata, status } = shared;
  if (metadata.deletionTimestamp)
    return { shared, obstacle: `TrafficRouting ${name} is being deleted; create it again` };
  const isUnusable = status?.phase === 'Initial' && status.observedGeneration === metadata.generation;
  return { shared, obstacle: isUnusable ? `TrafficRouting ${name}: ${status.message}` : undefined };
}

/** Undefined once it has come to rest in that phase. */
export function waitForSharedRoute({ metadata, status }: SharedRoute, phase: string): Wait | undefined {
  const subject = `TrafficRouting ${metadata.name}`;
  const isCurrent = status?.observedGeneration === metadata.generation;
  if (isCurrent && status?.waitingFor) return { for: status.waitingFor, message: `${subject}: ${status.message}` };
  return isCurrent && status?.phase === phase ? undefined : { for: 'Router', message: `waiting for ${subject}` };
}
