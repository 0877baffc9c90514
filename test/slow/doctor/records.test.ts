// The first half of the chain, from the API server to the records. Each test breaks a working set-up in one way.

import { describe, expect, onTestFinished } from 'vitest';
import { CONFIG, LEASE, OUTPUT, PODS, SERVICE } from '../../support/cluster.ts';
import { DEPLOYMENTS, SLICES } from '../../support/doctor/deployments.ts';
import { expectFailure, expectFixWorks, expectPass, expectWarning } from '../../support/doctor/expectations.ts';
import { NO_HANDSHAKE } from '../../support/doctor/kubelet.ts';
import { OURS, TUNNEL_SERVER } from '../../support/doctor/objects.ts';
import { RBAC } from '../../support/doctor/stage.ts';
import { keepDoing, test, type World } from '../../support/doctor/world.ts';
import { configMap, edgeNode } from '../../support/objects.ts';
import { latency } from '../../support/servers/faults.ts';
import { startProxy } from '../../support/servers/proxy.ts';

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
    // The rights follow the Deployment's settings.
    await addArgs(world, '--refresh-pods=k8s-app=kube-dns');
    const failure = await expectFailure(world, 'api-access rights-missing');
    expect(failure.message).toMatch(/may not watch nodes, .*get\/list\/watch\/update leases tunnel-dns-controller/);
    expect(failure.message).toContain('patch pods');
    await expectFixWorks(world, failure);
  });
});

describe('tunnel-service', () => {
  test("port 10250 leads to the server's port for HTTP", async ({ world }) => {
    await world.edit(SERVICE, ({ spec }) => Object.assign(spec.ports[0], { targetPort: 10264 }));
    world.tunnel.noHandshake = NO_HANDSHAKE.plainHttp;
    const report = await world.doctor();
    expect(report.failures).toEqual(['tunnel-service tunnel-port-wrong', 'kubelet-reach tunnel-port-wrong']);
    await expectFixWorks(world, report.of('tunnel-service'));
  });

  test("a tunnelled node's kubelet is on another port", async ({ world }) => {
    await world.cluster.setStatus('edge-1', { daemonEndpoints: { kubeletEndpoint: { Port: 10351 } } });
    const report = await world.doctor();
    expect(report.failures).toEqual(['tunnel-service tunnel-port-missing', 'kubelet-reach tunnel-port-missing']);
    await expectFixWorks(world, report.of('tunnel-service'));
    expect((await world.cluster.ports()).at(-1)).toMatchObject({ port: 10351, targetPort: 10263 });
  });

  test('missing', async ({ world }) => {
    await world.cluster.delete(SERVICE);
    await expectFixWorks(world, await expectFailure(world, 'tunnel-service tunnel-service-missing'));
    await expect.poll(async () => (await world.cluster.ports()).map(({ port }) => port)).toEqual([10250, 10255, 9100]);
  });
});

describe('tunnel-endpoints', () => {
  test('no tunnel server', async ({ world }) => {
    await world.scale(TUNNEL_SERVER, 0);
    await expectFixWorks(world, await expectFailure(world, 'tunnel-endpoints tunnel-server-down'));
  });

  test('one that is not ready', async ({ world }) => {
    await world.edit(`${SLICES}/tunnel`, ({ endpoints }) =>
      Object.assign(endpoints[0], { conditions: { ready: false } }),
    );
    await expectFailure(world, 'tunnel-endpoints tunnel-server-down');
  });
});

