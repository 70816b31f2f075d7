// Every checker must be able to fail. Each test breaks one rule of the product, and expects a history to tell.
import { afterEach, expect, test, vi } from 'vitest';
import { approve } from '../../src/release/state/transitions.ts';
import { historyOf, play } from './history.ts';
import { historiesOf } from './regressions.ts';
import { BrokenPromise } from './simulation.ts';
import { playTwins } from './twins.ts';

const tampering = vi.hoisted(() => {
  const state = { with: {} };
  /** The module, with each function open to being replaced by one that gets the original first. */
  state.open = async (load) => {
    const open = ([name, real]) => [
      name,
      (...args) => (state.with[name] ? state.with[name](real, ...args) : real(...args)),
    ];
    const module = await load();
    const functions = Object.entries(module).filter(([, value]) => typeof value === 'function');
    return { ...module, ...Object.fromEntries(functions.map(open)) };
  };
  return state;
});
vi.mock('../../src/api/verdicts.ts', tampering.open);
vi.mock('../../src/release/report/in-force.ts', tampering.open);
vi.mock('../../src/release/converge/move.ts', tampering.open);
vi.mock('../../src/release/converge/sequence.ts', tampering.open);
vi.mock('../../src/workloads/hold.ts', tampering.open);
vi.mock('../../src/webhook/creation.ts', tampering.open);
vi.mock('../../src/webhook/pods.ts', tampering.open);
vi.mock('../../src/webhook/authority.ts', tampering.open);
vi.mock('../../src/api/freeze.ts', tampering.open);
vi.mock('../../src/release/decide/checks.ts', tampering.open);
vi.mock('../../src/release/resolve/governance.ts', tampering.open);
vi.mock('../../src/release/converge/misconfigured.ts', tampering.open);
vi.mock('../../src/release/decide/verbs.ts', tampering.open);
vi.mock('../../src/workloads/sizing.ts', tampering.open);
vi.mock('../../src/traffic/wiring.ts', tampering.open);
vi.mock('../../src/release/converge/shared-route.ts', tampering.open);
vi.mock('../../src/release/converge/converge.ts', tampering.open);
vi.mock('../../src/webhook/twins.ts', tampering.open);
vi.mock('../../src/release/decide/gates.ts', tampering.open);

afterEach(() => void (tampering.with = {}));

const withTraffic = (change) => ({
  nextWiring: (real, situation, target, traffic) => real(situation, target, { ...traffic, ...change(traffic) }),
});

const steps = [{ replicas: 1, traffic: '20%' }];
const stableIsBroken = { setup: { routing: 'nginx', steps, version: 'v1-crash' }, events: [] };

