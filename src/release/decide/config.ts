/**
 * Decide: the configuration that the workload's template should have. Only an edit of an object changes its entry, so whatever
 * has taken the template back, be it an abort, a revert or an undo, keeps the present contents out.
 */
import { digest, same } from '../../api/json.ts';
import { newRequests } from '../../api/requests.ts';
import { isAborted, openRelease, stallOf } from '../../api/rollout.ts';
import type { ConfigStatus } from '../../api/status.ts';
import { timeOf } from '../../api/time.ts';
import { forgiven, withFailed, type Verdicts } from '../../api/verdicts.ts';
import { findCopy, newestVersion } from '../../workloads/config/copies.ts';
import {
  ABSENT,
  differsOnlyInConfig,
  digestWith,
  entriesOf,
  onlyKeys,
  type Entries,
} from '../../workloads/config/entries.ts';
import { describeKey } from '../../workloads/config/references.ts';
import { rollingProgress } from '../../workloads/counts.ts';
import type { ConfigGoal } from '../goals.ts';
import { isMisconfigured, type Config } from '../observe/config.ts';
import type { Rest } from '../observe/rest.ts';
import type { Situation } from '../observe/situation.ts';
import type { Wait } from '../waits.ts';

/** Helm and Argo CD send a ConfigMap and its workload well within this. */
export const SETTLE_MS = 5000;

export interface ConfigDecision {
  goal: ConfigGoal;
  status: ConfigStatus;
  verdicts: Verdicts;
  /** Why the template is not yet the one to release. */
  wait: Wait | undefined;
}

/** Undefined unless edits are being staged. */
export function decideConfig(seen: Situation | Rest): ConfigDecision | undefined {
  const { config, workload, rollout, nowMs } = seen;
  if (!config?.isOn) return undefined;
  const { own, present } = config;
  const isRetried = rollout.status?.config?.retried === true || asksRetry(seen);
  const deferred = deferredEdits(seen, config);
  const standsStill = config.problem !== undefined || deferred.length > 0;
  const entries = standsStill ? own : wantedEntries(seen, config, isRetried);
  const changed = changedKeys(own, entries);
  const keptOut = Object.keys(entries).filter(
    (key) => (present[key] ?? entries[key]) !== entries[key] && !deferred.includes(key),
  );
  const signature = { template: digestWith(workload, {}), contents: digest(present) };
  const settlesAt = settlingTime(seen, signature, entries);
  const isDue = settlesAt === undefined || Date.parse(settlesAt) <= nowMs;
  const status = {
    ...signature,
    observedVersion: newestVersion([...config.originals.values()]),
    settlesAt: isDue && changed.length === 0 ? undefined : settlesAt,
    keptOut: listed(keptOut),
    deferred: listed(deferred),
    retried: (isRetried && changed.length > 0) || undefined,
  };
  return {
    goal: goalOf(seen, config, entries, isDue && !standsStill),
    status,
    verdicts: changed.length > 0 ? verdictsFor(seen, entries, isRetried) : seen.verdicts,
    wait: waitFor(seen, config, changed, isDue ? undefined : settlesAt),
  };
}

function changedKeys(from: Entries, to: Entries): string[] {
  return Object.keys({ ...from, ...to }).filter((key) => from[key] !== to[key]);
}

function goalOf(seen: Situation | Rest, { own, present, mark }: Config, entries: Entries, isDue: boolean): ConfigGoal {
  const { offered = {} } = mark ?? {};
  const untaken = 'release' in seen ? editsBackToStable(seen) : [];
  const taken = Object.keys(entries).filter((key) => !untaken.includes(key));
  const changed = changedKeys(own, entries);
  const onlyStagesMore = changed.length > 0 && changed.every((key) => !(key in offered) && !(key in own));
  return {
    entries: isDue ? entries : own,
    offered: isDue ? { ...offered, ...onlyKeys(present, taken) } : offered,
    adopts: onlyStagesMore ? digestWith(seen.workload, entries) : undefined,
    awaited: entries,
  };
}

