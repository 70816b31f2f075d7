/** Delivers notices to the administrator's webhooks, off the path of any release. */
import { createHmac } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Catalog, NotifierSpec, SecretRef } from '../api/catalog.ts';
import type { NoticeEvent } from '../api/spec.ts';
import { requestStatus, withTimeout } from '../checks/http.ts';
import { messageOf } from '../kube/errors.ts';

const MAX_QUEUED = 200;
const MAX_SLACK_MESSAGE_LENGTH = 2000;
const TIMEOUT_SECONDS = 10;
const RETRY_DELAYS_MS = [1000, 2000, 4000, 8000, 16_000, 32_000];

export interface Notice {
  /** The same whenever this notice is sent, so that receivers can drop repeats. */
  id: string;
  event: NoticeEvent;
  namespace: string;
  rollout: string;
  releaseId: string;
  message: string;
  time: string;
}

interface Dependencies {
  catalog: () => Catalog;
  readSecret: (name: string, key: string) => Promise<string>;
  log: { warn(fields: object, message: string): void };
  retryDelaysMs?: number[];
}

interface Failure {
  cause: string;
  retry: boolean;
}

export class Notifier {
  readonly #dependencies: Dependencies;
  /** One for each notifier with work to do, so that notices keep their order and a dead endpoint holds up no other. */
  readonly #queues = new Map<string, Notice[]>();
  readonly #stopped = new AbortController();

  constructor(dependencies: Dependencies) {
    this.#dependencies = dependencies;
    setMaxListeners(0, this.#stopped.signal);
  }

  send(notifierName: string, notice: Notice): void {
    const queue = this.#queues.get(notifierName);
    if (!queue) {
      void this.#drain(notifierName, [notice]);
    } else if (!queue.some(({ id }) => id === notice.id)) {
      queue.push(notice);
      // The first is on its way. Of the rest, the oldest is the least useful.
      const [dropped] = queue.length > MAX_QUEUED ? queue.splice(1, 1) : [];
      if (dropped) this.#warn(notifierName, dropped, `more than ${MAX_QUEUED} notices are waiting`);
    }
  }

  /** Drops whatever has not been delivered. */
  stop(): void {
    this.#stopped.abort();
  }

  async #drain(name: string, queue: Notice[]): Promise<void> {
    const { signal } = this.#stopped;
    this.#queues.set(name, queue);
    for (let notice = queue[0]; notice && !signal.aborted; notice = queue[0]) {
      let failure = await this.#attempt(name, notice);
      for (const delayMs of this.#dependencies.retryDelaysMs ?? RETRY_DELAYS_MS) {
        if (!failure?.retry || !(await sleep(delayMs, true, { signal }).catch(() => false))) break;
        failure = await this.#attempt(name, notice);
      }
      if (failure) this.#warn(name, notice, failure.cause);
      queue.shift();
    }
    this.#queues.delete(name);
  }

  async #attempt(name: string, notice: Notice): Promise<Failure | undefined> {
    try {
      const spec = this.#dependencies.catalog().notifiers[name];
      if (!spec) return { cause: "no such notifier; add it to the chart's notifiers", retry: false };
      const limit = { timeoutSeconds: TIMEOUT_SECONDS, waitingFor: 'the endpoint', signal: this.#stopped.signal };
      return await withTimeout(limit, (signal) => this.#post(spec, notice, signal));
    } catch (error) {
      return { cause: messageOf(error), retry: true };
    }
  }

  async #post(spec: NotifierSpec, notice: Notice, signal: AbortSignal): Promise<Failure | undefined> {
    const read = async ({ secretName, key }: SecretRef): Promise<string> =>
      (await this.#dependencies.readSecret(secretName, key)).trim();
    const url = typeof spec.url === 'string' ? spec.url : await read(spec.url);
    if (!/^https?:/i.test(url) || !URL.canParse(url)) return { cause: 'the Secret holds no HTTP URL', retry: false };
    const body = JSON.stringify(spec.type === 'slack' ? slackMessage(notice) : notice);
    const headers: Record<string, string> = { 'content-type': 'application/json', 'user-agent': 'sluice' };
    if (spec.signingKey) {
      const hmac = createHmac('sha256', await read(spec.signingKey));
      headers['x-sluice-signature'] = `sha256=${hmac.update(body).digest('hex')}`;
    }
    try {
      const { code, ok } = await requestStatus(new URL(url), { method: 'POST', headers, body, signal });
      return ok
        ? undefined
        : { cause: `the endpoint answered ${code}`, retry: code >= 500 || [408, 429].includes(code) };
    } catch (error) {
      // Only the code: the message names the host, and a webhook's URL is its password.
      return {
        cause: `cannot reach the endpoint (${(error as NodeJS.ErrnoException).code ?? 'no code'})`,
        retry: true,
      };
    }
  }

  #warn(notifier: string, { event, namespace, rollout }: Notice, cause: string): void {
    this.#dependencies.log.warn({ notifier, event, namespace, rollout, cause }, 'notice not delivered');
  }
}

function slackMessage({ event, namespace, rollout, releaseId, message }: Notice): object {
  const text = `${event}: ${namespace}/${rollout}, release ${releaseId}\n${message.slice(0, MAX_SLACK_MESSAGE_LENGTH)}`
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    // Slack's imitators take a bare @channel as a mention, unless a zero-width space breaks it.
    .replaceAll('@', '@\u200b');
  return { text, mrkdwn: false, unfurl_links: false, unfurl_media: false };
}
