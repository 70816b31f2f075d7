// Two rewrites of the modules that the simulator's tests load. Neither changes what the code does, only what it costs.
import type { Plugin } from 'vitest/config';

/** Where an object literal begins with a spread and goes on, as in `{ ...old, name }`. */
function leadingSpreads(node): number[] {
  if (typeof node !== 'object' || node === null) return [];
  const [first, second] = node.type === 'ObjectExpression' ? node.properties : [];
  const inner = Object.values(node).flatMap(leadingSpreads);
  return first?.type === 'SpreadElement' && second ? [first.start, ...inner] : inner;
}

/**
 * Node 20 gives each result of such a literal a hidden class of its own, so all code that reads it misses its caches.
 * After a spread of nothing, the results share their classes.
 */
function withSharedClasses(code: string, program): string {
  const starts = leadingSpreads(program).sort((a, b) => a - b);
  return [0, ...starts].map((start, i) => code.slice(start, starts[i])).join('...null, ');
}

function constantExports(program): string[] {
  return program.body.flatMap(({ type, declaration }) => {
    if (type !== 'ExportNamedDeclaration' || !declaration) return [];
    if (declaration.type !== 'VariableDeclaration') return [declaration.id.name];
    return declaration.kind === 'const' ? declaration.declarations.flatMap(({ id }) => id.name ?? []) : [];
  });
}

/**
 * Vitest makes each export a getter. Once its module has run, one that cannot change may as well be a value.
 * The exports are also a hash table, which V8 turns into a plain object when a loop goes over it as a prototype.
 */
function exportsAsValues(program): string {
  const properties = constantExports(program).map((name) => `${name}: { value: ${name} }`);
  return `Object.defineProperties(__vite_ssr_exports__, { ${properties.join(', ')} });
    for (const _ in Object.create(__vite_ssr_exports__));`;
}

export const cheaperForV8: Plugin = {
  name: 'cheaper-for-v8',
  // By then the types are gone.
  enforce: 'post',
  transform: {
    filter: { id: /\.ts$/ },
    handler(code) {
      const program = this.parse(code);
      // No line moves, so the source map still holds.
      return { code: `${withSharedClasses(code, program)}\n${exportsAsValues(program)}`, map: null };
    },
  },
};
