import { expect, onTestFinished } from 'vitest';
import { OUTPUT, PODS } from '../../support/cluster.ts';
import { cloudNode, edgeNode, tunnelService } from '../../support/objects.ts';
import { allow, startWebhook, undo } from '../../support/servers/admission.ts';
import { gate, status } from '../../support/servers/faults.ts';
import { isOutputWrite } from '../../support/servers/proxy.ts';
import { test } from '../../support/test.ts';

const FLAG = '--refresh-pods=k8s-app=kube-dns';

const pod = (name, app = 'kube-dns', nodeName?) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, namespace: 'kube-system', labels: { 'k8s-app': app }, annotations: { kept: 'yes' } },
  spec: { nodeName, containers: [{ name: 'dns', image: 'none' }] },
});

const hashOf = async (cluster, name) =>
  (await cluster.get(`${PODS}/${name}`)).metadata.annotations['tunnel-dns-controller/records-hash'];

test('matching pods get a hash of the records after each write, and nothing else changes', async ({
  cluster,
  start,
}) => {
  await cluster.create(tunnelService(), pod('dns'), pod('other', 'web'));
  const before = await cluster.get(`${PODS}/dns`);
  await start([FLAG]);
  await expect.poll(() => hashOf(cluster, 'dns')).toMatch(/^[0-9a-f]{16}$/);
  const empty = await hashOf(cluster, 'dns');
  await cluster.create(edgeNode('edge'));
  await expect.poll(() => hashOf(cluster, 'dns')).not.toBe(empty);
  expect(await cluster.records()).toContain('edge');
  await cluster.deleteNode('edge');
  await expect.poll(() => hashOf(cluster, 'dns')).toBe(empty);

  expect(await hashOf(cluster, 'other')).toBeUndefined();
  expect(await cluster.get(`${PODS}/dns`)).toMatchObject({
    metadata: { uid: before.metadata.uid, annotations: { kept: 'yes' } },
    spec: before.spec,
  });
});

test('many pods are refreshed at a bounded rate, around one that fails', async ({ cluster, proxy, start }) => {
  const names = Array.from({ length: 30 }, (_, index) => `dns-${String(index).padStart(2, '0')}`);
  await cluster.create(tunnelService(), ...names.map((name) => pod(name)));
  const failing = proxy.inject({ verb: 'patch', name: 'dns-00' }, status(500));
  const controller = await start([FLAG], proxy);
  await expect.poll(() => hashOf(cluster, 'dns-29')).toBeDefined();
  const patches = proxy.calls({ verb: 'patch', resource: 'pods' });
  expect(patches[20].at - patches[0].at).toBeGreaterThanOrEqual(995);

  failing.remove();
  await expect.poll(() => hashOf(cluster, 'dns-00')).toBe(await hashOf(cluster, 'dns-29'));
  expect(controller.logged({ raw: true })).toEqual([]);
});

test('a webhook that removes the annotations is reported', async ({ rig, cluster, start }) => {
  await cluster.create(tunnelService(), pod('dns'));
  const webhook = await startWebhook(rig.api, ['pods']);
  onTestFinished(webhook.stop);
  webhook.answer = (request) => (request.kind.kind === 'Pod' ? undo : allow)(request);
  const controller = await start([FLAG]);
  expect((await controller.waitForLog({ problem: 'write_failed' })).msg).toContain('mutating admission webhook');
  expect(controller.logged('pods refreshed')).toEqual([]);

  webhook.answer = allow;
  await controller.waitForLog({ resolved: 'write_failed' });
  expect(await hashOf(cluster, 'dns')).toBeDefined();
});

const podsOn = (node, prefix, count) =>
  Array.from({ length: count }, (_, index) => pod(`${prefix}-${index}`, 'kube-dns', node));

test('pods on cloud nodes go first, also for a write in the middle of a pass', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), cloudNode('cloud', '127.1.0.1'), edgeNode('edge'));
  await cluster.create(...podsOn('edge', 'a', 50), ...podsOn('cloud', 'z', 2));
  const firstRound = gate();
  proxy.inject({ verb: 'patch', resource: 'pods' }, firstRound.fault);
  const controller = await start([FLAG], proxy);
  await expect.poll(() => proxy.calls({ verb: 'patch', resource: 'pods' })).toHaveLength(20);
  await cluster.create(edgeNode('joined'));
  await expect.poll(() => controller.logged('records written')).toHaveLength(2);
  firstRound.open();

  const rounds = () => controller.logged('pods refreshed');
  await expect.poll(() => rounds().length).toBeGreaterThan(1);
  const [first, second] = rounds();
  expect(second.hash).not.toBe(first.hash);
  for (const { pods } of [first, second]) expect(pods.slice(0, 2)).toEqual(['z-0', 'z-1']);
  const current = () => rounds().flatMap(({ hash, pods }) => (hash === second.hash ? pods : []));
  await expect.poll(current).toHaveLength(52);
});

test('cloud pods that always fail starve no edge pod', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), cloudNode('cloud', '127.1.0.1'), edgeNode('edge'));
  await cluster.create(...podsOn('cloud', 'a', 20), ...podsOn('edge', 'z', 8));
  proxy.inject(({ verb, name }) => verb === 'patch' && name.startsWith('a-'), status(500));
  const controller = await start([FLAG], proxy);
  await expect.poll(() => controller.logged('pods refreshed').flatMap(({ pods }) => pods)).toHaveLength(8);
  await controller.waitForLog({ level: 'warn', controller: 'refresh-pods' });
});

test('pods that cannot be read hold up no record', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('edge'));
  proxy.inject(({ query }) => query.get('labelSelector') === 'k8s-app=kube-dns', status(403));
  const controller = await start([FLAG], proxy);
  await controller.waitForLog('Grant the verb "list" on the resource "pods"');
  await expect.poll(() => cluster.records()).toContain('edge');
  await controller.ready();
});

test('by default no pod is touched', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), pod('dns'));
  await (await start([], proxy)).waitForLog('records written');
  const calls = proxy.calls({ resource: 'pods' }).map(({ verb, query }) => `${verb} ${query.get('labelSelector')}`);
  // kube-apiserver's own pods are read for the protected names.
  expect(calls.filter((call) => !/^(probe|list|watch) [\w-]+=kube-apiserver$/.test(call))).toEqual([]);
});

test.for([{ 'tunnel-nodes': '' }, null])(
  'damage such as %j is not hurried to the pods, and its repair is',
  async (data, { cluster, proxy, start }) => {
    await cluster.create(tunnelService(), edgeNode('edge'), pod('dns'));
    const controller = await start([FLAG], proxy);
    const refreshes = () => controller.metric('reconcile_total', { controller: 'refresh-pods' });
    await controller.waitForLog('pods refreshed');
    const repair = gate();
    proxy.inject(isOutputWrite, repair.fault);
    const before = await refreshes();
    await cluster.patch(OUTPUT, { data });
    await expect.poll(refreshes).toBeGreaterThan(before);
    expect(controller.logged('pods refreshed')).toHaveLength(1);

    repair.open();
    await expect.poll(() => controller.logged('pods refreshed')).toHaveLength(2);
    expect(new Set(controller.logged('pods refreshed').map(({ hash }) => hash)).size).toBe(1);
  },
);
