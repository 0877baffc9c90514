// The first half of the chain, from the API server to the records. Each test breaks a working set-up in one way.

import { describe, expect } from 'vitest';
import { CONFIG, LEASE, OUTPUT, PODS, SERVICE } from '../support/cluster.ts';
import { DEPLOYMENTS, SLICES } from '../support/doctor/deployments.ts';
import { expectFailure, expectFixWorks, expectPass, expectWarning } from '../support/doctor/expectations.ts';
import { CLOUD_IP } from '../support/doctor/isolated-rig.ts';
import { NO_HANDSHAKE } from '../support/doctor/kubelet.ts';
import { apiServerPod, clusterDns, OURS, service, TUNNEL_SERVER } from '../support/doctor/objects.ts';
import { RBAC } from '../support/doctor/stage.ts';
import { keepDoing, test, type World } from '../support/doctor/world.ts';
import { cloudNode, configMap, edgeNode, tunnelService } from '../support/objects.ts';

const OUR_DEPLOYMENT = `${DEPLOYMENTS}/${OURS}`;
const TUNNEL_DEPLOYMENT = `${DEPLOYMENTS}/${TUNNEL_SERVER}`;

const addArgs = (world: World, ...args: string[]) =>
  world.edit(OUR_DEPLOYMENT, ({ spec }) => spec.template.spec.containers[0].args.push(...args));

const renewAs = (world: World, manager: string, renewTime = () => new Date()) =>
  keepDoing(() =>
    world.cluster.patch(`${LEASE}?fieldManager=${manager}`, {
      spec: { holderIdentity: 'other', renewTime: renewTime().toISOString().replace('Z', '000Z') },
    }),
  );

/** Leaves a controller that holds the Lease and writes nothing. */
async function jam(world: World) {
  await world.controller().stop();
  return renewAs(world, OURS);
}

describe('api-access', () => {
  test('the ServiceAccount lacks rights', async ({ world }) => {
    await world.edit(`${RBAC}/clusterroles/${OURS}`, ({ rules }) => rules[0].verbs.pop());
    await world.edit(`${RBAC}/namespaces/kube-system/roles/${OURS}`, (role) => {
      role.rules = role.rules.filter(({ verbs }) => !verbs.includes('update'));
    });
    const lacks = /may not watch nodes, get\/list\/watch\/update leases tunnel-dns-controller\.$/;
    await expectFixWorks(world, await expectFailure(world, 'api-access', lacks));
  });

  test("the rights follow the Deployment's settings", async ({ world }) => {
    await addArgs(world, '--refresh-pods=k8s-app=kube-dns');
    await expectFailure(world, 'api-access', /may not patch pods\.$/);
  });
});

describe('tunnel-service', () => {
  test("port 10250 leads to the server's port for HTTP", async ({ world }) => {
    await world.edit(SERVICE, ({ spec }) => Object.assign(spec.ports[0], { targetPort: 10264 }));
    world.tunnel.noHandshake = NO_HANDSHAKE.plainHttp;
    const report = await world.doctor();
    expect(report.withStatus('fail')).toMatchObject([
      { id: 'tunnel-service', message: expect.stringMatching(/sends port 10250 to 10264, but .* HTTPS on 10263/) },
      { id: 'kubelet-reach', message: expect.stringContaining("leads to the tunnel server's port for HTTP") },
    ]);
    await expectFixWorks(world, report.of('tunnel-service'));
  });

  test("a tunnelled node's kubelet is on another port", async ({ world }) => {
    await world.cluster.setStatus('edge-1', { daemonEndpoints: { kubeletEndpoint: { Port: 10351 } } });
    const report = await world.doctor();
    expect(report.withStatus('fail')).toMatchObject([
      { id: 'tunnel-service', message: expect.stringMatching(/no TCP port 10351, .* for edge-1\.$/) },
      {
        id: 'kubelet-reach',
        message: expect.stringContaining('lacks port 10351'),
        fix: report.of('tunnel-service').fix,
      },
    ]);
    await expectFixWorks(world, report.of('tunnel-service'));
    expect((await world.cluster.ports()).at(-1)).toMatchObject({ port: 10351, targetPort: 10263 });
  });

  test('missing', async ({ world }) => {
    await world.cluster.delete(SERVICE);
    await expectFixWorks(world, await expectFailure(world, 'tunnel-service', /does not exist/));
    await expect.poll(async () => (await world.cluster.ports()).map(({ port }) => port)).toEqual([10250, 10255, 9100]);
  });

  test('headless', async ({ world }) => {
    await world.cluster.delete(SERVICE);
    await world.cluster.create(tunnelService({ clusterIP: 'None' }));
    await expectFailure(world, 'tunnel-service', /No tunnel address: .* is headless/);
  });

  test('a load balancer that is pending', async ({ world }) => {
    await world.cluster.patch(SERVICE, { spec: { type: 'LoadBalancer' } });
    await expectFailure(world, 'tunnel-service', /no load-balancer IP/, '--tunnel-address=load-balancer');
  });

  test('without port 10250', async ({ world }) => {
    await world.edit(SERVICE, ({ spec }) => spec.ports.shift());
    await expectFixWorks(world, await expectFailure(world, 'tunnel-service', /no TCP port 10250/));
  });
});

