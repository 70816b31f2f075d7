import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { ask, revisionToRestore, setImages, undo } from '../../../src/remote/actions.ts';
import { explain } from '../../../src/remote/explain.ts';
import { withImages } from '../../../src/remote/images.ts';
import { inspect } from '../../../src/remote/inspect.ts';
import { follow, readOnce } from '../../../src/remote/live.ts';
import { overviews, trimForList } from '../../../src/remote/overview.ts';
import { renderData, renderHistory, renderList, renderVerdict, renderView } from '../../../src/cli/online/render.ts';
import { restart } from '../../../src/remote/restart.ts';
import { judge, judgeUnsettled } from '../../../src/remote/result.ts';
import { viewOf } from '../../../src/remote/view.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { atRest, clientOf, digestOf, listed, midRelease, templateOf } from '../dashboard/canned.ts';

const targetOf = (world) => ({ client: clientOf(world), namespace: 'shop', name: 'checkout' });
const inspected = (world) => readOnce(targetOf(world), (reader) => inspect(reader, 'checkout'));
const viewed = (world) => readOnce(targetOf(world), (reader) => viewOf(reader, 'checkout'));
const changed = (world, change) => (change(world), world);

describe('the verdict', () => {
  const stateOf = async (world, tag) => judge(await inspected(world), digestOf(tag)).state;

  test('is Released only when every pod has the template', async () => {
    expect(await stateOf(atRest(), '2.3.0')).toBe('Released');
    expect(
      await stateOf(
        changed(atRest(), ({ objects }) => objects.pop()),
        '2.3.0',
      ),
    ).toBe('Progressing');
  });

  test('does not take the last success for that of a new template', async () => {
    // Every pod has 2.3.0, as after a quick change to 2.4.0 and back.
    const stale = changed(atRest(), ({ rollout }) => (rollout.status.canaryStatus.canaryRevision = digestOf('2.4.0')));
    expect(await stateOf(stale, '2.3.0')).toBe('Progressing');
    const applied = changed(atRest(), ({ workload }) => (workload.spec.template = templateOf('3.0.0')));
    expect(judge(await inspected(applied), digestOf('3.0.0')).message).toBe(
      'waiting for Sluice to see the last change',
    );
  });

  test.each([
    ['approve', 'Stepping', 'AwaitingApproval'],
    ['retry', 'Aborted', 'Aborted'],
  ])('waits for Sluice to act on %s', async (verb, stage, before) => {
    const world = changed(midRelease(), ({ rollout }) => (rollout.status.release.stage = stage));
    expect(await stateOf(world, '2.4.0')).toBe(before);
    world.rollout.metadata.annotations = {
      'sluice.dev/requests': JSON.stringify([{ number: 1, verb, by: '', at: '' }]),
    };
    expect(await stateOf(world, '2.4.0')).toBe('Progressing');
  });

  test('is Aborted when the abort wrote the stable template back, whenever the wait began', async () => {
    const world = changed(atRest(), ({ rollout }) => (rollout.status.release.stage = 'Aborted'));
    expect([await stateOf(world, '2.4.0'), await stateOf(world, '2.3.0')]).toEqual(['Aborted', 'Aborted']);
  });

  test('calls its digest a digest, which is no number for --to-revision', async () => {
    const digest = digestOf('2.3.0');
    expect(renderVerdict(judge(await inspected(atRest()), digest))).toMatch(`Released (digest ${digest}): every pod`);
  });

  test('waits for no Sluice to look again once the workload has been given back', async () => {
    const world = changed(atRest(), ({ rollout }) => {
      rollout.spec.stageConfig = {};
      rollout.status.phase = 'Disabled';
      rollout.status.canaryStatus.canaryRevision = digestOf('2.4.0');
    });
    expect(judgeUnsettled(await inspected(world), false)).toBeUndefined();
    expect(await stateOf(world, '2.3.0')).toBe('Released');
    world.objects.pop();
    expect(await stateOf(world, '2.3.0')).toBe('Progressing');
  });

  test('tells a rollback from a newer template', async () => {
    expect(await stateOf(atRest(), '2.4.0')).toBe('RolledBack');
    expect(await stateOf(midRelease(), '2.3.1')).toBe('Superseded');
  });
});

