// Blue-green of two StatefulSets. The checker of twins runs throughout.
import { expect, test } from 'vitest';
import { inspect } from '../../src/remote/inspect.ts';
import { awaitedIn, judge } from '../../src/remote/result.ts';
import { isHeld } from './cluster/admission.ts';
import { versionOf } from './cluster/objects.ts';
import { viewOf } from './cluster/view.ts';
import { playTwins, startTwins } from './twins.ts';

const APPROVE = ['ask', 'approve'];

async function after(sim, ...calls) {
  for (const [name, ...args] of calls) {
    await [sim.faults, sim.operator, sim.user].find((actor) => name in actor)[name](...args);
    await sim.rest(Infinity);
  }
  return sim;
}

/** The live set, and the versions that blue and green run. */
function stateOf({ user, server }) {
  const running = (color) => [...new Set(server.childrenOf('Pod', user.set(color)).map(versionOf))].join();
  return [user.live, running('blue'), running('green')];
}

test('one upgrade of both updates the idle set, and the other stays as it was until the next', async () => {
  const sim = await after(await startTwins(), ['newImage', 'both']);
  expect(stateOf(sim)).toEqual(['blue', 'v1', 'v2']);
  expect(sim.server.get('Service', 'web-canary').spec.selector).toEqual({ app: 'web', color: 'green' });
  expect(stateOf(await after(sim, APPROVE, ['sync'], ['evict', 3], ['restore']))).toEqual(['green', 'v1', 'v2']);
  expect([sim.status.phase, sim.user.set('blue').spec.template.spec.containers[0].image]).toEqual([
    'Healthy',
    'app:v2',
  ]);
  expect(stateOf(await after(sim, ['newImage', 'both']))).toEqual(['green', 'v3', 'v2']);
  expect(stateOf(await after(sim, APPROVE))).toEqual(['blue', 'v3', 'v2']);
});

test('a change to the live set alone is held, and the status says how to release', async () => {
  const sim = await after(await startTwins(), ['newImage', 'live']);
  expect(stateOf(sim)).toEqual(['blue', 'v1', 'v1']);
  expect(sim.status.message).toContain('blue is live, and a change to it is held; change green to start a release');
  expect(isHeld((await after(sim, ['revert'])).user.set('blue'))).toBe(false);
});

test('undo goes back with no new pod and no approval, and so does an abort just after the exchange', async () => {
  const sim = await after(await startTwins(), ['newImage', 'both'], APPROVE);
  const pods = sim.podByUid.size;
  expect([stateOf(await after(sim, ['undo'])), sim.podByUid.size]).toEqual([['blue', 'v1', 'v2'], pods]);
  await after(sim, ['newImage']);
  await sim.user.ask('approve');
  await sim.until(() => sim.status.waiting?.for === 'ScaleDownDelay');
  expect([stateOf(await after(sim, ['ask', 'abort'])), sim.status.phase]).toEqual([['blue', 'v1', 'v3'], 'Aborted']);
});

test.for(['-bad', '-sour'])('a version that fails its check %s ends with no request', async (flaw) => {
  const sim = await after(await startTwins({ checked: true }), ['newImage', 'idle', flaw], APPROVE);
  expect([sim.user.live, sim.status.phase]).toEqual(['blue', 'Aborted']);
});

test('a smaller set gets the requests only after skip', async () => {
  const sim = await after(await startTwins(), ['scale', 'live', 4], ['newImage'], APPROVE);
  expect([sim.user.live, sim.status.message]).toEqual([
    'blue',
    expect.stringContaining('green has 2 replicas and blue has 4'),
  ]);
  expect((await after(sim, ['ask', 'skip'])).user.live).toBe('green');
});

test('the pin outlasts a new Service and the Rollout, and the next Rollout goes by it', async () => {
  const sim = await after(
    await startTwins(),
    ['newImage', 'both'],
    APPROVE,
    ['recreateService'],
    ['deleteRollout'],
    ['sync'],
  );
  expect(stateOf(sim)).toEqual(['green', 'v1', 'v2']);
  expect([stateOf(await after(sim, ['bind'])), sim.status.phase]).toEqual([['green', 'v1', 'v2'], 'Healthy']);
});

test('a restore gives the live set the pods that it had, although it was changed again just after its turn began', async () => {
  const sim = await after(await startTwins(), ['newImage', 'both']);
  await sim.user.ask('approve');
  await sim.until(() => sim.user.live === 'green');
  expect(stateOf(await after(sim, ['newImage', 'both'], ['restore']))).toEqual(['green', 'v3', 'v2']);
});

