/** The credentials of one request, kept so that a script gets none of them in a reply that repeats them. */
import { unescape } from 'node:querystring';
import type { SecretRef } from '../api/catalog.ts';
import { withoutSecrets } from './hiding.ts';
import type { HttpReply } from './http.ts';

/** A header or a parameter with such a name is a login, even if the chart's values spell it out. */
const LOGIN_NAME = /auth|key|token|secret|pass|cookie|sig/i;
/** A part of a webhook's path such as `services` or `messages`, which a reply may well use as a field's name. */
const PLAIN_WORD = /^[a-z]{1,12}$/;

export type ReadSecret = (name: string, key: string) => Promise<string>;

export class Credentials {
  readonly #readSecret: ReadSecret;
  readonly #secrets = new Set<string>();

  constructor(readSecret: ReadSecret) {
    this.#readSecret = readSecret;
  }

  async read({ secretName, key }: SecretRef): Promise<string> {
    const secret = (await this.#readSecret(secretName, key)).trim();
    this.add(secret);
    return secret;
  }

  /** A server may also repeat a part alone: the token after `Bearer`, one cookie's value, or the password in a Basic login. */
  add(secret: string): void {
    const [, encoded = ''] = /^Basic\s+(\S+)$/i.exec(secret) ?? [];
    const password = Buffer.from(encoded, 'base64')
      .toString()
      .replace(/^[^:]*:/, '');
    const afterScheme = secret.replace(/^\S+\s+/, '');
    const values = [...secret.matchAll(/\w="?([^\s";,]+)/g)].map(([, value = '']) => value);
    for (const part of [secret, afterScheme, password, ...values]) this.#secrets.add(part);
  }

  /** Adds the logins among a request's headers or parameters. */
  addLogins(fields: Iterable<[string, string]>): void {
    for (const [name, value] of fields) if (LOGIN_NAME.test(name)) this.add(value);
  }

  /** A webhook's URL is its password, and each service keeps that in another part of it. */
  addWebhook({ pathname, searchParams }: URL): void {
    const segments = pathname.split('/').filter((segment) => !PLAIN_WORD.test(segment));
    for (const part of [pathname, ...segments]) this.add(unescape(part));
    for (const value of searchParams.values()) this.add(value);
  }

  hiddenIn({ code, headers, body }: HttpReply): HttpReply {
    const hidden = (text: string): string => withoutSecrets(text, [...this.#secrets]);
    const received = Object.entries(headers).filter(([name]) => name !== 'set-cookie');
    return {
      code,
      headers: Object.fromEntries(received.map(([name, value]) => [name, hidden(value)])),
      body: hidden(body),
    };
  }
}
