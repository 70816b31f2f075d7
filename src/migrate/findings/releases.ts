/** Which of Kruise's running releases Sluice can go on with. */
import { GROUP, IN_PROGRESSING } from '../../api/keys.ts';
import { groupKind, shareOf, stepsOf, styleOf, type Rollout } from '../../api/rollout.ts';
import { membersOf, type SharedRoute } from '../../api/shared-route.ts';
import { positionOfKruise } from '../../kruise/adoption.ts';
import { kindOf } from '../../workloads/kinds.ts';
import type { Workload } from '../../workloads/workload.ts';
import { findObject, inTheWay, worthKnowing, type Finding, type Survey } from '../surroundings.ts';

const CANARY_FINALIZER = `finalizer.${GROUP}/batch-release`;
const WAIT = 'wait until that is done';
const END_IT = 'finish or revert it first';

/** By the reason of the condition Progressing, or by the phase. */
const PASSING: Partial<Record<string, string>> = {
  Initializing: 'Kruise is starting its release; wait for the first step, or revert it',
  Finalising: `Kruise is ending its release; ${WAIT}`,
  Cancelling: `Kruise is rolling it back; ${WAIT}`,
  Disabling: `Kruise is disabling it; ${WAIT}`,
};

export function releaseFindings(survey: Survey): Finding[] {
  const hanging = survey.canaryDeployments.filter(({ metadata }) => metadata.finalizers?.includes(CANARY_FINALIZER));
  const message =
    'only Kruise can remove this canary Deployment, which would go on serving; let its release end, or if there is ' +
    'none, remove its finalizer and delete it';
  return [
    ...survey.rollouts.flatMap((rollout) => ofRollout(rollout, survey)),
    ...survey.trafficRoutings.flatMap(ofTrafficRouting),
    ...hanging.map((deployment) => inTheWay(deployment, message)),
  ];
}

function ofRollout(rollout: Rollout, survey: Survey): Finding[] {
  const { metadata, spec, status } = rollout;
  if (metadata.deletionTimestamp) return [inTheWay(rollout, `it is being deleted; ${WAIT}`)];
  const workload = findObject<Workload>(survey, { ...spec.workloadRef, namespace: metadata.namespace });
  const isHeld = workload?.metadata.annotations?.[IN_PROGRESSING] !== undefined;
  const phase: string = status?.phase ?? '';
  if (!isHeld && phase !== 'Progressing' && phase !== 'Disabling') return [];
  const cause = whyNotNow(rollout, isHeld) ?? (workload && whyNotAtAll(rollout, workload));
  if (cause) return [inTheWay(rollout, cause)];
  const step = positionOfKruise(status)?.step ?? 1;
  return [worthKnowing(rollout, `its release goes on at step ${step} of ${stepsOf(rollout).length}`)];
}

/** In these moments Kruise's status does not say what it has done to the pods and the routes. */
function whyNotNow({ spec, status }: Rollout, isHeld: boolean): string | undefined {
  const reason = status?.conditions?.find(({ type }) => type === 'Progressing')?.reason ?? '';
  const phase: string = status?.phase ?? '';
  if (spec.disabled || phase === 'Disabling') return PASSING.Disabling;
  if (phase !== 'Progressing') return PASSING.Initializing;
  const isEnding = !isHeld || status?.canaryStatus?.currentStepState === 'Completed';
  return PASSING[reason] ?? (isEnding ? PASSING.Finalising : undefined);
}

function whyNotAtAll(rollout: Rollout, workload: Workload): string | undefined {
  const style = styleOf(rollout);
  if (style === 'Canary') return `its release is in canary style, with a Deployment of Kruise's; ${END_IT}`;
  if (style === 'BlueGreen') return `its release is blue-green, under settings that only Kruise undoes; ${END_IT}`;
  // No version of Kruise up to 0.6 holds a workload in these ways.
  const isUnpaused = workload.kind === 'Deployment' && !workload.spec.paused;
  if (isUnpaused || groupKind(workload) === 'DaemonSet.apps') {
    return `Kruise holds its ${workload.kind} in a way that Sluice does not know; ${END_IT}`;
  }
  const replicas = kindOf(workload)?.replicas(workload) ?? 0;
  const step = stepsOf(rollout)[(positionOfKruise(rollout.status)?.step ?? 0) - 1];
  if (step?.replicas !== undefined && shareOf(step.replicas, replicas) >= replicas) {
    return 'its step leaves no stable pod, so the release has nothing left to hold; finish it first';
  }
  const { currentRevision, updateRevision }: { currentRevision?: string; updateRevision?: string } =
    workload.status ?? {};
  const goesBack = currentRevision !== undefined && currentRevision === updateRevision;
  return goesBack ? 'Kruise is rolling it back in batches; approve the remaining steps first' : undefined;
}

/** A shared route has no canary Service, by which Kruise's edits to an HTTPRoute could be told from the user's. */
function ofTrafficRouting(routing: SharedRoute): Finding[] {
  if (routing.metadata.deletionTimestamp) return [inTheWay(routing, `it is being deleted; ${WAIT}`)];
  const users = membersOf(routing);
  if (users.length > 0) {
    return [
      inTheWay(routing, `its route is in force for Rollout ${users.join(', ')}; finish or revert every such release`),
    ];
  }
  const isSteered = ['Progressing', 'Finalizing'].includes(routing.status?.phase ?? '');
  return isSteered ? [inTheWay(routing, `Kruise is withdrawing its route; ${WAIT}`)] : [];
}
