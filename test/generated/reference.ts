// The page of the Rollout's fields, from the CRD's schema.

/** Parts of the status whose own fields are left to `kubectl explain`. */
const SUMMARISED = [
  'conditions',
  'blueGreenStatus',
  'release',
  'routing',
  'checks',
  'group',
  'notices',
  'config',
  'trial',
  'timelines',
  'twins',
];

/** Objects whose two fields are both required, and need no row of their own. The object's row names them. */
const PLAIN = ['cookies', 'set', 'add', 'pingPong'];

export function reference({ spec, status }) {
  const { canary, blueGreen } = spec.properties.strategy.properties;
  const { steps, trafficRoutings } = canary.properties;
  const onlyBlueGreen = Object.entries(blueGreen.properties).filter(([name]) => !(name in canary.properties));
  const sections = [
    table('spec', spec, ['canary', 'blueGreen', 'checks']),
    table('spec.strategy.canary', canary, ['steps', 'trafficRoutings']),
    table('spec.strategy.blueGreen', { properties: Object.fromEntries(onlyBlueGreen) }, []) +
      '\n\nIt also has the fields of `canary`, except the last two.',
    table('A step', steps.items, []),
    table('A traffic routing', trafficRoutings.items, []),
    table('A check', spec.properties.checks.items, []),
    table('status', status, SUMMARISED),
  ];
  const intro =
    'The fields of `rollouts.kruise.io/v1beta1`. `kubectl explain rollout` has these and the rest of the status.';
  return `# Rollout reference\n\n${intro}\n\n${sections.join('\n\n')}\n`;
}

function table(title, schema, closed) {
  const rows = (parent, prefix) =>
    Object.entries(parent.properties ?? {}).flatMap(([name, field]) => {
      const path = prefix + name + (field.items ? '[]' : '');
      const notes = [
        typeOf(field.items ?? field),
        parent.required?.includes(name) && 'required',
        field.maxItems && `up to ${field.maxItems}`,
      ];
      const isPlain = PLAIN.includes(name);
      const parts = isPlain ? ` It needs \`${Object.keys((field.items ?? field).properties).join('` and `')}\`.` : '';
      const row = `| \`${path}\` | ${notes.filter(Boolean).join(', ')} | ${field.description}${parts} |`;
      return [row, ...(closed.includes(name) || isPlain ? [] : rows(field.items ?? field, `${path}.`))];
    });
  return [`## ${title}`, '', '| Field | Type | Meaning |', '| --- | --- | --- |', ...rows(schema, '')].join('\n');
}

function typeOf(field) {
  return field.enum?.join(' / ') ?? field.type ?? 'integer or string';
}
