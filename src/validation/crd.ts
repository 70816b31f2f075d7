/** The CustomResourceDefinitions, made from the schemas. The chart adds the conversion webhook. */
import { z } from 'zod';
import { freezeSpecSchema } from '../api/freeze.ts';
import type { JsonObject } from '../api/json.ts';
import { GROUP, RELEASE_FREEZE, RELEASE_POLICY, SHARED_ROUTE, SLUICE_GROUP } from '../api/keys.ts';
import { policySpecSchema } from '../api/policy.ts';
import { sharedRouteSpecSchema, sharedRouteStatusSchema } from '../api/shared-route.ts';
import { specSchema } from '../api/spec.ts';
import { statusSchema } from '../api/status.ts';
import { alphaSpecSchema } from '../kruise/v1alpha1.ts';
import type { KindRef, StringMap } from '../kube/objects.ts';

const IDENTITY = { apiVersion: z.string().optional(), kind: z.string().optional(), metadata: z.object({}).optional() };
/** Otherwise the API server tracks who manages each field of it, at every write. */
const ONE_FIELD = { 'x-kubernetes-map-type': 'atomic' };
const AGE = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };

const COLUMNS = [
  { name: 'Status', type: 'string', jsonPath: '.status.phase' },
  { name: 'Canary_Step', type: 'integer', jsonPath: '.status.currentStepIndex' },
  { name: 'Canary_State', type: 'string', jsonPath: '.status.currentStepState' },
  { name: 'Traffic', type: 'string', jsonPath: '.status.traffic', priority: 1 },
  { name: 'Message', type: 'string', jsonPath: '.status.message' },
  AGE,
];

export function rolloutCrd(): JsonObject {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `rollouts.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: {
        kind: 'Rollout',
        listKind: 'RolloutList',
        plural: 'rollouts',
        singular: 'rollout',
        shortNames: ['sluice'],
      },
      versions: [
        { ...version('v1alpha1', alphaSpecSchema), storage: false },
        {
          ...version('v1beta1', specSchema),
          storage: true,
          selectableFields: [{ jsonPath: '.spec.workloadRef.name' }, { jsonPath: '.spec.strategy.blueGreen.twin' }],
        },
      ],
    },
  };
}

function version(name: string, spec: z.ZodObject): JsonObject {
  const rollout = z
    .object({
      ...IDENTITY,
      spec: spec.describe('How changes to a workload are released.'),
      // Argo CD's check fails on a missing status, and kstatus takes it for success.
      status: statusSchema.default({ observedGeneration: -1 }).describe('Where the release stands.').meta(ONE_FIELD),
    })
    .describe('Releases changes to a workload in steps.');
  return {
    name,
    served: true,
    subresources: { status: {} },
    additionalPrinterColumns: COLUMNS,
    schema: schemaOf(rollout),
  };
}

export function sharedRouteCrd(): JsonObject {
  const { kind } = SHARED_ROUTE;
  const object = z
    .object({
      ...IDENTITY,
      spec: sharedRouteSpecSchema.describe('The route.'),
      status: sharedRouteStatusSchema.optional().describe('Whether it is in force.'),
    })
    .describe('A route that is in force while any of the Rollouts that name it is releasing.');
  const additionalPrinterColumns = COLUMNS.filter(({ name }) => ['Status', 'Message', 'Age'].includes(name));
  const served = { name: 'v1alpha1', served: true, storage: true, subresources: { status: {} } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `trafficroutings.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind, listKind: `${kind}List`, plural: 'trafficroutings', singular: 'trafficrouting' },
      versions: [{ ...served, additionalPrinterColumns, schema: schemaOf(object) }],
    },
  };
}

export function policyCrd(): JsonObject {
  const spec = policySpecSchema.describe('The terms that Rollouts take from it.');
  return ownCrd(RELEASE_POLICY, 'releasepolicies', spec, { Enforced_In: '.spec.enforce.namespaceSelector' });
}

export function freezeCrd(): JsonObject {
  const spec = freezeSpecSchema.describe('Which releases stand still, and when.');
  const columns = { Namespaces: '.spec.namespaces', From: '.spec.from', Until: '.spec.until', Reason: '.spec.reason' };
  return ownCrd(RELEASE_FREEZE, 'releasefreezes', spec, columns);
}

function ownCrd({ kind }: KindRef, plural: string, spec: z.ZodType, columns: StringMap): JsonObject {
  const printed = Object.entries(columns).map(([name, jsonPath]) => ({ name, type: 'string', jsonPath }));
  const schema = schemaOf(z.object({ ...IDENTITY, spec }));
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${SLUICE_GROUP}` },
    spec: {
      group: SLUICE_GROUP,
      scope: 'Cluster',
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase() },
      versions: [
        { name: 'v1alpha1', served: true, storage: true, additionalPrinterColumns: [...printed, AGE], schema },
      ],
    },
  };
}

function schemaOf(object: z.ZodType): JsonObject {
  const openAPIV3Schema = z.toJSONSchema(object, {
    target: 'openapi-3.0',
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema['x-kubernetes-int-or-string']) jsonSchema.anyOf = [{ type: 'integer' }, { type: 'string' }];
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (Object.keys(jsonSchema.properties ?? {}).length === 0) delete jsonSchema.properties;
    },
  });
  return { openAPIV3Schema: { ...openAPIV3Schema } };
}
