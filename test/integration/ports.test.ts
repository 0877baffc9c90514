import { expect } from 'vitest';
import { CONFIG, SERVICE } from '../support/cluster.ts';
import { edgeNode, hosts, KUBELET_SERVICE_PORTS, TUNNEL_IP, tunnelConfig, tunnelService } from '../support/objects.ts';
import { status } from '../support/servers/faults.ts';
import { isWrite } from '../support/servers/proxy.ts';
import { test } from '../support/test.ts';

const dnat = (port, targetPort) => ({ name: `dnat-${port}`, protocol: 'TCP', port, targetPort });

test('ports follow the config as it is made, changed and deleted', async ({ cluster, start }) => {
  await cluster.create(tunnelService());
  const controller = await start();
  await cluster.create(
    tunnelConfig({
      'http-proxy-ports': '9100\uff0c9200;\r\n 10255',
      'https-proxy-ports': '9200 10250',
      'dnat-ports-pair': '9300=10264,9400=1234',
      'localhost-proxy-ports': '10266',
    }),
  );
  await expect
    .poll(() => cluster.ports())
    .toEqual([...KUBELET_SERVICE_PORTS, dnat(9100, 10264), dnat(9200, 10263), dnat(9300, 10264)]);

  await cluster.patch(CONFIG, { data: { 'https-proxy-ports': '9100', 'http-proxy-ports': '80' } });
  await expect
    .poll(() => cluster.ports())
    .toEqual([...KUBELET_SERVICE_PORTS, dnat(9100, 10263), dnat(9300, 10264), dnat(80, 10264)]);
  await expect
    .poll(() => controller.logged('ports written')[1])
    .toMatchObject({ added: ['dnat-80'], changed: ['dnat-9100'], removed: ['dnat-9200'] });

  await cluster.delete(CONFIG);
  await expect.poll(() => cluster.ports()).toEqual(KUBELET_SERVICE_PORTS);
});

test('existing ports keep their name, nodePort and order, and the Service all else', async ({ cluster, start }) => {
  const ports = [
    { name: 'metrics', protocol: 'TCP', port: 9100, targetPort: 'named', nodePort: 31100, appProtocol: 'http' },
    { name: 'dnat-10250', protocol: 'TCP', port: 10250, targetPort: 1, nodePort: 31101 },
    { name: 'dnat-53', protocol: 'UDP', port: 53, targetPort: 53, nodePort: 31102 },
    { name: 'other', protocol: 'TCP', port: 70, targetPort: 70, nodePort: 31103 },
    { ...dnat(71, 10264), nodePort: 31104 },
  ];
  await cluster.create(tunnelService({ type: 'NodePort', ports, selector: { a: 'b' }, sessionAffinity: 'ClientIP' }));
  await cluster.create(tunnelConfig({ 'http-proxy-ports': '9100,10250' }));
  const before = await cluster.get(SERVICE);
  await (await start(['--insecure-port=8000'])).waitForLog('ports written');
  expect((await cluster.get(SERVICE)).spec).toEqual({
    ...before.spec,
    ports: [{ ...ports[0], targetPort: 8000 }, ports[1], ports[2], ports[3]],
  });
});

test('a bad entry and a taken name are reported, and the rest apply', async ({ cluster, start }) => {
  const taken = { name: 'dnat-53', protocol: 'UDP', port: 53, targetPort: 53 };
  await cluster.create(tunnelService({ ports: [taken] }), tunnelConfig({ 'http-proxy-ports': '70000,53,9100' }));
  const controller = await start();
  await expect.poll(() => cluster.ports()).toEqual([taken, dnat(9100, 10264)]);
  await expect
    .poll(() => cluster.events('BadPortEntry'))
    .toMatchObject([{ message: expect.stringContaining('"70000" in http-proxy-ports') }]);
  await expect
    .poll(() => cluster.events('PortConflict'))
    .toMatchObject([{ message: expect.stringContaining('another port named dnat-53') }]);
  await cluster.patch(CONFIG, { data: { 'http-proxy-ports': '9100' } });
  await controller.waitForLog({ resolved: 'bad_port_entry' });
  expect(await controller.metric('problems')).toBe(0);
});