/** What the checker must say, what is broken, and a history where a drawn one would be long in coming. */
const BREAKAGES = {
  'the stable Service is pinned before the first candidate pod': [
    /^Bounded: .* of requests/,
    {
      nextWiring: (real, ...args) => ({ ...real(...args), ...(args[1].is !== 'CandidateOnly' && { pin: undefined }) }),
    },
  ],
  "a pod gets its revision's copies": [/^Configured: pod/, { withCopies: (_real, pod) => pod }],
  'a pod that was made while Sluice was down is replaced': [
    /^Configured: at rest/,
    { replaceMisconfigured: () => ({ pods: [], writes: [] }) },
    {
      setup: { staged: true, steps },
      first: ['apply'],
      events: [
        ['rest', ['webhookOutage', 15]],
        [{ ms: 1 }, ['evict', 0]],
      ],
    },
  ],
  'a write that moves a release on needs the right': [
    /^Entitled: a write/,
    { authorize: async () => ({ isApprover: true }) },
    { setup: { governed: true, steps }, events: [['rest', ['tryToMoveOn', 'approve']]] },
  ],
  'a freeze holds a release': [
    /^Entitled: it moves on under a freeze/,
    { freezesIn: () => [] },
    {
      setup: { steps },
      events: [
        ['rest', ['freeze', 900, true]],
        [{ ms: 5000 }, ['ask', 'approve']],
      ],
    },
  ],
  'a release keeps the policy that it began with': [
    /^Entitled: its policy changes/,
    { governanceOf: (real, cluster, rollout) => real(cluster, { ...rollout, status: undefined }) },
    { setup: { governed: true, steps }, events: [['rest', ['editPolicy', [{ replicas: 2, route: '50%' }]]]] },
  ],
  'a check before the start holds the first pod back': [
    /^Held: .* its ticket is refused/,
    { findings: (real, situation) => ({ ...real(situation), undecided: undefined }) },
    { setup: { gated: true, steps }, first: ['newImage', '-denied'], events: [] },
  ],
  'a check after the promotion is waited for': [
    /^Held: .* fails once promoted/,
    { decidingChecks: () => [] },
    { setup: { gated: true, steps }, first: ['newImage', '-sour'], events: [] },
  ],
  'the pin is lifted before the last stable pod goes': [/^No lost request/, { stableToKeep: () => 'none' }],
  'a route waits for ready endpoints': [/^No lost request/, withTraffic(() => ({ endpoints: 1 }))],
  'a new Service is named at weight 0 and left to settle': [
    /^No lost request: alb/,
    withTraffic(({ current }) => ({ current: { ...current, warm: true } })),
  ],
  'a change of wiring waits for the last one to settle': [/^No lost request/, withTraffic(() => ({ settled: true }))],
  'the route goes before the candidate’s pods': [/^No lost request/, { newToKeep: () => 'none' }],
  'the grace period starts at the router’s acknowledgement': [
    /^No lost request: .*gateway/,
    { wire: (real, scene) => ({ ...real(scene), pending: undefined }) },
  ],
  'the pin is lifted only after the candidate’s pods have gone': [
    /^Bounded: .* of requests/,
    { nextWiring: (real, ...args) => ({ ...real(...args), ...(args[1].candidates === 0 && { pin: undefined }) }) },
  ],
  'pods go only within maxUnavailable': [
    /^Available/,
    { nextSizes: (real, sets, bounds) => real(sets, { ...bounds, leastAvailable: bounds.leastAvailable - 1 }) },
  ],
  'a step waits for its approval': [
    /^Held: step \d ended with no approval/,
    { withStandingApproval: (_, { now }, release) => approve(release, now) ?? release },
  ],
  'a version that was aborted is remembered': [
    /^Held: .* goes on after its abort/,
    { withFailed: (_, verdicts) => verdicts },
    { setup: { steps }, events: [['ask', 'abort'], ['revert'], ['goBack']].map((action) => ['rest', action]) },
  ],
  'a creation that adopts pods is held': [/^Held: .* its step allows 0/, { admitCreation: () => ({ allowed: true }) }],
  'an abort takes every pod of the candidate away': [
    /^Reversible: an abort rests with pods/,
    {
      move: (real, situation, target) =>
        real(situation, situation.release.state.stage.startsWith('Abort') ? { ...target, candidates: 1 } : target),
    },
  ],
  'the end of a hold gives the user their own values back': [
    /^Restored: Deployment web ends as/,
    { lifted: (real, hold, kept) => real(hold, { ...kept, revisionHistoryLimit: 3 }) },
  ],
  'the status gives the share that is in force, not the route’s weight': [
    /^Explained: the status says/,
    { shareInForce: (_real, { routing }) => routing?.route?.weight },
    stableIsBroken,
  ],
  'the status says why a share is not the step’s': [
    /^Explained: .* no reason is given/,
    { stepNotes: () => '' },
    stableIsBroken,
  ],
  'the last member of a TrafficRouting keeps its pods until the route has gone': [
    /^Shared: the last pod/,
    { membership: (real, ...args) => ({ ...real(...args), keepsPods: false }) },
    { setup: { shared: true, routing: 'none', steps: [{ replicas: 1 }] }, events: [['rest', ['ask', 'abort']]] },
  ],
  'a rollback in batches takes back only its step’s pods': [
    /^Bounded: .* left to revert/,
    { converge: (real, situation, goal) => real(situation, 'remaining' in goal ? { ...goal, remaining: 0 } : goal) },
    {
      setup: { kind: 'StatefulSet', batched: true, routing: 'none', replicas: 5, steps: [{ replicas: '60%' }] },
      events: [['rest', ['revert']]],
    },
  ],
};

test.for(Object.keys(BREAKAGES))('a history fails unless %s', async (rule) => {
  const [expected, replacements, written] = BREAKAGES[rule];
  const isCaught = (error) => error instanceof BrokenPromise && expected.test(error.message);
  const history = (seed) => (written ? historiesOf(written)[0] : historyOf(seed));
  const lastSeed = written ? 1 : 500;
  tampering.with = replacements;
  let seed = 1;
  while (seed <= lastSeed && !(await play(history(seed)).then(() => false, isCaught))) seed++;
  expect(seed).toBeLessThanOrEqual(lastSeed);
  tampering.with = {};
  await expect(play(history(seed))).resolves.toBeDefined();
});

test.for([
  [/^Twins: the Service selects both/, { admitTwinService: () => undefined }],
  [/^Held: .* becomes live/, { firstClosed: () => undefined }],
])('a history of twins fails with %s when its rule is broken', async ([expected, replacements]) => {
  tampering.with = replacements;
  const messages = [];
  for (let seed = 1; seed <= 30; seed++) await playTwins(seed).catch(({ message }) => messages.push(message));
  expect(messages).toContainEqual(expect.stringMatching(expected));
});
