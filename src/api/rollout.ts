/** A Rollout, and what its fields mean once defaults are applied. */
import type { KubeObject } from '../kube/objects.ts';
import { digest } from './json.ts';
import type { Path } from './problems.ts';
import { parseShare } from './share.ts';
import type { IntOrPercent, Reference, Spec, Step, Strategy } from './spec.ts';
import type { Route, Stage, Status, StoredRelease, Style, Summary } from './status.ts';

/** A Rollout apart from its spec, which the planner knows only as resolved terms. */
export interface RolloutState extends KubeObject {
  status?: Status;
}

export interface Rollout extends RolloutState {
  spec: Spec;
}

export type Specified = Pick<Rollout, 'spec'>;
type Staged = { stage: Stage } | undefined;

export function strategyOf(rollout: Specified): Strategy {
  return rollout.spec.strategy.blueGreen ?? rollout.spec.strategy.canary ?? {};
}

export function stepsOf(rollout: Specified): Step[] {
  return strategyOf(rollout).steps ?? [];
}

export function styleOf({ spec }: Specified): Style {
  if (spec.strategy.blueGreen) return 'BlueGreen';
  const beside = spec.strategy.canary?.enableExtraWorkloadForCanary && spec.workloadRef.kind === 'Deployment';
  return beside ? 'Canary' : 'Partition';
}

/** Whether the Rollout holds its workload's changes. */
export function isActive(rollout: Rollout): boolean {
  return !rollout.spec.disabled && !rollout.metadata.deletionTimestamp;
}

export function isDeleted(rollout: RolloutState): boolean {
  return rollout.metadata.deletionTimestamp !== undefined;
}

/** The release, unless it has ended. An aborted one has not: it can be retried. */
export function openRelease(rollout: RolloutState): StoredRelease | undefined {
  const release = rollout.status?.release;
  return release?.stage === 'Ended' ? undefined : release;
}

export function hasStepsAhead(release: Staged): boolean {
  return release?.stage === 'Starting' || release?.stage === 'Stepping';
}

/** At a step that can be approved, on the way forward or back. */
export function isAtStep(release: Staged): boolean {
  return release?.stage === 'Stepping' || release?.stage === 'SteppingBack';
}

export function takesSteps(release: Staged): boolean {
  return hasStepsAhead(release) || isAtStep(release);
}

/** On its way to the candidate, and past the start. */
export function isAdvancing(release: Staged): boolean {
  return release?.stage === 'Stepping' || release?.stage === 'Promoting' || release?.stage === 'Rolling';
}

export function isAbortable(release: Staged): boolean {
  return takesSteps(release) || isAdvancing(release);
}

export function runsChecks(release: Pick<StoredRelease, 'stage' | 'checksLate'> | undefined): boolean {
  const { stage, checksLate = false } = release ?? {};
  return hasStepsAhead(release) || stage === 'Promoting' || (stage === 'Rolling' && checksLate);
}

export function isAborted(release: Staged): boolean {
  return release?.stage === 'Aborting' || release?.stage === 'Aborted';
}

export function groupKind({ apiVersion, kind }: Omit<Reference, 'name'>): string {
  return apiVersion.includes('/') ? `${kind}.${apiVersion.slice(0, apiVersion.indexOf('/'))}` : kind;
}

/** Identifies a workload whatever version of its API is named. */
export function workloadKey(namespace: string | undefined, reference: Reference): string {
  return `${namespace}/${groupKind(reference)}/${reference.name}`;
}

export function keyOfRollout({ metadata, spec }: Rollout): string {
  return workloadKey(metadata.namespace, spec.workloadRef);
}

/** The workload, and then its twin if it has one. */
export function workloadsOf(rollout: Specified): Reference[] {
  const { workloadRef } = rollout.spec;
  const { twin } = strategyOf(rollout);
  return twin ? [workloadRef, { ...workloadRef, name: twin }] : [workloadRef];
}

export function keysOfRollout(rollout: Rollout): string[] {
  return workloadsOf(rollout).map((reference) => workloadKey(rollout.metadata.namespace, reference));
}

/** The workload that there is something to see of. Of two StatefulSets, the one that is being released, or else the live one. */
export function workloadInView(rollout: Rollout): Reference {
  const name = openRelease(rollout)?.twin ?? rollout.status?.twins?.live;
  return workloadsOf(rollout).find((reference) => reference.name === name) ?? rollout.spec.workloadRef;
}

