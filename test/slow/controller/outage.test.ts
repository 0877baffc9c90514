import { expect } from 'vitest';
import { NODES, OUTPUT } from '../../support/cluster.ts';
import { QUICK_ELECTION } from '../../support/controller.ts';
import { edgeHosts, edgeNode, tunnelService } from '../../support/objects.ts';
import { gate, reset } from '../../support/servers/faults.ts';
import { test } from '../../support/test.ts';

test('the API server is killed, and stays down for longer than the Lease', async ({ rig, cluster, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'), edgeNode('b'));
  const controller = await start(QUICK_ELECTION);
  await controller.waitForLog('records written');
  const before = await cluster.get(OUTPUT);

  await rig.killApiServer();
  await controller.waitForLog('stopped leading');
  expect([await controller.probe('/healthz'), await controller.probe('/readyz')]).toEqual([200, 200]);
  expect(await controller.leading()).toBe(false);
  const startedMeanwhile = await start(QUICK_ELECTION);
  await startedMeanwhile.waitForLog(/cannot list nodes: .*ECONNREFUSED/);
  expect([await startedMeanwhile.probe('/healthz'), await startedMeanwhile.probe('/readyz')]).toEqual([200, 503]);

  await rig.startApiServer();
  await startedMeanwhile.ready();
  await startedMeanwhile.stop('SIGTERM');
  expect(startedMeanwhile.logged('records written')).toEqual([]);
  await expect.poll(() => controller.leading()).toBe(true);
  await controller.waitForLog('watching nodes again');
  expect(await cluster.get(OUTPUT)).toEqual(before);
  await cluster.deleteNode('a');
  await cluster.create(edgeNode('c'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('b', 'c'));
  expect(controller.logged(/ECONNREFUSED/).filter((line) => line.msg.includes('list nodes'))).toHaveLength(1);
});

test('etcd is restored, and a join does not wait for the list that follows', async ({ rig, cluster, proxy, start }) => {
  const names = ['edge-0', 'edge-1', 'edge-2'];
  await cluster.create(tunnelService(), ...names.map((name) => edgeNode(name)));
  await rig.backUp();
  await start(['--leader-elect=false'], proxy);
  await cluster.deleteNode('edge-1');
  // Far enough ahead that the restored store does not catch up by itself.
  for (let index = 0; index < 200; index++) await cluster.label('edge-0', { n: `${index}` });
  await cluster.create(edgeNode('undone'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('edge-0', 'edge-2', 'undone'));

  // A server that is still starting answers with errors, and any of those might cause a list by luck.
  const away = proxy.inject({}, reset);
  await rig.restore();
  const relist = gate();
  const waiting = proxy.inject(
    ({ verb, resource, query }) => verb === 'list' && resource === 'nodes' && !query.has('resourceVersion'),
    relist.fault,
  );
  const lastVersion = () =>
    Number(proxy.calls({ verb: 'watch', resource: 'nodes' }).at(-1).query.get('resourceVersion'));
  const restoredVersion = Number((await cluster.get(NODES)).metadata.resourceVersion);
  await expect.poll(lastVersion).toBeGreaterThan(restoredVersion + 100);
  away.remove();
  await expect.poll(() => waiting.hits).toBe(1);
  await expect.poll(lastVersion).toBeLessThan(restoredVersion + 100);
  // The cache knows this node by a version that is now far in the future.
  await cluster.deleteNode('edge-0');
  await cluster.create(edgeNode('joined'));
  await expect.poll(() => cluster.records(), { timeout: 20_000 }).toContain('joined');
  relist.open();
  await expect.poll(() => cluster.records()).toBe(edgeHosts(...names.slice(1), 'joined'));
});
