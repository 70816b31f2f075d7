/** The three admission endpoints. They look Rollouts up, and write nothing. */
import type { Catalog } from '../api/catalog.ts';
import { same } from '../api/json.ts';
import { BYPASS } from '../api/keys.ts';
import { describeProblem } from '../api/problems.ts';
import { contestedServices, steeredServices } from '../api/rivals.ts';
import { isActive, openRelease, strategyOf, styleOf, workloadKey, type Rollout } from '../api/rollout.ts';
import type { Reference } from '../api/spec.ts';
import { rolloutProblems, rolloutWarnings } from '../api/validation.ts';
import { kindOf } from '../workloads/kinds.ts';
import type { Workload } from '../workloads/workload.ts';
import type { Admission, AdmissionRequest, Verdict } from './review.ts';
import { admitStatus, admitVerbs, withFinalizer } from './verbs.ts';
import { admitOwnWrite, admitUserWrite } from './workloads.ts';

const SHIPS = 'a release is running; Kubernetes will now update all pods, with no more steps';

export interface AdmissionWorld {
  /** The Rollouts that name a workload, from the cache and from the API server. With no workload, all. */
  cachedRollouts(namespace: string, workload: Reference): Rollout[];
  liveRollouts(namespace: string, workload?: Reference): Promise<Rollout[]>;
  catalog(): Catalog;
  sluiceUser: string;
  nowMs(): number;
}

export function createAdmission(world: AdmissionWorld): Admission {
  return {
    mutateWorkload: (request) => mutateWorkload(world, request),
    mutateRollout: async (request) => mutateRollout(world, request),
    validateRollout: (request) => validateRollout(world, request),
  };
}

async function mutateWorkload(world: AdmissionWorld, request: AdmissionRequest): Promise<Verdict> {
  const [before, after] = [request.oldObject as Workload | undefined, request.object as Workload];
  const kind = kindOf(after);
  if (!kind || !before?.spec?.template || !after.spec?.template) return { allowed: true };
  if (request.userInfo.username === world.sluiceUser) return admitOwnWrite({ kind, after });
  if (after.metadata.annotations?.[BYPASS] !== undefined) return { allowed: true };
  const reference = { apiVersion: after.apiVersion, kind: after.kind, name: after.metadata.name };
  // Holding by mistake is undone by the controller; letting through by mistake is not. So only a miss is confirmed.
  const cached = world.cachedRollouts(request.namespace, reference).find(isActive);
  const found = cached ? [cached] : await world.liveRollouts(request.namespace, reference);
  return admitUserWrite({ kind, before, after, rollout: found.find(isActive) ?? found[0] });
}

function mutateRollout(world: AdmissionWorld, { object, oldObject, userInfo, subResource }: AdmissionRequest): Verdict {
  if (userInfo.username === world.sluiceUser) return { allowed: true };
  const before = oldObject as Rollout | undefined;
  const write = {
    before,
    after: withFinalizer(before, object as Rollout),
    by: userInfo.username,
    at: new Date(world.nowMs()).toISOString(),
  };
  return subResource === 'status' ? admitStatus(write) : admitVerbs(write);
}

async function validateRollout(
  world: AdmissionWorld,
  { operation, object, oldObject, namespace }: AdmissionRequest,
): Promise<Verdict> {
  const [before, after] = [oldObject as Rollout | undefined, object as Rollout];
  if (operation === 'DELETE') return { allowed: true, warnings: wouldShip(after) ? [SHIPS] : [] };
  const problemsOf = (rollout: Rollout): string[] => rolloutProblems(rollout, world.catalog()).map(describeProblem);
  // A fault that was already stored must not stand in the way of an abort, or of disabling.
  const known = before ? problemsOf(before) : [];
  const problems = problemsOf(after).filter((problem) => !known.includes(problem));
  const { workloadRef } = after.spec;
  const running = before && openRelease(before);
  if (!before || workloadKey(namespace, before.spec.workloadRef) !== workloadKey(namespace, workloadRef)) {
    if (running) problems.push('spec.workloadRef: cannot change during a release; finish or revert the release first');
    const rival = (await world.liveRollouts(namespace, workloadRef)).find(
      ({ metadata }) => metadata.name !== after.metadata.name,
    );
    if (rival)
      problems.push(`spec.workloadRef: Rollout ${rival.metadata.name} already names this workload; edit that one`);
  }
  const steered = before ? steeredServices(before) : [];
  if (steeredServices(after).some((service) => !steered.includes(service))) {
    problems.push(...contestedServices(after, await world.liveRollouts(namespace)).map(describeProblem));
  }
  if (problems.length > 0) return { allowed: false, message: problems.join('\n') };
  if (same(before?.spec, after.spec)) return { allowed: true };
  const warnings = rolloutWarnings(after).map(describeProblem);
  return {
    allowed: true,
    warnings: before && running ? [...warnings, ...midReleaseWarnings(before, after)] : warnings,
  };
}

function midReleaseWarnings(before: Rollout, after: Rollout): string[] {
  const fixed = (rollout: Rollout): unknown => {
    const { trafficRoutings, patchPodTemplateMetadata, disableGenerateCanaryService } = strategyOf(rollout);
    return [styleOf(rollout), trafficRoutings, patchPodTemplateMetadata, disableGenerateCanaryService];
  };
  const disabled = after.spec.disabled && wouldShip(before);
  return [
    ...(same(fixed(before), fixed(after))
      ? []
      : ['a release that has pods or routes keeps its style and routing; the new ones apply from the next']),
    ...(disabled ? [SHIPS] : []),
  ];
}

function wouldShip(rollout: Rollout): boolean {
  return isActive(rollout) && ['Starting', 'Stepping', 'Promoting'].includes(openRelease(rollout)?.stage ?? '');
}
