/** One pass for one workload: snapshot, plan, write. The controller, the simulator and the offline commands share it. */
import type { Catalog } from '../api/catalog.ts';
import type { CheckStatus } from '../api/checks.ts';
import type { Cluster } from '../api/cluster.ts';
import { same } from '../api/json.ts';
import { groupKind, keyOfRollout, type Rollout } from '../api/rollout.ts';
import type { Urgency } from '../api/script.ts';
import type { Reference } from '../api/spec.ts';
import type { PendingNotice, Status } from '../api/status.ts';
import { earliest, timeOf } from '../api/time.ts';
import { ApiError, messageOf } from '../kube/errors.ts';
import { plan } from '../release/plan.ts';
import { describeBlocked } from '../release/report/idle.ts';
import type { News } from '../release/report/news.ts';
import type { Plan } from '../release/report/report.ts';
import { byPrecedence } from '../validation/rivals.ts';
import { KINDS } from '../workloads/kinds.ts';
import { impliedRollout, isImplied } from '../workloads/opt-in.ts';
import type { WorkloadKind } from '../workloads/workload.ts';
import { createImplied, findWorkload, followLabel } from './opt-in.ts';
import { Postponements } from './progress.ts';
import { Story, type Log } from './story.ts';
import { Substitutes } from './substitutes.ts';
import { urgencyOf } from './urgency.ts';
import { NotSynced } from './watches.ts';
import { isByHoldPolicy, isRefusal, isStale, STALE_RETRY_MS, Writer, type Outlet } from './writer.ts';

export interface World extends Outlet {
  /** Every Rollout counts as disabled, also one that is gone. That is how `sluice cleanup` gives workloads back. */
  givesBack?: boolean;
  /** By `workloadKey`. */
  rolloutsOf(key: string): Rollout[];
  liveRollouts(namespace: string, workload: Reference): Promise<Rollout[]>;
  /** Runs a pure function on the cluster's objects. If it needed something that was not at hand, may throw `NotSynced`. */
  read<T>(key: string, namespace: string, work: (cluster: Cluster) => T, urgencyOf?: (guess: T) => Urgency): Promise<T>;
  catalog(): Catalog;
  measurements(key: string): CheckStatus[];
  isDelivered?(key: string, notice: PendingNotice): boolean;
  /** Called once the plan's decisions are stored; with no plan when the workload has no Rollout. */
  announce(key: string, rollout?: Rollout, plan?: Plan): void;
  tell?(key: string, rollout: Rollout, news: News[]): void;
  nowMs(): number;
  log?: Log;
}

interface Failure {
  message: string;
  byHoldPolicy: boolean;
  /** A refusal is reported at once, and a fault of the server only if it repeats. */
  lasting: boolean;
}

export class Reconciler {
  readonly substitutes = new Substitutes();
  readonly #world: World;
  // Losing any of these changes only timing and wording.
  readonly #failures = new Map<string, Failure>();
  readonly #postponements = new Postponements();
  /** When the release began whose pods may not be labelled. */
  readonly #unlabelled = new Map<string, string | undefined>();

  constructor(world: World) {
    this.#world = world;
  }

