/** One release as a person follows it: where it stood when, what its checks found, and who did what. */
import { isSameRelease, type Rollout } from '../api/rollout.ts';
import type { Act, Summary } from '../api/status.ts';
import { isTimelineOf, readMark, readPoints, type Mark, type Point, type Trace } from '../api/timeline.ts';

export interface CheckStory extends Omit<Trace, 'samples'> {
  points: Point[];
}

export interface Happening {
  second: number;
  text: string;
  /** Who did it, if a person did. */
  by?: string;
  tone?: 'good' | 'warn' | 'bad';
}

export interface Story extends Summary {
  /** Empty for a release whose timeline is no longer kept. */
  marks: Mark[];
  /** One that has failed comes first. */
  checks: CheckStory[];
  happenings: Happening[];
  /** For one that was aborted: when, from where, and who asked for that, if anybody did. */
  abort?: { second: number; step?: number; share?: number; by?: string };
}

const HOLDS: Record<string, string> = {
  Approval: 'Waiting for approval',
  Resume: 'Paused by spec.strategy.paused',
  Window: 'Waiting for a release window',
  Check: 'Held',
  Config: 'Waiting for its configuration',
  Replicas: 'Waiting for replicas, since the workload is scaled to 0',
  Freeze: 'Held',
  Group: 'Held by its group',
  Obstacle: 'Blocked',
  Stalled: 'Stalled',
};
const STAGES: Record<string, string> = {
  Promoting: 'Promotion began',
  Rolling: 'Kubernetes began to update the remaining pods',
  SteppingBack: 'Going back to stable in batches',
  Reverting: 'Going back to stable',
  Leaving: 'Left to Kubernetes',
};
const ENDINGS: Record<NonNullable<Summary['outcome']>, Omit<Happening, 'second'>> = {
  Succeeded: { text: 'Released', tone: 'good' },
  Aborted: { text: 'The abort was complete' },
  RolledBack: { text: 'Rolled back', tone: 'warn' },
  Superseded: { text: 'Superseded by a newer template' },
  Abandoned: { text: 'Left to Kubernetes', tone: 'warn' },
};

/** The running one and those in the history, newest first. */
export function releasesOf({ status }: Rollout): Summary[] {
  const { release, history = [] } = status ?? {};
  return release ? [release, ...history.filter((entry) => !isSameRelease(entry, release))] : history;
}

export function storyOf({ status }: Rollout, release: Summary): Story {
  const timeline = status?.timelines?.find((each) => isTimelineOf(each, release));
  const marks = timeline?.marks.map(readMark) ?? [];
  const isRunning = release === status?.release && release.endedAt === undefined;
  const checks = (timeline?.checks ?? []).map(({ samples, ...trace }): CheckStory => {
    const live = isRunning ? status.checks?.find(({ name }) => name === trace.name) : undefined;
    return { ...trace, message: (trace.state && live?.message) ?? trace.message, points: readPoints(samples) };
  });
  const rank = ({ state, advisory }: CheckStory): number => Number(state !== 'Failed' || advisory === true);
  const abort = abortOf(release, marks);
  return {
    ...release,
    marks,
    checks: checks.sort((a, b) => rank(a) - rank(b)),
    abort,
    happenings: happeningsOf(release, marks, abort),
  };
}

function secondOf(time: string, { startedAt }: Summary): number {
  return Math.max(Math.floor((Date.parse(time) - Date.parse(startedAt)) / 1000), 0);
}

function abortOf(release: Summary, marks: Mark[]): Story['abort'] {
  const index = marks.findIndex(({ stage }) => stage === 'Aborting' || stage === 'Aborted');
  if (index < 0 && release.outcome !== 'Aborted') return undefined;
  const [before, mark] = [marks[index - 1], marks[index]];
  return {
    second: mark?.second ?? secondOf(release.endedAt ?? release.startedAt, release),
    step: before?.stage === 'Stepping' ? mark?.step : undefined,
    share: before?.share,
    by: /^aborted by (.*)/s.exec(release.reason ?? '')?.[1],
  };
}

/** Within one second things are in the order of the steps, so an act follows its step and precedes what it causes. */
type Ranked = Happening & { rank: number };
const AFTER_STEPS = Number.MAX_SAFE_INTEGER;

function happeningsOf(release: Summary, marks: Mark[], abort: Story['abort']): Happening[] {
  const { authors, decisions = [], endedAt, outcome, reason = 'no reason is recorded' } = release;
  const all: Ranked[] = [
    { second: 0, rank: 0, text: authors ? `Started, with a change by ${authors.join(', ')}` : 'Started' },
    ...marks.flatMap((mark, i) => changesAt(mark, marks[i - 1])),
    ...decisions.map((act): Ranked => {
      const tone = act.verb === 'abort' ? 'bad' : undefined;
      return { second: secondOf(act.at, release), rank: act.step, text: describeAct(act), by: act.by, tone };
    }),
  ];
  const isToldByAct = decisions.some(({ verb, by }) => verb === 'abort' && by === abort?.by);
  if (abort && !isToldByAct)
    all.push({ second: abort.second, rank: AFTER_STEPS, text: `Aborted: ${reason}`, tone: 'bad' });
  if (endedAt && outcome) all.push({ second: secondOf(endedAt, release), rank: AFTER_STEPS, ...ENDINGS[outcome] });
  all.sort((a, b) => a.second - b.second || a.rank - b.rank);
  // A pod that blinks ends a wait and begins it again.
  return all.filter(({ text, by }, i) => by !== undefined || text !== all[i - 1]?.text);
}

function changesAt({ second, stage, step, hold = '', cause }: Mark, before: Mark | undefined): Ranked[] {
  const hasMoved = stage !== before?.stage || step !== before.step;
  const moved = hasMoved ? (stage === 'Stepping' ? `Step ${step} began` : STAGES[stage]) : undefined;
  const held = hasMoved || hold !== before.hold ? HOLDS[hold] : undefined;
  const rank = stage === 'Starting' ? 0 : stage === 'Stepping' ? step : AFTER_STEPS;
  const tone = hold === 'Stalled' || hold === 'Obstacle' ? 'bad' : 'warn';
  return [
    ...(moved ? [{ second, rank, text: moved }] : []),
    ...(held ? [{ second, rank, text: cause ? `${held}: ${cause}` : held, tone } as const] : []),
  ];
}

function describeAct({ verb, step }: Act): string {
  const words: Record<string, string> = {
    approve: `approved step ${step}`,
    skip: `skipped what held step ${step}`,
    'promote-full': `promoted it fully at step ${step}`,
    abort: `aborted it at step ${step}`,
    retry: 'retried it',
    undo: 'went back',
    freeze: 'froze releases',
  };
  return words[verb] ?? `asked to ${verb} at step ${step}`;
}
