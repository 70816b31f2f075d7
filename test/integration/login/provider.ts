// A real OIDC provider on loopback. Its form asks for a name and believes it.
import { createPrivateKey, randomUUID } from 'node:crypto';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { vi } from 'vitest';
import { listen } from '../../lab/harness/http.ts';

export const CLIENT = { id: 'sluice', secret: 'a secret with +, % and :' };
const FORM = '<!doctype html><form method="post"><label>Name <input name="name"></label><button>Go on</button></form>';
/** As a large directory gives them. They hardly compress. */
const manyGroups = Array.from({ length: 200 }, () => randomUUID());

/** `issuer` is for servers that reach `handler` by another address than the browser does. */
export async function startProvider({ tls, dashboard, issuer }) {
  const settings = { idTokenSeconds: 3600 };
  const server = createServer(tls, (request, response) => void handler(request, response));
  const url = `https://127.0.0.1:${await listen(server, '127.0.0.1')}`;
  // It warns that it keeps its sessions in memory.
  const warning = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const provider = new Provider(issuer ?? url, {
    clients: [{ client_id: CLIENT.id, client_secret: CLIENT.secret, redirect_uris: [`${dashboard}/login/callback`] }],
    jwks: { keys: [createPrivateKey(tls.key).export({ format: 'jwk' })] },
    cookies: { keys: ['for tests'] },
    claims: { email: ['email', 'email_verified'], groups: ['groups'] },
    conformIdTokenClaims: false,
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    ttl: { IdToken: () => settings.idTokenSeconds, AccessToken: 60, Interaction: 600, Session: 86_400, Grant: 86_400 },
    findAccount: (_context, sub) => ({
      accountId: sub,
      claims: () => ({
        sub,
        email: `${sub}@example.com`,
        email_verified: true,
        groups: sub === 'approver' ? [...manyGroups, 'approvers'] : [],
      }),
    }),
  });
  warning.mockRestore();
  provider.use(async (context, next) => {
    await next();
    if (context.oidc?.route === 'discovery') context.body.authorization_endpoint = `${url}/auth`;
  });
  const ordinary = provider.callback();

  async function handler(request, response) {
    if (!request.url.startsWith('/interaction/')) return ordinary(request, response);
    if (request.method === 'GET') return response.writeHead(200, { 'content-type': 'text/html' }).end(FORM);
    const accountId = new URLSearchParams(await text(request)).get('name');
    if (accountId === 'barred')
      return provider.interactionFinished(request, response, {
        error: 'access_denied',
        error_description: '<b>not assigned</b>',
      });
    const grant = new provider.Grant({ accountId, clientId: CLIENT.id });
    grant.addOIDCScope('openid email groups');
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }
  return { url, settings, handler, close: () => server.close().closeAllConnections() };
}
