// The main paths of status. Faults and --wait are in test/slow.
import { hostname } from 'node:os';
import { expect } from 'vitest';
import { VERSION } from '../../src/lib/product.ts';
import { runProgram } from '../support/controller.ts';
import { OURS } from '../support/doctor/objects.ts';
import { statusOf } from '../support/doctor/status.ts';
import { test } from '../support/doctor/world.ts';
import { edgeNode, TUNNEL_IP } from '../support/objects.ts';

const run = ({ rig }, ...args: string[]) => runProgram(args, { env: { KUBECONFIG: rig.kubeconfig } });

test('one screen says that all is well, with no call to a kubelet', async ({ world }) => {
  expect(await run(world, 'status')).toEqual({
    status: 0,
    stderr: '',
    stdout: `Client:      ${VERSION}
Controller:  ${VERSION}, 2 of 2 replicas ready
Leader:      ${hostname()}
Tunnel:      yurt-tunnel at ${TUNNEL_IP}, 1 server ready
Records:     4 names, 0 out of date
Nodes:       2 tunnelled, 1 not tunnelled, 0 with no record

CONTROL-PLANE HOST  WIRING  RESOLVER
master              wired   127.96.0.53 (ready)

All is well.
`,
  });
  expect([...world.tunnel.calls, ...world.cloudKubelet.calls]).toEqual([]);
});

test('it says why each name of a node resolves as it does, and judges only those nodes', async ({ world }) => {
  await world.join(edgeNode('edge-3', '127.168.1.3', ['Hostname', 'kiosk']));
  expect(await run(world, 'status', 'cloud-1', 'Shop-2')).toEqual({
    status: 0,
    stderr: '',
    stdout: `cloud-1: 127.1.0.1 (not tunnelled)
  Why: it does not have the label openyurt.io/is-edge-worker=true.
edge-2: 127.96.0.10 (tunnelled)
  Why: it has the label openyurt.io/is-edge-worker=true.
"shop-2", the Hostname of edge-2: 127.96.0.10 (tunnelled)
  Why: it has the label openyurt.io/is-edge-worker=true.

All is well.
`,
  });
  const { nodes, causes } = await statusOf(world, '--selector=openyurt.io/is-edge-worker=true');
  expect(nodes.map(({ node }) => node)).toEqual(['edge-1', 'edge-2', 'edge-3']);
  expect(nodes[2].names).toMatchObject([
    { name: 'edge-3', addresses: [TUNNEL_IP], published: [TUNNEL_IP], tunnelled: true },
    { name: 'kiosk', addresses: [], why: expect.stringContaining('trust') },
  ]);
  expect(causes).toEqual(['fail hostname-not-published']);
});

test("plan and status take the controller's settings, and a flag wins", async ({ world }) => {
  await world.editContainer(OURS, ({ args }) => args.push('--tunnel-address=127.96.0.77'));
  await world.sync();
  await expect.poll(() => world.cluster.records()).toContain('127.96.0.77');
  const note = `note: Using the settings of Deployment kube-system/${OURS}`;
  expect(await run(world, 'plan')).toMatchObject({ status: 0, stderr: `${note}: --tunnel-address=127.96.0.77\n` });
  expect(await statusOf(world)).toMatchObject({ healthy: true, tunnel: { addresses: ['127.96.0.77'] } });
  expect(await run(world, 'plan', '--tunnel-address=cluster-ip')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(`~ edge-1  ${TUNNEL_IP}  (was 127.96.0.77)`),
    stderr: `${note}.\n`,
  });
});
