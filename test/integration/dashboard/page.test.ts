// The page in Chromium, against a stand-in for the cluster that a test can change or slow down at will.
import Fastify from 'fastify';
import { expect, onTestFinished, test, vi } from 'vitest';
import { api } from '../../../src/dashboard/api.ts';
import { serveDashboard } from '../../../src/dashboard/server.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { openBrowser } from './browser.ts';
import { atRest, clientOf, digestOf, listed, midRelease, templateOf } from './canned.ts';

// Longer than the browser waits for anything, so that a failure names what was missing.
vi.setConfig({ testTimeout: 120_000 });

const CHECKOUT = '?rollout=shop/checkout';
const PHONE = { width: 360, height: 700 };

async function open(context, world, address, client = clientOf(world)) {
  const [dashboard, { page, faults }] = await Promise.all([serveDashboard({ client }, 0), openBrowser(context)]);
  onTestFinished(async () => {
    await dashboard.close();
    expect(faults).toEqual([]);
  });
  await page.goto(dashboard.url + address);
  return {
    ...dashboard,
    page,
    client,
    button: (name) => page.getByRole('button', { name, exact: true }),
    sees: (text) => page.getByText(text).first().waitFor(),
    region: (name) => page.getByRole('region', { name, exact: true }),
    focused: () => page.locator(':focus').innerText(),
    verbs: () => client.writes.map(({ patch }) => patch.spec ?? patch.metadata.annotations),
  };
}

const toStep = (step, turn) => (rollout) => {
  Object.assign(rollout.status.release, { step, turn });
  rollout.status.message = `step ${step}/5: waiting for approval`;
};
const fitsWidth = (page) => page.evaluate('document.documentElement.scrollWidth <= innerWidth');

/** Refuses what the rule forbids, in the API server's words. */
function restricted(client, isAllowed) {
  const message = (namespace) =>
    `rollouts is forbidden: User "ada" cannot list resource "rollouts" in API group "rollouts.kruise.io" ${namespace ? `in the namespace "${namespace}"` : 'at the cluster scope'}`;
  const listPages = async (kind, scope, onPage) => {
    if (!isAllowed(scope.namespace)) throw new ApiError(403, 'Forbidden', message(scope.namespace));
    return client.listPages(kind, scope, onPage);
  };
  return { ...client, listPages };
}

test('among 1,000 Rollouts, those that need a person come first, and the filter and the place are kept', async (context) => {
  const objects = [
    ...Array.from({ length: 997 }, (_, i) => listed(`app-${`${i}`.padStart(3, '0')}`, atRest)),
    listed('x-paused', atRest, ({ rollout }) => (rollout.spec.strategy.paused = true)),
    listed('y-waiting', midRelease),
    listed('z-down', atRest, ({ workload }) => (workload.status.readyReplicas = 0)),
  ].flat();
  const { page, sees, button, region, focused } = await open(context, { objects }, '');
  const names = () => page.locator('.rollouts a').allInnerTexts();
  await sees('1000 in all namespaces · 2 need you');
  expect(await region('Needs you').innerText()).toMatch(
    /z-down[^]*Down\s+0\/10 ready[^]*y-waiting[^]*Awaiting approval\s+for \d+ days\s+10\/10 ready/,
  );
  expect(await region('Under way').innerText()).toMatch(/x-paused[^]*Paused[^]*will wait for resume/);
  expect(await names()).toHaveLength(100);

  await page.keyboard.press('/');
  await page.keyboard.type('Awaiting approval');
  await expect.poll(names, { timeout: 20_000 }).toEqual(['y-waiting']);
  await page.keyboard.press('ArrowDown');
  expect(await focused()).toBe('y-waiting');
  await page.getByLabel('Filter').fill('healthy app-');
  await sees('897 more match');
  await button('Show more').click();
  await page.getByRole('link', { name: 'app-150' }).focus();
  const top = await page.evaluate('scrollY');
  expect(top).toBeGreaterThan(1000);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'app-150' }).waitFor();
  await page.goBack();
  await sees('797 more match');
  expect([await page.evaluate('scrollY'), await focused()]).toEqual([top, 'app-150']);
  await page.reload();
  await sees('797 more match');
  expect([await page.evaluate('scrollY'), await page.getByLabel('Filter').inputValue()]).toEqual([top, 'healthy app-']);
  await page.setViewportSize(PHONE);
  expect(await fitsWidth(page)).toBe(true);
});

