import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { MUTATING_WEBHOOKS, OUTPUT, PODS } from '../support/cluster.ts';
import { runProgram } from '../support/controller.ts';
import {
  apiServerMirror,
  cloudNode,
  controlPlane,
  edgeHosts,
  edgeNode,
  trusted,
  tunnelService,
  webhookConfiguration,
} from '../support/objects.ts';
import { scratch } from '../support/process.ts';
import { status } from '../support/servers/faults.ts';
import { isWrite } from '../support/servers/proxy.ts';
import { test } from '../support/test.ts';

const CP = controlPlane(cloudNode('cp', '127.1.0.1'));
const ETCD = ['--etcd-servers=https://etcd-1:2379'];
const withCp = (...edges) => `127.1.0.1\tcp\n${edgeHosts(...edges)}`.trim();
const protectsNames = ({ resource }) => resource === 'pods' || resource.endsWith('webhookconfigurations');

test('the protected names follow the pods, the role labels and the webhooks', async ({ rig, cluster, start }) => {
  await cluster.create(
    tunnelService(),
    CP,
    trusted(edgeNode('a', ['Hostname', 'etcd-1'])),
    edgeNode('policy'),
    edgeNode('b'),
  );
  const controller = await start();
  await expect.poll(() => cluster.records()).toBe(withCp('a', 'b', 'etcd-1', 'policy'));

  await cluster.create(apiServerMirror('a', ['--etcd-servers=https://b']), apiServerMirror('cp', ETCD, {}, 'k8s-app'));
  await expect.poll(() => cluster.records()).toBe(withCp('a', 'b', 'policy'));
  await cluster.create(webhookConfiguration('https://policy:8443', 'Mutating'));
  await expect.poll(() => cluster.records()).toBe(withCp('a', 'b'));
  await expect.poll(() => cluster.events('NameProtected')).toHaveLength(1);
  expect(controller.logged({ problem: 'hostname_refused', subject: 'a' })[0].msg).toContain("kube-apiserver's flags");
  expect(await runProgram(['plan', `--kubeconfig=${rig.kubeconfig}`])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('policy: its name is protected'),
  });

  await cluster.delete(`${MUTATING_WEBHOOKS}/policy`);
  await cluster.label('cp', { 'node-role.kubernetes.io/control-plane': null });
  await expect.poll(() => cluster.records()).toBe(withCp('a', 'b', 'etcd-1', 'policy'));
  await expect.poll(() => controller.metric('problems')).toBe(0);
});

test("a pod's names stay protected, on a standby too, until a new pod is read or its Node is gone", async ({
  cluster,
  start,
}) => {
  await cluster.create(tunnelService(), CP, apiServerMirror('cp', ETCD), edgeNode('etcd-1'), edgeNode('etcd-2'));
  const leader = await start();
  await leader.waitForLog('records written');
  const standby = await start();
  await standby.ready();
  async function deletePod() {
    await cluster.delete(`${PODS}/kube-apiserver-cp?gracePeriodSeconds=0`);
    await expect.poll(() => standby.metric('apiservers')).toBe(0);
  }

  await deletePod();
  await leader.stop('SIGTERM');
  await cluster.create(edgeNode('marker'));
  await expect.poll(() => cluster.records()).toContain('marker');
  expect(await cluster.records()).toBe(withCp('etcd-2', 'marker'));

  await cluster.create(apiServerMirror('cp', ['--etcd-servers=https://etcd-2:2379']));
  await expect.poll(() => cluster.records()).toBe(withCp('etcd-1', 'marker'));
  await deletePod();
  await cluster.deleteNode('cp');
  await expect.poll(() => cluster.records()).toBe(edgeHosts('etcd-1', 'etcd-2', 'marker'));
});

test('kube-apiservers are counted by the address that they prefer', async ({ cluster, start }) => {
  const byIp = ['--kubelet-preferred-address-types=InternalIP,Hostname'];
  await cluster.create(tunnelService(), CP, controlPlane(cloudNode('cp2', '127.1.0.2'), 'master'), edgeNode('a'));
  await cluster.create(apiServerMirror('cp', []), apiServerMirror('cp2', byIp), apiServerMirror('a', byIp));
  const controller = await start();
  const counts = () =>
    Promise.all(['true', 'false'].map((value) => controller.metric('apiservers', { prefers_hostname: value })));
  await expect.poll(counts).toEqual([1, 1]);
  expect(await controller.metric('apiserver_nameservers', { in_cluster: 'false' })).toBe(2);
  await cluster.delete(`${PODS}/kube-apiserver-cp2?gracePeriodSeconds=0`);
  await expect.poll(counts).toEqual([1, 0]);
});