describe('undo', () => {
  const chosen = async (world, number?) => revisionToRestore(await inspected(world), number).number;

  test('goes to stable during a release, and never by default to a revision that failed', async () => {
    expect(await chosen(midRelease())).toBe(2);
    expect(await chosen(atRest())).toBe(1);
    expect(await chosen(changed(atRest(), ({ rollout }) => rollout.status.history.pop()))).toBe(1);
    expect(await chosen(atRest(), 3)).toBe(3);
  });

  test('does not guess that a revision was good when its release may have left the history', async () => {
    const world = atRest();
    const [failed] = world.rollout.status.history;
    world.rollout.status.history = Array.from({ length: 10 }, () => ({ ...failed, revision: digestOf('2.4.0') }));
    await expect(chosen(world)).rejects.toThrow('give --to-revision a number');
  });

  test('refuses a revision that is not kept, or is there already', async () => {
    await expect(chosen(atRest(), 9)).rejects.toThrow('revision 9 is not kept');
    await expect(chosen(atRest(), 5)).rejects.toThrow('already has the template of revision 5');
  });

  test('announces the revision before it writes the template', async () => {
    const target = targetOf(midRelease());
    await undo(target);
    expect(target.client.writes).toEqual([
      {
        kind: 'Rollout',
        patch: { metadata: { resourceVersion: '1', annotations: { 'sluice.dev/undo': digestOf('2.3.0') } } },
      },
      {
        kind: 'Deployment',
        patch: { metadata: { resourceVersion: '1' }, spec: { template: { spec: templateOf('2.3.0').spec } } },
      },
    ]);
  });
});

test('a list names the one of two twins whose pods it counts', async () => {
  const world = midRelease();
  world.rollout.spec.strategy = { blueGreen: { twin: 'green', steps: [] } };
  world.rollout.status.twins = { live: 'checkout', idle: 'green' };
  world.rollout.status.release.twin = 'green';
  const [{ workload, ready }] = await readOnce(targetOf(world), overviews);
  expect([workload, ready.wanted]).toEqual(['Deployment/checkout', world.workload.spec.replicas]);
});

test('a verb that loses a race with the next step is not sent again', async () => {
  const world = midRelease();
  const target = { ...targetOf(world), turn: 7 };
  let patches = 0;
  target.client.patch = async () => {
    world.rollout.status.release.turn = 7 + patches++;
    throw new ApiError(409, 'Conflict', 'the object has been modified');
  };
  await expect(ask(target, 'approve')).rejects.toThrow('the release has moved on');
  expect(patches).toBe(2);
});

test.each([
  ['a later step', 5, 'Stepping', undefined],
  ['a later release', 3, 'Stepping', 'another release has begun'],
  ['a release that is aborted already', 5, 'Aborted', 'the release has moved on'],
])('an abort that meets %s', async (_, turn, stage, refusal) => {
  const target = { ...targetOf(changed(midRelease(), ({ rollout }) => (rollout.status.release.stage = stage))), turn };
  expect(await ask(target, 'abort').catch(explain)).toContain(refusal ?? 'aborting release');
  expect(target.client.writes).toHaveLength(refusal ? 0 : 1);
});

test('a retry outlives the end of the abort that it saw, and undoes no abort that it did not see', async () => {
  const target = targetOf(changed(midRelease(), ({ rollout }) => (rollout.status.release.stage = 'Aborted')));
  await expect(ask({ ...target, turn: 5 }, 'retry')).rejects.toThrow('the release has moved on');
  expect(await ask({ ...target, turn: 6 }, 'retry')).toContain('retrying');
});

test.each(['approve', 'promote-full', 'abort'])('%s does not reach a Rollout that was made again', async (verb) => {
  const target = { ...targetOf(midRelease()), turn: 7, started: '2026-03-01T08:00:00Z' };
  await expect(ask(target, verb)).rejects.toThrow('another release has begun');
  expect(target.client.writes).toEqual([]);
});

test.each([
  ['Check', 'Freeze', 0],
  ['Freeze', 'Check', 0],
  ['Window', 'Check', 0],
  ['Freeze', 'Freeze', 1],
])('a skip that was meant for a %s and meets a %s makes %i writes', async (waitingFor, now, writes) => {
  const world = changed(midRelease(), ({ rollout }) => (rollout.status.waiting = { for: now }));
  const target = { ...targetOf(world), turn: 7, waitingFor };
  expect(await ask(target, 'skip').catch(explain)).toContain(writes ? 'waived' : 'now waits for something else');
  expect(target.client.writes).toHaveLength(writes);
});

test('a template that someone has written meanwhile is not replaced', async () => {
  const target = { ...targetOf(midRelease()), template: digestOf('2.3.0') };
  await expect(setImages(target, ['shop/checkout:3'])).rejects.toThrow('it now has shop/checkout:2.4.0');
  await expect(undo(target, 1)).rejects.toThrow('someone has changed Deployment checkout');
  expect(target.client.writes).toEqual([]);
});

