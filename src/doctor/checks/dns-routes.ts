// Where DNS sends a name that should go elsewhere.

import { findBypasses } from '../../inspect/coredns/bypasses.ts';
import { parseServerKey } from '../../inspect/coredns/corefile.ts';
import { addressesOf, type DnsServer, servesRecords } from '../../inspect/coredns/dns-servers.ts';
import { objectOf, titleOf } from '../../inspect/pods/programs.ts';
import { isHostName } from '../../lib/names.ts';
import { quote } from '../../lib/text.ts';
import { serviceFacts } from '../../plan/snapshot.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { clusterNameservers } from '../evidence/nameservers.ts';
import { namesOf } from '../evidence/nodes.ts';
import { about, type Finding, fail, listed, warn } from './check.ts';

/** node-local-dns listens here, with no Service. */
const LINK_LOCAL = /^169\.254\./;

/** `helm template` and the plain manifests cannot look the cluster's DNS up, and assume kubeadm's address. */
export function wrongClusterDns(server: DnsServer, evidence: Evidence): Finding | undefined {
  const { ours, clusterUpstreams, workload, corefileName } = server;
  if (!ours || clusterUpstreams.length === 0) return undefined;
  const [actual] = clusterNameservers(evidence);
  const own = addressesOf(server, evidence.services());
  const dnsAddresses = evidence
    .systemServices()
    .filter(({ spec }) => spec?.ports?.some(({ port }) => port === 53))
    .flatMap((service) => serviceFacts(service).clusterAddresses)
    .filter((address) => !own.includes(address));
  if (actual === undefined || clusterUpstreams.some((to) => dnsAddresses.includes(to) || LINK_LOCAL.test(to))) {
    return undefined;
  }
  return fail(
    `${titleOf(workload)} forwards the cluster's names to ${listed(clusterUpstreams)}, but the cluster's DNS is at ${actual}.`,
    `Set dns.clusterDNS=${actual} in the chart's values. With the plain manifests, write that address in the ` +
      `forward line of ConfigMap ${workload.namespace}/${corefileName}, and restart the pods.`,
  );
}

export function wrongClusterDomain(
  { ours, plugins, workload }: DnsServer,
  { settings }: Evidence,
): Finding | undefined {
  const zones = (ours ? [] : plugins)
    .flatMap(({ name, args }) => (name === 'kubernetes' ? args : []))
    .map((zone) => parseServerKey(zone).zone.slice(0, -1))
    .filter((zone) => isHostName(zone) && !zone.endsWith('.arpa'));
  const [zone] = zones;
  if (zone === undefined || zones.includes(settings.clusterDomain)) return undefined;
  return warn(
    `${titleOf(workload)} serves the cluster domain ${quote(zone)}, but ours is set to ${settings.clusterDomain}.`,
    `Set --cluster-domain=${zone}, which is controller.clusterDomain in the chart.`,
  );
}

export function bypasses(evidence: Evidence): (Finding | undefined)[] {
  const servers = evidence.dnsServers().filter((server) => !server.ours && servesRecords(server));
  if (servers.length === 0) return [];
  const { workloads, services, dnsConfigMaps, settings, state } = evidence;
  const objects = { workloads: workloads(), services: services(), configMaps: dnsConfigMaps() };
  const key = { name: settings.recordsConfigmap, key: settings.recordsKey };
  const { nodes, plan } = state();
  const names = nodes.flatMap(namesOf).filter((name) => plan.records.records.has(name));
  return servers.flatMap(({ workload }) =>
    findBypasses(workload, objects, key, names).map(({ cause, fix }) => about(objectOf(workload), warn(cause, fix))),
  );
}
