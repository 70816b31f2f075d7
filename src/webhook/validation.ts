/** Validating admission of a Rollout: its faults under its policy, what a change does to its release, and its deletion. */
import type { AbilitiesOf } from '../api/abilities.ts';
import type { Catalog } from '../api/catalog.ts';
import { NAMESPACE } from '../api/cluster.ts';
import { withPolicy } from '../api/inheritance.ts';
import { same } from '../api/json.ts';
import { describeProblem } from '../api/problems.ts';
import { isActive, isDeleted, keysOfRollout, openRelease, strategyOf, styleOf } from '../api/rollout.ts';
import { wasTakenBack, workloadsOf, type Rollout } from '../api/rollout.ts';
import { isProven, storedVerdicts, verdictsOf } from '../api/verdicts.ts';
import type { KubeObject, ObjectRef } from '../kube/objects.ts';
import { overruledProblems } from '../validation/policy.ts';
import { contestedServices, steeredServices } from '../validation/rivals.ts';
import { rolloutProblems, rolloutWarnings } from '../validation/rollout.ts';
import { isImplied } from '../workloads/opt-in.ts';
import { authorize, type AuthorityWorld } from './authority.ts';
import { DELETION } from './intents.ts';
import type { AdmissionRequest, Answer } from './review.ts';

const WORKLOAD_FIELDS = ['spec.workloadRef', 'spec.strategy.blueGreen.twin'];
const SHIPS = 'a release is running; Kubernetes will now update all pods, with no more steps';
const SHIPS_HELD = 'the live StatefulSet has a change that is held; Kubernetes will now update its pods';
const REPLACES_PODS = 'spec.stageConfig: the pods are replaced once, so that they read copies of their configuration';
const ABORTS = 'a release is running, and is now aborted; the workload stays held until its template changes';

export interface ValidationWorld extends AuthorityWorld {
  /** At least the Rollouts that name one of its workloads, or steer one of its Services. */
  rivalsOf(rollout: Rollout): Promise<Rollout[]>;
  /** Undefined also for what Sluice may not read. */
  find(ref: ObjectRef): Promise<KubeObject | undefined>;
  catalog(): Catalog;
  abilitiesOf: AbilitiesOf;
}

export async function validateRollout(world: ValidationWorld, request: AdmissionRequest): Promise<Answer> {
  if (request.operation === 'DELETE') return validateDeletion(world, request);
  const [stored, sent] = [request.oldObject as Rollout | undefined, request.object as Rollout];
  const { policy, problem: policyProblem } = await world.policyOf(sent);
  // A policy may well be applied after its Rollouts. Until then they hold, and their terms cannot be judged.
  const problemsOf = (rollout: Rollout): string[] => {
    const inForce = policyProblem
      ? []
      : rolloutProblems(withPolicy(rollout, policy), world.abilitiesOf, world.catalog());
    return [...overruledProblems(rollout, policy), ...inForce].map(describeProblem);
  };
  // A fault that was already stored must not stand in the way of an abort, of disabling, or of a restore. Such a Rollout holds
  // its workload and looks after its Services, which no Rollout at all could do. So does the Rollout of a labelled workload.
  const mustExist = !stored && (storedVerdicts(sent) !== undefined || isImplied(sent));
  const found = problemsOf(sent);
  const acceptedFaults = mustExist ? found : [];
  const known = stored ? problemsOf(stored) : acceptedFaults;
  const problems = found.filter((problem) => !known.includes(problem));
  problems.push(...(await conflictsOf(world, stored, sent)));
  if (problems.length > 0) return { allowed: false, message: problems.join('\n') };
  if (same(stored?.spec, sent.spec)) return { allowed: true };
  const warnings = warningsOf(world, stored && withPolicy(stored, policy), withPolicy(sent, policy));
  return { allowed: true, warnings: [...acceptedFaults, ...(policyProblem ? [policyProblem] : []), ...warnings] };
}

function warningsOf(world: ValidationWorld, before: Rollout | undefined, after: Rollout): string[] {
  const beginsStaging = before && !before.spec.stageConfig && after.spec.stageConfig;
  const shipsHeld =
    after.spec.disabled && !before?.spec.disabled && before?.status?.twins?.holdsChange && !wasTakenBack(before);
  return [
    ...(shipsHeld ? [SHIPS_HELD] : []),
    ...(beginsStaging ? [REPLACES_PODS] : []),
    ...rolloutWarnings(after, world.abilitiesOf).map(describeProblem),
    ...(before && openRelease(before) ? midReleaseWarnings(before, after) : []),
  ];
}

