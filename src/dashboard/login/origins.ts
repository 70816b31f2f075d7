/** Which requests are the dashboard's own, and where a person may be sent after signing in. */
import type { IncomingHttpHeaders } from 'node:http';

/** It waits in a cookie while the person is at the provider. */
const LONGEST_PLACE = 2000;

export function isLoopback({ hostname }: URL): boolean {
  return ['localhost', '127.0.0.1', '[::1]'].includes(hostname);
}

/** The Host header is believed only for loopback, since a proxy may have changed it, or dropped the TLS. */
export function ownOrigin(url: URL | undefined, { host }: IncomingHttpHeaders): string | undefined {
  if (url) return url.origin;
  const asked = URL.canParse(`http://${host}`) ? new URL(`http://${host}`) : undefined;
  return asked && isLoopback(asked) ? asked.origin : undefined;
}

/** Another site may link to the dashboard, and do nothing else. SameSite alone would trust a neighbouring subdomain. */
export function isForeign(method: string, headers: IncomingHttpHeaders, own: string): boolean {
  const { origin, 'sec-fetch-site': site = 'none', 'sec-fetch-dest': destination } = headers;
  if (method !== 'GET' && method !== 'HEAD') return origin !== own;
  if (destination === 'document') return false;
  return (origin ?? own) !== own || !['none', 'same-origin'].includes(site);
}

/** The page has one path, and its place is in the query. Keeping only that leaves no way to another site. */
export function placeOf(next: unknown): string {
  if (typeof next !== 'string' || !next.startsWith('/?')) return '/';
  const place = `/${new URL(next, 'http://dashboard').search}`;
  return place.length <= LONGEST_PLACE ? place : '/';
}
