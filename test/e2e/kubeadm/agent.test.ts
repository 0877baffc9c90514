// From one Helm command to `kubectl logs` on an edge node, with the real kubelet restarting kube-apiserver, and back.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readmeHelmCommand } from '../../manual/pages.ts';
import { CHART, helm, RELEASE } from '../../support/chart.ts';
import { runProcess } from '../../support/process.ts';
import { toolPath } from '../../support/tools/tools.ts';
import { until } from '../../support/wait.ts';
import { read } from '../../support/wiring/control-plane-host.ts';
import { anywhere, eventually, inNamespace, theNode } from '../cluster.ts';
import { overlay } from '../overlay.ts';
import { imageValues, required, settings } from '../settings.ts';
import { refusedUninstall, tunnelled, upgradeLogLevel, upgradeToMissingImage } from '../steps.ts';

const { E2E_KUBERNETES_DIR: folder } = required({ E2E_KUBERNETES_DIR: '/etc/kubernetes, on a disposable host' });
const [MANIFEST, PATCHES] = ['manifests/kube-apiserver.yaml', 'patches'].map((name) => join(folder, name));
const AGENTS = '--selector=app.kubernetes.io/name=tunnel-dns-controller-agent';
const TEST_POD = 'tunnel-dns-controller-doctor-test';
const QUIET_SECONDS = 15;
// The defaults of kube-controller-manager's --node-monitor-grace-period and --node-monitor-period.
const [NODE_GRACE_MS, NODE_MONITOR_MS] = [50_000, 5_000];

const system = inNamespace('kube-system');
const node = await theNode();
const original = read(MANIFEST);
const VALUES = {
  image: imageValues(settings.E2E_IMAGE),
  dns: { image: imageValues(settings.E2E_COREDNS_IMAGE) },
  // The CoreDNS image may be older than 1.11, and the only node is an edge node.
  hostResolver: { runAsRoot: true },
  affinity: null,
  replicaCount: 1,
  apiserver: { wiring: 'auto', quietPeriod: QUIET_SECONDS },
};

async function reaches(state: string) {
  let last: string | undefined;
  const hasIt = async () => {
    last = (await system.get('configmap', 'tunnel-dns-controller-wiring')).data[node.name];
    return JSON.parse(last).state === state;
  };
  await until(state, hasIt, 300_000, 1_000).catch((cause) => {
    throw new Error(`the last report is ${last}`, { cause });
  });
}

const writtenAt = () => statSync(MANIFEST).ctimeMs;
const mirrorAsksUs = async () => 'dnsConfig' in (await system.get('pod', `kube-apiserver-${node.name}`)).spec;

/**
 * A restart of kube-apiserver takes about as long as the Node's grace period. A kube-controller-manager that lives
 * through it may then mark the Node as not ready, and its pods too, again and again until the kubelet has noticed.
 */
async function nodeHasSettled() {
  const ready = (await system.get('node', node.name)).status.conditions.find(({ type }) => type === 'Ready');
  const lastRisk = Math.max(writtenAt() + NODE_GRACE_MS, Date.parse(ready.lastTransitionTime));
  return ready.status === 'True' && Date.now() > lastRisk + 2 * NODE_MONITOR_MS;
}

async function applyTemplate(apiserver: object = {}) {
  const values = { ...VALUES, apiserver: { ...VALUES.apiserver, ...apiserver } };
  const rendered = await helm(['template', RELEASE, CHART, '--kube-version=1.34.0'], values);
  await anywhere.kubectl(['apply', '--filename=-'], rendered);
  return rendered;
}

beforeAll(async () => {
  await system.labelEdge(node.name, true);
  await system.createTunnelService();
  await system.startPod('relay', 'relay.js', node.address);
  await eventually('the mirror pod', async () => !(await mirrorAsksUs()));
});

afterAll(async () => {
  await system.labelEdge(node.name, false);
  await system.remove('pods', '--selector=e2e');
});

