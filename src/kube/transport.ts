import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { urlToHttpOptions } from 'node:url';
import { ApiError, errorFromStatus, WriteRefusedError } from './errors.ts';
import type { Access, Credentials } from './kubeconfig.ts';
import { discardUnsent, ResettableAgent } from './sockets.ts';

const CREDENTIALS_MAX_AGE_MS = 10_000;
/** Well within the second or more between a leader's deadline and the end of its lease. */
const GUARD_EVERY_MS = 200;

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  body?: object;
  /** Covers every attempt, and the reading of the answer. A login that comes first is not counted. */
  timeoutMs: number;
  signal?: AbortSignal;
  mayWrite?: () => boolean;
}

/** HTTP to one API server: credentials, deadlines, Retry-After and warnings. */
export class Transport {
  readonly #readCredentials: Access['credentials'];
  readonly #server: URL;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #onWarning: ((warning: string) => void) | undefined;
  #credentials: { options: Credentials; readAgainAtMs: number } | undefined;

  constructor({ server, credentials }: Access, onWarning?: (warning: string) => void) {
    this.#readCredentials = credentials;
    this.#server = server;
    this.#onWarning = onWarning;
    this.#protocol = server.protocol === 'http:' ? http : https;
    // No cap on sockets, so a lease renewal or an admission lookup never waits behind other requests.
    this.#agent = new (this.#protocol === http ? http.Agent : ResettableAgent)({ keepAlive: true, maxFreeSockets: 32 });
  }

  /** Sends the call, and gives a successful response to `read`. */
  async send<T>(call: Call, read: (response: http.IncomingMessage) => Promise<T>): Promise<T> {
    // A person may take minutes over a credential plugin's login.
    const credentials = await this.#currentCredentials();
    const deadlineMs = performance.now() + call.timeoutMs;
    const abort = new AbortController();
    const cancel = (): void => abort.abort();
    const timer = setTimeout(cancel, call.timeoutMs);
    const guard =
      call.mayWrite && call.method !== 'GET'
        ? setInterval(() => isBarred(call) && cancel(), GUARD_EVERY_MS)
        : undefined;
    call.signal?.addEventListener('abort', cancel);
    try {
      for (;;) {
        call.signal?.throwIfAborted();
        const response = await this.#attempt(call, credentials, abort.signal);
        this.#reportWarnings(response);
        const code = response.statusCode ?? 0;
        if (code >= 200 && code < 300) return await read(response);
        if (code === 401) this.#forget(credentials);
        const error = errorFromBody(code, await text(response));
        const waitMs = Math.max(Number(response.headers['retry-after']) * 1000, 100);
        if (waitMs) error.retryAfterMs = waitMs;
        // Only a 429 proves that a write was not carried out.
        const repeatable = code === 429 || (code >= 500 && call.method === 'GET');
        if (!repeatable || !waitMs || performance.now() + waitMs >= deadlineMs) throw error;
        await sleep(waitMs, undefined, { signal: abort.signal });
      }
    } catch (error) {
      throw call.signal?.aborted ? error : this.#failureOf(call, error, abort.signal.aborted);
    } finally {
      clearTimeout(timer);
      clearInterval(guard);
      call.signal?.removeEventListener('abort', cancel);
    }
  }

  /** `gaveUp` says that the call ran out of time, or lost its right to write. */
  #failureOf(call: Call, error: unknown, gaveUp: boolean): unknown {
    if (!gaveUp)
      return (error as NodeJS.ErrnoException).code === 'ECONNRESET' ? this.#unreachable('connection lost') : error;
    if (isBarred(call)) return new WriteRefusedError();
    // Whatever silenced this connection has probably silenced the idle ones too.
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
    return this.#unreachable(`no answer within ${call.timeoutMs / 1000} s`);
  }

  async #attempt(call: Call, credentials: Credentials, signal: AbortSignal): Promise<http.IncomingMessage> {
    if (isBarred(call)) throw new WriteRefusedError();
    const body = call.body && JSON.stringify(call.body);
    const bodyHeaders = body && {
      'content-type': call.method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
      'content-length': Buffer.byteLength(body),
    };
    const withdraw = (): void => discardUnsent(request.socket);
    // Ahead of the request's own listener, which would close the connection.
    if (call.method !== 'GET') signal.addEventListener('abort', withdraw);
    const request = this.#protocol.request({
      ...urlToHttpOptions(this.#server),
      ...credentials,
      method: call.method,
      path: this.#server.pathname.replace(/\/$/, '') + call.path,
      headers: Object.assign({ accept: 'application/json', 'user-agent': 'sluice' }, credentials.headers, bodyHeaders),
      signal,
    });
    try {
      return await new Promise((resolve, reject) => request.on('response', resolve).on('error', reject).end(body));
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      // The server may close an idle connection just as it is reused.
      if (request.reusedSocket && code === 'ECONNRESET' && call.method === 'GET')
        return this.#attempt(call, credentials, signal);
      throw this.#unreachable(message || String(code));
    } finally {
      signal.removeEventListener('abort', withdraw);
    }
  }

  async #currentCredentials(): Promise<Credentials> {
    const { options: kept, readAgainAtMs = 0 } = this.#credentials ?? {};
    if (kept && performance.now() < readAgainAtMs && Date.now() < (kept.expiresAtMs ?? Infinity)) return kept;
    const options = await this.#readCredentials();
    options.agent ??= this.#agent;
    this.#credentials = { options, readAgainAtMs: performance.now() + CREDENTIALS_MAX_AGE_MS };
    return options;
  }

  #forget(refused: Credentials): void {
    refused.onRefused?.();
    this.#credentials = undefined;
  }

  #reportWarnings(response: http.IncomingMessage): void {
    for (const [, quoted = ''] of response.headers.warning?.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g) ?? []) {
      // Node reads headers as Latin-1, and Kubernetes writes UTF-8.
      this.#onWarning?.(Buffer.from(quoted.replace(/\\(.)/g, '$1'), 'latin1').toString());
    }
  }

  #unreachable(cause: string): Error {
    return new Error(`cannot reach the API server at ${this.#server.origin} (${cause}); check that the cluster is up`);
  }
}

function isBarred({ method, mayWrite }: Call): boolean {
  return method !== 'GET' && mayWrite?.() === false;
}

function errorFromBody(code: number, body: string): ApiError {
  try {
    return errorFromStatus({ ...JSON.parse(body), code });
  } catch {
    return errorFromStatus({ code, message: body.trim().slice(0, 200) });
  }
}
