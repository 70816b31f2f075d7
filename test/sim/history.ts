// A history is a setup, a list of things that happen to it, and a way to end. fast-check draws and shrinks them.
import fc from 'fast-check';
import { conclude } from './ending.ts';
import { BY_HEADER } from './manifests.ts';
import { WAYS } from './platform.ts';
import { Simulation } from './simulation.ts';

const oneOf = fc.constantFrom;
/** Shrinks towards the first. */
const weighted = (...entries) =>
  fc.oneof(
    { withCrossShrink: true },
    ...entries.map(([weight, value]) => ({
      weight,
      arbitrary: value instanceof fc.Arbitrary ? value : fc.constant(value),
    })),
  );
const rarely = (value, usual?) => weighted([7, usual], [1, value]);
const upTo = (max, min = 0) => fc.integer({ min, max });

const limits = oneOf(
  { maxSurge: 1, maxUnavailable: 0 },
  { maxSurge: 0, maxUnavailable: 1 },
  { maxSurge: '25%', maxUnavailable: '25%' },
  { maxSurge: '100%', maxUnavailable: 0 },
  { maxSurge: 1, maxUnavailable: 2 },
);

const step = fc.record({
  replicas: oneOf(1, '50%', '20%', 2, '75%', '100%'),
  route: oneOf('20%', 'none', '50%', 'header', '0%', '100%', '0.5%'),
  seconds: weighted([4, undefined], [1, 0], [1, 20]),
});
const steps = fc.array(step, { minLength: 1, maxLength: 3 });

/** The steps as far as the routing can express them. */
function stepsFor({ kind, routing }, drawn) {
  return drawn.map(({ replicas: share, route, seconds }, index) => {
    // A DaemonSet's steps must not shrink.
    const replicas = kind === 'DaemonSet' ? ['20%', '50%', '100%'][index] : share;
    const pause = seconds === undefined ? {} : { pause: { duration: seconds } };
    const possible = { none: [], service: ['0%', '100%'], traefik: ['0%', '0.5%', '20%', '50%', '100%'] }[routing];
    if (route === 'none' || (possible && !possible.includes(route))) return { replicas, ...pause };
    return { replicas, ...(route === 'header' ? { matches: BY_HEADER } : { traffic: route }), ...pause };
  });
}

const ROUTED = ['nginx', 'nginx', 'gateway', 'none', 'alb', 'traefik', 'several'];
const shape = (kind, style, routings = ROUTED) =>
  fc.record({ kind: fc.constant(kind), style: fc.constant(style), routing: oneOf(...routings) });
const shapes = weighted(
  [5, shape('Deployment', 'partition')],
  [4, shape('Deployment', 'canary')],
  [4, shape('Deployment', 'blueGreen', ['nginx', 'service', 'pingPong', 'gateway', 'alb', 'traefik', 'several'])],
  [2, shape('StatefulSet', 'partition', [...ROUTED, 'none', 'none'])],
  [1, shape('DaemonSet', 'partition')],
  [1, shape('CloneSet', 'partition', [...ROUTED, 'none', 'none'])],
);

// Kruise's StatefulSet keeps minReadySeconds in another place.
const ADVANCED = { advanced: true, minReadySeconds: undefined };

