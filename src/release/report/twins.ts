/** What the status says of two StatefulSets that take turns. */
import type { Status } from '../../api/status.ts';
import type { Observation } from '../observe/observation.ts';
import type { Inputs } from '../resolve/terms.ts';
import type { Result } from '../result.ts';

/** It stays while a set is missing, since it may be all that remembers whose turn it is. */
export function twinsStatus({ rollout, terms }: Inputs, result: Result): Status['twins'] {
  const twins = result.is === 'Release' ? result.situation.twins : result.is === 'Rest' ? result.rest.twins : undefined;
  if (!terms.twin || !terms.active) return undefined;
  return twins ? { ...twins.turns, holdsChange: twins.live.holdsChange || undefined } : rollout.status?.twins;
}

export function twinNote({ twins, terms }: Observation, isAtRest = false): string {
  if (!twins || !terms.active) return '';
  const { live, idle } = twins;
  const remedy = isAtRest ? `; change ${idle.name} to start a release` : '';
  return live.holdsChange ? ` (${live.name} is live, and a change to it is held${remedy})` : ` (${live.name} is live)`;
}
