import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect } from 'vitest';
import { collectionOf, EVENTS } from '../support/cluster.ts';
import { QUICK_ELECTION, runProgram } from '../support/controller.ts';
import { cloudNode, edgeNode, hosts, TUNNEL_IP, tunnelService } from '../support/objects.ts';
import { scratch } from '../support/process.ts';
import { silence, status } from '../support/servers/faults.ts';
import { writeKubeconfig } from '../support/servers/kubeconfig.ts';
import { startProxy } from '../support/servers/proxy.ts';
import { test } from '../support/test.ts';

const endpointOf = (rig) => ({ server: rig.server, 'certificate-authority': rig.serving.certFile });

/** A ServiceAccount whose rights can be set, and whose tokens can be revoked. */
async function account(cluster, name) {
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name } };
  const self = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: 'kube-system' } };
  const role = (resources) => ({
    ...rbac,
    kind: 'ClusterRole',
    rules: [{ apiGroups: ['*'], verbs: ['*'], resources }],
  });
  await cluster.create(self, role(['*']), {
    ...rbac,
    kind: 'ClusterRoleBinding',
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name },
    subjects: [{ kind: 'ServiceAccount', ...self.metadata }],
  });
  const { status } = await cluster.post(`${collectionOf(self)}/${name}/token`, { spec: {} });
  return {
    token: status.token,
    allow: (resources) => cluster.put(`${collectionOf(role([]))}/${name}`, role(resources)),
  };
}

test('a client certificate works', async ({ rig, cluster, start }) => {
  const { certFile, keyFile } = rig.clientCertificate;
  await cluster.create(tunnelService(), edgeNode('edge'));
  await start([], {
    kubeconfig: writeKubeconfig(endpointOf(rig), { 'client-certificate': certFile, 'client-key': keyFile }),
  });
  await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
});

test('an exec plugin works, and what a broken one prints reaches no log', async ({ rig, cluster, start }) => {
  const output = join(scratch(), 'credential');
  writeFileSync(output, `secret-${rig.token}`);
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'cat', args: [output] };
  await cluster.create(tunnelService(), edgeNode('edge'));
  const controller = await start([], { kubeconfig: writeKubeconfig(endpointOf(rig), { exec }) });
  await controller.waitForLog('exec plugin "cat" printed no JSON');
  writeFileSync(output, JSON.stringify({ status: { token: rig.token } }));
  await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
  expect(controller.output()).not.toContain('secret-');
});

test('a slow exec plugin is run once, and not again after a broken connection', async ({
  rig,
  cluster,
  proxy,
  start,
}) => {
  const runs = join(scratch(), 'runs');
  const script = `echo run >> ${runs}; sleep 2; echo '${JSON.stringify({ status: { token: rig.token } })}'`;
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'sh', args: ['-c', script] };
  await cluster.create(tunnelService());
  const controller = await start(QUICK_ELECTION, { kubeconfig: proxy.kubeconfigFor({ exec }) });
  await controller.waitForLog('records written');
  proxy.disturb({}, (response) => response.destroy());
  await cluster.create(edgeNode('edge'));
  await expect.poll(() => cluster.records()).toContain('edge');
  expect(readFileSync(runs, 'utf8')).toBe('run\n');
});

const pluginThat = (script) => ({ apiVersion: 'client.authentication.k8s.io/v1', command: 'sh', args: ['-c', script] });

test("doctor waits for an exec plugin that is slower than a request's deadline", async ({ rig }) => {
  const exec = pluginThat(`sleep 6; echo '${JSON.stringify({ status: { token: rig.token } })}'`);
  const { stdout } = await runProgram([
    'doctor',
    '--output=json',
    `--kubeconfig=${writeKubeconfig(endpointOf(rig), { exec })}`,
  ]);
  expect(stdout).toContain(`${rig.server} answers`);
});

test.for(['doctor', 'plan'])(
  '%s names an exec plugin that fails, and does not blame the server',
  async (command, { rig }) => {
    const kubeconfig = writeKubeconfig(endpointOf(rig), { exec: pluginThat('echo please sign in >&2; exit 3') });
    const { stdout, stderr } = await runProgram([command, `--kubeconfig=${kubeconfig}`]);
    expect((stdout + stderr).replace(/\s+/g, ' ')).toContain('the exec plugin "sh" failed (3): please sign in');
    expect(stdout + stderr).not.toContain('Start kube-apiserver');
  },
);