describe('tunnel-endpoints', () => {
  test('three servers, each with the default --server-count', async ({ world }) => {
    await world.scale(TUNNEL_SERVER, 3);
    world.tunnel.answer = (host) => (host === 'edge-1' ? 503 : 200);
    const report = await world.doctor();
    expect(report.withStatus('fail')).toMatchObject([
      { id: 'tunnel-endpoints', message: expect.stringContaining('runs 3 servers with --server-count=1') },
      { id: 'kubelet-reach', message: expect.stringContaining('--server-count is too low or its agent is down') },
    ]);
    await expectFixWorks(world, report.of('tunnel-endpoints'));
    expect(await world.argsOf(TUNNEL_SERVER)).toContain('--server-count=3');
  });

  test('the server listens on loopback', async ({ world }) => {
    await world.editContainer(TUNNEL_SERVER, ({ args }) => args.push('--bind-address', '127.0.0.1'));
    await expectFixWorks(world, await expectFailure(world, 'tunnel-endpoints', /loopback --bind-address/));
  });

  test('no tunnel server', async ({ world }) => {
    await world.scale(TUNNEL_SERVER, 0);
    await expectFixWorks(world, await expectFailure(world, 'tunnel-endpoints', /No ready tunnel server/));
  });

  test('one that is not ready', async ({ world }) => {
    await world.edit(`${SLICES}/tunnel`, ({ endpoints }) =>
      Object.assign(endpoints[0], { conditions: { ready: false } }),
    );
    await expectFailure(world, 'tunnel-endpoints', /No ready tunnel server/);
  });
});

describe('controller', () => {
  test('nobody holds the Lease', async ({ world }) => {
    await world.scale(OURS, 0);
    await expectFixWorks(world, await expectFailure(world, 'controller', /Nobody holds Lease \S+\.$/));
  });

  test('its holder is dead, and left a time in the future', async ({ world }) => {
    await world.controller().stop();
    await world.cluster.patch(`${LEASE}?fieldManager=${OURS}`, { spec: { renewTime: '2999-01-01T00:00:00.000000Z' } });
    await expectFailure(world, 'controller', /Nobody holds .* has not renewed it/);
  });

  test("a live holder passes, however far its clock is from the user's", async ({ world }) => {
    await world.controller().stop();
    renewAs(world, OURS, () => new Date(Date.now() - 86_400_000));
    await expectPass(world, 'controller');
  });

  test('the Deployment has a value that the controller refuses', async ({ world }) => {
    await world.controller().stop('SIGTERM');
    await addArgs(world, '--hostname-aliases=some');
    expect((await expectFailure(world, 'controller', /Nobody holds/)).fix).toMatch(/^Correct --hostname-aliases in/);
  });

  test('the built-in controller holds the Lease', async ({ world }) => {
    await world.editContainer(TUNNEL_SERVER, ({ args }) => args.shift());
    const stopBuiltIn = renewAs(world, TUNNEL_SERVER);
    await expect.poll(world.cluster.leaseHolder).toBe('other');
    const { fix } = await expectFailure(world, 'controller', /The built-in controller .* holds Lease/);
    await world.paste(fix);
    stopBuiltIn();
    await expect.poll(world.cluster.leaseHolder).not.toBe('other');
    await expectPass(world, 'controller');
  });

  test('the built-in controller still writes the output', async ({ world }) => {
    keepDoing(() =>
      world.cluster.patch(`${OUTPUT}?fieldManager=${TUNNEL_SERVER}`, { data: { 'tunnel-nodes': `# ${Date.now()}` } }),
    );
    await expectFailure(world, 'controller', /The built-in controller .* still writes ConfigMap/);
  });

  test('records that were adopted from the built-in controller are no fault', async ({ world }) => {
    await world.scale(OURS, 0);
    const text = await world.cluster.records();
    for (const value of ['', text])
      await world.cluster.patch(`${OUTPUT}?fieldManager=${TUNNEL_SERVER}`, { data: { 'tunnel-nodes': value } });
    await world.scale(OURS, 1);
    await expectPass(world, 'controller');
  });

  test('the built-in controller is on, and waits for the Lease', async ({ world }) => {
    await world.edit(TUNNEL_DEPLOYMENT, ({ spec }) =>
      spec.template.spec.containers[0].args.push('--enable-dns-controller'),
    );
    await expectFixWorks(world, await expectWarning(world, 'controller', /still on in Deployment/));
  });

  describe('the built-in controller is the only one that works', () => {
    async function onlyBuiltIn(world: World, stopOurs: () => Promise<unknown>) {
      await stopOurs();
      await world.sync();
      await world.editContainer(TUNNEL_SERVER, ({ args }) => args.shift());
      const stop = renewAs(world, TUNNEL_SERVER);
      await expect.poll(world.cluster.leaseHolder).toBe('other');
      const report = await world.doctor();
      expect(JSON.stringify(report.checks)).not.toContain('enable-dns-controller');
      stop();
      return report;
    }

    test('we are not installed yet', async ({ world }) => {
      await world.cluster.create(...clusterDns());
      const report = await onlyBuiltIn(world, () => world.cluster.delete(OUR_DEPLOYMENT));
      const install = expect.stringMatching(/^Install tunnel-dns-controller/);
      expect(report.withStatus('fail')).toMatchObject([
        { id: 'controller', message: expect.stringContaining('is not installed'), fix: install },
        { id: 'dns-config', fix: install },
      ]);
    });

    test('ours is scaled to zero', async ({ world }) => {
      const report = await onlyBuiltIn(world, () => world.scale(OURS, 0));
      expect(report.of('controller').fix).toMatch(/scale deployment\/tunnel-dns-controller --replicas=1$/);
    });
  });
});

