/**
 * The work queue, the watches and the scripts, for any kind of object that is reconciled. A pass reads through its lane,
 * and is run again when anything that it has read changes.
 */
import type { Logger } from 'pino';
import type { AbilitiesOf } from '../api/abilities.ts';
import type { Cluster } from '../api/cluster.ts';
import type { Urgency } from '../api/script.ts';
import { earliest } from '../api/time.ts';
import { Client } from '../kube/client.ts';
import type { Clock } from '../kube/clock.ts';
import { messageOf, WriteRefusedError } from '../kube/errors.ts';
import type { KubeObject, StringMap } from '../kube/objects.ts';
import { WorkQueue, type AddOptions } from '../kube/queue.ts';
import { findAbilities } from '../lua/providers.ts';
import { Sandbox } from '../lua/sandbox.ts';
import { disown } from './disown.ts';
import type { Metrics } from './metrics.ts';
import { FAILURE_KEPT_MS, Scripts } from './scripts.ts';
import { NotSynced, Watches } from './watches.ts';

const WORKERS = 16;
const SCRIPTS = 'scripts';

export interface LoopOptions {
  client: Client;
  namespaces: string[];
  /** The Lua providers of the administrator's. */
  scripts: () => StringMap;
  stagingKey?: () => Promise<Buffer>;
  sandbox: Pick<Sandbox, 'run'>;
  clock: Clock;
  metrics: Metrics;
  log: Logger;
}

export interface ReconciledKind {
  /** What its keys stand for, in one word. The log has each key under this name. */
  name: string;
  /** No pass begins before this. */
  ready?: Promise<unknown>;
  /** Returns when the next pass is due, if no event comes first. One that throws is tried again, later each time. */
  pass(key: string): Promise<number | undefined>;
  /** Sees every change to a watched object, whether or not a pass has read it. */
  notice?(object: KubeObject, when: AddOptions): void;
}

/** One kind's share of the loop. */
export interface Lane {
  wake(key: string, options?: AddOptions): void;
  /** Runs a pure function on the cluster's objects. If it needs something that is not at hand yet, this ends the pass. */
  read<T>(key: string, namespace: string, work: (cluster: Cluster) => T, urgencyOf?: (guess: T) => Urgency): T;
  /** Called when a pass has got to its end. Unless it `goesOn`, what it has read wakes it no more. */
  finish(key: string, goesOn: boolean): void;
}

export class Loop {
  readonly queue: WorkQueue;
  readonly watches: Watches;
  readonly #options: LoopOptions;
  readonly #kinds = new Map<string, ReconciledKind>();
  readonly #scripts: Scripts;
  /** The jobs whose last pass met a failure of the sandbox. A job is a kind's name and one of its keys. */
  readonly #failing = new Set<string>();

  constructor(options: LoopOptions) {
    const { client, namespaces, sandbox, clock, log } = options;
    this.#options = options;
    this.#scripts = new Scripts(
      (call, runOptions) => sandbox.run(call, runOptions),
      (job, urgency) => this.queue.add(job, { urgent: urgency === 'goingBack' }),
    );
    this.queue = new WorkQueue({
      clock,
      workers: WORKERS,
      handle: (job) => this.#pass(job),
      onError: (error, job) => this.#onError(error, job),
    });
    this.watches = new Watches({
      client,
      clock,
      namespaces,
      wake: (job, when) => this.queue.add(job, when),
      onChange: (object, when) => this.#kinds.forEach((kind) => kind.notice?.(object, when)),
      stagingKey: options.stagingKey,
      inspect: (object) => disown(client, object, log),
      log,
    });
  }

  serve(kind: ReconciledKind): Lane {
    this.#kinds.set(kind.name, kind);
    const jobOf = (key: string): string => `${kind.name} ${key}`;
    return {
      wake: (key, options) => this.queue.add(jobOf(key), options),
      read: (key, namespace, work, urgencyOf) => this.#read(jobOf(key), namespace, work, urgencyOf),
      finish: (key, goesOn) => {
        this.#scripts.release(jobOf(key));
        if (!goesOn) this.watches.release(jobOf(key));
        this.watches.dropUnserved();
      },
    };
  }

  scriptsChanged(): void {
    this.watches.changed(SCRIPTS);
  }

  /** Resolves when the running passes have ended. */
  stop(): Promise<void> {
    this.watches.stop();
    return this.queue.stop();
  }

  async #pass(job: string): Promise<number | undefined> {
    const { metrics, clock } = this.#options;
    const [name, key] = partsOf(job);
    const kind = this.#kinds.get(name);
    await kind?.ready;
    const stopTimer = metrics.passSeconds.startTimer();
    try {
      const wakeAtMs = await kind?.pass(key);
      return earliest(wakeAtMs, this.#failing.delete(job) ? clock.nowMs() + FAILURE_KEPT_MS : undefined);
    } catch (error) {
      if (error instanceof NotSynced) return undefined;
      throw error;
    } finally {
      stopTimer();
    }
  }

  #read<T>(job: string, namespace: string, work: (cluster: Cluster) => T, urgencyOf?: (guess: T) => Urgency): T {
    const withScripts = (run: Cluster['runScript']): T => {
      this.#failing.delete(job);
      const runScript: Cluster['runScript'] = (provider, input) => {
        this.watches.depend(job, SCRIPTS);
        const result = run(provider, input);
        if (!result.ok && result.transient) this.#failing.add(job);
        return result;
      };
      const abilitiesOf: AbilitiesOf = (provider) => {
        this.watches.depend(job, SCRIPTS);
        return findAbilities(provider, this.#options.scripts());
      };
      return work({ ...this.watches.view(job, namespace), abilitiesOf, runScript });
    };
    return this.#scripts.read(job, this.#options.scripts, withScripts, urgencyOf);
  }

  #onError(error: unknown, job: string): void {
    const { metrics, log } = this.#options;
    if (error instanceof WriteRefusedError) return;
    const [name, key] = partsOf(job);
    metrics.failedPasses.inc();
    log.warn({ [name]: key, err: error instanceof TypeError ? error : undefined }, `will retry: ${messageOf(error)}`);
  }
}

function partsOf(job: string): [name: string, key: string] {
  const space = job.indexOf(' ');
  return [job.slice(0, space), job.slice(space + 1)];
}
