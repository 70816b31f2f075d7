import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { example, exported, objectsIn, sluice } from '../cli/offline.ts';
import {
  approval,
  argo,
  imported,
  ingress,
  measuring,
  object,
  routed,
  selector,
  service,
  stable,
  template,
  viaIstio,
  viaNginx,
} from './argo.ts';

test('workloadRef gives the Deployment its pods back, and an autoscaler follows', async () => {
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'app', scaleDown: 'onsuccess' };
  const scaleTargetRef = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', name: 'web' };
  const { spec, find, output } = await imported([
    argo({ canary: { maxSurge: 2 } }, { template: undefined, workloadRef, progressDeadlineAbort: true }),
    object('apps/v1', 'Deployment', 'app', { replicas: 0, selector, template }),
    object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', { scaleTargetRef }),
  ]);
  expect(output).toHaveLength(3);
  expect(find('Deployment').spec).toEqual({
    replicas: 5,
    selector,
    template,
    strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 2 } },
  });
  expect(spec).toMatchObject({ workloadRef: { name: 'app' }, onFailure: 'Abort' });
  expect(find('HorizontalPodAutoscaler').spec.scaleTargetRef).toEqual({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    name: 'app',
  });
});

test('objects exported from under Argo give the same result as the clean file', async () => {
  const rollout = routed(viaNginx, [{ setWeight: 20 }, approval]);
  const pinned = {
    ...stable,
    metadata: { name: 'web', annotations: { 'argo-rollouts.argoproj.io/managed-by-rollouts': 'web' } },
    spec: { ...stable.spec, clusterIP: '10.0.0.9', selector: { app: 'web', 'rollouts-pod-template-hash': 'abc' } },
  };
  const generated = {
    ...ingress,
    metadata: { name: 'web-web-canary', ownerReferences: [{ kind: 'Rollout', name: 'web' }] },
  };
  const clean = await sluice('import', [rollout, stable, service('next'), ingress]);
  expect(clean.code).toBe(0);
  expect(await sluice('import', exported([rollout, pinned, service('next'), ingress, generated]))).toEqual(clean);
});

test('text that YAML 1.1 would misread keeps its quotes', async () => {
  const data =
    'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: c }\ndata: { a: "on", b: "0644", c: "\\x9b" }\n---\n';
  const { stdout } = await sluice('import', data + JSON.stringify(argo({ canary: {} })));
  expect(stdout).toContain('a: "on"\n  b: "0644"\n  c: "\\u009b"');
});

test.each([
  [
    argo({ canary: { steps: [{ setWeight: 5 }, { experiment: {} }] } }),
    /steps\[1\]\.experiment: .*use a step with a compare check/,
  ],
  [
    argo({ canary: { antiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: {} } } }),
    /antiAffinity.*mismatchLabelKeys/,
  ],
  [argo({ canary: { maxSurg: 1 } }), /maxSurg: .*did you mean maxSurge/],
  [argo({ canary: { stableService: 'web', canaryService: 'next' } }), /canary.stableService: .*Add trafficRouting/],
  [argo({ canary: { canaryService: 'next' } }), /canary.canaryService: .*Add trafficRouting/],
  [
    routed({ plugins: { 'example.com/mesh': {} } }, [{ setWeight: 20 }]),
    /plugins.example.com\/mesh: .*write a Lua provider/,
  ],
  [
    routed({ nginx: { stableIngress: 'web', additionalIngressAnnotations: { 'proxy-body-size': '1m' } } }, [
      { setWeight: 20 },
    ]),
    /proxy-body-size: .*put this on the stable Ingress/,
  ],
  [argo({ canary: { steps: [approval] } }), /Argo has no new pod here/],
  [
    argo({ canary: { analysis: { templates: [{ templateName: 'gone' }] } } }),
    /AnalysisTemplate gone is not in these files/,
  ],
  [routed({ smi: {} }, [{ setWeight: 5 }]), /trafficRouting.smi: .*write a Lua provider/],
  [routed({ ...viaNginx, maxTrafficWeight: 100_000 }, [{ setWeight: 15 }]), /is 0.015%/],
  [
    routed(viaIstio, [
      { setWeight: 5 },
      { setHeaderRoute: { name: 'h', match: [{ headerName: 'a', headerValue: { exact: '1' } }] } },
    ]),
    /steps\[1\]: .*a weight or a header route, not both/,
  ],
])('what has no equivalent fails the import, unless it is forced: %#', async (rollout, message) => {
  const stderr = expect.stringMatching(new RegExp(`app.yaml:\\d+: error: Rollout web: .*${message.source}`));
  expect(await sluice('import', [rollout])).toEqual({ code: 1, stdout: '', stderr });
  const forced = await sluice('import', [rollout], '--force');
  expect(forced).toMatchObject({ code: 0, stderr });
  expect((await sluice('lint', forced.stdout)).code).toBe(0);
});

test('a malformed Rollout cannot be forced', async () => {
  const result = await sluice('import', [argo({ canary: { steps: [{ pause: { duration: '2 days' } }] } })], '--force');
  expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining('is not a duration') });
});

test.each([
  [{ canary: { abortScaleDownDelaySeconds: 5 } }, 'abortScaleDownDelaySeconds'],
  [{ blueGreen: { activeService: 'web', abortScaleDownDelaySeconds: 5 } }, 'abortScaleDownDelaySeconds'],
  [{ blueGreen: { activeService: 'web', scaleDownDelayRevisionLimit: 2 } }, 'scaleDownDelayRevisionLimit'],
  [{ canary: { replicaProgressThreshold: { type: 'Percent', value: 90 } } }, 'replicaProgressThreshold'],
  [{ canary: { antiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: { weight: 1 } } } }, 'antiAffinity'],
])('what guards no release is left out with a warning: %j', async (strategy, field) => {
  const { code, stderr } = await imported([argo(strategy)]);
  expect({ code, stderr }).toEqual({
    code: 0,
    stderr: expect.stringMatching(new RegExp(`^app.yaml:\\d+: warning: .*${field}.*$`)),
  });
});

const smoke = { provider: { job: { spec: { template } } } };
test.each([
  object('apps/v1', 'Deployment', 'web', { replicas: 0, selector, template }),
  object('batch/v1', 'CronJob', 'web-health', { suspend: true }),
  example('partition').at(-1),
])('a $kind of a name that the import needs is an error that cannot be forced', async (rival) => {
  const result = await sluice('import', [...measuring(smoke), rival], '--force');
  const stderr = expect.stringContaining(`error: ${rival.kind} ${rival.metadata.name}: is in the way`);
  expect(result).toEqual({ code: 1, stdout: '', stderr });
});

test('a namesake in another namespace is not in the way', async () => {
  const [ours, theirs] = ['shop', 'blog'].map((namespace) => ({
    ...argo({ canary: {} }),
    metadata: { name: 'web', namespace },
  }));
  expect((await imported([ours, theirs])).output).toHaveLength(4);
});

test('a result that lint would refuse cannot be forced', async () => {
  const stranger = { ...stable, spec: { ...stable.spec, selector: { app: 'other' } } };
  const result = await sluice('import', [argo({ blueGreen: { activeService: 'web' } }), stranger], '--force');
  expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/error: .*as imported, .*service/) });
});

test('the docs show what is imported', async () => {
  const [before, after] = [...readFileSync('docs/from-argo.md', 'utf8').matchAll(/```yaml\n([^]*?)```/g)].map(
    ([, text]) => objectsIn(text)[0],
  );
  expect((await imported([argo(before.strategy)])).spec.strategy).toEqual(after.strategy);
});
