// A working set-up: the shipped manifests, the real controller and CoreDNS, and a real kube-apiserver that resolves
// through them. Only the kubelets and the tunnel server are stand-ins.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { clusterOf } from '../cluster.ts';
import { TUNNEL_IP } from '../objects.ts';
import { scratch } from '../process.ts';
import { lookup, serveHostsFile } from '../servers/coredns.ts';
import { until } from '../wait.ts';
import { DEPLOYMENTS, SLICES, standInForDeployments } from './deployments.ts';
import { type IsolatedOptions, startIsolatedRig } from './isolated-rig.ts';
import { startKubelet } from './kubelet.ts';
import { healthyObjects, OURS } from './objects.ts';
import { relay } from './relay.ts';

export const RBAC = '/apis/rbac.authorization.k8s.io/v1';
export const DAEMON_SETS = '/apis/apps/v1/namespaces/kube-system/daemonsets';
const OUR_LABEL = `labelSelector=app.kubernetes.io/name=${OURS}`;
const COREDNS_PORTS = [53, 1053];

export type Stage = Awaited<ReturnType<typeof startStage>>;

/** What lasts from one test to the next. */
export async function startStage(options?: IsolatedOptions) {
  const [hostsFile, staleFile] = ['hosts', 'stale'].map((name) => join(scratch(), name));
  writeFileSync(hostsFile, '');
  writeFileSync(staleFile, '127.96.0.99\tedge-1\n127.1.0.1\tcloud-1');
  const [rig, dns, staleDns] = await Promise.all([
    startIsolatedRig(options),
    serveHostsFile(hostsFile),
    serveHostsFile(staleFile),
  ]);
  /** Where queries go: those of kube-apiserver, those for the host-resolver, and by its name those for a pod. */
  const routes = new Map<string, number>();
  const forwardTo = (pod: string, port: number) =>
    COREDNS_PORTS.includes(port) ? (routes.get(pod) ?? dns.port) : undefined;
  const tunnel = await startKubelet(rig.sockets.tunnel, forwardTo);
  const cloudKubelet = await startKubelet(rig.sockets.cloud, forwardTo);
  await relay({ path: rig.sockets.dns }, () => ({ host: '127.0.0.1', port: routes.get('kube-apiserver') ?? dns.port }));
  await relay({ path: rig.sockets.hostDns }, () => ({ host: '127.0.0.1', port: staleDns.port }));
  await relay({ path: rig.sockets.hostResolver }, () => ({
    host: '127.0.0.1',
    port: routes.get('host-resolver') ?? dns.port,
  }));
  const stop = () => Promise.all([rig, dns, staleDns, tunnel, cloudKubelet].map(async (part) => part.stop()));
  return { rig, hostsFile, dns, staleDns, routes, tunnel, cloudKubelet, stop };
}

/** Puts the cluster back into the state in which everything works. */
export async function resetCluster(stage: Stage) {
  const { rig, hostsFile, dns, routes, tunnel, cloudKubelet } = stage;
  const cluster = clusterOf(rig.api);
  const deployments = standInForDeployments(cluster, rig.kubeconfig, hostsFile);
  routes.clear();
  for (const kubelet of [tunnel, cloudKubelet])
    Object.assign(kubelet, { answer: 200, calls: [], runtimeFault: undefined, noHandshake: undefined });
  const rbac = ['roles', 'rolebindings'].flatMap((kind) => [
    `${RBAC}/namespaces/kube-system/${kind}?${OUR_LABEL}`,
    `${RBAC}/namespaces/default/${kind}?${OUR_LABEL}`,
    `${RBAC}/cluster${kind}?${OUR_LABEL}`,
  ]);
  await Promise.all([
    cluster.reset(),
    ...['pods?gracePeriodSeconds=0', 'configmaps'].map((path) => cluster.delete(`/api/v1/namespaces/default/${path}`)),
    cluster.delete('/apis/apps/v1/namespaces/default/deployments'),
    ...[DEPLOYMENTS, DAEMON_SETS, SLICES, '/api/v1/namespaces/kube-system/serviceaccounts', ...rbac].map(
      cluster.delete,
    ),
  ]);
  await Promise.all(
    healthyObjects().map((object) => (object.kind === 'Pod' ? deployments.startPod(object) : cluster.create(object))),
  );
  await deployments.sync();
  await until('the records and ports', async () => (await cluster.records()) && (await cluster.ports()).length === 3);
  await until('DNS', async () => (await lookup(dns.port, 'shop-2')).join() === TUNNEL_IP);

  return { ...stage, ...deployments, cluster };
}
