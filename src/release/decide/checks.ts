/** Which checks are running, what they have found, and which are due for a sample. */
import { decidesAt, dueMs, type Check, type CheckStatus, type ResolvedCheck } from '../../api/checks.ts';
import { digest } from '../../api/json.ts';
import { earliest } from '../../api/time.ts';
import { checkTask } from '../observe/check-tasks.ts';
import type { Situation } from '../observe/situation.ts';
import type { CheckTerms, StepTerms } from '../resolve/terms.ts';
import { checksLate, reachedAt } from '../state/release.ts';
import { abort } from '../state/transitions.ts';
import type { Wait } from '../waits.ts';
import { deadlineMs } from './deadline.ts';
import type { Decision, Findings } from './decision.ts';

/** A failed check overrules a decision: it aborts the release, or keeps it where it is. */
export function underChecks(situation: Situation, decision: Decision, found = findings(situation)): Decision {
  const { terms, release } = situation;
  if (!found.failed) return { ...decision, release, findings: found };
  const message = describeCheck(found.failed);
  if (terms.abortsOnFailure) return { next: abort(release, message), findings: found };
  const blockedBy: Wait = { for: 'Check', message: `${message}; retry, skip or abort` };
  return { goals: decision.goals, blockedBy, release, findings: found };
}

export function findings(situation: Situation): Findings {
  const { release, nowMs } = situation;
  const running = runningChecks(situation).map(({ written: check, resolved, since, turn }) => {
    const scope = digest([resolved.when === 'BeforeStart' ? since : release.startedAt, turn, check]);
    const [previous] = [...situation.measurements, ...situation.checks]
      .filter((status) => status.name === check.name && status.scope === scope)
      .sort((a, b) => (b.measuredAt ?? '').localeCompare(a.measuredAt ?? ''));
    const status: CheckStatus = previous ?? { name: check.name, state: 'Pending', scope };
    return { check, status, isAdvisory: resolved.advisory, atMs: dueMs(resolved, previous, Date.parse(since)) };
  });
  const statuses = running.map(({ status }) => status);
  // A source that lags still tells of the time before the step, or before the promotion, for a while.
  const isFresh = ({ finished, measuredAt = '', dataUntil = measuredAt }: CheckStatus): boolean =>
    finished ?? dataUntil >= (reachedAt(release) ?? release.promotedAt ?? '');
  const isWaived = release.state.stage === 'Starting' ? release.turn.waivedStart : release.turn.waived;
  const binding = isWaived ? [] : running.filter(({ isAdvisory }) => !isAdvisory).map(({ status }) => status);
  return {
    statuses,
    due: running
      .filter(({ atMs = Infinity }) => atMs <= nowMs)
      .map(({ check, status }) => checkTask(situation, check, status)),
    nextMs: earliest(...running.map(({ atMs }) => (atMs !== undefined && atMs > nowMs ? atMs : undefined))),
    failed: binding.find(({ state }) => state === 'Failed'),
    undecided: binding.find((status) => status.state !== 'Passed' || !isFresh(status)),
  };
}

export function describeCheck({ name, state, message, isAwaited }: CheckStatus): string {
  if (isAwaited) return `check ${name} is waiting: ${message}`;
  const verdict = {
    Pending: 'has no verdict yet',
    Passed: 'needs a sample from this step',
    Failed: 'failed',
    NoData: 'has no data',
    Error: 'cannot measure',
  }[state];
  return message && state !== 'Passed' ? `check ${name} ${verdict}: ${message}` : `check ${name} ${verdict}`;
}

/** Since when the candidate has had a pod that a check can judge. With no check, that is not worth a write. */
export function measurableAt({ terms, release, candidate, now }: Situation): string | undefined {
  return release.measurableAt ?? (candidate.ready > 0 && terms.checks.length > 0 ? now : undefined);
}

/** A check that a step names runs while that step is reached. Any other with no `when` runs from the candidate's first ready pod on. */
function runningChecks(situation: Situation): (CheckTerms & { since: string; turn: number })[] {
  const { terms, release, fleet } = situation;
  const from = (since: string | undefined, check: CheckTerms, turn = release.checksTurn) =>
    since ? [{ ...check, since, turn }] : [];
  return terms.checks.flatMap((check) => {
    const { when } = check.resolved;
    if (release.state.stage === 'Starting') return when === 'BeforeStart' ? from(clearedAt(situation), check) : [];
    if (when) return when === 'AfterPromotion' ? from(release.promotedAt, check) : [];
    // Steps that start no pod leave nothing to judge, so every check waits for the pods that Kubernetes starts afterwards.
    if (checksLate(release)) return release.onlyWatched ? [] : from(release.measurableAt, check);
    if (fleet.unbatchable) return [];
    const isNamedBy = (step: StepTerms | undefined): boolean => step?.checks.includes(check.written.name) ?? false;
    if (!terms.steps.some(isNamedBy)) return from(release.measurableAt, check);
    return isNamedBy(terms.steps[release.step - 1]) ? from(reachedAt(release), check, release.turn.number) : [];
  });
}

/** A verdict from before the start was last held says nothing about this start. */
export function clearedAt({ release, now }: Situation): string {
  return release.clearedAt ?? now;
}

export function decidingChecks({ terms }: Situation, when: Check['when']): ResolvedCheck[] {
  return terms.checks.map(({ resolved }) => resolved).filter((check) => decidesAt(check, when));
}

/** It stalls at the deadline, counted from `sinceMs`, or from when another system last said that it was still deciding. */
export function checkWait(situation: Situation, status: CheckStatus, sinceMs: number): Wait {
  const advisory = situation.terms.checks
    .filter(({ resolved }) => resolved.advisory)
    .map(({ written }) => written.name);
  const awaitedMs = findings(situation).statuses.flatMap(({ name, awaitedAt }) =>
    awaitedAt && !advisory.includes(name) ? [Date.parse(awaitedAt)] : [],
  );
  return {
    for: 'Check',
    message: describeCheck(status),
    untilMs: status.isAwaited ? undefined : Math.max(sinceMs, ...awaitedMs) + deadlineMs(situation),
  };
}
