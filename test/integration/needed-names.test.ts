// The kubelet deletes kube-apiserver's mirror pod at each change of its manifest. These tests start a process in that gap.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { OUTPUT, PODS } from '../support/cluster.ts';
import { runProgram } from '../support/controller.ts';
import {
  apiServerMirror,
  cloudNode,
  configMap,
  controlPlane,
  edgeHosts,
  edgeNode,
  recordsConfigMap,
  tunnelService,
} from '../support/objects.ts';
import { scratch } from '../support/process.ts';
import { status } from '../support/servers/faults.ts';
import { test } from '../support/test.ts';

const ANNOTATION = 'tunnel-dns-controller/needed-names';
const CP = controlPlane(cloudNode('cp', '127.1.0.1'));
const POD = `${PODS}/kube-apiserver-cp?gracePeriodSeconds=0`;
const SEARCH = { dnsConfig: { searches: ['corp.example'] } };
const MIRROR = apiServerMirror('cp', ['--etcd-servers=https://etcd-1:2379'], SEARCH);
const STORED = 'apiserver cp host etcd-1\napiserver cp search corp.example\n';
const THIEVES = [edgeNode('etcd-1'), edgeNode('etcd-1.corp.example')];
const withCp = (...edges) => `127.1.0.1\tcp\n${edgeHosts(...edges)}`.trim();
const stored = async (cluster) => (await cluster.get(OUTPUT))?.metadata.annotations?.[ANNOTATION];

test('a replica, plan and status that start in the gap protect the names, until a new pod is read', async ({
  rig,
  cluster,
  start,
}) => {
  await cluster.create(tunnelService(), CP, MIRROR);
  const first = await start();
  await first.waitForLog('records written');
  await first.stop('SIGTERM');
  await cluster.delete(POD);
  await cluster.create(...THIEVES, edgeNode('a'));

  const path = join(scratch(), 'hosts');
  const second = await start([`--hosts-file=${path}`]);
  await Promise.all([second.waitForLog('records written'), second.ready()]);
  expect([await cluster.records(), readFileSync(path, 'utf8')]).toEqual([withCp('a'), withCp('a')]);

  const saved = await rig.kubectl(['get', 'nodes,services,configmaps', '--namespace=kube-system', '--output=json']);
  const live = `--kubeconfig=${rig.kubeconfig}`;
  const unchanged = { status: 0, stdout: expect.stringContaining('etcd-1: its name is protected') };
  expect(await runProgram(['plan', live])).toMatchObject(unchanged);
  expect(await runProgram(['plan', '--from=-'], { input: saved.stdout })).toMatchObject(unchanged);
  expect((await runProgram(['status', 'etcd-1', live])).stdout).toContain('its name is protected');

  await cluster.delete(OUTPUT);
  await expect.poll(() => stored(cluster)).toBe(STORED);
  expect(await cluster.records()).toBe(withCp('a'));

  await cluster.create(apiServerMirror('cp', ['--etcd-servers=https://127.0.0.1:2379']));
  await expect.poll(() => cluster.records()).toBe(withCp('a', 'etcd-1', 'etcd-1.corp.example'));
  expect(await stored(cluster)).toBeUndefined();
});

test('a host writer that starts in the gap protects the names, until the Node is gone', async ({
  cluster,
  proxy,
  start,
}) => {
  const path = join(scratch(), 'hosts');
  const flags = ['--hosts-file-only', `--hosts-file=${path}`];
  await cluster.create(tunnelService(), CP, MIRROR);
  const first = await start(flags);
  await first.ready();
  await first.stop('SIGTERM');
  await cluster.delete(POD);
  await cluster.create(...THIEVES, edgeNode('a'));

  // This one reads no Node before it stops, and must pass the names on all the same.
  const outage = proxy.inject({ resource: 'nodes' }, status(503));
  const blind = await start([...flags, '--protected-names=registry'], proxy);
  await expect.poll(() => outage.hits).toBeGreaterThan(2);
  await blind.stop();

  await (await start(flags)).ready();
  expect(readFileSync(path, 'utf8')).toBe(withCp('a'));
  await cluster.deleteNode('cp');
  await expect.poll(() => readFileSync(path, 'utf8')).toBe(edgeHosts('a', 'etcd-1', 'etcd-1.corp.example'));
});

