/**
 * The planner: from a snapshot and a time to a status, the next writes and the next deadline. It does no I/O.
 *
 *   resolve    the Rollout's spec and its policy become terms
 *   observe    the workload, its marks and its pods are read
 *   decide     users' verbs and writes make their transitions, and the stage names its goals and gates
 *   converge   a goal becomes the next safe writes
 *   report     the result becomes a status and Events
 *
 * Each has a folder. run.ts is where decide and converge meet, staging.ts and twins.ts are the same for staged configuration and
 * for two StatefulSets, and state/ has the stages and their transitions.
 *
 * The hold is what keeps a new template from the pods: `paused`, a partition or `OnDelete`. Stable is the revision that a
 * release starts from, and the candidate the one that it releases. `../workloads` knows how each kind makes and removes pods,
 * and `../traffic` what each router must be told.
 */
import { attempt } from '../api/cluster.ts';
import { guardWrites } from './converge/guard.ts';
import { chooseCourse } from './decide/course.ts';
import { observe } from './observe/observation.ts';
import { report, type Plan } from './report/report.ts';
import { governanceOf } from './resolve/governance.ts';
import { resolve, type Snapshot } from './resolve/terms.ts';
import { runCourse } from './run.ts';
import { withStaging } from './staging.ts';
import { runTwins } from './twins.ts';

export function plan(snapshot: Snapshot, nowMs: number): Plan {
  const inputs = resolve(snapshot, governanceOf(snapshot.cluster, snapshot.rollout), nowMs);
  const { value: result, obstacle = '' } = attempt(() => {
    if (inputs.terms.twin) return runTwins(inputs, inputs.terms.twin);
    const seen = observe(inputs);
    const course = chooseCourse(seen);
    const planned = withStaging(runCourse(course));
    return seen.workload
      ? { ...planned, writes: [...planned.writes, guardWrites(seen, planned.writes.flat())] }
      : planned;
  });
  return report(inputs, result ?? { is: 'Blocked', message: obstacle, writes: [] });
}
