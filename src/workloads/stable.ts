/** Telling the stable revision from what runs, where no release has named it. */
import { countAvailable } from './pods.ts';
import type { Revision } from './workload.ts';

/** The last one that was known to be stable if it still runs, else the one that serves most. */
export function likeliestStable(revisions: Revision[], lastKnown: Revision | undefined): Revision | undefined {
  const running = revisions.filter(({ requested }) => requested > 0);
  if (lastKnown && running.includes(lastKnown)) return lastKnown;
  return running.toSorted((a, b) => countAvailable(b.pods) - countAvailable(a.pods))[0] ?? lastKnown;
}
