/** A Rollout in one line of a list. */
import { withPolicy } from '../api/inheritance.ts';
import { ROLLOUT } from '../api/keys.ts';
import { describeMatch } from '../api/match-text.ts';
import { isAtStep, openRelease, pauseSecondsOf, routeOf, stepsOf, styleOf, type Rollout } from '../api/rollout.ts';
import { parseShare } from '../api/share.ts';
import type { Step } from '../api/spec.ts';
import type { Style, Waiting } from '../api/status.ts';
import type { KubeObject } from '../kube/objects.ts';
import { trimForView, type Reader } from './live.ts';
import { servingName, standingOf, stateOf, type Counted, type Standing } from './standing.ts';

export interface StepView {
  state: 'done' | 'current' | 'stopped' | 'skipped' | 'pending';
  pods: string;
  traffic: string;
  /** What ends it. */
  gate: string;
}

export interface Overview extends Standing {
  namespace: string;
  name: string;
  workload: string;
  style: Style;
  group?: string;
  state: string;
  message: string;
  waiting?: Waiting;
  /** The step of the running release. */
  step?: number;
  steps: StepView[];
  /** The percentage that a router sends to the candidate. */
  weight?: number;
}

/** All that `overviews` reads of an object. A cluster has far more workloads than a list needs templates of. */
export function trimForList(object: KubeObject): KubeObject | undefined {
  if (object.kind === 'Pod') return trimForView(object);
  const { name, namespace, uid, resourceVersion, ownerReferences } = object.metadata;
  const metadata = { name, namespace, uid, resourceVersion, ownerReferences };
  if (object.kind !== ROLLOUT.kind) {
    const { spec, ...workload } = object as Counted;
    return { ...workload, metadata, spec: { ...spec, template: {} } } as Counted;
  }
  const { status, ...rollout } = object as Rollout;
  const timelines = status?.timelines?.slice(0, 1).map((timeline) => ({ ...timeline, checks: undefined }));
  return { ...rollout, metadata, status: { ...status, history: undefined, checks: undefined, timelines } } as Rollout;
}

/** By namespace and name. */
export function overviews(reader: Reader): Overview[] {
  const key = ({ namespace, name }: Overview): string => `${namespace} ${name}`;
  const all = reader.all<Rollout>(ROLLOUT).map((rollout) => overviewOf(reader, withPolicy(rollout)));
  return all.sort((a, b) => (key(a) < key(b) ? -1 : 1));
}

export function overviewOf(reader: Reader, rollout: Rollout): Overview {
  const { metadata, spec, status } = rollout;
  const release = openRelease(rollout);
  const style = release?.style ?? styleOf(rollout);
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    workload: `${spec.workloadRef.kind}/${servingName(rollout)}`,
    style,
    group: spec.group,
    state: stateOf(rollout),
    ...standingOf(reader, rollout),
    message: status?.message ?? 'Sluice has not seen this Rollout yet',
    waiting: status?.waiting,
    step: release?.step,
    steps: stepsOf(rollout).map((step, i, all) => ({
      state: stepState(rollout, i + 1),
      ...describeStep(step, style, i === all.length - 1),
    })),
    weight: status?.traffic === undefined ? undefined : parseShare(status.traffic),
  };
}

function stepState({ status }: Rollout, number: number): StepView['state'] {
  const { stage = 'Starting', step = 1, outcome, skipsSteps } = status?.release ?? {};
  if (stage === 'Promoting' || stage === 'Rolling' || (stage === 'Ended' && outcome === 'Succeeded')) {
    return skipsSteps && number >= step ? 'skipped' : 'done';
  }
  if (stage === 'Starting' || stage === 'Ended' || number > step) return 'pending';
  return number < step ? 'done' : isAtStep({ stage }) ? 'current' : 'stopped';
}

function describeStep(step: Step, style: Style, last: boolean): Omit<StepView, 'state'> {
  const { replicas = 0, checks = [] } = step;
  const { weight, matches, matchedWeight, mirror } = routeOf(step) ?? {};
  const matching =
    matches && `${matchedWeight ? `${matchedWeight}% of ` : ''}${matches.map(describeMatch).join(' or ')}`;
  const share =
    weight === undefined ? (style === 'BlueGreen' ? 'no traffic' : 'traffic by pods') : `${weight}% traffic`;
  const seconds = pauseSecondsOf(step, last, style);
  const wait = seconds === Infinity ? 'approval' : seconds === 0 ? 'no pause' : `pause ${formatSeconds(seconds)}`;
  return {
    pods: typeof replicas === 'string' ? `${replicas} of pods` : `${replicas} pod${replicas === 1 ? '' : 's'}`,
    traffic: mirror ? `mirror ${mirror.percent}%` : matching ? `${matching}${weight ? `, ${share}` : ''}` : share,
    gate: [wait, ...checks.map((check) => `check ${check}`)].join(', '),
  };
}

function formatSeconds(seconds: number): string {
  return seconds % 3600 === 0 ? `${seconds / 3600}h` : seconds % 60 === 0 ? `${seconds / 60}m` : `${seconds}s`;
}
