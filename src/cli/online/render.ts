/** Views as text for a terminal. */
import { stringify } from 'yaml';
import type { Trial } from '../../api/checks.ts';
import { describeConfigChanges, describeRecord } from '../../api/rollout.ts';
import type { Summary } from '../../api/status.ts';
import { escapeControls, oneLine } from '../../api/text.ts';
import type { Overview, StepView } from '../../remote/overview.ts';
import type { PipelineResult } from '../../remote/result.ts';
import { byUrgency, healthNote } from '../../remote/standing.ts';
import type { CheckView, RevisionView, View } from '../../remote/view.ts';
import { table, type Cell, type Colour } from '../table.ts';
import { describePolicy, TERM_TITLES, termRows } from '../terms.ts';
import { lengthOf, withCountdowns } from './durations.ts';

const TONES: Record<string, Colour> = Object.fromEntries(
  Object.entries({
    green: ['Healthy', 'Passed', 'Succeeded', 'Ready', 'done', 'stable'],
    blue: ['Progressing', 'Pending', 'current'],
    yellow: ['AwaitingApproval', 'Paused', 'Frozen', 'Degraded', 'RollingBack', 'RolledBack', 'NoData'],
    red: ['Down', 'Blocked', 'Stalled', 'Aborting', 'Aborted', 'Failed', 'Error', 'stopped'],
    magenta: ['candidate'],
    dim: ['pending', 'skipped', 'old', 'Idle'],
  }).flatMap(([colour, words]) => words.map((word) => [word, colour as Colour])),
);
const MARKS: Record<StepView['state'], string> = { done: '✔', current: '▶', stopped: '✖', skipped: '»', pending: '·' };
const BAR_WIDTH = 20;
const SPARKS = '▁▂▃▄▅▆▇█';

const toned = (word: string): Cell => [word, TONES[word]];
const heading = (...titles: string[]): Cell[] => titles.map((title) => [title, 'bold']);
const percent = (value: number | undefined): string => (value === undefined ? '-' : `${value}%`);
const position = ({ step, steps }: Overview): string => `${step ?? '-'}/${steps.length}`;
const readiness = ({ pods }: RevisionView): string => `${pods.filter(({ ready }) => ready).length}/${pods.length}`;
const readyCount = ({ ready }: Overview): string => (ready ? `${ready.pods}/${ready.wanted}` : '-');

function bar(share: number): string {
  return '█'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
}

function messageOf(overview: Overview, nowMs: number | undefined): string {
  const text = [healthNote(overview, overview.state), overview.message].filter(Boolean).join('; ');
  return nowMs === undefined ? text : withCountdowns(text, nowMs);
}

export function renderData(format: 'json' | 'yaml', data: unknown): string {
  return escapeControls(format === 'json' ? JSON.stringify(data, null, 2) : `---\n${stringify(data).trimEnd()}`);
}

export function renderVerdict({ state, revision, message }: PipelineResult): string {
  return oneLine(`${state} (digest ${revision}): ${message}`);
}

export function renderList(list: Overview[], withNamespace: boolean, coloured: boolean, nowMs: number): string {
  const rows = list.toSorted(byUrgency).map((item): Cell[] => {
    const { namespace, name, workload, style, standing, weight, since } = item;
    const figures = [
      position(item),
      percent(weight),
      readyCount(item),
      since ? lengthOf(nowMs - Date.parse(since)) : '-',
    ];
    return [namespace, name, workload, style, toned(standing), ...figures, messageOf(item, nowMs)];
  });
  const titles = heading(
    'NAMESPACE',
    'NAME',
    'WORKLOAD',
    'STYLE',
    'STATE',
    'STEP',
    'TRAFFIC',
    'READY',
    'FOR',
    'MESSAGE',
  );
  return table(
    [titles, ...rows].map((row) => row.slice(withNamespace ? 0 : 1)),
    coloured,
  );
}