test('a pod that has only the label of kube-apiserver does not end the gap', async ({ cluster, start }) => {
  const containers = [{ name: 'exporter', image: 'exporter' }];
  const other = { ...MIRROR, metadata: { ...MIRROR.metadata, name: 'exporter' }, spec: { nodeName: 'cp', containers } };
  await cluster.create(tunnelService(), CP, MIRROR, other, ...THIEVES);
  const controller = await start();
  await controller.waitForLog('records written');
  await cluster.delete(POD);
  await expect.poll(() => controller.metric('apiservers')).toBeLessThan(2);
  await cluster.create(edgeNode('a'));
  await expect.poll(() => cluster.records()).toContain('\ta');
  expect(await cluster.records()).toBe(withCp('a'));
});

test('a new pod ends the gap, also where a script hides that it is kube-apiserver', async ({ cluster, start }) => {
  const scripted = (etcd) => {
    const command = ['/start.sh', `--etcd-servers=https://${etcd}:2379`];
    return { ...MIRROR, spec: { nodeName: 'cp', containers: [{ name: 'main', image: 'corp/k8s', command }] } };
  };
  await cluster.create(tunnelService(), CP, scripted('old'), edgeNode('old'), edgeNode('new'));
  await start();
  await expect.poll(() => cluster.records()).toBe(withCp('new'));
  await cluster.delete(POD);
  await cluster.create(scripted('new'));
  await expect.poll(() => cluster.records()).toBe(withCp('old'));
});

test('only host names are taken from the annotation', async ({ cluster, start }) => {
  const output = recordsConfigMap(withCp());
  output.metadata.annotations = { [ANNOTATION]: `apiserver cp host \u001b[2J\napiserver cp search *\n${STORED}` };
  await cluster.create(tunnelService(), CP, output);
  await start();
  await expect.poll(() => stored(cluster)).toBe(STORED);
});

test('a new --protected-names covers the search domains in an outage too', async ({ cluster, proxy, start }) => {
  const path = join(scratch(), 'hosts');
  const flags = ['--hosts-file-only', `--hosts-file=${path}`];
  await cluster.create(tunnelService(), CP, MIRROR, edgeNode('login.corp.example'), edgeNode('a'));
  const first = await start(flags);
  await first.ready();
  await first.stop('SIGTERM');
  expect(readFileSync(path, 'utf8')).toBe(withCp('a', 'login.corp.example'));

  proxy.inject({}, status(503));
  await start([...flags, '--protected-names=login'], proxy);
  expect(readFileSync(path, 'utf8')).toBe(withCp('a'));
});

test.for([
  ['are right already', recordsConfigMap(withCp())],
  ['cannot be written', recordsConfigMap('', { immutable: true })],
  ['do not fit', configMap('yurt-tunnel-nodes', { other: 'x'.repeat(2 ** 20) })],
])('the names are stored even where the records %s', async ([, output], { cluster, start }) => {
  await cluster.create(tunnelService(), CP, MIRROR, output);
  await start();
  await expect.poll(() => stored(cluster)).toBe(STORED);
  expect((await cluster.get(OUTPUT)).data).toEqual(output.data);
});

test('more names than an annotation can take hold up no record', async ({ cluster, start }) => {
  const long = (pod, index) => `h${pod}-${index}.${`${'a'.repeat(59)}.`.repeat(4)}x`;
  const pods = [1, 2, 3, 4, 5, 6].map((pod) => {
    const mirror = apiServerMirror('cp', [
      `--etcd-servers=${Array.from({ length: 200 }, (_, i) => long(pod, i)).join()}`,
    ]);
    return { ...mirror, metadata: { ...mirror.metadata, name: `pod-${pod}` } };
  });
  await cluster.create(tunnelService(), CP, ...pods, edgeNode(long(6, 199)));
  await start();
  await expect.poll(() => cluster.records()).toBe(withCp());
  expect(await stored(cluster)).toMatch(/^(apiserver cp host \S+\.x\n)+$/);
});

const KUBEADM = [
  '--etcd-servers=https://127.0.0.1:2379',
  '--service-account-issuer=https://kubernetes.default.svc.cluster.local',
];

test.for([
  ["kubeadm's usual pod", [apiServerMirror('cp', KUBEADM, SEARCH)]],
  ['no pod at all', []],
])('with %s, nothing is stored', async ([, pods], { cluster, proxy, start }) => {
  await cluster.create(tunnelService(), CP, ...pods, recordsConfigMap(withCp()));
  const controller = await start(['--leader-elect=false'], proxy);
  await expect.poll(() => controller.metric('last_sync_timestamp_seconds')).toBeGreaterThan(0);
  await cluster.create(edgeNode('a'));
  await controller.waitForLog('records written');
  expect(proxy.calls({ verb: 'patch', resource: 'configmaps' })).toHaveLength(1);
  expect([await cluster.records(), await stored(cluster)]).toEqual([withCp('a'), undefined]);
});