/**
 * The objects that were given stable's contents after Sluice had written stable's template back. They must go on counting as
 * edited, or a retry would bring back contents that the user has removed.
 */
function editsBackToStable({ release, reverted, config }: Situation): string[] {
  if (!release.wroteBack || !reverted || !config?.isOn) return [];
  const { own, present, mark } = config;
  return Object.keys(own).filter((key) => present[key] === own[key] && (mark?.offered[key] ?? own[key]) !== own[key]);
}

/** Whether the user has taken back all that a written-back candidate had changed. No write to the workload can show that. */
export function isRevertedByEdits(situation: Situation): boolean {
  const { workload, record } = situation;
  const candidate = record?.withdrawn;
  if (!differsOnlyInConfig(workload, candidate)) return false;
  const changed = changedKeys(entriesOf(candidate), entriesOf(workload.spec.template));
  const putBack = editsBackToStable(situation);
  return changed.length > 0 && changed.every((key) => putBack.includes(key));
}

function listed(keys: string[]): string[] | undefined {
  return keys.length > 0 ? keys.map(describeKey) : undefined;
}

/** Where a release is aborted or stalled, the verb is meant for that. */
function asksRetry({ rollout }: Situation | Rest): boolean {
  const isForContents = rollout.status?.config?.keptOut && !isAborted(openRelease(rollout)) && !stallOf(rollout.status);
  return Boolean(isForContents) && newRequests(rollout).some(({ verb, subject }) => verb === 'retry' && !subject);
}

/** An edit that has nothing to do with an aborted image, as of a shared ConfigMap, must not release that image again. */
function deferredEdits(seen: Situation | Rest, { own, present, mark }: Config): string[] {
  if (!('release' in seen) || !isAborted(seen.release.state) || differsOnlyInConfig(seen.workload, seen.stableTemplate))
    return [];
  const stable = entriesOf(seen.stableTemplate);
  const edited = Object.keys(own).filter(
    (key) => key in present && ![own[key], mark?.offered[key]].includes(present[key]),
  );
  return edited.some((key) => own[key] !== stable[key]) ? [] : edited;
}

/** With staging turned off, no edit could end an abort of configuration alone. So the template gets stable's back. */
export function wayBack(seen: Situation, config: Config): ConfigGoal | undefined {
  const { terms, release, stableTemplate } = seen;
  if (
    !terms.active ||
    terms.stageConfig ||
    release.state.stage !== 'Aborted' ||
    !differsOnlyInConfig(seen.workload, seen.stableTemplate)
  )
    return undefined;
  const entries = entriesOf(stableTemplate);
  return { entries, awaited: entries, offered: config.mark?.offered ?? {} };
}

function wantedEntries(seen: Situation | Rest, config: Config, isRetried: boolean): Entries {
  const { own, present, staged, mark, copies } = config;
  const isEdited = (key: string): boolean => isRetried || mark?.offered[key] !== present[key];
  // As after a restore that left the copies out. The pods read the present contents then, whatever the template says.
  const isLost = (key: string): boolean => own[key] !== ABSENT && !findCopy(copies, key, own[key]);
  const keys = mayChangeWhatIsStaged(seen) ? staged : Object.keys(own);
  const takesPresent = keys.filter((key) => key in present && (!(key in own) || isEdited(key) || isLost(key)));
  const entries = { ...onlyKeys(own, keys), ...onlyKeys(present, takesPresent) };
  const isFix = 'release' in seen && isAborted(seen.release.state) && !same(entries, own);
  if (!isFix) return entries;
  const unedited = keys.filter((key) => !takesPresent.includes(key));
  return { ...entries, ...onlyKeys(entriesOf(seen.stableTemplate), unedited) };
}