describe('records', () => {
  /** The jammed process gives up the Lease as the rollout replaces it. */
  async function expectRestartWorks(world: World, unjam: () => void, { id, fix }) {
    unjam();
    await world.cluster.delete(LEASE);
    await expectFixWorks(world, { id, fix });
  }

  test('missing', async ({ world }) => {
    const unjam = await jam(world);
    await world.cluster.delete(OUTPUT);
    await expectRestartWorks(world, unjam, await expectFailure(world, 'records', /does not exist/));
  });

  test('different from the plan', async ({ world }) => {
    const unjam = await jam(world);
    await world.cluster.create(edgeNode('edge-3'));
    expect((await world.doctor('--node=edge-1')).of('records').status).toBe('pass');
    await expectRestartWorks(world, unjam, await expectFailure(world, 'records', /differs from the plan for edge-3\./));
  });

  test('immutable', async ({ world }) => {
    await world.cluster.patch(OUTPUT, { immutable: true });
    await expectFixWorks(world, await expectFailure(world, 'records', /is immutable/));
  });

  test('near its limit, and past it', async ({ world }) => {
    const room = 1024 * 1024 - (await world.cluster.records()).length;
    await world.cluster.patch(OUTPUT, { data: { other: 'x'.repeat(room - 5) } });
    await expectWarning(world, 'records', /at 99% of its limit/);
    await world.cluster.create(edgeNode('edge-3'));
    await expectFailure(world, 'records', /past the limit/);
  });
});

describe('ports', () => {
  test('the tunnel server has other ports than the defaults', async ({ world }) => {
    await world.editContainer(TUNNEL_SERVER, (container) => {
      container.args.push('--secure-port=11263', '--insecure-port', '$(HTTP_PORT)');
      container.env.push({ name: 'HTTP_PORT', value: '11264' });
    });
    const failures = (await world.doctor()).withStatus('fail');
    expect(failures).toMatchObject([
      { id: 'tunnel-service', message: expect.stringContaining('HTTPS on 11263') },
      { id: 'ports', message: expect.stringContaining('--secure-port=11263 --insecure-port=11264, but') },
    ]);
    for (const { fix } of failures) await world.paste(fix);
    const targets = async () => (await world.cluster.ports()).map(({ targetPort }) => targetPort);
    await expect.poll(targets).toEqual([11263, 11264, 11264]);
    const report = await world.doctor();
    expect(report.withStatus('pass')).toEqual(report.checks);
  });

  test.for([
    ["with the host's address in a variable", ({ args }) => args.pop(), 'NODE_IP'],
    [
      'with no such variable',
      (container) => Object.assign(container, { args: [container.args[0]], env: [] }),
      'TUNNEL_SERVER_IP',
    ],
  ])('HTTP ports, and no --insecure-bind-address, %s', async ([, change, variable], { world }) => {
    await world.editContainer(TUNNEL_SERVER, change);
    await expectFixWorks(world, await expectFailure(world, 'ports', /ports: 9100\. It needs --insecure-bind-address/));
    const { args, env } = (await world.cluster.get(TUNNEL_DEPLOYMENT)).spec.template.spec.containers[0];
    expect([args.at(-1), env.at(-1).name]).toEqual([`--insecure-bind-address=$(${String(variable)})`, variable]);
  });

  test('configured ports that the Service lacks', async ({ world }) => {
    await jam(world);
    await world.edit(SERVICE, ({ spec }) =>
      spec.ports.splice(1, 0, { name: 'dnat-1', port: 1 }, { name: 'dnat-2', port: 2 }),
    );
    await world.cluster.patch(CONFIG, { data: { 'https-proxy-ports': '9100,9443' } });
    await expectFixWorks(world, await expectFailure(world, 'ports', /lacks configured ports: 9443\./));
  });

  test('a bad entry', async ({ world }) => {
    await world.cluster.patch(CONFIG, { data: { 'https-proxy-ports': '$(x).\u001b[2J' } });
    const { fix } = await expectFailure(world, 'ports', /The entry "\$\(x\)\.\\u001b\[2J" in https-proxy-ports/);
    expect(fix).toBe('Write a port from 1 to 65535.');
  });
});

