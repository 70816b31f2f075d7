// What is kept of a release for whoever looks at it afterwards.
import { expect, test } from 'vitest';
import { same } from '../../src/api/json.ts';
import { readMark, readPoints, writeMark, writePoints } from '../../src/api/timeline.ts';
import { fewerMarks, fewerPoints } from '../../src/release/report/timeline-bounds.ts';
import { settle } from './ending.ts';
import { Simulation } from './simulation.ts';

const steps = [
  { replicas: 1, traffic: '20%', pause: { duration: 30 } },
  { replicas: 2, traffic: '50%' },
];
const marksOf = ({ marks }) => marks.map(readMark);
const awaitsApproval = (sim) => sim.until(() => sim.status.waiting?.for === 'Approval', Infinity);

async function releasing(setup = {}, version = 'v2') {
  const sim = await Simulation.start({ replicas: 4, steps, ...setup });
  await sim.user.setImage(version);
  return sim;
}

test('a timeline has each step with its share and its hold, across a restart, and causes no write', async () => {
  const sim = await Simulation.start({ replicas: 4, steps, checked: true });
  const writes = sim.record();
  await sim.user.setImage('v2');
  await sim.until(() => sim.status.waiting?.for === 'Pause', Infinity);
  sim.sluice.crash(5000);
  await awaitsApproval(sim);
  await sim.user.approveAll();
  await settle(sim);

  const [timeline] = sim.status.timelines;
  const held = marksOf(timeline).filter(({ hold }) => hold === 'Pause' || hold === 'Approval');
  expect(held).toMatchObject([
    { step: 1, share: 20, hold: 'Pause' },
    { step: 2, share: 50, hold: 'Approval' },
  ]);
  expect(held[1].second - held[0].second).toBeGreaterThanOrEqual(30);
  expect(marksOf(timeline).at(-1)).toMatchObject({ stage: 'Ended', share: 100 });
  expect(readPoints(timeline.checks[0].samples)).toMatchObject([{ verdict: 'ok' }]);
  const apart = ({ status }) => ({ ...status, timelines: null });
  const forItsOwnSake = writes.filter(
    ({ after, before }) =>
      after?.kind === 'Rollout' && !same(after.status, before.status) && same(apart(after), apart(before)),
  );
  expect(forItsOwnSake).toEqual([]);
});

test('without a router the share follows the ready pods', async () => {
  const sim = await releasing({ routing: 'none', steps: [{ replicas: 1 }] });
  await awaitsApproval(sim);
  await settle(sim);
  expect(marksOf(sim.status.timelines[0]).at(-1)).toMatchObject({ hold: 'Approval', share: 25 });
});

test('the check that aborted a release stays with it through a retry and the next release', async () => {
  const sim = await releasing({ checked: true }, 'v2-bad');
  await sim.until(() => sim.status.phase === 'Aborted', Infinity);
  const [first] = sim.status.timelines;
  expect(first.checks).toMatchObject([{ name: 'smoke', state: 'Failed' }]);
  expect(readPoints(first.checks[0].samples).at(-1).verdict).toBe('bad');
  expect(marksOf(first).at(-1)).toMatchObject({ stage: 'Aborted', share: 0 });

  await sim.user.ask('retry');
  await sim.until(() => sim.status.history.length === 2, Infinity);
  await sim.user.setImage('v3');
  await awaitsApproval(sim);
  const { timelines } = sim.status;
  expect(timelines.map(({ checks }) => checks[0].state)).toEqual(['Passed', 'Failed', 'Failed']);
  expect(readPoints(timelines[0].checks[0].samples).map(({ verdict }) => verdict)).not.toContain('bad');
  expect(timelines[2]).toEqual(first);
});

test('going back in mid-release is recorded with who asked', async () => {
  const sim = await releasing();
  await awaitsApproval(sim);
  await sim.user.undo();
  await settle(sim);
  expect(sim.status.history[0]).toMatchObject({
    outcome: 'RolledBack',
    decisions: [{ verb: 'undo', step: 2, by: expect.any(String) }],
  });
});

test('the timelines of many releases stay small', async () => {
  const sim = await Simulation.start({ replicas: 2, steps: [steps[0]], checked: true });
  for (let version = 2; version < 15; version++) {
    await sim.user.setImage(`v${version}`);
    await sim.until(() => sim.status.history?.[0]?.images[0].endsWith(`v${version}`), Infinity);
  }
  expect(sim.status.timelines.length).toBeGreaterThan(5);
  expect(JSON.stringify(sim.status.timelines).length).toBeLessThan(5000);
});

test('a day of samples keeps its spike, its bad sample and its last ones, and has no great gap', () => {
  let points = [];
  for (let second = 0; second < 86_400; second += 60) {
    const point = { second, verdict: second === 60_000 ? 'bad' : 'ok', value: second === 6000 ? 9 : 1 };
    points = fewerPoints([...points, point], 1);
  }
  const seconds = points.map(({ second }) => second);
  expect(seconds).toHaveLength(40);
  expect(seconds).toEqual(expect.arrayContaining([0, 6000, 60_000, 86_220, 86_280, 86_340]));
  expect(Math.max(...seconds.slice(1).map((second, i) => second - seconds[i]))).toBeLessThan(7200);
});

test('where marks must go, the beginning of each step stays', () => {
  const marks = Array.from({ length: 200 }, (_, i) => ({ second: i, stage: 'Stepping', step: i >> 4, share: i }));
  const beginnings = marks.filter(({ second }) => second % 16 === 0);
  expect(fewerMarks(marks)).toHaveLength(60);
  expect(fewerMarks(marks)).toEqual(expect.arrayContaining(beginnings));
});

test('marks and samples read as they were written', () => {
  const place = { second: 3, stage: 'Stepping', step: 2 };
  const marks = [place, { ...place, share: 0.5 }, { ...place, hold: 'Freeze', cause: 'frozen by - a b -' }];
  expect(marks.map(writeMark).map(readMark)).toEqual(marks);
  const points = [
    { second: 0, verdict: 'none' },
    { second: 1, verdict: 'bad', value: -1e-7, stable: 0 },
  ];
  expect(readPoints(writePoints(points))).toEqual(points);
});
