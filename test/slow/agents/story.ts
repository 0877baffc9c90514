// The life of a control plane of three hosts, with the chart's own settings, rights and hooks.
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { afterEach, beforeAll, expect, test } from 'vitest';
import { CHART, helm, RELEASE } from '../../support/chart.ts';
import { CONFIG_MAPS, clusterOf, LEASES } from '../../support/cluster.ts';
import { type Controller, startController } from '../../support/controller.ts';
import { apiServerMirror, cloudNode, controlPlane, edgeNode, TUNNEL_IP, tunnelService } from '../../support/objects.ts';
import { scratch, startProcess } from '../../support/process.ts';
import { startRig } from '../../support/servers/rig.ts';
import { toolPath } from '../../support/tools/tools.ts';
import { until } from '../../support/wait.ts';
import { manifestWith, openYurtWiring } from '../../support/wiring/control-plane-host.ts';
import { createHost, type Host, POLL_MS, QUIET_MS, replaceFile } from './host.ts';

const WIRING = 'tunnel-dns-controller-wiring';
const APPS = '/apis/apps/v1/namespaces/kube-system';
const PATCH = 'kube-apiserver+json.yaml';
/** Its lock lasts three times as long. */
const SHORT_TIMEOUT = '--timeout=6s';
const NO_API = 'https://127.0.0.1:1';

const rig = await startRig();
const cluster = clusterOf(rig.api);
const hosts = [6443, 6443, 6444].map((port, index) => createHost(rig, `cp-${index + 1}`, `127.1.0.${index + 1}`, port));
const [first, second, third] = hosts;
/** Its kube-apiserver is no static pod, and does not run. */
const other = createHost(rig, 'other', '127.1.0.9', 6443);
const overlaps: string[] = [];
let controller: Controller;

const upgrade = (apiserver: object, ...flags: string[]) =>
  helm(
    ['upgrade', '--install', RELEASE, CHART, `--kubeconfig=${rig.kubeconfig}`, '--namespace=kube-system', ...flags],
    {
      apiserver,
    },
  );
const agentPod = async () => (await cluster.get(`${APPS}/daemonsets/tunnel-dns-controller-agent`)).spec.template.spec;

async function startAgent(host: Host, flags: string[] = [], server?: string) {
  const pod = await agentPod();
  return host.startAgent(pod, await cluster.tokenOf(pod.serviceAccountName), flags, server);
}
const startAgents = (some = hosts) => Promise.all(some.map((host) => startAgent(host)));

const reports = async () => (await cluster.get(`${CONFIG_MAPS}/${WIRING}`)).data ?? {};
const reportOf = async ({ name }: Host) => JSON.parse((await reports())[name] ?? '{}');
const stateOf = (host: Host) => reportOf(host).then(({ state, reason }) => `${state} ${reason}`.trim());
const reaches = (state: string, ...some: Host[]) =>
  expect.poll(() => Promise.all(some.map(stateOf))).toEqual(some.map(() => state));
const starts = () => hosts.map(({ kubelet }) => kubelet.starts);
const settled = () => until('every kube-apiserver', () => hosts.every((host) => host.settled()), 150_000);

/** That nothing happens has no condition to wait for. This outlasts the agents' wait after their start. */
async function nothingIsWritten(some = hosts) {
  const before = some.map((host) => host.stamps());
  await delay(10 * POLL_MS);
  expect(some.map((host) => host.stamps())).toEqual(before);
}

/** A restart lasts from the write of a manifest until kube-apiserver is ready with it. */
function watchForOverlaps() {
  setInterval(() => {
    const restarting = hosts.filter((host) => !host.settled()).map(({ name }) => name);
    if (restarting.length > 1) overlaps.push(restarting.join());
  }, 20).unref();
}

beforeAll(async () => {
  await cluster.create(
    tunnelService(),
    edgeNode('edge-1'),
    ...[...hosts, other].map(({ name, address }) => controlPlane(cloudNode(name, address))),
    ...hosts.map(({ name }) => apiServerMirror(name, [])),
  );
  // As an earlier install left it: wired by hand to the DNS Service.
  await third.force('--nameserver=127.96.0.53');
  for (const host of hosts) void host.runKubelet();
  await settled();
  watchForOverlaps();
});

