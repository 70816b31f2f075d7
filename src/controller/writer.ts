/** Sends the writes of a plan, and makes their results visible to the next pass. */
import { refOf, update, withMetadata, type Write } from '../api/cluster.ts';
import { mergePatch, same } from '../api/json.ts';
import { FINALIZER, HOLD_POLICY, REVISIONS } from '../api/keys.ts';
import type { Rollout } from '../api/rollout.ts';
import type { Verdicts } from '../api/verdicts.ts';
import type { Api } from '../kube/client.ts';
import { admissionFailureOf, ApiError, isStatus } from '../kube/errors.ts';
import type { KubeObject } from '../kube/objects.ts';
import { withContents } from '../workloads/config/copies.ts';
import { pastNewStatus } from './new-status.ts';
import { Story } from './story.ts';
import { patchWhole } from './whole-version.ts';

/** A stale write is followed by the event that it missed. This is for one that has none. */
export const STALE_RETRY_MS = 2000;

export interface Outlet {
  api: Pick<Api, 'get' | 'create' | 'patch' | 'remove'>;
  /** Makes the result of a write visible to the next read. */
  remember(object: KubeObject): void;
  forget(object: KubeObject): void;
  /** The newest version of an object that is known without asking. */
  latest?(object: KubeObject): KubeObject | undefined;
}

export class Writer {
  readonly #outlet: Outlet;
  readonly #story: Story;

  constructor(outlet: Outlet, story: Story) {
    this.#outlet = outlet;
    this.#story = story;
  }

  /** Stops at the first failure. False if a patch changed nothing. */
  async inOrder(writes: Write[]): Promise<boolean> {
    let changed = true;
    for (const planned of writes) {
      const write = pastNewStatus(planned, (object) => this.#outlet.latest?.(object));
      const result = await this.#send(write);
      changed &&= write.verb !== 'patch' || result?.metadata.resourceVersion !== write.object.metadata.resourceVersion;
    }
    return changed;
  }

  async setStatus<T extends KubeObject & { status?: object }>(object: T, status: NonNullable<T['status']>): Promise<T> {
    if (same(object.status, status)) return object;
    const patch = {
      metadata: { resourceVersion: object.metadata.resourceVersion },
      status: mergePatch(object.status ?? {}, status),
    };
    return (await this.#send({ verb: 'patch', object, patch }, 'status')) as T;
  }

  async setFinalizer(rollout: Rollout, wanted: boolean): Promise<Rollout> {
    const { finalizers: present = [], deletionTimestamp } = rollout.metadata;
    if (present.includes(FINALIZER) === wanted || (wanted && deletionTimestamp)) return rollout;
    const finalizers = wanted ? [...present, FINALIZER] : present.filter((name) => name !== FINALIZER);
    return this.#update(rollout, { ...rollout, metadata: { ...rollout.metadata, finalizers } });
  }

  setVerdicts(rollout: Rollout, verdicts: Verdicts): Promise<Rollout> {
    return this.#update(rollout, withMetadata(rollout, { annotations: { [REVISIONS]: JSON.stringify(verdicts) } }));
  }

  async #update(rollout: Rollout, wanted: Rollout): Promise<Rollout> {
    const [write] = update(rollout, wanted);
    return write ? ((await this.#send(write)) as Rollout) : rollout;
  }

  async #send(write: Write, subresource?: 'status'): Promise<KubeObject | undefined> {
    try {
      const result = await this.#request(write, subresource);
      this.#story.write(write);
      return result;
    } catch (error) {
      this.#story.write(write, error);
      if (!(error instanceof ApiError) || isStale(error)) throw error;
      const { kind, metadata } = write.object;
      throw Object.assign(error, { message: `cannot ${write.verb} ${kind} ${metadata.name}: ${error.message}` });
    }
  }

  async #request(write: Write, subresource?: 'status'): Promise<KubeObject | undefined> {
    const { api } = this.#outlet;
    const { object } = write;
    if (write.verb === 'delete') {
      const { uid, resourceVersion } = object.metadata;
      const left = await api.remove(refOf(object), write.onlyIfUnchanged ? { uid, resourceVersion } : { uid });
      // A pod goes on serving while it terminates.
      if (left?.kind === 'Pod' && left.metadata.deletionTimestamp) this.#outlet.remember(left);
      else this.#outlet.forget(object);
      return undefined;
    }
    const result = await (write.verb === 'create'
      ? api.create(write.contentsOf ? withContents(object, await this.#exactly(write.contentsOf)) : object)
      : patchWhole(api, refOf(object), write.patch, { subresource }));
    this.#outlet.remember(result);
    return result;
  }

  /** A copy is named after the contents that the plan saw, so it must get no others. */
  async #exactly(original: KubeObject): Promise<KubeObject> {
    const whole = await this.#outlet.api.get(refOf(original));
    if (whole && whole.metadata.resourceVersion === original.metadata.resourceVersion) return whole;
    throw new ApiError(409, 'Conflict', `${original.kind} ${original.metadata.name} has changed`);
  }
}

/** The object has changed, gone or been replaced since it was read. */
export function isStale(error: unknown): boolean {
  return isStatus(error, 404, 409) || (error instanceof ApiError && error.fields.includes('metadata.uid'));
}

/** The server would answer the same write in the same way again. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && error.code < 500 && error.code !== 429 && !isStale(error);
}

/** The chart's policy has refused a template that is not under a shut hold. */
export function isByHoldPolicy(error: unknown): boolean {
  return admissionFailureOf(error)?.name.endsWith(HOLD_POLICY) ?? false;
}