describe('node-addresses', () => {
  const internal = (address = '127.168.1.2') => ({ type: 'InternalIP', address });
  const hostname = (address: string) => ({ type: 'Hostname', address });

  test.for([
    ['no Hostname', [internal()], /edge-1 has no Hostname address/],
    ['a Hostname that is refused', [internal(), hostname('edge 1\n')], /"edge 1\\n" of node edge-1 is not published/],
    ["another node's name as Hostname", [internal(), hostname('cloud-1')], /another node's name/],
    ['a Hostname that is an IP', [internal(), hostname('127.168.1.2')], /has the IP 127\.168\.1\.2 as its Hostname/],
    ['no InternalIP', [hostname('edge-1')], /edge-1 has no InternalIP/],
  ])('an edge node with %s', async ([, addresses, message], { world }) => {
    await world.cluster.setStatus('edge-1', { addresses });
    await expectFailure(world, 'node-addresses', message);
  });

  test('a node whose name is protected', async ({ world }) => {
    await world.replaceApiServer(apiServerPod({ flags: ['--etcd-servers=https://edge-1:2379'], host: 'cloud-1' }));
    await world.cluster.label('cloud-1', { 'node-role.kubernetes.io/control-plane': '' });
    await expectFailure(world, 'node-addresses', /edge-1 has no record, because its name is protected/);
  });

  test('a Node that is left over shares its address with a live one', async ({ world }) => {
    await world.cluster.create(cloudNode('cloud-0', CLOUD_IP));
    await world.cluster.setStatus('cloud-0', { conditions: [{ type: 'Ready', status: 'Unknown' }] });
    await expectWarning(world, 'node-addresses', /cloud-0, cloud-1 all resolve to/);
  });

  test('a cloud node with no address', async ({ world }) => {
    await world.cluster.create(cloudNode('cloud-2'));
    await expectFailure(world, 'node-addresses', /cloud-2 has no record/);
  });

  test("a Service shadows a name, which fails only under the cluster's search domains", async ({ world }) => {
    await world.cluster.create(service('shop-2', { ports: [{ port: 80 }] }));
    await expectWarning(world, 'node-addresses', /Service kube-system\/shop-2 shadows node edge-2/);
    const pod = apiServerPod();
    pod.spec.dnsConfig.searches = ['kube-system.svc.cluster.local'];
    await world.cluster.delete(`${PODS}/kube-apiserver?gracePeriodSeconds=0`);
    await world.cluster.create(pod);
    await expectFailure(world, 'node-addresses', /shadows node edge-2, since kube-apiserver searches/);
  });
});

test("the Deployment's args and env are the defaults, under the user's own", async ({ world }) => {
  await world.cluster.create(configMap('settings', { RECORDS_KEY: 'from-env-from', name: 'from-key-ref' }));
  await world.edit(OUR_DEPLOYMENT, ({ spec }) => {
    const [container] = spec.template.spec.containers;
    container.args.push('--kubeconfig=/in/the/pod', '--records-configmap', '$(NAME)', '--from-a-later-version');
    container.envFrom = [{ prefix: 'TUNNEL_DNS_', configMapRef: { name: 'settings' } }];
    container.env = [
      { name: 'NAME', valueFrom: { configMapKeyRef: { name: 'settings', key: 'name' } } },
      { name: 'TUNNEL_DNS_TUNNEL_CONFIG', value: 'bad-config' },
    ];
  });
  await world.cluster.create(configMap('from-key-ref'), configMap('bad-config', { 'http-proxy-ports': '9100 x' }));
  const inherited = await world.doctor();
  expect(inherited.of('records').message).toBe('ConfigMap kube-system/from-key-ref has no key from-env-from.');
  expect(inherited.of('ports').message).toContain('kube-system/bad-config');
  expect((await world.doctor('--records-configmap=mine')).of('records').message).toContain('kube-system/mine');
});
