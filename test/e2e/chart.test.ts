// From `helm install` to `kubectl logs` on an edge node, and back.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { unwireApiServer, wireApiServer } from './apiserver.ts';
import { eventually, inNamespace, OURS, theNode } from './cluster.ts';

const system = inNamespace('kube-system');
const node = await theNode();
const ourPods = async () => (await system.get('pods', OURS)).items;
const output = () => system.get('configmap', 'yurt-tunnel-nodes');
let tunnelIP: string;
let dnsIP: string;

beforeAll(async () => {
  await system.labelEdge(node.name, false);
  await system.createTunnelService();
  await system.startPod('relay', 'relay.js', node.address);
  tunnelIP = await system.clusterIP('x-tunnel-server-internal-svc');
});

afterAll(async () => {
  unwireApiServer();
  await system.labelEdge(node.name, false);
  await system.uninstall();
  await system.remove('pods', '--selector=e2e');
  await system.remove('service/x-tunnel-server-internal-svc', 'configmap/yurt-tunnel-nodes');
});

test('the chart installs the built image, and the records follow a label', async () => {
  expect(await system.install({}, '--wait')).toContain('setup apiserver');
  dnsIP = await system.clusterIP('tunnel-dns');
  await expect.poll(system.records).toEqual([`${node.address}\t${node.name}`]);
  await system.labelEdge(node.name, true);
  await expect.poll(system.records).toEqual([`${tunnelIP}\t${node.name}`]);
});

test('the kubelet gives a static pod patched by `setup apiserver` the intended resolv.conf', async () => {
  const { manifest, resolvConf } = await wireApiServer();
  expect(manifest).toContain('--kubelet-preferred-address-types=Hostname,InternalIP,ExternalIP');
  expect(resolvConf.match(/^(nameserver|search) .*/gm)).toEqual([`nameserver ${dnsIP}`, 'nameserver 127.0.0.2']);
});

test('kubectl logs and exec reach the kubelet of the edge node through the tunnel Service', async () => {
  const before = await eventually('logs through the relay', system.relayed);
  expect(await system.kubectl(['exec', 'relay', '--', 'node', '--print', '6 * 7'])).toBe('42\n');
  expect(await system.relayed()).toBeGreaterThan(before);
});

test('doctor finds the install healthy within ten seconds', async () => {
  const start = performance.now();
  const { checks } = JSON.parse(await system.run('doctor', '--output=json'));
  const elapsedMs = Math.round(performance.now() - start);
  console.log(`${await system.run('doctor')}doctor took ${elapsedMs} ms`);
  expect(elapsedMs).toBeLessThan(10_000);
  const statuses = Object.fromEntries(checks.map(({ id, status }) => [id, status]));
  expect(statuses).toMatchObject({ 'dns-answers': 'pass', 'kubelet-reach': 'pass' });
  expect(Object.values(statuses)).not.toContain('fail');
});

test('no new pod goes to an edge node', async () => {
  await system.install({ podAnnotations: { e2e: 'again' } });
  const conditions = async () => (await ourPods()).flatMap((pod) => pod.status.conditions ?? []);
  await expect
    .poll(conditions)
    .toContainEqual(expect.objectContaining({ reason: 'Unschedulable', message: expect.stringContaining('affinity') }));
});

test('no DNS query fails during a rolling update, and the records are not touched', async () => {
  const before = await output();
  const oldPods = (await ourPods()).map((pod) => pod.metadata.name);
  await system.startPod('asker', 'ask-forever.js', dnsIP, node.name, tunnelIP);
  const log = () => system.kubectl(['logs', 'asker']);
  const asked = async () => Number((await log()).match(/(?<=asked )\d+/g)?.at(-1));
  const askedBefore = await eventually('the first queries', asked);

  await system.install({ affinity: null }, '--wait');
  await expect.poll(async () => (await ourPods()).filter((pod) => oldPods.includes(pod.metadata.name))).toEqual([]);
  const askedAfter = await asked();
  await expect.poll(asked).toBeGreaterThan(askedAfter);

  expect((await log()).match(/failed.*/g)).toBeNull();
  expect(askedAfter - askedBefore).toBeGreaterThan(100);
  expect(await output()).toEqual(before);
  console.log(`${askedAfter - askedBefore} queries during the update`);
});

test('with the relay gone, kube-apiserver still dials the tunnel and not the node', async () => {
  await system.remove('pod', 'relay');
  for (const command of [
    ['logs', 'asker'],
    ['exec', 'asker', '--', 'node', '--version'],
  ]) {
    await expect.poll(() => system.kubectl(command).catch(String)).toContain(`dial tcp ${tunnelIP}:10250`);
  }
});

test('an uninstall and a new install leave the records as they are', async () => {
  const before = await output();
  await system.uninstall();
  expect(await output()).toEqual(before);
  await system.install({ affinity: null }, '--wait');
  expect(await output()).toEqual(before);
});
