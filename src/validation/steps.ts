/** What makes one step unusable. */
import { broken, within, type Problem, type Rule } from '../api/problems.ts';
import { percentOf, routeOf, type Specified } from '../api/rollout.ts';
import { parseShare } from '../api/share.ts';
import type { Match, Step } from '../api/spec.ts';

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const METHODS = ['*', 'GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', 'TRACE', 'CONNECT'];
const NOT_A_SHARE = 'write a percentage from 0% to 100% with at most two decimals, such as 20% or 0.1%';

export function stepProblems(step: Step, rollout: Specified): Problem[] {
  const { replicas } = step;
  return [
    ...broken(
      [
        ['replicas'],
        typeof replicas === 'number'
          ? replicas < (rollout.spec.group ? 0 : 1)
          : !isShareOfPods(replicas) || percentOf(replicas) === 0,
        'write a number of pods above 0, without quotes, or a percentage from 1% to 100%',
      ],
      [
        ['replicas'],
        replicas === 0 && rollout.spec.group && (routeOf(step) ?? step.checks?.length),
        'a step with no pods can have no route and no check; remove those',
      ],
      ...stepCheckRules(step, rollout),
    ),
    ...trafficProblems(step),
  ];
}

export function trafficProblems(step: Step): Problem[] {
  const { traffic, matches = [], matchedTraffic, mirror, requestHeaderModifier: modifier } = step;
  const headers = [...(modifier?.set ?? []), ...(modifier?.add ?? [])];
  return [
    ...broken(
      [['traffic'], traffic !== undefined && !(parseShare(traffic) <= 100), NOT_A_SHARE],
      [['matchedTraffic'], matchedTraffic !== undefined && !(parseShare(matchedTraffic) <= 100), NOT_A_SHARE],
      [['matchedTraffic'], matchedTraffic && matches.length === 0, 'is a share of matching requests; add matches'],
      [
        ['mirror'],
        mirror && (parseShare(traffic) > 0 || matches.length),
        'a mirror step routes nothing else; split it',
      ],
      [['mirror', 'methods'], mirror?.methods.some((m) => !METHODS.includes(m)), `choose from ${METHODS.join(', ')}`],
      [
        ['requestHeaderModifier'],
        headers.some(({ name, value }) => !TOKEN.test(name) || /\p{Cc}/u.test(value)),
        'use header names without spaces or separators, and values of one line',
      ],
    ),
    ...matches.flatMap((match, i) => within(['matches', i], matchProblems(match))),
  ];
}

function stepCheckRules({ checks: named = [] }: Step, { spec: { checks = [] } }: Specified): Rule[] {
  return [
    [
      ['checks'],
      checks.some(({ name, when }) => when && named.includes(name)),
      'a check with when runs at no step; remove one of the two',
    ],
    ...named.map((name, i): Rule => [
      ['checks', i],
      !checks.some((check) => check.name === name),
      `there is no check "${name}"; define it in spec.checks`,
    ]),
  ];
}

function matchProblems({ headers = [], cookies = [], queryParams = [], path }: Match): Problem[] {
  const named = (field: string, entries: { name?: string; key?: string; value: string }[]): Rule[] => {
    const names = entries.map(({ key = '', name = key }) => (field === 'headers' ? name.toLowerCase() : name));
    return entries.flatMap(({ value }, i): Rule[] => [
      [[field, i, 'name'], !TOKEN.test(names[i] ?? ''), 'give a name without spaces or separators'],
      [[field, i, 'name'], names.indexOf(names[i] ?? '') < i, 'is repeated; use another match for an alternative'],
      [[field, i, 'value'], /\p{Cc}/u.test(value), 'remove the line break or control character'],
    ]);
  };
  return broken(
    [
      [],
      !path && headers.length + cookies.length + queryParams.length === 0,
      'would match every request; add a condition',
    ],
    [['path', 'value'], path && path.type !== 'RegularExpression' && !path.value.startsWith('/'), 'start it with /'],
    [['cookies'], cookies.some(({ value }) => /[\s;,"\\]/.test(value)), 'a value has no space, ; , " or \\; encode it'],
    ...named('headers', headers),
    ...named('cookies', cookies),
    ...named('queryParams', queryParams),
  );
}

export function isShareOfPods(value: string | undefined): boolean {
  return percentOf(value) <= 100;
}