test('the page keeps text as text, asks first, works by keyboard and says when it is stale', async (context) => {
  const world = midRelease();
  const markup = '<img src="x"><b>bold</b>';
  const until = new Date(Date.now() + 3.5 * 3_600_000).toISOString();
  world.rollout.status.history[0].reason = markup;
  world.rollout.status.message = `${markup} until ${until}`;
  // Something for Skip to waive.
  world.rollout.status.checks[0].state = 'NoData';
  const { page, button, sees, focused, verbs, close } = await open(context, world, CHECKOUT);
  await page.getByRole('img', { name: 'Values: 0.21, 0.25, 0.231' }).waitFor();
  expect(await page.getByText(markup).count()).toBe(2);
  await sees(/until .*\d\d:\d\d:\d\d \(in 3 h \d+ min\)/);

  for (const name of ['Skip', 'Promote', 'Go back to revision 2', 'Abort']) {
    await button(name).press('Enter');
    await page.getByRole('dialog').waitFor();
    expect(await focused()).toBe('Cancel');
    await page.keyboard.press('Escape');
    await page.locator('dialog').waitFor({ state: 'detached' });
  }
  expect([await focused(), verbs()]).toEqual(['Abort', []]);
  await button('Approve').dblclick();
  await sees('approved step 3');
  await button('Pause').click();
  await sees('is paused');
  expect(verbs()).toEqual([{ 'sluice.dev/approve': 'true' }, { strategy: { paused: true } }]);

  const background = () => page.evaluate('getComputedStyle(document.documentElement).backgroundColor');
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).not.toBe(light);
  await page.setViewportSize(PHONE);
  expect(await fitsWidth(page)).toBe(true);
  await close();
  await sees('Not live');
  expect(await button('Abort').isDisabled()).toBe(true);
});

test('with seven pages open a verb shows at once, a held key approves one step, and an abort outlives its step', async (context) => {
  const world = midRelease();
  const { page, url, client, button, sees, verbs } = await open(context, world, CHECKOUT);
  // A window that a page opens shares its connections.
  for (let count = 0; count < 6; count++) {
    const [other] = await Promise.all([page.waitForEvent('popup'), page.evaluate(`void open('${url}')`)]);
    await other.getByText('Live', { exact: true }).waitFor();
  }
  const { patch } = client;
  let answer;
  client.patch = (...call) => new Promise((resolve) => (answer = () => resolve(patch(...call))));
  await button('Approve').focus();
  await page.keyboard.down('Enter');
  await sees('waiting for the cluster to answer');
  expect(await button('Approve').isDisabled()).toBe(true);
  await expect.poll(() => answer, { timeout: 20_000 }).toBeDefined();
  client.patch = patch;
  client.change(world.rollout, toStep(4, 8));
  answer();
  await sees('approved step 3');
  await sees('step 4/5');
  await page.keyboard.down('Enter');
  await page.keyboard.up('Enter');

  await button('Abort').click();
  client.change(world.rollout, toStep(5, 9));
  await sees('step 5/5');
  await button('Abort release').click();
  await sees('aborting release');
  expect(verbs()).toEqual([{ 'sluice.dev/approve': 'true' }, { 'sluice.dev/abort': 'true' }]);
});

test('a dialog says what going back does, keeps wrong input, and does not replace a colleague’s release unasked', async (context) => {
  const world = midRelease();
  world.rollout.status.history.pop();
  const { page, client, button, sees, verbs } = await open(context, world, CHECKOUT);
  for (const [number, words] of Object.entries({
    1: 'never seen this revision work',
    2: 'at once',
    3: 'was aborted',
  })) {
    await button(`Go back to revision ${number}`).click();
    expect(await page.getByRole('dialog').innerText()).toContain(words);
    await button('Cancel').click();
    await page.locator('dialog').waitFor({ state: 'detached' });
  }

  await button('Set image').click();
  const [image, alert] = [page.getByLabel('app', { exact: true }), page.getByRole('dialog').getByRole('alert')];
  await image.fill('shop/checkout:');
  await image.press('Enter');
  await alert.getByText('has no tag after its colon').waitFor();
  await image.press('End');
  await image.pressSequentially('3.0.0');
  client.change(world.workload, (workload) => (workload.spec.template = templateOf('2.5.0')));
  await alert.getByText('It now has shop/checkout:2.5.0').waitFor();
  await image.press('Enter');
  expect([await button('Start release').isDisabled(), verbs()]).toEqual([true, []]);
  await button('Replace their change').click();
  await button('Start release').click();
  await sees('now has app=shop/checkout:3.0.0');
  expect(verbs()).toEqual([{ template: { spec: templateOf('3.0.0').spec } }]);
});

test('a verb does no more than the page said, and a page that was out of sight does not pass for live', async (context) => {
  const world = midRelease();
  world.objects.push(...listed('cart', midRelease));
  for (const { kind, spec } of world.objects) if (kind === 'Rollout') spec.group = 'shop';
  world.rollout.status.checks[0].state = 'NoData';
  const { page, client, button, sees, verbs, region } = await open(context, world, CHECKOUT);
  await sees('step 3/5');
  expect.soft(await region('State').innerText()).toContain('Approve also approves cart');
  await button('Abort').click();
  expect.soft(await page.getByRole('dialog').innerText()).toContain('also aborts what is being released of cart');
  await button('Cancel').click();
  await page.locator('dialog').waitFor({ state: 'detached' });

  await button('Skip').click();
  client.change(world.rollout, ({ status }) => (status.waiting = { for: 'Freeze', skippable: true }));
  await button('Skip checks').click();
  await sees(/now waits for something else|waived what/);
  expect.soft(verbs()).toEqual([]);
  await page.keyboard.press('Escape');

  const setHidden = (value) =>
    page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${value}, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'))`);
  await setHidden(true);
  expect.soft(await page.title()).toBe('checkout · Sluice');
  // The answer while the server's lists are on their way.
  await page.route('**/api/rollouts/**', (route) => route.fulfill({ status: 204 }));
  await Promise.all([page.waitForResponse('**/api/rollouts/**'), setHidden(false)]);
  expect([await page.locator('nav .badge').innerText(), await button('Abort').isDisabled()]).toEqual([
    'Loading…',
    true,
  ]);
  await page.unrouteAll();
  await page.getByText('Live', { exact: true }).waitFor();
});

