// A working set-up for each test: the shipped manifests, the real controller and CoreDNS, and a real kube-apiserver
// that resolves through them. Only the kubelets and the tunnel server are stand-ins.
import { symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { test as base, expect } from 'vitest';
import { clusterOf } from '../cluster.ts';
import { bareEnv, runProgram } from '../controller.ts';
import { lookup, serveHostsFile } from '../coredns.ts';
import { TUNNEL_IP } from '../objects.ts';
import { PROGRAM } from '../paths.ts';
import { runProcess, scratch } from '../process.ts';
import { hasTools } from '../test.ts';
import { toolPath } from '../tools.ts';
import { until } from '../wait.ts';
import { DEPLOYMENTS, standInForDeployments } from './deployments.ts';
import { canIsolate, startIsolatedRig } from './isolated-rig.ts';
import { startKubelet } from './kubelet.ts';
import { healthyObjects, OURS } from './objects.ts';
import { relay } from './relay.ts';

export const RBAC = '/apis/rbac.authorization.k8s.io/v1';
export const DAEMON_SETS = '/apis/apps/v1/namespaces/kube-system/daemonsets';
const OUR_LABEL = `labelSelector=app.kubernetes.io/name=${OURS}`;
const COREDNS_PORTS = [53, 1053];

export type World = Awaited<ReturnType<typeof createWorld>>;
type Stage = Awaited<ReturnType<typeof startStage>>;

/** What lasts from one test to the next. */
export async function startStage(apiServerArgs?: string[]) {
  const [hostsFile, staleFile] = ['hosts', 'stale'].map((name) => join(scratch(), name));
  writeFileSync(hostsFile, '');
  writeFileSync(staleFile, '127.96.0.99\tedge-1\n127.1.0.1\tcloud-1');
  const [rig, dns, staleDns] = await Promise.all([
    startIsolatedRig(apiServerArgs),
    serveHostsFile(hostsFile),
    serveHostsFile(staleFile),
  ]);
  /** Where queries go: those of kube-apiserver, and by its name those for a pod. */
  const routes = new Map<string, number>();
  const forwardTo = (pod: string, port: number) =>
    COREDNS_PORTS.includes(port) ? (routes.get(pod) ?? dns.port) : undefined;
  const tunnel = await startKubelet(rig.sockets.tunnel, forwardTo);
  const cloudKubelet = await startKubelet(rig.sockets.cloud, forwardTo);
  await relay({ path: rig.sockets.dns }, () => ({ host: '127.0.0.1', port: routes.get('kube-apiserver') ?? dns.port }));
  const stop = () => Promise.all([rig, dns, staleDns, tunnel, cloudKubelet].map(async (part) => part.stop()));
  return { rig, hostsFile, dns, staleDns, routes, tunnel, cloudKubelet, stop };
}

export async function createWorld(stage: Stage) {
  const { rig, hostsFile, dns, routes, tunnel, cloudKubelet } = stage;
  const cluster = clusterOf(rig.api);
  const deployments = standInForDeployments(cluster, rig.kubeconfig, hostsFile);
  routes.clear();
  for (const kubelet of [tunnel, cloudKubelet])
    Object.assign(kubelet, { answer: 200, calls: [], runtimeFault: undefined });
  const rbac = ['roles', 'rolebindings'].flatMap((kind) => [
    `${RBAC}/namespaces/kube-system/${kind}?${OUR_LABEL}`,
    `${RBAC}/cluster${kind}?${OUR_LABEL}`,
  ]);
  await Promise.all([
    cluster.reset(),
    ...[DEPLOYMENTS, DAEMON_SETS, '/api/v1/namespaces/kube-system/serviceaccounts', ...rbac].map(cluster.delete),
  ]);
  await Promise.all(
    healthyObjects().map((object) => (object.kind === 'Pod' ? deployments.startPod(object) : cluster.create(object))),
  );
  await deployments.sync();
  await until('the records and ports', async () => (await cluster.records()) && (await cluster.ports()).length === 3);
  await until('DNS', async () => (await lookup(dns.port, 'shop-2')).join() === TUNNEL_IP);

  async function doctor(...args: string[]) {
    const { status, stdout, stderr } = await runProgram([
      'doctor',
      `--kubeconfig=${rig.kubeconfig}`,
      '--output=json',
      ...args,
    ]);
    expect(stderr).toBe('');
    const { checks } = JSON.parse(stdout);
    const withStatus = (wanted: string) => checks.filter((check) => check.status === wanted);
    expect(status).toBe(withStatus('fail').length > 0 ? 1 : 0);
    return { checks, withStatus, of: (id: string) => checks.find((check) => check.id === id) };
  }

  /** Pastes a command into a shell that knows no cluster, while rollouts go on. */
  async function paste(command: string) {
    const bin = scratch();
    symlinkSync(toolPath('kubectl'), join(bin, 'kubectl'));
    writeFileSync(join(bin, OURS), `#!/bin/sh\nexec '${process.execPath}' '${PROGRAM}' "$@"\n`, { mode: 0o755 });
    let result;
    const running = runProcess('sh', ['-c', command], {
      cwd: bin,
      env: bareEnv({ HOME: bin, PATH: bin + delimiter + process.env.PATH }),
    }).then((ended) => {
      result = ended;
    });
    while (!result) {
      await Promise.race([running, delay(500)]);
      await deployments.sync();
    }
    await deployments.sync();
    expect(result.status, `${command}\n${result.stdout}${result.stderr}`).toBe(0);
  }

  /** Changes an object in any way. */
  async function edit(path: string, change: (object) => void) {
    const object = await cluster.get(path);
    change(object);
    await cluster.put(path, object);
  }

  return { ...stage, ...deployments, cluster, doctor, paste, edit };
}

if (process.env.CI && !canIsolate) throw new Error('The tests of doctor need "unshare -rmn" and "ip".');

/** The `test` of a file whose kube-apiserver has these flags. */
export const testWith = (apiServerArgs: () => Promise<string[]> | string[] = () => []) =>
  base
    .extend<{ stage: Stage; world: World }>({
      stage: [
        // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
        async ({}, use) => {
          const stage = await startStage(await apiServerArgs());
          await use(stage);
          await stage.stop();
        },
        { scope: 'file' },
      ],
      async world({ stage }, use) {
        const world = await createWorld(stage);
        await use(world);
        await world.controller()?.stop();
      },
    })
    .skipIf(!hasTools || !canIsolate);