test('bare ports in dnat-ports-pair are kept, and too many ports change nothing', async ({ cluster, start }) => {
  const ports = [...KUBELET_SERVICE_PORTS, dnat(9100, 10264), dnat(9200, 10264)];
  await cluster.create(tunnelService({ ports: ports.slice(0, 3) }), tunnelConfig({ 'dnat-ports-pair': '9100,9200' }));
  const controller = await start();
  await expect.poll(() => cluster.ports()).toEqual(ports);
  const many = Array.from({ length: 30_000 }, (_, index) => 20_000 + index).join();
  await cluster.put(CONFIG, tunnelConfig({ 'https-proxy-ports': many }));
  await controller.waitForLog({ problem: 'too_many_ports' });
  expect(await cluster.ports()).toEqual(ports);
});

test('a port that is removed by hand comes back', async ({ cluster, start }) => {
  await cluster.create(tunnelService(), tunnelConfig({ 'http-proxy-ports': '9100' }));
  await (await start()).waitForLog('ports written');
  await cluster.patch(SERVICE, { spec: { ports: KUBELET_SERVICE_PORTS } });
  await expect.poll(() => cluster.ports()).toEqual([...KUBELET_SERVICE_PORTS, dnat(9100, 10264)]);
});

test('--sync-ports=false neither reads the config nor writes the Service', async ({ cluster, proxy, start }) => {
  await cluster.create(tunnelService(), tunnelConfig({ 'http-proxy-ports': '9100' }));
  const controller = await start(['--sync-ports=false'], proxy);
  await controller.waitForLog('records written');
  await controller.stop('SIGTERM');
  expect(proxy.calls({ name: 'yurt-tunnel-server-cfg' })).toEqual([]);
  expect(await cluster.ports()).toEqual(KUBELET_SERVICE_PORTS);
});

test('a config that cannot be read changes no port, and holds up no record', async ({ cluster, proxy, start }) => {
  const ports = [...KUBELET_SERVICE_PORTS, dnat(9100, 10264)];
  await cluster.create(tunnelService({ ports }), edgeNode('edge'));
  const forbidden = proxy.inject({ name: 'yurt-tunnel-server-cfg' }, status(403));
  const controller = await start([], proxy);
  await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
  await controller.ready();
  await expect.poll(() => forbidden.hits).toBeGreaterThan(3);
  expect(await cluster.ports()).toEqual(ports);
  forbidden.remove();
  await expect.poll(() => cluster.ports()).toEqual(KUBELET_SERVICE_PORTS);
});

test('a config that can no longer be read is not acted on from the cache', async ({ cluster, proxy, start }) => {
  const config = { name: 'yurt-tunnel-server-cfg' };
  await cluster.create(tunnelService(), tunnelConfig({ 'http-proxy-ports': '9100' }));
  const controller = await start([], proxy);
  await controller.waitForLog('ports written');
  await expect.poll(() => proxy.watching(config)).toBe(true);
  const forbidden = proxy.inject(config, status(403));
  proxy.disturb(config, (response) => response.end());
  await controller.waitForLog(/cannot watch configmaps/);

  await cluster.patch(CONFIG, { data: { 'http-proxy-ports': '9200' } });
  await cluster.patch(SERVICE, { spec: { ports: KUBELET_SERVICE_PORTS } });
  await expect.poll(() => controller.metric('reconcile_total', { controller: 'ports', result: 'blocked' })).toBe(1);
  forbidden.remove();
  await expect.poll(() => cluster.ports()).toEqual([...KUBELET_SERVICE_PORTS, dnat(9200, 10264)]);
  expect(proxy.calls({ verb: 'patch', resource: 'services' })).toHaveLength(2);
});

test.for(['services', 'configmaps'])(
  'failing writes to %s hold up no others',
  async (resource, { cluster, proxy, start }) => {
    await cluster.create(tunnelService(), tunnelConfig({ 'http-proxy-ports': '9100' }));
    const failing = proxy.inject((call) => isWrite(call) && call.resource === resource, status(500));
    const controller = await start([], proxy);
    await controller.waitForLog(resource === 'services' ? 'records written' : 'ports written');
    await expect.poll(() => failing.hits).toBeGreaterThan(1);
    failing.remove();
    await controller.waitForLog(resource === 'services' ? 'ports written' : 'records written');
  },
);
