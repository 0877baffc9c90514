// What the user should know about a new wiring: what it leaves out, and what in the pod can still defeat it.
import { posix } from 'node:path';
import { etcdHosts } from '../../../inspect/apiserver/apiserver-hosts.ts';
import { proxiedCalls } from '../../../inspect/apiserver/apiserver-proxy.ts';
import { flagValue } from '../../../inspect/pods/command-line.ts';
import { resolverOf } from '../../../inspect/pods/pod-dns.ts';
import { normalizeName } from '../../../lib/names.ts';
import { capped, quote } from '../../../lib/text.ts';
import type { Patched } from '../manifest/manifest.ts';
import { isLoopback, MAX_SEARCHES, MAX_SEARCHES_LENGTH, type ResolvConf } from '../manifest/resolver.ts';
import { containerOf, nameserversOf } from '../manifest/wiring.ts';
import { type ClusterFacts, isClusterIp } from './nameservers.ts';

const MAX_LISTED = 5;

type Message = string | false | undefined;

export function messagesFor(patched: Patched, host: ResolvConf, cluster: ClusterFacts): string[] {
  return [
    ...aboutNameservers(patched, host),
    ...aboutSearchDomains(patched),
    lostClusterDns(patched),
    bootHazard(patched, host, cluster),
    ...aboutThePod(patched, cluster),
  ].filter((message) => typeof message === 'string');
}

function aboutNameservers({ original, record, surplusNameservers }: Patched, host: ResolvConf): Message[] {
  const asked = record.after.nameservers ?? [];
  const [ours = '', ...fallbacks] = asked;
  const own = nameserversOf(original);
  const dropped = own.filter((address) => !asked.includes(address) && !surplusNameservers.includes(address));
  const kept = own.filter((address) => fallbacks.includes(address) && !host.nameservers.includes(address));
  return [
    fallbacks.length > 0
      ? `kube-apiserver asks ${ours}, and while that is down ${fallbacks.join(' and ')}.`
      : `warning: the host has no other nameserver, so kube-apiserver resolves nothing while ${ours} is down. ` +
        'If it finds etcd by name, give --resolv-conf a file that lists one.',
    isLoopback(ours) &&
      !original.spec?.hostNetwork &&
      `warning: the pod is not in the host's network, so it cannot reach ${ours}. Use our Service's ClusterIP.`,
    dropped.length > 0 && `It no longer asks ${listed(dropped)}. --undo puts that back.`,
    ...kept.map(
      (address) =>
        `${address} stays, since the pod lists it. If that is yurt-tunnel-dns or is gone, give --drop-nameserver ${address}.`,
    ),
    surplusNameservers.length > 0 &&
      `warning: a resolver takes three nameservers, which leaves no room for ${listed(surplusNameservers)}.`,
  ];
}

function aboutSearchDomains({ droppedSearches: { cluster, invalid, surplus } }: Patched): Message[] {
  const dropped = (domains: readonly string[], why: string): Message =>
    domains.length > 0 &&
    `warning: dropped the search domain${domains.length > 1 ? 's' : ''} ${listed(domains.map(quote))}: ${why}`;
  const fix = 'If etcd or another host is found through one of them, write its name in full.';
  return [
    dropped(cluster, `there a Service could answer for a node's name. ${fix}`),
    dropped(invalid, `the kubelet would refuse the pod. ${fix}`),
    dropped(
      surplus,
      `older kubelets take ${MAX_SEARCHES} domains and ${MAX_SEARCHES_LENGTH} characters at most. ` +
        'If etcd or another host is found through one of them, give --resolv-conf a file that lists it earlier.',
    ),
  ];
}

function lostClusterDns({ original }: Patched): Message {
  return (
    resolverOf(original.spec) === 'cluster' &&
    "warning: the pod no longer asks the cluster's DNS, and loses the cluster's search domains. If a flag or a webhook's " +
      "url names a Service, list that name and its ClusterIP in the pod's hostAliases."
  );
}

function bootHazard({ original, record }: Patched, host: ResolvConf, cluster: ClusterFacts): Message {
  const aliases = (original.spec?.hostAliases ?? []).flatMap(({ hostnames }) => hostnames ?? []).map(normalizeName);
  const names = etcdHosts(containerOf(original)).filter((name) => name !== 'localhost' && !aliases.includes(name));
  const [ours = '', ...fallbacks] = record.after.nameservers ?? [];
  const clusterIp = [ours, ...fallbacks.filter((address) => !host.nameservers.includes(address))].find((address) =>
    isClusterIp(address, original, cluster),
  );
  if (names.length === 0 || clusterIp === undefined) return undefined;
  const fix =
    clusterIp === ours
      ? 'Use the host resolver: install the chart with hostResolver.enabled=true, and run this again without --nameserver.'
      : `Unless etcd's name is known only there, give --drop-nameserver ${clusterIp}.`;
  return (
    `warning: kube-apiserver may not start after a reboot. It finds etcd by name (${listed(names)}), and ${clusterIp} is a ` +
    `ClusterIP, which drops every query until kube-proxy has heard from kube-apiserver. ${fix}`
  );
}

function aboutThePod({ original, record: { before, after } }: Patched, { nodeNames }: ClusterFacts): Message[] {
  const container = containerOf(original);
  const proxied = proxiedCalls(container, nodeNames);
  const mountsResolvConf = container.volumeMounts?.some(
    ({ mountPath }) => posix.normalize(mountPath) === '/etc/resolv.conf',
  );
  return [
    before.kubeletCa !== after.kubeletCa && "warning: kube-apiserver no longer verifies the kubelets' certificates.",
    proxied &&
      `warning: the pod sets ${proxied.variable}, so calls to ` +
        `${nodeNames ? listed(proxied.names) : 'each node that NO_PROXY does not name'} go to the proxy, and kubectl logs fails. ` +
        `A CIDR in NO_PROXY matches no name. ${proxied.fix}`,
    flagValue(container, 'egress-selector-config-file') !== undefined &&
      'warning: the pod sets --egress-selector-config-file. If that file sends "cluster" traffic through a proxy such as ' +
        "Konnectivity, the nodes' names are resolved at its far end, and our DNS is not asked. Only Direct uses this wiring.",
    mountsResolvConf &&
      'warning: the pod mounts a file at /etc/resolv.conf, which hides these nameservers. Remove that volumeMount, ' +
        'and give --resolv-conf the file.',
  ];
}

function listed(items: readonly string[]): string {
  return capped(items, MAX_LISTED).join(', ');
}
