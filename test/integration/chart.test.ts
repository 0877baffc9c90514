// What the chart renders. chart-install.test.ts gives it to an API server.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect } from 'vitest';
import { parse } from 'yaml';
import { flagName } from '../../src/config/flags.ts';
import { SETTINGS_FLAGS } from '../../src/config/settings.ts';
import { VERSION } from '../../src/lib/product.ts';
import {
  AGENT_MANIFESTS,
  CHART,
  HOST_RESOLVER_MANIFESTS,
  helm,
  MANIFESTS,
  objectsIn,
  RELEASE,
  readHostResolverManifests,
  readManifests,
  renderAgentManifests,
  renderChart,
  renderHostResolverManifests,
  renderManifests,
  selects,
} from '../support/chart.ts';
import { runProcess, scratch } from '../support/process.ts';
import { test } from '../support/test.ts';
import { toolPath } from '../support/tools/tools.ts';

const chartFile = (name: string) => parse(readFileSync(join(CHART, name), 'utf8'));

describe('the chart', () => {
  test('the plain manifests are what it renders: if not, run `npm run manifests`', async () => {
    expect(readFileSync(MANIFESTS, 'utf8')).toBe(await renderManifests());
    expect(readFileSync(HOST_RESOLVER_MANIFESTS, 'utf8')).toBe(await renderHostResolverManifests());
    expect(readFileSync(AGENT_MANIFESTS, 'utf8')).toBe(await renderAgentManifests());
  });

  test("it lints, and has the program's version", async () => {
    expect(await helm(['lint', '--strict', CHART])).toContain('0 chart(s) failed');
    expect(chartFile('Chart.yaml')).toMatchObject({ version: VERSION, appVersion: VERSION });
  });

  test("it has a value for each flag that a pod can use, with the flag's own default", () => {
    const { hostAliases, ...values } = chartFile('values.yaml').controller;
    const elsewhere =
      /^(kubeconfig|context|namespace|hostAlias|hostsFile|hostsFileOnly|wiringConfigmap|.*BindAddress)$/;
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
    ['protectedNames', { controller: { protectedNames: ['https://registry.example'] } }],
    ['tag', { image: { tag: 1.1 } }],
    ['address', { hostResolver: { address: '0.0.0.0' } }],
    ['address', { hostResolver: { address: '127.0.10.53 ' } }],
    ['recordsPath', { hostResolver: { recordsPath: '/var/../etc' } }],
    ['wiring', { apiserver: { wiring: 'on' } }],
    ['manifest', { apiserver: { manifest: '/etc/kube-apiserver.yaml' } }],
    ['probes', { hostResolver: { ports: { probes: 80 } } }],
    ['my-team', { monitoring: { alerts: { ruleLabels: { 'my-team': 'edge' } } } }],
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

  test('`helm template` gives no hook, which kubectl would apply at once', async () => {
    expect(JSON.stringify((await renderChart({ apiserver: { wiring: 'auto' } })).objects)).not.toContain('helm.sh/');
  });

  test('with dns off there is no CoreDNS, Service or hosts file', async () => {
    const { objects } = await renderChart({ dns: { enabled: false } });
    expect(JSON.stringify(objects)).not.toMatch(/coredns|corefile|hosts-file|"Service"/i);
  });

  test('the NetworkPolicy lets in DNS and scrapes alone, from whom the values say', async () => {
    expect((await renderChart()).find('NetworkPolicy')).toBeUndefined();
    const open = await renderChart({ networkPolicy: { enabled: true } });
    const { podSelector, policyTypes, ingress } = open.find('NetworkPolicy').spec;
    expect(selects(podSelector.matchLabels, open.pod.metadata.labels)).toBe(true);
    expect(policyTypes).toEqual(['Ingress']);
    const ports = open.pod.spec.containers.flatMap((container) => container.ports);
    const named = (...names: string[]) =>
      ports.filter(({ name }) => names.includes(name)).map(({ containerPort: port, protocol }) => ({ port, protocol }));
    expect(ingress).toEqual([{ ports: named('metrics', 'dns-metrics') }, { ports: named('dns', 'dns-tcp') }]);

    const dnsFrom = [{ ipBlock: { cidr: '127.1.0.0/24' } }];
    const metricsFrom = [{ namespaceSelector: { matchLabels: { name: 'monitoring' } } }];
    const egress = [{ ports: [{ port: 6443 }] }];
    const closed = await renderChart({ networkPolicy: { enabled: true, dnsFrom, metricsFrom, egress } });
    expect(closed.find('NetworkPolicy').spec).toMatchObject({
      policyTypes: ['Ingress', 'Egress'],
      ingress: [{ from: metricsFrom }, { from: dnsFrom }],
      egress,
    });
  });

  test('it works as a dependency, with a condition, an alias and globals', async () => {
    const parent = scratch();
    const dependencies = [{ name: 'tunnel-dns-controller', version: VERSION, alias: 'dns', condition: 'dns.enabled' }];
    const chart = { apiVersion: 'v2', name: 'platform', version: '1.0.0', dependencies };
    writeFileSync(join(parent, 'Chart.yaml'), JSON.stringify(chart));
    cpSync(CHART, join(parent, 'charts/tunnel-dns-controller'), { recursive: true });
    const render = async (values: object) => objectsIn(await helm(['template', 'platform', parent], values));

    const { pod, hostPod, writerPod } = await render({
      global: { site: 'a', imagePullSecrets: ['shared', { name: 'own' }] },
      dns: { enabled: true, imagePullSecrets: [{ name: 'own' }], hostResolver: { enabled: true } },
    });
    for (const { spec } of [pod, hostPod, writerPod])
      expect(spec.imagePullSecrets).toEqual([{ name: 'own' }, { name: 'shared' }]);
    expect((await render({ dns: { enabled: false } })).objects).toEqual([]);
  });
});

describe('the host resolver', () => {
  const render = (hostResolver: object = {}, values: object = {}) =>
    renderChart({ ...values, hostResolver: { enabled: true, ...hostResolver } });
  const NAME = 'tunnel-dns-controller-host-resolver';

  /** The last value of each bind flag, and each address in the Corefile. */
  function listeners({ writerPod, find }) {
    const flags = Object.fromEntries(writerPod.spec.containers[0].args.map((arg: string) => arg.split('=')));
    const inCorefile = find('ConfigMap', NAME).data.Corefile.match(/(?<=^ +(bind|health|ready|prometheus) )\S+/gm);
    return [flags['--metrics-bind-address'], flags['--health-probe-bind-address'], ...inCorefile];
  }

  test('it is off by default, and its plain manifests are all that it adds', async () => {
    expect(JSON.stringify(readManifests().objects)).not.toMatch(/DaemonSet|hostNetwork|host-resolver/);
    const withoutHelm = (await render()).objects.map((object) =>
      JSON.stringify(object, (key, value) => (key === 'app.kubernetes.io/managed-by' ? undefined : value)),
    );
    const plain = [...readManifests().objects, ...readHostResolverManifests().objects];
    expect(withoutHelm.sort()).toEqual(plain.map((object) => JSON.stringify(object)).sort());
  });

  test("it runs on every control-plane host, wherever the Deployment's pods go, and never surges", async () => {
    const { objects } = await render({}, { nodeSelector: { pool: 'cloud' }, priorityClassName: 'low' });
    const roles = ['control-plane', 'master'].map((role) => ({
      matchExpressions: [{ key: `node-role.kubernetes.io/${role}`, operator: 'Exists' }],
    }));
    const daemonSets = objects.filter(({ kind }) => kind === 'DaemonSet');
    expect(daemonSets).toHaveLength(2);
    for (const { spec } of daemonSets) {
      expect(spec.template.spec).toMatchObject({
        hostNetwork: true,
        priorityClassName: 'system-node-critical',
        tolerations: [{ operator: 'Exists' }],
        affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: roles } } },
      });
      expect(spec.template.spec.nodeSelector).toBeUndefined();
      expect(spec.updateStrategy.rollingUpdate).toEqual({ maxUnavailable: 1 });
    }
  });

  test('neither a new release of the chart nor the settings of the controller or of DNS replace its CoreDNS', async () => {
    const next = scratch();
    cpSync(CHART, next, { recursive: true });
    const version = { version: '9.0.0', appVersion: '9.0.0' };
    writeFileSync(join(next, 'Chart.yaml'), JSON.stringify({ ...chartFile('Chart.yaml'), ...version }));
    const values = {
      hostResolver: { enabled: true, exposeMetrics: true, apiServer: { port: 8443 } },
      image: { repository: 'other', pullPolicy: 'Always' },
      controller: { logLevel: 'debug', profile: 'raven' },
      dns: { ttl: 2, queryLog: true },
      extraArgs: ['--log-format=text'],
      extraEnv: [{ name: 'A', value: 'b' }],
      hostAliases: [{ ip: '127.0.0.2', hostnames: ['api.example'] }],
      resources: { limits: { memory: '1Gi' } },
    };
    const before = await render();
    const after = objectsIn(await helm(['template', RELEASE, next, '--kube-version=1.34.0'], values));
    expect(after.hostPod).toEqual(before.hostPod);
    expect(after.writerPod.spec.containers[0].image).toBe('other:9.0.0');
  });

  test('its pods share one folder of the host, which no other release has, and CoreDNS waits for the records', async () => {
    const { hostPod, writerPod } = await render({ recordsPath: '/opt/dns/' }, { fullnameOverride: 'edge' });
    const hostPaths = ({ spec }) => spec.volumes.flatMap(({ hostPath }) => hostPath ?? []);
    const folder = { path: '/opt/dns/edge', type: 'DirectoryOrCreate' };
    expect(hostPaths(writerPod)).toEqual([folder]);
    expect(hostPaths(hostPod)).toEqual([folder, { path: '/opt/dns/edge/hosts', type: 'File' }]);
    expect(hostPod.spec.containers[0].volumeMounts.map(({ readOnly }) => readOnly)).toEqual([true, true, true]);
    expect(hostPod.spec.automountServiceAccountToken).toBe(false);
  });

  test.for<[object, number]>([
    [{}, 65532],
    [{ podSecurityContext: null }, 65532],
    [{ podSecurityContext: { runAsUser: 1000, runAsGroup: 2000 } }, 2000],
    [{ securityContext: { runAsUser: 1000, runAsGroup: 3000 } }, 3000],
  ])("with %j, root has no capability, and gives the folder to the writer's group", async ([values, runAsGroup]) => {
    const { initContainers, containers } = (await render({}, values)).writerPod.spec;
    const writer = containers[0].securityContext;
    expect(writer).toMatchObject({ runAsGroup });
    expect(writer.capabilities).toEqual({ drop: ['ALL'] });
    expect(writer.runAsUser).not.toBe(0);
    expect(initContainers[0].securityContext).toEqual({ ...writer, runAsUser: 0, runAsNonRoot: false });
  });

  test('no Service, budget or policy of the Deployment selects its pods, whatever the labels and release', async () => {
    const ours = readManifests().pod.metadata.labels;
    const values = {
      hostResolver: { enabled: true, podLabels: ours },
      commonLabels: ours,
      networkPolicy: { enabled: true },
      monitoring: { serviceMonitor: { enabled: true } },
    };
    for (const { objects, hostPod, writerPod } of [
      await renderChart(values),
      objectsIn(await helm(['template', CHART], values)),
    ]) {
      const selectors = objects
        .filter(({ kind }) => /^(Service|PodDisruptionBudget|NetworkPolicy|Deployment)$/.test(kind))
        .map(({ spec }) => spec.podSelector?.matchLabels ?? spec.selector.matchLabels ?? spec.selector);
      for (const { metadata } of [hostPod, writerPod]) {
        expect(selectors.map((selector) => selects(selector, metadata.labels))).toEqual(Array(5).fill(false));
      }
    }
  });

  test('every listener is on its address, and only exposeMetrics opens any', async () => {
    const address = '127.0.20.53';
    const chart = await render({ address }, { extraArgs: ['--metrics-bind-address=:9090'] });
    const on = (port: number) => `${address}:${port}`;
    expect(listeners(chart)).toEqual([on(10531), on(10532), address, on(10534), on(10533)]);
    const containers = [chart.writerPod, chart.hostPod].flatMap(({ spec }) => spec.containers);
    const probes = containers.flatMap((each) => [each.readinessProbe, each.livenessProbe]);
    const probed = probes.map(({ httpGet }) => `${httpGet.host}:${httpGet.port}`);
    expect(probed).toEqual([on(10532), on(10532), on(10534), on(10534)]);
    for (const { metadata } of [chart.find('DaemonSet'), chart.hostPod]) {
      expect(metadata.annotations['tunnel-dns-controller/address']).toBe(address);
    }

    const exposed = await render({ address, exposeMetrics: true, ports: { metrics: 2000 } });
    expect(listeners(exposed)).toEqual([':2000', on(10532), address, on(10534), ':10533']);
  });

  test('it reserves no port on an address of the host, so that node-local-dns can run there', () => {
    const { hostPod, writerPod } = readHostResolverManifests();
    const ports = [hostPod, writerPod].flatMap(({ spec }) => spec.containers[0].ports);
    expect(ports).toMatchObject([10533, 10531, 10532].map((hostPort) => ({ hostIP: '127.0.10.53', hostPort })));
  });

  test('runAsRoot changes its CoreDNS, and nothing else', async () => {
    const contexts = ({ pod, writerPod, hostPod }) =>
      [pod, writerPod, hostPod].flatMap(({ spec }) => [spec, ...spec.containers].map((each) => each.securityContext));
    const [usual, root] = [contexts(await render()), contexts(await render({ runAsRoot: true }))];
    expect(JSON.stringify(usual)).not.toContain('"runAsUser":0');
    expect(root).toEqual([...usual.slice(0, -1), { ...usual.at(-1), runAsUser: 0, runAsNonRoot: false }]);
  });

  test("it uses its host's own kube-apiserver, unless told of another", async () => {
    const route = async (hostResolver: object, values?: object) => {
      const { spec } = (await render(hostResolver, values)).writerPod;
      return { env: spec.containers[0].env?.map(({ value }) => value), hostAliases: spec.hostAliases };
    };
    expect(await route({ apiServer: { port: 8443 } })).toEqual({
      env: ['kubernetes.default.svc', '8443'],
      hostAliases: [{ ip: '127.0.0.1', hostnames: ['kubernetes.default.svc'] }],
    });
    expect(await route({ apiServer: { address: '' } })).toEqual({});
    const extraEnv = [{ name: 'KUBERNETES_SERVICE_HOST', value: 'api.example' }];
    const hostAliases = [{ ip: '127.0.0.2', hostnames: ['api.example'] }];
    expect(await route({}, { extraEnv, hostAliases })).toEqual({ env: ['api.example'], hostAliases });
  });

  test('it works with dns off, and with a ServiceAccount that exists', async () => {
    const { writerPod, objects } = await render(
      { serviceAccount: { create: false, name: 'mine' } },
      { dns: { enabled: false } },
    );
    expect(writerPod.spec.containers[0].args).toContain('--hosts-file=/run/tunnel-dns/hosts');
    expect(writerPod.spec.serviceAccountName).toBe('mine');
    expect(objects.filter(({ kind }) => kind === 'ServiceAccount')).toHaveLength(1);
    const bindings = objects.filter(({ subjects, metadata }) => subjects && metadata.name.startsWith(NAME));
    expect(bindings.map(({ subjects }) => subjects[0].name)).toEqual(['mine', 'mine', 'mine']);
  });

  test.for<[string, object]>([
    ["systemd-resolved's", { address: '127.0.0.53' }],
    ['Two of hostResolver.ports are the same', { ports: { metrics: 10532 } }],
    ['which can write', { serviceAccount: { name: 'tunnel-dns-controller' } }],
  ])('a harmful value is refused: %s', async ([message, values]) => {
    await expect(render(values)).rejects.toThrow(message);
  });
});

