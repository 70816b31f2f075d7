import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

interface Seen {
  url?: string;
  headers: http.IncomingHttpHeaders;
  body: string;
}

/** A loopback server for one test. It records each request, and stays silent unless `answer` replies. */
export async function serve(answer: (reply: http.ServerResponse, request: Seen) => unknown, tls?: https.ServerOptions) {
  const requests: Seen[] = [];
  const handle = async (request: http.IncomingMessage, reply: http.ServerResponse) => {
    const seen = { url: request.url, headers: request.headers, body: await text(request) };
    requests.push(seen);
    answer(reply, seen);
  };
  const server = tls ? https.createServer(tls, handle) : http.createServer(handle);
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  const { port } = server.address() as AddressInfo;
  return { url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}`, port, requests, close };
}
