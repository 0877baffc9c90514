// kube-apiserver serves watches from its own cache, so they look healthy whatever has happened to etcd.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { configMap, edgeHosts, edgeNode, tunnelService } from '../../support/objects.ts';
import { scratch } from '../../support/process.ts';
import { writeKubeconfig } from '../../support/servers/kubeconfig.ts';
import { startLoadBalancer } from '../../support/servers/load-balancer.ts';
import { test } from '../../support/test.ts';

async function withHostsFile(start, args, options) {
  const path = `${scratch()}/hosts`;
  const replica = await start([...args, `--hosts-file=${path}`], options);
  await replica.ready();
  return { ...replica, hosts: () => readFileSync(path, 'utf8') };
}

test('the kube-apiserver that we watch loses etcd', async ({ rig, cluster, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const etcdLink = await startLoadBalancer(rig.etcdUrl);
  const sick = await rig.startSecondApiServer(etcdLink.url);
  onTestFinished(() => sick.stop());
  const balancer = await startLoadBalancer(sick.server);
  onTestFinished(() => balancer.stop());
  const through = (server) => ({
    kubeconfig: writeKubeconfig({ server, 'certificate-authority': rig.serving.certFile }, { token: rig.token }),
  });
  const leader = await withHostsFile(start, [], through(balancer.url));
  await leader.waitForLog('records written');
  const [standby, onHost, alone] = await Promise.all([
    withHostsFile(start, [], through(balancer.url)),
    withHostsFile(start, ['--hosts-file-only'], through(balancer.url)),
    withHostsFile(start, ['--hosts-file-only'], through(sick.server)),
  ]);

  etcdLink.stop();
  balancer.sendNewConnectionsTo(rig.server);
  await cluster.create(edgeNode('joined'));
  const state = async () => ({
    records: await cluster.records(),
    files: [leader, standby, onHost].map((replica) => replica.hosts().includes('joined')),
    aloneIsStale: alone.logged({ problem: 'input_stale', subject: 'nodes' }).length > 0,
  });
  await expect
    .poll(state, { timeout: 90_000, interval: 500 })
    .toEqual({ records: edgeHosts('a', 'joined'), files: [true, true, true], aloneIsStale: true });
  expect(await alone.probe('/readyz')).toBe(503);
  await Promise.all([leader, standby, onHost].map((replica) => replica.ready()));
});

test('etcd is restored beneath a running kube-apiserver', async ({ rig, cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('old'));
  await rig.backUp();
  const args = ['--dns-sync-period=2s', '--leader-elect=false'];
  const controller = await start(args);
  await cluster.deleteNode('old');
  const undone = Array.from({ length: 90 }, (_, index) => `undone-${index}`);
  await cluster.create(...undone.map((name) => edgeNode(name)));
  await expect.poll(() => cluster.records()).toBe(edgeHosts(...undone));

  await rig.restoreEtcdAlone();
  await expect.poll(() => cluster.records()).toBe(edgeHosts('old'));
  const startedLater = await withHostsFile(start, ['--hosts-file-only']);
  proxy.listFromCache();
  const withWrongLists = await start(['--hosts-file-only', `--hosts-file=${scratch()}/hosts`], proxy);
  await cluster.create(edgeNode('joined'));
  await expect.poll(() => cluster.records()).toBe(edgeHosts('old', 'joined'));
  await expect.poll(startedLater.hosts).toContain('joined');
  for (const replica of [controller, withWrongLists]) {
    const problem = await replica.waitForLog({ problem: 'input_stale', subject: 'kube-apiserver' });
    expect(problem.msg).toContain('Restart kube-apiserver');
  }
  await expect.poll(() => cluster.events('InputStale')).toHaveLength(1);
  expect(await cluster.records()).toBe(edgeHosts('old', 'joined'));
  expect(startedLater.logged('hosts file written').flatMap(({ added }) => added)).toEqual(['old', 'joined']);
  expect(await controller.probe('/readyz')).toBe(200);

  // Ordinary writes take etcd past the old version. The server's cache stays wrong: it would not tell of this deletion.
  await cluster.create(...Array.from({ length: 300 }, (_, index) => configMap(`filler-${index}`)));
  const restarts = () => controller.metric('watch_restarts_total', { resource: 'nodes' });
  const before = await restarts();
  await expect.poll(restarts).toBeGreaterThan(before + 2);
  await cluster.deleteNode('old');
  await expect.poll(() => cluster.records()).toBe(edgeHosts('joined'));
  expect(controller.logged({ resolved: 'input_stale', subject: 'kube-apiserver' })).toEqual([]);

  await rig.killApiServer();
  await rig.startApiServer();
  await expect.poll(() => controller.metric('problems')).toBe(0);
  await Promise.all([startedLater.ready(), withWrongLists.ready()]);
});
