/** The request for a notice, with the signature that its script describes. */
import { createHmac } from 'node:crypto';
import type { NoticeRequest } from '../api/exchange.ts';
import { loginOf } from '../checks/http.ts';

export function signedRequest(
  address: string,
  { body, query = {}, signature }: NoticeRequest,
  signingKey: string | undefined,
): { url: URL; headers: Record<string, string>; body: string; signature?: string } {
  const url = new URL(address);
  const request = {
    url,
    headers: { 'content-type': 'application/json', 'user-agent': 'sluice', ...loginOf(url) },
    body: JSON.stringify(body),
  };
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  if (!signature || signingKey === undefined) return request;
  // In one go, so that a message which has such words in it stays as it is.
  const filled = (text: string): string =>
    text.replace(/\{(key|body)\}/g, (_, what) => (what === 'key' ? signingKey : request.body));
  const value =
    signature.prefix +
    createHmac('sha256', filled(signature.key)).update(filled(signature.message)).digest(signature.encoding);
  const signed = { ...request, signature: value };
  if (signature.in === 'header') return { ...signed, headers: { ...request.headers, [signature.name]: value } };
  if (signature.in === 'body') return { ...signed, body: JSON.stringify({ ...body, [signature.name]: value }) };
  url.searchParams.set(signature.name, value);
  return signed;
}
