// From the released chart to the host resolver, and `kubectl logs` on an edge node through it alone.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { RELEASED_HOST_RESOLVER_CHART } from '../support/chart.ts';
import { ROOT } from '../support/paths.ts';
import { unwireApiServer, wireApiServer } from './apiserver.ts';
import {
  CONTROL_PLANE,
  eventually,
  fixture,
  HOST_RESOLVERS,
  HOST_WRITERS,
  inNamespace,
  OURS,
  theNode,
} from './cluster.ts';
import { imageValues, settings } from './settings.ts';
import { tunnelled } from './steps.ts';

const ADDRESS = '127.0.10.53';
const MASTER = 'node-role.kubernetes.io/master';
const DAEMON_SET = 'daemonset/tunnel-dns-controller-host-resolver';

const system = inNamespace('kube-system');
const node = await theNode();
const pods = async (selector: string) => (await system.get('pods', selector)).items;
const label = (...labels: string[]) => system.kubectl(['label', '--overwrite', 'node', node.name, ...labels]);
const upgrade = (values: object) => system.install(values, '--reset-then-reuse-values', '--wait');
const exec = (pod: string, ...script: string[]) => system.kubectl(['exec', pod, '--', 'node', ...script]);

beforeAll(async () => {
  await system.labelEdge(node.name, true);
  await label(`${CONTROL_PLANE}=`);
  await system.createTunnelService();
  await system.startPod('relay', 'relay.js', node.address);
});

afterAll(async () => {
  unwireApiServer();
  await system.kubectl(['patch', 'node', node.name, '--patch={"spec":{"taints":null}}']);
  await system.labelEdge(node.name, false);
  await label(`${MASTER}-`);
  await system.remove('pods', '--selector=e2e');
  await system.uninstall();
  await system.remove('service/x-tunnel-server-internal-svc', 'configmap/yurt-tunnel-nodes');
});

test('`setup apiserver` chooses the resolver of the released chart, and kubectl reaches the edge node', async () => {
  // Root, since the CoreDNS image may be older than 1.11.
  const hostResolver = { enabled: true, runAsRoot: true };
  const image = imageValues(process.env.E2E_RELEASED_IMAGE ?? settings.E2E_IMAGE);
  await system.installChart(
    RELEASED_HOST_RESOLVER_CHART,
    { image, hostResolver, affinity: null, replicaCount: 1 },
    '--wait',
  );
  const { resolvConf } = await wireApiServer();
  expect(resolvConf.match(/^nameserver .*/gm)).toEqual([`nameserver ${ADDRESS}`, 'nameserver 127.0.0.2']);
  expect(resolvConf).toMatch(/^options .*ndots:0/m);
  await eventually('a call through the tunnel', tunnelled);
});

test('that install upgrades in place', async () => {
  const kept = async () => [await system.clusterIP('tunnel-dns'), await system.records()];
  const before = await eventually('the records', kept);

  await upgrade({});
  expect(await kept()).toEqual(before);
  expect(await tunnelled()).toBe(true);
  expect((await pods(HOST_RESOLVERS)).map(({ spec }) => spec.containers.length)).toEqual([1]);
  const slices = await system.get('endpointslices', '--selector=kubernetes.io/service-name=tunnel-dns');
  const served = slices.items.flatMap(({ endpoints }) => endpoints).map(({ targetRef }) => targetRef.name);
  expect(served.join()).not.toContain('-host-');
  expect(served).not.toEqual([]);
});

test('it listens on its loopback address alone', async () => {
  const [{ metadata }] = await pods(HOST_WRITERS);
  const all = JSON.parse(await exec(metadata.name, '--input-type=module', '--eval', fixture('listeners.js')));
  expect(all.filter((address: string) => /:(53|1053\d)$/.test(address)).sort()).toEqual(
    [10531, 10532, 10533, 10534, 53].map((port) => `${ADDRESS}:${port}`),
  );
});

test('doctor finds the install healthy', async () => {
  console.log(await system.run('doctor'));
  const { checks } = JSON.parse(await system.run('doctor', '--output=json'));
  expect(checks.filter(({ status }) => status === 'fail')).toEqual([]);
  expect(checks).toContainEqual(expect.objectContaining({ id: 'kubelet-reach', status: 'pass' }));
});

test('with no tunnel address, Deployment or ConfigMap, new pods serve the last records, whatever the taints', async () => {
  await upgrade({ replicaCount: 0, controller: { tunnelService: 'missing' } });
  await expect.poll(() => pods(OURS)).toEqual([]);
  await system.remove('configmap/yurt-tunnel-nodes');
  await system.kubectl(['taint', 'node', node.name, 'e2e=any:NoSchedule']);
  await label(`${MASTER}=`);
  await label(`${CONTROL_PLANE}-`);
  await system.remove('pods', '--selector=app.kubernetes.io/component=host-resolver');
  const running = async (selector: string) => (await pods(selector))[0]?.status.containerStatuses?.[0].ready;
  for (const selector of [HOST_WRITERS, HOST_RESOLVERS]) await expect.poll(() => running(selector)).toBe(true);
  expect(await tunnelled()).toBe(true);

  await system.labelEdge(node.name, false);
  await expect.poll(tunnelled).toBe(false);
  expect(await system.kubectl(['get', 'configmap', 'yurt-tunnel-nodes', '--ignore-not-found'])).toBe('');
});

test("with CoreDNS dead, no node is reached, and the runbook's first commands show why", async () => {
  const broken = { spec: { template: { spec: { containers: [{ name: 'coredns', args: ['-conf', '/missing'] }] } } } };
  await system.kubectl(['patch', DAEMON_SET, `--patch=${JSON.stringify(broken)}`]);
  await expect.poll(() => exec('relay', '--version').catch(String)).toContain(`lookup ${node.name}`);

  const runbook = readFileSync(join(ROOT, 'docs/monitoring.md'), 'utf8');
  const commands = /## Runbook[^]*?```sh\n([^`]*)/.exec(runbook)[1].match(/(?<=^kubectl ).*/gm);
  const words = (command: string) => command.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ''));
  const outputs = () => Promise.all(commands.map((command) => system.kubectl(words(command))));
  await expect.poll(async () => (await outputs()).join('')).toContain('open /missing: no such file');
});
