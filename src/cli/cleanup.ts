import { type Command, Option } from 'commander';
import { withClusterFlags, type ClusterFlags } from './options.ts';

interface Flags extends ClusterFlags {
  all?: boolean;
  allNamespaces?: boolean;
  uninstall?: boolean;
  sluiceNamespace?: string;
}

export function addCleanupCommand(program: Command): void {
  const scopes = ['all', 'allNamespaces', 'sluiceNamespace'];
  const namespaceHelp = "the Rollout's namespace, or with --uninstall Sluice's (default: the context's)";
  withClusterFlags(program.command('cleanup'), namespaceHelp)
    .summary('give workloads back to Kubernetes while Sluice is not running')
    .description(
      'Give workloads back to Kubernetes while Sluice is not running. Kubernetes then finishes a running release ' +
        'with no more steps. An aborted one stays on its stable pods.',
    )
    .argument('[rollout]', 'the Rollout whose workload to give back')
    .option('--all', 'every workload of the namespace')
    .option('-A, --all-namespaces', 'every workload of the cluster')
    .addOption(new Option('--uninstall', "stop Sluice for good, as the chart's uninstall hook does").conflicts(scopes))
    .option(
      '--sluice-namespace <name>',
      'where your own Lua providers are (default: where the CRD says that Sluice is)',
    )
    .action(run);
}

async function run(rollout: string | undefined, flags: Flags): Promise<void> {
  const { all, allNamespaces, kubeconfig, context } = flags;
  if ([rollout !== undefined, all ?? allNamespaces, flags.uninstall].filter(Boolean).length !== 1) {
    throw new Error("give exactly one of a Rollout's name, --all, --all-namespaces and --uninstall");
  }
  const { connect } = await import('../kube/client.ts');
  const { CLEANUP_MANAGER, findTargets, refuseIfRunning } = await import('../cleanup/targets.ts');
  const { cleanUp } = await import('../cleanup/give-back.ts');
  const { uninstall } = await import('../cleanup/uninstall.ts');
  const client = await connect({ kubeconfig, context, fieldManager: CLEANUP_MANAGER });
  const namespace = flags.namespace ?? client.namespace;
  if (flags.uninstall) return uninstall(client, namespace);
  const namespaces = allNamespaces ? [] : [namespace];
  const targets = await findTargets(client, namespaces, rollout);
  await refuseIfRunning(client, targets);
  await cleanUp(client, targets, { namespaces, sluiceNamespace: flags.sluiceNamespace });
}
