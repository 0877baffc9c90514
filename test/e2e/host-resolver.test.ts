// From the released chart to the host resolver, and `kubectl logs` on an edge node through it alone.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { RELEASED_CHART } from '../support/chart.ts';
import { ROOT } from '../support/paths.ts';
import { unwireApiServer, wireApiServer } from './apiserver.ts';
import { CONTROL_PLANE, eventually, fixture, HOST_RESOLVERS, inNamespace, OURS, theNode } from './cluster.ts';

const ADDRESS = '127.0.10.53';
const MASTER = 'node-role.kubernetes.io/master';
const DAEMON_SET = 'daemonset/tunnel-dns-controller-host-resolver';

const system = inNamespace('kube-system');
const node = await theNode();
const pods = async (selector: string) => (await system.get('pods', selector)).items;
const label = (...labels: string[]) => system.kubectl(['label', '--overwrite', 'node', node.name, ...labels]);
const upgrade = (values: object) => system.install(values, '--reset-then-reuse-values', '--wait');
const rolledOut = () => system.kubectl(['rollout', 'status', DAEMON_SET, '--timeout=3m']);
/** Unlike `logs`, each `exec` has kube-apiserver resolve the node and dial it anew. */
const exec = (pod: string, ...script: string[]) => system.kubectl(['exec', pod, '--', 'node', ...script]);

/** Whether a new connection to the kubelet goes through the tunnel. */
async function tunnelled() {
  const before = await system.relayed();
  await exec('relay', '--version');
  return (await system.relayed()) > before;
}

beforeAll(async () => {
  await system.labelEdge(node.name, true);
  await label(`${CONTROL_PLANE}-`, `${MASTER}-`);
  await system.createTunnelService();
  await system.startPod('relay', 'relay.js', node.address);
});

afterAll(async () => {
  unwireApiServer();
  await system.kubectl(['patch', 'node', node.name, '--patch={"spec":{"taints":null}}']);
  await system.labelEdge(node.name, false);
  await label(`${MASTER}-`);
  await system.uninstall();
  await system.remove('pods', '--selector=e2e');
  await system.remove('service/x-tunnel-server-internal-svc', 'configmap/yurt-tunnel-nodes');
});

test('the image runs under the released chart, which upgrades in place and puts nothing on the host', async () => {
  await system.installChart(RELEASED_CHART, { affinity: null, replicaCount: 1 }, '--wait');
  const tunnelIP = await system.clusterIP('x-tunnel-server-internal-svc');
  await expect.poll(system.records).toEqual([`${tunnelIP}\t${node.name}`]);
  const kept = async () => [await system.clusterIP('tunnel-dns'), await system.get('configmap', 'yurt-tunnel-nodes')];
  const before = await kept();
  await upgrade({});
  expect(await kept()).toEqual(before);
  expect((await system.get('daemonsets', HOST_RESOLVERS)).items).toEqual([]);
});

test('the DaemonSet runs on a node with a control-plane role, whatever its taints', async () => {
  // Root, since the CoreDNS image may be older than 1.11.
  await upgrade({ hostResolver: { enabled: true, runAsRoot: true } });
  expect((await system.get(DAEMON_SET)).status).toMatchObject({ observedGeneration: 1, desiredNumberScheduled: 0 });
  await system.kubectl(['taint', 'node', node.name, 'e2e=any:NoSchedule']);
  await label(`${MASTER}=`);
  await expect.poll(async () => (await system.get(DAEMON_SET)).status.numberReady).toBe(1);
  await system.kubectl(['taint', 'node', node.name, 'e2e-']);
  await label(`${CONTROL_PLANE}=`, `${MASTER}-`);

  const slices = await system.get('endpointslices', '--selector=kubernetes.io/service-name=tunnel-dns');
  const served = slices.items.flatMap(({ endpoints }) => endpoints).map(({ targetRef }) => targetRef.name);
  expect(served.join()).not.toContain('host-resolver');
  expect(served).not.toEqual([]);
});

test('`setup apiserver` chooses it, and kubectl logs reaches the edge node through the tunnel', async () => {
  const { resolvConf } = await wireApiServer();
  expect(resolvConf.match(/^nameserver .*/gm)).toEqual([`nameserver ${ADDRESS}`, 'nameserver 127.0.0.2']);
  expect(resolvConf).toMatch(/^options .*ndots:0/m);
  await eventually('a call through the tunnel', tunnelled);
});

test('it listens on its loopback address alone', async () => {
  const [{ metadata }] = await pods(HOST_RESOLVERS);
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

test('with the Deployment at zero and no ConfigMap, a new resolver serves and follows a label', async () => {
  await upgrade({ replicaCount: 0 });
  await expect.poll(() => pods(OURS)).toEqual([]);
  await system.remove('configmap/yurt-tunnel-nodes');
  await system.kubectl(['rollout', 'restart', DAEMON_SET]);
  await rolledOut();
  await eventually('a call through the tunnel', tunnelled);

  await system.labelEdge(node.name, false);
  await expect.poll(tunnelled).toBe(false);
  await system.labelEdge(node.name, true);
  await expect.poll(tunnelled).toBe(true);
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
