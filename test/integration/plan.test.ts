import { appendFileSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { realNode } from '../bench/real-node.ts';
import { runProgram } from '../support/controller.ts';
import {
  apiServerMirror,
  cloudNode,
  controlPlane,
  edgeNode,
  hosts,
  KUBELET_SERVICE_PORTS,
  recordsConfigMap,
  TUNNEL_IP,
  tunnelConfig,
  tunnelService,
  webhookConfiguration,
} from '../support/objects.ts';
import { ROOT } from '../support/paths.ts';
import { scratch } from '../support/process.ts';
import { status } from '../support/servers/faults.ts';
import { isWrite } from '../support/servers/proxy.ts';
import { test } from '../support/test.ts';

const dnat = (port, targetPort) => ({ name: `dnat-${port}`, port, targetPort });
const OBJECTS = [
  tunnelService({ ports: [...KUBELET_SERVICE_PORTS, dnat(9200, 1), dnat(9300, 10264)] }),
  tunnelConfig({ 'http-proxy-ports': '9100,9200' }),
  recordsConfigMap(hosts({ cloud: '127.1.0.9', 'gone\u001b[2J': TUNNEL_IP })),
  edgeNode('edge-1'),
  cloudNode('cloud', '127.1.0.1'),
  cloudNode('bare'),
];

const plan = (...args) => runProgram(['plan', ...args]);
const planFrom = (input, ...args) => runProgram(['plan', '--from=-', ...args], { input });

test('shows what run then does, and writes nothing', async ({ cluster, proxy, start }) => {
  await cluster.create(...OBJECTS);
  const live = (...args) => plan(`--kubeconfig=${proxy.kubeconfig}`, ...args);
  expect(await live()).toEqual({
    status: 1,
    stderr: '',
    stdout: `Records in ConfigMap kube-system/yurt-tunnel-nodes: 1 to add, 1 to change, 1 to remove
  + edge-1  127.96.0.10
  ~ cloud  127.1.0.1  (was 127.1.0.9)
  - gone\\u001b[2J  127.96.0.10
Ports of Service kube-system/x-tunnel-server-internal-svc: 1 to add, 1 to change, 1 to remove
  + dnat-9100  9100 -> 10264
  ~ dnat-9200  9200 -> 10264  (was 1)
  - dnat-9300  9300 -> 10264
Nodes left out:
  bare: it reports no valid address
Problems:
  Node bare has no record: it reports no valid InternalIP or ExternalIP. Set its kubelet's --node-ip, or label it as an edge node.
`,
  });
  expect(JSON.parse((await live('--output=json')).stdout)).toMatchObject({
    hasChanges: true,
    records: { action: 'write', changed: [{ name: 'cloud', addresses: ['127.1.0.1'], previous: ['127.1.0.9'] }] },
    ports: { added: [dnat(9100, 10264)], changed: [{ ...dnat(9200, 10264), previous: 1 }] },
    leftOut: [{ node: 'bare', reason: 'no_node_address' }],
  });
  const { stdout } = await live('--output=hosts');
  expect(proxy.calls(isWrite)).toEqual([]);

  await start();
  await expect.poll(() => cluster.records()).toBe(stdout);
  await expect.poll(async () => (await live()).status).toBe(0);
});

test('a cluster that cannot be read is an error, and no plan', async ({ proxy }) => {
  proxy.inject({ resource: 'nodes' }, status(403));
  expect(await plan(`--kubeconfig=${proxy.kubeconfig}`)).toMatchObject({ status: 2, stdout: '' });
});

test.for(['json', 'yaml'])("--from gives the same plan from kubectl's %s", async (format, { cluster, rig }) => {
  const elsewhere = { ...tunnelConfig({}), metadata: { name: 'yurt-tunnel-server-cfg', namespace: 'kube-public' } };
  await cluster.create(...OBJECTS);
  const { stdout } = await rig.kubectl(['get', 'nodes,services,configmaps', '-A', `-o${format}`]);
  const saved = `${stdout}---\n${JSON.stringify(elsewhere)}`;
  const expected = await plan(`--kubeconfig=${rig.kubeconfig}`);
  expect(await planFrom(saved)).toEqual(expected);
  expect(await planFrom(Buffer.from(`\ufeff${saved.replaceAll('\n', '\r\n')}`, 'utf16le'))).toEqual(expected);
});

test("--from reads names and labels that look like numbers or dates as kubectl's YAML means them", async ({
  cluster,
  rig,
}) => {
  const words = [
    '0x123456789abcdef012',
    '2024-13-45',
    '2024-01-02',
    '1e999',
    '1e3',
    '0o17',
    '017',
    '1.10',
    'null',
    'no',
  ];
  words.push(`0b${'1'.repeat(70)}`, '1'.repeat(30), '2024-02-30t10');
  const labelled = (word) => {
    const node = edgeNode(word);
    return { ...node, metadata: { name: word, labels: { site: word.slice(0, 63), [word.slice(0, 63)]: '1_000' } } };
  };
  await cluster.create(tunnelService(), ...words.map(labelled));
  const args = ['--output=hosts', `--edge-selector=site in (${words.map((word) => word.slice(0, 63)).join()})`];
  const saved = async (format) => (await rig.kubectl(['get', 'nodes,services', '-A', `-o${format}`])).stdout;
  const fromJson = await planFrom(await saved('json'), ...args);
  expect(fromJson.stdout).toBe(hosts(Object.fromEntries(words.map((word) => [word, TUNNEL_IP]))));
  expect(await planFrom(await saved('yaml'), ...args)).toEqual(fromJson);
});

test.for([
  ['node', 'Node'],
  ['Nodes', 'Node'],
  ['Configmap', 'ConfigMap'],
  ['Service ', 'Service'],
  ['list', 'List'],
  ['nodelist', 'NodeList'],
])('--from warns once of the kind "%s"', async ([kind, meant]) => {
  const { stderr } = await planFrom(JSON.stringify({ kind, metadata: { name: 'a' } }).repeat(2));
  expect(stderr.split('\n').filter((line) => line.includes('ignored'))).toEqual([
    `warning: Objects of kind "${kind}" are ignored. Write the kind as "${meant}".`,
  ]);
});

test("--from ignores another project's Node of the same name", async () => {
  const other = { apiVersion: 'longhorn.io/v1beta2', kind: 'Node', metadata: { name: 'edge' } };
  const input = JSON.stringify([edgeNode('edge'), other]);
  expect((await planFrom(input, '--output=hosts', `--tunnel-address=${TUNNEL_IP}`)).stdout).toBe(
    hosts({ edge: TUNNEL_IP }),
  );
});

test.for(['json', 'yaml'])("--from protects the same names, from kubectl's %s", async (format, { cluster, rig }) => {
  const mirror = apiServerMirror('cp', ['--etcd-servers=https://$(ETCD):2379'], { dnsConfig: { searches: ['corp'] } });
  mirror.spec.containers[0].env = [{ name: 'ETCD', value: 'etcd' }];
  const unlabelled = apiServerMirror('cp', ['--etcd-servers=https://free'], {}, 'other');
  unlabelled.metadata.name = 'unlabelled';
  const nodes = ['etcd', 'etcd.corp', 'policy', 'inject', 'free'].map((name) => edgeNode(name));
  const webhooks = [webhookConfiguration('https://policy'), webhookConfiguration('https://inject', 'Mutating')];
  await cluster.create(
    tunnelService(),
    controlPlane(cloudNode('cp', '127.1.0.1')),
    ...nodes,
    ...webhooks,
    mirror,
    unlabelled,
  );
  const [, args] = /^kubectl (get .*) -o json > cluster.json$/m.exec(readFileSync(join(ROOT, 'docs/plan.md'), 'utf8'));
  const { stdout: saved } = await rig.kubectl([...args.split(' '), `-o${format}`]);
  const { stdout } = await planFrom(saved, '--output=hosts');
  expect(stdout).toBe(hosts({ cp: '127.1.0.1', free: TUNNEL_IP }));
  expect(stdout).toBe((await plan(`--kubeconfig=${rig.kubeconfig}`, '--output=hosts')).stdout);
});

test('--from skips a malformed Pod or webhook configuration, with a warning', async () => {
  const objects = [
    apiServerMirror('cp', [], { containers: [{ args: 'x' }] }),
    { ...webhookConfiguration(''), webhooks: 1 },
  ];
  const { status, stderr } = await planFrom(JSON.stringify(objects));
  expect(stderr).toMatch(/is skipped: spec.containers.0.args .*"policy" is skipped: webhooks /s);
  expect(status).toBeLessThan(2);
});

test('--from takes objects written by hand, and says what it lacks or skips', async () => {
  const input = `kind: Node
metadata: { name: 7, labels: { openyurt.io/is-edge-worker: true } }
status:
---
kind: Node
metadata: { name: odd }
status: { addresses: 127.1.0.1 }`;
  const { stdout, stderr } = await planFrom(input, '--output=hosts', '--tunnel-address=127.0.0.9');
  expect(stdout).toBe('127.0.0.9\t7');
  expect(stderr).toMatch(/"odd" is skipped: status.addresses.*no ConfigMap yurt-tunnel-nodes/s);
});

test.for([
  ['JSON', '{"items": [', (node) => JSON.stringify(node, undefined, 4), ',', '], "kind": "List"}'],
  [
    'YAML',
    'items:\n',
    (node) => stringify([node], { aliasDuplicateObjects: false, indentSeq: false, lineWidth: 0 }),
    '',
    'kind: List\n',
  ],
])('--from reads 5,000 real Nodes as %s in a heap smaller than the file', async ([, head, print, separator, tail]) => {
  const path = join(scratch(), 'nodes');
  const name = 'a-node-with-a-long-name';
  const node = print(realNode(name, 1));
  writeFileSync(path, head + Array.from({ length: 5_000 }, (_, i) => node.replaceAll(name, name + i)).join(separator));
  appendFileSync(path, tail);
  const args = ['plan', `--from=${path}`, '--output=hosts', `--tunnel-address=${TUNNEL_IP}`];
  const { stdout } = await runProgram(args, { env: { NODE_OPTIONS: '--max-old-space-size=40' } });
  expect(stdout.split('\n')).toHaveLength(5_000);
});

test('--from refuses a file past the limit unread', async () => {
  const path = join(scratch(), 'huge');
  writeFileSync(path, '');
  truncateSync(path, 2 ** 30 + 1);
  expect(await plan(`--from=${path}`)).toMatchObject({ status: 2, stderr: expect.stringContaining('1024 MiB') });
});
