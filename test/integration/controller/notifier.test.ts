import { createHmac } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { Notifier, type Notice } from '../../../src/controller/notifier.ts';
import { parseCatalog } from '../../../src/validation/catalog.ts';
import { serve } from '../checks/servers.ts';
import { scriptsOf } from '../checks/world.ts';

const notice: Notice = {
  id: '1',
  event: 'Aborted',
  namespace: 'shop',
  rollout: 'web',
  releaseId: 'r',
  message: 'm',
  time: 't',
};

function start(notifiers: object, secrets: Record<string, string> = {}, scripts = {}, dashboardUrl?: string) {
  const warnings: object[] = [];
  const notifier = new Notifier({
    catalog: () => parseCatalog(JSON.stringify({ notifiers, dashboardUrl })).catalog,
    readSecret: async (_, key) => secrets[key]!,
    ...scriptsOf('notifiers', scripts),
    log: { warn: (fields) => warnings.push(fields) },
    retries: { retries: 2, minTimeout: 1 },
  });
  onTestFinished(() => notifier.stop());
  return { notifier, warnings };
}

test('JSON notices are signed, retried, and arrive once each and in order', async () => {
  const codes = [503, 429];
  const { url, requests } = await serve((reply) => reply.writeHead(codes.shift() ?? 200).end());
  const { notifier } = start({ hook: { type: 'json', url, signingKey: { secretName: 's', key: 'k' } } }, { k: 'key' });
  for (const id of ['1', '1', '2']) notifier.send('hook', { ...notice, id });
  await expect.poll(() => requests.map(({ body }) => JSON.parse(body).id)).toEqual(['1', '1', '1', '2']);
  const { body, headers } = requests[0]!;
  expect(JSON.parse(body)).toEqual(notice);
  expect(headers['x-sluice-signature']).toBe(`sha256=${createHmac('sha256', 'key').update(body).digest('hex')}`);
});

