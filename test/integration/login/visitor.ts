import { httpRequest } from '../../lab/harness/http.ts';

/** As much of a browser as signing in needs: cookies for each origin, redirects and forms. */
export class Visitor {
  readonly jars = new Map<string, Map<string, string>>();

  jar(url: string): Map<string, string> {
    const { origin } = new URL(url);
    if (!this.jars.has(origin)) this.jars.set(origin, new Map());
    return this.jars.get(origin)!;
  }

  async send(url: string, { headers = {}, ...options } = {}) {
    const jar = this.jar(url);
    const cookie = [...jar].map((pair) => pair.join('=')).join('; ');
    const answer = await httpRequest(url, { ...options, timeoutMs: 60_000, headers: { cookie, ...headers } });
    for (const line of answer.headers['set-cookie'] ?? []) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)!;
      if (value && line.length <= 4096) jar.set(name, value);
      else jar.delete(name);
    }
    return { ...answer, url };
  }

  async open(url: string, options = {}) {
    const answer = await this.send(url, options);
    return answer.headers.location ? this.open(new URL(answer.headers.location, url).href) : answer;
  }

  submit(url: string, fields = {}, headers = {}) {
    const form = { origin: new URL(url).origin, 'content-type': 'application/x-www-form-urlencoded', ...headers };
    return this.open(url, { method: 'POST', headers: form, body: String(new URLSearchParams(fields)) });
  }

  async signIn(dashboard: string, name: string, next = '/') {
    const form = await this.open(`${dashboard}/login/oidc?next=${encodeURIComponent(next)}`);
    return this.submit(form.url, { name });
  }
}
