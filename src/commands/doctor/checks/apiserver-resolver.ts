import type { V1Pod } from '@kubernetes/client-node';
import { canonicalAddress, validAddresses } from '../../../lib/addresses.ts';
import { normalizeName } from '../../../lib/names.ts';
import { serviceFacts } from '../../../plan/snapshot.ts';
import { resolverOf } from '../../../topology/pod-dns.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { dialledName } from '../evidence/nodes.ts';
import { type Check, count, type Finding, fail, listed, skip, warn } from './check.ts';
import { setupApiServer } from './fixes.ts';
import { iptablesHosts, ofEachApiServer, ourNameservers, titleOfApiServer, whySkipApiServers } from './shared.ts';

export const apiserverResolver: Check = {
  id: 'apiserver-resolver',
  skipReason: whySkipApiServers,
  probes: [otherNameserver, shadowingAlias].map(ofEachApiServer),
  passed(evidence): string {
    const pods = evidence.apiServers();
    const used = new Set(pods.map((pod) => nameserverOf(pod, evidence) ?? ''));
    return `Our DNS (${listed([...used])}) is the first nameserver of ${count(pods.length, 'kube-apiserver pod')}.`;
  },
};

function otherNameserver(pod: V1Pod, evidence: Evidence): Finding | undefined {
  const ours = ourNameservers(evidence);
  if (ours.length === 0)
    return skip('No Service is known to serve the records, so there is no nameserver to look for.');
  const used = nameserverOf(pod, evidence);
  if (used !== undefined && ours.includes(used)) return undefined;

  const host = pod.spec?.nodeName;
  const asks = { own: used, cluster: "the cluster's DNS", host: "its host's resolver" }[resolverOf(pod.spec)];
  const fault = `${titleOfApiServer(pod)} asks ${asks} first, and not our DNS at ${ours[0]}`;
  const fix = setupApiServer(host, ours[0]);
  const hosts = iptablesHosts(evidence);
  if (hosts.includes(host ?? ''))
    return warn(`${fault}, so it relies on the tunnel server's iptables mode on that host.`, fix);
  const iptables = `; iptables mode does not help, since the tunnel server is on ${listed(hosts)}`;
  return fail(`${fault}${hosts.length > 0 ? iptables : ''}.`, fix);
}

function shadowingAlias(pod: V1Pod, { state }: Evidence): Finding | undefined {
  const aliases = (pod.spec?.hostAliases ?? []).flatMap(({ ip, hostnames = [] }) =>
    hostnames.map((name) => ({ address: canonicalAddress(ip) ?? '', name: normalizeName(name) })),
  );
  if (aliases.length === 0) return undefined;
  const { nodes, plan } = state();
  const dialled = new Set(nodes.map(dialledName));
  const shadowing = aliases.filter(({ name }) => dialled.has(name));
  const wrong = shadowing.find(({ name, address }) => !plan.records.records.get(name)?.includes(address));
  const alias = wrong ?? shadowing[0];
  if (!alias) return undefined;
  const fault = `The hostAliases of ${titleOfApiServer(pod)} give ${alias.name} the address ${alias.address}`;
  const fix = `Remove ${listed(shadowing.map(({ name }) => name))} from hostAliases in that host's kube-apiserver.yaml.`;
  return wrong
    ? fail(`${fault}, which bypasses DNS and is not the planned one.`, fix)
    : warn(`${fault}, which is right today but bypasses DNS.`, fix);
}

/** Undefined for the host's resolver, which the API does not show. */
function nameserverOf(pod: V1Pod, { services }: Evidence): string | undefined {
  const resolver = resolverOf(pod.spec);
  if (resolver !== 'cluster')
    return resolver === 'own' ? validAddresses(pod.spec?.dnsConfig?.nameservers ?? [])[0] : undefined;
  const clusterDns = services().find(
    ({ metadata }) => metadata?.name === 'kube-dns' || metadata?.labels?.['k8s-app'] === 'kube-dns',
  );
  return clusterDns && serviceFacts(clusterDns).clusterAddresses[0];
}
