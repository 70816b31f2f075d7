/** All that the page of one Rollout shows, apart from the diff. */
import { withPolicy } from '../api/inheritance.ts';
import { ROLLOUT } from '../api/keys.ts';
import { openRelease, type Rollout } from '../api/rollout.ts';
import type { Summary } from '../api/status.ts';
import { findRollout } from '../remote/inspect.ts';
import type { Reader } from '../remote/live.ts';
import { overviewOf } from '../remote/overview.ts';
import { releasesOf, storyOf, type Story } from '../remote/story.ts';
import { viewOf, type View } from '../remote/view.ts';
import { wordsOf, type Words } from './words.ts';

export interface Detail extends View, Words {
  /** The others of its group. */
  members: (Words & Pick<View, 'name' | 'state' | 'standing'>)[];
  /** Newest first. */
  releases: Summary[];
  story?: Story;
  /** The address names a release that is not the latest, or is no longer known. No button is for that one. */
  isPast: boolean;
}

/** A release keeps its id when it is retried, so `started` tells its attempts apart. */
export interface Chosen {
  release?: string;
  started?: string;
}

export function detailOf(reader: Reader, name: string, chosen: Chosen): Detail {
  const [rollout, view] = [findRollout(reader, name), viewOf(reader, name)];
  const releases = releasesOf(rollout);
  const shown =
    chosen.release === undefined ? shownByDefault(rollout) : releases.find((each) => isChosen(each, chosen));
  const others = view.group ? reader.childrenOf<Rollout>(ROLLOUT, view.group) : [];
  const members = others
    .filter(({ metadata }) => metadata.name !== name)
    .map((member) => overviewOf(reader, withPolicy(member)))
    .map((member) => ({ name: member.name, state: member.state, standing: member.standing, ...wordsOf(member) }));
  return {
    ...view,
    ...wordsOf(view),
    members: members.sort((a, b) => a.name.localeCompare(b.name)),
    releases,
    story: shown && storyOf(rollout, shown),
    isPast: chosen.release !== undefined && (!shown || shown !== releases[0]),
  };
}

function isChosen({ id, startedAt }: Summary, { release, started = startedAt }: Chosen): boolean {
  return id === release && startedAt === started;
}

/** The failed checks of a release that was taken back say nothing of the pods that run now. */
function shownByDefault(rollout: Rollout): Summary | undefined {
  const last = rollout.status?.release;
  return openRelease(rollout) ?? (last?.outcome === 'Succeeded' ? last : undefined);
}
