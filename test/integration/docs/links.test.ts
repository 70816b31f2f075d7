import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { anchorsIn, linksIn, pages, textOf } from './pages.ts';

function brokenLinks(page: string, text = textOf(page)): string[] {
  return linksIn(text).filter((link) => {
    if (/^https?:/.test(link)) return false;
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor !== undefined && !anchorsIn(textOf(target)).includes(anchor));
  });
}

test.each(pages)('every link in %s leads to a file or a heading', (page) => {
  expect(brokenLinks(page)).toEqual([]);
});

test('a missing file and a missing heading are found', () => {
  const text = '[a](cli.md#commands) [b](gone.md) [c](cli.md#gone) [d](#gone) `[e](code.md)`';
  expect(brokenLinks('docs/lab.md', text)).toEqual(['gone.md', 'cli.md#gone', '#gone']);
});

test('the README lists every page', () => {
  const listed = linksIn(textOf('README.md').split('## Documentation')[1]);
  expect(pages.filter((page) => page !== 'README.md' && !listed.includes(page))).toEqual([]);
});