const releaseOf = async (flaw, setup = {}) =>
  after(await startTwins({ checked: true, ...setup }), ['newImage', 'both', flaw]);

async function untilExchanged(sim) {
  await sim.user.ask('approve');
  await sim.until(() => sim.status.waiting?.for === 'ScaleDownDelay');
  return sim;
}

test('a missing preview does not stand in the way back', async () => {
  const sim = await untilExchanged(await releaseOf('-sour', { preview: true }));
  sim.server.erase(sim.server.get('Service', 'preview'), 'user');
  await sim.rest(Infinity);
  expect([sim.user.live, sim.status.phase]).toEqual(['blue', 'Aborted']);
});

test.for([
  ['a late abort', '-sour', 'sync'],
  ['an undo', '', 'undo'],
])('the revert in Git after %s starts no release, and the version can be released again', async ([, flaw, way]) => {
  const sim = await after(await releaseOf(flaw), APPROVE, [way], ['revert']);
  expect([sim.user.live, sim.status.phase]).toEqual(['blue', 'Healthy']);
  await after(sim, ['setImage', 'green', `v2${flaw}`]);
  expect(sim.status.waiting.for).toBe(flaw ? 'Decision' : 'Approval');
});

test('a version that was aborted stays off the live set when the Rollout is disabled, and is held again afterwards', async () => {
  const sim = await after(await releaseOf('-bad'), ['setDisabled', true]);
  expect([stateOf(sim), isHeld(sim.user.set('blue'))]).toEqual([['blue', 'v1', 'v2-bad'], false]);
  await after(sim, ['setDisabled', false], ['newImage'], APPROVE, ['newImage'], APPROVE);
  expect(stateOf(sim)).toEqual(['blue', 'v4', 'v3']);
});

test('a restore keeps the authors of a release, and the checks after its exchange', async () => {
  const sim = await after(await releaseOf('-sour'), ['restore', 10]);
  expect(sim.status.release.authors).toEqual(['user']);
  await after(await untilExchanged(sim), ['restore', 10]);
  expect([sim.user.live, sim.status.phase]).toEqual(['blue', 'Aborted']);
});

test('a partition that leaves the idle set mixed stops the step', async () => {
  const sim = await startTwins();
  const patch = { spec: { updateStrategy: { rollingUpdate: { partition: 1 } } } };
  await sim.admission.update({ kind: 'StatefulSet', name: 'green', patch }, 'user');
  expect((await after(sim, ['newImage'])).status.message).toContain('the partition of green keeps some of its pods');
});

test('an unchanged rollout-id lets no change reach the live set', async () => {
  const sim = await startTwins();
  const patch = { metadata: { annotations: { 'rollouts.kruise.io/rollout-id': '1' } } };
  await sim.admission.update({ kind: 'StatefulSet', name: 'blue', patch }, 'user');
  await after(sim, ['newImage', 'live']);
  expect([sim.user.versions.blue, stateOf(sim)]).toEqual(['v2', ['blue', 'v1', 'v1']]);
});

test('an edit of the Rollout can neither drop the live set nor release what that holds', async () => {
  const sim = await after(await startTwins(), ['newImage', 'both'], APPROVE);
  const edit = (strategy) =>
    sim.admission.update({ kind: 'Rollout', name: 'web', patch: { spec: { strategy } } }, 'user');
  await expect(edit({ blueGreen: { twin: 'teal' } })).rejects.toThrow('StatefulSet green is live');
  await after(sim, ['undo']);
  await expect(edit({ blueGreen: null, canary: { steps: [{ replicas: 1 }] } })).rejects.toThrow('blue is held');
});

test('every promise holds in 200 histories', async () => {
  const failures = [];
  for (let seed = 1; seed <= 200; seed++)
    await playTwins(seed).catch(({ message }) => failures.push(`${seed}: ${message}`));
  expect(failures).toEqual([]);
});

test('a pipeline does not wait for a change to the idle set under a disabled Rollout', async () => {
  const sim = await after(await startTwins(), ['newImage', 'idle'], ['setDisabled', true]);
  const inspection = inspect(viewOf(sim.server), sim.rollout.metadata.name, sim.clock.nowMs);
  expect(judge(inspection, awaitedIn(inspection))).toMatchObject({
    state: 'Failed',
    message: expect.stringContaining('the two StatefulSets do not change places'),
  });
});