afterEach(({ task }) => {
  const logs = hosts.map((host) => `${host.name}\n${host.agent()?.output().split('\n').slice(-25).join('\n')}`);
  if (task.result?.state === 'fail') console.error(logs.join('\n'));
  expect([...new Set(overlaps)]).toEqual([]);
});

test('nothing starts until a run of Helm has come to its end', async () => {
  // No pod runs here, so --wait gives up, and leaves things as they are while it waits.
  await expect(upgrade({ wiring: 'auto' }, '--wait', '--timeout=2s')).rejects.toThrow();
  const { args } = (await cluster.get(`${APPS}/deployments/tunnel-dns-controller`)).spec.template.spec.containers[0];
  controller = await startController({
    kubeconfig: rig.kubeconfigFor({ token: await cluster.tokenOf('tunnel-dns-controller') }),
    args: args.filter((flag: string) => !flag.startsWith('--hosts-file')),
  });
  await startAgents();
  await reaches('waiting installing', ...hosts);
  await nothingIsWritten();
  expect(await Promise.all(hosts.map(stateOf))).toEqual(Array(3).fill('waiting installing'));
  await upgrade({ wiring: 'auto' });
});

test("nor until the host's resolver answers", async () => {
  await reaches('waiting nameserver_silent', ...hosts);
  const corefile = join(scratch(), 'Corefile');
  writeFileSync(corefile, `.:53 {\nbind 127.0.10.53\nhosts /dev/null {\n${TUNNEL_IP} edge-1 kiosk\n}\n}`);
  startProcess(toolPath('coredns'), ['-conf', corefile]);
});

test("nor while another host's kube-apiserver is not ready", async () => {
  await reaches('waiting apiserver_not_ready', ...hosts);
  expect((await reportOf(first)).message).toContain('of other ');
  expect([starts(), first.text()]).toEqual([[1, 1, 1], first.original]);
});

test('a host with no static pod gets no agent from Helm, and is reported', async () => {
  const { nodeSelectorTerms } = (await agentPod()).affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution;
  const notOn = [{ key: 'metadata.name', operator: 'NotIn', values: ['other'] }];
  expect(nodeSelectorTerms.map(({ matchFields }) => matchFields)).toEqual([notOn, notOn]);
  const labels = { node: 'other', state: 'refused', reason: 'no_static_pod' };
  await expect.poll(() => controller.metric('wiring', labels)).toBe(1);
  const event = { type: 'Warning', message: expect.stringMatching(/^other: .*docs\/setup\.md/) };
  await expect.poll(() => cluster.events('APIServerRefused')).toMatchObject([event]);
});

test('an agent that finds no static pod says so too, and makes no folder', async () => {
  rmSync(other.folder, { recursive: true });
  const agent = await startAgent(other, [], rig.server);
  await reaches('refused no_static_pod', other);
  expect((await reportOf(other)).message).toContain('docs/setup.md');
  expect([other.folder, other.patches, other.backups].filter(existsSync)).toEqual([]);
  await agent.stop();
});

test('a refusal changes nothing, says why, and is checked again', async () => {
  const before = second.stamps();
  writeFileSync(second.hostsFile, '127.168.1.2 edge-1\n');
  await reaches('refused hosts_entry', second);
  expect((await reportOf(second)).message).toContain('edge-1');
  // No file of the host changes with this.
  await cluster.deleteNode('edge-1');
  await reaches('waiting apiserver_not_ready', second);
  expect(second.stamps()).toEqual(before);
});

test('what it cannot check or read, it refuses', async () => {
  const agent = await startAgent(other, [], rig.server);
  mkdirSync(other.folder);
  other.rewrite(manifestWith({ flags: ['--egress-selector-config-file=/etc/kubernetes/egress.yaml'] }));
  await reaches('refused egress_proxy', other);
  mkdirSync(other.backups);
  writeFileSync(join(other.backups, 'kube-apiserver.yaml.agent'), '{');
  await reaches('refused host_error', other);
  await agent.stop();
});

test('a host that has left is no longer reported', async () => {
  await Promise.all(hosts.map((host) => host.agent().stop()));
  await cluster.deleteNode(other.name);
  await expect.poll(() => controller.scrape()).not.toContain('node="other"');
});

