// Writes that carry Sluice's marks or change a template, and that are still nobody's decision.
import { describe, expect, test } from 'vitest';
import { admitCreation } from '../../../src/webhook/creation.ts';
import { admitUserWrite } from '../../../src/webhook/workloads.ts';
import { revisionDigest } from '../../../src/workloads/canonical.ts';
import { readHold } from '../../../src/workloads/hold.ts';
import { kindOf } from '../../../src/workloads/kinds.ts';
import { readRecord, serializeRecord } from '../../../src/workloads/record.ts';

const RECORD = 'sluice.dev/release';
const rollout = { metadata: { name: 'web' }, spec: { strategy: { canary: { steps: [{ replicas: 1 }] } } } };

function workloadOf(kind, image, annotations?) {
  const template = {
    metadata: { labels: { app: 'web' }, annotations },
    spec: { containers: [{ name: 'app', image }] },
  };
  const updateStrategy = kind === 'Deployment' ? undefined : { type: 'RollingUpdate' };
  const spec = { replicas: 2, selector: { matchLabels: { app: 'web' } }, template, updateStrategy };
  return { apiVersion: 'apps/v1', kind, metadata: { name: 'web', generation: 2 }, spec };
}

describe.each(['Deployment', 'StatefulSet', 'DaemonSet'])('a %s', (name) => {
  const before = workloadOf(name, 'v1');
  const kind = kindOf(before);
  const held = admitUserWrite({ kind, rollout, before, after: workloadOf(name, 'v2') }).object;

  test('that is written with a hold of its own keeps the user’s values apart', () => {
    const again = admitUserWrite({ kind, rollout, before, after: held }).object;
    expect(readHold(again, kind)).toEqual(readHold(held, kind));
  });

  test('that is copied under another name has no marks and no hold', async () => {
    const workload = { ...held, metadata: { ...held.metadata, name: 'web-debug' } };
    const { object } = await admitCreation({ kind, workload, list: async () => [] });
    expect(object.metadata).toEqual({ name: 'web-debug', generation: 2 });
    expect(object.spec.template).toEqual(held.spec.template);
    expect(JSON.stringify(object.spec)).not.toMatch(/paused|partition|OnDelete/);
  });

  test.for([
    { aborted: false, rollout, allowed: true },
    { aborted: true, rollout, allowed: false },
    { aborted: false, rollout: undefined, allowed: false },
  ])('is restarted only while its release may go on: %j', (row) => {
    const record = serializeRecord(held, {
      ...readRecord(held),
      aborted: row.aborted ? revisionDigest(held) : undefined,
    });
    const annotations = { ...held.metadata.annotations, [RECORD]: record };
    const after = workloadOf(name, 'v2', { 'kubectl.kubernetes.io/restartedAt': 'now' });
    const stored = { ...held, metadata: { ...held.metadata, annotations } };
    expect(admitUserWrite({ kind, rollout: row.rollout, before: stored, after }).allowed).toBe(row.allowed);
  });
});

test.for([
  ['web', true],
  ['other', false],
])('a new Deployment that selects the app %s by an expression is held: %s', async ([app, isHeld]) => {
  const workload = workloadOf('Deployment', 'v2');
  workload.spec.selector = { matchExpressions: [{ key: 'app', operator: 'In', values: [app] }] };
  const metadata = { name: 'web-a', uid: 'a', labels: { app: 'web', 'pod-template-hash': 'a' } };
  const orphan = { ...workloadOf('Deployment', 'v1'), kind: 'ReplicaSet', metadata };
  const list = async ({ kind }) => (kind === 'ReplicaSet' ? [orphan] : []);
  const { object } = await admitCreation({ kind: kindOf(workload), workload, rollout, list });
  expect(object.spec.paused === true).toBe(isHeld);
});
