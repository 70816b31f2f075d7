/** One pass for one workload: snapshot, plan, write. The controller, the simulator and the offline commands share it. */
import type { Catalog } from '../api/catalog.ts';
import type { CheckStatus } from '../api/checks.ts';
import { attempt, refOf, update, type Cluster, type Write } from '../api/cluster.ts';
import { mergePatch, same } from '../api/json.ts';
import { FINALIZER } from '../api/keys.ts';
import { groupKind, openRelease, type Rollout } from '../api/rollout.ts';
import type { Urgency } from '../api/script.ts';
import type { Reference } from '../api/spec.ts';
import type { Status } from '../api/status.ts';
import type { Api } from '../kube/client.ts';
import { ApiError, isStatus, messageOf } from '../kube/errors.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Plan } from '../release/draft.ts';
import { blocked, plan } from '../release/plan.ts';
import { ghostOf } from '../release/recovery.ts';
import { earliest } from '../release/situation.ts';
import { isMarked } from '../workloads/hold.ts';
import { KINDS } from '../workloads/kinds.ts';
import type { Workload } from '../workloads/workload.ts';
import { NotSynced } from './mirror.ts';
import { isMereProgress } from './progress.ts';
import { urgencyOf } from './urgency.ts';

/** A stale write is followed by the event that it missed. This is for one that has none. */
const STALE_RETRY_MS = 2000;
/** Every pod changes the counts and the message, and a write for each would cost more than the release itself. */
const PROGRESS_DELAY_MS = 1000;

export interface World {
  api: Pick<Api, 'create' | 'patch' | 'remove'>;
  /** By `workloadKey`. */
  rolloutsOf(key: string): Rollout[];
  liveRollouts(namespace: string, workload: Reference): Promise<Rollout[]>;
  /** Runs a pure function on the cluster's objects. If it needed something that was not at hand, may throw `NotSynced`. */
  read<T>(key: string, namespace: string, work: (cluster: Cluster) => T, urgencyOf?: (guess: T) => Urgency): Promise<T>;
  /** Makes the result of a write visible to the next read. */
  remember(object: KubeObject): void;
  forget(object: KubeObject): void;
  catalog(): Catalog;
  measurements(key: string): CheckStatus[];
  /** Called once the plan's decisions are stored; with no plan when the workload has no Rollout. */
  announce(key: string, rollout?: Rollout, plan?: Plan): void;
  nowMs(): number;
}

interface Failure {
  message: string;
  /** A refusal is reported at once, and a fault of the server only if it repeats. */
  lasting: boolean;
}

export class Reconciler {
  readonly #world: World;
  // Losing any of these changes only timing and wording.
  readonly #ghosts = new Map<string, Status>();
  readonly #failures = new Map<string, Failure>();
  readonly #progressDueAtMs = new Map<string, number>();

  constructor(world: World) {
    this.#world = world;
  }

