import type { V1Pod } from '@kubernetes/client-node';
import { bootHazard } from '../../inspect/apiserver/boot-hazard.ts';
import { isHostWriter } from '../../inspect/host-resolver.ts';
import { resolverOf } from '../../inspect/pods/pod-dns.ts';
import { titleOf } from '../../inspect/pods/programs.ts';
import { canonicalAddress } from '../../lib/addresses.ts';
import { normalizeName } from '../../lib/names.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { hasReadyPod, nameserverOf, ourNameservers, serverAt } from '../evidence/nameservers.ts';
import { dialledName } from '../evidence/nodes.ts';
import { setupApiServer, startPods } from '../fixes/fixes.ts';
import { type Check, count, type Finding, fail, listed, skip, warn } from './check.ts';
import { iptablesHosts, ofEachApiServer, titleOfApiServer, whySkipApiServers } from './shared.ts';

export const apiserverResolver: Check = {
  id: 'apiserver-resolver',
  skipReason: whySkipApiServers,
  probes: [...[otherNameserver, noHostResolver, serviceBeforeEtcd, shadowingAlias].map(ofEachApiServer), stoppedWriter],
  passed(evidence): string {
    const pods = evidence.apiServers();
    const used = new Set(pods.map((pod) => nameserverOf(pod.spec, evidence) ?? ''));
    return `Our DNS (${listed([...used])}) is the first nameserver of ${count(pods.length, 'kube-apiserver pod')}.`;
  },
};

function otherNameserver(pod: V1Pod, evidence: Evidence): Finding | undefined {
  const ours = ourNameservers(evidence);
  if (ours.length === 0)
    return skip('No Service is known to serve the records, so there is no nameserver to look for.');
  const used = nameserverOf(pod.spec, evidence);
  if (used !== undefined && ours.includes(used)) return undefined;

  const host = pod.spec?.nodeName;
  const asks = { own: used, cluster: "the cluster's DNS", host: "its host's resolver" }[resolverOf(pod.spec)];
  const fault = `${titleOfApiServer(pod)} asks ${asks} first, and not our DNS at ${ours[0]}`;
  const fix = setupApiServer(evidence, pod);
  const hosts = iptablesHosts(evidence);
  if (hosts.includes(host ?? ''))
    return warn(`${fault}, so it relies on the tunnel server's iptables mode on that host.`, fix);
  const iptables = `; iptables mode does not help, since the tunnel server is on ${listed(hosts)}`;
  return fail(`${fault}${hosts.length > 0 ? iptables : ''}.`, fix);
}

function noHostResolver(pod: V1Pod, evidence: Evidence): Finding | undefined {
  const host = pod.spec?.nodeName;
  const resolver = evidence.dnsServers().find(({ workload }) => workload.hostAddress !== undefined);
  if (!resolver || host === undefined || hasReadyPod(resolver, evidence, host)) return undefined;
  const { workload } = resolver;
  const fault = `${titleOf(workload)} has no ready pod on ${host}`;
  const node = evidence.state().allNodes.find(({ name }) => name === host);
  const fix =
    node && !node.controlPlane
      ? `Give ${host} the label node-role.kubernetes.io/control-plane: the resolver runs only on such nodes.`
      : startPods(evidence, workload);
  return nameserverOf(pod.spec, evidence) === workload.hostAddress
    ? fail(`${fault}, so kube-apiserver there cannot resolve the nodes' names.`, fix)
    : warn(`${fault}, so kube-apiserver there cannot move to it.`, fix);
}

function stoppedWriter(evidence: Evidence): Finding | undefined {
  const writer = evidence
    .workloads()
    .find(({ podLabels, readyReplicas, desiredPods = 0 }) => isHostWriter(podLabels) && readyReplicas < desiredPods);
  if (!writer) return undefined;
  const fault = `${titleOf(writer)} is ready on ${writer.readyReplicas} of ${writer.desiredPods} hosts`;
  return warn(
    `${fault}. On the others the resolver has old records, or waits for its first.`,
    startPods(evidence, writer),
  );
}

function serviceBeforeEtcd(pod: V1Pod, evidence: Evidence): Finding | undefined {
  const used = nameserverOf(pod.spec, evidence);
  const hazard = used && bootHazard(pod, used);
  if (!hazard) return undefined;
  const server = serverAt(used, evidence);
  if (!server || server.workload.hostAddress !== undefined) return undefined;
  const isInstalled = evidence.dnsServers().some(({ workload }) => workload.hostAddress !== undefined);
  return warn(
    `${titleOfApiServer(pod)} ${hazard}`,
    isInstalled
      ? setupApiServer(evidence, pod)
      : 'Set hostResolver.enabled=true in the chart, and run "setup apiserver" again on each control-plane host. Or name etcd by its IP addresses.',
  );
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
