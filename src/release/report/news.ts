/** What is worth telling about a change of status: Events, and the notifications among them. */
import { awaitsApproval, describeConfigChanges, isAtStep, isSameRelease, stallOf } from '../../api/rollout.ts';
import type { NoticeEvent } from '../../api/spec.ts';
import type { Status, StoredRelease, Summary } from '../../api/status.ts';
import { alreadyOutNote } from './in-force.ts';

export interface News {
  reason: string;
  message: string;
  warning?: boolean;
  notice?: NoticeEvent;
  /** Set on the one item that closes a release. */
  outcome?: Summary['outcome'];
  releaseId?: string;
}

export function newsOf(before: Status, after: Status): News[] {
  const { release } = after;
  const stalls = stallNews(before, after);
  if (!release) return stalls;
  const isKnown = (entry: Summary): boolean => before.history?.some((old) => isSameRelease(old, entry)) ?? false;
  const endings = (after.history ?? []).filter((entry) => !isKnown(entry)).map(ending);
  // Until its configuration has settled, a release may yet become another.
  const isProvisional = (status: Status): boolean =>
    status.release?.stage === 'Starting' && status.config?.settlesAt !== undefined;
  const isNew = !before.release || !isSameRelease(before.release, release);
  const started = !isProvisional(after) && (isNew || isProvisional(before));
  const start: News = {
    reason: 'Started',
    message: `releasing ${[...release.images, ...describeConfigChanges(release)].join(', ')} as ${release.id}${alreadyOutNote(release)}`,
    notice: 'Started',
  };
  const beginsStep = isAtStep(release) && (started || release.turn !== before.release?.turn);
  const items: News[] = [
    // What ends as another release starts is the release before it.
    ...(started ? [...endings, start] : []),
    ...requestNews(before.release, release),
    ...(beginsStep ? [{ reason: 'Progressing', message: `step ${release.step} has begun` }] : []),
    ...pauseNews(before, after),
    ...stageNews(before.release, release, after.message),
    ...stalls,
    ...(started ? [] : endings),
  ];
  return items.map((item) => ({ releaseId: release.id, ...item }));
}

function stallNews(before: Status, after: Status): News[] {
  const { release, message = '' } = after;
  if ([stallOf(before), undefined, 'Aborted'].includes(stallOf(after))) return [];
  return [{ reason: 'Stalled', message, warning: true, notice: release && !release.outcome ? 'Stalled' : undefined }];
}

function requestNews(last: StoredRelease | undefined, { decisions = [] }: StoredRelease): News[] {
  return decisions
    .filter(
      ({ at, verb, step }) => !last?.decisions?.some((old) => old.at === at && old.verb === verb && old.step === step),
    )
    .map(({ verb, step, by }) => ({ reason: 'Requested', message: `${by} asked to ${verb} at step ${step}` }));
}

function pauseNews(before: Status, after: Status): News[] {
  const pausedAt = after.release?.pausedAt;
  const arrived = pausedAt !== undefined && pausedAt !== before.release?.pausedAt;
  // Not again each time that a pod blinks, or the workload is scaled, during the pause.
  const wasPaused = before.waiting?.for === 'Resume' || before.waiting?.for === 'Pause';
  const asks = awaitsApproval(after) && (arrived || wasPaused);
  return arrived || asks
    ? [{ reason: 'Paused', message: after.message ?? '', notice: asks ? 'Waiting' : undefined }]
    : [];
}

function stageNews(last: StoredRelease | undefined, { stage }: StoredRelease, message = ''): News[] {
  if (stage === last?.stage) return [];
  if (stage === 'Promoting' || stage === 'Reverting' || stage === 'SteppingBack') return [{ reason: stage, message }];
  return stage === 'Aborting' || stage === 'Leaving' ? [{ reason: stage, message, warning: true }] : [];
}

function ending({ id, outcome, reason }: Summary): News {
  const notices: Partial<Record<string, NoticeEvent>> = {
    Succeeded: 'Completed',
    Aborted: 'Aborted',
    RolledBack: 'Aborted',
  };
  return {
    reason: outcome ?? 'Ended',
    message: `release ${id}: ${outcome}${reason ? `, ${reason}` : ''}`,
    warning: outcome === 'Aborted' || outcome === 'Abandoned',
    notice: notices[outcome ?? ''],
    outcome,
    releaseId: id,
  };
}
