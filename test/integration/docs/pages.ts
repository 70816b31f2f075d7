// The manual's pages, and the parts of their Markdown that tests look at.
import { readdirSync, readFileSync } from 'node:fs';

const FENCED = /^```(\w*)\n([^]*?)^```$/gm;

export const pages = [
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  'SECURITY.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

export const textOf = (page: string): string => readFileSync(page, 'utf8');

export function blocksIn(text: string, language: string): { line: number; block: string }[] {
  return [...text.matchAll(FENCED)]
    .filter((match) => match[1] === language)
    .map((match) => ({ line: text.slice(0, match.index).split('\n').length, block: match[2] }));
}

export function linksIn(text: string): string[] {
  const prose = text.replaceAll(FENCED, '').replaceAll(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/\]\(([^)\s]+)\)/g)].map(([, target]) => target);
}

/** As GitHub makes them from headings. */
export function anchorsIn(text: string): string[] {
  return [...text.replaceAll(FENCED, '').matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}