/** Whether the last release was aborted or undone. What the live one of two twins holds may then be that very version. */
export function wasTakenBack({ status }: RolloutState): boolean {
  return isAborted(status?.release) || status?.release?.outcome === 'Aborted' || status?.release?.keepsPods === true;
}

/** The number in a whole percentage such as "20%", or NaN. */
export function percentOf(value: IntOrPercent | undefined): number {
  return typeof value === 'string' && /^\d+%$/.test(value) ? Number(value.slice(0, -1)) : NaN;
}

export function shareOf(value: IntOrPercent, total: number, round: (exact: number) => number = Math.ceil): number {
  return typeof value === 'number' ? value : round((percentOf(value) * total) / 100) || 0;
}

/** What a step asks of the routers. Without a route, requests follow pod counts. */
export function routeOf(step: Step): Route | undefined {
  const { traffic, mirror, matchedTraffic, requestHeaderModifier } = step;
  const matches = step.matches?.length ? step.matches : undefined;
  if (traffic === undefined && !matches && !mirror) return undefined;
  return {
    weight: mirror ? 0 : traffic === undefined ? undefined : parseShare(traffic),
    matches: matches?.map((match) => ({
      ...match,
      headers: match.headers?.map(({ key, name = key, type, value }) => ({ name, type, value })),
    })),
    matchedWeight: matchedTraffic === undefined ? undefined : parseShare(matchedTraffic),
    requestHeaderModifier,
    mirror: mirror && { percent: mirror.percent ?? 100, methods: mirror.methods },
  };
}

/** Infinity if the step waits for approval. A last step that has replaced every pod leaves nothing to approve. */
export function pauseSecondsOf(
  { pause, replicas }: Pick<Step, 'pause' | 'replicas'>,
  last: boolean,
  style: Style,
): number {
  return pause?.duration ?? (last && replicas === '100%' && style !== 'BlueGreen' ? 0 : Infinity);
}

/** The pods and traffic of a step, which is what an approval is for. */
export function stepDigestOf(step: Step | undefined): string {
  return digest(step && [step.replicas, routeOf(step)]);
}

export function scaleDownDelaySecondsOf(rollout: Specified): number {
  return strategyOf(rollout).scaleDownDelaySeconds ?? 30;
}

export function awaitsApproval(status: Status | undefined): boolean {
  return status?.waiting?.for === 'Approval';
}

export function abortsOnFailure({ spec }: Specified): boolean {
  const guarded = spec.checks?.some(({ advisory }) => !advisory) || spec.progressDeadlineSeconds !== undefined;
  return spec.onFailure ? spec.onFailure === 'Abort' : guarded;
}

/** Why the Rollout needs a person, in one word, if it does. */
export function stallOf(status: Status | undefined): string | undefined {
  return status?.conditions?.find((condition) => condition.type === 'Stalled' && condition.status === 'True')?.reason;
}

export function isSameRelease(a: Summary, b: Summary): boolean {
  return a.startedAt === b.startedAt && a.revision === b.revision;
}

/** Whether it only stands for a Rollout that does not exist. */
export function isSubstitute(rollout: RolloutState): boolean {
  return rollout.metadata.uid === undefined;
}

export function strategyPath({ spec }: Specified): Path {
  return ['spec', 'strategy', spec.strategy.blueGreen ? 'blueGreen' : 'canary'];
}

/** Each such as `ConfigMap app (level, limit)`. */
export function describeConfigChanges({ configChanges = [] }: Pick<Summary, 'configChanges'>): string[] {
  return configChanges.map(
    ({ kind, name, keys }) => `${kind} ${name}${keys.length > 0 ? ` (${keys.join(', ')})` : ''}`,
  );
}

/** Who did what to a release, and under which policy. */
export function describeRecord({
  authors,
  policy,
  decisions = [],
}: Pick<Summary, 'authors' | 'policy' | 'decisions'>): string[] {
  return [
    ...(authors ? [`changed by ${authors.join(', ')}`] : []),
    ...(policy ? [`under policy ${policy.name}, generation ${policy.generation}`] : []),
    ...decisions.map(({ verb, step, by }) => `${verb} at step ${step} by ${by}`),
  ];
}
