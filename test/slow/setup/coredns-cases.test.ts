import { describe, expect } from 'vitest';
import { CONFIG_MAPS, OUTPUT, PODS } from '../../support/cluster.ts';
import { bareEnv } from '../../support/controller.ts';
import { cloudNode, configMap, edgeHosts, edgeNode } from '../../support/objects.ts';
import { PROGRAM } from '../../support/paths.ts';
import { startProcess } from '../../support/process.ts';
import { lostReply, status } from '../../support/servers/faults.ts';
import { isWrite } from '../../support/servers/proxy.ts';
import { test } from '../../support/test.ts';
import {
  APPS,
  addPod,
  install,
  isRestart,
  LABELS,
  POD_SPEC,
  READY,
  setup,
  workload,
} from '../../support/wiring/cluster-dns.ts';
import { KUBEADM_COREFILE, nodeLocalDns } from '../../support/wiring/corefiles.ts';

test("keeps others' edits, through conflicts and lost replies", async ({ cluster, proxy }) => {
  const { path, state, original } = await install(cluster);
  const Corefile = KUBEADM_COREFILE.replace('cache 30', 'cache 9');
  const editFirst = async ({ forward }) => {
    await cluster.patch(`${CONFIG_MAPS}/coredns`, { data: { Corefile } });
    await forward();
  };
  proxy.inject({ verb: 'patch', resource: 'configmaps' }, editFirst, 1);
  proxy.inject({ verb: 'patch', resource: 'deployments' }, lostReply, 1);
  proxy.inject({ verb: 'list', resource: 'pods' }, ({ forward }) => forward(), 1);
  proxy.inject({ verb: 'list', resource: 'pods' }, status(503), 2);
  expect(await setup(proxy.kubeconfig)).toMatchObject({ status: 0 });
  await cluster.patch(path, { spec: { minReadySeconds: 3 } });
  await setup(proxy.kubeconfig, '--undo');
  expect(await state()).toEqual({ spec: { ...original.spec, minReadySeconds: 3 }, corefile: Corefile });
});

describe('reverts', () => {
  test.for([
    ['the mount', (template) => template.spec.volumes.length > 1],
    ['the Corefile', isRestart],
  ])('a rollout of %s that stalls', async ([, stalls], { cluster, rig }) => {
    const { state, original } = await install(cluster, { stalls });
    const { status, stderr } = await setup(rig.kubeconfig, '--timeout=3s');
    expect([status, stderr]).toEqual([2, expect.stringMatching(/no progress in 3 s.*\nAll changes were reverted/)]);
    expect(await state()).toEqual(original);
  });

  test('when it may not write the Corefile', async ({ cluster, proxy }) => {
    const { state, original } = await install(cluster);
    proxy.inject({ verb: 'patch', resource: 'configmaps' }, status(403));
    expect(await setup(proxy.kubeconfig)).toMatchObject({ status: 2, stderr: expect.stringContaining('Grant the') });
    expect(await state()).toEqual(original);
  });

  test('on Ctrl-C', async ({ cluster, rig }) => {
    const { state, original, rollouts } = await install(cluster, { stalls: isRestart });
    const args = [PROGRAM, 'setup', 'coredns', `--kubeconfig=${rig.kubeconfig}`];
    const child = startProcess(process.execPath, args, { env: bareEnv() });
    await expect.poll(() => rollouts.length).toBe(3);
    expect(await child.stop('SIGINT')).toBe(2);
    expect(await state()).toEqual(original);
  });
});

test.for([
  [{ spec: { paused: true } }, /paused.*by hand.*hosts \/etc\/tunnel-dns/s],
  [{ spec: { replicas: 0 } }, 'Scale it up'],
  [{ kind: 'DaemonSet', spec: { updateStrategy: { type: 'OnDelete' } } }, 'OnDelete'],
  [{ stalls: () => true }, 'Nothing was changed'],
])('refuses a CoreDNS that cannot test the change: %j', async ([options, message], { cluster, proxy }) => {
  await install(cluster, options);
  const result = await setup(proxy.kubeconfig, '--timeout=1s');
  expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  expect(proxy.calls(isWrite)).toEqual([]);
});

