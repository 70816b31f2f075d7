// Policies, approvers, freezes and groups. Each test names its cluster-wide objects after its namespace.
import { expect } from 'vitest';
import { deployment, lab, statefulSet, test } from './harness/shared.ts';
import { approve, ask, bind, rollout, sluice, untilEnded, untilMessage, untilPaused, untilStatus } from './release.ts';
import { mounting, settings, staging, untilReleases } from './settings.ts';

const app = (options = {}) => deployment({ replicas: 2, preStopSeconds: 0, ...options });
const twoSteps = [{ replicas: 1 }, { replicas: 2 }];
const canary = (steps) => ({ strategy: { canary: { steps } } });
const policy = (ns, spec) => ({
  apiVersion: 'sluice.dev/v1alpha1',
  kind: 'ReleasePolicy',
  metadata: { name: ns.name },
  spec,
});
const inNamespace = (ns) => ({ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } } });
const following = (spec) => ({ ...rollout({}), spec: { workloadRef: rollout({}).spec.workloadRef, ...spec } });
const labelled = (workload, name) => ({
  ...workload,
  metadata: { ...workload.metadata, labels: { 'sluice.dev/policy': name } },
});

/** `ed` has the role edit, `ada` is an approver, and `both` is both. Gives a function that runs kubectl as one of them. */
async function people(ns) {
  await ns.kubectl(['create', 'rolebinding', 'editors', '--clusterrole=edit', '--user=ed', '--user=both']);
  await ns.kubectl([
    'create',
    'rolebinding',
    'approvers',
    '--clusterrole=sluice-approver',
    '--user=ada',
    '--user=both',
  ]);
  const as = (user, line) => ns.kubectl([`--as=${user}`, ...line.split(' ')], { allowFailure: true });
  await ns.until('the rights', async () => (await as('both', 'auth can-i approve rollouts')).code === 0);
  return as;
}

const merging = (kind, patch) => `patch ${kind} web --type=merge -p ${JSON.stringify(patch)}`;
const untilGuarded = (ns) =>
  ns.until('the guard', async () => (await ns.get('Deployment', 'web')).metadata.annotations['sluice.dev/guard']);

test('the write that adds the label is held, a missing policy says so, and an edit reaches only the next release', async ({
  ns,
}) => {
  await ns.apply(app());
  await ns.untilPods({ v1: 2 });
  await ns.apply(labelled(app({ version: 'v2' }), ns.name));
  await ns.until('a Rollout', () => ns.find('Rollout', 'web'));
  await untilMessage(ns, new RegExp(`^starting: ReleasePolicy ${ns.name} does not exist; create it`));
  await ns.untilPods({ v1: 2 });
  await expect(lab.apply(policy(ns, canary([{ replicas: '1' }])))).rejects.toThrow('steps[0].replicas: write a number');
  await lab.apply(policy(ns, canary(twoSteps)));
  await untilPaused(ns, 1);
  await lab.apply(policy(ns, canary([{ replicas: 1, pause: { duration: 0 } }])));
  await approve(ns, 1);
  await untilPaused(ns, 2);
  expect(await sluice(ns, 'get web')).toMatch(
    /^Policy +ReleasePolicy \S+, generation 1$[^]*^steps +policy +\[\{replicas: 1\}, \{replicas: 2\}\]$/m,
  );
  await ask(ns, 'approve');
  await untilEnded(ns);
  await ns.setVersion('v3');
  await untilEnded(ns, 'Succeeded', 'v3');
  const { releases } = JSON.parse(await sluice(ns, 'history web -o json'));
  expect(releases.map((release) => release.policy.generation)).toEqual([2, 1]);

  await ns.apply(labelled(statefulSet({ replicas: 0 }), ns.name));
  await ns.until('a Rollout of another name', () => ns.find('Rollout', 'web-statefulset'));
  await ns.patch('Deployment', 'web', { metadata: { labels: { 'sluice.dev/policy': null } } });
  await ns.until('its Rollout to go', async () => !(await ns.find('Rollout', 'web')));
});

