/** A ReleasePolicy, and which one a Rollout follows. */
import { z } from 'zod';
import type { KubeObject } from '../kube/objects.ts';
import { attempt, ifServed, NAMESPACE, type Objects } from './cluster.ts';
import { parseOrUndefined, remembered } from './json.ts';
import { RELEASE_POLICY } from './keys.ts';
import { selectorSchema, selects } from './labels.ts';
import type { Rollout, RolloutState } from './rollout.ts';
import { blueGreenSchema, canarySchema, specSchema } from './spec.ts';
import type { StoredPolicy } from './status.ts';

/** The parent, for `childrenOf`, of the policies that have `enforce`. */
export const ENFORCING = 'enforcing';

const OF_ONE_WORKLOAD = { trafficRoutings: true, trafficRoutingRef: true } as const;

const termsSchema = specSchema.omit({ workloadRef: true, policyName: true, group: true, disabled: true }).extend({
  strategy: z
    .object({
      canary: canarySchema.omit(OF_ONE_WORKLOAD).optional().describe('Moves pods and traffic over gradually.'),
      blueGreen: blueGreenSchema
        .omit({ ...OF_ONE_WORKLOAD, twin: true })
        .optional()
        .describe('Starts a full second set, then switches.'),
    })
    .optional()
    .describe('How a change is released, as in a Rollout but with no routing.'),
});
export type PolicyTerms = z.infer<typeof termsSchema>;

export const policySpecSchema = termsSchema.extend({
  enforce: z
    .object({ namespaceSelector: selectorSchema.describe('The namespaces. An empty selector means all.') })
    .optional()
    .describe('Every Rollout in those namespaces follows this policy, and may add to it but weaken nothing.'),
});

export interface ReleasePolicy extends KubeObject {
  spec: z.infer<typeof policySpecSchema>;
}

/** One generation of a policy, as it applies to one Rollout. */
export interface Policy {
  name: string;
  generation: number;
  enforced: boolean;
  terms: PolicyTerms;
}

/** With neither, the Rollout follows no policy. */
export interface PolicyChoice {
  policy?: Policy;
  /** Why nobody can tell what the Rollout's terms are. */
  problem?: string;
}

export function choosePolicy(cluster: Objects, rollout: Rollout): PolicyChoice {
  const { value, obstacle } = attempt(() => enforcedPolicy(cluster, rollout) ?? namedPolicy(cluster, rollout));
  return value ?? { problem: obstacle };
}

function enforcedPolicy(cluster: Objects, { metadata: { namespace = '' } }: Rollout): PolicyChoice | undefined {
  const enforcing = ifServed(() => cluster.childrenOf<ReleasePolicy>(RELEASE_POLICY, ENFORCING)) ?? [];
  if (enforcing.length === 0) return undefined;
  const home = cluster.get(NAMESPACE, namespace, '');
  if (!home)
    return { problem: `the labels of Namespace ${namespace} are not known, and a policy is enforced by such labels` };
  const [policy, ...others] = enforcing
    .filter(({ spec }) => spec.enforce && selects(spec.enforce.namespaceSelector, home.metadata.labels))
    .map((each) => policyOf(each, true))
    .sort((a, b) => a.name.localeCompare(b.name));
  if (!policy || others.length === 0) return policy && { policy };
  const names = [policy, ...others].map(({ name }) => name).join(' and ');
  return {
    policy,
    problem: `the policies ${names} are each enforced in this namespace; narrow their selectors to leave one`,
  };
}

function namedPolicy(cluster: Objects, { spec: { policyName } }: Rollout): PolicyChoice {
  if (!policyName) return {};
  const named = cluster.get<ReleasePolicy>(RELEASE_POLICY, policyName, '');
  return named
    ? { policy: policyOf(named, false) }
    : { problem: `ReleasePolicy ${policyName} does not exist; create it, or name another` };
}

export function policyOf({ metadata, spec }: ReleasePolicy, enforced: boolean): Policy {
  const { enforce: _enforce, ...terms } = spec;
  return { name: metadata.name, generation: metadata.generation ?? 0, enforced, terms };
}

const readStored = remembered(({ name, generation, enforced = false, terms }: StoredPolicy): Policy => ({
  name,
  generation,
  enforced,
  terms: termsSchema.safeParse(parseOrUndefined(terms)).data ?? {},
}));

/** The policy that the last pass went by. Whoever can read the Rollout can so tell its terms. */
export function storedPolicy({ status }: RolloutState): Policy | undefined {
  return status?.policy && readStored(status.policy);
}

export function toStored({ name, generation, enforced, terms }: Policy): StoredPolicy {
  const restricted = terms.approvals?.restricted || undefined;
  // Parsing puts the fields in one order, so that unchanged terms are an unchanged string.
  return {
    name,
    generation,
    enforced: enforced || undefined,
    restricted,
    terms: JSON.stringify(termsSchema.safeParse(terms).data ?? {}),
  };
}