describe('controller', () => {
  test('its holder is dead, and left a time in the future', async ({ world }) => {
    await world.controller().stop();
    await world.cluster.patch(`${LEASE}?fieldManager=${OURS}`, { spec: { renewTime: '2999-01-01T00:00:00.000000Z' } });
    await expectFailure(world, 'controller no-leader');
  });

  test('just after a reinstall, the old Lease is waited out', async ({ world }) => {
    await world.scale(OURS, 0);
    const spec = { holderIdentity: 'uninstalled', leaseDurationSeconds: 15 };
    await world.cluster.patch(`${LEASE}?fieldManager=${OURS}`, { spec });
    await world.cluster.create(edgeNode('edge-3'));
    await world.scale(OURS, 2);
    expect(await world.cluster.leaseHolder()).toBe('uninstalled');
    expect((await world.doctor()).failures).toEqual([]);
  });

  test('one of our pods cannot pull its image', async ({ world }) => {
    const [{ metadata }] = await world.podsOf(OURS);
    const state = { waiting: { reason: 'ImagePullBackOff' } };
    await world.cluster.patch(`${PODS}/${metadata.name}/status`, {
      status: {
        conditions: [{ type: 'Ready', status: 'False' }],
        containerStatuses: [{ name: 'main', image: 'main', imageID: '', ready: false, restartCount: 0, state }],
      },
    });
    const { message, fix } = await expectWarning(world, 'controller pod-down');
    expect(message).toMatch(new RegExp(`${metadata.name} .*ImagePullBackOff`));
    await world.paste(/run: (.*)/.exec(fix)[1]);
  });

  test("a live holder passes, however far its clock is from the user's", async ({ world }) => {
    await world.controller().stop();
    renewAs(world, OURS, () => new Date(Date.now() - 86_400_000));
    await expectPass(world, 'controller');
  });

  test('the built-in controller holds the Lease', async ({ world }) => {
    await world.editContainer(TUNNEL_SERVER, ({ args }) => args.shift());
    const stopBuiltIn = renewAs(world, TUNNEL_SERVER);
    await expect.poll(world.cluster.leaseHolder).toBe('other');
    const { fix } = await expectFailure(world, 'controller built-in-controller');
    await world.paste(fix);
    await stopBuiltIn();
    await expect.poll(world.cluster.leaseHolder).not.toBe('other');
    await expectPass(world, 'controller');
  });

  test('the built-in controller still writes the output', async ({ world }) => {
    keepDoing(() =>
      world.cluster.patch(`${OUTPUT}?fieldManager=${TUNNEL_SERVER}`, { data: { 'tunnel-nodes': `# ${Date.now()}` } }),
    );
    await expectFailure(world, 'controller built-in-controller');
  });

  test('another writer is seen over a link on which a watch is slow to open', async ({ world }) => {
    const proxy = await startProxy(world.rig);
    onTestFinished(() => proxy.stop());
    proxy.inject({ verb: 'watch' }, latency(2_000));
    keepDoing(() =>
      world.cluster.patch(`${OUTPUT}?fieldManager=gitops`, { data: { 'tunnel-nodes': `# ${Date.now()}` } }),
    );
    await expectFailure(world, 'controller other-writer', `--kubeconfig=${proxy.kubeconfig}`);
  });
});

describe('records', () => {
  test('different from the plan', async ({ world }) => {
    const unjam = await jam(world);
    await world.cluster.create(edgeNode('edge-3'));
    expect((await world.doctor('--node=edge-1')).of('records').status).toBe('pass');
    const failure = await expectFailure(world, 'records records-stale');
    expect(failure.message).toContain('differs from the plan for edge-3.');
    await world.cluster.delete(OUTPUT);
    expect((await expectFailure(world, 'records records-stale')).message).toContain('does not exist');
    // The jammed process gives up the Lease as the rollout replaces it.
    await unjam();
    await world.cluster.delete(LEASE);
    await expectFixWorks(world, failure);
  });

  test('immutable', async ({ world }) => {
    await world.cluster.patch(OUTPUT, { immutable: true });
    await expectFixWorks(world, await expectFailure(world, 'records records-immutable'));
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
      { id: 'tunnel-service', cause: 'tunnel-port-wrong' },
      {
        id: 'ports',
        cause: 'tunnel-port-wrong',
        message: expect.stringContaining('--secure-port=11263 --insecure-port=11264, but'),
      },
    ]);
    for (const { fix } of failures) await world.paste(fix);
    const targets = async () => (await world.cluster.ports()).map(({ targetPort }) => targetPort);
    await expect.poll(targets).toEqual([11263, 11264, 11264]);
    const report = await world.doctor();
    expect(report.withStatus('pass')).toEqual(report.checks);
  });

  test('HTTP ports, and no --insecure-bind-address', async ({ world }) => {
    await world.editContainer(TUNNEL_SERVER, (container) =>
      Object.assign(container, { args: [container.args[0]], env: [] }),
    );
    await expectFixWorks(world, await expectFailure(world, 'ports tunnel-server-loopback'));
    const { args, env } = (await world.cluster.get(TUNNEL_DEPLOYMENT)).spec.template.spec.containers[0];
    expect([args.at(-1), env.at(-1).name]).toEqual(['--insecure-bind-address=$(TUNNEL_SERVER_IP)', 'TUNNEL_SERVER_IP']);
  });

  test('configured ports that the Service lacks', async ({ world }) => {
    await jam(world);
    await world.edit(SERVICE, ({ spec }) =>
      spec.ports.splice(1, 0, { name: 'dnat-1', port: 1 }, { name: 'dnat-2', port: 2 }),
    );
    await world.cluster.patch(CONFIG, { data: { 'https-proxy-ports': '9100,9443' } });
    await expectFixWorks(world, await expectFailure(world, 'ports ports-stale'));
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
  expect(inherited.of('records').message).toContain('ConfigMap kube-system/from-key-ref has no key from-env-from.');
  expect(inherited.of('ports').message).toContain('kube-system/bad-config');
  expect((await world.doctor('--records-configmap=mine')).of('records').message).toContain('kube-system/mine');
});