test('with the role edit, no write moves a restricted release on, and going back needs no right', async ({ ns }) => {
  const as = await people(ns);
  await lab.apply(policy(ns, { ...canary(twoSteps), approvals: { restricted: true } }));
  const workload = app();
  workload.metadata.annotations = { 'rollouts.kruise.io/rollout-id': 'one' };
  await bind(ns, workload, following({ policyName: ns.name }));
  await untilGuarded(ns);
  const expectRefused = async (line) =>
    expect((await as('ed', line)).stderr, line).toMatch(/ed may not|needs the verb approve/);
  await expectRefused('set image deployment/web app=example/app:v2');
  await ns.patch('Deployment', 'web', { metadata: { annotations: { 'rollouts.kruise.io/rollout-id': null } } });
  await as('ed', 'set image deployment/web app=example/app:v2');
  const { release } = await untilPaused(ns, 1);
  expect((await as('ed', merging('rollout', { spec: { strategy: { paused: true } } }))).code).toBe(0);
  const ways = [
    ...[
      'approve=true',
      `approve=${release.id}/1`,
      'skip=true',
      'promote-full=true',
      'retry=true',
      'added-later=true',
    ].map((verb) => `annotate rollout web sluice.dev/${verb}`),
    `${merging('rollout', { status: { canaryStatus: { currentStepState: 'StepReady' } } })} --subresource=status`,
    `${merging('rollout', { status: { canaryStatus: { nextStepIndex: 1 } } })} --subresource=status`,
    ...[
      canary([{ replicas: 1, pause: { duration: 0 } }]),
      { strategy: { paused: false } },
      { approvals: { restricted: false } },
      { disabled: true },
      { policyName: null },
      { rollbackWindow: { revisions: 10 } },
    ].map((spec) => merging('rollout', { spec })),
    merging('rollouts.v1alpha1.rollouts.kruise.io', { spec: { disabled: true } }),
    merging('rollout', {
      metadata: { ownerReferences: [{ apiVersion: 'v1', kind: 'Pod', name: 'gone', uid: 'gone' }] },
    }),
    'label rollout web sluice.dev/owner=anyone',
    'annotate deployment web sluice.dev/bypass=true',
    'annotate deployment web sluice.dev/bypass=true sluice.dev/guard-',
    'annotate deployment web sluice.dev/bypass=true --field-manager=sluice-cleanup',
    'delete rollout web --wait=false',
    'delete rollouts --all --wait=false',
  ];
  for (const line of ways) await expectRefused(line);
  await as('ed', 'annotate deployment web sluice.dev/guard-');
  await expectRefused('annotate deployment web sluice.dev/bypass=true');

  expect((await as('ada', merging('rollout', { spec: { strategy: { paused: false } } }))).stderr).toBe('');
  await untilPaused(ns, 1);
  await as('ada', 'annotate rollout web sluice.dev/approve=true');
  await untilPaused(ns, 2);
  await as('ed', 'annotate rollout web sluice.dev/abort=true');
  const [{ authors, decisions }] = (await untilEnded(ns, 'Aborted')).history;
  expect([authors, decisions.map(({ verb, by }) => `${verb} ${by}`)]).toEqual([['ed'], ['approve ada', 'abort ed']]);
  await as('ed', 'set image deployment/web app=example/app:v1');
  await untilStatus(ns, 'rest', ({ phase }) => phase === 'Healthy');
  expect((await as('both', 'annotate deployment web sluice.dev/bypass=true')).stderr).toBe('');
  await as('ed', 'delete deployment web');
  expect((await as('ed', 'delete rollout web')).stderr).toBe('');
});

test('under notAuthor, nobody approves their own template, or configuration that they could have written', async ({
  ns,
}) => {
  const as = await people(ns);
  const spec = { approvals: { restricted: true, notAuthor: true } };
  await ns.apply(settings('blue'), app({ podSpec: mounting() }), staging({ steps: [{ replicas: 1 }], spec }));
  await untilReleases(ns, 1);
  const approval = 'annotate rollout web sluice.dev/approve=true';
  await as('both', 'set image deployment/web app=example/app:v2');
  await untilPaused(ns, 1);
  expect((await as('both', approval)).stderr).toContain('they changed the pod template');
  await ns.apply(settings('green'));
  await as('ed', 'set image deployment/web app=example/app:v3');
  await untilStatus(
    ns,
    'the second author',
    ({ release, waiting }) => release.authors.length === 2 && waiting.for === 'Approval',
  );
  expect((await as('both', approval)).stderr).toContain('they changed the pod template');
  await expect(ask(ns, 'approve')).rejects.toThrow('they may write ConfigMap settings');
  expect((await as('both', 'delete rollout web')).stderr).toContain('or first end the release with sluice undo');
  await as('ada', approval);
  await untilEnded(ns, 'Succeeded', 'v3');
});

