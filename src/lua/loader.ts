// Loads a private copy of fengari, which counts its work.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import { compileFunction } from 'node:vm';
import { instrument } from './instrument.ts';
import { meter } from './meter.ts';

const requireInFengari = createRequire(createRequire(import.meta.url).resolve('fengari'));
const loaded = new Map<string, { exports: unknown }>();

/** `file` is one in fengari's `src`. */
export function loadMetered(file: string): unknown {
  const known = loaded.get(file);
  if (known) return known.exports;
  const module = { exports: {} };
  // Before it runs, since the files require each other.
  loaded.set(file, module);
  const filename = requireInFengari.resolve(`./${file}`);
  const scope = {
    module,
    meter,
    require: (name: string): unknown => (name.startsWith('./') ? loadMetered(basename(name)) : requireInFengari(name)),
    // fengari then takes this for a browser, and loads nothing for files or processes.
    process: undefined,
  };
  const source = instrument(file, readFileSync(filename, 'utf8'));
  compileFunction(source, Object.keys(scope), { filename })(...Object.values(scope));
  return module.exports;
}
