/** What makes a Rollout unusable, or surprising, beyond its schema. The webhook and `sluice lint` share it. */
import type { AbilitiesOf } from '../api/abilities.ts';
import type { Catalog } from '../api/catalog.ts';
import { broken, describeProblem, within, type Problem, type Rule } from '../api/problems.ts';
import {
  groupKind,
  percentOf,
  routeOf,
  strategyOf,
  strategyPath,
  styleOf,
  type Rollout,
  type Specified,
} from '../api/rollout.ts';
import type { Match, PodMetadata, Routing, Step } from '../api/spec.ts';
import { windowProblems } from '../api/windows.ts';
import { checkProblems } from '../checks/rules.ts';
import { annotationProblems, annotationWarnings } from '../kruise/annotations.ts';
import { hasRouter, routersOf } from '../traffic/routers.ts';
import { kindOf, KINDS } from '../workloads/kinds.ts';
import { routerProblems, routerWarnings } from './routers.ts';
import { isShareOfPods, stepProblems } from './steps.ts';
import { twinProblems } from './twin.ts';

const OBJECT_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const LABEL_WORD = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
/** The status repeats a step and the routings, a steered route keeps a copy, and etcd refuses an object of 1.5 MiB. */
const MOST_SPEC_KIB = 128;
export const NO_SECRETS = "Sluice has no right to Secrets; set the chart's value stageSecrets, or remove this";

/**
 * Names of templates, sources and notifiers are looked up only when a catalog is given. The routers are asked only about a
 * Rollout that makes sense by itself.
 */
export function rolloutProblems(rollout: Rollout, abilitiesOf: AbilitiesOf, catalog?: Catalog): Problem[] {
  const own = [...annotationProblems(rollout), ...specProblems(rollout, catalog)];
  return own.length > 0 ? own : distinct(routerProblems(rollout, abilitiesOf));
}

export function specProblems(rollout: Specified, catalog?: Catalog): Problem[] {
  const { spec } = rollout;
  const { steps = [], trafficRoutings = [] } = strategyOf(rollout);
  const at = strategyPath(rollout);
  return [
    ...strategyProblems(rollout),
    ...twinProblems(rollout, (name) => OBJECT_NAME.test(name)),
    ...within([...at, 'patchPodTemplateMetadata'], podMetadataProblems(strategyOf(rollout).patchPodTemplateMetadata)),
    ...broken([
      ['spec'],
      Buffer.byteLength(JSON.stringify(spec)) > MOST_SPEC_KIB * 1024,
      `is larger than ${MOST_SPEC_KIB} KiB; use fewer or shorter matches, steps or queries`,
    ]),
    ...steps.flatMap((step, i) => within([...at, 'steps', i], stepProblems(step, rollout))),
    ...trafficRoutings.flatMap((routing, i) =>
      within(
        [...at, 'trafficRoutings', i],
        [
          ...routingProblems(routing, rollout),
          ...routersOf(routing).flatMap((router) => router.problems?.(routing) ?? []),
        ],
      ),
    ),
    ...(spec.checks ?? []).flatMap((check, i, all) =>
      within(
        ['spec', 'checks', i],
        [
          ...broken(
            [['name'], all.findIndex(({ name }) => name === check.name) < i, 'give each check its own name'],
            [
              ['advisory'],
              check.when && check.advisory && !all.some(({ when, advisory }) => when === check.when && !advisory),
              'nothing waits for it, so it would never run; add a check that decides at the same moment, or remove when',
            ],
          ),
          ...checkProblems(check, catalog),
        ],
      ),
    ),
    ...broken(
      [['spec', 'stageConfig', 'secrets'], spec.stageConfig?.secrets && catalog && !catalog.stageSecrets, NO_SECRETS],
      [
        ['spec', 'stageConfig', 'include'],
        spec.stageConfig?.include?.length && !spec.stageConfig.secrets,
        'is for TLS Secrets; set secrets too',
      ],
    ),
    ...(spec.releaseWindows ?? []).flatMap((window, i) =>
      within(['spec', 'releaseWindows', i], windowProblems(window)),
    ),
    ...(spec.notifications ?? []).flatMap(({ name }, i) =>
      broken([
        ['spec', 'notifications', i, 'name'],
        catalog && !Object.hasOwn(catalog.notifiers, name),
        `"${name}" is not in Sluice's notifiers; add it to the chart's values`,
      ]),
    ),
  ];
}

/** Fields that are accepted, as in Kruise, but do nothing or less than they seem to. */
export function rolloutWarnings(rollout: Rollout, abilitiesOf: AbilitiesOf): Problem[] {
  const { steps = [], trafficRoutings = [], patchPodTemplateMetadata } = strategyOf(rollout);
  const at = strategyPath(rollout);
  const own = broken(
    [
      [...at, 'patchPodTemplateMetadata'],
      patchPodTemplateMetadata && styleOf(rollout) !== 'Canary',
      'is ignored outside canary style; set enableExtraWorkloadForCanary on a Deployment',
    ],
    ...steps.flatMap((step, i): Rule[] => [
      [
        [...at, 'steps', i],
        routeOf(step) && trafficRoutings.length === 0,
        'without trafficRoutings, requests follow pod counts; add one to route them',
      ],
      [
        [...at, 'steps', i, 'matches'],
        step.matches?.some(hasHalfAnchoredPattern),
        'a pattern must match the whole value, and one has ^ or $ at one end only; write .* at the other if more may be there',
      ],
    ]),
  );
  return [...annotationWarnings(rollout), ...own, ...distinct(routerWarnings(rollout, abilitiesOf))];
}

