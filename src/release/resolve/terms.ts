/** Resolve: what a Rollout asks for, with every default and template filled in. Nothing after this reads a spec. */
import type { Catalog } from '../../api/catalog.ts';
import { resolveCheck, type Check, type CheckStatus, type ResolvedCheck } from '../../api/checks.ts';
import type { Cluster } from '../../api/cluster.ts';
import { withPolicy } from '../../api/inheritance.ts';
import { digest, remembered } from '../../api/json.ts';
import { describeProblem } from '../../api/problems.ts';
import {
  abortsOnFailure,
  isActive,
  isDeleted,
  isSubstitute,
  routeOf,
  scaleDownDelaySecondsOf,
  stepDigestOf,
  strategyOf,
  styleOf,
  type Rollout,
  type RolloutState,
} from '../../api/rollout.ts';
import { sharedRouteOf } from '../../api/shared-route.ts';
import type { IntOrPercent, PodMetadata, Reference, Routing, Spec, StageConfig, Step } from '../../api/spec.ts';
import type { PendingNotice, Route, Style } from '../../api/status.ts';
import { timeOf } from '../../api/time.ts';
import type { ReleaseWindow } from '../../api/windows.ts';
import { annotationProblems, revertsInBatches } from '../../kruise/annotations.ts';
import { NO_SECRETS, specProblems } from '../../validation/rollout.ts';
import type { Governance } from './governance.ts';

export interface StepTerms extends Pick<Step, 'pause'> {
  replicas: IntOrPercent;
  /** Without one, requests follow pod counts. */
  route: Route | undefined;
  /** The names of the checks that run at this step only. */
  checks: string[];
  /** Of its pods and traffic, which is what an approval is for. */
  digest: string;
}

export interface CheckTerms {
  /** A change to this starts the measurements afresh. A change to its template does not. */
  written: Check;
  resolved: ResolvedCheck;
}

export interface Terms {
  workloadRef: Reference;
  /** The name of the StatefulSet with which the workload takes turns. */
  twin: string | undefined;
  /** It holds its workload's changes, being neither disabled nor deleted. */
  active: boolean;
  disabled: boolean;
  /** It is being deleted, or is gone. */
  deleted: boolean;
  /** It does not exist, and a substitute stands for it. */
  gone: boolean;
  paused: boolean;
  /** No webhook of today lets an invalid Rollout in, but one may have been stored before. */
  problem: string | undefined;
  style: Style;
  steps: StepTerms[];
  stepsDigest: string;
  routings: Routing[];
  /** The name of its TrafficRouting. */
  sharedRoute: string | undefined;
  sharedService: boolean | undefined;
  podMetadata: PodMetadata | undefined;
  /** How many of a step's pods may be unready. */
  tolerated: IntOrPercent;
  scaleDownDelayMs: number;
  /** Without one, the workload's own counts. */
  deadlineSeconds: number | undefined;
  abortsOnFailure: boolean;
  /** A revert takes the steps. */
  revertsInBatches: boolean;
  /** A return to one of this many recent stable revisions skips the steps. */
  rollbackWindow: number;
  windows: ReleaseWindow[];
  checks: CheckTerms[];
  group: string | undefined;
  approvals: NonNullable<Spec['approvals']>;
  notifications: NonNullable<Spec['notifications']>;
  stageConfig: StageConfig | undefined;
  /** Why that cannot be done in this installation. */
  stagingProblem: string | undefined;
}

/** What the controller gives the planner. */
export interface Snapshot {
  rollout: Rollout;
  cluster: Cluster;
  catalog: Catalog;
  /** Samples that checks have taken and the status may not show yet. */
  measurements: CheckStatus[];
  isDelivered?: (notice: PendingNotice) => boolean;
  /** Why the API server refused a write of the last pass. */
  refusal?: { message: string; byHoldPolicy: boolean };
}

/** A snapshot at one moment, with terms in place of the spec and the catalog. */
export interface Inputs extends Omit<Snapshot, 'rollout' | 'catalog'> {
  rollout: RolloutState;
  terms: Terms;
  governance: Governance;
  nowMs: number;
  now: string;
}

export function resolve({ rollout, catalog, ...snapshot }: Snapshot, governance: Governance, nowMs: number): Inputs {
  const { policy, problem: policyProblem } = governance;
  const own = termsOf(withPolicy(rollout, policy), catalog);
  const problem =
    policyProblem ?? (own.problem && policy ? `under ReleasePolicy ${policy.name}, ${own.problem}` : own.problem);
  return { ...snapshot, rollout, terms: { ...own, problem }, governance, nowMs, now: timeOf(nowMs) };
}

export function termsOf(rollout: Rollout, catalog: Catalog): Terms {
  const [annotation] = annotationProblems(rollout);
  const ofSpec = termsOfSpec(rollout.spec);
  return {
    ...ofSpec,
    active: isActive(rollout),
    deleted: isDeleted(rollout),
    gone: isSubstitute(rollout),
    sharedRoute: sharedRouteOf(rollout),
    revertsInBatches: revertsInBatches(rollout),
    problem: annotation ? describeProblem(annotation) : ofSpec.problem,
    stagingProblem:
      rollout.spec.stageConfig?.secrets && !catalog.stageSecrets
        ? `spec.stageConfig.secrets: ${NO_SECRETS}`
        : undefined,
    checks: (rollout.spec.checks ?? []).map((written) => ({ written, resolved: resolveCheck(written, catalog) })),
  };
}

/** The terms that also depend on the Rollout's metadata, or on the catalog. */
type BeyondSpec = 'active' | 'deleted' | 'gone' | 'sharedRoute' | 'revertsInBatches' | 'checks' | 'stagingProblem';

const termsOfSpec = remembered((spec: Spec): Omit<Terms, BeyondSpec> => {
  const strategy = strategyOf({ spec });
  const { steps = [] } = strategy;
  const [problem] = specProblems({ spec });
  return {
    workloadRef: spec.workloadRef,
    twin: strategy.twin,
    disabled: spec.disabled === true,
    paused: spec.strategy.paused === true,
    problem: problem && describeProblem(problem),
    style: styleOf({ spec }),
    steps: steps.map(stepTermsOf),
    stepsDigest: digest(steps),
    routings: strategy.trafficRoutings ?? [],
    sharedService: strategy.disableGenerateCanaryService,
    podMetadata: strategy.patchPodTemplateMetadata,
    tolerated: strategy.failureThreshold ?? 0,
    scaleDownDelayMs: scaleDownDelaySecondsOf({ spec }) * 1000,
    deadlineSeconds: spec.progressDeadlineSeconds,
    abortsOnFailure: abortsOnFailure({ spec }),
    rollbackWindow: spec.rollbackWindow?.revisions ?? 0,
    windows: spec.releaseWindows ?? [],
    group: spec.group,
    approvals: spec.approvals ?? {},
    notifications: spec.notifications ?? [],
    stageConfig: spec.stageConfig,
  };
});

function stepTermsOf(step: Step): StepTerms {
  const { replicas = 0, pause, checks = [] } = step;
  return { replicas, pause, checks, route: routeOf(step), digest: stepDigestOf(step) };
}
