import { expect } from 'vitest';
import { reply } from '../support/servers/faults.ts';
import { isWrite } from '../support/servers/proxy.ts';
import { test } from '../support/test.ts';
import { addPod, install, isRestart, setup, workload } from '../support/wiring/cluster-dns.ts';

test.for(['Deployment', 'DaemonSet'])('wires a %s in order, repeats, and undoes', async (kind, { cluster, proxy }) => {
  const { rollouts, state, original } = await install(cluster, { kind });
  await cluster.create(workload('Deployment', 'ours', {}, { 'app.kubernetes.io/name': 'tunnel-dns-controller' }));

  const { stdout } = await setup(proxy.kubeconfig, '--dry-run');
  expect(stdout).toMatch(/^\+ +mountPath: \/etc\/tunnel-dns$|^\+ +- mountPath: \/etc\/tunnel-dns$/m);
  expect(stdout).toContain('\n+    hosts /etc/tunnel-dns/tunnel-nodes {\n');
  expect(proxy.calls(isWrite)).toEqual([]);

  expect(await setup(proxy.kubeconfig)).toMatchObject({ status: 0 });
  expect(rollouts.slice(1)).toEqual([
    { volumes: 2, wired: false },
    { volumes: 2, wired: true },
  ]);
  const { volumes } = (await state()).spec.template.spec;
  expect(volumes[1].configMap).toMatchObject({ name: 'yurt-tunnel-nodes', optional: true });

  proxy.forgetCalls();
  expect(await setup(proxy.kubeconfig)).toMatchObject({ status: 0, stdout: expect.stringContaining('Nothing to') });
  expect(proxy.calls(isWrite)).toEqual([]);

  expect(await setup(proxy.kubeconfig, '--undo')).toMatchObject({ status: 0 });
  expect(proxy.calls(isWrite).map((call) => call.resource)).toEqual(['configmaps', `${kind.toLowerCase()}s`]);
  expect(await state()).toEqual(original);
  expect((await setup(proxy.kubeconfig, '--undo')).stdout).toContain('Nothing to undo');
});

test('reverts at once when a pod crashes, and shows its log', async ({ cluster, proxy }) => {
  const containerStatuses = [{ name: 'coredns', state: { waiting: { reason: 'CrashLoopBackOff' } } }];
  const stalls = (template) => isRestart(template) && addPod(cluster, 'new', { containerStatuses }).then(() => true);
  const { state, original } = await install(cluster, { stalls });
  proxy.inject({ resource: 'pods', name: 'new' }, reply(200, 'plugin/hosts: bad\u001b[2J\n'));
  const { stderr } = await setup(proxy.kubeconfig, '--timeout=1h');
  expect(stderr).toContain('pod new crashes: plugin/hosts: bad\\u001b[2J.');
  expect(await state()).toEqual(original);
});
