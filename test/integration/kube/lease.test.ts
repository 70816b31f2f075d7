import { expect, onTestFinished, test } from 'vitest';
import { Election } from '../../../src/kube/lease.ts';
import { fakeLog, mockServer, objectStore, until } from './mock-server.ts';

const PATH = '/apis/coordination.k8s.io/v1/namespaces/home/leases/sluice';
const QUICK = { leaseSeconds: 1, renewDeadlineSeconds: 0.8, renewEverySeconds: 0.05 };
/** So slow that within a test only the watch can cause anything. */
const SLOW = { leaseSeconds: 3000, renewDeadlineSeconds: 2000, renewEverySeconds: 1000 };

async function replica(store, identity, durations, others = []) {
  const self = { cutOff: false, terms: [] };
  const { client, calls } = await mockServer((call) => (self.cutOff ? call.reply(503, {}) : store.handle(call)));
  const lead = (mayWrite) => {
    const term = { mayWrite, stopped: false, overlapped: others.some((other) => other.election.isLeader()) };
    self.terms.push(term);
    return { stop: async () => void (term.stopped = true) };
  };
  const election = new Election(client, {
    namespace: 'home',
    name: 'sluice',
    identity,
    ...durations,
    lead,
    log: fakeLog(),
  });
  election.start();
  onTestFinished(() => election.stop());
  return Object.assign(self, { election, calls });
}

const leads = ({ election }) => until(() => expect(election.isLeader()).toBe(true));
const hasRead = ({ calls }, times) =>
  until(() => expect(calls.filter(({ path }) => path === PATH).length).toBeGreaterThanOrEqual(times));

test('a released lease is taken over without waiting for a timer', async () => {
  const store = objectStore();
  const a = await replica(store, 'a', SLOW);
  await leads(a);
  const b = await replica(store, 'b', SLOW, [a]);
  await hasRead(b, 1);
  expect(b.terms).toEqual([]);
  const stopping = a.election.stop();
  expect(a.terms[0].mayWrite()).toBe(false);
  await stopping;
  await leads(b);
  expect([a.terms[0].stopped, b.terms[0].overlapped]).toEqual([true, false]);
  expect(store.objects.get(PATH).spec).toMatchObject({
    holderIdentity: 'b',
    leaseTransitions: 1,
    renewTime: expect.stringMatching(/\.\d{6}Z$/),
  });
});

test('renewals keep a rival out, and a leader that is cut off stops before the rival starts', async () => {
  const store = objectStore();
  const a = await replica(store, 'a', QUICK);
  await leads(a);
  const b = await replica(store, 'b', QUICK, [a]);
  await hasRead(b, 25);
  expect(b.terms).toEqual([]);
  a.cutOff = true;
  await leads(b);
  expect(b.terms[0].overlapped).toBe(false);
  await until(() => expect(a.terms[0].stopped).toBe(true));
  a.cutOff = false;
  await b.election.stop();
  await leads(a);
  expect([a.terms[0].mayWrite(), a.terms.at(-1).mayWrite()]).toEqual([false, true]);
});

test('a frozen leader may not write when it wakes, before any timer has run', async () => {
  const a = await replica(objectStore(), 'a', QUICK);
  await leads(a);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 850);
  expect(a.terms[0].mayWrite()).toBe(false);
  await leads(a);
  expect(a.terms[0].mayWrite()).toBe(false);
});

test('deleting the lease does not make a second leader', async () => {
  const store = objectStore();
  const a = await replica(store, 'a', SLOW);
  await leads(a);
  const b = await replica(store, 'b', { ...SLOW, renewEverySeconds: 0.01 }, [a]);
  await hasRead(b, 2);
  a.cutOff = true;
  store.remove(PATH);
  await hasRead(b, b.calls.length + 5);
  expect(b.terms).toEqual([]);
});