describe('the list', () => {
  const stalled = (reason) => [{ type: 'Stalled', status: 'True', reason, lastUpdateTime: '2026-03-02T10:59:30Z' }];
  const unavailable = [{ type: 'Available', status: 'False', lastTransitionTime: '2026-02-27T11:00:00Z' }];
  const objects = [
    listed('a-well', atRest),
    listed('b-paused', atRest, ({ rollout }) => (rollout.spec.strategy.paused = true)),
    listed('c-short', atRest, ({ workload }) => (workload.status.readyReplicas = 9)),
    listed('d-timed', midRelease, ({ rollout: { status } }) =>
      Object.assign(status, { waiting: { for: 'Pause' }, message: 'paused until 2026-03-02T11:04:00.000Z' }),
    ),
    listed('e-approval', midRelease),
    listed('f-older', midRelease, ({ rollout }) => (rollout.status.release.pausedAt = '2026-03-02T07:55:00Z')),
    listed('g-blocked', atRest, ({ rollout }) => (rollout.status.conditions = stalled('Blocked'))),
    listed('h-down', atRest, ({ workload }) => (workload.status = { conditions: unavailable })),
    listed('i-zero', atRest, ({ workload }) => (workload.spec.replicas = workload.status.readyReplicas = 0)),
  ].flat();
  const read = (client) => readOnce({ client, namespace: 'shop', trim: trimForList }, overviews);

  test('has first what needs a person, with ready counts and how long', async () => {
    const list = await read(clientOf({ objects }));
    const rows = renderList(list, false, false, Date.parse('2026-03-02T11:00:00Z')).split('\n');
    const cells = rows.map((row) => row.split(/ {2,}/));
    expect(cells.map((row) => [0, 3, 6, 7].map((i) => row[i]).join(' '))).toEqual([
      'NAME STATE READY FOR',
      'h-down Down 0/10 -',
      'g-blocked Blocked 10/10 30s',
      'f-older AwaitingApproval 10/10 3h5m',
      'e-approval AwaitingApproval 10/10 60m',
      'b-paused Paused 10/10 -',
      'c-short Degraded 9/10 -',
      'd-timed Progressing 10/10 75m',
      'a-well Healthy 10/10 -',
      'i-zero Healthy 0/0 -',
    ]);
    expect(rows[7]).toMatch(/paused until \S+ \(in 4m\)$/);
    // Programs get the order and the states that they always got.
    expect(list.slice(-3).map(({ state }) => state)).toEqual(['Stalled', 'Healthy', 'Healthy']);
  });

  const unreadySince = (lastTransitionTime) => (pod) =>
    (pod.status = { conditions: [{ type: 'Ready', status: 'False', lastTransitionTime }] });
  const unplacedSince = (time) => (pod) => {
    pod.metadata.creationTimestamp = time;
    pod.status = { conditions: [{ type: 'PodScheduled', status: 'False' }] };
  };
  const LATELY = '2026-03-02T10:58:00Z';

  test.each([
    ['turned unready', unreadySince(LATELY), LATELY],
    ['was replaced by one that no node takes', unplacedSince(LATELY), LATELY],
    ['is gone without a trace', (pod) => (pod.metadata.ownerReferences = []), undefined],
  ])('does not count the days of too few pods as down, if the last ready one %s', async (_, edit, since) => {
    const world = changed(atRest(), ({ workload }) => (workload.status = { conditions: unavailable }));
    const pods = world.objects.filter(({ kind }) => kind === 'Pod');
    pods.forEach(unreadySince(unavailable[0].lastTransitionTime));
    edit(pods[3]);
    for (const shown of [...(await read(clientOf(world))), await viewed(world)])
      expect([shown.standing, shown.since]).toEqual(['Down', since]);
  });

  test.each([403, 404, 500])('does without workloads that are answered with %i, and claims no count', async (code) => {
    const client = clientOf({ objects });
    const listPages = (kind, ...rest) =>
      kind.kind === 'Rollout' ? client.listPages(kind, ...rest) : Promise.reject(new ApiError(code, '', ''));
    expect((await read({ ...client, listPages })).map(({ ready }) => ready)).toEqual(Array(9).fill(undefined));
  });
});

describe('set image', () => {
  const template = {
    spec: { containers: [{ name: 'app', image: 'a' }], initContainers: [{ name: 'init', image: 'b' }] },
  };
  const images = (...assignments) => Object.values(withImages(template, assignments).spec).map(([{ image }]) => image);

  test('reaches init containers, and all with *', () => {
    const pinned = `Host:5000/a__b/c-d:v1.2@sha256:${'12'.repeat(32)}`;
    expect(images(`init=${pinned}`)).toEqual(['a', pinned]);
    expect(images('*=c', 'init=d')).toEqual(['c', 'd']);
  });

  test.each([
    ['c', 'say which container'],
    ['web=c', 'there is no container web; use one of app, init'],
    ['app=', 'is empty'],
    ['app=c d', 'has a space'],
    ['app=example/app:', 'the image "example/app:" of app has no tag after its colon'],
    ['app=example/app:-1', 'wrong tag'],
    ['app=example/app@sha256:12', 'wrong digest'],
    ['app=example/App', 'wrong name'],
    ['app=example//app', 'wrong name'],
    ['app=https://example/app', 'wrong name'],
  ])('refuses %s', (assignment, message) => expect(() => images(assignment)).toThrow(message));
});

