/** Kruise edits an HTTPRoute in place and saves no original. Its edits are told by the canary Service that they name. */
import { HTTP_ROUTE } from '../api/cluster.ts';
import { isObject, parseOrUndefined, same, valueAt } from '../api/json.ts';
import { LAST_APPLIED } from '../api/keys.ts';
import { groupKind } from '../api/rollout.ts';
import type { KubeObject } from '../kube/objects.ts';

interface Backend {
  kind?: string;
  name: string;
  weight?: number;
}

interface Rule {
  backendRefs?: Backend[];
}

type HttpRoute = KubeObject & { spec?: { rules?: Rule[] } };

export interface ServicePair {
  stableService: string;
  canaryService: string;
}

const DEFAULT_WEIGHT = 1;

/** Without the weights and the rules that Kruise has added for a release. Any other kind of object comes back as it is. */
export function withoutKruiseEdits<T extends KubeObject>(object: T, services: ServicePair): T {
  const { spec } = object as HttpRoute;
  if (groupKind(object) !== groupKind(HTTP_ROUTE) || !spec?.rules) return object;
  const applied = lastAppliedRules(object);
  const rules = spec.rules.flatMap((rule, index) => originalRule(rule, services, applied[index]));
  return same(rules, spec.rules) ? object : { ...object, spec: { ...spec, rules } };
}

/** Kruise's rule for a step's matches leads to the canary Service alone, and has no original. */
function originalRule(rule: Rule, { stableService, canaryService }: ServicePair, applied: Rule | undefined): Rule[] {
  const { backendRefs = [] } = rule;
  const canary = backendRefs.find(isService(canaryService));
  if (!canary) return [rule];
  const others = backendRefs.filter((backend) => backend !== canary);
  if (others.length === 0) return [];
  const stable = others.find(isService(stableService));
  const restored = (backend: Backend): Backend => {
    // Beside other backends, the workload keeps the share that it has now.
    const together = (backend.weight ?? DEFAULT_WEIGHT) + (canary.weight ?? DEFAULT_WEIGHT);
    const weight = appliedWeight(applied, others, backend) ?? (others.length === 1 ? DEFAULT_WEIGHT : together);
    return { ...backend, weight };
  };
  return [{ ...rule, backendRefs: others.map((backend) => (backend === stable ? restored(backend) : backend)) }];
}

/** Kruise has overwritten the stable Service's weight. kubectl's record has it, if it is of this very rule. */
function appliedWeight(applied: Rule | undefined, backends: Backend[], stable: Backend): number | undefined {
  const written = Array.isArray(applied?.backendRefs) ? applied.backendRefs : [];
  const weightOf = (backend: Backend | undefined): number => backend?.weight ?? DEFAULT_WEIGHT;
  const isAsWritten = (backend: Backend, index: number): boolean =>
    written[index]?.name === backend.name && (backend === stable || weightOf(written[index]) === weightOf(backend));
  if (written.length !== backends.length || !backends.every(isAsWritten)) return undefined;
  const weight = weightOf(written[backends.indexOf(stable)]);
  // A weight of 0 would take every request from a workload that has them now.
  return Number.isInteger(weight) && weight > 0 ? weight : undefined;
}

function lastAppliedRules({ metadata }: KubeObject): (Rule | undefined)[] {
  const applied = parseOrUndefined(metadata.annotations?.[LAST_APPLIED]);
  const rules = isObject(applied) ? valueAt(applied, 'spec.rules') : undefined;
  return Array.isArray(rules) ? rules : [];
}

function isService(name: string): (backend: Backend) => boolean {
  return (backend) => (backend.kind ?? 'Service') === 'Service' && backend.name === name;
}
