#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { Command } from 'commander';
import { oneLine } from '../api/text.ts';
import { messageOf } from '../kube/errors.ts';
import { addCleanupCommand } from './cleanup.ts';
import { addCompletionCommands } from './completion.ts';
import { addControllerCommand } from './controller.ts';
import { addLuaCommands } from './lua.ts';
import { addMigrateCommand } from './migrate.ts';
import { addOfflineCommands } from './offline/commands.ts';
import { addOnlineCommands } from './online/commands.ts';
import { addServeDashboardCommand } from './serve-dashboard.ts';

const { version, description } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const [, path = '', ...words] = process.argv;
const calledAs = basename(path);
const program = new Command(calledAs === 'kubectl-sluice' ? 'kubectl sluice' : 'sluice')
  .description(description)
  .version(version)
  .configureOutput({ outputError: (text, write) => write(`${oneLine(text)} (see --help)\n`) });
addOnlineCommands(program);
program.commandsGroup('Without a cluster:');
addOfflineCommands(program);
addLuaCommands(program);
addCompletionCommands(program);
program.helpCommand(true);
program.commandsGroup('Run Sluice:');
addControllerCommand(program);
addServeDashboardCommand(program);
addCleanupCommand(program);
addMigrateCommand(program);

// A reader such as `head` may leave early, which is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => (error.code === 'EPIPE' ? process.exit() : fail(error)));
process.on('uncaughtException', fail);
// kubectl completes a plugin's arguments by running a program of this name.
const args = calledAs === 'kubectl_complete-sluice' ? ['__complete', '--', ...words] : withFlagsLast(words);
await program.parseAsync(args, { from: 'user' }).catch(fail);

/** As with kubectl, `-n shop get web` means `get web -n shop`. */
function withFlagsLast(given: string[]): string[] {
  let start = 0;
  for (;;) {
    const word = given[start] ?? '';
    if (/^(-[no]|--(namespace|context|kubeconfig|output))$/.test(word)) start += 2;
    else if (/^(-[no].|--(namespace|context|kubeconfig|output)=|(-A|--all-namespaces)$)/.test(word)) start += 1;
    else return [...given.slice(start), ...given.slice(0, start)];
  }
}

function fail(error: unknown): never {
  process.stderr.write(`error: ${oneLine(messageOf(error))}\n`);
  process.exit(1);
}
