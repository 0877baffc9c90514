// The chart and the plain manifests on a real API server.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import {
  CHART,
  HOST_RESOLVER_MANIFESTS,
  helm,
  MANIFESTS,
  objectsIn,
  RELEASE,
  RELEASED_CHART,
  RELEASED_HOST_RESOLVER_CHART,
  renderChart,
  selects,
} from '../../support/chart.ts';
import { type Cluster, CONFIG_MAPS, OUTPUT, SERVICES } from '../../support/cluster.ts';
import { hosts, recordsConfigMap, TUNNEL_IP, tunnelService } from '../../support/objects.ts';
import { type Rig, startRig } from '../../support/servers/rig.ts';
import { test } from '../../support/test.ts';

const DEPLOYMENT = '/apis/apps/v1/namespaces/kube-system/deployments/tunnel-dns-controller';
const DAEMON_SET = '/apis/apps/v1/namespaces/kube-system/daemonsets/tunnel-dns-controller-host-resolver';
const AGENT = DAEMON_SET.replace('host-resolver', 'agent');
const DNS_SERVICE = `${SERVICES}/tunnel-dns`;
/** The API server warns of the older role label, which the host resolver must still match. */
const unexpected = (stderr: string) => stderr.replace(/^Warning: .* node-role\.kubernetes\.io\/master .*\n/gm, '');
const HOST_RESOLVER = { hostResolver: { enabled: true } };
const wiring = (mode: string) => ({ apiserver: { wiring: mode } });

/** Helm for this rig. The release is gone when the test ends. No kubelet is here to run a hook. */
function helmOn(rig: Rig, release = RELEASE) {
  const run = (args: string[], values?: object) => helm([...args, `--kubeconfig=${rig.kubeconfig}`], values);
  onTestFinished(async () => {
    await run(['uninstall', release, '--ignore-not-found', '--no-hooks']);
  });
  return run;
}

/** Whether the DNS Service selects the pods that the Deployment makes now, and these earlier ones. */
async function servesPods(cluster: Cluster, earlier) {
  const { selector } = (await cluster.get(DNS_SERVICE)).spec;
  return [earlier, await cluster.get(DEPLOYMENT)].every(({ spec }) => selects(selector, spec.template.metadata.labels));
}

/** A second DaemonSet for CoreDNS would share port 53 with the first, so the old one must be changed in place. */
async function expectResolverUpgraded(cluster: Cluster, upgrade: () => Promise<unknown>) {
  const { uid } = (await cluster.get(DAEMON_SET)).metadata;
  await upgrade();
  const { metadata, spec } = await cluster.get(DAEMON_SET);
  expect(metadata.uid).toBe(uid);
  expect(spec.template.spec.containers).toMatchObject([{ name: 'coredns' }]);
  expect(JSON.stringify(spec.template)).not.toMatch(/emptyDir|hostAliases|kubernetes.io\/version/);
}

