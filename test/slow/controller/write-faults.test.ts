import { expect } from 'vitest';
import { CONFIG_MAPS, OUTPUT, SERVICE, SERVICES } from '../../support/cluster.ts';
import {
  configMap,
  edgeHosts,
  edgeNode,
  KUBELET_SERVICE_PORTS,
  recordsConfigMap,
  tunnelConfig,
  tunnelService,
} from '../../support/objects.ts';
import * as faults from '../../support/servers/faults.ts';
import { isOutputWrite } from '../../support/servers/proxy.ts';
import { test } from '../../support/test.ts';

const OUTPUT_WATCH = { verb: 'watch', name: 'yurt-tunnel-nodes' };

test.for([
  ['429 with Retry-After', faults.status(429, { 'Retry-After': '1' }), 1_000],
  ['a reply that is not JSON', faults.notJson, 250],
])('a write that gets %s is retried at a bounded rate', async ([, fault, gapMs], { cluster, proxy, start }) => {
  await cluster.create(tunnelService(), edgeNode('a'), recordsConfigMap(''));
  proxy.inject(isOutputWrite, fault, 3);
  const controller = await start([], proxy);
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
  const times = proxy.calls(isOutputWrite).map((call) => call.at);
  expect(times).toHaveLength(4);
  for (const index of [1, 2, 3]) expect(times[index] - times[index - 1]).toBeGreaterThanOrEqual(gapMs - 5);
  await expect.poll(() => controller.metric('writes_total', { target: 'configmap' })).toBe(1);
});

test('a real conflict is planned again from fresh state, with no help from the watch', async ({
  cluster,
  proxy,
  start,
}) => {
  await cluster.create(tunnelService(), edgeNode('a'));
  const controller = await start([], proxy);
  await controller.waitForLog('records written');
  proxy.injectLines(OUTPUT_WATCH, faults.dropLine);
  await cluster.patch(OUTPUT, { data: { other: 'theirs' } });
  await cluster.create(edgeNode('b'));
  await expect
    .poll(async () => (await cluster.get(OUTPUT)).data)
    .toEqual({ 'tunnel-nodes': edgeHosts('a', 'b'), other: 'theirs' });
  // A write can be read before its reply reaches the proxy.
  await expect.poll(() => proxy.calls(isOutputWrite).map((call) => call.status)).toEqual([201, 409, 200]);
});

test.for(['create', 'patch'])(
  'a %s whose reply is lost makes no second change',
  async (verb, { cluster, proxy, start }) => {
    await cluster.create(tunnelService(), edgeNode('a'), ...(verb === 'patch' ? [recordsConfigMap('')] : []));
    const history = await cluster.recordHistory();
    proxy.injectLines(OUTPUT_WATCH, faults.dropLine);
    const lost = proxy.inject({ verb, resource: 'configmaps' }, faults.lostReply, 1);
    const controller = await start([], proxy);
    await expect.poll(() => controller.metric('last_sync_timestamp_seconds')).toBeGreaterThan(0);
    await expect.poll(() => history.texts).toEqual([edgeHosts('a')]);
    history.stop();
    expect(lost.hits).toBe(1);
    expect(proxy.calls(isOutputWrite).filter((call) => call.status < 300)).toHaveLength(1);
  },
);

test('an immutable output keeps its records, is reported once, and recovers', async ({ cluster, proxy, start }) => {
  await cluster.create(
    tunnelService(),
    edgeNode('a'),
    edgeNode('b'),
    recordsConfigMap(edgeHosts('a'), { immutable: true }),
  );
  const controller = await start([], proxy);
  await expect.poll(() => cluster.events('OutputImmutable')).toHaveLength(1);
  await cluster.create(edgeNode('c'));
  await expect.poll(() => controller.metric('records')).toBe(3);
  expect(await cluster.records()).toBe(edgeHosts('a'));
  expect(proxy.calls(isOutputWrite)).toEqual([]);

  await cluster.delete(OUTPUT);
  await controller.waitForLog({ resolved: 'output_immutable' });
  expect(await cluster.records()).toBe(edgeHosts('a', 'b', 'c'));
  expect(controller.logged({ problem: 'output_immutable' })).toHaveLength(1);
  expect(await cluster.events('OutputImmutable')).toHaveLength(1);
});

