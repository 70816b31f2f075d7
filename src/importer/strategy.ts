/** Chooses Sluice's style for an Argo strategy. */
import type { Spec } from '../api/spec.ts';
import type { Size } from '../manifests/autoscalers.ts';
import type { Checks } from './analysis/checks.ts';
import { CANARY, type BlueGreen, type Canary } from './argo.ts';
import type { Importing, Report } from './report.ts';
import { canaryRoutings } from './routing/routings.ts';
import { blueGreenSteps, canarySteps } from './steps.ts';

type Strategy = Spec['strategy'];

export function blueGreenStrategy(blueGreen: BlueGreen, checks: Checks, size: Size, { report }: Importing): Strategy {
  const rules = { isRouted: true, maxWeight: 100, canSurge: true, isInPlace: false };
  return {
    blueGreen: {
      steps: blueGreenSteps(blueGreen, checks, { size, rules, report }),
      scaleDownDelaySeconds: blueGreen.scaleDownDelaySeconds,
      trafficRoutings: [{ service: blueGreen.activeService, canaryService: blueGreen.previewService }],
    },
  };
}

export function canaryStrategy(canary: Canary, checks: Checks, size: Size, importing: Importing): Strategy {
  const { report } = importing;
  const { pingPong, dynamicStableScale, scaleDownDelaySeconds, steps = [] } = canary;
  const { routings, standingMatches } = canaryRoutings(canary, importing);
  const isRouted = routings.length > 0;
  // In partition style a candidate that is larger than its weight would take pods that stable still needs.
  const mayShrink = !pingPong && !steps.some(({ setCanaryScale }) => setCanaryScale);
  const isInPlace = !isRouted || Boolean(dynamicStableScale && mayShrink);
  const rules = {
    isRouted,
    isInPlace,
    maxWeight: canary.trafficRouting?.maxTrafficWeight ?? 100,
    canSurge: canSurge(canary),
    shrinksStable: dynamicStableScale,
    minPods: canary.minPodsPerReplicaSet,
  };
  const stages = {
    steps: canarySteps(canary, standingMatches, checks, { size, rules, report }),
    trafficRoutings: isRouted ? routings : undefined,
  };
  if (dynamicStableScale && !isInPlace) {
    report.differs(
      [...CANARY, 'dynamicStableScale'],
      'is not used with pingPong or setCanaryScale: stable stays at full size',
    );
  }
  if (isInPlace || pingPong) refuseMetadata(canary, report);
  if (isInPlace) return { canary: stages };
  if (pingPong) return { blueGreen: { ...stages, scaleDownDelaySeconds } };
  if (scaleDownDelaySeconds !== undefined) {
    report.differs(
      [...CANARY, 'scaleDownDelaySeconds'],
      'is not used: after the last step Kubernetes replaces the old pods one by one',
    );
  }
  return { canary: { ...stages, enableExtraWorkloadForCanary: true, patchPodTemplateMetadata: canary.canaryMetadata } };
}

export function canSurge({ maxSurge }: Canary): boolean {
  return parseInt(String(maxSurge)) !== 0;
}

function refuseMetadata(canary: Canary, report: Report): void {
  const cause = 'is possible only with a router, and without pingPong or dynamicStableScale';
  for (const field of ['canaryMetadata', 'stableMetadata'] as const) {
    if (canary[field]) report.lacks([...CANARY, field], `${cause}; tell the sides apart by pod-template-hash`);
  }
}
