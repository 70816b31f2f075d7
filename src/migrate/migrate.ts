/** The order of a move from Kruise Rollout, and where a run goes on after one that was cut short. */
import { messageOf } from '../kube/errors.ts';
import { readChart, type Chart } from './chart.ts';
import { readCopy, saveCopy } from './copy.ts';
import { allFindings } from './findings/all.ts';
import { unwatchedFindings, valueFindings } from './findings/installation.ts';
import { journalOf, newJournal, type Installation, type Journal } from './installation.ts';
import { describeCluster, describeFindings, describeInterruption, describeOutcome } from './report.ts';
import { describeSteps, refusalOf, stepTitles, type StepName } from './report.ts';
import { admitEdits, awaitTakeOver, installSluice, removeKruise, restartKruise, stopKruise } from './steps.ts';
import { tryImage, writeJournal, type Tools } from './steps.ts';
import { namespacesOf, type Finding } from './surroundings.ts';
import { findKruise, isAdministrator, survey } from './survey.ts';

export interface Request {
  /** Without it, nothing is changed. */
  apply: boolean;
  copyTo: string;
  say: (text: string) => void;
}

interface Move extends Tools, Request {
  kruise: Installation;
  chart: Chart;
  titles: Record<StepName, string>;
}

const ALL_STEPS: StepName[] = ['copy', 'trial', 'stop', 'remove', 'install', 'admit'];
const LAST_STEPS: StepName[] = ['trial', 'remove', 'install', 'admit'];
const HALF_WAY = 'Pods and traffic are as they were, and edits are refused until you have run this command again';

export async function migrate(tools: Tools, request: Request): Promise<void> {
  const { cluster, helm } = tools;
  const { say } = request;
  if (!(await isAdministrator(cluster))) {
    throw new Error('a move changes CRDs, webhooks and cluster roles; run this as an administrator of the cluster');
  }
  const kruise = await findKruise(cluster);
  if (!kruise) return say('This cluster has no Kruise Rollout, so there is nothing to move.');
  const earlier = journalOf(kruise);
  if (earlier) say(describeInterruption(earlier));
  const chart = readChart(await helm.render(kruise.namespace));
  const move = { ...tools, ...request, kruise, chart, titles: stepTitles(kruise, chart) };
  const journal =
    earlier?.stage === 'HandingOver' ? await resume(move, earlier).catch(adding(HALF_WAY)) : await begin(move, earlier);
  if (!journal) return say('\nNothing is in the way, and nothing was changed. To move, run this again with --apply.');
  await handOver(move, journal).catch(adding(HALF_WAY));
  const rollouts = await awaitTakeOver(move).catch(adding('The move itself is done, and Sluice holds every edit'));
  say(describeOutcome(rollouts, journal.copy));
}

/** Gives the journal once Kruise has stopped with nothing in the way. A run that only reports gets none. */
async function begin(move: Move, earlier: Journal | undefined): Promise<Journal | undefined> {
  const { cluster, kruise, chart, apply, say, titles } = move;
  let written = earlier;
  try {
    const found = await survey(cluster, kruise, chart);
    say(describeCluster(kruise, found));
    if (!apply) say(describeSteps(ALL_STEPS.map((step) => titles[step])));
    judge(move, await allFindings(kruise, chart, found));
    if (!apply) return undefined;
    say(`\n${titles.copy}`);
    const copy = await saveCopy(move.copyTo, await readCopy(cluster, kruise, found));
    say(titles.trial);
    await tryImage(move, chart);
    say(titles.stop);
    written = newJournal(kruise, namespacesOf(found), copy);
    await writeJournal(move, written);
    await stopKruise(move, kruise);
    // Until it stopped, Kruise could begin a release or end one.
    const settled = await survey(cluster, kruise, chart);
    const obstacles = (await allFindings(kruise, chart, settled)).filter(({ isInTheWay }) => isInTheWay);
    judge(move, obstacles);
    return { ...written, namespaces: namespacesOf(settled) };
  } catch (error) {
    if (!apply || !written) return adding('Nothing was changed')(error);
    const state = await restartKruise(move, kruise, written).then(
      () => 'Kruise was started again, and stays in charge',
      () => 'Kruise may be stopped; run this command again',
    );
    return adding(state)(error);
  }
}

/** The values may differ from those of the run that was cut short. The Rollouts may not be readable until Sluice runs. */
async function resume(move: Move, journal: Journal): Promise<Journal | undefined> {
  const { kruise, chart, apply, say, titles } = move;
  if (!apply) say(describeSteps(LAST_STEPS.map((step) => titles[step])));
  judge(move, [...valueFindings(kruise, chart), ...unwatchedFindings(chart, journal.namespaces)]);
  if (!apply) return undefined;
  say(`\n${titles.trial}`);
  await tryImage(move, chart);
  return journal;
}

function judge({ say }: Move, findings: Finding[]): void {
  if (findings.length > 0) say(describeFindings(findings));
  const refusal = refusalOf(findings);
  if (refusal) throw new Error(refusal);
}

async function handOver(move: Move, journal: Journal): Promise<void> {
  const { kruise, chart, say, titles } = move;
  await writeJournal(move, { ...journal, stage: 'HandingOver' });
  say(titles.remove);
  await removeKruise(move, journal);
  say(titles.install);
  await installSluice(move, kruise.namespace, chart);
  say(titles.admit);
  await admitEdits(move, kruise.namespace, chart);
}

/** For `.catch`: an error also says in which state it leaves the cluster. */
function adding(state: string): (error: unknown) => never {
  return (error) => {
    throw new Error(`${messageOf(error).trim().replace(/\.$/, '')}. ${state}`, { cause: error });
  };
}