async function validateDeletion(
  world: ValidationWorld,
  { object, namespace, userInfo }: AdmissionRequest,
): Promise<Answer> {
  const rollout = object as Rollout;
  const { refusal } = await authorize(world, userInfo, rollout, isDeleted(rollout) ? [] : [DELETION]);
  if (refusal) {
    const refs = [
      { ...rollout.spec.workloadRef, namespace },
      { ...NAMESPACE, name: namespace },
    ];
    const [workload, home] = await Promise.all(refs.map((ref) => world.find(ref)));
    const hasNothingToGuard = !workload || workload.metadata.deletionTimestamp || home?.metadata.deletionTimestamp;
    if (!hasNothingToGuard) return { allowed: false, message: `${refusal}. Or delete its workload first` };
  }
  return { allowed: true, warnings: isUnderWay(rollout) ? [goesOutUnstaged(rollout) ? SHIPS : ABORTS] : [] };
}

/** What the Rollout would take from its own running release, or from another Rollout. */
async function conflictsOf(world: ValidationWorld, before: Rollout | undefined, after: Rollout): Promise<string[]> {
  const problems: string[] = [];
  const [had, has] = [before ? keysOfRollout(before) : [], keysOfRollout(after)];
  if (before && openRelease(before) && !same(had, has)) {
    problems.push(
      `${WORKLOAD_FIELDS[Number(had[0] === has[0])]}: cannot change during a release; finish or revert the release first`,
    );
  }
  problems.push(...(before && !same(had, has) ? problemsOfLeavingTwins(before, after) : []));
  const steered = before ? steeredServices(before) : [];
  const steersMore = steeredServices(after).some((service) => !steered.includes(service));
  const claimsMore = steersMore || has.some((key) => !had.includes(key));
  const rivals = claimsMore ? await world.rivalsOf(after) : [];
  for (const [index, key] of has.entries()) {
    const isRival = (other: Rollout): boolean =>
      other.metadata.name !== after.metadata.name && keysOfRollout(other).includes(key);
    const rival = had.includes(key) ? undefined : rivals.find(isRival);
    if (rival)
      problems.push(
        `${WORKLOAD_FIELDS[index]}: Rollout ${rival.metadata.name} already names this workload; edit that one`,
      );
  }
  return [...problems, ...(steersMore ? contestedServices(after, rivals).map(describeProblem) : [])];
}

/** The Service stays on the live set, so the Rollout must go on naming that one, and must not take what it holds for a release. */
function problemsOfLeavingTwins({ status }: Rollout, after: Rollout): string[] {
  const { live, holdsChange } = status?.twins ?? {};
  if (live === undefined) return [];
  const names = workloadsOf(after).map(({ name }) => name);
  if (!names.includes(live)) return [`spec: StatefulSet ${live} is live; name it in workloadRef or twin`];
  const shipsHeld = holdsChange && names.length === 1;
  return shipsHeld
    ? [`spec: a change to StatefulSet ${live} is held; put its old template back before you remove twin`]
    : [];
}

function midReleaseWarnings(before: Rollout, after: Rollout): string[] {
  const fixed = (rollout: Rollout): unknown => {
    const { trafficRoutings, patchPodTemplateMetadata, disableGenerateCanaryService } = strategyOf(rollout);
    return [styleOf(rollout), trafficRoutings, patchPodTemplateMetadata, disableGenerateCanaryService];
  };
  const disabled = after.spec.disabled && isUnderWay(before);
  return [
    ...(same(fixed(before), fixed(after))
      ? []
      : ['a release that has pods or routes keeps its style and routing; the new ones apply from the next']),
    ...(disabled ? [SHIPS] : []),
  ];
}

function goesOutUnstaged(rollout: Rollout): boolean {
  return isProven(verdictsOf(rollout), openRelease(rollout)?.revision ?? '');
}

function isUnderWay(rollout: Rollout): boolean {
  return isActive(rollout) && ['Starting', 'Stepping', 'Promoting'].includes(openRelease(rollout)?.stage ?? '');
}