test('the lock of a holder that was killed keeps the others out, though its old kube-apiserver is still ready', async () => {
  first.kubelet.paused = true;
  const agent = await startAgent(first, [SHORT_TIMEOUT]);
  await until('the write', () => first.text() !== first.original);
  await agent.stop('SIGKILL');
  await startAgents([second, third]);
  await reaches('waiting locked', second, third);
  expect(Object.keys(await reports())).not.toContain(other.name);
});

test('once that lock has run out, they still wait for its kube-apiserver', async () => {
  first.kubelet.crashes = () => true;
  first.kubelet.paused = false;
  await reaches('waiting apiserver_not_ready', second, third);
  await nothingIsWritten();
  first.kubelet.crashes = () => false;
});

test('then they go one at a time, with one restart each, also from an earlier wiring', async () => {
  await reaches('wired', second, third);
  expect(starts()).toEqual([2, 2, 2]);
  for (const host of hosts) {
    expect([host.nameservers(), host.patchFiles()]).toEqual([['127.0.10.53', '127.0.0.53'], [PATCH]]);
  }
});

test("the killed agent's next run finishes its change with no API", async () => {
  expect(first.hasJournal()).toBe(true);
  await startAgent(first, [], NO_API);
  await until('the change to be proven', () => first.agent().output().includes('"restart":"ready"'));
  await until('the next round', () => first.agent().output().includes('ECONNREFUSED'));
  expect([first.hasJournal(), starts()]).toEqual([false, [2, 2, 2]]);
});

test('new agents touch nothing, and `setup apiserver` finds nothing to change', async () => {
  const before = hosts.map((host) => host.stamps());
  await upgrade({ wiring: 'auto' }, '--set=controller.logLevel=debug');
  await startAgents();
  await reaches('wired', ...hosts);
  await nothingIsWritten();
  expect((await second.setup('--write', '--nameserver=127.0.10.53')).stderr).toContain('Nothing to change');
  expect(hosts.map((host) => host.stamps())).toEqual(before);
  await expect.poll(() => controller.metric('wiring', { state: 'wired' })).toBe(3);
  await expect.poll(() => cluster.events('APIServerWired')).toMatchObject(Array(3).fill({ type: 'Normal' }));
  expect((await cluster.get(`${LEASES}/${WIRING}`)).spec.holderIdentity).toBe('');
});

test("a manifest that is written anew is wired again, once no host's static pods have changed for a while", async () => {
  // Each of these stops a first wiring, but not this one. Any kubelet can cause the first two.
  await cluster.create(edgeNode('kiosk', '127.168.1.3', ['Hostname', 'nobody-knows']), edgeNode('edge-1'));
  await cluster.setStatus('kiosk', { conditions: [{ type: 'Ready', status: 'True' }] });
  writeFileSync(first.hostsFile, '127.168.1.2 edge-1\n');
  // The agent cannot see whether these lead to a proxy. The person who first wired such a host could.
  const cannotBeChecked =
    '    - --egress-selector-config-file=/etc/kubernetes/egress.yaml\n' +
    '    env: [{ name: HTTPS_PROXY, valueFrom: { fieldRef: { fieldPath: status.hostIP } } }]\n';
  const upgraded = first.original.replace('    image:', `${cannotBeChecked}    image:`);
  first.rewrite(upgraded);
  // kubeadm goes on to this host's other static pods, and then to the next host.
  let busy = first;
  let changedAt = 0;
  const upgrading = setInterval(() => {
    changedAt = Date.now();
    writeFileSync(join(busy.folder, 'kube-scheduler.yaml'), `# ${changedAt}`);
  }, POLL_MS);
  await settled();
  await reaches('waiting quiet_period', first);
  busy = second;
  await expect.poll(async () => (await reportOf(first)).message).toContain('static pods of cp-2');
  clearInterval(upgrading);
  expect(first.text()).toBe(upgraded);

  await reaches('wired', first);
  expect(statSync(first.manifest).ctimeMs - changedAt).toBeGreaterThan(QUIET_MS - 2 * POLL_MS);
  expect(starts()).toEqual([4, 2, 2]);
  for (const warning of ['nobody-knows', 'Calls to edge-1', 'egress-selector', 'HTTPS_PROXY'])
    expect(first.agent().output()).toMatch(new RegExp(`"level":"warn".*${warning}`));
  await Promise.all(['kiosk', 'edge-1'].map((name) => cluster.deleteNode(name)));
});