test.for([
  ['Deployment', 'strategy', 0, false],
  ['Deployment', 'strategy', 1, true],
  ['DaemonSet', 'updateStrategy', 1, false],
  ['DaemonSet', 'updateStrategy', 2, true],
  ['DaemonSet', 'updateStrategy', '100%', true],
])(
  'warns where all pods may stop at once: %s %s %s',
  async ([kind, field, maxUnavailable, warns], { cluster, rig }) => {
    const { path } = await install(cluster, { kind, spec: { [field]: { rollingUpdate: { maxUnavailable } } } });
    await expect.poll(async () => (await cluster.get(path)).status.observedGeneration).toBe(1);
    const { status, stderr } = await setup(rig.kubeconfig, '--dry-run');
    expect([status, stderr.includes('cluster DNS pauses')]).toEqual([0, warns]);
  },
);

test('a CoreDNS that was wired by hand is left alone', async ({ cluster, rig }) => {
  const spec = structuredClone(POD_SPEC);
  spec.volumes.push({ name: 'hosts', configMap: { name: 'yurt-tunnel-nodes' } });
  spec.containers[0].volumeMounts.push({ name: 'hosts', mountPath: '/etc/edge' });
  await install(cluster, { spec: { template: { metadata: { labels: LABELS }, spec } } });
  const Corefile = KUBEADM_COREFILE.replace('loop', 'hosts /etc/edge/tunnel-nodes');
  await cluster.patch(`${CONFIG_MAPS}/coredns`, { data: { Corefile } });
  expect((await setup(rig.kubeconfig)).stdout).toContain('Nothing to change');
});

test('a run that was killed before its restart is finished by the next', async ({ cluster, rig }) => {
  const { path, state } = await install(cluster);
  await setup(rig.kubeconfig);
  await cluster.patch(path, { spec: { template: { metadata: { annotations: null } } } });
  expect(await setup(rig.kubeconfig)).toMatchObject({ status: 0 });
  expect(isRestart((await state()).spec.template)).toBe(true);
});

test('a run that was killed during its restart is not called done until the pods are up', async ({
  cluster,
  proxy,
}) => {
  const { path, rollouts } = await install(cluster, { stalls: isRestart });
  const args = [PROGRAM, 'setup', 'coredns', `--kubeconfig=${proxy.kubeconfig}`];
  const child = startProcess(process.execPath, args, { env: bareEnv() });
  await expect.poll(() => rollouts.length).toBe(3);
  await child.stop('SIGKILL');

  proxy.forgetCalls();
  const stderr = expect.stringMatching(/not healthy: the rollout made no progress.*setup coredns --undo/s);
  expect(await setup(proxy.kubeconfig, '--timeout=1s')).toMatchObject({ status: 2, stderr });
  expect(await setup(proxy.kubeconfig, '--dry-run')).toMatchObject({ status: 0 });
  await cluster.patch(`${path}/status`, { status: { replicas: 1 } });
  expect(await setup(proxy.kubeconfig)).toMatchObject({ status: 0, stdout: expect.stringContaining('Nothing to') });
  expect(proxy.calls(isWrite)).toEqual([]);
});

test('asks which of several workloads is meant', async ({ cluster, rig }) => {
  await install(cluster);
  await cluster.create(workload('DaemonSet', 'other'));
  expect((await setup(rig.kubeconfig)).stderr).toContain('one of deployment/coredns, daemonset/other');
  expect((await setup(rig.kubeconfig, '--workload=ds/other', '--dry-run')).stdout).toContain('+++ daemonset/other');
});

