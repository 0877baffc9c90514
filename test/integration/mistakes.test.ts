// Ordinary mistakes, with no flag set to guard against them.
import { expect } from 'vitest';
import { runProgram } from '../support/controller.ts';
import { cloudNode, configMap, edgeHosts, edgeNode, hosts, ready, tunnelService } from '../support/objects.ts';
import { test } from '../support/test.ts';

test.for(['openyurt.io/is-edge-wroker=true', 'openyurt.io/is-edge-worker=True'])(
  'with --edge-selector=%s the edge nodes stay on the tunnel, and the selector is blamed',
  async (selector, { cluster, start }) => {
    await cluster.create(tunnelService(), edgeNode('a'), edgeNode('b'), cloudNode('cloud', '127.1.0.1'));
    const controller = await start([`--edge-selector=${selector}`]);
    await controller.waitForLog('records written');
    expect(await cluster.records()).toBe(`127.1.0.1\tcloud\n${edgeHosts('a', 'b')}`);
    expect((await controller.waitForLog({ problem: 'edge_selector_unmatched' })).msg).toMatch(
      /Correct --edge-selector/,
    );
    expect(await controller.metric('problems')).toBe(1);
  },
);

// No pod is on these nodes, so kube-apiserver calls none of their addresses.
test('an address that others can route to goes first', async ({ cluster, start }) => {
  await cluster.create(tunnelService(), cloudNode('a', '169.254.7.7', '192.0.2.7', 'fe80::7', '2001:db8::7'));
  await (await start()).waitForLog('records written');
  expect(await cluster.records()).toBe(hosts({ a: ['192.0.2.7', '2001:db8::7'] }));
});

test('a direct node with no address that others can route to is reported', async ({ cluster, start }) => {
  await cluster.create(tunnelService(), cloudNode('a', '169.254.7.7'), cloudNode('b', '127.0.1.1', '::1'));
  await cluster.create(edgeNode('edge', '169.254.7.8'));
  const controller = await start();
  await controller.waitForLog('records written');
  await expect.poll(() => controller.metric('problems')).toBe(2);
  expect(await controller.waitForLog({ problem: 'unroutable_node_address', subject: 'a' })).toMatchObject({
    msg: expect.stringMatching(/169.254.7.7.*--node-ip/),
  });
  await cluster.setStatus('a', cloudNode('a', '127.1.0.1').status);
  await cluster.setStatus('b', cloudNode('b', '127.1.0.2').status);
  await expect.poll(() => controller.metric('problems')).toBe(0);
});

test('a Ready tunnelled node that is called by IP is reported, until the fix is made', async ({
  rig,
  cluster,
  start,
}) => {
  const bare = { ...edgeNode('bare'), status: { addresses: [{ type: 'InternalIP', address: '127.168.1.2' }] } };
  await cluster.create(tunnelService(), ready(edgeNode('127.168.1.3')), ready(bare));
  const controller = await start();
  await controller.waitForLog('records written');
  const { stdout } = await runProgram(['plan', `--kubeconfig=${rig.kubeconfig}`, '--output=json']);
  expect(JSON.parse(stdout).problems).toMatchObject([
    { reason: 'tunnel_bypassed', subject: '127.168.1.3', fix: expect.stringContaining('name that is not an IP') },
    { reason: 'tunnel_bypassed', subject: 'bare', fix: expect.stringContaining('--hostname-override=bare') },
  ]);
  await expect.poll(() => cluster.events('TunnelBypassed')).toHaveLength(2);

  await cluster.setStatus('bare', edgeNode('bare').status);
  await cluster.deleteNode('127.168.1.3');
  await expect.poll(() => controller.metric('problems')).toBe(0);
});

test('a Ready tunnelled node whose name cannot be looked up is reported', async ({ cluster, start }) => {
  const bad = ['1234', 'a'.repeat(64)];
  await cluster.create(tunnelService(), ...[...bad, '12-34', 'a'.repeat(63)].map((name) => ready(edgeNode(name))));
  const controller = await start();
  await expect.poll(() => controller.metric('writes_total')).toBe(1);
  expect(await controller.metric('problems')).toBe(2);
  await expect
    .poll(() => controller.logged({ problem: 'tunnel_bypassed' }))
    .toMatchObject(bad.map((subject) => ({ subject, msg: expect.stringContaining('Join the node again') })));
});

test("Raven's switch with a space is off, as it is for Raven, and that is reported", async ({ cluster, start }) => {
  const config = configMap('raven-cfg', { 'enable-l7-proxy': ' true' });
  await cluster.create(tunnelService({}, 'x-raven-proxy-internal-svc'), config, edgeNode('a', '127.168.1.2'));
  const controller = await start(['--profile=raven']);
  await controller.waitForLog('records written');
  expect(await cluster.records('/api/v1/namespaces/kube-system/configmaps/edge-tunnel-nodes')).toBe('127.168.1.2\ta');
  await controller.waitForLog({ problem: 'bad_tunnel_config' });
});
