/** The commands that read manifests and need no cluster. Their code loads only when one of them runs. */
import type { Command } from 'commander';
import { outputOption, wholeNumber } from '../options.ts';
import type { Options } from './run.ts';

export function addOfflineCommands(program: Command): void {
  const command = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .requiredOption('-f, --filename <path...>', 'files or directories of manifests; - for standard input');

  command('lint', 'find mistakes in Rollouts and in what they refer to, without a cluster')
    .addOption(outputOption(['json']))
    .action(async (options: Options) => (await import('./run.ts')).runLint(options));
  command('plan', 'show what a release would do, step by step, without a cluster')
    .addOption(outputOption())
    .option('--replicas <count>', "plan for this many pods, or a DaemonSet's nodes", wholeNumber(1))
    .option('--from <path...>', 'the manifests that are deployed, to say which staged configuration changes')
    .action(async (options: Options) => (await import('./run.ts')).runPlan(options));
  command('import', "turn Argo Rollouts manifests into Sluice's, on standard output")
    .option('--force', 'leave out what has no equivalent, instead of failing')
    .option('--values-to <file>', 'write the chart values that the checks need to a new file, not to standard error')
    .action(async (options: Options) => (await import('./run.ts')).runImport(options));
}
