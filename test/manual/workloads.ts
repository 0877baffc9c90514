// Stands in for kube-controller-manager, the kubelet and kube-proxy. Each Deployment and DaemonSet gets one pod, whose
// controller and CoreDNS are the real ones, with the template's arguments, volumes and ServiceAccount.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Cluster, CONFIG_MAPS, PODS, SERVICES } from '../support/cluster.ts';
import { startController } from '../support/controller.ts';
import { scratch } from '../support/process.ts';
import { startCoreDns } from '../support/servers/coredns.ts';
import { runHookPod } from '../support/servers/hook-pods.ts';
import type { Rig } from '../support/servers/rig.ts';
import { until } from '../support/wait.ts';
import { BUILT_IN, builtInController } from './built-in-controller.ts';

export const APPS = '/apis/apps/v1/namespaces/kube-system';
export const READY = { conditions: [{ type: 'Ready', status: 'True' }] };

export async function createPod(cluster: Cluster, name: string, { metadata, spec }, nodeName: string) {
  await cluster.post(PODS, { metadata: { ...metadata, name }, spec: { ...spec, nodeName } });
  await cluster.patch(`${PODS}/${name}/status`, { status: { phase: 'Running', ...READY } });
}

/** A manifest may create the Service after its Deployment. */
function dnsAddressOf(cluster: Cluster, labels: object) {
  const servesPod = ({ spec: { selector, ports } }) =>
    selector &&
    ports.some(({ port }) => port === 53) &&
    Object.entries(selector).every(([key, value]) => labels[key] === value);
  return until('a DNS Service', async () => (await cluster.get(SERVICES)).items.find(servesPod)?.spec.clusterIP);
}

export const deletePod = (cluster: Cluster, name: string) => cluster.delete(`${PODS}/${name}?gracePeriodSeconds=0`);

function rolledOut(plural: string, { metadata, spec: { replicas } }) {
  const [counts, count] =
    plural === 'deployments'
      ? ['replicas updatedReplicas readyReplicas availableReplicas', replicas]
      : ['desiredNumberScheduled currentNumberScheduled updatedNumberScheduled numberReady numberAvailable', 1];
  return {
    ...Object.fromEntries(counts.split(' ').map((field) => [field, count])),
    observedGeneration: metadata.generation,
    conditions: [
      { type: 'Available', status: 'True' },
      { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
    ],
  };
}

/** Returns one round of the work. */
export function standInForWorkloads(rig: Rig, cluster: Cluster, hostResolvConf: string) {
  const running = new Map<string, Awaited<ReturnType<typeof startPod>> & { version: string }>();
  const hostRoot = scratch();

  async function startPod(name: string, template) {
    const { containers, volumes = [], serviceAccountName, hostNetwork } = template.spec;
    const folderOf = ({ hostPath }) => (hostPath ? join(hostRoot, hostPath.path) : scratch());
    const folders = Object.fromEntries(volumes.map((volume) => [volume.name, folderOf(volume)]));
    const inFolders = (text: string, { volumeMounts = [] }) =>
      volumeMounts.reduce((moved, mount) => moved.replaceAll(mount.mountPath, folders[mount.name]), text);

    async function refreshVolumes() {
      for (const volume of volumes.filter(({ configMap }) => configMap)) {
        const { data = {} } = (await cluster.get(`${CONFIG_MAPS}/${volume.configMap.name}`)) ?? {};
        for (const [key, text] of Object.entries<string>(data)) {
          const path = join(folders[volume.name], key);
          if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
          writeFileSync(`${path}.new`, text);
          renameSync(`${path}.new`, path);
        }
      }
    }
    await refreshVolumes();

    const kubeconfig = serviceAccountName && rig.kubeconfigFor({ token: await cluster.tokenOf(serviceAccountName) });
    const stops = [];
    for (const container of containers) {
      const args = (container.args ?? []).map((arg) => inFolders(arg, container));
      if (container.name === 'controller') {
        const controller = await startController({ kubeconfig, args });
        stops.push(() => controller.stop('SIGTERM'));
        const { host, port, path } = container.readinessProbe.httpGet;
        if (hostNetwork) await until('readiness', async () => (await fetch(`http://${host}:${port}${path}`)).ok);
        else await controller.ready();
      } else if (container.image.includes('coredns')) {
        const corefile = inFolders(readFileSync(args[1], 'utf8'), container)
          .replaceAll('/etc/resolv.conf', hostResolvConf)
          .replace('pods insecure', `$&\nkubeconfig ${kubeconfig} rig`);
        // There is no pod network here, so a pod listens on its Service's address.
        const bound = hostNetwork
          ? corefile
          : corefile.replace(
              /^\.:(10)?53 \{/m,
              `.:53 {\nbind ${await dnsAddressOf(cluster, template.metadata.labels)}`,
            );
        const coreDns = await startCoreDns(() => bound);
        stops.push(() => coreDns.stop());
      }
    }
    await createPod(cluster, name, template, 'master');

    const builtInIsOn = name === BUILT_IN && !containers[0].args.includes('--enable-dns-controller=false');
    return {
      work: builtInIsOn ? builtInController(cluster) : refreshVolumes,
      stop: () => Promise.all([...stops.map((stop) => stop()), deletePod(cluster, name)]),
    };
  }

  return async () => {
    await runHookPod(rig, cluster);
    const wanted = new Map();
    for (const plural of ['deployments', 'daemonsets']) {
      for (const object of (await cluster.get(`${APPS}/${plural}`)).items) {
        const { name, uid, generation } = object.metadata;
        wanted.set(name, { plural, object, version: `${uid}/${generation}` });
      }
    }
    for (const [name, pod] of running) {
      if (pod.version === wanted.get(name)?.version) await pod.work();
      else await pod.stop().then(() => running.delete(name));
    }
    for (const [name, { plural, object, version }] of wanted) {
      if (running.has(name)) continue;
      running.set(name, { ...(await startPod(name, object.spec.template)), version });
      await cluster.patch(`${APPS}/${plural}/${name}/status`, { status: rolledOut(plural, object) });
    }
  };
}