test.each([
  ['during a release', midRelease(), 'a release is running'],
  [
    'when no pod may be missing',
    changed(atRest(), ({ workload }) => (workload.spec.replicas = 3)),
    'pass --max-unavailable 1',
  ],
])('restart is refused %s', async (_, world, message) => {
  await expect(restart(targetOf(world), 'checkout').next()).rejects.toThrow(message);
});

test('restart evicts no more than maxUnavailable while the watch lags', async () => {
  const client = { ...clientOf(atRest()), withTimeout: () => ({ evict: async () => {} }) };
  const lines = [];
  for await (const { line } of restart({ client, namespace: 'shop' }, 'checkout')) if (lines.push(line) === 3) break;
  expect(lines.map((line) => line.split(' ')[0])).toEqual(['evicted', 'evicted', 'waiting']);
});

test('a wait outlives a broken watch, but not a lost right', async () => {
  const errors = [new Error('connection lost'), new ApiError(403, 'Forbidden', 'rollouts is forbidden')];
  const heard = [];
  let begin;
  const reading = new Promise((resolve) => (begin = resolve));
  const watch = () => reading.then(() => Promise.reject(errors.shift()));
  const client = { ...clientOf(atRest()), watch, currentVersion: async () => '1000' };
  const readings = follow({ client, namespace: 'shop', onInterrupted: (e) => heard.push(e.message) }, (reader) =>
    reader.all({ kind: 'Rollout' }),
  );
  const drain = async () => {
    for await (const _ of readings) begin();
  };
  expect(await drain().catch(explain)).toBe('rollouts is forbidden; ask an administrator of the cluster');
  expect(heard).toEqual(['connection lost']);
});

describe('the view', () => {
  test('has the wanted weight beside the one in force', async () => {
    const world = changed(midRelease(), ({ rollout }) => (rollout.status.traffic = '5%'));
    expect(renderView(await viewed(world), false)).toMatch(/^Traffic +█░{19} +5% actual, 25% wanted$/m);
  });

  test('counts no request for candidate pods that a pinned Service leaves out', async () => {
    const world = changed(midRelease(), ({ rollout }) => delete rollout.status.traffic);
    expect((await viewed(world)).traffic).toMatchObject({ actual: 0, routed: true });
    delete world.rollout.status.routing;
    expect((await viewed(world)).traffic).toEqual({ actual: 30, routed: false });
  });

  test('has no verdict of a past release, and says once who aborted it', async () => {
    const world = atRest();
    const { checks, history } = world.rollout.status;
    checks[0].state = 'Failed';
    Object.assign(history[0], { reason: 'aborted by ada', decisions: [{ verb: 'abort', step: 2, by: 'ada' }] });
    const view = await viewed(world);
    expect(renderView(view, false)).toMatch(/^latency +Idle +- +max 0.4$/m);
    expect(renderHistory(view, false)).toMatch(/2.3.1 +abort at step 2 by ada$/m);
  });

  test('has the limit of a check that comes from a template', async () => {
    const world = changed(
      midRelease(),
      ({ rollout }) => (rollout.spec.checks = [{ name: 'latency', templateName: 'x' }]),
    );
    expect((await viewed(world)).checks).toMatchObject([{ max: 0.4 }]);
  });

  test('shows a Rollout that has no status and no workload', async () => {
    const { rollout } = midRelease();
    delete rollout.status;
    expect(renderView(await viewed({ objects: [rollout] }), false)).toMatch(/^State +Initial$/m);
  });

  test.each(['json', 'yaml'])('as %s has the cluster’s text whole, and nothing that a terminal acts on', (format) => {
    const data = { message: 'one\x1b[2J\u009b2J\x7f\ntwo', reason: '\u009d0;title' };
    expect(renderData(format, data).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
    expect(parse(renderData(format, data))).toEqual(data);
  });

  test('has colours only when asked, and never those of the cluster’s text', async () => {
    const { rollout, objects } = midRelease();
    const text = 'one\x1b[2J\u009b\r\n\u202etwo';
    rollout.status.message = rollout.status.checks[0].message = rollout.status.history[0].reason = text;
    rollout.spec.strategy.canary.steps[0].matches[0].cookies[0].value = text;
    const view = await viewed({ objects });
    const all = renderView(view, false) + renderHistory(view, false) + renderList([view], true, false, 0);
    expect(all.split('one [2J two')).toHaveLength(6);
    expect(all.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    expect(renderView(view, true)).toContain('\x1b[32mPassed\x1b[0m');
  });
});
