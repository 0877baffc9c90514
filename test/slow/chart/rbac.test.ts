// The chart's pods under the chart's own RBAC, with their own arguments.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { helm, objectsIn, RELEASED_HOST_RESOLVER_CHART, renderChart } from '../../support/chart.ts';
import { type Cluster, CONFIG_MAPS, PODS, SERVICES } from '../../support/cluster.ts';
import { configMap, edgeHosts, edgeNode, TUNNEL_IP, trusted, tunnelService } from '../../support/objects.ts';
import { scratch } from '../../support/process.ts';
import type { Proxy } from '../../support/servers/proxy.ts';
import { test } from '../../support/test.ts';

const YURT = {
  records: 'yurt-tunnel-nodes',
  service: 'x-tunnel-server-internal-svc',
  config: 'yurt-tunnel-server-cfg',
  address: TUNNEL_IP,
  ports: true,
};
const RAVEN = { records: 'edge-tunnel-nodes', service: 'x-raven-proxy-internal-svc', config: 'raven-cfg' };
const FIXED = { tunnelAddress: ['127.9.9.9'] };

const INSTALLS = [
  ['the defaults', {}, YURT],
  ['raven', { profile: 'raven' }, { ...YURT, ...RAVEN, ports: false }],
  ['no port sync', { syncPorts: false }, { ...YURT, ports: false }],
  ['a fixed address', FIXED, { ...YURT, address: '127.9.9.9' }],
  [
    'the fewest rights',
    { tunnelAddress: '127.9.9.9', syncPorts: false, leaderElect: false, discoverProtectedNames: false },
    { ...YURT, address: '127.9.9.9', ports: false },
  ],
  [
    'other names, aliases and pod refresh',
    {
      recordsConfigmap: 'my-records',
      tunnelService: 'my-tunnel',
      tunnelConfig: 'my-config',
      leaderElectResourceName: 'my-lease',
      dnsSyncPeriod: 600,
      protectedNames: ['registry', '*.infra.example'],
      refreshPods: 'k8s-app=kube-dns',
      hostAliases: [{ ip: '127.8.8.8', hostnames: ['api', 'api.example'] }],
    },
    { ...YURT, records: 'my-records', service: 'my-tunnel', config: 'my-config' },
  ],
];

const right = (verb: string, resource: string, name?: string) =>
  `${verb} ${resource} ${verb === 'create' || ['pods', 'events'].includes(resource) ? '*' : (name ?? '*')}`;
const distinct = (rights: string[]) => [...new Set(rights)].sort();
const rightsUsed = (proxy: Proxy) =>
  distinct(proxy.calls(({ verb }) => verb !== 'probe').map((call) => right(call.verb, call.resource, call.name)));
const refused = (proxy: Proxy) => proxy.calls((call) => call.status === 401 || call.status === 403);

/** Creates the ServiceAccount of a pod with the roles bound to it, and gives what is needed to run as that pod. */
async function install(cluster: Cluster, proxy: Proxy, objects, { spec }) {
  const account = spec.serviceAccountName;
  const bindings = objects.filter(({ subjects }) => subjects?.[0].name === account);
  const roles = bindings.map(({ roleRef }) =>
    objects.find(({ kind, metadata }) => kind === roleRef.kind && metadata.name === roleRef.name),
  );
  const accounts = objects.filter(({ kind, metadata }) => kind === 'ServiceAccount' && metadata.name === account);
  await cluster.create(...accounts, ...roles, ...bindings);
  const rights = roles
    .flatMap(({ rules }) => rules)
    .flatMap(({ verbs, resources, resourceNames = [undefined] }) =>
      verbs.flatMap((verb) => resources.flatMap((kind) => resourceNames.map((name) => right(verb, kind, name)))),
    );
  const folder = scratch();
  const args = spec.containers[0].args
    .map((arg: string) => arg.replace('/run/tunnel-dns', folder))
    .filter((arg: string) => !arg.includes('-bind-address='));
  const token = await cluster.tokenOf(account, accounts[0].metadata.namespace);
  return {
    rights: distinct(rights),
    args,
    kubeconfig: proxy.kubeconfigFor({ token }),
    hostsFile: () => readFileSync(join(folder, 'hosts'), 'utf8'),
  };
}

/** A name for each case, so that none inherits another's rights. */
const nameFor = (title: string) => title.replace(/\W+/g, '-');

async function createInputs(cluster: Cluster, { service, config }) {
  await cluster.create(tunnelService({}, service), edgeNode('edge-1'));
  await cluster.create(configMap(config, { 'http-proxy-ports': '9100', 'enable-l7-proxy': 'true' }));
}

