import { expect, test } from 'vitest';
import { update, withMetadata } from '../../../src/api/cluster.ts';
import { withValue } from '../../../src/api/json.ts';
import { pastNewStatus } from '../../../src/controller/new-status.ts';

const metadata = {
  name: 'web',
  uid: 'a',
  generation: 2,
  resourceVersion: '1',
  annotations: { 'sluice.dev/hold': '{}' },
};
const held = { apiVersion: 'apps/v1', kind: 'Deployment', metadata, status: { replicas: 1 } };

function preconditionOf(read, path, value) {
  const [write] = update(read, withMetadata(read, { annotations: { mark: 'new' } }));
  const latest = withValue(withValue(read, path, value), 'metadata.resourceVersion', '2');
  return pastNewStatus(write, () => latest).patch.metadata.resourceVersion;
}

test.each([
  ['status.replicas', 2, '2'],
  ['metadata.generation', 3, '1'],
  ['metadata.labels', { team: 'shop' }, '1'],
  ['metadata.annotations', {}, '1'],
  ['metadata.uid', 'b', '1'],
  ['metadata.deletionTimestamp', '2026-01-01T00:00:00Z', '1'],
])('after a change of %s to %j, a write to a held Deployment insists on version %s', (path, value, version) => {
  expect(preconditionOf(held, path, value)).toBe(version);
});

test.each([
  ['a Deployment that is not held', withValue(held, 'metadata.annotations', {})],
  ['a StatefulSet', { ...held, kind: 'StatefulSet' }],
])('a write to %s insists on the status that it was planned for', (_, read) => {
  expect(preconditionOf(read, 'status.replicas', 2)).toBe('1');
});
