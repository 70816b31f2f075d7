/** Reading what Kruise Rollout has left of a release, so that Sluice can go on with it. */
import { isObject, parseOrUndefined, valueAt, type JsonObject } from '../api/json.ts';
import { DEPLOYMENT_STRATEGY, IN_PROGRESSING, KRUISE_ORIGINAL } from '../api/keys.ts';
import type { Status } from '../api/status.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';

/** Kruise keeps none of the user's values but a Deployment's strategy, so the others go back to their defaults. */
export function holdOfKruise(
  annotations: StringMap,
  spec: { strategy?: { type?: string } },
  heldPaths: string[],
): { version: 1; rollout: string; own: JsonObject; set: JsonObject } | undefined {
  if (!annotations[IN_PROGRESSING]) return undefined;
  const marker = parseOrUndefined(annotations[IN_PROGRESSING]);
  const saved = parseOrUndefined(annotations[DEPLOYMENT_STRATEGY]);
  const own: JsonObject = Object.fromEntries(heldPaths.map((path) => [path, null]));
  const set: JsonObject = Object.fromEntries(heldPaths.map((path) => [path, valueAt(spec, path) ?? null]));
  if (isObject(saved) && spec.strategy?.type === 'Recreate') {
    own.strategy = { type: 'RollingUpdate', rollingUpdate: saved.rollingUpdate };
    set.strategy = spec.strategy;
  }
  const rollout = isObject(marker) && typeof marker.rolloutName === 'string' ? marker.rolloutName : '';
  return { version: 1, rollout, own, set };
}

export interface KruisePosition {
  /** This and the next count from 1. */
  step: number;
  /** The last step whose route it has set. */
  routedStep: number;
  /** The revision that has come this far. */
  candidateLabel?: string;
}

const STATES_AFTER_ROUTING = ['StepMetricsAnalysis', 'StepPaused', 'StepReady'];

/** Where a release of Kruise's stands. */
export function positionOfKruise(status: Status = {}): KruisePosition | undefined {
  const { currentStepIndex: step = 0, currentStepState: state = '', podTemplateHash } = status.canaryStatus ?? {};
  if (status.phase !== 'Progressing' || status.release || step < 1) return undefined;
  const routedStep = STATES_AFTER_ROUTING.includes(state) ? step : step - 1;
  return { step, routedStep, candidateLabel: podTemplateHash };
}

/** The user's route as it was before Kruise edited it. */
export function originalSavedByKruise({ metadata }: KubeObject): JsonObject | undefined {
  const saved = parseOrUndefined(metadata.annotations?.[KRUISE_ORIGINAL]);
  return isObject(saved) ? saved : undefined;
}

/** Kruise makes the Rollout the owner of its canary Service and Ingress. */
export function wasGeneratedByKruise(rollout: KubeObject, { metadata }: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === rollout.metadata.uid) ?? false;
}
