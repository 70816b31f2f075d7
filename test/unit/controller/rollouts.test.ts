import { expect, test } from 'vitest';
import { FEW_ROLLOUTS, finderKeys, RolloutFinder } from '../../../src/controller/rollouts.ts';
import { keyOf, Store } from '../../../src/kube/store.ts';

const web = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
const rollout = (name, workload = name, spec = {}) => ({
  apiVersion: 'rollouts.kruise.io/v1beta1',
  kind: 'Rollout',
  metadata: { name, namespace: 'shop' },
  spec: {
    workloadRef: { ...web, name: workload },
    strategy: { canary: { trafficRoutings: [{ service: workload }] } },
    ...spec,
  },
});
const crowd = Array.from({ length: FEW_ROLLOUTS + 1 }, (_, i) => rollout(`other-${i}`));

/** The names that a question gives, and how many lists it took. */
async function ask(cached, stored, question) {
  const store = new Store(finderKeys);
  for (const each of cached) store.set(keyOf(each.metadata), each);
  let lists = 0;
  const api = {
    get: async ({ name }) => stored.find(({ metadata }) => metadata.name === name),
    list: async () => (lists++, stored),
  };
  const found = await question(new RolloutFinder(api, () => store));
  return [found.map(({ metadata }) => metadata.name), lists];
}

const [a, b] = [rollout('a', 'web'), rollout('b', 'web')];

test.each([
  ['is read by its name', [a], [a], ['a'], 0],
  ['is found although the cache has yet to see it', crowd, [...crowd, a], ['a'], 1],
  ['is found although the cache has its predecessor', [a], [b], ['b'], 1],
  ['is not one that has moved to another workload', [a], [rollout('a', 'api')], [], 1],
  ['is looked for beside one that is disabled', [a], [rollout('a', 'web', { disabled: true }), b], ['a', 'b'], 1],
])('the Rollout that holds a change %s', async (_, cached, stored, names, lists) => {
  expect(await ask(cached, stored, (finder) => finder.live('shop', web))).toEqual([names, lists]);
});

test.each([
  ['among few is found although the cache has yet to see it', [], [a], ['a'], 1],
  ['among many is found with no list', [...crowd, a], [...crowd, a], ['a'], 0],
  ['among many is not one that has just been deleted', [...crowd, a], crowd, [], 0],
])('a rival %s', async (_, cached, stored, names, lists) => {
  expect(await ask(cached, stored, (finder) => finder.rivalsOf(b))).toEqual([names, lists]);
});

test('among many, a rival for a Service is found although only the webhook has seen it', async () => {
  const other = rollout('b', 'api', { strategy: a.spec.strategy });
  const inTurn = (finder) => finder.rivalsOf(a).then(() => finder.rivalsOf(other));
  expect(await ask(crowd, [...crowd, a], inTurn)).toEqual([['a'], 0]);
});
