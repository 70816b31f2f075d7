/** Delivers notices to the administrator's webhooks, off the path of any release. */
import { setMaxListeners } from 'node:events';
import pRetry from 'p-retry';
import type { Catalog, NotifierSpec } from '../api/catalog.ts';
import { answerOf, noticeRequestSchema, noticeResultSchema } from '../api/exchange.ts';
import { describeRecord } from '../api/rollout.ts';
import type { NoticeEvent } from '../api/spec.ts';
import type { Summary } from '../api/status.ts';
import { Credentials } from '../checks/credentials.ts';
import { isSuccess, requestText, withTimeout } from '../checks/http.ts';
import type { CheckWorld } from '../checks/measure.ts';
import { messageOf } from '../kube/errors.ts';
import { signedRequest } from './signing.ts';

const MAX_QUEUED = 200;
/** A release's id is the user's text, and a link must leave room for the message. */
const LONGEST_ID_IN_LINK = 256;
const TIMEOUT_SECONDS = 10;
/** Each wait is twice the last. */
const RETRIES = { retries: 6, minTimeout: 1000 };

export interface Notice extends Pick<Summary, 'authors' | 'policy' | 'decisions'> {
  /** The same whenever this notice is sent, so that receivers can drop repeats. */
  id: string;
  event: NoticeEvent;
  namespace: string;
  rollout: string;
  releaseId: string;
  message: string;
  time: string;
  /** The release's page, if there is a shared dashboard. */
  url?: string;
}

interface Delivery {
  notice: Notice;
  onDone: () => void;
}

/** Another attempt would end in the same way. */
class Hopeless extends Error {}

interface Dependencies extends Pick<CheckWorld, 'readSecret' | 'scriptOf' | 'runScript'> {
  catalog: () => Catalog;
  log: { warn(fields: object, message: string): void };
  retries?: typeof RETRIES;
}

export class Notifier {
  readonly #dependencies: Dependencies;
  /** One for each notifier with work to do, so that notices keep their order and a dead endpoint holds up no other. */
  readonly #queues = new Map<string, Delivery[]>();
  readonly #stopped = new AbortController();

  constructor(dependencies: Dependencies) {
    this.#dependencies = dependencies;
    setMaxListeners(0, this.#stopped.signal);
  }

  /** `onDone` is called once the notice is delivered, or never can be. Any other must be sent again later. */
  send(notifierName: string, notice: Notice, onDone = (): void => {}): void {
    const queue = this.#queues.get(notifierName);
    if (!queue) {
      void this.#drain(notifierName, [{ notice, onDone }]);
    } else if (!queue.some((each) => each.notice.id === notice.id)) {
      if (queue.length < MAX_QUEUED) queue.push({ notice, onDone });
      else this.#warn(notifierName, notice, `${MAX_QUEUED} notices are waiting`);
    }
  }

  /** Whatever has not been delivered is left to the next leader. */
  stop(): void {
    this.#stopped.abort();
  }

  async #drain(name: string, queue: Delivery[]): Promise<void> {
    const { signal } = this.#stopped;
    this.#queues.set(name, queue);
    while (queue[0] && !signal.aborted) {
      const [{ notice, onDone }] = queue;
      const options = {
        ...(this.#dependencies.retries ?? RETRIES),
        signal,
        shouldRetry: ({ error }: { error: Error }) => !(error instanceof Hopeless),
      };
      const isFinal = await pRetry(() => this.#attempt(name, notice), options).then(
        () => true,
        (error: unknown) => {
          this.#warn(name, notice, messageOf(error));
          return error instanceof Hopeless;
        },
      );
      queue.shift();
      if (isFinal && !signal.aborted) onDone();
    }
    this.#queues.delete(name);
  }

  #attempt(name: string, notice: Notice): Promise<void> {
    const { notifiers, dashboardUrl } = this.#dependencies.catalog();
    const spec = notifiers[name];
    if (!spec) throw new Hopeless("no such notifier; add it to the chart's notifiers");
    const limit = { timeoutSeconds: TIMEOUT_SECONDS, waitingFor: 'the endpoint', signal: this.#stopped.signal };
    const linked = dashboardUrl ? { ...notice, url: pageOf(dashboardUrl, notice) } : notice;
    return withTimeout(limit, (signal) => this.#post(spec, linked, signal));
  }

  async #post(spec: NotifierSpec, notice: Notice, signal: AbortSignal): Promise<void> {
    const { readSecret, scriptOf, runScript } = this.#dependencies;
    const credentials = new Credentials(readSecret);
    const [address, key, ca] = await Promise.all([
      typeof spec.url === 'string' ? spec.url : credentials.read(spec.url),
      spec.signingKey && credentials.read(spec.signingKey),
      spec.ca && readSecret(spec.ca.secretName, spec.ca.key),
    ]);
    if (!/^https?:/i.test(address) || !URL.canParse(address)) throw new Hopeless('the Secret holds no HTTP URL');
    const script = scriptOf(spec.type);
    const input = {
      notice,
      record: describeRecord(notice),
      now: Math.floor(Date.now() / 1000),
      signed: key !== undefined,
    };
    const {
      url,
      signature = '',
      ...request
    } = signedRequest(address, answerOf(script, await runScript({ script, input }, signal), noticeRequestSchema), key);
    credentials.addWebhook(new URL(address));
    credentials.addLogins(Object.entries(request.headers));
    // Some services sign only the time, so a signature opens the door for any message.
    credentials.add(signature);
    const reply = await requestText(url, { ...request, method: 'POST', ca: ca?.trim(), signal }).catch(
      (error: NodeJS.ErrnoException) => {
        // Only the code: the message names the host, and a webhook's URL is its password.
        throw new Error(`cannot reach the endpoint (${error.code ?? 'no code'})`);
      },
    );
    const { code, body } = credentials.hiddenIn(reply);
    const answered = `the endpoint answered ${code}`;
    if (code >= 500 || [408, 429].includes(code)) throw new Error(answered);
    // The script reads a refusal too, since some services throttle with a 400.
    const result = await runScript({ script, input: { ...input, reply: { code, body } } }, signal);
    const { retry, refused } = answerOf(script, result, noticeResultSchema);
    if (retry ?? refused) throw retry ? new Error(retry) : new Hopeless(refused);
    if (!isSuccess(code)) throw new Hopeless(answered);
  }

  #warn(notifier: string, { event, namespace, rollout }: Notice, cause: string): void {
    this.#dependencies.log.warn({ notifier, event, namespace, rollout, cause }, 'notice not delivered');
  }
}

function pageOf(dashboardUrl: string, { namespace, rollout, releaseId }: Notice): string {
  const latest = `${dashboardUrl}/?rollout=${namespace}/${rollout}`;
  const release = new URLSearchParams({ release: releaseId }).toString();
  return release.length <= LONGEST_ID_IN_LINK ? `${latest}&${release}` : latest;
}
