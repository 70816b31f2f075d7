/** A Rollout, and what its fields mean once defaults are applied. */
import type { KubeObject } from '../kube/objects.ts';
import { digest } from './json.ts';
import type { IntOrPercent, Reference, Routing, Spec, Step, Strategy } from './spec.ts';
import type { Release, Route, Stage, Status, Style } from './status.ts';

export interface Rollout extends KubeObject {
  spec: Spec;
  status?: Status;
}

export const AWS_ALB = 'aws-alb';

export function strategyOf(rollout: Rollout): Strategy {
  return rollout.spec.strategy.blueGreen ?? rollout.spec.strategy.canary ?? {};
}

export function stepsOf(rollout: Rollout): Step[] {
  return strategyOf(rollout).steps ?? [];
}

export function styleOf({ spec }: Rollout): Style {
  if (spec.strategy.blueGreen) return 'BlueGreen';
  const beside = spec.strategy.canary?.enableExtraWorkloadForCanary && spec.workloadRef.kind === 'Deployment';
  return beside ? 'Canary' : 'Partition';
}

/** Whether the Rollout holds its workload's changes. */
export function isActive(rollout: Rollout): boolean {
  return !rollout.spec.disabled && !rollout.metadata.deletionTimestamp;
}

export function isDeleted(rollout: Rollout): boolean {
  return rollout.metadata.deletionTimestamp !== undefined;
}

/** The release, unless it has ended. An aborted one has not: it can be retried. */
export function openRelease(rollout: Rollout): Release | undefined {
  const release = rollout.status?.release;
  return release?.stage === 'Ended' ? undefined : release;
}

export function hasStepsAhead(stage: Stage | undefined): boolean {
  return stage === 'Starting' || stage === 'Stepping';
}

/** On its way to the candidate, and past the start. */
export function isAdvancing(stage: Stage | undefined): boolean {
  return stage === 'Stepping' || stage === 'Promoting' || stage === 'Rolling';
}

export function isAbortable(stage: Stage | undefined): boolean {
  return stage === 'Starting' || isAdvancing(stage);
}

export function runsChecks(release: Release | undefined): boolean {
  const { stage, checksLate = false } = release ?? {};
  return stage === 'Stepping' || stage === 'Promoting' || (stage === 'Rolling' && checksLate);
}

export function isAborted(stage: Stage | undefined): boolean {
  return stage === 'Aborting' || stage === 'Aborted';
}

export function groupKind({ apiVersion, kind }: Omit<Reference, 'name'>): string {
  return apiVersion.includes('/') ? `${kind}.${apiVersion.split('/')[0]}` : kind;
}

/** Identifies a workload whatever version of its API is named. */
export function workloadKey(namespace: string | undefined, reference: Reference): string {
  return `${namespace}/${groupKind(reference)}/${reference.name}`;
}

export function keyOfRollout({ metadata, spec }: Rollout): string {
  return workloadKey(metadata.namespace, spec.workloadRef);
}

/** The number in "20%", or NaN. */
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
    weight: mirror ? 0 : traffic === undefined ? undefined : percentOf(traffic),
    matches: matches?.map((match) => ({
      ...match,
      headers: match.headers?.map(({ key, name = key, type, value }) => ({ name, type, value })),
    })),
    matchedWeight: matchedTraffic === undefined ? undefined : percentOf(matchedTraffic),
    requestHeaderModifier,
    mirror: mirror && { percent: mirror.percent ?? 100, methods: mirror.methods },
  };
}

/** Infinity if the step waits for approval. A last step that has replaced every pod leaves nothing to approve. */
export function pauseSecondsOf({ pause, replicas }: Step, last: boolean, style: Style): number {
  return pause?.duration ?? (last && replicas === '100%' && style !== 'BlueGreen' ? 0 : Infinity);
}

/** Without a router, only the Service's selector can move traffic. */
export function hasRouter(routing: Routing): boolean {
  return Boolean(routing.ingress ?? routing.gateway ?? routing.customNetworkRefs?.length);
}

/** Whether a step's `traffic` has no effect on this routing when the step also has matches. */
export function ignoresWeightBesideMatches({ gateway, customNetworkRefs }: Routing): boolean {
  return gateway !== undefined || (customNetworkRefs ?? []).some(({ kind }) => kind === 'VirtualService');
}

/** The pods and traffic of a step, which is what an approval is for. */
export function stepDigestOf(step: Step | undefined): string {
  return digest(step && [step.replicas, routeOf(step)]);
}

export function graceSecondsOf(routing: Routing): number {
  return routing.gracePeriodSeconds ?? (routing.ingress?.classType === AWS_ALB ? 30 : 5);
}

export function scaleDownDelaySecondsOf(rollout: Rollout): number {
  return strategyOf(rollout).scaleDownDelaySeconds ?? 30;
}

export function awaitsApproval(status: Status | undefined): boolean {
  return status?.waiting?.for === 'Approval';
}

export function abortsOnFailure({ spec }: Rollout): boolean {
  const guarded = Boolean(spec.checks?.length) || spec.progressDeadlineSeconds !== undefined;
  return spec.onFailure ? spec.onFailure === 'Abort' : guarded;
}

/** Why the Rollout needs a person, in one word, if it does. */
export function stallOf(status: Status | undefined): string | undefined {
  return status?.conditions?.find((condition) => condition.type === 'Stalled' && condition.status === 'True')?.reason;
}
