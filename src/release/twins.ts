/** Where `decide` and `converge` meet for two StatefulSets that take turns. A release of one runs as any other does. */
import { attempt, type Write } from '../api/cluster.ts';
import { openRelease } from '../api/rollout.ts';
import { removeJobs } from './converge/jobs.ts';
import { awaitsTemplate, generatedServiceWrites, markWrites, pinWrites } from './converge/twins.ts';
import { isSettled, twinRelease } from './decide/twin-course.ts';
import { observe } from './observe/observation.ts';
import { observeRest } from './observe/rest.ts';
import { observeSet, observeTwins, type Twins, type TwinSet } from './observe/twins.ts';
import type { Inputs } from './resolve/terms.ts';
import type { Result } from './result.ts';
import { runCourse } from './run.ts';
import { readRelease } from './state/stored.ts';
import { abandon } from './state/transitions.ts';

export function runTwins(inputs: Inputs, twin: string): Result {
  const found = [observe(inputs), observe(inputs, twin)];
  const sets = found.flatMap((seen) => (seen.workload ? observeSet(seen) : []));
  const [first, second] = sets;
  const [missing = ''] = found.flatMap((seen) => (seen.workload ? [] : seen.message));
  const twins = first && second ? observeTwins(first, second) : missing;
  if (typeof twins === 'string') return withMarks(withoutTwins(inputs, twins), sets);
  return withMarks(runCourseOf(twins), sets, twins);
}

function runCourseOf(twins: Twins): Result {
  const { live, idle } = twins;
  const { terms } = live;
  const pins = terms.active ? pinWrites(twins).map((write) => [write]) : [];
  const unseen = terms.active && [live, idle].find(awaitsTemplate);
  if (unseen) return { is: 'AwaitingKubernetes', seen: unseen, writes: pins };
  const release = twinRelease(twins);
  if (release) return runCourse({ is: 'Release', ...release });
  const leftovers = [
    attempt(() => generatedServiceWrites(twins, false)).value ?? [],
    removeJobs(live),
    removeJobs(idle),
  ];
  return { is: 'Rest', rest: observeRest({ ...live, twins }), writes: [...pins, ...leftovers] };
}

/** The Services stay as they are. A release waits for both sets, unless nobody is left to wait for it. */
function withoutTwins({ rollout, terms, now }: Inputs, message: string): Result {
  const open = openRelease(rollout);
  if (terms.active && (open || rollout.status?.twins)) return { is: 'Blocked', message, writes: [] };
  const ended = open && abandon({ ...readRelease(open), reason: open.reason ?? message }, now);
  const nothingLeft = { verdicts: undefined, isUndoing: false, routing: undefined, wakeAtMs: undefined, writes: [] };
  return { is: 'NoWorkload', message, presumesNoWorkload: false, ended, ...nothingLeft };
}

/** Of two writes to one version of a set the second would fail, and the first brings another pass. */
function withMarks(result: Result, sets: TwinSet[], twins?: Twins): Result {
  const planned = result.is === 'Release' ? result.situation.release.twin : undefined;
  const isUndecided = result.is !== 'Release' && result.is !== 'Rest';
  const marks = sets.map((set): Write[] => {
    const isReleased =
      (isUndecided && set.terms.active) || [planned, openRelease(set.rollout)?.twin].includes(set.name);
    const isBusy = result.writes.flat().some(({ object }) => object === set.workload);
    return isBusy ? [] : markWrites(set, { isReleased, isSettled: set === twins?.idle && isSettled(twins) });
  });
  return { ...result, writes: [...result.writes, ...marks] };
}
