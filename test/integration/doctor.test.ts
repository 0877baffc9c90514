// doctor as a whole: a healthy cluster, its output and its flags. Faults are in test/unit/doctor and test/slow.
import { describe, expect, onTestFinished } from 'vitest';
import { CONFIG_MAPS, PODS, SERVICES } from '../support/cluster.ts';
import { runProgram } from '../support/controller.ts';
import { DEPLOYMENTS } from '../support/doctor/deployments.ts';
import { test } from '../support/doctor/world.ts';
import { startProxy } from '../support/servers/proxy.ts';

const IDS = `api-access tunnel-service tunnel-endpoints controller records ports node-addresses dns-config dns-answers
  apiserver-flags apiserver-resolver kubelet-reach agent-address scrapers`.split(/\s+/);

describe('a healthy cluster', () => {
  test('passes every check, by calls that arrive, and nothing is written', async ({ world }) => {
    const objects = () =>
      Promise.all(
        [CONFIG_MAPS, SERVICES, PODS, DEPLOYMENTS].map(async (path) => (await world.cluster.get(path)).items),
      );
    const before = await objects();
    const { checks } = await world.doctor();
    expect(checks).toEqual(
      IDS.map((id) => ({ id, status: 'pass', message: expect.stringMatching(/\.$/), fix: '', findings: [] })),
    );
    expect(world.tunnel.calls.sort()).toEqual(['Shop-2:10250', 'edge-1:10250']);
    expect(world.cloudKubelet.calls).toEqual(['cloud-1:10250']);
    expect(await objects()).toEqual(before);
  });

  test('is not made to scan etcd for a selector, which takes seconds with 20,000 pods', async ({ world }) => {
    const proxy = await startProxy(world.rig);
    onTestFinished(() => proxy.stop());
    await world.doctor(`--kubeconfig=${proxy.kubeconfig}`);
    const selects = ({ name, query }) => query.has('labelSelector') || name?.startsWith('spec.nodeName=');
    expect(new Set(proxy.calls(selects).map(({ query }) => query.get('resourceVersion')))).toEqual(new Set(['0']));
  });

  test('prints one line, with no colour in a pipe', async ({ world }) => {
    const { status, stdout } = await runProgram(['doctor'], {
      env: { KUBECONFIG: world.rig.kubeconfig, FORCE_COLOR: '1', CI: '1' },
    });
    expect(status).toBe(0);
    expect(stdout).toBe('pass  14 of 14 checks.\n');
  });

  test('--node follows one node', async ({ world }) => {
    const report = await world.doctor('--node=edge-2');
    const following = report.checks.filter(({ message }) => message.includes('edge-2')).map(({ id }) => id);
    expect(following).toEqual(['records', 'node-addresses', 'dns-answers', 'kubelet-reach']);
    expect(world.tunnel.calls).toEqual(['Shop-2:10250']);
    expect(await runProgram(['doctor', `--kubeconfig=${world.rig.kubeconfig}`, '--node=edge-9'])).toEqual({
      status: 2,
      stdout: '',
      stderr: 'error: --node: the cluster has no node edge-9.\n',
    });
  });

  test("an environment variable wins over the Deployment's flag", async ({ world }) => {
    const env = { KUBECONFIG: world.rig.kubeconfig, TUNNEL_DNS_SYNC_PORTS: 'false' };
    expect((await runProgram(['doctor'], { env })).stdout).toMatch(/^skip +ports: .*--sync-ports is false/m);
  });
});

test('--node does not go with --selector or --all', async () => {
  const { status, stderr } = await runProgram(['doctor', '--node=edge-1', '--all']);
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining('leave out --selector and --all') });
});

test('bad flags are refused before any request, and all are listed', async () => {
  const { status, stderr } = await runProgram(['doctor', '--output=yaml', '--dns-server=a:b', '--node=Edge 1']);
  expect(status).toBe(2);
  expect(stderr.match(/^ {2}--[a-z-]+/gm)).toEqual(['  --node', '  --output', '  --dns-server']);
});
