// Stands in for the kubelet where Helm waits for a hook.
import { type Cluster, PODS } from './cluster.ts';
import { runProgram } from './controller.ts';
import type { Rig } from './rig.ts';

/** Runs a hook's pod that is waiting, if there is one, under its ServiceAccount. Returns what it printed. */
export async function runHookPod(rig: Pick<Rig, 'kubeconfigFor'>, cluster: Cluster, flags: string[] = []) {
  const { items } = await cluster.get(PODS);
  const pod = items.find(
    ({ metadata, status }) => metadata.annotations?.['helm.sh/hook'] && status.phase === 'Pending',
  );
  if (!pod) return undefined;
  const kubeconfig = rig.kubeconfigFor({ token: await cluster.tokenOf(pod.spec.serviceAccountName) });
  const { status, stdout, stderr } = await runProgram([
    ...pod.spec.containers[0].args,
    ...flags,
    `--kubeconfig=${kubeconfig}`,
  ]);
  const phase = status === 0 ? 'Succeeded' : 'Failed';
  await cluster.patch(`${PODS}/${pod.metadata.name}/status`, { status: { phase } });
  return stdout + stderr;
}
