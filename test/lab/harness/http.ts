import { type Agent, type IncomingHttpHeaders, type IncomingMessage, request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import type { AddressInfo, Server } from 'node:net';
import { text } from 'node:stream/consumers';

export interface HttpOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  timeoutMs?: number;
}

export interface HttpAnswer {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

/** One request. Unlike `fetch` it can set Host, and like a kubelet's probe it accepts any certificate. */
export async function httpRequest(url: string, options: HttpOptions = {}, agent?: Agent): Promise<HttpAnswer> {
  const { method, headers, body, timeoutMs = 10_000 } = options;
  const request = url.startsWith('https:') ? tlsRequest : plainRequest;
  const settings = {
    method,
    headers,
    agent: agent ?? false,
    timeout: timeoutMs,
    rejectUnauthorized: false,
    maxHeaderSize: 1 << 16,
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const outgoing = request(url, settings, resolve).on('error', reject);
    outgoing.on('timeout', () => outgoing.destroy(new Error(`no answer in ${timeoutMs} ms`))).end(body);
  });
  return { status: response.statusCode!, headers: response.headers, body: await text(response) };
}

/** Returns the port, which is a free one when 0 is asked for. */
export function listen(server: Server, host: string, port = 0): Promise<number> {
  return new Promise((resolve, reject) => {
    server.once('error', reject).listen(port, host, () => resolve((server.address() as AddressInfo).port));
  });
}
