/** Aligned columns for a terminal. */
import { oneLine } from '../api/text.ts';

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35 };
export type Colour = keyof typeof COLOURS;
export type Cell = string | [text: string, colour: Colour | undefined];

export function painted(text: string, colour: Colour | undefined, coloured: boolean): string {
  return coloured && colour ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;
}

export function table(rows: Cell[][], coloured: boolean): string {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === 'string' ? ([cell, undefined] as const) : cell)));
  const widths: number[] = [];
  // The last cell of a row needs no padding, so a long one widens no column.
  for (const row of cells) row.slice(0, -1).forEach(([text], i) => (widths[i] = Math.max(widths[i] ?? 0, text.length)));
  const paint = ([text, colour]: readonly [string, Colour | undefined], i: number): string =>
    painted(oneLine(text), colour, coloured) + ' '.repeat(Math.max((widths[i] ?? 0) - oneLine(text).length, 0));
  return cells.map((row) => row.map(paint).join('  ').trimEnd()).join('\n');
}
