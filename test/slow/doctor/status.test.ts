// What status does not call well, and what --wait waits for.
import { describe, expect, onTestFinished } from 'vitest';
import { readHostResolverManifests } from '../../support/chart.ts';
import { CONFIG_MAPS, LEASE, NODES, OUTPUT, PODS } from '../../support/cluster.ts';
import { bareEnv, runProgram } from '../../support/controller.ts';
import { DEPLOYMENTS } from '../../support/doctor/deployments.ts';
import { HOST_RESOLVER_IP } from '../../support/doctor/isolated-rig.ts';
import { apiServerPod, OURS, pod, TUNNEL_SERVER } from '../../support/doctor/objects.ts';
import { moveToRaven } from '../../support/doctor/raven.ts';
import { DAEMON_SETS } from '../../support/doctor/stage.ts';
import { statusOf } from '../../support/doctor/status.ts';
import { test, type World } from '../../support/doctor/world.ts';
import { agentReport, cloudNode, configMap, controlPlane, edgeNode } from '../../support/objects.ts';
import { PROGRAM } from '../../support/paths.ts';
import { startProcess } from '../../support/process.ts';
import { reset, status } from '../../support/servers/faults.ts';
import { startProxy } from '../../support/servers/proxy.ts';

const UNWIRED = { flags: ['--kubelet-preferred-address-types=InternalIP'], dnsPolicy: 'Default', dnsConfig: undefined };

async function restartApiServer(world: World, spec: object) {
  await world.replaceApiServer(undefined);
  await world.startPod(apiServerPod(spec));
}

async function proxyFor(world: World) {
  const proxy = await startProxy(world.rig);
  onTestFinished(() => proxy.stop());
  return proxy;
}

describe('all is not well', () => {
  test('while the tunnel server is scaled to 0', async ({ world }) => {
    await world.scale(TUNNEL_SERVER, 0);
    expect(await statusOf(world)).toMatchObject({ causes: ['fail tunnel-server-down'], tunnel: { readyServers: 0 } });
  });

  test('while kube-apiserver asks a nameserver that is not ours', async ({ world }) => {
    await restartApiServer(world, { dnsConfig: { nameservers: ['127.96.0.99'] } });
    expect(await statusOf(world)).toMatchObject({
      causes: ['fail wrong-nameserver'],
      hosts: [{ wiring: 'unwired', nameserver: '127.96.0.99', resolver: 'other' }],
    });
  });

  test("while only the tunnel's iptables mode covers for the wiring", async ({ world }) => {
    await restartApiServer(world, { ...UNWIRED, host: 'cloud-1' });
    expect((await statusOf(world)).causes).toEqual(['fail hostname-not-first', 'fail wrong-nameserver']);
  });

  test('while the wiring cannot be seen', async ({ world }) => {
    await world.join(controlPlane(cloudNode('cp-2', '127.1.0.2')));
    expect(await statusOf(world)).toMatchObject({
      causes: ['fail wiring-unknown'],
      hosts: [{ node: 'cp-2', wiring: 'unknown' }, { wiring: 'wired' }],
    });
    await world.cluster.deleteNode('cp-2');
    await world.replaceApiServer(undefined);
    expect(await statusOf(world)).toMatchObject({
      causes: ['warn wiring-unknown'],
      hosts: [],
      problems: [{ fix: expect.stringContaining(`doctor --kubeconfig=${world.rig.kubeconfig}`) }],
    });
  });

  test('while the pods are those from before an upgrade, or one is not ready', async ({ world }) => {
    await world.editContainer(OURS, ({ args }) => args.push('--log-level=debug'));
    expect((await statusOf(world)).causes).toEqual(['fail rollout-unfinished']);
    await world.sync();
    await world.cluster.patch(`${DEPLOYMENTS}/${OURS}/status`, { status: { replicas: 3 } });
    expect((await statusOf(world)).causes).toEqual(['fail rollout-unfinished']);
    await world.sync();
    const [{ metadata }] = await world.podsOf(OURS);
    const conditions = [{ type: 'Ready', status: 'False' }];
    await world.cluster.patch(`${PODS}/${metadata.name}/status`, { status: { conditions } });
    expect((await statusOf(world)).causes).toEqual(['fail pod-down']);
  });

  test('while the controller hangs, though its pods look ready', async ({ world }) => {
    await world.controller().stop();
    await world.cluster.patch(OUTPUT, { data: { 'tunnel-nodes': '127.96.0.99\tedge-1' } });
    await expect.poll(async () => (await statusOf(world)).causes).toEqual(['fail no-leader', 'fail records-stale']);
    const { stdout } = await runProgram(['status', 'edge-1', `--kubeconfig=${world.rig.kubeconfig}`]);
    expect(stdout).toMatch(/^edge-1: 127.96.0.10 .*\n.*\n  The ConfigMap still has 127.96.0.99.\n/);
  });

  test('while a node has a refused Hostname, unless it is offline', async ({ world }) => {
    await world.join(edgeNode('edge-3', '127.168.1.3', ['Hostname', '\u001b[2J\u009bkiosk\n']));
    for (const output of ['text', 'json']) {
      const shown = await runProgram([
        'status',
        'edge-3',
        `--output=${output}`,
        `--kubeconfig=${world.rig.kubeconfig}`,
      ]);
      expect(shown).toMatchObject({ status: 1, stdout: expect.stringContaining('\\u009bkiosk') });
      expect(shown.stdout.replaceAll('\n', '')).not.toMatch(/\p{C}/u);
    }
    await world.cluster.patch(`${NODES}/edge-3/status`, {
      status: { conditions: [{ type: 'Ready', status: 'False' }] },
    });
    expect(await statusOf(world)).toMatchObject({ healthy: true, causes: ['warn hostname-not-published'] });
  });
});