/** That makes another revision, which must not put an end to a running release, or bring an aborted template back. */
function mayChangeWhatIsStaged(seen: Situation | Rest): boolean {
  if ('release' in seen) return isAboutToStart(seen);
  return seen.binds && seen.runs && !seen.hold && !seen.record && !seen.verdicts.failed.includes(seen.latestDigest);
}

function isAboutToStart(seen: Situation | Rest): boolean {
  return 'release' in seen && seen.release.state.stage === 'Starting' && !seen.release.goesBack && !seen.reverted;
}

/** The wait begins anew with each change to the template or to an object. Going back to stable waits for nothing. */
function settlingTime(
  seen: Situation | Rest,
  signature: Pick<ConfigStatus, 'template' | 'contents'>,
  entries: Entries,
): string | undefined {
  const { config, workload, rollout, nowMs } = seen;
  const stored = rollout.status?.config;
  const isUnchanged = same(entries, config?.own);
  const goesBack = 'release' in seen && !isUnchanged && digestWith(workload, entries) === seen.release.stableDigest;
  if (goesBack || (isUnchanged && (!isAboutToStart(seen) || config?.staged.length === 0))) return undefined;
  const isKnown = stored?.template === signature.template && stored.contents === signature.contents;
  return isKnown ? stored.settlesAt : timeOf(nowMs + SETTLE_MS);
}

/** An abort may be meant for the edit that is still waiting for its companions. */
function verdictsFor(seen: Situation | Rest, entries: Entries, isRetried: boolean): Verdicts {
  const { workload, verdicts, rollout } = seen;
  if (isRetried) return forgiven(verdicts, digestWith(workload, entries));
  if (!('release' in seen)) return verdicts;
  const wasJustAborted = isAborted(seen.release.state) && !isAborted(openRelease(rollout));
  const isAsked = wasJustAborted && newRequests(rollout).some(({ verb }) => verb === 'abort');
  const awaited = digestWith(workload, entries);
  return isAsked && awaited !== seen.release.stableDigest ? withFailed(verdicts, awaited) : verdicts;
}

function waitFor(
  seen: Situation | Rest,
  config: Config,
  changed: string[],
  until: string | undefined,
): Wait | undefined {
  if (config.problem) return { for: 'Obstacle', message: config.problem };
  const what = changed.length > 0 ? changed.map(describeKey).join(', ') : 'the pod template';
  if (until)
    return {
      for: 'Config',
      message: `waiting a moment for more changes beside that to ${what}`,
      untilMs: Date.parse(until),
    };
  if (changed.length > 0) return { for: 'Config', message: `staging ${what}` };
  if (!('release' in seen)) return waitBeforeStaging(seen, config);
  const missing = config.staged.find((key) => !(key in config.present) && !config.own[key]);
  if (!missing || !isAboutToStart(seen)) return undefined;
  return {
    for: 'Obstacle',
    message: `${describeKey(missing)} does not exist; create it, or name it in stageConfig.except`,
  };
}

/** Until an object is staged an edit of it reaches the pods directly, so nobody may be told that all is well. */
function waitBeforeStaging({ binds, fleet, workload }: Rest, { staged, present, own }: Config): Wait | undefined {
  const unstaged = staged.filter((key) => key in present && !(key in own)).map(describeKey);
  if (!binds || unstaged.length === 0) return undefined;
  const progress = rollingProgress(fleet, workload);
  const message = `waiting for the pods before staging ${unstaged.join(', ')}${progress ? `: ${progress}` : ''}`;
  return { for: 'Pods', message };
}

/** A gate: the template has the configuration that belongs to it. */
export function settledConfig(situation: Situation): Wait | undefined {
  return decideConfig(situation)?.wait;
}

/** A gate: a pod without its revision's configuration has tried nothing. */
export function configuredPods({ config, candidate }: Situation): Wait | undefined {
  const pod = candidate.pods.find(({ object }) => isMisconfigured(config, object));
  return pod && { for: 'Pods', message: `replacing pod ${pod.name}, which lacks the configuration of its revision` };
}
