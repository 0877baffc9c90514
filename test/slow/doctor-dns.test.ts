// The second half of the chain, from DNS to a kubelet. Each test breaks a working set-up in one way.

import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { CONFIG_MAPS, PODS, SERVICE, SERVICES } from '../support/cluster.ts';
import { DEPLOYMENTS } from '../support/doctor/deployments.ts';
import { expectFailure, expectFixWorks, expectPass, expectWarning } from '../support/doctor/expectations.ts';
import { DNS_IP } from '../support/doctor/isolated-rig.ts';
import { agentService, apiServerPod, clusterDns, OURS, pod } from '../support/doctor/objects.ts';
import { DAEMON_SETS } from '../support/doctor/stage.ts';
import { test, type World } from '../support/doctor/world.ts';
import { cloudNode, configMap, edgeNode, TUNNEL_IP, tunnelService } from '../support/objects.ts';
import { freePort, scratch } from '../support/process.ts';

const editOurPod = (world: World, change: (spec) => void) =>
  world.edit(`${DEPLOYMENTS}/${OURS}`, ({ spec }) => change(spec.template.spec));

const editCorefile = (world: World, from: string | RegExp, to: string) =>
  world.edit(`${CONFIG_MAPS}/${OURS}-corefile`, ({ data }) =>
    Object.assign(data, { Corefile: data.Corefile.replace(from, to) }),
  );

/** Runs the fix on the pod's manifest, and publishes the result as a kubelet would. */
async function expectSetupWorks(world: World, object, { id, fix }) {
  const [manifest, resolvConf] = ['kube-apiserver.yaml', 'resolv.conf'].map((name) => join(scratch(), name));
  writeFileSync(manifest, stringify(object));
  writeFileSync(resolvConf, 'nameserver 127.0.0.2\n');
  const command = /^On master, run: (.*)$/
    .exec(fix)[1]
    .replace('/etc/kubernetes/manifests/kube-apiserver.yaml', manifest);
  // Our DNS is in another network namespace, and no kubelet reads this file.
  await world.paste(`${command} --resolv-conf ${resolvConf} --force --timeout 0`);
  await world.replaceApiServer(parse(readFileSync(manifest, 'utf8')));
  await expectPass(world, id);
}

describe('dns-config', () => {
  test("no CoreDNS serves the records, until the cluster's own is wired to them", async ({ world }) => {
    await editOurPod(world, ({ containers }) => containers.pop());
    await world.cluster.create(...clusterDns());
    await world.sync();
    await world.paste((await expectFailure(world, 'dns-config', /No CoreDNS in namespace kube-system serves/)).fix);
    await world.replaceApiServer(apiServerPod({ dnsPolicy: 'ClusterFirstWithHostNet', dnsConfig: undefined }));
    const report = await world.doctor();
    expect(report.withStatus('pass')).toEqual(report.checks);
    expect(report.of('dns-config').message).toContain('kube-system/coredns');
  });

  test('a missing mount', async ({ world }) => {
    await editOurPod(world, ({ containers }) => containers[1].volumeMounts.shift());
    await expectFailure(world, 'dns-config', /the records are not mounted there/);
  });

  test('a missing hosts block', async ({ world }) => {
    await editCorefile(world, /hosts \/[^}]*\}/, '');
    await expectFailure(world, 'dns-config', /no hosts block reads them/);
  });

  test('a missing Service', async ({ world }) => {
    await world.cluster.delete(`${SERVICES}/tunnel-dns`);
    await expectFailure(world, 'dns-config', /No Service sends port 53/);
  });

  test('a long TTL', async ({ world }) => {
    await editCorefile(world, /ttl \d+/, '');
    await expectWarning(world, 'dns-config', /a TTL of 3600 s/);
  });

  test('a long cache', async ({ world }) => {
    await editCorefile(world, 'errors', 'cache 300');
    await expectWarning(world, 'dns-config', /caches for up to 300 s/);
  });
});

