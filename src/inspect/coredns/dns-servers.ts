// How the records reach each CoreDNS of the namespace: by a mount, and a `hosts` block that reads it.
import { posix } from 'node:path';
import type { V1Service, V1ServicePort } from '@kubernetes/client-node';
import type { Settings } from '../../config/settings.ts';
import { validAddresses } from '../../lib/addresses.ts';
import { serviceFacts } from '../../plan/snapshot.ts';
import { HOST_RECORDS_FILE } from '../host-resolver.ts';
import { type ConfigMapData, isKeyAt, pathsOfKey, type VolumeFile, volumeFile } from '../pods/mounts.ts';
import { isOurs, isScaledToZero, type Program, type Workload } from '../pods/programs.ts';
import { chooseClusterDns, coreDnsContainer, corefileOf } from './coredns.ts';
import {
  type Corefile,
  CorefileError,
  type Directive,
  isInZone,
  parseCorefile,
  parseServerKey,
  rootServers,
  upstreamsOf,
} from './corefile.ts';
import { pluginsOf } from './corefile-imports.ts';

type RecordsSource =
  | { readonly state: 'served'; readonly hosts: Directive; readonly live: boolean; readonly file: VolumeFile }
  | { readonly state: 'no-mount' | 'no-hosts-block'; readonly path: string }
  | { readonly state: 'bad-corefile' | 'unknown'; readonly why: string }
  | { readonly state: 'unrelated' };

export interface DnsServer extends Program {
  readonly ours: boolean;
  readonly corefileName: string | undefined;
  /** The plugins that a query for a node's name may pass. */
  readonly plugins: readonly Directive[];
  readonly records: RecordsSource;
  /** Where a server block of the cluster domain forwards to. */
  readonly clusterUpstreams: readonly string[];
}

/** Every CoreDNS in use, whether or not it serves the records. `configMaps` holds what they mount. */
export function findDnsServers(
  workloads: readonly Workload[],
  configMaps: ConfigMapData,
  settings: Settings,
): DnsServer[] {
  const clusterDns = chooseClusterDns(workloads);
  return workloads.flatMap((workload) => {
    const container = coreDnsContainer(workload.pod);
    // Such as kubeadm's Deployment, scaled to zero beside a DaemonSet.
    const isUnused = isScaledToZero(workload) && !isOurs(workload) && !clusterDns.includes(workload);
    return container && !isUnused ? toDnsServer({ workload, container }, configMaps, settings) : [];
  });
}

function toDnsServer(program: Program, configMaps: ConfigMapData, settings: Settings): DnsServer {
  const ours = isOurs(program.workload);
  const source = corefileOf(program, configMaps);
  const server = { ...program, ours, corefileName: source?.name, plugins: [], clusterUpstreams: [] };
  if (!source) return { ...server, records: { state: 'unknown', why: 'its Corefile is not in an existing ConfigMap' } };
  let corefile: Corefile;
  try {
    corefile = parseCorefile(source.text);
  } catch (error) {
    if (!(error instanceof CorefileError)) throw error;
    return { ...server, records: { state: 'bad-corefile', why: error.message } };
  }
  const plugins = pluginsForNodes(corefile, settings.clusterDomain);
  const imports = corefile.imports.length > 0 || plugins.some(({ name }) => name === 'import');
  const clusterUpstreams = corefile.servers
    .filter(({ keys }) => keys.some((key) => parseServerKey(key).zone === `${settings.clusterDomain}.`))
    .flatMap((block) => validAddresses(upstreamsOf(pluginsOf(block, corefile))));
  return { ...server, plugins, clusterUpstreams, records: recordsSourceOf(program, plugins, imports, settings) };
}

export function servesRecords({ records }: DnsServer): boolean {
  return records.state === 'served';
}

/** The Services that send DNS queries to this server. */
export function servicesOf({ workload }: Pick<Program, 'workload'>, services: readonly V1Service[]): V1Service[] {
  return services.filter(dnsPortOf).filter(({ spec }) => {
    const selector = Object.entries(spec?.selector ?? {});
    return selector.length > 0 && selector.every(([key, value]) => workload.podLabels[key] === value);
  });
}

export function dnsPortOf({ spec }: V1Service): V1ServicePort | undefined {
  return spec?.ports?.find(({ port }) => port === 53);
}

/** Where clients reach this server: on their own host, or through a Service. */
export function addressesOf(server: Program, services: readonly V1Service[]): string[] {
  const { hostAddress } = server.workload;
  if (hostAddress !== undefined) return [hostAddress];
  return servicesOf(server, services).flatMap((service) => {
    const { clusterAddresses, loadBalancerAddresses } = serviceFacts(service);
    return [...clusterAddresses, ...loadBalancerAddresses, ...validAddresses(service.spec?.externalIPs ?? [])];
  });
}

/** Those of the servers for "." and, since nodes may all be in one domain, of any other with a hosts block. */
function pluginsForNodes(corefile: Corefile, clusterDomain: string): Directive[] {
  const roots = rootServers(corefile);
  const mayHoldNodes = (key: string): boolean => !isInZone(key, clusterDomain) && !isInZone(key, 'arpa');
  return corefile.servers.flatMap((block) => {
    const plugins = pluginsOf(block, corefile);
    const servesHosts = block.keys.some(mayHoldNodes) && plugins.some(({ name }) => name === 'hosts');
    return roots.includes(block) || servesHosts ? plugins : [];
  });
}

function recordsSourceOf(
  program: Program,
  plugins: readonly Directive[],
  imports: boolean,
  settings: Settings,
): RecordsSource {
  const { workload, container } = program;
  const records = { name: settings.recordsConfigmap, key: settings.recordsKey };
  const writer = workload.pod.containers.find(({ name }) => name === 'controller');
  const inPod = writer && settings.hostsFile !== undefined ? volumeFile(writer, settings.hostsFile) : undefined;
  const written = workload.hostAddress === undefined ? inPod : HOST_RECORDS_FILE;
  const blocks = plugins.filter(({ name }) => name === 'hosts');

  for (const hosts of blocks) {
    const [path = '/etc/hosts'] = hosts.args;
    const file = volumeFile(container, path);
    const live = file !== undefined && file.volume === written?.volume && file.path === written.path;
    if (file && (live || isKeyAt(workload.pod, container, path, records)))
      return { state: 'served', hosts, live, file };
  }

  const shared = written && container.volumeMounts?.find(({ name }) => name === written.volume);
  const mountedAt = shared
    ? posix.join(shared.mountPath, written.path)
    : pathsOfKey(workload.pod, container, records)[0];
  if (mountedAt !== undefined) {
    return imports
      ? { state: 'unknown', why: 'its Corefile imports other files' }
      : { state: 'no-hosts-block', path: mountedAt };
  }
  const meant = blocks
    .map(({ args }) => args[0] ?? '')
    .find((path) => isOurs(workload) || posix.basename(path) === records.key);
  return meant === undefined ? { state: 'unrelated' } : { state: 'no-mount', path: meant };
}