  /** Returns when the next pass is due, if no event comes first. Throws if a write failed and should be retried. */
  async pass(key: string): Promise<number | undefined> {
    const world = this.#world;
    const [namespace = ''] = key.split('/');
    const named = world.rolloutsOf(key).sort(byPrecedence);
    // A twin is looked after in the passes of its Rollout's workload.
    const ofTwin = named.find((each) => keyOfRollout(each) !== key);
    if (ofTwin) return this.#leaveTo(key, ofTwin, named);
    const [found, ...rivals] = named;
    if (!world.givesBack && (await this.#followsLabel(key, found))) return world.nowMs() + STALE_RETRY_MS;
    const rollout = found ?? (await this.#substitute(key));
    if (!rollout) return this.#forget(key);
    const failure = this.#failures.get(key);
    const read = world.givesBack ? { ...rollout, spec: { ...rollout.spec, disabled: true } } : rollout;
    const isDelivered = (notice: PendingNotice): boolean => world.isDelivered?.(key, notice) ?? false;
    const snapshot = { rollout: read, catalog: world.catalog(), measurements: world.measurements(key), isDelivered };
    const refusal = failure?.lasting ? failure : undefined;
    const planned = await world
      .read(
        key,
        namespace,
        (cluster) => plan({ ...snapshot, cluster, refusal }, world.nowMs()),
        (guess) => urgencyOf(rollout, guess.status),
      )
      .catch((error: unknown) => this.#admitFault(rollout, error));
    try {
      const done = await this.#carryOut(key, rollout, planned);
      for (const rival of rivals) await this.#turnAway(rival, rollout);
      // No event follows the end of a refusal, or a change to a status that is kept here.
      const again = this.#failures.delete(key) || (!found && !same(rollout.status, planned.status));
      return earliest(
        planned.wakeAtMs,
        this.#postponements.dueAtMs(key),
        again ? world.nowMs() : undefined,
        done ? undefined : world.nowMs() + STALE_RETRY_MS,
      );
    } catch (error) {
      if (isStale(error)) return world.nowMs() + STALE_RETRY_MS;
      const lasting = isRefusal(error) || (error instanceof ApiError && failure !== undefined);
      this.#failures.set(key, { message: messageOf(error), byHoldPolicy: isByHoldPolicy(error), lasting });
      throw error;
    }
  }

  #forget(key: string): undefined {
    this.substitutes.forget(key);
    this.#failures.delete(key);
    this.#postponements.forget(key);
    this.#unlabelled.delete(key);
    this.#world.announce(key);
  }

  async #leaveTo(key: string, holder: Rollout, named: Rollout[]): Promise<undefined> {
    for (const rival of named) if (keyOfRollout(rival) === key) await this.#turnAway(rival, holder);
    return this.#forget(key);
  }

  /** A fault in the planner stops this one Rollout, which must not look as if it were going on. */
  async #admitFault(rollout: Rollout, error: unknown): Promise<never> {
    if (rollout.metadata.uid && !(error instanceof NotSynced)) {
      const message = `Sluice cannot plan this release, which is a fault in Sluice: ${messageOf(error)}`;
      await this.#writerFor(rollout).setStatus(rollout, this.#blocked(rollout, message));
    }
    throw error;
  }

  /** Makes, changes or removes the Rollout of a workload by its policy label. Says whether it had to. */
  async #followsLabel(key: string, found: Rollout | undefined): Promise<boolean> {
    const { namespace, kind, name } = partsOf(key);
    if (!kind || (found && !isImplied(found))) return false;
    const reference = { apiVersion: kind.apiVersion, kind: kind.kind, name };
    const workload = await this.#world.read(key, namespace, (cluster) => findWorkload(cluster, reference));
    if (found) {
      const writes = followLabel(found, workload);
      await this.#writerFor(found).inOrder(writes);
      return writes.length > 0;
    }
    const implied = workload && impliedRollout(workload);
    const isThere = async (): Promise<boolean> => (await this.#world.liveRollouts(namespace, reference)).length > 0;
    if (implied) await createImplied(this.#writerFor(implied), implied, isThere);
    return implied !== undefined;
  }

  /** A workload that still has marks is cleaned up, but only on the API server's word that its Rollout is gone. */
  async #substitute(key: string): Promise<Rollout | undefined> {
    const { namespace, kind, name } = partsOf(key);
    if (!kind) return undefined;
    const substitute = await this.#world.read(key, namespace, (cluster) =>
      this.substitutes.find(key, cluster, kind, name),
    );
    if (!substitute) return undefined;
    const live = await this.#world.liveRollouts(namespace, substitute.spec.workloadRef);
    return live.length > 0 ? undefined : substitute;
  }