test('records that wait for a new leader are not out of date once it leads', async ({ world }) => {
  const proxy = await proxyFor(world);
  await world.scale(OURS, 0);
  const spec = { holderIdentity: 'uninstalled', leaseDurationSeconds: 90, renewTime: '2020-01-01T00:00:00.000000Z' };
  await world.cluster.patch(`${LEASE}?fieldManager=${OURS}`, { spec });
  await world.cluster.create(edgeNode('edge-3'));
  await world.scale(OURS, 2);
  const report = statusOf({ rig: proxy });
  await expect.poll(() => proxy.calls({ resource: 'leases' }).length).toBeGreaterThan(12);
  await world.cluster.patch(LEASE, { spec: { holderIdentity: '' } });
  expect((await report).causes).toEqual([]);
});

test('what cannot be read or found is an error', async ({ world }) => {
  const proxy = await proxyFor(world);
  const errorOf = async (...args: string[]) => {
    const result = await runProgram(['status', `--kubeconfig=${proxy.kubeconfig}`, ...args]);
    expect(result).toMatchObject({ status: 2, stdout: '' });
    return result.stderr;
  };
  expect(await errorOf('edge-1', 'edge-9')).toBe('error: the cluster has no node "edge-9".\n');
  expect(await errorOf('edge-1', '--selector=a=b')).toContain('not both');
  expect(await errorOf('edge-1', '--token', 'secret')).toMatch(/unknown flag "--token". See --help.\n$/);
  for (const resource of ['pods', 'leases', 'endpointslices']) {
    const rule = proxy.inject({ resource }, status(403));
    expect(await errorOf()).toMatch(new RegExp(`^error: cannot .*${resource}.*403`));
    rule.remove();
  }
});

describe('plan', () => {
  test('goes on with the defaults for a user who may not read Deployments', async ({ world }) => {
    const proxy = await proxyFor(world);
    proxy.inject({ resource: 'deployments' }, status(403));
    expect(await runProgram(['plan', `--kubeconfig=${proxy.kubeconfig}`])).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/^note: The controller's settings are not used: .* list deployments/),
    });
  });

  test("takes the cluster's tunnel where nothing is installed, and so does status", async ({ world }) => {
    await moveToRaven(world);
    await world.cluster.delete(`${DEPLOYMENTS}/${OURS}`);
    const { stdout, stderr } = await runProgram(['plan', `--kubeconfig=${world.rig.kubeconfig}`]);
    expect(stderr).toBe('note: Using --profile=raven, since the cluster runs that tunnel.\n');
    expect(stdout).toMatch(/^Records in ConfigMap kube-system\/edge-tunnel-nodes: /);
    expect(stdout).not.toContain('x-tunnel-server');
    expect((await statusOf(world)).tunnel.profile).toBe('raven');
  });
});