describe('chooses', () => {
  const chosen = async (rig, ...args) =>
    /^\+\+\+ (\S+) spec/m.exec((await setup(rig.kubeconfig, '--dry-run', ...args)).stdout)?.[1];

  test('the DaemonSet beside a Deployment at zero', async ({ cluster, rig }) => {
    await install(cluster, { kind: 'DaemonSet' });
    await cluster.create(workload('Deployment', 'coredns', { replicas: 0 }));
    expect(await setup(rig.kubeconfig)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('Done: daemonset/coredns'),
    });
    expect(await chosen(rig, '--undo')).toBe('daemonset/coredns');
  });

  test('the Deployment beside a DaemonSet that selects no node', async ({ cluster, rig }) => {
    await install(cluster);
    await cluster.create(workload('DaemonSet', 'parked'));
    await cluster.patch(`${APPS}/daemonsets/parked/status`, { status: { observedGeneration: 1 } });
    expect(await chosen(rig)).toBe('deployment/coredns');
  });

  test("the cluster's DNS beside yurt-tunnel-dns", async ({ cluster, rig }) => {
    await install(cluster);
    await cluster.create(workload('Deployment', 'yurt-tunnel-dns', {}, { 'k8s-app': 'yurt-tunnel-dns' }));
    expect(await chosen(rig)).toBe('deployment/coredns');
  });

  test('for --undo, the one that it set up, even if that no longer runs', async ({ cluster, rig }) => {
    const { path } = await install(cluster);
    await setup(rig.kubeconfig);
    await cluster.patch(path, { spec: { replicas: 0 } });
    await cluster.create(workload('DaemonSet', 'coredns'));
    expect(await chosen(rig, '--undo')).toBe('deployment/coredns');
  });
});

describe('warns where names go past the records', () => {
  test('in an imported zone block, on each run', async ({ cluster, rig }) => {
    const spec = structuredClone(POD_SPEC);
    spec.volumes.push({ name: 'custom', configMap: { name: 'coredns-custom' } });
    spec.containers[0].volumeMounts.push({ name: 'custom', mountPath: '/etc/coredns/custom' });
    await install(cluster, { spec: { template: { metadata: { labels: LABELS }, spec } } });
    await cluster.patch(`${CONFIG_MAPS}/coredns`, {
      data: { Corefile: `${KUBEADM_COREFILE}import custom/*.server\n` },
    });
    await cluster.patch(OUTPUT, { data: { 'tunnel-nodes': edgeHosts('edge-1', 'till.site.example') } });
    await cluster.create(configMap('coredns-custom', { 'site.server': 'site.example {\n  forward . 127.0.0.9\n}\n' }));

    const stderr = expect.stringMatching(
      /^warning: .* till\.site\.example .*"site\.example".*site\.server.*coredns-custom/,
    );
    for (const args of [['--dry-run'], [], []]) {
      expect(await setup(rig.kubeconfig, ...args)).toMatchObject({ status: 0, stderr });
    }
    expect(await setup(rig.kubeconfig, '--undo')).toMatchObject({ status: 0, stderr: '' });
  });

  test.for([
    ['rewrite', KUBEADM_COREFILE.replace('loop', 'rewrite name suffix .site.example .svc.cluster.local')],
    ['view', `import *.server\n${KUBEADM_COREFILE}`],
  ])('in a %s, and only once a node has such a name', async ([plugin, Corefile], { cluster, rig }) => {
    const spec = structuredClone(POD_SPEC);
    delete spec.volumes[0].configMap.items;
    await install(cluster, { spec: { template: { metadata: { labels: LABELS }, spec } } });
    const server = ". {\n view sites {\n expr name() endsWith '.site.example.'\n }\n whoami\n}\n";
    await cluster.patch(`${CONFIG_MAPS}/coredns`, { data: { Corefile, 'a.server': server } });
    const warningsWith = async (...names) => {
      await cluster.patch(OUTPUT, { data: { 'tunnel-nodes': edgeHosts(...names) } });
      return (await setup(rig.kubeconfig, '--dry-run')).stderr;
    };
    expect(await warningsWith('edge-1')).toBe('');
    const warning = await warningsWith('edge-1', 'till.site.example');
    expect(warning).toContain(plugin);
    expect(warning).toMatch(/^warning: .* till\.site\.example /);
  });

  test('in node-local-dns', async ({ cluster, rig }) => {
    await install(cluster);
    const { daemonSet, Corefile } = nodeLocalDns();
    await cluster.create(daemonSet, configMap('node-local-dns', { Corefile }));
    const { status, stderr } = await setup(rig.kubeconfig);
    expect([status, stderr]).toEqual([0, expect.stringMatching(/^warning: DaemonSet kube-system\/node-local-dns /)]);
  });

  test('and goes on where it may not look', async ({ cluster, proxy }) => {
    await install(cluster);
    proxy.inject({ verb: 'list', resource: 'services' }, status(403));
    expect(await setup(proxy.kubeconfig)).toMatchObject({ status: 0, stderr: expect.stringContaining('not check') });
  });
});