test('after three rounds against a tool that undoes us, it stops, also after its own restart', async () => {
  first.rewrite(first.original);
  await until(
    'the third round',
    () => first.text() !== first.original && first.settled() && !first.hasJournal(),
    150_000,
  );
  first.rewrite(first.original);
  await settled();
  await reaches('refused contested', first);
  await startAgent(first);
  await nothingIsWritten();
  expect([first.text(), (await reportOf(first)).message]).toEqual([
    first.original,
    expect.stringMatching(/retry to 1/),
  ]);
});

test('a change that fails is restored, by the next run of an agent that was killed, with no API', async () => {
  first.kubelet.crashes = (manifest) => manifest !== first.original;
  await upgrade({ wiring: 'auto', retry: 1 });
  await startAgents([second, third]);
  const agent = await startAgent(first);
  await until('kube-apiserver to go down', () => !first.kubelet.serving);
  await agent.stop('SIGKILL');
  await startAgent(first, [SHORT_TIMEOUT]);
  await reaches('restored not_ready', first);
  expect(first.text()).toBe(first.original);
  await expect.poll(() => cluster.events('APIServerRestored')).toMatchObject([{ type: 'Warning' }]);
});

test("an agent ends when its host replaces resolv.conf, and the next one sees that the others' change has failed", async () => {
  replaceFile(second.resolvConf, 'nameserver 127.0.0.54\n');
  expect(await second.agent().exited).toBe(0);
  await startAgent(second);
  await reaches('waiting halted', second);
});

test('the failed change is not tried again, also after a restart of the agent', async () => {
  await settled();
  await startAgent(first);
  await nothingIsWritten();
  expect(await Promise.all(hosts.map(stateOf))).toEqual(['restored not_ready', 'waiting halted', 'wired']);
});

test('undo still works, and gives back the original bytes', async () => {
  await upgrade({ wiring: 'undo', retry: 1 });
  await startAgents([first, third]);
  await reaches('unwired', first, third);
  // Its pod has not been replaced yet, and must not take the end of the halt as its turn.
  expect([await stateOf(second), second.nameservers()[1]]).toEqual(['waiting installing', '127.0.0.53']);
  for (const host of [first, third]) expect([host.text(), host.patchFiles()]).toEqual([host.original, []]);
});

test('when a person asks, it is tried again; a new host and new nameservers take one restart', async () => {
  await Promise.all(hosts.map((host) => host.agent().stop()));
  first.kubelet.crashes = () => false;
  const before = starts();
  await upgrade({ wiring: 'auto', retry: 2 });
  rmSync(third.backups, { recursive: true });
  await startAgents();
  await until('the last restart', () => starts().every((count, index) => count > before[index]), 200_000);
  await reaches('wired', ...hosts);
  expect(starts()).toEqual(before.map((count) => count + 1));
  expect(second.nameservers()).toEqual(['127.0.10.53', '127.0.0.54']);
});

test('undo goes one host at a time, and an agent that is told to stop first ends its wait', async () => {
  await upgrade({ wiring: 'undo', retry: 2 });
  await startAgents();
  const host = await until('a restart', () => hosts.find((each) => !each.settled()));
  expect(await host.agent().stop('SIGTERM')).toBe(0);
  expect([host.settled(), host.hasJournal()]).toEqual([true, false]);
  await startAgent(host);
  await reaches('unwired', ...hosts);
  for (const each of hosts) expect([each.text(), each.patchFiles()]).toEqual([each.original, []]);
});

test('undo does not go back to a nameserver that is gone', async () => {
  await first.agent().stop();
  first.rewrite(first.original.replace('  hostNetwork:', `${openYurtWiring('127.96.0.77')}  hostNetwork:`));
  await first.force('--nameserver=127.0.10.53');
  const wired = first.text();
  await startAgent(first);
  await reaches('refused old_nameserver_silent', first);
  expect([first.text(), (await reportOf(first)).message]).toEqual([wired, expect.stringContaining('127.96.0.77')]);
});
