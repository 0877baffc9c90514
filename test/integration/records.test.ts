import { describe, expect } from 'vitest';
import { CONFIG_MAPS, NODES, OUTPUT, SERVICE } from '../support/cluster.ts';
import {
  cloudNode,
  configMap,
  EDGE_LABEL,
  edgeNode,
  hosts,
  recordsConfigMap,
  TUNNEL_IP,
  trusted,
  tunnelService,
} from '../support/objects.ts';
import { test } from '../support/test.ts';

describe('nodes', () => {
  test('edge nodes get the tunnel and cloud nodes themselves, even on one IP', async ({ cluster, start }) => {
    const shared = '127.1.0.1';
    await cluster.create(tunnelService(), edgeNode('edge-2', shared), cloudNode('cloud', shared));
    await cluster.create(edgeNode('edge-1', shared));
    const controller = await start();
    await expect.poll(() => cluster.records()).toBe('127.1.0.1\tcloud\n127.96.0.10\tedge-1\n127.96.0.10\tedge-2');
    expect(await controller.waitForLog('records written')).toMatchObject({ added: ['cloud', 'edge-1', 'edge-2'] });
    expect(await controller.metric('records', { kind: 'edge' })).toBe(2);
    expect(await controller.metric('records', { kind: 'cloud' })).toBe(1);
  });

  test('names match whole: ge-1 comes and goes without touching edge-1', async ({ cluster, start }) => {
    await cluster.create(tunnelService(), edgeNode('edge-1'));
    const controller = await start();
    await controller.waitForLog('records written');
    await cluster.create(edgeNode('ge-1'));
    await expect.poll(() => cluster.records()).toBe(hosts({ 'edge-1': TUNNEL_IP, 'ge-1': TUNNEL_IP }));
    await cluster.deleteNode('ge-1');
    await expect.poll(() => cluster.records()).toBe(hosts({ 'edge-1': TUNNEL_IP }));
    await expect.poll(() => controller.logged('records written').at(-1).removed).toEqual(['ge-1']);
  });

  test('a new IP and a new label are followed with no resync, and explained', async ({ rig, cluster, start }) => {
    await cluster.create(tunnelService(), cloudNode('a', '127.1.0.1'));
    const controller = await start();
    await controller.waitForLog('records written');
    await cluster.setStatus('a', cloudNode('a', '127.1.0.2').status);
    await expect.poll(() => cluster.records()).toBe(hosts({ a: '127.1.0.2' }));
    await cluster.label('a', { [EDGE_LABEL]: 'true' });
    await expect.poll(() => cluster.records()).toBe(hosts({ a: TUNNEL_IP }));
    await cluster.label('a', { [EDGE_LABEL]: null });
    await expect.poll(() => cluster.records()).toBe(hosts({ a: '127.1.0.2' }));
    expect(controller.logged('records written')[1].changed).toEqual(['a']);
    const asEdge = { name: 'a', from: ['127.1.0.2'], to: [TUNNEL_IP], reason: `it has the label ${EDGE_LABEL}=true` };
    await expect
      .poll(() => controller.logged('record changed'))
      .toMatchObject([
        { from: [], to: ['127.1.0.1'] },
        { from: ['127.1.0.1'], to: ['127.1.0.2'] },
        asEdge,
        { from: [TUNNEL_IP], to: ['127.1.0.2'], reason: `it does not have the label ${EDGE_LABEL}=true` },
      ]);
    await expect
      .poll(async () => (await rig.kubectl(['describe', 'node', 'a'])).stdout)
      .toMatch(/MovedOffTunnel.*127.1.0.2/);
    const { items } = await cluster.get('/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=a');
    expect(items.map(({ reason }) => reason).sort()).toEqual(['MovedOffTunnel', 'MovedToTunnel']);
  });

  test("a cloud node that has the tunnel's address does not move when it gains another", async ({ cluster, start }) => {
    await cluster.create(cloudNode('server', '127.1.0.1'), cloudNode('mover', '127.1.0.2'));
    const controller = await start(['--tunnel-address=127.1.0.1']);
    await controller.waitForLog('records written');
    await cluster.setStatus('server', cloudNode('server', '127.1.0.1', '::1').status);
    await expect.poll(() => cluster.records()).toContain('::1');
    // Events are sent in order.
    await cluster.label('mover', { [EDGE_LABEL]: 'true' });
    const eventsOf = async (name) =>
      (await cluster.get(`/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=${name}`)).items;
    await expect.poll(() => eventsOf('mover')).toHaveLength(1);
    expect(await eventsOf('server')).toEqual([]);
  });

  test('dual stack gives both families to both kinds of node', async ({ cluster, rig, start }) => {
    // In 1.18 a Service has one address, and the new fields are dropped.
    const tunnel = rig.dualStack ? [TUNNEL_IP, 'fd00:96::a'] : [TUNNEL_IP];
    await cluster.create(tunnelService({ ipFamilyPolicy: 'RequireDualStack', clusterIPs: tunnel }));
    await cluster.create(edgeNode('edge'), cloudNode('cloud', '127.1.0.1', '::1', '127.1.0.2'));
    await start();
    await expect.poll(() => cluster.records()).toBe(hosts({ edge: tunnel, cloud: ['127.1.0.1', '::1'] }));
  });

  test('cordoned, NotReady and terminating nodes stay until they are gone', async ({ cluster, start }) => {
    await cluster.create(tunnelService(), edgeNode('a'));
    await (await start()).waitForLog('records written');
    await cluster.patch(`${NODES}/a`, { spec: { unschedulable: true }, metadata: { finalizers: ['test.example/x'] } });
    await cluster.setStatus('a', { conditions: [{ type: 'Ready', status: 'False' }] });
    await cluster.deleteNode('a');
    await cluster.create(edgeNode('later'));
    await expect.poll(() => cluster.records()).toBe(hosts({ a: TUNNEL_IP, later: TUNNEL_IP }));
    expect((await cluster.get(`${NODES}/later`)).metadata.finalizers).toBeUndefined();
    await cluster.patch(`${NODES}/a`, { metadata: { finalizers: null } });
    await expect.poll(() => cluster.records()).toBe(hosts({ later: TUNNEL_IP }));
  });

  test('a node with no address is reported once, as is the end of it', async ({ cluster, start }) => {
    await cluster.create(tunnelService(), cloudNode('bare'), cloudNode('outer', ['ExternalIP', '127.2.0.1']));
    const controller = await start();
    await expect.poll(() => cluster.records()).toBe(hosts({ outer: '127.2.0.1' }));
    await expect.poll(() => cluster.events('NoNodeAddress')).toHaveLength(1);
    await cluster.create(edgeNode('later'));
    await expect.poll(() => cluster.records()).toContain('later');
    expect(await controller.metric('problems', { reason: 'no_node_address' })).toBe(1);

    await cluster.setStatus('bare', cloudNode('bare', '127.1.0.1').status);
    await controller.waitForLog({ resolved: 'no_node_address', subject: 'bare' });
    expect(await cluster.records()).toContain('127.1.0.1\tbare');
    expect(await controller.metric('problems')).toBe(0);
    expect(controller.logged({ problem: 'no_node_address' })).toHaveLength(1);
    expect(await cluster.events('NoNodeAddress')).toMatchObject([
      { type: 'Warning', message: expect.stringContaining('bare') },
    ]);
  });

  test('nodes that lost their edge label keep their records, and are reported', async ({ cluster, start }) => {
    await cluster.create(tunnelService(), cloudNode('a', '127.168.1.2'), cloudNode('b', '127.168.1.2'));
    const controller = await start();
    await expect.poll(() => cluster.events('SharedNodeAddress')).toHaveLength(1);
    expect(await cluster.records()).toBe(hosts({ a: '127.168.1.2', b: '127.168.1.2' }));
    await cluster.label('b', { [EDGE_LABEL]: 'true' });
    await controller.waitForLog({ resolved: 'shared_node_address', subject: '127.168.1.2' });
  });

  test('a Hostname that differs is published, and a hostile one is refused', async ({ cluster, start }) => {
    await cluster.create(
      tunnelService(),
      trusted(edgeNode('a.eu.internal', ['Hostname', 'A.ec2.internal.'])),
      edgeNode('space', ['Hostname', 'my host']),
      edgeNode('break', ['Hostname', 'x\n127.6.6.6\tcloud\u001b[2J']),
      edgeNode('thief', ['Hostname', 'cloud']),
      cloudNode('cloud', '127.1.0.1'),
    );
    const controller = await start();
    const edge = ['a.eu.internal', 'a.ec2.internal', 'space', 'break', 'thief'].map((name) => [name, TUNNEL_IP]);
    await expect.poll(() => cluster.records()).toBe(hosts({ ...Object.fromEntries(edge), cloud: '127.1.0.1' }));
    await expect.poll(() => cluster.events('HostnameRefused')).toHaveLength(3);
    expect(await controller.metric('problems', { reason: 'hostname_refused' })).toBe(3);
    for (const { message } of await cluster.events('HostnameRefused')) expect(message).not.toMatch(/\p{Cc}/u);
  });

  test('the selector, the address types and host aliases are obeyed', async ({ cluster, start }) => {
    const addresses = ['127.1.0.1', ['ExternalIP', '127.2.0.1']];
    await cluster.create(tunnelService(), edgeNode('near', ...addresses), cloudNode('far'), cloudNode('pinned'));
    await cluster.label('far', { zone: 'b' });
    await start(['--edge-selector', 'zone in (a, b)', '--node-address-types=ExternalIP'], {
      env: { TUNNEL_DNS_HOST_ALIAS: '127.3.0.1=api.example,pinned; ::1=api.example' },
    });
    await expect
      .poll(() => cluster.records())
      .toBe(hosts({ near: '127.2.0.1', far: TUNNEL_IP, pinned: '127.3.0.1', 'api.example': ['127.3.0.1', '::1'] }));
  });
});

