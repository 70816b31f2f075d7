/** What differs between two revisions, as text for a terminal. */
import { oneLine } from '../../api/text.ts';
import type { Section } from '../../remote/changes.ts';
import type { Diff, Side } from '../../remote/diff.ts';
import { painted, type Colour } from '../table.ts';

const SIGNS: Record<string, Colour> = { '-': 'red', '+': 'green', '…': 'dim' };

export function renderDiff({ from, to, sections }: Diff, coloured: boolean): string {
  const sides = [painted(`--- ${nameOf(from)}`, 'red', coloured), painted(`+++ ${nameOf(to)}`, 'green', coloured)];
  const parts = sections.map((section) => renderSection(section, coloured));
  return [sides.join('\n'), ...(parts.length > 0 ? parts : ['Nothing differs.'])].join('\n\n');
}

function nameOf({ number, role, digest }: Side): string {
  return `revision ${number ?? 'new'} (${role}, ${digest})`;
}

function renderSection({ title, note, changes }: Section, coloured: boolean): string {
  const lines = changes.flatMap(({ path, lines }) => [
    `  ${path}`,
    ...lines.map((line) => `    ${painted(`${line.slice(0, 1)} ${line.slice(1)}`, SIGNS[line.slice(0, 1)], coloured)}`),
  ]);
  return [painted(oneLine(title), 'bold', coloured), ...(note ? [`  ${oneLine(note)}`] : []), ...lines].join('\n');
}