describe('a new install', () => {
  test('kubectl takes the plain manifests, also through kustomize', async ({ rig }) => {
    for (const path of [MANIFESTS, HOST_RESOLVER_MANIFESTS]) {
      for (const source of [`--filename=${path}`, `--kustomize=${dirname(path)}`]) {
        const { stdout, stderr } = await rig.kubectl(['apply', '--dry-run=server', '--validate=strict', source]);
        expect(path === MANIFESTS ? stderr : unexpected(stderr)).toBe('');
        expect(stdout.match(/created/g)).toHaveLength(objectsIn(readFileSync(path, 'utf8')).objects.length);
      }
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
    const run = helmOn(rig);

    const notes = await run(['install', RELEASE, CHART], { dns: { service: { clusterIP: '127.96.0.53' } } });
    expect(notes).toMatch(/ setup apiserver --manifest \S+ --write --nameserver 127\.96\.0\.53\n/);
    expect(notes).not.toContain('Pin it');
    const { data } = await cluster.get(`${CONFIG_MAPS}/tunnel-dns-controller-corefile`);
    expect(data.Corefile).toContain('forward . 127.96.7.7');
    expect(await run(['upgrade', RELEASE, CHART], { dns: { enabled: false } })).toContain(' setup coredns\n');
    expect(await run(['upgrade', RELEASE, CHART], HOST_RESOLVER)).toMatch(
      / --nameserver 127\.0\.10\.53 \\\n +--kubeconfig \S+ --kubeadm-patches \S+\n/,
    );
    await run(['uninstall', RELEASE, '--no-hooks']);
    expect(await cluster.get(OUTPUT)).toEqual(before);
  });

  test('the notes say how to pin the ClusterIP, and that works', async ({ rig, cluster }) => {
    const run = helmOn(rig);
    const [, command] = /Pin it[^]*?\n {2}kubectl (.*)/.exec(await run(['install', RELEASE, CHART]));
    const { stdout: clusterIP } = await rig.kubectl(command.replaceAll("'", '').split(' '));
    await run(['uninstall', RELEASE, '--no-hooks']);
    await run(['install', RELEASE, CHART], { dns: { service: { clusterIP } } });
    expect((await cluster.get(DNS_SERVICE)).spec.clusterIP).toBe(clusterIP);
  });

  test('undo keeps a host resolver that runs, and adds none', async ({ rig, cluster }) => {
    const run = helmOn(rig);
    const daemonSetsAfter = async (mode: string) => {
      await run(['upgrade', '--install', RELEASE, CHART], wiring(mode));
      return Promise.all([AGENT, DAEMON_SET].map(async (path) => (await cluster.get(path)) !== undefined));
    };
    expect(await daemonSetsAfter('undo')).toEqual([true, false]);
    expect(await daemonSetsAfter('auto')).toEqual([true, true]);
    expect(await daemonSetsAfter('undo')).toEqual([true, true]);
    expect(await daemonSetsAfter('manual')).toEqual([false, false]);
    expect(await cluster.get(`${CONFIG_MAPS}/tunnel-dns-controller-wiring`)).toBeUndefined();
  });

  test('it installs and upgrades on Kubernetes 1.18, with seccomp and a disruption budget', async () => {
    const rig = await startRig({ version: '1.18' });
    onTestFinished(() => rig.stop());
    const run = (args: string[], values: object) => helm([...args, `--kubeconfig=${rig.kubeconfig}`], values);
    await run(['install', RELEASE, CHART], {});
    await run(['upgrade', RELEASE, CHART], { ...wiring('auto'), networkPolicy: { enabled: true } });
    for (const path of [DEPLOYMENT, DAEMON_SET, AGENT]) {
      const { annotations } = (await rig.api.get(path)).spec.template.metadata;
      expect(annotations['seccomp.security.alpha.kubernetes.io/pod']).toBe('runtime/default');
    }
    const budgets = await rig.api.get('/apis/policy/v1beta1/namespaces/kube-system/poddisruptionbudgets');
    expect(budgets.items).toHaveLength(1);
  });
});

describe('an upgrade from the released chart', () => {
  test.for([RELEASE, 'edge', 'release-name'])(
    'keeps the objects and values of %s',
    async (release, { rig, cluster }) => {
      const run = helmOn(rig, release);
      await run(['install', release, RELEASED_CHART], { replicaCount: 3 });
      const [deployment, service] = [await cluster.get(DEPLOYMENT), await cluster.get(DNS_SERVICE)];

      await run(['upgrade', release, CHART, '--reset-then-reuse-values']);
      expect(await cluster.get(DEPLOYMENT)).toMatchObject({
        metadata: { uid: deployment.metadata.uid },
        spec: { replicas: 3 },
      });
      expect((await cluster.get(DNS_SERVICE)).spec.clusterIP).toBe(service.spec.clusterIP);
      expect(await servesPods(cluster, deployment)).toBe(true);
      expect(await cluster.get(DAEMON_SET)).toBeUndefined();
    },
  );

  test("the host resolver's DaemonSet keeps CoreDNS alone, on the host's folder", async ({ rig, cluster }) => {
    const run = helmOn(rig);
    await run(['install', RELEASE, RELEASED_HOST_RESOLVER_CHART], HOST_RESOLVER);
    await expectResolverUpgraded(cluster, () => run(['upgrade', RELEASE, CHART], HOST_RESOLVER));
  });

  test.for([
    ['the first chart', RELEASED_CHART],
    ['the chart with the host resolver', RELEASED_HOST_RESOLVER_CHART],
  ])('--reuse-values over %s is refused, with the flag that works', async ([, chart], { rig, cluster }) => {
    const run = helmOn(rig);
    await run(['install', RELEASE, chart], { replicaCount: 3 });
    const before = await cluster.get(DEPLOYMENT);
    for (const values of [undefined, HOST_RESOLVER]) {
      await expect(run(['upgrade', RELEASE, CHART, '--reuse-values'], values)).rejects.toThrow(
        'give --reset-then-reuse-values',
      );
    }
    expect(await cluster.get(DEPLOYMENT)).toEqual(before);
    await run(['upgrade', RELEASE, CHART, '--reset-then-reuse-values']);
    await run(['upgrade', RELEASE, CHART, '--reuse-values'], HOST_RESOLVER);
    expect((await cluster.get(DEPLOYMENT)).spec.replicas).toBe(3);
  });
});

describe('an upgrade with --reuse-values, to the same chart', () => {
  /** What an upgrade would apply. */
  async function preview(run: ReturnType<typeof helmOn>, flag: string, values: object) {
    const output = await run(['upgrade', RELEASE, CHART, flag, '--dry-run=client', '--output=json'], values);
    return objectsIn(JSON.parse(output).manifest).objects;
  }

  /** Null for every key that the released schema lets a user remove. */
  function allRemoved({ properties, required = [] }) {
    const entries = Object.entries(properties).flatMap(([key, schema]) => {
      if (!required.includes(key)) return key === 'global' ? [] : [[key, null]];
      return schema.properties ? [[key, allRemoved(schema)]] : [];
    });
    return Object.fromEntries(entries);
  }
  const someRemoved = {
    nodeSelector: { 'kubernetes.io/os': null, pool: 'cloud' },
    resources: { limits: { memory: null } },
    podSecurityContext: { runAsUser: null, seccompProfile: null },
    image: { tag: null, digest: null },
    dns: { resources: { limits: null } },
    monitoring: { dashboard: { enabled: true, labels: { grafana_dashboard: null } } },
  };

  test.for([
    ['every optional value', allRemoved(JSON.parse(readFileSync(join(RELEASED_CHART, 'values.schema.json'), 'utf8')))],
    ['keys within values', someRemoved],
  ])('what was removed with null stays removed: %s', async ([, removed], { rig }) => {
    const run = helmOn(rig);
    await run(['install', RELEASE, CHART], removed);
    const reused = await preview(run, '--reuse-values', HOST_RESOLVER);
    expect(reused).toEqual(await preview(run, '--reset-values', { ...removed, ...HOST_RESOLVER }));
  });
});

describe('`helm template | kubectl apply`, with no release name', () => {
  async function apply(rig: Rig, text: string) {
    onTestFinished(async () => {
      await rig.kubectl(['delete', '--ignore-not-found', '--filename=-'], text);
    });
    return unexpected((await rig.kubectl(['apply', '--filename=-'], text)).stderr);
  }

  test('works over the plain manifests, and back', async ({ rig, cluster }) => {
    const plain = readFileSync(MANIFESTS, 'utf8') + readFileSync(HOST_RESOLVER_MANIFESTS, 'utf8');
    await apply(rig, plain);
    const before = await cluster.get(DEPLOYMENT);
    for (const text of [await helm(['template', CHART], HOST_RESOLVER), plain]) {
      expect(await apply(rig, text)).toBe('');
      expect(await servesPods(cluster, before)).toBe(true);
    }
  });

  test('upgrades the released host resolver in place', async ({ rig, cluster }) => {
    await apply(rig, await helm(['template', RELEASED_HOST_RESOLVER_CHART], HOST_RESOLVER));
    await expectResolverUpgraded(cluster, async () => apply(rig, await helm(['template', CHART], HOST_RESOLVER)));
  });

  test('keeps DNS up over the released chart applied that way, and instanceOverride completes it', async ({
    rig,
    cluster,
  }) => {
    await apply(rig, await helm(['template', RELEASED_CHART]));
    const before = await cluster.get(DEPLOYMENT);
    expect(await apply(rig, await helm(['template', CHART]))).toContain('field is immutable');
    expect(await servesPods(cluster, before)).toBe(true);
    expect(await apply(rig, await helm(['template', CHART], { instanceOverride: 'release-name' }))).toBe('');
    expect(await servesPods(cluster, before)).toBe(true);
  });
});