describe('--wait', () => {
  function startWaiting(kubeconfig: string) {
    const args = [PROGRAM, 'status', '--wait', `--kubeconfig=${kubeconfig}`];
    const child = startProcess(process.execPath, args, { env: bareEnv() });
    onTestFinished(async () => {
      await child.stop();
    });
    let read = 0;
    /** It says this next, and still waits. */
    async function says(text: string) {
      await expect.poll(() => child.output().slice(read)).toContain(text);
      read = child.output().length;
      expect(child.running()).toBe(true);
    }
    return { says, ended: () => child.exited };
  }

  test('says what it waits for, and gives the fix only at its timeout', async ({ world }) => {
    await restartApiServer(world, UNWIRED);
    // Long enough for several looks, also on a busy machine.
    const result = await runProgram(['status', '--wait', '--timeout=8', `--kubeconfig=${world.rig.kubeconfig}`]);
    expect(result.status).toBe(1);
    expect(result.stdout).toMatch(/setup apiserver [^]*--nameserver[\s\\]+127.96.0.53/);
    expect(result.stderr).toMatch(/Waiting, because:\n  .*InternalIP/);
    expect(result.stderr).not.toContain('Fix');
    expect(result.stderr.match(/Waiting/g)).toHaveLength(1);
  });

  test('ends only when every host is wired and its kube-apiserver is back', async ({ world }) => {
    const { cluster } = world;
    const proxy = await proxyFor(world);
    const report = (node: string, state: string, message = '', mode = 'auto') => {
      const text = agentReport({ mode, state, message });
      return cluster.patch(`${CONFIG_MAPS}/wiring`, { data: { [node]: text } });
    };
    const mirrorOf = (host: string, spec: object = { dnsConfig: { nameservers: [HOST_RESOLVER_IP] } }) => {
      const mirror = apiServerPod({ host, ...spec });
      return { ...mirror, metadata: { ...mirror.metadata, name: `kube-apiserver-${host}` } };
    };
    await world.replaceApiServer(undefined);
    const resolver = readHostResolverManifests();
    await cluster.create(...resolver.objects.filter(({ kind }) => ['ConfigMap', 'DaemonSet'].includes(kind)));
    for (const host of ['cp-1', 'cp-2']) {
      await world.join(controlPlane(cloudNode(host, `127.2.0.${host.at(-1)}`)));
      await world.startPod(mirrorOf(host, UNWIRED));
      await world.startPod(pod(`resolver-${host}`, host, {}, resolver.hostPod.metadata.labels));
      await world.startPod(pod(`writer-${host}`, host, {}, resolver.writerPod.metadata.labels));
    }
    await world.editContainer(OURS, ({ args }) => args.push('--wiring-configmap=wiring'));
    await world.sync();

    const { says, ended } = startWaiting(proxy.kubeconfig);
    await says('cp-2: No agent has reported');
    const counts = { observedGeneration: 1, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberReady: 2 };
    for (const { metadata } of (await cluster.get(DAEMON_SETS)).items)
      await cluster.patch(`${DAEMON_SETS}/${metadata.name}/status`, { status: counts });
    await cluster.create(configMap('wiring'));
    await report('cp-1', 'restored', 'The old files are back.');
    await says('cp-1: The old files are back.');
    const { problems, hosts } = await statusOf(world);
    expect(hosts.map(({ wiring }) => wiring)).toEqual(['restored', 'waiting']);
    expect(JSON.stringify(problems)).not.toContain('setup apiserver');

    for (const [fault, text] of [
      [reset, 'The API server does not answer'],
      [status(403), 'HTTP 403'],
    ] as const) {
      proxy.clearFaults();
      proxy.inject({}, fault);
      await says(text);
    }
    for (const host of ['cp-1', 'cp-2']) {
      await report(host, 'wired');
      proxy.clearFaults();
      await says(`${host}: the pod of kube-apiserver does not show`);
      await cluster.delete(`${PODS}/kube-apiserver-${host}?gracePeriodSeconds=0`);
      expect((await statusOf(world)).hosts).toContainEqual(expect.objectContaining({ node: host, wiring: 'waiting' }));
      await cluster.create(mirrorOf(host));
      expect((await statusOf(world)).hosts).toContainEqual(expect.objectContaining({ node: host, wiring: 'waiting' }));
      const conditions = [{ type: 'Ready', status: 'True' }];
      await cluster.patch(`${PODS}/kube-apiserver-${host}/status`, { status: { conditions } });
    }
    expect(await ended()).toBe(0);

    // After an undo, it waits for the pod too.
    const undoRecord = (text: string | null) =>
      cluster.patch(`${PODS}/kube-apiserver-cp-1`, {
        metadata: { annotations: { 'tunnel-dns-controller/undo': text } },
      });
    await undoRecord('{}');
    await report('cp-1', 'unwired', '', 'undo');
    expect(await statusOf(world)).toMatchObject({ healthy: false, causes: ['fail wiring-waiting'] });
    await undoRecord(null);
    expect(await statusOf(world)).toMatchObject({
      healthy: true,
      causes: ['warn wiring-stopped'],
      problems: [{ fix: expect.stringContaining('When every host is unwired') }],
    });
    await report('cp-1', 'wired');

    await cluster.delete(`${PODS}/resolver-cp-2?gracePeriodSeconds=0`);
    expect(await statusOf(world)).toMatchObject({
      causes: ['fail host-resolver-down'],
      hosts: [{ resolver: 'ready' }, { wiring: 'wired', resolver: 'down' }],
    });
  });
});
