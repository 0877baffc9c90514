// Which nameserver a pod asks, and which of our DNS servers is behind it.
import type { V1PodSpec } from '@kubernetes/client-node';
import {
  addressesOf,
  type DnsServer,
  dnsPortOf,
  nameserversOf,
  servesRecords,
} from '../../inspect/coredns/dns-servers.ts';
import { resolverOf } from '../../inspect/pods/pod-dns.ts';
import type { Workload } from '../../inspect/pods/programs.ts';
import { validAddresses } from '../../lib/addresses.ts';
import { serviceFacts } from '../../plan/snapshot.ts';
import type { Evidence } from './evidence.ts';

/** The nameservers that kube-apiserver may use, the best first. */
export function ourNameservers({ dnsServers, services, options }: Evidence): string[] {
  const named = options.dnsServer.filter(({ port }) => port === 53).map(({ host }) => host);
  return [...nameserversOf(dnsServers(), services()), ...validAddresses(named)];
}

/** The first one. Undefined for the host's resolver, which the API does not show. */
export function nameserverOf(pod: V1PodSpec | undefined, evidence: Evidence): string | undefined {
  const resolver = resolverOf(pod);
  if (resolver === 'cluster') return clusterNameserver(evidence);
  return resolver === 'own' ? validAddresses(pod?.dnsConfig?.nameservers ?? [])[0] : undefined;
}

export function clusterNameserver({ systemServices }: Evidence): string | undefined {
  const dns = systemServices().filter(dnsPortOf);
  const service =
    dns.find(({ metadata }) => metadata?.name === 'kube-dns') ??
    dns.find(
      ({ metadata }) => metadata?.name === 'coredns' || /^(kube-|core)dns$/.test(metadata?.labels?.['k8s-app'] ?? ''),
    );
  return service && serviceFacts(service).clusterAddresses[0];
}

/** The server that has the records at this address. */
export function serverAt(address: string | undefined, { dnsServers, services }: Evidence): DnsServer | undefined {
  const serving = dnsServers().filter(servesRecords);
  return serving.find((server) => addressesOf(server, services()).includes(address ?? ''));
}

export function hostResolverOf({ dnsServers }: Evidence): Workload | undefined {
  return dnsServers().find(({ workload }) => workload.hostAddress !== undefined)?.workload;
}
