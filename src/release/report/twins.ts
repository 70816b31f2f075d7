/** What the status says of two StatefulSets that take turns. */
import type { Status } from '../../api/status.ts';
import type { Observation } from '../observe/observation.ts';
import type { Inputs } from '../resolve/terms.ts';
import type { Result } from '../result.ts';
import type { Release } from '../state/release.ts';

/** It stays while a set is missing, since it may be all that remembers whose turn it is. */
export function twinsStatus({ rollout, terms }: Inputs, result: Result): Status['twins'] {
  const twins = result.is === 'Release' ? result.situation.twins : result.is === 'Rest' ? result.rest.twins : undefined;
  if (!terms.twin || !terms.active) return undefined;
  return twins ? { ...twins.turns, holdsChange: twins.live.holdsChange || undefined } : rollout.status?.twins;
}

export function twinNote({ twins, terms, release }: Observation & { release?: Release }): string {
  if (!twins || !terms.active) return '';
  const { live, idle, turns } = twins;
  const isQueued = release?.twin === live.name && turns.settled[idle.name] !== idle.latestDigest;
  const notes = [
    `${live.name} is live${live.holdsChange ? ', and a change to it is held' : ''}`,
    live.holdsChange && !release && `change ${idle.name} to start a release`,
    isQueued && `a change to ${idle.name} waits for the end of this release`,
  ];
  return ` (${notes.filter(Boolean).join('; ')})`;
}
