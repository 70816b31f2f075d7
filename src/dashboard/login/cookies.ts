/** Cookies that only the dashboard can read or make. Its replicas share their key, and nothing else. */
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { EncryptJWT, jwtDecrypt } from 'jose';
import type { z } from 'zod';
import { Problem } from './problem.ts';

const LEAST_KEY_BYTES = 32;
/** A browser drops a cookie of more than 4096 bytes, so a long value is spread over several. */
const PART_LENGTH = 3800;

export class SealedCookies {
  readonly #keyFile: string;
  readonly #prefix: string;
  readonly #attributes: { path: string; httpOnly: boolean; sameSite: 'lax'; secure: boolean };

  constructor(keyFile: string, secure: boolean) {
    this.#keyFile = keyFile;
    // With this prefix, a browser lets no other subdomain set the cookie.
    this.#prefix = secure ? '__Host-sluice-' : 'sluice-';
    // Strict would leave the cookie behind when someone follows a link from a chat, or returns from the provider.
    this.#attributes = { path: '/', httpOnly: true, sameSite: 'lax', secure };
  }

  /** Read at each use, so that a new key needs no restart. */
  async key(): Promise<Buffer> {
    const secret = await readFile(this.#keyFile).catch(() => Buffer.alloc(0));
    if (secret.length >= LEAST_KEY_BYTES) return createHash('sha256').update(secret).digest();
    throw new Problem(
      503,
      `The dashboard has no key for its sessions: ${this.#keyFile} is missing, or shorter than ${LEAST_KEY_BYTES} bytes. ` +
        'Sluice’s controller makes it, so check that its pods are ready.',
    );
  }

  /** The names that the request has cookies for, whether or not they can be opened. */
  namesIn({ cookies }: FastifyRequest): string[] {
    return Object.keys(cookies)
      .filter((name) => name.startsWith(this.#prefix) && name.endsWith('.0'))
      .map((name) => name.slice(this.#prefix.length, -'.0'.length));
  }

  /** Undefined for one that is absent, has ended, or was not made with this key and under this name. */
  async read<T>(request: FastifyRequest, name: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const parts = this.#partsIn(request, name).map((part) => request.cookies[part]);
    const opened = await jwtDecrypt(parts.join(''), await this.key(), { audience: name }).catch(() => undefined);
    return schema.safeParse(opened?.payload).data;
  }

  async write(reply: FastifyReply, name: string, value: { endsAtMs: number }, keptSeconds: number): Promise<void> {
    const sealed = await new EncryptJWT({ ...value })
      // Proxies limit the size of headers.
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM', zip: 'DEF' })
      .setAudience(name)
      .setExpirationTime(new Date(value.endsAtMs))
      .encrypt(await this.key());
    const count = Math.ceil(sealed.length / PART_LENGTH);
    const options = { ...this.#attributes, maxAge: keptSeconds };
    for (let index = 0; index < count; index++)
      reply.setCookie(this.#part(name, index), sealed.slice(index * PART_LENGTH, (index + 1) * PART_LENGTH), options);
    for (const part of this.#partsIn(reply.request, name).slice(count)) reply.clearCookie(part, this.#attributes);
  }

  clear(reply: FastifyReply, name: string): void {
    for (const part of this.#partsIn(reply.request, name)) reply.clearCookie(part, this.#attributes);
  }

  #part(name: string, index: number): string {
    return `${this.#prefix}${name}.${index}`;
  }

  #partsIn({ cookies }: FastifyRequest, name: string): string[] {
    const parts: string[] = [];
    while (cookies[this.#part(name, parts.length)]) parts.push(this.#part(name, parts.length));
    return parts;
  }
}
