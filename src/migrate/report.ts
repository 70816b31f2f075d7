/** What `sluice migrate` says. */
import { openRelease, type Rollout } from '../api/rollout.ts';
import { oneLine } from '../api/text.ts';
import type { Chart } from './chart.ts';
import { SLUICE_RELEASE } from './helm.ts';
import type { Installation, Journal } from './installation.ts';
import { titleOf, type Finding, type Survey } from './surroundings.ts';

export type StepName = 'copy' | 'trial' | 'stop' | 'remove' | 'install' | 'admit';

export function stepTitles({ namespace, release }: Installation, chart: Chart): Record<StepName, string> {
  const record = release ? `, Helm's record of ${release.namespace}/${release.name}` : '';
  return {
    copy: 'Save a copy of the Rollouts, their workloads and routes, and Kruise.',
    trial: `Try the image ${chart.image} in one pod.`,
    stop: 'Stop Kruise, and check again. Edits of Rollouts and their workloads are refused from here on.',
    remove: `Remove Kruise's controller, its rights${record}, and the kinds BatchRelease and RolloutHistory.`,
    install: `Install the Helm release ${namespace}/${SLUICE_RELEASE}, which takes over the other CRDs.`,
    admit: "Remove Kruise's webhooks once Sluice answers. Edits are accepted again, and Sluice holds them.",
  };
}

export function describeCluster({ namespace, release }: Installation, { rollouts, trafficRoutings }: Survey): string {
  const version = release?.chart ? ` ${release.chart.version}` : '';
  const counts = `${counted(rollouts.length, 'Rollout')} and ${counted(trafficRoutings.length, 'TrafficRouting')}`;
  return oneLine(`Kruise Rollout${version} is in the namespace ${namespace}, with ${counts}.`);
}

export function describeInterruption({ stage, copy }: Journal): string {
  const state = stage === 'Stopping' ? 'Kruise may be stopped' : 'Kruise is stopped';
  return oneLine(`An earlier move did not end: ${state}, and edits are refused meanwhile. Its copy is in ${copy}.`);
}

export function describeSteps(titles: string[]): string {
  return section(
    'The move will:',
    titles.map((title, index) => `${index + 1}. ${title}`),
  );
}

export function describeFindings(findings: Finding[]): string {
  const lines = (isInTheWay: boolean): string[] =>
    findings.filter((each) => each.isInTheWay === isInTheWay).map(({ subject, message }) => `${subject}: ${message}`);
  const sections = [section('Worth knowing:', lines(false)), section('In the way:', lines(true))];
  return sections.filter(Boolean).join('\n');
}

export function describeOutcome(rollouts: Rollout[], copy: string): string {
  const running = rollouts.filter(openRelease).map((each) => `${titleOf(each)}: ${each.status?.message}`);
  const ending = oneLine(`Sluice now has ${counted(rollouts.length, 'Rollout')}. The copy is in ${copy}.`);
  return [section('Running releases:', running), `\n${ending}`].filter(Boolean).join('\n');
}

/** Undefined if nothing is in the way. */
export function refusalOf(findings: Finding[]): string | undefined {
  const { length } = findings.filter(({ isInTheWay }) => isInTheWay);
  return length > 0 ? `${length === 1 ? '1 thing is' : `${length} things are`} in the way` : undefined;
}

function section(heading: string, lines: string[]): string {
  return lines.length > 0 ? ['', heading, ...[...new Set(lines)].map((line) => `  ${oneLine(line)}`)].join('\n') : '';
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
