/** What is worth telling about a change of status: Events, and the notifications among them. */
import { awaitsApproval, stallOf } from '../api/rollout.ts';
import type { NoticeEvent } from '../api/spec.ts';
import type { Status, Summary } from '../api/status.ts';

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
  const { release, message = '' } = after;
  const last = before.release;
  const known = (entry: Summary): boolean =>
    before.history?.some(({ startedAt, revision }) => startedAt === entry.startedAt && revision === entry.revision) ??
    false;
  const endings = (after.history ?? []).filter((entry) => !known(entry)).map(ending);
  const stalled = ![stallOf(before), undefined, 'Aborted'].includes(stallOf(after));
  const stalls: News[] = stalled
    ? [{ reason: 'Stalled', message, warning: true, notice: release && !release.outcome ? 'Stalled' : undefined }]
    : [];
  if (!release) return stalls;
  const started = release.startedAt !== last?.startedAt || release.revision !== last.revision;
  const turned = started || release.turn !== last?.turn;
  const decisions = (release.decisions ?? []).filter(
    (d) => !last?.decisions?.some((e) => e.at === d.at && e.verb === d.verb && e.step === d.step),
  );
  const arrived = release.pausedAt !== undefined && release.pausedAt !== last?.pausedAt;
  // Not again each time that a pod blinks, or the workload is scaled, during the pause.
  const asks = awaitsApproval(after) && (arrived || /: paused (by|until) /.test(before.message ?? ''));
  const items: (News | false | undefined)[] = [
    ...(started ? endings : []),
    started && {
      reason: 'Started',
      message: `releasing ${release.images.join(', ')} as ${release.id}`,
      notice: 'Started',
    },
    ...decisions.map(({ verb, step, by }) => ({
      reason: 'Requested',
      message: `${by} asked to ${verb} at step ${step}`,
    })),
    turned && release.stage === 'Stepping' && { reason: 'Progressing', message: `step ${release.step} has begun` },
    (arrived || asks) && { reason: 'Paused', message, notice: asks ? 'Waiting' : undefined },
    release.stage !== last?.stage &&
      ['Promoting', 'Reverting'].includes(release.stage) && { reason: release.stage, message },
    release.stage !== last?.stage &&
      ['Aborting', 'Leaving'].includes(release.stage) && { reason: release.stage, message, warning: true },
    ...stalls,
    ...(started ? [] : endings),
  ];
  return items.filter((item): item is News => Boolean(item)).map((item) => ({ releaseId: release.id, ...item }));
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