test('a user and a password in the URL log in', async () => {
  const { url, requests } = await serve((reply) => reply.end());
  const { notifier } = start({ hook: { type: 'json', url: url.replace('//', '//me:p%40ss@') } });
  await new Promise<void>((resolve) => notifier.send('hook', notice, resolve));
  expect(requests[0].headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
});

test('text stays text in Slack', async () => {
  const { url, requests } = await serve((reply) => reply.end());
  start({ chat: { type: 'slack', url } }).notifier.send('chat', { ...notice, message: '<!channel> & @here' });
  await expect.poll(() => requests.length).toBe(1);
  const text = 'Aborted: shop/web, release r\n&lt;!channel&gt; &amp; @\u200bhere';
  expect(JSON.parse(requests[0]!.body)).toMatchObject({ text, mrkdwn: false });
});

test('a silent endpoint has a bounded queue, delays no other, and ends at stop', async () => {
  const [silent, live] = await Promise.all([serve(() => {}), serve((reply) => reply.end())]);
  const { notifier, warnings } = start({
    silent: { type: 'json', url: silent.url },
    live: { type: 'json', url: live.url },
  });
  for (let id = 0; id < 205; id++) notifier.send('silent', { ...notice, id: `${id}` });
  notifier.send('live', notice);
  await expect.poll(() => [silent.requests.length, live.requests.length, warnings.length]).toEqual([1, 1, 5]);
  notifier.stop();
  await expect.poll(() => warnings.length).toBe(6);
  expect(silent.requests).toHaveLength(1);
});

test('failures are logged without the URL, and a refusal is not retried', async () => {
  const [refusing, closed] = await Promise.all([serve((reply) => reply.writeHead(404).end()), serve(() => {})]);
  closed.close();
  const secrets = { refusing: `${refusing.url}/t0ken\n`, closed: `${closed.url}/t0ken`, garbled: 't0ken' };
  const specs = Object.keys(secrets).map((key) => [key, { type: 'slack', url: { secretName: 's', key } }]);
  const { notifier, warnings } = start(Object.fromEntries(specs), secrets);
  for (const name of [...Object.keys(secrets), 'unknown']) notifier.send(name, notice);
  await expect.poll(() => warnings.length).toBe(4);
  expect(JSON.stringify(warnings)).not.toMatch(/t0ken|127\.0\.0\.1/);
  expect(refusing.requests).toHaveLength(1);
});

test('DingTalk and Feishu get their own signatures, and throttling inside a 200 is tried again', async () => {
  const replies = { '/ding': ['{"errcode":130101,"errmsg":"send too fast"}', '{"errcode":0}'], '/fei': ['{"code":0}'] };
  const { url, requests } = await serve((reply, request) => reply.end(replies[request.url.split('?')[0]].shift()));
  const signingKey = { secretName: 's', key: 'k' };
  const { notifier } = start(
    {
      ding: { type: 'dingtalk', url: `${url}/ding?access_token=t`, signingKey },
      fei: { type: 'feishu', url: `${url}/fei`, signingKey },
    },
    { k: 'SECkey' },
  );
  for (const name of ['ding', 'fei']) await new Promise<void>((resolve) => notifier.send(name, notice, resolve));
  expect(requests).toHaveLength(3);
  const ding = Object.fromEntries(new URL(requests[1].url, url).searchParams);
  expect(ding).toEqual({
    access_token: 't',
    timestamp: expect.stringMatching(/^\d{13}$/),
    sign: createHmac('sha256', 'SECkey').update(`${ding.timestamp}\nSECkey`).digest('base64'),
  });
  const fei = JSON.parse(requests[2].body);
  expect(fei.sign).toBe(createHmac('sha256', `${fei.timestamp}\nSECkey`).update('').digest('base64'));
});

test("Feishu's throttling with a 400 is tried again, and its other refusals are logged in its words", async () => {
  const replies = ['{"code":99991400,"msg":"too fast"}', '{"code":9499,"msg":"Bad Request"}'];
  const { url } = await serve((reply) => reply.writeHead(400).end(replies.shift()));
  const { notifier, warnings } = start({ fei: { type: 'feishu', url } });
  await new Promise<void>((resolve) => notifier.send('fei', notice, resolve));
  expect(warnings).toMatchObject([{ cause: 'Feishu answered 9499: Bad Request' }]);
});

test.each([
  ['a Secret', () => ({ secretName: 's', key: 'url' })],
  ['the values', (url) => url],
])('a script sees no key, signature or part of a URL from %s in the reply', async (_, urlFrom) => {
  const { url } = await serve((reply, request) => {
    const { searchParams } = new URL(request.url, url);
    reply.end(`webhooks B0T-t0ken-1 ${[...searchParams.values()].join(' ')} SEC\\/signing\\u003d`);
  });
  const secrets = { url: `${url}/webhooks/B0T-t0ken-1?access_token=abc%2Fdefgh`, k: 'SEC/signing=' };
  const script = `if obj.reply then return { refused = obj.reply.body } end
    return { body = { a = 1 }, signature = { message = "", encoding = "base64", ["in"] = "query", name = "sign" } }`;
  const chat = { type: 'own', url: urlFrom(secrets.url), signingKey: { secretName: 's', key: 'k' } };
  const { notifier, warnings } = start({ chat }, secrets, { 'lua.notifier.own': script });
  await new Promise<void>((resolve) => notifier.send('chat', notice, resolve));
  expect(warnings).toMatchObject([{ cause: 'webhooks [hidden] [hidden] [hidden] [hidden]' }]);
});

const PAGE = 'https://sluice.example.com/?rollout=shop/web';
const link = `${PAGE}&release=%3Ca%3E+%40b%26c`;
const title = 'Open in Sluice';

test.for([
  ['json', (body) => body.url, link],
  ['slack', (body) => body.text.split('\n').at(-1), link],
  ['dingtalk', (body) => body.text.content.split('\n').at(-1), link],
  ['discord', ({ content }) => [content.length, content.split('```').at(-1)], [2000, `\n<${link}>`]],
  ['feishu', (body) => body.content.post.en_us.content.at(-1), [{ tag: 'a', text: title, href: link }]],
  ['teams', (body) => body.attachments[0].content.actions, [{ type: 'Action.OpenUrl', title, url: link }]],
  [
    'googlechat',
    (body) => body.cardsV2[0].card.sections[0].widgets.at(-1),
    { buttonList: { buttons: [{ text: title, onClick: { openLink: { url: link } } }] } },
  ],
])('a %s notice links to its release, however long its text', async ([type, partOf, expected]) => {
  const { url, requests } = await serve((reply) => reply.end('{"code":0,"errcode":0}'));
  const { notifier } = start({ hook: { type, url } }, {}, {}, 'https://sluice.example.com/');
  const long = { ...notice, releaseId: '<a> @b&c', message: 'm'.repeat(5000) };
  await new Promise<void>((resolve) => notifier.send('hook', long, resolve));
  expect(partOf(JSON.parse(requests[0].body))).toEqual(expected);
});

test('a release with a very long id is linked to by its Rollout', async () => {
  const { url, requests } = await serve((reply) => reply.end());
  const { notifier } = start({ hook: { type: 'json', url } }, {}, {}, 'https://sluice.example.com');
  await new Promise<void>((resolve) => notifier.send('hook', { ...notice, releaseId: 'r'.repeat(300) }, resolve));
  expect(JSON.parse(requests[0].body).url).toBe(PAGE);
});
