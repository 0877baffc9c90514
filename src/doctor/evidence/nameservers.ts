// Which nameserver a pod asks, and which of our DNS servers is behind it.
import type { V1PodSpec } from '@kubernetes/client-node';
import { addressesOf, type DnsServer, nameserversOf, servesRecords } from '../../inspect/coredns/dns-servers.ts';
import { resolverOf } from '../../inspect/pods/pod-dns.ts';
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
  if (resolver === 'cluster') return clusterNameservers(evidence)[0];
  return resolver === 'own' ? validAddresses(pod?.dnsConfig?.nameservers ?? [])[0] : undefined;
}

export function clusterNameservers({ systemServices }: Evidence): readonly string[] {
  const service =
    systemServices().find(({ metadata }) => metadata?.name === 'kube-dns') ??
    systemServices().find(
      ({ metadata, spec }) =>
        (metadata?.name === 'coredns' || ['kube-dns', 'coredns'].includes(metadata?.labels?.['k8s-app'] ?? '')) &&
        spec?.ports?.some(({ port }) => port === 53),
    );
  return service ? serviceFacts(service).clusterAddresses : [];
}

/** The server that has the records at this address. */
export function serverAt(address: string | undefined, { dnsServers, services }: Evidence): DnsServer | undefined {
  return dnsServers().find(
    (server) => servesRecords(server) && addressesOf(server, services()).includes(address ?? ''),
  );
}

/** A host resolver answers only on its own host, so there `host` counts. */
export function hasReadyPod(server: DnsServer, { dnsReplicas }: Evidence, host?: string): boolean {
  const anyHost = host === undefined || server.workload.hostAddress === undefined;
  return dnsReplicas().some((replica) => replica.server === server && (anyHost || replica.node === host));
}
