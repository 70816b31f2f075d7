/** The OIDC provider: the authorization code flow, with PKCE. What comes of it is the person's ID token. */
import { readFile } from 'node:fs/promises';
import { rootCertificates } from 'node:tls';
import { LRUCache } from 'lru-cache';
import * as oidc from 'openid-client';
import { EnvHttpProxyAgent, fetch } from 'undici';
import { messageOf } from '../../kube/errors.ts';
import { Problem } from './problem.ts';
import type { Attempt } from './sessions.ts';
import type { OidcSettings } from './settings.ts';

export const CALLBACK_PATH = '/login/callback';
const TIMEOUT_SECONDS = 10;
/** After this the provider's endpoints, the client's secret and the CA are read again. */
const CONFIGURATION_KEPT_MS = 60_000;

export function newAttempt(place: string, renews?: Attempt['renews']): Attempt {
  const secrets = { state: oidc.randomState(), nonce: oidc.randomNonce(), verifier: oidc.randomPKCECodeVerifier() };
  return { ...secrets, place, renews, startedAtMs: Date.now() };
}

export class Provider {
  readonly host: string;
  readonly #settings: OidcSettings;
  readonly #callback: URL;
  /** Not read at the start, so that a provider that is down keeps nobody from signing in with a token. */
  readonly #configurations = new LRUCache<string, oidc.Configuration>({
    max: 1,
    ttl: CONFIGURATION_KEPT_MS,
    fetchMethod: () => this.#discover(),
  });

  constructor(settings: OidcSettings, dashboard: URL) {
    this.host = settings.issuer.host;
    this.#settings = settings;
    this.#callback = new URL(CALLBACK_PATH, dashboard);
  }

  async urlFor({ state, nonce, verifier, renews }: Attempt): Promise<URL> {
    return oidc.buildAuthorizationUrl(await this.#configuration(), {
      redirect_uri: this.#callback.href,
      scope: [...new Set(['openid', ...this.#settings.scopes])].join(' '),
      state,
      nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      ...(renews && { prompt: 'none' }),
    });
  }

  /** `query` is that of the request with which the provider has sent the person back. */
  async idTokenOf({ state, nonce, verifier }: Attempt, query: string): Promise<string> {
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier, idTokenExpected: true };
    const configuration = await this.#configuration();
    try {
      const tokens = await oidc.authorizationCodeGrant(configuration, new URL(query, this.#callback), checks);
      return tokens.id_token ?? '';
    } catch (error) {
      const wasRefused = error instanceof oidc.AuthorizationResponseError;
      const remedy = wasRefused ? 'ask for access to' : 'have the administrator check the ID and the secret of';
      throw new Problem(
        wasRefused ? 403 : 502,
        `${this.host} did not sign you in: ${causeOf(error)}. Try again, or ${remedy} its client ${this.#settings.clientId}.`,
      );
    }
  }

  #configuration(): Promise<oidc.Configuration> {
    return this.#configurations.forceFetch(this.host).catch((error: unknown) => {
      throw new Problem(
        502,
        `The dashboard cannot use the provider at ${this.#settings.issuer.href} (${causeOf(error)}). ` +
          'Try again, or have the administrator check dashboard.oidc in the chart’s values.',
      );
    });
  }

  async #discover(): Promise<oidc.Configuration> {
    const { issuer, clientId, clientSecretFile, caFile } = this.#settings;
    const secret = clientSecretFile && (await readFile(clientSecretFile, 'utf8')).trim();
    const ca = caFile ? [...rootCertificates, await readFile(caFile, 'utf8')] : undefined;
    // Sign-ins are rare, so no connection is kept.
    const dispatcher = new EnvHttpProxyAgent({ connect: { ca }, requestTls: { ca }, pipelining: 0 });
    return oidc.discovery(issuer, clientId, undefined, secret ? withSecret(secret) : oidc.None(), {
      timeout: TIMEOUT_SECONDS,
      [oidc.customFetch]: (url, options) => fetch(url, { ...options, dispatcher }) as Promise<Response>,
    });
  }
}

/** In the body where the provider takes it there, since providers disagree on how to escape it in a header. */
function withSecret(secret: string): oidc.ClientAuth {
  return (server, ...request) => {
    const takesBody = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    return (takesBody ? oidc.ClientSecretPost : oidc.ClientSecretBasic)(secret)(server, ...request);
  };
}

function causeOf(error: unknown): string {
  if (error instanceof oidc.AuthorizationResponseError || error instanceof oidc.ResponseBodyError)
    return error.error_description ? `${error.error} (${error.error_description})` : error.error;
  if (error instanceof oidc.WWWAuthenticateChallengeError) return 'it does not accept the client';
  const { cause } = error as Error;
  if (cause instanceof Response) return `it answered with HTTP ${cause.status}`;
  return cause instanceof Error ? causeOf(cause) : messageOf(error);
}