test.for(['context', 'server'])(
  'a kubeconfig that changes to another %s is not followed',
  async (what, { rig, cluster, proxy, start }) => {
    const elsewhere = await startProxy(rig);
    const kubeconfig = proxy.kubeconfigFor({ token: rig.token });
    await cluster.create(tunnelService());
    const controller = await start([], { kubeconfig });
    await controller.waitForLog('records written');
    const theirs = readFileSync(elsewhere.kubeconfig, 'utf8');
    writeFileSync(kubeconfig, what === 'server' ? theirs : theirs.replaceAll(': rig', ': other'));
    proxy.inject({}, status(401), 1);
    proxy.disturb({}, (response) => response.destroy());
    await cluster.create(edgeNode('edge'));
    await expect.poll(() => cluster.records()).toContain('edge');
    elsewhere.stop();
    expect(elsewhere.calls()).toEqual([]);
  },
);

test("the kubeconfig's proxy-url is used", async ({ rig, cluster, start, onTestFinished }) => {
  const tunnelled = [];
  const relay = createServer().on('connect', (request, client) => {
    tunnelled.push(request.url);
    const server = connect(new URL(rig.server).port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client.pipe(server).pipe(client);
    for (const socket of [client, server]) socket.on('error', () => {});
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void relay.close());
  await cluster.create(tunnelService(), edgeNode('edge'));
  const endpoint = { ...endpointOf(rig), 'proxy-url': `http://127.0.0.1:${relay.address().port}` };
  await start([], { kubeconfig: writeKubeconfig(endpoint, { token: rig.token }) });
  await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
  expect(new Set(tunnelled)).toEqual(new Set([new URL(rig.server).host]));
});

test('a rotated token file is used at once, and the Lease is kept', async ({ rig, cluster, proxy, start }) => {
  const tokenFile = join(scratch(), 'token');
  const { token: old } = await account(cluster, 'rotating');
  writeFileSync(tokenFile, `${old}\n`);
  await cluster.create(tunnelService());
  const controller = await start([], { kubeconfig: proxy.kubeconfigFor({ tokenFile }) });
  await controller.waitForLog('records written');

  writeFileSync(tokenFile, `${rig.token}\r\n`);
  proxy.inject((call) => call.headers.authorization === `Bearer ${old}`, status(401));
  await cluster.create(edgeNode('edge'));
  await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
  expect(proxy.calls().at(-1).headers.authorization).toBe(`Bearer ${rig.token}`);
  expect(controller.logs.filter((line) => line.level === 'warn')).toEqual([]);
  expect(controller.logged('stopped leading')).toEqual([]);
});

test('a rotated CA file is picked up', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService());
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  const publishCa = await proxy.rotateCa();
  await controller.waitForLog(/certificate/);
  await cluster.create(edgeNode('edge'));
  publishCa();
  await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
});

test('revoked rights are named, and it recovers when they are back', async ({ cluster, proxy, start }) => {
  const { token, allow } = await account(cluster, 'revoked');
  await cluster.create(tunnelService(), edgeNode('a'));
  const controller = await start([], { kubeconfig: proxy.kubeconfigFor({ token }) });
  await controller.waitForLog('records written');

  await allow(['services']);
  await controller.waitForLog('Grant the verb "update" on the resource "leases" of API group "coordination.k8s.io"');
  await cluster.create(edgeNode('b'));
  await controller.waitForLog('Grant the verb "patch" on the resource "configmaps" in a Role in namespace kube-system');
  proxy.disturb({ resource: 'nodes' }, (response) => response.end());
  await controller.waitForLog('Grant the verb "watch" on the resource "nodes" in a ClusterRole');
  await cluster.deleteNode('a');
  expect(await cluster.records()).toBe(hosts({ a: TUNNEL_IP }));
  expect(await controller.probe('/readyz')).toBe(200);

  await allow(['*']);
  await expect.poll(() => cluster.records()).toBe(hosts({ b: TUNNEL_IP }));
});

test.for([
  ['forbidden', status(403)],
  ['slow', silence],
])('Events that are %s hold up no record', async ([, fault], { cluster, proxy, start }) => {
  const events = proxy.inject({ resource: 'events' }, fault);
  // No Service: kube-apiserver's IP repair loop sometimes writes an Event about a new one.
  await cluster.create(cloudNode('bare-1'), cloudNode('bare-2'));
  await start([`--tunnel-address=${TUNNEL_IP}`], proxy);
  await expect.poll(() => events.hits).toBeGreaterThan(0);
  const [first] = proxy.calls({ resource: 'events' });
  await cluster.create(edgeNode('edge'));
  await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
  // The slow one is still waiting for its deadline.
  expect(first.closed).toBe(fault !== silence);
  expect((await cluster.get(EVENTS)).items).toEqual([]);
});

test('Events that fail are logged, and so is their return', async ({ cluster, proxy, start }) => {
  proxy.inject({ resource: 'events' }, status(403), 1);
  await cluster.create(tunnelService(), cloudNode('bare-1'), cloudNode('bare-2'));
  const controller = await start([], proxy);
  await controller.waitForLog('Grant the verb "create" on the resource "events"');
  await controller.waitForLog('Events are sent again');
});