test('under an enforced policy a team can add to it, but not weaken or leave it', async ({ ns }) => {
  const as = await people(ns);
  await bind(ns, app(), rollout({ steps: [{ replicas: 2, pause: { duration: 0 } }] }));
  await lab.apply(policy(ns, { ...canary(twoSteps), enforce: inNamespace(ns) }));
  try {
    await untilGuarded(ns);
    expect(await sluice(ns, 'get web')).toMatch(/^steps +Rollout +is overruled by the policy$/m);
    const refusal = async (line) => (await as('both', line)).stderr;
    expect(await refusal(merging('rollout', { spec: { onFailure: 'Pause' } }))).toContain(
      'spec.onFailure: ReleasePolicy',
    );
    for (const line of [merging('rollout', { spec: { disabled: true } }), 'delete rollout web --wait=false']) {
      expect(await refusal(line)).toContain('is enforced here. Ask someone who may update that policy');
    }
    expect(await refusal('annotate deployment web sluice.dev/bypass=true')).toContain(
      'needs the verb update on releasepolicies/',
    );
    expect(await refusal(merging('rollout', { spec: { progressDeadlineSeconds: 300 } }))).toBe('');
    await ns.setVersion('v2');
    await untilPaused(ns, 1);
    await ns.untilPods({ v1: 1, v2: 1 });
  } finally {
    await lab.remove('ReleasePolicy', ns.name);
  }
});

test('a freeze holds a release with its reason, lets it go back, and skip waives it for one release', async ({
  ns,
}) => {
  const workload = app();
  workload.metadata.labels = { team: ns.name };
  await bind(ns, workload, rollout({ steps: twoSteps }));
  await ns.setVersion('v2');
  await untilPaused(ns, 1);
  expect(await sluice(ns, 'freeze --for 2h --reason INC-42')).toContain(`in namespace ${ns.name} are frozen until`);
  expect(await sluice(ns, 'freeze --for 5m --reason other', 1)).toMatch(/already frozen until .*INC-42.*unfreeze/);
  await untilMessage(ns, /^step 1\/2: frozen by \S+ until \S+: INC-42/);
  await ask(ns, 'promote-full');
  await untilStatus(ns, 'the verb to be seen', ({ release }) => release.skipsSteps && release.stage === 'Stepping');
  await ask(ns, 'abort');
  const [{ decisions }] = (await untilEnded(ns, 'Aborted')).history;
  expect(decisions.map(({ verb, by }) => [verb, by === 'unknown'])).toEqual(
    ['freeze', 'promote-full', 'abort'].map((verb) => [verb, false]),
  );
  await ns.setVersion('v3');
  await untilMessage(ns, /^starting: frozen/);
  await ask(ns, 'skip');
  await approve(ns, 1);
  await untilPaused(ns, 2);

  const everywhere = (verb, ...more) =>
    lab.run(process.execPath, ['dist/cli/main.js', verb, '-A', '-l', `team=${ns.name}`, ...more]);
  await everywhere('freeze', '--reason', 'audit');
  await untilMessage(ns, /^step 2\/2: frozen by \S+: audit/);
  expect(await sluice(ns, 'unfreeze')).toMatch(/is lifted; these remain.*\(audit\)/);
  await ask(ns, 'approve');
  await everywhere('unfreeze');
  await untilEnded(ns, 'Succeeded', 'v3');
});

test('one approval serves each member that its giver may approve, and a group aborts as one', async ({ ns }) => {
  const as = await people(ns);
  const member = (name, steps, more = {}) => rollout({ name, steps, spec: { group: 'checkout', ...more } });
  const members = [
    member('web', twoSteps),
    member('api', twoSteps, { approvals: { restricted: true } }),
    member('worker', [{ replicas: 0 }]),
  ];
  const names = members.map(({ metadata }) => metadata.name);
  for (const each of members) await bind(ns, app({ name: each.metadata.name }), each);
  const release = async (version) => {
    for (const name of names) await ns.setVersion(version, 'Deployment', name);
    for (const name of names) await untilPaused(ns, 1, name);
  };
  await release('v2');
  expect((await as('ed', 'annotate rollout web sluice.dev/approve=true')).stderr).toContain(
    'Warning: Rollout api: ed may not approve it too',
  );
  await untilMessage(
    ns,
    /waiting for Rollout api of group checkout, which is at step 1 and waits for Approval/,
    'worker',
  );
  await as('ada', 'annotate rollout api sluice.dev/approve=true');
  await Promise.all(['web', 'api'].map((name) => untilPaused(ns, 2, name)));
  await ns.untilPods({ v1: 2 }, 'app=worker');
  await as('ada', 'annotate rollout web sluice.dev/approve=true');
  for (const name of names) await untilEnded(ns, 'Succeeded', 'v2', name);

  await release('v3');
  await ask(ns, 'abort', 'true', 'worker');
  for (const name of names) await untilEnded(ns, 'Aborted', 'v3', name);
  await ns.untilPods({ v2: 6 });
});
