/** Comparing two of V8's heap snapshots. */
const MOST_SHOWN = 5;
/** The names of other types of node are their contents. */
const NAMED_TYPES = ['object', 'closure'];

function bytesByKind({ snapshot: { meta }, nodes, strings }) {
  const [type, name, size] = ['type', 'name', 'self_size'].map((field) => meta.node_fields.indexOf(field));
  const bytes = new Map();
  for (let at = 0; at < nodes.length; at += meta.node_fields.length) {
    const typeName = meta.node_types[type][nodes[at + type]];
    const kind = NAMED_TYPES.includes(typeName) ? strings[nodes[at + name]] : `(${typeName})`;
    bytes.set(kind, (bytes.get(kind) ?? 0) + nodes[at + size]);
  }
  return bytes;
}

export function growthBetween(earlier, later) {
  const before = bytesByKind(earlier);
  const growth = [...bytesByKind(later)].map(([kind, bytes]) => [kind, bytes - (before.get(kind) ?? 0)]);
  const most = growth.sort((a, b) => b[1] - a[1]).slice(0, MOST_SHOWN);
  return most.map(([kind, bytes]) => `${kind} by ${(bytes / 1024).toFixed(0)} KiB`).join(', ');
}
