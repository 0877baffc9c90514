// The second half of the chain, from DNS to a kubelet. Each test breaks a working set-up in one way.

import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { PODS, SERVICES } from '../../support/cluster.ts';
import { DEPLOYMENTS } from '../../support/doctor/deployments.ts';
import { expectFailure, expectFixWorks, expectPass } from '../../support/doctor/expectations.ts';
import { DNS_IP } from '../../support/doctor/isolated-rig.ts';
import { apiServerPod, clusterDns, OURS, pod } from '../../support/doctor/objects.ts';
import { test, type World } from '../../support/doctor/world.ts';
import { cloudNode, edgeNode, TUNNEL_IP } from '../../support/objects.ts';
import { freePort, scratch } from '../../support/process.ts';
import { lookup, startCoreDns } from '../../support/servers/coredns.ts';

const editOurPod = (world: World, change: (spec) => void) =>
  world.edit(`${DEPLOYMENTS}/${OURS}`, ({ spec }) => change(spec.template.spec));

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
    await world.paste((await expectFailure(world, 'dns-config records-not-served')).fix);
    await world.replaceApiServer(apiServerPod({ dnsPolicy: 'ClusterFirstWithHostNet', dnsConfig: undefined }));
    const report = await world.doctor();
    expect(report.withStatus('pass')).toEqual(report.checks);
    expect(report.of('dns-config').message).toContain('kube-system/coredns');
  });
});

describe('dns-answers', () => {
  test('one replica of two is stale', async ({ world }) => {
    const { name } = (await world.podsOf(OURS))[1].metadata;
    world.routes.set(name, world.staleDns.port);
    const failure = await expectFailure(world, 'dns-answers dns-wrong-answer');
    expect(failure.message).toContain(`Pod ${name} answers 127.96.0.99 for edge-1, and not ${TUNNEL_IP}.`);
    await expectFixWorks(world, failure);
  });

  test('a server with IPv6 turned off is right for a node with both families', async ({ world }) => {
    const server = await startCoreDns(
      (port) => `.:${port} {\n bind 127.0.0.1\n rewrite stop type AAAA A\n hosts ${world.hostsFile}\n}`,
    );
    onTestFinished(() => server.stop());
    await world.cluster.create(cloudNode('both', '127.1.0.2', '2001:db8::2'));
    await expect.poll(() => lookup(server.port, 'both')).toEqual(['127.1.0.2']);
    await expect.poll(() => world.dns.lookup('both', 'AAAA')).toEqual(['2001:db8::2']);
    const report = await world.doctor(`--dns-server=127.0.0.1:${server.port}`);
    expect(report.of('dns-answers')).toMatchObject({ status: 'pass' });
  });

  test('the Service leads to a port on which nothing listens', async ({ world }) => {
    await world.edit(`${SERVICES}/tunnel-dns`, ({ spec }) => Object.assign(spec.ports[0], { targetPort: 5353 }));
    await expectFailure(world, 'dns-answers dns-no-answer');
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

  test('--dns-server is asked in place of the replicas', async ({ world }) => {
    const [good, stale, closed] = [world.dns.port, world.staleDns.port, await freePort()].map(
      (port) => `--dns-server=127.0.0.1:${port}`,
    );
    expect((await world.doctor(good)).of('dns-answers').message).toBe(
      '1 DNS server answered as planned for 4 of 4 names.',
    );
    await expectFailure(world, 'dns-answers dns-wrong-answer', good, stale, closed, '--node=edge-2');
  });

  test('more names than CoreDNS answers on one connection', async ({ world }) => {
    const offline = (node) => ({
      ...node,
      status: { ...node.status, conditions: [{ type: 'Ready', status: 'Unknown' }] },
    });
    await Promise.all(
      Array.from({ length: 149 }, (_, index) => world.cluster.create(offline(edgeNode(`many-${index}`)))),
    );
    await world.join(offline(edgeNode('last')));
    const report = await world.doctor();
    expect(report.of('dns-answers').message).toMatch(/^2 DNS servers answered as planned for 12\d of 154 names/);
    expect(report.of('kubelet-reach').status).toBe('pass');
  });
});

describe('apiserver-flags', () => {
  test('a kubelet CA is removed, or kept and then judged by a call through the tunnel', async ({ world }) => {
    const object = apiServerPod({ flags: ['--kubelet-certificate-authority=/ca.crt'] });
    await world.replaceApiServer(object);
    const { id, fix } = await expectFailure(world, 'apiserver-flags kubelet-ca');
    await expectSetupWorks(world, object, { id, fix });
    await expectSetupWorks(world, object, { id, fix: fix.replace('--kubelet-ca=remove', '--kubelet-ca=keep') });
    world.tunnel.answer = 503;
    expect((await world.doctor()).of(id).status).toBe('skip');
  });
});

describe('apiserver-resolver', () => {
  test("its pod uses the host's resolver", async ({ world }) => {
    const object = apiServerPod({ dnsPolicy: undefined, dnsConfig: undefined });
    await world.replaceApiServer(object);
    world.routes.set('kube-apiserver', world.staleDns.port);
    const failure = await expectFailure(world, 'apiserver-resolver wrong-nameserver');
    world.routes.clear();
    await expectSetupWorks(world, object, failure);
  });
});

describe('kubelet-reach', () => {
  test('DNS: its nameserver never answers', async ({ world }) => {
    const silent = createServer((socket) => socket.on('error', () => {})).listen(0, '127.0.0.1');
    onTestFinished(() => void silent.close());
    await once(silent, 'listening');
    world.routes.set('kube-apiserver', silent.address().port);
    const report = await world.doctor();
    expect(report.withStatus('fail')).toMatchObject([
      {
        id: 'kubelet-reach',
        cause: 'lookup-fails',
        message: expect.stringMatching(/lookup edge-1.*timeout/),
        fix: expect.stringContaining(`reach our DNS at ${DNS_IP}`),
      },
    ]);
    expect(report.of('dns-answers')).toMatchObject({
      status: 'skip',
      message: expect.stringContaining('was not asked (no answer within 5 s)'),
    });
  });

  test("DNS: kube-apiserver's /etc/hosts names a node", async ({ world }) => {
    await world.join(edgeNode('listed'));
    writeFileSync(world.rig.hostsFile, '127.0.0.1 localhost\n127.168.1.2 listed\n');
    onTestFinished(() => writeFileSync(world.rig.hostsFile, '127.0.0.1 localhost\n'));
    // Go reads the file again after five seconds.
    await expect.poll(() => world.cluster.get(`${PODS}/agent-listed/log`).catch(String)).toContain('127.168.1.2');
    await expectFailure(world, 'kubelet-reach hosts-entry');
  });
});
