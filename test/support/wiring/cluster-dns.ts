// The cluster's own CoreDNS, for the tests of `setup coredns`.
import { onTestFinished } from 'vitest';
import { CONFIG_MAPS, PODS } from '../cluster.ts';
import { runProgram } from '../controller.ts';
import { configMap, recordsConfigMap } from '../objects.ts';
import { KUBEADM_COREFILE } from './corefiles.ts';

export const APPS = '/apis/apps/v1/namespaces/kube-system';
export const LABELS = { 'k8s-app': 'kube-dns' };
export const POD_SPEC = {
  containers: [
    {
      name: 'coredns',
      image: 'coredns',
      args: ['-conf', '/etc/coredns/Corefile'],
      readinessProbe: { httpGet: { path: '/ready', port: 8181 } },
      volumeMounts: [{ name: 'config', mountPath: '/etc/coredns' }],
    },
  ],
  volumes: [{ name: 'config', configMap: { name: 'coredns', items: [{ key: 'Corefile', path: 'Corefile' }] } }],
};
export const READY = { conditions: [{ type: 'Ready', status: 'True' }] };

export const setup = (kubeconfig, ...args) => runProgram(['setup', 'coredns', `--kubeconfig=${kubeconfig}`, ...args]);
export const isRestart = (template) => template.metadata.annotations !== undefined;

export function workload(kind, name, spec = {}, labels = LABELS) {
  const template = { metadata: { labels }, spec: POD_SPEC };
  const metadata = { name, namespace: 'kube-system', labels };
  return { apiVersion: 'apps/v1', kind, metadata, spec: { selector: { matchLabels: labels }, template, ...spec } };
}

export async function addPod(cluster, name, podStatus, nodeName?) {
  await cluster.post(PODS, { metadata: { name, labels: LABELS }, spec: { ...POD_SPEC, nodeName } });
  await cluster.patch(`${PODS}/${name}/status`, { status: podStatus });
}

/** Installs CoreDNS, and plays its workload controller: each template rolls out, unless `stalls` stops it. */
export async function install(cluster, options = {}) {
  const { kind = 'Deployment', spec, stalls, counts } = options;
  await Promise.all(['deployments', 'daemonsets'].map((plural) => cluster.delete(`${APPS}/${plural}`)));
  const collection = `${APPS}/${kind.toLowerCase()}s`;
  const path = `${collection}/coredns`;
  const corefile = async () => (await cluster.get(`${CONFIG_MAPS}/coredns`)).data.Corefile;
  const healthy =
    kind === 'Deployment'
      ? { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 }
      : { desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2, ...counts };
  /** What each generation was rolled out with. */
  const rollouts = [];
  let generation = 0;
  const stop = await cluster.watch(`${collection}?fieldSelector=metadata.name=coredns`, async ({ object }) => {
    if (object.metadata.generation <= generation) return;
    generation = object.metadata.generation;
    const { template } = object.spec;
    const observedGeneration = generation;
    rollouts.push({ volumes: template.spec.volumes.length, wired: (await corefile()).includes('hosts') });
    // As in a surge: the old pod is still available, beside a new one that is not.
    const stalled = (await stalls?.(template)) && { replicas: 2 };
    await cluster.patch(`${path}/status`, { status: { ...healthy, ...stalled, observedGeneration } });
  });
  onTestFinished(() => void stop());
  await cluster.create(configMap('coredns', { Corefile: KUBEADM_COREFILE }), recordsConfigMap(''));
  await cluster.create(workload(kind, 'coredns', spec));
  const state = async () => ({ spec: (await cluster.get(path)).spec, corefile: await corefile() });
  return { path, rollouts, state, original: await state() };
}
