// The chart's pods under the chart's own RBAC, with their own arguments.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { helm, objectsIn, RELEASED_CHART, renderChart } from '../support/chart.ts';
import { type Cluster, CONFIG_MAPS, OUTPUT, PODS, SERVICES } from '../support/cluster.ts';
import { configMap, edgeHosts, edgeNode, TUNNEL_IP, tunnelService } from '../support/objects.ts';
import { scratch } from '../support/process.ts';
import { test } from '../support/test.ts';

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
    { tunnelAddress: '127.9.9.9', syncPorts: false, leaderElect: false },
    { ...YURT, address: '127.9.9.9', ports: false },
  ],
  [
    'other names, a host alias and pod refresh',
    {
      recordsConfigmap: 'my-records',
      tunnelService: 'my-tunnel',
      tunnelConfig: 'my-config',
      leaderElectResourceName: 'my-lease',
      dnsSyncPeriod: 600,
      refreshPods: 'k8s-app=kube-dns',
      hostAliases: [{ ip: '127.8.8.8', hostnames: ['api', 'api.example'] }],
    },
    { ...YURT, records: 'my-records', service: 'my-tunnel', config: 'my-config' },
  ],
];

const right = (verb: string, resource: string, name?: string) =>
  `${verb} ${resource} ${verb === 'create' || resource === 'pods' ? '*' : (name ?? '*')}`;

function rightsIn(objects) {
  const rules = objects.flatMap((object) => object.rules ?? []);
  return rules.flatMap(({ verbs, resources, resourceNames = [undefined] }) =>
    verbs.flatMap((verb) => resources.flatMap((resource) => resourceNames.map((name) => right(verb, resource, name)))),
  );
}

describe("the chart's RBAC is all that the controller needs, and it needs all of it", () => {
  test.for(INSTALLS)('with %s', async ([title, settings, expected], { cluster, proxy, start }) => {
    // A name for each case, so that none inherits another's rights.
    const name = title.replace(/\W+/g, '-');
    const { objects, pod } = await renderChart({ fullnameOverride: name, controller: settings });
    const access = objects.filter(({ kind }) => /Role|ServiceAccount/.test(kind));
    await cluster.create(...access, tunnelService({}, expected.service), edgeNode('edge-1'));
    await cluster.create(configMap(expected.config, { 'http-proxy-ports': '9100', 'enable-l7-proxy': 'true' }));
    await cluster.post(PODS, {
      metadata: { name: 'coredns', labels: { 'k8s-app': 'kube-dns' } },
      spec: { containers: [{ name: 'coredns', image: 'coredns' }] },
    });
    const { status } = await cluster.post(`${collectionOf(access[0])}/${name}/token`, { spec: {} });

    const args = pod.spec.containers[0].args.map((arg) => arg.replace('/run/tunnel-dns', scratch()));
    const controller = await start(args, { kubeconfig: proxy.kubeconfigFor({ token: status.token }) });
    const records = () => cluster.records(`${CONFIG_MAPS}/${expected.records}`);
    await expect.poll(records).toContain(`${expected.address}\tedge-1`);
    // A second write, and a problem to make an Event of.
    await cluster.create(edgeNode('edge-2', ['Hostname', 'not valid']));
    await expect.poll(records).toContain('edge-2');
    if (settings.hostAliases) expect(await records()).toContain('127.8.8.8\tapi.example');

    const used = () => [...new Set(proxy.calls().map((call) => right(call.verb, call.resource, call.name)))].sort();
    await expect.poll(used).toEqual(rightsIn(access).sort());
    const ports = async () => (await cluster.get(`${SERVICES}/${expected.service}`)).spec.ports;
    await expect.poll(ports).toHaveLength(expected.ports ? 3 : 2);
    expect(await controller.stop('SIGTERM')).toBe(0);
    expect(proxy.calls((call) => call.status === 401 || call.status === 403)).toEqual([]);
  });
});
