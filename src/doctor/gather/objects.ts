// The objects that take more than one plain request to read.
import { bypassConfigMaps } from '../../inspect/coredns/bypasses.ts';
import { coreDnsContainer } from '../../inspect/coredns/coredns.ts';
import type { ConfigMapData } from '../../inspect/pods/mounts.ts';
import { type PodFacts, podFacts } from '../../inspect/pods/pod-status.ts';
import {
  findPrograms,
  isScaledToZero,
  type Program,
  titleOf,
  toWorkload,
  type Workload,
} from '../../inspect/pods/programs.ts';
import { hasStatus } from '../../kube/errors.ts';
import { CERTIFICATE_REQUESTS, ENDPOINT_SLICES, ENDPOINTS, PODS, WORKLOADS } from '../../kube/resources.ts';
import { groupBy } from '../../lib/collections.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import { type KubeletCall, lacksCertificate } from '../evidence/calls.ts';
import type { TunnelEndpoint } from '../evidence/evidence.ts';
import type { Reader } from './reader.ts';

export async function readWorkloads(reader: Reader, namespace: string): Promise<Workload[]> {
  const lists = await Promise.all([
    reader.map(WORKLOADS.deployment, { namespace }, (object) => toWorkload('Deployment', object)),
    reader.map(WORKLOADS.daemonset, { namespace }, (object) => toWorkload('DaemonSet', object)),
  ]);
  return lists.flat();
}

export async function readPods(reader: Reader, workloads: readonly Workload[]): Promise<Map<string, PodFacts[]>> {
  const distinct = new Map(workloads.map((workload) => [titleOf(workload), workload]));
  const entries = [...distinct].map(async ([title, { namespace, selector: labelSelector }]) => {
    const pods = await reader.map(PODS, { namespace, labelSelector }, podFacts);
    return [title, pods.filter((pod) => pod !== undefined)] as const;
  });
  return new Map(await Promise.all(entries));
}

export async function readDnsConfigMaps(reader: Reader, namespace: string, all: Workload[]): Promise<ConfigMapData> {
  const names = new Set(all.filter(({ pod }) => coreDnsContainer(pod)).flatMap((dns) => bypassConfigMaps(dns, all)));
  const entries = [...names].map(async (name) => [name, await reader.configMapData(namespace, name)] as const);
  return new Map(await Promise.all(entries));
}

export async function readTunnelEndpoints(reader: Reader, settings: PlanSettings): Promise<TunnelEndpoint[]> {
  const { namespace, tunnelService: name } = settings;
  const slices = await reader
    .list(ENDPOINT_SLICES, { namespace, labelSelector: `kubernetes.io/service-name=${name}` })
    .catch((error: unknown) => {
      // Kubernetes before 1.21, on which many tunnels run, has only Endpoints.
      if (hasStatus(error, 404)) return [];
      throw error;
    });
  const inSlices = slices
    .flatMap(({ endpoints }) => endpoints ?? [])
    .flatMap((each) => (each.conditions?.ready === false ? [] : [{ ...each, ip: each.addresses[0] ?? '' }]));
  const subsets = slices.length > 0 ? [] : ((await reader.get(ENDPOINTS, { namespace, name }))?.subsets ?? []);
  const ready = [...inSlices, ...subsets.flatMap(({ addresses = [] }) => addresses)];
  // A dual-stack pod is in two slices.
  const byName = groupBy(ready, ({ targetRef, ip }) => targetRef?.name ?? ip);
  return Array.from(byName, ([server, [{ nodeName }]]) => ({ name: server, node: nodeName }));
}

/** In every namespace, or where that is forbidden, in ours. */
export async function findScrapers(reader: Reader, own: Promise<readonly Workload[]>): Promise<Program[]> {
  const among = (workloads: readonly Workload[]): Program[] =>
    findPrograms(workloads, /^metrics-server(-amd64|-arm64)?$/).filter(({ workload }) => !isScaledToZero(workload));
  try {
    return (await reader.map(WORKLOADS.deployment, {}, (object) => among([toWorkload('Deployment', object)]))).flat();
  } catch (error) {
    const found = hasStatus(error, 403) ? among(await own) : [];
    if (found.length === 0) throw error;
    return found;
  }
}

/** The newest pending request for a serving certificate, by the user who made it. Read only if a call shows a need. */
export async function readPendingRequests(reader: Reader, calls: readonly KubeletCall[]): Promise<Map<string, string>> {
  if (!calls.some(({ result }) => result.kind === 'failed' && lacksCertificate(result.reply))) return new Map();
  const requests = await reader.map(CERTIFICATE_REQUESTS, {}, ({ metadata, spec, status }) =>
    spec.signerName === 'kubernetes.io/kubelet-serving' && !status?.conditions?.length
      ? [{ user: spec.username ?? '', name: metadata?.name ?? '', createdAt: String(metadata?.creationTimestamp) }]
      : [],
  );
  const oldestFirst = requests.flat().sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  return new Map(oldestFirst.map(({ user, name }) => [user, name]));
}
