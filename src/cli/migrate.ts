import { InvalidArgumentError, Option, type Command } from 'commander';
import { durationMs } from './options.ts';

interface Flags {
  apply?: boolean;
  values?: string[];
  set?: string[];
  copyTo: string;
  helm: string;
  /** In milliseconds. */
  timeout: number;
  context?: string;
  kubeconfig?: string;
}

export function addMigrateCommand(program: Command): void {
  program
    .command('migrate')
    .summary('replace Kruise Rollout with Sluice')
    .description(
      'Replace Kruise Rollout with Sluice, keeping the Rollouts and their running releases. Without --apply it only ' +
        'reports what it will do, and what is in the way. If it is interrupted, run it again.',
    )
    .option('--apply', 'make the move')
    .option('-f, --values <file>', "values for Sluice's chart, as in Helm; may be repeated", withFile)
    .option('--set <key=value>', 'one such value, as in Helm; may be repeated', withItem)
    .option('--copy-to <folder>', 'where the copy is saved, in a new folder', '.')
    .option('--helm <program>', 'Helm 3.19 or later', 'helm')
    .addOption(
      new Option('--timeout <duration>', 'for each wait, as for a pod').argParser(durationMs).default(300_000, '5m'),
    )
    .option('--context <name>', 'context of the kubeconfig')
    .option('--kubeconfig <file>', 'kubeconfig to use')
    .action(run);
}

function withItem(item: string, earlier: string[] = []): string[] {
  return [...earlier, item];
}

function withFile(file: string, earlier?: string[]): string[] {
  if (file === '-') throw new InvalidArgumentError('The values are read twice, so put them in a file.');
  return withItem(file, earlier);
}

async function run(flags: Flags): Promise<void> {
  const { apply = false, values = [], set = [], copyTo, kubeconfig, context } = flags;
  const { connect } = await import('../kube/client.ts');
  const { findHelm } = await import('../migrate/helm.ts');
  const { migrate } = await import('../migrate/migrate.ts');
  const helm = await findHelm({ program: flags.helm, valueFiles: values, settings: set, kubeconfig, context });
  const cluster = await connect({ kubeconfig, context, fieldManager: 'sluice-migrate' });
  await migrate({ cluster, helm, patienceMs: flags.timeout }, { apply, copyTo, say: console.log });
}
