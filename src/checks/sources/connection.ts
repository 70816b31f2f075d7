/** The login and the address that every type of source shares. */
import { createHmac } from 'node:crypto';
import type { MetricSource } from '../../api/catalog.ts';
import { SIGNATURE_HEADER } from '../../api/keys.ts';
import { Credentials, type ReadSecret } from '../credentials.ts';
import { basicLogin, loginOf, requestText } from '../http.ts';
import type { Connection, SourceRequest } from '../source.ts';

export async function connect(
  source: MetricSource,
  readSecret: ReadSecret,
  signal: AbortSignal,
): Promise<Connection['send']> {
  const credentials = new Credentials(readSecret);
  const own = loginOf(new URL(source.url));
  for (const [name, value] of Object.entries(source.headers ?? {})) {
    own[name.toLowerCase()] = typeof value === 'string' ? value : await credentials.read(value);
  }
  const { bearerToken, basicAuth } = source;
  if (bearerToken) own.authorization = `Bearer ${await credentials.read(bearerToken)}`;
  if (basicAuth) own.authorization = basicLogin(basicAuth.username, await credentials.read(basicAuth.password));
  credentials.addLogins([...Object.entries(own), ...new URL(source.url).searchParams]);
  const ca = source.ca && (await readSecret(source.ca.secretName, source.ca.key)).trim();
  const signingKey = source.signingKey && (await credentials.read(source.signingKey));

  return async (request) => {
    const { method, body, isSigned } = request;
    // Another Host would take the login to another server behind the same address.
    const asked = Object.entries(request.headers ?? {})
      .map(([name, value]) => [name.toLowerCase(), value])
      .filter(([name]) => name !== 'host');
    const signature =
      isSigned &&
      signingKey &&
      `sha256=${createHmac('sha256', signingKey)
        .update(body ?? '')
        .digest('hex')}`;
    const headers = {
      'user-agent': 'sluice',
      ...Object.fromEntries(asked),
      ...own,
      ...(signature && { [SIGNATURE_HEADER]: signature }),
    };
    const reply = await requestText(addressOf(source.url, request), { method, headers, body, ca, signal });
    return credentials.hiddenIn(reply);
  };
}

/** The host is never parsed from what a Rollout or a script gives. */
export function addressOf(base: string, { path, query = {} }: Pick<SourceRequest, 'path' | 'query'>): URL {
  const url = new URL(base);
  const [, own = '', search] = /^([^?]*)(?:\?(.*))?$/s.exec(path) ?? [];
  const climbs = /(^|[/\\;]|%2f|%5c)(\.|%2e){2}($|[/\\;]|%2f|%5c|%3b)/i.test(own.replace(/[\t\n\r]/g, ''));
  if (climbs) throw new Error("the path leads out of the source's url; write it without ..");
  if (own) url.pathname = `${url.pathname.replace(/\/+$/, '')}/${own.replace(/^\/+/, '')}`;
  const fixed = [...url.searchParams.keys()];
  for (const [name, value] of [...new URLSearchParams(search), ...Object.entries(query)]) {
    if (!fixed.includes(name)) url.searchParams.append(name, value);
  }
  return url;
}
