/** The log of one Rollout: a line for each transition and each write, with a constant message and the rest in fields. */
import type { Logger } from 'pino';
import type { Write } from '../api/cluster.ts';
import { isObject } from '../api/json.ts';
import { ROLLOUT } from '../api/keys.ts';
import { isSameRelease } from '../api/rollout.ts';
import type { Status } from '../api/status.ts';
import { messageOf } from '../kube/errors.ts';
import type { KubeObject } from '../kube/objects.ts';

export type Log = Pick<Logger, 'debug' | 'info'>;

export class Story {
  readonly #log: Log | undefined;
  readonly #subject: Record<string, string | undefined>;

  constructor(log: Log | undefined, { kind, metadata }: KubeObject) {
    this.#log = log;
    this.#subject = {
      namespace: metadata.namespace,
      [kind === ROLLOUT.kind ? 'rollout' : 'trafficRouting']: metadata.name,
    };
  }

  /** A pass may go through several stages, and the line is for the one in which it comes to rest. */
  transition(before: Status | undefined, { release, waiting }: Status): void {
    const last = before?.release;
    if (!release || (release.turn === last?.turn && isSameRelease(release, last))) return;
    const { id, stage, step, outcome, reason } = release;
    const fields = { release: id, from: last?.stage, to: stage, step, waiting: waiting?.for, outcome, cause: reason };
    this.#log?.info({ ...this.#subject, ...fields }, 'transition');
  }

  /** Only the names of the fields that change, since a template may hold secrets. */
  write(write: Write, error?: unknown): void {
    const { verb, object } = write;
    const fields = write.verb === 'patch' ? changedFields(write.patch) : undefined;
    const line = { ...this.#subject, verb, kind: object.kind, name: object.metadata.name, fields };
    // These come with every pod, and would drown the rest.
    const isBookkeeping = object.kind === ROLLOUT.kind || (object.kind === 'Pod' && verb === 'patch');
    const level = isBookkeeping ? 'debug' : 'info';
    if (error === undefined) this.#log?.[level](line, 'write');
    else this.#log?.[level]({ ...line, error: messageOf(error) }, 'write failed');
  }
}

const PRECONDITIONS = ['metadata.resourceVersion', 'metadata.uid'];

function changedFields(patch: object): string[] {
  return Object.entries(patch)
    .flatMap(([part, value]: [string, unknown]) => {
      const keys = isObject(value) ? Object.keys(value) : [];
      return keys.length > 0 ? keys.map((key) => `${part}.${key}`) : [part];
    })
    .filter((field) => !PRECONDITIONS.includes(field));
}