test("the README's Helm command leads to kubectl logs on an edge node, through the tunnel", async () => {
  expect(await tunnelled()).toBe(false);
  const readme = readmeHelmCommand().replace('registry.example/tunnel-dns-controller', VALUES.image.repository);
  const [command, ...sets] = readme.split(' --set ');
  expect(command).toBe(`helm upgrade --install ${RELEASE} deploy/chart --namespace kube-system`);
  // Only the README turns the agent on. With --wait, Helm runs long enough to show that the agent waits for it.
  await system.install(
    { ...VALUES, apiserver: { quietPeriod: QUIET_SECONDS }, doctor: { enabled: true, schedule: '@yearly' } },
    ...sets.map((value) => `--set=${value}`),
    '--wait',
  );
  expect(read(MANIFEST)).toBe(original);
  expect(await system.run('status', '--wait', '--timeout=5m')).toContain('All is well');
  expect(await mirrorAsksUs()).toBe(true);
  await eventually('a call through the tunnel', tunnelled);
  expect(await system.kubectl(['logs', 'relay'])).toContain('relayed');
  expect(readdirSync(PATCHES)).toEqual(['kube-apiserver+json.yaml']);
  await eventually('the Node to settle', nodeHasSettled);
  await eventually('doctor to pass', () => system.run('doctor'));
});

test("`helm test` passes, and the pod's status holds the report", async () => {
  expect(await system.helm('test', RELEASE, '--logs')).toMatch(/Phase: +Succeeded/);
  const { status } = await system.get('pod', TEST_POD);
  expect(status.containerStatuses[0].state.terminated.message).toMatch(/^pass /m);
  await system.remove('pod', TEST_POD);
});

test('the agent has no capability, and sees no other file of Kubernetes', async () => {
  const [{ metadata }] = (await system.get('pods', AGENTS)).items;
  const script = `fs.readdirSync('${folder}') + ' ' + /CapEff:.(.*)/.exec(fs.readFileSync('/proc/1/status'))[1]`;
  expect(await system.kubectl(['exec', metadata.name, '--', 'node', '--print', script])).toMatch(
    /^manifests,patches,tunnel-dns-controller-backups 0+\n$/,
  );
});

test('no call fails in an upgrade of the log level, or to an image that does not exist', async () => {
  const before = writtenAt();
  await upgradeLogLevel();
  await upgradeToMissingImage();
  expect(writtenAt()).toBe(before);
});

test('a manifest that kubeadm writes anew is wired again after the quiet period', async () => {
  const phase = ['init', 'phase', 'control-plane', 'apiserver', `--config=${folder}/kubeadm.yaml`];
  const { status, stderr } = await runProcess(toolPath('kubeadm'), phase);
  expect([status, read(MANIFEST)], stderr).toEqual([0, original]);
  const rewrittenAt = writtenAt();
  // The old kube-apiserver may still serve the report from before.
  await until('the write', () => read(MANIFEST) !== original, 300_000, 250);
  expect(writtenAt() - rewrittenAt).toBeGreaterThan(QUIET_SECONDS * 1000);
  await reaches('wired');
  await eventually('a call through the tunnel', tunnelled);
});

test('the uninstall is refused, and its advice leads to the original bytes and an uninstall', async () => {
  await eventually('the mirror pod', mirrorAsksUs);
  const undo = await refusedUninstall();
  await system.helm(...undo.map((word) => (word === 'deploy/chart' ? CHART : word)));
  await reaches('unwired');
  expect([read(MANIFEST), readdirSync(PATCHES)]).toEqual([original, []]);

  await eventually('the mirror pod', async () => !(await mirrorAsksUs()));
  await system.uninstall();
  await eventually('the agent to go', async () => (await system.get('pods,configmaps', AGENTS)).items.length === 0);
  expect(await tunnelled()).toBe(false);
});

test('no folder is made on a host with no static pod', async () => {
  const elsewhere = join(folder, 'elsewhere');
  await applyTemplate({ manifest: `${elsewhere}/manifests/pod.yaml`, kubeadmPatches: `${elsewhere}/patches` });
  await expect.poll(() => system.kubectl(['describe', 'pods', AGENTS])).toContain('pod.yaml is not a file');
  expect(existsSync(elsewhere)).toBe(false);
});

test('`helm template | kubectl apply` wires it too, and the plain manifests take over with no restart', async () => {
  const rendered = await applyTemplate();
  await reaches('wired');
  await eventually('a call through the tunnel', tunnelled);
  const before = writtenAt();
  await anywhere.kubectl(['delete', '--cascade=foreground', '--filename=-'], rendered);

  const plain = overlay('base/agent');
  await anywhere.kubectl(['apply', plain]);
  await reaches('wired');
  await eventually('a call through the tunnel', tunnelled);
  expect(writtenAt()).toBe(before);
  await anywhere.remove('--cascade=foreground', plain);
});
