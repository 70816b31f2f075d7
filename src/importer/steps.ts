/** Argo's steps are orders, each changing one thing. Sluice's are states, so one is made wherever Argo would rest. */
import type { Path } from '../api/problems.ts';
import type { Match, Step } from '../api/spec.ts';
import type { Checks, Imported } from './analysis/checks.ts';
import {
  BLUE_GREEN,
  CANARY,
  GATEWAY_PLUGIN,
  type ArgoStep,
  type BlueGreen,
  type Canary,
  type TrafficRouting,
} from './argo.ts';
import { headerMatches, mirrorOf } from './matches.ts';
import type { Order } from './pod-counts.ts';
import { hasNoPods, replicasFor, type Sizing } from './replicas.ts';

const MOVE_ON = { pause: { duration: 0 } };

interface State extends Order {
  /** By the name of the route. */
  matches: Map<string | symbol | undefined, Match[]>;
  mirrors: Map<string | undefined, Step['mirror']>;
  /** The step that last changed any of this. */
  at?: Path;
}

/** `standing` are the matches that the router has at every step. */
export function canarySteps(canary: Canary, standing: Match[], checks: Checks, sizing: Sizing): Step[] {
  const { steps: orders = [], trafficRouting = {} } = canary;
  const state: State = { weight: 0, matches: new Map([[Symbol('standing'), standing]]), mirrors: new Map() };
  const made: { step: Step; index: number }[] = [];
  const rest = (index: number, gate: Step): void => {
    const at = state.at ?? [...CANARY, 'steps', Math.max(index, 0)];
    made.push({ index, step: { ...exposureOf(state, trafficRouting, sizing, at), ...gate } });
  };

  let unseen: 'weight' | 'other' | undefined;
  for (const [index, order] of orders.entries()) {
    const { setWeight, pause, analysis } = order;
    const at = [...CANARY, 'steps', index];
    if (setWeight !== undefined) {
      if (unseen === 'weight' && !hasNoPods(state, sizing)) rest(index - 1, MOVE_ON);
      Object.assign(state, { weight: weightOf(setWeight, sizing, [...at, 'setWeight']), at });
      unseen = 'weight';
    }
    if (needsRouter(order) && follow(order, state, trafficRouting, sizing, at)) unseen ??= 'other';
    if (waits(order)) {
      // A person takes the place of an experiment or a plugin.
      rest(index, analysis ? gateOf(checks.add(analysis, [...at, 'analysis']), pause) : { pause: pause ?? {} });
      unseen = undefined;
    }
  }
  // Argo goes on to the full weight at once, so an order that leaves it without pods is no step.
  if (unseen && !hasNoPods(state, sizing)) rest(orders.length - 1, MOVE_ON);
  if (made.length === 0) {
    Object.assign(state, { weight: sizing.rules.maxWeight, scale: undefined });
    rest(orders.length - 1, MOVE_ON);
  }

  return withLastApproval(withBackground(made, canary, checks));
}

export function blueGreenSteps(blueGreen: BlueGreen, checks: Checks, sizing: Sizing): Step[] {
  const { previewReplicaCount, autoPromotionEnabled = true, autoPromotionSeconds = 0 } = blueGreen;
  const order = {
    weight: 0,
    scale: previewReplicaCount === undefined ? { weight: 100 } : { replicas: previewReplicaCount },
  };
  const replicas = replicasFor(order, { percent: 0, hasMatches: false }, sizing, [
    ...BLUE_GREEN,
    'previewReplicaCount',
  ]);
  const preview = { replicas, traffic: '0%' };
  const analysed = (field: 'prePromotionAnalysis' | 'postPromotionAnalysis', exposure: Step): Step[] =>
    blueGreen[field] ? [{ ...exposure, ...gateOf(checks.add(blueGreen[field], [...BLUE_GREEN, field])) }] : [];
  if (blueGreen.prePromotionAnalysis && autoPromotionEnabled && autoPromotionSeconds > 0) {
    sizing.report.differs(
      [...BLUE_GREEN, 'autoPromotionSeconds'],
      'counts from the end of prePromotionAnalysis, not from its start',
    );
  }
  return [
    ...analysed('prePromotionAnalysis', preview),
    { ...preview, pause: autoPromotionEnabled ? { duration: autoPromotionSeconds } : {} },
    ...analysed('postPromotionAnalysis', { replicas: '100%', traffic: '100%' }),
  ];
}

function needsRouter({ setCanaryScale, setHeaderRoute, setMirrorRoute }: ArgoStep): boolean {
  return Boolean(setCanaryScale ?? setHeaderRoute ?? setMirrorRoute);
}

/** Of an experiment or a plugin, nothing is left in the step. */
function waits(order: ArgoStep): boolean {
  const isEmpty = order.setWeight === undefined && !needsRouter(order);
  return isEmpty || Boolean(order.pause ?? order.analysis);
}

