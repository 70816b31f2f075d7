/** The flags and the kinds of value that several commands take. */
import { InvalidArgumentError, Option, type Command } from 'commander';
import { DURATION, secondsIn } from '../api/duration.ts';

const LONGEST_TIMEOUT_SECONDS = 500 * 3600;

export interface ClusterFlags {
  namespace?: string;
  context?: string;
  kubeconfig?: string;
}

export function withClusterFlags(command: Command, namespaceHelp: string): Command {
  return command
    .option('-n, --namespace <name>', namespaceHelp)
    .option('--context <name>', 'context of the kubeconfig')
    .option('--kubeconfig <file>', 'kubeconfig to use');
}

export function outputOption(formats = ['json', 'yaml']): Option {
  return new Option('-o, --output <format>', 'print data for programs').choices(formats);
}

export function wholeNumber(min: number, max = Infinity): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min}${max < Infinity ? ` to ${max}` : ''}.`);
  };
}

export function durationMs(text: string): number {
  if (DURATION.test(text) && secondsIn(text) <= LONGEST_TIMEOUT_SECONDS) return Math.round(secondsIn(text) * 1000);
  throw new InvalidArgumentError('Give a duration of up to 500h, such as 90s, 10m or 1h30m.');
}