describe('the agent', () => {
  const podOf = async (apiserver: object) =>
    (await renderChart({ apiserver })).find('DaemonSet', 'tunnel-dns-controller-agent')?.spec.template.spec;

  test('it is never on unasked', async () => {
    expect(JSON.stringify((await renderChart({ hostResolver: { enabled: true } })).objects)).not.toMatch(
      /agent|wiring/,
    );
  });

  test.for([
    ['auto', ['agent']],
    ['undo', ['agent', 'agent-undo']],
  ] as const)('the plain manifests give the same objects as %s', async ([wiring, components]) => {
    const folder = scratch();
    cpSync(dirname(MANIFESTS), join(folder, 'base'), { recursive: true });
    const overlay = { resources: ['base', 'base/host-resolver'], components: components.map((name) => `base/${name}`) };
    writeFileSync(join(folder, 'kustomization.yaml'), JSON.stringify(overlay));
    const { stdout, stderr } = await runProcess(toolPath('kubectl'), ['kustomize', folder]);
    const byName = ({ objects }) => Object.fromEntries(objects.map((each) => [each.kind + each.metadata.name, each]));
    expect(byName(objectsIn(stdout)), stderr).toEqual(
      byName(objectsIn(await renderManifests({ apiserver: { wiring } }))),
    );
  });

  test('it can write to three folders of the host, and outlasts a wait and a restore when it is stopped', async () => {
    const values = {
      manifest: '/srv/k8s/pods/api.yaml',
      kubeadmPatches: '/srv/patches/',
      timeout: '10m',
      kubeletCa: 'keep',
    };
    const { containers, volumes, terminationGracePeriodSeconds } = await podOf({ wiring: 'auto', ...values });
    const writable = containers[0].volumeMounts.filter(({ readOnly }) => !readOnly);
    const paths = writable.map(({ name }) => volumes.find((volume) => volume.name === name).hostPath.path);
    expect(paths).toEqual(['/srv/k8s/tunnel-dns-controller-backups', '/srv/k8s/pods', '/srv/patches']);
    expect(containers[0].args).toEqual(expect.arrayContaining(['--timeout=600s', '--kubelet-ca=keep']));
    expect(terminationGracePeriodSeconds).toBeGreaterThan(1200);
  });

  test('a folder of patches that would bring the PKI along is refused', async () => {
    await expect(podOf({ wiring: 'auto', kubeadmPatches: '/etc/kubernetes' })).rejects.toThrow('holds the static pods');
  });
});
