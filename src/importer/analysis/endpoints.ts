/** The providers whose address and login are in the template: Prometheus, and any web endpoint. */
import type { MetricSource, SecretRef } from '../../api/catalog.ts';
import { digest } from '../../api/json.ts';
import { namesSecret, secretIn } from './arguments.ts';
import { stepsIn, type Place } from './conditions.ts';
import {
  copyOfSecret,
  everySeries,
  timeoutOf,
  UNKNOWN,
  UNKNOWN_URL,
  type ProviderContext,
  type Query,
} from './query.ts';
import type { Providers } from './template.ts';

/** Of a header or a parameter. One that is taken for a credential wrongly only costs a Secret. */
const CREDENTIAL_NAME = /auth|cookie|token|key|secret|pass|pwd|credential|sig|session|jwt/i;

type Endpoint = Providers['prometheus' | 'web'];

export function prometheusQuery(provider: Providers['prometheus'], context: ProviderContext): Query {
  const { address, query, timeout } = provider;
  const { settings, needs } = connectionTo(address || UNKNOWN_URL, provider, context);
  return {
    source: { type: 'prometheus', timeoutSeconds: timeoutOf(timeout, context), ...settings },
    query,
    needs: address ? needs : ["its url, from ARGO_ROLLOUTS_PROMETHEUS_ADDRESS on Argo's controller", ...needs],
    selectionOf: everySeries,
  };
}

export function webQuery(provider: Providers['web'], context: ProviderContext): Query | undefined {
  const { report, at } = context;
  const { url, method = 'GET', jsonPath = '{$}' } = provider;
  const [, origin = url, path = ''] = /^((?:\w+:\/\/)?[^/?]*)(.*)$/s.exec(url.trim()) ?? [];
  const base = stepsIn(
    jsonPath
      .trim()
      .replace(/^\{\s*\$?(.*?)\s*\}$/, '$1')
      .replace(/\.([\w-]+)/g, "['$1']")
      .replace(/^\.$/, ''),
  );
  if (!base)
    return report.lacks(
      [...at, 'jsonPath'],
      'Sluice selects by names, indexes and [*], without filters; write it like {$.data[0].rate}',
    );
  const { settings, needs } = connectionTo(origin, provider, context);
  const source = { timeoutSeconds: timeoutOf(provider.timeoutSeconds, context), ...settings };
  if (method === 'GET') {
    const selectionOf = (place: Place): { select: string } => ({ select: asJsonPath([...base, ...place]) });
    // A query may not be empty, and this one adds nothing to the address.
    return { needs, source: { ...source, type: 'json' }, query: path || '?', selectionOf };
  }
  const [, prefix, index] = /^(.*)\/([^/?]+)\/_search$/.exec(path) ?? [];
  const body = provider.jsonBody === undefined ? provider.body : JSON.stringify(provider.jsonBody);
  if (index === undefined || body === undefined) {
    const remedy = 'use a webhook check, which posts the release, or a job check that makes this request';
    return report.lacks(
      [...at, 'method'],
      `a metric is read with GET, or with a POST to Elasticsearch's /INDEX/_search; ${remedy}`,
    );
  }
  return {
    needs,
    source: { ...source, type: 'elasticsearch', url: `${source.url}${prefix}`, options: { index } },
    query: body,
    selectionOf: (place) => ({ select: [...base, ...place].join('.') }),
  };
}

export function hasCredential({ username, password, searchParams }: URL): boolean {
  return Boolean(username || password) || [...searchParams.keys()].some((name) => CREDENTIAL_NAME.test(name));
}

function asJsonPath(place: Place): string {
  const steps = place.map((step) => {
    if (typeof step === 'number' || step === '*') return `[${step}]`;
    return /^[\w-]+$/.test(step) ? `.${step}` : `['${step}']`;
  });
  return `$${steps.join('')}`;
}

/** No credential is printed. One that is written out, or made of a Secret and other text, must go into a new Secret. */
function connectionTo(
  address: string,
  { headers = [], authentication }: Endpoint,
  { args, rollout: { metadata } }: ProviderContext,
): { settings: Omit<MetricSource, 'type'>; needs: string[] } {
  const needs: string[] = [];
  const asText = (value: string, field: string, blank: string): string => {
    const secret = secretIn(value, args);
    if (secret)
      needs.push(
        `its ${field}, from ${secret.key} in Secret ${[metadata.namespace, secret.secretName].filter(Boolean).join('/')}`,
      );
    return secret ? blank : value;
  };
  const asSecret = (value: string, key: string, meaning: string): SecretRef => {
    const own = secretIn(value, args);
    const copy = own && copyOfSecret(own.secretName, metadata.namespace);
    const secretName = copy?.secretName ?? `login-${digest([address, metadata.namespace, metadata.name], 6)}`;
    needs.push(copy?.need ?? `${meaning}, as the key ${key} of a new Secret ${secretName} in Sluice's namespace`);
    return { secretName, key: own?.key ?? key };
  };
  const settings: Omit<MetricSource, 'type'> = { url: asText(address, 'url', UNKNOWN_URL) };
  for (const { key: name, value } of headers) {
    const [, token] = (name.toLowerCase() === 'authorization' && /^Bearer (.*)$/is.exec(value)) || [];
    const isCredential = CREDENTIAL_NAME.test(name) || namesSecret(value, args);
    if (token !== undefined) settings.bearerToken = asSecret(token, 'token', 'the bearer token');
    else {
      const written = isCredential
        ? asSecret(value, name.toLowerCase(), `the whole value of the header ${name}`)
        : value;
      settings.headers = { ...settings.headers, [name]: written };
    }
  }
  const { username, password } = authentication?.basicAuth ?? {};
  if (username && password) {
    settings.basicAuth = {
      username: asText(username, 'username', UNKNOWN),
      password: asSecret(password, 'password', 'the password'),
    };
  }
  return { settings, needs };
}