/** Without a time, it has no countdown. */
export function renderView(view: View, coloured: boolean, nowMs?: number): string {
  const { steps, traffic, checks } = view;
  const passed = steps.filter(({ state }) => state === 'done' || state === 'skipped').length;
  const facts: Cell[][] = [
    ['Rollout', [`${view.namespace}/${view.name}`, 'bold']],
    ['Workload', `${view.workload}, ${view.style} style`],
    ['State', toned(view.standing)],
    ['Ready', readyCount(view)],
    ['Message', messageOf(view, nowMs)],
    ...describeConfigChanges(view).map((change): Cell[] => ['Config', change]),
  ];
  if (view.policy) facts.splice(2, 0, ['Policy', describePolicy(view.policy)]);
  if (view.group) facts.splice(2, 0, ['Group', view.group]);
  if (traffic) {
    const wanted = traffic.wanted === undefined ? '' : `, ${traffic.wanted}% wanted`;
    const actual = `${traffic.actual}% actual${traffic.routed ? '' : ' (by ready pods)'}`;
    facts.push(['Step', `${bar(passed / (steps.length || 1))}  ${position(view)}`]);
    facts.push(['Traffic', `${bar(traffic.actual / 100)}  ${actual}${wanted}`]);
  }
  const stepRows = steps.map(({ state, pods, traffic, gate }, i): Cell[] => [
    [`${MARKS[state]} ${i + 1}`, TONES[state]],
    pods,
    traffic,
    gate,
  ]);
  // Between releases nothing is measured, and what the last one found is no verdict on the pods of today.
  const checkRows = (view.step === undefined ? checks.map(idle) : checks).map((check) => [
    check.name,
    toned(check.state),
    check.value ?? '-',
    limitOf(check),
    sparkline(check),
    check.message ?? '',
  ]);
  const sections = [
    [heading('STEP', 'PODS', 'TRAFFIC', 'THEN'), ...stepRows],
    [heading(...TERM_TITLES), ...(view.policy ? termRows(view.policy) : [])],
    [heading('CHECK', 'STATE', 'VALUE', 'LIMIT', 'RECENT', 'MESSAGE'), ...checkRows],
    [heading('REVISION', 'STATE', 'READY', 'IMAGES'), ...view.revisions.flatMap(branch)],
  ];
  return [facts, ...sections.filter((rows) => rows.length > 1)].map((rows) => table(rows, coloured)).join('\n\n');
}

function branch(revision: RevisionView): Cell[][] {
  const { number, label, role, images, pods } = revision;
  if (role === 'old' && pods.length === 0) return [];
  return [
    [`${number ?? 'new'} (${label})`, toned(role), readiness(revision), images.join(', ')],
    ...pods.map(({ name, ready, broken, state }, i): Cell[] => {
      const twig = `${i === pods.length - 1 ? '└─' : '├─'} ${name}`;
      return [twig, [state, ready ? 'green' : broken ? 'red' : 'yellow']];
    }),
  ];
}

function idle({ name, min, max }: CheckView): CheckView {
  return { name, state: 'Idle', min, max };
}

function limitOf({ min, max }: CheckView): string {
  return [min !== undefined && `min ${min}`, max !== undefined && `max ${max}`].filter(Boolean).join(', ') || '-';
}

function sparkline({ recent = [] }: CheckView): string {
  const values = recent.map(({ value }) => value);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return values.map((value) => SPARKS[Math.round(((value - low) / (high - low || 1)) * (SPARKS.length - 1))]).join('');
}

export function renderHistory({ revisions, history }: View, coloured: boolean): string {
  const numberOf = (digest: string): string => `${revisions.find((r) => r.digest === digest)?.number ?? '-'}`;
  const kept = revisions.map((r) => [`${r.number ?? 'new'}`, toned(r.role), readiness(r), r.images.join(', ')]);
  const releases = history.map((release) => {
    const { id, revision, outcome = '', endedAt = '', images } = release;
    const notes = [...describeConfigChanges(release), ...describeRecord(release), ...untoldReason(release)];
    return [id, numberOf(revision), toned(outcome), endedAt.replace(/\.\d+/, ''), images.join(', '), notes.join('; ')];
  });
  const sections = [
    [heading('REVISION', 'STATE', 'READY', 'IMAGES'), ...kept],
    ...(releases.length > 0
      ? [[heading('RELEASE', 'REVISION', 'OUTCOME', 'ENDED', 'IMAGES', 'NOTES'), ...releases]]
      : []),
  ];
  return sections.map((rows) => table(rows, coloured)).join('\n\n');
}

/** The record already says who aborted it. */
function untoldReason({ reason, decisions = [] }: Summary): string[] {
  const isTold = decisions.some(({ verb, by }) => verb === 'abort' && reason === `aborted by ${by}`);
  return reason && !isTold ? [reason] : [];
}

export function renderTrial(checks: Trial['checks'], coloured: boolean): string {
  const sections = checks.map(({ name, state, message = '', queries }) => {
    const rows = queries.flatMap(({ query, values }) => [
      ['query', query],
      ...(values.length > 0 ? values : ['none']).map((value) => ['value', value]),
    ]);
    return [
      table([[[name, 'bold'], toned(state), message]], coloured),
      ...(rows.length > 0 ? [table(rows, coloured)] : []),
    ].join('\n');
  });
  return sections.join('\n\n');
}