const setups = fc
  .record({
    shape: shapes,
    replicas: weighted([6, 2], [6, 3], [4, 1], [2, 4], [2, 5], [1, 0]),
    steps,
    limits,
    recreate: weighted([30, false], [1, true]),
    version: weighted([30, 'v1'], [1, 'v1-crash']),
    minReadySeconds: rarely(3),
    revisionHistoryLimit: rarely(oneOf(1, 0)),
    progressDeadlineSeconds: rarely(120),
    patchesPods: rarely(true),
    parallel: rarely(true),
    preStopSeconds: rarely(8),
    slowestRouter: rarely(true),
    checked: rarely(true),
    windowed: weighted([15, undefined], [1, true]),
    podsAreFixed: weighted([15, undefined], [1, true]),
    selectsVersion: weighted([15, undefined], [1, true]),
    unbatchable: rarely(true),
    sticky: weighted([4, undefined], [1, true]),
    staged: weighted([3, undefined], [1, true]),
    governed: weighted([4, undefined], [1, true]),
    gated: weighted([5, undefined], [1, true]),
    shared: weighted([5, undefined], [1, true]),
    batched: weighted([1, undefined], [2, true]),
    inPlaceOnly: weighted([3, undefined], [1, true]),
    jitter: fc.noShrink(fc.nat()),
  })
  .map(({ shape, recreate, ...setup }) => {
    const advanced = ['StatefulSet', 'DaemonSet'].includes(shape.kind) && setup.jitter % 3 === 0;
    const canBeUnbatchable = shape.kind === (advanced ? 'StatefulSet' : 'DaemonSet');
    return {
      ...shape,
      ...setup,
      ...(advanced && ADVANCED),
      steps: stepsFor(shape, setup.steps),
      limits: recreate && shape.kind === 'Deployment' ? 'Recreate' : setup.limits,
      unbatchable: canBeUnbatchable ? setup.unbatchable : undefined,
      sticky: ['none', 'service', 'pingPong'].includes(shape.routing) ? undefined : setup.sticky,
      batched: ['StatefulSet', 'CloneSet'].includes(shape.kind) ? setup.batched : undefined,
      inPlaceOnly:
        (shape.kind === 'CloneSet' || (shape.kind === 'StatefulSet' && advanced)) && !setup.staged
          ? setup.inPlaceOnly
          : undefined,
      // Sluice knows of no Service unless the Rollout names it.
      selectsVersion: shape.routing === 'none' ? undefined : setup.selectsVersion,
    };
  });

const call = (name, ...args) => fc.tuple(fc.constant(name), ...args);
const how = weighted([3, 'patch'], [1, 'apply'], [1, 'replace']);
const behaviour = weighted(
  [8, ''],
  [2, '-slow'],
  [1, '-never'],
  [1, '-crash'],
  [1, '-bad'],
  [1, '-denied'],
  [1, '-sour'],
);
const newImage = call('newImage', behaviour, how);
const newSettings = call('newSettings');
const upgrade = call('upgrade', oneOf('settings first', 'image first'), oneOf(50, 2500, 6000), how);
const watched = oneOf(
  'ConfigMap',
  'Rollout',
  'workload',
  'ReplicaSet',
  'Pod',
  'Service',
  'EndpointSlice',
  'Ingress',
  'HTTPRoute',
);
const seconds = oneOf(1, 4, 15, 45);