test('an earlier release has its own address, says why it was aborted, and offers no verb', async (context) => {
  const { page, url, client, button, sees, region } = await open(context, atRest(), CHECKOUT);
  await sees('Healthy');
  expect(await page.locator('.badge.bad').allInnerTexts()).toEqual(['Aborted']);

  await region('Releases').getByRole('link', { name: '2.3.1' }).click();
  await sees('Aborted automatically at step 2, with 5% of traffic');
  expect(page.url()).toBe(`${url}${CHECKOUT}&release=${digestOf('2.3.1')}`);
  expect(await region('State').innerText()).toMatch(/check latency failed/i);
  expect(await region('Timeline').innerText()).toMatch(/latency\s+Failed\s+0.9 max 0.4[^]*errors[^]*0.2% stable 0.1%/);
  await region('Changes').getByText('shop/checkout:2.3.1').waitFor();
  await page.getByLabel('Compare from').selectOption('#1');
  await region('Changes').getByText('shop/checkout:2.2.0').waitFor();
  await sees('This is not what the release changes');
  expect([await button('Approve').count(), client.writes]).toEqual([0, []]);

  await page.goto(`${url}${CHECKOUT}&release=forgotten`);
  await sees('That release is no longer in the history');
  await page.goto(new URL(`/${'x'.repeat(32)}/${CHECKOUT}`, url).href);
  expect(await page.locator('body').innerText()).toMatch(/^this address .* before a restart; open the URL/);
});

test('someone with rights in one namespace is asked for it once, and a session has its name and its end', async (context) => {
  const world = midRelease();
  const client = clientOf(world);
  let isAllowed = (_namespace) => true;
  const own = restricted(client, (namespace) => isAllowed(namespace));
  const { page, url, sees, button } = await open(context, world, '?rollout=nonsense', own);
  await sees('this address names no Rollout');
  isAllowed = (namespace) => namespace === 'shop';
  await page.route('**/api/session', (route) => route.fulfill({ json: { user: 'ada' } }));
  await page.goto(url);
  await sees('ada may not list rollouts across the cluster; name one namespace');
  await page.getByLabel('Namespaces').fill('shop');
  await page.keyboard.press('Enter');
  await sees('1 in namespace shop');
  await page.goto(url);
  await page.getByRole('link', { name: 'checkout' }).click();
  await sees('step 3/5');
  expect(await page.locator('form[method=post][action=logout]').innerText()).toMatch(/^ada\s+Sign out$/);
  expect(await button('Sign out').isEnabled()).toBe(true);

  await page.route('**/login?*', (route) => route.fulfill({ body: 'login' }));
  await page.route('**/api/rollouts/**', (route) => route.fulfill({ status: 401, json: {} }));
  await page.waitForURL(`${url}login?next=${encodeURIComponent(new URL(url).pathname + CHECKOUT)}`);
});

test('a request that is refused during a sign-out does not take the page elsewhere', async (context) => {
  const { page, sees, button } = await open(context, midRelease(), CHECKOUT);
  await page.route('**/api/session', (route) => route.fulfill({ json: { user: 'ada' } }));
  await page.reload();
  await sees('step 3/5');
  await page.route('**/login?*', (route) => route.fulfill({ body: 'went to the login' }));
  await page.route('**/logout', async (route) => {
    await page.route('**/api/rollouts/**', (each) => each.fulfill({ status: 401, json: {} }));
    for (let count = 0; count < 2; count++) await page.waitForResponse((response) => response.status() === 401);
    await route.fulfill({ body: 'went to the sign-out' });
  });
  await button('Sign out').click();
  expect(await page.getByText('went to').innerText()).toBe('went to the sign-out');
});

test('what one person’s watches have seen is not shown to another', async () => {
  const client = clientOf(midRelease());
  const clients = { allowed: client, refused: restricted(client, () => false) };
  const app = Fastify().register(api, { scopeOf: ({ headers }) => ({ client: clients[headers.person] }) });
  onTestFinished(() => app.close());
  for (const url of ['/rollouts', '/rollouts/shop/checkout', '/rollouts/shop/checkout/diff']) {
    const codeFor = async (person) => (await app.inject({ url, headers: { person } })).statusCode;
    await expect.poll(() => codeFor('allowed'), { timeout: 20_000 }).toBe(200);
    expect(await codeFor('refused')).toBe(403);
  }
});
