import type { Settings } from '../../../config/settings.ts';
import { CONFIG_MAPS } from '../../../kube/resources.ts';
import { coreDnsContainer, corefilePath } from '../../../topology/coredns.ts';
import { type CorefileSource, type DnsServer, toDnsServer } from '../../../topology/dns-servers.ts';
import { keysAt, volumeFile } from '../../../topology/mounts.ts';
import type { Program, Workload } from '../../../topology/programs.ts';
import { Reader } from './reader.ts';

/** Every CoreDNS among the workloads, whether or not it serves the records. */
export function readDnsServers(
  reader: Reader,
  workloads: readonly Workload[],
  settings: Settings,
): Promise<DnsServer[]> {
  const programs = workloads.flatMap((workload) => {
    const container = coreDnsContainer({ spec: workload.pod });
    return container ? [{ workload, container }] : [];
  });
  return Promise.all(
    programs.map(async (program) => toDnsServer(program, await readCorefile(reader, program), settings)),
  );
}

async function readCorefile(reader: Reader, program: Program): Promise<CorefileSource | undefined> {
  const { namespace, pod } = program.workload;
  for (const { name, key } of keysAt(pod, volumeFile(program.container, corefilePath(program.container)))) {
    const data = (await reader.get(CONFIG_MAPS, { namespace, name }))?.data ?? {};
    if (Object.hasOwn(data, key)) return { name, text: data[key] ?? '' };
  }
  return undefined;
}
