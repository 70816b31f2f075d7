import { expect, test } from 'vitest';
import { narrowedBy } from '../../../src/workloads/placement.ts';

const inZones = (...zones) => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: zones.map((zone) => ({
          matchExpressions: [{ key: 'zone', operator: 'In', values: [zone] }],
        })),
      },
    },
  },
});
const tolerating = (...tolerations) => ({ tolerations });
const gpu = { key: 'gpu', value: 'yes', effect: 'NoExecute' };

test.for([
  [{}, { nodeSelector: { disk: 'ssd' } }, 'nodeSelector'],
  [{ nodeSelector: { disk: 'hdd' } }, { nodeSelector: { disk: 'ssd' } }, 'nodeSelector'],
  [{ nodeSelector: { disk: 'ssd' } }, {}, undefined],
  [{}, { nodeName: 'a' }, 'nodeName'],
  [{}, inZones('a'), 'node affinity'],
  [inZones('a', 'b'), inZones('a'), 'node affinity'],
  [inZones('a'), inZones('b', 'a'), undefined],
  [inZones('a'), {}, undefined],
  [tolerating(gpu), {}, 'tolerations'],
  [tolerating(gpu), tolerating({ ...gpu, value: 'no' }), 'tolerations'],
  [tolerating({ operator: 'Exists' }), tolerating(gpu), 'tolerations'],
  [tolerating(gpu), tolerating({ operator: 'Exists' }), undefined],
  [tolerating({ ...gpu, effect: 'NoSchedule' }), {}, undefined],
  [{}, tolerating(gpu), undefined],
])('from %j to %j, nodes are lost by %s', ([before, after, field]) => {
  expect(narrowedBy({ spec: before }, { spec: after })).toBe(field);
});