test('a DaemonSet is not waited for on an edge node that is offline', async ({ cluster, rig }) => {
  const counts = { updatedNumberScheduled: 1, numberAvailable: 1 };
  const { path } = await install(cluster, { kind: 'DaemonSet', counts });
  await cluster.create(cloudNode('cloud', '127.1.0.1'), edgeNode('edge'));
  await cluster.setStatus('cloud', READY);
  await addPod(cluster, 'on-cloud', READY, 'cloud');
  await addPod(cluster, 'on-edge', {}, 'edge');
  expect((await setup(rig.kubeconfig)).stderr).toContain('rollingUpdate.maxUnavailable to 2');

  await cluster.patch(path, { spec: { updateStrategy: { rollingUpdate: { maxUnavailable: 2 } } } });
  expect(await setup(rig.kubeconfig)).toMatchObject({ status: 0, stderr: expect.stringContaining('not ready') });
});

test('while it waits for a DaemonSet, it lists the Nodes once', async ({ cluster, proxy }) => {
  await install(cluster, { kind: 'DaemonSet' });
  await addPod(cluster, 'starting', {});
  const result = setup(proxy.kubeconfig);
  const lists = (resource) => proxy.calls({ verb: 'list', resource });
  await expect.poll(() => lists('pods').length).toBeGreaterThanOrEqual(5);
  await cluster.patch(`${PODS}/starting/status`, { status: READY });
  expect((await result).status).toBe(0);
  expect(lists('nodes')).toHaveLength(1);
  // The pods are listed ever less often.
  expect(lists('pods')[4].at - lists('pods')[3].at).toBeGreaterThanOrEqual(1_000);
});

test('a node that goes offline during the wait is not waited for', async ({ cluster, proxy }) => {
  await install(cluster, { kind: 'DaemonSet' });
  await cluster.create(edgeNode('edge'));
  await cluster.setStatus('edge', READY);
  await addPod(cluster, 'on-edge', {}, 'edge');
  const result = setup(proxy.kubeconfig, '--timeout=6s');
  await expect.poll(() => proxy.calls({ verb: 'list', resource: 'pods' })).not.toEqual([]);
  await cluster.setStatus('edge', { conditions: [{ type: 'Ready', status: 'Unknown' }] });
  expect(await result).toMatchObject({ status: 0 });
});

test.for([
  ['extra', 0],
  ['extra*', 2],
])('a hosts block in the file extra.disabled, with "import %s"', async ([pattern, status], { cluster, rig }) => {
  const spec = structuredClone(POD_SPEC);
  delete spec.volumes[0].configMap.items;
  await install(cluster, { spec: { template: { metadata: { labels: LABELS }, spec } } });
  const Corefile = KUBEADM_COREFILE.replace('loop', `import ${pattern}`);
  await cluster.patch(`${CONFIG_MAPS}/coredns`, { data: { Corefile, extra: 'log', 'extra.disabled': 'hosts' } });
  expect(await setup(rig.kubeconfig, '--dry-run')).toMatchObject({ status });
});
