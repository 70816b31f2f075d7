import { expect, onTestFinished, test } from 'vitest';
import { CATALOG, CATALOG_KEY, PROVIDERS } from '../../../src/api/keys.ts';
import { Configuration } from '../../../src/controller/configuration.ts';

const configMap = (name, data, resourceVersion = '1') => ({
  metadata: { namespace: 'sluice', name, uid: name, resourceVersion },
  data,
});

test('a type without a script is logged once both ConfigMaps are read, and when its script goes', async () => {
  const url = 'https://example.com';
  const values = {
    metricSources: { default: { url }, dd: { type: 'datadogg', url }, mine: { type: 'own', url } },
    notifiers: { chat: { type: 'msteams', url } },
  };
  const maps = [
    configMap(CATALOG, { [CATALOG_KEY]: JSON.stringify(values) }),
    configMap(PROVIDERS, { 'lua.metrics.own': 'return {}' }),
  ];
  let receive;
  const client = {
    listPages: async (_kind, _scope, onPage) => (onPage(maps), '1'),
    watch: (_kind, _options, onEvent) => new Promise(() => (receive = onEvent)),
  };
  const errors = [];
  const configuration = new Configuration(client, 'sluice', { error: (line) => errors.push(line) });
  onTestFinished(() => configuration.stop());
  configuration.start();
  await expect.poll(() => receive).toBeDefined();
  expect(errors).toEqual([
    expect.stringMatching(
      /metricSources.dd.type: there is no type datadogg; use one of prometheus, datadog, .* own, or add/,
    ),
    expect.stringMatching(/notifiers.chat.type: there is no type msteams; .* or add lua.notifier.msteams/),
  ]);
  receive({ type: 'MODIFIED', object: configMap(PROVIDERS, {}, '2') });
  expect(errors).toContainEqual(expect.stringContaining('metricSources.mine.type: there is no type own'));
});
