// `helm template` and the plain manifests cannot look the cluster's DNS up, and assume kubeadm's address and domain.
import { parseServerKey } from '../../../inspect/coredns/corefile.ts';
import { addressesOf, type DnsServer, dnsPortOf } from '../../../inspect/coredns/dns-servers.ts';
import { titleOf } from '../../../inspect/pods/programs.ts';
import { isHostName } from '../../../lib/names.ts';
import { serviceFacts } from '../../../plan/snapshot.ts';
import type { Evidence } from '../../evidence/evidence.ts';
import { clusterDnsAddress } from '../../evidence/nameservers.ts';
import { inCorefile } from '../../fixes/fixes.ts';
import { type Found, fail, listed, warn } from '../check.ts';

/** node-local-dns listens here, with no Service. */
const LINK_LOCAL = /^169\.254\./;

export function wrongClusterDns(server: DnsServer, evidence: Evidence): Found {
  const { ours, clusterUpstreams, workload } = server;
  const actual = ours && clusterUpstreams.length > 0 && clusterDnsAddress(evidence);
  if (!actual) return undefined;
  const own = addressesOf(server, evidence.services());
  const dnsAddresses = evidence
    .systemServices()
    .filter(dnsPortOf)
    .flatMap((service) => serviceFacts(service).clusterAddresses)
    .filter((address) => !own.includes(address));
  if (clusterUpstreams.some((to) => dnsAddresses.includes(to) || LINK_LOCAL.test(to))) return undefined;
  const message = `${titleOf(workload)} forwards to ${listed(clusterUpstreams)}, but the cluster's DNS is at ${actual}.`;
  const fix = `Set dns.clusterDNS=${actual} in the chart. Without Helm, correct the forward line ${inCorefile(server)}, and restart the pods.`;
  return fail('cluster-dns-wrong', message, fix);
}

export function wrongClusterDomain({ ours, plugins, workload }: DnsServer, { settings }: Evidence): Found {
  const zones = plugins
    .flatMap(({ name, args }) => (name === 'kubernetes' ? args : []))
    .map((zone) => parseServerKey(zone).zone.slice(0, -1))
    .filter((zone) => isHostName(zone) && !zone.endsWith('.arpa'));
  if (ours || zones.length === 0 || zones.includes(settings.clusterDomain)) return undefined;
  const message = `${titleOf(workload)} serves the cluster domain ${zones[0]}, but ours is ${settings.clusterDomain}.`;
  const fix = `Set --cluster-domain=${zones[0]}, or controller.clusterDomain in the chart.`;
  return warn('cluster-dns-wrong', message, fix);
}
