import { readdirSync, readFileSync } from 'node:fs';
import type { Abilities } from '../api/abilities.ts';
import type { ProviderRef, Script } from '../api/script.ts';
import { abilitiesOfScript } from './declaration.ts';

const LUA_DIRECTORY = new URL('../../lua/', import.meta.url);
const directories = new Map<string, Map<string, Script>>();

/** Names are looked up in the listing and never joined to a path, so no name leads to another file. */
export function scriptsIn(
  directory: 'ingress' | 'resources' | 'metrics' | 'notifiers' | 'modules' | 'runtime',
): Map<string, Script> {
  let scripts = directories.get(directory);
  if (!scripts) {
    const url = new URL(`${directory}/`, LUA_DIRECTORY);
    const files = readdirSync(url).filter((file) => file.endsWith('.lua'));
    const read = (name: string): Script => ({ name, source: readFileSync(new URL(name, url), 'utf8') });
    scripts = new Map(files.sort().map((file) => [file.slice(0, -'.lua'.length), read(file)]));
    directories.set(directory, scripts);
  }
  return scripts;
}

function providerName(ref: ProviderRef): string {
  return 'classType' in ref ? ref.classType : `${ref.kind}.${ref.apiVersion.split('/')[0]}`;
}

export function configMapKey(ref: ProviderRef): string {
  return `lua.traffic.routing.${'classType' in ref ? 'ingress.' : ''}${providerName(ref)}`;
}

function bundledFor(ref: ProviderRef): Script | undefined {
  return scriptsIn('classType' in ref ? 'ingress' : 'resources').get(providerName(ref));
}

export function findScript(ref: ProviderRef, configMapData: Record<string, string>): Script | undefined {
  const key = configMapKey(ref);
  const source = configMapData[key];
  return source?.trim() ? { name: key, source } : bundledFor(ref);
}

export function findAbilities(ref: ProviderRef, configMapData: Record<string, string>): Abilities | undefined {
  const script = findScript(ref, configMapData);
  return script && abilitiesOfScript(script, bundledFor(ref));
}

const KEY_PREFIXES = { metrics: 'lua.metrics.', notifiers: 'lua.notifier.' };

/** The script for a type of metric source, or of notifier. Throws if there is none. */
export function scriptOfType(
  directory: keyof typeof KEY_PREFIXES,
  type: string,
  configMapData: Record<string, string>,
): Script {
  const key = KEY_PREFIXES[directory] + type;
  const source = configMapData[key];
  const script = source?.trim() ? { name: key, source } : scriptsIn(directory).get(type);
  if (script) return script;
  const prefix = KEY_PREFIXES[directory];
  const own = Object.keys(configMapData).filter((name) => name !== key && name.startsWith(prefix));
  const known = new Set([
    ...(directory === 'metrics' ? ['prometheus'] : []),
    ...scriptsIn(directory).keys(),
    ...own.map((name) => name.slice(prefix.length)),
  ]);
  throw new Error(`there is no type ${type}; use one of ${[...known].join(', ')}, or add ${key} to lua.providers`);
}

/** `name` is a class type such as `nginx`, `<Kind>.<group>`, or a key such as `lua.metrics.datadog`. */
export function bundledScript(name: string): Script | undefined {
  const [, directory, type = ''] = /^lua\.(metrics|notifier)\.(.*)$/.exec(name) ?? [];
  if (directory) return scriptsIn(directory === 'metrics' ? 'metrics' : 'notifiers').get(type);
  return scriptsIn('ingress').get(name) ?? scriptsIn('resources').get(name);
}

/** The keys of the bundled scripts for metric sources and notifiers. */
export function bundledKeys(): string[] {
  return (['metrics', 'notifiers'] as const).flatMap((directory) =>
    [...scriptsIn(directory).keys()].map((type) => KEY_PREFIXES[directory] + type),
  );
}

export function bundledNames(): string[] {
  return [...scriptsIn('ingress').keys(), ...scriptsIn('resources').keys()];
}
