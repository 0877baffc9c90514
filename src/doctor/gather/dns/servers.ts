import type { Settings } from '../../../config/settings.ts';
import { bypassConfigMaps } from '../../../inspect/coredns/bypasses.ts';
import { chooseClusterDns, coreDnsContainer, corefilePath } from '../../../inspect/coredns/coredns.ts';
import {
  type CorefileSource,
  type DnsServer,
  servesRecords,
  toDnsServer,
} from '../../../inspect/coredns/dns-servers.ts';
import { type ConfigMapData, keysAt } from '../../../inspect/pods/mounts.ts';
import { isOurs, isScaledToZero, type Program, type Workload } from '../../../inspect/pods/programs.ts';
import { CONFIG_MAPS } from '../../../kube/resources.ts';
import { Reader } from '../reader.ts';

/** Every CoreDNS among the workloads, whether or not it serves the records. */
export function readDnsServers(
  reader: Reader,
  workloads: readonly Workload[],
  settings: Settings,
): Promise<DnsServer[]> {
  const clusterDns = chooseClusterDns(workloads);
  // One that is parked beside another, such as kubeadm's Deployment beside a DaemonSet, is nobody's DNS.
  const inUse = workloads.filter((each) => isOurs(each) || !isScaledToZero(each) || clusterDns.includes(each));
  const programs = inUse.flatMap((workload) => {
    const container = coreDnsContainer(workload.pod);
    return container ? [{ workload, container }] : [];
  });
  return Promise.all(
    programs.map(async (program) => toDnsServer(program, await readCorefile(reader, program), settings)),
  );
}

export async function readDnsConfigMaps(
  reader: Reader,
  servers: readonly DnsServer[],
  workloads: readonly Workload[],
  { namespace }: Settings,
): Promise<ConfigMapData> {
  const others = servers.filter((server) => !server.ours && servesRecords(server));
  const names = new Set(others.flatMap(({ workload }) => bypassConfigMaps(workload, workloads)));
  const entries = [...names].map(
    async (name) => [name, (await reader.get(CONFIG_MAPS, { namespace, name }))?.data ?? {}] as const,
  );
  return new Map(await Promise.all(entries));
}

async function readCorefile(reader: Reader, program: Program): Promise<CorefileSource | undefined> {
  const { namespace, pod } = program.workload;
  for (const { name, key } of keysAt(pod, program.container, corefilePath(program.container))) {
    const data = (await reader.get(CONFIG_MAPS, { namespace, name }))?.data ?? {};
    if (Object.hasOwn(data, key)) return { name, text: data[key] ?? '' };
  }
  return undefined;
}