  /** Returns when the next pass is due, if no event comes first. Throws if a write failed and should be retried. */
  async pass(key: string): Promise<number | undefined> {
    const world = this.#world;
    const [namespace = ''] = key.split('/');
    const [found, ...rivals] = world.rolloutsOf(key).sort(byPrecedence);
    const rollout = found ?? (await this.#ghost(key));
    if (!rollout) {
      this.#ghosts.delete(key);
      this.#failures.delete(key);
      this.#progressDueAtMs.delete(key);
      world.announce(key);
      return undefined;
    }
    const failure = this.#failures.get(key);
    const snapshot = { rollout, catalog: world.catalog(), measurements: world.measurements(key) };
    const refusal = failure?.lasting ? failure.message : undefined;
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
        this.#progressDueAtMs.get(key),
        again ? world.nowMs() : undefined,
        done ? undefined : world.nowMs() + STALE_RETRY_MS,
      );
    } catch (error) {
      if (isStale(error)) return world.nowMs() + STALE_RETRY_MS;
      const lasting = error instanceof ApiError && (failure !== undefined || (error.code < 500 && error.code !== 429));
      this.#failures.set(key, { message: messageOf(error), lasting });
      throw error;
    }
  }

  /** A fault in the planner stops this one Rollout, which must not look as if it were going on. */
  async #admitFault(rollout: Rollout, error: unknown): Promise<never> {
    if (rollout.metadata.uid && !(error instanceof NotSynced)) {
      const message = `Sluice cannot plan this release, which is a fault in Sluice: ${messageOf(error)}`;
      await this.#setStatus(rollout, blocked(rollout, message, this.#world.nowMs()).status);
    }
    throw error;
  }

  /** A workload that still has marks is cleaned up, but only on the API server's word that its Rollout is gone. */
  async #ghost(key: string): Promise<Rollout | undefined> {
    const [namespace = '', kindName, name = ''] = key.split('/');
    const kind = KINDS.find((candidate) => groupKind(candidate) === kindName);
    if (!kind) return undefined;
    const { value: workload } = await this.#world.read(key, namespace, (cluster) =>
      attempt(() => cluster.get<Workload>(kind, name)),
    );
    const status = this.#ghosts.get(key);
    if (!workload || !isMarked(workload.metadata)) return undefined;
    const ghost = ghostOf(workload, kind);
    const live = await this.#world.liveRollouts(namespace, ghost.spec.workloadRef);
    if (live.length > 0) return undefined;
    return { ...ghost, status };
  }

  /** False if a write changed nothing, so that no event will follow it. */
  async #carryOut(key: string, stored: Rollout, planned: Plan): Promise<boolean> {
    let rollout = stored;
    if (stored.metadata.uid) {
      this.#ghosts.delete(key);
      if (planned.finalizer) rollout = await this.#setFinalizer(rollout, true);
      if (!this.#postpones(key, rollout, planned)) rollout = await this.#setStatus(rollout, planned.status);
    } else {
      this.#progressDueAtMs.delete(key);
      this.#ghosts.set(key, planned.status);
    }
    this.#world.announce(key, rollout, planned);
    const results = await Promise.allSettled(planned.writes.map((writes) => this.#writeInOrder(writes)));
    const errors = results.flatMap((result): unknown[] => (result.status === 'rejected' ? [result.reason] : []));
    if (errors.length > 0) throw errors.find((error) => !isStale(error)) ?? errors[0];
    if (!planned.finalizer) await this.#setFinalizer(rollout, false);
    return results.every((result) => result.status === 'fulfilled' && result.value);
  }

  /** Mere progress waits a moment for the next change, which takes it along. */
  #postpones(key: string, { status = {} }: Rollout, planned: Plan): boolean {
    const nowMs = this.#world.nowMs();
    const dueAtMs = this.#progressDueAtMs.get(key) ?? nowMs + PROGRESS_DELAY_MS;
    const mayWait =
      planned.news.length === 0 && !same(status, planned.status) && isMereProgress(status, planned.status);
    if (mayWait && nowMs < dueAtMs) this.#progressDueAtMs.set(key, dueAtMs);
    else this.#progressDueAtMs.delete(key);
    return this.#progressDueAtMs.has(key);
  }

  async #writeInOrder(writes: Write[]): Promise<boolean> {
    let changed = true;
    for (const write of writes) {
      const result = await this.#write(write).catch((error: unknown) => {
        if (!(error instanceof ApiError) || isStale(error)) throw error;
        const { kind, metadata } = write.object;
        throw Object.assign(error, { message: `cannot ${write.verb} ${kind} ${metadata.name}: ${error.message}` });
      });
      changed &&= write.verb !== 'patch' || result?.metadata.resourceVersion !== write.object.metadata.resourceVersion;
    }
    return changed;
  }

  async #write(write: Write, subresource?: 'status'): Promise<KubeObject | undefined> {
    const { api } = this.#world;
    const { object } = write;
    if (write.verb === 'delete') {
      const left = await api.remove(refOf(object), { uid: object.metadata.uid });
      // A pod goes on serving while it terminates.
      if (left?.kind === 'Pod' && left.metadata.deletionTimestamp) this.#world.remember(left);
      else this.#world.forget(object);
      return undefined;
    }
    const result = await (write.verb === 'create'
      ? api.create(object)
      : api.patch(refOf(object), write.patch, { subresource }));
    this.#world.remember(result);
    return result;
  }

  async #setStatus(rollout: Rollout, status: Status): Promise<Rollout> {
    if (same(rollout.status, status)) return rollout;
    const patch = {
      metadata: { resourceVersion: rollout.metadata.resourceVersion },
      status: mergePatch(rollout.status ?? {}, status),
    };
    return (await this.#write({ verb: 'patch', object: rollout, patch }, 'status')) as Rollout;
  }

  async #setFinalizer(rollout: Rollout, wanted: boolean): Promise<Rollout> {
    const { finalizers: present = [], deletionTimestamp } = rollout.metadata;
    if (present.includes(FINALIZER) === wanted || (wanted && deletionTimestamp)) return rollout;
    const finalizers = wanted ? [...present, FINALIZER] : present.filter((name) => name !== FINALIZER);
    const [write] = update(rollout, { ...rollout, metadata: { ...rollout.metadata, finalizers } });
    return write ? ((await this.#write(write)) as Rollout) : rollout;
  }

  /** Two Rollouts that were created at the same moment both pass the webhook. */
  async #turnAway(rival: Rollout, holder: Rollout): Promise<void> {
    const message = `Rollout ${holder.metadata.name} already names this workload; delete one of the two`;
    await this.#setFinalizer(await this.#setStatus(rival, blocked(rival, message, this.#world.nowMs()).status), false);
  }
}

function byPrecedence(a: Rollout, b: Rollout): number {
  const rank = (rollout: Rollout): string =>
    `${openRelease(rollout) ? 0 : 1}/${rollout.metadata.creationTimestamp}/${rollout.metadata.name}`;
  return rank(a) < rank(b) ? -1 : 1;
}

/** The object has changed, gone or been replaced since it was read. */
function isStale(error: unknown): boolean {
  return isStatus(error, 404, 409) || (isStatus(error, 422) && messageOf(error).includes('metadata.uid'));
}
