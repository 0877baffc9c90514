import { expect } from 'vitest';
import { OUTPUT } from '../support/cluster.ts';
import { QUICK_ELECTION } from '../support/controller.ts';
import { gate, reset } from '../support/faults.ts';
import { edgeHosts, edgeNode, recordsConfigMap, tunnelService } from '../support/objects.ts';
import { test } from '../support/test.ts';

test('the API server is killed, and stays down for longer than the Lease', async ({ rig, cluster, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'), edgeNode('b'));
  const controller = await start(QUICK_ELECTION);
  await controller.waitForLog('records written');
  const before = await cluster.get(OUTPUT);

  await rig.killApiServer();
  await controller.waitForLog('stopped leading');
  expect([await controller.probe('/healthz'), await controller.probe('/readyz')]).toEqual([200, 200]);
  expect(await controller.leading()).toBe(false);

  await rig.startApiServer();
  await expect.poll(() => controller.leading()).toBe(true);
  await controller.waitForLog('watching nodes again');
  expect(await cluster.get(OUTPUT)).toEqual(before);
  await cluster.deleteNode('a');
  await cluster.create(edgeNode('c'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('b', 'c'));
  expect(controller.logged(/ECONNREFUSED/).filter((line) => line.msg.includes('list nodes'))).toHaveLength(1);
});

test('the API server restarts within the Lease', async ({ rig, cluster, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const controller = await start(['--leader-elect-lease-duration=5m', '--leader-elect-renew-deadline=4m']);
  await controller.waitForLog('records written');
  await rig.killApiServer();
  await rig.startApiServer();
  await cluster.create(edgeNode('b'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a', 'b'));
  await expect.poll(() => controller.logged('records written')).toMatchObject([{ added: ['a'] }, { added: ['b'] }]);
  expect(controller.logged('stopped leading')).toEqual([]);
});

test('the API server is down at our start', async ({ rig, cluster, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'), recordsConfigMap(edgeHosts('a')));
  await rig.killApiServer();
  const controller = await start();
  await controller.waitForLog(/cannot list nodes: .*ECONNREFUSED/);
  expect([await controller.probe('/healthz'), await controller.probe('/readyz')]).toEqual([200, 503]);

  await rig.startApiServer();
  await controller.ready();
  await cluster.create(edgeNode('b'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a', 'b'));
  await expect.poll(() => controller.logged('records written')).toMatchObject([{ added: ['b'] }]);
});

test('the store is restored to an older revision', async ({ rig, cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('old'));
  await rig.backUp();
  const controller = await start(['--leader-elect=false'], proxy);
  await cluster.deleteNode('old');
  // Far enough ahead that the restored store does not catch up by itself.
  for (let index = 0; index < 200; index++)
    await cluster.patch('/api/v1/namespaces/default', { metadata: { labels: { n: `${index}` } } });
  await cluster.create(edgeNode('undone'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('undone'));

  // A server that is still starting answers with errors, and any of those might cause a list by luck.
  const away = proxy.inject({}, reset);
  await rig.restore();
  away.remove();
  await expect.poll(() => cluster.records()).toBe(edgeHosts('old'));
  await cluster.create(edgeNode('new'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('old', 'new'));
  expect(controller.running()).toBe(true);
});

test('after a restore, a join does not wait for the whole relist', async ({ rig, cluster, proxy, start }) => {
  const names = Array.from({ length: 60 }, (_, index) => `edge-${index}`);
  await cluster.create(tunnelService(), ...names.map((name) => edgeNode(name)));
  await rig.backUp();
  await start(['--leader-elect=false'], proxy);
  for (let index = 0; index < 200; index++) await cluster.label('edge-0', { n: `${index}` });
  await cluster.create(edgeNode('undone'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts(...names, 'undone'));

  const away = proxy.inject({}, reset);
  await rig.restore();
  const relist = gate();
  const waiting = proxy.inject((call) => call.query.has('continue'), relist.fault);
  away.remove();
  await expect.poll(() => waiting.hits).toBe(1);
  // The cache knows this node by a version that is now far in the future.
  await cluster.deleteNode('edge-0');
  await cluster.create(edgeNode('joined'));
  await expect.poll(() => cluster.records(), { timeout: 20_000 }).toContain('joined');
  relist.open();
  await expect.poll(() => cluster.records()).toBe(edgeHosts(...names.slice(1), 'joined'));
});
