// Stands in for the kubelet where Helm waits for a hook.
import { type Cluster, PODS } from '../cluster.ts';
import { bareEnv } from '../controller.ts';
import { PROGRAM } from '../paths.ts';
import { freePort, startProcess } from '../process.ts';
import { until } from '../wait.ts';
import { writeKubeconfig } from './kubeconfig.ts';
import { startLoadBalancer } from './load-balancer.ts';
import type { Rig } from './rig.ts';

/**
 * Runs a hook's pod that is waiting, if there is one, under its ServiceAccount. Returns what it printed. Its first
 * connection is refused, as by the `kubernetes` Service just after a restart of kube-apiserver.
 */
export async function runHookPod(rig: Pick<Rig, 'server'>, cluster: Cluster, flags: string[] = []) {
  const isWaiting = ({ metadata, status }) => metadata.annotations?.['helm.sh/hook'] && status.phase === 'Pending';
  const { metadata, spec } = (await cluster.get(PODS)).items.find(isWaiting) ?? {};
  if (!spec) return undefined;
  const port = await freePort();
  const kubeconfig = writeKubeconfig(
    { server: `https://127.0.0.1:${port}`, 'insecure-skip-tls-verify': true },
    { token: await cluster.tokenOf(spec.serviceAccountName) },
  );
  const args = [PROGRAM, ...spec.containers[0].args, ...flags, `--kubeconfig=${kubeconfig}`];
  const pod = startProcess(process.execPath, args, { env: bareEnv() });
  await until('a refused connection', () => pod.output().includes('ECONNREFUSED'));
  const service = await startLoadBalancer(rig.server, port);
  const phase = (await pod.exited) === 0 ? 'Succeeded' : 'Failed';
  service.stop();
  await cluster.patch(`${PODS}/${metadata.name}/status`, { status: { phase } });
  return pod.output();
}
