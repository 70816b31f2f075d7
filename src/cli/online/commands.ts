/** The commands that use a cluster. Their code, and the Kubernetes client, load only when one of them runs. */
import { InvalidArgumentError, Option, type Command } from 'commander';
import { durationMs, outputOption, wholeNumber, withClusterFlags } from '../options.ts';
import type { CommandName, Flags } from './run.ts';
import { parseSelector } from './selector.ts';

const EXIT_CODES = `
Exit codes:
  0  released (or, with --until paused, paused)    3  rolled back or superseded
  1  any other error                               4  timed out, or not finished
  2  aborted                                       5  failed, and waits for a person`;

const everywhere = ['-A, --all-namespaces', 'every namespace'] as const;
const timeout = (): Option =>
  new Option('--timeout <duration>', 'give up after this long, such as 90s or 1h30m (default: never)').argParser(
    durationMs,
  );

export function addOnlineCommands(program: Command): void {
  addLooking(program);
  addSteering(program);
  addFreezing(program);
}

function addLooking(program: Command): void {
  program.commandsGroup('Look at releases:');
  online(program, 'list', 'list Rollouts, first those that need a person')
    .alias('ls')
    .option(...everywhere)
    .addOption(outputOption());
  named(program, 'get', 'show the steps, traffic, checks and pods of a Rollout')
    .option('-w, --watch', 'keep showing it as it changes')
    .addOption(outputOption());
  named(program, 'status', 'say whether the template on the workload is released, or wait until it is')
    .option('-w, --wait', 'wait for the release to end')
    .addOption(
      new Option('--until <state>', 'what to wait for').choices(['released', 'paused']).implies({ wait: true }),
    )
    .addOption(timeout().implies({ wait: true }))
    .addOption(outputOption())
    .addHelpText('after', EXIT_CODES);
  named(program, 'history', 'list the kept revisions and the last releases').addOption(outputOption());
  named(program, 'diff', 'show what the candidate changes, or what differs between two revisions')
    .option('--from <revision>', 'a number that history lists (default: stable, or the revision before)', revision)
    .option('--to <revision>', 'another (default: the candidate, or the present template)', revision)
    .addOption(outputOption());
  named(program, 'check', "run a Rollout's checks once, and print each query, value and verdict")
    .addOption(
      new Option('--timeout <duration>', 'give up after this long').argParser(durationMs).default(120_000, '2m'),
    )
    .addOption(outputOption());
  online(program, 'dashboard', 'serve a live page on this machine')
    .option(...everywhere)
    .option('-p, --port <port>', 'port on 127.0.0.1; 0 picks a free one', wholeNumber(0, 65_535), 3100);
}

function addSteering(program: Command): void {
  program.commandsGroup('Steer a release:');
  named(program, 'approve', 'end the pause of the current step');
  named(program, 'skip', 'waive a freeze, a closed window, or the checks of the current step');
  named(program, 'promote', 'with --full, skip all remaining steps')
    .option('--full', 'go to every pod now, with no more pauses or checks')
    .hook('preAction', (command) => {
      if (command.opts().full) return;
      throw new Error('say how far: "approve" ends this step only, and "promote --full" skips all remaining steps');
    });
  named(program, 'abort', 'return pods and traffic to the stable revision');
  named(program, 'retry', 'start an aborted release again, or rerun a stalled step');
  named(program, 'pause', 'keep a release at its step until resume');
  named(program, 'resume', 'let a paused release go on');
  const set = program.command('set').description('change the workload of a Rollout: set image');
  named(set, 'image', 'change images, which starts a release').argument(
    '<images...>',
    'CONTAINER=IMAGE; * is every container',
  );
  named(program, 'undo', 'go back to the stable or the previous revision, with no steps').option(
    '--to-revision <number>',
    'a revision that history lists',
    wholeNumber(1),
  );
  named(program, 'restart', 'replace the pods within maxUnavailable, and start no release')
    .option('--max-unavailable <count>', "a number or a percentage (default: the workload's own)", countOrPercent)
    .addOption(timeout());
}

function addFreezing(program: Command): void {
  program.commandsGroup('Hold every release:');
  const reaching = (name: CommandName, description: string): Command =>
    online(program, name, description)
      .addOption(new Option(...everywhere).conflicts('namespace'))
      .option('-l, --selector <labels>', 'only workloads or Rollouts with these labels', parseSelector);
  reaching('freeze', 'keep the releases of a namespace from starting or moving on')
    .requiredOption('--reason <text>', 'what every waiting release shows')
    .addOption(
      new Option('--for <duration>', 'lift it after this long, such as 2h').argParser(durationMs).conflicts('until'),
    )
    .option('--until <time>', 'lift it then, such as 2030-01-02T08:00:00Z', timeToCome);
  reaching('unfreeze', 'lift the freeze that was made with the same -n, -A and -l');
}

function online(parent: Command, name: CommandName, description: string): Command {
  const command = withClusterFlags(parent.command(name).description(description), "namespace (default: the context's)");
  return command.action(async () => {
    const { run } = await import('./run.ts');
    await run(name, command.opts<Flags>(), command.processedArgs[0], command.processedArgs[1]);
  });
}

function named(parent: Command, name: CommandName, description: string): Command {
  return online(parent, name, description).argument('<rollout>', 'NAME or rollout/NAME', rolloutName);
}

function rolloutName(text: string): string {
  const name = text.replace(/^(rollouts?|sluice)(\.rollouts\.kruise\.io)?\//i, '');
  if (/^[a-z\d][a-z\d.-]{0,252}$/.test(name)) return name;
  throw new InvalidArgumentError('Give the name of a Rollout, as NAME or rollout/NAME.');
}

function revision(text: string): string {
  if (/^([1-9]\d{0,8}|[\da-f]{10})$/.test(text)) return text;
  throw new InvalidArgumentError('Give the number of a revision, as sluice history lists it, or its digest.');
}

function countOrPercent(text: string): number | string {
  if (/^([1-9]\d{0,5}|([1-9]\d?|100)%)$/.test(text)) return text.endsWith('%') ? text : Number(text);
  throw new InvalidArgumentError('Give a number from 1, or a percentage from 1% to 100%.');
}

function timeToCome(text: string): string {
  const hasZone = /^\d{4}-\d\d-\d\dT.*(Z|[+-]\d\d:\d\d)$/.test(text);
  if (hasZone && Date.parse(text) > Date.now()) return text;
  throw new InvalidArgumentError('Give a time to come with its zone, such as 2030-01-02T08:00:00Z.');
}
