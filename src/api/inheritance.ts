/** The spec that is in force for a Rollout under a policy, and where each part of it comes from. */
import { own, same, type JsonObject } from './json.ts';
import { storedPolicy, type Policy, type PolicyTerms } from './policy.ts';
import { strategyOf, type Rollout } from './rollout.ts';
import type { Spec, Strategy } from './spec.ts';

export interface Term {
  /** The name of a field of the spec, or of its strategy. */
  field: string;
  value: unknown;
  from: 'Rollout' | 'policy' | 'both';
}

/** Without a policy given, it is the one in the status. The result is for reading, and must never be stored. */
export function withPolicy(rollout: Rollout, policy: Policy | undefined = storedPolicy(rollout)): Rollout {
  if (!policy) return rollout;
  const { strategy: given = {}, ...inherited } = policy.terms;
  const written = policy.enforced ? permitted(rollout.spec, policy.terms) : rollout.spec;
  const stages = strategyOf({ spec: written });
  // Routing alone says nothing about the style, although it must be written under one.
  const setsStyle = stages.steps !== undefined || !(given.canary ?? given.blueGreen);
  const style = (setsStyle ? written.strategy : given).blueGreen ? 'blueGreen' : 'canary';
  const strategy = { paused: written.strategy.paused, [style]: { ...given[style], ...defined(stages) } };
  const spec = { ...inherited, ...defined(written), strategy, ...(policy.enforced && joined(written, policy.terms)) };
  return { ...rollout, spec };
}

/** What a Rollout may say under an enforced policy. A field that is not named here is not its to set. */
function permitted(spec: Spec, terms: PolicyTerms): Spec {
  const { workloadRef, policyName, group, disabled, approvals, notifications } = spec;
  const stages = strategyOf({ spec });
  const { trafficRoutings, trafficRoutingRef, disableGenerateCanaryService, patchPodTemplateMetadata, twin } = stages;
  const isImposed = (name: string): boolean => terms.checks?.some((check) => check.name === name) ?? false;
  const ownSteps = !stagesOf(terms).steps && {
    // A step that names a check would keep it from running at any other.
    steps: stages.steps?.map((step) => ({ ...step, checks: step.checks?.filter((name) => !isImposed(name)) })),
    enableExtraWorkloadForCanary: stages.enableExtraWorkloadForCanary,
    scaleDownDelaySeconds: stages.scaleDownDelaySeconds,
  };
  const kept = {
    trafficRoutings,
    trafficRoutingRef,
    disableGenerateCanaryService,
    patchPodTemplateMetadata,
    twin,
    ...ownSteps,
  };
  return {
    workloadRef,
    policyName,
    group,
    disabled,
    approvals,
    notifications,
    strategy: { paused: spec.strategy.paused, [spec.strategy.blueGreen ? 'blueGreen' : 'canary']: kept },
    checks: spec.checks?.filter(({ name }) => !isImposed(name)),
    onFailure: spec.onFailure === 'Abort' ? 'Abort' : undefined,
    progressDeadlineSeconds: terms.progressDeadlineSeconds ? undefined : spec.progressDeadlineSeconds,
    releaseWindows: terms.releaseWindows ? undefined : spec.releaseWindows,
    stageConfig: terms.stageConfig ? undefined : spec.stageConfig,
  };
}

function joined(spec: Spec, terms: PolicyTerms): Pick<Spec, 'checks' | 'notifications' | 'approvals'> {
  const both = <T>(imposed: T[] | undefined, added: T[] | undefined): T[] | undefined =>
    imposed && added ? [...imposed, ...added] : (imposed ?? added);
  const either = (field: 'restricted' | 'notAuthor'): true | undefined =>
    terms.approvals?.[field] || spec.approvals?.[field] || undefined;
  return {
    checks: both(terms.checks, spec.checks),
    notifications: both(terms.notifications, spec.notifications),
    approvals: (terms.approvals ?? spec.approvals) && {
      restricted: either('restricted'),
      notAuthor: either('notAuthor'),
    },
  };
}

function termsInForce(rollout: Rollout, policy: Policy): Term[] {
  const [written, given] = [fieldsOf(rollout.spec), fieldsOf(policy.terms)];
  return Object.entries(fieldsOf(withPolicy(rollout, policy).spec)).map(([field, value]) => {
    const from = same(value, own(given, field)) ? 'policy' : same(value, own(written, field)) ? 'Rollout' : 'both';
    return { field, value, from };
  });
}

/** The fields that the Rollout sets, and that do not count as written because the policy is enforced. */
export function overruledFields(rollout: Rollout, policy: Policy): string[] {
  const inForce = fieldsOf(withPolicy(rollout, policy).spec);
  const counts = (field: string, value: unknown): boolean => {
    const found = own(inForce, field);
    if (field === 'approvals')
      return Object.entries(value as JsonObject).every(([key, set]) => set || !own(found as JsonObject, key));
    const isJoined = field === 'checks' || field === 'notifications';
    return isJoined
      ? (value as unknown[]).every((item) => (found as unknown[]).some((each) => same(each, item)))
      : same(found, value);
  };
  return Object.entries(fieldsOf(rollout.spec)).flatMap(([field, value]) => (counts(field, value) ? [] : field));
}

/** Flat, without what only says which workload and policy it is. */
function fieldsOf(spec: Partial<Spec> | PolicyTerms): JsonObject {
  const { workloadRef: _workload, policyName: _policy, strategy: _strategy, ...fields } = spec as Partial<Spec>;
  return defined({ ...stagesOf(spec), ...fields });
}

function stagesOf({ strategy }: Partial<Spec> | PolicyTerms): Strategy {
  return strategy?.blueGreen ?? strategy?.canary ?? {};
}

function defined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}

/** For showing. */
export interface PolicyView extends Omit<Policy, 'terms'> {
  terms: Term[];
  overruled: string[];
}

export function viewOfPolicy(rollout: Rollout, policy: Policy): PolicyView {
  return {
    ...policy,
    terms: termsInForce(rollout, policy),
    overruled: policy.enforced ? overruledFields(rollout, policy) : [],
  };
}