  /** False if the pass is to be made again although no event may follow, as when a write changed nothing. */
  async #carryOut(key: string, stored: Rollout, planned: Plan): Promise<boolean> {
    if (planned.presumesNoWorkload && (await this.#workloadExists(stored))) return false;
    const errors: unknown[] = [];
    // First, so that whoever sees the step pause finds the labels there.
    const labelled = await this.#label(key, stored, planned);
    let rollout = stored;
    this.substitutes.planned(key, stored, planned.status);
    if (stored.metadata.uid) {
      rollout = await this.#record(key, stored, planned, errors).catch((error: unknown) =>
        this.#showRefusal(key, stored, error),
      );
    } else {
      this.#postponements.forget(key);
    }
    new Story(this.#world.log, stored).transition(stored.status, planned.status);
    this.#world.announce(key, rollout, planned);
    this.#world.tell?.(key, rollout, planned.news);
    const results = await Promise.allSettled(planned.writes.map((writes) => this.#writerFor(rollout).inOrder(writes)));
    errors.push(...results.flatMap((result): unknown[] => (result.status === 'rejected' ? [result.reason] : [])));
    // A refusal can last for ever, and a deletion must not wait for that.
    if (!planned.finalizer && errors.every(isRefusal)) await this.#writerFor(rollout).setFinalizer(rollout, false);
    if (errors.length > 0) throw errors.find((error) => !isStale(error)) ?? errors[0];
    return labelled && results.every((result) => result.status === 'fulfilled' && result.value);
  }

  /** On the API server's word, since the watch may be behind. */
  async #workloadExists({ metadata: { namespace }, spec }: Rollout): Promise<boolean> {
    const workload = await this.#world.api.get({ ...spec.workloadRef, namespace });
    return workload !== undefined && !workload.metadata.deletionTimestamp;
  }

  /** Stores the decisions. Verdicts that cannot be stored go to `errors`, since they must not hold up an abort. */
  async #record(key: string, stored: Rollout, planned: Plan, errors: unknown[]): Promise<Rollout> {
    let rollout = planned.finalizer ? await this.#writerFor(stored).setFinalizer(stored, true) : stored;
    try {
      if (planned.verdicts) rollout = await this.#writerFor(rollout).setVerdicts(rollout, planned.verdicts);
    } catch (error) {
      if (isStale(error)) throw error;
      errors.push(error);
    }
    const startMs = this.#world.nowMs();
    if (this.#postponements.postpones(key, rollout.status ?? {}, planned, startMs)) return rollout;
    const written = await this.#writerFor(rollout).setStatus(rollout, planned.status);
    if (written !== rollout) this.#postponements.noteWrite(this.#world.nowMs() - startMs);
    return written;
  }

  /** A refused status cannot report itself. The last one that was taken can, with a new message, and so can an Event. */
  async #showRefusal(key: string, rollout: Rollout, error: unknown): Promise<never> {
    const last = this.#failures.get(key);
    if (isStale(error) || !(error instanceof ApiError) || !(isRefusal(error) || last)) throw error;
    const message = `Sluice cannot store its decisions: ${messageOf(error)}`;
    if (!last?.lasting) this.#world.tell?.(key, rollout, [{ reason: 'Refused', message, warning: true }]);
    await this.#writerFor(rollout)
      .setStatus(rollout, this.#blocked(rollout, message))
      .catch(() => {});
    throw error;
  }

  /** False if the labels should be tried again. After a refusal the release goes on without them. */
  async #label(key: string, rollout: Rollout, { labels, status }: Plan): Promise<boolean> {
    const startedAt = status.release?.startedAt;
    if (labels.length === 0 || this.#unlabelled.get(key) === startedAt) return true;
    const results = await Promise.allSettled(labels.map((write) => this.#writerFor(rollout).inOrder([write])));
    const errors = results.flatMap((result): unknown[] => (result.status === 'rejected' ? [result.reason] : []));
    const refusal = errors.find(isRefusal);
    if (!refusal) return errors.every(isStale);
    this.#unlabelled.set(key, startedAt);
    const message = `going on without batch labels: ${messageOf(refusal)}`;
    this.#world.tell?.(key, rollout, [{ reason: 'NotLabelled', message, warning: true }]);
    return true;
  }

  #blocked(rollout: Rollout, message: string): Status {
    return describeBlocked(rollout, message, timeOf(this.#world.nowMs())).status;
  }

  #writerFor(rollout: Rollout): Writer {
    return new Writer(this.#world, new Story(this.#world.log, rollout));
  }

  /** Two Rollouts that were created at the same moment both pass the webhook. */
  async #turnAway(rival: Rollout, holder: Rollout): Promise<void> {
    const message = `Rollout ${holder.metadata.name} already names this workload; delete one of the two`;
    const told = await this.#writerFor(rival).setStatus(rival, this.#blocked(rival, message));
    await this.#writerFor(rival).setFinalizer(told, false);
  }
}

function partsOf(key: string): { namespace: string; kind: WorkloadKind | undefined; name: string } {
  const [namespace = '', kindName, name = ''] = key.split('/');
  return { namespace, kind: KINDS.find((candidate) => groupKind(candidate) === kindName), name };
}