test('the output is written up to exactly 1 MiB, and past it the last good one stays', async ({
  cluster,
  proxy,
  start,
}) => {
  const room = 1024 * 1024 - edgeHosts('a').length;
  const binaryData = { blob: Buffer.alloc(1_000).toString('base64') };
  await cluster.create(tunnelService(), edgeNode('a'));
  await cluster.create(configMap('yurt-tunnel-nodes', { filler: '\u00e9'.padEnd(room - 1_001, 'x') }, { binaryData }));
  const controller = await start([], proxy);
  await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
  await expect(cluster.patch(OUTPUT, { data: { oneMore: 'x' } })).rejects.toThrow(/422/);

  await cluster.create(edgeNode('b'), edgeNode('c'));
  await expect.poll(() => controller.metric('records')).toBe(3);
  await expect.poll(() => cluster.events('OutputTooLarge')).toHaveLength(1);
  expect(await cluster.records()).toBe(edgeHosts('a'));
  expect(proxy.calls(isOutputWrite)).toHaveLength(1);

  await cluster.patch(OUTPUT, { data: { filler: null } });
  await controller.waitForLog({ resolved: 'output_too_large' });
  expect(await cluster.records()).toBe(edgeHosts('a', 'b', 'c'));
  expect(controller.logged({ problem: 'output_too_large' })).toHaveLength(1);
});

const NAMED = 'The field manager "gitops-tool" keeps overwriting';
const NAMELESS = 'A writer with no known field manager';
const theirPort = { name: 'dnat-9100', protocol: 'TCP', port: 9100, targetPort: 1 };

test.for([
  { does: 'sets the records', path: OUTPUT, theirs: { data: { 'tunnel-nodes': 'theirs' } }, blame: NAMED },
  { does: 'removes the records', path: OUTPUT, theirs: { data: null }, blame: NAMELESS },
  {
    does: 'sets a port',
    path: SERVICE,
    theirs: { spec: { ports: [...KUBELET_SERVICE_PORTS, theirPort] } },
    blame: NAMED,
  },
  {
    does: 'sets a port, and made the Service,',
    path: SERVICE,
    theirs: { spec: { ports: [...KUBELET_SERVICE_PORTS, theirPort] } },
    blame: NAMED,
    creator: 'gitops-tool',
  },
  { does: 'removes a port', path: SERVICE, theirs: { spec: { ports: KUBELET_SERVICE_PORTS } }, blame: NAMELESS },
])(
  'a rival that always $does is reported',
  async ({ path, theirs, blame, creator = 'installer' }, { cluster, start }) => {
    const [collection, problem] = path === OUTPUT ? [CONFIG_MAPS, 'output_contested'] : [SERVICES, 'ports_contested'];
    const name = path.split('/').at(-1);
    await cluster.post(`${SERVICES}?fieldManager=${creator}`, tunnelService());
    await cluster.create(tunnelConfig({ 'http-proxy-ports': '9100' }), edgeNode('a'));
    const controller = await start();
    await Promise.all([controller.waitForLog('records written'), controller.waitForLog('ports written')]);
    const overwrite = () => cluster.patch(`${path}?fieldManager=gitops-tool`, theirs).catch(() => {});
    const stopRival = await cluster.watch(`${collection}?fieldSelector=metadata.name=${name}`, overwrite);
    await overwrite();

    expect((await controller.waitForLog({ problem })).msg).toContain(blame);
    stopRival();
    expect(controller.logged({ problem })).toHaveLength(1);

    await expect.poll(() => cluster.records()).toBe(edgeHosts('a'));
    await expect.poll(async () => (await cluster.ports())[2]?.targetPort).toBe(10264);
  },
);