describe('dns-answers', () => {
  test('one replica of two is stale', async ({ world }) => {
    const { name } = (await world.podsOf(OURS))[1].metadata;
    world.routes.set(name, world.staleDns.port);
    const message = new RegExp(`^Pod ${name} answers 127.96.0.99 for edge-1, and not ${TUNNEL_IP}.$`);
    await expectFixWorks(world, await expectFailure(world, 'dns-answers', message));
  });

  test('the Service leads to a port on which nothing listens', async ({ world }) => {
    await world.edit(`${SERVICES}/tunnel-dns`, ({ spec }) => Object.assign(spec.ports[0], { targetPort: 5353 }));
    await expectFailure(world, 'dns-answers', /does not answer for cloud-1: .*5353: connect: connection refused/);
  });

  test.for([
    ['unable to do port forwarding: socat not found', 'skip', /was not asked.*socat not found/],
    ['exit status 1: socat[7] E connect(5, AF=2 127.0.0.1:1053, 16): Connection refused', 'fail', /connection refused/],
  ])('the container runtime says: %s', async ([fault, status, message], { world }) => {
    world.cloudKubelet.runtimeFault = fault;
    expect((await world.doctor()).of('dns-answers')).toMatchObject({ status, message: expect.stringMatching(message) });
  });

  test("the replicas of another profile's install are left alone", async ({ world }) => {
    const { spec } = await world.cluster.get(`${DEPLOYMENTS}/${OURS}`);
    const labels = { ...spec.selector.matchLabels, 'app.kubernetes.io/instance': 'raven' };
    spec.selector.matchLabels = spec.template.metadata.labels = labels;
    spec.template.spec.containers[0].args.push('--profile=raven');
    await world.cluster.post(DEPLOYMENTS, { metadata: { name: 'raven-dns', labels }, spec });
    await world.startPod(pod('raven-dns', 'cloud-1', {}, labels));
    world.routes.set('raven-dns', world.staleDns.port);
    const report = await world.doctor('--profile=yurt-tunnel');
    expect(report.withStatus('pass')).toEqual(report.checks);
  });

  test('no replica is ready', async ({ world }) => {
    for (const { metadata } of await world.podsOf(OURS)) {
      await world.cluster.patch(`${PODS}/${metadata.name}/status`, {
        status: { conditions: [{ type: 'Ready', status: 'False' }] },
      });
    }
    await expectFailure(world, 'dns-answers', /no ready DNS replica/);
  });

  test('--dns-server is asked in place of the replicas', async ({ world }) => {
    const [good, stale, closed] = [world.dns.port, world.staleDns.port, await freePort()].map(
      (port) => `--dns-server=127.0.0.1:${port}`,
    );
    expect((await world.doctor(good)).of('dns-answers').message).toBe('1 DNS server answered as planned for 4 names.');
    await expectFailure(
      world,
      'dns-answers',
      /answers NXDOMAIN for edge-2.*\(and 1 more\)/,
      good,
      stale,
      closed,
      '--node=edge-2',
    );
  });

  test('more names than CoreDNS answers on one connection', async ({ world }) => {
    const offline = (node) => ({
      ...node,
      status: { ...node.status, conditions: [{ type: 'Ready', status: 'Unknown' }] },
    });
    await Promise.all(
      Array.from({ length: 150 }, (_, index) => world.cluster.create(offline(edgeNode(`many-${index}`)))),
    );
    const report = await world.doctor();
    expect(report.of('dns-answers').message).toMatch(/^2 DNS servers answered as planned for 12\d of 154 names/);
    expect(report.of('kubelet-reach').status).toBe('pass');
  });
});