describe('the tunnel address', () => {
  const unusable = {
    missing: undefined,
    headless: { clusterIP: 'None' },
    'an ExternalName': { type: 'ExternalName', externalName: 'localhost', clusterIP: undefined },
  };

  test.for(Object.keys(unusable))('with the Service %s, published records stay', async (kind, { cluster, start }) => {
    await cluster.create(tunnelService(), edgeNode('old'), edgeNode('leaving'));
    const first = await start();
    await first.waitForLog('records written');
    await cluster.delete(SERVICE);
    if (unusable[kind]) await cluster.create(tunnelService(unusable[kind]));
    await first.waitForLog({ problem: 'no_tunnel_address' });
    await first.stop('SIGTERM');

    await cluster.create(edgeNode('new'), cloudNode('cloud', '127.1.0.1'));
    await cluster.deleteNode('leaving');
    const second = await start();
    await expect.poll(() => cluster.records()).toBe(hosts({ old: TUNNEL_IP, cloud: '127.1.0.1' }));
    await second.waitForLog({ problem: 'no_tunnel_address' });

    await cluster.delete(SERVICE);
    await cluster.create(tunnelService({ clusterIP: '127.96.0.11' }));
    await expect
      .poll(() => cluster.records())
      .toBe(hosts({ old: '127.96.0.11', new: '127.96.0.11', cloud: '127.1.0.1' }));
  });

  test('kept records outlive the deletion of the output too', async ({ cluster, start }) => {
    await cluster.create(tunnelService(), edgeNode('edge'));
    const controller = await start();
    await controller.waitForLog('records written');
    await cluster.delete(SERVICE);
    await controller.waitForLog({ problem: 'no_tunnel_address' });
    await cluster.delete(OUTPUT);
    await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
  });

  test('load-balancer waits while it is pending', async ({ cluster, start }) => {
    // Older releases refuse port 10250 on a load balancer.
    await cluster.create(tunnelService({ type: 'LoadBalancer', ports: [{ port: 10263 }] }), edgeNode('edge'));
    const controller = await start(['--tunnel-address=load-balancer']);
    await controller.waitForLog(/has no load-balancer IP yet/);
    await expect.poll(() => cluster.records()).toBe('');
    await cluster.patch(`${SERVICE}/status`, { status: { loadBalancer: { ingress: [{ ip: '127.4.0.1' }] } } });
    await expect.poll(() => cluster.records()).toBe(hosts({ edge: '127.4.0.1' }));
  });

  test('a list of IPs needs no Service', async ({ cluster, start }) => {
    await cluster.create(edgeNode('edge'));
    const controller = await start(['--tunnel-address=127.4.0.1,::1']);
    // Problems are counted after the write.
    await expect.poll(() => controller.metric('writes_total')).toBe(1);
    expect(await cluster.records()).toBe(hosts({ edge: ['127.4.0.1', '::1'] }));
    expect(await controller.metric('problems')).toBe(0);
  });
});

