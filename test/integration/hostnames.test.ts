// A kubelet can change only the answer for its own Node's name.
import { expect } from 'vitest';
import { runProgram } from '../support/controller.ts';
import {
  cloudNode,
  EDGE_LABEL,
  edgeHosts,
  edgeNode,
  hosts,
  TUNNEL_IP,
  trusted,
  tunnelService,
} from '../support/objects.ts';
import { test } from '../support/test.ts';

const FOREIGN_IP = '127.6.6.6';

/** All that a kubelet needs to point a Hostname at an address of its choice. */
async function leaveTunnel(cluster, name: string, hostname: string) {
  await cluster.setStatus(name, cloudNode(name, FOREIGN_IP, ['Hostname', hostname]).status);
  await cluster.label(name, { [EDGE_LABEL]: null });
  await expect.poll(() => cluster.records()).toContain(`${FOREIGN_IP}\t${name}`);
}

test('a Hostname is refused until an administrator runs the command that plan prints', async ({
  rig,
  cluster,
  start,
}) => {
  await cluster.create(tunnelService(), edgeNode('kiosk-7'));
  const controller = await start();
  await leaveTunnel(cluster, 'kiosk-7', 'registry');
  expect(await cluster.records()).toBe(hosts({ 'kiosk-7': FOREIGN_IP }));
  await controller.waitForLog({ problem: 'hostname_refused', subject: 'kiosk-7' });

  const { stdout } = await runProgram(['plan', `--kubeconfig=${rig.kubeconfig}`]);
  const [, command] = /"registry".*run: kubectl (label .*)/.exec(stdout);
  expect(await rig.kubectl(command.split(' '))).toMatchObject({ status: 0 });
  await expect.poll(() => cluster.records()).toBe(hosts({ 'kiosk-7': FOREIGN_IP, registry: FOREIGN_IP }));
});

test("a node cannot take a trusted node's Hostname, and is not advised to", async ({ cluster, start }) => {
  await cluster.create(tunnelService(), trusted(edgeNode('a.shop-1', ['Hostname', 'a'])), edgeNode('a.shop-2'));
  const controller = await start();
  await leaveTunnel(cluster, 'a.shop-2', 'a');
  expect(await cluster.records()).toBe(`${FOREIGN_IP}\ta.shop-2\n${edgeHosts('a', 'a.shop-1')}`);
  await controller.waitForLog({ problem: 'hostname_refused', subject: 'a.shop-2' });
  expect(await controller.metric('problems')).toBe(1);
});

test("a Node that joins under an older node's Hostname does not get it, also after a restart", async ({
  cluster,
  start,
}) => {
  await cluster.create(tunnelService(), trusted(edgeNode('old', ['Hostname', 'db'])));
  const controller = await start();
  await controller.waitForLog('records written');
  await cluster.create(cloudNode('db', FOREIGN_IP), edgeNode('marker'));
  await expect.poll(() => cluster.records()).toContain('marker');
  expect(await cluster.records()).toBe(edgeHosts('db', 'marker', 'old'));
  await controller.waitForLog({ problem: 'name_taken', subject: 'db' });

  await controller.stop('SIGTERM');
  await cluster.deleteNode('marker');
  await (await start()).waitForLog('records written');
  expect(await cluster.records()).toBe(hosts({ db: TUNNEL_IP, old: TUNNEL_IP }));
  await cluster.deleteNode('old');
  await expect.poll(() => cluster.records()).toBe(hosts({ db: FOREIGN_IP }));
});
