// An uninstall or an upgrade must not take a resolver away from a kube-apiserver that asks it.

import { describe, expect, onTestFinished } from 'vitest';
import { CHART, helm, RELEASE } from '../../support/chart.ts';
import { type Cluster, CONFIG_MAPS, PODS, SERVICES } from '../../support/cluster.ts';
import { agentReport } from '../../support/objects.ts';
import { runHookPod } from '../../support/servers/hook-pods.ts';
import type { Rig } from '../../support/servers/rig.ts';
import { test } from '../../support/test.ts';
import { until } from '../../support/wait.ts';

const [ON_HOST, SERVICE_IP, OTHER] = ['127.0.10.53', '127.96.0.53', '127.0.0.2'];
const VALUES = {
  hostResolver: { enabled: true },
  dns: { service: { clusterIP: SERVICE_IP } },
  // The hook must bring the right to read pods.
  controller: { discoverProtectedNames: false },
};

async function install(rig: Rig, cluster: Cluster, nameservers: string[]) {
  const run = (args: string[], values?: object) =>
    helm([...args, `--kubeconfig=${rig.kubeconfig}`, '--namespace=kube-system'], values);
  onTestFinished(async () => {
    await run(['uninstall', RELEASE, '--ignore-not-found', '--no-hooks']);
  });
  await run(['install', RELEASE, CHART], VALUES);
  await cluster.post(PODS, {
    metadata: { name: 'kube-apiserver-cp-1' },
    spec: { containers: [{ name: 'kube-apiserver', image: 'kube-apiserver' }], dnsConfig: { nameservers } },
  });

  /** What Helm printed, and what the hook did. */
  async function uninstall(...flags: string[]) {
    const printed = run(['uninstall', RELEASE]).catch(String);
    const hook = await until('the hook', () => runHookPod(rig, cluster, flags));
    return { printed: await printed, hook };
  }
  return { run, uninstall, unwire: () => cluster.delete(`${PODS}/kube-apiserver-cp-1`) };
}

describe('helm uninstall', () => {
  test.for<[string, string[], string]>([
    ['the host resolver', [ON_HOST, OTHER], ON_HOST],
    ['the Service, after another nameserver', [OTHER, SERVICE_IP], SERVICE_IP],
  ])('is refused while a kube-apiserver asks %s', async ([, nameservers, asked], { rig, cluster }) => {
    const { run, uninstall, unwire } = await install(rig, cluster, nameservers);
    const { printed, hook } = await uninstall();
    // No log can be read here.
    expect(printed).toMatch(/helm uninstall failed:[^]*kube-apiserver-may-still-ask-it.set-apiserver.wiring-to-undo/);
    expect(hook).toContain(`kube-apiserver-cp-1 asks the resolver at ${asked}.`);
    expect(await cluster.get(`${SERVICES}/tunnel-dns`)).toBeDefined();

    const upgrade = () => run(['upgrade', RELEASE, CHART, '--reuse-values']);
    await expect(upgrade()).rejects.toThrow('has no deployed releases');
    await run(/helm (rollback .*)/.exec(hook)[1].split(' '));
    await upgrade();

    await unwire();
    expect((await uninstall()).printed).toContain('uninstalled');
    const left = await rig.kubectl([
      'get',
      'pods,roles,rolebindings',
      '-A',
      `-l=app.kubernetes.io/instance=${RELEASE}`,
    ]);
    expect(left).toMatchObject({ status: 0, stdout: '' });
  });

  test('is refused while an agent keeps its host wired, though the mirror pod lags', async ({ rig, cluster }) => {
    const { run, uninstall } = await install(rig, cluster, [OTHER]);
    await run(['upgrade', RELEASE, CHART, '--reuse-values'], { apiserver: { wiring: 'auto' } });
    await cluster.patch(`${CONFIG_MAPS}/tunnel-dns-controller-wiring`, { data: { 'cp-1': agentReport() } });
    const { printed, hook } = await uninstall();
    expect(printed).toContain('helm uninstall failed');
    expect(hook).toContain('The agent on cp-1 has not undone the wiring');
  });

  test('is refused, with the way back, where the API server stays away', async ({ rig, cluster }) => {
    const { uninstall } = await install(rig, cluster, [OTHER]);
    const { printed, hook } = await uninstall('--wait-for-api=0');
    expect(printed).toContain('helm uninstall failed');
    expect(hook).toMatch(/^error: cannot get services .*ECONNREFUSED[^]*helm rollback[^]*--no-hooks$/);
  });

  test('goes through where kube-apiserver asks other servers', async ({ rig, cluster }) => {
    const { uninstall } = await install(rig, cluster, [OTHER]);
    expect(await uninstall()).toEqual({
      printed: expect.stringContaining('uninstalled'),
      hook: expect.stringMatching(/^Waiting for the API server: .*\nNo kube-apiserver asks these resolvers\.$/),
    });
  });
});

test.for<[string, object[], object]>([
  [
    ON_HOST,
    [
      { hostResolver: { enabled: false } },
      { hostResolver: { enabled: false }, fullnameOverride: 'other' },
      { hostResolver: { address: '127.0.20.53' } },
    ],
    { dns: { enabled: false } },
  ],
  [
    SERVICE_IP,
    [{ dns: { enabled: false } }, { dns: { service: { name: 'other' } } }, { namespace: 'default' }],
    { hostResolver: { enabled: false } },
  ],
])(
  'helm upgrade keeps the resolver at %s while a kube-apiserver asks it',
  async ([asked, harmful, harmless], { rig, cluster }) => {
    const { run, unwire } = await install(rig, cluster, [asked]);
    const upgrade = (values: object) => run(['upgrade', RELEASE, CHART, '--reuse-values'], values);
    for (const values of harmful) {
      await expect(upgrade(values)).rejects.toThrow(`at ${asked}, which kube-apiserver-cp-1 asks`);
    }
    await upgrade(harmless);
    await unwire();
    await upgrade(harmful[0]);
  },
);