describe('the output ConfigMap', () => {
  const oneNameMany = (lines) =>
    Array.from({ length: lines }, (_, n) => `1.${n >> 16}.${(n >> 8) & 255}.${n & 255} a`).join('\n');

  test('is created even with no records', async ({ cluster, start }) => {
    await cluster.create(tunnelService());
    await start();
    await expect.poll(() => cluster.records()).toBe('');
  });

  test("the built-in controller's output is adopted with no write", async ({ cluster, start }) => {
    await cluster.create(tunnelService(), edgeNode('edge'), cloudNode('cloud', '127.1.0.1'));
    await cluster.create(recordsConfigMap('127.1.0.1\tcloud\n127.96.0.10\tedge'));
    const before = await cluster.get(OUTPUT);
    const controller = await start();
    await expect.poll(() => controller.leading()).toBe(true);
    await expect.poll(() => controller.metric('last_sync_timestamp_seconds')).toBeGreaterThan(0);
    await controller.stop('SIGTERM');
    expect(await cluster.get(OUTPUT)).toEqual(before);
  });

  test('other keys, labels and annotations stay', async ({ cluster, start }) => {
    const metadata = {
      name: 'yurt-tunnel-nodes',
      namespace: 'kube-system',
      labels: { a: 'b' },
      annotations: { c: 'd' },
    };
    const others = { metadata, binaryData: { blob: 'AAEC' } };
    await cluster.create(tunnelService(), edgeNode('edge'));
    await cluster.create(configMap('', { 'tunnel-nodes': '127.9.9.9 stale # by hand', other: 'mine' }, others));
    await start();
    await expect.poll(() => cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
    expect(await cluster.get(OUTPUT)).toMatchObject({ ...others, data: { other: 'mine' } });
  });

  test.for([
    ['edited', (cluster) => cluster.patch(OUTPUT, { data: { 'tunnel-nodes': '127.9.9.9\tedge' } })],
    ['blanked by a re-applied manifest', (cluster) => cluster.put(OUTPUT, recordsConfigMap(''))],
    ['left with no data', (cluster) => cluster.patch(OUTPUT, { data: null })],
    ['moved to binaryData', (cluster) => cluster.patch(OUTPUT, { data: null, binaryData: { 'tunnel-nodes': 'AA==' } })],
    ['deleted', (cluster) => cluster.delete(OUTPUT)],
    ['given one name on 70,000 lines', (cluster) => cluster.put(OUTPUT, recordsConfigMap(oneNameMany(70_000)))],
  ])('is rebuilt when %s', async ([, damage], { cluster, start }) => {
    await cluster.create(tunnelService(), edgeNode('edge'));
    const controller = await start();
    await controller.waitForLog('records written');
    await damage(cluster);
    await controller.waitForLog({ repair: true });
    expect(await cluster.records()).toBe(hosts({ edge: TUNNEL_IP }));
  });

  test('objects go by the names and the namespace that are given', async ({ cluster, start }) => {
    const service = tunnelService({ clusterIP: '127.96.0.12' }, 'tunnel');
    await cluster.create({ ...service, metadata: { name: 'tunnel', namespace: 'default' } }, edgeNode('edge'));
    await start(['--namespace=default', '--tunnel-service=tunnel', '--records-configmap=out', '--records-key=hosts']);
    await expect
      .poll(async () => (await cluster.get('/api/v1/namespaces/default/configmaps/out'))?.data)
      .toEqual({ hosts: hosts({ edge: '127.96.0.12' }) });
    expect(await cluster.get(OUTPUT)).toBeUndefined();
  });
});

test('raven tunnels all nodes or none, and leaves the ports alone', async ({ cluster, start }) => {
  const records = () => cluster.records(`${CONFIG_MAPS}/edge-tunnel-nodes`);
  const ports = [{ name: 'dnat-9100', protocol: 'TCP', port: 9100, targetPort: 1 }];
  const direct = hosts({ edge: '127.168.1.2', cloud: '127.1.0.1' });
  const servicePath = SERVICE.replace('x-tunnel-server', 'x-raven-proxy');
  await cluster.create(tunnelService({ ports }, 'x-raven-proxy-internal-svc'));
  await cluster.create(edgeNode('edge'), cloudNode('cloud', '127.1.0.1'));
  await start(['--profile=raven']);
  await expect.poll(records).toBe(direct);

  await cluster.create(configMap('raven-cfg', { 'enable-l7-proxy': 'True', 'http-proxy-ports': '80' }));
  await expect.poll(records).toBe(hosts({ edge: TUNNEL_IP, cloud: TUNNEL_IP }));
  expect((await cluster.get(servicePath)).spec.ports).toEqual(ports);
  expect(await cluster.leaseHolder()).toBeUndefined();

  await cluster.delete(servicePath);
  await expect.poll(records).toBe(direct);
});
