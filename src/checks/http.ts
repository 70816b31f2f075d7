/** One HTTP request to somebody else's server. Redirects are not followed, so credentials go nowhere else. */
import { setMaxListeners } from 'node:events';
import http from 'node:http';
import { unescape } from 'node:querystring';

const MAX_REPLY_MIB = 1;
/** These are about one connection, and undici refuses them. */
const HOP_BY_HOP = ['connection', 'keep-alive', 'transfer-encoding', 'upgrade', 'expect'];

export interface HttpRequest {
  method?: 'GET' | 'POST';
  headers?: Record<string, string>;
  body?: string;
  ca?: string;
  signal: AbortSignal;
}

export interface HttpReply {
  code: number;
  headers: Record<string, string>;
  body: string;
}

/** It goes through the proxy that HTTP_PROXY, HTTPS_PROXY and NO_PROXY name. */
export async function requestText(url: URL, { ca, headers = {}, ...options }: HttpRequest): Promise<HttpReply> {
  // Most commands that load this file never send a request.
  const { EnvHttpProxyAgent, request } = await import('undici');
  // No kept connections: one that the server has just closed would count as an error.
  const dispatcher = new EnvHttpProxyAgent({ connect: { ca }, requestTls: { ca } });
  try {
    const sent = Object.entries(headers).filter(([name]) => !HOP_BY_HOP.includes(name.toLowerCase()));
    const reply = await request(url, { ...options, headers: Object.fromEntries(sent), dispatcher });
    const received = Object.entries(reply.headers).map(([name, value]) => [name, String(value)]);
    return { code: reply.statusCode, headers: Object.fromEntries(received), body: await textWithinLimit(reply.body) };
  } finally {
    await dispatcher.destroy();
  }
}

export function basicLogin(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** The header for a `user:password@` in a URL, which undici would drop. */
export function loginOf({ username, password }: URL): Record<string, string> {
  return username || password ? { authorization: basicLogin(unescape(username), unescape(password)) } : {};
}

async function textWithinLimit(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_MIB * 2 ** 20) throw new Error(`the reply is over ${MAX_REPLY_MIB} MiB; ask for less`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** Straight to a pod, with no proxy, and without waiting for the body. undici would refuse an unasked `100 Continue`. */
export function probe(url: URL, signal: AbortSignal): Promise<{ code: number; ok: boolean }> {
  return new Promise((resolve, reject) => {
    const options = { headers: { 'user-agent': 'sluice-check' }, signal, agent: false };
    const outgoing = http.get(url, options, (reply) => {
      reply.destroy();
      resolve({ code: reply.statusCode ?? 0, ok: isSuccess(reply.statusCode ?? 0) });
    });
    outgoing.on('error', reject);
  });
}

export function isSuccess(code: number): boolean {
  return code >= 200 && code < 300;
}

/** Ends at the timeout or the outer signal, even where `work` cannot be interrupted. */
export async function withTimeout<T>(
  { timeoutSeconds, waitingFor, signal }: { timeoutSeconds: number; waitingFor: string; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const inner = new AbortController();
  // Requests that run side by side each listen.
  setMaxListeners(0, inner.signal);
  const aborted = new Promise<never>((_, reject) => {
    inner.signal.addEventListener('abort', () => reject(inner.signal.reason));
  });
  const cancel = (): void => inner.abort(signal.reason);
  const timeout = new Error(`${waitingFor} did not answer within ${timeoutSeconds} s`);
  const timer = setTimeout(() => inner.abort(timeout), timeoutSeconds * 1000);
  signal.addEventListener('abort', cancel);
  try {
    return await Promise.race([aborted, work(inner.signal)]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', cancel);
    inner.abort();
  }
}
