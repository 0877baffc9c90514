// What in kube-apiserver's own settings would defeat the wiring, or keep it from starting.
import { posix } from 'node:path';
import { proxiedCalls } from '../../../inspect/apiserver/apiserver-proxy.ts';
import { bootHazard } from '../../../inspect/apiserver/boot-hazard.ts';
import { EGRESS_FLAG, pathOnHost, proxiesClusterTraffic } from '../../../inspect/apiserver/egress.ts';
import { flagValue } from '../../../inspect/pods/command-line.ts';
import { resolverOf } from '../../../inspect/pods/pod-dns.ts';
import { isLoopback } from '../../../lib/addresses.ts';
import type { Cause } from '../causes.ts';
import { readSmallFile } from '../host/files.ts';
import { containerOf } from '../manifest/wiring.ts';
import { parseDocuments } from '../yaml/parse.ts';
import { isClusterIp } from './nameservers.ts';
import { listed } from './notes.ts';
import type { WiringPlan } from './wiring-plan.ts';

export function podHazards(plan: WiringPlan): Cause[] {
  const checks = [unreachableNameserver, clusterIpBeforeEtcd, unresolvableEtcd, httpsProxy, egressProxy, mountedFile];
  return checks.flatMap((check) => check(plan) ?? []);
}

function unreachableNameserver({ original, nameserver }: WiringPlan): Cause | undefined {
  if (!isLoopback(nameserver) || original.spec?.hostNetwork) return undefined;
  const message = `The pod is not in the host's network, so it cannot reach ${nameserver}. Use our Service's ClusterIP.`;
  return { id: 'nameserver_unreachable', message };
}

function clusterIpBeforeEtcd(plan: WiringPlan): Cause | undefined {
  const { original, nameserver, record, host, hostsEntries, cluster } = plan;
  const clusterIp = record.after.nameservers
    ?.filter((address) => address === nameserver || !host.nameservers.includes(address))
    .find((address) => isClusterIp(address, original, cluster));
  const hazard = clusterIp && bootHazard(original, clusterIp, hostsEntries);
  if (!hazard) return undefined;
  const fix =
    clusterIp === nameserver
      ? 'Use the host resolver: install the chart with hostResolver.enabled=true, and run this again without --nameserver.'
      : `Unless etcd's name is known only there, give --drop-nameserver ${clusterIp}.`;
  return { id: 'cluster_ip_before_etcd', message: `kube-apiserver ${hazard} ${fix}` };
}

function unresolvableEtcd({ original, nameserver, record, etcdNames: names }: WiringPlan): Cause | undefined {
  const services = resolverOf(original.spec) === 'cluster' ? names.filter((name) => /\.svc(\.|$)/.test(name)) : [];
  if (services.length > 0) {
    const message =
      `kube-apiserver finds etcd through the cluster's DNS (${listed(services)}), which it would no longer ask. ` +
      "List that name and its ClusterIP in the pod's hostAliases.";
    return { id: 'etcd_unresolvable', message };
  }
  if (names.length === 0 || record.after.nameservers?.length !== 1) return undefined;
  const message =
    `kube-apiserver finds etcd by name (${listed(names)}), and would have no nameserver but ${nameserver}, which needs ` +
    "kube-apiserver in order to start. Give --resolv-conf a file that lists a nameserver which knows etcd's name.";
  return { id: 'etcd_unresolvable', message };
}

function httpsProxy({ original, cluster: { nodes } }: WiringPlan): Cause | undefined {
  const names = nodes?.map(({ hostname }) => hostname);
  const proxied = proxiedCalls(containerOf(original), names);
  if (!proxied) return undefined;
  const message =
    `The pod sets ${proxied.variable}, so calls to ${nodes ? listed(proxied.names) : 'each node that NO_PROXY does not name'} ` +
    `go to the proxy, and kubectl logs fails. A CIDR in NO_PROXY matches no name. ${proxied.fix}`;
  if (!proxied.certain) return { id: 'https_proxy', message, onlyWarns: ['person', 'rewiring'] };
  // Calls to an edge node fail without the wiring too, and any kubelet can choose a Hostname.
  const direct = nodes?.filter((node) => node.controlPlane || (!node.edgeWorker && node.hostname === node.name));
  const harms = direct?.some(({ hostname }) => proxied.names.includes(hostname));
  return { id: 'https_proxy', message, onlyWarns: harms ? [] : ['rewiring'] };
}

function egressProxy({ original }: WiringPlan): Cause | undefined {
  const container = containerOf(original);
  const file = flagValue(container, EGRESS_FLAG);
  if (file === undefined) return undefined;
  const proxied = proxiesClusterTraffic(readConfig(pathOnHost(original, container, file)));
  const harm =
    'sends "cluster" traffic through a proxy such as Konnectivity, the nodes\' names are resolved by that proxy, ' +
    'and our DNS is not asked. This wiring needs "proxyProtocol: Direct" there.';
  if (proxied === false) return undefined;
  if (proxied) return { id: 'egress_proxy', message: `Since the file of --${EGRESS_FLAG} ${harm}` };
  const message = `The file of --${EGRESS_FLAG} cannot be read from here. If it ${harm} "setup apiserver" on the host can check it.`;
  return { id: 'egress_proxy', message, onlyWarns: ['person', 'rewiring'] };
}

function mountedFile({ original }: WiringPlan): Cause | undefined {
  const mounts = containerOf(original).volumeMounts ?? [];
  if (!mounts.some(({ mountPath }) => posix.resolve('/', mountPath) === '/etc/resolv.conf')) return undefined;
  const message =
    'The pod mounts a file at /etc/resolv.conf, which hides these nameservers. In one edit, which restarts ' +
    "kube-apiserver, remove that volumeMount, set dnsPolicy to None, and copy the file's settings to dnsConfig.";
  return { id: 'resolv_conf_mounted', message };
}

function readConfig(path: string | undefined): unknown {
  try {
    return path && parseDocuments(readSmallFile(path))[0]?.data;
  } catch {
    return undefined;
  }
}
