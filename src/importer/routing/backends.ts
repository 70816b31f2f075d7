/** A route that Argo steered names both Services. Sluice wants the stable one alone, and adds the other for each release. */
import { isObject, keysOf, same, valueAt, type JsonObject } from '../../api/json.ts';
import type { Path } from '../../api/problems.ts';
import type { Reference } from '../../api/spec.ts';
import { find, type Manifest } from '../../manifests/manifests.ts';
import type { Importing, Report } from '../report.ts';

export interface Services {
  stable: string;
  canary?: string;
  /** With ping-pong the route says whose turn it is, so it stays as it is. */
  takeTurns: boolean;
}

export interface Rule {
  /** Edited in place. */
  rule: JsonObject;
  path: Path;
}

/** How one kind of route is written, and which of its rules each tool splits. */
export interface Dialect {
  /** The field of a rule that lists its backends. */
  field: string;
  sideOf: (backend: JsonObject) => 'stable' | 'canary' | undefined;
  /** What a backend says besides its Service and its weight. */
  settingsOf: (backend: JsonObject) => JsonObject;
  /** Beside other backends, the two share what they have now. Otherwise Argo gives them 100 together. */
  keepsTotal?: boolean;
  /** Default: the rule names both Services. */
  isSplitByArgo?: (rule: JsonObject) => boolean;
  /** Of the rules that lead to the stable Service. Default: all. */
  splitBySluice?: (leading: Rule[]) => Rule[];
}

export function objectsAt(object: object, field: string): JsonObject[] {
  const list = valueAt(object, field);
  return Array.isArray(list) ? list.filter(isObject) : [];
}

export function rulesAt(route: object, field: string): Rule[] {
  return objectsAt(route, field).map((rule, index) => ({ rule, path: [...field.split('.'), index] }));
}

/** For routes whose backends name their Service in one field. */
export function namedBy(key: string, { stable, canary }: Services): Pick<Dialect, 'sideOf' | 'settingsOf'> {
  return {
    sideOf: (backend) =>
      backend[key] === stable ? 'stable' : canary && backend[key] === canary ? 'canary' : undefined,
    settingsOf: (backend) => ({ ...backend, [key]: undefined, weight: undefined }),
  };
}

/** A route that is not in the files is taken on trust, with a warning. */
export function findRoute(reference: Reference, at: Path, { neighbours, report }: Importing): Manifest | undefined {
  const route = find(neighbours, reference);
  if (!route) {
    const cause = 'so its rules are not compared, and any weight of the canary Service stays in it';
    report.differs(at, `${reference.kind} ${reference.name} is not in these files, ${cause}; add its file with -f`);
  }
  return route;
}

/** `report` is about the route. */
export function takeOverRules(rules: Rule[], dialect: Dialect, report: Report): void {
  const has = (rule: JsonObject, side: string): boolean =>
    objectsAt(rule, dialect.field).some((backend) => dialect.sideOf(backend) === side);
  const { isSplitByArgo = (rule) => has(rule, 'canary'), splitBySluice = (all) => all } = dialect;
  const leading = rules.filter(({ rule }) => has(rule, 'stable'));
  const bySluice = splitBySluice(leading);
  for (const each of leading) {
    const [isArgos, isSluices] = [isSplitByArgo(each.rule), bySluice.includes(each)];
    if (isSluices && !isArgos) {
      const remedy = 'move it to an object that the Rollout does not name, or let Argo split it too';
      report.lacks(
        each.path,
        `Argo leaves this rule on stable, and Sluice would give the candidate a share of it; ${remedy}`,
      );
    }
    if (isArgos && !isSluices) {
      const remedy = 'give every rule that is to be split a match, or move this one to an object of its own';
      report.lacks(each.path, `Argo splits this rule, and Sluice would leave it on stable; ${remedy}`);
    }
    if (isArgos || isSluices) dropCanary(each, dialect, report);
  }
}

function dropCanary({ rule, path }: Rule, { field, sideOf, settingsOf, keepsTotal }: Dialect, report: Report): void {
  const backends = objectsAt(rule, field);
  const [stable, canary] = ['stable', 'canary'].map((side) => backends.find((backend) => sideOf(backend) === side));
  if (!stable || !canary) return;
  const [ofStable, ofCanary] = [settingsOf(stable), settingsOf(canary)];
  const lost = keysOf(ofStable, ofCanary).filter((key) => !same(ofStable[key], ofCanary[key]));
  if (lost.length > 0) {
    const remedy = 'make the two alike, and use requestHeaderModifier in the steps for headers';
    report.lacks(
      [...path, field],
      `the two backends differ in ${lost.join(' and ')}, and Sluice copies the stable one; ${remedy}`,
    );
  }
  const kept = backends.filter((backend) => sideOf(backend) !== 'canary');
  const total = Number(stable.weight ?? 0) + Number(canary.weight ?? 0);
  stable.weight = keepsTotal && kept.length > 1 ? total : 100;
  rule[field] = kept;
  if (kept.length > 1) {
    report.differs(
      [...path, field],
      "has other backends, which keep their shares; a step's traffic is a share of the stable backend's",
    );
  }
}