/** Its author probably means a search. */
function hasHalfAnchoredPattern({ headers = [], queryParams = [], path }: Match): boolean {
  return [...headers, ...queryParams, ...(path ? [path] : [])]
    .filter(({ type }) => type === 'RegularExpression')
    .some(({ value }) => {
      const isStartSettled = /^(\^|\.[*+])/.test(value);
      const isEndSettled = /(\$|\.[*+])$/.test(value);
      return (value.startsWith('^') && !isEndSettled) || (value.endsWith('$') && !isStartSettled);
    });
}

/** Several entries of trafficRoutings may name one kind of router. */
function distinct(problems: Problem[]): Problem[] {
  return [...new Map(problems.map((problem) => [describeProblem(problem), problem])).values()];
}

function strategyProblems(rollout: Specified): Problem[] {
  const { workloadRef, strategy } = rollout.spec;
  const { steps, failureThreshold: tolerated = 0 } = strategyOf(rollout);
  const kind = kindOf(workloadRef);
  const at = strategyPath(rollout);
  if (!strategy.canary === !strategy.blueGreen) {
    return [
      {
        path: ['spec', 'strategy'],
        message: 'give exactly one of canary and blueGreen, or name a policy in policyName',
      },
    ];
  }
  return broken(
    [
      ['spec', 'workloadRef'],
      !kind,
      `${groupKind(workloadRef)} cannot be staged; use one of ${KINDS.map(groupKind).join(', ')}`,
    ],
    [['spec', 'workloadRef', 'name'], !workloadRef.name, 'name the workload'],
    [
      ['spec', 'workloadRef', 'name'],
      workloadRef.name && !OBJECT_NAME.test(workloadRef.name),
      'no workload can have this name; use lower-case letters, digits, - and .',
    ],
    [
      at,
      strategy.blueGreen && kind && !kind.hasBlueGreen && strategy.blueGreen.twin === undefined,
      `a ${workloadRef.kind} has one pod for each name or node, so a second set cannot run beside it; use canary${workloadRef.kind === 'StatefulSet' ? ', or name a second one in twin' : ''}`,
    ],
    [[...at, 'steps'], !steps?.length, 'give at least one step'],
    ...(steps ?? []).map(({ replicas }, i, all): Rule => [
      [...at, 'steps', i, 'replicas'],
      kind?.placesPodsOnNodes && isFewer(replicas, all[i - 1]?.replicas),
      `a ${workloadRef.kind} cannot bring stable pods back mid-release; give at least as many as in the step before`,
    ]),
    [
      [...at, 'failureThreshold'],
      typeof tolerated === 'number' ? tolerated < 0 : !isShareOfPods(tolerated),
      'write a number of pods, or a percentage such as 20%',
    ],
  );
}

function podMetadataProblems({ labels = {}, annotations = {} }: PodMetadata = {}): Problem[] {
  const keyRule = (field: string, key: string): Rule => {
    const [name = '', prefix, ...more] = key.split('/').reverse();
    const isLegal = LABEL_WORD.test(name) && more.length === 0 && (prefix === undefined || OBJECT_NAME.test(prefix));
    return [
      [field, key],
      !isLegal,
      'is not a legal key; write up to 63 letters, digits, -, _ and ., after an optional DNS name and /',
    ];
  };
  return broken(
    ...Object.keys(annotations).map((key) => keyRule('annotations', key.toLowerCase())),
    ...Object.entries(labels).flatMap(([key, value]): Rule[] => [
      keyRule('labels', key),
      [['labels', key], value && !LABEL_WORD.test(value), 'write a value of up to 63 letters, digits, -, _ and .'],
    ]),
  );
}

function routingProblems(routing: Routing, rollout: Specified): Problem[] {
  const { service, canaryService, pingPong, sticky } = routing;
  const { trafficRoutings = [] } = strategyOf(rollout);
  const blueGreen = styleOf(rollout) === 'BlueGreen';
  const sibling = trafficRoutings.find((other) => other.service === service);
  return broken(
    [['service'], !service, 'name the Service in front of the workload'],
    [
      [],
      !blueGreen && !hasRouter(routing),
      'give an ingress, a gateway or customNetworkRefs; only blueGreen needs none',
    ],
    [['canaryService'], canaryService === service, 'must differ from service; remove it to have one generated'],
    [['canaryService'], sibling?.canaryService !== canaryService, `use the same one wherever service is ${service}`],
    [['sticky', 'cookie'], sticky && !/^[A-Za-z0-9][-\w]*$/.test(sticky.cookie), 'use only letters, digits, - and _'],
    [['pingPong'], pingPong && !blueGreen, 'works in blue-green style only; use strategy.blueGreen'],
    [['pingPong'], pingPong && canaryService, 'has its own pair of Services; remove canaryService'],
    [['pingPong'], pingPong && pingPong.pingService === pingPong.pongService, 'name two different Services'],
    [['pingPong'], !pingPong !== !trafficRoutings[0]?.pingPong, 'set it on every routing, or on none'],
  );
}

/** A number and a percentage cannot be compared until the workload's size is known. */
function isFewer(a: Step['replicas'], b: Step['replicas']): boolean {
  return typeof a === 'number' && typeof b === 'number' ? a < b : percentOf(a) < percentOf(b);
}
