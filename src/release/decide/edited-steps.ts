/** Where a release stands after an edit has changed or removed its step. */
import { same } from '../../api/json.ts';
import { pauseSecondsOf } from '../../api/rollout.ts';
import { isPaused } from '../observe/freeze.ts';
import type { Situation } from '../observe/situation.ts';
import type { StepTerms } from '../resolve/terms.ts';
import { podsAt } from './exposures.ts';

/**
 * As in Kruise, the step that fits the pods. But Kruise takes the first with at least as many, which may pass an approval, and
 * this takes the last with no more. Only an edit that raises the step itself gives the candidate more.
 */
export function fittingStep(situation: Situation<'Stepping'>): number {
  const { terms, release } = situation;
  const { steps } = terms;
  const before = steps.slice(0, release.step - 1);
  const moved = before.findLastIndex(({ digest }) => digest === release.state.stepDigest);
  if (moved >= 0) return moved + 1;
  const current = steps[release.step - 1];
  if (current && (isPaused(situation) || podsAt(situation, current) >= (release.podsAllowed ?? 0))) return release.step;
  const from = current ? release.step : 1;
  let fitting = from;
  for (let number = from; fits(situation, steps[number - 1]); number++) {
    if (!current || mayPassOver(situation, from, number)) fitting = number;
  }
  return fitting;
}

/** It gives the candidate no pod and no request that it does not have. */
function fits(situation: Situation, step: StepTerms | undefined): boolean {
  const { release, routing } = situation;
  if (!step || podsAt(situation, step) > (release.podsAllowed ?? 0)) return false;
  const inForce = routing?.route;
  if (!routing || same(step.route, inForce)) return true;
  // Without a route requests follow pod counts, which cannot be compared with a weight.
  const isWeighted = step.route !== undefined && inForce !== undefined && !step.route.matches && !inForce.matches;
  return isWeighted && (step.route?.weight ?? 0) <= (inForce.weight ?? 0);
}

/** A step's own checks must run, and its approval may only be put off to a step that needs one too. */
function mayPassOver({ terms: { steps }, release }: Situation, from: number, to: number): boolean {
  const needsApproval = (step: StepTerms): boolean =>
    pauseSecondsOf(step, step === steps.at(-1), release.style) === Infinity;
  const passed = steps.slice(from - 1, to - 1);
  const keepsApproval = !passed.some(needsApproval) || steps.slice(to - 1, to).every(needsApproval);
  return keepsApproval && passed.every(({ checks }) => checks.length === 0);
}