describe("the chart's RBAC is all that the controller needs, and it needs all of it", () => {
  test.for(INSTALLS)('with %s', async ([title, settings, expected], { cluster, proxy, start }) => {
    const { objects, pod } = await renderChart({ fullnameOverride: nameFor(title), controller: settings });
    const { args, kubeconfig, rights } = await install(cluster, proxy, objects, pod);
    await createInputs(cluster, expected);
    await cluster.post(PODS, {
      metadata: { name: 'coredns', labels: { 'k8s-app': 'kube-dns' } },
      spec: { containers: [{ name: 'coredns', image: 'coredns' }] },
    });

    const controller = await start(args, { kubeconfig });
    const records = () => cluster.records(`${CONFIG_MAPS}/${expected.records}`);
    await expect.poll(records).toContain(`${expected.address}\tedge-1`);
    // A second write, and a problem that comes twice: one Event to create, and then to patch.
    await cluster.create(trusted(edgeNode('edge-2', ['Hostname', 'not valid'])));
    await expect.poll(records).toContain('edge-2');
    await expect.poll(() => cluster.events('HostnameRefused')).toHaveLength(1);
    await cluster.setStatus('edge-2', edgeNode('edge-2', ['Hostname', 'kiosk']).status);
    await expect.poll(records).toContain('kiosk');
    await cluster.setStatus('edge-2', edgeNode('edge-2', ['Hostname', 'not valid']).status);
    if (settings.hostAliases) expect(await records()).toContain('127.8.8.8\tapi.example');

    await expect.poll(() => rightsUsed(proxy)).toEqual(rights);
    const ports = async () => (await cluster.get(`${SERVICES}/${expected.service}`)).spec.ports;
    await expect.poll(ports).toHaveLength(expected.ports ? 3 : 2);
    expect(await controller.stop('SIGTERM')).toBe(0);
    expect(refused(proxy)).toEqual([]);
  });
});

describe("the host resolver's RBAC only reads, and it needs all of it", () => {
  test.for(INSTALLS)('with %s', async ([title, settings, expected], { cluster, proxy, start }) => {
    const values = { fullnameOverride: nameFor(title), controller: settings, hostResolver: { enabled: true } };
    const { objects, writerPod } = await renderChart(values);
    const { args, kubeconfig, rights, hostsFile } = await install(cluster, proxy, objects, writerPod);
    expect(rights.filter((each) => !/^(list|watch) /.test(each))).toEqual([]);
    await createInputs(cluster, expected);
    await cluster.create(edgeNode('edge-2', ['Hostname', 'not valid']), edgeNode('registry'));

    const controller = await start(args, { kubeconfig });
    await controller.ready();
    expect(hostsFile()).toContain(`${expected.address}\tedge-1`);
    expect(hostsFile().includes('registry')).toBe(!settings.protectedNames);
    await expect.poll(() => rightsUsed(proxy)).toEqual(rights);
    expect(await controller.stop('SIGTERM')).toBe(0);
    expect(refused(proxy)).toEqual([]);
  });
});

test("outside kube-system, both pods may read kube-apiserver's pods", async ({ cluster, proxy, start }) => {
  await cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'yurt' } }, edgeNode('edge-1'));
  const values = { namespace: 'yurt', fullnameOverride: 'elsewhere', controller: FIXED };
  const { objects, pod, writerPod } = await renderChart({ ...values, hostResolver: { enabled: true } });
  for (const each of [pod, writerPod]) {
    proxy.forgetCalls();
    const { args, kubeconfig } = await install(cluster, proxy, objects, each);
    const controller = await start(args, { kubeconfig });
    await controller.ready();
    await expect.poll(() => proxy.calls({ resource: 'pods', verb: 'watch', status: 200 })).toHaveLength(2);
    expect(refused(proxy)).toEqual([]);
    await controller.stop();
  }
});

test('the controller works in the pod and under the RBAC of the released chart', async ({ cluster, proxy, start }) => {
  const { objects, pod } = objectsIn(await helm(['template', RELEASED_HOST_RESOLVER_CHART]));
  const { args, kubeconfig, hostsFile } = await install(cluster, proxy, objects, pod);
  await createInputs(cluster, YURT);
  await (await start(args, { kubeconfig })).ready();
  await cluster.create(edgeNode('edge-2'));
  for (const published of [hostsFile, cluster.records]) {
    await expect.poll(() => published()).toContain(edgeHosts('edge-1', 'edge-2'));
  }
  await expect.poll(cluster.ports).toHaveLength(3);
});