describe('apiserver-flags', () => {
  const internalFirst = ['--kubelet-preferred-address-types', 'InternalIP,Hostname'];

  test.for([
    ['Hostname is not first', internalFirst, /"InternalIP" before Hostname/],
    ['a kubelet CA is set', ['--kubelet-certificate-authority=/ca.crt'], /refuses the tunnel's certificate/],
  ])('%s', async ([, flags, message], { world }) => {
    await world.replaceApiServer(apiServerPod({ flags }));
    await expectSetupWorks(world, apiServerPod({ flags }), await expectFailure(world, 'apiserver-flags', message));
  });

  test('a kubelet CA that setup was told to keep is judged by a call through the tunnel', async ({ world }) => {
    const object = apiServerPod({ flags: ['--kubelet-certificate-authority=/ca.crt'] });
    await world.replaceApiServer(object);
    const { id, fix } = await expectFailure(world, 'apiserver-flags', /refuses the tunnel's certificate/);
    await expectSetupWorks(world, object, { id, fix: fix.replace('--kubelet-ca=remove', '--kubelet-ca=keep') });
    world.tunnel.answer = 503;
    expect((await world.doctor()).of(id).status).toBe('skip');
  });

  test('under Raven, a stock kube-apiserver is at fault only while the proxy is on', async ({ world }) => {
    await world.replaceApiServer(apiServerPod({ flags: internalFirst, dnsPolicy: undefined, dnsConfig: undefined }));
    const statuses = async () => {
      const report = await world.doctor('--profile=raven');
      return ['apiserver-flags', 'apiserver-resolver'].map((id) => report.of(id).status);
    };
    expect(await statuses()).toEqual(['skip', 'skip']);
    await world.cluster.create(configMap('raven-cfg', { 'enable-l7-proxy': 'true' }));
    expect(await statuses()).toEqual(['fail', 'fail']);
  });

  test('iptables mode on the same host makes it a warning', async ({ world }) => {
    await world.replaceApiServer(apiServerPod({ flags: internalFirst, host: 'cloud-1' }));
    await expectWarning(world, 'apiserver-flags', /only while the tunnel server runs on that host/);
  });
});

describe('apiserver-resolver', () => {
  test("its pod uses the host's resolver, and the tunnel server is on another host", async ({ world }) => {
    const object = apiServerPod({ dnsPolicy: undefined, dnsConfig: undefined });
    await world.replaceApiServer(object);
    world.routes.set('kube-apiserver', world.staleDns.port);
    const message = /host's resolver first.*iptables mode does not help, since the tunnel server is on cloud-1/;
    const failure = await expectFailure(world, 'apiserver-resolver', message);
    world.routes.clear();
    await expectSetupWorks(world, object, failure);
  });

  test('our DNS is only its second nameserver', async ({ world }) => {
    await world.replaceApiServer(apiServerPod({ dnsConfig: { nameservers: ['127.0.0.2', DNS_IP] } }));
    await expectFailure(world, 'apiserver-resolver', /asks 127\.0\.0\.2 first/);
  });

  test('its hostAliases shadow a node', async ({ world }) => {
    await world.replaceApiServer(apiServerPod({ hostAliases: [{ ip: TUNNEL_IP, hostnames: ['etcd', 'cloud-1'] }] }));
    await expectFailure(world, 'apiserver-resolver', /hostAliases .* give cloud-1 the address 127\.96\.0\.10/);
  });
});

describe('kubelet-reach', () => {
  test('DNS: kube-apiserver asks a server that lacks the name', async ({ world }) => {
    world.routes.set('kube-apiserver', world.staleDns.port);
    await expectFailure(world, 'kubelet-reach', /edge-2: DNS fails \(lookup Shop-2.*no such host\)/, '--node=edge-2');
  });

  test('DNS: its nameserver never answers', async ({ world }) => {
    const silent = createServer((socket) => socket.on('error', () => {})).listen(0, '127.0.0.1');
    onTestFinished(() => void silent.close());
    await once(silent, 'listening');
    world.routes.set('kube-apiserver', silent.address().port);
    const report = await world.doctor();
    expect(report.withStatus('fail')).toMatchObject([
      {
        id: 'kubelet-reach',
        message: expect.stringMatching(/DNS fails \(lookup edge-1.*timeout/),
        fix: expect.stringContaining(`reach our DNS at ${DNS_IP}`),
      },
    ]);
    expect(report.of('dns-answers')).toMatchObject({
      status: 'skip',
      message: expect.stringContaining('kube-apiserver did not reach the kubelet of its node'),
    });
  });

  test("DNS: kube-apiserver's /etc/hosts names a node", async ({ world }) => {
    await world.cluster.create(edgeNode('listed'));
    await world.startPod(pod('agent-3', 'listed'));
    writeFileSync(world.rig.hostsFile, '127.0.0.1 localhost\n127.168.1.2 listed\n');
    onTestFinished(() => writeFileSync(world.rig.hostsFile, '127.0.0.1 localhost\n'));
    // Go reads the file again after five seconds.
    await expect.poll(() => world.cluster.get(`${PODS}/agent-3/log`).catch(String)).toContain('127.168.1.2');
    await expectFailure(
      world,
      'kubelet-reach',
      /resolves listed to 127\.168\.1\.2 and not 127\.96\.0\.10, so \/etc\/hosts/,
    );
  });

  test('refused by the tunnel', async ({ world }) => {
    await world.cluster.delete(SERVICE);
    await world.cluster.create(tunnelService({ clusterIP: '127.96.0.11' }));
    await expect.poll(() => world.dns.lookup('edge-1')).toEqual(['127.96.0.11']);
    await expectFailure(world, 'kubelet-reach', /edge-1: the connection is refused .*\(and 1 more\)/);
  });

  test("refused by a cloud node's kubelet", async ({ world }) => {
    await world.cluster.create(cloudNode('cloud-2', '127.1.0.2'));
    await world.startPod(pod('proxy-2', 'cloud-2'));
    expect((await expectFailure(world, 'kubelet-reach', /cloud-2: the connection is refused/)).fix).toContain(
      'kubelet of cloud-2',
    );
  });

  test.for([
    ['nothing', /edge-1: timeout/],
    [503, /edge-1: the tunnel has no connection to it/],
    [404, /edge-1: a kubelet answers that does not know the node's pod/],
    [403, /edge-1: its kubelet does not authorize the user of the tunnel server's client certificate/],
  ])('the tunnel answers %s', async ([answer, message], { world }) => {
    world.tunnel.answer = answer;
    await expectFailure(world, 'kubelet-reach', message);
  });
});

describe('agent-address', () => {
  const withoutFlag = (world: World) =>
    world.edit(`${DAEMON_SETS}/yurt-tunnel-agent`, ({ spec }) => delete spec.template.spec.containers[0].args);

  test("a NodePort, on a cloud node's private address", async ({ world }) => {
    await withoutFlag(world);
    const { fix } = await expectWarning(
      world,
      'agent-address',
      /dial 127\.1\.0\.1:31008, the InternalIP of cloud-1, which an isolated/,
    );
    expect(fix).toMatch(/--tunnelserver-addr=PUBLIC_IP:31008, write nodePort: 31008/);
  });

  test('a ClusterIP, with and without the annotation', async ({ world }) => {
    await withoutFlag(world);
    const path = `${SERVICES}/x-tunnel-server-svc`;
    await world.cluster.delete(path);
    await world.cluster.create(agentService({ type: 'ClusterIP', ports: [{ name: 'tcp', port: 10262 }] }));
    await expectWarning(world, 'agent-address', /:10262, a ClusterIP/);
    await world.cluster.patch(path, {
      metadata: { annotations: { 'x-tunnel-server-external-addr': '192.0.2.7:10262' } },
    });
    expect((await world.doctor()).of('agent-address')).toMatchObject({
      status: 'pass',
      message: expect.stringContaining('192.0.2.7:10262'),
    });
  });

  test('a load balancer, pending and ready', async ({ world }) => {
    await withoutFlag(world);
    const path = `${SERVICES}/x-tunnel-server-svc`;
    await world.cluster.patch(path, { spec: { type: 'LoadBalancer' } });
    await expectWarning(world, 'agent-address', /find no address to dial/);
    await world.cluster.patch(`${path}/status`, { status: { loadBalancer: { ingress: [{ ip: '192.0.2.8' }] } } });
    expect((await world.doctor()).of('agent-address').message).toBe(
      "Tunnel agents dial 192.0.2.8:10262, the load balancer's address.",
    );
  });
});