test.for(['pods', 'validatingwebhookconfigurations'])(
  'nothing is published before the %s have synced',
  async (resource, { cluster, proxy, start }) => {
    await cluster.create(tunnelService(), CP, edgeNode('etcd-1'), edgeNode('policy'));
    await cluster.create(apiServerMirror('cp', ETCD), webhookConfiguration('https://policy'));
    const failing = proxy.inject({ resource }, status(500));
    const history = await cluster.recordHistory();
    const controller = await start([], proxy);
    await expect.poll(() => failing.hits).toBeGreaterThan(5);
    expect(await controller.probe('/readyz')).toBe(503);
    failing.remove();
    await expect.poll(() => history.texts).toEqual([withCp()]);
    history.stop();
  },
);

test.for(['pods', 'validatingwebhookconfigurations', 'mutatingwebhookconfigurations'])(
  'with no right to the %s nothing is published, and the log names both ways on',
  async (resource, { cluster, proxy, start }) => {
    await cluster.create(tunnelService(), CP, edgeNode('etcd-1'), apiServerMirror('cp', ETCD));
    const path = join(scratch(), 'hosts');
    const forbidden = proxy.inject({ resource }, status(403));
    const controller = await start([`--hosts-file=${path}`], proxy);
    await controller.waitForLog(new RegExp(`Grant the verb "list".*"${resource}".*--discover-protected-names=false`));
    await expect.poll(() => forbidden.hits).toBeGreaterThan(2);
    expect(await controller.probe('/readyz')).toBe(503);
    expect([await cluster.records(), existsSync(path)]).toEqual([undefined, false]);
    expect(await runProgram(['plan', `--kubeconfig=${proxy.kubeconfig}`])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(new RegExp(`cannot be protected.*Grant.*${resource}`)),
    });

    forbidden.remove();
    expect(await controller.waitForLog('records written')).toMatchObject({ added: ['cp'] });
  },
);

test('a passing 403 releases no name', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), CP, edgeNode('etcd-1'), apiServerMirror('cp', ETCD));
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  const forbidden = proxy.inject(protectsNames, status(403));
  proxy.disturb(protectsNames, (response) => response.destroy());
  await expect.poll(() => forbidden.hits).toBeGreaterThan(4);
  await cluster.create(edgeNode('a'));
  await expect.poll(() => cluster.records()).toBe(withCp('a'));
});

test('--discover-protected-names=false reads no pod and no webhook', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'), edgeNode('registry'), edgeNode('x.infra.example'));
  await start(['--discover-protected-names=false', '--protected-names=registry,*.infra.example'], proxy);
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
  expect(proxy.calls(protectsNames)).toEqual([]);
});

test('--hosts-file-only keeps the file, needs no ConfigMap, and writes nothing to the cluster', async ({
  cluster,
  proxy,
  start,
}) => {
  await cluster.create(tunnelService(), CP, edgeNode('a'), edgeNode('etcd-1'), apiServerMirror('cp', ETCD));
  const path = join(scratch(), 'hosts');
  const controller = await start(['--hosts-file-only', `--hosts-file=${path}`, '--refresh-pods=a=b'], proxy);
  await controller.ready();
  expect(readFileSync(path, 'utf8')).toBe(withCp('a'));
  await cluster.create(edgeNode('b'));
  await expect.poll(() => readFileSync(path, 'utf8')).toBe(withCp('a', 'b'));
  expect(await controller.metric('records')).toBe(3);
  expect(await controller.metric('problems', { reason: 'name_protected' })).toBe(1);
  expect(await controller.metric('last_sync_timestamp_seconds')).toBeGreaterThan(0);

  expect(await controller.stop('SIGTERM')).toBe(0);
  expect(proxy.calls((call) => isWrite(call) || ['configmaps', 'leases'].includes(call.resource))).toEqual([]);
  expect(await cluster.get(OUTPUT)).toBeUndefined();
  expect(await runProgram(['--hosts-file-only', `--kubeconfig=${proxy.kubeconfig}`])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Give its path in --hosts-file'),
  });
});
