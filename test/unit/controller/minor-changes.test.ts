import { expect, test } from 'vitest';
import { withValue } from '../../../src/api/json.ts';
import { isMinorChange } from '../../../src/controller/minor-changes.ts';

const pod = (state, owner = 'ReplicaSet') => ({
  kind: 'Pod',
  metadata: { ownerReferences: [{ kind: owner }], deletionTimestamp: state === 'stopping' ? 'now' : undefined },
  status: { conditions: [{ type: 'Ready', status: state === 'starting' ? 'False' : 'True' }] },
});

test.each([
  ['ReplicaSet', undefined, 'starting', true],
  ['ReplicaSet', 'starting', 'starting', true],
  ['ReplicaSet', 'starting', 'ready', true],
  ['StatefulSet', 'starting', 'ready', false],
  ['ReplicaSet', 'ready', 'ready', true],
  ['ReplicaSet', 'ready', 'starting', false],
  ['ReplicaSet', 'ready', 'stopping', false],
  // A deletion has no previous version.
  ['ReplicaSet', undefined, 'ready', false],
  ['ReplicaSet', undefined, 'stopping', true],
])('a pod of a %s that goes from %s to %s is a minor change: %s', (owner, before, after, isMinor) => {
  expect(isMinorChange(pod(after, owner), before && pod(before, owner))).toBe(isMinor);
});

const held = { 'sluice.dev/hold': '{}' };

test.each([
  ['ReplicaSet', {}, 2, 'status.replicas', true],
  ['ReplicaSet', {}, 0, 'status.replicas', false],
  ['ReplicaSet', {}, 2, 'status.availableReplicas', false],
  ['ReplicaSet', {}, 2, 'metadata.generation', false],
  ['Deployment', held, 2, 'status.availableReplicas', true],
  ['Deployment', {}, 2, 'status.availableReplicas', false],
  ['Deployment', held, 2, 'status.observedGeneration', false],
  ['Deployment', held, 2, 'metadata.generation', false],
  ['StatefulSet', held, 2, 'status.availableReplicas', false],
  ['Service', {}, undefined, 'spec.selector', false],
])('in a %s with %j and %s replicas, a change of %s is minor: %s', (kind, annotations, replicas, path, isMinor) => {
  const before = { kind, metadata: { annotations }, spec: { replicas }, status: {} };
  expect(isMinorChange(withValue(before, path, 7), before)).toBe(isMinor);
  expect(isMinorChange(before, undefined)).toBe(false);
});