function weightOf(weight: number, { rules: { maxWeight }, report }: Sizing, at: Path): number {
  const hundredths = (10_000 * weight) / maxWeight;
  if (weight > maxWeight) report.lacks(at, `is more than the whole; write at most ${maxWeight}`);
  else if (!Number.isInteger(hundredths))
    report.lacks(at, `is ${hundredths / 100}%, and Sluice takes two decimals; round it`);
  return Math.min(weight, maxWeight);
}

/** Carries out the orders that need a router, of which Argo allows several in one step. False if there is none. */
function follow(order: ArgoStep, state: State, routers: TrafficRouting, { rules, report }: Sizing, at: Path): boolean {
  const { setCanaryScale: scale, setHeaderRoute, setMirrorRoute } = order;
  if (!rules.isRouted)
    return report.lacks(at, 'needs a router that Sluice can steer; add one to trafficRouting') ?? false;
  if (scale) state.scale = scale.matchTrafficWeight ? undefined : scale;
  if (setHeaderRoute) state.matches.set(setHeaderRoute.name, headerMatches(setHeaderRoute, routers));
  if (setMirrorRoute) state.mirrors.set(setMirrorRoute.name, mirrorOf(setMirrorRoute, report, at));
  state.at = at;
  return true;
}

/** A check that no step names runs throughout. One that starts later is named by each step from there on. */
function withBackground(made: { step: Step; index: number }[], { analysis }: Canary, checks: Checks): Step[] {
  const names = analysis ? checks.add(analysis, [...CANARY, 'analysis'], true).names : [];
  const start = Math.min(analysis?.startingStep ?? 0, made.at(-1)?.index ?? 0);
  const isLate = names.length > 0 && made.some(({ index }) => index < start);
  return made.map(({ step, index }) =>
    isLate && index >= start ? { ...step, checks: [...names, ...(step.checks ?? [])] } : step,
  );
}

/** Sluice asks for no approval at a last step of 100%, so such a pause must not be the last step. */
function withLastApproval(steps: Step[]): Step[] {
  const last = steps.at(-1);
  const losesApproval = last?.replicas === '100%' && last.pause?.duration === undefined;
  return losesApproval ? [...steps, { ...last, checks: undefined, ...MOVE_ON }] : steps;
}

/** A step may have a pause beside its analysis, and then the longer of the two counts. */
function gateOf({ names, seconds, needsPerson }: Imported, pause: ArgoStep['pause'] = { duration: 0 }): Step {
  const duration = needsPerson || pause.duration === undefined ? undefined : Math.max(seconds, pause.duration);
  return { checks: names.length > 0 ? names : undefined, pause: duration === undefined ? {} : { duration } };
}

function exposureOf(state: State, routers: TrafficRouting, sizing: Sizing, at: Path): Step {
  // Argo routes nothing to a candidate that has no pod.
  const { percent, matches, mirror } = hasNoPods(state, sizing) ? NO_REQUESTS : requestsOf(state, routers, sizing, at);
  const replicas = replicasFor(state, { percent, hasMatches: matches.length > 0 }, sizing, at);
  return {
    replicas,
    traffic: sizing.rules.isRouted && (percent > 0 || matches.length === 0) ? `${percent}%` : undefined,
    matches: matches.length > 0 ? matches : undefined,
    mirror,
  };
}

interface Routed {
  percent: number;
  matches: Match[];
  mirror?: Step['mirror'];
}
const NO_REQUESTS: Routed = { percent: 0, matches: [] };

/** Where Sluice cannot do two things in one step, the weight stays. */
function requestsOf(state: State, routers: TrafficRouting, { rules, report }: Sizing, at: Path): Routed {
  const percent = Math.floor((10_000 * state.weight) / rules.maxWeight) / 100;
  const matches = [...state.matches.values()].flat();
  const [mirror, ...otherMirrors] = [...state.mirrors.values()].filter((found) => found !== undefined);
  const mirrorsAlone = percent === 0 && matches.length === 0 && otherMirrors.length === 0;
  if (mirror && !mirrorsAlone) {
    report.lacks(
      at,
      'in Sluice a step that mirrors routes nothing else; mirror at a weight of 0, and then remove the mirror route',
    );
  }
  const losesMatches = percent > 0 && matches.length > 0 && (routers.istio ?? routers.plugins?.[GATEWAY_PLUGIN]);
  if (losesMatches) {
    const remedy = 'set the header route at a weight of 0, and remove it before the next setWeight';
    report.lacks(at, `on this router a step of Sluice's has a weight or a header route, not both; ${remedy}`);
  }
  return { percent, matches: losesMatches ? [] : matches, mirror: mirrorsAlone ? mirror : undefined };
}