const actions = weighted(
  [8, call('ask', fc.constant('approve'))],
  [6, call('approveAll')],
  [5, newImage],
  [4, newSettings],
  [2, upgrade],
  [1, call('settingsBack')],
  [4, call('revert', how)],
  [2, call('goBack', how)],
  [5, call('scale', weighted([5, upTo(5, 1)], [1, 0]))],
  [4, call('ask', fc.constant('abort'))],
  [2, call('ask', fc.constant('retry'))],
  [2, call('ask', fc.constant('promote-full'))],
  [1, call('ask', fc.constant('skip'))],
  [2, call('approveAhead', upTo(3, 1))],
  [3, call('undo', weighted([2, undefined], [1, upTo(3, 1)]))],
  [1, call('restart')],
  [2, call('setPaused', weighted([2, true], [1, false]))],
  [2, call('editSteps', steps)],
  [2, call('editPolicy', steps)],
  [1, call('losePolicy', seconds)],
  [3, call('freeze', oneOf(15, 45, 900), fc.boolean())],
  [3, call('tryToMoveOn', oneOf(...Object.keys(WAYS)))],
  [1, call('storeInvalidSteps', oneOf([], [{ replicas: '1' }]))],
  [2, call('editRoutes', oneOf('edit', 'apply'))],
  [3, call('sync')],
  [1, call('touch')],
  [1, call('newId')],
  [2, call('peerReleases', seconds)],
  [1, call('editLane')],
  [1, call('pruneLane', seconds)],
  [1, call('secondRollout')],
  [1, call('bind')],
  [3, call('restore', oneOf(0, 10), weighted([3, true], [1, false]))],
  [3, call('recreate', weighted([2, true], [1, false]), oneOf(1, 20))],
  [1, call('rivalWebhook', oneOf('first', 'last'))],
  [1, call('meddler')],
  [2, call('deadNode', upTo(5), oneOf(45, 400))],
  [2, call('webhookOutage', seconds)],
  [1, call('forbid', oneOf('Ingress', 'HTTPRoute', 'TraefikService'), seconds)],
  [2, call('albRefuses', oneOf(15, 100))],
  [1, call('setLimits', limits)],
  [2, call('apply')],
  [1, call('replace')],
  [1, call('replaceRollout')],
  [2, call('setDisabled', weighted([2, true], [1, false]))],
  [3, call('deleteRollout', weighted([3, false], [1, true]))],
  [6, call('crash', seconds)],
  [4, call('staleCache', watched, seconds)],
  [2, call('loseEvents', watched, seconds)],
  [1, call('conflicts', upTo(3, 1))],
  [2, call('outage', seconds)],
  [3, call('evict', upTo(5))],
  [3, call('unready', upTo(5), seconds)],
);

/** Counting Sluice's writes reaches the narrow moments that a time would seldom hit. */
const moments = weighted(
  [3, 'rest'],
  [4, fc.record({ writes: upTo(8) })],
  [3, fc.record({ writes: upTo(50, 9) })],
  [1, fc.record({ ms: upTo(3000) })],
  [1, fc.record({ ms: upTo(200_000, 3000) })],
);

export const histories = fc.record({
  setup: setups,
  first: weighted(
    [18, newImage],
    [1, call('newId')],
    [2, newSettings],
    [2, upgrade],
    [2, call('newImageWithRollout', behaviour, oneOf(20, 300, 2500))],
  ),
  events: fc.array(fc.tuple(moments, actions), { maxLength: 10, size: 'max' }),
  ending: oneOf('approve', 'revert'),
});

export function historyOf(seed) {
  return fc.sample(histories, { seed, numRuns: 1, unbiased: true })[0];
}

/** Rejects if a promise is broken. `print` gets the trace. */
export async function play({ setup, first, events, ending }, print) {
  const sim = await Simulation.start({ ...setup, lacksRollout: first[0] === 'newImageWithRollout' }, print);
  for (const [moment, [name, ...args]] of [['rest', first], ...events]) {
    if (moment === 'rest') await sim.rest();
    else await (moment.ms === undefined ? sim.afterWrites(moment.writes) : sim.wait(moment.ms));
    if (name === 'editSteps' || name === 'editPolicy') args[0] = stepsFor(setup, args[0]);
    sim.log(() => `>>> ${name} ${args.map((arg) => JSON.stringify(arg)).join(' ')}`);
    await [sim.faults, sim.operator, sim.platform, sim.lane, sim.user].find((actor) => name in actor)[name](...args);
  }
  sim.log(() => `>>> no more faults; the ending is: ${ending}`);
  await conclude(sim, ending);
  return sim;
}

/** The smallest history that fast-check can make of a seed's, and that breaks the same promise. */
export async function shrink(seed) {
  const promiseBrokenBy = (history) =>
    play(history).then(
      () => undefined,
      ({ message }) => message.split(':')[0],
    );
  const broken = await promiseBrokenBy(historyOf(seed));
  const holds = fc.asyncProperty(histories, async (history) => !broken || (await promiseBrokenBy(history)) !== broken);
  const { counterexample } = await fc.check(holds, { seed, numRuns: 1, unbiased: true });
  return counterexample?.[0];
}
