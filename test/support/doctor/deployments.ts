// Stands in for kube-controller-manager and the kubelet: it gives Deployments their pods, runs the controller as its
// Deployment says, and puts the tunnel server's pods behind its Service.
import { type Cluster, collectionOf, PODS, SERVICE } from '../cluster.ts';
import { type Controller, startController } from '../controller.ts';
import { OURS, pod, TUNNEL_SERVER } from './objects.ts';

export const DEPLOYMENTS = '/apis/apps/v1/namespaces/kube-system/deployments';
export const SLICES = '/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices';

export function standInForDeployments(cluster: Cluster, kubeconfig: string, hostsFile: string) {
  let controller: Controller | undefined;
  let runningSpec: string | undefined;
  let podsMade = 0;

  async function startPod(object) {
    await cluster.create(object);
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    await cluster.patch(`${collectionOf(object)}/${object.metadata.name}/status`, { status });
  }
  const podsOf = async (name: string) => (await cluster.get(`${PODS}?labelSelector=of=${name}`)).items;

  async function syncPods({ metadata: { name, generation }, spec: { replicas, template } }) {
    const pods = await podsOf(name);
    const kept = pods.filter(({ metadata }) => !metadata.deletionTimestamp).slice(0, replicas);
    for (const { metadata } of pods.filter((each) => !kept.includes(each)))
      await cluster.delete(`${PODS}/${metadata.name}?gracePeriodSeconds=0`);
    for (let count = kept.length; count < replicas; count++) {
      await startPod(pod(`${name}-${++podsMade}`, 'cloud-1', {}, { ...template.metadata.labels, of: name }));
    }
    const status = {
      observedGeneration: generation,
      replicas,
      updatedReplicas: replicas,
      readyReplicas: replicas,
      availableReplicas: replicas,
    };
    await cluster.patch(`${DEPLOYMENTS}/${name}/status`, { status });
  }

  async function syncEndpoints() {
    await cluster.delete(`${SLICES}/tunnel`);
    if (!(await cluster.get(SERVICE))) return;
    await cluster.post(SLICES, {
      metadata: { name: 'tunnel', labels: { 'kubernetes.io/service-name': SERVICE.split('/').at(-1) } },
      addressType: 'IPv4',
      // An endpoint may not be on loopback. Nothing dials this one, which is reserved for documentation.
      endpoints: (await podsOf(TUNNEL_SERVER)).map(({ metadata, spec }) => ({
        addresses: ['192.0.2.1'],
        nodeName: spec.nodeName,
        targetRef: { name: metadata.name },
      })),
    });
  }

  async function syncController(deployment) {
    const spec = deployment?.spec.replicas > 0 ? JSON.stringify(deployment.spec.template) : undefined;
    if (spec === runningSpec) return;
    await controller?.stop('SIGTERM');
    [controller, runningSpec] = [undefined, spec];
    if (!spec) return;
    const { args, env = [] } = deployment.spec.template.spec.containers[0];
    controller = await startController({
      kubeconfig,
      args: [...args, `--hosts-file=${hostsFile}`],
      env: Object.fromEntries(env.map(({ name, value }) => [name, value])),
    });
    await controller.ready();
  }

  return {
    startPod,
    podsOf,
    controller: () => controller,
    async sync() {
      const { items } = await cluster.get(DEPLOYMENTS);
      await Promise.all(items.map(syncPods));
      await Promise.all([syncEndpoints(), syncController(items.find(({ metadata }) => metadata.name === OURS))]);
    },
  };
}
