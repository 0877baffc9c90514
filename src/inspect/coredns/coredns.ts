// Finds CoreDNS among the workloads and in a pod, and the Corefile that it reads.
import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import { type CommandLine, flagValue, wordsOf } from '../pods/command-line.ts';
import { absolutePath, type ConfigMapData, type ConfigMapFile, keysAt } from '../pods/mounts.ts';
import { isOurs, isScaledToZero, type Program, type Workload } from '../pods/programs.ts';

/** The workloads that are most likely the cluster's DNS. Several where nothing tells them apart. */
export function chooseClusterDns(workloads: readonly Workload[]): Workload[] {
  const all = workloads.filter((workload) => !isOurs(workload) && coreDnsContainer(workload.pod));
  const running = preferring(all, (workload) => !isScaledToZero(workload));
  return preferring(running, ({ podLabels }) => podLabels['k8s-app'] === 'kube-dns');
}

function preferring(workloads: Workload[], isBetter: (workload: Workload) => boolean): Workload[] {
  return workloads.some(isBetter) ? workloads.filter(isBetter) : workloads;
}

export function coreDnsContainer(pod: V1PodSpec | undefined): V1Container | undefined {
  const containers = pod?.containers ?? [];
  const hasImage = ({ image = '' }: V1Container): boolean => /(^|[/-])coredns([:@]|$)/.test(image);
  return containers.find(({ name }) => name === 'coredns') ?? containers.find(hasImage);
}

export function corefilePath(container: CommandLine): string {
  // Go's flag package takes one dash or two.
  const args = wordsOf(container).map(({ text }) => text.replace(/^-conf/, '--conf'));
  return flagValue({ args }, 'conf') ?? 'Corefile';
}

/** Undefined unless it is in one of these ConfigMaps. */
export function corefileOf(
  { workload, container }: Program,
  configMaps: ConfigMapData,
  path = corefilePath(container),
): ConfigMapFile | undefined {
  for (const { name, key } of keysAt(workload.pod, container, path)) {
    const data = configMaps.get(name) ?? {};
    if (Object.hasOwn(data, key)) return { name, key, path: absolutePath(container, path), text: data[key] ?? '' };
  }
  return undefined;
}
