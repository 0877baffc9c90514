// Which nameserver a pod asks, and which of our DNS servers is behind it.
import type { V1PodSpec } from '@kubernetes/client-node';
import { addressesOf, type DnsServer, dnsPortOf, servesRecords } from '../../inspect/coredns/dns-servers.ts';
import { resolverOf } from '../../inspect/pods/pod-dns.ts';
import type { Workload } from '../../inspect/pods/programs.ts';
import { validAddresses } from '../../lib/addresses.ts';
import { serviceFacts } from '../../plan/snapshot.ts';
import type { Evidence } from './evidence.ts';

/** Where kube-apiserver can get the records, the best first: the host resolver, our own DNS, and then any other. */
export function ourNameservers({ dnsServers, services, options }: Evidence): string[] {
  const rank = ({ ours, workload }: DnsServer): number => Number(ours) + Number(workload.hostAddress !== undefined);
  const serving = dnsServers().filter(servesRecords);
  const found = serving.toSorted((a, b) => rank(b) - rank(a)).flatMap((server) => addressesOf(server, services()));
  const named = options.dnsServer.filter(({ port }) => port === 53).map(({ host }) => host);
  return [...found, ...validAddresses(named)];
}

/** The first one. Undefined for the host's resolver, which the API does not show. */
export function nameserverOf(pod: V1PodSpec | undefined, evidence: Evidence): string | undefined {
  const resolver = resolverOf(pod);
  if (resolver === 'cluster') return clusterDnsAddress(evidence);
  return resolver === 'own' ? validAddresses(pod?.dnsConfig?.nameservers ?? [])[0] : undefined;
}

export function clusterDnsAddress({ systemServices }: Evidence): string | undefined {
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
