import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect } from 'vitest';
import { parse } from 'yaml';
import { flagName } from '../../src/config/flags.ts';
import { SETTINGS_FLAGS } from '../../src/config/settings.ts';
import { VERSION } from '../../src/lib/product.ts';
import { CHART, helm, MANIFESTS, RELEASE, readManifests, renderChart, renderManifests } from '../support/chart.ts';
import { CONFIG_MAPS, collectionOf, OUTPUT, PODS, SERVICES } from '../support/cluster.ts';
import { configMap, edgeNode, hosts, recordsConfigMap, TUNNEL_IP, tunnelService } from '../support/objects.ts';
import { scratch } from '../support/process.ts';
import { test } from '../support/test.ts';

const chartFile = (name: string) => parse(readFileSync(join(CHART, name), 'utf8'));

describe('the chart', () => {
  test('the plain manifests are what it renders: if not, run `npm run manifests`', async () => {
    expect(readFileSync(MANIFESTS, 'utf8')).toBe(await renderManifests());
  });

  test("it lints, and has the program's version", async () => {
    expect(await helm(['lint', '--strict', CHART])).toContain('0 chart(s) failed');
    expect(chartFile('Chart.yaml')).toMatchObject({ version: VERSION, appVersion: VERSION });
  });

  test("it has a value for each flag that a pod can use, with the flag's own default", () => {
    const { hostAliases, ...values } = chartFile('values.yaml').controller;
    const elsewhere = /^(kubeconfig|context|namespace|hostAlias|hostsFile|.*BindAddress)$/;
    const flags = Object.entries(SETTINGS_FLAGS).filter(([key]) => !elsewhere.test(key));
    expect(hostAliases).toEqual([]);
    expect(Object.fromEntries(Object.entries(values).map(([key, value]) => [key, String(value)]))).toEqual(
      Object.fromEntries(flags.map(([key, flag]) => [key, flag.default ?? ''])),
    );
    expect(readManifests().pod.spec.containers[0].args).toEqual(
      expect.arrayContaining(flags.flatMap(([key, flag]) => (flag.default ? `${flagName(key)}=${flag.default}` : []))),
    );
  });

  test.for<[string, object]>([
    ['replicas', { replicas: 3 }],
    ['profil', { controller: { profil: 'raven' } }],
    ['profile', { controller: { profile: 'yurt' } }],
    ['tunnelAddress', { controller: { tunnelAddress: 'tunnel.example' } }],
    ['securePort', { controller: { securePort: 70000 } }],
    ['dnsSyncPeriod', { controller: { dnsSyncPeriod: '1 day' } }],
    ['hostnames', { controller: { hostAliases: [{ ip: '127.0.0.1' }] } }],
    ['clusterDomain', { controller: { clusterDomain: 'a {\n}' } }],
    ['upstreams', { dns: { upstreams: ['127.0.0.1\nlog'] } }],
    ['clusterIP', { dns: { service: { clusterIP: 'None' } } }],
    ['tag', { image: { tag: 1.1 } }],
  ])('a bad %s is refused by name', async ([name, values]) => {
    await expect(renderChart(values)).rejects.toThrow(new RegExp(`schema[^]*${name}`));
  });

  test('the usual values reach the pod, and none can change the labels that find it', async () => {
    const hostAliases = [{ ip: '127.0.0.1', hostnames: ['api.example'] }];
    const digest = `sha256:${'a'.repeat(64)}`;
    const { pod, objects, find } = await renderChart({
      hostAliases,
      fullnameOverride: 'edge-dns',
      image: { repository: 'mine/controller', digest },
      commonLabels: { team: 'edge', 'app.kubernetes.io/name': 'other' },
      podLabels: { tier: 'dns', 'app.kubernetes.io/instance': 'other' },
      extraArgs: ['--log-level=debug'],
      affinity: null,
      dns: { service: { clusterIP: '127.96.0.53' } },
    });
    expect(pod.spec).toMatchObject({ hostAliases, serviceAccountName: 'edge-dns' });
    expect(pod.spec.affinity).toBeUndefined();
    expect(pod.spec.containers[0].image).toBe(`mine/controller@${digest}`);
    expect(pod.spec.containers[0].args.at(-1)).toBe('--log-level=debug');
    expect(pod.metadata.labels).toMatchObject({ tier: 'dns', ...find('Service').spec.selector });
    expect(find('Service').spec.clusterIP).toBe('127.96.0.53');
    for (const { metadata } of objects) {
      expect(metadata.labels).toMatchObject({ team: 'edge', 'app.kubernetes.io/name': 'tunnel-dns-controller' });
    }
  });

  test('with dns off there is no CoreDNS, Service or hosts file', async () => {
    const { objects } = await renderChart({ dns: { enabled: false } });
    expect(JSON.stringify(objects)).not.toMatch(/coredns|corefile|hosts-file|"Service"/i);
  });
});

describe('on a real API server', () => {
  test('kubectl takes the plain manifests, also through kustomize', async ({ rig }) => {
    for (const source of [`--filename=${MANIFESTS}`, `--kustomize=${dirname(MANIFESTS)}`]) {
      const { stdout, stderr } = await rig.kubectl(['apply', '--dry-run=server', '--validate=strict', source]);
      expect(stderr).toBe('');
      expect(stdout.match(/created/g)).toHaveLength(readManifests().objects.length);
    }
  });

  test('the pod passes the restricted Pod Security level', async ({ cluster }) => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'strict', labels } });
    const admit = async (values: object) => {
      const { spec } = (await renderChart(values)).pod;
      return cluster.post('/api/v1/namespaces/strict/pods?dryRun=All', { metadata: { name: 'ours' }, spec });
    };
    expect((await admit({})).spec.containers).toHaveLength(2);
    expect((await admit({ dns: { enabled: false } })).spec.containers).toHaveLength(1);
    await expect(admit({ podSecurityContext: null })).rejects.toThrow('violates PodSecurity');
  });

  test('install, upgrade and uninstall leave the records alone, and say what comes next', async ({ rig, cluster }) => {
    const clusterDns = tunnelService({ clusterIP: '127.96.7.7' }, 'kube-dns');
    await cluster.create(recordsConfigMap(hosts({ 'edge-1': TUNNEL_IP })), clusterDns);
    const before = await cluster.get(OUTPUT);
    const run = (args: string[], values?: object) => helm([...args, `--kubeconfig=${rig.kubeconfig}`], values);

    const notes = await run(['install', RELEASE, CHART], { dns: { service: { clusterIP: '127.96.0.53' } } });
    expect(notes).toMatch(/ setup apiserver --manifest \S+ --write --nameserver 127\.96\.0\.53\n/);
    const { data } = await cluster.get(`${CONFIG_MAPS}/tunnel-dns-controller-corefile`);
    expect(data.Corefile).toContain('forward . 127.96.7.7');
    expect(await run(['upgrade', RELEASE, CHART], { dns: { enabled: false } })).toContain(' setup coredns\n');
    await run(['uninstall', RELEASE]);
    expect(await cluster.get(OUTPUT)).toEqual(before);
  });
});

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
