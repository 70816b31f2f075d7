import { expect, onTestFinished, test } from 'vitest';
import { Mirror } from '../../../src/controller/mirror.ts';
import { fakeLog, mockServer, until } from '../kube/mock-server.ts';

test('a kind that the cluster does not serve is watched only while a Rollout names it', async () => {
  const { client } = await mockServer((call) => call.reply(404, { kind: 'Status', code: 404, reason: 'NotFound' }));
  const mirror = new Mirror({ client, namespaces: [], wake() {}, onChange() {}, log: fakeLog() });
  onTestFinished(() => mirror.stop());
  const mistyped = { apiVersion: 'networking.istio.io/v1', kind: 'VirtualServise' };
  const read = () => mirror.view('shop/web', 'shop').get(mistyped, 'web');
  await until(() => expect(read).toThrow('does not serve VirtualServise'));
  mirror.dropUnserved();
  expect(mirror.cacheOf(mistyped)?.state).toBe('absent');

  mirror.release('shop/web');
  mirror.dropUnserved();
  expect(mirror.cacheOf(mistyped)).toBeUndefined();
});
