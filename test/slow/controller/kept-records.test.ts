// While the tunnel has no address, edge nodes keep the records that a leader published, and only those.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { OUTPUT, SERVICE } from '../../support/cluster.ts';
import { cloudNode, configMap, edgeHosts, edgeNode, hosts, trusted, tunnelService } from '../../support/objects.ts';
import { scratch } from '../../support/process.ts';
import { status } from '../../support/servers/faults.ts';
import { isOutputWrite } from '../../support/servers/proxy.ts';
import { test } from '../../support/test.ts';

const NEW_IP = '127.96.0.11';

test.for([
  ['all its watches', {}],
  ['the Service alone', { resource: 'services' }],
])('what the leader published wins over a standby that lost %s', async ([, lost], { cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('edge'));
  const leader = await start();
  await leader.waitForLog('records written');
  const file = join(scratch(), 'hosts');
  const standby = await start([`--hosts-file=${file}`], proxy);
  await standby.ready();
  const cut = proxy.inject(lost, status(503));
  proxy.disturb(lost, (response) => response.destroy());

  await cluster.delete(SERVICE);
  await cluster.create(tunnelService({ clusterIP: NEW_IP }));
  await expect.poll(() => cluster.records()).toBe(hosts({ edge: NEW_IP }));
  await cluster.delete(SERVICE);
  await expect.poll(() => leader.metric('problems', { reason: 'no_tunnel_address' })).toBe(1);
  await cluster.create(edgeNode('waiting'));
  await leader.stop('SIGTERM');

  const history = await cluster.recordHistory();
  cut.remove();
  await cluster.create(cloudNode('marker', '127.1.0.1'));
  const expected = hosts({ edge: NEW_IP, marker: '127.1.0.1' });
  await expect.poll(() => cluster.records()).toBe(expected);
  await expect.poll(() => readFileSync(file, 'utf8')).toBe(expected);
  history.stop();
  expect(history.texts.join()).not.toContain('127.96.0.10');
});

test.for([
  ['a waiting node', `${edgeHosts('edge')}\n203.0.113.9 waiting`],
  ["a waiting node's Hostname", `${edgeHosts('edge')}\n203.0.113.9 kiosk`],
  ['a second address', `${edgeHosts('edge')}\n203.0.113.9 edge`],
  ['another address', '203.0.113.9 edge'],
])('a foreign edit that adds %s is removed', async ([, edit], { cluster, start }) => {
  await cluster.create(tunnelService(), edgeNode('edge'));
  const leader = await start();
  await leader.waitForLog('records written');
  const standby = await start();
  await standby.ready();
  await cluster.delete(SERVICE);
  await Promise.all([leader, standby].map((replica) => replica.waitForLog({ problem: 'no_tunnel_address' })));
  await cluster.create(trusted(edgeNode('waiting', ['Hostname', 'kiosk'])));

  await cluster.patch(OUTPUT, { data: { 'tunnel-nodes': edit } });
  await expect.poll(() => cluster.records()).toBe(edgeHosts('edge'));
  await leader.stop('SIGTERM');
  await cluster.create(cloudNode('marker', '127.1.0.1'));
  await expect.poll(() => cluster.records()).toBe(`127.1.0.1\tmarker\n${edgeHosts('edge')}`);
});

test('the hosts file keeps names that a full ConfigMap could not take', async ({ cluster, start }) => {
  const other = 'x'.repeat(2 ** 20 - edgeHosts('a').length);
  await cluster.create(tunnelService(), edgeNode('a'), configMap('yurt-tunnel-nodes', { other }));
  const file = join(scratch(), 'hosts');
  const controller = await start([`--hosts-file=${file}`]);
  await controller.waitForLog('records written');
  await cluster.create(edgeNode('b'));
  await controller.waitForLog({ problem: 'output_too_large' });
  await cluster.delete(SERVICE);
  await controller.waitForLog({ problem: 'no_tunnel_address' });
  await cluster.create(cloudNode('marker', '127.1.0.1'));
  await expect.poll(() => readFileSync(file, 'utf8')).toBe(`127.1.0.1\tmarker\n${edgeHosts('a', 'b')}`);
});

test('the hosts file does not go back to a ConfigMap that could not be written', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const file = join(scratch(), 'hosts');
  const controller = await start([`--hosts-file=${file}`], proxy);
  await controller.waitForLog('records written');
  const refused = proxy.inject(isOutputWrite, status(500));
  await cluster.delete(SERVICE);
  await cluster.create(tunnelService({ clusterIP: NEW_IP }), edgeNode('b'));
  await expect.poll(() => readFileSync(file, 'utf8')).toBe(hosts({ a: NEW_IP, b: NEW_IP }));

  await cluster.delete(SERVICE);
  await expect.poll(() => controller.metric('problems', { reason: 'no_tunnel_address' })).toBe(1);
  await cluster.create(cloudNode('marker', '127.1.0.1'));
  refused.remove();
  const expected = hosts({ a: NEW_IP, b: NEW_IP, marker: '127.1.0.1' });
  await expect.poll(() => readFileSync(file, 'utf8')).toBe(expected);
  await expect.poll(() => cluster.records()).toBe(expected);
});
